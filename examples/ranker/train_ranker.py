"""Trains the example ranker on made-up clicks, and writes `model/` beside this file. Needs TensorFlow."""

import shutil
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

HERE = Path(__file__).parent
# Each dish is wanted most around one hour, and more in one country.
DISHES = {
    "porridge": (7, "Scotland"),
    "croissant": (8, "France"),
    "miso soup": (8, "Japan"),
    "salade niçoise": (13, "France"),
    "pão de queijo": (16, "Brazil"),
    "haggis": (19, "Scotland"),
    "feijoada": (19, "Brazil"),
    "ramen": (21, "Japan"),
}
COUNTRIES = sorted({country for _, country in DISHES.values()})
VISITS = 40_000


def make_clicks(random: np.random.Generator) -> tuple[dict[str, Any], Any]:
    dish = random.choice(list(DISHES), VISITS)
    country = random.choice([*COUNTRIES, "elsewhere"], VISITS)
    hour = random.integers(24, size=VISITS)
    best_hour, home = map(np.array, zip(*map(DISHES.__getitem__, dish), strict=True))
    chance = 0.02 + np.exp(-(((hour - best_hour) / 3) ** 2)) * np.where(country == home, 0.9, 0.3)
    columns = {"dish": dish, "country": country, "hour": hour}
    return {name: tf.constant(column[:, None]) for name, column in columns.items()}, random.random(VISITS) < chance


def make_network() -> Any:
    layers = keras.layers
    dish, country = (keras.Input((1,), dtype="string", name=name) for name in ("dish", "country"))
    hour = keras.Input((1,), dtype="int64", name="hour")
    features = [
        layers.Flatten()(layers.Embedding(len(DISHES) + 1, 8)(layers.StringLookup(vocabulary=list(DISHES))(dish))),
        layers.StringLookup(vocabulary=COUNTRIES, output_mode="one_hot")(country),
        layers.Flatten()(layers.Embedding(24, 8)(hour)),
    ]
    hidden = layers.Dense(32, "relu")(layers.Concatenate()(features))
    return keras.Model({"dish": dish, "country": country, "hour": hour}, {"click": layers.Dense(1, "sigmoid")(hidden)})


def main() -> None:
    keras.utils.set_random_seed(0)
    visits, clicks = make_clicks(np.random.default_rng(0))
    network = make_network()
    network.compile(keras.optimizers.Adam(0.005), "binary_crossentropy")
    network.fit(visits, {"click": clicks.astype(np.float32)}, batch_size=512, epochs=10, verbose=2)
    shutil.rmtree(HERE / "model", ignore_errors=True)
    network.export(str(HERE / "model"), verbose=False)


if __name__ == "__main__":
    main()
