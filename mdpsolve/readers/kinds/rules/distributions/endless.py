"""Distributions over endlessly many whole numbers.

`tables/tails.py` says how far to follow each.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers
from mdpsolve.readers.kinds.rules.distributions.base import (
    Argument,
    Distribution,
    Requirement,
    log_factorials,
    log_power,
    log_rising,
)

# The standard library's erfc takes as long for this many numbers as importing scipy's does.
WORTH_IMPORTING_SCIPY = 1_000_000
# Its exponential is 0, and unlike -inf it gives 0 when it is multiplied by 0.
LOG_OF_ZERO = -1e4
NEWTON_STEPS = 4
LARGEST_LOGARITHM = 700


class Endless(Distribution):
    # The lowest and the highest value that each case is followed to, once `follow` has set them.
    low: Numbers
    high: Numbers

    @abstractmethod
    def span(self, chance: float) -> tuple[Numbers, Numbers]:
        """For each case, the values beyond which less than this chance lies."""

    @abstractmethod
    def chance_of(self, cases: Ints, values: Numbers) -> Numbers: ...

    def follow(self, low: Numbers, high: Numbers) -> None:
        self.low, self.high = low, high

    def counts(self) -> Numbers:
        return self.high - self.low + 1

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        values = self.low.take(cases) + k
        return values, self.chance_of(cases, values)


class Poisson(Endless):
    signature: ClassVar = {"mean": Argument.NUMBER}

    def requirements(self) -> Iterator[Requirement]:
        (mean,) = self.arguments
        yield Requirement(mean >= 0, "a mean cannot be negative, but is {}", mean)

    def span(self, chance: float) -> tuple[Numbers, Numbers]:
        """By Chernoff's bound, the chance of k or more is at most exp(k - mean - k log(k/mean))."""
        mean, depth = np.maximum(self.arguments[0], 1e-300), -math.log(chance)
        k = mean + np.sqrt(2 * depth * mean) + depth  # which is too high
        for _ in range(NEWTON_STEPS):  # and stays so, since the exponent is concave
            k = (k + depth - mean) / (np.log(k) - np.log(mean))
        return np.zeros(len(mean)), np.ceil(k)

    def chance_of(self, cases: Ints, values: Numbers) -> Numbers:
        (mean,), k = self.arguments, values.astype(np.int64)
        log_mean = np.log(mean, out=np.full(len(mean), LOG_OF_ZERO), where=mean > 0)
        logs = values * log_mean.take(cases) - mean.take(cases) - log_factorials(k.max()).take(k)
        chances: Numbers = np.exp(logs)
        return chances


class Geometric(Endless):
    signature: ClassVar = {"p": Argument.PROBABILITY}
    least = 1

    def requirements(self) -> Iterator[Requirement]:
        (p,) = self.arguments
        yield Requirement(p > 0, "a geometric draw needs p above {}", p)

    def span(self, chance: float) -> tuple[Numbers, Numbers]:
        (p,) = self.arguments
        with np.errstate(divide="ignore", over="ignore"):
            return np.ones(len(p)), np.floor(math.log(chance) / np.log1p(-p)) + 1

    def chance_of(self, cases: Ints, values: Numbers) -> Numbers:
        p = self.arguments[0].take(cases)
        return (1 - p) ** (values - 1) * p


class NegativeBinomial(Endless):
    """The failures before the n-th success."""

    signature: ClassVar = {"n": Argument.POSITIVE, "p": Argument.PROBABILITY}

    def requirements(self) -> Iterator[Requirement]:
        _, p = self.arguments
        yield Requirement(p > 0, "a negative binomial draw needs p above {}", p)

    def span(self, chance: float) -> tuple[Numbers, Numbers]:
        from scipy.special import betainc

        n, p = self.arguments
        counts: Numbers = np.ones(len(n))
        while True:
            chance_of_more = betainc(counts, n, 1 - p)
            too_few = (chance_of_more >= chance) & (counts < limits.WHOLE_NUMBER)
            if not too_few.any():
                return np.zeros(len(n)), counts - 1
            counts = np.where(too_few, np.ceil(1.1 * counts), counts)

    def chance_of(self, cases: Ints, values: Numbers) -> Numbers:
        n, p = (argument.take(cases) for argument in self.arguments)
        k = values.astype(np.int64)
        log_ways = log_rising(n, k) - log_factorials(k.max()).take(k)
        chances: Numbers = np.exp(log_ways + n * np.log(p) + log_power(1 - p, k))
        return chances


class Rounded(Endless):
    """A continuous draw, taken to the nearest whole number."""

    value_count: float = 0  # in all the cases together, once that is known

    def follow(self, low: Numbers, high: Numbers) -> None:
        super().follow(low, high)
        self.value_count = self.counts().sum()

    @abstractmethod
    def quantiles(self, chance: float) -> tuple[Numbers, Numbers]:
        """For each case, the points below which and above which this chance lies."""

    @abstractmethod
    def tails(self, cases: Ints, x: Numbers) -> tuple[Numbers, Numbers]:
        """The chances of falling below x, and above it."""

    def span(self, chance: float) -> tuple[Numbers, Numbers]:
        low, high = self.quantiles(chance)
        return np.ceil(low - 0.5), np.floor(high + 0.5)

    def requirements(self) -> Iterator[Requirement]:
        middle, _ = self.span(0.5)
        is_in_range = np.abs(middle) <= limits.WHOLE_NUMBER
        yield Requirement(is_in_range, "a draw of {} is past the limit", middle)

    def chance_of(self, cases: Ints, values: Numbers) -> Numbers:
        return self.chance_between(cases, values - 0.5, values + 0.5)

    def chance_between(self, cases: Ints, start: Numbers, end: Numbers) -> Numbers:
        below_start, above_start = self.tails(cases, start)
        below_end, above_end = self.tails(cases, end)
        # The difference of two small chances keeps its digits, and that of two near 1 does not.
        chance = np.where(below_end < above_start, below_end - below_start, above_start - above_end)
        return np.maximum(chance, 0)


class RoundedNormal(Rounded):
    signature: ClassVar = {"mean": Argument.NUMBER, "sd": Argument.NUMBER}
    least = -math.inf

    def requirements(self) -> Iterator[Requirement]:
        _, sd = self.arguments
        yield Requirement(sd >= 0, "sd cannot be negative, but is {}", sd)
        yield from super().requirements()

    def quantiles(self, chance: float) -> tuple[Numbers, Numbers]:
        mean, sd = self.arguments
        reach = -NormalDist().inv_cdf(chance) * sd
        return mean - reach, mean + reach

    def tails(self, cases: Ints, x: Numbers) -> tuple[Numbers, Numbers]:
        mean, sd = (argument.take(cases) for argument in self.arguments)
        with np.errstate(all="ignore"):  # an sd of 0 is the limit of small ones
            z = np.where(x == mean, 0, (x - mean) / sd)
        if 2 * self.value_count >= WORTH_IMPORTING_SCIPY:
            from scipy.special import ndtr

            farther = ndtr(-np.abs(z))
        else:
            farther = np.fromiter(map(math.erfc, (np.abs(z) / math.sqrt(2)).tolist()), float) / 2
        return np.where(z < 0, farther, 1 - farther), np.where(z < 0, 1 - farther, farther)


class RoundedLognormal(RoundedNormal):
    """Its logarithm is normal."""

    signature: ClassVar = {"mu": Argument.NUMBER, "sigma": Argument.NUMBER}
    least = 0

    def quantiles(self, chance: float) -> tuple[Numbers, Numbers]:
        _, high = super().quantiles(chance)
        return np.full(len(high), 0.5), np.exp(np.minimum(high, LARGEST_LOGARITHM))

    def tails(self, cases: Ints, x: Numbers) -> tuple[Numbers, Numbers]:
        return super().tails(cases, np.log(x, out=np.full(len(x), -np.inf), where=x > 0))


class RoundedGamma(Rounded):
    signature: ClassVar = {"shape": Argument.POSITIVE, "scale": Argument.POSITIVE}

    def quantiles(self, chance: float) -> tuple[Numbers, Numbers]:
        from scipy.special import gammainccinv

        shape, scale = self.arguments
        return np.full(len(shape), 0.5), scale * gammainccinv(shape, chance)

    def tails(self, cases: Ints, x: Numbers) -> tuple[Numbers, Numbers]:
        from scipy.special import gammainc, gammaincc

        shape, scale = (argument.take(cases) for argument in self.arguments)
        with np.errstate(over="ignore"):
            x = np.maximum(x, 0) / scale
        return gammainc(shape, x), gammaincc(shape, x)
