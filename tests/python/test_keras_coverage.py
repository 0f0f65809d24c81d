"""Every Keras layer, and a model of every application family, against TensorFlow. One without a recipe fails."""

import shutil

import numpy as np
import pytest

import ingot
from keras_exports import VERSIONS, export_application, export_layer, family_names, layer_classes
from tf_harness import assert_same, refusal

# These wrap a model of another framework, so TensorFlow alone cannot export them.
FOREIGN = {("keras3", "FlaxLayer"), ("keras3", "JaxLayer"), ("keras3", "TorchModuleWrapper")}

# What the error must name, for each layer that Ingot refuses. This list only shrinks.
REFUSED = {
    # Unless the model passes it training=False, it blurs with a filter of random size.
    ("keras3", "RandomElasticTransform"): "a filter whose size is not known",
}

LAYERS = [(version, name) for version, keras in VERSIONS.items() for name in sorted(layer_classes(keras))]
APPLICATIONS = [(version, family) for version, keras in VERSIONS.items() for family in family_names(keras)]


@pytest.fixture
def keras(version):
    yield VERSIONS[version]
    VERSIONS[version].backend.clear_session()


def test_at_least_97_in_100_layers_are_compared():
    assert FOREIGN | REFUSED.keys() <= set(LAYERS)
    assert len(FOREIGN) + len(REFUSED) <= 0.03 * len(LAYERS)


@pytest.mark.parametrize(("version", "name"), [layer for layer in LAYERS if layer not in FOREIGN])
def test_layer(tmp_path, device, keras, version, name):
    cases = export_layer(keras, name, tmp_path)
    if (version, name) in REFUSED:
        assert REFUSED[version, name] in refusal(tmp_path)
        return
    engine = ingot.build(tmp_path, device=device)
    for inputs, expected in cases:
        assert_same(engine.run(inputs), expected)


@pytest.mark.parametrize(("version", "family"), APPLICATIONS)
def test_application(tmp_path, device, keras, family):
    images, expected = export_application(keras, family, tmp_path)
    engine = ingot.build(tmp_path, device=device)
    shutil.rmtree(tmp_path)  # Together they would fill gigabytes.
    [logits] = engine.run({engine.inputs[0].name: images}).values()
    # Measured against how much the two images' logits differ, so that ignoring the input cannot pass.
    np.testing.assert_allclose(logits, expected, rtol=0, atol=1e-3 * np.abs(expected[0] - expected[1]).max())
