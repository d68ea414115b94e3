"""The linear algebra of the Taylor series, which solve with one policy's matrix many times over."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mdpsolve.analysis.sensitivity.rational.expansion import Unsuited
from mdpsolve.arrays import Bools, Ints, Numbers, owners
from mdpsolve.model.process import Process

# Matrices up to this many entries are dense, and up to this many states numpy inverts them. Both
# spare small problems the import of scipy.
DENSE_ENTRIES = 1_000_000
INVERTED_STATES = 200
# A larger matrix is dense too if at least one entry in this many is used.
DENSE_FILL = 5


class Matrices:
    """For each row of coefficients by outcome, a matrix of pairs by states."""

    def __init__(self, shape: Process, coefficients: Numbers) -> None:
        inside = shape.successor != shape.episode_end
        pairs, count = owners(shape.first_outcome)[inside], len(coefficients)
        rows = (np.arange(count)[:, None] * shape.pair_count + pairs).ravel()
        columns, entries = np.tile(shape.successor[inside], count), coefficients[:, inside].ravel()
        height, width = count * shape.pair_count, shape.state_count
        self._stacked: Any  # a numpy array, or one of scipy's sparse ones
        if height * width <= max(DENSE_ENTRIES, DENSE_FILL * len(entries)):
            dense = np.bincount(rows * width + columns, entries, height * width).reshape(height, -1)
            # Pairs that leave the same stock, say, have the same row, and it is kept only once.
            first_with: dict[bytes, int] = {}
            firsts = [first_with.setdefault(row.tobytes(), k) for k, row in enumerate(dense)]
            distinct, row_of = np.unique(firsts, return_inverse=True)
            self._stacked = dense[distinct]
        else:
            from scipy.sparse import csr_array

            self._stacked = csr_array((entries, (rows, columns)), shape=(height, width))
            row_of = np.arange(height)
        self._row_of = row_of.reshape(count, -1)

    def times(self, values: Numbers) -> Numbers:
        """Each matrix times a vector, or times several that stand in columns."""
        products: Numbers = (self._stacked @ values).take(self._row_of, axis=0)
        return products

    def rows(self, pairs: Ints) -> Any:
        """These rows of each matrix, one matrix below the other."""
        return self._stacked[self._row_of[:, pairs].ravel()]


def inverse_of(chain: Any, weights: Numbers, acting: Bools) -> Callable[[Numbers], Numbers]:
    """The inverse of I - gamma P, by its transpose: without pivoting, tiny values survive."""
    count = len(acting)
    moves = weights[0] * chain[:count]
    for j in range(1, len(weights)):
        moves += weights[j] * chain[j * count : (j + 1) * count]
    try:
        if isinstance(moves, np.ndarray):
            matrix = np.negative(moves, out=moves)
            matrix[~acting] = 0
            matrix.flat[:: count + 1] += 1
            if count <= INVERTED_STATES:
                return np.linalg.inv(matrix.T).T.dot
            from scipy.linalg.lapack import dgetrf, dgetrs

            factors, pivots, _ = dgetrf(matrix.T, overwrite_a=True)
            return lambda right: dgetrs(factors, pivots, right, trans=1)[0]
        from scipy.sparse import diags_array, eye_array
        from scipy.sparse.linalg import splu

        matrix = (eye_array(count) - diags_array(acting.astype(float)) @ moves).tocsc()
        options = {"SymmetricMode": True}
        solve: Callable[[Numbers], Numbers] = splu(
            matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.01, options=options
        ).solve
    except (np.linalg.LinAlgError, RuntimeError):
        raise Unsuited from None
    return solve
