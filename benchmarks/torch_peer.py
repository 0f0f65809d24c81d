"""Times torch.compile in fp16, frozen and channels last, in a CUDA graph, and adds the times to a JSON file.

All cases compile at once, beside the exports. Then one is timed at a time while the others sleep.
"""

import argparse
import json
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Lock
from pathlib import Path
from typing import Any

import torch
from cases import Case
from export_networks import NETWORKS, export
from torch import Tensor
from torch._inductor import config
from torch.nn.attention import SDPBackend, sdpa_kernel

ROUNDS, ROUND_MS = 15, 25
MAX_ERROR = 0.02
ATTENTION = [SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
SPAWN = multiprocessing.get_context("spawn")

Call = Callable[[], Tensor]


def in_fp16(x: Tensor, device: str) -> Tensor:
    layout = torch.channels_last if x.ndim == 4 else torch.preserve_format
    return x.to(device, torch.half if x.is_floating_point() else x.dtype, memory_format=layout)


def compiled(case: Case, device: str, idle_gpu: Lock) -> Call:
    network = NETWORKS[case.network]
    model = network.model().to(device, torch.half, memory_format=torch.channels_last)
    inputs = [in_fp16(x, device) for x in network.inputs(case.batch).values()]
    torch.backends.cudnn.benchmark = True
    with idle_gpu:  # cuDNN times its algorithms now, and remembers the best.
        model(*inputs).cpu()
    config.freezing, config.compile_threads = True, 4
    call = partial(torch.compile(model, dynamic=False), *inputs)
    call()
    return call


def captured(call: Call) -> Call:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = call()

    def replay() -> Tensor:
        graph.replay()
        return output

    return replay


def ms_per_call(call: Call, count: int, device: str) -> float:
    if device == "cpu":
        begun = time.perf_counter()
        for _ in range(count):
            call()
        return (time.perf_counter() - begun) * 1e3 / count
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    call()  # So the GPU is busy when the clock starts.
    start.record()
    for _ in range(count):
        call()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) / count


def work(case: Case, folder: Path, device: str, idle_gpu: Lock, parent: Connection) -> None:
    os.setpgid(0, 0)  # So that its compilers end with it.
    torch.set_num_threads(1)
    with torch.no_grad(), sdpa_kernel(ATTENTION, set_priority=True):
        function = compiled(case, device, idle_gpu)
        call = captured(function) if device == "cuda" else function
        parent.send("compiled")
        parent.recv()
        count = max(5, round(ROUND_MS / ms_per_call(call, 10, device)))
        ms = statistics.median(ms_per_call(call, count, device) for _ in range(ROUNDS))
        error = case.error(folder, call().float().cpu().numpy())
    machine = torch.cuda.get_device_name() if device == "cuda" else device
    parent.send({"ms": round(ms, 4), "error": round(error, 5), "device": machine, "torch": str(torch.__version__)})
    parent.recv()  # Leaving now would disturb the next one's timing.


class Worker:
    def __init__(self, case: Case, folder: Path, device: str, idle_gpu: Lock) -> None:
        self.case = case
        self.pipe, theirs = SPAWN.Pipe()
        self.process = SPAWN.Process(target=work, args=(case, folder, device, idle_gpu, theirs))
        self.process.start()
        theirs.close()

    def is_ready_by(self, deadline: float) -> bool:
        with suppress(EOFError):
            if self.pipe.poll(max(0, deadline - time.monotonic())):
                return bool(self.pipe.recv())
        print(f"torch.compile failed on {self.case}, or ran out of time", flush=True)
        self.stop()
        return False

    def timed(self) -> dict[str, Any] | None:
        with suppress(EOFError):
            self.pipe.send("start")
            row: dict[str, Any] = self.pipe.recv()
            print(f"torch.compile on {self.case}: {row}", flush=True)
            if row["error"] < MAX_ERROR:
                return row
        print(f"torch.compile failed on {self.case}, or is wrong", flush=True)
        return None

    def stop(self) -> None:
        assert self.process.pid
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("times", type=Path)
    parser.add_argument("cases", nargs="+", type=Case.named, metavar="NETWORK:BATCH")
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--limit", type=float, default=300, help="seconds for compiling")
    arguments = parser.parse_args()
    rows = json.loads(arguments.times.read_text()) if arguments.times.exists() else {}
    deadline, idle_gpu = time.monotonic() + arguments.limit, SPAWN.Lock()
    workers = [Worker(case, arguments.folder, arguments.device, idle_gpu) for case in arguments.cases]
    try:
        export(arguments.folder, arguments.cases)
        ready = [worker for worker in workers if worker.is_ready_by(deadline)]
        for worker in ready:
            if row := worker.timed():
                rows[str(worker.case)] = row
                arguments.times.write_text(json.dumps(rows, indent=2) + "\n")
    finally:
        for worker in workers:
            worker.stop()


if __name__ == "__main__":
    main()
