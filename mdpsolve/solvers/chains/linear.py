"""Solve x = b + gamma P x for a Markov chain that is discounted or sure to end.

A fast approximate inverse is refined with residuals summed over differences, which gives x to
rounding. A chain that takes too long to end for that, and any chain in fractions, is solved by
elimination.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from mdpsolve.arrays import Numbers
from mdpsolve.errors import NoAnswer, TooLarge
from mdpsolve.model.process import MarkovChain, Process
from mdpsolve.solvers.bellman import advantages
from mdpsolve.solvers.chains.elimination import Budget, Elimination
from mdpsolve.solvers.chains.inverse import approximate_inverse
from mdpsolve.solvers.engines import factoring
from mdpsolve.solvers.engines.factoring import Inverse
from mdpsolve.solvers.engines.rows import IllConditioned

# Up to this many states, a dense inverse is as quick as any other.
SMALL = 200
# Expected steps to the end, beyond which a float inverse has no correct digit to refine.
LONGEST_RUN = 1e13
FLOAT_ELIMINATION_WORK = 2_000_000_000
# Each step of refinement aims to cut the residual by this.
REDUCTION = 1e-8


class ChainSystem:
    """With `patient` false, a chain that needs elimination in floats raises IllConditioned."""

    def __init__(self, chain: Process, budget: Budget | None = None, patient: bool = True) -> None:
        self.chain = chain if isinstance(chain, MarkovChain) else chain.rebuilt(MarkovChain)
        self._patient = patient
        self._budget = budget or Budget(None if chain.exact else FLOAT_ELIMINATION_WORK)
        self._elimination: Elimination | None = None
        self._inverses = _trusted_inverses(self.chain)
        self._inverse = next(self._inverses, None)

    def solve(self, reward: Numbers, guess: Numbers | None = None) -> Numbers:
        """The expected total, from each state, of a reward for each of the chain's rows."""
        if not reward.any():
            return self.chain.zeros()
        if self.chain.state_count <= SMALL:
            guess = None  # it would save nothing, and leave its noise in values that are really 0
        while self._inverse is not None:
            try:
                return _refined(self._inverse, self.chain.paying(reward), guess)
            except IllConditioned:
                self._inverse = next(self._inverses, None)
        if not (self._patient or self.chain.exact):
            raise IllConditioned
        try:
            self._elimination = self._elimination or Elimination(self.chain, self._budget)
            return self._elimination.solve(self.chain.by_state(reward))
        except TooLarge:
            if self.chain.exact:
                raise
            raise NoAnswer("this chain takes too long to end, and is too large, to solve") from None


def _trusted_inverses(chain: MarkovChain) -> Iterator[Inverse]:
    """The quickest first, and none if the chain is too slow to end."""
    if chain.exact:
        return
    count = chain.state_count
    makers: list[Callable[[], Inverse]] = [
        lambda: factoring.direct_inverse(chain, dense=count <= factoring.DENSE_STATES)
    ]
    if count > SMALL:
        makers.insert(0, lambda: approximate_inverse(chain, chain.first_choice()))
    for make in makers:
        trusted = None
        with suppress(IllConditioned), np.errstate(all="ignore"):
            inverse = make()
            if chain.one_minus_gamma * LONGEST_RUN >= 1 or _ends_in_time(chain, inverse):
                trusted = inverse
        if trusted:
            yield trusted


def _ends_in_time(chain: MarkovChain, inverse: Inverse) -> bool:
    """Whether the inverse gives expected steps that really fall by about 1 with each step."""
    counting = chain.paying(np.ones(chain.pair_count))
    steps = inverse(chain.by_state(counting.reward), 0.1 / np.sqrt(chain.state_count))
    if not ((steps > 0.1) | chain.terminal).all() or not steps.max() < LONGEST_RUN:
        return False
    return bool((advantages(counting, steps).value < 0.9).all())


def _refined(inverse: Inverse, chain: MarkovChain, guess: Numbers | None) -> Numbers:
    if guess is None or not np.isfinite(guess).all():
        guess = inverse(chain.by_state(chain.reward), REDUCTION)
    x, previous = np.where(chain.terminal, 0, guess), np.inf
    while True:
        residual, rounding = advantages(chain, x)
        # Beyond the values' own last digits there is nothing to solve for.
        left = max(float(np.abs(residual).max(initial=0)), 1e-300)
        needed = 1e-17 * float(np.abs(x).max()) / left
        correction = inverse(chain.by_state(residual), min(max(REDUCTION, needed), 0.1))
        x = np.where(chain.terminal, 0, x + correction)
        step, largest = np.abs(correction).max(), np.abs(x).max()
        if step <= 1e-13 * largest:
            return x
        if not step < previous / 2:
            if step <= 1e-12 * largest + np.abs(inverse(chain.by_state(rounding), 0.01)).max():
                return x
            raise IllConditioned
        previous = step
