"""Runs an engine on a script's own addresses and stream."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

from ingot import _native
from ingot._arguments import error
from ingot._context import stream_handle as handle_of
from ingot.tensorrt._basics import Dims, ILogger, Scoped, declared_dims

if TYPE_CHECKING:
    from ingot.tensorrt._engine import ICudaEngine

_Arguments = ParamSpec("_Arguments")
_Arrays = dict[str, _native.Array]

_ALIGNMENT = 256


def _logging_failure(
    method: Callable[Concatenate["IExecutionContext", _Arguments], None],
) -> Callable[Concatenate["IExecutionContext", _Arguments], bool]:
    """Scripts expect False and a line in the log."""

    @functools.wraps(method)
    def attempt(context: "IExecutionContext", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> bool:
        try:
            method(context, *args, **kwargs)
        except _native.Error as failure:
            context.engine._logger.log(ILogger.ERROR, str(failure))
            return False
        return True

    return attempt


class IOutputAllocator:
    """Scripts subclass it to make room for an output whose size the data decides."""

    def reallocate_output(self, tensor_name: str, memory: int, size: int, alignment: int) -> int:
        raise NotImplementedError("a subclass of IOutputAllocator must define reallocate_output()")

    def reallocate_output_async(self, tensor_name: str, memory: int, size: int, alignment: int, stream: int) -> int:
        return self.reallocate_output(tensor_name, memory, size, alignment)

    def notify_shape(self, tensor_name: str, shape: Dims) -> None:
        pass


class IExecutionContext(Scoped):
    """Shapes outside the profiles run too, since profiles only steer the tuning."""

    all_shape_inputs_specified = True

    def __init__(self, engine: "ICudaEngine") -> None:
        self.engine = engine
        self.active_optimization_profile = 0
        self._tensors = engine._tensors
        self._context = engine._engine.context()
        declared = self._tensors.shapes
        self._input_shapes = {name: list(declared[name]) for name in self._tensors.inputs if -1 not in declared[name]}
        self._addresses: dict[str, int] = {}
        self._allocators: dict[str, IOutputAllocator] = {}
        self._found_shapes: dict[str, list[int]] = {}
        # Both last until a shape or an address changes.
        self._output_shapes: dict[str, list[int]] | None = None
        self._views: tuple[_Arrays, _Arrays] | None = None

    @_logging_failure
    def set_optimization_profile_async(self, profile_index: int, stream_handle: int) -> None:
        self._tensors.range_of(profile_index)
        self.active_optimization_profile = profile_index

    @_logging_failure
    def set_input_shape(self, name: int | str, shape: Sequence[int]) -> None:
        self._set_shape(self._tensors.name_of(name), list(Dims(shape)))

    def set_binding_shape(self, binding: int | str, shape: Sequence[int]) -> bool:
        return self.set_input_shape(binding, shape)

    def infer_shapes(self) -> list[str]:
        """The inputs that still lack a shape."""
        return [name for name in self._tensors.inputs if name not in self._input_shapes]

    @property
    def all_binding_shapes_specified(self) -> bool:
        return not self.infer_shapes()

    def get_tensor_shape(self, name: int | str) -> Dims:
        name = self._tensors.name_of(name)
        if name in self._tensors.inputs or self.infer_shapes():
            return Dims(self._input_shapes.get(name, self._tensors.shapes[name]))
        return Dims(self._found_shapes.get(name, self._resolved_outputs()[name]))

    def get_binding_shape(self, binding: int | str) -> Dims:
        return self.get_tensor_shape(binding)

    def get_max_output_size(self, name: str) -> int:
        name = self._tensors.name_of(name)
        largest = self._tensors.range_of(self.active_optimization_profile).max
        shape = self.engine._engine.output_shapes(largest | self._input_shapes).get(name, [-1])
        if -1 in shape:
            raise self._needs_allocator(name)
        return math.prod(shape) * self.engine.get_tensor_dtype(name).itemsize

    @_logging_failure
    def set_tensor_address(self, name: str, memory: int) -> None:
        self._set_address(self._tensors.name_of(name), memory)

    def get_tensor_address(self, name: str) -> int:
        return self._addresses.get(name, 0)

    @_logging_failure
    def set_output_allocator(self, name: str, output_allocator: IOutputAllocator) -> None:
        self._allocators[self._tensors.name_of(name)] = output_allocator
        self._views = None

    def get_output_allocator(self, name: str) -> IOutputAllocator | None:
        return self._allocators.get(name)

    @_logging_failure
    def execute_async_v3(self, stream_handle: int) -> None:
        self._enqueue(stream_handle)

    @_logging_failure
    def execute_async_v2(self, bindings: Sequence[int], stream_handle: int, input_consumed: None = None) -> None:
        if input_consumed is not None:
            raise error("input_consumed", "Ingot records no such event", "record your own event on the stream")
        self._bind(bindings)
        self._enqueue(stream_handle)

    @_logging_failure
    def execute_v2(self, bindings: Sequence[int]) -> None:
        self._bind(bindings)
        self._enqueue(0)
        self._context.synchronize()

    def execute(self, batch_size: int = 1, bindings: Sequence[int] = ()) -> bool:
        return self._set_batch_size(batch_size) and self.execute_v2(bindings)

    def execute_async(self, batch_size: int = 1, bindings: Sequence[int] = (), stream_handle: int = 0) -> bool:
        return self._set_batch_size(batch_size) and self.execute_async_v2(bindings, stream_handle)

    def synchronize(self) -> None:
        """Ingot's own: waits for the queued calls, and raises what they ran into, such as an index out of range."""
        self._context.synchronize()

    @_logging_failure
    def _set_batch_size(self, batch_size: int) -> None:
        for name in self._tensors.inputs:
            shape = self.get_tensor_shape(name)
            # The default of 1 says nothing against a batch that the shape has already.
            if shape and (batch_size > 1 or shape[0] == -1):
                self._set_shape(name, [batch_size, *shape[1:]])

    def _set_shape(self, name: str, shape: list[int]) -> None:
        if shape == self._input_shapes.get(name):
            return
        if name not in self._tensors.inputs:
            raise error(f"tensor '{name}'", "it is an output", "set the inputs' shapes, and then read this one's")
        own = self._tensors.infos[name].shape
        fits = len(own) == len(shape) and all(a in (-1, b) for a, b in zip(declared_dims(own), shape, strict=True))
        if min(shape, default=0) < 0 or not (fits or own == ["..."]):
            cause = f"the shape {tuple(shape)} does not fit the model's {declared_dims(own)}"
            raise error(f"input '{name}'", cause, "give each -1 a size, and keep the others")
        self._input_shapes[name] = shape
        self._found_shapes, self._output_shapes, self._views = {}, None, None

    def _set_address(self, name: str, memory: Any) -> None:
        address = int(memory or 0)
        if not 0 <= address < 1 << 64:
            raise error(f"tensor '{name}'", f"{address} is not an address", "pass one such as tensor.data_ptr()")
        if address != self._addresses.get(name):
            self._addresses[name], self._views = address, None

    def _bind(self, bindings: Sequence[int]) -> None:
        names = self._tensors.names
        if len(bindings) not in (len(names), self.engine.num_bindings):
            cause = f"there are {len(bindings)} addresses for {len(names)} tensors"
            raise error("the bindings", cause, "pass one for each input and then each output")
        first = self.active_optimization_profile * len(names) % len(bindings)
        for name, address in zip(names, bindings[first:], strict=False):
            self._set_address(name, address)

    def _resolved_outputs(self) -> dict[str, list[int]]:
        if self._output_shapes is None:
            for name in self.infer_shapes():
                raise error(f"input '{name}'", "its shape has not been set", "call set_input_shape() first")
            self._output_shapes = self.engine._engine.output_shapes(self._input_shapes)
        return self._output_shapes

    def _view(self, name: str, shape: list[int], address: int | None = None) -> _native.Array:
        where, address = f"tensor '{name}'", self._addresses.get(name, 0) if address is None else address
        if address == 0 and 0 not in shape:
            raise error(where, "it has no address", "give it one with set_tensor_address(), or in the bindings")
        return _native.view_address(where, self._tensors.infos[name].dtype, shape, address, self.engine.device)

    def _enqueue(self, stream: int) -> None:
        stream = handle_of(stream or 0)
        if self._views is None:
            shapes = self._resolved_outputs()
            inputs = {name: self._view(name, shape) for name, shape in self._input_shapes.items()}
            if self._allocators or any(-1 in shape for shape in shapes.values()):
                self._run_and_copy(inputs, shapes, stream)
                return
            self._views = inputs, {name: self._view(name, shape) for name, shape in shapes.items()}
        self._context.enqueue_within(*self._views, stream)
        if self.engine.device == "cpu":
            self._context.synchronize()

    def _run_and_copy(self, inputs: _Arrays, shapes: dict[str, list[int]], stream: int) -> None:
        for name, shape in shapes.items():
            if -1 in shape and name not in self._allocators:
                raise self._needs_allocator(name)
        _native.synchronize(self.engine.device, stream)
        for name, result in self._context.run(inputs).items():
            address = self._addresses.get(name, 0)
            if allocator := self._allocators.get(name):
                size = math.prod(result.shape) * self.engine.get_tensor_dtype(name).itemsize
                address = int(allocator.reallocate_output_async(name, address, size, _ALIGNMENT, stream) or 0)
                allocator.notify_shape(name, Dims(result.shape))
            result.copy_to(self._view(name, result.shape, address))
            self._found_shapes[name] = result.shape

    @staticmethod
    def _needs_allocator(name: str) -> _native.Error:
        cause = "the data decides its size, so no buffer can be made for it in advance"
        return error(f"output '{name}'", cause, "give it an allocator with set_output_allocator()")
