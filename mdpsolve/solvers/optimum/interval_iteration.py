"""Interval iteration, for processes with nearly improper policies, such as frozen lakes.

A cautious policy may take astronomically long to end. Then no bound on the steps to come is of
any use, and the values are bounded from both sides directly. Any u that
no pair gains on is an upper bound. Any l that a policy loses nothing on, if the policy ends, is a
lower bound. Both are checked in differences, so that a plateau has no rounding at all, and a gain
of 1e-30 behind one makes the check fail, as it must.
"""

from collections.abc import Iterator

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Ints, Numbers, is_finite, padded
from mdpsolve.errors import MdpError
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.chains.elimination import Budget, Elimination
from mdpsolve.solvers.engine.choice import runnable
from mdpsolve.solvers.estimates import wavefront
from mdpsolve.solvers.estimates.estimate import Estimate, Interval
from mdpsolve.solvers.estimates.modified import modified_policy_iteration
from mdpsolve.solvers.estimates.tiny_values import with_tiny_values
from mdpsolve.solvers.graphs.links import neighbours
from mdpsolve.solvers.kernels import bounds
from mdpsolve.solvers.kernels.structures import Margin, Table
from mdpsolve.solvers.optimum.accuracy import Accuracy

# Each update from below gives up this share of its result. That is more than its rounding, so the
# values stay a lower bound, and the policy that they point to ends soon enough to earn them.
PENALTY = 64 * EPSILON
# Values with a residual of this, beside the largest reward, are near enough to start from.
ROUGHLY = 1e-7
# The first penalty on a step, beside the largest reward, and the share that each stage keeps of it.
FIRST_PENALTY = 1e-6
PENALTY_KEPT = 0.01
MOST_ROUNDS = 60
# The sweeps first stop once no value changes by more than this share of itself.
FIRST_SHARE = 1e-7
# The share of the allowed error by which a state is raised beyond what it needs.
EXTRA = 1e-4
# Passes over the states that must be raised. Lakes take one or two for each layer.
MOST_RAISING_PASSES = 1_500
# What may be spent on eliminating the states of one chain.
ELIMINATION_WORK = 30_000_000


def drowns_the_rewards(process: Process, values: Numbers) -> bool:
    """Whether an update from below would give up more than a step can earn."""
    return bool(PENALTY * np.abs(values).max() > process.largest_reward)


def start_by_step_penalties(
    process: Process, accuracy: Accuracy, start: Numbers | None
) -> Numbers | None:
    """A start for the sweeps: the optimum with a step penalty, which makes lingering a loss.

    Linear solves cope with that only while the penalty is not far below their error. So it is
    lowered in stages. The loss is about proportional to it, which tells where the next stage will
    end.
    """
    penalty = FIRST_PENALTY * process.largest_reward
    lower: Numbers | None = None
    while True:
        penalised = process.rebuilt(Process, reward=process.reward - penalty)
        estimate = next(
            modified_policy_iteration(penalised, start, 0.9 * penalty, MOST_ROUNDS), None
        )
        if estimate is None or estimate.at_rounding or estimate.unfinished:
            break
        before, lower = lower, estimate.values
        start, penalty = lower, penalty * PENALTY_KEPT
        if before is not None:
            loss = (lower - before) * PENALTY_KEPT
            if accuracy.met(lower, 16 * loss) or penalty < 4 * PENALTY * np.abs(lower).max():
                break
            start = lower + loss
    if lower is None or process.reward.min() < 0:
        return lower
    return np.maximum(lower, 0)


def interval_iteration(
    process: Process, accuracy: Accuracy, start: Numbers | None, patience: int
) -> Iterator[Estimate]:
    """Sweep from below, more and more finely, until an upper bound is found close above.

    It pauses at each setback: `patience` updates of each state, or an upper bound not found.
    A `start` must be a lower bound that some policy loses nothing on.
    """
    window = wavefront.window(process, start)
    # Where gains and losses cancel, a value near 0 still has the rounding of its parts.
    penalty = Margin(PENALTY * process.largest_reward if process.reward.min() < 0 else 0.0, PENALTY)

    def refined() -> Numbers:
        window.slide(Margin(penalty.amount / 1_000), wavefront.NO_PENALTY, patience)
        values = window.values()
        if not penalty.amount:  # from 0, and with nothing to cancel, each has its own rounding
            return values
        sharper = with_tiny_values(process, values, bellman.rank(process, values))
        return values if sharper is None else sharper

    lower, share, extra = window.values(), FIRST_SHARE, EXTRA
    while share > EPSILON:
        if not window.slide(Margin(share=share), penalty, patience):
            yield Estimate(window.values(), unfinished=True)
            continue
        # The error falls about as the share does, so the last rise tells how much is left.
        before, lower, share = lower, window.values(), share / 10
        if not accuracy.met(lower, (lower - before) / 3):
            continue
        upper = upper_bound(process, lower, accuracy, extra)
        if upper is not None:
            choice = bellman.rank(process, lower).choice
            if earns(process, choice, lower):
                # A value of exactly 0 should not show the penalties that the sweeps took from it.
                is_zero = (lower < 0) & (upper >= 0) & (lower > -1e-3 * accuracy.aim)
                interval = Interval(lower, upper, refined)
                yield Estimate(np.where(is_zero, 0, lower), choice=choice, interval=interval)
            return
        yield Estimate(lower, unfinished=True)
        share, extra = share / 10, extra / 4


def earns(process: Process, choice: Ints, values: Numbers) -> bool:
    """If l <= r + P l under a policy that ends, then l is no more than what that policy earns."""
    chain = process.following(choice)
    value, rounding = bellman.advantages(chain, values)
    return bool((value >= rounding).all()) and not (
        process.undiscounted and graph.trapped(chain).any()
    )


def upper_bound(
    process: Process, values: Numbers, accuracy: Accuracy, extra: float = EXTRA
) -> Numbers | None:
    """Lift the values by part of what is allowed, then raise each state that a pair gains on."""
    allowed, most = accuracy.allowed(values), ceiling(process)
    lifted = np.minimum(values + allowed.min() * _lift(process, values), np.maximum(most, values))
    upper, highest = padded(np.where(process.terminal, 0, lifted)), values + 0.99 * allowed
    order, suspect = wavefront.layers(process).order, np.ones(process.state_count, dtype=bool)
    raising = bounds.Raising(upper, suspect, extra * allowed.min(), most)
    arguments = (
        Table.of(process.written_out()),
        order,
        neighbours(process).sources.unsigned(),
        raising,
    )
    # A raise spreads along a corridor in one pass. It is breadth that takes more.
    layers = len(wavefront.layers(process).ends)
    breadth = min(layers, 4 * process.state_count // layers)
    for passes in range(min(100 + 8 * breadth, MOST_RAISING_PASSES)):
        progress.report("proving an upper bound", passes)
        raised = runnable(bounds.raise_until_above, process)(*arguments)
        if not (upper[:-1] <= highest).all():
            break
        if not raised:
            return upper[:-1]
    return None


def _lift(process: Process, values: Numbers) -> Numbers | float:
    """For each state, a share of the allowed error.

    A concave function of the values falls on average with every step that changes them (Jensen).
    So it leaves room wherever it bends, and this one bends most where the states are crowded.
    """
    if process.reward.min() < 0 or not values.max() > values.min():
        return 1 / 8
    rising = values.argsort()
    slopes, heights = np.arange(len(values) - 1, 0, -1), np.zeros(len(values))
    heights[rising[1:]] = (np.diff(values[rising]) * slopes).cumsum()
    return 1 / 8 + heights / (3 * float(heights.max()))


def ceiling(process: Process) -> float:
    """No total can be higher, if rewards are paid only for a chance of ending."""
    pairs = np.flatnonzero(process.reward + 4 * EPSILON * process.reward_magnitude > 0)
    ending = process.one_minus_gamma + process.discount * bellman.chance_of_ending(process, pairs)
    if not (ending > 0).all():
        return np.inf
    rounding = (16 + process.transitions.longest) * 4 * EPSILON
    return float((process.reward_magnitude[pairs] / ending).max(initial=0) * (1 + rounding))


def earned_by_elimination(process: Process, choice: Ints) -> tuple[Numbers, Numbers] | None:
    """What a choice earns, and the error in that, however long it takes to end."""
    chain = process.following(choice)
    try:
        elimination = Elimination(chain, Budget(ELIMINATION_WORK))
        gained = elimination.solve(chain.by_state(np.maximum(chain.reward, 0)))
        lost = elimination.solve(chain.by_state(np.maximum(-chain.reward, 0)))
        gross = elimination.solve(chain.by_state(chain.reward_magnitude))
    except MdpError:
        return None
    if not (is_finite(gross).all() and elimination.relative_error < 1e-3):
        return None
    return gained - lost, 2 * elimination.relative_error * gross
