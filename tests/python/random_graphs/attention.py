"""Attention in the spellings of exporters, which sometimes slips into something else."""

import numpy as np

from onnx_models import ints
from random_graphs import layers
from random_graphs.draft import ONE, Tensor, each, fixed, is_fixed, product

LOWEST = np.finfo(np.float32).min


def projected(d, x, heads, depth):
    """One tensor [batch, heads, tokens, depth] for each number of heads."""
    if len(set(heads)) == 1 and d.chance(0.3):
        packed = d.dense(x, sum(heads) * depth)
        packed = d.reshape(packed, [*x.shape[:2], fixed(len(heads)), fixed(heads[0]), fixed(depth)])
        packed = d.transpose(packed, [2, 0, 3, 1, 4])
        return [d.note(d.g.Gather(packed.name, np.int64(i)), packed.shape[1:]) for i in range(len(heads))]
    parts = [d.reshape(d.dense(x, n * depth), [*x.shape[:2], fixed(n), fixed(depth)]) for n in heads]
    return [d.transpose(part, [0, 2, 1, 3]) for part in parts]


def after_cache(d, x, length):
    past = d.input(x.resized("", 2, length).shape)
    total = each(int.__add__, length, x.shape[2])
    return d.note(d.g.Concat(past.name, x.name, axis=2), x.resized("", 2, total).shape)


def repeated_heads(d, x, times):
    axis = d.slip(2, 1)
    shape = x.resized("", axis, fixed(times), x.shape[axis]).shape
    copies = Tensor(d.g.Expand(d.g.Unsqueeze(x.name, ints(axis)), d.sizes(shape)), shape)
    return d.reshape(copies, x.resized("", 1, fixed(x.shape[1][0] * times)).shape)


def causal(d, queries, keys):
    rows, columns = (d.g.Range(np.int64(0), d.g.Squeeze(d.sizes([n])), np.int64(1)) for n in (queries, keys))
    return d.g.LessOrEqual(columns, d.g.Unsqueeze(rows, ints(1)))


def masked(d, scores, is_guarded):
    """Only a guarded softmax meets rows of -infinity, since NaN would hide whatever else goes wrong."""
    g = d.g
    name, shape = scores.name, scores.shape
    count = d.pick(0, 1, 1, 2)
    lowest = LOWEST if count == 1 or is_guarded else -1e35  # Two must not add up to -infinity.
    for _ in range(count):
        part = [d.pick(size, ONE) for size in shape]
        fill = np.float32(d.slip(d.pick(lowest, -np.inf if is_guarded else -1e35), -1e9, -1e4, -3, 0))
        seen = causal(d, *shape[-2:]) if d.chance(0.3) else d.flags(part)
        kind = d.pick("bias", "additive", "expanded", "select", "inverted")
        if kind == "bias":
            name = g.node(d.pick("Add", "Sub"), [name, d.input(part).name])
        elif kind in ("additive", "expanded"):
            seen = g.Expand(seen, d.sizes(shape)) if kind == "expanded" else seen
            # A small fill would leave the scores of a hidden row only some of their digits.
            name = d.either_way("Add", name, g.Where(seen, np.float32(0), fill if abs(fill) != 1e4 else np.float32(-9)))
        else:
            name = g.Where(seen, name, fill) if kind == "select" else g.Where(g.Not(seen), fill, name)
    return Tensor(d.slip(name, g.Tanh(name), g.Max(name, LOWEST), g.Max(name, np.float32(-1))), shape)


def softmax(d, x):
    g = d.g
    if d.chance(0.85) or min(product(x.shape)) == 0:
        return d.slip(g.Softmax(x.name), g.Softmax(x.name, axis=-2), g.Sigmoid(x.name))
    shifted = g.Sub(x.name, g.ReduceMax(x.name, ints(-1)))
    powers = g.Exp(shifted)
    total = d.slip(g.ReduceSum(powers, ints(-1)), g.ReduceMax(powers, ints(-1)), g.ReduceSum(powers, ints(-2, -1)))
    return d.pick(g.Softmax(shifted), g.Div(powers, total))


def swapped(d, x):
    return d.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


def multiplied(d, a, b):
    """Sometimes as the transpose of the product of their transposes, as an einsum may come out."""
    if d.chance(0.2):
        return swapped(d, multiplied(d, swapped(d, b), swapped(d, a)))
    return d.note(d.g.MatMul(a.name, b.name), [*a.shape[:-1], b.shape[-1]])


def attend(d, q, k, v):
    g = d.g
    leading = q.shape[:2]
    is_flat = d.chance(0.3)

    def laid_out(x):
        return d.reshape(x, [product(leading), *x.shape[2:]]) if is_flat else x

    def maybe_scaled(x):
        return Tensor(d.scaled(x.name, d.pick(0.3, 0.7)), x.shape) if d.chance(0.4) else x

    scores = maybe_scaled(multiplied(d, maybe_scaled(laid_out(q)), maybe_scaled(swapped(d, laid_out(k)))))
    is_guarded = d.chance(0.3)
    scores = laid_out(masked(d, d.reshape(scores, [*leading, *scores.shape[-2:]]), is_guarded))
    weights = softmax(d, scores)
    if is_guarded:
        weights = g.Where(g.IsNaN(weights), np.float32(d.slip(0, 0.5)), weights)
    weights = d.slip(weights, g.Mul(weights, weights), g.Mul(weights, g.Cast(d.flags(scores.shape[-1:]), to=1)))
    result = multiplied(d, d.note(weights, scores.shape), laid_out(v))
    return d.reshape(result, [*leading, *result.shape[-2:]])


def attention(d, x):
    if x.rank != 3 or not is_fixed(x.shape[2]):
        return None
    key_heads, times, depth = d.pick(1, 2, 3), d.pick(1, 1, 2), d.pick(2, 8, 16, 32, 64)
    heads = key_heads * times
    if d.chance(0.7):
        q, k, v = projected(d, x, [heads, key_heads, key_heads], depth)
    else:
        (q,) = projected(d, x, [heads], depth)
        k, v = projected(d, d.input([x.shape[0], d.size(least=2), fixed(8)]), [key_heads] * 2, depth)
    if d.chance(0.2):
        q, k = (layers.rotary(d, part) for part in (q, k))
    if d.chance(0.2):
        length = d.size()
        k, v = (after_cache(d, part, length) for part in (k, v))
    if times > 1:
        k, v = (repeated_heads(d, part, times) for part in (k, v))
    return d.reshape(d.transpose(attend(d, q, k, v), [0, 2, 1, 3]), [*x.shape[:2], fixed(heads * depth)])
