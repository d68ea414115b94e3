"""Sweeps and linear solves under one policy, in numpy and scipy."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import MarkovChain, Process
from mdpsolve.solvers.engines import factoring
from mdpsolve.solvers.engines.factoring import Inverse
from mdpsolve.solvers.engines.kernels.backups import NOISE
from mdpsolve.solvers.engines.plain.products import Product
from mdpsolve.solvers.engines.plain.ranking import acting
from mdpsolve.solvers.engines.rows import Change, Rows

# Up to this many states, a dense inverse is the quickest.
FEW_STATES = 200


class ChainSweeps:
    """`PolicySweeps`. With `all_rows`, each sweep works out all the shared rows."""

    def __init__(self, process: Process, rows: Rows, product: Product, all_rows: bool) -> None:
        self._process, self._rows, self._product, self._all_rows = process, rows, product, all_rows
        self._acting = acting(process).states
        self._expect: Callable[[Numbers], Numbers]  # for each state that acts
        self.changes: Numbers

    def adopt(self, choice: Ints) -> None:
        pairs = choice[self._acting]
        self._paid = self._process.reward.take(pairs)
        chosen = self._rows.row_of_pair.take(pairs).astype(np.intp) if self._rows.shared else pairs
        if self._all_rows:
            self._expect = lambda values: self._product(values).take(chosen)
        else:
            self._expect = self._product.of_rows(chosen)

    def change(
        self, values: Numbers, gain: float, floor: float | None, ignored: float = 0.0
    ) -> Change:
        changes, acting = self._expect(values), self._acting
        changes *= self._process.discount
        changes += self._paid
        if gain:
            changes -= gain
        here = values[:-1] if len(acting) == len(values) - 1 else values.take(acting)
        changes -= here
        unrest = np.inf
        if floor is not None:
            noise = floor + NOISE / 2 * (np.abs(here) + np.abs(self._paid))
            ratios = np.abs(changes) / noise
            changes[ratios <= ignored], unrest = 0, ratios.max()
        self.changes = changes
        if len(acting) < len(values) - 1:
            self.changes = np.zeros(len(values) - 1)
            self.changes[acting] = changes
        return Change(changes.min(), changes.max(), unrest)


class LibraryInverter:
    """An `Inverter` that makes a matrix, for numpy or scipy to invert."""

    def __init__(self, process: Process, with_scipy: bool) -> None:
        self._process, self._with_scipy = process, with_scipy

    def invert(self, choice: Ints, damping: float = 0.0, values: Numbers | None = None) -> Inverse:
        chain = self._process.following(choice)
        if damping:
            chain = chain.rebuilt(MarkovChain, gamma=chain.gamma / (1 + Fraction(damping)))
        count = chain.state_count
        sparse = count > FEW_STATES and chain.transition_count < 20 * count
        if count <= factoring.DENSE_STATES and not (self._with_scipy and sparse):
            inverse = factoring.direct_inverse(chain, dense=True)
        elif count <= factoring.DIRECT_STATES and sparse:
            inverse = factoring.direct_inverse(chain, dense=False)
        else:
            inverse = factoring.krylov_inverse(chain)
        return lambda right_side, reduction: inverse(right_side / (1 + damping), reduction)
