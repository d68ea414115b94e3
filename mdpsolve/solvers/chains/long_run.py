"""The long-run behaviour of a Markov chain, periodic or not, with any number of closed classes.

Each class is cut open at one state. Its gain is the reward of a round trip from there, divided by
the trip's length, and both come from a chain that is sure to end.
"""

from fractions import Fraction

import numpy as np

from mdpsolve.arrays import Ints, Numbers, filled, mask_of, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import expect
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.linear import ChainSystem
from mdpsolve.solvers.engines.kernels import searches
from mdpsolve.solvers.engines.selection import INTERPRETED, engine_for

STEPS_FOR_EACH_STATE = 50
MOST_STEPS = 300_000


class LongRun:
    def __init__(self, chain: Process, budget: Budget | None = None) -> None:
        self.chain = chain = chain.rebuilt(Process, gamma=Fraction(1))
        self.label = graph.end_components(chain, graph.all_pairs(chain)).label
        self.hubs = hubs_of(chain, self.label)
        self._away = ~mask_of(self.hubs, chain.state_count)[chain.pair_state]
        self._system = ChainSystem(chain.only(np.flatnonzero(self._away)), budget)
        self._may_end = graph.may_end(chain)
        self._trip_length = self._per_trip(filled(chain.pair_count, 1, chain.exact))

    def _until_hub(self, reward: Numbers) -> Numbers:
        return self._system.solve(reward[self._away]) if self._away.any() else self.chain.zeros()

    def _per_trip(self, reward: Numbers) -> Numbers:
        trips = reward + expect(self.chain, self._until_hub(reward))
        per_trip: Numbers = trips[self.chain.first_pair[self.hubs]]
        return per_trip

    def gain(self, reward: Numbers) -> Numbers:
        """For each state, the long-run mean of a reward for each pair. It is 0 after the end."""
        by_label = self.chain.zeros()
        by_label[self.label[self.hubs]] = self._per_trip(reward) / self._trip_length
        if len(self.hubs) == 1 and not self._may_end:
            return np.repeat(by_label[self.label[self.hubs]], self.chain.state_count)
        recurrent = pick(by_label, self.label)
        at_hubs = np.where(mask_of(self.hubs, self.chain.state_count), recurrent, 0)
        return np.where(self.label >= 0, recurrent, self._until_hub(expect(self.chain, at_hubs)))

    def bias(self, reward: Numbers, gain: Numbers) -> Numbers:
        """The total of reward - gain, with a long-run mean of 0."""
        relative = self._until_hub(reward - gain[self.chain.pair_state])
        bias: Numbers = relative - self.gain(relative[self.chain.pair_state])
        return bias


def hubs_of(chain: Process, label: Ints) -> Ints:
    """A much visited state of each class. Trips from a rare one are too long for floats."""
    members = np.flatnonzero(label >= 0)
    _, first, sizes = np.unique(label[members], return_index=True, return_counts=True)
    hubs: Ints = members[first]
    if chain.exact:
        return hubs
    first_outcome, visits = chain.first_outcome[chain.first_pair], np.zeros(len(label), np.int64)
    for hub, size in zip(hubs[sizes > 1].tolist(), sizes[sizes > 1].tolist(), strict=True):
        steps = min(STEPS_FOR_EACH_STATE * size, MOST_STEPS)
        walk = engine_for(chain, passes=0, also=5 * INTERPRETED * steps).run(searches.walk)
        walk(first_outcome, chain.successor, chain.probability, hub, steps, visits)
    by_class = members[np.lexsort((-visits[members], label[members]))]
    return by_class.take(np.cumsum(sizes) - sizes)
