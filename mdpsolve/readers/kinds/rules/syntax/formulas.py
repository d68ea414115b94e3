"""Expressions that have been checked against the names that they may use."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import InputError, listing, quote
from mdpsolve.model.variables.domains import Domain
from mdpsolve.model.variables.space import Space
from mdpsolve.readers.expressions.checking import Checker, Labels, analysed, require_number
from mdpsolve.readers.expressions.context import Context, check_name
from mdpsolve.readers.expressions.evaluator import Scope, has_value
from mdpsolve.readers.expressions.parser import parse
from mdpsolve.readers.expressions.rounding import scale_of
from mdpsolve.readers.expressions.trees import (
    Conditional,
    Expression,
    Label,
)
from mdpsolve.readers.expressions.vectors import Expander, entry_name
from mdpsolve.readers.syntax.nodes import Node, Text

# The variables that an expression may use, with the names that each can be.
Visible = Mapping[str, Labels]


class Formula(NamedTuple):
    tree: Expression
    node: Node
    variables: frozenset[str]  # the columns that it reads
    labels: Labels


def variables_of(formulas: Iterable[Formula | None]) -> set[str]:
    return {name for formula in formulas if formula for name in formula.variables}


def parsed(node: Node, what: str = "an expression") -> Expression:
    with node.blamed():
        return parse(node.as_text(what))


def pairs_of(node: Node | None, what: str) -> list[tuple[Text, Node]]:
    return [] if node is None else node.as_mapping(what).pairs


def entry_keys(key: Text, count: int) -> list[Text]:
    names = (entry_name(key.text, index) for index in range(count))
    return [Text(name, key.origin, key.line, key.column) for name in names]


class Vocabulary:
    """The names of a problem: its parameters and tables, and its variables."""

    def __init__(self, context: Context, space: Space, vectors: Mapping[str, int] = {}) -> None:
        self.context, self.space = context, space
        self.vectors = dict(vectors)  # those in sight, each with its count of entries
        self.expander = Expander(
            context.constant, context.tables, context.check_range, self.vectors
        )
        # Each is worked out at the decision, before the first step.
        self.lets: dict[str, Formula] = {}
        # The state variables, and the lets that need nothing else.
        self.of_state = {name: domain.names for name, domain in space.domains.items()}
        self.initial_values: Formula | None = None  # once the model has them from a formula
        # The variables in sight that are always whole numbers.
        self.whole = {name for name, domain in space.domains.items() if domain.is_whole}
        self.whole |= {
            name
            for name, value in context.parameters.items()
            if value.denominator == 1 and abs(value) <= limits.WHOLE_NUMBER
        }
        # The lets and draws that carry the scale of their rounding in a column of its own.
        self.scaled: set[str] = set()
        self._taken = set(space.domains)
        self._notes: dict[tuple[int, int, str], str] = {}

    def note(self, node: Node, topic: str, text: str) -> None:
        """Say what was ignored, repaired or assumed, once for each place and topic."""
        line = node.place.line
        sentence = f"Line {line}: {text}." if line else f"In the rules, {text}."
        self._notes.setdefault((line, node.column, topic if line else text), sentence)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(text for _, text in sorted(self._notes.items()))

    def new_name(self, key: Text, visible: Visible) -> str:
        check_new_name(key, self.context, {*visible, *self.vectors, *self.expander.indices})
        self._taken.add(key.text)
        self.whole.discard(key.text)  # an earlier step's draw may have had this name
        return key.text

    @contextmanager
    def expanding(self, expander: Expander) -> Iterator[None]:
        """For the formulas of one round of a loop, or of one entry of a vector."""
        outer, self.expander = self.expander, expander
        try:
            yield
        finally:
            self.expander = outer

    def length_of(self, node: Node, tree: Expression | None = None) -> int | None:
        """The count of entries of a formula that holds a bare vector, and so is a vector itself."""
        with suppress(InputError):  # a fault is told when the formula is read
            if vector := self.expander.bare_vector(tree or parsed(node)):
                return self.vectors[vector]
        return None

    def entries(self, key: Text, length: int | None) -> list[tuple[Text, Expander]]:
        """The single variables that a key stands for, each with the expander for its formulas."""
        if length is None:
            return [(key, self.expander)]
        expanders = self.expander.for_each_entry(key.text, length)
        return list(zip(entry_keys(key, length), expanders, strict=True))

    def lets_for(self, variables: Iterable[str]) -> dict[str, Formula]:
        """The lets among these variables, and those that they need, in order."""
        needed, lets = set(variables), dict[str, Formula]()
        for name, formula in reversed(self.lets.items()):
            if name in needed:
                lets[name] = formula
                needed |= formula.variables
        return dict(reversed(lets.items()))

    def checker(self, visible: Visible) -> Checker:
        context = self.context
        return Checker(context.parameters, visible, context.tables, context.labels)

    def formula(self, node: Node, visible: Visible, tree: Expression | None = None) -> Formula:
        """Of a number or a name. `tree` is a part of the node's text, and by default all of it."""
        formula = self.unrecorded(node, visible, tree)
        self.context.note(formula.tree, is_reward=False)
        return formula

    def number(self, node: Node, visible: Visible, tree: Expression | None = None) -> Formula:
        return _numeric(self.formula(node, visible, tree))

    def optional(self, node: Node | None, visible: Visible) -> Formula | None:
        return None if node is None else self.number(node, visible)

    def reward(self, node: Node, visible: Visible) -> Formula:
        formula = _numeric(self.unrecorded(node, visible))
        self.context.note(formula.tree, is_reward=True)
        return formula

    def let(self, name: str, node: Node, visible: Visible, may_stay: bool = False) -> Formula:
        """Its parameters are recorded where it is used, since that may be in a reward alone.

        `may_stay` says that the let may keep the value that an earlier step gave it.
        """
        with suppress(InputError):  # a fault is told below, with its place
            self.context.named(_quoted_results(parse(node.as_text("an expression"))))
        formula = self.unrecorded(node, visible)
        self.context.let(name, formula.tree)
        self.declare(name, formula.tree.is_whole and (name in self.whole or not may_stay))
        return formula

    def declare(self, name: str, is_whole: bool) -> None:
        """Say whether a let or a draw is free of rounding, for the formulas that follow it."""
        if is_whole:
            self.whole.add(name)
        else:
            self.whole.discard(name)
            if not self.context.exact:
                self.scaled.add(name)

    def columns_read(self, tree: Expression, visible: Visible) -> frozenset[str]:
        names = tree.names()
        scales = set(map(scale_of, names & self.scaled))
        return frozenset(with_companions(names) & visible.keys() | scales)

    def value_for(self, name: str, domain: Domain, node: Node, visible: Visible) -> Formula:
        """A value of a variable."""
        if not domain.is_named:
            return self.number(node, visible)
        text, tree = node.as_text("an expression"), None
        if text in domain.names and not visible.get(text):
            tree = Label(text)
        formula = self.formula(node, visible, tree)
        if formula.labels.isdisjoint(domain.names):
            found = listing(sorted(formula.labels)) or "a number"
            raise node.error(f"{name} is one of {domain.describe()}, but this is {found}")
        return formula

    def unrecorded(self, node: Node, visible: Visible, tree: Expression | None = None) -> Formula:
        checker = self.checker(visible)
        with node.blamed():
            tree = self.prepared(tree or self._whole_text(node, checker), visible)
            labels = checker.labels_of(tree)
        tables = self.context.tables
        whole_tables = {
            name for name in tree.names() & tables.keys() if tables[name].values.is_whole
        }
        constants = Scope(1, True, self.context.parameters, None, self.context.labels, tables)
        # A let that may have no value is not counted as whole, since reading it is not safe.
        whole = {name for name in self.whole if has_value(name) not in visible} | whole_tables
        tree = analysed(tree, whole, constants)
        return Formula(tree, node, self.columns_read(tree, visible), labels)

    def prepared(self, tree: Expression, visible: Visible) -> Expression:
        """With its tables read, its vectors written out, and its bare labels in quotes."""
        self.context.read_sheets(tree)
        tree = self.checker(visible).resolved(self.expander.expanded(tree))
        for name in sorted(tree.names() & self._taken - visible.keys()):
            raise InputError(
                f"{quote(name)} has no value here",
                "a draw lives for its own step only, unless a `let` keeps it; a `let` sees only "
                "those before it; and what is said of a state sees no action",
            )
        return tree

    def _whole_text(self, node: Node, checker: Checker) -> Expression:
        """YAML takes the quotes off 'very ill', which is no expression without them."""
        text = node.as_text("an expression")
        if text not in checker.labels:
            return parse(text)
        try:
            tree = parse(text)
        except InputError:
            return Label(text)
        return tree if all(map(checker.knows, tree.names())) else Label(text)


def check_new_name(key: Text, context: Context, taken: Collection[str]) -> None:
    check_name(key)
    if key.text in taken or context.is_defined(key.text):
        raise key.error(
            f"{quote(key.text)} is already a parameter or a variable", "use another name"
        )


def with_companions(names: Iterable[str]) -> set[str]:
    """These variables, and the columns that may go with them."""
    return {column for name in names for column in (name, has_value(name), scale_of(name))}


def _quoted_results(tree: Expression) -> list[str]:
    """The names in quotes that an expression can give, which a let may be the first to use."""
    if isinstance(tree, Conditional):
        return [name for branch in tree.parts[1:] for name in _quoted_results(branch)]
    return [tree.head] if isinstance(tree, Label) else []


def _numeric(formula: Formula) -> Formula:
    with formula.node.blamed():
        require_number(formula.labels)
    return formula
