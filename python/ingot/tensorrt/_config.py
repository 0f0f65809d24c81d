"""What a script says about a build. Only flags, profiles and the calibrator have an effect."""

from collections.abc import Sequence

from ingot import _native
from ingot.tensorrt._basics import Dims, IHostMemory, Scoped
from ingot.tensorrt._calibrators import IInt8Calibrator
from ingot.tensorrt._enums import (
    BuilderFlag,
    DeviceType,
    HardwareCompatibilityLevel,
    MemoryPoolType,
    PreviewFeature,
    ProfilingVerbosity,
)


class IOptimizationProfile:
    def __init__(self) -> None:
        self._shapes: dict[str, list[Dims]] = {}
        self._values: dict[str, list[list[int]]] = {}

    def set_shape(self, input: str, min: Sequence[int], opt: Sequence[int], max: Sequence[int]) -> None:
        self._shapes[input] = [Dims(min), Dims(opt), Dims(max)]

    def get_shape(self, input: str) -> list[Dims]:
        return self._shapes.get(input, [])

    def set_shape_input(self, input: str, min: Sequence[int], opt: Sequence[int], max: Sequence[int]) -> None:
        """It has no effect: an engine reads such values when it runs."""
        self._values[input] = [list(min), list(opt), list(max)]

    def get_shape_input(self, input: str) -> list[list[int]]:
        return self._values.get(input, [])

    def _range(self, fixed: dict[str, list[int]]) -> _native.ShapeRange:
        return _native.ShapeRange(*(fixed | {name: list(s[i]) for name, s in self._shapes.items()} for i in range(3)))


class ITimingCache(Scoped):
    """Ingot keeps its timings in a cache of its own, so this only hands back what it was given."""

    def __init__(self, serialized: bytes) -> None:
        self._serialized = IHostMemory(serialized)

    def serialize(self) -> IHostMemory:
        return self._serialized

    def combine(self, input_cache: "ITimingCache", ignore_mismatch: bool) -> bool:
        return True


class IBuilderConfig(Scoped):
    def __init__(self) -> None:
        self.flags = 1 << BuilderFlag.TF32
        self.int8_calibrator: IInt8Calibrator | None = None
        self.max_workspace_size = 1 << 30
        self.builder_optimization_level = 3
        self.avg_timing_iterations = 1
        self.max_aux_streams = -1
        self.profiling_verbosity = ProfilingVerbosity.LAYER_NAMES_ONLY
        self.hardware_compatibility_level = HardwareCompatibilityLevel.NONE
        self.default_device_type = DeviceType.GPU
        self._profiles: list[IOptimizationProfile] = []
        self._calibration_profile: IOptimizationProfile | None = None
        self._pool_limits: dict[MemoryPoolType, int] = {}
        self._timing_cache = ITimingCache(b"")
        self._tactic_sources = 0

    def set_flag(self, flag: BuilderFlag) -> None:
        self.flags |= 1 << flag

    def clear_flag(self, flag: BuilderFlag) -> None:
        self.flags &= ~(1 << flag)

    def get_flag(self, flag: BuilderFlag) -> bool:
        return bool(self.flags >> flag & 1)

    def add_optimization_profile(self, profile: IOptimizationProfile) -> int:
        self._profiles.append(profile)
        return len(self._profiles) - 1

    @property
    def num_optimization_profiles(self) -> int:
        return len(self._profiles)

    def set_calibration_profile(self, profile: IOptimizationProfile) -> bool:
        self._calibration_profile = profile
        return True

    def get_calibration_profile(self) -> IOptimizationProfile | None:
        return self._calibration_profile

    def set_memory_pool_limit(self, pool: MemoryPoolType, pool_size: int) -> None:
        self._pool_limits[pool] = pool_size

    def get_memory_pool_limit(self, pool: MemoryPoolType) -> int:
        return self._pool_limits.get(pool, self.max_workspace_size)

    def create_timing_cache(self, serialized_timing_cache: bytes) -> ITimingCache:
        return ITimingCache(serialized_timing_cache)

    def set_timing_cache(self, cache: ITimingCache, ignore_mismatch: bool) -> bool:
        self._timing_cache = cache
        return True

    def get_timing_cache(self) -> ITimingCache:
        return self._timing_cache

    def set_tactic_sources(self, tactic_sources: int) -> bool:
        self._tactic_sources = tactic_sources
        return True

    def get_tactic_sources(self) -> int:
        return self._tactic_sources

    def set_preview_feature(self, feature: PreviewFeature, enable: bool) -> None:
        pass
