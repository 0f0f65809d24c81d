"""Tensors as the protocol's binary extension has them: little-endian, and each string after its length."""

import math
import struct

import numpy as np

from ingot._engine import TensorInfo
from ingot.serve._json_tensors import bad_input
from ingot.serve._model import Array

_LENGTH = struct.Struct("<I")


def read_binary(tensor: TensorInfo, shape: list[int], data: memoryview) -> Array:
    """Gives the elements as a vector."""
    if tensor.dtype.kind == "O":
        return _read_strings(tensor, data)
    size = math.prod(shape) * tensor.dtype.itemsize
    if len(data) != size:
        cause = f"it has {len(data)} bytes, and {tensor.dtype.name}{shape} takes {size}"
        raise bad_input(tensor, cause, "correct its shape or its binary_data_size")
    if tensor.dtype.kind == "b":
        return np.frombuffer(data, np.uint8).astype(bool)
    return np.frombuffer(data, tensor.dtype)


def _read_strings(tensor: TensorInfo, data: memoryview) -> Array:
    strings: list[bytes] = []
    end = 0
    while end < len(data):
        start = end + _LENGTH.size
        end = start + (_LENGTH.unpack_from(data, end)[0] if start <= len(data) else 0)
        if end > len(data):
            cause = f"string {len(strings)} runs past the end of its {len(data)} bytes"
            raise bad_input(tensor, cause, "put its length before each string, as 4 little-endian bytes")
        strings.append(bytes(data[start:end]))
    return np.fromiter(strings, object, len(strings))


def write_binary(array: Array) -> bytes:
    if array.dtype.kind == "O":
        return b"".join(_LENGTH.pack(len(string)) + string for string in array.flat)
    return array.tobytes()
