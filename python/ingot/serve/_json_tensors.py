"""Tensors as nested JSON lists. Nothing is converted that would change a value's meaning."""

import base64
import itertools
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from ingot._arguments import error
from ingot._engine import TensorInfo
from ingot._native import Error
from ingot.serve._model import Array
from ingot.serve._refusals import malformed, shown

MAX_RANK = 16
# By NumPy's kind. The others are floats.
_JSON_TYPES: dict[str, tuple[set[type], str]] = {
    "b": ({bool}, "true or false"),
    "i": ({int}, "integers"),
    "u": ({int}, "integers"),
}


def parse_object(text: bytes) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as refusal:
        cause = "it is nested too deeply" if isinstance(refusal, RecursionError) else str(refusal)[:200]
        raise malformed(f"it is not valid JSON: {cause}", "send one JSON object, in UTF-8") from None
    if not isinstance(value, dict):
        raise malformed(f"it is {shown(value)}, not a JSON object", "send one JSON object")
    return value


def to_json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def bad_input(tensor: TensorInfo, cause: str, fix: str) -> Error:
    return error(f"input '{tensor.name}'", cause, fix)


def read_tensor(tensor: TensorInfo, nested: object) -> Array:
    items: list[Any] = [nested]
    shape: list[int] = []
    while list in (types := set(map(type, items))):
        if len(types) > 1 or len(set(map(len, items))) > 1:
            raise bad_input(tensor, f"its lists differ in length along axis {len(shape)}", "pad them to one length")
        if len(shape) == MAX_RANK:
            raise bad_input(tensor, f"it has more than {MAX_RANK} axes", "nest its lists less deeply")
        shape.append(len(items[0]))
        items = items[0] if len(items) == 1 else list(itertools.chain.from_iterable(items))
    return _read_elements(tensor, items, types).reshape(shape)


def _read_elements(tensor: TensorInfo, items: list[Any], types: set[type]) -> Array:
    dtype = tensor.dtype
    if dtype.kind == "O":
        return np.fromiter((_read_string(tensor, item) for item in items), object, len(items))
    allowed, wanted = _JSON_TYPES.get(dtype.kind, ({int, float}, "numbers"))
    if not types <= allowed:
        stray = next(item for item in items if type(item) not in allowed)
        raise bad_input(tensor, f"it holds {shown(stray)}, and the model takes {dtype.name}", f"send {wanted}")
    out_of_range = f"it holds a number that {dtype.name} cannot", "send smaller numbers"
    if dtype.kind in "iu" and items and not np.iinfo(dtype).min <= min(items) <= max(items) <= np.iinfo(dtype).max:
        raise bad_input(tensor, *out_of_range)
    if dtype.kind in "biu":
        return np.array(items, dtype)
    try:
        wide = np.array(items, np.float64)
    except OverflowError:
        raise bad_input(tensor, *out_of_range) from None
    with np.errstate(over="ignore"):
        array = wide.astype(dtype)
    if np.any(np.isinf(array) & np.isfinite(wide)):
        raise bad_input(tensor, *out_of_range)
    return array


def is_base64(value: object) -> bool:
    return isinstance(value, dict) and value.keys() == {"b64"} and isinstance(value["b64"], str)


def _read_string(tensor: TensorInfo, item: Any) -> bytes:
    try:
        if isinstance(item, str):
            return item.encode()
        if is_base64(item):
            # TensorFlow's own encoder uses the alphabet that is safe in URLs, and no padding.
            text = "".join(item["b64"].split()).rstrip("=")
            return base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)
    except ValueError as refusal:
        raise bad_input(tensor, f"{shown(item)} cannot be decoded: {refusal}", "send Unicode text or base64") from None
    raise bad_input(tensor, f"it holds {shown(item)}, and the model takes strings", 'send text, or {"b64": "..."}')


def write_tensor(array: Array, write_string: Callable[[bytes], object]) -> Any:
    if array.dtype.kind == "O":
        array = np.fromiter(map(write_string, array.flat), object, array.size).reshape(array.shape)
    return array.tolist()
