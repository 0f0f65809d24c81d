"""Sequences and optionals, inside a model and as its inputs and outputs."""

import numpy as np
import pytest
from onnx import TensorProto, helper

import ingot
from ingot import onnx_backend
from onnx_models import Graph, assert_matches_onnxruntime, assert_same, ints, normal, run_onnxruntime, save
from processes import run_ingot
from test_onnx_control_flow import if_, loop_body, subgraph

ITEMS = [normal(2, 3), normal(0, 3), normal(4, 3)]


def sequence_type(shape):
    return helper.make_sequence_type_proto(helper.make_tensor_type_proto(TensorProto.FLOAT, shape))


def add_input(graph, name, type_proto):
    graph.inputs.append(helper.make_value_info(name, type_proto))
    return name


def test_a_sequence_of_known_length_leaves_only_kernels(device, tmp_path):
    graph = Graph()
    parts = graph.SplitToSequence(graph.input("x", ["n", 5]), np.int64(2), axis=1)
    parts = graph.SequenceInsert(
        graph.SequenceErase(parts, np.int64(0)), graph.SequenceAt(parts, np.int64(-1)), np.int64(0)
    )
    model = graph.model(graph.ConcatFromSequence(parts, axis=1), graph.SequenceLength(parts))
    engine = assert_matches_onnxruntime(model, [{"x": normal(3, 5)}], tmp_path, device)
    assert "interpreted" not in {step.tactic for step in engine.steps}


@pytest.mark.parametrize("split", [None, np.array(2), ints(1, 0, 4)], ids=["ones", "size", "sizes"])
def test_split_and_join_at_run_time(split, device, tmp_path):
    graph = Graph()
    sizes = None if split is None else graph.input("split", [None] * split.ndim, np.int64)
    parts = graph.SplitToSequence(graph.input("x", [2, "n", 3]), sizes, axis=1)
    model = graph.model(parts, graph.ConcatFromSequence(parts, axis=-2))
    assert_matches_onnxruntime(model, [{"x": normal(2, 5, 3)} | ({"split": split} if sizes else {})], tmp_path, device)


@pytest.mark.parametrize("shape", [[None, 3], None], ids=["ranked", "any rank"])
def test_positions_that_arrive_at_run_time(shape, device, tmp_path):
    graph = Graph()
    items, place = add_input(graph, "items", sequence_type(shape)), graph.input("place", [], np.int64)
    item = graph.Neg(graph.SequenceAt(items, place))
    model = graph.model(item, graph.SequenceErase(items, place), graph.SequenceInsert(items, item, place))
    feeds = [{"items": ITEMS, "place": np.array(place)} for place in (0, 1, -1)]
    engine = assert_matches_onnxruntime(model, feeds, tmp_path, device)
    with pytest.raises(ingot.Error, match=r"has no (item|position) 7"):
        engine(items=ITEMS, place=7)


def test_a_loop_gathers_items_of_different_sizes(device, tmp_path):
    graph = Graph()
    x = graph.input("x", ["n", 3])
    body = loop_body(
        "body",
        lambda g, turn, goes_on, items: (
            g.Identity(goes_on),
            g.SequenceInsert(items, g.Slice(x, ints(0), g.Unsqueeze(turn, ints(0)))),
        ),
        items=(None,),
    )
    body.input[2].type.CopyFrom(sequence_type(None))
    items = graph.Loop(graph.input("count", [], np.int64), None, graph.SequenceEmpty(), body=body)
    model = graph.model(items, graph.ConcatFromSequence(items, axis=0))
    assert_matches_onnxruntime(model, [{"x": normal(4, 3), "count": np.array(n)} for n in (1, 5)], tmp_path, device)


def test_a_loop_reads_the_sequence_that_it_fills(device, tmp_path):
    graph = Graph()
    x = graph.input("x", [2, 3])

    def fill(g, _, goes_on, items):
        has_items = g.Greater(g.SequenceLength(items), np.int64(0))
        item = if_(
            g, has_items, lambda h: h.MatMul(h.SequenceAt(items, np.int64(-1)), normal(3, 3)), lambda h: h.Neg(x)
        )
        return g.Identity(goes_on), g.SequenceInsert(items, item)

    body = loop_body("body", fill, items=(None,))
    body.input[2].type.CopyFrom(sequence_type(None))
    model = graph.model(graph.Loop(graph.input("count", [], np.int64), None, graph.SequenceEmpty(), body=body))
    assert_matches_onnxruntime(model, [{"x": normal(2, 3), "count": np.array(n)} for n in (0, 3)], tmp_path, device)


def mapping_model():
    graph = Graph()
    body = subgraph("body", lambda g, item, shift: g.Add(item, shift), item=([None, 3],), shift=([3],))
    body.output[0].type.CopyFrom(body.input[0].type)
    graph.SequenceMap(add_input(graph, "items", sequence_type([None, 3])), graph.input("shift", [3]), body=body)
    graph.nodes[-1].output[0] = "sums"
    return graph.model("sums")


def test_sequences_survive_saving_and_are_checked(device, tmp_path):
    feeds = [{"items": items, "shift": normal(3)} for items in (ITEMS, ITEMS[:1])]
    assert_matches_onnxruntime(mapping_model(), feeds, tmp_path, device).save(tmp_path / "engine")
    engine = ingot.load(tmp_path / "engine")
    assert (engine.sequences, engine.inputs[0]) == ({"items", "sums"}, ("items", np.float32, ("?", 3)))
    assert_same(engine.context().run(feeds[0]), run_onnxruntime(mapping_model(), feeds[0]))
    assert engine(items=[], shift=normal(3)) == {"sums": []}
    for items, cause in (([normal(2, 4)], r"holds float32\[2, 4\]"), (normal(2, 3), "pass a list")):
        with pytest.raises(ingot.Error, match=cause):
            engine(items=items, shift=normal(3))


def test_sequences_in_lower_precision_and_in_a_benchmark(device, tmp_path):
    engine = ingot.build(save(mapping_model(), tmp_path), device=device, precision="fp16")
    assert_same(engine(items=ITEMS, shift=normal(3)), {"sums": [item + normal(3) for item in ITEMS]})
    engine.save(tmp_path / "engine")
    assert "median" in run_ingot("bench", tmp_path / "engine").stdout


def test_unbinding_as_pytorch_writes_it(device, tmp_path):
    graph = Graph()
    model = graph.model(graph.SplitToSequence(graph.input("x", ["n", 3]), np.int64(1), keepdims=0))
    assert_matches_onnxruntime(model, [{"x": normal(2, 3)}], tmp_path, device)


def test_the_command_numbers_the_items(device, tmp_path):
    np.savez(tmp_path / "in.npz", shift=normal(3), **{f"items.{i}": item for i, item in enumerate(ITEMS)})
    path = save(mapping_model(), tmp_path)
    run_ingot("run", path, "--device", device, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    assert_same(dict(np.load(tmp_path / "out.npz")), {f"sums.{i}": item + normal(3) for i, item in enumerate(ITEMS)})


@pytest.mark.parametrize("content", [normal(2, 3), ITEMS, []], ids=["tensor", "sequence", "empty sequence"])
def test_optionals_in_and_out(content, device, tmp_path):
    graph = Graph(18)
    inner = (
        sequence_type([None, 3])
        if isinstance(content, list)
        else helper.make_tensor_type_proto(TensorProto.FLOAT, [None, 3])
    )
    x = add_input(graph, "x", helper.make_optional_type_proto(inner))
    has = graph.OptionalHasElement(x)
    y = if_(graph, has, lambda g: g.Optional(g.OptionalGetElement(x)), lambda g: g.Optional(type=inner))
    engine = ingot.build(save(graph.model(has, y), tmp_path), device=device)
    assert engine.optionals == {x, y}
    assert_same(engine(x=content), {has: np.array(True), y: content})
    assert engine(x=None) == engine.run({}) == {has: False, y: None}


def test_the_backend_runs_one_node(device):
    node = helper.make_node("SequenceAt", ["items", "place"], ["item"])
    results = onnx_backend.run_node(node, [ITEMS, np.array(2)], device.upper())
    np.testing.assert_array_equal(results["item"], ITEMS[2], strict=True)
    assert onnx_backend.supports_device(device.upper())
    assert not onnx_backend.supports_device("CUDA:999")
