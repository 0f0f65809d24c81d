"""Compiles the example SavedModel, saves and loads the engine, and prints its accuracy and latency."""

import statistics
import tempfile
import timeit
from pathlib import Path

import numpy as np

import ingot

HERE = Path(__file__).parent


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "digits.ingot"
        ingot.build(HERE / "model").save(file)
        engine = ingot.load(file)

    test = np.load(HERE / "test.npz")
    images, labels = test["image"].astype(np.float32), test["label"]
    probabilities = engine(image=images)["probabilities"]
    accuracy = np.mean(probabilities.argmax(axis=1) == labels)
    difference = np.abs(probabilities - test["tensorflow_probabilities"]).max()
    seconds = statistics.median(timeit.repeat(lambda: engine(image=images[:1]), number=1, repeat=1000))

    print(f"accuracy: {accuracy:.1%} on {len(labels)} held-out digits")
    print(f"largest difference from TensorFlow: {difference:.1e}")
    print(f"latency: {seconds * 1e3:.3f} ms for one image on {engine.device}")


if __name__ == "__main__":
    main()
