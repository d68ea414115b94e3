"""Flat arrays cut into segments by offsets, and numbers as either floats or fractions."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

import numpy as np

# Floats, or fractions in an object array. To the type checker both are floats: they add up alike.
Numbers: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.signedinteger[Any]]]
Bools: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
Element = TypeVar("Element", bound=np.generic)
Array: TypeAlias = np.ndarray[Any, np.dtype[Element]]
# One element of Numbers: a float or a fraction, as the model decides.
Number: TypeAlias = Any

EPSILON = 2.0**-52
# The multiples of the golden ratio fall evenly between whole numbers.
GOLDEN = 0.6180339887498949
# How many entries to work on at once: enough to repay a call, and few enough to stay in the cache.
ENTRIES_AT_ONCE = 100_000


def numbers(values: Iterable[Any], exact: bool) -> Numbers:
    if exact:
        return np.array([Fraction(value) for value in values], dtype=object)
    return np.array([float(value) for value in values], dtype=np.float64)


def as_numbers(integers: Ints, exact: bool) -> Numbers:
    return numbers(integers.tolist(), True) if exact else integers.astype(float)


def filled(count: int, value: Number, exact: bool) -> Numbers:
    if not exact and value == 0:
        return np.zeros(count)
    return np.repeat(numbers([value], exact), count)


def simplest_fraction(value: float, slack: float = 0) -> Fraction:
    """The fraction that a float most likely stands for: 1/3 for 0.333..., 1/10 for 0.1.

    `slack` is the relative error that computing the float may have left in it.
    """
    simple = Fraction(value).limit_denominator(1_000_000)
    if abs(float(simple) - value) <= slack * abs(value):
        return simple
    return Fraction(repr(float(value)))


def to_fractions(values: Numbers) -> Numbers:
    distinct, codes = np.unique(values, return_inverse=True)
    fractions: Numbers = numbers(map(simplest_fraction, distinct.tolist()), True)[codes]
    return fractions


def is_finite(values: Numbers) -> Bools:
    finite: Bools = np.abs(values) < np.inf
    return finite


def offsets_of(counts: Ints | Bools) -> Ints:
    offsets = np.zeros(len(counts) + 1, dtype=np.int32)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def owners(offsets: Ints) -> Ints:
    """For each entry, the segment that holds it."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def gather(offsets: Ints, segments: Ints) -> tuple[Ints, Ints]:
    """The entries of the chosen segments, end to end, and their new offsets."""
    starts = offsets[segments]
    counts = offsets[segments + 1] - starts
    new_offsets = offsets_of(counts)
    entries = np.repeat(starts - new_offsets[:-1], counts)
    entries += np.arange(len(entries), dtype=entries.dtype)
    return entries, new_offsets


def reduce_segments(
    operation: np.ufunc, values: Array[Element], offsets: Ints, empty: Any = 0
) -> Array[Element]:
    """`reduceat`, except that an empty segment gives `empty`."""
    occupied = offsets[1:] > offsets[:-1]
    result = np.full(len(occupied), empty, dtype=values.dtype)
    if len(values):
        result[occupied] = operation.reduceat(values, offsets[:-1][occupied])
    return result


def first_marked(marked: Bools, offsets: Ints) -> Ints:
    """The first marked entry of each segment, or -1."""
    entries = np.append(np.flatnonzero(marked), len(marked))
    marked_before = np.zeros(len(marked) + 1, np.int32)
    np.cumsum(marked, out=marked_before[1:])
    first = entries.take(marked_before.take(offsets[:-1]))
    return np.where(first < offsets[1:], first, -1)


def mask_of(indices: Ints, count: int) -> Bools:
    """True at each index; -1 stands for none."""
    mask = np.zeros(count + 1, dtype=bool)
    mask[indices] = True
    return mask[:-1]


def pick(values: Array[Element], indices: Ints, missing: Any = 0) -> Array[Element]:
    """values[indices], with `missing` for -1."""
    if not len(values):
        return np.full(len(indices), missing, dtype=values.dtype)
    picked: Array[Element] = values[indices]
    picked[indices < 0] = missing
    return picked


def scattered(values: Numbers, order: Ints) -> Numbers:
    """The opposite of `values[order]`, where `order` has each index once."""
    restored = np.empty(len(values))
    restored[order] = values
    return restored


def sum_by(groups: Ints, values: Numbers, count: int) -> Numbers:
    if values.dtype != object:
        return np.bincount(groups, values, minlength=count).astype(np.float64, copy=False)
    totals = filled(count, 0, exact=True)
    np.add.at(totals, groups, values)
    return totals


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The different keys in rising order, and where each of `keys` stands among them."""
    low = keys.min()
    if keys.dtype != object and keys.max() - low <= 4 * len(keys):
        shifted = keys - low
        present = np.flatnonzero(np.bincount(shifted) > 0)
        rank = np.empty(present[-1] + 1, dtype=np.int64)
        rank[present] = np.arange(len(present))
        return present + low, rank.take(shifted)
    order = np.argsort(keys, kind="stable")  # which is quick on keys that mostly rise
    rising = keys.take(order)
    is_new = np.append(True, rising[1:] != rising[:-1])
    position = np.empty(len(keys), dtype=np.int64)
    position[order] = np.cumsum(is_new) - 1
    return rising[is_new], position


def examples(groups: Ints) -> Ints:
    """For each group from 0 up, its first member."""
    first = np.empty(groups.max() + 1, dtype=np.int64)
    first[groups[::-1]] = np.arange(len(groups) - 1, -1, -1)
    return first


def slices(counts: int | Ints | Numbers) -> list[slice]:
    """Runs of rows whose counts add up to about `ENTRIES_AT_ONCE`, or of so many single entries."""
    if isinstance(counts, int):
        starts = range(0, counts, ENTRIES_AT_ONCE)
        return [slice(start, min(start + ENTRIES_AT_ONCE, counts)) for start in starts]
    running = np.cumsum(counts)
    if running[-1] <= ENTRIES_AT_ONCE:
        return [slice(0, len(counts))]
    cuts = (np.flatnonzero(np.diff(running // ENTRIES_AT_ONCE)) + 1).tolist()
    return [slice(*ends) for ends in zip([0, *cuts], [*cuts, len(counts)], strict=True)]


def spread_sample(count: int, size: int) -> Ints:
    """Some indices below `count`, spread evenly but in step with no pattern."""
    sample: Ints = (np.arange(0.5, size) * GOLDEN % 1 * count).astype(np.int64)
    return sample


def padded(values: Numbers) -> Numbers:
    """With a last 0, the value of the end of the episode."""
    longer = np.empty(len(values) + 1, dtype=values.dtype)
    longer[:-1], longer[-1] = values, 0
    return longer
