"""Stateless gamma samples, against TensorFlow's own."""

import numpy as np
import pytest

from tf_harness import compare, tf


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gamma_samples_follow_the_same_stream(tmp_path, device, dtype):
    def model(alpha, seed):
        shape = [200, tf.size(alpha)]
        samples = tf.random.stateless_gamma(shape, seed, alpha, dtype=dtype)
        return tf.math.log(samples), tf.raw_ops.StatelessRandomGammaV2(shape=[3, 2], seed=seed, alpha=alpha[0])

    sets = [([0.2, 0.9, 1.0, 1.01, 7.0], [1, 2]), ([1.0], [3, -4])]
    compare(tmp_path, device, model, *((np.array(alpha, dtype), np.array(seed)) for alpha, seed in sets))
