"""The standard's own tests, through its own runner. onnx_standard_failures.txt lists those that do not pass."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx.backend.test
import pytest
from onnx.backend.test.loader import load_model_tests
from packaging.specifiers import SpecifierSet

import ingot
from ingot import onnx_backend
from onnx_models import assert_same, run_onnxruntime

# These have made-up weights.
WHOLE_NETWORKS = "OnnxBackendRealModelTest"
DIFFERS = "differs: "
NOISE = "noise: "
UNDEFINED = "undefined: "
DISPUTED = "disputed: "


def read_failures():
    failures, releases = {}, SpecifierSet()
    for line in Path(__file__).with_name("onnx_standard_failures.txt").read_text().splitlines():
        if line.startswith("[onnx"):
            releases = SpecifierSet(line.removeprefix("[onnx").removesuffix("]"))
        elif line and not line.startswith("#") and onnx.__version__ in releases:
            name, reason = line.split(maxsplit=1)
            failures[name] = reason
    return failures


def listed_as(kind):
    return [name for name, reason in FAILURES.items() if reason.startswith(kind)]


def node_test(name):
    """Its model, inputs and expected outputs. Releases before 1.23 keep them in files."""
    case = next(case for case in load_model_tests(kind="node") if case.name == name)
    if case.model_dir is None:
        model, (inputs, outputs) = case.model, case.data_sets[0]
    else:
        model = onnx.load(Path(case.model_dir, "model.onnx"))
        files = sorted(Path(case.model_dir, "test_data_set_0").iterdir())
        inputs, outputs = ([f for f in files if f.name.startswith(side)] for side in ("input", "output"))
    return model, map(as_array, inputs), map(as_array, outputs)


def as_array(given):
    tensor = onnx.load_tensor(given) if isinstance(given, Path) else given
    return onnx.numpy_helper.to_array(tensor) if isinstance(tensor, onnx.TensorProto) else tensor


class AnyDevice(onnx_backend.IngotBackend):
    """A missing GPU must fail the tests, not skip them."""

    @classmethod
    def supports_device(cls, device):
        return True


def standard_cases():
    classes = onnx.backend.test.BackendTest(AnyDevice).test_cases
    chosen = [case for name, case in classes.items() if name != WHOLE_NETWORKS]
    return {name.removesuffix("_cpu"): case for case in chosen for name in vars(case) if name.endswith("_cpu")}


FAILURES = read_failures()
CASES = standard_cases()


# What those casts expect depends on the release of ml_dtypes, so a test of our own takes their place.
@pytest.mark.parametrize("name", [name for name in CASES if name not in listed_as(UNDEFINED)])
def test_standard(name, device):
    run = getattr(CASES[name](), f"{name}_{device}")
    if name not in FAILURES:
        run()
    elif FAILURES[name].startswith((DIFFERS, NOISE, DISPUTED)):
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
    model, _, _ = node_test("test_loop16_seq_none")
    feed = {"trip_count": np.array(5), "cond": np.array(True), "opt_seq": start}
    assert_same(onnx_backend.prepare(model, device).engine.run(feed), run_onnxruntime(model, feed))


@pytest.mark.parametrize("name", listed_as(NOISE))
def test_the_exact_inverse_dft_fails_those_tests_and_is_ours(name, device):
    model, [*inputs], [expected] = node_test(name)
    signal = np.fft.ifft(inputs[0].astype(np.float64).view(np.complex128), axis=1)
    exact = np.concatenate([signal.real, signal.imag], -1)
    assert not np.allclose(exact, expected, rtol=1e-3, atol=1e-7)
    (result,) = onnx_backend.prepare(model, device).run(inputs)
    np.testing.assert_allclose(result, exact, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("name", listed_as(UNDEFINED))
def test_those_casts_are_right_where_the_number_fits(name, device):
    model, [*inputs], [expected] = node_test(name)
    (result,) = onnx_backend.prepare(model, device).run(inputs)
    limits = ml_dtypes.iinfo(expected.dtype)
    fits = (inputs[0] >= limits.min) & (inputs[0] <= limits.max)
    assert fits.any()
    np.testing.assert_array_equal(result[fits], expected[fits], strict=True)


@pytest.mark.parametrize("name", listed_as(DISPUTED))
def test_onnxruntime_agrees_on_the_disputed(name, device):
    model, inputs, _ = node_test(name)
    feed = {tensor.name: value for tensor, value in zip(model.graph.input, inputs, strict=True)}
    assert_same(onnx_backend.prepare(model, device).engine.run(feed), run_onnxruntime(model, feed))


def test_the_list_names_real_tests_and_only_random_ones_differ():
    assert FAILURES.keys() <= CASES.keys()
    assert [name for name in listed_as(DIFFERS) if not re.search("training|bernoulli|random", name)] == []
