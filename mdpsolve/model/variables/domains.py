"""The values that one variable can take."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import EPSILON, Ints, Numbers, as_numbers, numbers
from mdpsolve.errors import closest, listing

# Whole numbers, floats or names.
Column: TypeAlias = np.ndarray[Any, np.dtype[Any]]

LABEL_DIGITS = 6
# A float counts as a listed value if it misses it by less than this share of the gap to the next.
NEAR_ENOUGH = 1e-9
DECIMAL = r"[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]{1,2})?"


class Domain(ABC):
    """The values have positions from 0. In expressions, a name stands as a number: its code."""

    is_named = False

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def is_whole(self) -> bool:
        """Whether expressions see only whole numbers."""

    @abstractmethod
    def at(self, positions: Ints, exact: bool) -> Numbers:
        """The values at these positions, as expressions see them."""

    @abstractmethod
    def positions(self, values: Numbers) -> Ints:
        """Where each of these values stands, or -1."""

    @abstractmethod
    def labels(self, positions: Ints) -> list[str]: ...

    @abstractmethod
    def column(self, positions: Ints) -> Column:
        """The values at these positions, as people see them."""

    @abstractmethod
    def describe(self) -> str: ...

    @property
    def names(self) -> frozenset[str]:
        """None if the values are numbers."""
        return frozenset(self.labels(np.arange(len(self))) if self.is_named else ())

    def label(self, position: int) -> str:
        return self.labels(np.array([position]))[0]

    @abstractmethod
    def find(self, text: str) -> int | None:
        """The position of a value as it was typed."""

    def hint(self, text: str) -> str:
        """What may have been meant by a value that is not here, to end a sentence."""
        return ""


class WholeNumbers(Domain):
    is_whole = True

    def __init__(self, low: int, high: int) -> None:
        self.low, self.high = low, high

    def __len__(self) -> int:
        return self.high - self.low + 1

    def at(self, positions: Ints, exact: bool) -> Numbers:
        return as_numbers(self.low + positions, exact)

    def positions(self, values: Numbers) -> Ints:
        if len(values) and self.low <= values.min() and values.max() <= self.high:
            integers = values.astype(np.int64)
            if (integers == values).all():
                return integers - self.low
        if values.dtype == object:
            whole = values // 1
            found = whole == values
        else:
            whole = np.rint(values)
            found = np.abs(values - whole) <= 8 * EPSILON * np.abs(whole)
        found &= (whole >= self.low) & (whole <= self.high)
        return np.where(found, whole, self.low - 1).astype(np.int64) - self.low

    def labels(self, positions: Ints) -> list[str]:
        return list(map(str, self.column(positions).tolist()))

    def column(self, positions: Ints) -> Column:
        return self.low + positions.astype(np.int64)

    def describe(self) -> str:
        return f"{self.low}..{self.high}"

    def find(self, text: str) -> int | None:
        if re.fullmatch(r"0|-?[1-9][0-9]{0,12}", text) and self.low <= int(text) <= self.high:
            return int(text) - self.low
        return None


class ListedValues(Domain):
    """Numbers in any order, or names with their codes."""

    def __init__(
        self, values: Sequence[Fraction], labels: Sequence[str] = (), is_named: bool = False
    ) -> None:
        self.values, self.is_named = values, is_named
        self.floats = numbers(values, exact=False)
        self._given_labels = labels

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def is_whole(self) -> bool:
        return all(
            each.denominator == 1 and abs(each) <= limits.WHOLE_NUMBER for each in self.values
        )

    @cached_property
    def all_labels(self) -> Sequence[str]:
        return self._given_labels or _short_labels(self.floats.tolist())

    @cached_property
    def _fractions(self) -> Numbers:
        return numbers(self.values, exact=True)

    @cached_property
    def _position_of_label(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self.all_labels)}

    @cached_property
    def _position_of_fraction(self) -> dict[Fraction, int]:
        return {value: position for position, value in enumerate(self.values)}

    @cached_property
    def _search(self) -> tuple[Ints, Numbers, Numbers]:
        """The positions in rising order, the midpoints between those, and each value's leeway."""
        order = np.argsort(self.floats, kind="stable")
        rising = self.floats[order]
        gaps = np.diff(rising, prepend=-np.inf, append=np.inf)
        nearest_gap = np.minimum(np.minimum(gaps[:-1], gaps[1:]), np.abs(rising).max())
        leeway = np.empty(len(order))
        leeway[order] = NEAR_ENOUGH * nearest_gap + 8 * EPSILON * np.abs(rising)
        return order, rising[:-1] + gaps[1:-1] / 2, leeway

    def at(self, positions: Ints, exact: bool) -> Numbers:
        return (self._fractions if exact else self.floats).take(positions)

    def nearest(self, values: Numbers) -> Ints:
        order, midpoints, _ = self._search
        return order.take(np.searchsorted(midpoints, values.astype(float, copy=False)))

    def positions(self, values: Numbers) -> Ints:
        if values.dtype == object:
            known = self._position_of_fraction
            return np.array([known.get(value, -1) for value in values], dtype=np.int64)
        nearest = self.nearest(values)
        _, _, leeway = self._search
        found = np.abs(values - self.floats.take(nearest)) <= leeway.take(nearest)
        return np.where(found, nearest, -1)

    def labels(self, positions: Ints) -> list[str]:
        return list(map(self.all_labels.__getitem__, positions.tolist()))

    def column(self, positions: Ints) -> Column:
        if self.is_named:
            return np.array(self.all_labels).take(positions)
        floats = self.floats.take(positions)
        return floats.astype(np.int64) if self.is_whole else floats

    def describe(self) -> str:
        return listing(self.all_labels, 6)

    def find(self, text: str) -> int | None:
        if text in self._position_of_label:
            return self._position_of_label[text]
        if self.is_named or self.is_whole or not re.fullmatch(DECIMAL, text):
            return None
        value = float(text.replace(",", "."))  # another way to type it, such as 0,50 or 0.000001
        position = self._position_of_label.get(_label(value, 15))
        if position is None:
            position = int(self.positions(np.array([value]))[0])
        return position if position >= 0 else None

    def hint(self, text: str) -> str:
        if self.is_named or not re.fullmatch(DECIMAL, text):
            match = closest(text, self.all_labels)
        else:
            match = self.labels(self.nearest(np.array([float(text.replace(",", "."))])))[0]
        return f"; did you mean {match}?" if match else ""


def _label(value: float, digits: int) -> str:
    if value.is_integer() and abs(value) <= limits.WHOLE_NUMBER:
        return str(int(value))
    return f"{value:.{digits}g}"


def _short_labels(values: list[float]) -> list[str]:
    """Six significant digits, or more where two would clash."""
    labels = [_label(value, LABEL_DIGITS) for value in values]
    for digits in range(LABEL_DIGITS + 1, 18):
        uses = Counter(labels)
        if len(uses) == len(labels):
            break
        for position, label in enumerate(labels):
            if uses[label] > 1:
                labels[position] = _label(values[position], digits)
    return labels
