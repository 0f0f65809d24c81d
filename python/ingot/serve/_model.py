"""What the server knows of the engine that its replicas run."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ingot import _native
from ingot._arguments import error
from ingot._engine import Engine, TensorInfo
from ingot.serve._options import Options
from ingot.serve._refusals import shown

Array = NDArray[Any]
Tensors = dict[str, Array]

VERSION = "1"


class TypeNames(NamedTuple):
    inference_protocol: str
    tensorflow: str


TYPE_NAMES = {
    "bool": TypeNames("BOOL", "DT_BOOL"),
    "float16": TypeNames("FP16", "DT_HALF"),
    "bfloat16": TypeNames("BF16", "DT_BFLOAT16"),
    "float32": TypeNames("FP32", "DT_FLOAT"),
    "float64": TypeNames("FP64", "DT_DOUBLE"),
    "object": TypeNames("BYTES", "DT_STRING"),
} | {
    name: TypeNames(name.upper(), f"DT_{name.upper()}")
    for bits in (8, 16, 32, 64)
    for name in (f"int{bits}", f"uint{bits}")
}


def sizes_of(tensor: TensorInfo) -> list[int]:
    """Both protocols write a free size as -1."""
    return [size if isinstance(size, int) else -1 for size in tensor.shape]


class Model:
    """It opens the file on the CPU, so that a bad one is refused before Ray starts and no GPU is held here."""

    def __init__(self, options: Options) -> None:
        path = Path(options.path)
        if path.is_dir():
            raise error(f"'{path}'", "it is a folder", "pass an engine file, as `ingot build` writes it")
        other_device: list[str] = []
        engine = Engine(_native.load(path, "cpu", 1, other_device.append))
        self.file = np.asarray(np.memmap(path, np.uint8, "r"))
        self.name = path.stem
        self.signature = options.signature
        self.built_for_gpu = bool(other_device)
        self.has_state = engine.has_state
        self.inputs = {tensor.name: tensor for tensor in engine.inputs}
        self.outputs = {tensor.name: tensor for tensor in engine.outputs}
        self._required = [name for name in self.inputs if name not in engine.optionals]
        _require_plain_tensors(engine)

        rows = engine.row_independence()
        if options.batching == "on" and (self.has_state or not rows.inputs):
            raise error("--batching on", str(rows.obstacle), "leave the option out")
        self.why_no_batches = {"auto": rows.obstacle, "on": None, "off": "--batching is off"}[options.batching]
        self.row_inputs = () if self.why_no_batches else rows.inputs
        self.max_batch_size = options.max_batch_size

    def require_inputs(self, names: Collection[str]) -> None:
        known = f"the model takes {shown(list(self.inputs))}"
        for name in names:
            if name not in self.inputs:
                raise error(f"input {shown(name)}", "the model has no such input", known)
        for name in self._required:
            if name not in names:
                raise error(f"input '{name}'", "it is missing", known)


def _require_plain_tensors(engine: Engine) -> None:
    sequences = engine.sequences
    for tensor in engine.inputs + engine.outputs:
        if tensor.name in sequences or tensor.dtype.name not in TYPE_NAMES:
            kind = "a sequence" if tensor.name in sequences else tensor.dtype.name
            fix = "build the engine with other --input-names or --output-names"
            raise error(f"'{tensor.name}'", f"it is {kind}, which the protocols cannot carry", fix)
