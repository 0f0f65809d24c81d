"""Measures what a text encoder's first call at a new shape costs, and whether memory grows with ever more shapes."""

import argparse
import itertools
import os
import random
import statistics
import sys
import time
from pathlib import Path

import numpy as np

import ingot

MAX_EXTRA_MS = 5
MAX_GROWTH_MB = 16


def memory_mb(device: str) -> list[float]:
    """Resident on the host, and in use on the GPU."""
    used = [int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")]
    if device != "cpu":
        import torch  # noqa: PLC0415, since only a GPU needs it

        free, total = torch.cuda.mem_get_info()
        used.append(total - free)
    return [size / 2**20 for size in used]


def call_ms(engine: ingot.Engine, shape: tuple[int, int]) -> float:
    inputs = {x.name: np.ones(shape, x.dtype) for x in engine.inputs}
    start = time.perf_counter()
    engine.run(inputs)
    return 1e3 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="its inputs are all [batch, tokens], as those of bert.onnx are")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--batches", type=int, default=20, help="every batch up to this, with every length")
    parser.add_argument("--tokens", type=int, default=500)
    arguments = parser.parse_args()
    engine = ingot.build(arguments.model, device=arguments.device, precision=arguments.precision)
    shapes = list(itertools.product(range(1, arguments.batches + 1), range(1, arguments.tokens + 1)))
    call_ms(engine, shapes.pop())  # The largest sets the size of the arena.
    random.Random(0).shuffle(shapes)

    extras, memory = [], []
    for index, shape in enumerate(shapes):
        first = call_ms(engine, shape)
        if index % (len(shapes) // 200 + 1) == 0:
            extras.append(first - statistics.median(call_ms(engine, shape) for _ in range(5)))
        if index in (len(shapes) // 10, len(shapes) // 2, len(shapes) - 1):
            memory.append(memory_mb(arguments.device))
            print(f"after {index + 2} shapes: {', '.join(f'{size:.0f} MB' for size in memory[-1])}", flush=True)
    median, high = np.percentile(extras, [50, 95])
    print(
        f"a first call costs {median:.2f} ms more than later ones (95th percentile {high:.2f}, most {max(extras):.2f})"
    )
    has_grown = any(last - middle > MAX_GROWTH_MB for middle, last in zip(*memory[-2:], strict=True))
    sys.exit(bool(has_grown or high > MAX_EXTRA_MS))


if __name__ == "__main__":
    main()
