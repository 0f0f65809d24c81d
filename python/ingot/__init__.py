"""Compiles TensorFlow and ONNX models into engines that run on an NVIDIA GPU or a CPU."""

from ingot import _native
from ingot._arrays import DeviceArray
from ingot._build import build, deserialize, load
from ingot._context import Context
from ingot._engine import Accuracy, Engine, RowIndependence, Step, TensorInfo
from ingot._native import Error, supported_ops
from ingot._profile import Profile, StepTime
from ingot._verify import Finding, Verification, verify

__version__ = _native.version()

__all__ = [
    "Accuracy",
    "Context",
    "DeviceArray",
    "Engine",
    "Error",
    "Finding",
    "Profile",
    "RowIndependence",
    "Step",
    "StepTime",
    "TensorInfo",
    "Verification",
    "build",
    "deserialize",
    "load",
    "supported_ops",
    "verify",
]
