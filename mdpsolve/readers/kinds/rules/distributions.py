"""The distributions that a step can draw from. Each argument is a column, with a row per case."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, numbers
from mdpsolve.model.validation import SUM_TOLERANCE

# An endless tail is cut where all that is left is below the rounding of a probability.
NEGLIGIBLE = 1e-17
# Exact binomial probabilities have hundreds of digits by then.
EXACT_BINOMIAL_TRIALS = 500


class Domain(Enum):
    NUMBER = auto()
    WHOLE = auto()
    PROBABILITY = auto()


class Requirement(NamedTuple):
    holds: Bools
    cause: str  # with a {} for the offending value
    values: Numbers


def as_numbers(integers: Ints, exact: bool) -> Numbers:
    return numbers(integers.tolist(), True) if exact else integers.astype(float)


class Distribution(ABC):
    signature: ClassVar[dict[str, Domain]]
    endless: ClassVar[bool] = False

    def __init__(self, arguments: list[Numbers]) -> None:
        self.arguments = arguments
        self.exact = bool(arguments[0].dtype == object)

    def requirements(self) -> Iterator[Requirement]:
        """What the arguments must satisfy, besides their domains."""
        return iter(())

    def excess(self) -> Numbers | None:
        """By how much each case's probabilities, as typed, sum to over 1. None if none miss it."""
        return None

    @abstractmethod
    def counts(self) -> Numbers:
        """How many values each case can take."""

    @abstractmethod
    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        """The k-th value of each of these cases, counting from 0, and its probability."""


class Poisson(Distribution):
    signature: ClassVar = {"mean": Domain.NUMBER}
    endless = True

    def requirements(self) -> Iterator[Requirement]:
        (mean,) = self.arguments
        yield Requirement(mean >= 0, "a mean cannot be negative, but is {}", mean)

    def counts(self) -> Numbers:
        (mean,) = self.arguments
        counts: Numbers = np.ceil(mean + 9 * np.sqrt(mean) + 12)
        return counts

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        mean = self.arguments[0][cases]
        chance = np.exp(_log_power(mean, k) - mean - _log_factorials(k.max())[k])
        chance[(k > mean + 1) & (chance < NEGLIGIBLE)] = 0
        return k.astype(float), chance


class Binomial(Distribution):
    signature: ClassVar = {"n": Domain.WHOLE, "p": Domain.PROBABILITY}

    def requirements(self) -> Iterator[Requirement]:
        n, _ = self.arguments
        yield Requirement(n >= 0, "n cannot be negative, but is {}", n)
        if self.exact:
            cause = f"n = {{}} is past the limit of {EXACT_BINOMIAL_TRIALS} for exact arithmetic"
            yield Requirement(n <= EXACT_BINOMIAL_TRIALS, cause, n)

    def counts(self) -> Numbers:
        return self.arguments[0] + 1

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        n, p = self.arguments[0][cases].astype(np.int64), self.arguments[1][cases]
        if self.exact:
            terms = zip(n.tolist(), k.tolist(), p, strict=True)
            chance = numbers(
                (math.comb(m, j) * x**j * (1 - x) ** (m - j) for m, j, x in terms), True
            )
        else:
            logs = _log_factorials(n.max())
            log_ways = logs[n] - logs[k] - logs[n - k]
            chance = np.exp(log_ways + _log_power(p, k) + _log_power(1 - p, n - k))
        return as_numbers(k, self.exact), chance


class Bernoulli(Distribution):
    signature: ClassVar = {"p": Domain.PROBABILITY}

    def counts(self) -> Numbers:
        return np.full(len(self.arguments[0]), 2.0)

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        p = self.arguments[0][cases]
        return as_numbers(k, self.exact), np.where(k, p, 1 - p)


class Geometric(Distribution):
    signature: ClassVar = {"p": Domain.PROBABILITY}
    endless = True

    def requirements(self) -> Iterator[Requirement]:
        (p,) = self.arguments
        yield Requirement(p > 0, "a geometric draw needs p above {}", p)

    def counts(self) -> Numbers:
        with np.errstate(divide="ignore"):
            counts: Numbers = np.floor(math.log(NEGLIGIBLE) / np.log1p(-self.arguments[0])) + 1
        return counts

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        p = self.arguments[0][cases]
        is_last = k + 1 == self.counts()[cases]  # which stands for the whole tail
        return as_numbers(k + 1, self.exact), (1 - p) ** k * np.where(is_last, 1, p)


class Uniform(Distribution):
    signature: ClassVar = {"low": Domain.WHOLE, "high": Domain.WHOLE}

    def requirements(self) -> Iterator[Requirement]:
        low, high = self.arguments
        yield Requirement(low <= high, "uniform's low end {} is above its high end", low)

    def counts(self) -> Numbers:
        low, high = self.arguments
        return high - low + 1

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        return self.arguments[0][cases] + as_numbers(k, self.exact), 1 / self.counts()[cases]


class Listed(Distribution):
    """Values with their probabilities. The two arguments repeat, once for each value."""

    signature: ClassVar = {"value": Domain.NUMBER, "probability": Domain.PROBABILITY}

    @cached_property
    def totals(self) -> Numbers:
        totals: Numbers = np.sum(self.arguments[1::2], axis=0)
        return totals

    def excess(self) -> Numbers | None:
        excess = (self.totals - 1).astype(float)
        excess[np.abs(excess) <= len(self.arguments) * EPSILON] = 0
        return excess if excess.any() else None

    def requirements(self) -> Iterator[Requirement]:
        totals = self.totals
        cause = "the probabilities of this draw sum to {}, not 1"
        yield Requirement(np.abs(totals - 1) <= SUM_TOLERANCE, cause, totals)

    def counts(self) -> Numbers:
        return np.full(len(self.arguments[0]), len(self.arguments) / 2)

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        columns = np.array(self.arguments)
        return columns[2 * k, cases], columns[2 * k + 1, cases]


BY_NAME: dict[str, type[Distribution]] = {
    "poisson": Poisson,
    "binomial": Binomial,
    "bernoulli": Bernoulli,
    "geometric": Geometric,
    "uniform": Uniform,
}


def _log_factorials(most: int) -> Numbers:
    return np.array([math.lgamma(n + 1) for n in range(most + 1)])


def _log_power(base: Numbers, exponent: Ints) -> Numbers:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(exponent == 0, 0, exponent * np.log(base))
