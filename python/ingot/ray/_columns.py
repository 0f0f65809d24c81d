"""Between the columns of a dataset and the tensors of a model."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ingot._engine import TensorInfo

Array = NDArray[Any]
OPEN_RANK = ("...",)


def dense(array: Array) -> Array | None:
    """Parquet's lists arrive as arrays of arrays. Gives them as one array, or None if their lengths differ."""
    if array.dtype != object or array.size == 0 or not isinstance(array.flat[0], np.ndarray | list):
        return array
    items = [dense(np.asarray(item)) for item in array.flat]
    whole = [item for item in items if item is not None]
    if len(whole) < len(items) or len({item.shape for item in whole}) > 1:
        return None
    return np.stack(whole).reshape(array.shape + whole[0].shape)


def shaped_for(tensor: TensorInfo, rows: Array) -> Array:
    """A table keeps a row's tensor flat, or as one value where the model wants [rows, 1]."""
    sizes = [size for size in tensor.shape[1:] if isinstance(size, int)]
    is_fixed = tensor.shape != OPEN_RANK and len(sizes) == len(tensor.shape) - 1
    if rows.ndim <= 2 and is_fixed and math.prod(rows.shape[1:]) == math.prod(sizes):
        return rows.reshape(len(rows), *sizes)
    return rows


def has_row_axis(tensor: TensorInfo, row: Array) -> bool:
    """Whether the model takes `row` under one more axis, rather than as it is."""
    return tensor.shape == OPEN_RANK or shaped_for(tensor, row[np.newaxis]).ndim == len(tensor.shape)


def column_of(rows: Sequence[Array] | Array, tensor: TensorInfo) -> Array:
    """A size that may differ between rows gives a column of arrays, so that all batches have the same type."""
    if all(isinstance(size, int) for size in tensor.shape):
        return rows if isinstance(rows, np.ndarray) else np.stack(rows)
    return np.fromiter(map(np.asarray, rows), object, len(rows))
