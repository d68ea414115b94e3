"""The numba engine's linear solver: BiCGSTAB with an incomplete LU, and the order that this needs.

The LU is nearly exact if most steps lead the same way through the order. The numbering often does
that. So do the values, since a good policy moves on to better states, or wear leads to worse ones.
Where the chain diffuses, no order is much good, and the LU is modified to keep its row sums. A
chain that diffuses along a line, as a queue does, gets an exact LU of its band instead.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.solvers.chains.library import (
    LEAST_REDUCTION,
    IllConditioned,
    Solver,
    finite,
    most_krylov_steps,
)
from mdpsolve.solvers.engine.loading import compiled
from mdpsolve.solvers.kernels import bands, krylov, surveys
from mdpsolve.solvers.kernels.structures import System, unsigned


class Preconditioner(NamedTuple):
    reordered: bool
    # The share of the dropped fill that is moved to the diagonal. The more of it, the fewer steps
    # a diffusion takes, until the factors turn unstable.
    relaxation: float
    # It is given up if so many products have not cut the residual by PROGRESS.
    patience: int | None = None


PROGRESS = 0.05
FOR_DIFFUSION = (Preconditioner(True, 0.97), Preconditioner(True, 0.85), Preconditioner(True, 0.0))
IN_TURN = (Preconditioner(False, 0.0, 16), *FOR_DIFFUSION)
IF_SHUFFLED = (Preconditioner(False, 0.0, 6), Preconditioner(True, 0.0, 16), *FOR_DIFFUSION)
# An incomplete LU costs about as much as this many products. A solve that took no more than that
# has nothing to gain from a better one.
STEPS_TO_FACTOR = 3
# Rows of at least this length, on average, are worth padding into bundles.
LONG_ROW = 6
# No order will beat a numbering that has no more than this share of the links against it.
ONE_WAY = 0.12
# The values' order makes quicker steps, so the numbering must have fewer by this factor to beat it.
FAR_FEWER = 2 / 3


class PreconditionedSolver:
    """For one policy after another. It keeps its arrays, since fresh memory is slow to touch."""

    def __init__(self, count: int, shuffled: bool) -> None:
        self._preconditioners = list(IF_SHUFFLED if shuffled else IN_TURN)
        self._numbering = self._order = unsigned(np.arange(count, dtype=np.int32))
        self._vectors = np.empty((2 + krylov.VECTORS, count))
        self._band_work = 0.0
        self._room = self._entry_count = self._policies = self._steps = 0

    def of(self, system: System, values: Numbers | None) -> Solver:
        """A solver that is good until the next one is asked for. The values are only a hint."""
        self._system, self._values, count = system, values, len(system.row)
        if self._steps > STEPS_TO_FACTOR and (banded := self._by_a_narrow_band()):
            return banded
        self._entry_count = compiled(krylov.count_entries)(system)
        self._bundled = self._entry_count >= LONG_ROW * count
        needed = self._entry_count + 2 * krylov.BUNDLE * (1 + count * self._bundled)
        if needed > self._room:
            self._room = room = (needed + needed // 2) // krylov.BUNDLE * krylov.BUNDLE
            rows, columns = np.empty((2, room), np.uint32)
            self._entries = krylov.Entries(rows, columns, np.empty(room))
        self._policies += 1
        if self._steps > STEPS_TO_FACTOR and self._policies % 2 == 0:  # the order changes slowly
            self._reorder()
        self._factor()
        return self._solve

    def _by_a_narrow_band(self) -> Solver | None:
        """An exact solver, if that would cost less than the latest solve by BiCGSTAB did."""
        system, count = self._system, len(self._system.row)
        work = (self._steps + STEPS_TO_FACTOR) * (self._entry_count + 4 * count)
        if work < self._band_work:
            return None
        below, above = compiled(bands.measure)(system)
        self._band_work = count * (below * above / 6 + 3 * (below + above) + 10)
        if work < self._band_work:
            return None
        band = np.zeros((count, below + 1 + above))
        compiled(bands.factor)(system, below, band)

        def solve(right_side: Numbers, reduction: float) -> Numbers:
            x = np.zeros(count + band.shape[1])
            x[below : below + count] = right_side
            compiled(bands.solve)(band, below, x)
            return finite(x[below : below + count])

        return solve

    def _reorder(self) -> None:
        if self._values is None or not self._preconditioners[0].reordered:
            return
        by_number, by_value = compiled(surveys.links_against)(*self._system[:2], self._values)
        numbering_is_best = by_number <= max(ONE_WAY, FAR_FEWER * by_value)
        self._order = self._numbering if numbering_is_best else unsigned(_by_falling(self._values))

    def _factor(self) -> None:
        vectors = self._vectors
        self._factors = krylov.Factors(
            self._order, self._entries, self._bundled, vectors[0], vectors[1], vectors[2:]
        )
        relaxation = self._preconditioners[0].relaxation
        self._shape = krylov.Shape(
            *compiled(krylov.factor)(self._system, relaxation, self._factors)
        )

    def _solve(self, right_side: Numbers, reduction: float) -> Numbers:
        answer, most_steps = np.empty(len(right_side)), most_krylov_steps(len(right_side))
        while True:
            last_resort = len(self._preconditioners) == 1
            patience = self._preconditioners[0].patience or most_steps // (1 if last_resort else 2)
            aim = krylov.Aim(float(reduction), PROGRESS, patience, most_steps)
            reached, self._steps = compiled(krylov.solve)(
                self._factors, self._shape, right_side, aim, answer
            )
            enough = LEAST_REDUCTION if last_resort else max(reduction, PROGRESS)
            if reached <= enough and self._is_plausible(answer, right_side):
                return answer
            if last_resort:
                raise IllConditioned
            if banded := self._by_a_narrow_band():
                return banded(right_side, reduction)
            del self._preconditioners[0]
            self._reorder()
            self._factor()

    def _is_plausible(self, answer: Numbers, right_side: Numbers) -> bool:
        """Unstable factors may hide a large residual. No true answer exceeds the longest run."""
        if not self._preconditioners[0].relaxation:
            return True
        return bool(self._system.row_sum * np.abs(answer).max() <= 10 * np.abs(right_side).max())


def _by_falling(key: Numbers) -> Ints:
    """`argsort`, but several times as fast: each key's last bits give way to its state's number."""
    last_bits = (1 << len(key).bit_length()) - 1
    # The bits of floats that are not negative rise with them.
    tagged = (key.max() - key).view(np.int64)
    tagged &= ~last_bits
    tagged |= np.arange(len(key))
    tagged.sort()
    order: Ints = (tagged & last_bits).astype(np.int32)
    return order
