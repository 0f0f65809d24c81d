"""Keras' attention and norms come to the same kernels as PyTorch's."""

import numpy as np
import pytest

from test_transformer_layers import anchors
from tf_harness import compare, noise, tf

KERAS = [pytest.param(pytest.importorskip(name), id=name) for name in ("tf_keras", "keras")]


def variables_of(*layers):
    return [x if isinstance(x, tf.Variable) else x.value for layer in layers for x in layer.weights]


@pytest.mark.parametrize("keras", KERAS)
@pytest.mark.parametrize(("dropout", "epsilon", "is_causal"), [(0, 1e-3, False), (0.1, 1e-6, True)])
def test_an_encoder_layer_is_seven_kernels_and_its_mask(keras, dropout, epsilon, is_causal, tmp_path, device):
    attention = keras.layers.MultiHeadAttention(2, 64, dropout=dropout, bias_initializer="random_normal")
    norms = [keras.layers.LayerNormalization(epsilon=epsilon, gamma_initializer="random_normal") for _ in range(2)]
    widen, narrow = keras.layers.Dense(48, activation="gelu"), keras.layers.Dense(32)

    def layer(x):
        is_seen = x[:, None, :, 0] > -0.5
        x = norms[0](x + attention(x, x, attention_mask=is_seen, use_causal_mask=is_causal))
        return norms[1](x + narrow(widen(x)))

    inputs = [(noise(2, 9, 32),), (noise(3, 70, 32),)]
    layer(tf.constant(inputs[0][0]))
    engine = compare(tmp_path, device, layer, *inputs, tracked=variables_of(attention, *norms, widen, narrow))
    found = anchors(engine)
    assert found[-6:] == ["attention", "matmul", "normalize", "matmul", "matmul", "normalize"]
    assert [anchor for anchor in found[:-6] if anchor != "loop"] == ["matmul"]


@pytest.mark.parametrize("keras", KERAS)
def test_a_group_norm_is_one_kernel(keras, tmp_path, device):
    norm = keras.layers.GroupNormalization(4, gamma_initializer="random_normal", beta_initializer="random_normal")
    inputs = [(noise(batch, 6, 5, 16) + np.float32(2),) for batch in (1, 3)]
    norm(inputs[0][0])
    assert anchors(compare(tmp_path, device, norm, *inputs, tracked=variables_of(norm))) == ["normalize"]
