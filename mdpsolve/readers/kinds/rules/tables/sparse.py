"""Sparse tables from situations to where they lead, and the ways to merge their entries."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Numbers, distinct, examples, offsets_of, sum_by
from mdpsolve.model.transitions.rows import Rows

# Floats this close, relative to their size, are one reward that was added up in two ways.
SAME_REWARD = 1e-14
# A part of a table may have this many times its share of the entries.
UNEVENNESS = 3


class Entries(NamedTuple):
    """In the order of their rows."""

    row: Ints
    target: Ints
    chance: Numbers
    reward: Numbers | None = None  # only where the real outcomes are wanted

    def take(self, chosen: Ints | Bools | slice) -> "Entries":
        reward = None if self.reward is None else self.reward[chosen]
        return Entries(self.row[chosen], self.target[chosen], self.chance[chosen], reward)

    def as_rows(self) -> Rows:
        return Rows(offsets_of(np.bincount(self.row)), self.target, self.chance)


def fan_out(counts: Ints) -> tuple[Ints, Ints]:
    """Each row repeated `counts` times, and the number of each repeat, from 0."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - offsets_of(counts).take(rows)


def concatenated(parts: Iterable[Entries], row_count: int, most: int) -> Entries:
    """Refused as soon as there are more than `most` entries, or surely will be."""
    kept, count, rows_done = [], 0, 0
    for part in parts:
        kept.append(part)
        count += len(part.row)
        rows_done += 1 + int(np.count_nonzero(part.row[1:] != part.row[:-1]))
        expected = count * row_count // rows_done // UNEVENNESS if 100 * count > most else 0
        limits.require(max(count, expected), most, "or more outcomes of one step")
    if len(kept) == 1:
        return kept[0]
    columns = zip(*kept, strict=True)
    return Entries(*(np.concatenate(each) for each in columns if each[0] is not None))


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


def merged(entries: Entries) -> Entries:
    """One entry for each row and target, in order or, with rewards, for each reward there too."""
    keys = _by_row_and_target(entries)
    if entries.reward is not None:
        rewards, rank = np.unique(entries.reward, return_inverse=True)
        if rewards.dtype != object:
            is_new = np.diff(rewards) > SAME_REWARD * np.abs(rewards[1:])
            rank = offsets_of(is_new).take(rank)
        keys = distinct(keys)[1] * len(rewards) + rank
    if not (keys[1:] >= keys[:-1]).all():
        group = distinct(keys)[1]
        first = entries.take(examples(group))
        return first._replace(chance=sum_by(group, entries.chance, len(first.row)))
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    if len(starts) == len(keys):
        return entries
    return entries.take(starts)._replace(chance=np.add.reduceat(entries.chance, starts))
