"""Counts the photographs on which Ingot and PyTorch give pretrained ResNet-50 the same top-1 class.

Needs torch, timm, onnxscript and pillow, and downloads the weights from Hugging Face.
"""

import argparse
import itertools
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps

import ingot

SIDE = 224
BATCH = 10
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def photographs(archive_path: Path) -> Iterator[NDArray[np.float32]]:
    """Each image's central square, normalised, with its channels first."""
    suffixes = Image.registered_extensions()
    with zipfile.ZipFile(archive_path) as archive:
        for name in sorted(archive.namelist()):
            if Path(name).suffix.lower() in suffixes:
                with archive.open(name) as file:
                    image = ImageOps.fit(Image.open(file).convert("RGB"), (SIDE, SIDE))
                yield ((np.asarray(image, np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)


def batches(images: Iterator[NDArray[np.float32]]) -> Iterator[NDArray[np.float32]]:
    while batch := list(itertools.islice(images, BATCH)):
        yield np.stack(batch)


def export(network: torch.nn.Module, path: Path) -> None:
    torch.onnx.export(
        network,
        (torch.zeros(BATCH, 3, SIDE, SIDE),),
        path,
        input_names=["image"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch"},),
        external_data=False,
        verbose=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a zip file of photographs")
    parser.add_argument("--model", default="resnet50.a1_in1k", help="its name in timm")
    parser.add_argument("--device", default="auto", help="where Ingot runs; PyTorch always runs on the CPU")
    parser.add_argument("--precision", default="fp32", help="Ingot's; PyTorch always runs in fp32")
    parser.add_argument("--onnx", type=Path, help="keep the exported model here")
    arguments = parser.parse_args()

    network = timm.create_model(arguments.model, pretrained=True).eval()
    with tempfile.TemporaryDirectory() as scratch:
        path = arguments.onnx or Path(scratch) / "model.onnx"
        export(network, path)
        shapes = {"image": (BATCH, 3, SIDE, SIDE)}
        engine = ingot.build(path, device=arguments.device, precision=arguments.precision, shapes=shapes)

    agreeing, total, largest_difference = 0, 0, 0.0
    for batch in batches(photographs(arguments.images)):
        with torch.inference_mode():
            expected = network(torch.from_numpy(batch)).numpy()
        actual = engine(image=batch)["logits"]
        agreeing += int(np.sum(actual.argmax(axis=1) == expected.argmax(axis=1)))
        total += len(batch)
        largest_difference = max(largest_difference, float(np.abs(actual - expected).max()))
    print(f"{engine.device}, {engine.precision}: top-1 agrees with PyTorch on {agreeing} of {total}")
    print(f"largest difference in a logit: {largest_difference:.1e}")


if __name__ == "__main__":
    main()
