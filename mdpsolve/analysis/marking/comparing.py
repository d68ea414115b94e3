"""What it takes for an answer to be right."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Protocol, cast

from mdpsolve.arrays import Bools, Number, Numbers
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answers.blanks import Answer, Blank, Kind, TypedActions, TypedNumber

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


def expected_number(key: Key, blank: Blank) -> Number:
    """A transition that was never seen has a probability of 0, and a reward of 0."""
    model, number = key.model, key.values[blank.state]
    if blank.kind is Kind.Q and blank.action is not None:
        number = key.q[model.find_pair(blank.state, blank.action)]
    elif blank.action is not None:
        outcomes = model.outcomes(model.find_pair(blank.state, blank.action))
        numbers = model.rewards_by_outcome() if blank.kind is Kind.REWARD else model.probability
        seen = (numbers[each] for each in outcomes if model.successor[each] == blank.next_state)
        number = next(seen, model.number(0))
    return cast(Number, number)


def best_pairs_of(key: Key, state: int) -> list[int]:
    return [pair for pair in key.model.pairs(state) if key.tied[pair]]


class Strictness(NamedTuple):
    tolerance: Number | None = None  # in place of the rule of the decimals typed
    leeway: float = 0  # doubt about the key, where it was computed from rounded answers

    def is_right(self, key: Key, blank: Blank, answer: Answer) -> bool:
        if isinstance(answer, TypedActions):
            best = {key.model.action[pair] for pair in best_pairs_of(key, blank.state)}
            return set(answer.actions) <= best
        readings = [answer]
        if answer.in_thousands is not None and answer.in_thousands != answer.value:
            readings.append(TypedNumber(answer.text, answer.in_thousands, unit=1))
        truth = expected_number(key, blank)
        return any(self.fits(each, truth, key.error_bound) for each in readings)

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
