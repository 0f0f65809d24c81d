"""The classes that scripts subclass to calibrate int8, and what a build reads from them."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from ingot import _native
from ingot._arguments import error
from ingot._arrays import DeviceArray
from ingot.tensorrt._enums import CalibrationAlgoType, type_name
from ingot.tensorrt._network import ITensor

_INT8_LEVELS = 127


class IInt8Calibrator:
    def get_algorithm(self) -> CalibrationAlgoType:
        return CalibrationAlgoType.ENTROPY_CALIBRATION_2

    def get_batch_size(self) -> int:
        return 1

    def get_batch(self, names: list[str]) -> Sequence[int] | None:
        """An address on the engine's device for each name, or None after the last batch."""
        return None

    def read_calibration_cache(self) -> bytes | None:
        return None

    def write_calibration_cache(self, cache: memoryview) -> None:
        pass


class IInt8EntropyCalibrator2(IInt8Calibrator):
    pass


class IInt8EntropyCalibrator(IInt8Calibrator):
    def get_algorithm(self) -> CalibrationAlgoType:
        return CalibrationAlgoType.ENTROPY_CALIBRATION


class IInt8LegacyCalibrator(IInt8Calibrator):
    def get_algorithm(self) -> CalibrationAlgoType:
        return CalibrationAlgoType.LEGACY_CALIBRATION


class IInt8MinMaxCalibrator(IInt8Calibrator):
    def get_algorithm(self) -> CalibrationAlgoType:
        return CalibrationAlgoType.MINMAX_CALIBRATION


def _batch_shape(tensor: ITensor, shapes: Mapping[str, Sequence[int]], batch_size: int) -> list[int]:
    declared = tensor.shape
    shape = list(shapes.get(tensor.name, declared))
    # A calibrator that names a batch size has no more rows than that, whatever the profile says.
    if declared and declared[0] == -1 and (shape[0] == -1 or 1 < batch_size < shape[0]):
        shape[0] = batch_size
    if -1 in shape:
        cause = f"its shape is {declared}, so the size of a calibration batch is unknown"
        raise error(f"input '{tensor.name}'", cause, "give it a shape in config.set_calibration_profile()")
    return shape


def batches_of(
    calibrator: IInt8Calibrator, inputs: list[ITensor], shapes: Mapping[str, Sequence[int]], device: str
) -> Iterator[dict[str, NDArray[Any]]]:
    sizes = [_batch_shape(tensor, shapes, calibrator.get_batch_size()) for tensor in inputs]
    while addresses := calibrator.get_batch([tensor.name for tensor in inputs]):
        if len(addresses) != len(inputs):
            cause = f"it gave {len(addresses)} addresses for {len(inputs)} inputs"
            raise error("get_batch()", cause, "return one address for each name, in that order")
        batch = {}
        for tensor, shape, address in zip(inputs, sizes, addresses, strict=True):
            where = f"get_batch(), input '{tensor.name}'"
            view = _native.view_address(where, type_name(tensor.dtype), shape, int(address), device)
            batch[tensor.name] = DeviceArray(view).numpy().copy()
        yield batch


def cache_of_ranges(tensors: Sequence[ITensor]) -> bytes | None:
    """The ranges that a script set itself, as a calibration cache."""
    lines = [
        f"{tensor.name}: {struct.pack('>f', max(map(abs, tensor.dynamic_range)) / _INT8_LEVELS).hex()}\n"
        for tensor in tensors
        if tensor.dynamic_range
    ]
    return "".join(["TRT-8601-MinMaxCalibration\n", *lines]).encode() if lines else None
