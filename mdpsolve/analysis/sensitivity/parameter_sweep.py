"""How the solution changes with one parameter: choose the method, and gather its result."""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.sensitivity import points, thresholds
from mdpsolve.analysis.sensitivity.thresholds import Family, Piece
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.readers.problem import LoadedModel
from mdpsolve.results import Interval, Sweep, watched_states
from mdpsolve.solvers.answer import require_observed

CHANCES = ("gamma", "p_heads", "slip")
# With fewer points than this, finding the exact pieces costs more than it saves.
WORTH_BATCHING = 20


class Parameter:
    def __init__(self, model: Model, name: str | None) -> None:
        require_observed(model)
        if not isinstance(model, LoadedModel):
            raise InputError("only a model loaded from a file has parameters to sweep")
        self.model, self.source = model, model.problem
        self.name = name or self.source.reward_parameter()
        self.linear = self.source.is_reward(self.name) and not model.horizon

    def model_at(self, value: Fraction) -> Model:
        return self.source.compile({self.name: value}, self.model.exact)

    def family(self, exact: bool) -> Family:
        return Family.between(*(self.source.compile({self.name: r}, exact) for r in (0, 1)))

    def at_points(self, at: Sequence[Fraction]) -> Sweep:
        model, family = self.model, None
        limits.require(
            len(at) * model.state_count, limits.KEPT_VALUES, "values over all the points"
        )
        small = model.transition_count <= thresholds.EXACT_TRANSITIONS and not model.exact
        if self.linear and small and len(at) >= WORTH_BATCHING:
            with suppress(InputError):
                family = self.family(exact=True)
        if family is None:
            return Sweep(model, self.name, points=points.separately(self.model_at, at))
        return Sweep(model, self.name, points=points.together(model, self.model_at, family, at))

    def over(self, low: Fraction | None, high: Fraction | None) -> Sweep:
        if low is not None and high is not None and low >= high:
            raise InputError(f"--from {float(low):g} must be below --to {float(high):g}")
        if not self.linear:
            return self._searched(low, high)
        ends = (-np.inf if low is None else low, np.inf if high is None else high)
        if self.model.exact:
            pieces = thresholds.cover(self.family(exact=True), *ends)
        else:
            pieces = []
            if self.model.transition_count <= thresholds.EXACT_TRANSITIONS:
                with suppress(InputError):
                    pieces = thresholds.cover(self.family(exact=True), *ends)
            pieces = pieces or thresholds.cover(self.family(exact=False), *map(float, ends))
        return self._gathered(pieces, complete=low is None and high is None)

    def _gathered(self, pieces: list[Piece], complete: bool) -> Sweep:
        model = self.model
        intervals: list[Interval] = []
        for piece in pieces:
            choice = None if piece.unbounded else piece.choice
            interval = Interval(piece.low, piece.high, choice, piece.constant == -np.inf)
            if intervals and _alike(intervals[-1], interval):
                interval = interval._replace(low=intervals.pop().low)
            intervals.append(interval)
        inner = [end for each in intervals for end in (each.low, each.high) if abs(end) < np.inf]
        low, high = _round_ends(inner or [self.source.value(self.name) or 0])

        def finite(end: Any) -> Any:
            return model.number({-np.inf: low, np.inf: high}.get(end, end)) + 0

        watched = watched_states(model)
        curve = [
            (float(r), model.sign * (piece.constant + r * piece.slope)[watched].astype(float))
            for piece in pieces
            if not piece.unbounded
            for r in (max(finite(piece.low), finite(intervals[0].low)), finite(piece.high))
        ]
        intervals = [
            each._replace(low=finite(each.low), high=finite(each.high)) for each in intervals
        ]
        return Sweep(model, self.name, intervals, complete=complete, curve=curve)

    def _searched(self, low: Fraction | None, high: Fraction | None) -> Sweep:
        from mdpsolve.analysis.sensitivity.search import search

        if self.model.exact:
            raise InputError(
                f"values are not linear in {self.name}, so its thresholds need not be fractions",
                "leave out --exact, or ask for exact solutions at points with --at",
            )
        if low is None or high is None:
            if self.name not in CHANCES and not self._is_chance():
                raise InputError(
                    f"the changes with {self.name} must be searched for, which needs a range",
                    "give --from and --to, or points with --at",
                )
            return self.over(low or Fraction(0), Fraction(1) if high is None else high)
        inside = low + (high - low) * Fraction(53, 127)
        if not self._accepts(inside) and self._accepts(Fraction(math.ceil(inside))):
            raise InputError(
                f"{self.name} takes whole numbers only, so there are no thresholds between them",
                "add --step 1, for one solution at each",
            )
        intervals, curve = search(self.model, self.model_at, low, high)
        return Sweep(self.model, self.name, intervals, numerical=True, curve=curve)

    def _accepts(self, value: Fraction) -> bool:
        with suppress(InputError):
            return self.model_at(value) is not None
        return False

    def _is_chance(self) -> bool:
        """Whether the problem takes values just inside 0 to 1, and none just outside."""
        accepted = [self._accepts(Fraction(each, 100)) for each in (-1, 1, 99, 101)]
        return accepted == [False, True, True, False]


def steps(low: Fraction | None, high: Fraction | None, step: Fraction) -> list[Fraction]:
    if low is None or high is None:
        raise InputError("--step needs --from and --to")
    if step == 0 or (step < 0 and low < high):
        raise InputError("--step must be above 0")
    step = abs(step) if low <= high else -abs(step)
    count = (high - low) // step + 1
    limits.require(count, limits.SWEEP_POINTS, "points", "use a larger --step")
    return [low + index * step for index in range(count)]


def _alike(first: Interval, second: Interval) -> bool:
    if first.choice is None or second.choice is None:
        return first.choice is second.choice
    return bool((first.choice == second.choice).all() and np.all(first.doomed == second.doomed))


def _round_ends(inner: list[Any]) -> tuple[Fraction, Fraction]:
    """Round numbers a little beyond all of these."""
    low, high = Fraction(min(inner)), Fraction(max(inner))
    unit = Fraction(10) ** math.floor(math.log10(high - low or abs(low) or 1))
    return (math.ceil(low / unit - Fraction(1, 4)) - 1) * unit, (
        math.floor(high / unit + Fraction(1, 4)) + 1
    ) * unit
