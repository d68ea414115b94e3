"""Distributions over a variable's own values, for a quantity that is really continuous."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.variables.domains import Domain
from mdpsolve.readers.kinds.rules.distributions.base import Argument, Distribution, Requirement
from mdpsolve.readers.kinds.rules.distributions.endless import Rounded

# The share of a value that a formula's rounding may have changed: some 50 times a float's own.
LAST_DIGITS = 1e-14


def _rising(domain: Domain, exact: bool) -> Numbers:
    return np.sort(domain.at(np.arange(len(domain)), exact))


class RoundedToPoints(Distribution):
    """Each point takes the chance of all that is nearest to it (Tauchen, 1986)."""

    least = -np.inf

    def __init__(self, continuous: Rounded, domain: Domain) -> None:
        super().__init__(continuous.arguments)
        self.continuous, self.points = continuous, _rising(domain, exact=False)
        middles = (self.points[1:] + self.points[:-1]) / 2
        self.edges = np.concatenate([[-np.inf], middles, [np.inf]])
        continuous.value_count = self.counts().sum()

    def requirements(self) -> Iterator[Requirement]:
        return self.continuous.requirements()

    def counts(self) -> Numbers:
        return np.full(len(self.arguments[0]), float(len(self.points)))

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        chances = self.continuous.chance_between(cases, self.edges.take(k), self.edges.take(k + 1))
        return self.points.take(k), chances


class Interpolated(Distribution):
    """The two points on either side of a value, with the chances whose mean is that value."""

    signature: ClassVar = {"value": Argument.NUMBER}
    least = -np.inf

    def __init__(self, arguments: list[Numbers], domain: Domain, name: str) -> None:
        super().__init__(arguments)
        self.name = name
        (value,), self.domain, points = arguments, domain, _rising(domain, self.exact)
        above = np.searchsorted(points, value).clip(1, len(points) - 1)
        self.below, self.above = points.take(above - 1), points.take(above)
        # How far each value lies along the way from the point below it to the point above.
        self.share = (value - self.below) / (self.above - self.below)
        if not self.exact:  # a last digit must not move a value off a point, or off the middle
            halves = np.rint(2 * self.share) / 2
            rounding = LAST_DIGITS * np.abs(points).max() / (self.above - self.below)
            self.share = np.where(np.abs(self.share - halves) < rounding, halves, self.share)

    def requirements(self) -> Iterator[Requirement]:
        first, last = (f"{float(end):g}" for end in _rising(self.domain, self.exact)[[0, -1]])
        cause = f"{self.name} is {{}}, outside the variable's range from {first} to {last}"
        advice = "keep it inside with min and max, or widen the range"
        yield Requirement((self.share >= 0) & (self.share <= 1), cause, self.arguments[0], advice)

    def counts(self) -> Numbers:
        return np.full(len(self.share), 2.0)

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        share = self.share.take(cases)
        points = np.where(k, self.above.take(cases), self.below.take(cases))
        return points, np.where(k, share, 1 - share)


class Nearest(Interpolated):
    """The nearer of the two, for sure. From the very middle it is the higher."""

    def __init__(self, arguments: list[Numbers], domain: Domain, name: str) -> None:
        super().__init__(arguments, domain, name)
        self.nearest = np.where(2 * self.share >= 1, self.above, self.below)

    def counts(self) -> Numbers:
        return np.ones(len(self.share))

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        return self.nearest.take(cases), self.share.take(cases) * 0 + 1
