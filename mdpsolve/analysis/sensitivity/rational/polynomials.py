"""Polynomials as their coefficients, lowest power first, and where they first turn positive."""

import math
from fractions import Fraction
from functools import cache
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

import numpy as np

from mdpsolve.arrays import Numbers

Polynomial: TypeAlias = tuple[Fraction, ...]  # with no leading zero, so that 0 is ()
ONE: Polynomial = (Fraction(1),)
X: Polynomial = (Fraction(0), Fraction(1))


def trimmed(coefficients: list[Fraction]) -> Polynomial:
    while coefficients and coefficients[-1] == 0:
        coefficients.pop()
    return tuple(coefficients)


def plus(first: Polynomial, second: Polynomial) -> Polynomial:
    return trimmed([a + b for a, b in zip_longest(first, second, fillvalue=Fraction(0))])


def times(first: Polynomial, second: Polynomial) -> Polynomial:
    product = [Fraction(0)] * (len(first) + len(second))
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            product[i + j] += a * b
    return trimmed(product)


def value_of(polynomial: Polynomial, x: Fraction) -> Fraction:
    return sum((a * x**power for power, a in enumerate(polynomial)), Fraction(0))


def restricted(rows: Numbers, start: Fraction, stop: Fraction) -> Numbers:
    """A positive multiple of p(start + t (stop - start)), for each row p. Whole rows stay whole."""
    terms = rows.shape[1]
    scale = math.lcm(start.denominator, stop.denominator)
    origin, width = int(start * scale), int((stop - start) * scale)
    powers = np.zeros((terms, terms), dtype=object)
    powers[0, 0] = scale ** (terms - 1)
    for k in range(1, terms):
        before = powers[k - 1] // scale
        powers[k] = before * origin
        powers[k, 1:] += before[:-1] * width
    result: Numbers = rows @ powers
    return result


class Root(NamedTuple):
    just_past: Fraction
    row: int


def first_positive(rows: Numbers, halvings: int) -> Root | None:
    """The first t from 0 to 1 at which one of the polynomials is above 0, to within 2**-halvings.

    A polynomial lies below the largest of its Bernstein coefficients on an interval, and these
    close in on it as the interval is halved (de Casteljau). So no excursion is overlooked, and a
    root at which the polynomial only touches 0 is passed by. Rows hold floats or whole numbers.
    """
    suspects = np.flatnonzero(rows[:, 0] + np.maximum(rows[:, 1:], 0).sum(axis=1) > 0)
    if not len(suspects):
        return None
    terms = rows.shape[1]
    to_bernstein, to_halves = _matrices(terms, rows.dtype == object)
    pending = [(0, 0, suspects, rows[suspects] @ to_bernstein)]
    while pending:
        depth, position, suspects, bernstein = pending.pop()
        above = bernstein > 0
        kept = np.flatnonzero(above.any(axis=1))
        if not len(kept):
            continue
        if above[:, 0].any():
            return Root(Fraction(position, 2**depth), int(suspects[above[:, 0].argmax()]))
        if len(kept) == 1 and np.count_nonzero(np.diff(above[kept[0]])) == 1:
            row = int(suspects[kept[0]])  # one change of sign means one root (Descartes)
            return Root(_bisected(rows[row].tolist(), position, depth, halvings), row)
        if depth < halvings:
            suspects, halves = suspects[kept], bernstein[kept] @ to_halves
            pending.append((depth + 1, 2 * position + 1, suspects, halves[:, terms:]))
            pending.append((depth + 1, 2 * position, suspects, halves[:, :terms]))
        elif above[:, -1].any():
            return Root(Fraction(position + 1, 2**depth), int(suspects[above[:, -1].argmax()]))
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
