"""Share a kernel's loop among threads. Kernels release Python's lock while they run."""

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from mdpsolve.arrays import Ints

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Outcome = TypeVar("Outcome")

# Transitions for each thread. Handing a part over costs as much as half of this.
WORTH_A_THREAD = 100_000
MOST_THREADS = 8
CORES_VARIABLE = "LOKY_MAX_CPU_COUNT"  # joblib's own limit


def thread_count(work: float) -> int:
    wanted = int(work // WORTH_A_THREAD)
    return 1 if wanted < 2 else min(wanted, MOST_THREADS, core_count())


def in_parts(
    task: Callable[..., Outcome], items: int | Ints, work: float, *arguments: Any
) -> list[Outcome]:
    """Run `task(low, high, *arguments)` over the items, in threads if the `work` repays them.

    `items` is their number or, if they are uneven, where each one's share of the work begins.
    """
    count, parts = items if isinstance(items, int) else len(items) - 1, thread_count(work)
    if parts == 1:
        return [task(0, count, *arguments)]
    total = items if isinstance(items, int) else int(items[-1])
    cuts = [total * part // parts for part in range(1, parts)]
    if not isinstance(items, int):
        cuts = items.searchsorted(np.array(cuts, items.dtype)).tolist()
    try:
        pool, ends = _pool(os.getpid()), zip(cuts, [*cuts[1:], count], strict=True)
        others = [pool.submit(task, low, high, *arguments) for low, high in ends]
    except RuntimeError:  # Python takes no more such work once its main thread has ended
        return [task(0, count, *arguments)]
    return [task(0, cuts[0], *arguments), *(other.result() for other in others)]


def core_count() -> int:
    """For threads and for worker processes. Importing joblib to ask would outlast many a solve."""
    system: Any = os  # only Linux has the call for affinity
    cores = len(system.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get(CORES_VARIABLE, "")
    return min(cores or 1, int(limit) or 1) if limit.isdecimal() else cores or 1


@cache
def _pool(process_id: int) -> "ThreadPoolExecutor":
    """One for each process, since threads do not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(MOST_THREADS - 1)
