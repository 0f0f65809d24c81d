"""Puts an engine into TensorFlow, through the op IngotEngine."""

import shutil
import tempfile
import uuid
import weakref
from pathlib import Path
from typing import Any
from urllib.parse import quote

import tensorflow as tf

from ingot._engine import Engine
from ingot.tftrt._signature import Signature

_library = tf.load_op_library(str(Path(__file__).parents[1] / "lib" / "libingot_tf_op.so"))


class EngineResource(tf.saved_model.experimental.TrackableResource):  # type: ignore[misc]
    """The engine's file as an asset. TensorFlow initializes resources as it loads a model, which loads the engine."""

    def __init__(self, engine: Engine, signature: Signature, device: str) -> None:
        super().__init__(device="CPU")
        self.signature = signature
        folder = tempfile.mkdtemp(prefix="ingot-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = Path(folder) / f"{quote(signature.key, safe='')}.ingot"
        engine.save(self.path)
        self._asset = self._track_trackable(tf.saved_model.Asset(str(self.path)), "file")
        self._id = uuid.uuid4().hex
        self._engine_device = device

    def function(self) -> Any:
        """A concrete function with the signature's inputs and outputs. It keeps the file alive."""
        specs = self.signature.inputs

        def run_engine(*tensors: tf.Tensor) -> dict[str, tf.Tensor]:
            return self.call_node(self._asset.asset_path, dict(zip(specs, tensors, strict=True)))

        traced = tf.function(run_engine, input_signature=list(specs.values()), autograph=False).get_concrete_function()
        traced.ingot_resource = self
        return traced

    def call_node(self, path: tf.Tensor, inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """The path is read only if the engine is not loaded yet."""
        results = dict(zip(self.signature.outputs, self._node(path, inputs, self.signature.outputs), strict=True))
        for name, result in results.items():
            result.set_shape(self.signature.outputs[name].shape)
        return results

    def load_node(self, path: tf.Tensor) -> None:
        self._node(path, {}, {})

    def _create_resource(self) -> tf.Tensor:
        # Nothing reads a handle: the op finds the engine by its id.
        return tf.constant(0)

    def _initialize(self) -> None:
        self.load_node(self._asset.asset_path)

    def _node(self, path: tf.Tensor, inputs: dict[str, tf.Tensor], outputs: dict[str, tf.TensorSpec]) -> Any:
        return _library.ingot_engine(
            path,
            list(inputs.values()),
            output_types=[spec.dtype for spec in outputs.values()],
            input_names=list(inputs),
            output_names=list(outputs),
            engine_id=self._id,
            engine_device=self._engine_device,
        )
