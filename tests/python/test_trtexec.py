"""`ingot trtexec`, called as scripts call TensorRT's own."""

import json
import re

import numpy as np
import pytest

import drop_in_models
import ingot
import small_models
from drop_in_models import images, logits_error
from processes import run_ingot

BRIEFLY = ["--warmUp=5", "--duration=0"]
NUMBER = r"[0-9.e+-]+"


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    return drop_in_models.resnet(tmp_path_factory.mktemp("resnet"))


@pytest.fixture
def trtexec(device, tmp_path):
    def run(*flags, status=0):
        done = run_ingot("trtexec", *flags, f"--device={device}", status=status, cwd=tmp_path)
        lines = done.stdout.splitlines()
        assert lines[0].startswith("&&&& RUNNING TensorRT.trtexec [TensorRT v")
        assert lines[-1].startswith(f"&&&& {'FAILED' if status else 'PASSED'} TensorRT.trtexec [TensorRT v")
        for line in lines[1:-1] + done.stderr.splitlines():
            assert re.match(r"\[\d\d/\d\d/\d{4}-\d\d:\d\d:\d\d\] \[[IWE]\] ", line), line
        return done

    return run


def read_json(path):
    return json.loads(path.read_text())


def test_summary_and_exports(trtexec, resnet, tmp_path, device):
    images(4).tofile(tmp_path / "images.raw")
    shapes = ["--minShapes='data:0':1x3x16x16", "--optShapes=data:0:2x3x16x16", "--maxShapes=da*:8x3x16x16"]
    exports = [f"--export{kind}={kind}.json" for kind in ("Output", "Times", "Profile", "LayerInfo")]
    old = ["--explicitBatch", "--workspace=1024", "--memPoolSize=workspace:1.5G", "--useCudaGraph"]
    timing = [*BRIEFLY, "--iterations=12", "--avgRuns=4", "--percentile=50,99.5"]
    run = ["--shapes=data:0:4x3x16x16", "--loadInputs='data:0':images.raw", "--dumpOutput", "--dumpProfile"]
    shown = trtexec(f"--onnx={resnet}", "--fp16", "--saveEngine=e.trt", *shapes, *exports, *old, *timing, *run).stdout

    stats = ", ".join(f"{name} = {NUMBER} ms" for name in ("min", "max", "mean", "median"))
    stats += rf", percentile\(50%\) = {NUMBER} ms, percentile\(99.5%\) = {NUMBER} ms"
    for line in [
        rf"Engine built in {NUMBER} sec\.",
        f"Created engine with size: {NUMBER} MiB",
        rf"Timing trace has \d+ queries over {NUMBER} s",
        rf"Average on 4 runs - GPU latency: {NUMBER} ms - Host latency: {NUMBER} ms \(enqueue {NUMBER} ms\)",
        "=== Performance summary ===",
        f"Throughput: {NUMBER} qps",
        *(f"{x}: {stats}" for x in ("Latency", "Enqueue Time", "H2D Latency", "GPU Compute Time", "D2H Latency")),
        f"Total Host Walltime: {NUMBER} s",
        f"Total GPU Compute Time: {NUMBER} s",
        r"logits: \(4x10\)",
    ]:
        assert re.search(rf"\[I\] {line}$", shown, re.MULTILINE), line

    [output] = read_json(tmp_path / "Output.json")
    assert (output["name"], output["dimensions"]) == ("logits", "4x10")
    assert 0 < logits_error(resnet, images(4), output["values"]) < 0.007
    times = read_json(tmp_path / "Times.json")
    assert len(times) >= 12
    for call in times:
        stages = [call[f"{end}{stage}Ms"] for stage in ("H2d", "Compute", "D2h") for end in ("start", "end")]
        # Marks on different streams are read to about a microsecond.
        assert min(np.diff(stages)) > -0.005 and 0 < call["computeMs"] < 1000
        assert call["latencyMs"] == pytest.approx(call["h2dMs"] + call["computeMs"] + call["d2hMs"])
        assert (call["h2dMs"] > 0 and call["d2hMs"] > 0) == (device == "cuda")
    assert float(re.search(f"GPU Compute Time: min = ({NUMBER})", shown)[1]) == pytest.approx(
        min(call["computeMs"] for call in times), rel=1e-5
    )
    count, *rows = read_json(tmp_path / "Profile.json")
    assert sum(row["percentage"] for row in rows) == pytest.approx(100)
    for row in rows:
        assert row["timeMs"] == pytest.approx(count["count"] * row["averageMs"]) and row["medianMs"] > 0
        assert f"{row['medianMs']:.4f} {row['percentage']:9.1f}   {row['name']}" in shown

    engine = ingot.load(tmp_path / "e.trt")
    assert (engine.precision, engine.profiles) == ("fp16", [{"data:0": (2, 3, 16, 16)}])
    assert len(read_json(tmp_path / "LayerInfo.json")["Layers"]) == len(engine.steps)
    assert len(rows) == (1 if device == "cuda" else len(engine.steps))

    again = trtexec("--loadEngine=e.trt", *BRIEFLY, "--infStreams=2", "--noDataTransfers", "--dumpRawBindingsToFile")
    assert "H2D Latency: min = 0 ms, max = 0 ms" in again.stdout
    fed = np.fromfile(tmp_path / "data_0.input.2.3.16.16.fp32.raw", np.float32).reshape(2, 3, 16, 16)
    assert logits_error(resnet, fed, np.fromfile(tmp_path / "logits.output.2.10.fp32.raw", np.float32)) < 0.007


@pytest.fixture
def on_cpu(device):
    """What does not depend on the device is left out of a GPU's run."""
    if device != "cpu":
        pytest.skip("runs with --device cpu")


@pytest.mark.usefixtures("on_cpu")
def test_buffer_types_and_wide_layers(trtexec, resnet, tmp_path):
    formats = ["--inputIOFormats=fp16:chw", "--outputIOFormats=fp16:chw"]
    layers = ["--precisionConstraints=obey", "--layerPrecisions=conv*:fp32,conv0:fp16"]
    done = trtexec(f"--onnx={resnet}", "--fp16", "--saveEngine=e", "--buildOnly", *formats, *layers)
    assert "Performance summary" not in done.stdout and "taken as 1x3x16x16" in done.stderr
    engine = ingot.load(tmp_path / "e")
    assert [tensor.dtype for tensor in engine.inputs + engine.outputs] == [np.float16, np.float16]
    pinned = {source.split("'")[1] for source in engine.accuracy.wide_layers}
    assert {"conv3", "conv6"} <= pinned and "conv0" not in pinned
    assert logits_error(resnet, images(2), engine.run({"data:0": images(2)})["logits"]) < 0.007


@pytest.mark.usefixtures("on_cpu")
def test_int8_never_saves_made_up_ranges(trtexec, resnet, tmp_path):
    timed = trtexec(f"--onnx={resnet}", "--int8", *BRIEFLY)
    assert "only for timing" in timed.stderr and "precision  int8" in timed.stdout
    assert "option --int8" in trtexec(f"--onnx={resnet}", "--int8", "--saveEngine=e", status=1).stderr
    assert not (tmp_path / "e").exists()
    trtexec(f"--onnx={resnet}", "--best", "--saveEngine=e", "--skipInference")
    assert ingot.load(tmp_path / "e").precision == "fp16"

    samples = {"data:0": images(32)}
    ingot.build(resnet, "cpu", "int8", calibration=samples, calibration_cache=tmp_path / "ranges")
    trtexec(f"--onnx={resnet}", "--int8", "--fp16", "--calib=ranges", "--saveEngine=e", "--skipInference")
    engine = ingot.load(tmp_path / "e")
    assert engine.precision == "int8" and logits_error(resnet, images(32), engine.run(samples)["logits"]) < 0.1


@pytest.mark.usefixtures("on_cpu")
def test_outputs_that_the_data_sizes(trtexec, tmp_path):
    nodes = [small_models.helper.make_node("NonZero", ["x"], ["y"])]
    small_models.save_onnx(tmp_path / "m.pb", nodes, {"x": ("float32", [3])}, {"y": ("int64", [1, None])})
    np.float32([0, 2, 5]).tofile(tmp_path / "x")
    trtexec("--onnx=m.pb", "--loadInputs=x:x", "--exportOutput=y.json", *BRIEFLY)
    assert read_json(tmp_path / "y.json") == [{"name": "y", "dimensions": "1x2", "values": [1, 2]}]


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--turbo", "Unknown option: --turbo"),
        ("--plugins=libnms.so", "option --plugins"),
        ("--sparsity=force", "option --sparsity=force"),
        ("--useDLACore=0", "option --useDLACore"),
        ("--batch=8", "no implicit batch"),
        ("--uff=model.uff", "option --uff"),
        ("--inputIOFormats=fp16:hwc8", "option --inputIOFormats"),
        ("--inputIOFormats=int8:chw", "option --inputIOFormats"),
        ("--outputIOFormats=int32:chw", "from float32 to int32"),
        ("--fp16=false", "takes no value"),
        ("--shapes", "needs a value"),
        ("--iterations=many", "'many' is not a number"),
        ("--shapes=input:1x3x16x16", "'data:0' (float32[N, 3, 16, 16])"),
        ("--shapes=data:0:1x3xx16", "is not a shape"),
        ("--shapes=data:0:1x4x16x16", "data:0"),
        ("--minShapes=data:0:1x3x16x16", "option --optShapes"),
        ("--minShapes=*:4x3x16x16 --optShapes=*:2x3x16x16 --maxShapes=*:8x3x16x16", "out of order"),
        ("--useProfile=1", "has 1 profiles"),
        ("--loadInputs=data:0:/dev/null", "cannot be read"),
        ("--saveEngine=absent/e", "cannot be written"),
        ("--loadEngine=absent", "cannot be read"),
    ],
)
def test_refusals(trtexec, resnet, flag, said):
    assert said in trtexec(f"--onnx={resnet}", *flag.split(), status=1).stderr
