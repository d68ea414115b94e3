"""A student's answers, and what it takes for one to be right."""

from fractions import Fraction
from typing import NamedTuple

from mdpsolve.arrays import Number


class Answer(NamedTuple):
    """A number as it was typed or, with `actions`, an arrow."""

    text: str
    value: Number = 0
    unit: float = 0  # of the last decimal typed; 0 for a fraction
    actions: tuple[int, ...] = ()

    def fits(self, truth: Number, leeway: float = 0) -> bool:
        """Whether this is the true value, rounded or cut. `leeway` is doubt about the truth."""
        given, true = float(self.value), float(truth)
        if not abs(given - true) < float("inf"):
            return given == true
        if isinstance(truth, Fraction) and not self.unit and not leeway:
            return bool(self.value == truth)
        noise = 1e-12 * max(abs(true), self.unit)
        if abs(given - true) <= self.unit / 2 + noise + leeway:
            return True
        return given * true >= 0 and 0 <= abs(true) - abs(given) < self.unit - noise + leeway


class Sheet(NamedTuple):
    """The answers for U_k or, where k is None, for the solution."""

    k: int | None
    answers: dict[int, Answer]
