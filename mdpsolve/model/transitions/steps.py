"""Transitions as a product of steps, which is often far smaller than the rows that it stands for.

In an inventory, half a million pairs of stock and order lead to a thousand stocks after the
delivery, and only those need a row for the demand. An expected value is then found by applying the
steps to the values, from the last step to the first. The rows are multiplied out only for a caller
that asks for them, and often for one policy's pairs alone.

What lies between two steps is called a *situation*. A step has a row for each situation before it,
and its successors are rows of the next step or, in the last, states.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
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

    def pruned(self, rows: Ints) -> tuple["RepeatedRows", Ints]:
        """With only the table's rows and copies that these rows need, and their new numbers."""
        (used, row), (copies, copy) = map(distinct, np.divmod(rows, self.copies))
        table, outcomes = self.table, np.arange(len(self.onward) // self.copies)
        if len(used) < table.row_count:
            outcomes, table = table.take(used).compacted()
        onward = self.onward.take(np.add.outer(outcomes * self.copies, copies).ravel())
        return RepeatedRows(table, len(copies), onward), row * len(copies) + copy

    def compacted(self) -> tuple[Ints, "RepeatedRows"]:
        targets, onward = distinct(self.onward)
        return targets, replace(self, onward=onward)

    def renumbered(self, number: Ints) -> "RepeatedRows":
        return replace(self, onward=number.take(self.onward))

    def times(self, values: Numbers, repeated: bool = False) -> Numbers:
        by_outcome = values.take(self.onward, axis=0).reshape(len(self.onward) // self.copies, -1)
        return self.table.times(by_outcome, repeated).reshape(-1, *values.shape[1:])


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
    # For each state, a number that every transition seems to raise by 1. It is only a hint.
    clock: Ints | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Steps, (self.first_row, self.steps, self.column_count, None, self.clock)

    @cached_property
    def memo(self) -> dict[object, Any]:
        return {}

    @property
    def row_count(self) -> int:
        return len(self.first_row)

    @property
    def size(self) -> int:
        return self.row_count + sum(step.size for step in self.steps)

    def _with_density(self) -> Iterator[tuple[Step, int]]:
        """Each step, and the entries of its dense matrix if it is multiplied as one, or else 0."""
        columns = self.column_count
        for step in reversed(self.steps):
            is_dense = isinstance(step, Rows) and step.is_dense(columns)
            yield step, is_dense * step.row_count * columns
            columns = step.row_count

    @property
    def sparse_size(self) -> int:
        return sum(step.size for step, dense in self._with_density() if not dense)

    @cached_property
    def work(self) -> float:
        """The cost of `times`, in entries of a sparse matrix."""
        each = (dense / DENSE_ADVANTAGE or step.work for step, dense in self._with_density())
        return self.row_count + sum(each)

    @property
    def longest(self) -> int:
        """The rounding errors of the steps add up."""
        return sum(step.longest + 1 for step in self.steps)

    def take(self, pairs: Ints) -> "Steps":
        return replace(self, first_row=self.first_row.take(pairs), known_rows=None)

    only = take

    def pruned(self, pairs: Ints) -> "Steps":
        """`take`, without the parts of the steps that these pairs do not use."""
        step, first_row = self.steps[0].pruned(self.first_row.take(pairs))
        steps = []
        for later in self.steps[1:]:
            situations, step = step.compacted()
            following, row = later.pruned(situations)
            steps.append(step.renumbered(row))
            step = following
        return Steps(first_row, (*steps, step), self.column_count)

    def ahead(self, values: Numbers, repeated: bool = False) -> Numbers:
        """The expected value of the next state, from each row of the first step."""
        for step in reversed(self.steps):
            values = step.times(values, repeated)
        return values

    def times(self, values: Numbers, repeated: bool = False) -> Numbers:
        return self.ahead(values, repeated).take(self.first_row, axis=0)

    @cached_property
    def likely_transitions(self) -> float:
        """About the size of `rows`, from a sample of the pairs."""
        if len(self.steps) == 1 and isinstance(self.steps[0], Rows):
            return float(self.steps[0].lengths.take(self.first_row).sum())
        if not self.row_count:
            return 0
        sample = spread_sample(self.row_count, SAMPLED_PAIRS)
        return self.take(sample).rows.size * self.row_count / SAMPLED_PAIRS

    @cached_property
    def in_use(self) -> tuple[Ints, list[Rows]]:
        """The first rows and the steps, with a row of its own for each situation that can occur."""
        situations, first_row = distinct(self.first_row)
        tables = []
        for step in self.steps[:-1]:
            situations, table = step.take(situations).compacted()
            tables.append(table)
        return first_row, [*tables, self.steps[-1].take(situations)]

    @cached_property
    def rows(self) -> Rows:
        """The product, with a row for each pair."""
        if self.known_rows is not None:
            return self.known_rows
        if not self.row_count:
            return self.steps[-1].take(self.first_row)
        if self.row_count > SAMPLED_PAIRS and self.likely_transitions > 2 * limits.TRANSITIONS:
            _require_room(self.likely_transitions, "or so transitions")
        first_row, (*earlier, product) = self.in_use
        for table in reversed(earlier):
            product = table.followed_by(product)
        _require_room(product.lengths.take(first_row).sum(), "transitions")
        return product.leading_to(product.successor.astype(np.int32)).take(first_row)


def _require_room(count: float, what: str) -> None:
    advice = "solve, vi, pi, evaluate and simulate do without them, unless they sweep in place"
    limits.require(count, limits.TRANSITIONS, f"{what} to write out", advice)
