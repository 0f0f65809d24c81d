"""Each function adds an op or two after `x`, and gives the result, or None if it does not suit `x`."""

import numpy as np
from onnx import numpy_helper

from onnx_models import floats, ints
from random_graphs.draft import ONE, Tensor, each, fixed, is_fixed, product


def any_axis(d, x):
    return d.random.randrange(x.rank)


def partner(d, x):
    """Something that broadcasts to `x`: an earlier tensor, a weight, or an input whose sizes are sometimes 1."""
    fitting = [
        y
        for y in d.tensors
        if y.rank <= x.rank and all(a in (b, ONE) for a, b in zip(y.shape[::-1], x.shape[::-1], strict=False))
    ]
    if d.chance(0.4):
        return d.pick(*fitting).name
    shape = [d.pick(size, size, ONE) for size in x.shape[any_axis(d, x) * d.pick(0, 1) :]]
    if d.chance():
        weight = d.normal([size[0] if is_fixed(size) else 1 for size in shape])
        return weight if d.chance(0.8) else np.full_like(weight, d.pick(0, 1, -1))
    return d.input([(size[0], 1, size[2]) if d.is_dynamic and d.chance(0.1) else size for size in shape]).name


def unary(d, x):
    g = d.g
    names = ["Relu", "Tanh", "Sigmoid", "Neg", "Abs", "Erf", "Softplus", "LeakyRelu", "HardSwish", "Elu", "Identity"]
    chains = [
        lambda: g.Clip(x.name, np.float32(-0.5), np.float32(d.pick(1, 6))),
        lambda: g.Exp(g.Tanh(x.name)),
        lambda: g.Pow(g.Tanh(x.name), np.float32(d.pick(1, 2, 3))),
        lambda: g.Mul(x.name, g.Sigmoid(x.name)),
        lambda: g.Cast(g.Cast(x.name, to=11), to=1),
        lambda: d.scaled(x.name, d.pick(0.5, -2, 1)),
    ]
    return Tensor(g.node(d.pick(*names), [x.name]) if d.chance(0.6) else d.pick(*chains)(), x.shape)


def binary(d, x):
    other = partner(d, x)
    if d.chance(0.15):
        return Tensor(d.g.Div(x.name, d.g.Add(d.g.Abs(other), np.float32(0.5))), x.shape)
    return Tensor(d.either_way(d.pick("Add", "Add", "Sub", "Mul", "Mul", "Min", "Max"), x.name, other), x.shape)


def where(d, x):
    flags = d.flags([d.pick(size, ONE) for size in x.shape])
    if d.chance(0.3):
        return Tensor(d.g.Mul(x.name, d.g.Cast(d.g.Not(flags), to=1)), x.shape)
    return Tensor(d.g.Where(flags, *d.random.sample([x.name, partner(d, x)], 2)), x.shape)


def filled(d, x):
    """With a tensor of one number, whose shape is read at run time."""
    g = d.g
    number = numpy_helper.from_array(floats(d.pick(0, 1, 1, 2)))
    fill = g.ConstantOfShape(d.sizes([d.pick(size, size, ONE) for size in x.shape]), value=number)
    changed = [fill, g.ReduceSum(fill, ints(any_axis(d, x))), g.Where(g.Cast(fill, to=9), x.name, fill)]
    return Tensor(d.either_way(d.pick("Add", "Mul", "Sub"), x.name, d.pick(*changed)), x.shape)


def integers(d, x):
    """Ops that jump work on integers of their own, where no rounding can make two engines disagree."""
    g = d.g
    shape = [d.pick(size, size, ONE) for size in x.shape]
    name = d.feed(shape, lambda sizes: d.numbers.integers(-200, 200, sizes))
    axis = any_axis(d, x)
    steps = [
        lambda n: g.node(d.pick("Add", "Mul", "Div", "Mod", "Max"), [n, np.int64(d.pick(3, -7))]),
        lambda n: g.Cast(g.Cast(n, to=d.pick(2, 3, 6, 9)), to=7),
        lambda n: g.Where(g.node(d.pick("Less", "Equal", "GreaterOrEqual"), [n, name]), n, g.Neg(name)),
        lambda n: g.ArgMax(g.Cast(n, to=6), axis=axis, select_last_index=d.pick(0, 1)) if min(shape[axis]) else n,
    ]
    result = name
    for _ in range(d.pick(1, 2, 4)):
        result = d.pick(*steps)(result)
    return Tensor(g.Add(x.name, g.Sin(g.Cast(result, to=1))), x.shape)


def transpose(d, x):
    return d.transpose(x, d.random.sample(range(x.rank), x.rank))


def reshape(d, x):
    axis = any_axis(d, x)
    size = x.shape[axis]
    if x.rank > 1 and d.chance():
        end = min(axis + d.pick(2, 2, 3), x.rank)
        return d.reshape(x, [*x.shape[:axis], product(x.shape[axis:end]), *x.shape[end:]])
    factor = d.pick(*[n for n in (1, 2, 3, 4, 8) if n == 1 or (is_fixed(size) and size[0] % n == 0)])
    parts = d.random.sample([fixed(factor), each(lambda n: n // factor, size)], 2)
    return d.reshape(x, x.resized("", axis, *parts).shape)


def cut(d, x):
    axis = any_axis(d, x)
    start, stop, step = d.pick((0, 2, 1), (1, 99, 1), (0, -1, 1), (-3, 99, 1), (0, 99, 2), (1, 99, 3), (99, -99, -1))
    name = d.g.Slice(x.name, ints(start), ints(stop), ints(axis), ints(step))
    return x.resized(name, axis, each(lambda n: len(range(n)[start:stop:step]), x.shape[axis]))


def gated(d, x):
    axis = any_axis(d, x)
    if any(n % 2 == 1 or n == 0 for n in x.shape[axis]):
        return None
    value, gate = d.g.node("Split", [x.name], results=2, axis=axis, num_outputs=2)
    return x.resized(d.g.Mul(value, d.g.Sigmoid(gate)), axis, each(lambda n: n // 2, x.shape[axis]))


def concat(d, x):
    axis = any_axis(d, x)
    fitting = [y for y in d.tensors if y.rank == x.rank and y.resized("", axis) == x.resized("", axis)]
    parts = [x, d.pick(*fitting) if d.chance(0.7) else d.input(x.resized("", axis, d.size()).shape)]
    parts = d.random.sample(parts, 2) + d.pick([], [], [x])
    name = d.g.Concat(*[part.name for part in parts], axis=axis)
    return x.resized(name, axis, each(lambda *sizes: sum(sizes), *[part.shape[axis] for part in parts]))


def pad(d, x):
    axis = any_axis(d, x)
    before, after = d.pick(0, 1, 2), d.pick(0, 1, 2)
    mode = d.pick("constant", "constant", "edge", "reflect") if min(x.shape[axis]) > 2 else "constant"
    name = d.g.Pad(x.name, ints(before, after), np.float32(d.pick(0, 0, 1.5)), ints(axis), mode=mode)
    return x.resized(name, axis, each(lambda n: n + before + after, x.shape[axis]))


def gather(d, x):
    axis = any_axis(d, x)
    count = min(x.shape[axis])
    shape = [d.size() for _ in range(d.pick(0, 1, 1, 2))]
    if count == 0 or x.rank + len(shape) == 1:
        return None

    def draw(sizes):
        return d.numbers.integers(-count, count, sizes)

    is_constant = all(map(is_fixed, shape)) and d.chance()
    indices = draw([size[0] for size in shape]) if is_constant else d.feed(shape, draw)
    return x.resized(d.g.Gather(x.name, indices, axis=axis), axis, *shape)


def pick_or_place(d, x):
    axis = any_axis(d, x)
    count = min(x.shape[axis])
    if count == 0 or min(product(x.shape)) == 0:
        return None
    if d.chance(0.3):
        kept = min(count, 3)
        return x.resized(d.g.node("TopK", [x.name, ints(kept)], results=2, axis=axis)[0], axis, fixed(kept))
    places = d.feed(x.shape, lambda sizes: d.numbers.integers(-count, count, sizes))
    if d.chance():
        return Tensor(d.g.GatherElements(x.name, places, axis=axis), x.shape)
    return Tensor(d.g.ScatterElements(x.name, places, d.g.Tanh(x.name), axis=axis, reduction="add"), x.shape)


def triangle(d, x):
    return Tensor(d.g.Trilu(x.name, np.int64(d.pick(-1, 0, 2)), upper=d.pick(0, 1)), x.shape) if x.rank > 1 else None


def repeat(d, x):
    axis = any_axis(d, x)
    if d.chance(0.3):
        name = d.g.Tile(x.name, ints(*[2 if i == axis else 1 for i in range(x.rank)]))
        return x.resized(name, axis, each(lambda n: 2 * n, x.shape[axis]))
    shape = x.resized("", axis, d.size(), x.shape[axis]).shape
    return Tensor(d.g.Expand(d.g.Unsqueeze(x.name, ints(axis)), d.sizes(shape)), shape)


def reduce(d, x):
    axes = sorted({any_axis(d, x) for _ in range(d.pick(1, 1, 2))})
    # The others are not finite over an empty axis.
    is_filled = min(product([x.shape[axis] for axis in axes])) > 0
    op_type = d.pick("ReduceSum", "ReduceL2", *["ReduceMean", "ReduceMax", "ReduceMin"] * is_filled)
    keeps = len(axes) == x.rank or d.chance()
    shape = [ONE if axis in axes else size for axis, size in enumerate(x.shape) if keeps or axis not in axes]
    return Tensor(d.g.node(op_type, [x.name, ints(*axes)], keepdims=int(keeps)), tuple(shape))


def along_an_axis(d, x):
    axis = any_axis(d, x)
    if d.chance(0.2):
        return Tensor(d.g.CumSum(x.name, np.int64(axis), reverse=d.pick(0, 1)), x.shape)
    return Tensor(d.g.node(d.pick("Softmax", "Softmax", "LogSoftmax"), [x.name], axis=axis), x.shape)


def matmul(d, x):
    if x.rank < 2:
        return None
    if is_fixed(x.shape[-1]) and d.chance(0.6):
        return d.dense(x, d.pick(1, 3, 8, 16, 24, 64))
    batch = [d.pick(size, ONE) for size in x.shape[:-2]]
    columns = d.size()
    if d.chance():
        other = d.input([*batch, x.shape[-1], columns])
    else:
        other = d.transpose(d.input([*batch, columns, x.shape[-1]]), [*range(x.rank - 2), x.rank - 1, x.rank - 2])
    return Tensor(d.scaled(d.g.MatMul(x.name, other.name), 0.25), (*x.shape[:-1], columns))


def gram(d, x):
    """Both operands are the same tensor, and the axis that they share is any."""
    if x.rank < 2:
        return None
    row, inner = d.random.sample(range(x.rank), 2)
    left = "abcde"[: x.rank]
    result = left.replace(left[inner], "z")
    bounded = d.g.Tanh(x.name)
    name = d.g.Einsum(bounded, bounded, equation=f"{left},{left.replace(left[row], 'z')}->{result}")
    return x.resized(d.scaled(name, 0.25), inner, x.shape[row]) if min(product(x.shape)) else None


OPS = [unary, binary, transpose, reshape] * 3 + [matmul, cut, reduce] * 2
OPS += [where, filled, integers, gated, concat, pad, gather, pick_or_place, triangle, repeat, along_an_axis, gram]
