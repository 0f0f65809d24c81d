"""Times Ingot beside ONNX Runtime, OpenVINO and TensorFlow on the CPU, through Python, in turns.

    python benchmarks/cpu_peers.py MODEL[:SIZE=N,...]... [--threads N] [--precision fp32|bf16|int8]

A MODEL is an ONNX file, a SavedModel, or a folder with a case.json and inputs-N.npz files, of which the smallest and
the largest are timed. Other models get seeded inputs, whose free sizes are 1 unless they are named after the colon;
a bare number there is the batch. For int8, give a quantized ONNX file. Each peer runs the models that it can read,
and its outputs must agree with Ingot's. The means are split at 1 GFLOP for each call, counted in OpenVINO's graph.
"""

import argparse
import math
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cpu_contenders import PEERS, Arrays, Contender, Model, gigaflops, in_ingot
from first_answers import FirstAnswers

import ingot

Calls = dict[str, Callable[[], Any]]
TOLERANCES = {"fp32": 1e-3, "bf16": 0.1, "int8": 0.2}


class Row(NamedTuple):
    label: str
    gigaflops: float | None
    seconds: dict[str, float]

    @property
    def lead(self) -> float | None:
        """The fastest peer's time over Ingot's."""
        peers = [seconds for name, seconds in self.seconds.items() if name != "ingot"]
        return min(peers) / self.seconds["ingot"] if peers else None

    def group(self, threads: int) -> str:
        if self.gigaflops is not None:
            return "Calls over 1 GFLOP" if self.gigaflops > 1 else "Calls under 1 GFLOP"
        # No core does that much in a millisecond.
        return "Calls under 1 GFLOP" if self.seconds["ingot"] * threads < 1e-3 else "Calls of uncounted work"


def seeded_inputs(engine: ingot.Engine, sizes: str) -> Arrays:
    given = {name: size for name, _, size in (part.rpartition("=") for part in sizes.split(",") if part)}
    random = np.random.default_rng(0)
    inputs = {}
    for tensor in engine.inputs:
        shape = [
            size if isinstance(size, int) else int(given.get(str(size), given.get("", 1) if axis == 0 else 1))
            for axis, size in enumerate(tensor.shape)
        ]
        is_float = np.dtype(tensor.dtype).kind == "f"
        inputs[tensor.name] = (random.standard_normal(shape) if is_float else np.ones(shape)).astype(tensor.dtype)
    return inputs


def input_sets(path: Path, engine: ingot.Engine, sizes: str) -> Iterator[Arrays]:
    sets = {}
    for file in path.glob("inputs-*.npz"):
        arrays = {name: x.astype(object) if x.dtype.kind in "SU" else x for name, x in np.load(file).items()}
        if all(x.size > 0 for x in arrays.values()):
            sets[sum(x.size for x in arrays.values())] = arrays
    if sizes or not sets:
        yield seeded_inputs(engine, sizes)
    else:
        yield from (sets[size] for size in sorted({min(sets), max(sets)}))


def check_outputs(ours: Arrays, theirs: Mapping[str, Any], precision: str) -> None:
    for name, expected in ours.items():
        actual = np.asarray(theirs[name if name in theirs else name.removesuffix(":0")])
        if expected.dtype.kind == "f":
            agrees = np.linalg.norm(actual - expected) <= TOLERANCES[precision] * np.linalg.norm(expected)
        elif expected.dtype.kind in "OSU":
            agrees = np.array_equal(actual.astype("S"), expected.astype("S"))
        else:
            agrees = precision != "fp32" or np.array_equal(actual, expected)
        if not agrees:
            raise ValueError(f"its output '{name}' differs from Ingot's")


def seconds_per_call(calls: Calls, arguments: argparse.Namespace) -> dict[str, float]:
    """The calls take turns, so that a change in the machine's load meets all of them."""
    clock = time.process_time if arguments.busy else time.perf_counter

    def timed(call: Callable[[], Any], count: int) -> float:
        start = clock()
        for _ in range(count):
            call()
        return (clock() - start) / count

    once = {name: min(timed(call, 1) for _ in range(2)) for name, call in calls.items()}
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(arguments.rounds):
        for name, call in calls.items():
            if arguments.threads > 1:
                time.sleep(0.1)  # The previous library's threads spin for a while.
            deadline = time.perf_counter() + arguments.turn
            while time.perf_counter() < deadline:
                samples[name].append(timed(call, math.ceil(2e-4 / once[name])))
    return {name: (min if arguments.busy else statistics.median)(seconds) for name, seconds in samples.items()}


def measure(specification: str, arguments: argparse.Namespace) -> Iterator[Row]:
    location, _, sizes = specification.partition(":")
    path, precision, threads = Path(location), arguments.precision, arguments.threads
    model = Model.at(path)
    engine = model.build(precision, threads)
    loaded: dict[str, Contender | None] = {}
    for inputs in input_sets(path, engine, sizes):
        calls: Calls = {"ingot": in_ingot(engine)(inputs)}
        for peer in arguments.peers:
            try:
                if peer not in loaded:
                    loaded[peer] = PEERS[peer](model, precision, threads)
                if contender := loaded[peer]:
                    call = contender(inputs)
                    check_outputs(engine.run(inputs), call(), precision)
                    calls[peer] = call
            except Exception as error:  # Each library has its own.
                print(f"{path.stem}: {peer} is left out: {' '.join(str(error).split())[:120]}", file=sys.stderr)
        work = gigaflops(model, inputs) if "openvino" in calls else None
        with tempfile.TemporaryDirectory() as folder:
            if arguments.first_answer:
                answers = FirstAnswers(model, engine, inputs, precision, threads, Path(folder))
                calls = {name: getattr(answers, name)() for name in calls}
            shape = "x".join(map(str, max(inputs.values(), key=np.size, default=np.zeros(())).shape))
            yield Row(f"{path.stem} | {shape}", work, seconds_per_call(calls, arguments))


def all_rows(specification: str, arguments: argparse.Namespace) -> list[Row]:
    return list(measure(specification, arguments))


def measure_apart(specification: str, arguments: argparse.Namespace) -> list[Row]:
    """In a process of its own. Some models crash a peer, so after a crash each is left out in turn."""
    for left_out in (None, *arguments.peers):
        chosen = argparse.Namespace(**vars(arguments) | {"peers": [p for p in arguments.peers if p != left_out]})
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            try:
                return process.submit(all_rows, specification, chosen).result()
            except BrokenProcessPool:
                print(f"{specification}: a process crashed with {', '.join(chosen.peers)}", file=sys.stderr)
    raise SystemExit(f"{specification} cannot be timed")


def print_means(rows: list[Row], arguments: argparse.Namespace) -> None:
    groups: dict[str, list[float]] = {}
    for row in rows:
        if row.lead is not None:
            for group in "All calls", row.group(arguments.threads):
                groups.setdefault(f"{group}, against the fastest peer", []).append(row.lead)
        for peer in row.seconds.keys() - {"ingot"}:
            groups.setdefault(f"Those that {peer} runs, against it", []).append(
                row.seconds[peer] / row.seconds["ingot"]
            )
    print("\n| Peer / Ingot | Calls | Geometric mean | Worst |\n| --- | ---: | ---: | ---: |")
    for group, ratios in sorted(groups.items()):
        print(f"| {group} | {len(ratios)} | {statistics.geometric_mean(ratios):.2f} | {min(ratios):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--precision", choices=TOLERANCES, default="fp32")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--turn", type=float, default=0.1, help="seconds that each library has in a round")
    parser.add_argument("--busy", action="store_true", help="for a busy machine and one thread: least processor time")
    parser.add_argument("--first-answer", action="store_true", help="time loading the file and one call")
    arguments = parser.parse_args()

    columns = ["ingot", *arguments.peers]
    print("| Model | Largest input | GFLOP |", *(f"{name}, ms |" for name in columns), "Best peer / Ingot |")
    print("| --- | --- | ---: |", *("---: |" for _ in columns), "---: |")
    rows = []
    for specification in arguments.models:
        for row in measure_apart(specification, arguments):
            work = "|" if row.gigaflops is None else f"{row.gigaflops:.3g} |"
            cells = [f"{1e3 * row.seconds[name]:.4g} |" if name in row.seconds else "|" for name in columns]
            print(f"| {row.label} |", work, *cells, "|" if row.lead is None else f"{row.lead:.2f} |", flush=True)
            rows.append(row)
    print_means(rows, arguments)


if __name__ == "__main__":
    main()
