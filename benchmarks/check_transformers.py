"""Builds one engine for each file of export_transformers.py, and compares it with ONNX Runtime at every sample."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime

import ingot

# On the relative L2 error of each output.
MAX_ERRORS = {"fp32": 1e-4, "tf32": 1e-2, "fp16": 1e-2}


def check(model: Path, device: str, precision: str) -> bool:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    samples = [dict(np.load(path)) for path in sorted(model.parent.glob(f"{model.stem}.*.npz"))]
    start = time.perf_counter()
    shapes = {name: array.shape for name, array in samples[0].items()}
    engine = ingot.build(model, device=device, precision=precision, shapes=shapes)
    seconds = time.perf_counter() - start

    errors: list[float] = []
    for inputs in samples:
        results = engine.run(inputs)
        pairs = [(results[name], array) for name, array in zip(names, session.run(names, inputs), strict=True)]
        gaps = [np.linalg.norm(a - b) / np.linalg.norm(b) if a.shape == b.shape else np.inf for a, b in pairs]
        errors.append(float(np.array(gaps).max()))
    passed = all(error < MAX_ERRORS[precision] for error in errors)
    figures = " ".join(f"{error:.1e}" for error in errors)
    print(f"{model.stem:12} {'ok' if passed else 'WRONG':5}  errors {figures}  built in {seconds:.1f} s", flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="ONNX files, with their samples beside them")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", choices=list(MAX_ERRORS), default="fp32")
    arguments = parser.parse_args()
    verdicts = [check(model, arguments.device, arguments.precision) for model in arguments.models]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
