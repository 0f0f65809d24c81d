"""Whole networks, and the patterns that exporters write, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

import ingot
from onnx_models import Graph, assert_matches_onnxruntime, assert_same, floats, ints, normal, run_onnxruntime, save
from onnx_networks import Network, resnet50
from processes import run_ingot


def images(*shapes):
    return [{"image": normal(*shape)} for shape in shapes]


def test_resnet50_in_opset_8(device, tmp_path):
    assert_matches_onnxruntime(resnet50(), images((2, 3, 224, 224)), tmp_path, device)


def test_unet_takes_any_image_size(device, tmp_path):
    net = Network(13)
    skip = net.Relu(net.conv(net.input("image", ["batch", 3, "height", "width"]), 3, 8))
    deep = net.Relu(net.conv(net.MaxPool(skip, kernel_shape=[2, 2], strides=[2, 2]), 8, 16))
    up = net.ConvTranspose(deep, net.weights(16, 8, 2, 2), strides=[2, 2])
    missing = net.Sub(net.Shape(skip), net.Shape(up))
    before = net.Div(missing, np.int64(2))
    up = net.Pad(up, net.Concat(before, net.Sub(missing, before), axis=0))
    sizes = net.Concat(net.Slice(net.Shape(deep), ints(0), ints(2)), net.size(skip, 2), net.size(skip, 3), axis=0)
    resized = net.Resize(deep, None, None, sizes, mode="linear")
    mask = net.conv(net.Concat(skip, up, resized, axis=1), 32, 2, size=1)
    assert_matches_onnxruntime(net.model(mask), images((1, 3, 16, 16), (2, 3, 13, 7)), tmp_path, device)


def test_detector_head_makes_its_grid_from_the_image_size(device, tmp_path):
    net = Network(17)
    x = net.conv(net.input("image", ["batch", 3, "height", "width"]), 3, 6, stride=2)
    x = net.Resize(net.Mul(x, net.Sigmoid(x)), None, floats(1, 1, 2, 2), coordinate_transformation_mode="asymmetric")
    offsets, scores = net.Split(
        net.Reshape(x, net.Concat(net.size(x, 0), ints(6, -1), axis=0)), ints(1, 5), axis=1, results=2
    )
    width = net.Cast(net.Squeeze(net.size(x, 3)), to=TensorProto.FLOAT)
    # PyTorch's `expand` turns each -1 into 1 like this.
    target = net.Concat(net.size(x, 2), ints(-1), axis=0)
    ones = net.ConstantOfShape(net.Shape(target), value=numpy_helper.from_array(ints(1)))
    target = net.Where(net.Equal(target, net.Mul(ones, np.int64(-1))), ones, target)
    columns = net.Expand(net.Range(np.float32(0), width, np.float32(1)), target)
    boxes = net.Add(offsets, net.Reshape(columns, ints(1, 1, -1)))
    detections = net.Concat(boxes, net.Softmax(scores, axis=1), axis=1)
    assert_matches_onnxruntime(net.model(detections), images((1, 3, 8, 12), (3, 3, 5, 9)), tmp_path, device)


def test_sizes_computed_through_fractions(device, tmp_path):
    net = Network(13)
    x = net.input("image", [1, 1, "height", "width"])
    sizes = net.Cast(net.Shape(x), to=TensorProto.FLOAT)
    results = [
        net.Mul(sizes, floats(1, 1, 0.75, 1.5)),
        net.Ceil(net.Div(sizes, np.float32(3))),
        net.Floor(net.Add(net.Div(sizes, np.float32(4)), np.float32(0.75))),
    ]
    outputs = [net.Resize(x, None, None, net.Cast(y, to=TensorProto.INT64), mode="linear") for y in results]
    feeds = images((1, 1, 9, 10), (1, 1, 6, 7), (1, 1, 4, 5))
    assert_matches_onnxruntime(net.model(*outputs), feeds, tmp_path, device)


def test_padding_computed_at_every_stride_keeps_sizes_simple(device, tmp_path):
    """timm spells TensorFlow's SAME padding like this."""
    net = Network(13)
    x = net.input("image", [1, 2, "height", "width"])
    for _ in range(4):
        sizes = net.Cast(net.Slice(net.Shape(x), ints(2), ints(4)), to=TensorProto.FLOAT)
        reach = net.Add(net.Mul(net.Ceil(net.Div(sizes, floats(2))), floats(2)), floats(1))
        total = net.Cast(net.Relu(net.Sub(reach, sizes)), to=TensorProto.INT64)
        before = net.Div(total, ints(2))
        x = net.Pad(x, net.Concat(ints(0, 0), before, ints(0, 0), net.Sub(total, before), axis=0))
        x = net.Conv(x, net.weights(2, 2, 3, 3), strides=[2, 2])
    engine = assert_matches_onnxruntime(net.model(x), images((1, 2, 32, 21), (1, 2, 19, 46)), tmp_path, device)
    assert engine.outputs[0].shape[2] == "floordiv(height + 15, 16)"


def test_if_on_a_known_condition_takes_one_branch(device, tmp_path):
    graph, then, otherwise = Graph(), Graph(prefix="then/"), Graph(prefix="else/")
    x = graph.Relu(graph.input("image", ["batch", 1, 4]))
    is_single = graph.Equal(graph.Gather(graph.Shape(x), ints(1)), ints(1))
    y = graph.If(
        is_single, then_branch=then.proto(then.Squeeze(x, ints(1))), else_branch=otherwise.proto(otherwise.Neg(x))
    )
    assert_matches_onnxruntime(graph.model(y), images((2, 1, 4)), tmp_path, device)


def test_functions_are_inlined_with_the_callers_attributes(device, tmp_path):
    body = Graph()
    result = body.Add(body.LeakyRelu("a"), "b")
    body.nodes[0].attribute.append(AttributeProto(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT))
    graph = Graph()
    x = graph.input("image", [3, 4])
    model = graph.model(graph.Block(graph.Block(x, x, domain="own", slope=0.5), x, domain="own"))
    default = helper.make_attribute("slope", 3.0)
    model.functions.append(
        helper.make_function("own", "Block", ["a", "b"], [result], body.nodes, model.opset_import, [], [default])
    )
    model.opset_import.append(helper.make_opsetid("own", 1))
    assert_matches_onnxruntime(model, images((3, 4)), tmp_path, device)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_wide_three_by_three_convolution_matches(threads, tmp_path):
    """Its Winograd planes are too large to keep, and neither size fills whole vectors."""
    g = Graph()
    y = g.Conv(g.input("x", ["batch", 301, "side", "side"]), normal(330, 301, 3, 3) / 50, normal(330), pads=[1] * 4)
    model = g.model(y)
    engine = ingot.build(save(model, tmp_path), device="cpu", threads=threads, shapes={"x": (1, 301, 16, 16)})
    engine.save(tmp_path / "engine")
    assert "winograd" in run_ingot("inspect", tmp_path / "engine").stdout
    with_nan = normal(1, 301, 9, 9)
    with_nan[0, 7, 4, 4] = np.nan
    for x in normal(1, 301, 14, 14), normal(2, 301, 37, 37), with_nan:
        assert_same(engine.run({"x": x}), run_onnxruntime(model, {"x": x}))
