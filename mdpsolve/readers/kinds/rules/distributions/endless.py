"""Distributions with an endless tail, which is cut where the chances fall below `cut`."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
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


class Poisson(Distribution):
    signature: ClassVar = {"mean": Argument.NUMBER}
    endless = True

    def requirements(self) -> Iterator[Requirement]:
        (mean,) = self.arguments
        yield Requirement(mean >= 0, "a mean cannot be negative, but is {}", mean)

    def counts(self) -> Numbers:
        (mean,) = self.arguments
        depth = -math.log(self.cut)
        counts: Numbers = np.ceil(mean + np.sqrt(2 * depth * mean) + depth / 3)
        return counts

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        mean = self.arguments[0][cases]
        chance = np.exp(log_power(mean, k) - mean - log_factorials(k.max())[k])
        chance[(k > mean + 1) & (chance < self.cut)] = 0
        return k.astype(float), chance


class Geometric(Distribution):
    signature: ClassVar = {"p": Argument.PROBABILITY}
    endless = True

    def requirements(self) -> Iterator[Requirement]:
        (p,) = self.arguments
        yield Requirement(p > 0, "a geometric draw needs p above {}", p)

    def counts(self) -> Numbers:
        with np.errstate(divide="ignore", over="ignore"):
            counts: Numbers = np.floor(math.log(self.cut) / np.log1p(-self.arguments[0])) + 1
        return counts

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        p = self.arguments[0][cases]
        is_last = k + 1 == self.counts()[cases]  # which stands for the whole tail
        return k.astype(float) + 1, (1 - p) ** k * np.where(is_last, 1, p)


class NegativeBinomial(Distribution):
    """The failures before the n-th success."""

    signature: ClassVar = {"n": Argument.POSITIVE, "p": Argument.PROBABILITY}
    endless = True

    def requirements(self) -> Iterator[Requirement]:
        _, p = self.arguments
        yield Requirement(p > 0, "a negative binomial draw needs p above {}", p)

    def counts(self) -> Numbers:
        from scipy.special import betainc

        n, p = self.arguments
        counts: Numbers = np.ones(len(n))
        while True:
            chance_of_more = betainc(counts, n, 1 - p)
            too_few = (chance_of_more >= self.cut) & (counts < limits.WHOLE_NUMBER)
            if not too_few.any():
                return counts
            counts = np.where(too_few, np.ceil(1.1 * counts), counts)

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        n, p = (argument[cases] for argument in self.arguments)
        log_ways = log_rising(n, k) - log_factorials(k.max())[k]
        return k.astype(float), np.exp(log_ways + n * np.log(p) + log_power(1 - p, k))


class Rounded(Distribution):
    """A continuous draw, taken to the nearest whole number."""

    endless = True

    @abstractmethod
    def span(self) -> tuple[Numbers, Numbers]:
        """For each case, the points beyond which the tails are cut."""

    @abstractmethod
    def tails(self, cases: Ints, x: Numbers) -> tuple[Numbers, Numbers]:
        """The chances of falling below x, and above it."""

    @cached_property
    def _ends(self) -> tuple[Numbers, Numbers]:
        low, high = self.span()
        return np.ceil(low - 0.5), np.floor(high + 0.5)

    def requirements(self) -> Iterator[Requirement]:
        low, _ = self._ends
        yield Requirement(np.abs(low) <= limits.WHOLE_NUMBER, "a draw of {} is past the limit", low)

    def counts(self) -> Numbers:
        low, high = self._ends
        return high - low + 1

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        values = self._ends[0][cases] + k
        below_start, above_start = self.tails(cases, values - 0.5)
        below_end, above_end = self.tails(cases, values + 0.5)
        # The difference of two small chances keeps its digits, and that of two near 1 does not.
        chance = np.where(below_end < above_start, below_end - below_start, above_start - above_end)
        return values, np.maximum(chance, 0)


class RoundedNormal(Rounded):
    signature: ClassVar = {"mean": Argument.NUMBER, "sd": Argument.NUMBER}

    def requirements(self) -> Iterator[Requirement]:
        _, sd = self.arguments
        yield Requirement(sd >= 0, "sd cannot be negative, but is {}", sd)
        yield from super().requirements()

    def span(self) -> tuple[Numbers, Numbers]:
        from scipy.special import ndtri

        mean, sd = self.arguments
        reach = -ndtri(self.cut) * sd
        return mean - reach, mean + reach

    def tails(self, cases: Ints, x: Numbers) -> tuple[Numbers, Numbers]:
        from scipy.special import ndtr

        mean, sd = (argument[cases] for argument in self.arguments)
        with np.errstate(all="ignore"):  # an sd of 0 is the limit of small ones
            z = np.where(x == mean, 0, (x - mean) / sd)
        return ndtr(z), ndtr(-z)


class RoundedGamma(Rounded):
    signature: ClassVar = {"shape": Argument.POSITIVE, "scale": Argument.POSITIVE}

    def span(self) -> tuple[Numbers, Numbers]:
        from scipy.special import gammainccinv

        shape, scale = self.arguments
        return np.zeros(len(shape)), scale * gammainccinv(shape, self.cut)

    def tails(self, cases: Ints, x: Numbers) -> tuple[Numbers, Numbers]:
        from scipy.special import gammainc, gammaincc

        shape, scale = (argument[cases] for argument in self.arguments)
        with np.errstate(over="ignore"):
            x = np.maximum(x, 0) / scale
        return gammainc(shape, x), gammaincc(shape, x)
