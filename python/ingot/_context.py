from collections.abc import Mapping
from typing import Any

from ingot import _arrays, _native
from ingot._arguments import Shapes, error, require_names, shape_lists


def stream_handle(stream: object) -> int:
    # PyTorch calls the handle `cuda_stream`, and CuPy `ptr`.
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise error("the stream", "it is not a CUDA stream", "pass PyTorch's or CuPy's stream, or a CUstream as an int")
    return handle


class Context:
    """One line of execution through an engine, with an arena and a stream of its own. See `Engine.context`."""

    def __init__(self, context: _native.Context, signature: _arrays.Signature) -> None:
        self._context = context
        self._signature = signature

    @property
    def stream(self) -> int:
        """The context's own CUstream; 0 on the CPU."""
        return self._context.stream

    def output_shapes(self, input_shapes: Shapes) -> dict[str, tuple[int, ...]]:
        """The shapes of the buffers that `enqueue` needs for inputs of these shapes."""
        shapes = self._context.output_shapes(shape_lists(input_shapes))
        return {name: tuple(shapes[name]) for name in self._signature.output_names}

    def enqueue(self, inputs: Mapping[str, object], outputs: Mapping[str, object], stream: object = None) -> None:
        """Queues one call on `stream`, or else on the context's own. On the CPU it is finished on return.

        Nothing is copied or converted: every buffer is contiguous, has the model's type and is on the engine's
        device. The context keeps the buffers alive while the call is queued. The stream must last until
        `synchronize`.
        """
        handle = self.stream if stream is None else stream_handle(stream)
        if self._context.enqueue_plain(inputs, outputs, handle):
            return
        require_names("the inputs", inputs, self._signature.input_names)
        require_names("the outputs", outputs, self._signature.output_names)
        self._context.enqueue(
            {name: _arrays.view_buffer(f"input '{name}'", x, handle, written=False) for name, x in inputs.items()},
            {name: _arrays.view_buffer(f"output '{name}'", y, handle, written=True) for name, y in outputs.items()},
            handle,
        )

    def synchronize(self) -> None:
        """Waits for the queued calls, and raises what they ran into, such as an index out of range."""
        self._context.synchronize()

    def reset_state(self) -> None:
        """The next call starts from the model's saved values."""
        self._context.reset_state()

    def run(self, inputs: Mapping[str, object], *, timeout: float | None = None) -> dict[str, Any]:
        """As `Engine.run`, in this context."""
        return self._signature.run(self._context, inputs, timeout)
