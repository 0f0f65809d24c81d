from typing import NamedTuple

from ingot._arguments import BadValueError, error

DEFAULT_TRT_MAX_WORKSPACE_SIZE_BYTES = 1 << 30

PROFILE_STRATEGY_RANGE = "Range"
PROFILE_STRATEGY_OPTIMAL = "Optimal"
PROFILE_STRATEGY_RANGE_OPTIMAL = "Range+Optimal"
PROFILE_STRATEGY_IMPLICIT_BATCH_MODE_COMPATIBLE = "ImplicitBatchModeCompatible"


def supported_profile_strategies() -> list[str]:
    return [
        PROFILE_STRATEGY_RANGE,
        PROFILE_STRATEGY_OPTIMAL,
        PROFILE_STRATEGY_RANGE_OPTIMAL,
        PROFILE_STRATEGY_IMPLICIT_BATCH_MODE_COMPATIBLE,
    ]


class TrtPrecisionMode:
    FP32 = "FP32"
    FP16 = "FP16"
    INT8 = "INT8"
    # TF-TRT did not have these.
    TF32 = "TF32"
    BF16 = "BF16"
    FP8 = "FP8"

    @classmethod
    def supported_precision_modes(cls) -> list[str]:
        modes = [cls.FP32, cls.FP16, cls.INT8, cls.TF32, cls.BF16, cls.FP8]
        return modes + [mode.lower() for mode in modes]


class TrtConversionParams(NamedTuple):
    """The fields of TF-TRT's last releases, then those that only its early ones had.

    Only `precision_mode` and `use_calibration` mean anything for one whole engine.
    """

    max_workspace_size_bytes: int = DEFAULT_TRT_MAX_WORKSPACE_SIZE_BYTES
    precision_mode: str = TrtPrecisionMode.FP32
    minimum_segment_size: int = 3
    maximum_cached_engines: int = 1
    use_calibration: bool = True
    allow_build_at_runtime: bool = True
    rewriter_config_template: object = None
    is_dynamic_op: bool = True
    max_batch_size: int = 1


DEFAULT_TRT_CONVERSION_PARAMS = TrtConversionParams()


def require_choice(where: str, value: object, choices: list[str]) -> None:
    if not isinstance(value, str) or value.lower() not in [choice.lower() for choice in choices]:
        raise error(where, f"there is no {value!r}", f"choose one of {', '.join(choices)}", BadValueError)
