"""Writes networks as fp32 ONNX files with a dynamic batch and nothing fused, with inputs and their fp32 outputs."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import headline_networks
import numpy as np
import torch
import untuned_networks
from cases import Case
from networks import Inputs
from onnxscript import optimizer
from torch import nn

NETWORKS = headline_networks.NETWORKS | untuned_networks.NETWORKS
SAMPLES = 12
CHECKED_ROWS = 4


def write_model(model: nn.Module, example: Inputs, path: Path) -> None:
    program = torch.onnx.export(
        model,
        tuple(example.values()),
        input_names=list(example),
        output_names=["output"],
        dynamic_shapes=[{0: torch.export.Dim("batch")}] * len(example),
        opset_version=18,
        optimize=False,
        verbose=False,
    )
    optimizer.fold_constants(program.model)
    optimizer.remove_unused_nodes(program.model)
    unfinished = path.with_suffix(".unfinished.onnx")
    program.save(unfinished, external_data=False)
    unfinished.replace(path)


def export_network(folder: Path, cases: list[Case], threads: int) -> None:
    torch.set_num_threads(threads)
    first = cases[0]
    network = NETWORKS[first.network]
    model = network.model()
    if not first.model(folder).exists():
        np.savez(first.samples(folder), **network.inputs(SAMPLES))
        write_model(model, network.inputs(2), first.model(folder))
    for case in cases:
        if case.expected(folder).exists():
            continue
        inputs = network.inputs(case.batch)
        rows = np.linspace(0, case.batch - 1, min(case.batch, CHECKED_ROWS), dtype=int)
        np.savez(case.inputs(folder), **inputs)
        np.savez(case.expected(folder), rows=rows, output=model(*(x[rows] for x in inputs.values())))


def export(folder: Path, cases: list[Case]) -> None:
    """Writes what the folder lacks, with a process for each network. One that fails does not stop the others."""
    folder.mkdir(parents=True, exist_ok=True)
    names = list(dict.fromkeys(case.network for case in cases if not case.expected(folder).exists()))
    cores = len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(min(cores, len(names)) or 1, multiprocessing.get_context("spawn")) as pool:
        jobs = {
            name: pool.submit(export_network, folder, [c for c in cases if c.network == name], cores // len(names) or 1)
            for name in names
        }
    for name, job in jobs.items():
        if failure := job.exception():
            print(f"{name} was not exported: {failure}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="+", type=Case.named, metavar="NETWORK:BATCH", help=", ".join(NETWORKS))
    arguments = parser.parse_args()
    export(arguments.folder, arguments.cases)


if __name__ == "__main__":
    main()
