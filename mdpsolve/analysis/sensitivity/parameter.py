"""One parameter of a model, and the model at other values of it."""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from mdpsolve.analysis.repairs import checked
from mdpsolve.analysis.sensitivity.variants import Variants, blaming
from mdpsolve.arrays import Number
from mdpsolve.errors import InputError, keyword
from mdpsolve.model.model import Model
from mdpsolve.solvers.answer import require_observed

CHANCES = ("gamma", "p_heads", "slip")


class Parameter:
    def __init__(self, model: Model, name: str | None, average: bool = False) -> None:
        require_observed(model)
        self.model, self.average, self.variants = model, average, Variants(model)
        problem = self.variants.problem
        self.name = name or (problem.reward_parameter() if problem else "r")
        self.variants.require_name(self.name)
        self.linear = bool(problem and problem.is_reward(self.name) and not model.horizon)
        self.own_value = problem.value(self.name) if problem else None
        self.is_gamma = self.variants.is_discount(self.name)
        # What the reader has had to repair, at any value that the model was compiled for.
        self.rescales, self.cuts_tails = False, False
        self._note_repairs(model)
        if average and model.horizon:
            raise InputError("a problem with a horizon has no long-run average")
        if average and self.is_gamma:
            raise InputError("gamma plays no part in the long-run average")

    def model_at(self, value: Fraction, exact: bool | None = None) -> Model:
        self._note_repairs(model := self.variants.at({self.name: value}, exact))
        return model

    def _note_repairs(self, model: Model) -> None:
        self.rescales |= bool(model.rescaled)
        self.cuts_tails |= bool(model.cut_tail or model.hidden_threshold)

    def judge_repairs(self, places: Iterable[Number]) -> None:
        """Refuse as `solve` would at these values, if the reader has had to repair anything."""
        for place in map(Fraction, places) if self.rescales or self.cuts_tails else ():
            with blaming({self.name: place}):
                checked(self.model_at(place, exact=False), average=self.average)

    def comparable_at(self, value: Fraction, exact: bool = False) -> Model:
        """A model inside a range, whose policies can be set beside the others.

        For the long-run average, it has no discount.
        """
        try:
            model = self.model_at(value, exact)
        except InputError as error:
            if error.place and error.place.line:  # otherwise the place names the value
                error.advice = (
                    f"this is with {self.name} = {float(value):.6g}: keep the range from "
                    f"{keyword('low')} to {keyword('high')} where the problem is valid"
                )
            raise
        if have_same_pairs(model, self.model):
            return model.changed(gamma=Fraction(1)) if self.average else model
        raise InputError(
            f"{self.name} changes the states or actions, so its policies cannot be compared",
            f"ask for one solution a point, with {keyword('at')} or {keyword('step')}",
        )

    def require_valid_ends(self, low: Fraction, high: Fraction) -> None:
        """The very ends may be invalid, as 0 is for 1/p, but nothing inside them."""
        for end, other in ((low, high), (high, low)):
            inside = end + (other - end) / 1_000_000_007
            try:
                self.comparable_at(inside)
            except InputError:
                whole = Fraction(math.ceil(low))
                accepted = [self._accepts(whole + Fraction(k, 1009)) for k in (0, 505, 1009)]
                if accepted == [True, False, True]:
                    raise InputError(
                        f"{self.name} takes whole numbers only, so there are no thresholds "
                        "between them",
                        f"add {keyword('step')} 1, for one solution at each",
                    ) from None
                self.comparable_at(end)  # if this fails too, its numbers are the user's own
                raise

    def _accepts(self, value: Fraction) -> bool:
        try:
            self.model_at(value)
        except InputError:
            return False
        return True

    def require_chance(self) -> None:
        """Only a chance has a range of its own: the problem takes 0 to 1, and nothing outside."""
        if self.name in CHANCES:
            return
        accepted = [self._accepts(Fraction(each, 100)) for each in (-1, 1, 99, 101)]
        if accepted != [False, True, True, False]:
            raise InputError(
                f"the changes with {self.name} must be searched for, which needs a range",
                f"give {keyword('low')} and {keyword('high')}, or points with {keyword('at')}",
            )


def have_same_pairs(model: Model, other: Model) -> bool:
    return (
        np.array_equal(model.first_pair, other.first_pair)
        and np.array_equal(model.action, other.action)
        and (model.states is other.states or list(model.states) == list(other.states))
    )
