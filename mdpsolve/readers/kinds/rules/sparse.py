"""Sparse tables from situations to where they lead, and the ways to merge their entries."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Numbers, gather, offsets_of, owners, sum_by
from mdpsolve.model.variables.space import MOST_MACHINE_KEYS

# How many entries to work on at once: enough to repay a call, and few enough to stay in the cache.
ENTRIES_AT_ONCE = 100_000
# Floats this close, relative to their size, are one reward that was added up in two ways.
SAME_REWARD = 1e-14


class Entries(NamedTuple):
    """In the order of their rows."""

    row: Ints
    target: Ints
    chance: Numbers
    reward: Numbers

    def take(self, chosen: Ints | Bools | slice) -> "Entries":
        return Entries(
            self.row[chosen], self.target[chosen], self.chance[chosen], self.reward[chosen]
        )

    def as_rows(self) -> "Rows":
        return Rows(offsets_of(np.bincount(self.row)), self.target, self.chance, self.reward)


class Rows(NamedTuple):
    """No row is empty."""

    first_entry: Ints
    target: Ints
    chance: Numbers
    reward: Numbers

    @property
    def row_count(self) -> int:
        return len(self.first_entry) - 1

    @property
    def lengths(self) -> Ints:
        return self.first_entry[1:] - self.first_entry[:-1]

    def take(self, rows: Ints) -> "Rows":
        chosen, first_entry = gather(self.first_entry, rows)
        return Rows(first_entry, self.target[chosen], self.chance[chosen], self.reward[chosen])

    def as_entries(self) -> Entries:
        return Entries(owners(self.first_entry), self.target, self.chance, self.reward)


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


def numbered(columns: Sequence[Ints | Numbers], count: int) -> Ints:
    """For each of `count` rows, its rank among the different rows, in dictionary order."""
    rank: Ints = np.zeros(count, dtype=np.int64)
    rank_count = 1
    for column in columns:
        digit, base = _as_digits(column)
        if rank_count * base > MOST_MACHINE_KEYS:
            rank, digit = distinct(rank)[1], distinct(digit)[1]
            rank_count, base = int(rank.max()) + 1, int(digit.max()) + 1
        rank, rank_count = rank * base + digit, rank_count * base
    return rank if rank_count == 1 else distinct(rank)[1]


def _as_digits(column: Ints | Numbers) -> tuple[Ints, int]:
    """Whole numbers from 0 in the same order as the column, and a bound above them."""
    if column.dtype.kind == "i" or (column.dtype.kind == "f" and np.abs(column).max() < 2**53):
        integers = column.astype(np.int64, copy=False)
        if column.dtype.kind == "i" or (integers == column).all():
            low = integers.min()
            return integers - low, int(integers.max() - low) + 1
    values, position = np.unique(column, return_inverse=True)
    return position, len(values)


def examples(groups: Ints) -> Ints:
    """For each group from 0 up, its first member."""
    first = np.empty(groups.max() + 1, dtype=np.int64)
    first[groups[::-1]] = np.arange(len(groups) - 1, -1, -1)
    return first


def fan_out(counts: Ints) -> tuple[Ints, Ints]:
    """Each row repeated `counts` times, and the number of each repeat, from 0."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - offsets_of(counts).take(rows)


def slices(counts: Ints | Numbers) -> list[slice]:
    """Runs of rows whose counts add up to about `ENTRIES_AT_ONCE`."""
    running = np.cumsum(counts)
    if running[-1] <= ENTRIES_AT_ONCE:
        return [slice(0, len(counts))]
    cuts = (np.flatnonzero(np.diff(running // ENTRIES_AT_ONCE)) + 1).tolist()
    return [slice(*ends) for ends in zip([0, *cuts], [*cuts, len(counts)], strict=True)]


def possible(entries: Entries) -> Entries:
    """Without the chances that underflowed."""
    return entries if entries.chance.all() else entries.take(entries.chance != 0)


def concatenated(parts: Iterable[Entries], most: int) -> Entries:
    """Refused as soon as there are more than `most` entries."""
    kept, count = [], 0
    for part in parts:
        kept.append(part)
        count += len(part.row)
        limits.require(count, most, "outcomes of one step")
    return kept[0] if len(kept) == 1 else Entries(*map(np.concatenate, zip(*kept, strict=True)))


def in_row_order(entries: Entries) -> Entries:
    if (entries.row[1:] >= entries.row[:-1]).all():
        return entries
    return entries.take(np.argsort(entries.row, kind="stable"))


def _by_row_and_target(entries: Entries) -> Ints:
    """Keys that rise with the row and then the target."""
    target = entries.target - entries.target.min()
    if target.dtype == object or target.max() > len(target):
        target = distinct(target)[1]
    keys: Ints = entries.row.astype(np.int64, copy=False) * (int(target.max()) + 1) + target
    return keys


def _summed(entries: Entries, group: Ints) -> Entries:
    first = entries.take(examples(group))
    return first._replace(chance=sum_by(group, entries.chance, len(first.row)))


def merged(entries: Entries) -> Entries:
    """One entry for each row and target, in order, with the mean reward."""
    keys = _by_row_and_target(entries)
    if (keys[1:] > keys[:-1]).all():
        return entries
    group = distinct(keys)[1]
    summed = _summed(entries, group)
    # Where all the rewards are one number, keep it as it is rather than a rounding away.
    mixed = group[entries.reward != summed.reward.take(group)]
    if len(mixed):
        paid = sum_by(group, entries.chance * entries.reward, len(summed.row))
        summed.reward[mixed] = paid[mixed] / summed.chance[mixed]
    return summed


def merged_alike(entries: Entries) -> Entries:
    """One entry for each row, target and reward, in order."""
    rewards, rank = np.unique(entries.reward, return_inverse=True)
    if rewards.dtype != object:
        is_new = np.diff(rewards) > SAME_REWARD * np.abs(rewards[1:])
        rank = offsets_of(is_new).take(rank)
    place = distinct(_by_row_and_target(entries))[1]
    return _summed(entries, distinct(place * len(rewards) + rank)[1])
