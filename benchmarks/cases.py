"""A network at a batch size and a precision, its files, and how its output is judged."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_ERRORS = {"fp16": 0.01, "int8": 0.1, "fp8": 0.2}


class Case(NamedTuple):
    network: str
    batch: int
    precision: str = "fp16"

    @classmethod
    def named(cls, name: str) -> "Case":
        network, batch, *precision = name.split(":")
        return cls(network, int(batch), *precision)

    def __str__(self) -> str:
        return f"{self.network}:{self.batch}:{self.precision}"

    def model(self, folder: Path) -> Path:
        return folder / f"{self.network}.onnx"

    def samples(self, folder: Path) -> Path:
        """For calibration. They are not among the inputs."""
        return folder / f"{self.network}-samples.npz"

    def inputs(self, folder: Path) -> Path:
        return folder / f"{self.network}-{self.batch}.npz"

    def expected(self, folder: Path) -> Path:
        """A few `rows` of the batch, and their `output` in fp32. It is written last."""
        return folder / f"{self.network}-{self.batch}-expected.npz"

    def engine(self, folder: Path) -> Path:
        return folder / f"{self.network}-{self.batch}-{self.precision}.ingot"

    def error(self, folder: Path, output: NDArray[Any]) -> float:
        """The relative L2 distance from fp32."""
        saved = np.load(self.expected(folder))
        found, expected = output[saved["rows"]].astype(np.float64), saved["output"]
        if self.network == "centernet":
            found, expected = matched_detections(found, expected)
        return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def matched_detections(found: NDArray[Any], expected: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The nine tenths of the expected rows that have the nearest partners, since rounding swaps near ties."""
    distances = np.linalg.norm(expected[:, :, None] - found[:, None], axis=-1)
    kept = distances.min(-1).argsort(-1)[:, : expected.shape[1] * 9 // 10]
    partners = np.take_along_axis(distances.argmin(-1), kept, 1)
    return np.take_along_axis(found, partners[..., None], 1), np.take_along_axis(expected, kept[..., None], 1)


def benchmark_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="for the models, inputs and engines; exports there are used again")
    parser.add_argument("names", nargs="*", help="such as resnet50, resnet50:8, 128:fp16 or int8; the default is all")
    parser.add_argument("--device", default="cuda")
    return parser


def selected(cases: Iterable[Case], names: list[str]) -> list[Case]:
    cases = list(cases)
    for name in names:
        if not any(f":{name}:" in f":{case}:" for case in cases):
            raise SystemExit(f"no case is called {name}; choose from {', '.join(map(str, cases))}")
    return [case for case in cases if not names or any(f":{name}:" in f":{case}:" for name in names)]
