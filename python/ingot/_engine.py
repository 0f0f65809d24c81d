from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ingot import _arrays, _native
from ingot._arguments import FilePath, Shapes, number, profile_list, require_names, require_path
from ingot._context import Context
from ingot._profile import Profile


class TensorInfo(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]
    """A size that is not fixed is an expression over the inputs' free sizes, such as "batch", or else "?"."""


class Step(NamedTuple):
    """One kernel or library call of an engine."""

    ops: tuple[str, ...]
    source: str
    tactic: str
    result: str
    on_gpu: bool


class Accuracy(NamedTuple):
    """What a build in lower precision measured, and what it kept wider."""

    error: float | None
    """The largest relative L2 error of an output against fp32, or None if it was not measured."""
    max_error: float
    samples: int
    synthetic: bool
    share: float
    """The part of the multiply-adds that are in the precision asked for, from 0 to 1."""
    wide_layers: dict[str, str]
    """The reason for each."""


class RowIndependence(NamedTuple):
    """Whether calls may be joined along their first axis, or cut there, with the same result for each row."""

    inputs: tuple[str, ...]
    """The inputs that hold rows, as many in each. Calls that are joined must agree in the values of the others."""
    obstacle: str | None
    """None if it is proved. Otherwise why not, and `inputs` is a guess from the shapes."""


def _describe(tensors: list[_native.TensorInfo]) -> list[TensorInfo]:
    return [TensorInfo(tensor.name, _arrays.numpy_dtype(tensor.dtype), tuple(tensor.shape)) for tensor in tensors]


class Engine:
    """A compiled model, from `build` or `load`. It is immutable, and threads may share it."""

    def __init__(self, engine: _native.Engine) -> None:
        self._engine = engine
        self._signature = _arrays.Signature(engine)

    @property
    def inputs(self) -> list[TensorInfo]:
        return _describe(self._engine.inputs)

    @property
    def outputs(self) -> list[TensorInfo]:
        return _describe(self._engine.outputs)

    @property
    def sequences(self) -> set[str]:
        """The inputs and outputs that are lists of arrays. Their `dtype` and `shape` are those of each item."""
        return {tensor.name for tensor in self._engine.inputs + self._engine.outputs if tensor.is_sequence}

    @property
    def optionals(self) -> set[str]:
        """The inputs and outputs that may be None."""
        return {tensor.name for tensor in self._engine.inputs + self._engine.outputs if tensor.is_optional}

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda:N"."""
        return self._engine.device

    @property
    def precision(self) -> str:
        return self._engine.precision

    @property
    def accuracy(self) -> Accuracy | None:
        """None in fp32."""
        found = self._engine.accuracy
        if found is None:
            return None
        wide_layers = {layer.source: layer.reason for layer in found.wide_layers}
        return Accuracy(found.error, found.max_error, found.samples, found.synthetic, found.share, wide_layers)

    @property
    def profiles(self) -> list[dict[str, tuple[int, ...]]]:
        """The input shapes that it was tuned for."""
        return [{name: tuple(shape) for name, shape in shapes.items()} for shapes in self._engine.profiles()]

    @property
    def steps(self) -> list[Step]:
        return [Step(tuple(s.ops), s.source, s.tactic, s.result, s.on_gpu) for s in self._engine.steps()]

    def row_independence(self) -> RowIndependence:
        """Tries to prove that each row of the outputs follows from the same row of the inputs alone."""
        found = self._engine.row_independence()
        return RowIndependence(tuple(found.inputs), found.obstacle or None)

    def summary(self) -> str:
        """A few lines for people: the device, the precision, the inputs and outputs, the steps and the memory."""
        return self._engine.summary()

    def profile(self, inputs: Mapping[str, object] | None = None, *, seconds: float = 1) -> Profile:
        """Times each step for about that long, on `inputs` or else on seeded data. Only on the CPU so far."""
        return Profile(_native.profile(self._engine, self._viewed(inputs), number("seconds", seconds)))

    def save_html(self, path: FilePath, inputs: Mapping[str, object] | None = None) -> None:
        """Writes one page with the graph, a profile, the memory plan and each layer's error in lower precision."""
        require_path("the page", path, "pass the name of the file to write")
        _native.save_page(self._engine, self._viewed(inputs), path)

    def _viewed(self, inputs: Mapping[str, object] | None) -> dict[str, _native.Array] | None:
        return None if inputs is None else self._signature.view_inputs(inputs)

    def run(self, inputs: Mapping[str, object], *, timeout: float | None = None) -> dict[str, Any]:
        """Runs one call and waits for it.

        The results are NumPy arrays, or `DeviceArray`s if the engine and any input are on a GPU. A sequence is a
        list of them, and an empty optional is None. A model's loops end with an `Error` after `timeout` seconds, and
        on Ctrl-C.
        """
        return self._signature.run(self._engine, inputs, timeout)

    def __call__(self, /, *unnamed: object, **inputs: object) -> dict[str, Any]:
        if unnamed:
            require_names("the inputs", unnamed, self._signature.input_names)
        return self.run(inputs)

    @property
    def has_state(self) -> bool:
        """Whether the model writes variables, which each call leaves for the next. Every context has its own."""
        return self._engine.has_state

    def reset_state(self) -> None:
        """The next `run` starts from the model's saved values."""
        self._engine.reset_state()

    def context(self) -> Context:
        """A new context, for queueing calls on your stream into your buffers."""
        return Context(self._engine.context(), self._signature)

    def tuned_for(self, shapes: Shapes | Sequence[Shapes]) -> "Engine":
        """The same model, scales and wide layers, tuned for other input shapes."""
        return Engine(self._engine.tuned_for(profile_list(shapes)))

    def serialize(self) -> bytes:
        """What `save` would write."""
        return self._engine.serialize()

    def save(self, path: FilePath) -> None:
        """The file at `path` is replaced whole or not at all."""
        require_path("the engine file", path, "pass the name of the file to write")
        self._engine.save(path)

    def __repr__(self) -> str:
        names = f"{self._signature.input_names} -> {self._signature.output_names}"
        return f"<ingot.Engine {names} on {self.device}, {self.precision}>"
