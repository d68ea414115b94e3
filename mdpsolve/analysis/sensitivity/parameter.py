"""One parameter of a model, and the model at other values of it."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mdpsolve.analysis.repairs import checked
from mdpsolve.errors import InputError, keyword
from mdpsolve.model.model import Model
from mdpsolve.model.validation import checked_gamma
from mdpsolve.readers.problem import LoadedModel
from mdpsolve.solvers.answer import require_observed

CHANCES = ("gamma", "p_heads", "slip")


class Parameter:
    def __init__(self, model: Model, name: str | None, average: bool = False) -> None:
        require_observed(model)
        self.model, self.average = model, average
        self.problem = model.problem if isinstance(model, LoadedModel) else None
        if self.problem is not None:
            self.name = name or self.problem.reward_parameter()
            self.linear = self.problem.is_reward(self.name) and not model.horizon
            self.own_value = self.problem.value(self.name)
        elif name == "gamma":
            self.name, self.linear, self.own_value = name, False, None
        else:
            raise InputError(
                "only a model loaded from a file or a dict has parameters to sweep",
                "any model takes parameter='gamma'",
            )
        self.is_gamma = self.name == "gamma" and self.own_value is None
        if average and model.horizon:
            raise InputError("a problem with a horizon has no long-run average")
        if average and self.is_gamma:
            raise InputError("gamma plays no part in the long-run average")

    def model_at(self, value: Fraction, exact: bool | None = None) -> Model:
        """On the same engine and, by default, in the same kind of number."""
        exact = self.model.exact if exact is None else exact
        if self.is_gamma and 0 <= value <= 1 and exact == self.model.exact:
            return self.model.changed(gamma=value)
        if self.problem is None:
            model = self.model.as_fractions() if exact else self.model.as_floats()
            return model.changed(gamma=checked_gamma(value))
        return replace(self.problem.compile({self.name: value}, exact), engine=self.model.engine)

    def checked_at(self, value: Fraction, exact: bool | None = None) -> Model:
        """The model at a point, once the reader's repairs are known not to matter there."""
        model = self.model_at(value, exact)
        try:
            return checked(model, average=self.average)
        except InputError as error:
            error.cause = f"with {self.name} = {float(value):.9g}, {error.cause}"
            raise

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
