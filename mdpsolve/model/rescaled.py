"""Rows whose probabilities miss a sum of 1 by a little, and are rescaled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.errors import Place

SINGLE_EPSILON = 2.0**-23


class RescaledRows(NamedTuple):
    """What `analysis.repairs` needs in order to judge whether rescaling is safe."""

    pairs: Ints
    totals: Numbers  # what each of them summed to, as a float
    place: Callable[[int], Place] | None = None  # of a pair's row
    single_precision: bool = False  # whether storing them as float32 explains it all


def rescaled_rows(
    totals: Numbers,
    first_outcome: Ints,
    place: Callable[[int], Place] | None = None,
    single_precision: bool = False,
) -> RescaledRows | None:
    """From each pair's sum of probabilities. None if all are 1, but for the rounding of floats."""
    totals = totals.astype(float, copy=False)
    missing, counts = np.abs(totals - 1), np.diff(first_outcome)
    pairs = np.flatnonzero(missing > 4 * EPSILON * (counts + 4))
    if not len(pairs):
        return None
    explained = single_precision and bool((missing <= SINGLE_EPSILON * (2 + counts**0.5)).all())
    return RescaledRows(pairs, totals[pairs], place, explained)


def rescaling_note(whose: str, total: float, others: int = 0) -> str:
    note = f"The probabilities of {whose} sum to {total:.15g}, and were rescaled to sum to 1"
    if others:
        return f"{note}, as were those of {others:,} more."
    return note + "."
