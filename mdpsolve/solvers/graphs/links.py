"""A process's graph as lists: where each state may lead, and what may lead to it."""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple, TypeVar

import numpy as np

from mdpsolve.arrays import Bools, Ints, offsets_of, owners
from mdpsolve.model.process import Process
from mdpsolve.solvers.engine.choice import runnable, uses_numba
from mdpsolve.solvers.engine.loading import compiled
from mdpsolve.solvers.kernels import searches, surveys
from mdpsolve.solvers.kernels.structures import Links, Table
from mdpsolve.solvers.kernels.surveys import Glance

Derived = TypeVar("Derived")


def remembered(derive: Callable[[Process], Derived]) -> Callable[[Process], Derived]:
    """Work it out once for all the processes that have these very transitions."""

    @wraps(derive)
    def lookup(process: Process) -> Derived:
        memo = process.transitions.memo
        if lookup not in memo:
            memo[lookup] = derive(process)
        found: Derived = memo[lookup]
        return found

    return lookup


@remembered
def glance(process: Process) -> Glance:
    return Glance(*runnable(surveys.glance, process)(Table.of(process.written_out())))


def state_links(process: Process) -> Links:
    """For each state, the successors of all its pairs. A successor may be listed many times."""
    return Links(process.first_outcome.take(process.first_pair), process.successor)


class Neighbours(NamedTuple):
    """For each state, the states that it may lead to, and those that may lead to it."""

    targets: Links
    sources: Links


def neighbours(process: Process, allowed: Bools | None = None) -> Neighbours:
    """Through the allowed pairs, which by default are all."""
    key, memo = (neighbours, uses_numba(process)), process.transitions.memo
    if allowed is None:
        if key not in memo:
            memo[key] = neighbours(process, np.ones(process.pair_count, dtype=bool))
        found: Neighbours = memo[key]
        return found
    if uses_numba(process):
        offsets = np.zeros(process.state_count + 1, np.int32)
        items = np.empty(process.transition_count + 1, np.int32)
        compiled(searches.list_targets)(Table.of(process.written_out()), allowed, offsets, items)
        targets = Links(offsets, items[: offsets[-1]])
    else:
        targets = state_links(process if allowed.all() else process.only(np.flatnonzero(allowed)))
    return Neighbours(targets, transposed(process, targets))


def transposed(process: Process, links: Links) -> Links:
    """For each state, and for the end of the episode, the lists that hold it."""
    count = process.state_count + 1
    if uses_numba(process):
        offsets, items = np.zeros(count + 2, np.int32), np.empty(len(links.items), np.int32)
        compiled(searches.transpose)(links.unsigned(), offsets, items)
        return Links(offsets[:-1], items)
    # Sorting the two as one number is several times quicker than argsort is.
    keys = links.items.astype(np.int64) << 32
    keys |= owners(links.offsets)
    keys.sort()
    return Links(offsets_of(np.bincount(links.items, minlength=count)), keys.astype(np.int32))


def search(
    process: Process, links: Links, seeds: Ints, delays: Ints | None = None
) -> tuple[Ints, Ints]:
    """The states in the order that a breadth-first search meets them, and each one's depth or -1.

    A seed may be delayed, to join the search at that depth.
    """
    queue, depth = np.empty(process.state_count + 1, np.int32), np.full(process.state_count + 1, -1)
    seeds = seeds.astype(np.int64, copy=False)
    delays = np.zeros_like(seeds) if delays is None else delays
    reached = runnable(searches.breadth_first, process)(
        links.unsigned(), seeds, delays, queue, depth
    )
    return queue[:reached], depth[:-1]
