"""Find the pairs whose rows of transitions are equal, where that will repay the search.

In inventory and savings models the next state depends only on the state after the decision, so
thousands of pairs have the same row.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, gather, offsets_of
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines.kernels import samples, searches
from mdpsolve.solvers.engines.kernels.sums import IN_CACHE
from mdpsolve.solvers.engines.numba_loader import compiled
from mdpsolve.solvers.engines.rows import NONE_SHARED, Rows, own_rows
from mdpsolve.solvers.engines.threads import in_parts

# With fewer transitions than this for each state, or in all, sharing would save too little.
SHARED_FROM_PER_STATE = 16
SHARED_FROM = 10_000
# The search costs as much as this many transitions for each pair, and one pass over them all,
SEARCH_FOR_EACH_PAIR = 10
# and this many more for each pair where the distinct rows are too many for a core's cache.
OUT_OF_CACHE = 110
# A table with this many bits holds any likely number of distinct rows, and stays in the cache.
MOST_HASH_BITS = 19


def sharing_pays(process: Process, passes: float, run: Callable[[Any], Any]) -> bool:
    """Whether so many passes over the pairs would repay the search. `run` is an engine's."""
    count, pairs = process.transition_count, process.pair_count
    if count < max(SHARED_FROM, SHARED_FROM_PER_STATE * process.state_count) or process.exact:
        return False
    search = SEARCH_FOR_EACH_PAIR * pairs + count
    if passes * (count - pairs) < search:
        return False
    # A birthday test: in a sample of 2 sqrt(n) of n rows, each kept m times, 2m pairs match.
    prints = np.empty(min(2 * math.isqrt(pairs) + 16, pairs))
    run(samples.fingerprint_rows)(*own_rows(process)[1:], prints)
    prints.sort()
    distinct: float = run(samples.distinct_share)(prints) * len(prints) / pairs * count
    if distinct > IN_CACHE:
        search += OUT_OF_CACHE * pairs
    return 3 * distinct < count and passes * (count - pairs - distinct) > search


def shared_by_numpy(process: Process) -> Rows:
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
    outcomes, first_outcome = gather(process.first_outcome, np.flatnonzero(original))
    successor, probability = process.successor.take(outcomes), process.probability.take(outcomes)
    return Rows(row_of_original[match], first_outcome, successor, probability)


def _fingerprints(process: Process, pairs: Ints) -> np.ndarray[Any, np.dtype[np.uint64]]:
    """A number from a few entries of each row, so that equal rows get the same."""
    first, last = process.first_outcome[pairs], process.first_outcome[pairs + 1] - 1
    bits, mixer = process.probability.view(np.uint64), np.uint64(0x9E3779B97F4A7C15)
    key = bits[first] + process.successor[first].astype(np.uint64)
    key = key * mixer + bits[(first + last) // 2] + process.successor[last].astype(np.uint64)
    key = key * mixer + (last - first).astype(np.uint64)
    prints: np.ndarray[Any, np.dtype[np.uint64]] = (key ^ (key >> np.uint64(29))) * mixer
    return prints


def _rows_equal(process: Process, pairs: Ints, others: Ints, length: int) -> Bools:
    equal = np.ones(len(pairs), dtype=bool)
    starts, other_starts = process.first_outcome[pairs], process.first_outcome[others]
    for entries in (process.successor, process.probability):
        # Row i of this view is the `length` entries from i on.
        shape, step = (len(entries) - length + 1, length), entries.strides[0]
        rows = np.lib.stride_tricks.as_strided(entries, shape, (step, step), writeable=False)
        equal[np.flatnonzero(rows[starts] != rows[other_starts]) // length] = False
    return equal


def shared_by_kernels(process: Process) -> Rows:
    """Each thread numbers the rows of some pairs. Their distinct rows are then merged."""
    own, row_of_pair = own_rows(process), np.empty(process.pair_count, np.int32)
    shares = (process.pair_count, process.first_outcome, process.transition_count // 4)
    parts = in_parts(_numbered, *shares, own, row_of_pair)
    originals = parts[0].originals
    if len(parts) > 1:
        originals = np.concatenate([part.originals for part in parts])
        merged, first = np.empty(len(originals), np.int32), 0
        kept = _numbered(0, len(originals), _copied(own, originals), merged)
        for low, high, distinct in parts:
            numbers = merged[first : first + len(distinct)]
            compiled(searches.redirect)(low, high, row_of_pair, numbers, row_of_pair)
            first += len(distinct)
        originals = originals[kept.originals]
    return _copied(own, originals)._replace(row_of_pair=row_of_pair)


class Numbered(NamedTuple):
    low: int
    high: int
    originals: Ints  # one pair for each distinct row among the pairs from low up to high


def _numbered(low: int, high: int, own: Rows, row_of_pair: Ints) -> Numbered:
    table = np.zeros(2 ** min((high - low).bit_length(), MOST_HASH_BITS), np.int32)
    originals = np.empty(high - low, np.int32)
    bits: Any = own.probability.view(np.uint64)
    count = compiled(samples.number_equal_rows)(
        low, high, own.first_outcome, own.successor, bits, table, row_of_pair, originals
    )
    return Numbered(low, high, originals[:count])


def _copied(own: Rows, pairs: Ints) -> Rows:
    offsets = offsets_of(own.first_outcome.take(pairs + 1) - own.first_outcome.take(pairs))
    copy = Rows(NONE_SHARED, offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1]))
    compiled(samples.copy_rows)(pairs, *own[1:], *copy[1:])
    return copy
