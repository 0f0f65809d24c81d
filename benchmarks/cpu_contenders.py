"""Loads one model into Ingot and into each peer that reads its format, with the same threads and precision."""

# ruff: noqa: PLC0415 - only the peers that are asked for need to be installed

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ingot

Arrays = Mapping[str, NDArray[Any]]
# Takes the inputs, prepares whatever the library's users would prepare once, and returns the call to time.
Contender = Callable[[Arrays], Callable[[], Mapping[str, Any]]]


@dataclass
class Model:
    """A model file, and for a TensorFlow one the signature or nodes to use."""

    path: Path
    signature: str | None = None
    inputs: list[str] | None = None
    outputs: list[str] | None = None

    @staticmethod
    def at(path: Path) -> "Model":
        """A file, a SavedModel, or a folder whose case.json gives `model` and the fields above."""
        if not (path / "case.json").exists():
            return Model(path)
        case = json.loads((path / "case.json").read_text())
        return Model(path / case["model"], case.get("signature"), case.get("inputs"), case.get("outputs"))

    @property
    def is_onnx(self) -> bool:
        return self.path.suffix == ".onnx"

    def build(self, precision: str, threads: int) -> ingot.Engine:
        names: dict[str, Any] = {"signature": self.signature, "inputs": self.inputs, "outputs": self.outputs}
        return ingot.build(self.path, device="cpu", precision=precision, threads=threads, **names)


def in_ingot(engine: ingot.Engine) -> Contender:
    return lambda inputs: lambda: engine.run(inputs)


def onnx_runtime_session(path: Path, threads: int, **settings: Any) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    for name, value in {"intra_op_num_threads": threads, "log_severity_level": 3, **settings}.items():
        setattr(options, name, value)
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def in_onnx_runtime(model: Model, precision: str, threads: int) -> Contender | None:
    if not model.is_onnx or precision == "bf16":
        return None
    return on_session(onnx_runtime_session(model.path, threads))


def on_session(session: Any) -> Contender:
    names = [output.name for output in session.get_outputs()]

    def prepare(inputs: Arrays) -> Callable[[], Arrays]:
        feed = {name: np.char.decode(x.astype("S")) if x.dtype == object else x for name, x in inputs.items()}
        return lambda: dict(zip(names, session.run(names, feed), strict=True))

    return prepare


def openvino_network(model: Model, inputs: Arrays) -> tuple[Any, list[str]]:
    """The model at the shapes of `inputs`, and their names in its order."""
    import openvino

    network = openvino.Core().read_model(model.path)
    names = [next(name for name in inputs if {name, f"{name}:0"} & port.names) for port in network.inputs]
    network.reshape({i: openvino.PartialShape(inputs[name].shape) for i, name in enumerate(names)})
    return network, names


def gigaflops(model: Model, inputs: Arrays) -> float | None:
    """The work of the products and convolutions in OpenVINO's graph. None if some cannot be counted."""
    multiply_adds = 0
    for op in openvino_network(model, inputs)[0].get_ops():
        kind = op.get_type_name()
        if kind in {"Loop", "If", "TensorIterator", "Einsum"} or kind.startswith(("LSTM", "GRU", "RNN", "ScaledDot")):
            return None
        if kind != "MatMul" and "Convolution" not in kind:
            continue
        shapes = [port.get_partial_shape() for port in (op.input(0), op.input(1), op.output(0))]
        if any(shape.is_dynamic for shape in shapes):
            return None
        left, right, result = (list(shape.to_shape()) for shape in shapes)
        if kind == "MatMul":
            multiply_adds += math.prod(result) * left[-2 if op.get_attributes()["transpose_a"] else -1]
        else:
            images = left if "Backprop" in kind else result
            multiply_adds += math.prod(right) * images[0] * math.prod(images[2:])
    return 2e-9 * multiply_adds


def openvino_settings(precision: str, threads: int) -> dict[str, Any]:
    hint = "bf16" if precision == "bf16" else "f32"
    return {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": hint, "ENABLE_CPU_PINNING": False}


def openvino_call(compiled: Any, names: list[str], inputs: Arrays) -> Callable[[], Arrays]:
    request = compiled.create_infer_request()
    feed = [x.astype("S") if x.dtype == object else x for x in (inputs[name] for name in names)]
    places = {name.removesuffix(":0"): i for i, port in enumerate(compiled.outputs) for name in port.names}

    def call() -> Arrays:
        results = request.infer(feed, share_inputs=True, share_outputs=True).to_tuple()
        return {name: results[i] for name, i in places.items()}

    return call


def in_openvino(model: Model, precision: str, threads: int) -> Contender | None:
    import openvino

    core = openvino.Core()

    def prepare(inputs: Arrays) -> Callable[[], Arrays]:
        network, names = openvino_network(model, inputs)  # Fixed shapes are its best case.
        return openvino_call(core.compile_model(network, "CPU", openvino_settings(precision, threads)), names, inputs)

    return prepare


def in_tensorflow(model: Model, precision: str, threads: int) -> Contender | None:
    if model.is_onnx or precision != "fp32":
        return None
    import tensorflow as tf

    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    if model.path.is_dir():
        loaded = tf.saved_model.load(str(model.path))
        function = loaded.signatures[model.signature or "serving_default"]
    else:
        definition = tf.compat.v1.GraphDef.FromString(model.path.read_bytes())
        loaded = tf.compat.v1.wrap_function(lambda: tf.import_graph_def(definition, name=""), [])
        feeds, fetches = (
            {name: loaded.graph.get_tensor_by_name(name if ":" in name else f"{name}:0") for name in names or []}
            for names in (model.inputs, model.outputs)
        )
        pruned = loaded.prune(list(feeds.values()), fetches)

        def function(**tensors: Any) -> Any:
            return pruned(*(tensors[name] for name in feeds))

    def prepare(inputs: Arrays, _variables: object = loaded) -> Callable[[], Mapping[str, Any]]:
        # Its best case: tensors made beforehand, and no conversion of the results.
        tensors = {name: tf.constant(x) for name, x in inputs.items()}
        return lambda: function(**tensors)

    return prepare


PEERS = {"onnxruntime": in_onnx_runtime, "openvino": in_openvino, "tensorflow": in_tensorflow}
