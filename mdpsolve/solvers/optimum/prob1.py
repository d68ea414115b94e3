"""The states that win the top prize with probability 1 (Prob1), where only ending is paid.

A chance of reaching a goal is such a problem. The graph finds these states at once, while numbers
could not prove their values if the safe way is astronomically long.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers, mask_of, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.optimum.interval_iteration import ceiling
from mdpsolve.solvers.optimum.reduction import ending_at

# Prizes within this share of the top one count as equal to it, and the error bound allows for that.
SAME_PRIZE = 1e-12
# No more than this share of the states would not repay a copy of the rest.
FEW = 0.01


class Prob1(NamedTuple):
    states: Bools
    choice: Ints  # theirs, and -1 elsewhere
    prize: float
    rest: Process  # which ends, and is paid the prize, on reaching one of them
    pairs_of_rest: Ints

    @property
    def error(self) -> float:
        """What the prize may be off by, and so any value that counts on it."""
        return 3 * SAME_PRIZE * self.prize

    def values_with(self, of_the_rest: Numbers) -> Numbers:
        return np.where(self.states, self.prize, of_the_rest)

    def choice_with(self, of_the_rest: Ints) -> Ints:
        return np.where(self.states, self.choice, pick(self.pairs_of_rest, of_the_rest, -1))


def prob1(process: Process) -> Prob1 | None:
    """None if there are too few. The process must be undiscounted."""
    if process.reward.min() < 0 or (top := ceiling(process)) == np.inf:
        return None
    paying = np.flatnonzero(process.reward_magnitude)
    prizes = process.reward[paying] / bellman.chance_of_ending(process, paying)
    winning = mask_of(paying[prizes >= top * (1 - SAME_PRIZE)], process.pair_count)
    going_on = (process.reward_magnitude == 0) & ~graph.ending_pairs(process)
    safe = graph.avoiding(process, winning | going_on, end=False, refuge=process.terminal)
    states = graph.states_of(process, safe)
    if np.count_nonzero(states) <= FEW * process.state_count:
        return None
    choice = graph.approach(process, process.terminal, safe)
    if (choice[states] < 0).any():
        return None
    prize, pairs = float(prizes.max()), np.flatnonzero(~states[process.pair_state])
    others = process.only(pairs)
    won = prize * bellman.expect(others, states.astype(float))
    rest = ending_at(others, np.flatnonzero(states)).rebuilt(
        Process,
        reward=others.reward + won,
        reward_magnitude=others.reward_magnitude + won,
    )
    return Prob1(states, choice, prize, rest, pairs)
