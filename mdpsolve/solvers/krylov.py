"""An approximate inverse of I - gamma P by BiCGSTAB, for chains too large to factor cheaply.

With numba it is preconditioned by a modified incomplete LU, which keeps the row sums and so deals
with the slow, smooth errors of chains that diffuse.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, bicgstab

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model import Model
from mdpsolve.solvers import engine
from mdpsolve.solvers.linear import IllConditioned, Inverse, sparse_system

# The share of the dropped fill that is moved to the diagonal. All of it could make a pivot 0.
RELAXATION = 0.98


def krylov_inverse(chain: Model, reduction: float) -> Inverse:
    """The inverse cuts the residual by the factor `reduction`, or raises IllConditioned."""
    matrix = sparse_system(chain)
    preconditioner = None
    if engine.is_compiled(chain):
        diagonal_at, pivots = np.empty(chain.end, dtype=np.int32), np.empty(chain.end)
        arrays = (matrix.indptr, matrix.indices, matrix.data, diagonal_at, pivots)
        engine.compiled(_factor)(*arrays, np.empty(chain.end))

        def precondition(residual: Numbers) -> Numbers:
            solution = np.empty(chain.end)
            engine.compiled(_substitute)(*arrays, residual, solution)
            return solution

        preconditioner = LinearOperator(matrix.shape, precondition, dtype=float)

    def inverse(right_side: Numbers) -> Numbers:
        # scipy tests for breakdown against absolute thresholds.
        scale = np.abs(right_side).max() or 1.0
        patience = 50 + int(np.sqrt(chain.end))
        with np.errstate(all="ignore"):
            solution, _ = bicgstab(
                matrix, right_side / scale, rtol=reduction, maxiter=patience, M=preconditioner
            )
            missed = np.linalg.norm(right_side / scale - matrix @ solution)
        if not missed <= max(100 * reduction, 1e-4) * np.linalg.norm(right_side / scale):
            raise IllConditioned
        scaled: Numbers = solution * scale
        return scaled

    return inverse


# fmt: off


def _factor(
    indptr: Ints, indices: Ints, data: Numbers, diagonal_at: Ints, pivots: Numbers, upper: Numbers
) -> None:
    """Fill in the inverse pivots of (D + L) D^-1 (D + U). Each row's columns must rise."""
    for row in range(len(pivots)):
        pivot = above = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            if column < row:
                pivot -= RELAXATION * data[entry] * upper[column] * pivots[column]
            elif column == row:
                pivot += data[entry]
                diagonal_at[row] = entry
            else:
                above += data[entry]
        pivots[row], upper[row] = 1.0 / pivot, above


def _substitute(
    indptr: Ints, indices: Ints, data: Numbers, diagonal_at: Ints, pivots: Numbers,
    residual: Numbers, solution: Numbers,
) -> None:
    for row in range(len(pivots)):
        total = residual[row]
        for entry in range(indptr[row], diagonal_at[row]):
            total -= data[entry] * solution[indices[entry]]
        solution[row] = total * pivots[row]
    for row in range(len(pivots) - 1, -1, -1):
        total = 0.0
        for entry in range(diagonal_at[row] + 1, indptr[row + 1]):
            total += data[entry] * solution[indices[entry]]
        solution[row] -= total * pivots[row]
