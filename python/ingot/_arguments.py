"""Checks what only Python can get wrong. The extension's own TypeError would say neither cause nor fix."""

import numbers
import operator
import os
from collections.abc import Mapping, Sequence

from ingot._native import Error

FilePath = str | os.PathLike[str]
Shapes = Mapping[str, Sequence[int]]


def error(where: str, cause: str, fix: str) -> Error:
    return Error(f"{where}\n  cause: {cause}\n  fix:   {fix}")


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
