"""Solve x = b + gamma P x for a Markov chain that is discounted or sure to end.

A fast approximate inverse (dense, Krylov or sparse LU) is refined with residuals summed over
differences, which gives x to rounding. A chain that takes too long to end for that, and any chain
in fractions, is solved by elimination.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.errors import NoAnswer, TooLarge
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import advantages, outcome_states
from mdpsolve.solvers.chains.elimination import Budget, Elimination
from mdpsolve.solvers.engines import engine

Inverse = Callable[[Numbers], Numbers]

DENSE_STATES = 500
DIRECT_STATES = 2_500
# Expected steps to the end, beyond which a float inverse has no correct digit to refine.
LONGEST_RUN = 1e13
FLOAT_ELIMINATION_WORK = 2_000_000_000


class IllConditioned(Exception):
    choice: Ints | None = None  # the policy whose chain it was, where the raiser chose that


def is_cheap_to_factor(model: Process) -> bool:
    """Whether an LU of any policy's chain is quick, whatever its fill."""
    narrow = model.state_count <= DIRECT_STATES and model.transition_count <= 5 * model.pair_count
    return narrow or model.state_count <= DENSE_STATES or engine.is_dense(model)


def sparse_system(chain: Process) -> Any:
    """I - gamma P as a scipy matrix."""
    from scipy.sparse import coo_array

    rows, columns, entries = _entries(chain)
    return coo_array(
        (entries, (rows, columns)), shape=(chain.state_count, chain.state_count)
    ).tocsr()


def _entries(chain: Process) -> tuple[Numbers, Numbers, Numbers]:
    source, states = outcome_states(chain), np.arange(chain.state_count, dtype=np.int32)
    chance, moving = chain.discount * chain.probability, chain.successor != source
    leaving = np.bincount(source, chance * moving, chain.state_count)
    diagonal = np.where(chain.terminal, 1, chain.one_minus_gamma + leaving)
    moving &= ~np.append(chain.terminal, True)[chain.successor]
    return (
        np.concatenate((states, source[moving])),
        np.concatenate((states, chain.successor[moving])),
        np.concatenate((diagonal, -chance[moving])),
    )


def direct_inverse(chain: Process) -> Inverse:
    try:
        if chain.state_count <= DENSE_STATES or engine.is_dense(chain):
            rows, columns, entries = _entries(chain)
            matrix = np.bincount(rows * chain.state_count + columns, entries, chain.state_count**2)
            inverse = np.linalg.inv(matrix.reshape(chain.state_count, chain.state_count))
            return inverse.dot
        from scipy.sparse.linalg import splu

        # An M-matrix needs no pivoting, which leaves the order free to keep the fill low.
        factors = splu(
            sparse_system(chain).tocsc(),
            permc_spec="MMD_AT_PLUS_A" if chain.state_count > DIRECT_STATES else "COLAMD",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
    except (np.linalg.LinAlgError, RuntimeError):
        raise IllConditioned from None
    solve: Inverse = factors.solve
    return solve


class ChainSystem:
    """With `patient` false, a chain that needs elimination in floats raises IllConditioned."""

    def __init__(
        self,
        chain: Process,
        budget: Budget | None = None,
        patient: bool = True,
        krylov: bool = True,
    ) -> None:
        self.chain = chain
        self.krylov = krylov and not (is_cheap_to_factor(chain) or chain.exact)
        self._patient = patient
        self._budget = budget or Budget(None if chain.exact else FLOAT_ELIMINATION_WORK)
        self._elimination: Elimination | None = None
        self._inverse = None if chain.exact else self._trusted_inverse()

    def _trusted_inverse(self) -> Inverse | None:
        """Krylov if allowed and it works, else direct; None if the chain is too slow to end."""
        chain = self.chain
        with suppress(IllConditioned), np.errstate(all="ignore"):
            if self.krylov:
                from mdpsolve.solvers.chains.krylov import krylov_inverse

                inverse = krylov_inverse(chain, chain.first_choice(), 1e-9, 1e-4)
            else:
                inverse = direct_inverse(chain)
            if chain.one_minus_gamma * LONGEST_RUN >= 1:
                return inverse
            steps = inverse(np.ones(chain.state_count))
            if ((steps > 0.5) & (steps < LONGEST_RUN)).all():
                return inverse
        return self._next_inverse()

    def _next_inverse(self) -> Inverse | None:
        if not self.krylov:
            return None
        self.krylov = False
        return self._trusted_inverse()

    def solve(self, reward: Numbers, guess: Numbers | None = None) -> Numbers:
        """The expected total, from each state, of a reward for each of the chain's pairs."""
        while self._inverse is not None:
            try:
                return self._refined(self._inverse, self.chain.paying(reward), guess)
            except IllConditioned:
                self._inverse = self._next_inverse()
        if not (self._patient or self.chain.exact):
            raise IllConditioned
        try:
            self._elimination = self._elimination or Elimination(self.chain, self._budget)
            return self._elimination.solve(self._by_state(reward))
        except TooLarge:
            if self.chain.exact:
                raise
            raise NoAnswer("this chain takes too long to end, and is too large, to solve") from None

    def _by_state(self, by_pair: Numbers) -> Numbers:
        by_state = self.chain.zeros()
        by_state[self.chain.pair_state] = by_pair
        return by_state

    def _refined(self, inverse: Inverse, chain: Process, guess: Numbers | None) -> Numbers:
        x = inverse(self._by_state(chain.reward)) if guess is None or not self.krylov else guess
        previous = np.inf
        while True:
            gain, rounding = advantages(chain, x)
            correction = inverse(self._by_state(gain))
            x = np.where(chain.terminal, 0, x + correction)
            size, largest = np.abs(correction).max(), np.abs(x).max()
            if size <= 1e-13 * largest:
                return x
            if not size < previous / 2:
                if size <= 1e-12 * largest + np.abs(inverse(self._by_state(rounding))).max():
                    return x
                raise IllConditioned
            previous = size

    @cached_property
    def steps(self) -> Numbers:
        """The expected discounted number of steps to the end."""
        return self.solve(np.ones(self.chain.pair_count))

    def uncertainty(self, values: Numbers) -> Numbers:
        """How far rounding may have put the chain's solved values from the true ones."""
        if self._elimination:
            spread = 8 * np.sqrt(self.chain.state_count) * self.solve(self.chain.reward_magnitude)
            uncertainty: Numbers = EPSILON * spread
        else:
            rounding = advantages(self.chain, values).rounding
            uncertainty = np.abs(self.solve(rounding)) + 2 * EPSILON * np.abs(values)
        return uncertainty + (4 * EPSILON * np.abs(values).max() if self.krylov else 0)
