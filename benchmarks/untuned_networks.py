"""Ten networks of other kinds than the headline's, which show whether its speed is general."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from networks import Inputs, Network, TransformerLayer, conv_unit, images
from torch import Tensor, nn
from torch.nn import functional
from torchvision import models

TOKENS = 128
TABLES, TABLE_ROWS, DENSE_FEATURES = 26, 20_000, 13

silu_unit = partial(conv_unit, act=nn.SiLU)


def two_convs(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(conv_unit(inputs, outputs), conv_unit(outputs, outputs))


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = [32, 64, 128, 256, 512]
        self.stem = two_convs(3, widths[0])
        self.downs = nn.ModuleList(nn.Sequential(nn.MaxPool2d(2), two_convs(*pair)) for pair in pairwise(widths))
        self.ups = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, stride=2) for pair in pairwise(widths[::-1]))
        self.merges = nn.ModuleList(two_convs(*pair) for pair in pairwise(widths[::-1]))
        self.head = nn.Conv2d(widths[0], 4, 1)

    def forward(self, image: Tensor) -> Tensor:
        levels = [self.stem(image)]
        for down in self.downs:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for up, merge in zip(self.ups, self.merges, strict=True):
            x = merge(torch.cat([levels.pop(), up(x)], 1))
        return self.head(x)


class SplitStage(nn.Module):
    """Half of the channels pass through a chain of residual blocks, and every result on the way is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1) -> None:
        super().__init__()
        half = outputs // 2
        self.enter, self.leave = silu_unit(inputs, outputs, 1), silu_unit((2 + depth) * half, outputs, 1)
        self.blocks = nn.ModuleList(nn.Sequential(silu_unit(half, half), silu_unit(half, half)) for _ in range(depth))

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.enter(x).chunk(2, 1))
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]))
        return self.leave(torch.cat(parts, 1))


class Yolo(nn.Module):
    """Of YOLOv8-S's design and width. It gives a box in units of its grid, and 80 scores, for every cell."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = silu_unit(3, 32, 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(silu_unit(width // 2, width, 3, 2), SplitStage(width, width, depth))
            for width, depth in [(64, 1), (128, 2), (256, 2), (512, 1)]
        )
        self.narrow, self.widen = silu_unit(512, 256, 1), silu_unit(1024, 512, 1)
        self.ups = nn.ModuleList([SplitStage(768, 256), SplitStage(384, 128)])
        self.shrinks = nn.ModuleList(silu_unit(width, width, 3, 2) for width in (128, 256))
        self.downs = nn.ModuleList([SplitStage(384, 256), SplitStage(768, 512)])
        self.boxes = nn.ModuleList(self.head(width, 64, 4 * 16) for width in (128, 256, 512))
        self.scores = nn.ModuleList(self.head(width, 128, 80) for width in (128, 256, 512))
        self.register_buffer("bins", torch.arange(16.0)[:, None])

    @staticmethod
    def head(inputs: int, width: int, outputs: int) -> nn.Module:
        layers = [silu_unit(inputs, width), silu_unit(width, width), nn.Conv2d(width, outputs, 1)]
        return nn.Sequential(*layers, nn.Flatten(2))

    def forward(self, image: Tensor) -> Tensor:
        levels = [self.stem(image)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        pools = [self.narrow(levels.pop())]
        for _ in range(3):
            pools.append(functional.max_pool2d(pools[-1], 5, 1, 2))
        pyramid = [self.widen(torch.cat(pools, 1))]
        for up in self.ups:
            pyramid.append(up(torch.cat([functional.interpolate(pyramid[-1], scale_factor=2.0), levels.pop()], 1)))
        maps = [pyramid.pop()]
        for shrink, down in zip(self.shrinks, self.downs, strict=True):
            maps.append(down(torch.cat([shrink(maps[-1]), pyramid.pop()], 1)))
        boxes = torch.cat([head(x) for head, x in zip(self.boxes, maps, strict=True)], 2)
        scores = torch.cat([head(x) for head, x in zip(self.scores, maps, strict=True)], 2)
        before, after = (boxes.unflatten(1, (4, 16)).softmax(2) * self.bins).sum(2).chunk(2, 1)
        return torch.cat([(after - before) / 2, after + before, scores.sigmoid()], 1)


class LstmTagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(20_000, 256)
        self.lstm = nn.LSTM(256, 512, num_layers=2, batch_first=True)
        self.head = nn.Linear(512, 32)

    def forward(self, input_ids: Tensor) -> Tensor:
        return self.head(self.lstm(self.words(input_ids))[0])


class Gpt2(nn.Module):
    """The smallest GPT-2 reads a prompt, and gives the logits of the next token."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(0.02 * torch.randn(50257, 768))
        self.positions = nn.Parameter(0.02 * torch.randn(TOKENS, 768))
        self.layers = nn.Sequential(*(TransformerLayer(768, 1e-5, causal=True, gelu="tanh") for _ in range(12)))
        self.norm = nn.LayerNorm(768)

    def forward(self, input_ids: Tensor) -> Tensor:
        x = self.layers(self.words(input_ids) + self.positions)
        return functional.linear(self.norm(x[:, -1]), self.words.weight)


class WhisperEncoder(nn.Module):
    """That of whisper-base, for 30 seconds of sound."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv1d(80, 512, 3, 1, 1), nn.GELU(), nn.Conv1d(512, 512, 3, 2, 1), nn.GELU())
        self.positions = nn.Parameter(0.5 * torch.randn(1500, 512))
        self.layers = nn.Sequential(*(TransformerLayer(512, 1e-5) for _ in range(6)), nn.LayerNorm(512))

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(self.stem(features).transpose(1, 2) + self.positions)


def perceptron(*widths: int) -> nn.Module:
    return nn.Sequential(*(layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())))


class Recommender(nn.Module):
    """Of DLRM's design: embeddings, their products in pairs, and a perceptron that gives the logit of a click."""

    def __init__(self) -> None:
        super().__init__()
        self.tables = nn.ModuleList(
            nn.Embedding.from_pretrained(0.5 * torch.randn(TABLE_ROWS, 64)) for _ in range(TABLES)
        )
        self.bottom = perceptron(DENSE_FEATURES, 512, 256, 64)
        rows, columns = torch.tril_indices(TABLES + 1, TABLES + 1, -1)
        self.register_buffer("pairs", rows * (TABLES + 1) + columns)
        self.top = nn.Sequential(perceptron(64 + len(rows), 1024, 1024, 512, 256), nn.Linear(256, 1))

    def forward(self, dense: Tensor, ids: Tensor) -> Tensor:
        summary = self.bottom(dense)
        features = torch.stack([summary, *(table(ids[:, i]) for i, table in enumerate(self.tables))], 1)
        products = (features @ features.transpose(1, 2)).flatten(1).index_select(1, self.pairs)
        return self.top(torch.cat([summary, products], 1))


def tokens(vocabulary: int) -> Callable[[int], Inputs]:
    return lambda batch: {"input_ids": torch.randint(vocabulary, (batch, TOKENS))}


def impressions(batch: int) -> Inputs:
    return {"dense": torch.randn(batch, DENSE_FEATURES), "ids": torch.randint(TABLE_ROWS, (batch, TABLES))}


NETWORKS = {
    "convnext_t": Network(models.convnext_tiny, images(224)),
    "efficientnet_b0": Network(models.efficientnet_b0, images(224)),
    "densenet121": Network(models.densenet121, images(224)),
    "unet": Network(UNet, images(256)),
    "swin_t": Network(models.swin_t, images(224)),
    "yolo": Network(Yolo, images(640)),
    "lstm": Network(LstmTagger, tokens(20_000)),
    "gpt2": Network(Gpt2, tokens(50257)),
    "whisper_encoder": Network(WhisperEncoder, lambda batch: {"features": torch.randn(batch, 80, 3000)}),
    "recommender": Network(Recommender, impressions),
}
