"""The compiled engine's linear solver: BiCGSTAB with an incomplete LU, and the order that needs.

The LU is nearly exact if most steps lead the same way through the order. The numbering often does
that. So do the values, since a good policy moves on to better states, or wear leads to worse ones.
Where the chain diffuses, no order is much good, and the LU is modified to keep its row sums.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines import factoring
from mdpsolve.solvers.engines.compiled.banded import Band
from mdpsolve.solvers.engines.factoring import Inverse
from mdpsolve.solvers.engines.kernels import krylov, samples, searches
from mdpsolve.solvers.engines.numba_loader import compiled
from mdpsolve.solvers.engines.rows import IllConditioned, Rows


class Attempt(NamedTuple):
    reordered: bool
    # The share of the dropped fill that is moved to the diagonal. The more, the fewer steps a
    # diffusion takes, until the factors turn unstable.
    relaxation: float
    # It is given up if so many products have not cut the residual by PROGRESS.
    patience: int | None = None


PROGRESS = 0.05
FOR_DIFFUSION = (Attempt(True, 0.97), Attempt(True, 0.85), Attempt(True, 0.0))
ATTEMPTS = (Attempt(False, 0.0, 16), *FOR_DIFFUSION)
ATTEMPTS_IF_SHUFFLED = (Attempt(False, 0.0, 6), Attempt(True, 0.0, 16), *FOR_DIFFUSION)
# A solve that took no more products than this has nothing to gain from a new order.
FEW_STEPS = 3
# An incomplete LU costs about as much as this many.
STEPS_TO_FACTOR = 3
# Rows of at least this length, on average, are worth padding into bundles.
LONG_ROW = 6
# With no more links than this for each state, a chain is much like a path, which a search follows.
PATH_LIKE = 2
# No order will beat a numbering that has no more than this share of the links against it.
ONE_WAY = 0.12
# The values' order makes quicker steps, so the numbering must have fewer by this factor to beat it.
FAR_FEWER = 2 / 3
NO_VALUES = np.zeros(0)


class PreconditionedInverter:
    """It keeps its arrays from one policy to the next, since fresh memory is slow to touch."""

    def __init__(self, process: Process, rows: Rows, shuffled: bool) -> None:
        count = process.state_count
        self._process, self._rows, self._shuffled = process, rows, shuffled
        self._most_steps = 2 * factoring.most_krylov_steps(count)
        self._attempts = list(ATTEMPTS_IF_SHUFFLED if shuffled else ATTEMPTS)
        self._numbering: Ints = np.arange(count, dtype=np.int32)
        self._order = self._numbering
        self._position = np.empty(count + 1, np.int32)
        self._work = np.empty((krylov.WORK_ROWS, count))
        self._band_work = 0.0
        self._room = self._links = self._policies = self._steps = 0

    def invert(self, choice: Ints, damping: float = 0.0, values: Numbers | None = None) -> Inverse:
        rows, count = self._rows, len(choice)
        self._row = pick(rows.row_of_pair, choice, -1).astype(np.int64) if rows.shared else choice
        self._row_sum, self._values = self._process.one_minus_gamma + damping, values
        if self._steps > FEW_STEPS and (band := self._narrow_band()):
            return band.inverse(self._process.discount, self._row_sum)
        entries = compiled(krylov.count_entries)(self._row, rows.first_outcome)
        self._bundled = entries >= LONG_ROW * count
        needed = entries + 2 * krylov.BUNDLE * (1 + count * self._bundled)
        if needed > self._room:
            self._room = room = (needed + needed // 2) // krylov.BUNDLE * krylov.BUNDLE
            self._entries = (np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room))
        self._policies += 1
        # The values' order changes slowly, and a path with every policy.
        if self._steps > FEW_STEPS and (self._is_path_like() or self._policies % 2 == 0):
            self._reorder()
        self._factor()
        return self._solve

    def _narrow_band(self) -> Band | None:
        """The chain's, if an exact solve would cost less than the latest by BiCGSTAB did."""
        work = (self._steps + STEPS_TO_FACTOR) * (self._links + 4 * len(self._row))
        if work < self._band_work:
            return None
        band = Band(self._rows, self._row)
        self._band_work = band.work
        return band if band.work <= work else None

    def _is_path_like(self) -> bool:
        return self._links <= PATH_LIKE * len(self._row)

    def _reorder(self) -> None:
        count = len(self._row)
        if not self._attempts[0].reordered:
            return
        if self._numbering_is_best():
            self._order = self._numbering
        elif self._values is not None and not self._is_path_like():
            self._order = _by_falling(self._values)
        elif self._shuffled:
            self._order, path, cursor = np.empty((3, count), np.int32)
            seen = np.zeros(count + 1, dtype=bool)
            search = compiled(searches.successors_first)
            search(self._row, *self._rows[1:3], seen, path, cursor, self._order)

    def _numbering_is_best(self) -> bool:
        values = NO_VALUES if self._values is None else self._values
        by_number, by_value = compiled(samples.links_against)(self._row, *self._rows[1:3], values)
        return by_number <= max(ONE_WAY, FAR_FEWER * by_value)

    def _factor(self) -> None:
        lower_end, upper_start, may_end = compiled(krylov.factor)(
            self._order,
            self._row,
            *self._rows[1:],
            self._process.discount,
            self._row_sum,
            self._attempts[0].relaxation,
            self._bundled,
            self._position,
            *self._entries,
            self._work,
        )
        self._links = lower_end + self._room - upper_start
        shape = (lower_end, upper_start, self._bundled)
        row_sum = 0.0 if may_end else self._row_sum
        self._factors = (self._order, *self._entries, *shape, self._work, row_sum)

    def _solve(self, right_side: Numbers, reduction: float) -> Numbers:
        answer, most_steps = np.empty(len(right_side)), self._most_steps
        while True:
            last_resort = len(self._attempts) == 1
            patience = self._attempts[0].patience or most_steps // (1 if last_resort else 2)
            reached, self._steps = compiled(krylov.solve)(
                *self._factors, right_side, reduction, patience, PROGRESS, most_steps, answer
            )
            enough = factoring.LEAST_REDUCTION if last_resort else max(reduction, PROGRESS)
            if reached <= enough and self._is_plausible(answer, right_side):
                return answer
            if last_resort:
                raise IllConditioned
            if band := self._narrow_band():
                return band.inverse(self._process.discount, self._row_sum)(right_side, reduction)
            del self._attempts[0]
            self._reorder()
            self._factor()

    def _is_plausible(self, answer: Numbers, right_side: Numbers) -> bool:
        """Unstable factors may hide a large residual. No true answer exceeds the longest run."""
        if not self._attempts[0].relaxation:
            return True
        return bool(self._row_sum * np.abs(answer).max() <= 10 * np.abs(right_side).max())


def _by_falling(key: Numbers) -> Ints:
    """`argsort`, but four times as fast: each key's last bits give way to its state's number."""
    last_bits = (1 << len(key).bit_length()) - 1
    tagged = np.empty(len(key), np.int64)
    compiled(krylov.tag)(key.view(np.int64), last_bits, tagged)
    tagged.sort()
    return np.bitwise_and(tagged, last_bits, out=tagged).astype(np.int32)
