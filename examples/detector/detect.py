"""Finds the digits on a page, and draws their boxes. Needs Pillow.

The whole SavedModel is one engine: it takes a uint8 page of any size, and gives as many boxes as it finds.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scenes import make_scene

import ingot

HERE = Path(__file__).parent
ZOOM = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default="boxes.png")
    output = parser.parse_args().output

    test = np.load(HERE.parent / "digits" / "test.npz")
    page, placed = make_scene(test["image"], test["label"], (120, 200), 24, np.random.default_rng(0))
    found = ingot.build(HERE / "model")(page=page)

    picture = Image.fromarray(page.repeat(ZOOM, 0).repeat(ZOOM, 1)).convert("RGB")
    draw = ImageDraw.Draw(picture)
    for box, digit, score in zip(found["boxes"] * ZOOM, found["digits"], found["scores"], strict=True):
        top, left, bottom, right = box.tolist()
        draw.rectangle((left, top, right, bottom), outline="lime", width=2)
        draw.text((left + 4, top + 2), f"{digit}: {score:.2f}", fill="yellow", font_size=14)
    picture.save(output)

    right_ones = 0
    for label, top, left, size in placed:
        is_there = np.abs(found["boxes"] - [top, left, top + size, left + size]).max(axis=1) < size / 4
        right_ones += label in found["digits"][is_there]
    print(f"found {right_ones} of {len(placed)} digits, in {len(found['boxes'])} boxes; see {output}")


if __name__ == "__main__":
    main()
