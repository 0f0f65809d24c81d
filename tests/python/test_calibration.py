"""Where ranges come from: samples in every form, TensorRT's caches, and models that bring their own."""

import math
import struct
import subprocess
import sys

import numpy as np
import onnx
import pytest

import ingot
import precision_models as models
from onnx_models import Graph, normal, run_onnxruntime, save
from precision_models import batches, error_against_fp32, finish, images, only, wide_names

SAMPLES = images(12)
INPUTS = {"image": images(4, seed=1)}


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return models.residual_network(tmp_path_factory.mktemp("residual"), ("batch", *models.IMAGE))


def answer(model, calibration, **options):
    return only(ingot.build(model, "cpu", "int8", calibration=calibration, **options).run(INPUTS))


def read_scales(cache):
    heading, *lines = cache.read_text().splitlines()
    assert heading.startswith("TRT-")
    pairs = (line.rsplit(": ", 1) for line in lines)
    return {name: struct.unpack(">f", bytes.fromhex(digits))[0] for name, digits in pairs}


def reusing_one_buffer():
    buffer = np.empty_like(SAMPLES[:3])
    for batch in batches(SAMPLES, 3):
        buffer[:] = batch["image"]
        yield {"image": buffer}


def test_batching_and_the_form_of_the_samples_change_nothing(network, tmp_path):
    np.savez(tmp_path / "plain.npz", image=SAMPLES)
    np.savez_compressed(tmp_path / "packed.npz", image=SAMPLES.astype(">f8"))
    np.savez(tmp_path / "columns.npz", image=np.asfortranarray(SAMPLES))
    np.save(tmp_path / "lone.npy", SAMPLES)
    (tmp_path / "folder").mkdir()
    np.savez(tmp_path / "folder" / "a.npz", image=SAMPLES[:10])
    np.save(tmp_path / "folder" / "b.npy", SAMPLES[10])
    np.save(tmp_path / "folder" / "c.npy", SAMPLES[11:])
    forms = [batches(SAMPLES, 5), {"image": SAMPLES}, reusing_one_buffer(), reusing_one_buffer, [(SAMPLES,)]]
    expected = answer(network, batches(SAMPLES))
    for form in [*forms, *tmp_path.iterdir()]:
        np.testing.assert_array_equal(answer(network, form), expected)


def test_samples_are_regrouped_for_a_fixed_batch(tmp_path):
    model = models.residual_network(tmp_path, (4, *models.IMAGE))
    np.testing.assert_array_equal(answer(model, batches(SAMPLES[:10])), answer(model, batches(SAMPLES[:10], 7)))


def test_a_first_axis_that_is_no_batch_is_not_split(tmp_path):
    g = Graph()
    sums = g.CumSum(g.input("x", ["time", 64]), np.array(0))
    model = finish(g, tmp_path, models.dense(g, sums, 64, 64, "dense"))
    inputs = {"x": np.abs(normal(50, 64))}
    engine = ingot.build(model, "cpu", "int8", calibration=[inputs], max_error=math.inf)
    assert error_against_fp32(engine, model, inputs) < 0.03


def test_an_unrolled_layer_is_quantized_though_its_first_turn_reads_zeros(tmp_path):
    g = Graph()
    states = g.LSTM(
        g.input("x", [6, "batch", 32]), normal(1, 128, 32) / 6, normal(1, 128, 32, seed=1) / 6, hidden_size=32
    )
    model, inputs = finish(g, tmp_path, states), {"x": normal(6, 16, 32)}
    engine = ingot.build(model, "cpu", "int8", calibration=[inputs])
    assert engine.accuracy.share > 0.9
    assert error_against_fp32(engine, model, inputs) < 0.03


def test_a_sequence_is_calibrated_as_a_list_of_arrays(tmp_path):
    g = Graph()
    g.inputs.append(onnx.helper.make_tensor_sequence_value_info("parts", onnx.TensorProto.FLOAT, [None, 64]))
    model = finish(g, tmp_path, models.dense(g, g.ConcatFromSequence("parts", axis=0), 64, 64, "dense"))
    inputs = {"parts": [normal(9, 64), normal(5, 64)]}
    assert 1e-3 < error_against_fp32(ingot.build(model, "cpu", "int8", calibration=[inputs]), model, inputs) < 0.03


MEASURE_PEAK = """
import sys, numpy, ingot
model, count, file = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
samples = ({"x": numpy.random.rand(1, 256, 64).astype("f")} for _ in range(count))
ingot.build(model, "cpu", "int8", calibration=file[0] if file else samples, threads=1)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def test_memory_does_not_grow_with_the_samples(tmp_path):
    g = Graph()
    model = finish(g, tmp_path, models.dense(g, g.input("x", ["batch", 256, 64]), 64, 8, "dense"))
    np.savez(tmp_path / "many.npz", x=np.broadcast_to(normal(256, 64), (1000, 256, 64)))
    few, *many = (
        int(subprocess.check_output([sys.executable, "-c", MEASURE_PEAK, model, *arguments]))
        for arguments in (["50"], ["1000"], ["0", tmp_path / "many.npz"])
    )
    assert max(many) - few < 8000  # kB, where the samples have 65,000


def test_methods_differ_in_how_much_they_clip(tmp_path):
    model = models.perceptron(tmp_path, (1,))
    x = normal(4000, 64)
    x[7, 7] = 40
    ranges = {}
    for method in ("minmax", "percentile", "entropy", "mse"):
        options = {"calibration_cache": tmp_path / method, "calibration_method": method, "percentile": 99}
        ingot.build(model, "cpu", "int8", calibration=[{"x": x}], **options)
        ranges[method] = 127 * read_scales(tmp_path / method)["x"]
    assert ranges["minmax"] == pytest.approx(40)
    assert ranges["percentile"] == pytest.approx(np.percentile(np.abs(x), 99), rel=0.02)
    assert 3 < ranges["entropy"] < 10

    def squared_error(limit):
        return np.sum((np.clip(np.rint(x * 127 / limit), -127, 127) * limit / 127 - x) ** 2)

    assert squared_error(ranges["mse"]) < 1.03 * min(map(squared_error, range(2, 41)))


def test_a_cache_has_the_models_tensor_names_and_replaces_the_samples(network, tmp_path, device):
    cache = tmp_path / "cache"
    ingot.build(
        network, "cpu", "int8", calibration=batches(SAMPLES), calibration_cache=cache, calibration_method="minmax"
    )
    inner = ingot.build(network, "cpu", outputs="relu1:0")
    assert 127 * read_scales(cache)["relu1:0"] == pytest.approx(only(inner(image=SAMPLES)).max())
    for options in ({"calibration_cache": cache}, {"calibration": cache}):
        engine = ingot.build(network, device, "int8", **options)
        assert engine.accuracy.share > 0.99
        assert engine.accuracy.error is None
        assert error_against_fp32(engine, network, INPUTS) < 0.05


@pytest.mark.parametrize(("start", "line_end"), [(b"", b"\r\n"), (b"", b"\r"), (b"\xef\xbb\xbf", b"\n")])
def test_a_foreign_cache_gives_only_the_ranges_that_it_lists(start, line_end, tmp_path, device):
    model, cache = models.perceptron(tmp_path, (1, 1)), tmp_path / "cache"
    lines = [b"TRT-8XXX-EntropyCalibration2 ", b"(Unnamed Layer* 4) [Fully Connected]_output: 3c010204", b"x: 3d000000"]
    cache.write_bytes(start + line_end.join(lines))
    engine = ingot.build(model, device, "int8", calibration_cache=cache)
    assert wide_names(engine) == {"dense1"}
    x = normal(4, 64)
    np.testing.assert_array_equal(only(engine(x=x)), only(engine(x=np.rint(x * 32) / 32)))


@pytest.mark.parametrize("precision", ["fp32", "int8"])
@pytest.mark.parametrize(("zero", "weight_zero"), [(np.int8(0), np.int8(0)), (np.uint8(120), np.uint8(100))])
def test_a_qdq_model_multiplies_its_own_codes(precision, zero, weight_zero, tmp_path, device):
    g = Graph()
    step = np.float32(1 / 32)
    x = g.DequantizeLinear(g.QuantizeLinear(g.input("image", ["batch", *models.IMAGE]), step, zero), step, zero)
    codes = np.random.default_rng(0).integers(0, 256, (16, 8, 3, 3)).astype(weight_zero.dtype)
    kernel = g.DequantizeLinear(codes, np.abs(normal(16)) / 100, np.full(16, weight_zero), axis=0)
    model = g.model(g.Conv(g.MaxPool(x, kernel_shape=[2, 2]), kernel, normal(16), pads=[1] * 4))
    engine = ingot.build(save(model, tmp_path), device, precision)
    assert all("cast" in step.ops or "int32" in step.result for step in models.product_steps(engine))
    assert precision == "fp32" or engine.accuracy.share == 1
    np.testing.assert_allclose(only(engine.run(INPUTS)), only(run_onnxruntime(model, INPUTS)), atol=1e-4)


def test_float_weights_behind_a_quantizer_are_rounded_only_in_int8(tmp_path, device):
    g = Graph()
    step, zero = np.float32(1 / 32), np.int8(0)
    x = g.DequantizeLinear(g.QuantizeLinear(g.input("x", ["batch", 64]), step, zero), step, zero)
    model = finish(g, tmp_path, models.dense(g, x, 64, 64, "dense"))
    engine = ingot.build(model, device, "int8")
    assert engine.accuracy.share == 1
    assert 1e-3 < error_against_fp32(engine, model, {"x": normal(8, 64)}) < 0.02


def spoiled(value):
    samples = SAMPLES.copy()
    samples[7, 1, 2, 3] = value
    return batches(samples, 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no calibration samples"),
        ({"calibration_cache": "/nonexistent/cache"}, "does not exist"),
        (
            {"calibration": lambda: (batch for batch in batches(SAMPLES, 256) if len(batch["image"]) == 256)},
            "no samples",
        ),
        ({"calibration": [{"image": images(0)}]}, "no samples"),
        ({"calibration": spoiled(np.nan)}, "sample 7, input 'image'\n.*NaN"),
        ({"calibration": spoiled(np.inf)}, "sample 7, input 'image'\n.*infinity"),
        ({"calibration": spoiled(-np.inf)}, "sample 7.*\n.*NaN or infinity"),
        ({"calibration": [INPUTS, {"picture": SAMPLES[:1]}]}, "sample 4.*\n.*no input named 'picture'"),
        ({"calibration": [INPUTS, {"image": SAMPLES[:2, :3]}]}, r"samples 4 to 5, input 'image'\n.*\[2, 3, 12, 12\]"),
        ({"calibration": [{"image": SAMPLES * 0}]}, "all zeros"),
        ({"calibration": [1.5]}, "batch 0\n.*float"),
        ({"calibration": 7}, "neither a path nor an iterable"),
        ({"calibration": "/nonexistent/samples.npz"}, "samples.npz"),
        ({"calibration": [INPUTS], "calibration_method": "best"}, "no calibration method"),
        ({"calibration": [INPUTS], "percentile": 101}, "percentile"),
        ({"calibration": [INPUTS], "max_error": -1}, "max error"),
        ({"calibration": [INPUTS], "wide_layers": "ste"}, "wide layer 'ste'"),
    ],
)
def test_bad_calibration_is_explained(network, options, message):
    with pytest.raises(ingot.Error, match=message) as caught:
        ingot.build(network, "cpu", "int8", **options)
    assert len(str(caught.value)) < 500


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image: 3d000000", "does not start"),
        ("TRT-8601-MinMaxCalibration\nimage: 0.03", "line 2"),
        ("TRT-8601-MinMaxCalibration\nimage: 7fc00000", "not finite"),
        ("TRT-8601-MinMaxCalibration\nother: 3d000000", "names none.*such as"),
    ],
)
def test_a_bad_cache_is_explained(network, text, message, tmp_path):
    (tmp_path / "cache").write_text(text)
    with pytest.raises(ingot.Error, match=message):
        ingot.build(network, "cpu", "int8", calibration_cache=tmp_path / "cache")


def test_bad_files_are_explained(network, tmp_path):
    with pytest.raises(ingot.Error, match=r"no \.npy or \.npz files"):
        answer(network, tmp_path)
    np.save(tmp_path / "short.npy", SAMPLES)
    (tmp_path / "short.npy").write_bytes((tmp_path / "short.npy").read_bytes()[:-9])
    with pytest.raises(ingot.Error, match=r"short\.npy.*\n.*cut short"):
        answer(network, tmp_path / "short.npy")


def test_a_generators_own_exception_reaches_the_caller(network):
    def failing():
        yield INPUTS
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        answer(network, failing())
