"""Bounds for processes whose careful policies take astronomically long, such as frozen lakes.

There, no bound on the steps to come is of any use, and the values are enclosed directly. Any u that
no pair gains on is an upper bound. Any l that a policy loses nothing on, if the policy ends, is a
lower bound. Both are checked in differences, so that a plateau has no rounding at all, and a gain
of 1e-30 behind one makes the check fail, as it must.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Ints, Numbers, is_finite
from mdpsolve.errors import MdpError
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.chains.elimination import Budget, Elimination
from mdpsolve.solvers.engines.kernels import bounds
from mdpsolve.solvers.engines.rows import Margin, dynamics, padded
from mdpsolve.solvers.engines.selection import INTERPRETED, engine_for
from mdpsolve.solvers.fast import wavefront
from mdpsolve.solvers.fast.modified import modified_policy_iteration
from mdpsolve.solvers.fast.plan import ENCLOSING_PATIENCE
from mdpsolve.solvers.fast.tiny_values import with_tiny_values
from mdpsolve.solvers.optimum.accuracy import Accuracy

# Each update from below gives up this share of its result. That is more than its rounding, so the
# values stay a lower bound, and the policy that they point to does not dawdle.
TOLL = 64 * EPSILON
# Values with a residual of this, beside the largest reward, are near enough to start from.
ROUGHLY = 1e-7
# The first toll on a step, beside the largest reward, and the share that each stage keeps of it.
FIRST_TOLL = 1e-6
TOLL_KEPT = 0.01
MOST_ROUNDS = 60
# The sweeps first stop once no value changes by more than this share of itself.
FIRST_SHARE = 1e-7
# The share of the allowed error by which a state is raised beyond what it needs.
EXTRA = 1e-4
# Passes over the states that must be raised. Lakes take one or two for each layer.
MOST_RAISING_PASSES = 1_500
# What may be spent on eliminating the states of one chain.
ELIMINATION_WORK = 30_000_000


class Enclosure(NamedTuple):
    lower: Numbers
    upper: Numbers
    choice: Ints  # earns at least `lower`
    refined: Callable[[], Numbers]  # sweeps on, until the values are at rounding


class Unfinished(NamedTuple):
    lower: Numbers  # a good start for another method


def attempts(
    process: Process, accuracy: Accuracy, guess: Numbers | None
) -> Iterator[Enclosure | Unfinished]:
    yield from by_sweeps(process, accuracy, _by_tolls(process, accuracy, guess), ENCLOSING_PATIENCE)


def _by_tolls(process: Process, accuracy: Accuracy, start: Numbers | None) -> Numbers | None:
    """A start for the sweeps: the optimum with a toll on each step, which makes dawdling a loss.

    Linear solves cope with that only while the toll is not far below their error. So it is lowered
    in stages. The loss is about proportional to it, which tells where the next stage will end.
    """
    toll = FIRST_TOLL * process.largest_reward
    lower: Numbers | None = None
    while True:
        tolled = process.rebuilt(Process, reward=process.reward - toll)
        estimate = next(modified_policy_iteration(tolled, 0.9 * toll, start, MOST_ROUNDS), None)
        if estimate is None or estimate.at_rounding:
            break
        before, lower = lower, estimate.values
        start, toll = lower, toll * TOLL_KEPT
        if before is not None:
            loss = (lower - before) * TOLL_KEPT
            if accuracy.met(lower, 16 * loss) or toll < 4 * TOLL * np.abs(lower).max():
                break
            start = lower + loss
    if lower is None or process.reward.min() < 0:
        return lower
    return np.maximum(lower, 0)


def by_sweeps(
    process: Process, accuracy: Accuracy, start: Numbers | None, patience: int
) -> Iterator[Enclosure | Unfinished]:
    """Sweep from below, more and more finely, until an upper bound is found close above.

    It pauses at each setback: `patience` updates of each state, or an upper bound not found.
    A `start` must be a lower bound that some policy loses nothing on.
    """
    window = wavefront.window(process, start)
    # Where gains and losses cancel, a value near 0 still has the rounding of its parts.
    toll = Margin(TOLL * process.largest_reward if process.reward.min() < 0 else 0.0, TOLL)

    def refined() -> Numbers:
        window.slide(Margin(toll.amount / 1_000), None, patience)
        values = window.values()
        if not toll.amount:  # from 0, and with nothing to cancel, each has its own rounding
            return values
        sharper = with_tiny_values(process, values, bellman.rank(process, values))
        return values if sharper is None else sharper

    lower, share, extra = window.values(), FIRST_SHARE, EXTRA
    while share > EPSILON:
        if not window.slide(Margin(share=share), toll, patience):
            yield Unfinished(window.values())
            continue
        # The error falls about as the share does, so the last rise tells how much is left.
        before, lower, share = lower, window.values(), share / 10
        if not accuracy.met(lower, (lower - before) / 3):
            continue
        upper = upper_bound(process, lower, accuracy, extra)
        if upper is not None:
            choice = bellman.rank(process, lower).choice
            if _earns(process, choice, lower):
                yield Enclosure(lower, upper, choice, refined)
            return
        yield Unfinished(lower)
        share, extra = share / 10, extra / 4


def _earns(process: Process, choice: Ints, values: Numbers) -> bool:
    chain = process.following(choice)
    value, rounding = bellman.advantages(chain, values)
    return bool((value >= rounding).all()) and not graph.trapped(chain).any()


def upper_bound(
    process: Process, values: Numbers, accuracy: Accuracy, extra: float = EXTRA
) -> Numbers | None:
    """Lift the values by part of what is allowed, then raise each state that a pair gains on."""
    allowed, most = accuracy.allowed(values), ceiling(process)
    lifted = np.minimum(values + allowed.min() * _lift(process, values), np.maximum(most, values))
    upper, highest = padded(np.where(process.terminal, 0, lifted)), values + 0.99 * allowed
    order, suspect = wavefront.layers(process).order, np.ones(process.state_count, dtype=bool)
    rewards = (process.reward, process.reward_magnitude, process.discount, process.one_minus_gamma)
    arrays = (*dynamics(process), *rewards, *graph.neighbours(process).sources)
    # A raise spreads along a corridor in one pass. It is breadth that takes more.
    layers = len(wavefront.layers(process).ends)
    breadth = min(layers, 4 * process.state_count // layers)
    for passes in range(min(100 + 8 * breadth, MOST_RAISING_PASSES)):
        progress.report("proving an upper bound", passes)
        work = 10 * INTERPRETED * suspect.mean()
        raise_until_above = engine_for(process, work).run(bounds.raise_until_above)
        raised = raise_until_above(order, *arrays, extra * allowed.min(), most, upper, suspect)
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
    rounding = (16 + bellman.longest_row(process)) * 4 * EPSILON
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
