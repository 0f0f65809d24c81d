"""TensorFlow's ops that sort, search, scan, scatter and suppress, each with fixed sizes and with unknown ones."""

import numpy as np
import pytest

import ingot
from tf_harness import compare, noise, refusal, save_function, tf

raw = tf.raw_ops


def whole(x, below, dtype=tf.int32):
    """Few distinct numbers, so that ties and duplicates abound."""
    return tf.cast(tf.cast(tf.abs(x) * 1000, tf.int32) % below, dtype)


def top_k(x):
    length = tf.shape(x)[1]
    tied = [whole(x, 5, dtype) for dtype in (tf.float16, tf.float32, tf.float64, tf.int8, tf.uint8, tf.int64)]
    from_data = tf.reduce_sum(tf.cast(x[:1] > 0, tf.int32))
    return [
        [tf.math.top_k(y, k) for y in [x, *tied] for k in (0, 3, length)],
        tf.math.top_k(x, from_data),
        tf.math.top_k(tf.stack([x, -x]), 2, index_type=tf.int64),
        [tf.sort(x), tf.argsort(tied[1], stable=True), tf.argsort(tied[5], direction="DESCENDING", stable=True)],
        [raw.NthElement(input=x, n=2, reverse=reverse) for reverse in (False, True)],
    ]


def in_top_k(x):
    scores = tf.concat([whole(x, 4, tf.float32), 1 / whole(x[:, :1], 4, tf.float32) - 1], 1)
    return [tf.math.in_top_k(whole(x[:, 1], 9, dtype) - 1, scores, 2) for dtype in (tf.int32, tf.int64)] + [
        raw.InTopK(predictions=scores, targets=whole(x[:, 2], 5), k=3)
    ]


def scans(x):
    options = [{"axis": a, "exclusive": e, "reverse": r} for a in (0, -1) for e in (False, True) for r in (False, True)]
    with_infinities = tf.where(x > 0, x * 80, -np.inf)
    return [
        [[tf.cumsum(x, **o), tf.math.cumprod(1 + x / 8, **o), tf.cumsum(whole(x, 9, tf.int64), **o)] for o in options],
        [tf.math.cumulative_logsumexp(with_infinities, **o) for o in options],
        tf.cumsum(whole(x, 200, tf.uint8), 1),
    ]


def where(x):
    masks = [x > 0, x > 9, x < 9, x[:, 0] > 0, whole(tf.stack([x, x * 3]), 2), tf.nn.relu(x)]
    return [[tf.where(mask) for mask in masks], tf.boolean_mask(x, x[:, 0] > 0)]


def unique(x):
    flat = tf.reshape(x, [-1])
    zeros_and_nans = tf.sign(flat) * whole(flat, 2, tf.float32) / whole(flat * 3, 3, tf.float32)
    pairs = whole(x[:, :2], 2)
    return [
        tf.unique(whole(flat, 7)),
        tf.unique_with_counts(whole(flat, 50, tf.int64), out_idx=tf.int64),
        tf.unique_with_counts(zeros_and_nans),
        raw.UniqueV2(x=pairs, axis=[0]),
        raw.UniqueWithCountsV2(x=tf.transpose(pairs), axis=[-1]),
        raw.ListDiff(x=whole(flat, 9), y=whole(x[:, 0], 5)),
    ]


def searches(x):
    rows = tf.sort(whole(x, 6, tf.float32))
    values = whole(x[:, :4] * 3, 8, tf.float32) - 1
    return [
        [tf.searchsorted(rows, values, side, out) for side in ("left", "right") for out in (tf.int32, tf.int64)],
        [raw.Bucketize(input=y, boundaries=[-1, 0, 0.5, 2, 2]) for y in (x, whole(x, 4), tf.cast(x, tf.float64))],
        raw.Bucketize(input=x, boundaries=[]),
    ]


def scatters(x):
    table = tf.constant(noise(4, 3, 2))
    rows = whole(x[:, :1], 4)
    cells = tf.stack([whole(x, 4, tf.int64), whole(x * 3, 3, tf.int64)], -1)
    updates = [(rows, tf.reshape(x[:, :6], [-1, 3, 2])), (cells, tf.stack([x, -x], -1))]
    functions = [getattr(tf, f"tensor_scatter_nd_{how}") for how in ("update", "add", "sub", "min", "max")]
    return [
        [f(table, *pair) for f in functions for pair in updates],
        [tf.scatter_nd(*pair, [4, 3, 2]) for pair in updates],
        tf.scatter_nd(rows, x > 0, [4, tf.shape(x)[1]]),
        tf.tensor_scatter_nd_update(whole(table, 9, tf.int64), rows, whole(updates[0][1], 9, tf.int64)),
        tf.math.invert_permutation(tf.argsort(x[:, 0])),
    ]


def partitions(x):
    part = whole(x[:, 0], 3)
    places = tf.dynamic_partition(tf.range(tf.shape(x)[0]), part, 4)
    parts = tf.dynamic_partition(x, part, 4)
    return [
        parts,
        tf.dynamic_partition(x, whole(x, 2), 2),
        tf.dynamic_stitch(places, [y * i for i, y in enumerate(parts)]),
        tf.dynamic_stitch([[[0, 2], [1, 0]], 2], [tf.fill([2, 2], tf.reduce_sum(x)) * [[1, 2], [3, 4]], 7.0]),
    ]


def unsorted_segments(x):
    functions = [getattr(tf.math, f"unsorted_segment_{how}") for how in ("sum", "prod", "min", "max")]
    operands = [(x, whole(x[:, 0], 4) - 1), (whole(x, 3) + 1, whole(x * 3, 4, tf.int64) - 1)]
    ids = whole(x[:, 0], 3)
    return [
        [f(data, segments, 4) for f in functions for data, segments in operands],
        tf.math.unsorted_segment_max(tf.cast(x, tf.float16), ids, 4),
        tf.math.unsorted_segment_mean(x, ids, tf.shape(x)[1]),
        tf.math.unsorted_segment_sqrt_n(x, ids, 3 + tf.reduce_sum(ids)),
    ]


def sorted_segments(x):
    ids = tf.sort(whole(x[:, 0], 4)) * 2 + 1
    picked = whole(x[:, 1], tf.maximum(tf.shape(x)[0], 1))
    dense = [getattr(tf.math, f"segment_{how}") for how in ("sum", "prod", "min", "max", "mean")]
    sparse = [tf.sparse.segment_sum, tf.sparse.segment_mean, tf.sparse.segment_sqrt_n]
    return [
        [f(data, ids) for f in dense for data in (x, whole(x, 7) - 3)],
        [f(x, picked, tf.cast(ids, tf.int64), num_segments=count) for f in sparse for count in (None, 9)],
    ]


def strings(x):
    words = tf.gather(["", "a", "bb", "a\0"], whole(x[:, 0], 4))
    return [
        tf.unique_with_counts(words),
        raw.ListDiff(x=words, y=["a"]),
        tf.tensor_scatter_nd_update(["p", "q", "r"], whole(x[:, 1:2], 2), words),
        tf.dynamic_partition(words, whole(x[:, 2], 2), 2),
    ]


def boxes_of(x):
    """Crowded boxes with their corners in any order, of which some are empty and some are the same."""
    return tf.round(x[..., :4] * 3) / 4


def suppression(x):
    boxes, scores = boxes_of(x), tf.round(x[:, 4] * 4) / 4
    given = {"boxes": boxes, "scores": scores, "max_output_size": 20}
    limits = {"iou_threshold": 0.25, "score_threshold": -0.5}
    limit_from_data = tf.sigmoid(tf.reduce_sum(x[:1, 5])) / 2
    return [
        raw.NonMaxSuppression(**given),
        [raw.NonMaxSuppressionV2(**given, iou_threshold=limit) for limit in (0.0, 1.0, limit_from_data)],
        tf.image.non_max_suppression(boxes, scores, tf.shape(x)[0] + 5, **limits),
        tf.image.non_max_suppression(boxes, scores, 0),
        [raw.NonMaxSuppressionV4(**given, **limits, pad_to_max_output_size=pad) for pad in (False, True)],
        [
            raw.NonMaxSuppressionV5(**given, **limits, soft_nms_sigma=sigma, pad_to_max_output_size=pad)
            for sigma in (0.0, 0.1, limit_from_data, limit_from_data * 0)
            for pad in (False, True)
        ],
        tf.image.non_max_suppression_with_scores(boxes, x[:, 5], 500, 0.5, -1.0, 0.3),
        tf.image.non_max_suppression_overlaps(x[:, :1] * x[:, 5], scores, 20, -0.1, -0.5),
    ]


def combined_suppression(x):
    scores = tf.stack([x[:, 3:6], x[:, :3] - 1])
    shared = boxes_of(tf.stack([x, x[:, ::-1]]))[:, :, None]
    own = tf.concat([shared, shared[..., ::-1], shared * 2], 2)
    combine = tf.image.combined_non_max_suppression
    return [
        combine(shared, scores, 4, 10, 0.25, 0.0),
        combine(own, scores, 4, 30, 0.25, clip_boxes=False),
        combine(own, scores, 3, 30, 0.5, 0.5, pad_per_class=True),
    ]


CASES = [top_k, in_top_k, scans, where, unique, searches, scatters, partitions, unsorted_segments, sorted_segments]
CASES += [strings, suppression, combined_suppression]


@pytest.mark.parametrize("function", CASES)
@pytest.mark.parametrize("shapes", [[(9, 7)], [(9, 7), (0, 8), (1, 6), (60, 150)]], ids=["fixed", "unknown"])
def test_matches_tensorflow(tmp_path, device, function, shapes):
    compare(tmp_path, device, function, *[(noise(*shape),) for shape in shapes])


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda i: tf.tensor_scatter_nd_add(tf.zeros([3]), i[:, None], tf.ones([3])), "index"),
        (lambda i: tf.scatter_nd(tf.stack([i * 0, i], 1), tf.ones([3]), [9, 3]), "index"),
        (lambda i: tf.math.unsorted_segment_sum(tf.ones([3]), i, 3), "index"),
        (lambda i: tf.math.invert_permutation(i % 3), "index"),
        (lambda i: tf.dynamic_partition(tf.ones([3]), i, 3), "index"),
        (lambda i: tf.math.top_k(tf.cast(i, tf.float32), i[2] + 1), "k is 4, but the axis has only 3"),
    ],
)
def test_a_bad_index_fails_the_call_and_no_later_one(tmp_path, device, function, cause):
    good = np.array([0, 1, 2], np.int32)
    engine = compare(tmp_path, device, function, (good,))
    with pytest.raises(ingot.Error, match=cause):
        engine.run({"x0": np.array([0, 1, 3], np.int32)})
    engine.run({"x0": good})


def test_ignoring_bad_indices_is_refused(tmp_path):
    def function(i):
        return raw.ScatterNd(indices=i, updates=tf.ones([2]), shape=[3], bad_indices_policy="IGNORE")

    save_function(tmp_path, function, tf.TensorSpec([2, 1], tf.int32))
    assert "bad_indices_policy = 'IGNORE'" in refusal(tmp_path)
