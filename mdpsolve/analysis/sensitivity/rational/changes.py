"""The intervals of a parameter in which the model is a rational function.

The file is compiled at a few values, as many as fix those functions. Small models are then walked
in exact arithmetic. Larger ones are walked in floats, and again exactly, if that can be afforded,
when rounding left a doubt.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.analysis.sensitivity.intervals import Joiner, Method, loses_over_long_runs
from mdpsolve.analysis.sensitivity.rational import chebyshev, exact
from mdpsolve.analysis.sensitivity.rational.core import Core, core_of
from mdpsolve.analysis.sensitivity.rational.dependence.forms import Form
from mdpsolve.analysis.sensitivity.rational.expansion import Arithmetic, Unsuited
from mdpsolve.analysis.sensitivity.rational.samples import aligned
from mdpsolve.analysis.sensitivity.rational.taylor import TaylorArithmetic
from mdpsolve.analysis.sensitivity.rational.walk import Step, walk
from mdpsolve.analysis.sensitivity.results import Interval
from mdpsolve.errors import InputError, listing
from mdpsolve.model.model import Model
from mdpsolve.solvers.optimum.optimum import optimum

# Estimated microseconds that exact arithmetic may take: at first, and if floats leave a doubt.
QUICK_BUDGET = 400_000
PATIENT_BUDGET = 20_000_000
# What it costs to compile one transition in fractions.
MICROSECONDS_TO_COMPILE = 30
# A threshold is moved to a round number by at most this share of the range.
MOST_ROUNDING = Fraction(1, 10**12)
# A walk in floats is set beside the sound solver at these shares of the range.
CHECKED_PLACES = [Fraction(k, 37) for k in (3, 13, 24, 34)]


class Found(NamedTuple):
    intervals: list[Interval]
    near_misses: Sequence[float] = ()  # where an interval could hide below rounding
    skipped: Sequence[float] = ()  # where floats could tell nothing

    def notes(self, name: str) -> list[str]:
        def near(places: Sequence[float], digits: int) -> str:
            texts = dict.fromkeys(f"{place:.{digits}g}" for place in places)
            return f"Near {name} = {listing(list(texts))}"

        notes = []
        if self.near_misses:
            notes.append(
                f"{near(self.near_misses, 9)} another action comes within rounding of the best. "
                "It may be the best on a very short interval."
            )
        if self.skipped:
            notes.append(
                f"{near(self.skipped, 4)} the values are too ill-conditioned for floats, so a "
                "change there may be missed."
            )
        return notes


class Stretch(NamedTuple):
    low: Fraction
    high: Fraction
    core: Core
    arithmetic: Arithmetic


@dataclass(frozen=True)
class Changes:
    model: Model
    model_at: Callable[[Fraction, bool], Model]  # in fractions, if the flag is set
    form: Form
    low: Fraction
    high: Fraction
    average: bool

    def find(self, method: Method | None = None) -> Found:
        """Raises Unsuited if neither arithmetic can do it."""
        if not self.model.pair_count:
            nothing = np.full((self.model.horizon or 1, self.model.state_count), -1)
            return Found([Interval(float(self.low), float(self.high), nothing)])
        if method is Method.EXACT:
            return self._exactly(math.inf)
        if method is Method.FLOATS:
            return self._in_floats()
        with suppress(Unsuited):
            return self._exactly(QUICK_BUDGET)
        try:
            found = self._in_floats()
        except Unsuited:
            return self._exactly(PATIENT_BUDGET)
        if found.near_misses or found.skipped:
            with suppress(Unsuited):
                return self._exactly(PATIENT_BUDGET)
        return found

    def _exactly(self, budget: float) -> Found:
        model, low, high = self.model, self.low, self.high
        # The least that it could cost, before any time is spent on fractions.
        depth = model.horizon or model.state_count
        least = exact.microseconds(model, model.horizon, self.form.degree + 1, 2 * depth)
        compiling = (self.form.degree + 2) * model.transition_count * MICROSECONDS_TO_COMPILE
        if not compiling + least * exact.FEWEST_EXPANSIONS < budget:
            raise Unsuited
        form = exact.without_sign_changes(self.form, low, high)
        try:
            models = [self.model_at(low + t * (high - low), True) for t in exact.nodes(form)]
        except InputError:  # the model has numbers that are not fractions
            raise Unsuited from None
        core = core_of(aligned(models), self.average)
        denominators = exact.denominators(form, low, high)
        arithmetic = exact.ExactArithmetic(core.samples, form, denominators, budget)
        return self._joined([Stretch(low, high, core, arithmetic)])

    def _in_floats(self) -> Found:
        def model_at(value: Fraction) -> Model:
            return self.model_at(value, False)

        def stretches() -> Iterator[Stretch]:
            parts = chebyshev.stretches(self.model, model_at, self.form, self.low, self.high)
            for start, stop, samples in parts:
                core = core_of(samples, self.average)
                yield Stretch(start, stop, core, TaylorArithmetic(core.samples))

        found = self._joined(stretches())
        if not self.average and not self.model.horizon:
            for share in CHECKED_PLACES:
                place = self.low + share * (self.high - self.low)
                choice = next(each.choice for each in found.intervals if place <= each.high)
                if choice is not None and loses_over_long_runs(model_at(place), choice):
                    raise Unsuited
        return found

    def _joined(self, stretches: Iterable[Stretch]) -> Found:
        joiner, near_misses, skipped = Joiner(self.model), [], []
        waiting: tuple[float, Step] | None = None
        for step in (step for stretch in stretches for step in self._steps(stretch)):
            done = (step.start - self.low) / (self.high - self.low)
            progress.report("following the optimal policy", int(1000 * done), 1000)
            if step.skipped:
                skipped.append(float(step.centre))
                continue
            if step.balanced:  # raises NoAnswer, if the total then swings for ever
                optimum(self.model_at(step.centre, False))
            if step.near_miss is not None:
                near_misses.append(float(step.near_miss))
            start = self._threshold(step)
            # A step too short for floats to tell its ends apart cannot be shown.
            if waiting and start > waiting[0]:
                joiner.add(waiting[0], waiting[1].best)
            elif waiting:
                start = waiting[0]
            waiting = start, step
        if waiting is None:
            raise Unsuited
        if waiting[0] < float(self.high):
            joiner.add(waiting[0], waiting[1].best)
        return Found(joiner.intervals(float(self.low), float(self.high)), near_misses, skipped)

    def _steps(self, stretch: Stretch) -> Iterator[Step]:
        """The walk's steps, with their places as values of the parameter."""
        low, width = stretch.low, stretch.high - stretch.low
        if (place := stretch.arithmetic.invalid_place()) is not None:
            self.model_at(low + place * width, False)  # raises the file's own error
        for step in walk(stretch.core, stretch.arithmetic):
            yield step._replace(
                start=low + step.start * width,
                blur=step.blur * width,
                centre=low + step.centre * width,
                near_miss=None if step.near_miss is None else low + step.near_miss * width,
            )

    def _threshold(self, step: Step) -> float:
        """The shortest decimal that is as likely as any to be the root."""
        root = step.start - step.blur
        slack = min(step.blur, MOST_ROUNDING * (self.high - self.low))
        if not slack:
            return float(root)
        digits = math.floor(-math.log10(slack)) - 1
        while abs(round(root, digits) - root) > slack:
            digits += 1
        return float(round(root, digits))
