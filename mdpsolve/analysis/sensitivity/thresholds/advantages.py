"""One policy's advantages as polynomials in the parameter, and what the walk asks about them.

A policy is optimal wherever no action has an advantage, Q(s,a) - U(s), above 0. In floats each
advantage has a *noise*, which is how far rounding may have moved it, and only what rises above
that counts as a gain. In exact arithmetic the noise is 0, and the same questions get exact answers.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.sensitivity.thresholds.roots import bernstein, first_positive, restricted
from mdpsolve.arrays import Bools, Ints, Numbers

# A tie is judged this many times more loosely than a gain, so that an action that has just become
# the best counts as tied just before.
TIE = 8
NEWTON_STEPS = 3


class Unsuited(Exception):
    """This arithmetic cannot do the job: it would take too long, or round too much."""


class Crossing(NamedTuple):
    just_past: Fraction
    blur: Fraction  # about how far before that the advantage is 0


class Advantages(NamedTuple):
    """There is a row for each pair of each stage.

    Without a horizon a row for each state follows, with -U(s): the advantage of stopping there.
    """

    coefficients: Numbers  # of the powers of (x - centre) / reach, for each row that is kept
    noise: Numbers
    rows: Ints  # which rows those are
    centre: Fraction
    reach: Fraction  # how far from the centre the polynomials hold
    resolution: Fraction  # places closer together than this count as one
    is_sharp: bool = True  # whether the noise is too small to hide a gain that matters

    @property
    def exact(self) -> bool:
        return self.coefficients.dtype == object

    def only(self, kept: Bools) -> "Advantages":
        return self._replace(
            coefficients=self.coefficients[kept], noise=self.noise[kept], rows=self.rows[kept]
        )

    def contested(self) -> "Advantages":
        """Without the rows that stay well below 0 as far as the polynomials reach."""
        highest = self.coefficients[:, 0] + np.abs(self.coefficients[:, 1:]).sum(axis=1)
        return self.only(highest >= -TIE * self.noise)

    def gains(self, x: Fraction, caution: float = 1) -> Ints:
        """The rows that exceed `caution` times their noise at x, with the largest gain last."""
        t, terms = (x - self.centre) / self.reach, self.coefficients.shape[1]
        if self.exact:
            powers = [t.numerator**k * t.denominator ** (terms - k) for k in range(terms)]
            gains = self.coefficients @ np.array(powers, dtype=object)
        else:
            gains = self.coefficients @ float(t) ** np.arange(terms) - caution * self.noise
        # Reversed, so that of equal gains the first action's comes last.
        positive = np.flatnonzero(gains > 0)[::-1]
        rows: Ints = self.rows[positive[np.argsort(gains[positive], kind="stable")]]
        return rows

    def first_gain(self, start: Fraction, stop: Fraction) -> Crossing | None:
        """The first place on the way from start to stop at which some row gains."""
        rows = self._between(start, stop)
        rows[:, 0] -= self.noise
        root = first_positive(rows)
        if root is None:
            return None
        back = root.error
        if not self.exact:
            rows[root.row, 0] += self.noise[root.row]
            back += _back_to_zero(rows[root.row], float(root.just_past))
        return Crossing(start + root.just_past * (stop - start), back * abs(stop - start))

    def tied(self, low: Fraction, high: Fraction) -> Ints:
        """The rows that are 0 all the way, where none gains."""
        least = bernstein(self._between(low, high)).min(axis=1)
        rows: Ints = self.rows[least >= -TIE * self.noise]
        return rows

    def near_miss(self, low: Fraction, high: Fraction) -> Fraction | None:
        """A place where a row rises so close to 0 that rounding hides whether it gets above."""
        if self.exact:
            return None
        rows = self._between(low, high)
        loses_at_both_ends = np.maximum(rows[:, 0], rows.sum(axis=1)) < -TIE * self.noise
        rows[:, 0] += self.noise
        root = first_positive(rows[loses_at_both_ends])
        return None if root is None else low + root.just_past * (high - low)

    def _between(self, start: Fraction, stop: Fraction) -> Numbers:
        ends = ((x - self.centre) / self.reach for x in (start, stop))
        return restricted(self.coefficients, *ends)


# An arithmetic gives the advantages of a policy, with a choice for each stage, around a place. The
# flag asks for a long reach, since no change of policy is expected nearby.
Arithmetic = Callable[[Ints, Fraction, bool], Advantages]


def _back_to_zero(polynomial: Numbers, place: float) -> Fraction:
    """By Newton's method: how far before rising past its noise the polynomial rose past 0."""
    exponents, zero = np.arange(len(polynomial)), place
    for _ in range(NEWTON_STEPS):
        powers = zero**exponents
        slope = (exponents * polynomial)[1:] @ powers[:-1]
        if slope > 0:
            zero = min(max(float(zero - polynomial @ powers / slope), 0), place)
    return Fraction(place - zero)
