"""Ranks dishes for a visitor. The model takes strings, and its lookup tables are part of the engine file."""

import tempfile
from pathlib import Path

import numpy as np

import ingot

HERE = Path(__file__).parent
MENU = ["porridge", "croissant", "miso soup", "salade niçoise", "pão de queijo", "haggis", "feijoada", "ramen"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "ranker.ingot"
        ingot.build(HERE / "model").save(file)
        engine = ingot.load(file)

    # The table has never seen the last country.
    for country, hour in ("France", 8), ("Japan", 21), ("Brazil", 16), ("Iceland", 13):
        dishes = [[dish] for dish in MENU]
        clicks = engine(dish=dishes, country=[[country]] * len(MENU), hour=[[hour]] * len(MENU))["click"][:, 0]
        best = ", ".join(f"{MENU[i]} ({clicks[i]:.0%})" for i in np.argsort(-clicks)[:3])
        print(f"{country} at {hour}:00: {best}")


if __name__ == "__main__":
    main()
