"""What every source of a model must satisfy: gamma, the size and the probabilities."""

from fractions import Fraction

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import (
    Bools,
    Ints,
    Number,
    Numbers,
    gather,
    owners,
    reduce_segments,
    simplest_fraction,
)
from mdpsolve.errors import InputError

# Probabilities whose sum is this close to 1 are rescaled. The excess allows for rounding.
SUM_TOLERANCE = 1.000001e-5
# Numbers with fewer decimals are taken as exact. Those with more were computed, and not rounded.
FEWEST_DECIMALS, MOST_DECIMALS = 4, 12


def checked_gamma(gamma: Number) -> Fraction:
    if not 0 <= gamma <= 1:
        advice = f"for {float(gamma):g}%, write {float(gamma) / 100:g}" if 2 < gamma <= 100 else ""
        raise InputError(f"gamma must be between 0 and 1, not {float(gamma):g}", advice)
    return gamma if isinstance(gamma, Fraction) else simplest_fraction(float(gamma))


def check_size(states: float, transitions: float) -> None:
    limits.require(states, limits.STATES, "states")
    limits.require(transitions, limits.TRANSITIONS, "transitions")


def may_rescale(probability: Numbers, offsets: Ints) -> Bools:
    """For each row, whether its sum is within 1e-5 of 1, or off by no more than its rounding.

    Row i is `probability[offsets[i]:offsets[i + 1]]`, in floats or in fractions.
    """
    gaps = np.abs(reduce_segments(np.add, probability, offsets) - 1).astype(float)
    allowed: Bools = gaps <= SUM_TOLERANCE
    if len(rows := np.flatnonzero(~allowed & (gaps < 1))):
        entries, offsets = gather(offsets, rows)
        rounding, _ = _rounding(probability[entries].astype(float), offsets)
        allowed[rows] = gaps[rows] <= rounding
    return allowed


def first_bad_sum(probability: Numbers, offsets: Ints | None = None) -> int | None:
    """The first row that may not be rescaled. With no offsets, the rows are a matrix's."""
    if offsets is None:
        offsets = np.arange(0, probability.size + 1, probability.shape[-1])
    bad = np.flatnonzero(~may_rescale(probability.ravel(), offsets))
    return int(bad[0]) if len(bad) else None


def looks_rounded(probability: Numbers, offsets: Ints) -> Bools:
    """Among rows that may be rescaled, those with several long numbers that explain the gap."""
    gaps = np.abs(np.add.reduceat(probability, offsets[:-1]) - 1)
    rounding, long_numbers = _rounding(probability, offsets)
    # Digits that were cut off lose twice as much, and only rounding lets a wide gap through.
    rounded: Bools = (long_numbers > 1) & ((gaps <= 2 * rounding) | (gaps > SUM_TOLERANCE))
    return rounded


def _rounding(probability: Numbers, offsets: Ints) -> tuple[Numbers, Ints]:
    """For each row, the most that rounding can have moved its sum, and its count of long numbers.

    That is half a unit of each number's last digit. A short number, such as 0.07 beside 0.9065,
    has lost its zeros, and counts as the row's longest.
    """
    distinct = np.unique(probability)
    decimals = np.full(len(distinct), MOST_DECIMALS + 1, dtype=np.int8)
    for count in range(MOST_DECIMALS, FEWEST_DECIMALS - 2, -1):
        rounded = distinct.round(count)
        decimals[(np.abs(rounded - distinct) < 1e-14) | (rounded.astype("f4") == distinct)] = count
    decimals = decimals[np.searchsorted(distinct, probability)]
    is_long, starts = decimals >= FEWEST_DECIMALS, offsets[:-1]
    decimals = np.where(is_long, decimals, np.maximum.reduceat(decimals, starts)[owners(offsets)])
    # A little over half, so that floats do not decide a row that is just at the limit.
    half_units = 0.505 * 10.0 ** -np.arange(MOST_DECIMALS + 2)
    half_units[:FEWEST_DECIMALS] = 0
    rounding = np.add.reduceat(half_units[decimals] * (probability > 0), starts)
    return rounding, np.add.reduceat(is_long, starts, dtype=np.int64)


def sum_error(whose: str, chances: list[Number]) -> InputError:
    total, advice = float(sum(chances)), ""
    meant = [Fraction(float(chance)).limit_denominator(15) for chance in chances]
    rounded = [pair for pair in zip(chances, meant, strict=True) if abs(pair[0] - pair[1]) > 1e-12]
    if rounded and sum(meant) == 1 and all(abs(typed - exact) < 0.007 for typed, exact in rounded):
        advice = f"{float(rounded[0][0]):g} looks rounded: write it as the fraction {rounded[0][1]}"
    elif abs(total - 100) < 0.01:
        advice = "percentages need their sign, as in 80%"
    elif total < 1:
        advice = f"give the missing {1 - total:.6g} to one of the outcomes"
    return InputError(f"the probabilities of {whose} sum to {total:.8g}, not 1", advice)
