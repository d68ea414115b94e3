"""The sum of P(s') U(s') for every row at once, by whatever numpy or scipy does fastest."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers, gather, is_finite
from mdpsolve.solvers.engines.rows import Rows
from mdpsolve.solvers.engines.threads import in_parts

# Transitions from which a matrix, dense or scipy's, is faster than numpy's sums.
WORTH_A_MATRIX = 5_000
# A matrix with more than this share of its cells filled is fastest when dense.
DENSE_SHARE = 1 / 8


class Product:
    def __init__(self, rows: Rows, state_count: int, with_scipy: bool) -> None:
        self._rows, self._shape = rows, (len(rows.first_outcome) - 1, state_count + 1)
        large = len(rows.successor) > WORTH_A_MATRIX and rows.probability.dtype != object
        self._dense = large and len(rows.successor) > DENSE_SHARE * self._shape[0] * self._shape[1]
        self._sparse = large and with_scipy

    def __call__(self, values: Numbers) -> Numbers:
        if self._dense and is_finite(values).all():  # 0 times inf would spoil every row
            return self._dense_matrix @ values
        if self._sparse:
            return _in_threads(self._sparse_matrix, values)
        return _sums(self._rows.first_outcome, self._indices, self._rows.probability, values)

    def of_rows(self, chosen: Ints) -> Callable[[Numbers], Numbers]:
        """The product with these rows alone, for finite values."""
        if self._dense:
            return self._dense_matrix[chosen].dot
        if self._sparse:
            return partial(_in_threads, self._sparse_matrix[chosen])
        outcomes, offsets = gather(self._rows.first_outcome, chosen)
        return partial(_sums, offsets, self._indices[outcomes], self._rows.probability[outcomes])

    @cached_property
    def _indices(self) -> Ints:
        """numpy would otherwise convert them at every use."""
        return self._rows.successor.astype(np.intp)

    @cached_property
    def _dense_matrix(self) -> Numbers:
        (count, columns), rows = self._shape, self._rows
        cells = np.repeat(np.arange(count) * columns, np.diff(rows.first_outcome)) + rows.successor
        matrix = np.bincount(cells, rows.probability, count * columns)
        return matrix.astype(np.float64, copy=False).reshape(count, columns)

    @cached_property
    def _sparse_matrix(self) -> Any:
        from scipy.sparse import csr_array

        rows = self._rows
        return csr_array((rows.probability, rows.successor, rows.first_outcome), shape=self._shape)


def _sums(first_outcome: Ints, successor: Ints, probability: Numbers, values: Numbers) -> Numbers:
    terms = values.take(successor)
    terms *= probability
    return np.add.reduceat(terms, first_outcome[:-1])


def _in_threads(matrix: Any, vector: Numbers) -> Numbers:
    """A large matrix is shared among threads, since scipy frees the GIL."""

    def part(low: int, high: int) -> Any:
        if high - low == matrix.shape[0]:
            return matrix @ vector
        # Filled in afterwards, since the constructor would copy these slices.
        block, offsets = type(matrix)((high - low, len(vector))), matrix.indptr[low : high + 1]
        block.indptr, entries = offsets - offsets[0], slice(offsets[0], offsets[-1])
        block.data, block.indices = matrix.data[entries], matrix.indices[entries]
        return block @ vector

    # Cutting the matrix up costs more than calling a kernel does.
    parts: list[Numbers] = in_parts(part, matrix.shape[0], matrix.indptr, matrix.nnz // 5)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
