"""Join the steps' tables, from the last to the first, into a row of transitions for each pair.

Many pairs have the same row, as when the next state depends only on the stock after an order. Such
a row is worked out once, so its copies agree to the last bit.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers, filled, gather, offsets_of, owners
from mdpsolve.readers.expressions.evaluator import add
from mdpsolve.readers.kinds.rules import sparse
from mdpsolve.readers.kinds.rules.draws import most_outcomes
from mdpsolve.readers.kinds.rules.sparse import Entries, Rows
from mdpsolve.readers.kinds.rules.steps import StepTable

DENSE_ENTRIES = 10_000_000
# About how many multiplications a dense product does in the time that merging takes for one path.
DENSE_ADVANTAGE = 300
# Rows with fewer paths than this cost less to join than to compare.
LONG_ROW = 4
# Multiplying by a large odd number spreads each bit of a number over the higher ones.
SCRAMBLER = 0x9E3779B97F4A7C15


class SharedRows(NamedTuple):
    """Situation i has the row `row_of[i]`, with `extra_reward[i]` added to each of its rewards."""

    rows: Rows
    row_of: Ints
    extra_reward: Numbers


def transitions(tables: list[StepTable], share: float) -> SharedRows:
    """Where each pair leads. The pairs are `share` of the whole model."""
    drawing_steps = sum(1 for table in tables if table.step.draws)
    onward: SharedRows | None = None
    for table in reversed(tables):
        entries, count = table.entries, table.situations.count
        if onward is not None:
            paid = entries.reward + onward.extra_reward.take(entries.target)
            entries = entries._replace(target=onward.row_of.take(entries.target), reward=paid)
            if len(entries.row) == count:  # nothing is left to chance, so the rows stay as they are
                onward = SharedRows(onward.rows, entries.target, entries.reward)
                continue
            if onward.rows.row_count < len(onward.row_of):
                entries = sparse.merged(entries)
        rows = entries.as_rows()
        exact = table.situations.exact
        path_count = len(rows.target) if onward is None else _path_count(rows, onward.rows)
        if drawing_steps > 1 and path_count >= LONG_ROW * count and not exact:
            own = _without_twins(rows)
        else:
            own = SharedRows(rows, np.arange(count), filled(count, 0, exact))
        onward = own if onward is None else own._replace(rows=_joined(own.rows, onward.rows, share))
    assert onward is not None
    return onward


def _without_twins(rows: Rows) -> SharedRows:
    """Equal rows kept once. A reward that is the same all along a row does not set it apart."""
    starts, lengths = rows.first_entry[:-1], rows.lengths
    lowest = np.minimum.reduceat(rows.reward, starts)
    extra_reward = np.where(lowest == np.maximum.reduceat(rows.reward, starts), lowest, 0)
    if extra_reward.any():
        rows = rows._replace(reward=rows.reward - np.repeat(extra_reward, lengths))

    # A fingerprint proposes each row's twin, and the entries themselves then confirm it.
    scrambled = np.zeros(len(rows.target), dtype=np.uint64)
    for column in (rows.target.astype(np.int64, copy=False), rows.chance, rows.reward):
        scrambled += column.view(np.uint64)
        scrambled *= np.uint64(SCRAMBLER)
        scrambled ^= scrambled >> np.uint64(29)
    fingerprint = np.add.reduceat(scrambled, starts)
    group = np.unique(fingerprint, return_inverse=True)[1]
    itself = np.arange(rows.row_count)
    twin = sparse.examples(group)[group]
    twin = np.where(lengths[twin] == lengths, twin, itself)
    if (twin == itself).all():
        return SharedRows(rows, itself, extra_reward)
    theirs = rows.take(twin)
    same = theirs.target == rows.target
    same &= (theirs.chance == rows.chance) & (theirs.reward == rows.reward)
    kept, row_of = sparse.distinct(np.where(np.logical_and.reduceat(same, starts), twin, itself))
    return SharedRows(rows.take(kept), row_of, extra_reward)


def _path_count(first: Rows, then: Rows) -> int:
    return int(then.lengths.take(first.target).sum())


def _joined(first: Rows, then: Rows, share: float) -> Rows:
    """`first` followed by `then`, whose rows are the targets of `first`."""
    path_count = _path_count(first, then)
    exact = first.chance.dtype == object
    targets, column = sparse.distinct(then.target)
    height, middle, width = first.row_count, then.row_count, len(targets)
    fits = max(height * middle, middle * width, height * width) <= DENSE_ENTRIES
    if fits and not exact and height * middle * width < DENSE_ADVANTAGE * path_count:
        product = _dense_product(first, then._replace(target=column), width)
        return product._replace(target=targets.take(product.target))
    limits.require(path_count / share, most_outcomes(exact), "outcomes to merge")
    parts = map(sparse.merged, _paths(first, then))
    return sparse.concatenated(parts, limits.TRANSITIONS).as_rows()


def _paths(first: Rows, then: Rows) -> Iterator[Entries]:
    """Each entry of `first`, followed by each entry of its target's row. Whole rows at a time."""
    entries, counts = first.as_entries(), then.lengths.take(first.target)
    for some in sparse.slices(np.add.reduceat(counts, first.first_entry[:-1], dtype=np.int64)):
        span = slice(first.first_entry[some.start], first.first_entry[some.stop])
        yield followed(entries.take(span), then)


def followed(first: Entries, then: Rows) -> Entries:
    onward, offsets = gather(then.first_entry, first.target)
    counts = np.diff(offsets)
    chance = np.repeat(first.chance, counts) * then.chance.take(onward)
    reward = add(np.repeat(first.reward, counts), then.reward.take(onward))
    row = np.repeat(first.row, counts)
    return sparse.possible(Entries(row, then.target.take(onward), chance, reward))


def _dense_product(first: Rows, then: Rows, width: int) -> Rows:
    def matrix(rows: Rows, values: Numbers, columns: int) -> Numbers:
        dense = np.zeros((rows.row_count, columns))
        dense[owners(rows.first_entry), rows.target] = values
        return dense

    chance, next_chance = (
        matrix(first, first.chance, then.row_count),
        matrix(then, then.chance, width),
    )
    product = chance @ next_chance
    paid = np.zeros_like(product)
    if first.reward.any():
        paid += matrix(first, first.chance * first.reward, then.row_count) @ next_chance
    if then.reward.any():
        paid += chance @ matrix(then, then.chance * then.reward, width)
    possible = product != 0
    target = np.broadcast_to(np.arange(width), product.shape)[possible]
    total = product[possible]
    return Rows(offsets_of(possible.sum(axis=1)), target, total, paid[possible] / total)
