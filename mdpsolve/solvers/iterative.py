"""Fast ways to approximate the values of a large model. None is trusted: each result is certified.

Modified policy iteration goes first, and wins on models that mix quickly. If its progress is slow,
a model with ends gets the wavefront, and any other gets policy iteration with rough Krylov solves.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Ints, Numbers, pick
from mdpsolve.model import Model
from mdpsolve.solvers import engine, graph
from mdpsolve.solvers.backup import Backup, advantages, first_best
from mdpsolve.solvers.improvement import made_to_end
from mdpsolve.solvers.linear import IllConditioned

MOST_FOLLOWING_SWEEPS = 40
MOST_NEWTON_ROUNDS = 100


class Estimate(NamedTuple):
    method: str
    values: Numbers
    rounds: int
    converged: bool = True


def estimates(model: Model, aim: float) -> Iterator[Estimate]:
    """Better and better attempts at values within `aim` of the optimum."""
    has_ends = bool(model.terminal.any() or model.successor.max() == model.end)
    estimate = modified_policy_iteration(model, aim, has_ends)
    yield estimate
    if has_ends and engine.is_compiled(model):
        for estimate in _wavefront(model, aim):  # noqa: B020
            yield estimate
    elif has_ends:
        yield (estimate := _from_the_ends(model, aim))
    yield newton_krylov(model, aim, estimate.values)


def _target(model: Model, aim: float, steps: float) -> float:
    """The residual that keeps the error within the aim, in runs of about this many steps."""
    return float(0.4 * aim * max(model.leak, 1 / steps))


def modified_policy_iteration(model: Model, aim: float, has_ends: bool) -> Estimate:
    """Gives up as soon as the residual falls slowly."""
    backup, values = Backup(model), model.zeros()
    target = _target(model, aim, np.inf if model.leak else 1e4)

    def measure(old: Numbers, new: Numbers) -> tuple[float, float]:
        """The residual, and what to add to `new`. A change that all states share just repeats."""
        change = new - old
        low, high = change.min(), change.max()
        if has_ends:
            return max(high, -low), 0
        return (high - low) / 2, (high + low) / 2 * model.discount / model.leak

    choice = first_best(model, model.reward)
    best, history = pick(model.reward, choice), [np.inf] * 4
    while True:
        rounds = len(history) - 3
        progress.report(f"modified policy iteration, round {rounds}")
        residual, shift = measure(values, best)
        floor = max(target, 4 * EPSILON * np.abs(best).max())
        if residual <= floor or residual > history[-4] / 2:
            return Estimate("modified policy iteration", best + shift, rounds, residual <= floor)
        history.append(residual)
        follow, values, change = backup.follower(choice), best, residual
        enough = max(floor, residual * min(0.03, (residual / history[4]) ** 0.5))
        for sweep in range(MOST_FOLLOWING_SWEEPS):
            previous, values = values, follow(values)
            change, _ = measure(previous, values)
            if change <= enough:
                break
            if sweep == 9 and change > 0.8 * residual:
                return Estimate("modified policy iteration", values, rounds, False)
        best, choice = backup.greedy(values)


def _wavefront(model: Model, aim: float) -> Iterator[Estimate]:
    from mdpsolve.solvers.wavefront import Wavefront

    wavefront = Wavefront(model)
    tolerance = _target(model, aim, np.inf if model.leak else 2 * wavefront.depth + 10)
    for passes in (1, 2, 3):
        done = wavefront.run(tolerance)
        yield Estimate("wavefront sweeps", wavefront.current(), passes, done is not None)
        if done is None:
            return
        tolerance /= 30


def _from_the_ends(model: Model, aim: float) -> Estimate:
    """Modified policy iteration from a policy that heads for an end, kept until another gains."""
    everything = graph.all_pairs(model)
    depth = int(graph.distances(model, model.terminal, everything).max())
    choice = graph.approach(model, model.terminal, everything)
    choice = np.where(choice < 0, model.first_choice(), choice)
    backup, target = Backup(model), _target(model, aim, np.inf if model.leak else 2 * depth + 10)
    floor = model.reward.min(initial=0) / max(model.leak, 1 / (3 * depth + 10))
    values, most_rounds = np.where(model.terminal, 0, floor), 30 + depth // 8
    for rounds in range(1, most_rounds + 1):
        progress.report("modified policy iteration", rounds, most_rounds)
        follow = backup.follower(choice)
        for _ in range(MOST_FOLLOWING_SWEEPS):
            values = follow(values)
        best, greedy = backup.greedy(values)
        rounding = 4 * EPSILON * np.abs(best)
        if (np.abs(best - values) <= target + rounding).all():
            return Estimate("modified policy iteration", best, rounds)
        choice, values = np.where(best > follow(values) + rounding, greedy, choice), best
    return Estimate("modified policy iteration", values, most_rounds, False)


def newton_krylov(model: Model, aim: float, values: Numbers) -> Estimate:
    """Policy iteration in which each evaluation only cuts the residual by a modest factor."""
    from mdpsolve.solvers.krylov import krylov_inverse

    target = _target(model, aim, np.inf if model.leak else 1e4)
    for rounds in range(1, MOST_NEWTON_ROUNDS + 1):
        progress.report(f"policy iteration, round {rounds}")
        gain = advantages(model, values).gain
        choice: Ints = made_to_end(model, first_best(model, gain))
        residual = pick(gain, choice)
        if np.abs(residual).max() <= max(target, 2 * EPSILON * np.abs(values).max()):
            return Estimate("policy iteration with Krylov solves", values, rounds)
        try:
            values = values + krylov_inverse(model.following(choice), 1e-2)(residual)
        except IllConditioned:
            break
    return Estimate("policy iteration with Krylov solves", values, rounds, False)
