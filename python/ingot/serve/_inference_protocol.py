"""The Open Inference Protocol, with Triton's extensions for binary tensors, classification and configuration."""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ingot import __version__
from ingot._arguments import error
from ingot._engine import TensorInfo
from ingot.serve._binary_tensors import read_binary, write_binary
from ingot.serve._http import Headers, Response
from ingot.serve._json_tensors import MAX_RANK, bad_input, parse_object, read_tensor, to_json, write_tensor
from ingot.serve._model import TYPE_NAMES, VERSION, Array, Model, Tensors, sizes_of
from ingot.serve._refusals import malformed, shown

_HEADER_LENGTH = "inference-header-content-length"
_MAX_SIZE = 2**31 - 1
_JSON_NAMES = {str: "a string", list: "a list", dict: "an object", int: "an integer", bool: "true or false"}

SERVER_METADATA = {
    "name": "ingot",
    "version": __version__,
    "extensions": ["binary_tensor_data", "classification", "model_configuration"],
}

T = TypeVar("T")


def _datatype(tensor: TensorInfo | Array) -> str:
    return TYPE_NAMES[tensor.dtype.name].inference_protocol


def model_metadata(model: Model) -> dict[str, object]:
    def describe(tensors: dict[str, TensorInfo]) -> list[object]:
        return [{"name": t.name, "datatype": _datatype(t), "shape": sizes_of(t)} for t in tensors.values()]

    identity = {"name": model.name, "versions": [VERSION], "platform": "ingot"}
    return {**identity, "inputs": describe(model.inputs), "outputs": describe(model.outputs)}


def model_configuration(model: Model) -> dict[str, object]:
    """Triton leaves the batch axis out of `dims`, and can only say that every tensor has one."""
    is_batched = bool(model.row_inputs) and len(model.row_inputs) == len(model.inputs)

    def describe(tensor: TensorInfo) -> dict[str, object]:
        data_type = "TYPE_" + _datatype(tensor).replace("BYTES", "STRING")
        return {"name": tensor.name, "data_type": data_type, "dims": sizes_of(tensor)[is_batched:]}

    return {
        "name": model.name,
        "platform": "ingot",
        "backend": "ingot",
        "max_batch_size": model.max_batch_size if is_batched else 0,
        "input": [describe(tensor) | {"format": "FORMAT_NONE"} for tensor in model.inputs.values()],
        "output": [describe(tensor) for tensor in model.outputs.values()],
    } | ({"dynamic_batching": {}} if is_batched else {})


def _field(owner: object, key: str, kind: type[T], where: str, default: T | None = None) -> T:
    if not isinstance(owner, dict):
        raise error(where, f"it is {shown(owner)}", "send a JSON object")
    value = default if owner.get(key) is None else owner[key]
    if type(value) is not kind:
        cause = f"it has no '{key}'" if value is None else f"its '{key}' is {shown(value)}"
        raise error(where, cause, f"send {_JSON_NAMES[kind]} as '{key}'")
    return value


def _parameters(owner: object, where: str) -> dict[str, object]:
    parameters = _field(owner, "parameters", dict, where, {})
    if "shared_memory_region" in parameters:
        raise error(where, "this server takes no shared memory", "send and receive the tensors in the body")
    return parameters


class _Wanted(NamedTuple):
    name: str
    is_binary: bool
    classes: int = 0


class InferRequest:
    def __init__(self, model: Model, headers: Headers, body: bytes) -> None:
        self._model = model
        length = headers.get(_HEADER_LENGTH, str(len(body)))
        if not (length.isdecimal() and len(length) < 20 and 0 < int(length) <= len(body)) and body:
            cause = f"Inference-Header-Content-Length is {shown(length)}, in a body of {len(body)} bytes"
            raise malformed(cause, "give the length of the JSON object that the body starts with")
        json_size = int(length) if body else 0
        request = parse_object(body[:json_size])
        self._id = _field(request, "id", str, "the request", "")
        self._unread = memoryview(body)[json_size:]
        self.inputs = self._read_inputs(_field(request, "inputs", list, "the request"))
        if self._unread:
            cause = f"{len(self._unread)} bytes of its body belong to no input"
            raise malformed(cause, "correct the inputs' binary_data_size")
        parameters = _parameters(request, "the request")
        if model.has_state and parameters.get("sequence_id"):
            raise malformed("the model has one state, not one for each sequence", "leave sequence_id out")
        is_binary = _field(parameters, "binary_data_output", bool, "the request", False)
        listed = _field(request, "outputs", list, "the request", [])
        self._wanted = [self._read_wanted(entry, is_binary) for entry in listed]
        if len({wanted.name for wanted in self._wanted}) < len(listed):
            raise malformed("it asks for an output twice", "list each once")
        self._wanted = self._wanted or [_Wanted(name, is_binary) for name in model.outputs]

    def _read_inputs(self, entries: list[Any]) -> Tensors:
        named = {_field(entry, "name", str, "an input"): entry for entry in entries}
        if len(named) < len(entries):
            raise malformed("it gives an input twice", "list each once")
        self._model.require_inputs(named)
        return {name: self._read_input(self._model.inputs[name], entry) for name, entry in named.items()}

    def _read_input(self, tensor: TensorInfo, entry: dict[str, Any]) -> Array:
        where = f"input '{tensor.name}'"
        if (datatype := _field(entry, "datatype", str, where)) != _datatype(tensor):
            raise bad_input(tensor, f"its datatype is {shown(datatype)}", f"send {_datatype(tensor)}")
        shape = _field(entry, "shape", list, where)
        are_sizes = len(shape) <= MAX_RANK and all(type(size) is int and size >= 0 for size in shape)
        if not are_sizes or math.prod(filter(None, shape)) > _MAX_SIZE:
            fix = f"send up to {MAX_RANK} sizes that are not negative, whose product is below 2^31"
            raise bad_input(tensor, f"its shape is {shown(shape)}", fix)
        parameters = _parameters(entry, where)
        if ("data" in entry) == ("binary_data_size" in parameters):
            raise bad_input(tensor, "it needs either 'data' or the parameter binary_data_size", "send one of them")
        if "data" in entry:
            array = read_tensor(tensor, entry["data"])
        else:
            array = read_binary(tensor, shape, self._take(tensor, _field(parameters, "binary_data_size", int, where)))
        if array.size != math.prod(shape) or (array.ndim > 1 and list(array.shape) != shape):
            cause = f"its shape is {shape}, and its data has {' x '.join(map(str, array.shape or [1]))} elements"
            raise bad_input(tensor, cause, "correct the shape or the data")
        return array.reshape(shape)

    def _take(self, tensor: TensorInfo, size: int) -> memoryview:
        if not 0 <= size <= len(self._unread):
            cause = f"its binary_data_size is {shown(size)}, and {len(self._unread)} bytes of the body are left"
            raise bad_input(tensor, cause, "send its bytes after the JSON, and Inference-Header-Content-Length")
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def _read_wanted(self, entry: object, is_binary: bool) -> _Wanted:
        name = _field(entry, "name", str, "an output")
        where = f"output {shown(name)}"
        if name not in self._model.outputs:
            raise error(where, "the model has no such output", f"the model gives {shown(list(self._model.outputs))}")
        parameters = _parameters(entry, where)
        classes = _field(parameters, "classification", int, where, 0)
        if classes < 0 or (classes and self._model.outputs[name].dtype.kind in "Ob"):
            raise error(where, f"it cannot give {shown(classes)} classes", "ask for one or more, of numeric scores")
        return _Wanted(name, _field(parameters, "binary_data", bool, where, is_binary), classes)

    def respond(self, outputs: Tensors) -> Response:
        entries = []
        blobs = []
        for name, is_binary, classes in self._wanted:
            if name not in outputs:
                continue
            array = _best_classes(outputs[name], classes) if classes else outputs[name]
            entry: dict[str, object] = {"name": name, "datatype": _datatype(array), "shape": array.shape}
            if is_binary:
                blobs.append(write_binary(array))
                entry["parameters"] = {"binary_data_size": len(blobs[-1])}
            else:
                entry["data"] = _as_json(name, array)
            entries.append(entry)
        identity = {"model_name": self._model.name, "model_version": VERSION} | ({"id": self._id} if self._id else {})
        head = to_json({**identity, "outputs": entries})
        if not blobs:
            return Response(head)
        headers = {"content-type": "application/octet-stream", _HEADER_LENGTH: str(len(head))}
        return Response(b"".join([head, *blobs]), headers=headers)


def _as_json(name: str, array: Array) -> object:
    try:
        return write_tensor(array.reshape(-1), bytes.decode)
    except UnicodeDecodeError:
        raise error(f"output '{name}'", "it is not UTF-8, so JSON cannot hold it", "ask for binary_data") from None


def _best_classes(scores: Array, count: int) -> Array:
    """Along the last axis, as "score:index"."""
    wide = np.atleast_1d(scores).astype(np.float64)
    places = np.argsort(-wide, axis=-1, kind="stable")[..., :count]
    best = np.take_along_axis(wide, places, axis=-1)
    texts = (b"%f:%d" % pair for pair in zip(best.flat, places.flat, strict=True))
    return np.fromiter(texts, object, places.size).reshape(places.shape)
