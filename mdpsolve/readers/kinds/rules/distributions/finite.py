"""Distributions with finitely many values, whose probabilities can be fractions."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, as_numbers, numbers
from mdpsolve.model.validation import may_rescale
from mdpsolve.readers.expressions.tables import Table
from mdpsolve.readers.kinds.rules.distributions.base import (
    Argument,
    Distribution,
    Requirement,
    log_factorials,
    log_power,
    log_rising,
)


class Bernoulli(Distribution):
    """As a binomial is, it is given 1 - p after its arguments."""

    signature: ClassVar = {"p": Argument.PROBABILITY}

    def counts(self) -> Numbers:
        return np.full(len(self.arguments[0]), 2.0)

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        p, q = self.arguments
        return as_numbers(k, self.exact), np.where(k, p[cases], q[cases])


class Successes(Distribution):
    """How many of n trials succeed."""

    @staticmethod
    @abstractmethod
    def exact_chance(successes: int, failures: int, *others: Fraction) -> Fraction:
        """Of one sequence of trials. `others` are the arguments after n."""

    @staticmethod
    @abstractmethod
    def log_chance(successes: Ints, failures: Ints, *others: Numbers) -> Numbers:
        """The same in floats."""

    def requirements(self) -> Iterator[Requirement]:
        n = self.arguments[0]
        yield Requirement(n >= 0, "n cannot be negative, but is {}", n)
        if self.exact:
            cause = (
                f"n = {{}} is past the limit of {limits.EXACT_BINOMIAL_TRIALS} for exact arithmetic"
            )
            yield Requirement(n <= limits.EXACT_BINOMIAL_TRIALS, cause, n)

    def counts(self) -> Numbers:
        return self.arguments[0] + 1

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        n = self.arguments[0][cases].astype(np.int64)
        others = [argument[cases] for argument in self.arguments[1:]]
        if self.exact:
            ways = numbers(map(math.comb, n.tolist(), k.tolist()), True)
            each = numbers(map(self.exact_chance, k.tolist(), (n - k).tolist(), *others), True)
            return as_numbers(k, True), ways * each
        logs = log_factorials(n.max())
        log_ways = logs[n] - logs[k] - logs[n - k]
        return k.astype(float), np.exp(log_ways + self.log_chance(k, n - k, *others))


class Binomial(Successes):
    signature: ClassVar = {"n": Argument.WHOLE, "p": Argument.PROBABILITY}

    @staticmethod
    def exact_chance(successes: int, failures: int, *others: Fraction) -> Fraction:
        p, q = others
        return p**successes * q**failures

    @staticmethod
    def log_chance(successes: Ints, failures: Ints, *others: Numbers) -> Numbers:
        p, q = others
        return log_power(p, successes) + log_power(q, failures)


class BetaBinomial(Successes):
    signature: ClassVar = {"n": Argument.WHOLE, "a": Argument.POSITIVE, "b": Argument.POSITIVE}

    @staticmethod
    def exact_chance(successes: int, failures: int, *others: Fraction) -> Fraction:
        a, b = others
        return _rising(a, successes) * _rising(b, failures) / _rising(a + b, successes + failures)

    @staticmethod
    def log_chance(successes: Ints, failures: Ints, *others: Numbers) -> Numbers:
        a, b = others
        trials = successes + failures
        return log_rising(a, successes) + log_rising(b, failures) - log_rising(a + b, trials)


@lru_cache(maxsize=4 * limits.EXACT_BINOMIAL_TRIALS)
def _rising(start: Fraction, count: int) -> Fraction:
    top, bottom = start.as_integer_ratio()
    return Fraction(math.prod(range(top, top + count * bottom, bottom)), bottom**count)


class Uniform(Distribution):
    signature: ClassVar = {"low": Argument.WHOLE, "high": Argument.WHOLE}
    least = -math.inf

    def requirements(self) -> Iterator[Requirement]:
        low, high = self.arguments
        yield Requirement(low <= high, "this draw's low end {} is above its high end", low)

    def counts(self) -> Numbers:
        low, high = self.arguments
        return high - low + 1

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        return self.arguments[0][cases] + as_numbers(k, self.exact), 1 / self.counts()[cases]


class Weighted(Uniform):
    """The whole numbers of a range, which `weigh` turns into values and their weights."""

    def __init__(
        self, arguments: list[Numbers], weigh: Callable[[Ints, Numbers], tuple[Numbers, Numbers]]
    ) -> None:
        super().__init__(arguments)
        self.weigh = weigh

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        return self.weigh(cases, self.arguments[0][cases] + as_numbers(k, self.exact))


class Typed(Distribution):
    """Probabilities that someone wrote out, which may miss a sum of 1 by a little."""

    least = -math.inf

    @property
    @abstractmethod
    def totals(self) -> Numbers: ...

    @abstractmethod
    def may_rescale(self) -> Bools:
        """The cases whose sum is near enough to 1."""

    def excess(self) -> Numbers | None:
        excess = (self.totals - 1).astype(float)
        excess[np.abs(excess) <= 2 * self.counts() * EPSILON] = 0
        return excess if excess.any() else None

    def requirements(self) -> Iterator[Requirement]:
        cause = "the probabilities of this draw sum to {}, not 1"
        yield Requirement(self.may_rescale(), cause, self.totals)


class Listed(Typed):
    """Values with their probabilities. The two arguments repeat, once for each value."""

    signature: ClassVar = {"value": Argument.NUMBER, "probability": Argument.PROBABILITY}

    @cached_property
    def totals(self) -> Numbers:
        totals: Numbers = np.sum(self.arguments[1::2], axis=0)
        return totals

    def may_rescale(self) -> Bools:
        chances = np.column_stack(self.arguments[1::2])
        return may_rescale(chances.ravel(), np.arange(0, chances.size + 1, chances.shape[1]))

    def counts(self) -> Numbers:
        return np.full(len(self.arguments[0]), len(self.arguments) / 2)

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        columns = np.array(self.arguments)
        return columns[2 * k, cases], columns[2 * k + 1, cases]


class Remainder(Listed):
    """The last entry of a multinomial, which is certain. It is here that the chances are checked.

    The arguments are as for `Listed`, with the same value for each chance.
    """

    def counts(self) -> Numbers:
        return np.ones(len(self.arguments[0]))

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        return self.arguments[0].take(cases), self.totals.take(cases)


class Choice(Typed):
    """The keys of a table's row, which holds their probabilities. The argument is its number."""

    signature: ClassVar = {"row": Argument.NUMBER}

    def __init__(self, arguments: list[Numbers], table: Table) -> None:
        super().__init__(arguments)
        self.rows, self.level = arguments[0].astype(np.int64), table.levels[-1]
        self.chances = table.values.at(np.arange(len(table.values)), self.exact)

    def _by_case(self, operation: np.ufunc) -> Numbers:
        by_row: Numbers = operation.reduceat(self.chances, self.level.first_entry[:-1])
        return by_row.take(self.rows)

    @cached_property
    def totals(self) -> Numbers:
        return self._by_case(np.add)

    def may_rescale(self) -> Bools:
        return may_rescale(self.chances, self.level.first_entry).take(self.rows)

    def requirements(self) -> Iterator[Requirement]:
        least = self._by_case(np.minimum)
        yield Requirement(least >= 0, "a probability must be between 0 and 1, but is {}", least)
        yield from super().requirements()

    def counts(self) -> Numbers:
        return np.diff(self.level.first_entry).take(self.rows).astype(float)

    def at(self, cases: Ints, k: Ints) -> tuple[Numbers, Numbers]:
        level = self.level
        entries = level.first_entry.take(self.rows.take(cases)) + k
        keys = level.keys.at(level.key_of_entry.take(entries), self.exact)
        return keys, self.chances.take(entries)
