"""The com.microsoft ops, one node at a time, against ONNX Runtime."""

import ml_dtypes
import numpy as np
import pytest

import ingot
from onnx_models import (
    Fed,
    Graph,
    OpCase,
    assert_matches_onnxruntime,
    assert_same,
    ints,
    normal,
    positive,
    run_onnxruntime,
    save,
)

RNG = np.random.default_rng(0)


def case(op_type, *operands, **attributes):
    return OpCase(op_type, *operands, domain="com.microsoft", opset=21, **attributes)


def tokens(*shape, seed=0):
    return Fed(normal(*shape, seed=seed), free=(0, 1))


def cache(*shape, seed=0):
    return Fed(normal(*shape, seed=seed), free=(len(shape) - 4, len(shape) - 2))


def whole(values, dtype=np.int32):
    return Fed(np.array(values, dtype))


def codes(*shape, high=256, dtype=np.uint8):
    return RNG.integers(0, high, shape).astype(dtype)


X = tokens(2, 5, 16)
IMAGE = normal(2, 4, 6, 6)
KEPT = [[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]]
WORDS = whole(codes(2, 5, high=9))
EMBEDDINGS = normal(9, 16), normal(7, 16), normal(2, 16), positive(16), normal(16)

FUSED = [
    case("Gelu", X),
    case("BiasGelu", X, normal(16)),
    case("FastGelu", X, normal(16)),
    case("QuickGelu", X),
    case("FusedConv", IMAGE, normal(4, 4, 1, 1), normal(4), IMAGE, activation="Clip", activation_params=[0.0, 2.0]),
    case("FusedConv", IMAGE, normal(3, 4, 3, 3), activation="HardSigmoid", activation_params=[0.3, 0.4]),
    case("FusedGemm", normal(3, 4), normal(5, 4), normal(5), transB=1, activation="LeakyRelu", activation_alpha=0.2),
    case("FusedMatMul", normal(3, 2, 4), Fed(normal(2, 5, 4)), transBatchA=1, transB=1, alpha=0.5),
    case("NhwcMaxPool", codes(1, 5, 5, 3), kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
    case("SkipLayerNormalization", X, normal(1, 5, 16), positive(16), normal(16), normal(16, seed=1), epsilon=1e-3),
    case("SkipSimplifiedLayerNormalization", X, tokens(2, 5, 16, seed=1), positive(16), normal(16)),
    case("CDist", normal(3, 4), normal(5, 4), metric="euclidean"),
    case("Inverse", normal(2, 4, 4) + 3 * np.eye(4, dtype=np.float32)),
    case("Trilu", X, np.int64(1), upper=0),
    case("GatherND", X, ints(1, 4, 0, 2).reshape(2, 2)),
    case("GridSample", IMAGE, normal(2, 3, 3, 2)),
    case("TransposeMatMul", X, normal(3, 16), transB=1),
    case("CausalConvWithState", X, normal(5, 1, 3), normal(5), normal(2, 5, 2), activation="silu", ndim=1, results=2),
    case(
        "LinearAttention",
        X,
        normal(2, 5, 8) / 3,
        normal(2, 5, 6),
        normal(2, 2, 4, 3),
        -positive(2, 5, 2),
        positive(2, 5, 1) / 3,
        q_num_heads=4,
        kv_num_heads=2,
        results=2,
    ),
    OpCase("SimplifiedLayerNormalization", X, positive(16)),
    case("EmbedLayerNormalization", WORDS, whole(KEPT), *EMBEDDINGS, whole(KEPT), results=3),
    case("EmbedLayerNormalization", WORDS, whole(KEPT), *EMBEDDINGS, None, whole([[6, 5, 4, 3, 2]]), results=2),
]

QKV = normal(16, 48) / 4, normal(48)
ANGLES = np.cos(normal(12, 8)), np.sin(normal(12, 8))
K, V = tokens(2, 7, 16, seed=1), tokens(2, 7, 16, seed=2)


def grouped(queries, past, lengths, total, *rest, packed=False, **attributes):
    batch = len(lengths)
    sizes = [128] if packed else [64, 32, 32]
    qkv = [tokens(batch, queries, size, seed=i) for i, size in enumerate(sizes)] + [None] * (3 - len(sizes))
    caches = [cache(batch, 2, past, 16, seed=seed) for seed in (1, 2)]
    counts = whole(np.array(lengths) - 1), whole(total)
    return case(
        "GroupQueryAttention", *qkv, *caches, *counts, *rest, num_heads=4, kv_num_heads=2, results=3, **attributes
    )


ATTENTION = [
    case("Attention", X, *QKV, num_heads=2),
    case("Attention", X, *QKV, whole([3, 5]), num_heads=2),
    case("Attention", X, *QKV, whole([4, 5, 1, 2]), num_heads=2, scale=0.2),
    case("Attention", X, *QKV, whole(KEPT), None, normal(1, 2, 5, 5), num_heads=2),
    case("Attention", X, *QKV, whole(codes(2, 5, 5, high=2) | np.eye(5, dtype=int)), num_heads=2),
    case("Attention", X, *QKV, whole(KEPT), num_heads=2, unidirectional=1),
    case("Attention", X, *QKV, None, cache(2, 2, 2, 3, 8), num_heads=2, unidirectional=1, results=2),
    case("Attention", X, *QKV, num_heads=2, qkv_hidden_sizes=[12, 12, 24]),
    case(
        "QAttention",
        codes(2, 5, 16),
        codes(16, 48, high=64, dtype=np.int8),
        normal(48),
        np.float32(0.01),
        positive(48) / 100,
        whole([3, 5]),
        np.uint8(120),
        codes(48, high=64, dtype=np.int8),
        num_heads=2,
    ),
    case("MultiHeadAttention", X, K, V, normal(48), whole([7, 4]), num_heads=2),
    case("MultiHeadAttention", X, cache(2, 2, 7, 8), cache(2, 2, 7, 8, seed=1), normal(48), num_heads=2),
    case(
        "MultiHeadAttention",
        X,
        tokens(2, 5, 16, seed=1),
        tokens(2, 5, 16, seed=2),
        None,
        None,
        normal(2, 1, 5, 8),
        cache(2, 2, 3, 8),
        cache(2, 2, 3, 8, seed=1),
        num_heads=2,
        unidirectional=1,
        results=3,
    ),
    case("MultiHeadAttention", tokens(2, 1, 16), K, V, num_heads=2, unidirectional=1),
    case("MultiHeadAttention", X, K, V, num_heads=2, unidirectional=1),
    grouped(5, 0, [5, 5], 5),
    grouped(1, 4, [5, 3], 5, *ANGLES, do_rotary=1),
    grouped(3, 4, [7], 7, *ANGLES, packed=True, do_rotary=1, rotary_interleaved=1, local_window_size=3),
    grouped(1, 9, [5, 5], 5, softcap=2.0, smooth_softmax=1),
    grouped(1, 4, [5, 5], 5, *ANGLES, whole([[7], [2]], np.int64), normal(2, 1, 1, 5), normal(4), do_rotary=1),
    case("RotaryEmbedding", tokens(2, 5, 32), whole([3], np.int64), *ANGLES),
    case("RotaryEmbedding", cache(2, 3, 5, 16), whole(codes(2, 5, high=12), np.int64), *ANGLES, interleaved=1),
    case("RotaryEmbedding", tokens(2, 5, 48), ints(0), *ANGLES, num_heads=2, rotary_embedding_dim=16),
]

SCALE, ZERO = np.float32(0.03), np.uint8(121)
WEIGHTS = codes(16, 6, high=64, dtype=np.int8)
COLUMN_ZEROS = codes(6, high=64, dtype=np.int8)
FEW_BITS = {"K": 40, "N": 6, "block_size": 16}

QUANTIZED = [
    case("DynamicQuantizeMatMul", X, WEIGHTS, positive(6), COLUMN_ZEROS, normal(6)),
    case("MatMulIntegerToFloat", codes(2, 5, 16), WEIGHTS, SCALE, positive(6), ZERO, COLUMN_ZEROS, normal(6)),
    case(
        "QGemm",
        codes(16, 3),
        SCALE,
        ZERO,
        WEIGHTS,
        positive(6),
        COLUMN_ZEROS,
        np.int32(COLUMN_ZEROS),
        transA=1,
        alpha=0.5,
    ),
    case("QLinearWhere", normal(3, 1) > 0, codes(3, 4), SCALE, ZERO, codes(4), SCALE / 3, ZERO, SCALE, ZERO),
    case("MatMulNBits", tokens(2, 5, 40), codes(6, 3, 8), positive(18), **FEW_BITS),
    case("MatMulNBits", tokens(2, 5, 40), codes(6, 3, 8), positive(6, 3), codes(6, 2), None, normal(6), **FEW_BITS),
    case("MatMulNBits", tokens(2, 5, 40), codes(6, 3, 8), positive(6, 3), positive(6, 3), **FEW_BITS),
    case("MatMulNBits", tokens(2, 5, 48), codes(6, 3, 16), positive(18), codes(18), bits=8, **FEW_BITS | {"K": 48}),
    *(case("MatMulBnb4", tokens(2, 5, 40), codes(120), positive(15), quant_type=kind, **FEW_BITS) for kind in (0, 1)),
    case(
        "QEmbedLayerNormalization",
        WORDS,
        whole(KEPT),
        *(codes(*table.shape) for table in EMBEDDINGS),
        whole(KEPT),
        *[SCALE] * 5,
        *[ZERO] * 5,
        results=2,
    ),
    case("GatherBlockQuantized", codes(9, 24), whole([[8, -1], [0, 3]]), positive(9, 3), codes(9, 2), block_size=16),
    case("GatherBlockQuantized", codes(9, 32), whole([8, 2]), positive(9, 2), bits=8, block_size=16),
]


@pytest.mark.parametrize("node", FUSED + ATTENTION + QUANTIZED, ids=str)
def test_op(node, device, tmp_path):
    node.check(tmp_path, device)


@pytest.mark.parametrize(("axis", "scales"), [(0, (2, 20)), (1, (20, 2))])
def test_lookup_in_a_table_of_int4(axis, scales, device, tmp_path):
    graph = Graph(21)
    operands = codes(20, 20, high=16).view(ml_dtypes.int4), graph.input("ids", ["n"], np.int64), positive(*scales)
    y = graph.GatherBlockQuantized(*operands, block_size=16, quantize_axis=axis, domain="com.microsoft")
    assert_matches_onnxruntime(graph.model(y), [{"ids": ints(19, 2)}], tmp_path, device)


def test_ops_that_onnxruntime_runs_only_on_a_gpu(device, tmp_path):
    x, scale, bias, weights = normal(2, 3, 3, 8), positive(8), normal(8), normal(8, 8)
    fused, plain = Graph(21), Graph(21)
    for graph in (fused, plain):
        graph.input("x", x.shape)
    domain = {"domain": "com.microsoft"}
    actual = [
        fused.GroupNorm("x", scale, bias, groups=2, activation=1, **domain),
        fused.NhwcConv("x", weights.reshape(8, 1, 1, 8), bias, **domain),
        fused.BiasSplitGelu("x", bias, **domain),
        fused.BiasAdd("x", bias, "x", **domain),
        fused.GemmFastGelu("x", weights, bias, **domain),
    ]
    normalized = plain.GroupNormalization(plain.Transpose("x", perm=[0, 3, 1, 2]), scale, bias, num_groups=2)
    left, right = plain.Split(plain.Add("x", bias), axis=-1, num_outputs=2, results=2)
    expected = [
        plain.Transpose(plain.Mul(normalized, plain.Sigmoid(normalized)), perm=[0, 2, 3, 1]),
        plain.Add(plain.MatMul("x", weights.T), bias),
        plain.Mul(left, plain.Gelu(right)),
        plain.Sum("x", bias, "x"),
        plain.Gelu(plain.Add(plain.MatMul("x", weights), bias), approximate="tanh"),
    ]
    wanted = run_onnxruntime(plain.model(*expected), {"x": x}).values()
    engine = ingot.build(save(fused.model(*actual), tmp_path), device=device)
    assert_same(engine(x=x), dict(zip(actual, wanted, strict=True)))
