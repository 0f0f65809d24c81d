"""Saves a model as each library loads it quickest, and gives a call that loads it and runs it once."""

# ruff: noqa: PLC0415 - only the peers that are asked for need to be installed

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cpu_contenders import (
    Arrays,
    Model,
    in_tensorflow,
    on_session,
    onnx_runtime_session,
    openvino_call,
    openvino_network,
    openvino_settings,
)

import ingot


def prepared_and_called(prepare: Callable[[], Callable[[], Any]]) -> Callable[[], Any]:
    def first_answer() -> Any:
        return prepare()()

    return first_answer


@dataclass
class FirstAnswers:
    """It has a method for each library."""

    model: Model
    engine: ingot.Engine
    inputs: Arrays
    precision: str
    threads: int
    folder: Path

    def ingot(self) -> Callable[[], Any]:
        self.engine.save(file := self.folder / "engine")
        return lambda: ingot.load(file, device="cpu", threads=self.threads).run(self.inputs)

    def onnxruntime(self) -> Callable[[], Any]:
        """Its own format, optimized beforehand."""
        file = self.folder / "model.ort"
        onnx_runtime_session(self.model.path, self.threads, optimized_model_filepath=str(file))
        return prepared_and_called(lambda: on_session(onnx_runtime_session(file, self.threads))(self.inputs))

    def openvino(self) -> Callable[[], Any]:
        """Its own format, at these shapes, with its cache of compiled models filled."""
        import openvino

        network, names = openvino_network(self.model, self.inputs)
        openvino.save_model(network, file := self.folder / "model.xml", compress_to_fp16=False)
        core = openvino.Core()
        settings = openvino_settings(self.precision, self.threads) | {"CACHE_DIR": str(self.folder / "cache")}
        core.compile_model(file, "CPU", settings)
        return prepared_and_called(lambda: openvino_call(core.compile_model(file, "CPU", settings), names, self.inputs))

    def tensorflow(self) -> Callable[[], Any]:
        return lambda: (loaded := in_tensorflow(self.model, self.precision, self.threads)) and loaded(self.inputs)()
