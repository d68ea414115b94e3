"""Rows of probabilities that miss a sum of 1 by a little, and the ways to repair them.

A row is a pair's outcomes, a state's mix of actions, or the start.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, first_marked, gather, owners
from mdpsolve.errors import InputError, Place
from mdpsolve.model.process import normalised
from mdpsolve.model.validation import SUM_TOLERANCE, first_bad_sum, looks_rounded, sum_error

LARGEST_CHANGE = 0.01  # that another repair may make in what is reported
SINGLE_EPSILON = 2.0**-23


class RescaledRows(NamedTuple):
    """What `analysis.repairs` needs in order to judge whether rescaling is safe."""

    rows: Ints
    totals: Numbers  # what each of them summed to, as a float
    place: Callable[[int], Place | None] | None = None  # of a row
    single_precision: bool = False  # whether storing them as float32 explains it all

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle does not keep the file that the places are in."""
        return RescaledRows, (self.rows, self.totals, None, self.single_precision)


def rescaled_rows(
    totals: Numbers,
    offsets: Ints,
    place: Callable[[int], Place | None] | None = None,
    single_precision: bool = False,
) -> RescaledRows | None:
    """From each row's sum of probabilities. None if all are 1, but for the rounding of floats."""
    totals = totals.astype(float, copy=False)
    missing, counts = np.abs(totals - 1), np.diff(offsets)
    rows = np.flatnonzero(missing > 4 * EPSILON * (counts + 4))
    if not len(rows):
        return None
    explained = single_precision and bool((missing <= SINGLE_EPSILON * (2 + counts**0.5)).all())
    return RescaledRows(rows, totals[rows], place, explained)


class Start(NamedTuple):
    chances: Numbers
    rescaled: RescaledRows | None = None


def rescaled_start(typed: Numbers, place: Place | None = None) -> Start:
    total, offsets = typed.sum(keepdims=True), np.array([0, np.count_nonzero(typed)])
    rescaled = rescaled_rows(total, offsets, (lambda _: place) if place else None)
    return Start(normalised(typed, np.array([0, len(typed)])), rescaled)


def checked_start(typed: Numbers, place: Place | None = None) -> Start:
    """From a chance for each state, as a program or another format gives them."""
    if not (typed >= 0).all():
        raise InputError("the start's chances must be between 0 and 1", "", place)
    if first_bad_sum(typed) is not None:
        error = sum_error("the start", typed.tolist())
        raise InputError(error.cause, error.advice, place)
    return rescaled_start(typed, place)


def observation_gaps(typed: Numbers) -> Numbers:
    """Each row's gap, as a share of the widest that is allowed.

    A belief is in proportion to an observation's chance, so a gap may change no chance by 1%.
    """
    typed = typed.astype(float, copy=False)
    smallest = typed.min(axis=-1, where=typed > 0, initial=1)
    widest = np.maximum(LARGEST_CHANGE * smallest, SUM_TOLERANCE)
    gaps: Numbers = np.abs(typed.sum(axis=-1) - 1) / widest
    return gaps


def rescaling_notes(rescaled: RescaledRows | None, whose: Callable[[int], str]) -> list[str]:
    if rescaled is None:
        return []
    worst, others = int(np.argmax(np.abs(rescaled.totals - 1))), len(rescaled.rows) - 1
    return [
        f"The probabilities of {whose(rescaled.rows[worst])} sum to {rescaled.totals[worst]:.15g}, "
        f"and were rescaled to sum to 1{f', as were those of {others:,} more' if others else ''}."
    ]


class Gaps:
    """The rescaled rows of a table of chances, as they were typed, and what each row lacks.

    The gap may belong to any one entry of its row. An entry with no chance stands for something
    that was forgotten, and can take only a shortfall that rounding does not explain.
    """

    def __init__(self, rescaled: RescaledRows, chances: Numbers, offsets: Ints) -> None:
        self.rescaled, self.chances = rescaled, chances
        self.entries, self.offsets = gather(offsets, rescaled.rows)
        self.row, self.missing = owners(self.offsets), 1 - rescaled.totals
        self.typed = chances[self.entries] * rescaled.totals[self.row]
        self.may_lack_an_outcome: Bools = (self.missing > 0) & ~looks_rounded(
            self.typed, self.offsets
        )

    def largest_share(self) -> float:
        """The most that a repair changes a typed chance, as a share of that chance."""
        listed = self.typed > 0
        return float((np.abs(self.missing[self.row[listed]]) / self.typed[listed]).max())

    def repaired(self, worth: Numbers) -> tuple[Numbers, Numbers]:
        """The chances that raise each row's mean worth the most, and how far each mean rises."""
        worth, missing = worth[self.entries], self.missing[self.row]
        with_gap = self.typed + missing
        with_gap[np.abs(with_gap) < 8 * EPSILON] = 0
        can_take = np.where(self.typed > 0, with_gap >= 0, self.may_lack_an_outcome[self.row])
        # A shortfall goes to the best entry, and an excess comes from the worst.
        merit = np.where(can_take, np.sign(missing) * worth, -np.inf)
        best = np.maximum.reduceat(merit, self.offsets[:-1])
        chosen = first_marked(merit == best[self.row], self.offsets)
        chances = self.chances.copy()
        chances[self.entries] = self.typed
        chances[self.entries[chosen]] = with_gap[chosen].clip(0)
        mean = np.bincount(self.row, self.chances[self.entries] * worth)
        return chances, self.missing * (worth[chosen] - mean)
