import re
import shutil

import numpy as np
import pytest
from onnx import helper

import ingot
import small_models
from small_models import DIGITS, dense_inputs


def assert_refused(action, *phrases):
    """An error is a few lines with a fix."""
    with pytest.raises(ingot.Error) as caught:
        action()
    message = str(caught.value)
    for phrase in (*phrases, "fix:"):
        assert phrase in message
    assert len(message.splitlines()) <= 6
    assert len(message) < 700
    return message


def test_missing_model(tmp_path):
    assert_refused(lambda: ingot.build(tmp_path / "absent.onnx"), "absent.onnx", "No such file")


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9])
def test_truncated_onnx_file(dense_model, tmp_path, share):
    whole = dense_model.read_bytes()
    (tmp_path / "cut.onnx").write_bytes(whole[: int(len(whole) * share)])
    assert_refused(lambda: ingot.build(tmp_path / "cut.onnx"), "cut.onnx")


@pytest.mark.parametrize(
    "part", ["saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"]
)
def test_truncated_saved_model(tmp_path, part):
    model = shutil.copytree(DIGITS / "model", tmp_path / "model")
    whole = (model / part).read_bytes()
    (model / part).write_bytes(whole[: len(whole) // 4])
    assert_refused(lambda: ingot.build(model), str(model))


@pytest.mark.parametrize(
    ("name", "advice"),
    [("a.keras", ".export("), ("a.H5", ".export("), ("a.tflite", "tf2onnx"), ("a.pt", "torch.onnx"), ("a", ".onnx")],
)
def test_other_kinds_of_file(tmp_path, name, advice):
    (tmp_path / name).write_bytes(b"something")
    assert_refused(lambda: ingot.build(tmp_path / name), advice)


def test_folder_that_is_not_a_saved_model(tmp_path):
    assert_refused(lambda: ingot.build(tmp_path), "no saved_model.pb")
    shutil.copytree(DIGITS / "model", tmp_path / "final")
    assert_refused(lambda: ingot.build(tmp_path), str(tmp_path / "final"))


def test_engines_and_models_are_told_apart(dense_model, dense_file):
    assert_refused(lambda: ingot.build(dense_file), "an engine already")
    assert_refused(lambda: ingot.load(dense_model), "not an Ingot engine", "ingot build")
    assert_refused(lambda: ingot.load(DIGITS / "model"), "not an Ingot engine")
    assert_refused(lambda: ingot.build(object()), "not a path")


def test_unknown_signature(dense_model):
    assert_refused(lambda: ingot.build(DIGITS / "model", signature="predict"), "predict", "serving_default")
    assert_refused(lambda: ingot.build(dense_model, signature="predict"), "only SavedModels")


def test_unsupported_ops_are_listed_together(tmp_path):
    nodes = [
        helper.make_node("Unheard", ["x"], ["d"], name="first"),
        helper.make_node("Unseen", ["d"], ["y"], name="second"),
    ]
    model = small_models.save_onnx(tmp_path / "m.onnx", nodes, {"x": ("float32", [2, 2])}, {"y": ("float32", [])})
    assert_refused(lambda: ingot.build(model), "Unheard", "'first'", "Unseen", "'second'")


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"device": "gpu"}, "cuda:N"),
        ({"device": "cuda:-1"}, "cuda:N"),
        ({"device": "cuda:99"}, "cuda:99"),
        ({"precision": "half"}, "fp16"),
        ({"threads": -1}, "threads"),
        ({"shapes": {"image": (1, 48)}}, "no input named 'image'"),
        ({"shapes": {"x": (1, 47)}}, "[batch, 48]"),
        ({"shapes": {"x": (48,)}}, "[batch, 48]"),
        ({"shapes": {"x": (-1, 48)}}, "[-1, 48]"),
        ({"shapes": {"x": (None, 48)}}, "whole numbers"),
        ({"shapes": {"x": (2, 48), "shift": (3, 40)}}, "batch is already 2"),
    ],
)
def test_wrong_build_options(dense_model, options, phrase):
    assert_refused(lambda: ingot.build(dense_model, **options), phrase)


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (lambda x, shift: {"image": x, "shift": shift}, "no input named 'image'"),
        (lambda x, shift: {"x": x}, "nothing was given for 'shift'"),
        (lambda x, shift: {"x": x, "shift": shift, "more": x}, "2 inputs and got 3"),
        (lambda x, shift: [x, shift, x], "takes 2 by name, and got 3"),
        (lambda x, shift: x, "without names"),
        (lambda x, shift: {"x": x[0], "shift": shift}, "leading batch axis"),
        (lambda x, shift: {"x": x.T, "shift": shift}, "[48, 4]"),
        (lambda x, shift: {"x": x[:2], "shift": shift}, "batch is already 2"),
        (lambda x, shift: {"x": x > 0, "shift": shift}, "bool but must be float32"),
        (lambda x, shift: {"x": x.astype(complex), "shift": shift}, "complex128"),
        (lambda x, shift: {"x": x.astype(str), "shift": shift}, "string but must be float32"),
        (lambda x, shift: {"x": None, "shift": shift}, "not an array of numbers"),
        (lambda x, shift: {"x": [x[0], x[1, :5]], "shift": shift}, "cannot make an array"),
    ],
)
def test_wrong_inputs(dense_engine, change, phrase):
    inputs = dense_inputs(4)
    message = assert_refused(lambda: dense_engine.run(change(**inputs)), phrase)
    assert not re.search(r"\d\.\d", message), "the message shows tensor contents"
    small_models.assert_dense_results(dense_engine.run(inputs), inputs)


def test_unnamed_arguments(dense_engine):
    assert_refused(lambda: dense_engine(*dense_inputs(1).values()), "'x'", "'shift'")


@pytest.mark.parametrize(
    ("dtype", "values", "phrase"),
    [
        ("uint8", np.int8([-1]), "do not fit"),
        ("uint8", [256], "do not fit"),
        ("int32", [2**31], "do not fit"),
        ("int64", np.uint64([2**63]), "do not fit"),
        ("bool", [2], "do not fit"),
        ("float32", [2**24 + 1], "do not fit"),
        ("float32", [1e39], "do not fit"),
        ("float16", np.float32([7e4]), "do not fit"),
        ("int32", [1.0], "float64 but must be int32"),
    ],
)
def test_values_that_would_change(tmp_path, device, dtype, values, phrase):
    engine = ingot.build(small_models.identity(tmp_path, dtype), device=device)
    assert_refused(lambda: engine(x=values), "input 'x'", phrase)


def test_engine_survives_an_index_out_of_range(tmp_path, device):
    engine = ingot.build(small_models.lookup(tmp_path), device=device)
    with pytest.raises(ingot.Error, match="index"):
        engine(index=[3, 48])
    np.testing.assert_array_equal(engine(index=[3, 47])["rows"], small_models.WEIGHTS[[3, 47]])


@pytest.mark.parametrize(
    ("buffer", "phrase"),
    [
        (lambda others: np.empty((3, 40), "float32"), "[4, 40]"),
        (lambda others: np.empty((4, 40), "float64"), "must be float32"),
        (lambda others: np.empty((4, 40), ">f4"), "order"),
        (lambda others: np.empty((40, 4), "float32").T, "not contiguous"),
        (lambda others: np.frombuffer(bytes(640), "float32").reshape(4, 40), "read-only"),
        (lambda others: [[0.0] * 40] * 4, "not a buffer"),
        (lambda others: others["shift"], "shares memory"),
        (lambda others: others["total"], "shares memory"),
    ],
)
def test_wrong_output_buffers(dense_model, buffer, phrase):
    context = ingot.build(dense_model, device="cpu").context()
    inputs, outputs = dense_inputs(4), {"total": np.empty((4, 40), "float32")}
    assert_refused(lambda: context.enqueue(inputs, outputs), "nothing was given for 'activation'")
    outputs["activation"] = buffer(inputs | outputs)
    assert_refused(lambda: context.enqueue(inputs, outputs), "output 'activation'", phrase)
