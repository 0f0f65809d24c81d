"""Norms, GELU and rotary embeddings in the spellings of exporters, which sometimes slip into something else."""

import math

import numpy as np

from onnx_models import ints
from random_graphs.draft import Tensor, fixed, is_fixed, product


def mean(d, name, x, axes):
    if all(is_fixed(x.shape[axis]) for axis in axes) and d.chance(0.3):
        count = product([x.shape[axis] for axis in axes])[0]
        return d.scaled(d.g.ReduceSum(name, ints(*axes)), 1 / (count + d.slip(0, 1)))
    if d.chance(0.2):
        return d.g.Unsqueeze(d.g.ReduceMean(name, ints(*axes), keepdims=0), ints(*axes))
    return d.g.node(d.slip("ReduceMean", "ReduceMax"), [name, ints(*axes)])


def square(d, name):
    return d.g.Mul(name, d.slip(name, d.g.Tanh(name))) if d.chance() else d.g.Pow(name, np.float32(d.slip(2, 4)))


def norm(d, x):
    g = d.g
    axes = sorted({d.pick(x.rank - 1, d.random.randrange(x.rank)) for _ in range(d.pick(1, 1, 2))})
    if min(product([x.shape[axis] for axis in axes])) == 0:
        return None
    is_centered = d.chance(0.7)
    centre = mean(d, x.name, x, d.slip(axes, axes[:1]))
    deviation = g.node(d.slip("Sub", "Add"), [x.name, centre]) if is_centered else x.name
    if is_centered and d.chance(0.2):
        variance = g.Max(g.Sub(mean(d, square(d, x.name), x, axes), square(d, centre)), np.float32(d.slip(0, 0.5)))
    else:
        variance = g.Abs(centre) if d.slip(False, True) else mean(d, square(d, d.slip(deviation, x.name)), x, axes)
    spread = d.either_way(d.slip("Add", "Max"), variance, np.float32(d.pick(0.01, 0.1)))
    inverse = g.Reciprocal(g.Sqrt(spread)) if d.chance() else g.Pow(spread, np.float32(d.slip(-0.5, 0.5, -1)))
    scale, shift = d.normal((2, x.shape[-1][0] if is_fixed(x.shape[-1]) else 1))
    if is_centered and d.chance(0.3):  # As tf.nn.batch_normalization
        factor = g.Mul(inverse, scale)
        offset = g.node(d.slip("Sub", "Add"), [shift, g.Mul(centre, d.slip(factor, inverse))])
        return Tensor(d.either_way("Add", g.Mul(x.name, factor), offset), x.shape)
    deviation = d.slip(deviation, x.name, g.Relu(x.name))
    standard = d.either_way("Mul", deviation, inverse) if d.chance() else g.Div(deviation, g.Sqrt(spread))
    return Tensor(d.pick(standard, g.Add(d.either_way("Mul", standard, scale), shift)), x.shape)


def norm_op(d, x):
    if x.rank < 3 or not all(map(is_fixed, (x.shape[1], x.shape[-1]))) or min(product(x.shape[1:])) == 0:
        return None
    if d.chance():
        return Tensor(d.g.LayerNormalization(x.name, *d.normal((2, x.shape[-1][0])), epsilon=0.01), x.shape)
    # PyTorch's group norm
    groups = d.pick(*[n for n in (1, 2, 4, x.shape[1][0]) if x.shape[1][0] % n == 0])
    rest = d.g.Div(d.sizes([product(x.shape[1:])]), ints(groups))
    grouped = d.g.Reshape(x.name, d.g.Concat(d.sizes([x.shape[0], fixed(groups)]), rest, axis=0), allowzero=1)
    standard = d.g.InstanceNormalization(
        grouped, np.ones(groups, np.float32), np.zeros(groups, np.float32), epsilon=0.01
    )
    return Tensor(d.g.Reshape(standard, d.g.Shape(x.name), allowzero=1), x.shape)


def gelu(d, x):
    g = d.g
    if d.chance():
        curve = g.node(d.slip("Erf", "Tanh"), [d.scaled(x.name, d.slip(math.sqrt(0.5), 0.7, -math.sqrt(0.5)))])
    else:
        cube = g.Pow(x.name, np.float32(d.slip(3, 2))) if d.chance() else g.Mul(x.name, g.Mul(x.name, x.name))
        cubic = d.either_way("Add", x.name, d.scaled(cube, d.slip(0.044715, 0.05)))
        curve = g.node(d.slip("Tanh", "Erf"), [d.scaled(cubic, math.sqrt(2 / math.pi))])
    outer, half = d.slip(x.name, g.Relu(x.name)), d.slip(0.5, 0.6)
    gate = d.either_way("Add", curve, np.float32(d.slip(1, 2)))
    spellings = [
        lambda: d.either_way("Mul", d.scaled(outer, half), gate),
        lambda: d.either_way("Mul", outer, d.scaled(gate, half)),
        lambda: d.scaled(d.either_way("Mul", outer, gate), half),
        lambda: g.Mul(outer, g.Add(d.scaled(curve, half), np.float32(0.5))),
    ]
    return Tensor(d.pick(*spellings)(), x.shape)


def rotary(d, x):
    g = d.g
    depth = x.shape[-1][0]
    if not is_fixed(x.shape[-1]) or depth % 2 == 1 or depth == 0:
        return None
    is_interleaved = d.chance(0.3)
    ranges = [(0, depth, 2), (1, depth, 2)] if is_interleaved else [(0, depth // 2, 1), (depth // 2, depth, 1)]
    lower, upper = (g.Slice(d.slip(x.name, g.Abs(x.name)), ints(a), ints(b), ints(-1), ints(c)) for a, b, c in ranges)
    parts = d.slip([g.Neg(upper), lower], [g.Neg(lower), upper], [upper, g.Neg(lower)], [g.Neg(upper), upper])
    if is_interleaved:
        axis = d.slip(-1, -2)
        stacked = g.Concat(*[g.Unsqueeze(part, ints(axis)) for part in parts], axis=axis)
        turned = g.Reshape(stacked, d.sizes(x.shape), allowzero=1)
    else:
        turned = g.Concat(*parts, axis=-1)
    cosines, sines = (d.input(x.shape[-2:]).name for _ in range(2))
    return Tensor(g.Add(g.Mul(x.name, cosines), g.Mul(turned, sines)), x.shape)
