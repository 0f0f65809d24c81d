import ctypes
import struct

import numpy as np
import pytest

import ingot
import small_models
from damage import FIXTURES
from onnx_models import Graph, normal, save
from processes import run_ingot
from small_models import dense_inputs, dense_reference


def failures(found):
    return {finding.subject: finding.detail for finding in found.findings if finding.failed}


def detail(found, subject):
    return next(finding.detail for finding in found.findings if finding.subject == subject)


@pytest.mark.parametrize("file", sorted(FIXTURES.glob("format-*/*.ingot")), ids=lambda file: file.stem)
def test_engines_of_every_format_still_run(file, device):
    given = ["verify", file, "--device", device, "--inputs", file.with_suffix(".inputs.npz")]
    shown = run_ingot(*given, "--expected", file.with_suffix(".outputs.npz")).stdout
    assert "self-test: passed" in shown
    assert "against the expected" in shown
    assert "against the reference" in run_ingot(*given).stdout


def test_a_sound_engine_passes(dense_file):
    found = ingot.verify(dense_file, dense_inputs(3))
    assert found
    subjects = ["file", "built for", "this machine", "self-test", "output 'activation'", "output 'total'", "tolerance"]
    assert [finding.subject for finding in found.findings] == subjects
    assert run_ingot("verify", dense_file).stdout == f"{ingot.verify(dense_file)}\n"


def test_expected_outputs(dense_file, tmp_path):
    inputs = dense_inputs(3)
    expected = dense_reference(**inputs)
    assert ingot.verify(dense_file, inputs, {"total": expected["total"].astype(np.float64)})
    wrong = {"total": expected["total"] * 1.01, "activation": expected["activation"][:2]}
    assert failures(ingot.verify(dense_file, inputs, wrong)) == {
        "output 'total'": "relative error 0.0099, against the expected",
        "output 'activation'": "it is float32[3, 40] instead of float32[2, 40], against the expected",
    }
    assert ingot.verify(dense_file, inputs, {"total": wrong["total"]}, tolerance=0.02)
    assert not ingot.verify(dense_file, inputs, {"total": expected["total"] * np.nan}, tolerance=1e9)

    np.savez(tmp_path / "in.npz", **inputs)
    np.savez(tmp_path / "out.npz", **wrong)
    files = ["--inputs", tmp_path / "in.npz", "--expected", tmp_path / "out.npz"]
    assert "FAILED output 'total'" in run_ingot("verify", dense_file, *files, status=1).stdout


def test_large_integers_are_compared_exactly(tmp_path, device):
    engine = ingot.build(small_models.identity(tmp_path, "int64"), device=device)
    found = ingot.verify(engine, {"x": [2**60, 5]}, {"y": [2**60 + 1, 5]})
    assert "1 of 2 elements differ" in failures(found)["output 'y'"]


def test_the_first_departing_layer_is_named(tmp_path, device):
    """The inputs are exact in bf16, and so is the first product. The second has weights that are not."""
    g = Graph()
    x = g.MatMul(g.input("x", ["n", 32]), np.eye(32, dtype=np.float32)[::-1], name="exact")
    y = g.MatMul(g.MatMul(g.Relu(x), normal(32, 32), name="rounded"), normal(32, 32, seed=1), name="later")
    engine = ingot.build(save(g.model(y), tmp_path), device=device, precision="bf16", max_error=np.inf)
    feed = {"x": np.round(normal(4, 32) * 4)}
    assert ingot.verify(engine, feed)
    assert "node 'rounded'" in failures(ingot.verify(engine, feed, tolerance=1e-5))["first to depart"]


def test_the_self_test_notices_other_results(dense_file, tmp_path):
    """The weight, which is the fourth section, is changed and given the checksums that the format asks for."""
    checksum = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    checksum.argtypes, checksum.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    weight = (small_models.WEIGHTS * 2).tobytes()
    data = bytearray(dense_file.read_bytes()[: -len(weight)] + weight)
    struct.pack_into("<Q", data, 32 + 3 * 24 + 16, checksum(weight, len(weight)))
    struct.pack_into("<Q", data, 24, checksum(bytes(data[32:]), 4 * 24))
    (tmp_path / "engine").write_bytes(data)
    assert "is not as when the engine was saved" in failures(ingot.verify(tmp_path / "engine"))["self-test"]


def test_a_random_model_has_no_self_test(tmp_path, device):
    g = Graph()
    ingot.build(save(g.model(g.RandomNormalLike(g.input("x", [4]))), tmp_path), device=device).save(tmp_path / "engine")
    found = ingot.verify(tmp_path / "engine", {"x": normal(4)})
    assert found
    assert "none is stored" in detail(found, "self-test")


def test_state_is_not_touched(device, tmp_path):
    engine = ingot.load(FIXTURES / "format-1" / "words.ingot", device=device)
    feed = {"text": ["two words"]}
    assert engine.run(feed)["count"] == 2
    assert ingot.verify(engine, feed)
    engine.tuned_for({"text": [3]}).save(tmp_path / "engine")
    assert engine.run(feed)["count"] == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"expected": {"total": 1}}, "no inputs"),
        ({"inputs": dense_inputs(1), "expected": {"sum": 1}}, "no output named 'sum'"),
        ({"inputs": {}}, "nothing was given"),
        ({"tolerance": -1}, "cannot be -1"),
    ],
)
def test_wrong_options(dense_file, options, cause):
    with pytest.raises(ingot.Error, match=cause):
        ingot.verify(dense_file, **options)
