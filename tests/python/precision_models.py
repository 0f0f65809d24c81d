"""Small networks and samples for the tests of lower precision."""

import numpy as np

import ingot
from onnx_models import Graph, ints, normal, save

IMAGE = (8, 12, 12)


def weights(*shape, fan_in, seed=0):
    return normal(*shape, seed=seed) * np.float32(np.sqrt(2 / fan_in))


def convolve(graph, x, channels, outputs, name, size=3, group=1):
    seed = len(graph.nodes)
    kernel = weights(outputs, channels // group, size, size, fan_in=channels // group * size * size, seed=seed)
    return graph.Conv(x, kernel, normal(outputs, seed=seed) / 4, pads=[size // 2] * 4, group=group, name=name)


def dense(graph, x, inputs, outputs, name, scale=1):
    matrix = weights(inputs, outputs, fan_in=inputs, seed=len(graph.nodes)) * np.float32(scale)
    return graph.MatMul(x, matrix, name=name)


def finish(graph, folder, *outputs):
    return save(graph.model(*outputs), folder)


def residual_network(folder, shape=("batch", 8, "height", "width")):
    """Has a pool, a residual sum with a convolution on each side, a depthwise layer and a concatenation."""
    g = Graph()
    x = g.Relu(convolve(g, g.input("image", shape), 8, 16, "stem"))
    x = g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])
    shortcut = convolve(g, x, 16, 32, "block/shortcut", size=1)
    branch = convolve(g, g.Relu(convolve(g, x, 16, 16, "block/first")), 16, 32, "block/second")
    x = g.Relu(g.Add(shortcut, branch))
    deep = g.Clip(convolve(g, x, 32, 32, "depthwise", group=32), np.float32(0), np.float32(6))
    x = g.Concat(x, deep, convolve(g, x, 32, 16, "linear", size=1), axis=1)
    x = g.Flatten(g.GlobalAveragePool(g.Relu(convolve(g, x, 80, 32, "mix", size=1))))
    return finish(g, folder, dense(g, x, 32, 10, "head"))


def images(count, seed=0, shape=IMAGE):
    return normal(count, *shape, seed=seed)


def batches(array, size=1, name="image"):
    return [{name: array[at : at + size]} for at in range(0, len(array), size)]


def perceptron(folder, scales=(1, 1, 1), width=64):
    g = Graph()
    x = g.input("x", ["batch", width])
    for i, scale in enumerate(scales):
        x = dense(g, g.Relu(x) if i else x, width, width, f"dense{i}", scale)
    return finish(g, folder, x)


def peak_finder(folder):
    """Gives the places and the features of its best scores, many of which nearly tie."""
    g = Graph()
    x = g.Relu(dense(g, g.input("x", [512, 64]), 64, 64, "features"))
    scores = g.Reshape(g.Sigmoid(dense(g, x, 64, 8, "scores")), ints(-1))
    _, places = g.TopK(scores, ints(1000), results=2)
    return finish(g, folder, places, g.Gather(g.Reshape(dense(g, x, 64, 8, "boxes"), ints(-1)), places))


def only(results):
    (array,) = results.values()
    return array


def error_against_fp32(engine, model, inputs):
    expected = only(ingot.build(model, device="cpu").run(inputs)).astype(np.float64)
    return np.linalg.norm(only(engine.run(inputs)) - expected) / np.linalg.norm(expected)


def wide_names(engine):
    return {source.split("'")[1] for source in engine.accuracy.wide_layers}


def product_steps(engine):
    return [step for step in engine.steps if {"conv", "matmul"} & set(step.ops)]
