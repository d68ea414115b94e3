"""Solve a policy's linear system by BiCGSTAB on its sweeps alone, so that no matrix is made."""

import math

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines.factoring import Inverse
from mdpsolve.solvers.engines.interfaces import Inverter, PolicySweeps
from mdpsolve.solvers.engines.rows import padded


class SweepingInverter:
    """An `Inverter`. It leaves the work to `by_a_matrix` once a chain has proved slow to converge.

    `unpaid` sweeps the process without its rewards. The `patience` is in steps for each digit.
    """

    def __init__(
        self, process: Process, unpaid: PolicySweeps, by_a_matrix: Inverter, patience: int
    ) -> None:
        self._process, self._unpaid = process, unpaid
        self._by_a_matrix, self._patience = by_a_matrix, patience
        self._has_failed = False

    def invert(self, choice: Ints, damping: float = 0.0, values: Numbers | None = None) -> Inverse:
        # Without values, the inverse is one that will be used many times, and closely.
        if values is None or self._has_failed:
            return self._by_a_matrix.invert(choice, damping, values)

        def inverse(right_side: Numbers, reduction: float) -> Numbers:
            solution = self._solve(choice, damping, right_side, reduction)
            if solution is not None:
                return solution
            self._has_failed = True
            return self._by_a_matrix.invert(choice, damping, values)(right_side, reduction)

        return inverse

    @np.errstate(all="ignore")
    def _solve(
        self, choice: Ints, damping: float, right_side: Numbers, reduction: float
    ) -> Numbers | None:
        """Where nothing ends, the solution's slowest part is a constant, which is found apart."""
        from scipy.sparse.linalg import LinearOperator, bicgstab

        sweeps, count = self._unpaid, len(choice)
        row_sum, longer = self._process.one_minus_gamma, padded(np.ones(count))
        sweeps.adopt(choice)
        continuing = choice.min() >= 0 and sweeps.change(longer, 0.0, None).least > -row_sum - 1e-12

        def times(x: Numbers) -> Numbers:
            longer[:-1] = x
            sweeps.change(longer, 0.0, None)  # which is gamma P x - x
            product = damping * x - sweeps.changes if damping else -sweeps.changes
            if continuing:
                product += np.add.reduce(x) / count
            return product

        scale = np.abs(right_side).max() or 1.0  # tiny right sides would underflow when squared
        steps = int(self._patience * (1 - math.log10(reduction)))
        operator = LinearOperator((count, count), times, dtype=float)
        x, failed = bicgstab(operator, right_side / scale, rtol=reduction, maxiter=steps)
        if failed or not np.isfinite(x).all():
            return None
        level = x.mean() / (row_sum + damping) if continuing else 0.0
        solution: Numbers = (x + level) * scale
        return solution
