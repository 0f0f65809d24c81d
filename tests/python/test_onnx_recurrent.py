"""RNN, GRU and LSTM, against ONNX Runtime."""

import numpy as np
import pytest

import ingot
from onnx_models import Graph, assert_matches_onnxruntime, assert_same, normal, run_onnxruntime, save

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
FEATURES, UNITS, BATCH = 5, 4, 3


def layer(op_type, time, *, full=True, peepholes=False, **attributes):
    """The model, and a function from a number of steps to a feed. A full layer has every optional input."""
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = GATES[op_type] * UNITS
    order = slice(None, None, -1 if attributes.get("layout") else 1)
    states = ["h", "c"] if op_type == "LSTM" else ["h"]
    graph = Graph()
    operands = [graph.input("x", [*[time, "batch"][order], FEATURES])]
    operands += [normal(directions, rows, FEATURES) / 2, normal(directions, rows, UNITS) / 2]
    if full:
        operands += [normal(directions, 2 * rows), graph.input("lengths", ["batch"], np.int32)]
        operands += [graph.input(name, [*[directions, "batch"][order], UNITS]) for name in states]
    if peepholes:
        operands.append(normal(directions, 3 * UNITS))
    outputs = graph.node(op_type, operands, results=1 + len(states), hidden_size=UNITS, **attributes)

    def feed(steps):
        arrays = {"x": normal(steps, BATCH, FEATURES)}
        if full:
            arrays |= {name: normal(directions, BATCH, UNITS, seed=ord(name)) for name in states}
            arrays["lengths"] = np.array([steps, 0, steps // 2], np.int32)
        return arrays

    return graph.model(*outputs), feed


@pytest.mark.parametrize("time", ["time", 6])
@pytest.mark.parametrize(
    ("op_type", "attributes"),
    [
        ("RNN", {"direction": "bidirectional", "activations": ["Relu", "Softsign"], "clip": 1.5}),
        ("GRU", {"direction": "bidirectional"}),
        ("GRU", {"direction": "reverse", "linear_before_reset": 1, "clip": 0.8}),
        ("GRU", {"full": False, "linear_before_reset": 1}),
        ("LSTM", {"direction": "bidirectional", "peepholes": True, "clip": 0.9}),
        ("LSTM", {"full": False, "input_forget": 1}),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "Elu", "ScaledTanh"],
                "activation_alpha": [0.3, 0.7, 0.9],
                "activation_beta": [0.4, 1.2],
            },
        ),
    ],
    ids=str,
)
def test_layer(op_type, attributes, time, device, tmp_path):
    model, feed = layer(op_type, time, **attributes)
    engine = assert_matches_onnxruntime(model, [feed(6), feed(2)] if time == "time" else [feed(6)], tmp_path, device)
    assert ("interpreted" in {step.tactic for step in engine.steps}) == (time == "time")


def test_batch_first_layout(device, tmp_path):
    """ONNX Runtime has no such layout, so it runs the other."""
    plain, feed = layer("LSTM", "time", direction="bidirectional")
    engine = ingot.build(save(layer("LSTM", "time", direction="bidirectional", layout=1)[0], tmp_path), device=device)
    results = engine.run({name: x.swapaxes(0, 1) if x.ndim == 3 else x for name, x in feed(6).items()})
    assert_same(results, {name: np.moveaxis(y, -2, 0) for name, y in run_onnxruntime(plain, feed(6)).items()})
