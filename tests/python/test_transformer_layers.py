"""Each layer of a transformer comes to the fewest kernels, however it is spelled."""

import numpy as np
import pytest

import ingot
from onnx_models import Graph, assert_matches_onnxruntime, assert_same, ints, normal, run_onnxruntime, save
from random_graphs import layers, trial
from random_graphs.attention import attention
from random_graphs.draft import Draft, Tensor, fixed

BATCH, TOKENS = (2, 1, 3), (9, 70, 1)
HEAVY = ("matmul", "conv", "attention", "normalize", "softmax", "reduce", "concat")
SEEDS = range(12)


def anchors(engine):
    """What each step is built around."""
    return [next((op for op in step.ops if op in HEAVY), "loop") for step in engine.steps]


def drawn(seed, layer, device, tokens=TOKENS):
    """The engine of one random spelling, which is known to give the right answers."""
    d = Draft(seed, slip_rate=0)
    d.names_sizes = True
    y = layer(d, d.input([BATCH, tokens, fixed(32)]))
    return trial.check(*trial.finished(d, [y.name]), device)[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_norm_is_one_kernel(seed, device):
    assert anchors(drawn(seed, layers.norm, device)) == ["normalize"]


@pytest.mark.parametrize("seed", SEEDS)
def test_gelu_becomes_one_chain_in_an_epilogue(seed, device):
    (step,) = drawn(seed, lambda d, x: layers.gelu(d, d.dense(x, 16)), device).steps
    chain = step.ops[2 if step.ops[1] == "add" else 1 :]
    assert sorted(chain) in (["add", "erf", *["mul"] * 3], ["add", "add", *["mul"] * 6, "tanh"])


@pytest.mark.parametrize("seed", range(6))
def test_a_rotary_embedding_is_one_kernel(seed, device):
    assert anchors(drawn(seed, layers.rotary, device)) == ["loop"]


@pytest.mark.parametrize("seed", range(40))
def test_attention_is_recognised(seed):
    found = anchors(drawn(seed, attention, "cpu", fixed(9)))  # Other devices leave some sizes of head unfused.
    assert found.count("attention") == 1 and "softmax" not in found


def encoder_layer(g, x, bias, is_sequence_first):
    """BERT's layer. torch.nn.MultiheadAttention puts the sequence first, and the heads into the batch."""

    def dense(x, rows, columns, seed):
        return g.Add(g.MatMul(x, normal(rows, columns, seed=seed) / rows**0.5), normal(columns, seed=seed))

    def norm(x):
        return g.LayerNormalization(x, normal(128), normal(128, seed=1))

    source = g.Transpose(x, perm=[1, 0, 2]) if is_sequence_first else x
    split, order = (ints(0, -1, 64), [1, 0, 2]) if is_sequence_first else (ints(0, 0, 2, 64), [0, 2, 1, 3])
    q, k, v = (g.Transpose(g.Reshape(dense(source, 128, 128, seed), split), perm=order) for seed in range(3))
    scores = g.Div(g.MatMul(q, g.Transpose(k, perm=[0, 2, 1] if is_sequence_first else [0, 1, 3, 2])), np.float32(8))
    by_head = g.Reshape(scores, g.Concat(ints(-1, 2), g.Shape(scores, start=-2), axis=0))
    weights = g.Softmax(g.Reshape(g.Add(by_head, bias), g.Shape(scores)))
    mixed = dense(g.Reshape(g.Transpose(g.MatMul(weights, v), perm=order), g.Shape(source)), 128, 128, 3)
    x = norm(g.Add(g.Transpose(mixed, perm=[1, 0, 2]) if is_sequence_first else mixed, x))
    return norm(g.Add(dense(g.Gelu(dense(x, 128, 256, 4)), 256, 128, 5), x)), weights


def encoder(is_sequence_first=False):
    g = Graph(opset=20)
    x, bias = g.input("x", ["batch", "tokens", 128]), g.input("bias", ["batch", 1, 1, "tokens"])
    return g, *encoder_layer(g, x, bias, is_sequence_first)


FEEDS = [{"x": normal(b, n, 128), "bias": normal(b, 1, 1, n)} for b, n in zip(BATCH, TOKENS, strict=True)]


@pytest.mark.parametrize("is_sequence_first", [False, True])
def test_an_encoder_layer_is_seven_kernels(is_sequence_first, tmp_path, device):
    g, y, _ = encoder(is_sequence_first)
    engine = assert_matches_onnxruntime(g.model(y), FEEDS, tmp_path, device)
    assert anchors(engine) == ["matmul", "attention", "matmul", "normalize", "matmul", "matmul", "normalize"]


def test_attention_weights_can_be_an_output(tmp_path, device):
    g, y, weights = encoder()
    assert_matches_onnxruntime(g.model(y, weights), FEEDS, tmp_path, device)


def test_a_group_norm_between_convolutions_stays_channels_last(device):
    def block(d, _):
        g = d.g
        x = g.Conv(d.input([BATCH, fixed(8), TOKENS, fixed(5)]).name, normal(16, 8, 1, 1))
        grouped = g.InstanceNormalization(g.Reshape(x, ints(0, 4, -1)), np.ones(4, "f"), np.zeros(4, "f"))
        return Tensor(g.Conv(g.Mul(g.Reshape(grouped, g.Shape(x)), normal(16, 1, 1)), normal(8, 16, 1, 1)), ())

    assert "conv normalize conv" in " ".join(anchors(drawn(0, block, device)))


def test_an_engine_does_not_read_its_model_again(tmp_path, device):
    g = Graph()
    x = g.input("x", [4, 64])
    # Names of each length move the weights through every alignment in the file.
    for length in range(4):
        g.prefix = "w" * length
        x = g.Add(x, normal(4, 64, seed=length))
    model, feed = g.model(x), {"x": normal(4, 64)}
    path = save(model, tmp_path)
    engine = ingot.build(path, device=device)
    path.write_bytes(bytes(path.stat().st_size))
    assert_same(engine.run(feed), run_onnxruntime(model, feed))


@pytest.mark.parametrize("fill", [-np.inf, -1e9])
@pytest.mark.parametrize(("queries", "mask_rows"), [(1, 1), (20, 1), (20, 20)])
def test_a_select_still_hides_keys_that_are_not_finite(queries, mask_rows, fill, tmp_path, device):
    visible = np.arange(70) < 50 - np.arange(mask_rows)[:, None]
    feed = {"q": normal(2, 2, queries, 64), "k": normal(2, 2, 70, 64), "v": normal(2, 2, 70, 64, seed=1), "m": visible}
    feed["k"][:, :, 50:60], feed["k"][:, :, 60:] = np.nan, np.inf
    g = Graph()
    q, k, v, mask = (g.input(name, x.shape, x.dtype) for name, x in feed.items())
    scores = g.Where(mask, g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])), np.float32(fill))
    model = g.model(g.MatMul(g.Softmax(scores), v))
    assert all(np.isfinite(y).all() for y in run_onnxruntime(model, feed).values())
    assert "attention" in anchors(assert_matches_onnxruntime(model, [feed], tmp_path, device))
