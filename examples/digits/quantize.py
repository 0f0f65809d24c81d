"""Compiles the example Keras classifier in int8, and compares it with fp32."""

from pathlib import Path

import numpy as np

import ingot

HERE = Path(__file__).parent
CALIBRATION_IMAGES = 100


def main() -> None:
    test = np.load(HERE / "test.npz")
    typical, images = np.split(test["image"].astype(np.float32), [CALIBRATION_IMAGES])
    labels = test["label"][CALIBRATION_IMAGES:]

    fp32 = ingot.build(HERE / "model")
    int8 = ingot.build(HERE / "model", precision="int8", calibration=[{"image": typical}])

    for engine in fp32, int8:
        accuracy = np.mean(engine(image=images)["probabilities"].argmax(axis=1) == labels)
        print(f"{engine.precision}: {accuracy:.1%} of {len(labels)} digits right")
    assert int8.accuracy
    print(f"{int8.accuracy.share:.0%} of the multiply-adds are in int8")
    print(f"on the calibration images, the relative error against fp32 is {int8.accuracy.error:.1e}")


if __name__ == "__main__":
    main()
