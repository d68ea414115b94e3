"""Fast ways to approximate the values of a large model. None is trusted: each result is certified.

A deep model with ends gets the wavefront. Others get modified policy iteration, which wins where
the model mixes quickly. If that is slow, policy iteration with rough Krylov solves takes over.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Numbers, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import advantages, first_best
from mdpsolve.solvers.chains.linear import IllConditioned
from mdpsolve.solvers.engines import engine
from mdpsolve.solvers.fast.following import CompiledFollower, Follower
from mdpsolve.solvers.optimum.improvement import made_to_end

MOST_FOLLOWING_SWEEPS = 40
MOST_NEWTON_ROUNDS = 100
# At gamma = 1, rough solves can chase each other for ever among policies that take long to end.
STALLED_AFTER = 8
MODIFIED = "modified policy iteration"


class Estimate(NamedTuple):
    method: str
    values: Numbers
    rounds: int
    converged: bool = True
    # Whether going on is cheaper than a certificate that needs linear solves.
    can_go_on: bool = False


def estimates(model: Process, aim: float) -> Iterator[Estimate]:
    """Better and better attempts at values within `aim` of the optimum."""
    may_end = bool(model.terminal.any() or model.successor.max() == model.state_count)
    estimate = None
    for estimate in _wavefront(model, aim) if may_end and engine.is_compiled(model) else ():
        yield estimate
    if estimate is None:
        yield (estimate := modified_policy_iteration(model, aim, may_end))
        if not engine.is_compiled(model):
            yield (estimate := _persevering(model, aim, may_end))
    yield newton_krylov(model, aim, estimate.values)


def _target(model: Process, aim: float, steps: float = 1e4) -> float:
    """The residual that keeps the error within the aim; at gamma = 1, in runs of these steps."""
    return float(0.8 * aim * (model.one_minus_gamma or 1 / steps))


def modified_policy_iteration(model: Process, aim: float, may_end: bool) -> Estimate:
    """Gives up as soon as the residual falls slowly."""
    follower = CompiledFollower(model, may_end) if engine.is_compiled(model) else Follower(model)

    def measure(old: Numbers, new: Numbers) -> tuple[float, float]:
        """The residual, and what to add to `new`. A change that all states share just repeats."""
        change = new - old
        low, high = change.min(), change.max()
        if may_end:
            return max(high, -low), 0
        return (high - low) / 2, (high + low) / 2 * model.discount / model.one_minus_gamma

    values, history = pick(model.reward, first_best(model, model.reward)), []
    while True:
        best = follower.improve(values)
        residual, shift = measure(values, best)
        history.append(residual)
        progress.report(MODIFIED, len(history))
        floor = max(_target(model, aim), 4 * EPSILON * np.abs(best).max())
        if residual <= floor or (len(history) > 4 and residual > history[-5] / 2):
            return Estimate(MODIFIED, best + shift, len(history), residual <= floor)
        enough, values = max(floor, residual * min(0.1, (residual / history[0]) ** 0.5)), best
        for sweep in range(MOST_FOLLOWING_SWEEPS):
            previous, values = values, follower.follow(values)
            change, _ = measure(previous, values)
            if change <= enough:
                break
            if sweep == 9 and change > 0.8 * residual:
                return Estimate(MODIFIED, values, len(history), False)


def _wavefront(model: Process, aim: float) -> Iterator[Estimate]:
    from mdpsolve.solvers.fast.wavefront import Wavefront, ordering

    if not (order := ordering(model)):
        return
    wavefront, tolerance = Wavefront(model, order), _target(model, aim, 2 * len(order.layer_ends))
    for passes in (1, 2, 3):
        done = wavefront.run(tolerance)
        yield Estimate("wavefront sweeps", wavefront.current(), passes, done, passes < 3)
        if not done:
            return
        tolerance /= 30


def _persevering(model: Process, aim: float, may_end: bool) -> Estimate:
    """Modified policy iteration without numba, from a policy that heads for an end if it can.

    Where there is none, it only settles the policy roughly, which saves costly evaluations.
    """
    depth, choice = 0, first_best(model, model.reward)
    if may_end:
        depth = int(graph.distances(model, model.terminal).max())
        heading = graph.approach(model, model.terminal)
        choice = np.where(heading < 0, choice, heading)
    follower, steps, most_rounds = Follower(model, choice), 3 * depth + 10, 30 + depth // 8
    values = np.where(
        model.terminal, 0, model.reward.min(initial=0) / max(model.one_minus_gamma, 1 / steps)
    )
    for rounds in range(1, most_rounds + 1):
        progress.report(MODIFIED, rounds, most_rounds)
        for _ in range(MOST_FOLLOWING_SWEEPS):
            values = follower.follow(values)
        previous, values = values, follower.improve(values)
        allowed = _target(model, aim, steps) + 4 * EPSILON * np.abs(values)
        if (np.abs(values - previous) <= allowed).all():
            return Estimate(MODIFIED, values, rounds)
    return Estimate(MODIFIED, values, most_rounds, False)


def newton_krylov(model: Process, aim: float, values: Numbers) -> Estimate:
    """Policy iteration in which each evaluation only cuts the residual by a modest factor."""
    from mdpsolve.solvers.chains.krylov import krylov_inverse

    method, choice = "policy iteration with Krylov solves", None
    sizes: list[float] = []
    for rounds in range(1, MOST_NEWTON_ROUNDS + 1):
        progress.report("policy iteration", rounds)
        gain = advantages(model, values).gain
        previous, choice = choice, made_to_end(model, first_best(model, gain))
        residual = pick(gain, choice)
        sizes.append(size := np.abs(residual).max())
        floor = max(_target(model, aim), 2 * EPSILON * np.abs(values).max())
        if size <= floor:
            return Estimate(method, values, rounds)
        earlier, lately = sizes[:-STALLED_AFTER], sizes[-STALLED_AFTER:]
        if not model.one_minus_gamma and earlier and min(lately) > min(earlier) / 2:
            break
        # While the policy still changes much, a close evaluation would be wasted.
        unsettled = 1 if previous is None else np.abs(residual - pick(gain, previous)).max() / size
        reduction = max(0.03 if unsettled > 0.01 else 1e-4, 0.1 * floor / size)
        try:
            values = values + krylov_inverse(model, choice, reduction, 0.5)(residual)
        except IllConditioned:
            break
    return Estimate(method, values, rounds, False)
