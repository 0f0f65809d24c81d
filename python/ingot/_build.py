import logging
import os
import sys
import time
from collections.abc import Iterable, Sequence

from ingot import _native
from ingot._arguments import FilePath, Shapes, byte_view, number, profile_list, require_path
from ingot._calibration import Samples, native_calibration
from ingot._engine import Engine

_STDERR = 2


def _name_list(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def build(
    model: FilePath,
    device: str = "auto",
    precision: str = "fp32",
    signature: str | None = None,
    inputs: str | Iterable[str] | None = None,
    outputs: str | Iterable[str] | None = None,
    shapes: Shapes | Sequence[Shapes] | None = None,
    calibration: Samples | None = None,
    threads: int | None = None,
    *,
    calibration_cache: FilePath | None = None,
    calibration_method: str = "auto",
    percentile: float = 99.99,
    max_error: float | None = None,
    wide_layers: str | Iterable[str] | None = None,
) -> Engine:
    """Compiles a model. On a terminal it shows progress and ends with a summary. Ctrl-C stops it.

    Args:
        model: A SavedModel's folder, a frozen GraphDef (.pb) or an ONNX file.
        device: "auto" (a GPU if one can be used), "cpu", "cuda" or "cuda:N".
        precision: "fp32", "tf32", "fp16", "bf16", "int8" or "fp8". Inputs and outputs keep the model's own types.
        signature: Which of a SavedModel's signatures to compile.
        inputs: The names of the tensors to feed, instead of the model's own inputs.
        outputs: The names of the tensors to fetch, instead of the model's own outputs.
        shapes: Input shapes to tune for, by name, or a list of such sets. They never limit what runs.
        calibration: Typical inputs: an iterable of dicts of arrays, read once; an .npz file; or a folder of .npy or
            .npz files. int8 and fp8 take their ranges from them, and every lower precision is checked on them.
        threads: For the CPU. The default is one for each core.
        calibration_cache: A TensorRT calibration cache, which is read if it exists and is otherwise written.
        calibration_method: "auto", "minmax", "percentile", "entropy" or "mse".
        percentile: For the method "percentile".
        max_error: The relative L2 error allowed against fp32. Layers are widened until it holds; `math.inf` turns
            that off. The default depends on the precision.
        wide_layers: The names of nodes that stay in fp32. `*` stands for any text.
    """
    require_path("the model", model, "export it as a SavedModel or an ONNX file, and pass the path")
    start = time.monotonic()
    engine = Engine(
        _native.build(
            _native.ModelSource(model),
            str(device),
            precision,
            signature,
            _name_list(inputs),
            _name_list(outputs),
            profile_list(shapes),
            [],
            {},
            native_calibration(calibration, calibration_cache, calibration_method, percentile),
            None if max_error is None else number("max_error", max_error),
            _name_list(wide_layers),
            threads or 0,
        )
    )
    if os.isatty(_STDERR):
        print(f"Built {os.fspath(model)} in {time.monotonic() - start:.1f} s\n{engine.summary()}", file=sys.stderr)
    return engine


def load(path: FilePath, device: str = "auto", threads: int | None = None) -> Engine:
    """Opens an engine file, or a SavedModel that `ingot.tftrt` wrote, after verifying its checksums.

    "auto" is the kind of device that it was built for, or else the CPU. On another kind of device the engine is
    compiled again, with one warning to the logger "ingot".
    """
    require_path("the engine file", path, "pass the name of a file that Engine.save or `ingot build` wrote")
    return Engine(_native.load(path, str(device), threads or 0, logging.getLogger("ingot").warning))


def deserialize(data: bytes | bytearray | memoryview, device: str = "auto", threads: int | None = None) -> Engine:
    """As `load`, from an engine file's bytes, which it copies."""
    view = byte_view("the serialized engine", data)
    return Engine(_native.load(view, str(device), threads or 0, logging.getLogger("ingot").warning))
