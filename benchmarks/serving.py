"""Measures `ingot serve` with tritonclient: the time that it adds to a small request, and its throughput on an engine.

Run it under scripts/loopback-only. The clients share the machine with the server.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tritonclient.http as triton
from measuring import COMMAND, print_heading, print_row
from numpy.typing import NDArray
from tritonclient.utils import np_to_triton_dtype

import ingot

SMALL_MODEL = Path(__file__).parents[1] / "examples" / "digits" / "model"
CLIENTS = 32
OWN_BATCHES = (1, 8, 32)
Inputs = dict[str, NDArray[Any]]


@contextlib.contextmanager
def serving(file: Path) -> Iterator[str]:
    """Gives the server's address."""
    command = [str(COMMAND), "serve", str(file), "--port", "0", "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield next(line for line in server.stderr if line.startswith("Serving")).split("http://")[1].strip()
        finally:
            server.terminate()


def made_up_inputs(engine: ingot.Engine, rows: int) -> Inputs:
    shapes, random = engine.profiles[0], np.random.default_rng(0)
    return {x.name: random.random((rows, *shapes[x.name][1:])).astype(x.dtype) for x in engine.inputs}


def caller(address: str, name: str, inputs: Inputs, *, binary: bool = True) -> Callable[[], Any]:
    """As a user's client would, it encodes the inputs anew for each call."""
    client = triton.InferenceServerClient(address)

    def call() -> Any:
        tensors = [
            triton.InferInput(key, x.shape, np_to_triton_dtype(x.dtype)).set_data_from_numpy(x, binary)
            for key, x in inputs.items()
        ]
        return client.infer(name, tensors)

    return call


def require_same(result: Any, expected: Inputs) -> None:
    for name, array in expected.items():
        np.testing.assert_allclose(result.as_numpy(name), array, rtol=1e-3, atol=1e-5)


def served_rate(address: str, file: Path, engine: ingot.Engine, seconds: float) -> float:
    """Requests a second, of one row each. The time runs until the last answer is in."""
    inputs = made_up_inputs(engine, 1)
    expected = engine.run(inputs)
    start = time.perf_counter()

    def keep_calling(_: int) -> int:
        call = caller(address, file.stem, inputs)
        result, count = call(), 1
        while time.perf_counter() < start + seconds:
            result, count = call(), count + 1
        require_same(result, expected)
        return count

    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(keep_calling, range(CLIENTS))) / (time.perf_counter() - start)


def own_rate(engine: ingot.Engine, rows: int, seconds: float) -> float:
    inputs = made_up_inputs(engine, rows)
    engine.run(inputs)
    start, calls = time.perf_counter(), 0
    while time.perf_counter() < start + seconds:
        engine.run(inputs)
        calls += 1
    return calls * rows / (time.perf_counter() - start)


def measure_small_requests(file: Path, seconds: float) -> None:
    engine = ingot.load(file)
    inputs = made_up_inputs(engine, 1)
    own_ms = statistics.median(timeit.repeat(partial(engine.run, inputs), number=1, repeat=1000)) * 1e3
    print_heading("Small request", "Median, ms", "99th percentile, ms", "Added to the engine's, ms")
    with serving(file) as address:
        for form, binary in ("binary", True), ("JSON", False):
            call = caller(address, file.stem, inputs, binary=binary)
            require_same(call(), engine.run(inputs))
            median, slow = np.percentile(timeit.repeat(call, number=1, repeat=3000), [50, 99]) * 1e3
            print_row(form, f"{median:.2f}", f"{slow:.2f}", f"{median - own_ms:.2f}")
        print(f"\n{CLIENTS} clients: {served_rate(address, file, engine, seconds):.0f} small requests a second")


def measure_throughput(file: Path, seconds: float, rounds: int) -> None:
    engine = ingot.load(file, "cpu")
    print_heading("Round", *(f"Engine at batch {rows}" for rows in OWN_BATCHES), f"{CLIENTS} clients", "Of the best")
    with serving(file) as address:
        served_rate(address, file, engine, seconds / 3)
        for i in range(rounds):
            own = [own_rate(engine, rows, seconds / 3) for rows in OWN_BATCHES]
            served = served_rate(address, file, engine, seconds)
            print_row(i + 1, *(f"{rate:.1f}" for rate in (*own, served)), f"{served / max(own):.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", type=Path, nargs="?", help="for the throughput, in rows a second")
    parser.add_argument("--seconds", type=float, default=9)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f} before the run")
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder) / "digits.ingot"
        ingot.build(SMALL_MODEL, "cpu").save(small)
        measure_small_requests(small, arguments.seconds)
    if arguments.engine:
        measure_throughput(arguments.engine, arguments.seconds, arguments.rounds)


if __name__ == "__main__":
    main()
