"""Calibrates an ImageNet classifier on every fifth photograph, and compares its top-1 with fp32 on the others.

The archive's files are named by their labels, such as 007.webp. `imagenet_agreement.py --onnx` exports a model.
"""

import argparse
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

import ingot

SIDE = 224
BATCH = 10
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def read_photographs(archive_path: Path) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Each image's central square, and the labels."""
    with zipfile.ZipFile(archive_path) as archive:
        names = sorted(name for name in archive.namelist() if Path(name).stem.isdigit())
        images = [ImageOps.fit(Image.open(archive.open(name)).convert("RGB"), (SIDE, SIDE)) for name in names]
    return np.stack([np.asarray(image) for image in images]), np.array([int(Path(name).stem) for name in names])


def batches(images: NDArray[np.uint8]) -> Iterator[dict[str, NDArray[np.float32]]]:
    for start in range(0, len(images), BATCH):
        scaled = (images[start : start + BATCH].astype(np.float32) / 255 - MEAN) / DEVIATION
        yield {"image": scaled.transpose(0, 3, 1, 2)}


def logits_of(engine: ingot.Engine, images: NDArray[np.uint8]) -> NDArray[np.float32]:
    return np.concatenate([np.asarray(engine.run(batch)["logits"]) for batch in batches(images)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an ONNX file from 'image' to 'logits'")
    parser.add_argument("images", type=Path, help="a zip file of photographs")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--method", default="auto", help="the calibration method")
    parser.add_argument("--engine", type=Path, help="keep the calibrated engine here")
    arguments = parser.parse_args()

    images, labels = read_photographs(arguments.images)
    calibrates = np.arange(len(images)) % 5 == 0
    start = time.monotonic()
    engine = ingot.build(
        arguments.model,
        arguments.device,
        arguments.precision,
        calibration=batches(images[calibrates]),
        calibration_method=arguments.method,
    )
    print(f"built in {time.monotonic() - start:.1f} s\n{engine.summary()}")
    if arguments.engine:
        engine.save(arguments.engine)

    held_out, labels = images[~calibrates], labels[~calibrates]
    expected = logits_of(ingot.build(arguments.model, arguments.device), held_out).argmax(axis=1)
    actual = logits_of(engine, held_out).argmax(axis=1)
    print(
        f"top-1 on {len(labels)} photographs: {np.mean(expected == labels):.2%} in fp32, "
        f"{np.mean(actual == labels):.2%} in {engine.precision}; they agree on {np.sum(actual == expected)}"
    )


if __name__ == "__main__":
    main()
