"""What all distributions share. Each argument is a column, with a row for each case."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum, auto
from typing import ClassVar, NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers


class Argument(Enum):
    NUMBER = auto()
    POSITIVE = auto()
    WHOLE = auto()
    PROBABILITY = auto()


class Requirement(NamedTuple):
    holds: Bools
    cause: str  # with a {} for the offending value
    values: Numbers
    advice: str = ""


class Distribution(ABC):
    signature: ClassVar[dict[str, Argument]]
    least: ClassVar[float] = 0  # no value is lower

    def __init__(self, arguments: list[Numbers]) -> None:
        self.arguments = arguments
        self.exact = bool(arguments[0].dtype == object)

    def requirements(self) -> Iterator[Requirement]:
        """What the arguments must satisfy, besides the signature."""
        return iter(())

    def excess(self) -> Numbers | None:
        """By how much each case's probabilities, as typed, sum to over 1. None if none miss it."""
        return None

    @abstractmethod
    def counts(self) -> Numbers:
        """How many values each case can take."""

    @abstractmethod
    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        """The k-th value of each of these cases, counting from 0, and its probability.

        Each case comes with all its values, in order. Its probabilities are rescaled afterwards.
        """


def log_factorials(most: int) -> Numbers:
    return np.array([math.lgamma(n + 1) for n in range(most + 1)])


def log_power(base: Numbers, exponent: Ints) -> Numbers:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(exponent == 0, 0, exponent * np.log(base))


def log_rising(start: Numbers, count: Ints | Numbers) -> Numbers:
    """The logarithm of start * (start + 1) * ..., with `count` factors."""
    from scipy.special import betaln, gammaln

    # A difference of two gammaln would lose its digits where `start` is large.
    factors = np.maximum(count, 1)
    return np.where(count == 0, 0, gammaln(factors) - betaln(start, factors))
