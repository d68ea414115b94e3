"""Many situations at once, as a column of values for each variable."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Number, Numbers
from mdpsolve.errors import InputError
from mdpsolve.model.variables.domains import Domain, ListedValues
from mdpsolve.readers.expressions.checking import Labels
from mdpsolve.readers.expressions.evaluator import Scope, Undefined, spelt
from mdpsolve.readers.expressions.rounding import Value, is_scale, scale_of, tidied
from mdpsolve.readers.kinds.rules.columns import Columns, numbered
from mdpsolve.readers.kinds.rules.syntax.formulas import Formula, Vocabulary
from mdpsolve.readers.syntax.nodes import Node

# How one comes to be in a row: its state, action and draws, for messages.
Story = Callable[[int], str]


def continued(story: str, how: str, fact: str) -> str:
    """`how`, such as "after drawing", is said only before the first fact of its kind."""
    return f"{story}, {fact}" if f", {how} " in story else f"{story}, {how} {fact}"


@dataclass(frozen=True)
class Batch:
    vocabulary: Vocabulary
    state: Ints  # keys; the one past the last state's stands for an episode that has ended
    variables: Columns
    story: Story

    @classmethod
    def of_states(
        cls,
        vocabulary: Vocabulary,
        states: Ints,
        carried: Columns | None = None,
        story: Story | None = None,
    ) -> "Batch":
        """`carried` has any variables besides the state's own."""
        space = vocabulary.space

        def in_the_state(row: int) -> str:
            labels = space.labels(int(states[row]))
            return "in the state " + ", ".join(f"{name} = {labels[name]}" for name in labels)

        def decoded(name: str, rows: Ints | slice) -> Numbers:
            positions = space.positions(states[rows], name)
            return space.domains[name].at(positions, vocabulary.context.exact)

        variables = Columns({name: partial(decoded, name) for name in space.domains})
        return cls(vocabulary, states, variables.joined(carried or {}), story or in_the_state)

    @property
    def count(self) -> int:
        return len(self.state)

    @property
    def exact(self) -> bool:
        return self.vocabulary.context.exact

    def take(self, rows: Ints) -> "Batch":
        story = self.story  # rather than `self`, whose columns can then be freed
        variables = self.variables.take(rows)
        return Batch(self.vocabulary, self.state.take(rows), variables, lambda at: story(rows[at]))

    def part(self, rows: slice) -> "Batch":
        story, variables = self.story, self.variables.part(rows)
        return Batch(
            self.vocabulary, self.state[rows], variables, lambda at: story(rows.start + at)
        )

    def having(self, names: Collection[str]) -> "Batch":
        """With these variables alone, worked out now: they are about to be repeated many times."""
        return replace(self, variables=self.variables.only(names).worked_out())

    def reduced_to(self, names: Collection[str]) -> "Batch":
        """With these variables alone. The other state variables add nothing to the keys."""
        state = self.vocabulary.space.without(
            self.state, self.vocabulary.space.domains.keys() - names
        )
        return replace(self.having(names), state=state)

    def numbered(self, names: Collection[str]) -> Ints:
        """A number for each row, the same in those that agree in these variables or have ended."""
        space = self.vocabulary.space
        ended = self.state == space.count
        columns: list[Ints | Numbers] = [ended.astype(np.int64)] if ended.any() else []
        columns += space.digits(self.state, names)
        for name in sorted(self.variables.keys() & set(names) - space.domains.keys()):
            if not is_scale(name):  # a scale is right for its value, whichever row it comes from
                columns.append(self.variables.read(name))
        return numbered(columns, self.count)

    def find(self, other: "Batch", row: int, names: Collection[str]) -> int:
        """The first row that agrees in these variables with that row of the other batch."""
        shared = [name for name in names if name in self.variables and not is_scale(name)]
        agrees = [self.variables[name] == other.variables[name][row] for name in shared]
        return int(np.argmax(np.logical_and.reduce([np.ones(self.count, dtype=bool), *agrees])))

    def adding(self, name: str, values: Numbers, story: Story | None = None) -> "Batch":
        variables = self.variables.joined({name: values})
        return replace(self, variables=variables, story=story or self.story)

    def letting(self, name: str, formula: Formula) -> "Batch":
        value = self.with_scale(formula)
        batch = self.adding(name, value.numbers)
        return (
            batch.adding(scale_of(name), value.scale) if name in self.vocabulary.scaled else batch
        )

    def knowing(self, variables: Iterable[str]) -> "Batch":
        """With those lets of the decision that these variables need."""
        batch = self
        for name, formula in self.vocabulary.lets_for(variables).items():
            if name not in batch.variables:
                batch = batch.letting(name, formula)
        return batch

    def spelt(self, value: Number, labels: Labels) -> str:
        return spelt(value, self.vocabulary.context.labels if labels else ())

    def error(self, node: Node, row: int, cause: str, advice: str = "") -> InputError:
        place = node.place  # whose aside belongs to the cause, and not to the story's last draw
        cause = f"{cause}{place.aside}, {self.story(row)}"
        return InputError(cause, advice, place._replace(aside=""))

    def require(
        self, holds: Bools, node: Node, cause: str, values: Numbers | Ints, advice: str = ""
    ) -> None:
        """`cause` has a {} for the offending value."""
        if not holds.all():
            row = int(np.argmin(holds))
            raise self.error(node, row, cause.format(spelt(values[row])), advice)

    def scope(self) -> Scope:
        context = self.vocabulary.context
        return Scope(
            self.count,
            self.exact,
            context.parameters,
            self.variables,
            context.labels,
            context.tables,
        )

    def value(self, formula: Formula) -> Numbers:
        return self.with_scale(formula).numbers

    def with_scale(self, formula: Formula) -> Value:
        try:
            return self.scope().with_scale(formula.tree)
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
            values = tidied(Value(values))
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
            advice = (
                f"the nearest is {spelt(nearest)}; round a draw to the variable's values, as in "
                f"rounded(normal(mean, sd), {name}), or give the variable `between: interpolate`"
            )
        raise self.error(formula.node, row, f"{cause}, which is not one of its values", advice)

    def probability(self, formula: Formula) -> Numbers:
        chance = tidied(self.with_scale(formula))
        cause = "a probability must be between 0 and 1, but is {}"
        self.require((chance >= 0) & (chance <= 1), formula.node, cause, chance)
        return chance


def _floor(values: Numbers) -> Numbers:
    return values // 1 if values.dtype == object else np.floor(values)
