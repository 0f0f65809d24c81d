"""`ingot inspect`, of a model and of an engine."""

import itertools
import json

import numpy as np
import pytest

import ingot
import inspected_models
import precision_models
from onnx_models import Graph, ints, normal, save
from processes import run_ingot


def inspect(path, *options):
    return json.loads(run_ingot("inspect", path, "--json", *options).stdout)


def built(model, device, **options):
    path = model.with_suffix(".ingot")
    ingot.build(model, device=device, **options).save(path)
    return path


def step_of(report, layer):
    (step,) = (step for step in report["steps"] if layer in [each["name"] for each in step["layers"]])
    return step


def test_a_model_needs_no_build_and_no_device(dense_model):
    report = inspect(dense_model, "--device", "cuda:99")
    assert (report["format"], report["supported"], report["unsupported"]) == ("ONNX", True, {})
    assert report["ops"] == {"Add": 1, "MatMul": 1, "Relu": 1}
    assert report["outputs"][0] == {"name": "total", "dtype": "float32", "shape": ["batch", 40]}
    assert inspect(dense_model, "--output-names", "product")["ops"] == {"MatMul": 1}
    assert "inspect the engine" in run_ingot("inspect", dense_model, "--precision", "fp16", status=1).stderr
    assert "no tensor called" in run_ingot("inspect", dense_model, "--output-names", "absent", status=1).stderr


def test_every_unsupported_node_is_listed(tmp_path):
    model = inspected_models.unsupported(tmp_path)
    report = inspect(model)
    warps = [f"warp{i}" for i in range(5)]
    assert report["unsupported"] == {"com.example.Fold": ["fold"], "com.example.Warp": warps}
    assert report["ops"] == {"Relu": 1, "com.example.Fold": 1, "com.example.Warp": 5}
    assert report["inputs"] == [{"name": "x", "dtype": "float32", "shape": ["batch", 3]}]
    assert (report["outputs"][0]["dtype"], report["outputs"][0]["shape"]) == (None, ["?", 3])
    text = run_ingot("inspect", model).stdout
    assert ", ".join(warps) in text and "supported   no" in text and "?[?, 3]" in text


def test_a_model_that_fails_for_another_reason_says_why(tmp_path):
    g = Graph()
    model = save(g.model(g.MatMul(g.input("x", [2, 3]), normal(4, 5), name="misfit")), tmp_path)
    report = inspect(model)
    assert not report["supported"] and report["unsupported"] == {} and "'misfit'" in report["error"]["where"]
    assert report["error"]["cause"] in run_ingot("inspect", model).stdout


def test_each_signature_is_reported(tmp_path):
    import tensorflow as tf

    def signature(function):
        return tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec([None, 2], name="x"))

    def reads_file(x):
        return tf.cond(x[0, 0] > 0, lambda: tf.io.read_file("notes.txt", name="reader"), lambda: tf.constant(""))

    signatures = {"aside": signature(reads_file), "serving_default": signature(lambda x: {"y": tf.tanh(tf.tanh(x))})}
    tf.saved_model.save(tf.Module(), str(tmp_path), signatures)
    report = inspect(tmp_path)
    default, aside = report["signatures"]
    assert (report["signature"], default["signature"], aside["signature"]) == (*["serving_default"] * 2, "aside")
    assert default["supported"] and default["ops"]["Tanh"] == 2 and "ReadFile" not in default["ops"]
    ((op, (node,)),) = aside["unsupported"].items()
    assert op.startswith("ReadFile") and node.endswith("reader") and aside["ops"]["ReadFile"] == 1
    assert aside["inputs"] == [{"name": "x", "dtype": "float32", "shape": ["?", 2]}]
    assert inspect(tmp_path, "--signature", "aside")["signatures"] == [aside]


def test_a_kernel_names_its_layers_and_counts_its_work(tmp_path, device):
    g = Graph()
    x = g.Gather(normal(1000, 64), g.input("ids", ["batch"], np.int64), name="lookup")
    y = g.Relu(g.Add(g.MatMul(x, normal(64, 32), name="project"), normal(32), name="shift"), name="activate")
    path = built(save(g.model(x, y), tmp_path), device)
    report = inspect(path, "--shape", "ids=10")
    product = step_of(report, "project")
    assert [tuple(layer.values()) for layer in product["layers"]] == [
        ("project", "MatMul"),
        ("shift", "Add"),
        ("activate", "Relu"),
    ]
    weights = 4 * (64 * 32 + 32)
    assert (product["weight_bytes"], product["result_bytes"]) == (weights, 4 * 10 * 32)
    assert (product["operations"], product["bytes"]) == (10 * 32 * (2 * 64 + 2), weights + 4 * 10 * (64 + 32))
    lookup = report["steps"][product["reads_steps"][0]]
    assert (lookup["gives_outputs"], product["gives_outputs"]) == ([0], [1])
    assert 2 * 4 * 10 * 64 < lookup["bytes"] < 2 * 4 * 11 * 64  # Ten rows, and not the whole table.
    assert "for project (MatMul), shift (Add), activate (Relu)" in run_ingot("inspect", path).stdout


@pytest.mark.parametrize(("attributes", "taps"), [({"pads": [1] * 4}, 22 * 22), ({"strides": [4, 4]}, 6 * 6)])
def test_padding_is_no_work(tmp_path, device, attributes, taps):
    g = Graph()
    y = g.Conv(g.input("x", [1, 8, 8, 8]), normal(16, 8, 3, 3), **attributes)
    report = inspect(built(save(g.model(y), tmp_path), device))
    assert sum(step["operations"] for step in report["steps"]) == 2 * taps * 8 * 16


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_each_kernel_has_its_own_precision(tmp_path, device, precision):
    model = precision_models.perceptron(tmp_path)
    options = {"calibration": [normal(8, 64)], "wide_layers": ["dense1"], "max_error": np.inf}
    report = inspect(built(model, device, precision=precision, **options))
    found = [step["precision"] for step in report["steps"] if "matmul" in step["ops"]]
    assert found == [precision, "fp32", precision]


def test_the_arena_never_holds_two_things_in_one_place(tmp_path, device):
    path = built(precision_models.residual_network(tmp_path), device)
    report = inspect(path, "--shape", "image=2x8x12x12")
    (arena,) = report["arenas"]
    assert sum(block["bytes"] for block in arena["blocks"]) > arena["bytes"]
    for a, b in itertools.combinations(arena["blocks"], 2):
        meet = a["first_step"] <= b["last_step"] and b["first_step"] <= a["last_step"]
        assert not (meet and a["offset"] < b["offset"] + b["bytes"] and b["offset"] < a["offset"] + a["bytes"])
    assert all(block["offset"] + block["bytes"] <= arena["bytes"] for block in arena["blocks"])
    assert "one set" in run_ingot("inspect", path, *["--shape", "image=1x8x4x4"] * 2, status=1).stderr


def test_steps_know_their_loops_and_branches(tmp_path, device):
    report = inspect(built(inspected_models.control_flow(tmp_path), device))
    steps = report["steps"]
    choice, taken, other = (step_of(report, name) for name in ("choice", "taken", "other"))
    assert [(steps[step["parent"]], step["region"]) for step in (taken, other)] == [(choice, "then"), (choice, "else")]
    assert taken["gives_outputs"] == other["gives_outputs"] == [0]
    cells = [step for step in steps if "matmul" in step["ops"]]
    assert [steps[cell["parent"]]["layers"][0]["name"] for cell in cells] == ["first_loop", "second_loop"]
    assert steps.index(cells[1]) in choice["reads_steps"] and choice["operations"] is None


def test_sizes_that_the_data_decides_are_not_guessed(tmp_path, device):
    g = Graph()
    found = g.Cast(g.NonZero(g.input("x", [8])), to=1)
    report = inspect(built(save(g.model(g.ReduceSum(g.Exp(found, name="after"), ints(1))), tmp_path), device))
    assert step_of(report, "after")["bytes"] is None


def test_names_cannot_steer_a_terminal(tmp_path):
    model = inspected_models.hostile(tmp_path)
    np.save(tmp_path / "x.npy", normal(1, 16))
    commands = [
        ["inspect", model],
        ["build", model, "-o", "engine", "--device", "cpu"],
        ["inspect", "engine"],
        ["inspect", "engine", "--json"],
        ["run", "engine", "--inputs", "x.npy", "-o", "y.npz"],
        ["verify", "engine", "--inputs", "x.npy"],
        ["bench", "engine", "--profile"],
    ]
    done = [run_ingot(*command, cwd=tmp_path) for command in commands]
    done.append(run_ingot("run", "engine", "-o", "y.npz", cwd=tmp_path, status=1))
    for text in (each.stdout + each.stderr for each in done):
        assert "</script>" in text and text.replace("\n", "").isprintable()
    assert all("\nsecond line" not in each.stdout for each in done)
    events = json.loads((tmp_path / "engine.trace.json").read_text())["traceEvents"]
    assert inspected_models.HOSTILE_NAMES[0] in [event["name"] for event in events]
    assert all(event["name"].isprintable() for event in events)
