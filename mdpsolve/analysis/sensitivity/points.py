"""One solution at each of many values of a parameter."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from mdpsolve import progress
from mdpsolve.analysis.sensitivity.results import Point
from mdpsolve.analysis.sensitivity.thresholds import Family, Piece, piece_at
from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, is_finite, offsets_of
from mdpsolve.errors import NoAnswer, TooLarge
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.process import Process, expected_rewards
from mdpsolve.results import Result
from mdpsolve.solvers.bellman import backup
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.runs.stopping import DEFAULT_TOLERANCE, sweep_cap
from mdpsolve.solvers.runs.sweeping import run_value_iteration
from mdpsolve.solvers.solve import solve

# Copies of a model that are swept side by side have about this many transitions in all: enough to
# outweigh the cost of a call, and few enough to stay in the cache.
TRANSITIONS_IN_A_BATCH = 19_000


def _point(result: Result, at: Fraction) -> Point:
    model = result.model
    assert result.choice is not None
    count = result.iterations or 0
    return Point(model.number(at), count, model, result.values, result.choice, result.error_bound)


def solved(model: Model, at: Fraction, average: bool) -> Point:
    return _point(solve(model, average=average), at)


def separately(
    model_at: Callable[[Fraction], Model], at: Sequence[Fraction], average: bool = False
) -> list[Point]:
    """With value iteration's count of sweeps, where that is a way to solve it."""
    points = []
    for index, r in enumerate(at):
        model = model_at(r)
        if model.horizon or average:
            points.append(solved(model, r, average))
        else:
            points.append(_point(run_value_iteration(model), r))
        progress.report("solving each point", index, len(at))
    return points


def together(
    model: Model, model_at: Callable[[Fraction], Model], family: Family, at: Sequence[Fraction]
) -> list[Point]:
    """The same as `separately`, for a small model and a reward parameter.

    Values are read off the exact pieces of `family`, and the sweeps are counted side by side.
    """
    rs = np.array([float(r) for r in at])
    points: dict[int, Point] = {}
    uncounted: list[int] = []
    accuracy = Accuracy(family.base.reward_scale or np.abs(rs[rs != 0]).min(initial=1))
    for index, r in enumerate(at):
        if index in points:
            continue
        with suppress(NoAnswer, TooLarge):
            piece = piece_at(family, r)
            read = _read_off(model, piece, rs, accuracy)
            if is_finite(piece.constant).all():  # otherwise the sweeps would never settle
                uncounted += read.keys() - points.keys()
            points = read | points
        if index not in points:
            points[index] = separately(model_at, [r])[0]
    uncounted.sort()  # neighbours need about as many sweeps
    size = max(TRANSITIONS_IN_A_BATCH // model.transition_count, 1)
    base, slope = (part.as_floats() for part in family)
    assert isinstance(base, Model) and isinstance(slope, Model)
    for first in range(0, len(uncounted), size):
        progress.report("counting sweeps", first, len(uncounted))
        batch = uncounted[first : first + size]
        by_outcome = base.rewards_by_outcome() + np.outer(rs[batch], slope.rewards_by_outcome())
        rewards, _ = expected_rewards(base.probability, by_outcome, base.first_outcome)
        counts = _count_sweeps(base, rewards, model.sign * model.first_values())
        for index, count in zip(batch, counts.tolist(), strict=True):
            points[index] = points[index]._replace(iterations=count)
    return [points[index] for index in range(len(at))]


def _read_off(model: Model, piece: Piece, rs: Numbers, accuracy: Accuracy) -> dict[int, Point]:
    """The points strictly inside a piece, by position. At a threshold other actions tie."""
    constant, slope = piece.constant.astype(float), piece.slope.astype(float)
    finite = is_finite(constant)
    if piece.unbounded and (finite & ~model.terminal).any():
        return {}
    inside = np.flatnonzero((rs > float(piece.low)) & (rs < float(piece.high)))
    rise = np.outer(rs[inside], slope)
    values = constant + rise
    bounds = 2 * EPSILON * np.where(finite, np.abs(constant) + np.abs(rise), 0)
    accurate = np.count_nonzero(bounds > accuracy.allowed(values), axis=1) == 0
    values, worst = values * model.sign + 0, bounds.max(axis=1).tolist()
    return {
        index: Point(float(rs[index]), 0, model, values[row], piece.choice, worst[row])
        for row, index in enumerate(inside.tolist())
        if accurate[row]
    }


def _side_by_side(process: Process, rewards: Numbers) -> Process:
    """Copies that do not touch each other, one for each row of rewards."""
    copies, states = len(rewards), process.state_count
    successor = process.successor + states * np.arange(copies, dtype=np.int32)[:, None]
    successor[:, process.successor == process.episode_end] = copies * states
    return process.rebuilt(
        Process,
        states=Names.numbered(copies * states),
        first_pair=offsets_of(np.tile(np.diff(process.first_pair), copies)),
        first_outcome=offsets_of(np.tile(np.diff(process.first_outcome), copies)),
        successor=successor.ravel(),
        probability=np.tile(process.probability, copies),
        reward=rewards.ravel(),
        reward_magnitude=np.abs(rewards).ravel(),
    )


def _count_sweeps(process: Process, rewards: Numbers, first_values: Numbers) -> Ints:
    """Value iteration's count for each row of rewards."""
    cap = sweep_cap(process)
    counts, running = np.full(len(rewards), cap), np.arange(len(rewards))
    batch, values = _side_by_side(process, rewards), np.tile(first_values, (len(rewards), 1))
    unsettled: Bools = np.ones(len(rewards), dtype=bool)
    for k in range(1, cap + 1):
        before, values = values, backup(batch, values.ravel()).reshape(values.shape)
        settling = unsettled & (np.abs(values - before).max(axis=1) < DEFAULT_TOLERANCE)
        counts[running[settling]] = k
        unsettled &= ~settling
        if not unsettled.any():
            break
        if 2 * np.count_nonzero(unsettled) <= len(running):
            running, values = running[unsettled], values[unsettled]
            batch, unsettled = _side_by_side(process, rewards[running]), unsettled[unsettled]
    return counts
