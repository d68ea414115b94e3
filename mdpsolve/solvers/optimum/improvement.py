"""Policy iteration as the sound methods use it: from a policy that ends, and to the last digit.

An action is changed only for a real gain. So the policy goes on ending, unless the change closes a
cycle whose mean reward is positive, which is then handed back (Bertsekas and Tsitsiklis, 1991).
"""

from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import Advantages, Backup, advantages, first_best, padded
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.linear import ChainSystem, IllConditioned
from mdpsolve.solvers.engines import engine
from mdpsolve.solvers.engines.backup_kernels import raise_in_place

MOST_SWEEPS_BETWEEN_ROUNDS = 256


class Improved(NamedTuple):
    choice: Ints
    values: Numbers
    advantages: Advantages
    system: ChainSystem
    rounds: int
    # Where the next choice would never end: that choice, and -1 in every other state.
    endless: Ints | None = None


def improve(
    model: Process,
    choice: Ints,
    values: Numbers | None = None,
    *,
    budget: Budget | None = None,
    threshold: Numbers | None = None,
    most_rounds: int | None = None,
    patient: bool = True,
    system: ChainSystem | None = None,
) -> Improved:
    """Improve until no pair gains more than its `threshold`, which by default is its rounding.

    `system` is that of the first choice, if it is already factored.
    """
    backup, krylov, rounds, seen = Backup(model), True, 0, set()
    while True:
        rounds += 1
        progress.report(f"policy iteration, round {rounds}")
        chain = model.following(choice)
        if system is None or rounds > 1:
            system = ChainSystem(chain, budget, patient, krylov)
        try:
            values = system.solve(chain.reward, values)
        except IllConditioned as error:
            error.choice = choice
            raise
        krylov = system.krylov
        if budget:
            budget.spend(3 * model.transition_count, values)
        found = advantages(model, values)
        result = Improved(choice, values, found, system, rounds)
        gain = found.gain if threshold is None else found.gain - threshold
        best = first_best(model, gain)
        noise = pick(found.rounding, best) + pick(found.rounding, choice)
        if not model.exact:
            noise += 8 * EPSILON * (np.abs(values).max() if krylov else np.abs(values))
        better = pick(gain, best) - pick(found.gain, choice) > noise
        seen.add(hash(choice.tobytes()))
        choice = np.where(better, best, choice)
        if hash(choice.tobytes()) in seen or rounds == most_rounds:
            return result
        if rounds > 2 and not model.exact and threshold is None:
            sweeps = min(2 ** (rounds - 2), MOST_SWEEPS_BETWEEN_ROUNDS)
            choice = _look_further(backup, choice, values, better, sweeps)
        if model.gamma == 1 and (stuck := graph.trapped(model.following(choice))).any():
            return result._replace(endless=np.where(stuck, choice, -1))


def _look_further(
    backup: Backup, choice: Ints, values: Numbers, gaining: Bools, sweeps: int
) -> Ints:
    """Carry gains back through the model, since a round alone carries them one step."""
    margin = 1e-12 * float(max(np.abs(values).max(), backup.model.reward_magnitude.max()))
    model, values, choice = backup.model, padded(values), choice.copy()
    if sweeps >= 8:
        # Outward from the states that gain, one sweep in place reaches the end of a long chain.
        seeds = np.flatnonzero(gaining)
        order, _ = graph.search(model, graph.neighbours(model).sources, seeds, np.zeros_like(seeds))
        arrays = (
            *engine.dynamics(model),
            model.reward,
            model.discount,
            model.one_minus_gamma,
            margin,
        )
        engine.suited_to(model, raise_in_place)(order, *arrays, values, choice)
    values = values[:-1]
    for _ in range(sweeps):
        best, greedy = backup.greedy(values)
        rising = best > values + margin
        if not rising.any():
            break
        values, choice = np.where(rising, best, values), np.where(rising, greedy, choice)
    return choice


def made_to_end(model: Process, choice: Ints) -> Ints:
    """The choice, steered toward the end in the states from which it would never get there."""
    if model.gamma < 1:
        return choice
    stuck: Bools = graph.trapped(model.following(choice))
    if not stuck.any():
        return choice
    return np.where(stuck, graph.approach(model, ~stuck), choice)
