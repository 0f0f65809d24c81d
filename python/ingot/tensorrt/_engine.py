"""The runtime and the engine, in both the binding style of TensorRT 8 and the named style."""

import json
from collections.abc import Iterator

from ingot import _native
from ingot._arguments import byte_view, error
from ingot.tensorrt._basics import Dims, IHostMemory, ILogger, Scoped
from ingot.tensorrt._context import IExecutionContext
from ingot.tensorrt._enums import (
    DataType,
    LayerInformationFormat,
    TensorFormat,
    TensorIOMode,
    TensorLocation,
    data_type,
)
from ingot.tensorrt._tensors import Tensors


def chosen_device(device: str) -> str:
    """A script's addresses are on the GPU if there is one, whatever device its engine was built for."""
    return _native.current_device() if device == "auto" else device


class EngineInspector(Scoped):
    def __init__(self, engine: _native.Engine) -> None:
        self._layers = [
            {"Name": step.source, "LayerType": "+".join(step.ops), "TacticName": step.tactic} for step in engine.steps()
        ]
        self._bindings = [tensor.name for tensor in engine.inputs + engine.outputs]
        self.execution_context: IExecutionContext | None = None

    def get_layer_information(self, layer_index: int, format: LayerInformationFormat) -> str:
        layer = self._layers[layer_index]
        if format == LayerInformationFormat.JSON:
            return json.dumps(layer)
        return ", ".join(f"{key}: {value}" for key, value in layer.items())

    def get_engine_information(self, format: LayerInformationFormat) -> str:
        if format == LayerInformationFormat.JSON:
            return json.dumps({"Layers": self._layers, "Bindings": self._bindings})
        return "\n".join(self.get_layer_information(i, format) for i in range(len(self._layers)))


class ICudaEngine(Scoped):
    name = "Unnamed Network 0"
    max_batch_size = 1
    has_implicit_batch_dimension = refittable = False
    device_memory_size = device_memory_size_v2 = 0  # Each context brings its own.

    def __init__(self, engine: _native.Engine, logger: ILogger) -> None:
        self._engine = engine
        self._logger = logger
        self._tensors = Tensors(engine)
        self.device = engine.device
        """Ingot's own: "cuda:N", or "cpu", where addresses are the host's."""
        self.num_io_tensors = len(self._tensors.names)
        self.num_optimization_profiles = len(self._tensors.ranges)
        self.num_bindings = self.num_io_tensors * self.num_optimization_profiles

    @property
    def num_layers(self) -> int:
        return len(self._engine.steps())

    def serialize(self) -> IHostMemory:
        return IHostMemory(self._engine.serialize())

    def create_execution_context(self, strategy: object = None) -> IExecutionContext:
        return IExecutionContext(self)

    create_execution_context_without_device_memory = create_execution_context

    def create_engine_inspector(self) -> EngineInspector:
        return EngineInspector(self._engine)

    def __len__(self) -> int:
        return self.num_bindings

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors.names)

    def __getitem__(self, key: int | str) -> int | str:
        return self.get_binding_index(key) if isinstance(key, str) else self.get_binding_name(key)

    def get_tensor_name(self, index: int) -> str:
        return self._tensors.name_of(index)

    def get_tensor_mode(self, name: int | str) -> TensorIOMode:
        if isinstance(name, str) and name not in self._tensors.infos:
            return TensorIOMode.NONE
        return TensorIOMode.INPUT if self.binding_is_input(name) else TensorIOMode.OUTPUT

    def get_tensor_dtype(self, name: int | str) -> DataType:
        tensor = self._tensors.infos[self._tensors.name_of(name)]
        return data_type(tensor.name, "sequences" if tensor.is_sequence else tensor.dtype)

    def get_tensor_shape(self, name: int | str) -> Dims:
        return Dims(self._tensors.shapes[self._tensors.name_of(name)])

    def get_tensor_profile_shape(self, name: int | str, profile_index: int) -> list[Dims]:
        bounds, name = self._tensors.range_of(profile_index), self._tensors.name_of(name)
        corners = (bounds.min, bounds.opt, bounds.max)
        return [Dims((shapes if name in shapes else self._engine.output_shapes(shapes))[name]) for shapes in corners]

    def get_tensor_location(self, name: int | str) -> TensorLocation:
        return TensorLocation.HOST if self.device == "cpu" else TensorLocation.DEVICE

    def get_tensor_format(self, name: int | str, profile_index: int = 0) -> TensorFormat:
        return TensorFormat.LINEAR

    def is_shape_inference_io(self, name: int | str) -> bool:
        """A tensor that holds sizes is a buffer like any other."""
        return False

    def get_binding_name(self, index: int) -> str:
        profile = index // self.num_io_tensors
        return self._tensors.name_of(index) + (f" [profile {profile}]" if profile > 0 else "")

    def get_binding_index(self, name: str) -> int:
        return next((i for i in range(self.num_bindings) if self.get_binding_name(i) == name), -1)

    def binding_is_input(self, binding: int | str) -> bool:
        if isinstance(binding, str):
            return self._tensors.name_of(binding) in self._tensors.inputs
        self._tensors.name_of(binding)
        return binding % self.num_io_tensors < len(self._tensors.inputs)

    def get_profile_shape(self, profile_index: int, binding: int | str) -> list[Dims]:
        return self.get_tensor_profile_shape(binding, profile_index)

    get_binding_dtype = get_tensor_dtype
    get_binding_shape = get_tensor_shape
    get_binding_format = get_tensor_format
    get_location = get_tensor_location
    is_shape_binding = is_shape_inference_io


class Runtime(Scoped):
    """`device` is Ingot's own argument. "auto" is the current GPU, or else the CPU."""

    num_DLA_cores = 0

    def __init__(self, logger: ILogger, *, device: str = "auto") -> None:
        self.logger = logger
        self._device = device

    def deserialize_cuda_engine(self, serialized_engine: bytes, plugin_factory: None = None) -> ICudaEngine:
        """Raises ingot.Error with the cause, where TensorRT would return None."""
        if plugin_factory is not None:
            raise error("plugin_factory", "Ingot cannot load TensorRT's plugins", "pass None")
        data = byte_view("the serialized engine", serialized_engine)
        engine = _native.load(data, chosen_device(self._device), 0, lambda line: self.logger.log(ILogger.WARNING, line))
        return ICudaEngine(engine, self.logger)
