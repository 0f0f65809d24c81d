"""TensorRT's enumerations, with its numbers wherever scripts use them as bits."""

import enum
from typing import Any

import numpy as np

from ingot._arguments import error
from ingot._arrays import numpy_dtype


class _Enum(enum.IntEnum):
    """As in TensorRT, a member prints as its name, and is true even if its number is 0."""

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def __bool__(self) -> bool:
        return True


class DataType(_Enum):
    FLOAT, HALF, INT8, INT32, BOOL, UINT8, FP8, BF16, INT64, INT4 = range(10)
    # TensorRT has none of these.
    DOUBLE, INT16, UINT16, UINT32, UINT64 = range(100, 105)

    @property
    def itemsize(self) -> int:
        return numpy_dtype(type_name(self)).itemsize


_NUMPY_NAMES = {"FLOAT": "float32", "HALF": "float16", "DOUBLE": "float64", "BF16": "bfloat16", "FP8": "float8_e4m3fn"}


def type_name(dtype: DataType) -> str:
    return _NUMPY_NAMES.get(dtype.name, dtype.name.lower())


def data_type(tensor: str, name: str) -> DataType:
    for dtype in DataType:
        if type_name(dtype) == name:
            return dtype
    raise error(f"tensor '{tensor}'", f"TensorRT's API has no buffers of {name}", "use ingot.load() and engine.run()")


def nptype(trt_type: DataType) -> type[np.generic]:
    scalar: Any = numpy_dtype(type_name(trt_type)).type
    return scalar  # type: ignore[no-any-return]


class Severity(_Enum):
    INTERNAL_ERROR, ERROR, WARNING, INFO, VERBOSE = range(5)


class BuilderFlag(_Enum):
    FP16, INT8, DEBUG, GPU_FALLBACK, REFIT, DISABLE_TIMING_CACHE, TF32, SPARSE_WEIGHTS, SAFETY_SCOPE = range(9)
    OBEY_PRECISION_CONSTRAINTS, PREFER_PRECISION_CONSTRAINTS, DIRECT_IO, REJECT_EMPTY_ALGORITHMS = range(9, 13)
    VERSION_COMPATIBLE, EXCLUDE_LEAN_RUNTIME, FP8, ERROR_ON_TIMING_CACHE_MISS, BF16 = range(13, 18)
    DISABLE_COMPILATION_CACHE, STRIP_PLAN, REFIT_IDENTICAL, WEIGHT_STREAMING, INT4 = range(18, 23)
    STRICT_TYPES, ENABLE_TACTIC_HEURISTIC = 30, 31


class NetworkDefinitionCreationFlag(_Enum):
    EXPLICIT_BATCH, STRONGLY_TYPED, EXPLICIT_PRECISION = range(3)


class OnnxParserFlag(_Enum):
    NATIVE_INSTANCENORM = 0


class ErrorCode(_Enum):
    SUCCESS, INTERNAL_ERROR, MEM_ALLOC_FAILED, MODEL_DESERIALIZE_FAILED, INVALID_VALUE, INVALID_GRAPH = range(6)


class MemoryPoolType(_Enum):
    WORKSPACE, DLA_MANAGED_SRAM, DLA_LOCAL_DRAM, DLA_GLOBAL_DRAM, TACTIC_DRAM, TACTIC_SHARED_MEMORY = range(6)


class TacticSource(_Enum):
    CUBLAS, CUBLAS_LT, CUDNN, EDGE_MASK_CONVOLUTIONS, JIT_CONVOLUTIONS = range(5)


class ProfilingVerbosity(_Enum):
    LAYER_NAMES_ONLY, NONE, DETAILED = range(3)
    DEFAULT, VERBOSE = 0, 2


class HardwareCompatibilityLevel(_Enum):
    NONE, AMPERE_PLUS, SAME_COMPUTE_CAPABILITY = range(3)


class PreviewFeature(_Enum):
    PROFILE_SHARING_0806, FASTER_DYNAMIC_SHAPES_0805, DISABLE_EXTERNAL_TACTIC_SOURCES_FOR_CORE_0805 = range(3)


class DeviceType(_Enum):
    GPU, DLA = range(2)


class CalibrationAlgoType(_Enum):
    LEGACY_CALIBRATION, ENTROPY_CALIBRATION, ENTROPY_CALIBRATION_2, MINMAX_CALIBRATION = range(4)


class TensorIOMode(_Enum):
    NONE, INPUT, OUTPUT = range(3)


class TensorLocation(_Enum):
    DEVICE, HOST = range(2)


class TensorFormat(_Enum):
    LINEAR = 0


class LayerInformationFormat(_Enum):
    ONELINE, JSON = range(2)


class LayerType(_Enum):
    CONVOLUTION, CAST, ACTIVATION, POOLING, SOFTMAX, DECONVOLUTION, CONCATENATION, ELEMENTWISE, UNARY = range(9)
    SHUFFLE, REDUCE, TOPK, GATHER, MATRIX_MULTIPLY, CONSTANT, IDENTITY, SLICE, SHAPE, RESIZE = range(9, 19)
    SCALE, NORMALIZATION, QUANTIZE, DEQUANTIZE, PLUGIN = range(19, 24)


_OPS_BY_LAYER_TYPE = {
    LayerType.CONVOLUTION: "Conv",
    LayerType.CAST: "Cast",
    LayerType.ACTIVATION: "Relu LeakyRelu Sigmoid HardSigmoid Tanh Elu Selu Softplus Clip Gelu",
    LayerType.POOLING: "MaxPool AveragePool",
    LayerType.SOFTMAX: "Softmax",
    LayerType.DECONVOLUTION: "ConvTranspose",
    LayerType.CONCATENATION: "Concat",
    LayerType.ELEMENTWISE: "Add Sub Mul Div Pow Min Max Sum And Or Xor Equal Less Greater",
    LayerType.UNARY: "Exp Log Sqrt Reciprocal Abs Neg Sin Cos Erf Floor Ceil Round Not",
    LayerType.SHUFFLE: "Reshape Transpose Flatten Squeeze Unsqueeze",
    LayerType.REDUCE: "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd GlobalAveragePool GlobalMaxPool",
    LayerType.TOPK: "TopK ArgMax ArgMin",
    LayerType.GATHER: "Gather GatherElements GatherND",
    LayerType.MATRIX_MULTIPLY: "MatMul Gemm",
    LayerType.CONSTANT: "Constant",
    LayerType.IDENTITY: "Identity Dropout",
    LayerType.SLICE: "Slice Split Pad Expand Tile",
    LayerType.SHAPE: "Shape",
    LayerType.RESIZE: "Resize Upsample",
    LayerType.SCALE: "BatchNormalization",
    LayerType.NORMALIZATION: "LayerNormalization InstanceNormalization GroupNormalization",
    LayerType.QUANTIZE: "QuantizeLinear",
    LayerType.DEQUANTIZE: "DequantizeLinear",
}


def layer_type(op: str) -> LayerType:
    return next((kind for kind, ops in _OPS_BY_LAYER_TYPE.items() if op in ops.split()), LayerType.PLUGIN)
