"""If, Loop, Scan and functions, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import AttributeProto, helper

import ingot
from onnx_models import Fed, Graph, OpCase, assert_matches_onnxruntime, floats, ints, normal, save

ZERO, ONE = np.int64(0), np.int64(1)


def subgraph(name, fill, opset=17, **inputs):
    """`inputs` give each one's shape and type, and `fill` its results."""
    graph = Graph(opset, prefix=f"{name}/")
    results = fill(graph, *(graph.input(f"{name}/{key}", *type_) for key, type_ in inputs.items()))
    return graph.proto(*([results] if isinstance(results, str) else results))


def loop_body(name, fill, **state):
    return subgraph(name, fill, turn=([], np.int64), goes_on=([], bool), **state)


def if_(graph, condition, then, otherwise, name="if", **options):
    branches = {"then_branch": subgraph(f"{name}/then", then), "else_branch": subgraph(f"{name}/else", otherwise)}
    return graph.If(condition, **branches, **options)


def squeezed_if_one(graph, x, axis):
    """What PyTorch writes for x.squeeze(axis)."""
    is_one = graph.Equal(graph.Gather(graph.Shape(x), ints(axis)), ints(1))
    return if_(graph, is_one, lambda g: g.Squeeze(x, ints(axis)), lambda g: g.Identity(x), name=f"squeeze{axis}")


def test_branches_of_different_shapes_read_outer_values(device, tmp_path):
    graph = Graph()
    x, flag = graph.input("x", ["n", 3]), graph.input("flag", [], bool)
    doubled = graph.Add(x, x)
    y = if_(graph, flag, lambda g: g.Concat(x, doubled, axis=0), lambda g: g.MatMul(doubled, normal(3, 5)))
    feeds = [{"x": normal(n, 3), "flag": np.array(truth)} for n in (0, 2) for truth in (True, False)]
    assert_matches_onnxruntime(graph.model(graph.Relu(y)), feeds, tmp_path, device)


def test_ranks_that_differ_and_meet_again(device, tmp_path):
    graph = Graph()
    y = graph.Relu(squeezed_if_one(graph, squeezed_if_one(graph, graph.input("x", ["n", "m", 3]), 1), 0))
    restored = graph.Reshape(graph.Neg(graph.Reshape(y, ints(-1))), graph.Shape(y))
    model = graph.model(graph.Reshape(restored, ints(-1, 3)), y)
    feeds = [{"x": normal(n, m, 3)} for n in (1, 2) for m in (1, 4)]
    engine = assert_matches_onnxruntime(model, feeds, tmp_path, device)
    assert [output.shape[-1] for output in engine.outputs] == [3, "..."]


def test_a_rank_that_later_nodes_cannot_take_fails_only_its_calls(device, tmp_path):
    graph = Graph()
    model = graph.model(graph.Transpose(squeezed_if_one(graph, graph.input("x", [2, "m", 3]), 1), perm=[1, 0]))
    engine = assert_matches_onnxruntime(model, [{"x": normal(2, 1, 3)}], tmp_path, device)
    with pytest.raises(ingot.Error, match=r"(?s)Transpose.*perm"):
        engine(x=normal(2, 4, 3))


@pytest.mark.parametrize("limit", ["fed", "from a shape", "constant"])
def test_counted_loop_with_scan_outputs(limit, device, tmp_path):
    graph = Graph()
    x = graph.input("x", ["time", 3])
    count = {
        "fed": lambda: graph.input("count", [], np.int64),
        "from a shape": lambda: graph.Gather(graph.Shape(x), ZERO),
        "constant": lambda: np.int64(3),
    }[limit]()

    def fill(g, turn, goes_on, total):
        total = g.Tanh(g.Add(g.MatMul(total, normal(3, 3)), g.Gather(x, turn)))
        return g.Identity(goes_on), total, g.Neg(total), g.Identity(turn)

    model = graph.model(*graph.Loop(count, None, normal(3), body=loop_body("body", fill, total=([3],)), results=3))
    feeds = [{"x": normal(time, 3)} | ({"count": np.array(time - 1)} if limit == "fed" else {}) for time in (3, 70)]
    engine = assert_matches_onnxruntime(model, feeds, tmp_path, device)
    assert engine.outputs[1].shape == ({"fed": "?", "from a shape": "time", "constant": 3}[limit], 3)


def test_while_loop_whose_state_grows_around_another_loop(device, tmp_path):
    graph = Graph()

    def outer(g, turn, _, row):
        inner = loop_body("inner", lambda h, _, goes_on, y: (h.Identity(goes_on), h.Add(y, row)), y=([None],))
        longer = g.Concat(row, g.Loop(turn, None, row, body=inner), axis=0)
        return g.Less(g.ReduceSum(longer, keepdims=0), np.float32(500)), longer

    y = graph.Loop(
        None, graph.input("start", [], bool), graph.input("x", ["n"]), body=loop_body("outer", outer, row=([None],))
    )
    feeds = [{"x": x, "start": np.array(start)} for x in (floats(1, 2), floats(300)) for start in (True, False)]
    assert_matches_onnxruntime(graph.model(y), feeds, tmp_path, device)


def test_state_that_gains_an_axis_in_the_first_turn(device, tmp_path):
    graph = Graph()
    x = graph.input("x", [2, 3])
    body = loop_body("body", lambda g, _, goes_on, total: (g.Identity(goes_on), g.Add(total, x)), total=(None,))
    y = graph.Loop(graph.input("count", [], np.int64), None, np.float32(1), body=body)
    feeds = [{"x": normal(2, 3), "count": np.array(count)} for count in (0, 1, 4)]
    assert_matches_onnxruntime(graph.model(y), feeds, tmp_path, device)


def test_state_that_gains_an_axis_in_every_turn_is_refused(device, tmp_path):
    graph = Graph()
    body = loop_body("body", lambda g, _, goes_on, y: (goes_on, g.Unsqueeze(y, ints(0))), y=(None,))
    model = graph.model(graph.Loop(graph.input("count", [], np.int64), None, np.float32(1), body=body))
    with pytest.raises(ingot.Error, match="rank of its state changes"):
        ingot.build(save(model, tmp_path), device=device)


def scan_body(opset=17):
    def fill(g, total, a, b):
        total = g.Add(g.Mul(total, np.float32(0.5)), g.Mul(a, b))
        return total, g.Neg(total), g.Sub(a, total)

    return subgraph("body", fill, opset, total=([3],), a=([3],), b=([3],))


@pytest.mark.parametrize("time", ["time", 4])
def test_scan_with_axes_and_directions(time, device, tmp_path):
    graph = Graph()
    operands = graph.input("start", [3]), graph.input("a", [time, 3]), graph.input("b", [3, time])
    order = {"scan_input_axes": [0, -1], "scan_input_directions": [1, 0]}
    order |= {"scan_output_axes": [1, 0], "scan_output_directions": [0, 1]}
    model = graph.model(*graph.Scan(*operands, body=scan_body(), num_scan_inputs=2, results=3, **order))
    assert_matches_onnxruntime(model, [{"start": normal(3), "a": normal(4, 3), "b": normal(3, 4)}], tmp_path, device)


def test_scan_of_opset_8_has_a_length_for_each_row(device, tmp_path):
    graph = Graph(8)
    shapes = {"start": ["n", 3], "a": ["n", 4, 3], "b": ["n", 4, 3]}
    operands = [graph.input("lengths", ["n"], np.int64), *(graph.input(*item) for item in shapes.items())]
    model = graph.model(*graph.Scan(*operands, body=scan_body(8), num_scan_inputs=2, results=3))
    feed = {"lengths": ints(4, 2), "start": normal(2, 3), "a": normal(2, 4, 3), "b": normal(2, 4, 3, seed=1)}
    assert_matches_onnxruntime(model, [feed], tmp_path, device)


def test_axes_that_arrive_at_run_time_share_one_engine(device, tmp_path):
    model, feed = OpCase("CumSum", normal(2, 3, 4), Fed(ONE)).model_and_feed()
    feeds = [feed | {"x1": np.array(axis)} for axis in (0, 1, -1)]
    engine = assert_matches_onnxruntime(model, feeds, tmp_path, device)
    with pytest.raises(ingot.Error, match="CumSum"):
        engine.run(feed | {"x1": np.array(3)})


def function(name, nodes, opset=17, **options):
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["x"], ["y"], nodes, imports, **options)


def with_functions(graph, outputs, functions):
    model = graph.model(*outputs)
    model.opset_import.append(helper.make_opsetid("local", 1))
    model.functions.extend(functions)
    return model


def referring(node, name, outer_name):
    node.attribute.append(AttributeProto(name=name, ref_attr_name=outer_name, type=AttributeProto.FLOAT))
    return node


def test_functions_with_references_defaults_and_overloads(device, tmp_path):
    leaky = referring(helper.make_node("LeakyRelu", ["x"], ["y"]), "alpha", "slope")
    passing = referring(helper.make_node("Leak", ["x"], ["y"], domain="local"), "slope", "amount")
    functions = [
        function("Leak", [leaky], attribute_protos=[helper.make_attribute("slope", 0.25)]),
        function("Leak", [helper.make_node("Neg", ["x"], ["y"])], overload="other"),
        function("Outer", [passing], attributes=["amount"]),
    ]
    graph = Graph()
    x = graph.input("x", [8])
    outputs = [graph.Leak(x, domain="local"), graph.Leak(x, domain="local", overload="other")]
    outputs.append(graph.Outer(x, domain="local", amount=0.5))
    engine = ingot.build(save(with_functions(graph, outputs, functions), tmp_path), device=device)
    results = list(engine(x=-np.ones(8, np.float32)).values())
    np.testing.assert_array_equal(results, np.outer([-0.25, 1, -0.5], np.ones(8)))


def test_a_function_keeps_its_own_opset(device, tmp_path):
    graph = Graph()
    y = graph.Old(graph.input("x", [1, 2]), domain="local")
    old = function("Old", [helper.make_node("Squeeze", ["x"], ["y"], axes=[0])], opset=11)
    engine = ingot.build(save(with_functions(graph, [y], [old]), tmp_path), device=device)
    np.testing.assert_array_equal(engine(x=floats(1, 2)[None])[y], floats(1, 2), strict=True)


def calling(name, callee):
    calls = [helper.make_node(callee, [x], [y], domain="local") for x, y in ("xm", "my")]
    return function(name, calls)


@pytest.mark.parametrize(
    ("functions", "cause"),
    [
        ([calling("F0", "F1"), calling("F1", "F0")], "calls itself"),
        (
            [
                *(calling(f"F{i}", f"F{i + 1}") for i in range(40)),
                function("F40", [helper.make_node("Neg", ["x"], ["y"])]),
            ],
            "more than 4194304 nodes",
        ),
    ],
    ids=["recursive", "exponential"],
)
def test_functions_without_end_are_refused(functions, cause, device, tmp_path):
    graph = Graph()
    model = with_functions(graph, [graph.F0(graph.input("x", [2]), domain="local")], functions)
    with pytest.raises(ingot.Error, match=cause):
        ingot.build(save(model, tmp_path), device=device)
