"""Counts the node tests of the installed onnx release that Ingot and ONNX Runtime pass."""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import onnx.backend.test
from onnx.backend.base import Backend, BackendRep

import ingot
from ingot.onnx_backend import IngotBackend

# ONNX Runtime's Python API cannot pass bfloat16 and the smaller types as arrays, which says nothing of its kernels.
NO_SUCH_ARRAY = "not testable from Python"
TYPE_COMPLAINT = r"Numpy_type|No corresponding Numpy type|DESIRED: dtype\(float8"


class SessionRep(BackendRep):
    def __init__(self, model: onnx.ModelProto) -> None:
        import onnxruntime  # noqa: PLC0415 - Ingot's own count does not need it

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        self.names = [tensor.name for tensor in model.graph.input]

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        # The runner gives scalars as NumPy's numbers, which a session does not take.
        arrays = [np.asarray(value) if isinstance(value, np.generic) else value for value in inputs]
        return tuple(self.session.run(None, dict(zip(self.names, arrays, strict=False))))


class OnnxRuntimeBackend(Backend):
    """A plain session on one thread."""

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **_: Any) -> BackendRep:
        return SessionRep(model)


class AnyDevice(IngotBackend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return True


def outcomes(backend: type[Backend], device: str, pattern: str) -> Iterator[tuple[str, str, str]]:
    """Each test's name, verdict and reason."""
    case = onnx.backend.test.BackendTest(backend).test_cases["OnnxBackendNodeModelTest"]
    for method in vars(case):
        name = method.removesuffix(f"_{device}")
        if name == method or not re.search(pattern, name):
            continue
        try:
            getattr(case(), method)()
            yield name, "passed", ""
        except ingot.Error as refusal:
            yield name, "refused", str(refusal).partition("cause:")[2].partition("fix:")[0]
        except AssertionError as difference:
            yield name, NO_SUCH_ARRAY if re.search(TYPE_COMPLAINT, str(difference)) else "wrong", str(difference)
        except Exception as failure:
            verdict = NO_SUCH_ARRAY if re.search(TYPE_COMPLAINT, str(failure)) else "failed"
            if "ValidateOpsetForDomain" in str(failure):
                verdict = "in too new an opset"
            yield name, verdict, f"{type(failure).__name__}: {failure}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="Ingot's; ONNX Runtime uses the CPU")
    parser.add_argument("--only", choices=["ingot", "onnxruntime"])
    parser.add_argument("--match", default="", help="a regular expression that picks tests by name")
    parser.add_argument("--list", action="store_true", help="name each test that does not pass, with the reason")
    args = parser.parse_args()
    for label, backend, device in (("ingot", AnyDevice, args.device), ("onnxruntime", OnnxRuntimeBackend, "cpu")):
        if args.only not in (None, label):
            continue
        tally: Counter[str] = Counter()
        for name, verdict, reason in outcomes(backend, device, args.match):
            tally[verdict] += 1
            if args.list and verdict != "passed":
                print(name, verdict, " ".join(reason.split())[:200], flush=True)
        counts = ", ".join(f"{count} {verdict}" for verdict, count in tally.most_common())
        print(f"{label} on {device}, {tally.total()} node tests of onnx {onnx.__version__}: {counts}")


if __name__ == "__main__":
    main()
