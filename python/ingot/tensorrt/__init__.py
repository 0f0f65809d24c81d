"""TensorRT's Python module, over Ingot: `from ingot import tensorrt as trt`.

Addresses are the GPU's, or the host's on a machine without one. docs/migrating.md has the details.
"""

import builtins

from ingot.tensorrt._basics import Dims, IHostMemory, ILogger, Logger, volume
from ingot.tensorrt._builder import Builder
from ingot.tensorrt._calibrators import (
    IInt8Calibrator,
    IInt8EntropyCalibrator,
    IInt8EntropyCalibrator2,
    IInt8LegacyCalibrator,
    IInt8MinMaxCalibrator,
)
from ingot.tensorrt._config import IBuilderConfig, IOptimizationProfile, ITimingCache
from ingot.tensorrt._context import IExecutionContext, IOutputAllocator
from ingot.tensorrt._engine import EngineInspector, ICudaEngine, Runtime
from ingot.tensorrt._enums import (
    BuilderFlag,
    CalibrationAlgoType,
    DataType,
    DeviceType,
    ErrorCode,
    HardwareCompatibilityLevel,
    LayerInformationFormat,
    LayerType,
    MemoryPoolType,
    NetworkDefinitionCreationFlag,
    OnnxParserFlag,
    PreviewFeature,
    ProfilingVerbosity,
    TacticSource,
    TensorFormat,
    TensorIOMode,
    TensorLocation,
    nptype,
)
from ingot.tensorrt._network import ILayer, INetworkDefinition, ITensor, OnnxParser, ParserError

# Scripts choose their calls by this, and those of every release work.
__version__ = "10.16.0"

Dims2 = Dims3 = Dims4 = Dims

float32, float16, bfloat16, fp8 = DataType.FLOAT, DataType.HALF, DataType.BF16, DataType.FP8
int4, int8, int32, int64, uint8 = DataType.INT4, DataType.INT8, DataType.INT32, DataType.INT64, DataType.UINT8
bool = DataType.BOOL


def init_libnvinfer_plugins(logger: ILogger | None, namespace: str) -> builtins.bool:
    """There is nothing to register. A model that needs a plugin fails to parse, with the op's name."""
    return True
