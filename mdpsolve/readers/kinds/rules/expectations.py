"""Expected totals over all the steps, for each pair."""

from collections.abc import Sequence

import numpy as np

from mdpsolve.arrays import EPSILON, Numbers, filled, sum_by
from mdpsolve.readers.kinds.rules.steps import Amounts, StepTable

# The share of the expected reward that may be paid near the cut of an endless tail.
HARMLESS_TAIL = 1e-7


def from_each_step(tables: list[StepTable], amounts: Sequence[Numbers]) -> list[Numbers]:
    """Given an amount for each row of each table, its expected total from that row onward."""
    totals = [amounts[-1]]
    for table, own in zip(tables[-2::-1], amounts[-2::-1], strict=True):
        totals.insert(0, own + _mean(table, totals[0].take(table.entries.target)))
    return totals


def expected(tables: list[StepTable], name: str) -> tuple[Numbers, Numbers]:
    """Of `reward` or a measure: the expected total, and the expected sum of its sizes."""
    amounts = [table.amounts.get(name) or _nothing(table) for table in tables]
    magnitudes = from_each_step(tables, [each.magnitude for each in amounts])
    for index, table in enumerate(tables):
        if table.near_cut:
            _require_light_tail(table, name, amounts[index].in_tail, magnitudes[index:])
    means = [each.mean for each in amounts]
    if name == "reward":  # merging kept a reward that is certain as it is, with no rounding
        means = [_mean(table, table.entries.reward) for table in tables]
    mean = from_each_step(tables, means)[0].copy()
    if mean.dtype != object:
        # In floats 0.1*3 - 0.3 would make a free loop look like one that pays.
        mean[np.abs(mean) <= 4 * EPSILON * magnitudes[0]] = 0
    return mean, magnitudes[0]


def _nothing(table: StepTable) -> Amounts:
    zeros = filled(table.situations.count, 0, table.situations.exact)
    return Amounts(zeros, zeros, zeros)


def typed_totals(tables: list[StepTable]) -> Numbers:
    """What the probabilities summed to before they were rescaled."""
    excesses = [table.excess for table in tables]
    if not any(excess.any() for excess in excesses):
        return np.ones(len(excesses[0]))
    totals: Numbers = 1 + from_each_step(tables, excesses)[0].astype(float)
    return totals


def _mean(table: StepTable, by_entry: Numbers) -> Numbers:
    if not table.step.draws:
        return by_entry
    return sum_by(table.entries.row, table.entries.chance * by_entry, table.situations.count)


def _require_light_tail(
    table: StepTable, name: str, in_tail: Numbers, magnitudes: list[Numbers]
) -> None:
    """`magnitudes` are from this step onward, then from the next, and so on."""
    if len(magnitudes) > 1:
        paid_later = magnitudes[1].take(table.entries.target)
        in_tail = in_tail + _mean(table, paid_later * (table.entries.chance < table.near_cut))
    heavy = in_tail > HARMLESS_TAIL * np.maximum(magnitudes[0], 1)
    if heavy.any():
        draw = next(draw for draw in table.step.draws if draw.distribution.endless)
        what = "a reward" if name == "reward" else name
        raise table.situations.error(
            draw.node,
            int(np.argmax(heavy)),
            f"{what} is so large far out in this draw's endless tail that cutting it would matter",
            "cap the draw with min",
        )
