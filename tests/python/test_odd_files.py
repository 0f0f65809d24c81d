"""Well-formed files whose numbers are absurd, as the fuzzers of tests/fuzz find them. Each is read under caps."""

import io

import numpy as np
import pytest
from onnx import TensorProto

import ingot
import small_models
from engine_files import edited_engine
from onnx_models import Graph, assert_matches_onnxruntime, ints, normal, save
from processes import build_under_caps, run_ingot, under_caps


def npy_header(description, shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": description, "fortran_order": False, "shape": shape})
    return stream.getvalue()


@pytest.mark.parametrize(
    ("description", "shape", "cause"),
    [
        ("<f4", (2**40,), "cut short"),
        ("<f4", (2**62, 4), "cut short"),
        ("<f4", (-1,), "cut short"),
        (">U2000000000", (3,), "cut short"),
        ("<f4", (2**40, 0), "no bytes"),
        ("|S0", (2**31,), "no bytes"),
    ],
)
def test_an_array_that_claims_more_than_it_holds(description, shape, cause, tmp_path):
    (tmp_path / "x.npy").write_bytes(npy_header(description, shape) + bytes(64))
    given = [small_models.identity(tmp_path), "--device", "cpu", "--threads", 1, "-o", tmp_path / "out"]
    for command in (["run", "--inputs"], ["build", "--precision", "int8", "--calibration"]):
        assert cause in run_ingot(*command, tmp_path / "x.npy", *given, status=1, preexec_fn=under_caps).stderr


def test_a_weight_that_claims_more_than_it_holds(tmp_path):
    g = Graph()
    g.initializers.append(TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2**31 - 1], float_data=[1, 2]))
    model = g.model(g.Add(g.input("x", [1]), "w"))
    assert "2 values do not fill" in build_under_caps(save(model, tmp_path), tmp_path, status=1)


def test_an_input_that_no_machine_could_hold(tmp_path):
    g = Graph()
    x = g.input("x", [2**30, 6, 7, 4])
    model = g.model(g.MatMul(x, g.Transpose(x, perm=[0, 1, 3, 2])))
    assert "the limit is 68719476736" in build_under_caps(save(model, tmp_path), tmp_path, status=1)


def test_true_is_any_byte_but_zero(tmp_path, device):
    g = Graph()
    mask = g.input("mask", ["n"], bool)
    engine = ingot.build(save(g.model(g.Cast(mask, to=TensorProto.FLOAT), g.Not(mask)), tmp_path), device=device)
    numbers, negated = engine(mask=np.array([0, 1, 2, 255], np.uint8).view(bool)).values()
    assert (list(numbers), list(negated.view(np.uint8))) == ([0, 1, 1, 1], [1, 0, 0, 0])


def test_a_reshape_to_many_sizes_from_the_data(tmp_path, device):
    g = Graph()
    model = g.model(g.Reshape(g.input("x", [4, "n"]), g.input("shape", [12], np.int64)))
    build_under_caps(save(model, tmp_path), tmp_path, status=0)
    feeds = [{"x": normal(4, 6), "shape": ints(*start, *[1] * 9)} for start in ([2, 3, 4], [0, -1, 2])]
    assert_matches_onnxruntime(model, feeds, tmp_path, device)


def test_long_arithmetic_on_sizes(tmp_path, device):
    """Each remainder would double the length of the formula."""
    g = Graph()
    size = place = g.Shape(g.input("x", ["n"]))
    for step in range(60):
        place = g.Mod(g.Add(place, ints(step)), g.Add(size, ints(step + 1)))
    model = g.model(place)
    build_under_caps(save(model, tmp_path), tmp_path, status=0)
    assert_matches_onnxruntime(model, [{"x": normal(n)} for n in (1, 7, 500)], tmp_path, device)


def test_a_size_with_an_endless_formula(tmp_path):
    g = Graph()
    x = g.input("x", ["n", 1])
    for _ in range(40):
        x = g.Reshape(g.MatMul(x, g.Transpose(x)), ints(-1, 1))
    assert "a size is too complex" in build_under_caps(save(g.model(x), tmp_path), tmp_path, status=1)


def test_an_engine_with_sound_checksums_and_wrong_text(tmp_path):
    (tmp_path / "engine").write_bytes(edited_engine("coded", {b"uint8[1][": b"uint8[2000000000]["}))
    refusal = run_ingot("verify", tmp_path / "engine", status=1, preexec_fn=under_caps).stderr
    assert "the engine is damaged" in refusal
    assert "do not fill" in refusal


def test_a_tensorflow_reshape_to_many_sizes_from_the_data(tmp_path):
    tf = pytest.importorskip("tensorflow")
    with tf.Graph().as_default() as graph:
        x, shape = tf.compat.v1.placeholder(tf.float32, [24], "x"), tf.compat.v1.placeholder(tf.int64, [15], "shape")
        tf.reshape(x, shape, name="y")
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    build_under_caps(tmp_path / "graph.pb", tmp_path, status=0)
    engine, ones = ingot.load(tmp_path / "engine"), (1,) * 12
    assert engine(x=normal(24), shape=ints(2, -1, 4, *ones))["y"].shape == (2, 3, 4, *ones)
    with pytest.raises(ingot.Error, match="'y'"):
        engine(x=normal(24), shape=ints(-1, -1, 4, *ones))


def test_saving_skips_a_self_test_that_costs_too_much(tmp_path):
    pooled, joined = Graph(), Graph(20)
    wide = pooled.MaxPool(pooled.input("x", [1, 4, 9, 9]), kernel_shape=[2, 2**29], auto_pad="SAME_UPPER")
    long = joined.StringConcat(joined.input("a", [1, 2**24], object), joined.input("b", [1], object))
    for model in pooled.model(wide), joined.model(long):
        build_under_caps(save(model, tmp_path), tmp_path, status=0)
        assert b'"self_test":null' in (tmp_path / "engine").read_bytes()
