"""A process's rows of transitions, with each distinct one kept once, and what else engines share.

In inventory and savings models the next state depends only on the state after the decision, so
thousands of pairs have the same row.
"""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, gather
from mdpsolve.model.process import Process

Derived = TypeVar("Derived")

NONE_SHARED = np.zeros(0, dtype=np.int32)
# With fewer transitions than this for each state, or in all, sharing would save too little.
SHARED_FROM_PER_STATE = 16
SHARED_FROM = 10_000


class Rows(NamedTuple):
    row_of_pair: Ints  # empty where each pair has a row of its own
    first_outcome: Ints
    successor: Ints
    probability: Numbers

    @property
    def shared(self) -> bool:
        return len(self.row_of_pair) > 0


class Links(NamedTuple):
    """Lists of states or pairs, end to end."""

    offsets: Ints
    items: Ints


class Ranking(NamedTuple):
    """One backup, with what it shows about each state's actions."""

    best: Numbers  # the largest Q
    choice: Ints  # the first pair that has it
    lead: Numbers  # at least how far ahead of every other pair that one is


class Advantages(NamedTuple):
    value: Numbers  # Q(s,a) - U(s)
    rounding: Numbers  # how far floats may have put it from its true value


class Components(NamedTuple):
    """The strongly connected components, each after all those that it leads to."""

    order: Ints
    ends: Ints  # where each component ends in `order`
    height: Ints  # for each state, the most components on a path from it
    looping: bool  # whether some state may lead straight back to itself

    @property
    def acyclic(self) -> bool:
        return len(self.ends) == len(self.order) and not self.looping


class Layers(NamedTuple):
    """The states outward from where episodes end: terminals first, and last those cut off."""

    order: Ints
    ends: Ints  # where each layer ends in `order`
    cut_off: int  # how many states can reach no end
    targets: Links  # for each state, the others that it may lead to
    sources: Links  # and those that may lead to it


class Margin(NamedTuple):
    """A small amount, and a share of a value's size on top. By default it is rounding alone."""

    amount: float = 0.0
    share: float = 2 * EPSILON

    def of(self, values: Numbers) -> Numbers:
        return self.amount + self.share * np.abs(values)


class IllConditioned(Exception):
    """A chain that an approximate inverse cannot solve."""


def remembered(derive: Callable[[Process], Derived]) -> Callable[[Process], Derived]:
    """Work it out once for all the processes that have these very transitions."""

    @wraps(derive)
    def lookup(process: Process) -> Derived:
        memo = process.memo
        if derive not in memo:
            memo[derive] = derive(process)
        found: Derived = memo[derive]
        return found

    return lookup


def padded(values: Numbers) -> Numbers:
    """With a last 0, the value of the end of the episode."""
    longer = np.empty(len(values) + 1, dtype=values.dtype)
    longer[:-1], longer[-1] = values, 0
    return longer


def dynamics(process: Process) -> tuple[Ints, Ints, Ints, Numbers]:
    """The arrays that most kernels take."""
    return process.first_pair, process.first_outcome, process.successor, process.probability


def own_rows(process: Process) -> Rows:
    return Rows(NONE_SHARED, process.first_outcome, process.successor, process.probability)


def gathered(process: Process, pairs: Ints) -> Rows:
    outcomes, first_outcome = gather(process.first_outcome, pairs)
    successor, probability = process.successor.take(outcomes), process.probability.take(outcomes)
    return Rows(NONE_SHARED, first_outcome, successor, probability)


def shared_rows(process: Process, originals: Ints, row_of_pair: Ints) -> Rows:
    """`originals` has one pair for each distinct row."""
    lengths = process.first_outcome[originals + 1] - process.first_outcome[originals]
    if 2 * lengths.sum(dtype=np.int64) > process.transition_count:
        return own_rows(process)
    return gathered(process, originals)._replace(row_of_pair=row_of_pair)


def likely_to_share(process: Process) -> bool:
    """A birthday test: in a sample of 2 sqrt(n) of n rows, each kept m times, 2m pairs match."""
    count = process.transition_count
    if process.exact or count < max(SHARED_FROM, SHARED_FROM_PER_STATE * process.state_count):
        return False
    # Transitions are drawn, not pairs, since it is long rows that are worth sharing.
    draws = np.arange(2 * math.isqrt(process.pair_count) + 16) ** 2 * (math.sqrt(5) / 2) % 1
    drawn = np.sort((draws * count).astype(process.first_outcome.dtype))
    pairs = process.first_outcome.searchsorted(drawn, side="right") - 1
    prints = np.sort(_fingerprints(process, pairs[1:][pairs[1:] != pairs[:-1]]))
    return bool(np.count_nonzero(prints[1:] == prints[:-1]) >= 8)


def _fingerprints(process: Process, pairs: Ints) -> np.ndarray[Any, np.dtype[np.uint64]]:
    """A number from a few entries of each row, so that equal rows get the same."""
    first, last = process.first_outcome[pairs], process.first_outcome[pairs + 1] - 1
    bits, mixer = process.probability.view(np.uint64), np.uint64(0x9E3779B97F4A7C15)
    key = bits[first] + process.successor[first].astype(np.uint64)
    key = key * mixer + bits[(first + last) // 2] + process.successor[last].astype(np.uint64)
    key = key * mixer + (last - first).astype(np.uint64)
    prints: np.ndarray[Any, np.dtype[np.uint64]] = (key ^ (key >> np.uint64(29))) * mixer
    return prints


def equal_rows(process: Process) -> Rows:
    """Match each row with one that has its fingerprint, and share it if they are really equal."""
    pairs = np.arange(process.pair_count, dtype=np.int32)
    bits = process.pair_count.bit_length() + 1
    slots = (_fingerprints(process, pairs) >> np.uint64(64 - bits)).astype(np.intp)
    table = np.empty(2**bits, dtype=np.int32)
    table[slots] = pairs
    match = table[slots]
    lengths = np.diff(process.first_outcome)
    equal = lengths == lengths[match]
    by_length = np.argsort(np.minimum(lengths, 2**15 - 1).astype(np.int16), kind="stable")
    by_length = by_length[equal[by_length]]
    for group in np.split(by_length, np.flatnonzero(np.diff(lengths[by_length])) + 1):
        length = int(lengths[group[0]])
        for part in np.array_split(group, 1 + len(group) * length // 50_000):  # within the cache
            equal[part] = _rows_equal(process, part, match[part], length)
    match = np.where(equal, match, pairs)
    original = match == pairs
    row_of_original = np.cumsum(original, dtype=np.int32) - 1
    return shared_rows(process, np.flatnonzero(original), row_of_original[match])


def _rows_equal(process: Process, pairs: Ints, others: Ints, length: int) -> Bools:
    equal = np.ones(len(pairs), dtype=bool)
    starts, other_starts = process.first_outcome[pairs], process.first_outcome[others]
    for entries in (process.successor, process.probability):
        # Row i of this view is the `length` entries from i on.
        shape, step = (len(entries) - length + 1, length), entries.strides[0]
        rows = np.lib.stride_tricks.as_strided(entries, shape, (step, step), writeable=False)
        equal[np.flatnonzero(rows[starts] != rows[other_starts]) // length] = False
    return equal
