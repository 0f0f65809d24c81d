"""Writes tests/fixtures/format-N for this release's format version, and the models in tests/fixtures/models.

Run it once for each new version. The engines of earlier versions are never made again.
"""

import struct
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import tensorflow as tf
from onnx import TensorProto, helper

import ingot
from damage import FIXTURES
from onnx_models import Graph, floats, ints, normal


def vision():
    g = Graph()
    x = g.Relu(g.Conv(g.input("image", ["batch", 3, 8, 8]), normal(16, 3, 3, 3), normal(16), pads=[1] * 4))
    x = g.Conv(g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]), normal(16, 16, 1, 1) / 4, name="mix")
    x = g.Pad(g.Concat(x, g.Sigmoid(x), axis=1), ints(0, 0, 1, 0, 0, 0, 0, 1))
    logits = g.Gemm(g.ReduceMean(x, axes=[2, 3], keepdims=0), normal(32, 16) / 16, normal(16))
    return g.model(logits, g.Softmax(logits)), {"image": normal(4, 3, 8, 8)}


def transformer():
    g = Graph(opset=23)
    tokens = g.Gather(normal(20, 16), g.input("ids", ["batch", "length"], np.int64))
    x = g.LayerNormalization(tokens, normal(16), normal(16, seed=1))
    q, k, v = (g.MatMul(x, normal(16, 16, seed=seed) / 4) for seed in range(3))
    y = g.Gelu(g.Attention(q, k, v, q_num_heads=2, kv_num_heads=2, is_causal=1))
    return g.model(g.Slice(y, ints(0), ints(8), ints(2))), {"ids": ints([3, 1, 4, 1, 5], [9, 2, 6, 5, 19])}


def ordering():
    g = Graph()
    x = g.input("x", ["rows", 6])
    best, places = g.TopK(x, ints(3), results=2)
    spread = g.ScatterElements(x, places, g.CumSum(best, np.int64(1)), axis=1)
    boxes = floats([[0, 0, 2, 2], [0, 0, 2, 2.1], [3, 3, 4, 4], [3, 3, 4, 4.1], [5, 5, 6, 6], [7, 7, 8, 8]])
    kept = g.NonMaxSuppression(boxes, g.Unsqueeze(x, ints(0)), ints(3), floats(0.5))
    return g.model(spread, kept, g.NonZero(g.Greater(x, np.float32(0.5)))), {"x": normal(2, 6)}


def sequences():
    g = Graph(opset=21)
    items, gain = "items", "gain"
    scalar = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    g.inputs.append(helper.make_tensor_sequence_value_info(items, TensorProto.FLOAT, [3]))
    g.inputs.append(helper.make_value_info(gain, helper.make_optional_type_proto(scalar)))
    given, absent, body = Graph(prefix="a"), Graph(prefix="b"), Graph(prefix="c")
    factor = g.If(
        g.OptionalHasElement(gain),
        then_branch=given.proto(given.OptionalGetElement(gain)),
        else_branch=absent.proto(absent.Identity(np.float32(1))),
    )
    turn, more, total = body.input("turn", [], np.int64), body.input("more", [], bool), body.input("total", [3])
    step = body.proto(body.Identity(more), body.Add(total, body.Mul(body.SequenceAt(items, turn), factor)))
    summed = g.Loop(g.SequenceLength(items), None, floats(0, 0, 0), body=step)
    longer = g.SequenceInsert(items, summed)
    feed = {items: [normal(3), normal(3, seed=1)], gain: np.float32(2)}
    return g.model(longer, g.ConcatFromSequence(g.SequenceErase(longer, np.int64(0)), axis=0)), feed


def coded():
    g = Graph(opset=21)
    x = g.Cast(g.input("x", ["n"], ml_dtypes.float8_e5m2), to=TensorProto.FLOAT)
    return g.model(g.Cast(g.Neg(x), to=TensorProto.INT4)), {"x": ints(1, -2, 3, 0)}


def open_rank():
    g = Graph()
    return g.model(g.Softmax(g.Tanh(g.input("x", None)))), {"x": normal(2, 3, 4)}


class Words(tf.Module):
    """Strings, a table, an assertion and a variable that each call changes."""

    def __init__(self):
        words = [f"word{i}" for i in range(12)]
        self.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(words, tf.range(12)), -1)
        self.count = tf.Variable(0)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "text")])
    def serve(self, text):
        tf.debugging.assert_less(tf.strings.length(text), 100)
        words = tf.strings.split(tf.strings.regex_replace(tf.strings.lower(text), "[.,]", "")).values
        ids = self.table.lookup(words)
        buckets = tf.strings.to_hash_bucket_fast(words, 1000)
        return {"ids": ids, "buckets": buckets, "words": words, "count": self.count.assign_add(tf.size(ids))}


def frozen_graph():
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, 6, 6, 2], "x")
        y = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, normal(3, 3, 2, 4), 1, "SAME")), 2, 2, "VALID")
        tf.nn.softmax(tf.reshape(y, [-1, 36])[:, :8] @ normal(8, 3), name="y")
    return graph.as_graph_def().SerializeToString(), {"x": normal(2, 6, 6, 2)}


def save_arrays(path, arrays):
    """As the command reads them: a sequence by its items, text as bytes, and coded integers as int8."""
    members = {}
    for name, value in arrays.items():
        members |= {f"{name}.{i}": x for i, x in enumerate(value)} if isinstance(value, list) else {name: value}
    wider = {np.dtype(object): "S", np.dtype(ml_dtypes.int4): np.int8}
    np.savez_compressed(path, **{name: x.astype(wider.get(x.dtype, x.dtype)) for name, x in members.items()})


def add_fixture(name, model, feed, **options):
    engine = ingot.build(model, device="cpu", **options)
    data = engine.serialize()
    folder = FIXTURES / f"format-{struct.unpack_from('<I', data, 8)[0]}"
    folder.mkdir(exist_ok=True)
    with (folder / f"{name}.ingot").open("xb") as file:
        file.write(data)
    save_arrays(folder / f"{name}.inputs.npz", feed)
    save_arrays(folder / f"{name}.outputs.npz", engine.run(feed))


def main():
    models = FIXTURES / "models"
    models.mkdir(parents=True, exist_ok=True)
    for make in (vision, transformer, ordering, sequences, coded, open_rank):
        model, feed = make()
        onnx.save(model, models / f"{make.__name__}.onnx")
        add_fixture(make.__name__, models / f"{make.__name__}.onnx", feed)
    feed = vision()[1]
    for precision in ("fp16", "int8", "fp8"):
        options = {"precision": precision, "calibration": [feed], "wide_layers": "mix"}
        add_fixture(f"vision_{precision}", models / "vision.onnx", feed, **options)

    data, feed = frozen_graph()
    (models / "frozen.pb").write_bytes(data)
    add_fixture("frozen", models / "frozen.pb", feed)
    with tempfile.TemporaryDirectory() as folder:
        words = Words()
        tf.saved_model.save(words, folder, signatures=words.serve)
        add_fixture("words", Path(folder), {"text": np.array([b"Word3, word11.", b"other word0"], object)})


if __name__ == "__main__":
    main()
