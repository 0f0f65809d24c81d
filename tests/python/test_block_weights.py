"""MatMulNBits, whose weights the CPU keeps in their few bits."""

import os

import numpy as np
import pytest
from onnx import TensorProto, helper

import ingot
from onnx_models import Graph, assert_matches_onnxruntime, assert_same, normal, positive, run_onnxruntime, save
from processes import run_ingot

DEPTH = 384


def few_bit_product(graph, x, columns, bits=4, block=32, has_zero_points=True):
    rng = np.random.default_rng(len(graph.nodes))
    blocks = DEPTH // block
    codes = rng.integers(0, 256, (columns, blocks, block * bits // 8), np.uint8)
    zero_points = rng.integers(0, 256, (columns, -(-blocks * bits // 8)), np.uint8) if has_zero_points else None
    operands = x, codes, positive(columns, blocks) / 2**bits / 16, zero_points, None, normal(columns)
    return graph.MatMulNBits(*operands, K=DEPTH, N=columns, bits=bits, block_size=block, domain="com.microsoft")


def gated_block():
    """A Llama's feed-forward block, with its norm and residual."""
    g = Graph(23)
    x = g.input("x", ["batch", "tokens", DEPTH])
    normed = g.RMSNormalization(x, positive(DEPTH))
    gate, up = (few_bit_product(g, normed, DEPTH) for _ in range(2))
    return g.model(g.Add(x, few_bit_product(g, g.Mul(g.Mul(gate, g.Sigmoid(gate)), up), DEPTH)))


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize(("block", "has_zero_points"), [(16, True), (32, False), (128, True)])
def test_any_number_of_rows(bits, block, has_zero_points, device, tmp_path):
    g = Graph(21)
    model = g.model(g.Relu(few_bit_product(g, g.input("x", ["n", DEPTH]), 131, bits, block, has_zero_points)))
    engine = assert_matches_onnxruntime(model, [{"x": normal(n, DEPTH)} for n in (1, 2, 3, 205)], tmp_path, device)
    assert [y.shape for y in engine(x=normal(0, DEPTH)).values()] == [(0, 131)]


@pytest.mark.parametrize("instructions", ["ALL", "AVX2", "SSE41"])
def test_the_file_stays_small_and_suits_any_processor(instructions, tmp_path):
    model = gated_block()
    ingot.build(save(model, tmp_path), device="cpu").save(tmp_path / "engine")
    assert (tmp_path / "engine").stat().st_size < 3 * DEPTH * DEPTH
    for tokens in (1, 20):
        feed = {"x": normal(1, tokens, DEPTH)}
        np.savez(tmp_path / "in.npz", **feed)
        options = ["--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz", "--device", "cpu"]
        run_ingot("run", tmp_path / "engine", *options, env={**os.environ, "ONEDNN_MAX_CPU_ISA": instructions})
        assert_same(dict(np.load(tmp_path / "out.npz")), run_onnxruntime(model, feed))


def test_a_cpus_engine_is_verified_and_inspected_on_either_device(device, tmp_path):
    ingot.build(save(gated_block(), tmp_path), device="cpu").save(tmp_path / "engine")
    np.savez(tmp_path / "in.npz", x=normal(2, 3, DEPTH))
    run_ingot("verify", tmp_path / "engine", "--inputs", tmp_path / "in.npz", "--device", device)
    run_ingot("inspect", tmp_path / "engine", "--html", tmp_path / "page.html", "--device", "cpu")
    assert "matmulnbits" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_lower_precisions(precision, device, tmp_path):
    model, feed = gated_block(), {"x": normal(2, 7, DEPTH)}
    (actual,) = ingot.build(save(model, tmp_path), device, precision).run(feed).values()
    (expected,) = run_onnxruntime(model, feed).values()
    assert 0 < np.linalg.norm(actual - expected) < 0.01 * np.linalg.norm(expected)


def test_inside_a_loop(device, tmp_path):
    body = Graph(21, "body_")
    body.input("turn", [], np.int64)
    go_on, state = body.Identity(body.input("go_on", [], bool)), body.input("state", ["n", DEPTH])
    g = Graph(21)
    last = g.Loop(
        g.input("turns", [], np.int64),
        np.array(True),
        g.input("x", ["n", DEPTH]),
        body=body.proto(go_on, body.Tanh(few_bit_product(body, state, DEPTH))),
    )
    model = g.model(last)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    assert_matches_onnxruntime(model, [{"turns": np.array(3), "x": normal(n, DEPTH)} for n in (1, 9)], tmp_path, device)


@pytest.mark.parametrize("source", ["transposed", "cast", "constant", "vector"])
def test_whatever_makes_the_rows(source, device, tmp_path):
    g = Graph(21)
    feed = {"x": normal(DEPTH) if source == "vector" else normal(DEPTH, DEPTH)}
    x = g.input("x", feed["x"].shape)
    rows = {
        "transposed": lambda: g.Transpose(x),
        "cast": lambda: g.Cast(g.Cast(x, to=TensorProto.INT32), to=TensorProto.FLOAT),
        "constant": lambda: normal(1, DEPTH),
        "vector": lambda: x,
    }[source]()
    assert_matches_onnxruntime(g.model(g.Add(few_bit_product(g, rows, DEPTH), x)), [feed], tmp_path, device)


def test_other_widths_are_refused(tmp_path):
    g = Graph(21)
    with pytest.raises(ingot.Error, match="must have 2, 4 or 8"):
        ingot.build(save(g.model(few_bit_product(g, g.input("x", [1, DEPTH]), 8, bits=3)), tmp_path))
