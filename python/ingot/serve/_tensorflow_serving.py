"""TensorFlow Serving's REST API: `:predict` in rows and in columns, a model's status and its metadata."""

import base64
from typing import Any

from ingot._arguments import error
from ingot._engine import TensorInfo
from ingot.serve._http import Headers, Response
from ingot.serve._json_tensors import is_base64, parse_object, read_tensor, to_json, write_tensor
from ingot.serve._model import TYPE_NAMES, VERSION, Array, Model, Tensors, sizes_of
from ingot.serve._refusals import malformed, shown


def model_status(is_ready: bool) -> dict[str, object]:
    status = {"error_code": "OK", "error_message": ""}
    state = "AVAILABLE" if is_ready else "LOADING"
    return {"model_version_status": [{"version": VERSION, "state": state, "status": status}]}


def model_metadata(model: Model) -> dict[str, object]:
    def describe(tensor: TensorInfo) -> object:
        is_open = tensor.shape == ("...",)
        sizes = [] if is_open else [{"size": str(size), "name": ""} for size in sizes_of(tensor)]
        shape = {"dim": sizes, "unknown_rank": is_open}
        return {"dtype": TYPE_NAMES[tensor.dtype.name].tensorflow, "tensor_shape": shape, "name": tensor.name}

    signature = {
        "inputs": {name: describe(tensor) for name, tensor in model.inputs.items()},
        "outputs": {name: describe(tensor) for name, tensor in model.outputs.items()},
        "method_name": "tensorflow/serving/predict",
    }
    return {
        "model_spec": {"name": model.name, "signature_name": "", "version": VERSION},
        "metadata": {"signature_def": {"signature_def": {model.signature: signature}}},
    }


def _is_named(value: object) -> bool:
    return isinstance(value, dict) and not is_base64(value)


class PredictRequest:
    def __init__(self, model: Model, _headers: Headers, body: bytes) -> None:
        self._model = model
        request = parse_object(body)
        if (signature := request.get("signature_name")) not in (None, "", model.signature):
            cause = f"it asks for the signature {shown(signature)}, and this server has {model.signature!r}"
            raise malformed(cause, "leave signature_name out, or give `ingot serve` the engine's --signature")
        self._is_in_rows = "instances" in request
        if self._is_in_rows == ("inputs" in request):
            raise malformed("it needs either 'instances' or 'inputs'", "send one of them")
        columns = self._columns(request["instances"]) if self._is_in_rows else self._named(request["inputs"])
        model.require_inputs(columns)
        self.inputs = {name: read_tensor(model.inputs[name], column) for name, column in columns.items()}

    def _named(self, value: Any) -> dict[str, Any]:
        if _is_named(value):
            return dict(value)
        if len(self._model.inputs) != 1:
            raise malformed("it does not name its inputs", f"send objects with {shown(list(self._model.inputs))}")
        return dict.fromkeys(self._model.inputs, value)

    def _columns(self, instances: object) -> dict[str, Any]:
        if not isinstance(instances, list) or not instances:
            raise malformed(f"its 'instances' is {shown(instances)}", "send a list with an item for each row")
        if not _is_named(instances[0]):
            return self._named(instances)
        names = instances[0].keys()
        for i, instance in enumerate(instances):
            if not isinstance(instance, dict) or instance.keys() != names:
                raise error(f"instance {i}", "it has other inputs than the first", "give each the same names")
        return {name: [instance[name] for instance in instances] for name in names}

    def respond(self, outputs: Tensors) -> Response:
        columns = {name: _as_json(name, array) for name, array in outputs.items()}
        lone = next(iter(columns.values())) if len(columns) == len(self._model.outputs) == 1 else None
        if not self._is_in_rows:
            return Response(to_json({"outputs": columns if lone is None else lone}))
        if len(leading := {array.shape[:1] for array in outputs.values()}) > 1 or () in leading:
            shapes = {name: array.shape for name, array in outputs.items()}
            raise error("the outputs", f"they do not share a first axis: {shapes}", "send 'inputs', not 'instances'")
        if lone is not None:
            return Response(to_json({"predictions": lone}))
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return Response(to_json({"predictions": rows}))


def _as_base64(string: bytes) -> object:
    return {"b64": base64.b64encode(string).decode()}


def _as_text(string: bytes) -> object:
    try:
        return string.decode()
    except UnicodeDecodeError:
        return _as_base64(string)


def _as_json(name: str, array: Array) -> Any:
    return write_tensor(array, _as_base64 if name.endswith("_bytes") else _as_text)
