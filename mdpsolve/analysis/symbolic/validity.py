"""The values of the symbol for which closed forms hold.

Between two neighbouring roots of the problem's chances, the same transitions are possible
throughout, so the equations keep their one solution. At a root itself, the forms are set beside the
numerical solver's answer.
"""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from sympy import Poly

from mdpsolve.analysis.symbolic.problem import RATIOS, Ratio, as_fraction, value_at

# An irrational root is known to this width, which is far more than is printed.
ROOT_WIDTH = Fraction(1, 10**30)


class End(NamedTuple):
    at: Fraction | float  # a float is an infinity
    is_exact: bool = True
    included: bool = False


class Span(NamedTuple):
    low: End
    high: End

    def inner_point(self) -> Fraction:
        """A simple one, since the problem may be compiled there."""
        low, high = self.low.at, self.high.at
        if low == -math.inf:
            return Fraction(0 if high == math.inf else math.floor(high) - 1)
        if high == math.inf:
            return Fraction(math.ceil(low) + 1)
        width = Fraction(high - low)
        return (Fraction(low) + width / 2).limit_denominator(math.ceil(8 / width))


def roots_and_poles(ratios: Iterable[Ratio]) -> list[End]:
    parts = {part for ratio in set(ratios) for part in (ratio.numer, ratio.denom) if part}
    factors = {factor.monic() for part in parts for factor, _ in part.factor_list()[1]}
    ends = []
    for factor in factors:
        if factor.degree() == 1:
            ends.append(End(-as_fraction(factor(0))))
            continue
        for (low, _), _ in Poly(factor.to_dense(), *RATIOS.symbols).intervals(eps=ROOT_WIDTH):
            ends.append(End(as_fraction(low), is_exact=False))
    return sorted(ends)


def spans_between(ends: Iterable[End]) -> list[Span]:
    return [Span(*two) for two in pairwise([End(-math.inf), *sorted(set(ends)), End(math.inf)])]


def sign_within(spans: list[Span], ratio: Ratio) -> int:
    """1 or -1 if the ratio has that sign all through the spans, and else 0."""
    for end in roots_and_poles([ratio]):
        if any(span.low.at < end.at < span.high.at for span in spans):
            return 0
    values = [value_at(ratio, span.inner_point()) or 0 for span in spans]
    if all(value > 0 for value in values):
        return 1
    return -1 if all(value < 0 for value in values) else 0


def joined(spans: list[Span], holds_at: Callable[[Fraction], bool]) -> list[Span]:
    """Open spans with the ends at which the forms hold too. Those that then touch become one."""
    ends = {end for span in spans for end in span}
    closed = {
        end: end._replace(included=True)
        for end in ends
        if end.is_exact and isinstance(end.at, Fraction) and holds_at(end.at)
    }
    whole: list[Span] = []
    for span in spans:
        low, high = (closed.get(end, end) for end in span)
        if whole and low.included and whole[-1].high == low:
            low = whole.pop().low
        whole.append(Span(low, high))
    return whole
