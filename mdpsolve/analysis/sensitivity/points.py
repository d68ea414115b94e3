"""One solution at each of many values of a parameter."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from mdpsolve import progress
from mdpsolve.analysis.sensitivity.thresholds import Family, piece_at
from mdpsolve.arrays import EPSILON, Ints, Numbers, is_finite
from mdpsolve.errors import NoAnswer, TooLarge
from mdpsolve.model.model import Model
from mdpsolve.model.process import expected_rewards
from mdpsolve.results import Point
from mdpsolve.solvers.optimum.certificate import Accuracy
from mdpsolve.solvers.solve import solve
from mdpsolve.solvers.textbook.sweeps import DEFAULT_TOLERANCE, Shown, StopRule, sweep_cap
from mdpsolve.solvers.textbook.value_iteration import value_iteration

POINTS_IN_A_BATCH = 2_000


def separately(model_at: Callable[[Fraction], Model], at: Sequence[Fraction]) -> list[Point]:
    points = []
    for index, r in enumerate(at):
        model = model_at(r)
        result = (
            solve(model) if model.horizon else value_iteration(model, StopRule(), None, Shown())
        )
        progress.report("solving each point", index, len(at))
        assert result.choice is not None
        where = r if model.exact else float(r)
        count = result.iterations or 0
        points.append(Point(where, count, model, result.values, result.choice, result.error_bound))
    return points


def together(
    model: Model, model_at: Callable[[Fraction], Model], family: Family, at: Sequence[Fraction]
) -> list[Point]:
    """The same as `separately`, for a small model and a reward parameter.

    Values are read off the exact pieces of `family`, and the sweeps are counted side by side.
    """
    rs = np.array([float(r) for r in at])
    points: dict[int, Point] = {}
    counted: list[int] = []
    accuracy = Accuracy(family.base.reward_scale or np.abs(rs[rs != 0]).min(initial=1))
    for index, r in enumerate(at):
        if index in points:
            continue
        with suppress(NoAnswer, TooLarge):
            piece = piece_at(family, r)
            constant, slope = piece.constant.astype(float), piece.slope.astype(float)
            finite = is_finite(constant)
            # At a threshold other actions tie, so such points are solved on their own.
            inside = np.flatnonzero((rs > float(piece.low)) & (rs < float(piece.high)))
            if piece.unbounded and (finite & ~model.terminal).any():
                inside = inside[:0]
            rise = np.outer(rs[inside], slope)
            values = constant + rise
            bounds = 2 * EPSILON * np.where(finite, np.abs(constant) + np.abs(rise), 0)
            accurate = (bounds <= accuracy.allowed(values)).all(axis=1)
            values, worst = values * model.sign + 0, bounds.max(axis=1).tolist()
            for row in np.flatnonzero(accurate).tolist():
                if (each := int(inside[row])) not in points:
                    points[each] = Point(
                        float(rs[each]), 0, model, values[row], piece.choice, worst[row]
                    )
                    counted += [each] if finite.all() else []
        if index not in points:
            points[index] = separately(model_at, [r])[0]
    floats = Family(family.base.as_floats(), family.slope.as_floats())
    for first in range(0, len(counted), POINTS_IN_A_BATCH):
        progress.report("counting sweeps", first, len(counted))
        batch = counted[first : first + POINTS_IN_A_BATCH]
        for index, count in zip(batch, _count_sweeps(floats, rs[batch]).tolist(), strict=True):
            points[index] = points[index]._replace(iterations=count)
    return [points[index] for index in range(len(at))]


def _count_sweeps(family: Family, rs: Numbers) -> Ints:
    """Value iteration on a row for each r, with the very operations of a single run."""
    model = family.base
    assert isinstance(model, Model) and isinstance(family.slope, Model)
    rewards = model.rewards_by_outcome() + np.outer(rs, family.slope.rewards_by_outcome())
    reward, _ = expected_rewards(model.probability, rewards, model.first_outcome)
    acting, cap = np.flatnonzero(~model.terminal), sweep_cap(model)
    values = np.tile(np.append(model.first_values(), 0), (len(rs), 1))
    counts, running = np.full(len(rs), cap), np.arange(len(rs))
    for k in range(1, cap + 1):
        terms = model.probability * values.take(model.successor, axis=1)
        q = np.add.reduceat(terms, model.first_outcome[:-1], axis=1) * model.discount + reward
        best = np.maximum.reduceat(q, model.first_pair[acting], axis=1)
        going = np.abs(best - values[:, acting]).max(axis=1, initial=0) >= DEFAULT_TOLERANCE
        values[:, acting] = best
        if not going.all():
            counts[running[~going]] = k
            running, values, reward = running[going], values[going], reward[going]
            if not len(running):
                break
    return counts
