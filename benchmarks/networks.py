"""What the benchmark networks share: seeded weights that behave like trained ones, inputs, and common layers."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.convnext import CNBlock
from torchvision.models.efficientnet import MBConv
from torchvision.models.mobilenetv2 import InvertedResidual
from torchvision.models.resnet import Bottleneck

Inputs = dict[str, Tensor]


@dataclass(frozen=True)
class Network:
    make: Callable[[], nn.Module]
    draw: Callable[[int], Inputs]

    def model(self) -> nn.Module:
        torch.manual_seed(0)
        model = self.make().eval().requires_grad_(False)
        settle(model, self.draw(2))
        return model

    def inputs(self, batch: int) -> Inputs:
        torch.manual_seed(batch)
        return self.draw(batch)


def settle(model: nn.Module, sample: Inputs) -> None:
    """Brings activations near unit scale, and damps the residual branches."""
    batch_norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm2d)]
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.LayerNorm):
            layer.weight.uniform_(0.8, 1.2)
            layer.bias.normal_(0.5 if isinstance(layer, nn.BatchNorm2d) else 0, 0.1)
    for block in model.modules():
        if isinstance(block, Bottleneck):
            block.bn3.weight *= 0.25
            block.bn3.bias -= 0.5
        if isinstance(block, InvertedResidual) and block.use_res_connect:
            block.conv[-1].weight *= 0.25
        if isinstance(block, MBConv) and block.use_res_connect:
            block.block[-1][1].weight *= 0.25
        if isinstance(block, CNBlock):
            block.layer_scale.uniform_(0.1, 0.4)
    if not batch_norms:
        return
    for norm in batch_norms:
        norm.train().momentum = 1.0
    model(*sample.values())
    model.eval()


def images(side: int) -> Callable[[int], Inputs]:
    return lambda batch: {"image": torch.randn(batch, 3, side, side)}


def conv_unit(inputs: int, outputs: int, side: int = 3, stride: int = 1, act: type[nn.Module] = nn.ReLU) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), act())


class Pixels(nn.Module):
    """[batch, channels, height, width] to [batch, pixels, channels]."""

    def forward(self, image: Tensor) -> Tensor:
        return image.permute(0, 2, 3, 1).flatten(1, 2)


class TransformerLayer(nn.Module):
    """Heads of 64 channels, from one product for the queries, keys and values."""

    def __init__(
        self, width: int, epsilon: float, *, norm_first: bool = True, causal: bool = False, gelu: str = "none"
    ) -> None:
        super().__init__()
        self.heads, self.norm_first, self.causal = width // 64, norm_first, causal
        self.norm1, self.norm2 = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(gelu), nn.Linear(4 * width, width))

    def attend(self, x: Tensor, bias: Tensor | None) -> Tensor:
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in self.qkv(x).chunk(3, -1))
        mixed = functional.scaled_dot_product_attention(q, k, v, bias, is_causal=self.causal)
        return self.project(mixed.transpose(1, 2).flatten(2))

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        if self.norm_first:
            x = x + self.attend(self.norm1(x), bias)
            return x + self.mlp(self.norm2(x))
        x = self.norm1(x + self.attend(x, bias))
        return self.norm2(x + self.mlp(x))
