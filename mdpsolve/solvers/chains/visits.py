"""How often a Markov chain that is discounted or sure to end visits each state, from a start.

The visits y balance what flows into each state with what flows out: y = start + gamma y P. That is
the transpose of the system for values, so one solve serves for every state and every ending.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.errors import NoAnswer, TooLarge
from mdpsolve.model.process import MarkovChain
from mdpsolve.solvers import graph
from mdpsolve.solvers.chains.elimination import Budget, Elimination
from mdpsolve.solvers.chains.flows import Flows
from mdpsolve.solvers.chains.inverse import approximate_inverse
from mdpsolve.solvers.engines import factoring
from mdpsolve.solvers.engines.factoring import Inverse
from mdpsolve.solvers.engines.rows import IllConditioned, Links

# Up to this many transitions, elimination is quick, and gets even the tiniest chances right.
ELIMINATED_TRANSITIONS = 1_500
# An LU that is nearly dense is not tried on more states than this.
LARGEST_DENSE_LU = 10_000
# Each step of refinement aims to cut the imbalance by this.
REDUCTION = 1e-8
MOST_REFINEMENTS = 8
# An error in all the visits, as a share of their sum, that makes another method worth trying.
ACCEPTED_ERROR = 4e-7


class Bounded(NamedTuple):
    """Numbers that are not negative, each proved to lie within its error of the truth."""

    values: Numbers
    errors: Numbers

    @property
    def acceptable(self) -> bool:
        return bool(self.errors.sum() <= ACCEPTED_ERROR * self.values.sum() < np.inf)


def expected_visits(chain: MarkovChain, start: Numbers, careful: bool = False) -> Bounded:
    """The steps taken from each state, which is 0 at terminals.

    With `careful`, each count is accurate beside its own size, however small, at a higher cost.
    """
    start = np.where(chain.terminal, chain.zeros(), start)
    if not start.any():
        return Bounded(chain.zeros(), np.zeros(chain.state_count))
    if chain.exact:
        return _by_elimination(chain, start)
    methods = [_by_inverse, _by_elimination]
    if careful or chain.transition_count <= ELIMINATED_TRANSITIONS:
        methods.reverse()
    for method in methods:
        with suppress(IllConditioned, TooLarge, NoAnswer), np.errstate(all="ignore"):
            visits = method(chain, start)
            if visits.acceptable:
                return visits
    raise NoAnswer(
        "some states are left so seldom that floating point cannot prove how often each is visited",
        "use --exact, or a smaller model",
    )


def steps_to_reach(chain: MarkovChain, seeds: Ints) -> Ints:
    """For each state, the fewest steps in which the chain may get there from a seed, or -1."""
    offsets = chain.first_outcome[chain.first_pair]
    targets = Links(np.append(offsets, offsets[-1]), chain.successor)
    return graph.search(chain, targets, seeds, np.zeros_like(seeds))[1]


def _by_elimination(chain: MarkovChain, start: Numbers) -> Bounded:
    """The two passes of `Elimination.solve`, each transposed. Nothing is subtracted."""
    budget = Budget(None if chain.exact else limits.ANALYSIS_WORK)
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


def _by_inverse(chain: MarkovChain, start: Numbers) -> Bounded:
    progress.report("counting visits")
    flows = Flows(chain)
    backward = flows.backward()
    # An iterative inverse breaks down on a right side that is 0 nearly everywhere, as a start is.
    uneven = 1 + np.sin(np.arange(chain.state_count)) / 2
    guess = np.where(chain.terminal, 0, uneven / chain.state_count)
    for invert in _inverses(flows, start):
        with suppress(IllConditioned):
            inverse = invert(backward)
            visits = _refined(flows, inverse, start, guess)
            if visits.acceptable:
                return visits
            # A slow chain magnifies the rounding of the imbalance. Most machines have long floats.
            visits = _refined(Flows(chain, np.longdouble), inverse, start, visits.values)
            # The probabilities are floats themselves: see `Elimination.relative_error`.
            of_the_chain = 8 * EPSILON * chain.pair_count * visits.values
            return Bounded(visits.values, visits.errors + of_the_chain)
    raise IllConditioned


def _inverses(flows: Flows, start: Numbers) -> Iterator[Callable[[MarkovChain], Inverse]]:
    """In the order in which to try them."""
    chain = flows.chain
    # The usual one has a preconditioner that counts on rows that sum to about 1.
    crowded = np.count_nonzero(flows.surplus() < -flows.leaving / 10) > chain.pair_count / 5
    if crowded and chain.state_count > factoring.DIRECT_STATES:
        yield factoring.krylov_inverse
    yield lambda backward: approximate_inverse(backward, backward.first_choice())
    if chain.pair_count <= LARGEST_DENSE_LU or not _is_tangled(chain, start):
        dense = chain.state_count <= factoring.DENSE_STATES
        yield lambda backward: factoring.direct_inverse(backward, dense)
    elif not crowded:
        yield factoring.krylov_inverse


def _is_tangled(chain: MarkovChain, start: Numbers) -> bool:
    """Whether most states lie a few steps from any one, which makes an LU nearly dense."""
    depth = steps_to_reach(chain, np.argmax(start, keepdims=True))[chain.pair_state]
    near = (depth >= 0) & (depth <= 1.5 * np.log2(chain.pair_count))
    return bool(np.count_nonzero(near) > chain.pair_count / 2)


def _refined(flows: Flows, inverse: Inverse, start: Numbers, guess: Numbers) -> Bounded:
    """The inverse is never trusted. Only the imbalance that it leaves decides the bound."""
    chain = flows.chain

    def corrected(y: Numbers, imbalance: Numbers, reduction: float) -> Numbers:
        correction = inverse(imbalance.astype(float), reduction)
        return np.where(chain.terminal, 0, np.maximum(y + correction, 0))

    visits = guess.astype(flows.chance.dtype)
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
    errors, shortfall = np.zeros_like(visits), aim
    for _ in range(MOST_REFINEMENTS):
        errors = corrected(errors, shortfall, 0.1 / np.sqrt(chain.state_count))
        shortfall, rounding = flows.imbalance(aim, errors)
        if (shortfall + rounding <= aim - doubt).all():
            return Bounded(visits.astype(float), (errors + EPSILON * visits).astype(float))
    raise IllConditioned
