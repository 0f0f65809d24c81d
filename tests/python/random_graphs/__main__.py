"""Checks seeded random graphs against the reference evaluator and ONNX Runtime. Graph n is the same in every run."""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from random_graphs import trial
from random_graphs.draft import CALLS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first graph")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.count)
    failed = unjudged = 0
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
        verdicts = pool.map(partial(trial.attempt, device=arguments.device), seeds)
        for seed, (failure, calls) in zip(seeds, verdicts, strict=True):
            unjudged += calls
            if failure:
                failed += 1
                print(f"graph {seed}: {failure}", flush=True)
    print(f"{failed} of {len(seeds)} graphs failed; ONNX Runtime refused {unjudged} of {CALLS * len(seeds)} calls")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
