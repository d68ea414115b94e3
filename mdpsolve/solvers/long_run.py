"""The long-run behaviour of a Markov chain, periodic or not, with any number of closed classes.

Each class is cut open at one state. Its gain is the reward of a round trip from there, divided by
the trip's length, and both come from a chain that is sure to end.
"""

from fractions import Fraction

import numpy as np

from mdpsolve.arrays import Ints, Numbers, filled, mask_of, pick
from mdpsolve.model import Model
from mdpsolve.solvers import graph
from mdpsolve.solvers.backup import Backup, outcome_states
from mdpsolve.solvers.elimination import Budget
from mdpsolve.solvers.linear import ChainSystem

SETTLING_STEPS = 200


class LongRun:
    def __init__(self, chain: Model, budget: Budget | None = None) -> None:
        self.chain = chain = chain.derive(gamma=Fraction(1))
        self.label = graph.end_components(chain, graph.all_pairs(chain)).label
        self.hubs = _hubs(chain, self.label)
        self._away = ~mask_of(self.hubs, chain.end)[chain.pair_state]
        self._system = ChainSystem(chain.only(np.flatnonzero(self._away)), budget)
        self._backup = Backup(chain)
        self._trip_length = self._per_trip(filled(chain.pair_count, 1, chain.exact))

    def _until_hub(self, reward: Numbers) -> Numbers:
        return self._system.solve(reward[self._away]) if self._away.any() else self.chain.zeros()

    def _per_trip(self, reward: Numbers) -> Numbers:
        trips = reward + self._backup.expect(self._until_hub(reward))
        per_trip: Numbers = trips[self.chain.first_pair[self.hubs]]
        return per_trip

    def gain(self, reward: Numbers) -> Numbers:
        """For each state, the long-run mean of a reward for each pair. It is 0 after the end."""
        by_label = self.chain.zeros()
        by_label[self.label[self.hubs]] = self._per_trip(reward) / self._trip_length
        recurrent = pick(by_label, self.label)
        at_hubs = np.where(mask_of(self.hubs, self.chain.end), recurrent, 0)
        return np.where(self.label >= 0, recurrent, self._until_hub(self._backup.expect(at_hubs)))

    def bias(self, reward: Numbers, gain: Numbers) -> Numbers:
        """The total of reward - gain, with a long-run mean of 0."""
        relative = self._until_hub(reward - gain[self.chain.pair_state])
        bias: Numbers = relative - self.gain(relative[self.chain.pair_state])
        return bias


def _hubs(chain: Model, label: Ints) -> Ints:
    """A much visited state of each class. Trips from a rare one are too long for floats."""
    mass = np.ones(chain.end)
    if not chain.exact:
        source = outcome_states(chain)
        for _ in range(SETTLING_STEPS):
            moved = np.bincount(
                chain.successor, mass.take(source) * chain.probability, chain.end + 1
            )
            mass = (mass + 3 * moved[:-1]) / 4
    members = np.flatnonzero(label >= 0)
    members = members[np.argsort(-mass[members], kind="stable")]
    hubs: Ints = members[np.unique(label[members], return_index=True)[1]]
    return hubs
