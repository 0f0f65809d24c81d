"""ONNX's ops that rank, scatter and suppress, against ONNX Runtime."""

import numpy as np
import pytest

from onnx_models import Fed, Graph, OpCase, assert_matches_onnxruntime, floats, ints, normal

X = normal(3, 4, 5)
PLACES = (normal(2, 4, 3) * 100).astype(np.int64) % 6 - 3
BOXES = Fed(np.abs(normal(2, 40, 4)), free=(1,))
SCORES = Fed(normal(2, 3, 40), free=(2,))

CASES = [
    OpCase("NonZero", Fed(np.round(X), free=(0, 2))),
    OpCase("NonZero", X[0, 0] > 9),
    OpCase("CumSum", Fed(X, free=(1,)), np.int64(1), exclusive=1),
    OpCase("Scatter", X, Fed(ints(2, 0).reshape(1, 1, 2)), Fed(normal(1, 1, 2)), axis=2, opset=9),
    *(
        case
        for how in ("none", "add", "mul", "min", "max")
        for case in (
            OpCase("ScatterElements", X, Fed(PLACES), Fed(normal(2, 4, 3)), axis=-1, reduction=how, opset=18),
            OpCase("ScatterND", X, Fed(PLACES[..., :2], free=(0,)), Fed(normal(2, 4, 5)), reduction=how, opset=18),
        )
    ),
    OpCase("NonMaxSuppression", BOXES, SCORES),
    OpCase("NonMaxSuppression", BOXES, SCORES, ints(2**62)),
    OpCase("NonMaxSuppression", BOXES, SCORES, ints(5), floats(0.2), floats(0.5)),
    OpCase("NonMaxSuppression", BOXES, SCORES, Fed(ints(30)), Fed(floats(0.1)), center_point_box=1),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_op(case, device, tmp_path):
    case.check(tmp_path, device)


def test_top_k(device, tmp_path):
    graph = Graph()
    x, k = graph.input("x", [None, 4, 5]), graph.input("k", [1], np.int64)
    outputs = graph.TopK(x, ints(2), results=2) + graph.TopK(x, k, axis=1, largest=0, results=2)
    feeds = [{"x": np.round(X), "k": ints(4)}, {"x": X[:1], "k": ints(1)}]
    assert_matches_onnxruntime(graph.model(*outputs), feeds, tmp_path, device)


@pytest.mark.parametrize("expanded", [(3, 2, 5, 6), (3, 2, 4, 6), (2, 2, 5, 3)])
def test_indices_that_are_expanded_over_rows(expanded, device, tmp_path):
    g = Graph(18)
    x = g.input("x", [3, "n", 5, 6])
    indices = g.Expand(g.input("places", [expanded[0], 2, 1, 1], np.int64), ints(*expanded))
    picked = g.GatherElements(x, indices, axis=1)
    model = g.model(picked, g.ScatterElements(x, indices, g.Sin(picked), axis=1, reduction="add"))
    feed = {"x": normal(3, 4, 5, 6), "places": ints(3, -4, 1, 1, 0, 2).reshape(3, 2, 1, 1)[: expanded[0]]}
    assert_matches_onnxruntime(model, [feed], tmp_path, device)
