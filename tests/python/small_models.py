"""Models for the tests of the API and of the command. They need neither TensorFlow nor a download."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

REPOSITORY = Path(__file__).parents[2]
DIGITS = REPOSITORY / "examples" / "digits"

WEIGHTS = np.random.default_rng(0).standard_normal((48, 40)).astype(np.float32)


def save_onnx(path, nodes, inputs, outputs, constants=None):
    """`inputs` and `outputs` map names to (dtype, shape)."""

    def declare(tensors):
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
            for name, (dtype, shape) in tensors.items()
        ]

    initializers = [numpy_helper.from_array(np.asarray(value), name) for name, value in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", declare(inputs), declare(outputs), initializers)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def dense(folder):
    """See `dense_reference`."""
    nodes = [
        helper.make_node("MatMul", ["x", "weights"], ["product"], name="project"),
        helper.make_node("Add", ["product", "shift"], ["total"], name="offset"),
        helper.make_node("Relu", ["total"], ["activation"], name="activate"),
    ]
    inputs = {"x": ("float32", ["batch", 48]), "shift": ("float32", ["batch", 40])}
    outputs = {"total": ("float32", ["batch", 40]), "activation": ("float32", ["batch", 40])}
    return save_onnx(folder / "dense.onnx", nodes, inputs, outputs, {"weights": WEIGHTS})


def dense_inputs(batch, seed=1):
    random = np.random.default_rng(seed)
    return {
        "x": random.standard_normal((batch, 48), "float32"),
        "shift": random.standard_normal((batch, 40), "float32"),
    }


def dense_reference(x, shift):
    total = x @ WEIGHTS + shift
    return {"total": total, "activation": np.maximum(total, 0)}


def assert_dense_results(results, inputs):
    expected = dense_reference(**inputs)
    assert results.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(results[name], value, rtol=1e-5, atol=2e-5, strict=True)


def identity(folder, dtype="float32", shape=("n",)):
    """y = x"""
    nodes = [helper.make_node("Identity", ["x"], ["y"])]
    return save_onnx(folder / "identity.onnx", nodes, {"x": (dtype, shape)}, {"y": (dtype, shape)})


def lookup(folder):
    """rows = WEIGHTS[index]"""
    nodes = [helper.make_node("Gather", ["table", "index"], ["rows"], name="look_up")]
    inputs, outputs = {"index": ("int64", ["n"])}, {"rows": ("float32", ["n", 40])}
    return save_onnx(folder / "lookup.onnx", nodes, inputs, outputs, {"table": WEIGHTS})


def flattened_image(folder, pixels):
    """Takes an image of any height and width that has this many pixels."""
    nodes = [
        helper.make_node("Flatten", ["image"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["y"], name="classify"),
    ]
    inputs, outputs = {"image": ("float32", ["batch", "height", "width"])}, {"y": ("float32", ["batch", 2])}
    return save_onnx(folder / "image.onnx", nodes, inputs, outputs, {"weights": np.ones((pixels, 2), np.float32)})


def long_chain(folder):
    """Takes seconds to build, so that there is time to interrupt."""
    layers = 20000
    nodes = [helper.make_node("Softmax", [f"t{i}"], [f"t{i + 1}"]) for i in range(layers)]
    tensor = ("float32", ["batch", 48])
    return save_onnx(folder / "chain.onnx", nodes, {"t0": tensor}, {f"t{layers}": tensor})
