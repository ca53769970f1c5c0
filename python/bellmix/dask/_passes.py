"""Passes over the chunks of Dask arrays: a task for each chunk, then a tree that adds replies."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import dask
import distributed

_Task = Callable[..., bytes]

# Replies that one task adds up. The tree depends on the number of chunks alone, so the bits do not
# depend on the workers.
_FAN_IN = 8


def as_node(value: object) -> Any:
    """One node of a graph, so that a value which many tasks need goes to each worker once."""
    return dask.delayed(value, pure=False, traverse=False)


def assign(holders: list[Any], threads: dict[str, int]) -> list[str | None]:
    """Tie each chunk to a worker that holds it, so that Dask does not move its rows to an idle one.

    Chunks past a worker's even part get None, which leaves Dask free to even out the load.
    """
    each = len(holders) / max(sum(threads.values()), 1)
    room = Counter({worker: math.ceil(each * count) for worker, count in threads.items()})
    chosen: list[str | None] = [None] * len(holders)
    for index in sorted(range(len(holders)), key=lambda index: len(holders[index])):
        worker = max(holders[index], key=room.__getitem__, default=None)
        if worker and room[worker] > 0:
            room[worker] -= 1
            chosen[index] = worker
    return chosen


class Passes:
    """Runs on the current scheduler. The arrays have a chunk each for every block of rows."""

    def __init__(self, arrays: list[Any]) -> None:
        owner = getattr(dask.base.get_scheduler(), "__self__", None)
        self._client: Any = owner if isinstance(owner, distributed.Client) else None
        # Without workers there is nowhere to spill chunks to, so each pass reads them anew.
        if self._client:
            chunks = [self._futures(array) for array in self._client.persist(arrays)]
            distributed.wait(chunks[0])
        else:
            chunks = [array.to_delayed().ravel() for array in arrays]
        self._blocks = list(zip(*chunks, strict=True))

    def _futures(self, persisted: Any) -> list[Any]:
        """One for each chunk, in order. Workers keep a chunk for as long as its future lives."""
        futures = {future.key: future for future in self._client.futures_of(persisted)}
        return [futures[key] for key in dask.core.flatten(persisted.__dask_keys__())]

    def run(self, answer: _Task, request: bytes, add: _Task) -> bytes:
        """The results of `answer(request, index, *chunks)` for the blocks, combined by `add`."""
        if not self._client:
            return bytes(self._graph(answer, request, add, [None] * len(self._blocks)).compute())
        while True:
            matrices = [block[0] for block in self._blocks]
            holders = self._client.who_has(matrices)
            owners = [holders.get(matrix.key, ()) for matrix in matrices]
            workers = assign(owners, self._client.nthreads())
            future = self._client.compute(self._graph(answer, request, add, workers))
            try:
                if reply := self._wait(future, {worker for worker in workers if worker}):
                    return reply
            finally:
                future.release()

    def _wait(self, future: Any, workers: set[str]) -> bytes | None:
        """The result, or None if one of the workers has gone: its tasks would wait for ever."""
        seconds = 1.0
        while True:
            try:
                return bytes(future.result(timeout=seconds))
            except distributed.TimeoutError:
                if future.status == "error":
                    raise
                if not workers <= self._client.nthreads().keys():
                    return None
                seconds *= 1.5  # a large reply needs time to arrive in one piece

    def _graph(self, answer: _Task, request: bytes, add: _Task, workers: list[str | None]) -> Any:
        shared, task = as_node(request), dask.delayed(answer, pure=False)
        replies = []
        for index, (block, worker) in enumerate(zip(self._blocks, workers, strict=True)):
            with dask.annotate(workers=[worker]) if worker else nullcontext():
                replies.append(task(shared, index, *block))
        while len(replies) > 1:
            groups = (replies[i : i + _FAN_IN] for i in range(0, len(replies), _FAN_IN))
            replies = [dask.delayed(add, pure=False)(*group) for group in groups]
        return replies[0]
