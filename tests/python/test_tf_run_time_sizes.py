"""Movement ops whose sizes and indices come from the data."""

import numpy as np
import pytest

import ingot
from tf_harness import compare, noise, tf


def reshapes(x, k):
    either = tf.stack([k % 2 * 3 - 1, 2 - k % 2 * 3])
    return [tf.reshape(x, either), tf.reshape(x, [k % 2 * 13 - 1, 2]), tf.reshape(x[:k], [k, 6, 1])]


def fills(x, k):
    return [
        [tf.fill([k, 2], x[0, 0]), tf.tile(x, [k, 1]), tf.pad(x, [[k, 0], [1, k]]), tf.zeros_like(x[:k])],
        [tf.broadcast_to(x[0], [k, 6]), tf.one_hot([0, 2], k), tf.range(-1, k * 3, k + 1)],
        tf.raw_ops.LinSpace(start=1.0, stop=4.0, num=k + 1),
    ]


def slices(x, k):
    return [
        [x[k], x[-k, k], x[k:], x[:, k - 2 : k + 2], x[:: k + 1], x[:, :: k * 2 - 3], x[3 : 0 : k * 2 - 3]],
        [tf.slice(x, [k, 1], [1, 2]), tf.slice(x, [1, k], [k - 1, -1]), tf.ensure_shape(x[k : k + 1], [1, 6])],
        [tf.split(x, [k, -1], 1), tf.split(x, [k % 2 * 3 - 1, 2 - k % 2 * 3]), tf.roll(x, [k, -k], [0, 1])],
    ]


def reorderings(x, k):
    return [
        tf.reverse_sequence(x, (tf.range(6) + k) % 5, seq_axis=0, batch_axis=1),
        tf.raw_ops.TensorStridedSliceUpdate(input=x, begin=[k, 1], end=[4, 6], strides=[1, 2], value=x[k:, :3]),
        [tf.math.invert_permutation((tf.range(5) + k) % 5), tf.unravel_index([7, k], [4, k + 3])],
        tf.gather_nd(x, tf.zeros([k, 0], tf.int32)),
        [tf.raw_ops.InplaceUpdate(x=x + x, i=[k], v=x[:1]), tf.raw_ops.Empty(shape=[k, 2], dtype=x.dtype, init=True)],
    ]


@pytest.mark.parametrize("dtype", ["numbers", "strings"])
@pytest.mark.parametrize("family", [reshapes, fills, slices, reorderings])
def test_ops_match_tensorflow(tmp_path, device, family, dtype):
    x = noise(4, 6)
    if dtype == "strings":
        x = x.astype("S").astype(object)
    compare(tmp_path, device, family, *[(x, np.int32(k)) for k in range(4)])


def test_a_resize_to_a_size_from_the_data(tmp_path, device):
    def resizes(x, size):
        return [tf.image.resize(x, size, method) for method in ("bilinear", "nearest", "area")]

    compare(tmp_path, device, resizes, *[(noise(1, 4, 6, 2), np.int32(size)) for size in ([3, 9], [8, 1])])


def test_an_index_from_the_data_keeps_sizes_fixed(tmp_path, device):
    engine = compare(tmp_path, device, lambda x, k: [x[k], tf.slice(x, [k, 0], [2, 6])], (noise(4, 6), np.int32(1)))
    assert [tuple(output.shape) for output in engine.outputs] == [(6,), (2, 6)]
    with pytest.raises(ingot.Error, match="outside"):
        engine(x0=noise(4, 6), x1=np.int32(4))
