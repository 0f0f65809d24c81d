"""An ONNX graph being drawn at random, together with the inputs of a few calls."""

import math
import random
from dataclasses import dataclass

import numpy as np

from onnx_models import Graph, ints

CALLS = 3
FIXED_SIZES = [1, 1, 2, 2, 3, 4, 4, 5, 6, 8, 8, 16, 17, 32, 40, 70]

# A size is a tuple, with its value in each call.
Size = tuple[int, ...]


def fixed(size):
    return (size,) * CALLS


ONE = fixed(1)


def is_fixed(size):
    return len(set(size)) == 1


def each(function, *sizes):
    return tuple(map(function, *sizes))


def product(sizes):
    return tuple(math.prod(size[call] for size in sizes) for call in range(CALLS))


@dataclass(frozen=True)
class Tensor:
    """Always float32."""

    name: str
    shape: tuple[Size, ...]

    @property
    def rank(self):
        return len(self.shape)

    def resized(self, name, axis, *sizes):
        """Another tensor, with `sizes` in place of one axis."""
        return Tensor(name, (*self.shape[:axis], *sizes, *self.shape[axis + 1 :]))


class Draft:
    def __init__(self, seed, slip_rate=0.06):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.slip_rate = slip_rate
        self.g = Graph(opset=20)
        self.feeds = [{} for _ in range(CALLS)]
        self.tensors = []
        self.is_dynamic = self.chance(0.7)
        self.names_sizes = self.chance(0.8)  # Otherwise nothing says that the sizes of two inputs are equal.

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability=0.5):
        return self.random.random() < probability

    def slip(self, right, *wrong):
        """Now and then, makes a pattern almost but not quite what a matcher looks for."""
        return self.pick(*wrong) if self.chance(self.slip_rate) else right

    def size(self, least=0):
        if not self.is_dynamic or self.chance(0.55):
            return fixed(max(0 if self.chance(0.01) else self.pick(*FIXED_SIZES), least))
        return tuple(max(self.pick(*options), least) for options in [(2, 3, 5, 9, 33), (1, 1, 2, 20), (0, 1, 4, 7)])

    def feed(self, shape, draw):
        """Adds an input, and gives its name. `draw` makes an array of a shape."""
        name = f"x{len(self.g.inputs)}"
        for call, feed in enumerate(self.feeds):
            feed[name] = np.asarray(draw([size[call] for size in shape]))
        symbols = [size[0] if is_fixed(size) else f"n{size}" if self.names_sizes else None for size in shape]
        return self.g.input(name, symbols, self.feeds[0][name].dtype)

    def normal(self, shape, scale=1.0):
        return np.asarray(self.numbers.standard_normal(shape) * scale, np.float32)

    def input(self, shape):
        return self.note(self.feed(shape, self.normal), shape)

    def flags(self, shape):
        return self.feed(shape, lambda sizes: self.numbers.random(sizes) < 0.7)

    def note(self, name, shape):
        """Offers a value to later ops."""
        self.tensors.append(Tensor(name, tuple(shape)))
        return self.tensors[-1]

    def sizes(self, shape):
        """A shape as a vector, read from other tensors as exporters do."""
        return self.g.Concat(*map(self._size, shape), axis=0)

    def _size(self, size):
        if is_fixed(size):
            return ints(size[0])
        for x in self.tensors:
            for first in range(x.rank):
                for last in range(first + 1, x.rank + 1):
                    if product(x.shape[first:last]) == size:
                        return self.g.ReduceProd(self.g.Shape(x.name, start=first, end=last))
        return self.g.Shape(self.input([size]).name)

    def reshape(self, x, shape):
        return self.note(self.g.Reshape(x.name, self.sizes(shape), allowzero=1), shape)

    def transpose(self, x, perm):
        return self.note(self.g.Transpose(x.name, perm=perm), [x.shape[axis] for axis in perm])

    def either_way(self, op_type, a, b):
        return self.g.node(op_type, self.pick((a, b), (b, a)))

    def scaled(self, name, factor):
        return (
            self.either_way("Mul", name, np.float32(factor))
            if self.chance()
            else self.g.Div(name, np.float32(1 / factor))
        )

    def dense(self, x, columns):
        depth = x.shape[-1][0]
        y = self.g.MatMul(x.name, self.normal((depth, columns), max(depth, 1) ** -0.5))
        y = self.either_way("Add", y, self.normal(columns)) if self.chance(0.7) else y
        return self.note(y, [*x.shape[:-1], fixed(columns)])
