"""Builds the files of export_networks.py in fp16, checks them against ONNX Runtime, and times them with ingot bench."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import ingot

COMMAND = Path(ingot.__file__).parent / "bin" / "ingot"
PEERS = json.loads((Path(__file__).parent / "h100_peers.json").read_text())
MAX_ERROR = 1e-2


def measure(model: Path, batch: int) -> tuple[dict[str, Any], float, float]:
    """Returns the figures of `ingot bench`, the relative L2 error, and the seconds that the build took."""
    session = onnxruntime.InferenceSession(model)
    shape = (batch, *session.get_inputs()[0].shape[1:])
    inputs = {"image": np.random.default_rng(batch).standard_normal(shape, np.float32)}
    (expected,) = session.run(None, inputs)

    start = time.perf_counter()
    engine = ingot.build(model, device="cuda", precision="fp16", shapes={"image": shape})
    seconds = time.perf_counter() - start
    error = float(np.linalg.norm(engine.run(inputs)["output"] - expected) / np.linalg.norm(expected))
    if not error < MAX_ERROR:
        raise SystemExit(f"{model.name} at batch {batch} is wrong: its relative error is {error:.1e}")

    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "engine"
        engine.save(file)
        return json.loads(subprocess.check_output([COMMAND, "bench", file, "--json"])), error, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print("| Network | Batch | Ingot, ms | From host, ms | Best peer, ms | Speed-up | Error | Build, s |")
    print("| --- | ---: | ---: | ---: | --- | ---: | ---: | ---: |")
    for name, cases in PEERS.items():
        for batch, (peer_ms, peer) in cases.items():
            figures, error, seconds = measure(folder / f"{name}.onnx", int(batch))
            ms = figures["median_ms"]
            times = [f"{ms:.4f}", f"{figures['from_host']['median_ms']:.3f}", f"{peer_ms:.3f} ({peer})"]
            row = [name, batch, *times, f"{peer_ms / ms:.2f}", f"{error:.1e}", f"{seconds:.1f}"]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
