"""Models for the tests of serving. Each function writes one into a folder."""

import numpy as np
import onnx
import onnx.parser

from small_models import WEIGHTS, dense, lookup

__all__ = ["WEIGHTS", "dense", "lookup"]

ELEMENT_TYPES = {
    "bool": "bool",
    "int8": "int8",
    "uint16": "uint16",
    "int64": "int64",
    "uint64": "uint64",
    "float16": "float16",
    "float": "float32",
    "double": "float64",
    "string": "object",
}


def _save(folder, text):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}')
    file = folder / f"{model.graph.name}.onnx"
    onnx.save(model, file)
    return file


def echo(folder):
    """Gives `x_T` back as `y_T`, for each of the ELEMENT_TYPES."""
    inputs, outputs = (", ".join(f"{t}[n, m] {side}_{t}" for t in ELEMENT_TYPES) for side in "xy")
    body = "\n".join(f"y_{t} = Identity(x_{t})" for t in ELEMENT_TYPES)
    return _save(folder, f"echo ({inputs}) => ({outputs}) {{ {body} }}")


def echo_inputs():
    def extremes(dtype):
        if dtype == "object":
            return [b"", "Côte d'Ivoire <b>".encode(), b"a\0", b"b"]
        if dtype == "bool":
            return [True, False, False, True]
        if np.dtype(dtype).kind == "f":
            return [np.finfo(dtype).max, np.finfo(dtype).tiny, np.nan, -np.inf]
        return [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1]

    return {f"x_{name}": np.array(extremes(dtype), dtype).reshape(2, 2) for name, dtype in ELEMENT_TYPES.items()}


def words(folder):
    body = "{ text = Identity(word) image_bytes = Identity(word) }"
    return _save(folder, f"words (string[n] word) => (string[n] text, string[n] image_bytes) {body}")


def scaled(folder):
    return _save(folder, "scaled (float[n, m] x, float scale) => (float[n, m] y) { y = Mul(x, scale) }")


def centered(folder):
    """Its rows are not independent."""
    body = "{ mean = ReduceMean <axes = [0]> (x) y = Sub(x, mean) }"
    return _save(folder, f"centered (float[n, 2] x) => (float[n, 2] y) {body}")


def total(folder):
    return _save(folder, "total (float[n] x) => (float y) { y = ReduceSum <keepdims = 0> (x) }")


def positives(folder):
    """It takes one row, and the data decides the size of its result."""
    body = "{ r = Relu(x) places = NonZero(r) first = Transpose(places) }"
    return _save(folder, f"positives (float[1, 3] x) => (int64[?, 2] first) {body}")


def counting(folder):
    """Loops for as many turns as it is told."""
    turn = "turn (int64 i, bool go, float[1] a) => (bool on, float[1] b) { on = Identity(go) b = Sin(a) }"
    body = f'{{ y = Loop <body = {turn}> (turns, "", x) }}'
    return _save(folder, f"counting (int64 turns, float[1] x) => (float[1] y) {body}")


def sequence(folder):
    return _save(folder, "sequence (float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x, x) }")
