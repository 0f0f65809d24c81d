"""`ingot bench --profile` and `Engine.profile`. No test depends on how fast the machine is."""

import json
import os
import threading

import pytest

import ingot
import inspected_models
import precision_models
from onnx_models import Graph, normal, save
from processes import run_ingot


def slices_in(path):
    """Checks that they nest, which Perfetto asks of those on one thread."""
    slices = [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]
    open_ends = {}
    for event in slices:
        start, end = round(1000 * event["ts"]), round(1000 * event["ts"]) + round(1000 * event["dur"])
        ends = open_ends[event["pid"]] = [other for other in open_ends.get(event["pid"], []) if other > start]
        assert all(end <= other for other in ends)
        event["depth"] = len(ends)
        ends.append(end)
    return slices


def named(found, layer):
    return [step for step in found.steps if layer in step.layers]


def test_bench_times_each_step_against_the_limits(tmp_path):
    ingot.build(precision_models.perceptron(tmp_path, width=512), device="cpu").save(tmp_path / "net.ingot")
    shapes = ["--shape", "x=1x512", "--shape", "x=256x512"]
    done = run_ingot("bench", "net.ingot", "--profile", "--json", "--threads", 1, *shapes, cwd=tmp_path)
    single, batch = (json.loads(line)["profile"] for line in done.stdout.splitlines())
    for found, rows, bound in ((single, 1, "memory"), (batch, 256, "compute")):
        assert [step["layers"][0]["name"] for step in found["steps"]] == ["dense0", "dense1", "dense2"]
        assert found["steps"][2]["operations"] == 2 * rows * 512 * 512
        assert {step["bound"] for step in found["steps"]} == {bound}
        assert all(step["median_ms"] <= found["median_ms"] for step in found["steps"])
    peak = batch["limits"]["operations_per_second"]["fp32"]
    assert batch["steps"][2]["limit_ms"] == pytest.approx(1e3 * 2 * 256 * 512 * 512 / peak)
    # The limit is measured at another moment, when a shared machine may be running at half its speed.
    assert batch["steps"][2]["limit_ms"] < 2 * batch["steps"][2]["median_ms"]
    names = {(event["pid"], event["name"]) for event in slices_in(tmp_path / "net.trace.json")}
    assert names == {(pid, name) for pid in (1, 2) for name in ("call", "dense0", "dense1", "dense2")}


def test_the_trace_is_checked_before_the_work(dense_file, tmp_path):
    done = run_ingot("bench", dense_file, "--trace", tmp_path / "absent" / "trace.json", status=1)
    assert "cannot be written" in done.stderr and done.stdout == ""


def test_a_processor_without_avx2_has_times_and_no_limits(dense_file, tmp_path):
    older = {**os.environ, "ONEDNN_MAX_CPU_ISA": "SSE41"}
    text = run_ingot("bench", dense_file, "--profile", "--device", "cpu", cwd=tmp_path, env=older).stdout
    assert "project: matmul" in text and "limits of" not in text


def test_loops_and_branches(tmp_path):
    engine = ingot.build(inspected_models.control_flow(tmp_path), device="cpu")
    found = engine.profile(inspected_models.control_flow_inputs(turns=7), seconds=0)
    assert [step.ops for step in found.steps] == [step.ops for step in engine.steps]
    assert [(step.runs, step.operations) for step in named(found, "cell")] == [(7, 7 * 4 * 32 * (2 * 32 + 1))] * 2
    (choice,), (taken,), (other,) = (named(found, name) for name in ("choice", "taken", "other"))
    assert (choice.runs, choice.limit_ms, taken.runs, other.runs, other.median_ms) == (1, None, 1, 0, 0)
    assert "steps that did not run: 1" in repr(found)

    found.save_trace(tmp_path / "trace.json")
    slices = slices_in(tmp_path / "trace.json")
    depths = {event["name"]: event["depth"] for event in slices}
    assert [depths[name] for name in ("call", "choice", "taken", "cell")] == [0, 1, 2, 2]
    assert sum(event["name"] == "cell" for event in slices) == 14 * found.calls


def test_a_long_loop_makes_a_short_trace(tmp_path):
    engine = ingot.build(inspected_models.control_flow(tmp_path), device="cpu", threads=1)
    found = engine.profile(inspected_models.control_flow_inputs(turns=20_000), seconds=0)
    assert {step.runs for step in named(found, "cell")} == {20_000}
    found.save_trace(tmp_path / "trace.json")
    call, *steps = slices_in(tmp_path / "trace.json")
    assert "left out" in call["name"] and len(steps) == 100_000


def test_sizes_that_the_data_decides_are_counted_as_they_came(tmp_path):
    g = Graph()
    kept = g.Compress(g.input("x", [8, 16]), g.input("keep", [8], bool), axis=0)
    engine = ingot.build(save(g.model(g.MatMul(kept, normal(16, 4), name="after")), tmp_path), device="cpu")
    found = engine.profile({"x": normal(8, 16), "keep": [True] * 3 + [False] * 5}, seconds=0)
    assert named(found, "after")[0].operations == 2 * 3 * 16 * 4


def test_the_calls_of_other_threads_are_left_out(dense_model):
    engine = ingot.build(dense_model, device="cpu", threads=1)
    profiles = []
    profiler = threading.Thread(target=lambda: profiles.append(engine.profile(seconds=0.05)))
    profiler.start()
    while profiler.is_alive():
        engine(x=normal(1, 48), shift=normal(1, 40))
    assert {step.runs for step in profiles[0].steps} == {1}


def test_bad_arguments(dense_model):
    engine = ingot.build(dense_model, device="cpu")
    with pytest.raises(ingot.Error, match="shift"):
        engine.profile({"x": normal(1, 48)})
    with pytest.raises(ingot.Error, match="cannot take"):
        engine.profile(seconds=-1)


def test_a_gpu_engine_is_refused(dense_engine, device):
    if device != "cuda":
        pytest.skip("needs --device cuda")
    with pytest.raises(ingot.Error, match="cannot be timed on a GPU"):
        dense_engine.profile()
