"""Joins the requests that are waiting anyway. None is ever held back for others to arrive."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ingot._native import Error
from ingot.serve._model import Tensors
from ingot.serve._refusals import UnavailableError


class _Call(NamedTuple):
    inputs: Tensors
    rows: int
    kind: Hashable
    """Calls of one kind can be joined. None if this one runs alone."""
    answer: asyncio.Future[Tensors]


def _is_awaited(call: _Call) -> bool:
    """A request stops waiting when its time is up."""
    return not call.answer.done()


class Batcher:
    def __init__(
        self,
        run: Callable[[Tensors], Awaitable[Tensors]],
        row_inputs: Sequence[str],
        max_rows: int,
        max_in_flight: int,
        on_batch: Callable[[int], None],
    ) -> None:
        """Without `row_inputs`, every request runs alone. `on_batch` is told how many requests each call holds."""
        self._run = run
        self._row_inputs = row_inputs
        self._max_rows = max_rows
        self._on_batch = on_batch
        self._idle_senders = max_in_flight
        self._senders: set[asyncio.Task[None]] = set()
        self._waiting: dict[object, _Call] = {}

    async def run(self, inputs: Tensors) -> Tensors:
        answer = asyncio.Future[Tensors]()
        rows = self._count_rows(inputs)
        self._waiting[answer] = _Call(inputs, rows, self._kind_of(inputs) if rows else None, answer)
        if self._idle_senders:
            self._idle_senders -= 1
            sender = asyncio.create_task(self._send_all())
            self._senders.add(sender)
            sender.add_done_callback(self._senders.discard)
        try:
            return await answer
        finally:
            self._waiting.pop(answer, None)

    def _count_rows(self, inputs: Tensors) -> int:
        """0 unless all the inputs that hold rows have as many."""
        counts = {len(inputs[name]) if name in inputs and inputs[name].ndim else 0 for name in self._row_inputs}
        return counts.pop() if len(counts) == 1 else 0

    def _kind_of(self, inputs: Tensors) -> Hashable:
        def part(name: str) -> Hashable:
            array = inputs[name]
            if name in self._row_inputs:
                return name, array.shape[1:]
            return name, array.shape, tuple(array.flat) if array.dtype.kind == "O" else array.tobytes()

        return tuple(map(part, sorted(inputs)))

    def _take_batch(self) -> list[_Call]:
        """The oldest call, and all later ones that fit beside it."""
        first = self._waiting.pop(next(iter(self._waiting)))
        batch, rows = [first], first.rows
        for call in list(self._waiting.values()) if first.kind else ():
            if rows + call.rows <= self._max_rows and call.kind == first.kind:
                batch.append(self._waiting.pop(call.answer))
                rows += call.rows
        return batch

    async def _send_all(self) -> None:
        try:
            while self._waiting:
                await self._answer(self._take_batch())
        finally:
            self._idle_senders += 1

    async def _answer(self, batch: list[_Call]) -> None:
        if not (batch := list(filter(_is_awaited, batch))):
            return
        self._on_batch(len(batch))
        try:
            answers = _split(await self._run(self._joined(batch)), batch)
        except Exception as failure:
            answers = None
            is_refusal = isinstance(failure, Error) and not isinstance(failure, UnavailableError)
            if len(batch) == 1 or not is_refusal:
                for call in filter(_is_awaited, batch):
                    call.answer.set_exception(failure)
                return
        if answers is None:
            # Halving finds the request that is to blame, and the others still run in batches.
            await self._answer(batch[: len(batch) // 2])
            await self._answer(batch[len(batch) // 2 :])
            return
        for call, answer in zip(batch, answers, strict=True):
            if _is_awaited(call):
                call.answer.set_result(answer)

    def _joined(self, batch: list[_Call]) -> Tensors:
        if len(batch) == 1:
            return batch[0].inputs
        rows = {name: np.concatenate([call.inputs[name] for call in batch]) for name in self._row_inputs}
        return batch[0].inputs | rows


def _split(outputs: Tensors, batch: list[_Call]) -> list[Tensors] | None:
    """None if an output does not have the batch's rows, which only `--batching on` can bring about."""
    if len(batch) == 1:
        return [outputs]
    ends = list(itertools.accumulate((call.rows for call in batch), initial=0))
    if any(array.shape[:1] != (ends[-1],) for array in outputs.values()):
        return None
    return [{name: array[start:end] for name, array in outputs.items()} for start, end in itertools.pairwise(ends)]
