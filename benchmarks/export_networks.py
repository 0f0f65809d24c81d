"""Writes the benchmark networks as fp32 NCHW ONNX files with a dynamic batch and unfolded batch norms."""

import argparse
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision import models
from torchvision.models.mobilenetv2 import InvertedResidual
from torchvision.models.resnet import Bottleneck


class ChannelsLast(nn.Module):
    def forward(self, image: Tensor) -> Tensor:
        return image.permute(0, 2, 3, 1)


def cifar_cnn() -> nn.Module:
    stem = [nn.Conv2d(3, 128, 3, stride=2, padding=1), nn.BatchNorm2d(128), nn.LeakyReLU(0.2)]
    head = [nn.Linear(16 * 16 * 128, 640), nn.Linear(640, 100), nn.Softmax(-1)]
    return nn.Sequential(*stem, ChannelsLast(), nn.Flatten(), *head)


# Each with the side of its square input.
NETWORKS: dict[str, tuple[Callable[[], nn.Module], int]] = {
    "resnet50": (models.resnet50, 224),
    "mobilenet_v2": (lambda: models.mobilenet_v2().features, 128),
    "cifar_cnn": (cifar_cnn, 32),
}


@torch.no_grad()
def settle(network: nn.Module, sample: Tensor) -> None:
    """Makes random weights behave like trained ones: activations near unit scale, and damped residual branches."""
    for norm in network.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.weight.uniform_(0.8, 1.2)
            norm.bias.normal_(0.5, 0.1)
            norm.momentum = 1.0
    for block in network.modules():
        if isinstance(block, Bottleneck):
            block.bn3.weight *= 0.25
            block.bn3.bias -= 0.5
        if isinstance(block, InvertedResidual) and block.use_res_connect:
            block.conv[-1].weight *= 0.25
    network.train()(sample)
    network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, (make, side) in NETWORKS.items():
        torch.manual_seed(0)
        network, sample = make(), torch.randn(2, 3, side, side)
        settle(network, sample)
        torch.onnx.export(
            network,
            (sample,),
            folder / f"{name}.onnx",
            input_names=["image"],
            output_names=["output"],
            dynamic_shapes=[{0: torch.export.Dim("batch")}],
            opset_version=18,
            external_data=False,
            optimize=False,
            verbose=False,
        )


if __name__ == "__main__":
    main()
