import json
from typing import Any, NamedTuple

from ingot import _native
from ingot._arguments import FilePath, require_path


class StepTime(NamedTuple):
    """What one step took in a call, in which it may have run many times or never."""

    layers: tuple[str, ...]
    """The names of the model's nodes that are fused into it."""
    ops: tuple[str, ...]
    precision: str
    tactic: str
    runs: float
    median_ms: float
    """That of a loop or a branch leaves out the steps inside it."""
    operations: float
    bytes: float
    limit_ms: float | None
    """The least time that the hardware allows, or None for an interpreted step."""
    bound: str | None
    """What sets that limit: "compute" or "memory"."""


def _step_time(step: dict[str, Any]) -> StepTime:
    names = tuple(layer["name"] for layer in step["layers"])
    return StepTime(names, tuple(step["ops"]), *(step[field] for field in StepTime._fields[2:]))


class Profile:
    """Where the time of a call goes, from `Engine.profile`. It prints as a table, with the slowest step first."""

    def __init__(self, found: _native.Profile) -> None:
        self._found = found
        report = json.loads(found.json())
        self.calls: int = report["calls"]
        self.median_ms: float = report["median_ms"]
        self.steps = [_step_time(step) for step in report["steps"]]

    def save_trace(self, path: FilePath) -> None:
        """Writes the first calls as a trace that Perfetto opens."""
        require_path("the trace", path, "pass the name of the file to write")
        self._found.save_trace(path)

    def __repr__(self) -> str:
        return self._found.text()
