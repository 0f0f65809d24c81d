import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ingot._arguments import FilePath, error
from ingot._build import deserialize, load
from ingot._engine import TensorInfo
from ingot.ray._columns import OPEN_RANK, Array, column_of, dense, has_row_axis, shaped_for


class Predictor:
    """Runs an engine on the batches of `Dataset.map_batches`. Each row gives one row, whatever batch it falls in.

    Args:
        engine: An engine file that every node can read, or its bytes.
        columns: The column for each input that is not called as its column is.
        constants: Inputs that are the same for all rows, by name.
        keep: The columns to pass on beside the outputs. The default is all that feed no input.
        batching: With "auto", rows run together only if they are provably independent. "on" says that they are.
        device: As for `ingot.load`. Ray shows an actor only the GPUs that `num_gpus` gave it.
        threads: The default is the actor's `num_cpus`.
    """

    def __init__(
        self,
        engine: FilePath | bytes,
        *,
        columns: Mapping[str, str] | None = None,
        constants: Mapping[str, object] | None = None,
        keep: Iterable[str] | None = None,
        batching: str = "auto",
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        if batching not in ("auto", "on", "off"):
            raise error("batching", f"it is {batching!r}", "pass 'auto', 'on' or 'off'")
        # Ray tells an actor its share of the cores this way.
        threads = threads or int(os.environ.get("OMP_NUM_THREADS", "0").partition(",")[0])
        self._engine = (
            deserialize(engine, device, threads) if isinstance(engine, bytes) else load(engine, device, threads)
        )
        if self._engine.has_state or self._engine.sequences:
            cause = "it keeps state between calls" if self._engine.has_state else "it takes or gives sequences"
            raise error("the engine", cause, "call Engine.run from a function of your own")
        self._constants = dict(constants or {})
        self._inputs = {tensor.name: tensor for tensor in self._engine.inputs if tensor.name not in self._constants}
        if unknown := sorted(set(columns or ()) - set(self._inputs)):
            raise error("columns", f"the model has no input {unknown[0]!r}", f"use keys from {list(self._inputs)}")
        self._columns = {name: name for name in self._inputs} | dict(columns or {})
        self._keep = None if keep is None else [keep] if isinstance(keep, str) else list(keep)
        rows = self._engine.row_independence()
        is_proved = rows.obstacle is None and set(rows.inputs) == set(self._inputs)
        self._runs_together = batching == "on" or (batching == "auto" and is_proved)

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        kept = self._kept_columns(batch)
        columns = {name: np.asarray(batch[column]) for name, column in self._columns.items()}
        count = len(batch[next(iter(batch))])
        if count == 0:
            return {}
        for name, column in columns.items():
            if column.dtype == object and any(value is None for value in column.flat):
                raise error(f"column {self._columns[name]!r}", "it holds a null", "fill or filter those rows first")
        tensors = {name: rows for name, column in columns.items() if (rows := dense(column)) is not None}
        if self._runs_together and len(tensors) == len(columns):
            return kept | self._run_together(tensors, count)
        return kept | self._run_apart(columns, count)

    def _kept_columns(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        fed = self._columns.values()
        names = [name for name in batch if name not in fed] if self._keep is None else self._keep
        for name in (*fed, *names):
            if name not in batch:
                fix = "map each input to its column with columns={input: column}" if name in fed else "correct `keep`"
                raise error(f"column {name!r}", f"the dataset has only {list(batch)}", fix)
        for tensor in self._engine.outputs:
            if tensor.name in names:
                raise error(f"column {tensor.name!r}", "an output has the same name", "rename it, or pass `keep`")
        return {name: batch[name] for name in names}

    def _run_together(self, tensors: dict[str, Array], count: int) -> dict[str, Array]:
        inputs = {name: shaped_for(self._inputs[name], rows) for name, rows in tensors.items()}
        results = self._engine.run(self._constants | inputs)
        for name, result in results.items():
            if np.shape(result)[:1] != (count,):
                cause = f"it has the shape {np.shape(result)} for {count} rows"
                raise error(f"output {name!r}", cause, "pass batching='off'")
        return {tensor.name: column_of(results[tensor.name], _row_of(tensor)) for tensor in self._engine.outputs}

    def _run_apart(self, columns: dict[str, Array], count: int) -> dict[str, Array]:
        results = []
        leading: set[int | str] = set()
        for i in range(count):
            inputs = {}
            for name, column in columns.items():
                tensor, rows = self._inputs[name], dense(column[i : i + 1])
                if rows is None:
                    cause = "a row holds lists of different lengths"
                    raise error(f"column {self._columns[name]!r}", cause, "pad them to one length")
                inputs[name] = rows[0, ...]
                if has_row_axis(tensor, inputs[name]):
                    inputs[name] = shaped_for(tensor, rows)
                    leading.add(tensor.shape[0])
            results.append(self._engine.run(self._constants | inputs))
        return {
            tensor.name: _column_from_calls([result[tensor.name] for result in results], tensor, leading)
            for tensor in self._engine.outputs
        }


def _row_of(tensor: TensorInfo) -> TensorInfo:
    return tensor if tensor.shape == OPEN_RANK else tensor._replace(shape=tensor.shape[1:])


def _column_from_calls(results: list[Array], tensor: TensorInfo, leading: set[int | str]) -> Array:
    """An output that is led by the same size as an input loses that axis again."""
    if tensor.shape and tensor.shape[0] in leading and all(result.shape[:1] == (1,) for result in results):
        return column_of([result[0, ...] for result in results], _row_of(tensor))
    return column_of(results, tensor)
