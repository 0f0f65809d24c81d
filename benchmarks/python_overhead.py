"""Measures what Python adds to a call on PyTorch's tensors, with a model of one addition."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx.parser
import torch
from measuring import print_heading, print_row

import ingot
from ingot import _native

MODEL = '<ir_version: 8, opset_import: ["": 18]> twice (float[256] x) => (float[256] y) { y = Add(x, x) }'
# Too few calls to fill the GPU's queue, which would make the host wait.
ROUNDS, CALLS = 51, 200


def microseconds(call: Callable[[], object], wait: Callable[[], None]) -> float:
    rounds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        rounds.append((time.perf_counter() - start) / CALLS)
        wait()
    return statistics.median(rounds) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    device = parser.parse_args().device
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "twice.onnx"
        onnx.save(onnx.parser.parse_model(MODEL), file)
        engine = ingot.build(file, device)
    context = engine.context()
    inputs, outputs = {"x": torch.ones(256, device=device)}, {"y": torch.zeros(256, device=device)}
    stream = torch.cuda.current_stream() if device == "cuda" else None
    context.enqueue(inputs, outputs, stream)
    context.synchronize()
    if not (outputs["y"] == 2).all():
        raise SystemExit("the result is wrong")

    # The same calls straight into C++, on arrays that are Ingot's already.
    x, y = ({name: _native.view(name, t.__dlpack__()) for name, t in tensors.items()} for tensors in (inputs, outputs))
    enqueue = partial(context._context.enqueue, x, y)
    calls: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "enqueue on PyTorch's stream": (partial(context.enqueue, inputs, outputs, stream), partial(enqueue, 0)),
        "enqueue on the context's": (partial(context.enqueue, inputs, outputs), partial(enqueue, context.stream)),
        "run": (partial(engine.run, inputs), partial(engine._engine.run, x)),
    }
    print_heading("Call", "From Python, µs", "In C++, µs", "Added, µs")
    for name, pair in calls.items():
        whole, native = (microseconds(call, context.synchronize) for call in pair)
        print_row(name, f"{whole:.1f}", f"{native:.1f}", f"{whole - native:.1f}")


if __name__ == "__main__":
    main()
