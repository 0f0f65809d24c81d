"""Times a SavedModel in Ingot and in TensorFlow on the CPU, through Python, in turns.

    python benchmarks/beside_tensorflow.py MODEL INPUTS.npz...

Both get the same NumPy arrays, with strings as object arrays of bytes, and give NumPy arrays. TensorFlow is also timed
on tensors made beforehand and with no conversion of its results, and the speed-up is over that, its best case.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

import ingot

ROUNDS = 20
ROUND_SECONDS = 0.05


def median_microseconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The calls take turns, so that a change in the machine's load meets all of them."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            deadline = time.perf_counter() + ROUND_SECONDS
            while (start := time.perf_counter()) < deadline:
                call()
                samples[name].append(time.perf_counter() - start)
    return {name: 1e6 * statistics.median(seconds) for name, seconds in samples.items()}


def measure(engine: ingot.Engine, signature: Callable[..., dict[str, tf.Tensor]], path: Path) -> None:
    inputs = {name: x.astype(object) if x.dtype.kind in "SU" else x for name, x in np.load(path).items()}
    tensors = {name: tf.constant(x) for name, x in inputs.items()}

    def from_numpy() -> dict[str, NDArray[Any]]:
        return {name: y.numpy() for name, y in signature(**{k: tf.constant(x) for k, x in inputs.items()}).items()}

    results = engine.run(inputs)
    for name, expected in from_numpy().items():
        if results[name].dtype.kind == "f":
            np.testing.assert_allclose(results[name], expected, rtol=1e-4, atol=1e-5, err_msg=name)
        else:
            np.testing.assert_array_equal(results[name], expected, err_msg=name)

    times = median_microseconds(
        {"ingot": lambda: engine.run(inputs), "numpy": from_numpy, "tensors": lambda: signature(**tensors)}
    )
    print(
        f"{path.name}, batch {len(next(iter(inputs.values())))}: Ingot {times['ingot']:.1f} us, "
        f"TensorFlow {times['numpy']:.1f} us from NumPy and {times['tensors']:.1f} us from tensors: "
        f"{times['tensors'] / times['ingot']:.1f} times as fast"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", type=Path, nargs="+")
    arguments = parser.parse_args()

    tf.config.set_visible_devices([], "GPU")
    engine = ingot.build(arguments.model, device="cpu")
    model = tf.saved_model.load(str(arguments.model))
    for path in arguments.inputs:
        measure(engine, model.signatures["serving_default"], path)


if __name__ == "__main__":
    main()
