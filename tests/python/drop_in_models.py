"""Small ONNX models and raw buffers, for the tests of `ingot trtexec` and `ingot.tensorrt`."""

import numpy as np
import onnx

from onnx_models import Graph, normal, positive, run_onnxruntime


def resnet(folder, batch="N"):
    """Residual blocks in opset 7, with the weights listed among the inputs, as old exporters wrote them."""
    graph = Graph(opset=7)

    def convolve(x, outputs, inputs, size, stride=1):
        weights = normal(outputs, inputs, size, size, seed=len(graph.nodes)) / np.float32(size * inputs**0.5)
        x = graph.Conv(x, weights, pads=[size // 2] * 4, strides=[stride] * 2, name=f"conv{len(graph.nodes)}")
        return graph.BatchNormalization(x, positive(outputs), normal(outputs), normal(outputs) / 4, positive(outputs))

    x = graph.Relu(convolve(graph.input("data:0", [batch, 3, 16, 16]), 16, 3, 3, stride=2))
    x = graph.Relu(graph.Add(x, convolve(graph.Relu(convolve(x, 16, 16, 1)), 16, 16, 3)))
    logits = graph.Gemm(graph.Flatten(graph.GlobalAveragePool(x)), normal(10, 16), normal(10), transB=1)
    model = graph.model(graph.Identity(logits))
    model.graph.node[-1].output[0] = model.graph.output[0].name = "logits"
    model.graph.input.extend(
        onnx.helper.make_tensor_value_info(x.name, x.data_type, x.dims) for x in model.graph.initializer
    )
    onnx.save(model, folder / "resnet.onnx")
    return folder / "resnet.onnx"


def images(batch, seed=0):
    return normal(batch, 3, 16, 16, seed=seed)


def logits_error(model_path, batch, logits):
    """The relative L2 error against ONNX Runtime."""
    expected = run_onnxruntime(onnx.load(model_path), {"data:0": batch})["logits"]
    return np.linalg.norm(np.reshape(logits, expected.shape) - expected) / np.linalg.norm(expected)


class Buffer:
    """A copy of an array where the engine is: in a PyTorch tensor on the GPU, or else in host memory."""

    def __init__(self, array, device):
        self.on_gpu = device == "cuda"
        if self.on_gpu:
            import torch

            self.memory = torch.from_numpy(np.array(array)).cuda()
            self.address = self.memory.data_ptr()
        else:
            self.memory = np.array(array)
            self.address = self.memory.ctypes.data

    def read(self):
        """After the work on PyTorch's current stream."""
        return self.memory.cpu().numpy() if self.on_gpu else self.memory
