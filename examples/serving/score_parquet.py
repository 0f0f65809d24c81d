"""Scores Parquet files of digits with Ray Data, on a local Ray or on the cluster in RAY_ADDRESS."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray

import ingot
import ingot.ray

DIGITS = Path(__file__).parents[1] / "digits"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets images/ and scores/; on a cluster, every node must see it")
    folder = parser.parse_args().folder.resolve()

    test = np.load(DIGITS / "test.npz")
    table = pa.table({"label": test["label"], "image": list(test["image"].reshape(-1, 64))})
    pq.write_to_dataset(table, folder / "images", max_rows_per_file=100, row_group_size=100)

    ingot.ray.init()
    ray.data.read_parquet(folder / "images").map_batches(
        ingot.ray.Predictor, fn_constructor_args=(ingot.build(DIGITS / "model").serialize(),), batch_size=128
    ).write_parquet(folder / "scores")

    scores = ray.data.read_parquet(folder / "scores").to_pandas()
    accuracy = np.mean(np.stack(scores["probabilities"]).argmax(axis=1) == scores["label"])
    print(f"accuracy: {accuracy:.1%} on {len(scores)} rows")


if __name__ == "__main__":
    main()
