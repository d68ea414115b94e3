"""Sweeps and linear solves under one policy, in numpy and scipy."""

import math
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
from mdpsolve.solvers.engines.rows import Change, Rows, padded

# Up to this many states, a dense inverse is the quickest.
FEW_STATES = 200
# BiCGSTAB alone gets this many steps for each digit, and for one more, before a matrix is made.
STEPS_FOR_A_DIGIT = 25


class ChainSweeps:
    """`PolicySweeps`."""

    def __init__(self, process: Process, rows: Rows, product: Product) -> None:
        self._process, self._rows, self._product = process, rows, product
        self._acting = acting(process).states
        self.expect: Callable[[Numbers], Numbers]  # for each state that acts
        self.changes: Numbers

    def adopt(self, choice: Ints) -> None:
        pairs = choice[self._acting]
        self._paid = self._process.reward.take(pairs)
        if self._rows.shared:
            chosen = self._rows.row_of_pair.take(pairs).astype(np.intp)
            self.expect = lambda values: self._product(values).take(chosen)
        else:
            self.expect = self._product.of_rows(pairs)

    def change(
        self, values: Numbers, gain: float, floor: float | None, ignored: float = 0.0
    ) -> Change:
        changes, acting = self.expect(values), self._acting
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
    """An `Inverter`. A matrix is made only for a chain that is small, or slow to converge."""

    def __init__(self, process: Process, rows: Rows, product: Product, with_scipy: bool) -> None:
        self._process, self._with_scipy = process, with_scipy
        self._sweeps = ChainSweeps(process, rows, product)
        self._by_products = with_scipy and process.state_count > FEW_STATES

    def invert(self, choice: Ints, damping: float = 0.0, values: Numbers | None = None) -> Inverse:
        # Without values, the inverse is one that will be used many times, and closely.
        if values is None or not self._by_products:
            return self._by_a_matrix(choice, damping)

        def inverse(right_side: Numbers, reduction: float) -> Numbers:
            solution = self._by_bicgstab(choice, damping, right_side, reduction)
            if solution is not None:
                return solution
            self._by_products = False
            return self._by_a_matrix(choice, damping)(right_side, reduction)

        return inverse

    @np.errstate(all="ignore")
    def _by_bicgstab(
        self, choice: Ints, damping: float, right_side: Numbers, reduction: float
    ) -> Numbers | None:
        """Where nothing ends, the solution's slowest part is a constant, which is found apart."""
        from scipy.sparse.linalg import LinearOperator, bicgstab

        process, count = self._process, len(choice)
        self._sweeps.adopt(choice)
        states, longer = acting(process).states, padded(np.ones(count))
        everywhere = len(states) == count
        continuing = everywhere and self._sweeps.expect(longer).min() > 1 - 1e-12

        def times(x: Numbers) -> Numbers:
            longer[:-1] = x
            ahead = self._sweeps.expect(longer)
            ahead *= process.discount / (1 + damping)
            if everywhere:
                ahead -= x.sum() / count * continuing
                return np.subtract(x, ahead, out=ahead)
            product = x.copy()
            product[states] -= ahead
            return product

        scale = np.abs(right_side).max() or 1.0  # tiny right sides would underflow when squared
        steps = int(STEPS_FOR_A_DIGIT * (1 - math.log10(reduction)))
        operator = LinearOperator((count, count), times, dtype=float)
        x, failed = bicgstab(operator, right_side / scale, rtol=reduction, maxiter=steps)
        if failed or not np.isfinite(x).all():
            return None
        level = x.mean() / (process.one_minus_gamma + damping) if continuing else 0.0
        solution: Numbers = (x / (1 + damping) + level) * scale
        return solution

    def _by_a_matrix(self, choice: Ints, damping: float) -> Inverse:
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
