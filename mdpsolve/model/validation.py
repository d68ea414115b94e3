"""What every source of a model must satisfy: gamma, the size and the probabilities."""

from fractions import Fraction

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Number, Numbers, simplest_fraction
from mdpsolve.errors import InputError

# Probabilities whose sum is this close to 1 are rescaled. The excess allows for rounding.
SUM_TOLERANCE = 1.000001e-5


def checked_gamma(gamma: Number) -> Fraction:
    if not 0 <= gamma <= 1:
        advice = f"for {float(gamma):g}%, write {float(gamma) / 100:g}" if 2 < gamma <= 100 else ""
        raise InputError(f"gamma must be between 0 and 1, not {float(gamma):g}", advice)
    return gamma if isinstance(gamma, Fraction) else simplest_fraction(float(gamma))


def check_size(states: float, transitions: float) -> None:
    limits.require(states, limits.STATES, "states")
    limits.require(transitions, limits.TRANSITIONS, "transitions")


def first_bad_sum(totals: Numbers) -> int | None:
    bad = np.flatnonzero(~(np.abs(totals - 1) <= SUM_TOLERANCE))
    return int(bad[0]) if len(bad) else None


def sum_error(whose: str, chances: list[Number], advice: str = "") -> InputError:
    total = float(sum(chances))
    meant = [Fraction(float(chance)).limit_denominator(15) for chance in chances]
    rounded = [pair for pair in zip(chances, meant, strict=True) if abs(pair[0] - pair[1]) > 1e-12]
    if rounded and sum(meant) == 1 and all(abs(typed - exact) < 0.007 for typed, exact in rounded):
        advice = f"{float(rounded[0][0]):g} looks rounded: write it as the fraction {rounded[0][1]}"
    elif abs(total - 100) < 0.01:
        advice = "percentages need their sign, as in 80%"
    elif not advice and total < 1:
        advice = f"give the missing {1 - total:.6g} to one of the outcomes"
    return InputError(f"the probabilities of {whose} sum to {total:.8g}, not 1", advice)
