"""Quantized ops, and the models that ONNX Runtime's quantizer writes."""

import itertools

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime import quantization

import ingot
from onnx_models import Fed, Graph, OpCase, assert_matches_onnxruntime, ints, normal, positive, run_onnxruntime, save

BYTE_PAIRS = list(itertools.product([np.uint8, np.int8], repeat=2))


def codes(dtype, *shape, seed=0):
    return np.random.default_rng([seed, *shape]).integers(0, 256, shape, np.uint8).view(dtype)


@pytest.mark.parametrize(("left", "right"), BYTE_PAIRS)
@pytest.mark.parametrize("groups", [1, 2, 4])
@pytest.mark.parametrize("free", [(), (0, 2, 3)], ids=["fixed", "open"])
def test_integer_convolution_is_exact_at_padded_borders(left, right, groups, free, device, tmp_path):
    x, w = codes(left, 2, 4, 7, 6), codes(right, 8, 4 // groups, 3, 2)
    x_zero, w_zero = codes(left, 1).reshape(()), codes(right, 8)
    window = {"group": groups, "pads": [2, 0, 1, 1], "strides": [2, 1], "dilations": [1, 2]}
    model, feed = OpCase("ConvInteger", Fed(x, free), w, x_zero, w_zero, **window).model_and_feed()
    centred = OpCase("Conv", np.float32(x) - x_zero, np.float32(w) - w_zero.reshape(-1, 1, 1, 1), **window)
    (expected,) = run_onnxruntime(*centred.model_and_feed()).values()
    (actual,) = ingot.build(save(model, tmp_path), device=device).run(feed).values()
    np.testing.assert_array_equal(actual, expected.astype(np.int32), strict=True)


@pytest.mark.parametrize(("left", "right"), BYTE_PAIRS)
@pytest.mark.parametrize("wrap", [np.asarray, Fed], ids=["stored", "fed"])
def test_integer_product_is_exact(left, right, wrap, device, tmp_path):
    a, b, a_zero, b_zero = codes(left, 2, 5, 70), codes(right, 70, 9), codes(left, 5), codes(right, 9)
    model, feed = OpCase("MatMulInteger", Fed(a, free=(0,)), wrap(b), wrap(a_zero), wrap(b_zero)).model_and_feed()
    (actual,) = ingot.build(save(model, tmp_path), device=device).run(feed).values()
    np.testing.assert_array_equal(actual, (np.int32(a) - a_zero[:, None]) @ (np.int32(b) - b_zero), strict=True)


@pytest.mark.parametrize("depth", [8, 7])
def test_blocks_of_scales(depth, device, tmp_path):
    operands = codes(np.int8, 3, depth, 5), positive(3, 2, 5), codes(np.int8, 3, 2, 5)
    model, feed = OpCase("DequantizeLinear", *operands, block_size=4, opset=21).model_and_feed()
    (actual,) = ingot.build(save(model, tmp_path), device=device).run(feed).values()
    np.testing.assert_array_equal(actual, ReferenceEvaluator(model).run(None, feed)[0], strict=True)


def small_network():
    graph = Graph()
    x = graph.input("x", ["n", 3, 12, 12])
    x = graph.Relu(graph.Conv(x, normal(8, 3, 3, 3) / 5, normal(8) / 5, pads=[1, 1, 1, 1]))
    gate = graph.Sigmoid(graph.Conv(x, normal(8, 1, 3, 3) / 3, group=8, pads=[1, 1, 1, 1]))
    x = graph.LeakyRelu(graph.Add(graph.Mul(x, gate), graph.Conv(x, normal(8, 8, 1, 1) / 3)), alpha=0.1)
    pools = [graph.node(op, [x], kernel_shape=[3, 3], strides=[2, 2]) for op in ("MaxPool", "AveragePool")]
    x = graph.Reshape(graph.GlobalAveragePool(graph.Concat(*pools, axis=1)), ints(-1, 16))
    logits = graph.MatMul(graph.Gemm(x, normal(12, 16) / 4, normal(12), transB=1), normal(12, 10) / 4)
    return onnx.shape_inference.infer_shapes(graph.model(logits, graph.Softmax(logits)))


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = ({"x": normal(4, 3, 12, 12, seed=seed)} for seed in range(3))

    def get_next(self):
        return next(self.feeds, None)


def assert_within_a_step(path, device):
    """A tie that rounds the other way moves a result by one step, of the 255 that span its range."""
    feed = {"x": normal(5, 3, 12, 12)}
    actual, expected = ingot.build(path, device=device).run(feed), run_onnxruntime(onnx.load(path), feed)
    for name, want in expected.items():
        step = max(np.ptp(want), 1) / 255
        np.testing.assert_allclose(actual[name], want, rtol=0, atol=1.5 * step, strict=True)
        assert np.abs(actual[name] - want).mean() < step / 4


@pytest.mark.parametrize("layout", [quantization.QuantFormat.QDQ, quantization.QuantFormat.QOperator], ids=str)
@pytest.mark.parametrize(("activations", "weights"), [("QUInt8", "QInt8"), ("QInt8", "QInt8"), ("QUInt8", "QUInt8")])
def test_statically_quantized_network(layout, activations, weights, device, tmp_path):
    quantization.quantize_static(
        save(small_network(), tmp_path),
        tmp_path / "quantized.onnx",
        Samples(),
        quant_format=layout,
        per_channel=weights == "QInt8",
        # Without VNNI, ONNX Runtime's sums of 8-bit products saturate.
        reduce_range=True,
        activation_type=quantization.QuantType[activations],
        weight_type=quantization.QuantType[weights],
    )
    assert_within_a_step(tmp_path / "quantized.onnx", device)


@pytest.mark.parametrize("is_quantized", [False, True])
def test_network_saved_by_the_optimizer(is_quantized, device, tmp_path):
    path = save(small_network(), tmp_path)
    if is_quantized:
        quantization.quantize_dynamic(path, path, weight_type=quantization.QuantType.QUInt8)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    assert any(node.domain == "com.microsoft" for node in onnx.load(tmp_path / "optimized.onnx").graph.node)
    assert_within_a_step(tmp_path / "optimized.onnx", device)


def test_dynamically_quantized_network(device, tmp_path):
    path = tmp_path / "quantized.onnx"
    quantization.quantize_dynamic(save(small_network(), tmp_path), path, weight_type=quantization.QuantType.QUInt8)
    assert_within_a_step(path, device)


@pytest.mark.parametrize("per_channel", [False, True])
def test_dynamically_quantized_lstm(per_channel, device, tmp_path):
    weights = normal(2, 24, 5) / 2, normal(2, 24, 6) / 2, normal(2, 48)
    case = OpCase(
        "LSTM", Fed(normal(4, 3, 5), free=(0, 1)), *weights, hidden_size=6, direction="bidirectional", results=3
    )
    model, feed = case.model_and_feed()
    path = tmp_path / "quantized.onnx"
    quantization.quantize_dynamic(
        onnx.shape_inference.infer_shapes(model), path, per_channel=per_channel, reduce_range=True
    )
    assert [node.op_type for node in onnx.load(path).graph.node] == ["DynamicQuantizeLSTM"]
    assert_matches_onnxruntime(onnx.load(path), [feed], tmp_path, device)
