"""The standard's own tests, through its own runner. onnx_standard_failures.txt lists those that do not pass."""

import re
from pathlib import Path

import numpy as np
import onnx.backend.test
import pytest

import ingot
from ingot import onnx_backend
from onnx_models import assert_same, run_onnxruntime

# The runner's other tests are whole networks, with made-up weights.
CATEGORIES = ("Node", "Simple", "PyTorchConverted", "PyTorchOperator")
DIFFERS = "differs: "
NOISE = "noise: "
NODE_DATA = Path(onnx.backend.test.__file__).parent / "data" / "node"


def read_failures():
    lines = Path(__file__).with_name("onnx_standard_failures.txt").read_text().splitlines()
    return dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))


class AnyDevice(onnx_backend.IngotBackend):
    """A missing GPU must fail the tests, not skip them."""

    @classmethod
    def supports_device(cls, device):
        return True


def standard_cases():
    classes = onnx.backend.test.BackendTest(AnyDevice).test_cases
    chosen = [classes[f"OnnxBackend{category}ModelTest"] for category in CATEGORIES]
    return {name.removesuffix("_cpu"): case for case in chosen for name in vars(case) if name.endswith("_cpu")}


FAILURES = read_failures()
CASES = standard_cases()


@pytest.mark.parametrize("name", CASES)
def test_standard(name, device):
    run = getattr(CASES[name](), f"{name}_{device}")
    if name not in FAILURES:
        run()
    elif FAILURES[name].startswith((DIFFERS, NOISE)):
        with pytest.raises(AssertionError, match="Not equal to tolerance"):
            run()
    elif FAILURES[name].startswith("runner: "):
        with pytest.raises(TypeError, match="Unable to compare"):
            run()
    else:
        with pytest.raises(ingot.Error, match=re.escape(FAILURES[name])):
            run()


@pytest.mark.parametrize("start", [None, [np.array(7, np.float32)]])
def test_loop16_seq_none(start, device):
    model = onnx.load(NODE_DATA / "test_loop16_seq_none" / "model.onnx")
    feed = {"trip_count": np.array(5), "cond": np.array(True), "opt_seq": start}
    assert_same(onnx_backend.prepare(model, device).engine.run(feed), run_onnxruntime(model, feed))


@pytest.mark.parametrize("name", [name for name, reason in FAILURES.items() if reason.startswith(NOISE)])
def test_the_exact_inverse_dft_fails_those_tests_and_is_ours(name, device):
    folder = NODE_DATA / name / "test_data_set_0"
    *inputs, expected = (onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in sorted(folder.iterdir()))
    signal = np.fft.ifft(inputs[0].astype(np.float64).view(np.complex128), axis=1)
    exact = np.concatenate([signal.real, signal.imag], -1)
    assert not np.allclose(exact, expected, rtol=1e-3, atol=1e-7)
    (result,) = onnx_backend.prepare(onnx.load(NODE_DATA / name / "model.onnx"), device).run(inputs)
    np.testing.assert_allclose(result, exact, rtol=1e-6, atol=1e-5)


def test_the_list_names_real_tests_and_only_random_ones_differ():
    assert FAILURES.keys() <= CASES.keys()
    differing = [name for name, reason in FAILURES.items() if reason.startswith(DIFFERS)]
    assert [name for name in differing if not re.search("training|bernoulli|random", name)] == []
