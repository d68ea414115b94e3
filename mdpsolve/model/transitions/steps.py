"""Transitions as a product of steps, which is often far smaller than the rows that it stands for.

In an inventory, half a million pairs of stock and order lead to a thousand stocks after the
delivery, and only those need a row for the demand. An expected value is then found by applying the
steps to the values, from the last step to the first. The rows are multiplied out only for a caller
that asks for them, and often for one policy's pairs alone.

What lies between two steps is called a *situation*. A step has a row for each situation before it,
and its successors are rows of the next step or, in the last, states.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers, distinct, spread_sample
from mdpsolve.model.transitions.rows import DENSE_ADVANTAGE, Rows

SAMPLED_PAIRS = 12


@dataclass(frozen=True, eq=False, repr=False)
class RepeatedRows:
    """A step that reads only some of the variables. The others pass through it unchanged.

    Its small table is the same for each of `copies` combinations of those others: it is the
    Kronecker product of the table and an identity matrix. Row `r * copies + c` is copy c of the
    table's row r, and copy c of the table's outcome o leads to `onward[o * copies + c]`.
    """

    table: Rows
    copies: int
    onward: Ints

    @property
    def row_count(self) -> int:
        return self.table.row_count * self.copies

    @property
    def size(self) -> int:
        return self.table.size + len(self.onward)

    @property
    def work(self) -> float:
        # Each entry multiplies a run of neighbouring values, which processors do several at a time.
        products = self.table.size * self.copies / 4
        if self.table.is_dense(len(self.onward) // self.copies, self.copies):
            products = self.table.row_count * len(self.onward) / (4 * DENSE_ADVANTAGE)
        return products + len(self.onward)

    @property
    def longest(self) -> int:
        return self.table.longest

    def take(self, rows: Ints) -> Rows:
        taken = rows_of_copies(self.table, self.copies, rows)
        return taken.leading_to(self.onward.take(taken.successor))

    def times(self, values: Numbers, repeated: bool = False) -> Numbers:
        by_outcome = values.take(self.onward).reshape(-1, self.copies)
        return self.table.times(by_outcome, repeated).ravel()


Step = Rows | RepeatedRows


def rows_of_copies(table: Rows, copies: int, rows: Ints) -> Rows:
    """Some rows of a repeated table, whose successors are `outcome * copies + copy`."""
    row, copy = np.divmod(rows, copies)
    limits.require(table.lengths.take(row).sum(), limits.TRANSITIONS, "transitions")
    taken = table.take(row)
    return taken.leading_to(taken.successor * np.int64(copies) + np.repeat(copy, taken.lengths))


@dataclass(frozen=True, eq=False, repr=False)
class Steps:
    first_row: Ints  # for each pair, its row of the first step
    steps: tuple[Step, ...]
    column_count: int  # the states, and the end of the episode
    known_rows: Rows | None = None  # the product, if the steps were made from it

    def __reduce__(self) -> tuple[object, ...]:
        return Steps, (self.first_row, self.steps, self.column_count)

    @cached_property
    def memo(self) -> dict[object, Any]:
        return {}

    @property
    def row_count(self) -> int:
        return len(self.first_row)

    @property
    def size(self) -> int:
        return self.row_count + sum(step.size for step in self.steps)

    @cached_property
    def work(self) -> float:
        """The cost of `times`, in entries of a sparse matrix."""
        work, columns = float(self.row_count), self.column_count
        for step in reversed(self.steps):
            is_dense = isinstance(step, Rows) and step.is_dense(columns)
            work += step.row_count * columns / DENSE_ADVANTAGE if is_dense else step.work
            columns = step.row_count
        return work

    @property
    def longest(self) -> int:
        """The rounding errors of the steps add up."""
        return sum(step.longest + 1 for step in self.steps)

    def take(self, pairs: Ints) -> "Steps":
        return Steps(self.first_row.take(pairs), self.steps, self.column_count)

    only = take

    def ahead(self, values: Numbers, repeated: bool = False) -> Numbers:
        """The expected value of the next state, from each row of the first step."""
        for step in reversed(self.steps):
            values = step.times(values, repeated)
        return values

    def times(self, values: Numbers, repeated: bool = False) -> Numbers:
        return self.ahead(values, repeated).take(self.first_row)

    @cached_property
    def likely_transitions(self) -> float:
        """About the size of `rows`, from a sample of the pairs."""
        if len(self.steps) == 1 and isinstance(self.steps[0], Rows):
            return float(self.steps[0].lengths.take(self.first_row).sum())
        sample = spread_sample(self.row_count, SAMPLED_PAIRS)
        return self.take(sample).rows.size * self.row_count / SAMPLED_PAIRS

    @cached_property
    def in_use(self) -> tuple[Ints, list[Rows]]:
        """The first rows and the steps, with a row of its own for each situation that can occur."""
        situations, first_row = distinct(self.first_row)
        tables = []
        for step in self.steps[:-1]:
            table = step.take(situations)
            situations, successor = distinct(table.successor)
            tables.append(table.leading_to(successor.astype(np.int32)))
        return first_row, [*tables, self.steps[-1].take(situations)]

    @cached_property
    def rows(self) -> Rows:
        """The product, with a row for each pair."""
        if self.known_rows is not None:
            return self.known_rows
        if not self.row_count:
            return self.steps[-1].take(self.first_row)
        first_row, (*earlier, product) = self.in_use
        for table in reversed(earlier):
            product = table.followed_by(product)
        limits.require(
            product.lengths.take(first_row).sum(),
            limits.TRANSITIONS,
            "transitions to write out",
            "solve, evaluate, analyse and simulate can do without them",
        )
        return product.leading_to(product.successor.astype(np.int32)).take(first_row)
