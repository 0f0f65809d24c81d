"""An engine's inputs and outputs, with the shapes and the numbers that TensorRT would give them."""

from collections.abc import Sequence

from ingot import _native
from ingot._arguments import error
from ingot.tensorrt._basics import Dims, declared_dims


def _agreed(shapes: Sequence[Sequence[int]]) -> Dims:
    return Dims([sizes[0] if len(set(sizes)) == 1 else -1 for sizes in zip(*shapes, strict=True)])


def _range_around(profiles: list[dict[str, list[int]]]) -> _native.ShapeRange:
    low, high = (
        {name: [pick(sizes) for sizes in zip(*(p[name] for p in profiles), strict=True)] for name in profiles[0]}
        for pick in (min, max)
    )
    return _native.ShapeRange(low, profiles[0], high)


class Tensors:
    def __init__(self, engine: _native.Engine) -> None:
        self.infos = {tensor.name: tensor for tensor in engine.inputs + engine.outputs}
        self.inputs = [tensor.name for tensor in engine.inputs]
        self.outputs = [tensor.name for tensor in engine.outputs]
        self.names = self.inputs + self.outputs
        self.shapes = {name: declared_dims(tensor.shape) for name, tensor in self.infos.items()}
        self.ranges = engine.ranges
        # A size is fixed if all the declared ranges agree on it, and scripts size their buffers by that.
        if corners := [shapes for bounds in self.ranges for shapes in (bounds.min, bounds.opt, bounds.max)]:
            corners = [engine.output_shapes(shapes) | shapes for shapes in corners]
            self.shapes = {name: _agreed([shapes[name] for shapes in corners]) for name in self.names}
        else:
            self.ranges = [
                _range_around(engine.profiles() or [{name: list(self.shapes[name]) for name in self.inputs}])
            ]

    def name_of(self, key: int | str) -> str:
        """In the binding style each profile has its own run of numbers, and of names."""
        if isinstance(key, str):
            if (name := key if key in self.infos else key.partition(" [profile ")[0]) in self.infos:
                return name
        elif -len(self.names) <= key < len(self.names) * len(self.ranges):
            return self.names[key % len(self.names)]
        shown = ", ".join(map(repr, self.names[:8])) + (", ..." if len(self.names) > 8 else "")
        raise error(f"tensor {key!r}", "the engine has no such input or output", f"use one of {shown}")

    def range_of(self, profile: int) -> _native.ShapeRange:
        if not 0 <= profile < len(self.ranges):
            raise error(f"profile {profile}", f"the engine has {len(self.ranges)} profiles", "count them from 0")
        return self.ranges[profile]
