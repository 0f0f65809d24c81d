"""The rows of the TensorFlow import tables, each with fixed sizes and with unknown ones."""

import numpy as np
import pytest

import ingot
from tf_harness import assert_same, compare, noise, save_function, tf

raw = tf.raw_ops


def elementwise(x):
    y = tf.reverse(x, [1])
    positive = tf.abs(x) + 0.5
    unary = [tf.negative, tf.sign, tf.exp, tf.math.expm1, tf.sin, tf.cos, tf.tanh, tf.math.erf, tf.math.erfc]
    unary += [tf.sigmoid, tf.floor, tf.math.ceil, tf.round, tf.math.rint, tf.square]
    of_positive = [tf.math.log, tf.math.log1p, tf.sqrt, tf.math.rsqrt, tf.math.reciprocal]
    binary = [tf.add, tf.subtract, tf.multiply, tf.divide, tf.maximum, tf.minimum, tf.math.squared_difference]
    return [
        [f(x) for f in unary],
        [f(positive) for f in of_positive],
        [f(x, y) for f in binary],
        [
            tf.tan(tf.tanh(x)),
            positive**y,
            tf.add_n([x, y, x]),
            raw.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=1.0),
        ],
    ]


def special_values(x):
    zeros = tf.nn.relu(x)
    odd = tf.floor(x) / zeros
    safe = [tf.math.divide_no_nan(x, zeros), tf.math.multiply_no_nan(odd, zeros)]
    return [tf.math.is_nan(odd), tf.math.is_inf(odd), tf.math.is_finite(odd), safe]


def integers(x):
    n = tf.cast(x * 20, tf.int32)
    quotients = [f(n, d) for f in (tf.math.floordiv, tf.math.floormod, tf.truncatediv, tf.truncatemod) for d in (3, -4)]
    return [quotients, tf.round(n), tf.cast(n, tf.int64) * 2**40, tf.cast(n, tf.uint8), tf.cast(n, tf.bool)]


def comparisons(x):
    a, b = tf.round(x), tf.round(tf.reverse(x, [2]))
    relations = [a < b, a <= b, a > b, a >= b, tf.equal(a, b), tf.not_equal(a, b), a == b]
    rows = raw.Select(condition=x[:, 0, 0, 0] > 0, x=a, y=b)
    return [relations, (a < b) & (a > 0), (a < b) | (a > 0), ~(a < b), tf.where(a < b, x, 2.0), rows]


def activations(x):
    functions = [tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, tf.nn.elu, tf.nn.selu, tf.nn.softplus, tf.nn.softsign]
    functions += [tf.nn.silu, tf.nn.gelu, tf.nn.softmax, tf.nn.log_softmax]
    return [[f(x * 4) for f in functions], tf.nn.leaky_relu(x, 1.5), tf.nn.gelu(x, True), tf.nn.softmax(x, axis=1)]


def norms(x):
    scale, offset, mean = (noise(4, seed=seed) for seed in range(3))
    fused = tf.compat.v1.nn.fused_batch_norm
    return [
        fused(x, scale, offset, mean, scale**2, is_training=False)[0],
        fused(x, scale, offset)[0],
        fused(tf.transpose(x, [0, 3, 1, 2]), scale, offset, data_format="NCHW", epsilon=0.1)[0],
        tf.nn.lrn(x),
        tf.nn.lrn(x, 1, 2.0, 0.3, 0.75),
        tf.math.l2_normalize(x, -1),
        tf.nn.bias_add(tf.transpose(x, [0, 3, 1, 2]), offset, "NCHW"),
    ]


def reductions(x):
    functions = [tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min, tf.math.reduce_euclidean_norm]
    return [
        [[f(x, [1, -2]), f(x, -1, keepdims=True), f(x + 1)] for f in functions],
        [tf.reduce_prod(x, 3), tf.reduce_sum(x, []), tf.reduce_all(x > -1, 2), tf.reduce_any(x > 1, 1)],
        [tf.argmax(x, 1), tf.argmin(x, -1, tf.int32), tf.argmax(tf.round(x), 3)],
    ]


def products(x):
    matrix = tf.reshape(x, [-1, 4])
    return [
        tf.matmul(matrix, noise(4, 3)),
        tf.matmul(matrix, matrix, transpose_a=True),
        tf.matmul(matrix, noise(3, 4), transpose_b=True),
        tf.matmul(x, x, adjoint_a=True),
        tf.matmul(x, noise(1, 5, 4), adjoint_b=True),
        tf.tensordot(x, noise(4, 2, 3), 1),
        tf.einsum("bhwc,cde->bdhe", x, noise(4, 2, 3)),
        tf.einsum("...qc,...kc->...qk", x, x),
    ]


def strided_slices(x):
    height = tf.shape(x)[1]
    return [
        [x[0], x[-1, :, 1], x[..., -2], x[:, 1:-1, ::2], x[:, ::-1], x[:, 4:0:-2, -100:100], x[:, 3:1]],
        [x[None], x[..., None], x[:, None, 0, ..., None, 1:3], x[0, None, None, -1], x[...], x[0, 0, 0, 0]],
        [x[:, height // 2 :], x[:, height - 1], x[:, : height - 20], x[:, 2 - height]],
        tf.slice(x, [0, 1, 2, 0], [-1, height - 2, 2, -1]),
    ]


def shapes(x):
    batch, height, width, _ = tf.unstack(tf.shape(x))
    return [
        [tf.shape(x, tf.int64), tf.size(x), raw.Rank(input=x), raw.ShapeN(input=[x, x[0]])],
        [tf.reshape(x, [batch, height * width, -1]), tf.reshape(x, [-1, tf.reduce_prod(tf.shape(x)[1:])])],
        [tf.fill([batch, 2], 1.5), raw.ZerosLike(x=x), raw.OnesLike(x=x), tf.range(1, height, 2)],
        [
            tf.squeeze(x[:, :1], [1]),
            tf.squeeze(x[0, 0, 0][None, :, None]),
            tf.expand_dims(x, -2),
            tf.ensure_shape(x, [None] * 3 + [4]),
        ],
        [tf.broadcast_to(x[:1, :, :1], tf.shape(x)), raw.BroadcastArgs(s0=[height, 1], s1=[batch, 1, 4])],
        x / tf.sqrt(tf.cast(height * width, tf.float32)),
    ]


def movement(x):
    margins = [[0, 0], [1, 2], [3, 0], [0, 1]]
    return [
        [tf.concat([x, x * 2], -2), tf.stack([x, -x], 2), tf.unstack(x, axis=3), tf.transpose(x, [2, 0, 3, 1])],
        [tf.split(x, 2, 3), tf.split(x, [1, -1, 2], 1), tf.tile(x, [1, 2, 1, 3]), tf.repeat(x, 2, 1)],
        [tf.pad(x, margins, mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")],
        [tf.pad(x, margins, constant_values=3.0), tf.roll(x, [2, -9], [1, 2])],
        tf.transpose(x, tf.math.invert_permutation([1, 2, 0, 3])),
    ]


def gathers(x):
    best = tf.argmax(x, 3, tf.int32)
    return [
        [tf.gather(x, [[3, 0], [1, 1]], axis=-1), tf.gather(x, 1, axis=2), tf.gather(noise(4, 3), best)],
        [tf.gather(x, best, batch_dims=3), tf.gather(x, best[:, 0], axis=3, batch_dims=1)],
        [tf.gather_nd(x, [[0, 1], [0, 4]]), tf.gather_nd(x, tf.stack([best[:, 0], best[:, 1]], -1), batch_dims=1)],
        [
            tf.one_hot(best, 3),
            tf.one_hot(best, 5, 2, -1, axis=1),
            tf.linalg.band_part(x, -1, 0),
            tf.linalg.band_part(x, 1, 2),
        ],
    ]


def convolutions(x):
    explicit = [[0, 0], [2, 1], [0, 3], [0, 0]]
    return [
        [
            tf.nn.conv2d(x, noise(3, 2, 4, 5), s, padding)
            for s in (1, [2, 3])
            for padding in ("SAME", "VALID", explicit)
        ],
        tf.nn.conv2d(x, noise(3, 2, 4, 5), 1, "SAME", dilations=[2, 3]),
        tf.nn.conv2d(x, noise(3, 3, 2, 6), 2, "SAME"),
        tf.nn.depthwise_conv2d(x, noise(3, 3, 4, 2), [1, 2, 2, 1], "SAME"),
        tf.nn.separable_conv2d(x, noise(3, 3, 4, 1), noise(1, 1, 4, 3), [1, 1, 1, 1], "VALID"),
        tf.nn.conv1d(x[:, 0], noise(3, 4, 2), 2, "SAME"),
        tf.nn.conv3d(x[..., None], noise(2, 3, 2, 1, 3), [1, 2, 1, 2, 1], "SAME"),
    ]


def transposed_convolutions(x):
    batch, height, width, _ = tf.unstack(tf.shape(x))
    return [
        tf.nn.conv2d_transpose(x, noise(3, 3, 5, 4), [batch, height * 2, width * 2 - 1, 5], 2, "SAME"),
        tf.nn.conv2d_transpose(x, noise(4, 2, 5, 4), [batch, height * 2 + 3, width * 3, 5], [2, 3], "VALID"),
        tf.nn.conv1d_transpose(x[:, 0], noise(3, 2, 4), [batch, width * 2, 2], 2),
        tf.nn.conv3d_transpose(x[..., None], noise(2, 3, 2, 3, 1), [batch, height * 2, width * 2, 8, 3], 2),
        tf.nn.depthwise_conv2d_backprop_input(
            [batch, height * 2, width * 2, 2], noise(3, 3, 2, 2), x, [1, 2, 2, 1], "SAME"
        ),
    ]


def pools(x):
    return [
        [f(x, [3, 2], [2, 1], padding) for f in (tf.nn.max_pool2d, tf.nn.avg_pool2d) for padding in ("SAME", "VALID")],
        [f(x[..., None], [2, 3, 2], 2, "SAME") for f in (tf.nn.max_pool3d, tf.nn.avg_pool3d)],
        tf.nn.max_pool2d(x, 3, 2, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        raw.MaxPoolV2(input=x, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME"),
        tf.nn.pool(x, [2, 2], "MAX", padding="VALID", dilations=[2, 3]),
    ]


def resizes(x):
    grids = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    methods = [raw.ResizeNearestNeighbor, raw.ResizeBilinear, raw.ResizeBicubic]
    sizes = [tf.shape(x)[1:3] * 2, [4, 13], [1, 3]]
    pixels = tf.cast(tf.abs(x) * 50, tf.uint8)
    return [
        [f(images=x, size=size, **grid) for f in methods for grid in grids for size in sizes],
        [f(images=pixels, size=[9, 4]) for f in methods],
    ]


def patches(x):
    return [
        tf.image.extract_patches(x, [1, 2, 3, 1], [1, 2, 3, 1], [1, 1, 1, 1], "VALID"),
        tf.image.extract_patches(x, [1, 3, 2, 1], [1, 1, 2, 1], [1, 2, 3, 1], "VALID"),
    ]


def blocks(x):
    wide = tf.nn.depth_to_space(x, 2)
    batched = tf.space_to_batch(wide, [2, 1], [[1, 3], [0, 1]])
    return [wide, tf.nn.space_to_depth(wide * wide, 2), batched, tf.batch_to_space(batched, [1, 2], [[1, 0], [2, 1]])]


FAMILIES = [elementwise, special_values, integers, comparisons, activations, norms, reductions, products]
FAMILIES += [strided_slices, shapes, movement, gathers, convolutions, transposed_convolutions]
FAMILIES += [pools, resizes, patches, blocks]
IMAGES = {"fixed": [(noise(2, 6, 7, 4),)], "unknown": [(noise(2, 6, 7, 4),), (noise(1, 9, 8, 4),)]}


@pytest.mark.parametrize("sizes", IMAGES)
@pytest.mark.parametrize("family", FAMILIES)
def test_ops_match_tensorflow(tmp_path, device, family, sizes):
    compare(tmp_path, device, family, *IMAGES[sizes])


@pytest.mark.parametrize("sizes", IMAGES)
@pytest.mark.parametrize(
    "dilated",
    [
        lambda x: tf.nn.atrous_conv2d(x, noise(3, 3, 4, 5), 2, "SAME"),
        lambda x: tf.nn.atrous_conv2d(x, noise(2, 2, 4, 5), 3, "VALID"),
        lambda x: tf.nn.depthwise_conv2d(x, noise(3, 3, 4, 1), [1, 1, 1, 1], "SAME", dilations=[2, 4]),
        lambda x: tf.nn.convolution(x[:, 0], noise(3, 4, 5), padding="SAME", dilations=4),
    ],
    ids=["same", "valid", "depthwise", "1d"],
)
def test_a_dilated_convolution_is_one_convolution(tmp_path, device, dilated, sizes):
    engine = compare(tmp_path, device, dilated, *IMAGES[sizes])
    assert not {"pad", "transpose"} & {op for step in engine.steps for op in step.ops}


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8, np.uint16, np.int64, np.uint64, bool])
def test_constants_in_each_encoding(tmp_path, device, dtype):
    values = np.array([[3, 0, 100], [7, 7, 7]]).astype(dtype)

    def constants(x):
        listed = tf.constant([1, 5] if dtype is not bool else [False, True], dtype)
        return [tf.concat([x, values], 0), tf.concat([x, tf.constant(values[0, 0], shape=[2, 3])], 0), listed]

    compare(tmp_path, device, constants, (values,))


def test_channels_first(tmp_path, device):
    """TensorFlow's plain CPU kernels lack NCHW, so the expected values come from the same ops in NHWC."""

    def network(x, data_format):
        def ordered(batch, height, width, channels):
            return [batch, height, width, channels] if data_format == "NHWC" else [batch, channels, height, width]

        x = tf.nn.conv2d(x, noise(3, 2, 3, 8), [2, 1], "SAME", data_format)
        x = tf.nn.depthwise_conv2d(x, noise(3, 3, 8, 1), [1, 1, 1, 1], "SAME", data_format, [2, 2])
        x = tf.nn.avg_pool2d(tf.nn.max_pool2d(x, [2, 1], 1, "SAME", data_format), 2, [1, 2], "SAME", data_format)
        x = tf.nn.conv2d_transpose(x, noise(3, 3, 4, 8), ordered(2, 8, 10, 4), 2, "SAME", data_format)
        return tf.nn.depth_to_space(x, 2, data_format=data_format)

    image = noise(2, 8, 10, 3)
    save_function(tmp_path, lambda x: network(x, "NCHW"), tf.TensorSpec([2, 3, 8, 10]))
    actual = ingot.build(tmp_path, device=device)(x0=image.transpose(0, 3, 1, 2))
    assert_same(actual, {"y0": tf.transpose(network(image, "NHWC"), [0, 3, 1, 2])})
