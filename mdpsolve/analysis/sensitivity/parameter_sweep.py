"""How the solution changes with one parameter: choose the method, and gather its result."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.sensitivity import points
from mdpsolve.analysis.sensitivity.dependence.forms import NotRational
from mdpsolve.analysis.sensitivity.dependence.of_problem import form_of
from mdpsolve.analysis.sensitivity.parameter import Parameter
from mdpsolve.analysis.sensitivity.results import Interval, IntervalSweep, Point, PointSweep, Sweep
from mdpsolve.analysis.sensitivity.thresholds.advantages import Unsuited
from mdpsolve.analysis.sensitivity.thresholds.computing import along_curves, along_lines
from mdpsolve.analysis.sensitivity.thresholds.policies import SeveralClasses
from mdpsolve.analysis.sensitivity.thresholds.sampling import SAMPLED_TRANSITIONS, Search
from mdpsolve.analysis.sensitivity.values import evenly_spaced, read_numbers
from mdpsolve.arrays import Number
from mdpsolve.errors import InputError, MdpError, NoAnswer, Place, blame, keyword, listing
from mdpsolve.model.model import Model
from mdpsolve.solvers.chains.library import DIRECT_STATES
from mdpsolve.solvers.solve import solve

# A plot's lines go through this many even steps, and through the thresholds if there are no more.
# A large model gets fewer, as it gets fewer samples.
CURVE_POINTS = 100
FEWEST_CURVE_POINTS = 8
# Rescaled rows are judged in at most this many intervals, evenly spread.
JUDGED_INTERVALS = 10
# A cut tail is judged on both sides of each threshold, this share of its size away.
BESIDE_A_THRESHOLD = 1e-6


def run_sweep(
    model: Model,
    low: Fraction | None = None,
    high: Fraction | None = None,
    *,
    parameter: str | None = None,
    at: str | Iterable[Number] | None = None,
    step: Fraction | None = None,
    average: bool = False,
) -> IntervalSweep | PointSweep:
    if at is None and step is None:
        # Without an LU, the walk's many linear solves repay numba as several points would.
        is_large = model.state_count > DIRECT_STATES and not model.in_steps
        swept = Parameter(points.ready_for_points(model, 5 * is_large), parameter, average)
        found = _intervals(swept, low, high)
        swept.judge_repairs(_places_to_judge(found, swept.cuts_tails))
        return found
    if at is None:
        if low is None or high is None or step is None:
            raise InputError(f"{keyword('step')} needs {keyword('low')} and {keyword('high')}")
        at = evenly_spaced(low, high, step, keyword("step"))
    elif step is not None or low is not None or high is not None:
        raise InputError(
            f"{keyword('at')} names the points itself, so it takes no {keyword('low')}, "
            f"{keyword('high')} or {keyword('step')}"
        )
    with blame(Place(keyword("at"))):
        places = read_numbers(at)
    if not places:
        raise InputError(f"{keyword('at')} holds no number")
    kept = len(places) * model.state_count
    limits.require(kept, limits.KEPT_VALUES, "values over all the points")
    swept = Parameter(points.ready_for_points(model, len(places)), parameter, average)
    solutions = points.solutions(swept, places)
    return PointSweep(model=model, parameter=swept.name, average=average, points=solutions)


def _intervals(swept: Parameter, low: Fraction | None, high: Fraction | None) -> IntervalSweep:
    model = swept.model
    if not swept.linear:
        if model.exact:
            where = "with a horizon" if model.horizon else f"in {swept.name}"
            raise InputError(
                f"values are not linear {where}, so the thresholds need not be fractions",
                f"leave out {keyword('exact')}, or ask for exact solutions at points with "
                f"{keyword('at')}",
            )
        if low is None or high is None:
            swept.require_chance()
            low, high = low or Fraction(0), Fraction(1) if high is None else high
    result = IntervalSweep(model=model, parameter=swept.name, average=swept.average)
    if low is None or high is None:
        intervals = _with_round_ends(swept, low, high)
        return replace(result, intervals=intervals, open_below=low is None, open_above=high is None)
    if low >= high:
        raise InputError(
            f"{keyword('low')} {float(low):g} must be below {keyword('high')} {float(high):g}"
        )
    try:
        if swept.linear:
            walk = along_lines(swept, low, high)
        else:
            swept.require_valid_ends(low, high)
            swept.judge_repairs(_just_inside(low, high))  # before the search, which may be long
            walk = along_curves(swept, form_of(model, swept.name), low, high)
    except NotRational as place:
        reason = f"{swept.name} enters through {place}"
    except SeveralClasses:
        reason = "A policy may end, or have several closed classes"
    except Unsuited:
        reason = "This model is too large for fractions, and too sensitive to rounding without them"
    else:
        notes = _doubts(swept.name, walk.near_misses, walk.skipped)
        return replace(result, intervals=walk.intervals, notes=notes)
    search = Search(swept, low, high)
    note = (
        f"{reason}, so the changes were searched for by trying {search.samples} values. A policy "
        "that is the best only between two of those values may be missed."
    )
    return replace(result, intervals=search.intervals(), notes=[note], sampled=True)


def _with_round_ends(
    swept: Parameter, low: Fraction | None, high: Fraction | None
) -> list[Interval]:
    """The intervals of a reward. An end that is not given is a round number past every change."""
    try:
        intervals = along_lines(swept, low, high).intervals
    except Unsuited:
        raise NoAnswer(
            "the values are too sensitive to rounding to find every change",
            f"give {keyword('low')} and {keyword('high')}, or use {keyword('exact')}",
        ) from None
    inner: list[Number] = [each.low for each in intervals[1:]]
    inner += [end for end in (low, high) if end is not None]
    least, most = (Fraction(f(inner or [swept.own_value or 0])) for f in (min, max))
    unit = Fraction(10) ** math.floor(math.log10(most - least or abs(least) or 1))
    if low is None:
        below = math.ceil(least / unit - Fraction(1, 4)) - 1
        intervals[0] = intervals[0]._replace(low=swept.model.number(below * unit))
    if high is None:
        above = math.floor(most / unit + Fraction(1, 4)) + 1
        intervals[-1] = intervals[-1]._replace(high=swept.model.number(above * unit))
    return intervals


def _doubts(name: str, near_misses: Sequence[float], skipped: Sequence[float]) -> list[str]:
    def near(places: Sequence[float], digits: int) -> str:
        texts = dict.fromkeys(f"{place:.{digits}g}" for place in places)
        return f"Near {name} = {listing(list(texts))}"

    notes = []
    if near_misses:
        notes.append(
            f"{near(near_misses, 9)} another action is as good as the best, to the last digit. "
            "It may be the best on a very short interval."
        )
    if skipped:
        notes.append(
            f"{near(skipped, 4)} the values are too sensitive to rounding, so a "
            "change there may be missed."
        )
    return notes


def _just_inside(low: Number, high: Number) -> list[Number]:
    return [low + (high - low) / 10**6, high - (high - low) / 10**6]


def _places_to_judge(found: IntervalSweep, has_cut_tails: bool) -> list[Number]:
    """Within the intervals, and just inside the range's ends."""
    bounded = [each for each in found.intervals if each.stages is not None]
    stride = len(bounded) // JUDGED_INTERVALS + 1
    places = [(each.low + each.high) / 2 for each in bounded[::stride]]
    if bounded:
        places += _just_inside(bounded[0].low, bounded[-1].high)
    # If cutting a tail sooner moves a threshold, the values differ on one side of that threshold.
    # That side may be the unbounded one.
    for low, high, _, _ in found.intervals if has_cut_tails else ():
        for end, inward in ((low, 1), (high, -1)):
            gap = min(BESIDE_A_THRESHOLD * max(abs(end), 1), (high - low) / 2)
            places.append(end + inward * gap)
    return places


def curve_of(sweep: Sweep) -> list[Point]:
    """Solutions to draw an interval sweep's lines through, where the values are bounded."""
    swept = Parameter(sweep.model, sweep.parameter, sweep.average)
    bounded = [each for each in sweep.intervals if each.stages is not None]
    low, high = float(sweep.intervals[0].low), float(sweep.intervals[-1].high)
    inset = (high - low) / (10 * CURVE_POINTS)  # an end is often special, as gamma = 1 is
    affordable = SAMPLED_TRANSITIONS // sweep.model.size
    count = min(max(affordable, FEWEST_CURVE_POINTS), CURVE_POINTS)
    places = set(np.linspace(low + inset, high - inset, count + 1).tolist())
    if len(bounded) <= count:
        if swept.linear and not sweep.average:  # the lines are straight between the thresholds
            places = {low, high}
        for each in bounded:
            margin = float(each.high - each.low) / 1000
            places |= {float(each.low) + margin, float(each.high) - margin}
    curve = []
    for place in sorted(places):
        with suppress(MdpError):
            model = swept.model_at(Fraction(place), exact=False)
            curve.append(points.point_of(solve(model, average=sweep.average), place))
    return curve
