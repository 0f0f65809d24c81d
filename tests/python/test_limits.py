"""Deadlines, and the limits of docs/reliability.md."""

import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import helper

import ingot
from onnx_models import Graph, ints, save
from processes import build_under_caps, run_ingot, run_on_terminal


@pytest.fixture(scope="module")
def countdown(tmp_path_factory):
    """Counts down to zero, which a fraction never meets."""
    g, body = Graph(), Graph(prefix="body")
    body.input("turn", [], np.int64)
    body.input("more", [], bool)
    left = body.Sub(body.input("left", []), np.float32(1))
    step = body.proto(body.Not(body.Equal(left, np.float32(0))), left)
    model = g.model(g.Loop(None, np.True_, g.input("x", []), body=step, name="count"))
    return save(model, tmp_path_factory.mktemp("countdown"))


def test_a_timeout_ends_an_endless_loop(countdown, device):
    engine = ingot.build(countdown, device=device)
    for runner in (engine, engine.context()):
        start = time.monotonic()
        with pytest.raises(ingot.Error, match=r"deadline of 0\.1 s"):
            runner.run({"x": np.array(0.5, np.float32)}, timeout=0.1)
        assert 0.1 <= time.monotonic() - start < 5
        assert list(runner.run({"x": 3.0}, timeout=60).values()) == [0]
        assert list(runner.run({"x": 3.0}).values()) == [0]


def test_python_runs_during_a_call(countdown, device):
    engine = ingot.build(countdown, device=device)
    with ThreadPoolExecutor(1) as pool:
        call, turns = pool.submit(engine.run, {"x": 0.5}, timeout=1), 0
        while not call.done():
            time.sleep(0.001)
            turns += 1
    assert "deadline" in str(call.exception())
    assert turns > 50


@pytest.mark.parametrize("timeout", [0, -1, np.nan, "1"])
def test_wrong_timeouts(dense_engine, timeout):
    with pytest.raises(ingot.Error, match="timeout"):
        dense_engine.run({}, timeout=timeout)


def test_the_command_takes_a_timeout(countdown, device, tmp_path):
    np.save(tmp_path / "x.npy", np.float32(0.5))
    files = ["--inputs", tmp_path / "x.npy", "-o", tmp_path / "out.npz"]
    assert "deadline" in run_ingot("run", countdown, *files, "--device", device, "--timeout", 0.1, status=1).stderr


def test_saving_gives_up_on_an_endless_self_test(countdown, device, tmp_path):
    ingot.build(countdown, device=device).save(tmp_path / "engine")
    assert "none is stored" in str(ingot.verify(tmp_path / "engine"))


def test_saving_does_not_run_a_huge_model(tmp_path):
    g = Graph()
    model = g.model(g.ReduceMax(g.Sin(g.Pad(g.input("x", [1, 1]), ints(0, 0, 2**20, 2**20))), axes=[1]))
    build_under_caps(save(model, tmp_path), tmp_path, status=0)
    assert "none is stored" in str(ingot.verify(tmp_path / "engine"))


def test_ctrl_c_ends_an_endless_loop(countdown, device):
    script = f"""
import ingot, threading
engine = ingot.build({str(countdown)!r}, device={device!r})
threading.Timer(0.2, print, ["looping"]).start()
try:
    engine.run(dict(x=0.5))
except KeyboardInterrupt:
    print("then", *engine.run(dict(x=2.0)).values())
    raise
"""
    status, shown = run_on_terminal([sys.executable, "-c", script], interrupt_at="looping")
    assert status == -signal.SIGINT
    assert "then 0.0" in shown


def with_functions(levels, calls):
    """Each function calls the next so many times in a row."""
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    functions = [helper.make_function("local", "F0", ["t0"], ["t1"], [helper.make_node("Sin", ["t0"], ["t1"])], opsets)]
    for level in range(levels):
        nodes = [helper.make_node(f"F{level}", [f"t{i}"], [f"t{i + 1}"], domain="local") for i in range(calls)]
        functions.append(helper.make_function("local", f"F{level + 1}", ["t0"], [f"t{calls}"], nodes, opsets))
    g = Graph()
    model = g.model(g.node(f"F{levels}", [g.input("x", [2])], domain="local"))
    model.functions.extend(functions)
    return model


def nested_loops(levels):
    body = None
    for level in range(levels + 1):
        g = Graph(prefix=f"level{level}")
        result = g.Loop("turns", None, "x", body=body) if body else g.Sin("x")
        if level == levels:
            g.input("turns", [], np.int64)
            g.input("x", [2])
            break
        g.input(f"turn{level}", [], np.int64)
        body = g.proto(g.Identity(g.input(f"more{level}", [], bool)), g.Add(result, g.input(f"sum{level}", [2])))
    return g.model(result)


def of_rank(rank):
    g = Graph()
    return g.model(g.Relu(g.Reshape(g.input("x", [1]), ints(*[1] * rank))))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (with_functions(levels=70, calls=1), "more than 64 deep"),
        (with_functions(levels=40, calls=2), "more than 4194304 nodes"),
        (nested_loops(25), "more than 4194304 nodes"),
        (of_rank(17), "the limit is 16"),
    ],
    ids=["nesting", "nodes", "loops", "rank"],
)
def test_past_a_limit_comes_a_quick_refusal(model, cause, tmp_path):
    assert cause in build_under_caps(save(model, tmp_path), tmp_path, status=1)


@pytest.mark.parametrize(
    ("levels", "calls", "cause"), [(210, 1, "more than 200 deep"), (40, 2, "more than 4194304 nodes"), (190, 1, None)]
)
def test_limits_on_tensorflows_functions(levels, calls, cause, tmp_path):
    tf = pytest.importorskip("tensorflow")
    graph, single = tf.compat.v1.GraphDef(), tf.float32.as_datatype_enum
    for level in range(levels + 1):
        function = graph.library.function.add()
        function.signature.name = f"F{level}"
        function.signature.input_arg.add(name="x", type=single)
        function.signature.output_arg.add(name="y", type=single)
        last = "x"
        for i in range(calls):
            function.node_def.add(name=f"n{i}", op=f"F{level - 1}" if level else "Sin", input=[last])
            last = f"n{i}:y:0"
        function.ret["y"] = last
    source = graph.node.add(name="x", op="Placeholder")
    source.attr["dtype"].type = single
    source.attr["shape"].shape.dim.add(size=2)
    graph.node.add(name="y", op=f"F{levels}", input=["x"])
    (tmp_path / "graph.pb").write_bytes(graph.SerializeToString())
    assert (cause or "") in build_under_caps(tmp_path / "graph.pb", tmp_path, status=1 if cause else 0)


def test_tensorflows_nested_loops_count_twice(tmp_path):
    tf = pytest.importorskip("tensorflow")

    def nested(x, turns, levels):
        def body(turn, total):
            return turn + 1, total + nested(total, turns, levels - 1)

        return tf.while_loop(lambda turn, _: turn < turns, body, (0, x))[1] if levels else tf.sin(x)

    function = tf.function(lambda x, turns: nested(x, turns, 22), autograph=False)
    signature = function.get_concrete_function(tf.TensorSpec([2]), tf.TensorSpec([], tf.int32))
    tf.saved_model.save(tf.Module(), tmp_path / "model", signatures=signature)
    assert "more than 4194304 nodes" in build_under_caps(tmp_path / "model", tmp_path, status=1)


@pytest.mark.parametrize(
    "model", [with_functions(levels=60, calls=1), nested_loops(10), of_rank(16)], ids=["nesting", "loops", "rank"]
)
def test_within_the_limits_a_model_builds(model, tmp_path):
    build_under_caps(save(model, tmp_path), tmp_path, status=0)


@pytest.mark.parametrize("op", ["Expand", "Tile"])
def test_a_huge_constant_is_not_folded(op, tmp_path):
    g = Graph()
    huge = g.Sin(g.node(op, [np.ones((1, 1), np.float32), ints(40000, 40000)]))
    build_under_caps(save(g.model(g.Add(huge, g.input("x", [1]))), tmp_path), tmp_path, status=0)
    assert (tmp_path / "engine").stat().st_size < 4 << 20


@pytest.mark.parametrize("listed", [[], [3], [1, 2, 3]])
def test_a_constant_that_tensorflow_abridged_stays_short(listed, tmp_path):
    tf = pytest.importorskip("tensorflow")
    with tf.Graph().as_default() as graph:
        tf.gather(tf.constant([[0.0]], name="table"), tf.compat.v1.placeholder(tf.int32, [None], "rows"), name="y")
    definition = graph.as_graph_def()
    table = next(node for node in definition.node if node.name == "table").attr["value"].tensor
    table.float_val[:] = listed
    table.tensor_shape.dim[0].size, table.tensor_shape.dim[1].size = 2**27, 2
    (tmp_path / "graph.pb").write_bytes(definition.SerializeToString())
    build_under_caps(tmp_path / "graph.pb", tmp_path, status=0)
    expected = (listed + (listed[-1:] or [0]) * 6)[:6]
    assert list(ingot.load(tmp_path / "engine")(rows=[0, 1, 2**27 - 1])["y"].flat) == expected
