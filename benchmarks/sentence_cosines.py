"""Prints how close all-MiniLM-L6-v2's sentence embeddings in lower precision are to those in fp32.

The sentences come from Python's own documentation, so no data set is needed. Needs transformers for the tokenizer,
which it downloads from Hugging Face. export_transformers.py writes the model.
"""

import argparse
import re
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from numpy.typing import NDArray
from transformers import AutoTokenizer

import ingot

TOKENIZER = "sentence-transformers/all-MiniLM-L6-v2"
COUNT = 200
BATCH = 8

Batch = dict[str, NDArray[np.int64]]


def sentence_batches() -> tuple[list[Batch], list[Batch]]:
    """Some for calibration, and as many others."""
    text = " ".join(" ".join(topics.values()).split())
    sentences = sorted(set(re.findall(r"[A-Z][a-z][a-z ,'-]{10,300}\.", text)))
    np.random.default_rng(0).shuffle(sentences)
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    batches = [
        dict(tokenizer(sentences[at : at + BATCH], padding=True, return_token_type_ids=True, return_tensors="np"))
        for at in range(0, 2 * COUNT, BATCH)
    ]
    return batches[::2], batches[1::2]


def embeddings(engine: ingot.Engine, batches: list[Batch]) -> NDArray[np.float32]:
    """The mean over each sentence's tokens, with length 1."""
    sums = np.concatenate(
        [np.einsum("btc,bt->bc", engine.run(batch)["last_hidden_state"], batch["attention_mask"]) for batch in batches]
    )
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the ONNX file")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()

    calibration, held_out = sentence_batches()
    expected = embeddings(ingot.build(arguments.model, arguments.device), held_out)
    for precision in ("fp16", "bf16", "int8", "fp8"):
        samples = calibration if precision in {"int8", "fp8"} else None
        engine = ingot.build(arguments.model, arguments.device, precision, calibration=samples)
        cosines = np.sum(embeddings(engine, held_out) * expected, axis=1)
        share = engine.accuracy.share if engine.accuracy else 0
        print(f"{precision}: mean cosine {cosines.mean():.6f}, least {cosines.min():.6f}; share {share:.1%}")


if __name__ == "__main__":
    main()
