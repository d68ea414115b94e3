"""Where polynomials first turn positive. Each is a row of coefficients, lowest power first."""

import math
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Numbers

# A root is found to this many bits of its interval. In whole numbers that is more than a float
# can show.
EXACT_BITS = 80
FLOAT_BITS = 46


def restricted(rows: Numbers, start: Fraction, stop: Fraction) -> Numbers:
    """p(start + t (stop - start)) for each row p. Whole rows are scaled up, so as to stay whole."""
    terms, scale = rows.shape[1], 1
    origin: float = float(start)
    width: float = float(stop - start)
    if rows.dtype == object:
        scale = math.lcm(start.denominator, stop.denominator)
        origin, width = int(start * scale), int((stop - start) * scale)
    powers = np.zeros((terms, terms), dtype=rows.dtype)
    powers[0, 0] = scale ** (terms - 1)
    for k in range(1, terms):
        before = powers[k - 1] // scale if scale > 1 else powers[k - 1]
        powers[k] = before * origin
        powers[k, 1:] += before[:-1] * width
    result: Numbers = rows @ powers
    return result


def bernstein(rows: Numbers) -> Numbers:
    """Bernstein coefficients. From 0 to 1, a polynomial lies between its least and its largest."""
    result: Numbers = rows @ _matrices(rows.shape[1], rows.dtype == object)[0]
    return result


class Root(NamedTuple):
    just_past: Fraction
    row: int
    error: Fraction  # the root lies no further back than this


def first_positive(rows: Numbers) -> Root | None:
    """The first t from 0 to 1 at which one of the polynomials rises above 0.

    The Bernstein coefficients close in on a polynomial as the interval is halved (de Casteljau),
    and an interval is dropped only once they are all at most 0. So no excursion is overlooked,
    however short, and a root at which the polynomial only touches 0 is passed by.
    """
    suspects = np.flatnonzero(rows[:, 0] + np.maximum(rows[:, 1:], 0).sum(axis=1) > 0)
    if not len(suspects):
        return None
    terms, exact = rows.shape[1], rows.dtype == object
    if terms == 2 and not (rows[:, 0] > 0).any():
        # Lines cross where one division says. In fractions, that is the very root.
        roots = -rows[suspects, 0] * (Fraction(1) if exact else 1) / rows[suspects, 1]
        return Root(Fraction(roots.min()), int(suspects[roots.argmin()]), Fraction(0))
    bits, to_halves = EXACT_BITS if exact else FLOAT_BITS, _matrices(terms, exact)[1]
    error = Fraction(1, 2**bits)
    pending = [(0, 0, suspects, bernstein(rows[suspects]))]
    while pending:
        depth, position, suspects, coefficients = pending.pop()
        above = coefficients > 0
        kept = np.flatnonzero(above.any(axis=1))
        if not len(kept):
            continue
        if above[:, 0].any():
            return Root(Fraction(position, 2**depth), int(suspects[above[:, 0].argmax()]), error)
        if len(kept) == 1 and np.count_nonzero(np.diff(above[kept[0]])) == 1:
            row = int(suspects[kept[0]])  # one change of sign means one root (Descartes)
            return Root(_bisected(rows[row].tolist(), position, depth, bits), row, error)
        if depth < bits:
            suspects, halves = suspects[kept], coefficients[kept] @ to_halves
            pending.append((depth + 1, 2 * position + 1, suspects, halves[:, terms:]))
            pending.append((depth + 1, 2 * position, suspects, halves[:, :terms]))
        elif above[:, -1].any():
            return Root((position + 1) * error, int(suspects[above[:, -1].argmax()]), error)
    return None


def _bisected(polynomial: list[float], position: int, depth: int, halvings: int) -> Fraction:
    """Just past the one root between position / 2**depth and the next such place."""
    whole = isinstance(polynomial[0], int)
    for level in range(depth + 1, halvings + 1):
        middle = 2 * position + 1
        value: float = 0
        if whole:
            for power, coefficient in enumerate(reversed(polynomial)):
                value = value * middle + coefficient * 2 ** (level * power)
        else:
            t = middle / 2**level
            for coefficient in reversed(polynomial):
                value = value * t + coefficient
        position = middle - 1 if value > 0 else middle
    return Fraction(position + 1, 2**halvings)


@cache
def _matrices(terms: int, whole: bool) -> tuple[Numbers, Numbers]:
    """From powers to Bernstein coefficients, and from those to the two halves' own.

    In whole numbers each has a positive factor that clears its denominators.
    """
    degree = terms - 1
    factor = math.lcm(*(math.comb(degree, k) for k in range(terms)))
    to_bernstein = np.zeros((terms, terms), dtype=object)
    to_left = np.zeros((terms, terms), dtype=object)
    for k in range(terms):
        for j in range(k, terms):
            to_bernstein[k, j] = math.comb(j, k) * factor // math.comb(degree, k)
            to_left[k, j] = math.comb(j, k) << (degree - j)
    to_halves = np.hstack((to_left, to_left[::-1, ::-1]))
    if whole:
        return to_bernstein, to_halves
    return (to_bernstein / factor).astype(float), (to_halves / 2**degree).astype(float)
