"""Read and check the text of a `rules` problem, before any state is enumerated."""

from collections.abc import Collection
from fractions import Fraction
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import quote, suggest
from mdpsolve.readers.expressions.context import Context, check_name, is_number
from mdpsolve.readers.expressions.evaluator import check
from mdpsolve.readers.expressions.parser import NAME, Expression, parse
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text

KEYS = ("state", "action", "allowed", "terminal", "steps")
STEP_KEYS = ("draw", "set", "reward")
ARGUMENTS = {
    "poisson": ("mean",),
    "binomial": ("n", "p"),
    "bernoulli": ("p",),
    "geometric": ("p",),
    "uniform": ("low", "high"),
}
TABLE = "table"
LARGEST_VALUE = 10**12


class Formula(NamedTuple):
    tree: Expression
    node: Node


class ActionVariable(NamedTuple):
    """A range that may depend on the state, or a list of names or numbers."""

    name: str
    node: Node
    ends: tuple[Formula, Formula] | None = None
    labels: tuple[str, ...] = ()
    values: tuple[Fraction, ...] = ()


class Draw(NamedTuple):
    name: str
    node: Node
    kind: str
    arguments: list[Formula]  # for a table, each value followed by its probability


class Step(NamedTuple):
    draws: list[Draw]
    sets: dict[str, Formula]
    reward: Formula | None

    def names(self) -> set[str]:
        formulas = [
            *self.sets.values(),
            *(a for draw in self.draws for a in draw.arguments),
            self.reward,
        ]
        return set[str]().union(*(formula.tree.names() for formula in formulas if formula))


class Rules:
    def __init__(self, node: Node, context: Context) -> None:
        self.node, self.context = node, context
        fields = node.as_mapping("the keys of the rules").fields(
            "`rules`", KEYS, ("state", "action", "steps")
        )
        self.constants = dict(context.parameters)
        self.labels: list[str] = []
        self.ranges: dict[str, range] = {}
        self.actions: list[ActionVariable] = []
        self._taken = set(self.constants)
        for key, value in (
            fields["state"].as_mapping("variables with ranges, such as {stock: 0..20}").pairs
        ):
            low, high = (context.integer(end, "the end of a range") for end in _ends(value))
            if low > high or max(-low, high) > LARGEST_VALUE:
                raise value.error(
                    f"the range {low}..{high} is "
                    + ("empty" if low > high else "past the limit of 1e12")
                )
            self.ranges[self._new_name(key)] = range(low, high + 1)
        action = fields["action"]
        if isinstance(action, Items):
            action = Entries(
                [(Text("action", action.origin, action.line, action.column), action)], action.origin
            )
        for key, value in action.as_mapping("variables with ranges or lists of names").pairs:
            self.actions.append(self._action(key, value))
        if not self.ranges or not self.actions:
            raise fields["action" if self.ranges else "state"].error(
                "there must be at least one variable here"
            )
        variables = [*self.ranges, *(each.name for each in self.actions)]
        self.terminal = (
            self.formula(fields["terminal"], self.ranges) if "terminal" in fields else None
        )
        self.allowed = self.formula(fields["allowed"], variables) if "allowed" in fields else None
        self.steps = [
            self._step(step, variables)
            for step in fields["steps"].as_list("a list of steps, each starting with -")
        ]
        if not self.steps:
            raise fields["steps"].error("there must be at least one step")
        with fields["steps"].blamed():
            count = sum(1 + len(step.draws) for step in self.steps)
            limits.require(count, limits.RULE_STEPS, "steps and draws")

    def _new_name(self, key: Text) -> str:
        check_name(key)
        if key.text in self._taken:
            raise key.error(
                f"{quote(key.text)} is already a parameter or a variable", "use another name"
            )
        self._taken.add(key.text)
        return key.text

    def formula(self, node: Node, variables: Collection[str], is_reward: bool = False) -> Formula:
        with node.blamed():
            return self._checked(parse(node.as_text("an expression")), node, variables, is_reward)

    def _checked(
        self, tree: Expression, node: Node, variables: Collection[str], is_reward: bool
    ) -> Formula:
        for name in tree.names() - {*variables, *self.constants}:
            if name in self.labels:
                raise node.error(
                    f"{quote(name)} is the name of an action", f"put it in quotes: == '{name}'"
                )
            if name in self._taken:
                raise node.error(
                    f"{quote(name)} has no value here",
                    "a draw lives for its own step only, and `terminal` sees no action",
                )
        check(tree, [*variables, *self.constants], self.labels)
        self.context.note(tree, is_reward)
        return Formula(tree, node)

    def _action(self, key: Text, node: Node) -> ActionVariable:
        name = self._new_name(key)
        if not isinstance(node, Items):
            known = [*self.ranges, *(each.name for each in self.actions)]
            low, high = (self.formula(end, known) for end in _ends(node))
            return ActionVariable(name, node, (low, high))
        labels = tuple(item.as_text("the name of an action") for item in node.items)
        if not labels or len(set(labels)) < len(labels):
            raise node.error("expected a list of different names")
        if all(map(is_number, labels)):
            return ActionVariable(
                name, node, None, labels, tuple(map(self.context.number, node.items))
            )
        self.labels += [label for label in labels if label not in self.labels]
        return ActionVariable(
            name, node, None, labels, tuple(Fraction(self.labels.index(each)) for each in labels)
        )

    def _step(self, node: Node, variables: list[str]) -> Step:
        fields = node.as_mapping("a step").fields("a step", STEP_KEYS)
        known, sets = list(variables), {}
        draws: list[Draw] = []
        for key, value in (
            fields["draw"].as_mapping("draws, such as {demand: poisson(3)}").pairs
            if "draw" in fields
            else []
        ):
            if key.text in known or key.text in self.constants:
                raise key.error(f"{quote(key.text)} is already in use", "use another name")
            check_name(key)
            draws.append(self._draw(key.text, value, known))
            known.append(key.text)
            self._taken.add(key.text)
        for key, value in (
            fields["set"].as_mapping("new values, such as {stock: stock + 1}").pairs
            if "set" in fields
            else []
        ):
            if key.text not in self.ranges:
                raise key.error(
                    f"{quote(key.text)} is not a state variable",
                    suggest(key.text, list(self.ranges)),
                )
            sets[key.text] = self.formula(value, known)
        return Step(
            draws, sets, self.formula(fields["reward"], known, True) if "reward" in fields else None
        )

    def _draw(self, name: str, node: Node, known: list[str]) -> Draw:
        if isinstance(node, Entries) and node.pairs:
            return Draw(
                name,
                node,
                TABLE,
                [self.formula(each, known) for pair in node.pairs for each in pair],
            )
        forms = [f"{kind}({', '.join(arguments)})" for kind, arguments in ARGUMENTS.items()]
        with node.blamed():
            tree = parse(node.as_text("a distribution"))
            kind = tree.value.lower() if tree.kind == "call" and NAME.fullmatch(tree.value) else ""
            if kind not in ARGUMENTS:
                raise node.error(
                    "this is not a distribution",
                    f"write {', '.join(forms)} or a mapping from values to probabilities",
                )
            if len(tree.parts) != len(ARGUMENTS[kind]):
                raise node.error(
                    f"expected {forms[list(ARGUMENTS).index(kind)]}, found "
                    f"{len(tree.parts)} arguments",
                    "a comma separates arguments, so write decimals with a point here",
                )
            return Draw(
                name, node, kind, [self._checked(part, node, known, False) for part in tree.parts]
            )


def _ends(node: Node) -> list[Text]:
    ends = node.as_text("a range such as 0..20").split("..")
    if len(ends) != 2 or not all(end.strip() for end in ends) or ends[1].startswith("."):
        raise node.error("expected a range, such as 0..20 or 0..capacity - stock")
    return [Text(end, node.origin, node.line, node.column) for end in ends]
