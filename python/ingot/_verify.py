from collections.abc import Mapping
from typing import NamedTuple

from ingot import _arrays, _native
from ingot._arguments import FilePath, number, require_names
from ingot._build import load
from ingot._engine import Engine


class Finding(NamedTuple):
    subject: str
    detail: str
    failed: bool


class Verification:
    """What `verify` found. It is true if the engine passed, and prints as a line for each finding."""

    def __init__(self, found: _native.Verification) -> None:
        self.passed = found.passed
        self.findings = [Finding(each.subject, each.detail, each.failed) for each in found.findings]
        self._text = found.text()

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self._text


def verify(
    engine: Engine | FilePath,
    inputs: Mapping[str, object] | None = None,
    expected: Mapping[str, object] | None = None,
    *,
    tolerance: float | None = None,
    device: str = "auto",
) -> Verification:
    """Checks an engine file, runs its self-test, and makes the comparison asked for. A damaged file is an `Error`.

    Args:
        engine: The file, or an engine.
        inputs: The engine runs on these, and is compared with the reference evaluator, or else with `expected`.
        expected: Some or all of the outputs, as they should be for `inputs`.
        tolerance: The relative L2 error allowed in floats, and the share of other elements that may differ. The
            default depends on the precision.
        device: Where a file is loaded.
    """
    native = (engine if isinstance(engine, Engine) else load(engine, device))._engine
    signature = _arrays.Signature(native)
    require_names("the expected outputs", {} if expected is None else expected, signature.output_names)
    wanted = {name: signature.view("output", name, value) for name, value in (expected or {}).items()}
    given = None if inputs is None else signature.view_inputs(inputs)
    allowed = None if tolerance is None else number("tolerance", tolerance)
    return Verification(_native.verify(native, given, wanted, allowed))
