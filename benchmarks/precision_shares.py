"""Builds models in lower precision with the default guard, and prints the error and the share of multiply-adds."""

import argparse
import time
from pathlib import Path

import ingot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--precisions", default="fp16,bf16", help="separated by commas")
    parser.add_argument("--calibration", type=Path, help="samples for all the models; int8 and fp8 need them")
    arguments = parser.parse_args()
    for model in arguments.models:
        for precision in arguments.precisions.split(","):
            start = time.monotonic()
            accuracy = ingot.build(model, arguments.device, precision, calibration=arguments.calibration).accuracy
            assert accuracy is not None
            error = "not measured" if accuracy.error is None else f"{accuracy.error:.1e}"
            print(
                f"{model} in {precision}: share {accuracy.share:.1%}, error {error}, "
                f"{len(accuracy.wide_layers)} wide, built in {time.monotonic() - start:.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
