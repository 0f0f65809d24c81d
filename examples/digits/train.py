"""Trains the example model, and writes `model/` and `test.npz` beside this file. Needs TensorFlow and scikit-learn.

The images are scikit-learn's copy of "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak (UCI
Machine Learning Repository, CC BY 4.0).
"""

import shutil
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

HERE = Path(__file__).parent
IMAGE_SHAPE = (8, 8, 1)


def make_network() -> Any:
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input(IMAGE_SHAPE),
            layers.Rescaling(1 / 16),
            layers.Conv2D(16, 3, padding="same", use_bias=False),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
            layers.Conv2D(32, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dropout(0.3),
            layers.Dense(10, activation="softmax"),
        ]
    )


def export(network: Any, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    archive = keras.export.ExportArchive()
    archive.track(network)
    archive.add_endpoint(
        "serve",
        lambda image: {"probabilities": network(image, training=False)},
        input_signature=[tf.TensorSpec((None, *IMAGE_SHAPE), tf.float32, name="image")],
    )
    archive.write_out(str(folder), verbose=False)


def main() -> None:
    keras.utils.set_random_seed(0)
    digits = load_digits()
    images = digits.images.reshape(-1, *IMAGE_SHAPE).astype(np.float32)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images, digits.target, test_size=0.2, random_state=0, stratify=digits.target
    )
    network = make_network()
    network.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    network.fit(train_images, train_labels, epochs=20, verbose=2)
    export(network, HERE / "model")
    np.savez_compressed(
        HERE / "test.npz",
        image=test_images.astype(np.uint8),
        label=test_labels,
        tensorflow_probabilities=network.predict(test_images, verbose=0),
    )


if __name__ == "__main__":
    main()
