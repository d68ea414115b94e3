"""Compile kernels with numba, and share them among threads."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Ints

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
Outcome = TypeVar("Outcome")

# Transitions for each thread. Waking one costs as much as a third of this.
WORTH_A_THREAD = 100_000
MOST_THREADS = 8
# No flag that assumes finite numbers: values may be infinite.
OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}
SIGNED, UNSIGNED = np.dtype(np.int32), np.dtype(np.uint32)


def compiled(kernel: Kernel) -> Kernel:
    """The kernel in machine code, from numba's cache where that can be read."""
    return cast(Kernel, _compiled(kernel))


@cache
def _compiled(kernel: Callable[..., Any]) -> Callable[..., Any]:
    machine_code: Any = None

    def call(*arguments: Any) -> Any:
        nonlocal machine_code
        # Unsigned indices spare numba a test for negative ones at every access.
        unsigned = [
            each.view(UNSIGNED) if type(each) is np.ndarray and each.dtype == SIGNED else each
            for each in arguments
        ]
        if machine_code is None:
            machine_code = _loaded(kernel, unsigned)
        return machine_code(*unsigned)

    return call


def _loaded(kernel: Callable[..., Any], arguments: list[Any]) -> Any:
    import numba

    _register_helpers(kernel.__module__)
    types = tuple(numba.typeof(each) for each in arguments)
    with progress.during("loading compiled code, which is slow the first time"):
        for attempt in ("from the cache", "after emptying the cache"):
            with suppress(Exception):  # a damaged or unwritable cache can raise anything
                cached = numba.njit(kernel, cache=True, nogil=True, **OPTIONS)
                if attempt == "after emptying the cache":
                    cached.recompile()
                cached.compile(types)
                return cached
    return numba.njit(kernel, nogil=True, **OPTIONS)


@cache
def _register_helpers(module: str) -> None:
    """Let the kernels of a module call the functions that it lists as HELPERS."""
    from numba.extending import register_jitable

    for helper in getattr(sys.modules[module], "HELPERS", ()):
        register_jitable(forceinline=True, **OPTIONS)(helper)


def interpreted(kernel: Kernel) -> Kernel:
    def call(*arguments: Any) -> Any:
        # Python indexes a memoryview several times faster than an array.
        views = [
            each.data if isinstance(each, np.ndarray) and each.dtype != object else each
            for each in arguments
        ]
        return kernel(*views)

    return cast(Kernel, call)


@cache
def _workers(process: int) -> tuple[Any, int]:
    """A pool and its size. It is keyed by process, since threads do not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    system: Any = os  # only Linux has the calls for affinity
    cores = list(system.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    count = min(MOST_THREADS, len(cores) or os.cpu_count() or 1)
    uses_all = len(cores) == count

    def settle() -> None:
        # Left to itself, Linux often wakes two short tasks on one core while the other idles.
        if uses_all:
            with suppress(OSError):
                system.sched_setaffinity(0, {cores.pop()})

    return ThreadPoolExecutor(count, initializer=settle), count


def in_parts(
    task: Callable[..., Outcome], count: int, offsets: Ints | None, work: int, *arguments: Any
) -> list[Outcome]:
    """Run `task(low, high, *arguments)` over `count` items, in threads if the `work` repays them.

    `offsets` says where each item's share of the work begins, if the shares are uneven.
    """
    if work < 2 * WORTH_A_THREAD:
        return [task(0, count, *arguments)]
    started = []
    cuts = [0, count]
    with suppress(RuntimeError):  # Python starts no more threads once its main thread has ended
        pool, threads = _workers(os.getpid())
        threads = min(threads, work // WORTH_A_THREAD)
        total = count if offsets is None else int(offsets[-1])
        inner = [total * part // threads for part in range(1, threads)]
        if offsets is not None:
            inner = offsets.searchsorted(np.array(inner, offsets.dtype)).tolist()
        cuts = [0, *inner, count]
        for low, high in pairwise(cuts):
            started.append(pool.submit(task, low, high, *arguments))
    outcomes = [each.result() for each in started]
    if len(started) < len(cuts) - 1:
        outcomes.append(task(cuts[len(started)], count, *arguments))
    return outcomes
