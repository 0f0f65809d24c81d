"""Finds every layer and application family of Keras 2 and Keras 3, and exports a model of each."""

import inspect

import numpy as np
import pytest

from keras_recipes import RECIPES, integers
from tf_harness import noise, tf

VERSIONS = {"keras2": pytest.importorskip("tf_keras"), "keras3": pytest.importorskip("keras")}

# The smallest member of each module of keras.applications, and the side of an image that it can take.
FAMILIES = {
    "convnext": ("ConvNeXtTiny", 32),
    "densenet": ("DenseNet121", 32),
    "efficientnet": ("EfficientNetB0", 64),
    "efficientnet_v2": ("EfficientNetV2B0", 64),
    "inception_resnet_v2": ("InceptionResNetV2", 75),
    "inception_v3": ("InceptionV3", 107),
    "mobilenet": ("MobileNet", 64),
    "mobilenet_v2": ("MobileNetV2", 64),
    "mobilenet_v3": ("MobileNetV3Small", 64),
    "nasnet": ("NASNetMobile", 64),
    "regnet": ("RegNetY002", 64),
    "resnet": ("ResNet50", 64),
    "resnet_rs": ("ResNetRS50", 64),
    "resnet_v2": ("ResNet50V2", 64),
    "vgg16": ("VGG16", 32),
    "vgg19": ("VGG19", 32),
    "xception": ("Xception", 71),
}


def layer_classes(keras, module=None):
    """By the class's own name, which folds aliases such as MaxPool2D."""
    found = {}
    for name, member in inspect.getmembers(module or keras.layers):
        if inspect.isclass(member) and issubclass(member, keras.layers.Layer):
            found[member.__name__] = member
        elif name in ("experimental", "preprocessing"):
            found |= layer_classes(keras, member)
    return found


def family_names(keras):
    # imagenet_utils holds no model, and resnet50 repeats part of resnet.
    modules = {name for name, _ in inspect.getmembers(keras.applications, inspect.ismodule)}
    return sorted(name for name in modules - {"imagenet_utils", "resnet50"} if not name.startswith("_"))


def disturb(weights, scale):
    """Fresh biases are zeros and fresh scales are ones, which would hide a mistake in applying them."""
    for seed, weight in enumerate(weights):
        if "float" in str(weight.dtype):
            change = noise(*weight.shape, seed=seed) * scale
            weight.assign_add(np.abs(change) if "variance" in weight.name else change)


def export_layer(keras, name, folder):
    """Saves a model that uses the layer. Returns the inputs and outputs of successive calls in TensorFlow."""
    keras.utils.set_random_seed(0)
    recipe = RECIPES[name]
    arrays = [[make(batch) for make in recipe.inputs] for batch in (3, 1)]
    inputs = [
        keras.Input(x.shape[1:], dtype="string" if x.dtype == object else x.dtype.name, name=f"x{i}")
        for i, x in enumerate(arrays[0])
    ]
    results = tf.nest.flatten(recipe.apply(keras, layer_classes(keras)[name], *inputs))
    model = keras.Model(inputs if len(inputs) > 1 else inputs[0], results)
    disturb(model.trainable_weights + [w for w in model.weights if "moving" in w.name], 0.3)
    (model.export if keras is VERSIONS["keras3"] else model.save)(str(folder))

    # Keras 3 exports its augmenting layers as they train. The saved model starts from the same seeds as an engine.
    loaded = tf.saved_model.load(str(folder))
    serve = loaded.signatures["serving_default"]
    feeds = [dict(zip(sorted(serve.structured_input_signature[1]), feed, strict=True)) for feed in arrays]
    return [(feed, serve(**{key: tf.constant(x) for key, x in feed.items()})) for feed in feeds]


def export_application(keras, family, folder):
    """Saves the family's smallest member, with random weights. Returns images and the logits that they give."""
    keras.utils.set_random_seed(0)
    member, side = FAMILIES[family]
    model = getattr(keras.applications, member)(
        weights=None, input_shape=(side, side, 3), classes=10, classifier_activation=None
    )
    disturb([weight for weight in model.trainable_weights if len(weight.shape) == 1], 0.1)
    # A deep random network forgets its input, unless its kernels make up for what ReLU drops and its statistics fit.
    for weight in model.trainable_weights:
        if len(weight.shape) == 4:
            weight.assign(weight * 2**0.5)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    images = integers(256, side, side, 3, dtype=np.float32)(8)
    model(images, training=True)
    model.export(str(folder))
    return images[:2], np.asarray(model(images[:2], training=False))
