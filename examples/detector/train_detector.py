"""Trains the example detector, and writes `model/` beside this file. Needs TensorFlow, scikit-learn and Pillow.

The digits are scikit-learn's copy of "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak (UCI
Machine Learning Repository, CC BY 4.0). Those in ../digits/test.npz are left out.
"""

import shutil
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scenes import make_scene
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

HERE = Path(__file__).parent
SIDE, STRIDE = 64, 4
SCENES, EPOCHS, BATCH = 4000, 12, 32
BACKGROUND = 10


def make_network() -> Any:
    """Each cell gets 11 logits, and its distances to the four sides of a box, in cells."""
    layers = keras.layers
    network = keras.Sequential([keras.Input((None, None, 1)), layers.Rescaling(1 / 255)])
    for width, stride, dilation in (12, 2, 1), (24, 2, 1), (32, 1, 1), (32, 1, 2), (32, 1, 1):
        network.add(layers.ZeroPadding2D(dilation))
        network.add(layers.Conv2D(width, 3, stride, dilation_rate=dilation, use_bias=False))
        network.add(layers.BatchNormalization(momentum=0.9))
        network.add(layers.ReLU())
    network.add(layers.Conv2D(BACKGROUND + 1 + 4, 1))
    return network


def make_example(images: Any, labels: Any, random: np.random.Generator) -> tuple[Any, Any]:
    """The cells near a digit's middle stand for it."""
    page, digits = make_scene(images, labels, (SIDE, SIDE), 8, random)
    y, x = np.mgrid[:SIDE:STRIDE, :SIDE:STRIDE]
    target = np.zeros((*y.shape, 5), np.float32)
    target[..., 0] = BACKGROUND
    for label, top, left, size in digits:
        is_near = np.maximum(abs(y - top - size / 2), abs(x - left - size / 2)) <= STRIDE
        sides = np.stack([y - top, x - left, top + size - y, left + size - x], -1) / STRIDE
        target[is_near, 0], target[is_near, 1:] = label, sides[is_near]
    return page[..., None], target


def loss(target: Any, cells: Any) -> Any:
    is_digit = tf.cast(target[..., 0] != BACKGROUND, tf.float32)
    naming = keras.losses.sparse_categorical_crossentropy(target[..., 0], cells[..., :-4], from_logits=True)
    return naming * (1 + 2 * is_digit) + is_digit * tf.reduce_mean(tf.abs(cells[..., -4:] - target[..., 1:]), -1)


def detect(network: Any, page: Any) -> dict[str, Any]:
    """From a uint8 page of any size to as many boxes as it has digits: top, left, bottom and right, in pixels."""
    cells = network(tf.cast(page, tf.float32)[None, ..., None], training=False)[0]
    chances = tf.nn.softmax(cells[..., :-4])[..., :BACKGROUND]
    places = tf.where(tf.reduce_max(chances, -1) > 0.6)
    chances, sides = tf.gather_nd(chances, places), tf.gather_nd(cells[..., -4:], places)
    middles = tf.cast(places, tf.float32)
    boxes = tf.concat([middles - sides[:, :2], middles + sides[:, 2:]], 1) * STRIDE
    scores = tf.reduce_max(chances, -1)
    kept = tf.image.non_max_suppression(boxes, scores, max_output_size=100, iou_threshold=0.3)
    found = {"boxes": boxes, "scores": scores, "digits": tf.argmax(chances, -1)}
    return {name: tf.gather(values, kept) for name, values in found.items()}


def main() -> None:
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    data = load_digits()
    images, _, labels, _ = train_test_split(
        data.images, data.target, test_size=0.2, random_state=0, stratify=data.target
    )
    pages, targets = map(np.stack, zip(*(make_example(images, labels, random) for _ in range(SCENES)), strict=True))
    network = make_network()
    network.compile(keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, SCENES * EPOCHS // BATCH)), loss)
    network.fit(pages, targets, BATCH, EPOCHS, verbose=2)

    shutil.rmtree(HERE / "model", ignore_errors=True)
    module = tf.Module()
    module.weights = [weight.value for weight in network.weights]
    page = tf.TensorSpec((None, None), tf.uint8, name="page")
    serve = tf.function(lambda page: detect(network, page), input_signature=[page], autograph=False)
    tf.saved_model.save(module, str(HERE / "model"), signatures=serve)


if __name__ == "__main__":
    main()
