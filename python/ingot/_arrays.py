"""Hands NumPy arrays and DLPack tensors to the extension, and takes results back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ingot import _native
from ingot._arguments import error, number, require_names

# DLPack's numbers.
_GPU_DEVICE_TYPES = (2, 13)
_DEFAULT_STREAM = 1


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name.startswith(("bfloat", "float8", "float4")) or name in ("int4", "uint4", "int2", "uint2"):
        import ml_dtypes  # noqa: PLC0415 - few models need it

        return np.dtype(getattr(ml_dtypes, name))
    return np.dtype(object if name == "string" else name)


def _to_numpy(array: _native.Array) -> NDArray[Any]:
    if array.dtype == "string":
        return np.fromiter(array.strings(), object).reshape(array.shape)
    return array.host_bytes().view(numpy_dtype(array.dtype)).reshape(array.shape)


class DeviceArray:
    """A result in GPU memory. `torch.from_dlpack` and its kin take it with no copy.

    It is complete, so any stream may read it. When its last user lets go, Ingot waits for the GPU before it reuses
    the memory, so work that is still queued on it is safe.
    """

    def __init__(self, array: _native.Array) -> None:
        self._array = array

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_dtype(self._array.dtype)

    @property
    def device(self) -> str:
        return self._array.device

    def numpy(self) -> NDArray[Any]:
        """A copy in host memory."""
        return _to_numpy(self._array)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array in GPU memory cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: object) -> object:
        return self._array.export().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        device_type, index = self._array.export().__dlpack_device__()
        return device_type, index

    def __repr__(self) -> str:
        return f"DeviceArray({self._array.dtype}{self._array.shape}, {self.device})"


def _is_on_gpu(where: str, value: Any) -> bool:
    try:
        return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _GPU_DEVICE_TYPES
    except (ValueError, BufferError, RuntimeError) as refusal:
        raise error(where, f"it has no memory to share: {refusal}", "pass a tensor on the CPU or a GPU") from None


def _view_dlpack(where: str, tensor: Any, stream: int | None) -> _native.Array:
    """The producer makes `stream` wait until the tensor is written."""
    # PyTorch shares such a tensor's memory without the sign that it has yet to apply.
    if getattr(tensor, "is_neg", bool)():
        raise error(where, "it is a negated view, whose memory holds the other sign", "pass tensor.resolve_neg()")
    # TensorFlow takes no stream: it finishes its work instead.
    if type(tensor).__module__.startswith("tensorflow."):
        stream = None
    try:
        capsule = tensor.__dlpack__(stream=stream)
    except (BufferError, RuntimeError) as refusal:
        raise error(where, f"it cannot be shared: {refusal}", "pass a plain, dense tensor") from None
    return _native.view(where, capsule)


def _view_numpy(where: str, array: NDArray[Any]) -> _native.Array:
    if array.dtype.type.__module__ == "ml_dtypes":
        return _native.view_bits(where, array.view(f"u{array.itemsize}"), array.dtype.name)
    if array.dtype.kind not in "biuf":
        cause = f"it is not an array of numbers: NumPy reads it as {array.dtype.name}"
        raise error(where, cause, "pass booleans, integers or floats; run() also takes strings")
    return _native.view(where, array)


def view_input(where: str, value: object) -> _native.Array:
    """Takes a GPU tensor as it is, and anything else that NumPy can make an array of."""
    if not isinstance(value, np.ndarray) and _is_on_gpu(where, value):
        return _view_dlpack(where, value, _DEFAULT_STREAM)
    try:
        array = np.asarray(value)
        # NumPy's own string types would drop zero bytes from the end of a Python string.
        if array.dtype.kind == "T" or (array.dtype.kind in "SU" and not isinstance(value, np.ndarray)):
            array = np.asarray(value, object)
    except (ValueError, TypeError, RuntimeError) as refusal:
        raise error(where, f"NumPy cannot make an array of it: {refusal}", "pass a NumPy array") from None
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    return _native.copy_strings(where, array) if array.dtype.kind in "OSU" else _view_numpy(where, array)


def view_buffer(where: str, value: object, stream: int, *, written: bool) -> _native.Array:
    """Never copies, so that the engine reads and writes the caller's own memory."""
    if isinstance(value, np.ndarray):
        if written and not value.flags.writeable:
            raise error(where, "it is read-only", "pass a writable array")
        if not value.dtype.isnative:
            raise error(where, "its bytes are not in this machine's order", "convert it with astype()")
        return _view_numpy(where, value)
    if not hasattr(value, "__dlpack__"):
        raise error(where, f"it is a {type(value).__name__}, not a buffer", "pass a NumPy array or a DLPack tensor")
    return _view_dlpack(where, value, (stream or _DEFAULT_STREAM) if _is_on_gpu(where, value) else None)


def _result(array: _native.Array | None) -> Any:
    if array is None:
        return None
    if array.dtype == "list":
        return [_result(item) for item in array.items()]
    return _to_numpy(array) if array.device == "cpu" else DeviceArray(array)


class Signature:
    """The names of an engine's inputs and outputs, and how Python's values go in and come out."""

    def __init__(self, engine: _native.Engine) -> None:
        self.input_names = [tensor.name for tensor in engine.inputs]
        self.output_names = [tensor.name for tensor in engine.outputs]
        roles = {"input": engine.inputs, "output": engine.outputs}
        self._sequences = {(role, tensor.name) for role in roles for tensor in roles[role] if tensor.is_sequence}
        self._optionals = {tensor.name for tensor in engine.inputs if tensor.is_optional}

    def run(
        self, runner: _native.Engine | _native.Context, inputs: Mapping[str, object], timeout: float | None = None
    ) -> dict[str, Any]:
        if timeout is not None:
            return _native.call_within(number("the timeout", timeout), lambda: self.run(runner, inputs))
        if (plain := runner.run_plain(inputs, self.output_names, _result)) is not None:
            return plain
        results = runner.run(self.view_inputs(inputs))
        return {name: _result(results.get(name)) for name in self.output_names}

    def view_inputs(self, inputs: Mapping[str, object]) -> dict[str, _native.Array]:
        require_names("the inputs", inputs, self.input_names)
        given = {name: value for name, value in inputs.items() if value is not None or name not in self._optionals}
        return {name: self.view("input", name, value) for name, value in given.items()}

    def view(self, role: str, name: str, value: object) -> _native.Array:
        if (role, name) in self._sequences and isinstance(value, list | tuple):
            return _native.list_of([view_input(f"{role} '{name}', item {i}", item) for i, item in enumerate(value)])
        return view_input(f"{role} '{name}'", value)
