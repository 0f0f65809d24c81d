"""Networks that were trained with TensorFlow's simulated quantization run on the 8-bit kernels."""

import pytest

import ingot
from tf_harness import compare, noise, tf


def fake_quant(x, low, high):
    return tf.quantization.fake_quant_with_min_max_vars(x, low, high)


def fake_quant_per_channel(x, low, high):
    if x.shape[0] != 3:
        return tf.quantization.fake_quant_with_min_max_args(x, low, high)
    ends = tf.reduce_max(tf.abs(x), axis=[0, 1, 2])
    return tf.quantization.fake_quant_with_min_max_vars_per_channel(x, -ends, ends, narrow_range=True)


def quantize_and_dequantize(x, low, high):
    return tf.quantization.quantize_and_dequantize_v2(x, low, high, range_given=True)


@pytest.mark.parametrize("rounded", [fake_quant, fake_quant_per_channel, quantize_and_dequantize])
def test_products_read_the_models_own_codes(rounded, tmp_path, device):
    def network(x):
        kernel = rounded(tf.constant(noise(3, 3, 8, 16)), -2.0, 3.0)
        return tf.nn.relu(tf.nn.conv2d(rounded(x, -1.5, 2.5), kernel, 1, "SAME") * noise(16) + noise(16, seed=1))

    compare(tmp_path, device, network, (noise(2, 6, 6, 8),), (noise(1, 7, 5, 8),))
    accuracy = ingot.build(tmp_path, device, "int8").accuracy
    assert accuracy.share == 1
    assert accuracy.error < 1e-5
