"""tf.linalg, on batches of well-conditioned matrices."""

import numpy as np
import pytest

import ingot
from tf_harness import compare, noise, tf

linalg = tf.linalg


def definite(x):
    return tf.matmul(x, x, transpose_b=True) + tf.eye(tf.shape(x)[-2], dtype=x.dtype) * 4


def solvers(x):
    # Reversing the rows makes pivoting necessary.
    a = tf.reverse(definite(x), [-2])
    return [
        [
            linalg.cholesky(definite(x)),
            linalg.band_part(linalg.cholesky(-definite(x)), -1, 0),
            linalg.logdet(definite(x)),
        ],
        [linalg.inv(a), linalg.inv(a, adjoint=True), linalg.solve(a, x), linalg.lu(a)],
        [linalg.det(a), linalg.det(a * 0), linalg.slogdet(a), linalg.lstsq(x, x[..., :2], 0.5)],
        [
            linalg.triangular_solve(definite(x), x[:1], lower, adjoint)
            for lower in (True, False)
            for adjoint in (True, False)
        ],
    ]


def factorizations(x):
    def rebuilt(values, left, right):
        count = tf.shape(values)[-1]
        return tf.matmul(left[..., :count] * values[..., None, :], right[..., :count], transpose_b=True)

    values, vectors = linalg.eigh(definite(x) - 6)
    full = linalg.svd(x, full_matrices=True)
    return [
        [linalg.qr(x), linalg.qr(x, full_matrices=True), values, rebuilt(values, vectors, vectors)],
        [linalg.svd(x, compute_uv=False), rebuilt(*linalg.svd(x)), rebuilt(*full), linalg.pinv(x)],
        [tf.matmul(basis, basis, transpose_a=True) for basis in full[1:]],
        [linalg.matrix_rank(tf.concat([x[..., :2], x[..., :2]], -1)), tf.norm(x, 2, axis=[-2, -1])],
    ]


def diagonals(x):
    bands = [{"k": 0}, {"k": 1}, {"k": -2}, {"k": (-1, 1)}, {"k": (-2, 1), "align": "LEFT_RIGHT"}, {"k": (1, 2)}]
    parts = [linalg.diag_part(x, padding_value=9, **band) for band in bands]
    # TensorFlow's own shape rule fails on several diagonals of an unknown size.
    settable = len(bands) if x.shape.is_fully_defined() else 3
    return [
        [parts, linalg.trace(x), linalg.tensor_diag(x[:, 0]), linalg.tensor_diag_part(definite(x[:, 0]))],
        [linalg.diag(part, padding_value=7, **band) for part, band in zip(parts, bands, strict=True)],
        [linalg.set_diag(x, -part, **band) for part, band in zip(parts[:settable], bands, strict=False)],
        [
            linalg.diag(tf.ensure_shape(x[:, 0, :2], [None, 2]), k=1, num_rows=2, num_cols=5),
            tf.raw_ops.MatrixDiag(diagonal=x),
        ],
        linalg.cross(x[..., :3], x[..., -3:] ** 2),
    ]


SHAPES = {"tall": [(2, 5, 3)], "wide": [(2, 3, 4)], "unknown": [(2, 4, 4), (1, 6, 3), (3, 3, 5)]}


@pytest.mark.parametrize("shapes", SHAPES)
@pytest.mark.parametrize("family", [solvers, factorizations, diagonals])
def test_ops_match_tensorflow(tmp_path, device, family, shapes):
    compare(tmp_path, device, family, *[(noise(*shape),) for shape in SHAPES[shapes]])


def test_matrix_exponential(tmp_path, device):
    compare(tmp_path, device, linalg.expm, (noise(2, 3, 3).astype(np.float64) * 3,))


def test_a_singular_matrix_is_an_error(tmp_path, device):
    engine = compare(tmp_path, device, linalg.inv, (noise(2, 2, 2),), (noise(0, 2, 2),))
    with pytest.raises(ingot.Error, match="invertible"):
        engine(x0=np.ones((1, 2, 2), np.float32))
