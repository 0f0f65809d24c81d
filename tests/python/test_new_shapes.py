"""A new shape costs only a plan. benchmarks/new_shapes.py measures that on a real model."""

import itertools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import ingot
from onnx_models import Graph, save
from test_transformer_layers import encoder_layer


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def visit_shapes(engine_file):
    """Gives whether NVRTC was ever loaded, and how much memory the last 8,000 of 10,000 shapes took."""
    engine = ingot.load(engine_file, threads=1)
    memory = []
    for index, lengths in enumerate(itertools.product(range(22, 0, -1), repeat=3)):
        engine.run({f"x{i}": np.ones((1, n, 128), np.float32) for i, n in enumerate(lengths)})
        if index in (2000, 10000):
            memory.append(resident_mb())
    return "nvrtc" in Path("/proc/self/maps").read_text(), memory[1] - memory[0]


def test_new_shapes_need_no_compiler_and_no_more_memory(tmp_path, device):
    g = Graph(opset=20)
    tokens = g.Concat(*[g.input(f"x{i}", [1, f"n{i}", 128]) for i in range(3)], axis=1)
    y, _ = encoder_layer(g, tokens, np.float32(0), is_sequence_first=False)
    ingot.build(save(g.model(y), tmp_path), device=device).save(tmp_path / "engine")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
        has_compiler, growth_mb = fresh_process.submit(visit_shapes, tmp_path / "engine").result()
    assert not has_compiler
    assert growth_mb < 2
