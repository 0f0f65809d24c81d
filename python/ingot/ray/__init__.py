"""Scores datasets on Ray. It needs the `serve` extra."""

from ingot.ray._predictor import Predictor
from ingot.ray._startup import init

__all__ = ["Predictor", "init"]
