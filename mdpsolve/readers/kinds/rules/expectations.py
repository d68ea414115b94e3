"""Expected totals over all the steps, for each pair."""

from collections.abc import Sequence

import numpy as np

from mdpsolve.arrays import EPSILON, Numbers, sum_by
from mdpsolve.readers.kinds.rules.steps import NEAR_THE_CUT, StepTable

# The share of the expected reward that may be paid near the cut of an endless tail.
HARMLESS_TAIL = 1e-7


def from_each_step(tables: list[StepTable], amounts: Sequence[Numbers]) -> list[Numbers]:
    """Given an amount for each row of each table, its expected total from that row onward."""
    totals = [amounts[-1]]
    for table, own in zip(tables[-2::-1], amounts[-2::-1], strict=True):
        totals.insert(0, own + _mean(table, totals[0].take(table.entries.target)))
    return totals


def rewards(tables: list[StepTable]) -> tuple[Numbers, Numbers]:
    """The expected reward, and the expected sum of |reward| over the steps."""
    magnitudes = from_each_step(tables, [table.magnitude for table in tables])
    for index, table in enumerate(tables):
        if table.step.has_endless_tail():
            _require_light_tail(table, magnitudes[index:])
    paid = [_mean(table, table.entries.reward) for table in tables]
    mean = from_each_step(tables, paid)[0].copy()
    if mean.dtype != object:
        # In floats 0.1*3 - 0.3 would make a free loop look like one that pays.
        mean[np.abs(mean) <= 4 * EPSILON * magnitudes[0]] = 0
    return mean, magnitudes[0]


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


def _require_light_tail(table: StepTable, magnitudes: list[Numbers]) -> None:
    """`magnitudes` are from this step onward, then from the next, and so on."""
    in_tail = table.in_tail
    if len(magnitudes) > 1:
        paid_later = magnitudes[1].take(table.entries.target)
        in_tail = in_tail + _mean(table, paid_later * (table.entries.chance < NEAR_THE_CUT))
    heavy = in_tail > HARMLESS_TAIL * np.maximum(magnitudes[0], 1)
    if heavy.any():
        draw = next(draw for draw in table.step.draws if draw.distribution.endless)
        raise table.situations.error(
            draw.node,
            int(np.argmax(heavy)),
            "a reward is so large far out in this draw's endless tail that cutting it would matter",
            "cap the draw with min",
        )
