"""tf.ragged, and the dense functions that are written with it or like it, against TensorFlow."""

import numpy as np
import pytest

from sparse_harness import as_words, holes, ids, other_holes, parts, ragged, samples
from tf_harness import compare, noise, tf


def by_row_ids(r):
    return tf.RaggedTensor.from_value_rowids(r.values, r.value_rowids(), r.nrows(), validate=False)


def by_splits(r):
    return tf.RaggedTensor.from_row_splits(r.values, r.row_splits, validate=False)


@pytest.mark.parametrize("partitioned", [by_row_ids, by_splits])
def test_conversions(tmp_path, device, partitioned):
    def model(x, width):
        r = partitioned(ragged(x))
        pairs = r.with_values(tf.stack([r.values, -r.values], 1))
        nested = r.with_values(by_row_ids(tf.ragged.range(tf.cast(tf.abs(r.values), tf.int32))))
        return parts(
            [
                [t.to_tensor(), t.to_sparse()]
                for t in (r, as_words(r), pairs, nested, r.with_row_splits_dtype(tf.int32))
            ],
            r.to_tensor(-1.0, shape=[None, 2]),
            r.to_tensor(shape=[3, 8]),
            r.to_tensor(shape=tf.stack([-1, width])),
            as_words(r).to_tensor("?", shape=[4, None]),
            pairs.to_tensor([7.0, 8.0], shape=[None, 3, 2]),
            nested.to_tensor(-1, shape=[None, 2, None]),
            tf.RaggedTensor.from_sparse(r.to_sparse()),
        )

    widths = [np.array(width, np.int64) for width in (2, -1, 0, 3, -1)]
    compare(tmp_path, device, model, *((x, width) for (x,), width in zip(samples(holes), widths, strict=True)))


def test_ranges(tmp_path, device):
    def model(x):
        whole = tf.cast(x, tf.int32)
        steps = tf.where(whole[::-1] == 0, 2, whole[::-1])
        return parts(
            tf.ragged.range(whole),
            tf.ragged.range(whole, -4, -3, row_splits_dtype=tf.int32),
            tf.ragged.range(-whole, whole + 1, steps),
            tf.ragged.range(x, 2.2, 0.75),
            tf.ragged.range(tf.size(x)),
        )

    compare(tmp_path, device, model, (holes(12),), (holes(1),), (holes(0),))


def test_gathering(tmp_path, device):
    def model(x, picks):
        r = ragged(x)
        nested = r.with_values(tf.ragged.range(tf.cast(tf.abs(r.values), tf.int32)))
        return parts(
            [tf.gather(t, at) for t in (r, as_words(r), nested) for at in (picks, picks[:, 0], 1)],
            tf.gather(x, ragged(picks)),
            tf.gather_nd(nested, picks[:, 0, None]),
            r[1],
            r[1:],
            r[:, 1:3],
            r[::-1, ::2],
        )

    sets = [(holes(7, 3), ids(4, 3) % 7), (holes(2, 6), ids(1, 2) % 2), (holes(3, 1), ids(0, 2))]
    compare(tmp_path, device, model, *sets)


def test_building_and_joining(tmp_path, device):
    def model(x, y):
        r, s = ragged(x), ragged(y)
        return parts(
            tf.RaggedTensor.from_tensor(x, padding=0),
            tf.RaggedTensor.from_tensor(x, lengths=r.row_lengths()),
            tf.RaggedTensor.from_row_lengths(r.values, r.row_lengths()),
            tf.RaggedTensor.from_value_rowids(r.values, r.value_rowids()),
            [tf.concat([r, s], axis) for axis in (0, 1)],
            tf.ragged.stack([as_words(r), as_words(s)], 1),
            tf.tile(r, [2, 2]),
            tf.reverse(r, [1]),
            tf.expand_dims(r, 1).merge_dims(0, 1),
            r.bounding_shape(),
            tf.ragged.stack_dynamic_partitions(r.values, tf.cast(r.values > 0, tf.int32), 2),
        )

    compare(tmp_path, device, model, *samples(holes, other_holes))


def test_arithmetic_and_reductions(tmp_path, device):
    def model(x):
        r = ragged(x)
        reductions = [tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_prod]
        return parts(
            [reduce(r, axis) for reduce in reductions for axis in (0, 1)],
            tf.reduce_any(r > 0, 1),
            r * r + x[:, :1],
            tf.where(r > 0, r, r * 2),
            tf.nn.softmax(r),
            tf.cumsum(r, 1),
            tf.ragged.map_flat_values(tf.tanh, r),
        )

    compare(tmp_path, device, model, *samples(holes))


def test_masks_and_repeats(tmp_path, device):
    def model(x, counts):
        return [
            tf.sequence_mask(counts),
            tf.sequence_mask(counts, 4, tf.float32),
            tf.boolean_mask(x, counts > 0),
            tf.boolean_mask(x, counts[:, 0] > 0),
            tf.repeat(x, counts[:, 0], axis=0),
            tf.repeat(x, 2, axis=1),
            tf.repeat(x, tf.reshape(counts, [-1])),
        ]

    compare(tmp_path, device, model, *samples(noise, ids))
