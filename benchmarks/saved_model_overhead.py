"""What a call through a converted SavedModel costs beyond `engine.run` on the same host arrays."""

import argparse
import time
from collections.abc import Callable

import numpy as np
import tensorflow as tf

import ingot
import ingot.tftrt


def median_ms(calls: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The calls take turns in short runs, so that a busy machine slows them alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            for _ in range(10):
                start = time.perf_counter()
                call()
                times[name].append(time.perf_counter() - start)
    return {name: float(np.median(samples)) * 1e3 for name, samples in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("converted", help="a folder that ingot.tftrt saved")
    parser.add_argument("inputs", help="an .npz file")
    parser.add_argument("--rounds", type=int, default=50)
    arguments = parser.parse_args()

    tensors = {name: tf.constant(array) for name, array in np.load(arguments.inputs).items()}
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    engine = ingot.load(arguments.converted)
    signature = tf.saved_model.load(arguments.converted).signatures["serving_default"]
    calls: dict[str, Callable[[], object]] = {
        "engine.run": lambda: engine.run(arrays),
        "by keyword": lambda: signature(**tensors),
    }
    if len(tensors) == 1:
        calls["by position"] = lambda: signature(*tensors.values())
    times = median_ms(calls, arguments.rounds)
    for name, milliseconds in times.items():
        print(f"{name:<12} {milliseconds:.3f} ms ({milliseconds - times['engine.run']:+.3f})")


if __name__ == "__main__":
    main()
