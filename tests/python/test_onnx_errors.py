"""What Ingot cannot import, it refuses in a few lines that name the place and the cause."""

import numpy as np
import pytest

import ingot
from onnx_models import Fed, Graph, OpCase, floats, ints, normal, save

IMAGE = normal(1, 2, 4, 4)


def refusal(path, device):
    with pytest.raises(ingot.Error) as caught:
        ingot.build(path, device=device)
    message = str(caught.value)
    assert len(message.splitlines()) <= 8
    assert len(message) < 800
    return message


def test_unsupported_ops_are_listed_together_before_anything_is_imported(device, tmp_path):
    graph, branch = Graph(), Graph(prefix="branch/")
    x = graph.Reshape(graph.input("x", [4]), ints(5))
    body = branch.proto(branch.Unheard(x, name="inside"))
    outputs = [
        graph.Unheard(x, name="first"),
        graph.Unheard(x),
        graph.Relu(x, name="custom", domain="com.example"),
        graph.If(np.True_, then_branch=body, else_branch=body),
    ]
    message = refusal(save(graph.model(*outputs), tmp_path), device)
    for line in ("Unheard at 'first', 'unheard2:0'", "com.example.Relu at 'custom'", "'inside'"):
        assert line in message


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (OpCase("Relu", IMAGE, slope=0.1), "the attribute 'slope' is not supported"),
        (OpCase("Clip", IMAGE, floats(0), opset=10), "in opset 10, input 1"),
        (OpCase("LeakyRelu", IMAGE, alpha="small"), "the attribute 'alpha' has the wrong type"),
        (OpCase("MaxPool", IMAGE), "it lacks the attribute 'kernel_shape'"),
        (OpCase("Relu", IMAGE, results=2), "its output 1"),
        (OpCase("PRelu", IMAGE, floats(1, 2), opset=6), "before opset 7"),
        (OpCase("SequenceLength", IMAGE), "it takes a sequence, and is given a tensor"),
        (OpCase("Add", IMAGE), "it lacks input 1"),
        (OpCase("Add", IMAGE, "nowhere"), "gives the tensor 'nowhere'"),
        (OpCase("Add", IMAGE, "add0:0"), "it depends on its own output"),
        (OpCase("Conv", IMAGE, normal(4, 3, 1, 1)), "the input has 2 channels but the filter expects 3"),
        (OpCase("Resize", IMAGE, None, floats(1, 1, 2, 2), mode="area"), "mode = 'area' is not supported"),
    ],
    ids=lambda value: str(value) if isinstance(value, OpCase) else "",
)
def test_a_refused_node_is_named(case, cause, device, tmp_path):
    message = refusal(save(case.model_and_feed()[0], tmp_path), device)
    assert f"node '{case.op_type.lower()}0:0' (ONNX {case.op_type})" in message
    assert cause in message


@pytest.mark.parametrize("opset", [0, 1000])
def test_an_opset_out_of_range(opset, device, tmp_path):
    model, _ = OpCase("Relu", IMAGE, opset=opset).model_and_feed()
    assert f"it uses opset {opset}" in refusal(save(model, tmp_path), device)


def test_an_index_outside_an_inner_axis_is_not_read_from_the_next_row(device, tmp_path):
    model, feed = OpCase("GatherElements", normal(2, 3), Fed(ints(3, 0).reshape(2, 1)), axis=1).model_and_feed()
    engine = ingot.build(save(model, tmp_path), device=device)
    with pytest.raises(ingot.Error, match="an index lies outside"):
        engine.run(feed)


def test_weights_of_the_wrong_length(device, tmp_path):
    model, _ = OpCase("Add", IMAGE, normal(4)).model_and_feed()
    model.graph.initializer[0].raw_data = bytes(12)
    message = refusal(save(model, tmp_path), device)
    assert "initializer 'weight0'" in message
    assert "needs 16 bytes but has 12" in message


def test_every_truncation(device, tmp_path):
    whole = OpCase("Conv", IMAGE, normal(1, 2, 1, 1)).model_and_feed()[0].SerializeToString()
    path = tmp_path / "cut.onnx"
    for length in range(1, len(whole)):
        path.write_bytes(whole[:length])
        message = refusal(path, device)
        assert "cut.onnx" in message
        assert "truncated" in message
        assert "fix:" in message


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"version https://git-lfs.github.com/spec/v1\n", "LFS"), (b"<!DOCTYPE html><html></html>", "another format")],
)
def test_a_failed_download(contents, cause, device, tmp_path):
    (tmp_path / "model.onnx").write_bytes(contents)
    assert cause in refusal(tmp_path / "model.onnx", device)
