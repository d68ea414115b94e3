"""Many situations at once, as a column of values for each variable."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.errors import InputError
from mdpsolve.readers.expressions.evaluator import Scope, Undefined, tidied
from mdpsolve.readers.kinds.rules.distributions import as_numbers
from mdpsolve.readers.kinds.rules.syntax import LARGEST_VALUE, Formula, Rules
from mdpsolve.readers.syntax.nodes import Node

# How one comes to be in a row: its state, action and draws, for messages.
Story = Callable[[int], str]


@dataclass(frozen=True)
class Batch:
    rules: Rules
    state: Ints
    variables: dict[str, Numbers]
    story: Story

    @classmethod
    def of_states(cls, rules: Rules, states: Ints) -> "Batch":
        def story(row: int) -> str:
            labels = rules.space.labels(int(states[row]))
            return "in the state " + ", ".join(f"{name} = {labels[name]}" for name in labels)

        variables = {
            name: as_numbers(rules.space.values(states, name), rules.context.exact)
            for name in rules.space.ranges
        }
        return cls(rules, states, variables, story)

    @property
    def count(self) -> int:
        return len(self.state)

    @property
    def exact(self) -> bool:
        return self.rules.context.exact

    def take(self, rows: Ints, keep: Collection[str] | None = None) -> "Batch":
        """These rows, with all the variables or only those in `keep`."""
        variables = {
            name: values.take(rows)
            for name, values in self.variables.items()
            if keep is None or name in keep
        }
        story = self.story  # rather than `self`, whose columns can then be freed
        return Batch(self.rules, self.state.take(rows), variables, lambda row: story(rows[row]))

    def adding(self, name: str, values: Numbers, sequel: Story) -> "Batch":
        story, variables = self.story, self.variables | {name: values}
        return Batch(self.rules, self.state, variables, lambda row: story(row) + sequel(row))

    def error(self, node: Node, row: int, cause: str, advice: str = "") -> InputError:
        return node.error(f"{cause}, {self.story(row)}", advice)

    def require(
        self, holds: Bools, node: Node, cause: str, values: Numbers | Ints, advice: str = ""
    ) -> None:
        """`cause` has a {} for the offending value."""
        if not holds.all():
            row = int(np.argmin(holds))
            raise self.error(node, row, cause.format(f"{float(values[row]):.10g}"), advice)

    def value(self, formula: Formula) -> Numbers:
        rules = self.rules
        scope = Scope(self.count, self.exact, rules.constants, self.variables, rules.labels)
        try:
            return scope.value(formula.tree)
        except Undefined as error:
            raise self.error(formula.node, error.row, error.cause) from None
        except InputError as error:
            raise formula.node.error(error.cause, error.advice) from None

    def holds(self, condition: Formula) -> Bools:
        values = self.value(condition)
        holds: Bools = values != 0
        neither = holds & (values != 1)
        if neither.any():
            row = int(np.argmax(neither))
            found = f"this condition is the number {float(values[row]):g} {self.story(row)}"
            self.rules.note(condition.node, "truth", f"{found}; any number but 0 counts as true")
        return holds

    def whole(self, formula: Formula, what: str) -> Ints:
        values = self.value(formula)
        is_whole = values == _floor(values)
        if not is_whole.all():
            values = tidied(values)
            is_whole = values == _floor(values)
        cause = f"{what} must be a whole number up to 1e12, but is {{}}"
        self.require(is_whole & (np.abs(values) <= LARGEST_VALUE), formula.node, cause, values)
        return values.astype(np.int64)

    def probability(self, formula: Formula) -> Numbers:
        chance = tidied(self.value(formula))
        cause = "a probability must be between 0 and 1, but is {}"
        self.require((chance >= 0) & (chance <= 1), formula.node, cause, chance)
        return chance


def _floor(values: Numbers) -> Numbers:
    return values // 1 if values.dtype == object else np.floor(values)
