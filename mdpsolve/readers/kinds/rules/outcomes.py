"""Sparse tables from situations to where they lead, and how one step's table joins the next."""

from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers, gather, offsets_of, owners, sum_by
from mdpsolve.readers.kinds.rules.batch import slices

DENSE_ENTRIES = 10_000_000


class Entries(NamedTuple):
    row: Ints
    target: Ints
    chance: Numbers
    reward: Numbers  # the mean, given the target


class Outcomes(NamedTuple):
    offsets: Ints
    target: Ints
    chance: Numbers
    reward: Numbers
    # For each row: the expected reward, and the expected sum of the sizes of its parts.
    mean: Numbers
    size: Numbers


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The different keys in rising order, and where each of `keys` stands among them."""
    low = keys.min()
    if keys.max() - low > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys - low) > 0
    return np.flatnonzero(present) + low, (np.cumsum(present) - 1)[keys - low]


def merged(entries: Entries) -> Entries:
    """One entry for each row and target, in order."""
    targets, column = distinct(entries.target)
    keys, group = distinct(entries.row.astype(np.int64) * len(targets) + column)
    chance = sum_by(group, entries.chance, len(keys))
    mean = sum_by(group, entries.chance * entries.reward, len(keys)) / chance
    # Where all the rewards are one number, keep it as it is rather than a rounding away.
    reward = np.empty_like(chance)
    reward[group] = entries.reward
    mixed = group[entries.reward != reward[group]]
    reward[mixed] = mean[mixed]
    return Entries(keys // len(targets), targets[keys % len(targets)], chance, reward)


def concatenated(parts: list[Entries]) -> Entries:
    return parts[0] if len(parts) == 1 else Entries(*map(np.concatenate, zip(*parts, strict=True)))


def joined(
    first: Entries, rows: int, then: Outcomes, share: float
) -> tuple[Ints, Ints, Numbers, Numbers]:
    """Offsets, targets, chances and rewards of `first` followed by `then`.

    The targets of `first` are rows of `then`. These rows are `share` of the whole model.
    """
    counts = np.diff(then.offsets)[first.target]
    if len(first.row) == rows:  # nothing is drawn, so nothing merges
        limits.require(int(counts.sum()), limits.TRANSITIONS, "transitions")
        onward, offsets = gather(then.offsets, first.target)
        reward = then.reward.take(onward) + np.repeat(first.reward, counts)
        return offsets, then.target.take(onward), then.chance.take(onward), reward
    targets, column = distinct(then.target)
    middle, paths = len(then.offsets) - 1, int(counts.sum())
    fits = max(rows, len(targets)) * max(middle, len(targets)) <= DENSE_ENTRIES
    if first.chance.dtype != object and fits and rows * middle * len(targets) < 300 * paths:
        whole = _dense_product(
            first, rows, Entries(owners(then.offsets), column, then.chance, then.reward)
        )
        whole = whole._replace(target=targets[whole.target])
    else:
        exact = first.chance.dtype == object
        limits.require(
            paths / share,
            limits.EXACT_RULE_OUTCOMES if exact else limits.RULE_OUTCOMES,
            "outcomes to merge",
        )
        parts, first_entry = [], offsets_of(np.bincount(first.row, minlength=rows))
        for some in slices(np.bincount(first.row, counts, rows)):
            span = slice(first_entry[some[0]], first_entry[some[-1] + 1])
            onward, _ = gather(then.offsets, first.target[span])
            row, _, chance, reward = (np.repeat(each[span], counts[span]) for each in first)
            part = Entries(
                row, then.target[onward], chance * then.chance[onward], reward + then.reward[onward]
            )
            parts.append(merged(possible(part)))
        whole = concatenated(parts)
    return (
        offsets_of(np.bincount(whole.row, minlength=rows)),
        whole.target,
        whole.chance,
        whole.reward,
    )


def possible(entries: Entries) -> Entries:
    """Without the chances that underflowed."""
    keep = entries.chance != 0
    return entries if keep.all() else Entries(*(each[keep] for each in entries))


def _dense_product(first: Entries, rows: int, then: Entries) -> Entries:
    def matrices(entries: Entries, shape: tuple[int, int]) -> tuple[Numbers, Numbers]:
        chance, paid = np.zeros(shape), np.zeros(shape)
        chance[entries.row, entries.target] = entries.chance
        paid[entries.row, entries.target] = entries.chance * entries.reward
        return chance, paid

    middle = int(then.row[-1]) + 1
    chance, paid = matrices(first, (rows, middle))
    next_chance, next_paid = matrices(then, (middle, int(then.target.max()) + 1))
    product, total = chance @ next_chance, paid @ next_chance
    if then.reward.any():
        total += chance @ next_paid
    row, target = np.nonzero(product)
    return Entries(row, target, product[row, target], total[row, target] / product[row, target])
