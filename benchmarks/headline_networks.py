"""The six networks whose peers' times are in h100_peers.json."""

from itertools import pairwise

import torch
from networks import Inputs, Network, Pixels, TransformerLayer, conv_unit, images
from torch import Tensor, nn
from torch.nn import functional
from torchvision import models

WIDTH, DEPTH = 768, 12
VOCABULARY, TOKENS = 30522, 128
CLASSES, DETECTIONS = 80, 100


def cifar_cnn() -> nn.Module:
    stem = [nn.Conv2d(3, 128, 3, stride=2, padding=1), nn.BatchNorm2d(128), nn.LeakyReLU(0.2)]
    head = [nn.Linear(16 * 16 * 128, 640), nn.Linear(640, 100), nn.Softmax(-1)]
    return nn.Sequential(*stem, Pixels(), nn.Flatten(), *head)


def detections(logits: Tensor, sizes: Tensor, offsets: Tensor) -> Tensor:
    """The highest peaks, as rows of (x0, y0, x1, y1, score, class)."""
    heat, width = logits.sigmoid(), logits.shape[-1]
    peaks = heat * (heat == functional.max_pool2d(heat, 3, stride=1, padding=1))
    score, place = peaks.permute(0, 2, 3, 1).flatten(1).topk(DETECTIONS)
    pixel, label = place // CLASSES, place % CLASSES

    def at_peaks(pairs: Tensor) -> Tensor:
        return pairs.permute(0, 2, 3, 1).flatten(1, 2).gather(1, pixel[..., None].expand(-1, -1, 2))

    centre = torch.stack([pixel % width, pixel // width], -1) + at_peaks(offsets)
    reach = at_peaks(sizes) / 2
    tags = torch.stack([score, label.to(score.dtype)], -1)
    return torch.cat([centre - reach, centre + reach, tags], -1)


class CenterNet(nn.Module):
    """ResNet-50, a pyramid down to 64 channels at stride 4, and heads for class, size and offset."""

    def __init__(self) -> None:
        super().__init__()
        resnet = models.resnet50()
        self.stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.relu, resnet.maxpool)
        self.stages = nn.ModuleList([resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4])
        self.top = nn.Conv2d(2048, 256, 1)
        self.laterals = nn.ModuleList(nn.Conv2d(*widths, 1) for widths in [(1024, 256), (512, 256), (256, 128)])
        self.merges = nn.ModuleList(conv_unit(*widths) for widths in pairwise([256, 256, 128, 64]))
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Conv2d(64, 256, 3, padding=1), nn.ReLU(), nn.Conv2d(256, width, 1))
            for width in (CLASSES, 2, 2)
        )

    def forward(self, image: Tensor) -> Tensor:
        levels = [self.stem(image)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        x = self.top(levels.pop())
        for lateral, merge in zip(self.laterals, self.merges, strict=True):
            x = merge(functional.interpolate(x, scale_factor=2.0) + lateral(levels.pop()))
        return detections(*(head(x) for head in self.heads))


class Bert(nn.Module):
    """BERT-base without its pooler."""

    def __init__(self) -> None:
        super().__init__()
        self.words, self.types = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(2, WIDTH)
        self.positions = nn.Parameter(torch.randn(TOKENS, WIDTH))
        self.norm = nn.LayerNorm(WIDTH, 1e-12)
        self.layers = nn.ModuleList(TransformerLayer(WIDTH, 1e-12, norm_first=False) for _ in range(DEPTH))

    def forward(self, input_ids: Tensor, token_type_ids: Tensor, attention_mask: Tensor) -> Tensor:
        x = self.norm(self.words(input_ids) + self.types(token_type_ids) + self.positions)
        bias = (1 - attention_mask[:, None, None, :]).to(x.dtype) * -1e4
        for layer in self.layers:
            x = layer(x, bias)
        return x


def sentence_pairs(batch: int) -> Inputs:
    place, length = torch.arange(TOKENS), torch.randint(TOKENS // 2, TOKENS + 1, (batch, 1))
    return {
        "input_ids": torch.randint(VOCABULARY, (batch, TOKENS)),
        "token_type_ids": (place >= length // 2).long(),
        "attention_mask": (place < length).long(),
    }


class Vit(nn.Module):
    """ViT-B/16."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Sequential(nn.Conv2d(3, WIDTH, 16, stride=16), Pixels())
        self.token = nn.Parameter(0.02 * torch.randn(1, 1, WIDTH))
        self.positions = nn.Parameter(0.02 * torch.randn(1 + 14 * 14, WIDTH))
        self.layers = nn.Sequential(*(TransformerLayer(WIDTH, 1e-6) for _ in range(DEPTH)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH, 1e-6), nn.Linear(WIDTH, 1000))

    def forward(self, image: Tensor) -> Tensor:
        patches = self.patches(image)
        x = torch.cat([self.token.expand(patches.shape[0], 1, -1), patches], 1) + self.positions
        return self.head(self.layers(x)[:, 0])


NETWORKS = {
    "resnet50": Network(models.resnet50, images(224)),
    "mobilenet_v2": Network(lambda: models.mobilenet_v2().features, images(128)),
    "cifar_cnn": Network(cifar_cnn, images(32)),
    "centernet": Network(CenterNet, images(512)),
    "bert_base": Network(Bert, sentence_pairs),
    "vit_b16": Network(Vit, images(224)),
}
