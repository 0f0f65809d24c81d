"""Builds, saves and loads a model of many dense layers through each interface, and prints time and memory."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

import ingot

WIDTH = 2048
LAYER_BYTES = 4 * WIDTH * WIDTH
COMMAND = str(Path(ingot.__path__[0]) / "bin" / "ingot")
PYTHON = [sys.executable, "-c"]
TENSORRT = "from ingot import tensorrt as trt; logger = trt.Logger()\n"
JOBS = {
    "`ingot build`": [COMMAND, "build", "model.onnx", "-o", "engine", "--device", "cpu"],
    "`ingot run`": [COMMAND, "run", "engine", "--inputs", "row.npy", "-o", "out.npz"],
    "`ingot.build` and `save`": [*PYTHON, "import ingot; ingot.build('model.onnx', device='cpu').save('engine')"],
    "`ingot.load` and `run`": [*PYTHON, "import ingot, numpy; ingot.load('engine')(x0=numpy.load('row.npy'))"],
    "`ingot trtexec --onnx`": [COMMAND, "trtexec", "--onnx=model.onnx", "--saveEngine=engine", "--skipInference"],
    "`deserialize_cuda_engine`": [
        *PYTHON,
        TENSORRT + "trt.Runtime(logger).deserialize_cuda_engine(open('engine', 'rb').read())",
    ],
}


def write_model(folder: Path, layers: int) -> None:
    random = np.random.default_rng(0)
    nodes, weights = [], []
    with (folder / "weights").open("wb") as file:
        for i in range(layers):
            weight = TensorProto(
                name=f"w{i}", dims=[WIDTH, WIDTH], data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL
            )
            for key, value in ("location", "weights"), ("offset", file.tell()), ("length", LAYER_BYTES):
                weight.external_data.add(key=key, value=str(value))
            ((random.random(WIDTH * WIDTH, np.float32) - 0.5) / 16).tofile(file)
            weights.append(weight)
            # As PyTorch writes a linear layer, so that every weight must be transposed.
            nodes += [
                helper.make_node("Gemm", [f"x{i}", weight.name], [f"sum{i}"], transB=1),
                helper.make_node("Tanh", [f"sum{i}"], [f"x{i + 1}"]),
            ]
    first, last = (helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [1, WIDTH]) for i in (0, layers))
    onnx.save(helper.make_model(helper.make_graph(nodes, "dense", [first], [last], weights)), folder / "model.onnx")
    np.save(folder / "row.npy", np.ones((1, WIDTH), np.float32))


def measure(layers: int) -> dict[str, tuple[float, float]]:
    """Each job's processor time, and its peak memory over the size of the weights."""
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        write_model(Path(folder), layers)
        for name, command in JOBS.items():
            with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            if status != 0:
                raise SystemExit(f"{name} failed")
            found[name] = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / (layers * LAYER_BYTES)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2.5)
    layers = round(parser.parse_args().gigabytes * 1e9 / LAYER_BYTES)
    tenth, whole = measure(layers // 10), measure(layers)
    print("| Job | A tenth, s | Whole, s | Peak memory / weights |\n| --- | ---: | ---: | ---: |")
    for name, (seconds, peak) in whole.items():
        print(f"| {name} | {tenth[name][0]:.2f} | {seconds:.1f} | {peak:.2f} |")


if __name__ == "__main__":
    main()
