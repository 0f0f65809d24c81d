"""tf.sparse, bincount and tf.feature_column, against TensorFlow."""

import numpy as np
import pytest

import ingot
from sparse_harness import as_words, holes, ids, other_holes, parts, ragged, samples
from tf_harness import assert_same, compare, noise, save_function, tf

sparse = tf.sparse.from_dense


def backwards(x):
    return tf.SparseTensor(x.indices[::-1], x.values[::-1], x.dense_shape)


def test_rearranging(tmp_path, device):
    def model(x, y):
        results = []
        for s, t in [(sparse(x), sparse(y)), (as_words(sparse(x)), as_words(sparse(y)))]:
            results += [
                tf.sparse.to_dense(s),
                tf.sparse.to_dense(backwards(s), 7.0 if s.dtype.is_floating else "?", False),
                tf.sparse.reshape(s, [-1]),
                tf.sparse.reshape(s, [-1, 1, s.dense_shape[1]]),
                tf.sparse.transpose(s),
                tf.sparse.slice(s, [1, 1], [4, 2]),
                tf.sparse.slice(s, [0, 9], [2, 2]),
                tf.sparse.split(s, 3, axis=-1),
                tf.sparse.concat(0, [s, t, s]),
                tf.sparse.concat(-1, [s, t]),
                tf.sparse.expand_dims(s, 1),
                tf.sparse.retain(s, s.indices[:, 1] > 0),
                tf.sparse.reset_shape(s),
            ]
        return parts(results)

    compare(tmp_path, device, model, *samples(holes, other_holes))


def test_filling_empty_rows(tmp_path, device):
    def model(x):
        s = sparse(x)
        by_row_ids = tf.raw_ops.RaggedFillEmptyRows(
            value_rowids=s.indices[:, 0], values=s.values, nrows=s.dense_shape[0], default_value=9.0
        )
        return parts(
            tf.raw_ops.SparseFillEmptyRows(
                indices=s.indices[::-1], values=s.values, dense_shape=s.dense_shape, default_value=9.0
            ),
            tf.sparse.fill_empty_rows(as_words(s), "none"),
            tf.sparse.fill_empty_rows(tf.sparse.expand_dims(s, 1), 5.0),
            # Without rows, TensorFlow gives the row ids a second axis that its own shape rule does not have.
            [tf.reshape(part, [-1, 1]) for part in by_row_ids],
        )

    compare(tmp_path, device, model, *samples(holes))


@pytest.mark.parametrize("dtype", [tf.float32, tf.int32])
def test_arithmetic(tmp_path, device, dtype):
    def model(x, y):
        x, y = tf.cast(x, dtype), tf.cast(y, dtype)
        s, t = sparse(x), sparse(y)
        divisor = y * y + 2
        return parts(
            [tf.sparse.add(s, t, threshold) for threshold in (0, 3)],
            tf.sparse.add(s, y),
            tf.sparse.maximum(s, t),
            tf.sparse.minimum(s, t),
            s * y[:, :1],
            s * 3,
            s / divisor,
            tf.raw_ops.SparseDenseCwiseDiv(
                sp_indices=s.indices, sp_values=s.values, sp_shape=s.dense_shape, dense=divisor
            ),
            tf.raw_ops.SparseDenseCwiseAdd(
                sp_indices=s.indices, sp_values=s.values, sp_shape=s.dense_shape, dense=tf.reduce_sum(y, 0)
            ),
            tf.sparse.sparse_dense_matmul(s, y, adjoint_a=True),
            tf.sparse.sparse_dense_matmul(s, y, adjoint_b=True),
            tf.sparse.sparse_dense_matmul(tf.transpose(y), s),
            tf.raw_ops.SparseMatMul(a=tf.cast(x, tf.bfloat16), b=tf.cast(y, tf.float32), transpose_a=True),
            tf.sparse.map_values(tf.abs, s),
        )

    compare(tmp_path, device, model, *samples(holes, other_holes))


def test_reductions_and_softmax(tmp_path, device):
    def model(x):
        s = sparse(x)
        return parts(
            [
                reduce(backwards(s), axis, keep, output_is_sparse=stays_sparse)
                for reduce in (tf.sparse.reduce_sum, tf.sparse.reduce_max)
                for axis, keep in [(0, False), (-1, True), ([0, 2], False), (None, True), (None, False)]
                for stays_sparse in (False, True)
            ],
            tf.sparse.softmax(s),
        )

    compare(tmp_path, device, model, (holes(3, 4, 5),), (holes(2, 1, 9),), (np.zeros((2, 2, 2), np.float32),))


def test_counts(tmp_path, device):
    def model(x, weights):
        small = tf.cast(x, tf.int32)
        results = [
            tf.raw_ops.Bincount(arr=small, size=4, weights=weights),
            tf.math.bincount(small),
            tf.math.bincount(x, weights, axis=-1, minlength=3, maxlength=5),
            tf.math.bincount(x, axis=-1, minlength=4, maxlength=4, binary_output=True, dtype=tf.float32),
        ]
        for values in (sparse(x), ragged(x)):
            scales = values.with_values(tf.boolean_mask(weights, x != 0))
            results += [
                tf.math.bincount(values, minlength=2),
                tf.math.bincount(values, scales, axis=-1, minlength=1, maxlength=4),
                tf.math.bincount(values, axis=-1, minlength=3, binary_output=True),
            ]
        return results

    compare(tmp_path, device, model, *samples(ids, noise))


def test_sparse_counts(tmp_path, device):
    def model(x, weights):
        return parts(
            tf.sparse.bincount(x, weights, axis=-1),
            tf.sparse.bincount(x, maxlength=3),
            tf.sparse.bincount(sparse(x), axis=-1, minlength=20, binary_output=True),
            tf.sparse.bincount(ragged(x), axis=-1, maxlength=4),
        )

    compare(tmp_path, device, model, *samples(ids, noise)[:3])


def test_sets(tmp_path, device):
    def model(x, y):
        words = [tf.sparse.to_dense(as_words(sparse(z))) for z in (x, y)]
        pairs = [(x, y[:, 1:]), (x, sparse(y)), (sparse(x), sparse(y)), words, (x[:, None], y[:, None])]
        operations = [tf.sets.union, tf.sets.intersection, tf.sets.difference]
        return parts(
            [operation(*pair) for operation in operations for pair in pairs],
            tf.sets.difference(x, y, aminusb=False),
            tf.sets.size(sparse(x)),
            tf.sets.size(as_words(sparse(x))),
        )

    compare(tmp_path, device, model, *(tuple(x.astype(np.int32) for x in pair) for pair in samples(holes, other_holes)))


def test_embedding_lookups(tmp_path, device):
    table = tf.Variable(noise(16, 3))

    def model(x, weights):
        s = sparse(x)
        scales = s.with_values(tf.gather_nd(weights, s.indices))
        return [
            tf.nn.embedding_lookup_sparse(table, s, None, "sum"),
            tf.nn.embedding_lookup_sparse(table, s, scales, "sqrtn", max_norm=1.0),
            tf.nn.safe_embedding_lookup_sparse(table, s),
            tf.nn.safe_embedding_lookup_sparse(table, tf.sparse.expand_dims(s, 1), default_id=2),
            tf.nn.safe_embedding_lookup_sparse(table, s, scales),
            tf.nn.safe_embedding_lookup_sparse(table, ragged(x), combiner="sum"),
            tf.sparse.to_indicator(s, 16),
        ]

    compare(tmp_path, device, model, *samples(ids, noise)[:3], tracked=[table])


def test_feature_columns(tmp_path, device):
    keras = pytest.importorskip("tf_keras")
    columns = tf.feature_column
    bucket = columns.bucketized_column(columns.numeric_column("price", (2,), normalizer_fn=tf.tanh), [-0.5, 0.0, 0.5])
    known = columns.categorical_column_with_vocabulary_list("word", ["elm", "ash"], num_oov_buckets=2)
    hashed = columns.categorical_column_with_hash_bucket("word", 11)
    numbered = columns.categorical_column_with_identity("id", 4, default_value=0)
    weighted = columns.weighted_categorical_column(numbered, "weight")
    crossed = columns.crossed_column([known, bucket], 13)
    features = [bucket, *(columns.indicator_column(column) for column in (known, weighted, crossed))]
    features += [columns.embedding_column(column, 3) for column in (hashed, weighted, crossed)]
    pooled = keras.layers.DenseFeatures(features)
    steps = keras.experimental.SequenceFeatures(
        [
            columns.embedding_column(columns.sequence_categorical_column_with_hash_bucket("word", 11), 2),
            columns.sequence_numeric_column("weight", default_value=-1.0),
        ]
    )

    def model(x, price):
        s = sparse(x)
        given = {"price": price, "word": as_words(s), "id": s, "weight": tf.cast(s, tf.float32)}
        return [pooled(given), steps(given)]

    sets = [(ids(*shape), noise(shape[0], 2)) for shape in [(7, 3), (1, 4)]]
    compare(tmp_path, device, model, *sets, tracked=[pooled, steps])


def test_a_signature_takes_and_gives_components(tmp_path, device):
    @tf.function(input_signature=[tf.SparseTensorSpec([None, None])])
    def serve(x):
        return {"dense": tf.sparse.to_dense(x), "flipped": tf.sparse.transpose(x), "rows": ragged(x.indices)}

    tf.saved_model.save(tf.Module(), str(tmp_path), signatures=serve)
    x = sparse(holes(4, 3))
    y = serve(x)
    expected = {"dense": y["dense"], "rows/0": y["rows"].values, "rows/1": y["rows"].row_splits}
    expected |= {f"flipped/{part}": getattr(y["flipped"], part) for part in ("indices", "values", "dense_shape")}
    engine = ingot.build(tmp_path, device=device)
    assert_same(engine(x=x.indices.numpy(), x_1=x.values.numpy(), x_2=x.dense_shape.numpy()), expected)


def test_a_tensorflow_1_signature_takes_a_sparse_placeholder(tmp_path, device):
    x = sparse(holes(4, 3))
    feed = {f"x/{part}": getattr(x, part).numpy() for part in ("indices", "values", "dense_shape")}
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        given = tf.compat.v1.sparse_placeholder(tf.float32, [None, 3])
        tf.compat.v1.saved_model.simple_save(session, str(tmp_path), {"x": given}, {"y": tf.sparse.to_dense(given)})
    assert_same(ingot.build(tmp_path, device=device).run(feed), {"y": holes(4, 3)})


@pytest.mark.parametrize(
    ("use", "indices", "cause"),
    [
        (tf.sparse.to_dense, [[0, 0], [0, 3]], "outside the axis"),
        (tf.sparse.to_dense, [[1, 0], [0, 1]], "outside the axis"),
        (tf.sparse.to_dense, [[1, 1], [1, 1]], "outside the axis"),
        (lambda s: tf.sparse.fill_empty_rows(s, 0), [[0, 0], [2, 0]], "outside the axis"),
        (lambda s: tf.math.bincount(s.indices[:, 0], minlength=3), [[-1, 0], [0, 0]], "outside the axis"),
        (lambda s: tf.sparse.reshape(s, [-1, 4]), [[0, 0], [0, 1]], "as many elements"),
        (lambda s: tf.sparse.add(s, tf.ones([3, 3], tf.int64)), [[0, 0], [0, 1]], "same shape"),
    ],
)
def test_what_tensorflow_rejects_is_an_error(tmp_path, device, use, indices, cause):
    inputs = np.array(indices, np.int64), np.array([2, 3], np.int64)
    serve = save_function(tmp_path, lambda at, shape: parts(use(tf.SparseTensor(at, at[:, 0], shape))), *inputs)
    with pytest.raises(tf.errors.InvalidArgumentError):
        serve(*inputs)
    with pytest.raises(ingot.Error, match=cause):
        ingot.build(tmp_path, device=device)(x0=inputs[0], x1=inputs[1])
