"""A sparse matrix of probabilities, in compressed rows. No row is empty."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import (
    Bools,
    Ints,
    Numbers,
    distinct,
    gather,
    mask_of,
    offsets_of,
    owners,
    slices,
    sum_by,
)

# A dense product does about this many multiplications in the time that a sparse one needs for one.
DENSE_ADVANTAGE = 8
# With fewer multiplications than this, the calls cost more than the arithmetic does.
WORTH_A_MATRIX = 5_000
# Importing scipy takes a fifth of a second. Its faster product repays that from this many
# multiplications, or from fewer if the product is repeated hundreds of times.
WORTH_SCIPY = 3_000_000
WORTH_SCIPY_IF_REPEATED = 200_000


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    first_outcome: Ints  # where each row begins in the other two arrays, and where the last ends
    successor: Ints
    probability: Numbers

    def __reduce__(self) -> tuple[object, ...]:
        return Rows, (self.first_outcome, self.successor, self.probability)

    @cached_property
    def memo(self) -> dict[object, Any]:
        """What has been worked out from these rows, for all the processes that share them."""
        return {}

    @property
    def rows(self) -> "Rows":
        """These very rows. `Steps` has to multiply its own out."""
        return self

    @property
    def row_count(self) -> int:
        return len(self.first_outcome) - 1

    @property
    def size(self) -> int:
        """How many probabilities are stored."""
        return len(self.successor)

    @property
    def likely_transitions(self) -> float:
        return self.size

    @property
    def work(self) -> float:
        """The cost of `times`, in entries of a sparse matrix."""
        return self.size

    @property
    def lengths(self) -> Ints:
        return self.first_outcome[1:] - self.first_outcome[:-1]

    @cached_property
    def longest(self) -> int:
        """The most terms in one sum, which sets its rounding error."""
        return int(self.lengths.max(initial=0))

    def leading_to(self, successor: Ints) -> "Rows":
        return Rows(self.first_outcome, successor, self.probability)

    def with_chances(self, probability: Numbers) -> "Rows":
        return Rows(self.first_outcome, self.successor, probability)

    def take(self, rows: Ints) -> "Rows":
        outcomes, first_outcome = gather(self.first_outcome, rows)
        return Rows(first_outcome, self.successor.take(outcomes), self.probability.take(outcomes))

    def only(self, rows: Ints) -> "Rows":
        """`take`, for rows that rise."""
        if 2 * len(rows) <= self.row_count:
            return self.take(rows)
        # For most of the rows a mask is faster than a list of their outcomes, and far smaller.
        kept: Bools = np.repeat(mask_of(rows, self.row_count), self.lengths)
        return Rows(offsets_of(self.lengths[rows]), self.successor[kept], self.probability[kept])

    def pruned(self, rows: Ints) -> tuple["Rows", Ints]:
        """Each of these rows once, and their new numbers."""
        used, number = distinct(rows)
        return self.take(used), number

    def compacted(self) -> tuple[Ints, "Rows"]:
        """The successors that occur, and the same rows leading to positions among those."""
        targets, position = distinct(self.successor)
        return targets, self.leading_to(position.astype(np.int32))

    def renumbered(self, number: Ints) -> "Rows":
        """With a new number for each successor."""
        return self.leading_to(number.take(self.successor).astype(np.int32, copy=False))

    def is_dense(self, column_count: int, vectors: int = 1) -> bool:
        """Whether a dense matrix is the faster. It gains more when it multiplies many vectors."""
        if self.size * vectors < WORTH_A_MATRIX or self.probability.dtype == object:
            return False
        advantage = DENSE_ADVANTAGE * min(vectors, 4)
        return self.row_count * column_count <= advantage * self.size

    def times(self, values: Numbers, repeated: bool = False) -> Numbers:
        """The sum of P(s') U(s') in each row. `values` may be several vectors, in columns."""
        vectors = values.size // len(values)
        product: Numbers
        # In a dense matrix, 0 times an infinite value would spoil every row.
        if self.is_dense(len(values), vectors) and np.isfinite(values).all():
            product = self._dense(len(values)) @ values
        elif self.size * vectors >= (WORTH_SCIPY_IF_REPEATED if repeated else WORTH_SCIPY):
            product = self.as_scipy(len(values)) @ values
        else:
            terms = values.take(self._indices, axis=0)
            terms *= self.probability if values.ndim == 1 else self.probability[:, None]
            product = np.add.reduceat(terms, self.first_outcome[:-1])
        return product

    @cached_property
    def _indices(self) -> Ints:
        """The successors in the type that numpy would otherwise convert them to at every use."""
        return self.successor.astype(np.intp)

    def _dense(self, column_count: int) -> Numbers:
        if "dense" not in self.memo:
            cells = np.repeat(np.arange(self.row_count) * column_count, self.lengths)
            matrix = sum_by(cells + self.successor, self.probability, self.row_count * column_count)
            self.memo["dense"] = matrix.reshape(self.row_count, column_count)
        dense: Numbers = self.memo["dense"]
        return dense

    def as_scipy(self, column_count: int) -> Any:
        from scipy.sparse import csr_array

        if "scipy" not in self.memo:
            arrays = (self.probability, self.successor, self.first_outcome)
            self.memo["scipy"] = csr_array(arrays, shape=(self.row_count, column_count))
        return self.memo["scipy"]

    def followed_by(self, later: "Rows") -> "Rows":
        """The matrix product: the successors of these rows are rows of `later`."""
        paths = np.add.reduceat(
            later.lengths.take(self.successor), self.first_outcome[:-1], dtype=np.int64
        )
        exact = self.probability.dtype == object
        most = limits.EXACT_RULE_OUTCOMES if exact else limits.RULE_OUTCOMES
        targets, later = later.compacted()
        if not exact and self.row_count * later.row_count * len(targets) < 300 * paths.sum():
            most *= 300  # which is how much faster a dense product is than merging the paths
            multiply, costs = _dense_product, np.full(len(paths), later.row_count + len(targets))
            if later.row_count * len(targets) > limits.TRANSITIONS // 10:
                multiply, costs = _scipy_product, paths // 30
        elif paths.sum() >= WORTH_SCIPY:
            multiply, costs = _scipy_product, paths // 30
        else:
            multiply, costs = _merged_paths, paths
        limits.require(paths.sum(), most, "outcomes to merge")
        parts, size = [], 0
        for some in slices(costs):
            parts.append(multiply(self.take(np.arange(some.start, some.stop)), later, len(targets)))
            size += parts[-1].size
            limits.require(size, limits.TRANSITIONS, "or more transitions")
        product = stacked(parts)
        return product.leading_to(targets.take(product.successor))


def stacked(parts: list[Rows]) -> Rows:
    """One below the other."""
    if len(parts) == 1:
        return parts[0]
    return Rows(
        offsets_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.successor for part in parts]),
        np.concatenate([part.probability for part in parts]),
    )


def certain(successor: Ints, one: Numbers) -> Rows:
    """Rows with one outcome each. `one` is an array of one 1, in the right kind of number."""
    count = len(successor)
    return Rows(np.arange(count + 1, dtype=np.int32), successor, np.repeat(one, count))


def _dense_product(first: Rows, later: Rows, column_count: int) -> Rows:
    product = first._dense(later.row_count) @ later._dense(column_count)
    possible = product != 0
    successor = np.broadcast_to(np.arange(column_count), product.shape)[possible]
    return Rows(offsets_of(possible.sum(axis=1)), successor, product[possible])


def _scipy_product(first: Rows, later: Rows, column_count: int) -> Rows:
    product = first.as_scipy(later.row_count) @ later.as_scipy(column_count)
    product.sort_indices()
    return Rows(product.indptr, product.indices, product.data)


def paths_through(successor: Ints, chance: Numbers, later: Rows) -> tuple[Ints, Ints, Numbers]:
    """Follow these outcomes by their rows of `later`. Returns each path's two, and its chance."""
    second, offsets = gather(later.first_outcome, successor)
    first = owners(offsets)
    chance = chance.take(first) * later.probability.take(second)
    possible = chance != 0  # a product may underflow
    return first[possible], second[possible], chance[possible]


def _merged_paths(first: Rows, later: Rows, column_count: int) -> Rows:
    """List every path through the two matrices, and add up those with the same ends."""
    one, other, chance = paths_through(first.successor, first.probability, later)
    row = owners(first.first_outcome).astype(np.int64).take(one)
    cells, cell = distinct(row * column_count + later.successor.take(other))
    row, successor = np.divmod(cells, column_count)
    return Rows(offsets_of(np.bincount(row)), successor, sum_by(cell, chance, len(cells)))
