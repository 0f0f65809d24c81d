import json
import signal

import numpy as np
import pytest

import ingot
import small_models
from processes import COMMAND, WITHOUT_GPU, run_ingot, run_on_terminal
from small_models import assert_dense_results, dense_inputs


def run_arrays(path, inputs_file, *options):
    output = inputs_file.with_name("out.npz")
    run_ingot("run", path, "--inputs", inputs_file, "-o", output, *options)
    return dict(np.load(output))


def test_version():
    assert run_ingot("--version").stdout == f"ingot {ingot.__version__}\n"


def test_build_then_run(dense_model, device, tmp_path):
    shapes = ["--shape", "x=8x48", "--shape", "x=2x48"]
    done = run_ingot("build", *shapes, dense_model, "-o", "engine", "--device", device, cwd=tmp_path)
    assert done.stderr == ""
    assert "Built engine" in done.stdout
    assert [profile["x"] for profile in ingot.load(tmp_path / "engine").profiles] == [(8, 48), (2, 48)]
    np.savez(tmp_path / "in.npz", **dense_inputs(3))
    assert_dense_results(run_arrays(tmp_path / "engine", tmp_path / "in.npz"), dense_inputs(3))


def test_run_takes_a_model_and_build_options(dense_model, device, tmp_path):
    np.savez(tmp_path / "in.npz", **dense_inputs(3))
    options = ["--device", device, "--input-names", "x,shift", "--output-names", "product,total"]
    assert run_arrays(dense_model, tmp_path / "in.npz", *options).keys() == {"product", "total"}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_forms_of_npz(dense_file, tmp_path, save, dtype, order):
    inputs = dense_inputs(3)
    save(tmp_path / "in.npz", **{name: value.astype(dtype, order=order) for name, value in inputs.items()})
    assert_dense_results(run_arrays(dense_file, tmp_path / "in.npz"), inputs)


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [("bool", (5,)), ("uint8", (2, 3, 4)), ("int64", ()), ("float16", (0, 2)), ("int32", (600, 700))],
)
def test_lone_npy(tmp_path, device, dtype, shape):
    x = np.random.default_rng(0).integers(0, 100, shape).astype(dtype, order="F")
    np.save(tmp_path / "x.npy", x)
    model = small_models.identity(tmp_path, dtype, [f"axis{i}" for i in range(len(shape))])
    np.testing.assert_array_equal(run_arrays(model, tmp_path / "x.npy", "--device", device)["y"], x, strict=True)


def test_bad_input_files(dense_file, tmp_path):
    def refusal(name):
        return run_ingot("run", dense_file, "--inputs", name, "-o", "out.npz", status=1, cwd=tmp_path).stderr

    np.savez(tmp_path / "unnamed.npz", *dense_inputs(2).values())
    np.savez(tmp_path / "text.npz", x=["a"], shift=np.ones((1, 40)))
    np.save(tmp_path / "x.npy", np.ones(100))
    whole = (tmp_path / "unnamed.npz").read_bytes()
    (tmp_path / "cut.npz").write_bytes(whole[:500])
    (tmp_path / "flipped.npz").write_bytes(whole[:300] + bytes([whole[300] ^ 1]) + whole[301:])
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    assert "no input named 'arr_0', 'arr_1'" in refusal("unnamed.npz")
    assert "input 'x'\n  cause: it is string but must be float32" in refusal("text.npz")
    assert "damaged" in refusal("cut.npz")
    assert "damaged" in refusal("flipped.npz")
    assert "cut short" in refusal("cut.npy")
    assert "No such file" in refusal("absent.npz")
    assert "--inputs" in run_ingot("run", dense_file, "-o", tmp_path / "out.npz", status=1).stderr
    assert not (tmp_path / "out.npz").exists()


def test_inspect(dense_model, dense_file, device):
    report = json.loads(run_ingot("inspect", dense_file, "--json").stdout)
    assert report["inputs"][0] == {"name": "x", "dtype": "float32", "shape": ["batch", 48]}
    assert {step["placement"] for step in report["steps"]} == {"device" if device == "cuda" else "host"}
    (product,) = (step for step in report["steps"] if "matmul" in step["ops"])
    assert "'project'" in product["source"]
    assert product["tactic"] in run_ingot("inspect", dense_file).stdout
    assert (
        json.loads(run_ingot("inspect", dense_model, "--json", "--device", device).stdout)["inputs"] == report["inputs"]
    )


def test_bench(dense_file, tmp_path):
    def measure(*options):
        return [json.loads(line) for line in run_ingot("bench", dense_file, "--json", *options).stdout.splitlines()]

    (report,) = measure("--threads", "1")
    assert report["shapes"] == {"shift": [1, 40], "x": [1, 48]}
    for latency in (report, report["from_host"]):
        assert 0 < latency["median_ms"] <= latency["p99_ms"]
    assert report["calls"] >= 15 * 5
    assert [r["shapes"]["shift"] for r in measure("--shape", "x=5x48", "--shape", "x=0x48")] == [[5, 40], [0, 40]]
    np.savez(tmp_path / "in.npz", **dense_inputs(3))
    assert "x=3x48" in run_ingot("bench", dense_file, "--inputs", tmp_path / "in.npz").stdout
    assert "no input named 'y'" in run_ingot("bench", dense_file, "--shape", "y=1", status=1).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "compile m.onnx",
        "build m.onnx",
        "build m.onnx -o e --device gpu",
        "build m.onnx -o e --precision half",
        "build m.onnx -o e --shape 1x48",
        "build m.onnx -o e --shape x=1,48",
        "build m.onnx -o e --shape x=-1x48",
        "bench e --threads 0",
        "bench e --shape x=1 --inputs in.npz",
    ],
)
def test_wrong_usage(arguments, tmp_path):
    assert "--help" in run_ingot(*arguments.split(), status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ("--device cuda", "device 'cuda:0'"),
        ("--precision int8", "no calibration samples"),
        ("--shape x=1x47", "[batch, 48]"),
    ],
)
def test_failed_build_keeps_the_old_file(dense_model, tmp_path, options, phrase):
    (tmp_path / "engine").write_text("old")
    done = run_ingot("build", dense_model, "-o", tmp_path / "engine", *options.split(), status=1, env=WITHOUT_GPU)
    assert done.stderr.startswith("error: ")
    assert phrase in done.stderr
    assert "fix:" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_output_is_checked_before_the_model(dense_model, tmp_path):
    assert "cannot be written" in run_ingot("build", "absent.onnx", "-o", tmp_path / "a" / "engine", status=1).stderr
    assert "it is a folder" in run_ingot("build", "absent.onnx", "-o", tmp_path, status=1).stderr
    assert "being read" in run_ingot("build", dense_model, "-o", dense_model, status=1).stderr


def test_build_options_are_not_ignored_for_an_engine(dense_file):
    assert "--precision applies only" in run_ingot("inspect", dense_file, "--precision", "fp16", status=1).stderr


def test_ctrl_c_keeps_the_old_file(tmp_path, device):
    model = small_models.long_chain(tmp_path)
    (tmp_path / "engine").write_text("old")
    command = [COMMAND, "build", model, "-o", tmp_path / "engine", "--device", device]
    status, shown = run_on_terminal(command, interrupt_at="] importing")
    assert status == -signal.SIGINT
    assert "interrupted" in shown
    assert (tmp_path / "engine").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2
