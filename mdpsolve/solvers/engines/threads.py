"""Share a loop among threads. That helps where the loop frees the GIL, as kernels and scipy do."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

import numpy as np

from mdpsolve.arrays import Ints

Outcome = TypeVar("Outcome")

# Transitions for each thread. Waking one costs as much as half of this.
WORTH_A_THREAD = 70_000
MOST_THREADS = 8


def repays_threads(work: int) -> bool:
    return work >= 2 * WORTH_A_THREAD


def in_parts(
    task: Callable[..., Outcome], count: int, offsets: Ints | None, work: int, *arguments: Any
) -> list[Outcome]:
    """Run `task(low, high, *arguments)` over `count` items, in threads if the `work` repays them.

    `offsets` says where each item's share of the work begins, if the shares are uneven.
    """
    if not repays_threads(work):
        return [task(0, count, *arguments)]
    jobs, workers = _workers(os.getpid())
    parts = min(workers + 1, work // WORTH_A_THREAD)
    total = count if offsets is None else int(offsets[-1])
    inner = [total * part // parts for part in range(1, parts)]
    if offsets is not None:
        inner = offsets.searchsorted(np.array(inner, offsets.dtype)).tolist()
    cuts = [0, *inner, count]
    finished: SimpleQueue[tuple[int, Any]] = SimpleQueue()
    for part in range(1, parts):
        jobs.put((finished, part, task, (cuts[part], cuts[part + 1], *arguments)))
    outcomes: list[Any] = [task(0, cuts[1], *arguments)] * parts
    for _ in range(1, parts):
        part, outcomes[part] = finished.get()
        if isinstance(outcomes[part], Exception):
            raise outcomes[part]
    return outcomes


@cache
def _workers(process: int) -> tuple["SimpleQueue[Any]", int]:
    """Their queue and their number. It is keyed by process, since threads do not survive a fork.

    A ThreadPoolExecutor takes three times as long to hand over a job, which is as long as most are.
    """
    system: Any = os  # only Linux has the call for affinity
    cores = len(system.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    jobs: SimpleQueue[Any] = SimpleQueue()
    started = 0
    with suppress(RuntimeError):  # Python starts no more threads once its main thread has ended
        while started + 1 < min(MOST_THREADS, cores or 1):
            Thread(target=_work, args=(jobs,), daemon=True).start()
            started += 1
    return jobs, started


def _work(jobs: "SimpleQueue[Any]") -> None:
    while True:
        _do(*jobs.get())


def _do(finished: "SimpleQueue[Any]", part: int, task: Callable[..., Any], arguments: Any) -> None:
    try:
        finished.put((part, task(*arguments)))
    except Exception as error:
        finished.put((part, error))
