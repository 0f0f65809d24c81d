"""Builds, checks and times cases. Each build and load has a new process, so that none profits from an earlier one."""

import ctypes
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from cases import MAX_ERRORS, Case

import ingot

COMMAND = Path(ingot.__file__).parent / "bin" / "ingot"
Result = TypeVar("Result")


class Peer(NamedTuple):
    ms: float
    name: str


class Built(NamedTuple):
    seconds: float
    error: float
    share: float
    steps: int
    arena: str


class Measured(NamedTuple):
    ms: float
    built: Built


def run_script(name: str, *arguments: object) -> None:
    """For the scripts that use PyTorch, whose libraries must not be loaded where Ingot is timed."""
    subprocess.run([sys.executable, Path(__file__).with_name(name), *map(str, arguments)], check=True)


def export_missing(folder: Path, cases: list[Case]) -> None:
    if not all(case.expected(folder).exists() for case in cases):
        run_script("export_networks.py", folder, *cases)


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_heading(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))


class Bench(NamedTuple):
    folder: Path
    device: str
    caches: Path | None = None
    """Holds a cache for each network. Without it, the user's own serves all."""

    def in_new_process(self, work: Callable[[Case], Result], case: Case) -> Result:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), self._prepare, (case,)) as pool:
            return pool.submit(work, case).result()

    def _prepare(self, case: Case) -> None:
        if self.caches:
            os.environ["XDG_CACHE_HOME"] = str(self.caches / case.network)
        if self.device == "cuda":
            driver = ctypes.CDLL("libcuda.so.1")
            if driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0):
                raise SystemExit("CUDA did not start")

    def build(self, case: Case) -> Built:
        inputs = dict(np.load(case.inputs(self.folder)))
        shapes = {name: x.shape for name, x in inputs.items()}
        samples = None if case.precision == "fp16" else case.samples(self.folder)
        start = time.perf_counter()
        engine = ingot.build(case.model(self.folder), self.device, case.precision, shapes=shapes, calibration=samples)
        seconds = time.perf_counter() - start
        engine.save(case.engine(self.folder))
        error = case.error(self.folder, engine.run(inputs)["output"])
        (arena,) = re.findall(r"\(arena (.*)\)", engine.summary())
        assert engine.accuracy
        return Built(seconds, error, engine.accuracy.share, len(engine.steps), arena)

    def seconds_to_first_answer(self, case: Case) -> float:
        inputs = dict(np.load(case.inputs(self.folder)))
        start = time.perf_counter()
        engine = ingot.load(case.engine(self.folder), self.device)
        engine.run(inputs)
        return time.perf_counter() - start

    def measure(self, case: Case) -> Measured:
        built = self.in_new_process(self.build, case)
        if not built.error < MAX_ERRORS[case.precision]:
            raise ValueError(f"it is wrong: its relative error is {built.error:.1e}")
        files: list[Path | str] = [case.engine(self.folder), "--inputs", case.inputs(self.folder)]
        report = subprocess.check_output([COMMAND, "bench", *files, "--device", self.device, "--json"])
        return Measured(json.loads(report)["median_ms"], built)

    def compare(self, cases: Iterable[Case], peers: dict[Case, Peer]) -> dict[Case, Measured]:
        """Prints a row for each case as it comes, and then the sum of those in fp16. Those that fail are left out."""
        print_heading("Case", "Ingot, ms", "Peer, ms", "Speed-up", "Error", "Narrow", "Steps", "Arena", "Build, s")
        results, ratios = {}, {}
        for case in cases:
            try:
                ms, built = results[case] = self.measure(case)
            except (ingot.Error, ValueError, OSError, BrokenExecutor, subprocess.CalledProcessError) as failure:
                print_row(case, f"FAILED: {' '.join(str(failure).split())}")
                continue
            beside = ["", ""]
            if peer := peers.get(Case(case.network, case.batch)):
                beside = [f"{peer.ms:.3f} ({peer.name})", f"{peer.ms / ms:.2f}"]
                if case.precision == "fp16":
                    ratios[case] = peer.ms / ms
            details = [f"{built.error:.1e}", f"{built.share:.0%}", built.steps, built.arena, f"{built.seconds:.1f}"]
            print_row(case, f"{ms:.4f}", *beside, *details)
        if ratios:
            mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
            print(f"\nfp16, {len(ratios)} cases: geometric mean {mean:.2f}, worst {ratios[worst]:.2f} ({worst})")
        return results


def require_all(cases: list[Case], results: dict[Case, Measured]) -> None:
    if failed := [str(case) for case in cases if case not in results]:
        raise SystemExit(f"these cases failed: {', '.join(failed)}")
