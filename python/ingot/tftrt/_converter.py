import functools
import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ingot import _build
from ingot._arguments import BadValueError, FilePath, OutOfOrderError, error, require_path
from ingot._engine import Engine
from ingot.tftrt import _params
from ingot.tftrt._op import EngineResource
from ingot.tftrt._saving import save_converted
from ingot.tftrt._signature import Signature, type_text

InputFunction = Callable[[], Iterable[object]]

_MOST_TUNED_SHAPES = 8


class TrtGraphConverterV2:
    """Compiles one signature of a SavedModel, whole, into an engine, and saves a SavedModel that runs it.

    The arguments are TF-TRT's. One engine runs every op and every shape, so those about segments, caches, workspaces
    and profiles have no effect. `device` is Ingot's own; "auto" takes a GPU wherever one can be used.
    """

    def __init__(
        self,
        input_saved_model_dir: FilePath | None = None,
        input_saved_model_tags: Iterable[str] | None = None,
        input_saved_model_signature_key: str | None = None,
        use_dynamic_shape: bool | None = None,
        dynamic_shape_profile_strategy: str | None = None,
        max_workspace_size_bytes: int = _params.DEFAULT_TRT_MAX_WORKSPACE_SIZE_BYTES,
        precision_mode: str = _params.TrtPrecisionMode.FP32,
        minimum_segment_size: int = 3,
        maximum_cached_engines: int = 1,
        use_calibration: bool = True,
        allow_build_at_runtime: bool = True,
        conversion_params: _params.TrtConversionParams | None = None,
        *,
        enable_sparse_compute: bool = False,
        device: str = "auto",
    ) -> None:
        require_path("input_saved_model_dir", input_saved_model_dir, "pass the folder of a SavedModel")
        if conversion_params is not None:
            precision_mode, use_calibration = conversion_params.precision_mode, conversion_params.use_calibration
        _params.require_choice("precision_mode", precision_mode, _params.TrtPrecisionMode.supported_precision_modes())
        if use_dynamic_shape and dynamic_shape_profile_strategy is not None:
            strategies = _params.supported_profile_strategies()
            _params.require_choice("dynamic_shape_profile_strategy", dynamic_shape_profile_strategy, strategies)
        self._folder = Path(input_saved_model_dir or "")
        self._tags = input_saved_model_tags
        self._key = input_saved_model_signature_key
        self._precision = precision_mode.lower()
        self._needs_samples = use_calibration and self._precision in ("int8", "fp8")
        self._device = device
        self._engine: Engine | None = None
        self._resource: EngineResource | None = None

    @property
    def engine(self) -> Engine:
        """Ingot's engine, with its accuracy report and its steps."""
        if self._engine is None:
            raise error("the converter", "nothing has been converted yet", "call convert() first", OutOfOrderError)
        return self._engine

    def convert(self, calibration_input_fn: InputFunction | None = None) -> Any:
        """Compiles the engine, and returns a concrete function that runs it.

        INT8 takes its ranges from the samples, and every lower precision is checked on them.
        """
        if self._needs_samples and calibration_input_fn is None:
            cause = f"{self._precision.upper()} needs samples to calibrate on"
            fix = "pass calibration_input_fn, or use_calibration=False for a model that holds its own ranges"
            raise error("convert()", cause, fix, BadValueError)
        if (self._folder / "saved_model.pb").is_file() != self._folder.exists():
            cause = "it is not a SavedModel's folder"
            raise error(f"model '{self._folder}'", cause, "pass the folder that holds saved_model.pb", BadValueError)

        def samples() -> Iterator[dict[str, Any]]:
            yield from self._signature.feeds("calibration_input_fn", calibration_input_fn)

        calibration = None if calibration_input_fn is None else samples()
        engine = _build.build(self._folder, self._device, self._precision, self._key, calibration=calibration)
        if engine.has_state and self._signature.has_others:
            logging.getLogger("ingot").warning(
                "'%s' writes variables. The engine has its own copy, which the model's other signatures do not share.",
                self._signature.key,
            )
        self._engine, self._resource = engine, EngineResource(engine, self._signature, self._device)
        return self._resource.function()

    def build(self, input_fn: InputFunction) -> None:
        """Checks that the model runs on these inputs, and tunes the engine for their shapes. Others still run."""
        engine = self.engine
        seen: list[dict[str, tuple[int, ...]]] = []
        for feed in self._signature.feeds("input_fn", input_fn):
            if (shapes := {name: np.shape(value) for name, value in feed.items()}) not in seen:
                engine.run(feed)
                seen.append(shapes)
        seen.sort(key=lambda shapes: sum(map(math.prod, shapes.values())))
        spread = np.linspace(0, len(seen) - 1, min(len(seen), _MOST_TUNED_SHAPES)).round().astype(int)
        self._engine, self._resource = engine.tuned_for([seen[i] for i in spread]), None

    def summary(
        self, line_length: int = 160, detailed: bool = True, print_fn: Callable[[str], object] | None = None
    ) -> None:
        engine, signature = self.engine, self._signature
        total = signature.op_counts.total()
        headings = ["TRTEngineOP Name", "Device", "# Nodes", "# Inputs", "# Outputs"]
        cells = ["IngotEngine", engine.device, total, len(signature.inputs), len(signature.outputs)]
        heading, row = ("".join(f"{cell:<20}" for cell in line).rstrip() for line in (headings, cells))
        lines = [heading, "=" * line_length, row, ""]
        for role, specs in (("input", signature.inputs), ("output", signature.outputs)):
            lines += [f"\t{role} {name}: {type_text(spec)}" for name, spec in specs.items()]
        if detailed:
            own = [line for line in engine.summary().splitlines() if not line.startswith(("input ", "output "))]
            lines += ["", *(f"\t{line}" for line in own), ""]
            lines += [f"\t- {op}: {count}x" for op, count in sorted(signature.op_counts.items())]
        lines += ["", "=" * line_length, "[*] Total number of TensorRT engines: 1"]
        lines.append(f"[*] % of OPs Converted: 100.00% [{total}/{total}]")
        for line in lines:
            (print_fn or print)(line)

    def save(
        self, output_saved_model_dir: FilePath, save_gpu_specific_engines: bool = True, options: object = None
    ) -> None:
        """Writes a SavedModel whose converted signature runs the engine. All else in the model stays as it was."""
        engine, signature = self.engine, self._signature
        require_path("output_saved_model_dir", output_saved_model_dir, "pass the folder to write")
        self._resource = self._resource or EngineResource(engine, signature, self._device)
        save_converted(self._folder, self._resource, os.fspath(output_saved_model_dir), options)

    @functools.cached_property
    def _signature(self) -> Signature:
        return Signature(self._folder, self._tags, self._key)
