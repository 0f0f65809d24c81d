"""A network is a parsed ONNX model, with the changes that a script asks for."""

import os
from collections.abc import Iterator, Sequence
from typing import NoReturn

from ingot import _native
from ingot._arguments import FilePath, byte_view, error
from ingot.tensorrt._basics import Dims, ILogger, Scoped, declared_dims
from ingot.tensorrt._enums import DataType, ErrorCode, OnnxParserFlag, data_type, layer_type


class ITensor:
    """Setting `dtype` of an input or output changes its buffer's type. Setting `shape` fixes an input's free sizes."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._info: _native.TensorInfo | None = None
        self._shape: Dims | None = None
        self._dtype: DataType | None = None
        self.dynamic_range: tuple[float, float] | None = None

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        if name != self._name:
            raise error(f"tensor '{self._name}'", "it cannot be renamed", "rename it in the ONNX file")

    @property
    def shape(self) -> Dims:
        return declared_dims(self._described().shape if self._shape is None else self._shape)

    @shape.setter
    def shape(self, shape: Sequence[int]) -> None:
        self._shape = Dims(shape)

    @property
    def dtype(self) -> DataType:
        return self._dtype or (data_type(self._name, self._info.dtype) if self._info else DataType.FLOAT)

    @dtype.setter
    def dtype(self, dtype: DataType) -> None:
        self._dtype = dtype

    def set_dynamic_range(self, min: float, max: float) -> bool:
        self.dynamic_range = (min, max)
        return True

    def _described(self) -> _native.TensorInfo:
        if self._info is None:
            raise error(f"tensor '{self._name}'", "only inputs and outputs show their shapes", "mark it as an output")
        return self._info


class ILayer:
    """One node of the ONNX graph. A float `precision` other than the engine's keeps it in float32."""

    def __init__(self, node: _native.NodeInfo, outputs: list[ITensor]) -> None:
        self._node = node
        self._outputs = outputs
        self.name = node.name or node.source
        self.type = layer_type(node.op)
        self.num_outputs = len(outputs)
        self.precision: DataType | None = None
        self._output_type: DataType | None = None

    @property
    def precision_is_set(self) -> bool:
        return self.precision is not None

    def reset_precision(self) -> None:
        self.precision = None

    def get_output(self, index: int) -> ITensor:
        return self._outputs[index]

    def get_output_type(self, index: int) -> DataType:
        return self._output_type or self._outputs[index].dtype

    def set_output_type(self, index: int, dtype: DataType) -> None:
        self._output_type = dtype


class INetworkDefinition(Scoped):
    has_implicit_batch_dimension = False

    def __init__(self, flags: int) -> None:
        self.name = "Unnamed Network 0"
        self.flags = flags
        self._source: _native.ModelSource | None = None
        self._tensors: dict[str, ITensor] = {}
        self._inputs: list[ITensor] = []
        self._outputs: list[ITensor] = []
        self._layers: list[ILayer] = []
        self._chosen_outputs: list[str] = []

    @property
    def num_inputs(self) -> int:
        return len(self._inputs)

    @property
    def num_outputs(self) -> int:
        return len(self._outputs)

    @property
    def num_layers(self) -> int:
        return len(self._layers)

    def get_input(self, index: int) -> ITensor:
        return self._inputs[index]

    def get_output(self, index: int) -> ITensor:
        return self._outputs[index]

    def get_layer(self, index: int) -> ILayer:
        return self._layers[index]

    __getitem__ = get_layer

    def __iter__(self) -> Iterator[ILayer]:
        return iter(self._layers)

    def __len__(self) -> int:
        return len(self._layers)

    def __bool__(self) -> bool:
        return True

    def mark_output(self, tensor: ITensor) -> None:
        if tensor not in self._outputs and self._source is not None:
            names = [output.name for output in (*self._outputs, tensor)]
            self._outputs = self._described(_native.describe_model(self._source, names).outputs)
            self._chosen_outputs = names

    def unmark_output(self, tensor: ITensor) -> None:
        self._outputs = [output for output in self._outputs if output is not tensor]
        self._chosen_outputs = [output.name for output in self._outputs]

    def __getattr__(self, name: str) -> NoReturn:
        reason = ": Ingot takes networks from ONNX files, and not layer by layer" if name.startswith("add_") else ""
        raise AttributeError(f"a network has no '{name}'{reason}")

    def _parse(self, source: _native.ModelSource) -> None:
        model = _native.describe_model(source, [])
        self._source, self._tensors, self._chosen_outputs = source, {}, []
        self._inputs, self._outputs = self._described(model.inputs), self._described(model.outputs)
        self._layers = [ILayer(node, [self._tensor(name) for name in node.outputs if name]) for node in model.nodes]

    def _tensor(self, name: str) -> ITensor:
        return self._tensors.setdefault(name, ITensor(name))

    def _described(self, infos: list[_native.TensorInfo]) -> list[ITensor]:
        for info in infos:
            self._tensor(info.name)._info = info
        return [self._tensors[info.name] for info in infos]


class ParserError:
    def __init__(self, text: str) -> None:
        self._text = text

    def code(self) -> ErrorCode:
        return ErrorCode.INVALID_GRAPH

    def desc(self) -> str:
        return self._text

    def node(self) -> int:
        """The text names the node."""
        return -1

    __str__ = __repr__ = desc


class OnnxParser(Scoped):
    def __init__(self, network: INetworkDefinition, logger: ILogger) -> None:
        self._network = network
        self._logger = logger
        self._errors: list[ParserError] = []

    def parse(self, model: bytes, path: FilePath | None = None) -> bool:
        """External weights lie beside `path`, or else in the working folder."""
        name = os.fspath(path or "the ONNX model")
        return self._parse(_native.ModelSource(name, byte_view("the ONNX model", model)))

    def parse_from_file(self, model: FilePath) -> bool:
        source = _native.ModelSource(model)
        source.is_onnx = True
        return self._parse(source)

    @property
    def num_errors(self) -> int:
        return len(self._errors)

    def get_error(self, index: int) -> ParserError:
        return self._errors[index]

    def clear_errors(self) -> None:
        self._errors.clear()

    def supports_operator(self, op_name: str) -> bool:
        return op_name in _native.supported_ops()["ONNX"]

    def set_flag(self, flag: OnnxParserFlag) -> None:
        """It has no effect."""

    clear_flag = set_flag

    def _parse(self, source: _native.ModelSource) -> bool:
        try:
            self._network._parse(source)
        except _native.Error as failure:
            self._errors.append(ParserError(str(failure)))
            self._logger.log(ILogger.ERROR, str(failure))
            return False
        return True
