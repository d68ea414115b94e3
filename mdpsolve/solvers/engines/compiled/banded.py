"""The exact solver that takes over from BiCGSTAB where a chain diffuses along a line."""

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.solvers.engines.factoring import Inverse
from mdpsolve.solvers.engines.kernels import bands
from mdpsolve.solvers.engines.numba_loader import compiled
from mdpsolve.solvers.engines.rows import IllConditioned, Rows


class Band:
    """The shape of one chain. `choice` has a row for each state."""

    def __init__(self, rows: Rows, choice: Ints) -> None:
        self._rows, self._choice = rows, choice
        self._below, self._above = compiled(bands.measure)(choice, *rows[1:3])

    @property
    def work(self) -> float:
        """That of an inverse, in entries of BiCGSTAB's products, which take longer each."""
        below, above = self._below, self._above
        return len(self._choice) * (below * above / 6 + 3 * (below + above) + 10)

    def inverse(self, gamma: float, row_sum: float) -> Inverse:
        count, below, width = len(self._choice), self._below, self._below + 1 + self._above
        band = np.zeros((count, width))
        factor = compiled(bands.factor)
        factor(self._choice, *self._rows[1:], gamma, row_sum, below, band, np.empty(count))

        def solve(right_side: Numbers, reduction: float) -> Numbers:
            x = np.zeros(count + width)
            x[below : below + count] = right_side
            compiled(bands.solve)(band, below, x)
            if not abs(np.add.reduce(x)) < np.inf:
                raise IllConditioned
            return x[below : below + count]

        return solve
