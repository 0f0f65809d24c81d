"""Scatters handwritten digits over a noisy page."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SMALLEST, LARGEST = 14, 28


class Digit(NamedTuple):
    label: int
    top: int
    left: int
    size: int


def make_scene(
    images: NDArray[Any], labels: NDArray[Any], shape: tuple[int, int], count: int, random: np.random.Generator
) -> tuple[NDArray[np.uint8], list[Digit]]:
    """`images` are 8 x 8, with ink from 0 to 16. Up to `count` of them are placed, and none overlap."""
    page = random.uniform(0, 40, shape)
    is_taken = np.zeros(shape, bool)
    digits = []
    for i in random.integers(len(images), size=count):
        size = int(random.integers(SMALLEST, LARGEST + 1))
        top, left = (int(random.integers(side - size + 1)) for side in shape)
        place = np.s_[top : top + size, left : left + size]
        if is_taken[place].any():
            continue
        ink = Image.fromarray(images[i].reshape(8, 8).astype(np.float32))
        page[place] += np.asarray(ink.resize((size, size), Image.Resampling.BILINEAR)) * random.uniform(9, 13)
        is_taken[place] = True
        digits.append(Digit(int(labels[i]), top, left, size))
    return page.astype(np.uint8), digits
