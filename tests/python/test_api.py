import gc
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

import ingot
import small_models
from processes import run_on_terminal
from small_models import DIGITS, assert_dense_results, dense_inputs

DTYPES = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "int32",
    "int64",
    "uint64",
    "float16",
    ml_dtypes.bfloat16,
    "float32",
    "float64",
]


def test_engine_describes_itself(dense_engine, device):
    assert dense_engine.inputs == [("x", np.float32, ("batch", 48)), ("shift", np.float32, ("batch", 40))]
    assert [output.name for output in dense_engine.outputs] == ["total", "activation"]
    assert dense_engine.device == {"cpu": "cpu", "cuda": "cuda:0"}[device]
    assert dense_engine.precision == "fp32"
    assert "x float32[batch, 48]" in dense_engine.summary()
    assert any("matmul" in step.ops for step in dense_engine.steps)
    assert all(step.on_gpu == (device == "cuda") for step in dense_engine.steps)


@pytest.mark.parametrize("batch", [1, 0, 7, 32, 100, 2])
def test_any_batch_runs(dense_engine, batch):
    inputs = dense_inputs(batch)
    assert_dense_results(dense_engine.run(inputs), inputs)
    assert_dense_results(dense_engine(**inputs), inputs)


def test_results_keep_the_models_order_and_outlive_the_engine(dense_model, device):
    engine = ingot.build(dense_model, device=device)
    results = engine.run(dense_inputs(3))
    engine.run(dense_inputs(3, seed=2))
    del engine
    gc.collect()
    assert list(results) == ["total", "activation"]
    assert results["total"].flags.writeable
    assert_dense_results(results, dense_inputs(3))


@pytest.mark.parametrize(
    "disguise",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda x: x.astype(np.float64),
        lambda x: x.astype(">f4"),
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape),
    ],
    ids=["fortran", "list", "float64", "big-endian", "strided", "reversed", "misaligned and read-only"],
)
def test_inputs_in_other_forms(dense_engine, disguise):
    inputs = dense_inputs(5)
    assert_dense_results(dense_engine(x=disguise(inputs["x"]), shift=inputs["shift"]), inputs)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_passes_through_and_takes_integers_that_fit(tmp_path, device, dtype):
    engine = ingot.build(small_models.identity(tmp_path, dtype), device=device)
    expected = np.array([1, 0, 1]).astype(dtype)
    np.testing.assert_array_equal(engine(x=expected)["y"], expected, strict=True)
    np.testing.assert_array_equal(engine(x=[1, 0, 1])["y"], expected, strict=True)
    np.testing.assert_array_equal(engine(x=[])["y"], expected[:0], strict=True)


def test_scalars(tmp_path, device):
    engine = ingot.build(small_models.identity(tmp_path, shape=()), device=device)
    for value in (2.5, 3, np.float32(4), np.array(5.0), np.inf):
        np.testing.assert_array_equal(engine(x=value)["y"], np.array(value, np.float32), strict=True)


def test_model_without_inputs(tmp_path, device):
    nodes = [helper.make_node("Neg", ["two"], ["y"])]
    model = small_models.save_onnx(tmp_path / "m.onnx", nodes, {}, {"y": ("float32", [])}, {"two": np.float32(2)})
    assert ingot.build(model, device=device)() == {"y": -2}


def test_threads_share_an_engine(dense_engine):
    def work(seed):
        inputs = dense_inputs(1 + seed % 5, seed)
        assert_dense_results(dense_engine.run(inputs), inputs)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(200)))


def test_context_writes_into_the_callers_buffers(dense_model):
    context = ingot.build(dense_model, device="cpu", threads=1).context()
    inputs = dense_inputs(6)
    shapes = context.output_shapes({name: value.shape for name, value in inputs.items()})
    assert shapes == {"total": (6, 40), "activation": (6, 40)}
    outputs = {name: np.full(shape, np.nan, np.float32) for name, shape in shapes.items()}
    context.enqueue(inputs, outputs)
    context.synchronize()
    assert_dense_results(outputs, inputs)
    assert_dense_results(context.run(dense_inputs(2)), dense_inputs(2))


def test_default_profiles(dense_engine, tmp_path, device):
    assert [profile["x"] for profile in dense_engine.profiles] == [(1, 48), (32, 48)]
    assert ingot.build(small_models.identity(tmp_path, shape=(3,)), device=device).profiles == [{"x": (3,)}]


def test_default_profiles_pass_the_models_checks(tmp_path, device):
    engine = ingot.build(small_models.flattened_image(tmp_path, 28 * 28), device=device)
    assert engine.profiles == [{"image": (1, 28, 28)}, {"image": (32, 28, 28)}]


def test_model_that_rejects_every_guess_still_builds(tmp_path, device):
    prime = 4099
    engine = ingot.build(small_models.flattened_image(tmp_path, prime), device=device)
    assert engine.profiles == []
    np.testing.assert_array_equal(engine(image=np.ones((1, 1, prime)))["y"], [[prime, prime]])


def test_shapes_choose_profiles_and_limit_nothing(dense_model, device):
    engine = ingot.build(dense_model, device=device, shapes=[{"x": (8, 48)}, {"shift": (3, 40)}])
    assert engine.profiles == [{"x": (8, 48), "shift": (8, 40)}, {"x": (3, 48), "shift": (3, 40)}]
    assert_dense_results(engine.run(dense_inputs(9)), dense_inputs(9))


def test_inputs_and_outputs_cut_the_model(dense_model, device):
    engine = ingot.build(dense_model, device=device, inputs=["x"], outputs="product")
    x = dense_inputs(2)["x"]
    np.testing.assert_allclose(engine(x=x)["product"], x @ small_models.WEIGHTS, rtol=1e-5, atol=2e-5)


@pytest.mark.parametrize("path", ["model", "model/saved_model.pb"])
def test_saved_model_gives_tensorflows_results(path, device):
    test = np.load(DIGITS / "test.npz")
    results = ingot.build(DIGITS / path, device=device)(image=test["image"])
    np.testing.assert_allclose(results["probabilities"], test["tensorflow_probabilities"], atol=1e-5)


def build_on_terminal(model, device, interrupt_at=None):
    code = f"import ingot; ingot.build({str(model)!r}, device={device!r})"
    return run_on_terminal([sys.executable, "-c", code], interrupt_at)


def test_build_is_silent_except_on_a_terminal(dense_model, device, capfd):
    ingot.build(dense_model, device=device)
    assert capfd.readouterr() == ("", "")
    status, shown = build_on_terminal(dense_model, device)
    assert status == 0
    assert "] importing" in shown
    assert "x float32[batch, 48]" in shown


def test_ctrl_c_stops_a_build(tmp_path, device):
    status, shown = build_on_terminal(small_models.long_chain(tmp_path), device, interrupt_at="importing")
    assert status == -signal.SIGINT
    assert "KeyboardInterrupt" in shown
    assert "Built" not in shown


def test_signal_handlers_run_during_a_build(tmp_path, device):
    model = small_models.long_chain(tmp_path)
    ticks = []

    # Signals that pile up count as one, so a build that ignored them would end after a tick or two.
    def tick(*_):
        ticks.append(None)
        if len(ticks) == 5:
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        with pytest.raises(KeyboardInterrupt):
            ingot.build(model, device=device)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_large_host_arrays(dense_engine):
    for batch in 30_001, 12_000, 70_003:
        inputs = dense_inputs(batch)
        assert_dense_results(dense_engine.run(inputs), inputs)
