import logging
import os
import sys
import time
from collections.abc import Iterable, Mapping, Sequence

from ingot import _native
from ingot._arguments import FilePath, Shapes, error, require_path, shape_lists
from ingot._engine import Engine

_STDERR = 2


def _name_list(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _profile_list(shapes: Shapes | Sequence[Shapes] | None) -> list[dict[str, list[int]]]:
    if not shapes:
        return []
    return [shape_lists(profile) for profile in ([shapes] if isinstance(shapes, Mapping) else shapes)]


def build(
    model: FilePath,
    device: str = "auto",
    precision: str = "fp32",
    signature: str | None = None,
    inputs: str | Iterable[str] | None = None,
    outputs: str | Iterable[str] | None = None,
    shapes: Shapes | Sequence[Shapes] | None = None,
    calibration: Iterable[Mapping[str, object]] | None = None,
    threads: int | None = None,
) -> Engine:
    """Compiles a model. On a terminal it shows progress and ends with a summary. Ctrl-C stops it.

    Args:
        model: A SavedModel's folder, a frozen GraphDef (.pb) or an ONNX file.
        device: "auto" (a GPU if one can be used), "cpu", "cuda" or "cuda:N".
        precision: "fp32", "tf32" or "fp16". Inputs and outputs keep the model's own types.
        signature: Which of a SavedModel's signatures to compile.
        inputs: The names of the tensors to feed, instead of the model's own inputs.
        outputs: The names of the tensors to fetch, instead of the model's own outputs.
        shapes: Input shapes to tune for, by name, or a list of such sets. They never limit what runs.
        calibration: Not supported yet.
        threads: For the CPU. The default is one for each core.
    """
    require_path("the model", model, "export it as a SavedModel or an ONNX file, and pass the path")
    if calibration is not None:
        raise error("the calibration data", "calibration is not supported yet", "leave it out")
    start = time.monotonic()
    names = _name_list(inputs), _name_list(outputs)
    engine = Engine(
        _native.build(model, str(device), precision, signature, *names, _profile_list(shapes), threads or 0)
    )
    if os.isatty(_STDERR):
        print(f"Built {os.fspath(model)} in {time.monotonic() - start:.1f} s\n{engine.summary()}", file=sys.stderr)
    return engine


def load(path: FilePath, device: str = "auto", threads: int | None = None) -> Engine:
    """Opens an engine file, after verifying its checksums.

    "auto" is the kind of device that it was built for, or else the CPU. On another kind of device the engine is
    compiled again, with one warning to the logger "ingot".
    """
    require_path("the engine file", path, "pass the name of a file that Engine.save or `ingot build` wrote")
    return Engine(_native.load(path, str(device), threads or 0, logging.getLogger("ingot").warning))
