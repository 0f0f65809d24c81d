"""Models with a known structure, for the tests of inspection, profiles and the page."""

import numpy as np
from onnx import TensorProto, helper

from onnx_models import Graph, normal, save
from precision_models import dense, finish

HOSTILE_NAMES = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(2)><!--",
    "\x1b]0;title\x07\x1b[2J\nsecond line\x9b31m",
    "\u202egnp.exe{{data}}{}&amp;",
]


def hostile(folder):
    """Its input, its output and its nodes have those names."""
    g = Graph()
    x = g.input("".join(HOSTILE_NAMES), ["batch", 16])
    for name in HOSTILE_NAMES:
        x = dense(g, x, 16, 16, name)
    g.nodes[-1].output[0] = "".join(reversed(HOSTILE_NAMES))
    return finish(g, folder, g.nodes[-1].output[0])


def deep(folder, blocks):
    """Two steps for each residual block."""
    g = Graph()
    x = g.input("x", ["batch", 16])
    for i in range(blocks):
        branch = dense(g, g.Relu(dense(g, x, 16, 24, f"block{i}/up")), 24, 16, f"block{i}/down", scale=0.03)
        x = g.Add(x, branch, name=f"block{i}/sum")
    return finish(g, folder, x)


def _loop(g, x, prefix, weights):
    """x = tanh(x @ weights) for as many turns as the input says. Its nodes are named alike in every loop."""
    body = Graph(prefix=prefix)
    body.input(f"{prefix}turn", [], np.int64)
    goes_on = body.Identity(body.input(f"{prefix}goes_on", [], bool))
    state = body.Tanh(body.MatMul(body.input(f"{prefix}state", [4, 32]), weights, name="cell"), name="squash")
    return g.Loop("turns", np.bool_(True), x, body=body.proto(goes_on, state), name=f"{prefix}loop")


def control_flow(folder):
    """Two loops, the first of which rounds nothing in lower precision, and then a branch."""
    g = Graph()
    g.input("turns", [], np.int64)
    silent = _loop(g, g.input("x", [4, 32]), "first_", np.zeros((32, 32), np.float32))
    x = _loop(g, g.Add(silent, "x"), "second_", normal(32, 32) / 6)
    taken, other = Graph(prefix="then_"), Graph(prefix="else_")
    branches = {
        "then_branch": taken.proto(taken.Exp(x, name="taken")),
        "else_branch": other.proto(other.Sin(x, name="other")),
    }
    return finish(g, folder, g.If(g.input("flag", [], bool), **branches, name="choice"))


def control_flow_inputs(turns):
    return {"turns": np.array(turns), "x": normal(4, 32), "flag": np.array(True)}


def unsupported(folder):
    """Five nodes of one op that does not exist and one of another, and a dead one of a third."""
    g = Graph()
    x = g.Relu(g.input("x", ["batch", 3]))
    for i in range(5):
        x = g.Warp(x, domain="com.example", name=f"warp{i}")
    g.Unread(x, domain="com.example")
    model = g.model(g.Fold(x, domain="com.example", name="fold"))
    model.graph.output[0].type.CopyFrom(helper.make_tensor_type_proto(TensorProto.COMPLEX64, [None, 3]))
    return save(model, folder)
