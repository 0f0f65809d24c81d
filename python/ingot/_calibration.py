"""Hands calibration samples to the extension, a batch at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from ingot import _native
from ingot._arguments import FilePath, error, number, require_path
from ingot._arrays import view_input

Samples = FilePath | Iterable[object] | Callable[[], Iterable[object]]

_ONLY_INPUT = ""


def _native_input(where: str, value: object) -> _native.Array:
    if isinstance(value, list) and value and all(isinstance(item, np.ndarray) for item in value):
        return _native.list_of([view_input(where, item) for item in value])
    return view_input(where, value)


def _native_batch(where: str, batch: object) -> dict[str, _native.Array]:
    if isinstance(batch, tuple | list) and len(batch) == 1 and hasattr(batch[0], "shape"):
        batch = batch[0]
    if isinstance(batch, Mapping):
        return {str(name): _native_input(f"{where}, input '{name}'", x) for name, x in batch.items() if x is not None}
    if hasattr(batch, "shape"):
        return {_ONLY_INPUT: view_input(where, batch)}
    raise error(where, f"it is a {type(batch).__name__}, not arrays by name", "yield dicts like {'image': array}")


def _native_batches(samples: object) -> Iterator[dict[str, _native.Array]]:
    if isinstance(samples, Mapping | np.ndarray):
        samples = [samples]
    elif callable(samples) and not isinstance(samples, Iterable):
        samples = samples()
    try:
        batches = iter(samples)  # type: ignore[call-overload]
    except TypeError:
        cause = f"it is a {type(samples).__name__}, which is neither a path nor an iterable"
        raise error("the calibration data", cause, "pass an .npz file, a folder, or dicts of arrays") from None
    for place, batch in enumerate(batches):
        yield _native_batch(f"calibration batch {place}", batch)


def native_calibration(
    samples: Samples | None, cache: FilePath | None, method: str, percentile: float
) -> _native.Calibration:
    if cache is not None:
        require_path("the calibration cache", cache, "pass the name of a file")
    rest = os.fspath(cache or ""), str(method), number("percentile", percentile)
    if samples is None or isinstance(samples, str | os.PathLike):
        return _native.calibration(None, os.fspath(samples or ""), *rest)
    batches = _native_batches(samples)
    return _native.calibration(lambda: next(batches, None), "", *rest)
