"""ONNX networks with seeded weights."""

import numpy as np

from onnx_models import Graph, ints


class Network(Graph):
    """Layers with seeded weights, scaled so that activations neither vanish nor explode."""

    def __init__(self, opset):
        super().__init__(opset)
        self.random = np.random.default_rng(50)

    def weights(self, *shape):
        return self.random.standard_normal(shape, dtype=np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)

    def conv(self, x, inputs, outputs, size=3, stride=1):
        return self.Conv(x, self.weights(outputs, inputs, size, size), strides=[stride] * 2, pads=[size // 2] * 4)

    def conv_norm(self, x, inputs, outputs, size, stride=1):
        scale, variance = self.random.uniform(0.8, 1.2, (2, outputs)).astype(np.float32)
        offset, mean = self.random.normal(0, 0.1, (2, outputs)).astype(np.float32)
        return self.BatchNormalization(self.conv(x, inputs, outputs, size, stride), scale, offset, mean, variance)

    def bottleneck(self, x, channels, width, stride):
        y = self.Relu(self.conv_norm(x, channels, width, 1))
        y = self.Relu(self.conv_norm(y, width, width, 3, stride))
        y = self.conv_norm(y, width, 4 * width, 1)
        shortcut = x if channels == 4 * width else self.conv_norm(x, channels, 4 * width, 1, stride)
        return self.Relu(self.Sum(y, shortcut))

    def size(self, x, axis):
        """As PyTorch's tracer writes `x.shape[axis]`."""
        return self.Unsqueeze(self.Gather(self.Shape(x), np.int64(axis)), ints(0))


def resnet50(batch="batch"):
    """In opset 8."""
    net = Network(8)
    x = net.Relu(net.conv_norm(net.input("image", [batch, 3, 224, 224]), 3, 64, 7, stride=2))
    x = net.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    channels = 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            x = net.bottleneck(x, channels, width, stride=2 if block == 0 and width > 64 else 1)
            channels = 4 * width
    features = net.Reshape(net.AveragePool(x, kernel_shape=[7, 7]), ints(-1, 2048))
    logits = net.Gemm(features, net.weights(1000, 2048), net.weights(1000), transB=1)
    return net.model(logits)
