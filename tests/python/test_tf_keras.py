"""Models as Keras 2 saves them and as Keras 3 exports them."""

import numpy as np
import pytest

import ingot
from tf_harness import assert_same, noise

ACTIVATIONS = ["elu", "exponential", "gelu", "hard_sigmoid", "mish", "relu", "selu", "sigmoid", "softmax", "softplus"]
ACTIVATIONS += ["softsign", "swish", "tanh"]
KERAS_3_ACTIVATIONS = ["celu", "glu", "hard_shrink", "hard_silu", "hard_tanh", "leaky_relu", "log_sigmoid"]
KERAS_3_ACTIVATIONS += ["log_softmax", "relu6", "soft_shrink", "sparse_plus", "squareplus", "tanh_shrink"]


@pytest.fixture(params=["tf_keras", "keras"])
def keras(request):
    return pytest.importorskip(request.param)


def compare_model(folder, device, keras, shape, layers_of, *inputs):
    """Saves the model that gives the list `layers_of(x)`, with seeded weights, and compares it on each input."""
    x = keras.Input(shape, name="x")
    # Keras 2 names a signature's outputs after their layers, and Keras 3 after their keys.
    outputs = {f"y{i}": keras.layers.Identity(name=f"y{i}")(y) for i, y in enumerate(layers_of(x))}
    model = keras.Model(x, outputs)
    for seed, weight in enumerate(model.weights):
        if "float" in str(weight.dtype):
            values = noise(*weight.shape, seed=seed) / 2
            weight.assign(np.abs(values) if "variance" in weight.name else values)
    if keras.__name__ == "keras":
        model.export(str(folder), verbose=False)
    else:
        model.save(str(folder))
    engine = ingot.build(folder, device=device)
    for array in inputs:
        assert_same(engine(x=array), model(array))


def test_an_image_network_of_any_size(tmp_path, device, keras):
    layers = keras.layers

    def network(x):
        stem = layers.Conv2D(8, 3, 2, "same")(layers.ZeroPadding2D(((0, 1), (2, 1)))(layers.Rescaling(0.5, 1)(x)))
        stem = layers.ReLU(6)(layers.BatchNormalization()(stem))
        branches = [
            layers.SeparableConv2D(4, 3, padding="same", dilation_rate=2, depth_multiplier=2)(stem),
            layers.DepthwiseConv2D(3, padding="same")(stem),
            layers.Conv2D(4, 3, padding="same", groups=2)(stem),
            layers.Conv2D(4, 3, padding="same", dilation_rate=3)(stem),
            layers.AveragePooling2D(3, 1, "same")(stem),
        ]
        joined = layers.SpatialDropout2D(0.5)(layers.Concatenate()(branches))
        gate = layers.Dense(joined.shape[-1], "sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(joined))
        return [
            layers.Multiply()([joined, gate]),
            layers.Conv2DTranspose(3, 3, 2, "same")(layers.MaxPooling2D()(stem)),
            layers.Conv2DTranspose(3, 3, dilation_rate=2)(stem) if keras.__name__ == "tf_keras" else stem,
            layers.UpSampling2D((2, 3))(layers.Cropping2D(1)(stem)),
            layers.UpSampling2D(interpolation="bilinear")(stem),
            layers.LayerNormalization()(stem),
            layers.GroupNormalization(2)(stem),
            layers.UnitNormalization()(stem),
            layers.PReLU(shared_axes=[1, 2])(stem),
            layers.Dense(3, "softmax")(layers.Flatten()(layers.Resizing(3, 2)(stem))),
        ]

    compare_model(tmp_path, device, keras, (None, None, 3), network, noise(2, 12, 9, 3), noise(1, 15, 16, 3))


def test_sequences_and_volumes(tmp_path, device, keras):
    layers = keras.layers

    def network(x):
        volume = layers.Conv3D(3, 2, padding="same")(layers.Reshape((2, 3, 2, 4))(x))
        return [
            layers.MaxPooling1D()(layers.Conv1D(5, 3, padding="causal", dilation_rate=2)(x)),
            layers.UpSampling1D()(layers.SeparableConv1D(5, 3, 2)(x)),
            layers.GlobalMaxPooling1D()(layers.Conv1DTranspose(2, 4, 2)(x)),
            layers.AveragePooling3D(2, padding="same")(layers.BatchNormalization()(volume)),
            layers.UpSampling3D()(layers.Conv3DTranspose(2, 3, 2, "same")(volume)),
            layers.MultiHeadAttention(2, 3)(x, x),
        ]

    compare_model(tmp_path, device, keras, (12, 4), network, noise(1, 12, 4), noise(3, 12, 4))


def test_activations(tmp_path, device, keras):
    names = ACTIVATIONS + (KERAS_3_ACTIVATIONS if keras.__name__ == "keras" else [])

    def network(x):
        return [keras.layers.Activation(name)(x) for name in names] + [keras.layers.ReLU(2, 0.1, 0.5)(x)]

    compare_model(tmp_path, device, keras, (32,), network, noise(4, 32) * 3)
