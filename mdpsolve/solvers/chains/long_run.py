"""The long-run behaviour of a Markov chain, periodic or not, with any number of closed classes.

Each class is cut open at one reference state, its *hub*. The gain of a class is the reward of a
round trip from its hub, divided by the trip's length, and both come from a chain that is sure to
end.
"""

from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers, filled, mask_of, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import advantages, expect
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.library import IllConditioned
from mdpsolve.solvers.chains.linear import LinearSystem
from mdpsolve.solvers.engine.choice import runnable, uses_numba
from mdpsolve.solvers.graphs.expansion import expanded
from mdpsolve.solvers.kernels import searches
from mdpsolve.solvers.kernels.structures import Table

# A hub is the state that a random walk visits most. The walk takes so many steps for each state of
# its class, but reads no more than so many transitions: when compiled, and in Python.
STEPS_FOR_EACH_STATE = 20
LONGEST_COMPILED_WALK = 5_000_000
LONGEST_WALK = 300_000
# Where that fails, it is the state that is visited most under this discount.
NEARLY_ONE = 1 - Fraction(1, 10**7)
MOST_PASSES = 6
# A rough count of the steps to a hub serves if it is within this share of the truth.
ROUGH_STEPS = 0.01
# The few operations that turn a sum into a bound round by less than this.
ROUNDED_UP = 1 + 1e-9


class GainAndValues(NamedTuple):
    """A solution of Poisson's equation, g + h = r + P h. Each array has a number for each state."""

    gain: Numbers
    # h is the sum of these two. Far out in a queue it is so large that one float could not hold
    # the digits of its differences, which are what ranks the actions there.
    relative: Numbers
    correction: Numbers
    misfit: Numbers  # for each row, a bound on how far the two sides of the equation differ


class LongRun:
    """With `patient` false, a chain that needs elimination in floats raises IllConditioned."""

    def __init__(
        self,
        chain: Process,
        budget: Budget | None = None,
        patient: bool = True,
        hint: Numbers | None = None,
    ) -> None:
        self.chain = chain = chain.rebuilt(Process, gamma=Fraction(1))
        self._unpaid = chain.paying(filled(chain.pair_count, 0, chain.exact))
        self.label = graph.closed_classes(chain)
        self.has_one_gain = self.label.max() == 0 and not graph.may_end(chain)
        self.hubs = hubs_of(chain, self.label)
        self.is_well_conditioned = True
        try:
            self._cut_open(budget, False, hint)
        except IllConditioned:
            self.hubs = busiest_states(chain, self.label, self.hubs)
            try:
                self._cut_open(budget, False, hint)
            except IllConditioned:
                self.is_well_conditioned = False
                self._cut_open(budget, patient, hint)

    def _cut_open(self, budget: Budget | None, patient: bool, hint: Numbers | None) -> None:
        chain = self.chain
        self._away = ~mask_of(self.hubs, chain.state_count)[chain.pair_state]
        self._system = LinearSystem(chain.only(np.flatnonzero(self._away)), budget, patient, hint)
        ones = filled(chain.pair_count, 1, chain.exact)
        self._steps = self._until_a_hub(ones, roughly=self.has_one_gain)
        if not chain.exact and self.has_one_gain and not self._misfit_of_the_steps() < ROUGH_STEPS:
            self._steps = self._until_a_hub(ones)
        self._trip_length = self._per_trip(ones, self._steps)

    def _until_a_hub(self, reward: Numbers, roughly: bool = False) -> Numbers:
        """The expected total of a reward for each row, until the chain ends or comes to a hub."""
        return self._system.solve(reward[self._away], roughly=roughly)

    def _per_trip(self, reward: Numbers, totals: Numbers) -> Numbers:
        rows = self.chain.first_pair[self.hubs]
        per_trip: Numbers = (
            reward[rows] + expect(self.chain.only(np.sort(rows)), totals)[rows.argsort().argsort()]
        )
        return per_trip

    def _from_the_classes(self, by_class: Numbers) -> tuple[Numbers, Numbers]:
        """Each class's number in each of its states, and what each row gets by reaching a hub."""
        recurrent = pick(by_class, self.label)
        at_hubs = np.where(mask_of(self.hubs, self.chain.state_count), recurrent, 0)
        return recurrent, expect(self.chain, at_hubs)

    def _approximately(self, reward: Numbers) -> tuple[Numbers, Numbers]:
        """The gain, and the total of reward - gain until a hub."""
        totals = self._until_a_hub(reward, roughly=self.has_one_gain)
        by_class = self._per_trip(reward, totals) / self._trip_length
        if self.has_one_gain:
            gain = np.repeat(by_class, self.chain.state_count)
            if self.is_well_conditioned:
                return gain, totals - by_class * self._steps
        else:
            recurrent, on_arrival = self._from_the_classes(by_class)
            gain = np.where(self.label >= 0, recurrent, self._until_a_hub(on_arrival))
        return gain, self._until_a_hub(reward - gain[self.chain.pair_state])

    def poisson(
        self, paying: Process, start: Numbers | None = None, enough: float = 0.0
    ) -> GainAndValues:
        """For the chain with these rewards: to rounding, or to a misfit that is small `enough`.

        `start` has relative values that are nearly right, if any are known.
        """
        chain, state = self.chain, self.chain.pair_state
        paying = chain.rebuilt(
            Process, reward=paying.reward, reward_magnitude=paying.reward_magnitude
        )
        if start is None or not self.has_one_gain:
            gain, relative = self._approximately(paying.reward)
            per_step, rounding = advantages(paying, relative)
        else:
            relative = start - start[self.hubs]
            per_step, rounding = advantages(paying, relative)
            gain = np.repeat(per_step[chain.first_pair[self.hubs]], chain.state_count)
        correction, largest_before = chain.zeros(), np.inf
        if chain.exact:
            return GainAndValues(gain, relative, correction, rounding)
        for passes in range(MOST_PASSES):
            extra, extra_rounding = advantages(self._unpaid, correction) if passes else (0, 0)
            residual = per_step - gain[state] + extra
            doubt = (
                rounding + extra_rounding + 2 * EPSILON * (np.abs(per_step) + np.abs(gain[state]))
            )
            # The rounding of the large values would drown what is left of the small ones.
            left = np.where(np.abs(residual) > doubt / 4 + enough, residual, 0)
            largest = np.abs(left).max(initial=0)
            if not 0 < largest < largest_before / 2 or passes == MOST_PASSES - 1:
                break
            more_gain, more = self._approximately(left)
            gain, correction, largest_before = gain + more_gain, correction + more, largest
        return GainAndValues(gain, relative, correction, np.abs(residual) + doubt)

    def gain(self, reward: Numbers) -> Numbers:
        """For each state, the long-run mean of a reward for each row. It is 0 after the end."""
        return self.poisson(self.chain.paying(reward)).gain

    def gain_and_bias(self, reward: Numbers) -> tuple[Numbers, Numbers]:
        """The bias is the total of reward - gain, and has a long-run mean of 0."""
        gain, relative, correction, _ = self.poisson(self.chain.paying(reward))
        values = relative + correction
        return gain, values - self.gain(values[self.chain.pair_state])

    def errors(self, solved: GainAndValues) -> tuple[Numbers, Numbers]:
        """Proved bounds on the errors of the gain, and of h given its values at the hubs.

        The errors solve Poisson's equation for the residual, which is no larger than the misfit. So
        a class's gain is off by no more than the misfit's total on a trip, over the trip's length.
        And h is off by no more than the total of the misfit and that error, until a hub. It raises
        IllConditioned if those totals cannot be bounded.
        """
        chain, away, misfit = self.chain, self._away, solved.misfit
        totals = self._system.bound(misfit[away])
        shortest_trip = np.maximum(self._trip_length / (1 + self._error_of_the_steps), 1)
        by_class = self._per_trip(misfit, totals) / shortest_trip * ROUNDED_UP
        if self.has_one_gain:
            longest = self._steps / (1 - self._error_of_the_steps)
            return np.repeat(by_class, chain.state_count), (
                totals + by_class * longest
            ) * ROUNDED_UP
        # A transient state's gain is the mean of the classes' gains, and must satisfy g = P g.
        recurrent, on_arrival = self._from_the_classes(by_class)
        drift, rounding = advantages(self._unpaid, solved.gain)
        transient = self._system.bound((on_arrival + np.abs(drift) + rounding)[away])
        of_the_gain = np.where(self.label >= 0, recurrent, transient)
        return of_the_gain, (
            totals + self._system.bound(of_the_gain[chain.pair_state][away])
        ) * ROUNDED_UP

    def _misfit_of_the_steps(self) -> float:
        counting = self._system.chain.paying(np.ones(self._system.chain.pair_count))
        residual, rounding = advantages(counting, self._steps)
        return float((np.abs(residual) + rounding).max(initial=0))

    @cached_property
    def _error_of_the_steps(self) -> float:
        """Expected steps that miss their equations by e are within the share e of the truth."""
        error = self._misfit_of_the_steps()
        if not error < 0.5:
            raise IllConditioned
        return error


def hubs_of(chain: Process, label: Ints) -> Ints:
    """A much visited state of each class. Trips from a rare one are too long for floats."""
    members = np.flatnonzero(label >= 0)
    sizes = np.bincount(label[members])
    hubs = np.empty(len(sizes), np.int64)
    hubs[label[members[::-1]]] = members[::-1]
    if chain.exact or not (sizes > 1).any():
        return hubs
    whole = expanded(chain)
    longest = (
        (LONGEST_COMPILED_WALK if uses_numba(chain) else LONGEST_WALK)
        * whole.pair_count
        / whole.size
    )
    lengths = sizes[sizes > 1] * min(STEPS_FOR_EACH_STATE, longest / len(members))
    visits = np.zeros(whole.state_count, np.int64)
    runnable(searches.walk, chain)(
        Table.of(whole), hubs[sizes > 1], lengths.astype(np.int64) + 200, visits
    )
    return _most(visits, label)


def busiest_states(chain: Process, label: Ints, hubs: Ints) -> Ints:
    """Each class's most visited state in a very long run, which a short walk may not reach."""
    start = mask_of(hubs, chain.state_count).astype(float)
    return _most(LinearSystem(chain.rebuilt(Process, gamma=NEARLY_ONE)).visits(start).values, label)


def _most(visits: Numbers | Ints, label: Ints) -> Ints:
    members = np.flatnonzero(label >= 0)
    if not label.max() > 0:
        return members[np.argmax(visits[members], keepdims=True)] if len(members) else members
    busiest_first = members[np.argsort(-visits[members], kind="stable")]
    return busiest_first[np.unique(label[busiest_first], return_index=True)[1]]
