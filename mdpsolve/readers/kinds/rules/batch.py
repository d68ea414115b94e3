"""Many situations at once, as a column of values for each variable."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Number, Numbers
from mdpsolve.errors import InputError
from mdpsolve.model.variables.domains import Domain, ListedValues
from mdpsolve.readers.expressions.checking import Labels
from mdpsolve.readers.expressions.evaluator import Scope, Undefined, spelt
from mdpsolve.readers.expressions.functions import tidied
from mdpsolve.readers.kinds.rules.syntax.formulas import Formula, Vocabulary
from mdpsolve.readers.syntax.nodes import Node

# How one comes to be in a row: its state, action and draws, for messages.
Story = Callable[[int], str]


@dataclass(frozen=True)
class Batch:
    vocabulary: Vocabulary
    state: Ints  # keys
    variables: dict[str, Numbers]
    story: Story

    @classmethod
    def of_states(cls, vocabulary: Vocabulary, states: Ints) -> "Batch":
        space = vocabulary.space

        def story(row: int) -> str:
            labels = space.labels(int(states[row]))
            return "in the state " + ", ".join(f"{name} = {labels[name]}" for name in labels)

        variables = {
            name: domain.at(space.positions(states, name), vocabulary.context.exact)
            for name, domain in space.domains.items()
        }
        return cls(vocabulary, states, variables, story)

    @property
    def count(self) -> int:
        return len(self.state)

    @property
    def exact(self) -> bool:
        return self.vocabulary.context.exact

    def columns(self, names: Collection[str]) -> dict[str, Numbers]:
        """Those of these variables that it has."""
        return {name: values for name, values in self.variables.items() if name in names}

    def take(self, rows: Ints, keep: Collection[str] | None = None) -> "Batch":
        """These rows, with all the variables or only those in `keep`."""
        columns = self.variables if keep is None else self.columns(keep)
        variables = {name: values.take(rows) for name, values in columns.items()}
        story = self.story  # rather than `self`, whose columns can then be freed
        return Batch(self.vocabulary, self.state.take(rows), variables, lambda at: story(rows[at]))

    def adding(self, name: str, values: Numbers, sequel: Story | None = None) -> "Batch":
        story, variables = self.story, self.variables | {name: values}
        if sequel is None:
            return replace(self, variables=variables)
        return replace(self, variables=variables, story=lambda row: story(row) + sequel(row))

    def knowing(self, variables: Iterable[str]) -> "Batch":
        """With those lets of the decision that these variables need."""
        batch = self
        for name, formula in self.vocabulary.lets_for(variables).items():
            if name not in batch.variables:
                batch = batch.adding(name, batch.value(formula))
        return batch

    def spelt(self, value: Number, labels: Labels) -> str:
        return spelt(value, self.vocabulary.context.labels if labels else ())

    def error(self, node: Node, row: int, cause: str, advice: str = "") -> InputError:
        return node.error(f"{cause}, {self.story(row)}", advice)

    def require(
        self, holds: Bools, node: Node, cause: str, values: Numbers | Ints, advice: str = ""
    ) -> None:
        """`cause` has a {} for the offending value."""
        if not holds.all():
            row = int(np.argmin(holds))
            raise self.error(node, row, cause.format(spelt(values[row])), advice)

    def value(self, formula: Formula) -> Numbers:
        context = self.vocabulary.context
        scope = Scope(
            self.count,
            self.exact,
            context.parameters,
            self.variables,
            context.labels,
            context.tables,
        )
        try:
            return scope.value(formula.tree)
        except Undefined as error:
            raise self.error(formula.node, error.row, error.cause, error.advice) from None
        except InputError as error:
            raise formula.node.error(error.cause, error.advice) from None

    def holds(self, condition: Formula) -> Bools:
        values = self.value(condition)
        holds: Bools = values != 0
        neither = holds & (values != 1)
        if neither.any():
            row = int(np.argmax(neither))
            found = f"this condition is the number {float(values[row]):g} {self.story(row)}"
            self.vocabulary.note(
                condition.node, "truth", f"{found}; any number but 0 counts as true"
            )
        return holds

    def whole(self, formula: Formula, what: str) -> Ints:
        values = self.value(formula)
        is_whole = values == _floor(values)
        if not is_whole.all():
            values = tidied(values)
            is_whole = values == _floor(values)
        cause = f"{what} must be a whole number up to 1e12, but is {{}}"
        self.require(
            is_whole & (np.abs(values) <= limits.WHOLE_NUMBER), formula.node, cause, values
        )
        return values.astype(np.int64)

    def positions(self, formula: Formula, name: str, domain: Domain) -> Ints:
        """Where a variable's new values stand among those that it can take."""
        values = self.value(formula)
        positions = domain.positions(values)
        if positions.min() >= 0:
            return positions
        row = int(np.argmin(positions))
        cause = f"{name} is set to {self.spelt(values[row], formula.labels)}"
        if not isinstance(domain, ListedValues):
            self.whole(formula, name)
            advice = "keep it inside with min and max, or rule the action out with `allowed`"
            cause += f", outside its range {domain.describe()}"
            raise self.error(formula.node, row, cause, advice)
        advice = f"it can be {domain.describe()}"
        if not domain.is_named:
            nearest = domain.floats[domain.nearest(values[row : row + 1])[0]]
            advice = f"the nearest is {spelt(nearest)}; let an action or a draw pick from the same"
            advice += " values"
        raise self.error(formula.node, row, f"{cause}, which is not one of its values", advice)

    def probability(self, formula: Formula) -> Numbers:
        chance = tidied(self.value(formula))
        cause = "a probability must be between 0 and 1, but is {}"
        self.require((chance >= 0) & (chance <= 1), formula.node, cause, chance)
        return chance


def _floor(values: Numbers) -> Numbers:
    return values // 1 if values.dtype == object else np.floor(values)
