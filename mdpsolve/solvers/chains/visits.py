"""How often a Markov chain that is sure to end visits each state, from a given start.

The visits y balance what flows into each state with what flows out: y = start + y P. That is the
transpose of the system for values, so one solve serves for every state and every ending.
"""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import EPSILON, Numbers, offsets_of, sum_by
from mdpsolve.errors import NoAnswer, TooLarge
from mdpsolve.model.process import MarkovChain
from mdpsolve.solvers.bellman import outcome_states
from mdpsolve.solvers.chains.elimination import Budget, Elimination
from mdpsolve.solvers.chains.inverse import approximate_inverse
from mdpsolve.solvers.engines import factoring
from mdpsolve.solvers.engines.rows import IllConditioned

# Up to this many transitions, elimination is quick, and gets even the tiniest chances right.
ELIMINATED_TRANSITIONS = 1_500
# The operations in floats that elimination may take: about half a minute.
ELIMINATION_WORK = 300_000_000
# Each step of refinement aims to cut the imbalance by this.
REDUCTION = 1e-8
MOST_REFINEMENTS = 8
# An error in all the visits, as a share of their sum, that makes another method worth trying.
ACCEPTED_ERROR = 4e-7


class Bounded(NamedTuple):
    """Numbers that are not negative, each proved to lie within its error of the truth."""

    values: Numbers
    errors: Numbers


def expected_visits(chain: MarkovChain, start: Numbers, careful: bool = False) -> Bounded:
    """The steps taken from each state, which is 0 at terminals. gamma must be 1.

    With `careful`, each count is accurate beside its own size, however small, at a higher cost.
    """
    start = np.where(chain.terminal, chain.zeros(), start)
    if not start.any():
        return Bounded(chain.zeros(), np.zeros(chain.state_count))
    if chain.exact:
        return _by_elimination(chain, start)
    methods: list[Callable[[MarkovChain, Numbers], Bounded]] = [
        partial(_by_refinement, direct=False),
        partial(_by_refinement, direct=True),
    ]
    first = careful or chain.transition_count <= ELIMINATED_TRANSITIONS
    methods.insert(0 if first else len(methods), _by_elimination)
    for method in methods:
        with suppress(IllConditioned, TooLarge, NoAnswer), np.errstate(all="ignore"):
            visits = method(chain, start)
            if visits.errors.sum() <= ACCEPTED_ERROR * visits.values.sum() < np.inf:
                return visits
    raise NoAnswer(
        "some states are left so seldom that floating point cannot prove how often each is visited",
        "use --exact, or a smaller model",
    )


def _by_elimination(chain: MarkovChain, start: Numbers) -> Bounded:
    """The two passes of `Elimination.solve`, each transposed. Nothing is subtracted."""
    budget = Budget(None if chain.exact else ELIMINATION_WORK)
    elimination, y = Elimination(chain, budget), start.tolist()
    for state, pivot, row, _ in elimination.steps:
        budget.spend(2 * len(row) + 1, [y[state]])
        y[state] /= pivot
        for target, chance in row.items():
            y[target] += y[state] * chance
    for state, _, _, shares in reversed(elimination.steps):
        y[state] += sum(y[source] * share for source, share in shares)
        budget.spend(2 * len(shares), [y[state]])
    visits = np.array(y, dtype=start.dtype)
    if chain.exact:
        return Bounded(visits, np.zeros(len(y)))
    return Bounded(visits, elimination.relative_error * visits)


class Flows:
    """The moves between different states that act. Staying put flows neither in nor out."""

    def __init__(self, chain: MarkovChain) -> None:
        self.chain, count = chain, chain.state_count
        source = outcome_states(chain)
        moving = chain.successor != source
        self.leaving = sum_by(source, chain.probability * moving, count)
        moving &= ~np.append(chain.terminal, True)[chain.successor]
        self.source, self.target = source[moving], chain.successor[moving]
        self.chance = chain.probability[moving]
        self._terms_in = 4 + np.bincount(self.target, minlength=count)
        self._terms_out = 4 + np.bincount(source, minlength=count)

    def inflow(self, y: Numbers) -> Numbers:
        return sum_by(self.target, y.take(self.source) * self.chance, len(y))

    def imbalance(self, start: Numbers, y: Numbers) -> tuple[Numbers, Numbers]:
        """What flows in less what flows out, and a bound on its rounding. y is not negative."""
        inflow, outflow = start + self.inflow(y), y * self.leaving
        roundings = self._terms_in * inflow + self._terms_out * outflow
        return inflow - outflow, EPSILON / 2 * roundings

    def backward(self) -> MarkovChain:
        """A stand-in for the inverses, whose equations for values are these for visits.

        Every move is turned round. A last outcome in each row ends the episode, with the weight,
        which may be negative, that makes the row's sum the chance of leaving.
        """
        chain = self.chain
        acting = chain.pair_state
        surplus = self.leaving - self.inflow(np.ones(chain.state_count))
        rows = np.concatenate((self.target, acting, acting))
        successor = np.concatenate((self.source, acting, np.full(len(acting), chain.episode_end)))
        weight = np.concatenate((self.chance, 1 - self.leaving[acting], surplus[acting]))
        order = np.argsort(rows, kind="stable")
        return chain.rebuilt(
            MarkovChain,
            gamma=Fraction(1),
            first_outcome=offsets_of(np.bincount(rows, minlength=chain.state_count)[acting]),
            successor=successor[order].astype(np.int32),
            probability=weight[order],
        )


def _by_refinement(chain: MarkovChain, start: Numbers, direct: bool) -> Bounded:
    progress.report("counting visits")
    flows = Flows(chain)
    backward = flows.backward()
    if direct:
        inverse = factoring.direct_inverse(backward, chain.state_count <= factoring.DENSE_STATES)
    else:
        inverse = approximate_inverse(backward, backward.first_choice())

    def corrected(y: Numbers, imbalance: Numbers, reduction: float) -> Numbers:
        return np.where(chain.terminal, 0, np.maximum(y + inverse(imbalance, reduction), 0))

    # An iterative inverse breaks down on a right side that is 0 nearly everywhere, as a start is.
    uneven = 1 + np.sin(np.arange(chain.state_count)) / 2
    visits = np.where(chain.terminal, 0, uneven / chain.state_count)
    imbalance, rounding = flows.imbalance(start, visits)
    for _ in range(MOST_REFINEMENTS):
        visits = corrected(visits, imbalance, REDUCTION)
        imbalance, rounding = flows.imbalance(start, visits)
        if np.abs(imbalance).sum() <= rounding.sum():
            break

    # The error is the visits from a start of `imbalance`. So any counts whose outflow exceeds
    # their inflow by at least that much are a bound on it. Aiming higher leaves room to miss.
    doubt = np.abs(imbalance) + rounding
    aim = np.where(chain.terminal, 0, 1.5 * doubt + doubt.mean())
    errors, shortfall = chain.zeros(), aim
    for _ in range(MOST_REFINEMENTS):
        errors = corrected(errors, shortfall, 0.1 / np.sqrt(chain.state_count))
        shortfall, rounding = flows.imbalance(aim, errors)
        if (shortfall + rounding <= aim - doubt).all():
            return Bounded(visits, errors)
    raise IllConditioned
