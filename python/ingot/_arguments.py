"""Checks what only Python can get wrong. The extension's own TypeError would say neither cause nor fix."""

import numbers
import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ingot._native import Error

FilePath = str | os.PathLike[str]
Shapes = Mapping[str, Sequence[int]]


class BadValueError(Error, ValueError):
    """Where TF-TRT raised a ValueError, which scripts may catch."""


class OutOfOrderError(Error, RuntimeError):
    """The same for its RuntimeError."""


def error(where: str, cause: str, fix: str, kind: type[Error] = Error) -> Error:
    return kind(f"{where}\n  cause: {cause}\n  fix:   {fix}")


def require_path(where: str, path: object, fix: str) -> None:
    if not isinstance(path, str | os.PathLike):
        raise error(where, f"it is a {type(path).__name__}, not a path", fix)


def number(where: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise error(where, f"it is a {type(value).__name__}, not a number", "pass a float")
    return float(value)


def require_names(where: str, values: object, names: Sequence[str]) -> None:
    """Refuses anything but a mapping from strings. `names` are those that the model has."""
    if isinstance(values, Mapping) and all(isinstance(key, str) for key in values):
        return
    given = f"{len(values)} values" if isinstance(values, list | tuple) else f"one {type(values).__name__}"
    example = ", ".join(f"{name!r}: ..." for name in names)
    raise error(where, f"the model takes {len(names)} by name, and got {given} without names", f"pass {{{example}}}")


def shape_lists(shapes: Shapes) -> dict[str, list[int]]:
    try:
        return {str(name): [operator.index(size) for size in shape] for name, shape in shapes.items()}
    except (AttributeError, TypeError):
        cause = "they do not map each input's name to whole numbers"
        raise error("the shapes", cause, "write them like {'image': (8, 224, 224, 3)}") from None


def profile_list(shapes: Shapes | Sequence[Shapes] | None) -> list[dict[str, list[int]]]:
    if not shapes:
        return []
    return [shape_lists(profile) for profile in ([shapes] if isinstance(shapes, Mapping) else shapes)]


def byte_view(where: str, data: Any) -> NDArray[np.uint8]:
    try:
        return np.frombuffer(data, np.uint8)
    except (TypeError, ValueError, BufferError):
        cause = f"it is a {type(data).__name__}, not bytes"
        raise error(where, cause, "pass the contents of the file, read in the mode 'rb'") from None
