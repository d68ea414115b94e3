"""What flows into and out of each state of a Markov chain, given how often each is visited."""

from fractions import Fraction
from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers, offsets_of
from mdpsolve.model.process import MarkovChain
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.solvers.bellman import outcome_states


class Flows:
    """The moves between different states that act. Staying put flows neither in nor out."""

    def __init__(self, chain: MarkovChain, precision: type[np.floating[Any]] = np.float64) -> None:
        self.chain, count = chain, chain.state_count
        source = outcome_states(chain)
        chance: Numbers = (chain.discount * chain.probability).astype(precision)
        moving = chain.successor != source
        self.leaving = chain.one_minus_gamma + self._summed(source, chance * moving)
        moving &= ~np.append(chain.terminal, True)[chain.successor]
        self.source, self.target = source[moving], chain.successor[moving]
        self.chance = chance[moving]
        one_rounding = float(np.finfo(precision).eps) / 2
        self._rounding_in = one_rounding * (4 + np.bincount(self.target, minlength=count))
        self._rounding_out = one_rounding * (4 + np.bincount(source, minlength=count))

    def _summed(self, states: Ints, amounts: Numbers) -> Numbers:
        """`sum_by`, in the amounts' own precision."""
        totals = np.zeros(self.chain.state_count, dtype=amounts.dtype)
        np.add.at(totals, states, amounts)
        return totals

    def imbalance(self, start: Numbers, y: Numbers) -> tuple[Numbers, Numbers]:
        """What flows in less what flows out, and a bound on its rounding if y is not negative."""
        inflow = start + self._summed(self.target, y.take(self.source) * self.chance)
        outflow = y * self.leaving
        return inflow - outflow, self._rounding_in * inflow + self._rounding_out * outflow

    def surplus(self) -> Numbers:
        """What would flow out less what would flow in, if each state were visited once."""
        surplus: Numbers = self.leaving - self._summed(self.target, self.chance)
        return surplus

    def backward(self) -> MarkovChain:
        """A stand-in for the linear solvers, whose equations for values are these for visits.

        Every move is turned round. A last outcome in each row ends the episode, with the weight,
        which may be negative, that makes the row's sum the chance of leaving.
        """
        chain = self.chain
        acting = chain.pair_state
        rows = np.concatenate((self.target, acting, acting))
        successor = np.concatenate((self.source, acting, np.full(len(acting), chain.episode_end)))
        weight = np.concatenate((self.chance, 1 - self.leaving[acting], self.surplus()[acting]))
        order = np.argsort(rows, kind="stable")
        return chain.rebuilt(
            MarkovChain,
            gamma=Fraction(1),
            transitions=Rows(
                offsets_of(np.bincount(rows, minlength=chain.state_count)[acting]),
                successor[order].astype(np.int32),
                weight[order],
            ),
        )
