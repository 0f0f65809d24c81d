import tempfile
from pathlib import Path

from ingot import _native
from ingot._arguments import byte_view, error
from ingot._calibration import native_calibration
from ingot.tensorrt._basics import IHostMemory, ILogger, Scoped
from ingot.tensorrt._calibrators import IInt8Calibrator, batches_of, cache_of_ranges
from ingot.tensorrt._config import IBuilderConfig, IOptimizationProfile
from ingot.tensorrt._engine import ICudaEngine, chosen_device
from ingot.tensorrt._enums import (
    BuilderFlag,
    CalibrationAlgoType,
    DataType,
    DeviceType,
    NetworkDefinitionCreationFlag,
    type_name,
)
from ingot.tensorrt._network import INetworkDefinition

_FLOAT_PRECISIONS = {DataType.FLOAT: "fp32", DataType.HALF: "fp16", DataType.BF16: "bf16"}


def _precision(network: INetworkDefinition, config: IBuilderConfig, device: str) -> str:
    """Flags only permit a type, and the lowest is taken. The CPU would merely imitate TF32's rounding."""
    if not network.flags >> NetworkDefinitionCreationFlag.STRONGLY_TYPED & 1:
        for flag in (BuilderFlag.INT8, BuilderFlag.FP16, BuilderFlag.BF16):
            if config.get_flag(flag):
                return flag.name.lower()
    return "tf32" if config.get_flag(BuilderFlag.TF32) and device != "cpu" else "fp32"


def _wide_layers(network: INetworkDefinition, precision: str) -> list[str]:
    return [
        layer._node.source
        for layer in network
        if layer._node.computes
        and any(
            kind and _FLOAT_PRECISIONS.get(kind, precision) != precision
            for kind in (layer.precision, layer._output_type)
        )
    ]


def _io_types(network: INetworkDefinition) -> dict[str, str]:
    types = {}
    for tensor in network._inputs + network._outputs:
        if tensor._dtype is None or type_name(tensor._dtype) == tensor._described().dtype:
            continue
        if tensor._dtype in (DataType.INT8, DataType.FP8):
            raise error(f"tensor '{tensor.name}'", "Ingot takes and gives no scaled 8-bit buffers", "use trt.float16")
        types[tensor.name] = type_name(tensor._dtype)
    return types


def _fixed_shapes(network: INetworkDefinition) -> dict[str, list[int]]:
    return {x.name: list(x._shape) for x in network._inputs if x._shape is not None and -1 not in x._shape}


def _ranges(network: INetworkDefinition, config: IBuilderConfig) -> list[_native.ShapeRange]:
    fixed = _fixed_shapes(network)
    return [profile._range(fixed) for profile in config._profiles or ([IOptimizationProfile()] if fixed else [])]


def _calibration(network: INetworkDefinition, config: IBuilderConfig, device: str, cache: Path) -> _native.Calibration:
    calibrator, samples = config.int8_calibrator, None
    known = calibrator.read_calibration_cache() if calibrator else cache_of_ranges(list(network._tensors.values()))
    if known:
        cache.write_bytes(byte_view("the calibration cache", known).data)
    elif calibrator:
        profile = config._calibration_profile or next(iter(config._profiles), IOptimizationProfile())
        samples = batches_of(calibrator, network._inputs, profile._range({}).opt, device)
    is_minmax = calibrator and calibrator.get_algorithm() == CalibrationAlgoType.MINMAX_CALIBRATION
    return native_calibration(samples, cache if known or calibrator else None, "minmax" if is_minmax else "auto", 100)


class Builder(Scoped):
    """`device` is Ingot's own argument. "auto" is the current GPU, or else the CPU."""

    platform_has_tf32 = platform_has_fast_fp16 = platform_has_fast_int8 = True
    num_DLA_cores = 0

    def __init__(self, logger: ILogger, *, device: str = "auto") -> None:
        self.logger = logger
        self._device = device
        # Before there were configs, scripts set these.
        self.max_batch_size = 1
        self.max_workspace_size = 0
        self.fp16_mode = self.int8_mode = self.strict_type_constraints = False
        self.int8_calibrator: IInt8Calibrator | None = None

    def create_network(self, flags: int = 0) -> INetworkDefinition:
        return INetworkDefinition(int(flags))

    def create_builder_config(self) -> IBuilderConfig:
        return IBuilderConfig()

    def create_optimization_profile(self) -> IOptimizationProfile:
        return IOptimizationProfile()

    def build_engine_with_config(self, network: INetworkDefinition, config: IBuilderConfig) -> ICudaEngine | None:
        """On failure it logs the cause and returns None."""
        try:
            engine = self._build(network, config)
        except _native.Error as failure:
            self.logger.log(ILogger.ERROR, str(failure))
            return None
        self.logger.log(ILogger.INFO, engine.summary())
        return ICudaEngine(engine, self.logger)

    build_engine = build_engine_with_config

    def build_serialized_network(self, network: INetworkDefinition, config: IBuilderConfig) -> IHostMemory | None:
        engine = self.build_engine_with_config(network, config)
        return None if engine is None else engine.serialize()

    def build_cuda_engine(self, network: INetworkDefinition) -> ICudaEngine | None:
        config = IBuilderConfig()
        config.flags |= bool(self.fp16_mode) << BuilderFlag.FP16 | bool(self.int8_mode) << BuilderFlag.INT8
        config.int8_calibrator = self.int8_calibrator
        return self.build_engine_with_config(network, config)

    def _build(self, network: INetworkDefinition, config: IBuilderConfig) -> _native.Engine:
        if network._source is None or not network._outputs:
            raise error("the network", "it has no outputs", "parse a model first, and check that parse() gave True")
        if config.default_device_type == DeviceType.DLA and not config.get_flag(BuilderFlag.GPU_FALLBACK):
            raise error("default_device_type", "Ingot has no DLA backend", "use DeviceType.GPU, or set GPU_FALLBACK")
        device = chosen_device(self._device)
        precision = _precision(network, config, device)
        with tempfile.TemporaryDirectory(prefix="ingot-") as folder:
            cache = Path(folder) / "calibration.cache"
            calibration = native_calibration(None, None, "auto", 100)
            if precision == "int8":
                calibration = _calibration(network, config, device, cache)
            had_cache = cache.exists()
            engine = _native.build(
                network._source,
                device,
                precision,
                None,
                [],
                network._chosen_outputs,
                [],
                _ranges(network, config),
                _io_types(network),
                calibration,
                None,
                _wide_layers(network, precision),
                0,
            )
            if config.int8_calibrator and cache.exists() and not had_cache:
                config.int8_calibrator.write_calibration_cache(memoryview(cache.read_bytes()))
        return engine
