"""What opsets 28 and 29 bring and the standard's tests leave out, against its reference evaluator."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import ingot
from onnx_models import Fed, Graph, OpCase, assert_same, floats, ints, normal, save

pytestmark = pytest.mark.skipif(onnx.defs.onnx_opset_version() < 29, reason="needs onnx 1.24")

# The elements and the bytes of a block.
GGUF = {
    "q1_0": (128, 18), "q2_0": (64, 18), "q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22), "q5_1": (32, 24),
    "q8_0": (32, 34), "q8_1": (32, 36), "q2_k": (256, 84), "q3_k": (256, 110), "q4_k": (256, 144), "q5_k": (256, 176),
    "q6_k": (256, 210), "q8_k": (256, 292), "iq4_nl": (32, 18), "iq4_xs": (256, 136), "tq1_0": (256, 54),
    "tq2_0": (256, 66), "mxfp4": (32, 17), "nvfp4": (64, 36),
}  # fmt: skip


def codes(limit, *shape):
    return np.random.default_rng(limit).integers(0, limit, shape).astype(np.uint8)


def run_both(model, feed, folder, device):
    with np.errstate(all="ignore"):
        (expected,) = ReferenceEvaluator(model).run(None, feed)
    (result,) = ingot.build(save(model, folder), device=device).run(feed).values()
    return result, expected


@pytest.mark.parametrize("name", GGUF)
def test_gguf_formats(name, tmp_path, device):
    elements, size = GGUF[name]
    case = OpCase("DequantizePacked", codes(256, 12 * size), opset=29, format=f"gguf:{name}", shape=[6, 2 * elements])
    result, expected = run_both(*case.model_and_feed(), tmp_path, device)
    np.testing.assert_allclose(result, expected, rtol=1e-6, strict=True)


@pytest.mark.parametrize("storage", [onnx.TensorProto.UINT8, onnx.TensorProto.UINT32])
@pytest.mark.parametrize(("radix", "group_size"), [(2, 1), (2, 62), (3, 5), (3, 39), (7, 11), (256, 1), (256, 7)])
def test_packing_and_back(radix, group_size, storage, tmp_path, device):
    x = codes(radix, 67, 2)
    layout = {"opset": 29, "axis": 0, "radix": radix, "group_size": group_size}
    pack = OpCase("Pack", Fed(x, free=[0]), output_type=storage, **layout)
    words, expected = run_both(*pack.model_and_feed(), tmp_path, device)
    np.testing.assert_array_equal(words, expected, strict=True)
    result, _ = run_both(*OpCase("Unpack", words, np.int64(67), **layout).model_and_feed(), tmp_path, device)
    np.testing.assert_array_equal(result, x, strict=True)


CASES = [
    OpCase("ScatterND", normal(2, 3), np.zeros((4, 0), np.int64), normal(4, 2, 3), opset=29, reduction="mean"),
    OpCase(
        "ScatterND", np.int8([100, -100]), ints(0, 1, -1)[:, None], np.int8([101, -99, -99]), opset=29, reduction="mean"
    ),
    OpCase(
        "GroupedMatMul",
        Fed(normal(3, 4), free=[0]),
        normal(5, 4, 6),
        Fed(np.int32([[4], [0], [4]]), free=[0]),
        opset=29,
    ),
    OpCase("LogCumSumExp", floats(-np.inf, -np.inf, 1, 900, np.inf, np.inf, np.nan, 0), opset=29),
    OpCase("HammingWindow", np.array(9), opset=17),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_corners(case, tmp_path, device):
    result, expected = run_both(*case.model_and_feed(), tmp_path, device)
    assert_same({"y": result}, {"y": expected})


def test_a_zero_remainder_has_the_sign_of_the_divisor(tmp_path, device):
    case = OpCase("Mod", floats(0, -0.0, 4, -4), Fed(floats(-2, 2, -2, 2)), opset=28)
    result, _ = run_both(*case.model_and_feed(), tmp_path, device)
    assert np.signbit(result).tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (OpCase("DequantizePacked", codes(256, 50), opset=29, format="gguf:iq1_s", shape=[256]), "gguf:iq1_s"),
        (OpCase("DequantizePacked", codes(256, 17), opset=29, format="gguf:q4_0", shape=[32]), "there are 17 bytes"),
        (OpCase("Pack", codes(3, 4), opset=29, radix=3, group_size=40), "1 to 39 codes"),
        (OpCase("Unpack", codes(256, 2), np.int64(8), opset=29, bits=3), "there are 2 words"),
        (OpCase("Cast", normal(2), opset=28, to=27), "float6e2m3"),
        (OpCase("Relu", normal(2), opset=30), "opset 30"),
    ],
    ids=str,
)
def test_refusals(case, reason, tmp_path):
    with pytest.raises(ingot.Error, match=reason):
        ingot.build(save(case.model_and_feed()[0], tmp_path), device="cpu")


def test_a_later_version_of_another_domain_is_refused(tmp_path):
    graph = Graph()
    model = graph.model(graph.Binarizer(graph.input("x", [2]), domain="ai.onnx.ml"))
    next(opset for opset in model.opset_import if opset.domain).version = 6
    with pytest.raises(ingot.Error, match=r"version 6 of ai\.onnx\.ml"):
        ingot.build(save(model, tmp_path), device="cpu")
