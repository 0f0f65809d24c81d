"""Shapes, host memory and loggers."""

import math
import operator
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any, Self

from ingot._arguments import error
from ingot.tensorrt import _enums


class Scoped:
    """Old scripts hold everything in `with` statements, and go on to use what those made."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        pass


class Dims(list[int]):
    """Scripts assign to its items, and otherwise treat it as a tuple."""

    def __init__(self, *sizes: Any) -> None:
        try:
            super().__init__(map(operator.index, sizes[0] if len(sizes) == 1 else sizes))
        except TypeError:
            raise error("the shape", "it is not a list of whole numbers", "write it like (1, 3, 224, 224)") from None

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | list) and tuple(self) == tuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __radd__(self, other: Sequence[int]) -> tuple[int, ...]:
        return (*other, *self)

    def __repr__(self) -> str:
        return repr(tuple(self))

    __hash__ = None


def declared_dims(shape: Iterable[int | str]) -> Dims:
    return Dims([size if isinstance(size, int) else -1 for size in shape])


def volume(iterable: Iterable[int]) -> int:
    return math.prod(iterable)


class IHostMemory(bytes, Scoped):
    dtype = _enums.DataType.INT8

    @property
    def nbytes(self) -> int:
        return len(self)


class ILogger(Scoped):
    Severity = _enums.Severity
    INTERNAL_ERROR, ERROR, WARNING, INFO, VERBOSE = _enums.Severity

    def log(self, severity: _enums.Severity, msg: str) -> None:
        raise NotImplementedError("a subclass of ILogger must define log()")


class Logger(ILogger):
    def __init__(self, min_severity: _enums.Severity = _enums.Severity.WARNING) -> None:
        self.min_severity = min_severity

    def log(self, severity: _enums.Severity, msg: str) -> None:
        if severity <= self.min_severity:
            line = f"[{time.strftime('%m/%d/%Y-%H:%M:%S')}] [TRT] [{'FEWIV'[severity]}] {msg}"
            print(line, file=sys.stderr if severity <= self.WARNING else sys.stdout)
