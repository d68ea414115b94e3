"""The parts of a rule: what it looks at, where each line applies, and what it does there."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mdpsolve.arrays import Bools, simplest_fraction
from mdpsolve.model.columns import value_name
from mdpsolve.model.variables.domains import Column

Columns: TypeAlias = Mapping[str, Column]


class Quantity(NamedTuple):
    """A state variable, or a sum or difference of several."""

    terms: tuple[tuple[int, str], ...]  # each variable's sign and name; the first is positive

    @classmethod
    def variable(cls, name: str) -> "Quantity":
        return cls(((1, name),))

    def of(self, states: Columns) -> Column:
        total = states[self.terms[0][1]]
        for sign, name in self.terms[1:]:
            total = total + sign * states[name]
        return total

    def __str__(self) -> str:
        return _sum_text(list(self.terms))


class Condition(NamedTuple):
    """Both ends are included, and None is no end. A name is both of its own ends."""

    quantity: Quantity
    low: Any
    high: Any

    def holds(self, states: Columns) -> Bools:
        values = self.quantity.of(states)
        holds = np.ones(len(values), dtype=bool)
        if self.low is not None:
            holds &= values >= self.low
        if self.high is not None:
            holds &= values <= self.high
        return holds

    def __str__(self) -> str:
        low, high = _unrounded(self.low), _unrounded(self.high)
        if self.low == self.high:
            return f"{self.quantity} == {low}"
        if self.low is None:
            return f"{self.quantity} <= {high}"
        if self.high is None:
            return f"{self.quantity} >= {low}"
        return f"{low} <= {self.quantity} <= {high}"


class Formula(NamedTuple):
    """An action variable's value: constant + slope * quantity."""

    constant: Any
    slope: int = 0
    quantity: Quantity | None = None

    def of(self, states: Columns) -> Any:
        if self.quantity is None:
            return self.constant
        return self.constant + self.slope * self.quantity.of(states)

    def __str__(self) -> str:
        if self.quantity is None:
            return value_name(self.constant)
        terms = [(self.slope * sign, name) for sign, name in self.quantity.terms]
        if self.constant:
            terms.append((self.constant, ""))
        return _sum_text(sorted(terms, key=lambda term: term[0] < 0))


class Clause(NamedTuple):
    """One line of a rule."""

    conditions: tuple[Condition, ...]
    formulas: dict[str, Formula]  # for each action variable

    def holds(self, states: Columns) -> Bools:
        holds = np.ones(len(next(iter(states.values()))), dtype=bool)
        for condition in self.conditions:
            holds &= condition.holds(states)
        return holds

    def __str__(self) -> str:
        where = " and ".join(map(str, self.conditions)) or "always"
        first, *others = self.formulas.values()
        if not others and isinstance(first.constant, str):  # a named action speaks for itself
            return f"{where}: {first}"
        return f"{where}: {', '.join(f'{name} {each}' for name, each in self.formulas.items())}"


def _unrounded(value: Any) -> str:
    if isinstance(value, str):
        return repr(value)
    if not isinstance(value, float) or float(value_name(value)) == value:
        return value_name(value)
    fraction = simplest_fraction(value)
    return min(str(fraction), repr(value), key=len)


def _sum_text(terms: list[tuple[int, str]]) -> str:
    """From each term's factor and variable. A constant has no variable."""
    text = ""
    for factor, name in terms:
        if not name:
            term = str(abs(factor))
        else:
            term = name if abs(factor) == 1 else f"{abs(factor)}*{name}"
        if text:
            text += f" - {term}" if factor < 0 else f" + {term}"
        else:
            text = f"-{term}" if factor < 0 else term
    return text
