"""Draws one graph, and compares its engine with Ingot's reference evaluator and with ONNX Runtime."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors

import ingot
from onnx_models import run_onnxruntime, save
from random_graphs import layers
from random_graphs.attention import attention
from random_graphs.draft import Draft, fixed, product
from random_graphs.images import IMAGE_OPS
from random_graphs.ops import OPS

STEPS = [*OPS, *IMAGE_OPS, *[layers.norm, attention, attention] * 3, layers.norm_op, layers.gelu, layers.rotary]
MAX_ELEMENTS = 20_000
# Against the largest element, or 1 if that is more.
TOLERANCE = 1e-4


def needed_nodes(graph, outputs):
    needed, nodes = set(outputs), []
    for node in reversed(graph.nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.insert(0, node)
    return nodes


def finished(d, outputs):
    """The model without what its outputs do not need, and its feeds."""
    g = d.g
    g.nodes = needed_nodes(g, outputs)
    read = {name for node in g.nodes for name in node.input}
    g.inputs = [x for x in g.inputs if x.name in read]
    g.initializers = [x for x in g.initializers if x.name in read]
    return g.model(*outputs), [{name: x for name, x in feed.items() if name in read} for feed in d.feeds]


def draw(seed):
    d = Draft(seed)
    shape = [fixed(MAX_ELEMENTS)]
    while max(product(shape)) > MAX_ELEMENTS // 4:
        shape = [d.size() for _ in range(d.pick(1, 2, 3, 3, 3, 4, 4))]
    results = [d.input(shape)]
    if d.chance(0.15):  # Few shapes would otherwise suit it.
        y = attention(d, d.input([d.size(), d.size(), fixed(16)]))
        results += [y] if max(product(y.shape)) <= MAX_ELEMENTS else []
    length = d.random.randint(2, 10)
    while len(results) <= length:
        known = len(d.tensors)
        y = d.pick(*STEPS)(d, results[-1] if d.chance(0.85) else d.pick(*results))
        if y is None or y.rank > 5 or max(product(y.shape)) > MAX_ELEMENTS:
            del d.tensors[known:]
        else:
            results.append(d.note(y.name, y.shape))
    outputs = [results[-1].name]
    if d.chance():
        inner = [node.output[0] for node in needed_nodes(d.g, [y.name for y in results])]
        outputs += d.random.choices(inner, k=d.pick(1, 2, 4))
    return finished(d, list(dict.fromkeys(outputs)))


def run_reference(model, feed, folder):
    """With constants for inputs, the importer folds each op as it meets it, by that op's reference evaluation."""
    closed = onnx.ModelProto()
    closed.CopyFrom(model)
    del closed.graph.input[:]
    closed.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in feed.items())
    return ingot.build(save(closed, folder), device="cpu", threads=1).run({})


def assert_close(actual, expected, judge):
    for name, want in expected.items():
        got, label = actual[name], f"'{name}' differs from {judge}"
        if want.dtype.kind != "f":
            np.testing.assert_array_equal(got, want, err_msg=label, strict=True)
            continue
        # Masks are far larger than everything else, and must not widen the tolerance.
        peak = float(np.abs(want[np.abs(want) < 1e8]).max(initial=1))
        np.testing.assert_allclose(got, want, rtol=1e-6, atol=TOLERANCE * peak, err_msg=label, strict=True)


def check(model, feeds, device, threads=1):
    """Gives the engine, and the number of calls that ONNX Runtime could not judge."""
    unjudged = 0
    with tempfile.TemporaryDirectory() as scratch:
        shapes = {name: array.shape for name, array in feeds[0].items()}
        engine = ingot.build(save(model, Path(scratch)), device=device, shapes=shapes or None, threads=threads)
        for feed in feeds:
            actual = engine.run(feed)
            assert_close(actual, run_reference(model, feed, Path(scratch)), "the reference")
            try:
                assert_close(actual, run_onnxruntime(model, feed), "ONNX Runtime")
            except (runtime_errors.Fail, runtime_errors.RuntimeException, runtime_errors.InvalidArgument):
                unjudged += 1  # Several of its ops refuse empty tensors.
    return engine, unjudged


def attempt(seed, device):
    """Gives what went wrong, if anything, and the number of calls that only the reference judged."""
    try:
        return None, check(*draw(seed), device, threads=2 if seed % 4 == 0 else 1)[1]
    except (AssertionError, ingot.Error) as error:
        return " ".join(str(error).split())[:400], 0
