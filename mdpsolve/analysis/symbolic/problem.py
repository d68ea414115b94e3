"""A problem's numbers as ratios of polynomials in one symbol x.

The text of the file bounds their degrees and gives their denominators. The numerators then follow
from compiling the problem in fractions at a few values of x, so sympy never reads the user's text.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from sympy import QQ
from sympy.polys.fields import field

from mdpsolve import limits, progress
from mdpsolve.analysis.sensitivity.dependence.forms import Form, NotRational
from mdpsolve.analysis.sensitivity.dependence.of_problem import form_of
from mdpsolve.analysis.sensitivity.dependence.samples import aligned
from mdpsolve.analysis.sensitivity.parameter import Parameter, have_same_pairs
from mdpsolve.arrays import Numbers
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.policy import OPTIMAL, Policy
from mdpsolve.readers.problem import LoadedModel

INSTEAD = "for numbers at several values, use sweep-r --at"
# The places at which the problem is compiled lie this far apart, on one side of its own value.
SPACINGS = (Fraction(1, 1009), Fraction(-1, 1009), Fraction(1, 10**9), Fraction(-1, 10**9))

# Ratios of polynomials in x, which sympy keeps in lowest terms. It gives them no type.
RATIOS, X = field("x", QQ)
Ratio: TypeAlias = Any


def value_at(ratio: Ratio, x: Fraction) -> Fraction | None:
    """None at a pole."""
    top, bottom = (as_fraction(part(QQ(x))) for part in (ratio.numer, ratio.denom))
    return top / bottom if bottom else None


def as_fraction(number: Any) -> Fraction:
    """From one of sympy's rational numbers."""
    return Fraction(int(number.numerator), int(number.denominator))


def degree_of(ratio: Ratio) -> int:
    return int(max(ratio.numer.degree(), ratio.denom.degree(), 0))


def require_degree(degree: float) -> None:
    limits.require(degree, limits.SYMBOLIC_DEGREE, "as the degree of the closed forms", INSTEAD)


class SymbolicProblem:
    """The layout of `shape`, with a Ratio for gamma and for each chance and reward."""

    def __init__(self, model: LoadedModel, name: str) -> None:
        self.model = model
        self._parameter = Parameter(
            model, model.problem.reward_parameter() if name == "r" else name
        )
        self._form = self._read_form()
        self.places, self._models = self._compiled_near_its_value()
        samples = aligned(self._models)
        self.shape = samples.shape
        (self.gamma,) = self._through(samples.gamma[:, None])
        self.probability = self._through(samples.probability)
        self.reward = self._through(model.sign * samples.reward)
        self.initial_values = self._through(model.sign * samples.initial_values)

    def model_at(self, x: Fraction) -> Model:
        return self._parameter.model_at(x, exact=True)

    def policy_in(self, model: Model, policy: Policy) -> Policy:
        """Only a policy that the file names can depend on a parameter."""
        named = self.model.policies.get(policy.name, OPTIMAL)
        return policy if named is OPTIMAL else model.policies[policy.name]

    def weights(self, policy: Policy) -> list[Ratio]:
        """The policy's chance of each pair."""
        table = np.zeros((len(self._models), self.model.pair_count), dtype=object)
        for row, model in zip(table, self._models, strict=True):
            there = self.policy_in(model, policy)
            row[there.pairs] = there.weights(exact=True)
        return self._through(table)

    def _read_form(self) -> Form:
        name, context = self._parameter.name, self.model.problem.context
        if name in context.parameters and name not in context.in_rewards | context.elsewhere:
            raise InputError(f"nothing uses the parameter {name}, so no value depends on it")
        try:
            form = form_of(self.model, name)
        except NotRational as place:
            raise InputError(
                f"{name} enters through {place}, so the values have no closed form in it",
                "--symbolic takes gamma, or a parameter that enters chances and rewards by "
                "+ - * / alone",
            ) from None
        require_degree(form.degree)
        return form

    def _compiled_near_its_value(self) -> tuple[list[Fraction], list[Model]]:
        """Enough places to fix the numerators, and one more to confirm them."""
        name = self._parameter.name
        own = self.model.problem.value(name)
        centre = Fraction(1, 2) if own is None else own
        try:
            self.model.as_fractions()
        except InputError as error:
            error.advice = "closed forms need a problem that can be computed in fractions"
            raise
        for spacing in SPACINGS:
            places = [centre + spacing * (step + 1) for step in range(int(self._form.degree) + 2)]
            try:
                return places, [self._comparable_at(place) for place in places]
            except InputError as error:
                cause = error.cause
        raise InputError(f"{name} cannot vary freely, so the values have no closed form: {cause}")

    def _comparable_at(self, x: Fraction) -> Model:
        progress.report("finding how the problem depends on the symbol")
        model = self.model_at(x)
        if not have_same_pairs(model, self.model):
            raise InputError("it changes the states or actions")
        return model

    @cached_property
    def _denominator(self) -> Ratio:
        product = RATIOS.one
        for coefficients, power in self._form.factors.items():
            product *= sum(QQ(each) * X**k for k, each in enumerate(coefficients)) ** power
        return product

    def _through(self, table: Numbers) -> list[Ratio]:
        """The function through each column, which has a row for each place."""
        columns = list(map(tuple, table.T))
        found = {column: self._interpolated(column) for column in set(columns)}
        return [found[column] for column in columns]

    def _interpolated(self, values: Sequence[Fraction]) -> Ratio:
        """By Newton's divided differences."""
        if len(set(values)) == 1:
            return RATIOS(QQ(Fraction(values[0])))
        places = [QQ(place) for place in self.places]
        denominator = self._denominator.numer.quo_ground(self._denominator.denom.LC)
        differences = [
            QQ(Fraction(value)) * denominator(place)
            for value, place in zip(values, places, strict=True)
        ]
        for order in range(1, len(places)):
            for i in range(len(places) - 1, order - 1, -1):
                width = places[i] - places[i - order]
                differences[i] = (differences[i] - differences[i - 1]) / width
        if differences[-1]:
            raise InputError(
                f"some chances do not sum to exactly 1 as {self._parameter.name} varies",
                "write the last chance of each action as 1 minus the others",
            )
        numerator = RATIOS.ring.zero
        for difference, place in zip(differences[::-1], places[::-1], strict=True):
            numerator = numerator * (X.numer - place) + difference
        return RATIOS(numerator) / self._denominator
