"""How the solution changes with one parameter: choose the method, and gather its result."""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.repairs import checked
from mdpsolve.analysis.sensitivity import points, search, thresholds
from mdpsolve.analysis.sensitivity.intervals import Method
from mdpsolve.analysis.sensitivity.results import Interval, IntervalSweep, Point, PointSweep, Sweep
from mdpsolve.analysis.sensitivity.thresholds import Family, Piece
from mdpsolve.arrays import Number
from mdpsolve.errors import InputError, MdpError, keyword
from mdpsolve.model.model import Model
from mdpsolve.model.validation import checked_gamma
from mdpsolve.readers.problem import LoadedModel
from mdpsolve.solvers.answer import require_observed

CHANCES = ("gamma", "p_heads", "slip")
# With fewer points than this, finding the exact pieces costs more than it saves.
WORTH_BATCHING = 20
# A plot's lines go through this many even steps, and through the thresholds if there are no more.
CURVE_POINTS = 100
# The 1% rule for rescaled rows is applied in at most this many intervals, evenly spread.
JUDGED_INTERVALS = 10


def run_sweep(
    model: Model,
    low: Fraction | None = None,
    high: Fraction | None = None,
    *,
    parameter: str | None = None,
    at: Sequence[Fraction] | None = None,
    step: Fraction | None = None,
    average: bool = False,
) -> IntervalSweep | PointSweep:
    swept = Parameter(model, parameter, average)
    if at is not None:
        if step is not None or low is not None or high is not None:
            raise InputError(
                f"{keyword('at')} names the points itself, so it takes no {keyword('low')}, "
                f"{keyword('high')} or {keyword('step')}"
            )
        return swept.at_points(at)
    if step is not None:
        return swept.at_points(steps(low, high, step))
    found = swept.over(low, high)
    if model.rescaled:
        swept.judge(found)
    return found


class Parameter:
    """`method` is the arithmetic for the thresholds. By default the model's size decides."""

    def __init__(
        self, model: Model, name: str | None, average: bool = False, method: Method | None = None
    ) -> None:
        require_observed(model)
        self.model, self.average, self.method = model, average, method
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
        self._is_gamma = self.name == "gamma" and self.own_value is None
        if average and model.horizon:
            raise InputError("a problem with a horizon has no long-run average")
        if average and self._is_gamma:
            raise InputError("gamma plays no part in the long-run average")

    def model_at(self, value: Fraction, exact: bool | None = None) -> Model:
        exact = self.model.exact if exact is None else exact
        if self._is_gamma and 0 <= value <= 1 and exact == self.model.exact:
            return self.model.changed(gamma=value)
        if self.problem is None:
            model = self.model.as_fractions() if exact else self.model.as_floats()
            return model.changed(gamma=checked_gamma(value))
        return self.problem.compile({self.name: value}, exact)

    def _checked_at(self, value: Fraction, exact: bool | None = None) -> Model:
        """The model at a point, once its rescaled rows have passed the 1% rule there."""
        model = self.model_at(value, exact)
        try:
            return checked(model, average=self.average)
        except InputError as error:
            error.cause = f"with {self.name} = {float(value):.9g}, {error.cause}"
            raise

    def _comparable_at(self, value: Fraction, exact: bool = False) -> Model:
        """A model inside the range, whose policies can be set beside the others."""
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
            return model
        raise InputError(
            f"{self.name} changes the states or actions, so its policies cannot be compared",
            f"ask for one solution a point, with {keyword('at')} or {keyword('step')}",
        )

    def _family(self, exact: bool) -> Family:
        return Family.between(*(self.model_at(Fraction(r), exact) for r in (0, 1)))

    def _exact_family(self) -> Family | None:
        """The family in fractions, where the model is small and has them."""
        small = not self.model.in_steps and self.model.size <= thresholds.EXACT_TRANSITIONS
        if self.method is Method.EXACT or (small and self.method is None):
            with suppress(InputError):
                return self._family(exact=True)
        return None

    def at_points(self, at: Sequence[Fraction]) -> PointSweep:
        model = self.model
        if not at:
            raise InputError(f"{keyword('at')} holds no number")
        kept = len(at) * model.state_count
        limits.require(kept, limits.KEPT_VALUES, "values over all the points")
        many = self.linear and len(at) >= WORTH_BATCHING and not (model.exact or self.average)
        if many and (family := self._exact_family()):
            for value in at if model.rescaled else ():
                self._checked_at(value)
            found = points.together(model, self.model_at, family, at)
        else:
            found = points.separately(self._checked_at, at, self.average)
        return PointSweep(model=model, parameter=self.name, average=self.average, points=found)

    def over(self, low: Fraction | None, high: Fraction | None) -> IntervalSweep:
        if not self.linear:
            if self.model.exact:
                where = "with a horizon" if self.model.horizon else f"in {self.name}"
                raise InputError(
                    f"values are not linear {where}, so the thresholds need not be fractions",
                    f"leave out {keyword('exact')}, or ask for exact solutions at points with "
                    f"{keyword('at')}",
                )
            if low is None or high is None:
                self._require_chance()
                low, high = low or Fraction(0), Fraction(1) if high is None else high
        if low is not None and high is not None:
            if low >= high:
                raise InputError(
                    f"{keyword('low')} {float(low):g} must be below {keyword('high')} "
                    f"{float(high):g}"
                )
            if not self.linear:
                return self._over_curves(low, high)
        return self._over_lines(low, high)

    def judge(self, found: IntervalSweep) -> None:
        """Apply the 1% rule within the intervals, and just inside the ends of the range."""
        bounded = [each for each in found.intervals if each.stages is not None]
        stride = len(bounded) // JUDGED_INTERVALS + 1
        places = [(each.low + each.high) / 2 for each in bounded[::stride]]
        if bounded:
            low, high = bounded[0].low, bounded[-1].high
            places += [low + (high - low) / 10**6, high - (high - low) / 10**6]
        for place in places:
            self._checked_at(Fraction(place), exact=False)

    def _result(
        self,
        intervals: list[Interval],
        notes: Sequence[str] = (),
        sampled: bool = False,
        open_below: bool = False,
        open_above: bool = False,
    ) -> IntervalSweep:
        return IntervalSweep(
            model=self.model,
            parameter=self.name,
            average=self.average,
            intervals=intervals,
            notes=notes,
            sampled=sampled,
            open_below=open_below,
            open_above=open_above,
        )

    def _over_lines(self, low: Fraction | None, high: Fraction | None) -> IntervalSweep:
        ends = (-np.inf if low is None else low, np.inf if high is None else high)
        pieces: list[Piece] = []
        if self.model.exact:
            pieces = thresholds.cover(self._family(exact=True), *ends, self.average)
        elif family := self._exact_family():
            with suppress(InputError):  # the fractions grew too long
                pieces = thresholds.cover(family, *ends, self.average)
        if not pieces:
            family = self._family(exact=False)
            pieces = thresholds.cover(family, float(ends[0]), float(ends[1]), self.average)
        intervals = thresholds.intervals_of(pieces)
        inner = [end for each in intervals for end in (each.low, each.high) if abs(end) < np.inf]
        first, last = _round_ends(inner or [self.own_value or 0])

        def shown(end: Number) -> Number:
            return self.model.number({-np.inf: first, np.inf: last}.get(end, end)) + 0

        intervals = [
            each._replace(low=shown(each.low), high=shown(each.high)) for each in intervals
        ]
        return self._result(intervals, open_below=low is None, open_above=high is None)

    def _over_curves(self, low: Fraction, high: Fraction) -> IntervalSweep:
        from mdpsolve.analysis.sensitivity.rational.changes import Changes
        from mdpsolve.analysis.sensitivity.rational.dependence.forms import NotRational
        from mdpsolve.analysis.sensitivity.rational.dependence.of_problem import form_of
        from mdpsolve.analysis.sensitivity.rational.expansion import SeveralClasses, Unsuited

        self._require_valid_ends(low, high)
        try:
            form = form_of(self.model, self.name)
            changes = Changes(self.model, self._comparable_at, form, low, high, self.average)
            found = changes.find(self.method)
        except NotRational as place:
            return self._sampled(low, high, f"{self.name} enters through {place}")
        except SeveralClasses:
            return self._sampled(low, high, "A policy may end, or have several closed classes")
        except Unsuited:
            reason = "This model is too large for fractions, and too ill-conditioned for floats"
            return self._sampled(low, high, reason)
        return self._result(found.intervals, found.notes(self.name))

    def _sampled(self, low: Fraction, high: Fraction, reason: str) -> IntervalSweep:
        intervals = search.sampled(self.model, self._comparable_at, low, high, self.average)
        note = (
            f"{reason}, so the search was numerical: {search.SAMPLES} samples, with each change "
            "refined to 1e-9. A policy that holds only between two samples may be missed."
        )
        return self._result(intervals, [note], sampled=True)

    def _require_valid_ends(self, low: Fraction, high: Fraction) -> None:
        """The very ends may be invalid, as 0 is for 1/p, but nothing inside them."""
        for end, other in ((low, high), (high, low)):
            inside = end + (other - end) / 1_000_000_007
            try:
                self._comparable_at(inside)
            except InputError:
                whole = Fraction(math.ceil(low))
                accepted = [self._accepts(whole + Fraction(k, 1009)) for k in (0, 505, 1009)]
                if accepted == [True, False, True]:
                    raise InputError(
                        f"{self.name} takes whole numbers only, so there are no thresholds "
                        "between them",
                        f"add {keyword('step')} 1, for one solution at each",
                    ) from None
                self._comparable_at(end)  # if this fails too, its numbers are the user's own
                raise

    def _accepts(self, value: Fraction) -> bool:
        try:
            self.model_at(value)
        except InputError:
            return False
        return True

    def _require_chance(self) -> None:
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


def steps(low: Fraction | None, high: Fraction | None, step: Fraction) -> list[Fraction]:
    if low is None or high is None:
        raise InputError(f"{keyword('step')} needs {keyword('low')} and {keyword('high')}")
    if step == 0 or (step < 0 and low < high):
        raise InputError(f"{keyword('step')} must be above 0")
    step = abs(step) if low <= high else -abs(step)
    count = (high - low) // step + 1
    limits.require(count, limits.SWEEP_POINTS, "points", f"use a larger {keyword('step')}")
    return [low + index * step for index in range(count)]


def curve_of(sweep: Sweep) -> list[Point]:
    """Solutions to draw an interval sweep's lines through, where the values are bounded."""
    swept = Parameter(sweep.model, sweep.parameter, sweep.average)
    bounded = [each for each in sweep.intervals if each.stages is not None]
    low, high = float(sweep.intervals[0].low), float(sweep.intervals[-1].high)
    inset = (high - low) / (10 * CURVE_POINTS)  # an end is often special, as gamma = 1 is
    places = set(np.linspace(low + inset, high - inset, CURVE_POINTS + 1).tolist())
    if len(bounded) <= CURVE_POINTS:
        if swept.linear and not sweep.average:  # the lines are straight between the thresholds
            places = {low, high}
        for each in bounded:
            margin = float(each.high - each.low) / 1000
            places |= {float(each.low) + margin, float(each.high) - margin}
    curve = []
    for place in sorted(places):
        with suppress(MdpError):
            model = swept.model_at(Fraction(place), exact=False)
            curve.append(points.solved(model, Fraction(place), sweep.average))
    return curve


def _round_ends(inner: list[Number]) -> tuple[Fraction, Fraction]:
    """Round numbers a little beyond all of these."""
    low, high = Fraction(min(inner)), Fraction(max(inner))
    unit = Fraction(10) ** math.floor(math.log10(high - low or abs(low) or 1))
    below = math.ceil(low / unit - Fraction(1, 4)) - 1
    above = math.floor(high / unit + Fraction(1, 4)) + 1
    return below * unit, above * unit
