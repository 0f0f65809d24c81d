"""Every precision against fp32: what stays narrow, what is widened, and what the guard reports."""

import json
import math

import numpy as np
import onnx
import pytest

import ingot
import precision_models as models
from onnx_models import Graph, ints, normal
from precision_models import batches, dense, error_against_fp32, finish, images, only, wide_names
from processes import run_ingot

ERRORS = {"fp16": 2e-3, "bf16": 2e-2, "int8": 4e-2, "fp8": 0.15}


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return models.residual_network(tmp_path_factory.mktemp("residual"))


@pytest.mark.parametrize("precision", ERRORS)
def test_each_precision_is_close_at_other_sizes_and_survives_saving(network, precision, device, tmp_path):
    engine = ingot.build(network, device, precision, calibration=batches(images(32)))
    assert engine.accuracy.share > 0.9
    assert 0 < engine.accuracy.error < ERRORS[precision]
    engine.save(tmp_path / "engine")
    loaded = ingot.load(tmp_path / "engine", device)
    assert loaded.accuracy == engine.accuracy
    inputs = {"image": images(5, seed=1, shape=(8, 14, 10))}
    assert 1e-5 < error_against_fp32(loaded, network, inputs) < ERRORS[precision]
    np.testing.assert_array_equal(only(loaded.run(inputs)), only(engine.run(inputs)))
    assert only(loaded.run({"image": images(0)})).shape == (0, 10)


def test_tensors_stay_in_8_bits_between_convolutions(network, device):
    engine = ingot.build(network, device, "int8", calibration=batches(images(16)))
    assert engine.accuracy.share > 0.99
    assert [step for step in engine.steps if step.result.count(",") == 3 and "int8" not in step.result] == []
    ops = {step.source.split("'")[1]: step.ops for step in models.product_steps(engine)}
    assert ops["block/first"] == ("conv", "cast", "mul", "add", "round", "max", "min", "cast")
    assert [ops["block/second"].count(op) for op in ("cast", "mul", "add")] == [3, 2, 2]


def test_an_int8_file_holds_its_weights_once_in_8_bits(tmp_path, device):
    model = models.perceptron(tmp_path, width=512)
    ingot.build(model, "cpu", "int8", calibration=[{"x": normal(8, 512)}]).save(tmp_path / "engine")
    assert (tmp_path / "engine").stat().st_size < 0.27 * model.stat().st_size
    assert error_against_fp32(ingot.load(tmp_path / "engine", device), model, {"x": normal(4, 512, seed=1)}) < 0.08


def test_channels_of_very_different_sizes_all_keep_their_digits(tmp_path, device):
    sizes = np.logspace(-3, 3, 64, dtype=np.float32)
    g = Graph()
    model = finish(g, tmp_path, g.MatMul(g.input("x", ["batch", 64]), normal(64, 64) / sizes[:, None]))
    samples, inputs = [{"x": normal(64, 64) * sizes}], {"x": normal(16, 64, seed=1) * sizes}
    balanced = ingot.build(model, device, "int8", calibration=samples, max_error=math.inf)
    plain = ingot.build(model, device, "int8", calibration=samples, max_error=math.inf, calibration_method="mse")
    assert error_against_fp32(balanced, model, inputs) < 0.03
    assert error_against_fp32(plain, model, inputs) > 0.3


def test_the_bias_makes_up_for_rounded_weights(tmp_path, device):
    matrix = np.full((64, 64), 0.003, np.float32) + np.eye(64, dtype=np.float32)  # 0.003 rounds to 0
    g = Graph()
    model = finish(g, tmp_path, g.MatMul(g.input("x", ["batch", 64]), matrix))
    inputs = {"x": 5 + normal(64, 64) / 4}
    engine = ingot.build(model, device, "int8", calibration=[inputs], max_error=math.inf, calibration_method="minmax")
    assert error_against_fp32(engine, model, inputs) < 0.01


@pytest.mark.parametrize("precision", ["int8", "fp8"])
def test_layers_in_loops_and_branches_are_calibrated(precision, tmp_path, device):
    body = Graph(prefix="body/")
    turn = [body.input("i", [], np.int64), body.input("go", [], bool), body.input("state", ["batch", 32])]
    body_proto = body.proto(body.Identity(turn[1]), body.Tanh(dense(body, turn[2], 32, 32, "cell")))
    taken, other = Graph(prefix="then/"), Graph(prefix="else/")
    g = Graph()
    state = g.Loop(g.input("turns", [], np.int64), np.array(True), g.input("x", ["batch", 32]), body=body_proto)
    result = g.If(
        g.input("flag", [], bool),
        then_branch=taken.proto(dense(taken, state, 32, 32, "taken")),
        else_branch=other.proto(dense(other, state, 32, 32, "never", scale=2)),
    )
    model = finish(g, tmp_path, result)
    inputs = {"x": normal(32, 32), "turns": np.array(3), "flag": np.array(True)}
    engine = ingot.build(model, device, precision, calibration=[inputs])
    assert wide_names(engine) == {"never"}
    assert 1e-4 < error_against_fp32(engine, model, inputs) < ERRORS[precision]
    assert error_against_fp32(engine, model, inputs | {"flag": np.array(False)}) < ERRORS[precision]


@pytest.mark.parametrize("scales", [(3e2, 3e2, 1e-2, 1e-2), (1e-3, 1e-3, 1e3, 1e3)], ids=["large", "small"])
def test_activations_outside_fp16_stay_wide_without_samples(scales, tmp_path, device):
    model = models.perceptron(tmp_path, (*scales, 1, 1))
    engine = ingot.build(model, device, "fp16")
    assert engine.accuracy.synthetic
    assert "dense2" in wide_names(engine)
    assert "dense5" not in wide_names(engine)
    engine.save(tmp_path / "engine")
    assert error_against_fp32(ingot.load(tmp_path / "engine", device), model, {"x": normal(9, 64)}) < 3e-3


def test_samples_reveal_ranges_and_other_inputs_get_an_error(tmp_path, device):
    model, large = models.perceptron(tmp_path), {"x": normal(4, 64) * 1e5}
    assert error_against_fp32(ingot.build(model, device, "fp16", calibration=[large]), model, large) < 3e-3
    with pytest.raises(ingot.Error, match="dense"):
        ingot.build(model, device, "fp16").run(large)


def test_range_analysis_finds_what_no_sample_reaches(tmp_path, device):
    table = normal(5000, 64)
    table[77] *= 1e6
    g = Graph()
    model = finish(g, tmp_path, dense(g, g.Gather(table, g.input("id", ["batch"], np.int64)), 64, 64, "dense"))
    assert error_against_fp32(ingot.build(model, device, "fp16"), model, {"id": ints(3, 77)}) < 3e-3


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_indices_between_products_keep_their_precision(precision, tmp_path, device):
    g = Graph()
    x = g.Relu(dense(g, g.input("x", ["batch", 64]), 64, 64, "first"))
    points = g.Add(g.Mul(g.ReduceMax(x, axes=[1]), np.float32(1e-6)), g.input("point", ["batch", 2]))
    places = g.Cast(g.Floor(g.MatMul(points, np.float32([[1], [64]]))), to=onnx.TensorProto.INT64)
    model = finish(g, tmp_path, dense(g, g.Gather(normal(8192, 64), places), 64, 64, "last"))
    engine = ingot.build(model, device, precision, max_error=math.inf)
    inputs = {"x": normal(16, 64), "point": np.float32([[4097.5 + 2 * i, 1] for i in range(16)])}
    assert error_against_fp32(engine, model, inputs) < ERRORS[precision]


@pytest.mark.parametrize(("precision", "offset"), [("fp16", 300), ("bf16", 100), ("int8", 100), ("fp8", 30)])
def test_the_guard_widens_only_the_layer_that_costs(precision, offset, tmp_path, device):
    g = Graph()
    x = g.Relu(dense(g, g.input("x", ["batch", 64]), 64, 64, "before"))
    matrix = normal(64, 64) / 8
    x = g.MatMul(g.Add(x, np.float32(offset)), matrix - matrix.mean(axis=0), name="cancels")
    model = finish(g, tmp_path, dense(g, dense(g, g.Relu(x), 64, 64, "after"), 64, 64, "last"))
    inputs = {"x": normal(32, 64)}
    unguarded = ingot.build(model, device, precision, calibration=[inputs], max_error=math.inf)
    assert unguarded.accuracy.error is None
    engine = ingot.build(model, device, precision, calibration=[inputs])
    limit = engine.accuracy.max_error
    assert error_against_fp32(engine, model, inputs) < limit < error_against_fp32(unguarded, model, inputs)
    assert "cancels" in wide_names(engine)
    assert not wide_names(engine) & {"after", "last"}


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_a_limit_of_zero_widens_everything(network, precision, device):
    engine = ingot.build(network, device, precision, calibration=batches(images(2)), max_error=0)
    assert error_against_fp32(engine, network, {"image": images(2, seed=1)}) < 1e-5


@pytest.mark.parametrize("precision", ["fp16", "bf16", "int8"])
def test_broken_ties_are_no_reason_to_widen(precision, tmp_path, device):
    engine = ingot.build(models.peak_finder(tmp_path), device, precision, calibration=[{"x": normal(512, 64)}])
    assert engine.accuracy.share == 1
    assert 0 < engine.accuracy.error < ERRORS[precision]


def test_a_model_that_refuses_synthetic_inputs_still_builds(tmp_path, device):
    g = Graph()
    rows = g.Gather(normal(9, 64), g.Sub(g.input("id", ["batch"], np.int64), ints(1000)))
    engine = ingot.build(finish(g, tmp_path, dense(g, rows, 64, 64, "dense")), device, "fp16")
    assert engine.accuracy.error is None
    assert "not measured" in engine.summary()


def test_a_loop_that_synthetic_inputs_never_end_does_not_hang_the_build(tmp_path, device):
    body = Graph(prefix="body/")
    turn = [body.input("i", [], np.int64), body.input("go", [], bool), body.input("state", [4, 32])]
    goes_on = body.Less(body.ReduceMax(turn[2], keepdims=0), np.float32(100))
    g = Graph()
    x = g.input("x", [4, 32])
    state = g.Loop(None, np.array(True), x, body=body.proto(goes_on, body.Floor(turn[2])))
    model = finish(g, tmp_path, dense(g, state, 32, 32, "dense"))
    assert error_against_fp32(ingot.build(model, device, "fp16"), model, {"x": normal(4, 32) + 200}) < 3e-3


@pytest.mark.parametrize("precision", ["fp16", "int8"])
@pytest.mark.parametrize(
    ("pins", "expected"),
    [
        ("mix", {"mix"}),
        ("block", {"block/shortcut", "block/first", "block/second"}),
        (["*/first", "conv0:0"], {"block/first", "stem"}),
    ],
)
def test_layers_are_pinned_by_name(network, precision, pins, expected, device):
    engine = ingot.build(network, device, precision, calibration=batches(images(4)), wide_layers=pins)
    assert wide_names(engine) == expected
    assert engine.accuracy.share < 0.95


def test_the_command_calibrates_and_reports(network, tmp_path, device):
    np.savez(tmp_path / "samples.npz", image=images(8))
    options = ["--precision", "int8", "--calibration", tmp_path / "samples.npz", "--device", device]
    done = run_ingot("build", network, "-o", tmp_path / "engine", *options, "--wide-layers=mix", "--max-error=0.2")
    assert "% of the multiply-adds" in done.stdout
    assert "the limit is 0.2" in done.stdout
    accuracy = json.loads(run_ingot("inspect", tmp_path / "engine", "--json").stdout)["accuracy"]
    assert accuracy["samples"] == 8
    assert accuracy["wide_layers"] == [{"source": "node 'mix' (ONNX Conv)", "reason": "it is pinned"}]
