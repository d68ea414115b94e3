"""What it takes for an answer to be right."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Protocol

from mdpsolve.arrays import Bools, Number, Numbers
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answers.sheet import Answer, Question, TypedActions, TypedNumber

# Relative error that floats may put into a key, or into a number copied at full precision.
NOISE = 1e-12


class Key(Protocol):
    """The numbers that answers are set beside."""

    @property
    def model(self) -> Model: ...
    @property
    def values(self) -> Numbers: ...
    @property
    def q(self) -> Numbers: ...
    @property
    def tied(self) -> Bools:
        """The pairs that are best in their states."""

    @property
    def error_bound(self) -> float: ...


@dataclass(frozen=True, eq=False)
class FixedKey:
    model: Model
    values: Numbers
    q: Numbers
    tied: Bools
    error_bound: float = 0


def expected_number(key: Key, question: Question) -> Number:
    number: Number
    if question.action is None:
        number = key.values[question.state]
    else:
        number = key.q[key.model.find_pair(question.state, question.action)]
    return number


def best_pairs_of(key: Key, state: int) -> list[int]:
    return [pair for pair in key.model.pairs(state) if key.tied[pair]]


class Strictness(NamedTuple):
    tolerance: Number | None = None  # in place of the rule of the decimals typed
    leeway: float = 0  # doubt about the key, where it was computed from rounded answers

    def is_right(self, key: Key, question: Question, answer: Answer) -> bool:
        if isinstance(answer, TypedActions):
            best = {key.model.action[pair] for pair in best_pairs_of(key, question.state)}
            return set(answer.actions) <= best
        return self.fits(answer, expected_number(key, question), key.error_bound)

    def fits(self, typed: TypedNumber, truth: Number, error_bound: float = 0) -> bool:
        """Whether this is the truth rounded to the decimals typed, or cut where enough are left."""
        given, true, doubt = float(typed.value), float(truth), self.leeway + error_bound
        if not (math.isfinite(given) and math.isfinite(true)):
            return given == true
        gap, noise = abs(given - true), NOISE * max(abs(true), typed.unit)
        if self.tolerance is not None:
            return gap <= float(self.tolerance) + noise + doubt
        if isinstance(truth, Fraction) and not typed.unit and not doubt:
            return bool(typed.value == truth)
        if gap <= typed.unit / 2 + noise + doubt:
            return True
        may_cut = typed.unit <= 0.01 or significant_digits(typed) >= 2
        is_towards_zero = given * true >= 0 and abs(given) <= abs(true)
        return may_cut and is_towards_zero and gap < typed.unit - noise + doubt


def significant_digits(typed: TypedNumber) -> int:
    """Those before any exponent, from the first that is not 0."""
    digits = re.sub("[^0-9]", "", typed.text.lower().partition("e")[0])
    return len(digits.lstrip("0"))
