"""Ops on channels-first images, in the form of those in ops.py."""

import numpy as np

from onnx_models import floats
from random_graphs.draft import Tensor, each, fixed, is_fixed, product


def is_image(x):
    return x.rank in (3, 4) and is_fixed(x.shape[1]) and min(product(x.shape[1:])) > 0


def window(d, x, dilations):
    """The attributes of a window that fits the image, and the sizes of its result."""
    options = {"kernel_shape": [], "strides": [], "dilations": []}
    pads, sizes = [], []
    for size in x.shape[2:]:
        kernel, stride, dilation = d.pick(1, 2, 3, 3), d.pick(1, 1, 2), d.pick(*dilations)
        before, after = d.random.randrange(kernel), d.random.randrange(kernel)
        if min(size) + before + after <= (kernel - 1) * dilation:
            kernel, before, after = 1, 0, 0
        for values, value in zip(options.values(), (kernel, stride, dilation), strict=True):
            values.append(value)
        pads.append((before, after))
        sizes.append(tuple((n + before + after - (kernel - 1) * dilation - 1) // stride + 1 for n in size))
    return options | {"pads": [pad[side] for side in (0, 1) for pad in pads]}, sizes


def convolution(d, x):
    if not is_image(x):
        return None
    channels = x.shape[1][0]
    groups = d.pick(1, 1, channels, 2 - channels % 2)
    filters = groups * d.pick(1, 2) if groups > 2 else groups * d.pick(1, 3, 8, 16)
    options, sizes = window(d, x, (1, 1, 2))
    scale = (channels // groups * np.prod(options["kernel_shape"])) ** -0.5
    weights = d.normal((filters, channels // groups, *options["kernel_shape"]), scale)
    name = d.g.Conv(x.name, weights, *d.pick([], [d.normal(filters)]), group=groups, **options)
    return Tensor(name, (x.shape[0], fixed(filters), *sizes))


def transposed_convolution(d, x):
    if not is_image(x):
        return None
    channels, filters, kernel, stride = x.shape[1][0], d.pick(1, 4, 8), d.pick(1, 2, 3), d.pick(1, 2)
    weights = d.normal((channels, filters, *[kernel] * (x.rank - 2)), channels**-0.5)
    name = d.g.ConvTranspose(x.name, weights, strides=[stride] * (x.rank - 2))
    return Tensor(
        name, (x.shape[0], fixed(filters), *[tuple((n - 1) * stride + kernel for n in s) for s in x.shape[2:]])
    )


def pool(d, x):
    if not is_image(x):
        return None
    options, sizes = window(d, x, (1,))
    if d.chance():
        return Tensor(d.g.MaxPool(x.name, **options), (*x.shape[:2], *sizes))
    return Tensor(d.g.AveragePool(x.name, count_include_pad=d.pick(0, 1), **options), (*x.shape[:2], *sizes))


def resize(d, x):
    if not is_image(x) or x.rank != 4 or min(x.shape[0]) == 0:
        return None
    if x.shape[1][0] % 4 == 0 and d.chance():
        name, channels = d.g.DepthToSpace(x.name, blocksize=2, mode=d.pick("DCR", "CRD")), x.shape[1][0] // 4
    else:
        name, channels = d.g.Resize(x.name, None, floats(1, 1, 2, 2), mode=d.pick("nearest", "linear")), x.shape[1][0]
    return Tensor(name, (x.shape[0], fixed(channels), *[each(lambda n: 2 * n, size) for size in x.shape[2:]]))


def batch_norm(d, x):
    if not is_image(x):
        return None
    scale, shift, mean, spread = d.normal((4, x.shape[1][0]))
    return Tensor(d.g.BatchNormalization(x.name, scale, shift, mean, np.abs(spread) + floats(0.5)), x.shape)


IMAGE_OPS = [*[convolution] * 4, transposed_convolution, pool, resize, batch_norm]
