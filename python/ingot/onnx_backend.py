"""The `onnx.backend` interface, through which the standard's own test runner drives Ingot. It needs `onnx`."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend.base import Backend, BackendRep, namedtupledict

from ingot._arguments import FilePath, error
from ingot._build import build
from ingot._engine import Engine
from ingot._native import Error

__all__ = ["IngotBackend", "IngotRep", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]


def _with_text(result: Any) -> Any:
    """ONNX strings are text, where an engine gives bytes."""
    if isinstance(result, list):
        return [_with_text(item) for item in result]
    if not isinstance(result, np.ndarray) or result.dtype != object:
        return result
    return np.fromiter((text.decode(errors="surrogateescape") for text in result.flat), object).reshape(result.shape)


def _described(name: str, value: Any) -> onnx.ValueInfoProto:
    if isinstance(value, list):
        first = np.asarray(value[0]) if value else np.zeros((), np.float32)
        element_type = helper.np_dtype_to_tensor_dtype(first.dtype)
        return helper.make_tensor_sequence_value_info(name, element_type, [None] * first.ndim)
    array = np.asarray(value)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


class IngotRep(BackendRep):
    """A prepared model: one engine, which serves every call."""

    def __init__(self, engine: Engine, output_names: Sequence[str]) -> None:
        self.engine = engine
        self._input_names = [tensor.name for tensor in engine.inputs]
        self._output_names = output_names
        self._result_type = namedtupledict("Outputs", output_names)

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        """Takes the inputs by name, in the model's order, or as one array. The results go by place or by name."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(self._input_names):
                cause = f"the model takes {len(self._input_names)} and got {len(values)}"
                raise error("the inputs", cause, f"pass {self._input_names}, in that order")
            inputs = dict(zip(self._input_names, values, strict=True))
        results = self.engine.run(inputs)
        return self._result_type(*(_with_text(results[name]) for name in self._output_names))


class IngotBackend(Backend):
    """Devices are "CPU", "CUDA" and "CUDA:N"."""

    @classmethod
    def prepare(cls, model: onnx.ModelProto | FilePath, device: str = "CPU", **options: Any) -> IngotRep:
        """Takes the options of `ingot.build`. A model past 2 GB, or with external data, is given by its path."""
        # The standard's runner passes its tolerances to the backend too.
        options = {key: value for key, value in options.items() if key not in ("rtol", "atol")}
        if not isinstance(model, onnx.ModelProto):
            engine = build(model, device=device.lower(), **options)
            return IngotRep(engine, [tensor.name for tensor in engine.outputs])
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.onnx"
            path.write_bytes(model.SerializeToString())
            engine = build(path, device=device.lower(), **options)
        # A model may list one output twice, which an engine does not.
        outputs = engine.outputs if options.get("outputs") else model.graph.output
        return IngotRep(engine, [output.name for output in outputs])

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **options: Any
    ) -> tuple[Any, ...]:
        """`opset_version` chooses the version of the node's domain. The default is the newest."""
        feed = inputs if isinstance(inputs, Mapping) else dict(zip(filter(None, node.input), inputs, strict=True))
        described = [_described(name, value) for name, value in feed.items()]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
        opset = helper.make_opsetid(node.domain, options.pop("opset_version", onnx.defs.onnx_opset_version()))
        model = helper.make_model(helper.make_graph([node], "node", described, outputs), opset_imports=[opset])
        return cls.prepare(model, device, **options).run(feed)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        try:
            cls.run_node(helper.make_node("Identity", ["x"], ["y"]), [np.float32(0)], device)
        except Error:
            return False
        return True


is_compatible = IngotBackend.is_compatible
prepare = IngotBackend.prepare
run_model = IngotBackend.run_model
run_node = IngotBackend.run_node
supports_device = IngotBackend.supports_device
