"""Times jobs at a tenth of a large size and at that size, to show any that grow faster than their input."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import ingot

WIDTH = 16
ROW = np.ones((1, WIDTH), np.float32)
Stages = Iterator[str]  # A job yields the name of each stage when it has finished it.


def row_named(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ROW.shape)


def save(graph: onnx.GraphProto, path: Path) -> None:
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)]
    onnx.save(helper.make_model(graph, opset_imports=opsets), path)


def residual_layers(count: int) -> onnx.GraphProto:
    """Each has four nodes."""
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(count):
        for name, shape in (f"w{i}", (WIDTH, WIDTH)), (f"b{i}", (WIDTH,)):
            weights.append(numpy_helper.from_array(random.normal(0, 0.01, shape).astype(np.float32), name))
        nodes += [
            helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"product{i}"]),
            helper.make_node("Add", [f"product{i}", f"b{i}"], [f"sum{i}"]),
            helper.make_node("Tanh", [f"sum{i}"], [f"change{i}"]),
            helper.make_node("Add", [f"x{i}", f"change{i}"], [f"x{i + 1}"]),
        ]
    return helper.make_graph(nodes, "layers", [row_named("x0")], [row_named(f"x{count}")], weights)


def build_and_run(graph: onnx.GraphProto, inputs: dict[str, object], path: Path) -> Stages:
    save(graph, path)
    yield ""
    engine = ingot.build(path, device="cpu")
    yield "build"
    engine.save(path.with_suffix(".engine"))
    yield "save"
    loaded = ingot.load(path.with_suffix(".engine"), device="cpu")
    yield "load"
    loaded.run(inputs)
    yield "first call"


def nodes(count: int, path: Path) -> Stages:
    return build_and_run(residual_layers(count // 4), {"x0": ROW}, path)


def words(count: int, path: Path) -> Stages:
    keys = [f"word{i}" for i in range(count)]
    lookup = helper.make_node(
        "LabelEncoder", ["text"], ["ids"], domain="ai.onnx.ml", keys_strings=keys, values_int64s=range(count)
    )
    text = helper.make_tensor_value_info("text", TensorProto.STRING, ["words"])
    ids = helper.make_tensor_value_info("ids", TensorProto.INT64, ["words"])
    return build_and_run(helper.make_graph([lookup], "words", [text], [ids]), {"text": np.array(keys[::100])}, path)


def turns(count: int, path: Path) -> Stages:
    body = residual_layers(1)
    body.input.insert(0, helper.make_tensor_value_info("turn", TensorProto.INT64, []))
    body.input.insert(1, helper.make_tensor_value_info("goes_on", TensorProto.BOOL, []))
    body.output.insert(0, body.input[1])
    body.output.append(row_named("change0"))
    loop = helper.make_node("Loop", ["turns", "", "first"], ["last", "changes"], body=body)
    inputs = [helper.make_tensor_value_info("turns", TensorProto.INT64, []), row_named("first")]
    outputs = [row_named("last"), helper.make_tensor_value_info("changes", TensorProto.FLOAT, ["n", *ROW.shape])]
    graph = helper.make_graph([loop], "turns", inputs, outputs)
    return build_and_run(graph, {"turns": np.array(count), "first": ROW}, path)


def samples(count: int, path: Path) -> Stages:
    save(residual_layers(8), path)
    rows = np.random.default_rng(0).standard_normal((count, *ROW.shape), np.float32)
    yield ""
    ingot.build(path, device="cpu", precision="int8", calibration=({"x0": row} for row in rows))
    yield "int8 build"


JOBS = {"nodes": (nodes, 50_000), "words": (words, 5_000_000), "turns": (turns, 10_000), "samples": (samples, 10_000)}


def seconds_of_stages(job: Callable[[int, Path], Stages], size: int) -> dict[str, float]:
    """Processor time, which other programs disturb least."""
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        for stage in job(size, Path(folder) / "model.onnx"):
            seconds[stage] = time.process_time() - start
            start = time.process_time()
    del seconds[""]  # Making the model.
    return seconds


def import_seconds(already_imported: str) -> float:
    script = f"import {already_imported}; start = time.perf_counter(); import ingot; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    arguments = parser.parse_args()
    print("| Job | Stage | A tenth, s | Whole, s | Ratio |\n| --- | --- | ---: | ---: | ---: |")
    for name in arguments.jobs:
        job, size = JOBS[name]
        tenth, whole = seconds_of_stages(job, size // 10), seconds_of_stages(job, size)
        for stage, seconds in whole.items():
            cells = f"{tenth[stage]:.3g} | {seconds:.3g} | {seconds / tenth[stage]:.1f}"
            print(f"| {size:,} {name} | {stage} | {cells} |", flush=True)
    print(
        f"\n`import ingot` takes {import_seconds('time'):.3f} s, or {import_seconds('time, numpy'):.3f} s after NumPy"
    )


if __name__ == "__main__":
    main()
