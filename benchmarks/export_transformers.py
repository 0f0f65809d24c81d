"""Writes seven Hugging Face models as ONNX files with dynamic sizes, each with sample inputs at three shapes."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers as hf
from torch import Tensor, nn

Sizes = dict[str, int]


@dataclass
class Recipe:
    repository: str
    architecture: Any
    config: Callable[[], Any]  # The same architecture, without the network.
    inputs: dict[str, tuple[int | str, ...]]
    outputs: list[str]
    sizes: list[Sizes]  # The first is traced, so its sizes differ and none is 0 or 1.
    attention: str = "sdpa"


def detr_config() -> Any:
    backbone = hf.ResNetConfig(out_features=["stage4"])
    return hf.DetrConfig(
        backbone_config=backbone, backbone=None, use_timm_backbone=False, use_pretrained_backbone=False
    )


def cache_names(prefix: str) -> list[str]:
    return [f"{prefix}.{layer}.{part}" for layer in range(6) for part in ("key", "value")]


def sizes(names: str, *rows: tuple[int, ...]) -> list[Sizes]:
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


TOKENS = ("batch", "tokens")
TEXT: dict[str, tuple[int | str, ...]] = {"input_ids": TOKENS, "attention_mask": TOKENS, "token_type_ids": TOKENS}
TEXT_SIZES = sizes("batch tokens", (2, 19), (1, 128), (5, 1))
RECIPES = {
    "minilm": Recipe(
        "sentence-transformers/all-MiniLM-L6-v2",
        hf.BertModel,
        lambda: hf.BertConfig(hidden_size=384, num_hidden_layers=6, intermediate_size=1536),
        TEXT,
        ["last_hidden_state"],
        TEXT_SIZES,
    ),
    "bert": Recipe(
        "google-bert/bert-base-uncased",
        hf.BertModel,
        hf.BertConfig,
        TEXT,
        ["last_hidden_state", "pooler_output"],
        TEXT_SIZES,
    ),
    "distilgpt2": Recipe(
        "distilbert/distilgpt2",
        hf.GPT2LMHeadModel,
        lambda: hf.GPT2Config(n_layer=6),
        {"input_ids": TOKENS, "attention_mask": ("batch", "total"), "position_ids": TOKENS}
        | dict.fromkeys(cache_names("past"), ("batch", 12, "past", 64)),
        ["logits", *cache_names("present")],
        sizes("batch tokens past total", (2, 3, 5, 8), (1, 17, 0, 17), (3, 1, 70, 71)),
    ),
    "t5": Recipe(
        "google-t5/t5-small",
        hf.T5ForConditionalGeneration,
        hf.T5Config,
        {"input_ids": TOKENS, "attention_mask": TOKENS, "decoder_input_ids": ("batch", "decoded")},
        ["logits"],
        sizes("batch tokens decoded", (2, 19, 7), (1, 150, 1), (3, 4, 33)),
        attention="eager",  # The dynamo exporter fails on T5's other one.
    ),
    "whisper": Recipe(
        "openai/whisper-tiny",
        hf.WhisperForConditionalGeneration,
        hf.WhisperConfig,
        {"input_features": ("batch", 80, 3000), "decoder_input_ids": ("batch", "decoded")},
        ["logits"],
        sizes("batch decoded", (2, 5), (1, 1), (1, 40)),
    ),
    "vit": Recipe(
        "google/vit-base-patch16-224",
        hf.ViTForImageClassification,
        lambda: hf.ViTConfig(num_labels=1000),
        {"pixel_values": ("batch", 3, 224, 224)},
        ["logits"],
        sizes("batch", (2,), (1,), (3,)),
    ),
    "detr": Recipe(
        "facebook/detr-resnet-50",
        hf.DetrForObjectDetection,
        detr_config,
        {"pixel_values": ("batch", 3, "height", "width")},
        ["logits", "pred_boxes"],
        sizes("batch height width", (2, 160, 224), (1, 333, 250), (1, 480, 640)),
        attention="eager",  # Its backbone accepts no other.
    ),
}


class Flattened(nn.Module):
    """Takes and gives plain tensors, in the recipe's order."""

    def __init__(self, model: nn.Module, recipe: Recipe) -> None:
        super().__init__()
        self.model, self.recipe = model, recipe

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        named = dict(zip(self.recipe.inputs, tensors, strict=True))
        past = [named.pop(name) for name in self.recipe.inputs if name.startswith("past")]
        if not past:
            result = self.model(**named)
            return tuple(result[name] for name in self.recipe.outputs)
        cache = hf.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(**named, past_key_values=cache, use_cache=True).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def sample(name: str, shape: list[int], bound: Sizes) -> Tensor:
    if name == "attention_mask":  # Each item is one token shorter than the one before.
        return (torch.arange(shape[1]) < (shape[1] - torch.arange(shape[0])[:, None]).clamp(min=1)).long()
    if name == "position_ids":
        return (torch.arange(shape[1]) + bound["past"]).repeat(shape[0], 1)
    if name.endswith("_ids"):
        return torch.randint(2 if name == "token_type_ids" else 30000, shape)
    return torch.randn(shape)


def samples(recipe: Recipe, bound: Sizes) -> dict[str, Tensor]:
    shapes = {name: [bound[a] if isinstance(a, str) else a for a in axes] for name, axes in recipe.inputs.items()}
    return {name: sample(name, shape, bound) for name, shape in shapes.items()}


def export(model: nn.Module, recipe: Recipe, path: Path, exporter: str) -> None:
    examples = [samples(recipe, bound) for bound in recipe.sizes]
    for index, example in enumerate(examples):
        arrays: dict[str, Any] = {name: tensor.numpy() for name, tensor in example.items()}
        np.savez(path.with_suffix(f".{index}.npz"), **arrays)
    axes = {name: {i: a for i, a in enumerate(shape) if isinstance(a, str)} for name, shape in recipe.inputs.items()}
    options: dict[str, Any] = {"dynamo": False, "opset_version": 17, "dynamic_axes": axes}
    if exporter == "dynamo":
        options = {"dynamo": True, "dynamic_shapes": (tuple(axes.values()),), "external_data": False, "verbose": False}
    torch.onnx.export(
        Flattened(model, recipe).eval(),
        tuple(examples[0].values()),
        path,
        input_names=list(recipe.inputs),
        output_names=recipe.outputs,
        **options,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=list(RECIPES), default=list(RECIPES))
    parser.add_argument("--random", action="store_true", help="use random weights, and download nothing")
    parser.add_argument("--exporter", choices=["dynamo", "torchscript"], default="dynamo")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.models:
        torch.manual_seed(0)
        recipe = RECIPES[name]
        if arguments.random:
            model = recipe.architecture._from_config(recipe.config(), attn_implementation=recipe.attention)
        else:
            model = recipe.architecture.from_pretrained(recipe.repository, attn_implementation=recipe.attention)
        export(model, recipe, arguments.folder / f"{name}.onnx", arguments.exporter)


if __name__ == "__main__":
    main()
