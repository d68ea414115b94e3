"""Decide whether loops run compiled by numba, and spread the compiled ones over threads."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib import import_module
from itertools import pairwise
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
Derived = TypeVar("Derived")

# Sizes in transitions. Loading numba takes half a second, which a smaller model never wins back.
WORTH_LOADING = 200_000
WORTH_CALLING = 2_000
WORTH_A_THREAD = 150_000
MOST_THREADS = 8


@cache
def _numba_installed() -> bool:
    try:
        import_module("numba")
    except ImportError:
        return False
    return True


def is_dense(model: Process) -> bool:
    """Dense models are fastest as plain matrices, with nothing more to import."""
    return (
        model.transition_count > 5_000
        and model.state_count <= 1_000
        and 4 * model.transition_count > model.pair_count * model.state_count
    )


def is_compiled(model: Process) -> bool:
    if model.exact or model.transition_count < WORTH_CALLING or os.environ.get("MDPSOLVE_NO_NUMBA"):
        return False
    if "numba" not in sys.modules and (model.transition_count < WORTH_LOADING or is_dense(model)):
        return False
    return _numba_installed()


@cache
def _compile(kernel: Callable[..., Any]) -> Any:
    import numba

    # No flag that assumes finite numbers: values may be infinite.
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    try:
        return numba.njit(cache=True, **options)(kernel)
    except RuntimeError:  # there is no folder that the cache may be written to
        return numba.njit(**options)(kernel)


def compiled(kernel: Kernel) -> Kernel:
    """The kernel in machine code. Its 32-bit index arrays must hold nothing negative."""

    def call(*arguments: Any) -> Any:
        # Unsigned indices spare numba a test for negative ones at every access.
        unsigned = (
            each.view(np.uint32) if getattr(each, "dtype", None) == np.int32 else each
            for each in arguments
        )
        return _compile(kernel)(*unsigned)

    return cast(Kernel, call)


def interpreted(kernel: Kernel) -> Kernel:
    def call(*arguments: Any) -> Any:
        # Python indexes a memoryview several times faster than an array.
        views = (
            each.data if isinstance(each, np.ndarray) and each.dtype != object else each
            for each in arguments
        )
        return kernel(*views)

    return cast(Kernel, call)


def suited_to(model: Process, kernel: Kernel) -> Kernel:
    return compiled(kernel) if is_compiled(model) else interpreted(kernel)


def once_per_model(derive: Callable[[Process], Derived]) -> Callable[[Process], Derived]:
    """Remember the result for as long as the model lives."""
    known: WeakKeyDictionary[Process, Derived] = WeakKeyDictionary()

    @wraps(derive)
    def remembered(model: Process) -> Derived:
        if model not in known:
            known[model] = derive(model)
        return known[model]

    return remembered


def dynamics(model: Process) -> tuple[Ints, Ints, Ints, Any]:
    """The arrays that most kernels take first."""
    return model.first_pair, model.first_outcome, model.successor, model.probability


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


def across_states(model: Process, work: int, kernel: Callable[..., None], *arguments: Any) -> None:
    """Run `kernel(low, high, *arguments)` on ranges of states with about equally many pairs."""
    run, (pool, count) = compiled(kernel), _workers(os.getpid())
    threads = min(count, work // WORTH_A_THREAD)
    if threads < 2:
        run(0, model.state_count, *arguments)
        return
    shares = (np.arange(1, threads) * model.pair_count // threads).astype(np.int32)
    cuts = [0, *np.searchsorted(model.first_pair, shares).tolist(), model.state_count]
    for task in [pool.submit(run, low, high, *arguments) for low, high in pairwise(cuts)]:
        task.result()


def product(matrix: Any, vector: Numbers) -> Numbers:
    """matrix @ vector. A large scipy matrix is shared among threads, since scipy frees the GIL."""
    if getattr(matrix, "nnz", 0) < 10 * WORTH_A_THREAD:
        whole: Numbers = matrix @ vector
        return whole
    pool, count = _workers(os.getpid())

    def part(low: int, high: int) -> Any:
        # Filled in afterwards, since the constructor would copy these slices.
        block, offsets = type(matrix)((high - low, len(vector))), matrix.indptr[low : high + 1]
        block.indptr, entries = offsets - offsets[0], slice(offsets[0], offsets[-1])
        block.data, block.indices = matrix.data[entries], matrix.indices[entries]
        return block @ vector

    cuts = [matrix.shape[0] * index // count for index in range(count + 1)]
    return np.concatenate(list(pool.map(part, cuts[:-1], cuts[1:])))
