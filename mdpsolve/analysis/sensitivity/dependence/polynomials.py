"""Polynomials in fractions, as their coefficients, lowest power first."""

from fractions import Fraction
from itertools import zip_longest
from typing import TypeAlias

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
