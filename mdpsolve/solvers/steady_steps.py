"""The common cases that every step costs, or that every step pays. Then no policy can linger."""

from typing import NamedTuple

import numpy as np

from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import chance_of_ending

SAMPLED_PAIRS = 20


class SteadySteps(NamedTuple):
    """Every step costs, or every step pays, but for some exceptions that may end the episode."""

    sign: int  # -1 where they cost
    least: float  # that such a step costs or pays
    least_ending: float  # the least chance that an exception ends the episode
    exception: float  # the most that one goes against the sign, for each unit of that chance


def steady_steps(process: Process) -> SteadySteps | None:
    if SteadySteps not in process.memo:
        process.memo[SteadySteps] = _with_sign(process, -1) or _with_sign(process, 1)
    found: SteadySteps | None = process.memo[SteadySteps]
    return found


def every_step_costs(process: Process) -> bool:
    steps = steady_steps(process)
    return steps is not None and steps.sign < 0


def _with_sign(process: Process, sign: int) -> SteadySteps | None:
    is_steady = process.reward < 0 if sign < 0 else process.reward > 0
    exceptions = np.flatnonzero(~is_steady)
    if len(exceptions) == process.pair_count:
        return None
    sample = (
        [exceptions[:: len(exceptions) // SAMPLED_PAIRS]]
        if len(exceptions) > 10 * SAMPLED_PAIRS
        else []
    )
    for pairs in (*sample, exceptions):  # a sample often settles it
        ending = process.one_minus_gamma + process.discount * chance_of_ending(process, pairs)
        if not ending.all():
            return None
    steady = process.reward[is_steady] if len(exceptions) else process.reward
    least = steady.min() if sign > 0 else -steady.max()
    against = -sign * process.reward.take(exceptions) / ending
    return SteadySteps(sign, least, ending.min(initial=1), against.max(initial=0))
