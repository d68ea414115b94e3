"""Many situations at once, as a column of values for each variable."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers, numbers, offsets_of, owners
from mdpsolve.errors import InputError
from mdpsolve.readers.expressions.evaluator import Scope, Undefined, tidied
from mdpsolve.readers.kinds.rules.syntax import LARGEST_VALUE, Formula, Rules
from mdpsolve.readers.syntax.nodes import Node

ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Batch:
    rules: Rules
    count: int
    variables: dict[str, Numbers]
    # How one comes to be in a row: its state, action and draws, for messages.
    story: Callable[[int], str]

    @property
    def exact(self) -> bool:
        return self.rules.context.exact

    def as_numbers(self, integers: Ints) -> Numbers:
        return numbers(integers.tolist(), True) if self.exact else integers.astype(float)

    def error(self, node: Node, row: int, cause: str, advice: str = "") -> InputError:
        return node.error(f"{cause}, {self.story(row)}", advice)

    def require(
        self, good: Bools, node: Node, cause: str, values: Numbers, advice: str = ""
    ) -> None:
        """`cause` has a {} for the offending value."""
        if not good.all():
            row = int(np.argmin(good))
            raise self.error(node, row, cause.format(f"{float(values[row]):.10g}"), advice)

    def value(self, formula: Formula) -> Numbers:
        scope = Scope(
            self.count, self.exact, self.rules.constants, self.variables, self.rules.labels
        )
        try:
            with formula.node.blamed():
                return scope.value(formula.tree)
        except Undefined as error:
            raise self.error(formula.node, error.row, error.cause) from None

    def whole(self, formula: Formula, what: str) -> Ints:
        values = tidied(self.value(formula))
        whole = (values == values // 1 if self.exact else values == np.rint(values)) & (
            np.abs(values) <= LARGEST_VALUE
        )
        self.require(
            whole, formula.node, f"{what} must be a whole number up to 1e12, but is {{}}", values
        )
        return values.astype(np.int64)

    def take(self, rows: Ints, keep: set[str] | None = None) -> "Batch":
        variables = {
            name: values[rows]
            for name, values in self.variables.items()
            if keep is None or name in keep
        }
        story = self.story
        return Batch(self.rules, len(rows), variables, lambda row: story(int(rows[row])))

    def adding(self, name: str, values: Numbers, tell: Callable[[int], str]) -> "Batch":
        story = self.story
        return Batch(
            self.rules,
            self.count,
            {**self.variables, name: values},
            lambda row: story(row) + tell(row),
        )


def fan_out(counts: Ints) -> tuple[Ints, Ints]:
    """Each row repeated `counts` times, and the number of each repeat, from 0."""
    offsets = offsets_of(counts)
    rows = owners(offsets)
    return rows, np.arange(len(rows)) - offsets[rows]


def slices(counts: Ints) -> Iterator[Ints]:
    """Runs of rows whose counts add up to a size that is comfortable to hold."""
    part = np.cumsum(counts) // ROWS_AT_ONCE
    yield from np.split(np.arange(len(counts)), np.flatnonzero(np.diff(part)) + 1)
