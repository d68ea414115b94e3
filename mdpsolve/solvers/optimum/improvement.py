"""Policy iteration as the sound methods use it: from a policy that ends, and to the last digit.

An action is changed only for a real gain. So the policy goes on ending, unless the change closes a
cycle whose mean reward is positive, which is then handed back (Bertsekas and Tsitsiklis, 1991).
"""

from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Ints, Numbers, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import Advantages, advantages, first_best, rank
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.linear import LinearSystem
from mdpsolve.solvers.engine.choice import CLASSROOM_STATES

MOST_SWEEPS_BETWEEN_ROUNDS = 1_024


class Improved(NamedTuple):
    choice: Ints
    values: Numbers
    advantages: Advantages
    rounds: int
    # Where the next choice would never end: that choice, and -1 in every other state.
    endless: Ints | None = None


def improve(
    process: Process,
    choice: Ints,
    values: Numbers | None = None,
    *,
    budget: Budget | None = None,
    threshold: Numbers | None = None,
    most_rounds: int | None = None,
    patient: bool = True,
) -> Improved:
    """Improve until no pair gains more than its `threshold`, which by default is its rounding."""
    rounds, seen = 0, set()
    while True:
        rounds += 1
        progress.report(f"policy iteration, round {rounds}")
        chain = process.following(choice)
        values = LinearSystem(chain, budget, patient, values).solve(chain.reward, values)
        if budget:
            budget.spend(3 * process.transition_count, values)
        found = advantages(process, values)
        result = Improved(choice, values, found, rounds)
        surplus = found.value if threshold is None else found.value - threshold
        best = first_best(process, surplus)
        noise = pick(found.rounding, best) + pick(found.rounding, choice)
        if not process.exact:
            # An iterative solve is accurate only beside the largest value.
            share = 1 if process.state_count > CLASSROOM_STATES else EPSILON
            noise += 8 * EPSILON * np.maximum(np.abs(values), share * np.abs(values).max())
        better = pick(surplus, best) - pick(found.value, choice) > noise
        seen.add(hash(choice.tobytes()))
        choice = np.where(better, best, choice)
        if hash(choice.tobytes()) in seen or rounds == most_rounds:
            return result
        if rounds > 2 and not process.exact and threshold is None:
            sweeps = min(2 ** (rounds - 2), MOST_SWEEPS_BETWEEN_ROUNDS)
            choice = _looking_further(process, choice, values, sweeps)
        if process.gamma == 1 and not graph.every_policy_ends(process):
            stuck = graph.trapped(process.following(choice))
            if stuck.any():
                return result._replace(endless=np.where(stuck, choice, -1))


def _looking_further(process: Process, choice: Ints, values: Numbers, sweeps: int) -> Ints:
    """Carry gains back through the process, since a round alone carries them one step."""
    margin = 1e-12 * max(np.abs(values).max(), process.largest_reward)
    for _ in range(sweeps):
        ranking = rank(process, values)
        rising = ranking.best > values + margin
        if not rising.any():
            break
        values = np.where(rising, ranking.best, values)
        choice = np.where(rising, ranking.choice, choice)
    return choice


def first_choice(process: Process, guess: Numbers | None) -> Ints:
    """A policy to start from, which is sure to end, and soon."""
    if guess is not None:
        return graph.made_to_end(process, rank(process, guess).choice)
    if process.in_steps and not process.undiscounted:
        return first_best(process, process.reward)
    if process.has_no_choices:
        return process.first_choice()
    heading = graph.approach(process, process.terminal)
    return np.where(heading < 0, first_best(process, process.reward), heading)
