"""Read and check the text of a `rules` problem, before any state is enumerated."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import listing, quote, suggest
from mdpsolve.readers.expressions.context import Context, check_name, is_number
from mdpsolve.readers.expressions.evaluator import check
from mdpsolve.readers.expressions.parser import Expression, parse
from mdpsolve.readers.kinds.rules import distributions
from mdpsolve.readers.kinds.rules.distributions import Distribution, Listed
from mdpsolve.readers.kinds.rules.space import StateSpace
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text

KEYS = ("state", "action", "allowed", "terminal", "steps")
STEP_KEYS = ("draw", "set", "reward")
LARGEST_VALUE = 10**12

# The names, such as slow and fast, that a variable or an expression can be. A number has none.
Labels = frozenset[str]
NUMERIC = Labels()
# The variables that an expression may use.
Visible = dict[str, Labels]


class Formula(NamedTuple):
    tree: Expression
    node: Node
    variables: frozenset[str]  # those that it reads
    labels: Labels


def variables_of(formulas: Iterable[Formula | None]) -> set[str]:
    return {name for formula in formulas if formula for name in formula.variables}


class ActionVariable(NamedTuple):
    """A range that may depend on the state, or a list of names or numbers."""

    name: str
    node: Node
    ends: tuple[Formula, Formula] | None = None
    labels: tuple[str, ...] = ()
    values: tuple[Fraction, ...] = ()

    def label(self, code: int) -> str:
        """A code is a position in the list, or a value in the range."""
        return self.labels[code] if self.labels else str(code)


class Draw(NamedTuple):
    name: str
    node: Node
    distribution: type[Distribution]
    arguments: list[Formula]


class Step(NamedTuple):
    node: Node
    draws: list[Draw]
    sets: dict[str, Formula]
    reward: Formula | None

    def variables(self) -> set[str]:
        """Those that it reads, its own draws among them."""
        arguments = [argument for draw in self.draws for argument in draw.arguments]
        return variables_of([*arguments, *self.sets.values(), self.reward])

    def has_endless_tail(self) -> bool:
        return any(draw.distribution.endless for draw in self.draws)


class Rules:
    def __init__(self, node: Node, context: Context) -> None:
        self.context = context
        fields = node.as_mapping("the keys of the rules").fields(
            "`rules`", KEYS, ("state", "action", "steps")
        )
        self.constants = dict(context.parameters)
        # In an expression, a name such as 'fast' stands for its position here.
        self.labels: list[str] = []
        # Set while compiling: a draw whose probabilities miss a sum of 1 by a little.
        self.rescaled_draw: Draw | None = None
        self._taken = set(self.constants)
        self._notes: dict[tuple[int, int, str], str] = {}

        self.space = self._space(fields["state"])
        visible = dict.fromkeys(self.space.ranges, NUMERIC)
        self.actions = self._actions(fields["action"], visible)
        self.terminal = self._optional(fields.get("terminal"), visible)
        visible |= {each.name: self._labels_of(each) for each in self.actions}
        self.allowed = self._optional(fields.get("allowed"), visible)
        self.steps = self._steps(fields["steps"], visible)
        self._note_what_is_unused()

    def note(self, node: Node, topic: str, text: str) -> None:
        """Say what was ignored, repaired or assumed, once for each place and topic."""
        line = node.place.line
        self._notes.setdefault((line, node.column, topic), f"Line {line}: {text}.")

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(text for _, text in sorted(self._notes.items()))

    def _new_name(self, key: Text) -> str:
        check_name(key)
        if key.text in self._taken:
            raise key.error(
                f"{quote(key.text)} is already a parameter or a variable", "use another name"
            )
        self._taken.add(key.text)
        return key.text

    def _space(self, node: Node) -> StateSpace:
        ranges = {}
        for key, value in _variables(node, "variables with ranges, such as {stock: 0..20}"):
            low, high = (self.context.integer(end, "the end of a range") for end in _ends(value))
            if low > high:
                raise value.error(f"the range {low}..{high} is empty")
            if max(-low, high) > LARGEST_VALUE:
                raise value.error(f"the range {low}..{high} is past the limit of 1e12")
            ranges[self._new_name(key)] = range(low, high + 1)
        return StateSpace(ranges)

    def _actions(self, node: Node, state: Visible) -> list[ActionVariable]:
        if isinstance(node, Items):
            node = Entries(
                [(Text("action", node.origin, node.line, node.column), node)], node.origin
            )
        visible, actions = dict(state), []
        for key, value in _variables(node, "variables with ranges or lists of names"):
            action = self._action(self._new_name(key), value, visible)
            visible[action.name] = self._labels_of(action)
            actions.append(action)
        return actions

    def _action(self, name: str, node: Node, visible: Visible) -> ActionVariable:
        if not isinstance(node, Items):
            low, high = (self._number(end, visible) for end in _ends(node))
            return ActionVariable(name, node, ends=(low, high))
        labels = tuple(item.as_text("the name of an action") for item in node.items)
        if not labels or len(set(labels)) < len(labels):
            raise node.error("expected a list of different names")
        if all(map(is_number, labels)):
            values = tuple(map(self.context.number, node.items))
        else:
            self.labels += [label for label in labels if label not in self.labels]
            values = tuple(Fraction(self.labels.index(label)) for label in labels)
        return ActionVariable(name, node, labels=labels, values=values)

    @staticmethod
    def _labels_of(action: ActionVariable) -> Labels:
        return NUMERIC if all(map(is_number, action.labels)) else Labels(action.labels)

    def _steps(self, node: Node, visible: Visible) -> list[Step]:
        items = node.as_list("a list of steps, each starting with -")
        steps = [self._step(item, dict(visible)) for item in items]
        if not steps:
            raise node.error("there must be at least one step")
        with node.blamed():
            count = sum(1 + len(step.draws) for step in steps)
            limits.require(count, limits.RULE_STEPS, "steps and draws")
        return steps

    def _step(self, node: Node, visible: Visible) -> Step:
        fields = node.as_mapping("a step").fields("a step", STEP_KEYS)
        draws, sets = [], {}
        for key, value in _pairs(fields.get("draw"), "draws, such as {demand: poisson(3)}"):
            if key.text in visible or key.text in self.constants:
                raise key.error(f"{quote(key.text)} is already in use", "use another name")
            check_name(key)
            draw = self._draw(key.text, value, visible)
            draws.append(draw)
            visible[draw.name] = NUMERIC.union(*(each.labels for each in draw.arguments))
            self._taken.add(draw.name)
        for key, value in _pairs(fields.get("set"), "new values, such as {stock: stock + 1}"):
            if key.text not in self.space.ranges:
                advice = suggest(key.text, list(self.space.ranges))
                raise key.error(f"{quote(key.text)} is not a state variable", advice)
            sets[key.text] = self._number(value, visible)
        return Step(node, draws, sets, self._optional(fields.get("reward"), visible, True))

    def _draw(self, name: str, node: Node, visible: Visible) -> Draw:
        if isinstance(node, Entries) and node.pairs:
            arguments = []
            for value, chance in node.pairs:
                arguments.append(self._formula(_parsed(value), value, visible))
                arguments.append(self._number(chance, visible))
            if len({bool(value.labels) for value in arguments[::2]}) > 1:
                raise node.error("the values of this draw mix names and numbers")
            return Draw(name, node, Listed, arguments)

        forms = {
            kind: f"{kind}({', '.join(distribution.signature)})"
            for kind, distribution in distributions.BY_NAME.items()
        }
        call = _parsed(node, "a distribution")
        kind = call.value.lower() if call.kind == "call" else ""
        if kind not in forms:
            raise node.error(
                "this is not a distribution",
                f"write {', '.join(forms.values())} or a mapping from values to probabilities",
            )
        distribution = distributions.BY_NAME[kind]
        if len(call.parts) != len(distribution.signature):
            raise node.error(
                f"expected {forms[kind]}, found {len(call.parts)} arguments",
                "a comma separates arguments, so write decimals with a point here",
            )
        if self.context.exact and distribution.endless:
            raise node.error(
                f"a {kind} draw has an endless tail, so its model cannot be exact",
                "leave out --exact",
            )
        arguments = [self._formula(part, node, visible) for part in call.parts]
        for argument in arguments:
            _require_number(argument.labels, node)
        return Draw(name, node, distribution, arguments)

    def _optional(
        self, node: Node | None, visible: Visible, is_reward: bool = False
    ) -> Formula | None:
        return None if node is None else self._number(node, visible, is_reward)

    def _number(self, node: Node, visible: Visible, is_reward: bool = False) -> Formula:
        formula = self._formula(_parsed(node), node, visible, is_reward)
        _require_number(formula.labels, node)
        return formula

    def _formula(
        self, tree: Expression, node: Node, visible: Visible, is_reward: bool = False
    ) -> Formula:
        variables = frozenset(tree.names() - self.constants.keys())
        for name in sorted(variables - visible.keys()):
            if name in self.labels:
                raise node.error(
                    f"{quote(name)} is the name of an action", f"put it in quotes: == '{name}'"
                )
            if name in self._taken:
                raise node.error(
                    f"{quote(name)} has no value here",
                    "a draw lives for its own step only, and `terminal` sees no action",
                )
        with node.blamed():
            check(tree, [*visible, *self.constants], self.labels)
        self.context.note(tree, is_reward)
        return Formula(tree, node, variables, _possible_labels(tree, node, visible))

    def _note_what_is_unused(self) -> None:
        for step in self.steps:
            if not (step.draws or step.sets or step.reward):
                self.note(step.node, "empty", "this step is empty, so it does nothing")
            for draw in step.draws:
                if draw.name not in step.variables():
                    unused = f"the draw {quote(draw.name)} is not used in its step"
                    self.note(draw.node, "unused", f"{unused}, so it changes nothing")
        used = variables_of([self.allowed, *(e for each in self.actions for e in each.ends or ())])
        used.update(*(step.variables() for step in self.steps))
        for action in self.actions:
            if action.name not in used and len(action.labels) != 1:
                unused = f"no step uses {quote(action.name)}"
                self.note(action.node, "unused", f"{unused}, so choosing it changes nothing")


def _possible_labels(tree: Expression, node: Node, visible: Visible) -> Labels:
    """Names are held as positions in a list, so nothing but == and != may be done with them."""
    if tree.kind == "text":
        return Labels([tree.value])
    if tree.kind == "name":
        return visible.get(tree.value, NUMERIC)
    parts = [_possible_labels(part, node, visible) for part in tree.parts]
    if tree.kind == "if" and not parts[0] and parts[1] and parts[2]:
        return parts[1] | parts[2]
    if tree.kind == "compare" and set(tree.value) <= {"==", "!="} and all(parts):
        if not Labels.intersection(*parts):
            sides = " and ".join(f"[{listing(sorted(labels))}]" for labels in parts)
            raise node.error(f"this compares {sides}, which are never equal")
        return NUMERIC
    for labels in parts:
        _require_number(labels, node)
    return NUMERIC


def _require_number(labels: Labels, node: Node) -> None:
    if labels:
        raise node.error(
            f"a name ({listing(sorted(labels))}) is used as a number here",
            f"compare it with another name, as in == '{min(labels)}'",
        )


def _parsed(node: Node, what: str = "an expression") -> Expression:
    with node.blamed():
        return parse(node.as_text(what))


def _pairs(node: Node | None, what: str) -> list[tuple[Text, Node]]:
    return [] if node is None else node.as_mapping(what).pairs


def _variables(node: Node, what: str) -> list[tuple[Text, Node]]:
    pairs = _pairs(node, what)
    if not pairs:
        raise node.error("there must be at least one variable here")
    return pairs


def _ends(node: Node) -> list[Text]:
    ends = node.as_text("a range such as 0..20").split("..")
    if len(ends) != 2 or not all(end.strip() for end in ends) or ends[1].startswith("."):
        raise node.error("expected a range, such as 0..20 or 0..capacity - stock")
    return [Text(end, node.origin, node.line, node.column) for end in ends]
