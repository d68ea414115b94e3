"""The steps, and what each must keep for those after it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import quote
from mdpsolve.readers.expressions.checking import NUMERIC, Labels
from mdpsolve.readers.expressions.evaluator import has_value
from mdpsolve.readers.expressions.parser import parse
from mdpsolve.readers.expressions.trees import (
    Name,
)
from mdpsolve.readers.kinds.rules.syntax.assignments import between_points, new_values
from mdpsolve.readers.kinds.rules.syntax.draws import Draw, read_draws
from mdpsolve.readers.kinds.rules.syntax.formulas import (
    Formula,
    Visible,
    Vocabulary,
    check_new_name,
    pairs_of,
    parsed,
    variables_of,
    with_companions,
)
from mdpsolve.readers.kinds.rules.syntax.variables import range_ends
from mdpsolve.readers.syntax.nodes import Node, Text, with_origin

STEP_KEYS = ("for", "when", "draw", "let", "set", "reward", "measures", "end")
TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


class Step(NamedTuple):
    node: Node
    when: Formula | None = None
    draws: Sequence[Draw] = ()
    lets: dict[str, Formula] = {}
    sets: dict[str, Formula] = {}
    reward: Formula | None = None
    measures: dict[str, Formula] = {}
    end: Formula | None = None
    keeps: frozenset[str] = frozenset()  # what later steps read, besides the state
    # The state variables that a later step overwrites before any step reads them.
    forgets: frozenset[str] = frozenset()
    live: frozenset[str] = frozenset()  # all that matters after it, in the state and besides

    @property
    def amounts(self) -> dict[str, Formula]:
        """All that it adds up."""
        return {"reward": self.reward, **self.measures} if self.reward else self.measures

    @property
    def kept_lets(self) -> list[str]:
        """Those of its lets that later steps read, with the columns that go with them."""
        return sorted(self.keeps & with_companions(self.lets))

    @property
    def effects(self) -> list[Formula]:
        """What is worked out after the draws and the lets."""
        formulas = [*self.sets.values(), self.reward, *self.measures.values(), self.end]
        return [formula for formula in formulas if formula]

    @property
    def moves(self) -> list[Formula]:
        """What decides the situation after it."""
        named = [
            each._replace(tree=Name(name)) for name, each in self.lets.items() if name in self.keeps
        ]
        return [*named, *self.sets.values(), *filter(None, [self.end])]

    @property
    def variables(self) -> set[str]:
        """Those that it reads, its own draws and lets among them."""
        variables = variables_of([self.when, *self.lets.values(), *self.effects])
        return variables.union(*(draw.variables for draw in self.draws))

    @property
    def writes(self) -> set[str]:
        return {*self.sets, *self.kept_lets}

    @property
    def reads(self) -> set[str]:
        """The variables whose values before it decide what it does."""
        reads = variables_of(self.effects)
        for name, formula in reversed(self.lets.items()):
            reads = reads - with_companions([name]) | formula.variables
        for draw in reversed(self.draws):
            reads = reads - with_companions([draw.name]) | draw.variables
        if self.when:  # where the step does not happen, what it writes stays as it was
            reads |= self.when.variables | self.writes
        return reads

    @property
    def needs(self) -> set[str]:
        """The variables that must have their values before it, for itself or for later steps."""
        return self.reads | (self.keeps - self.writes)


def linked(
    steps: Sequence[Step], state: frozenset[str], live: frozenset[str] | None = None
) -> list[Step]:
    """The steps, each knowing what those after it need.

    `live` is what matters after the last: by default the `state`, which is all its variables.
    """
    result: list[Step] = []
    live = state if live is None else live
    for step in reversed(steps):
        result.insert(0, step._replace(keeps=live - state, forgets=state - live, live=live))
        live = live - result[0].writes | result[0].reads
    return result


def read_steps(
    node: Node, vocabulary: Vocabulary, visible: Visible, between: Mapping[str, str]
) -> list[Step]:
    """`between` says what becomes of a variable's new value that falls between two of its own."""
    reader, steps = _StepReader(vocabulary, visible, between), list[Step]()
    for item in node.as_list("a list of steps, each starting with -"):
        loops = item.as_mapping("a step").fields("a step", STEP_KEYS).get("for")
        for step in reader.repeated(item, pairs_of(loops, "ranges, such as {j: 0..5}")):
            steps.append(step)
            with item.blamed():
                count = sum(1 + len(step.draws) for step in steps)
                limits.require(count, limits.RULE_STEPS, "steps and draws")
    if not steps:
        raise node.error("there must be at least one step")
    with node.blamed():
        names = {name for step in steps for name in step.measures}
        limits.require(len(names), limits.MEASURES, "measures")
    return linked(steps, frozenset(vocabulary.space.domains))


class _StepReader:
    def __init__(
        self, vocabulary: Vocabulary, visible: Visible, between: Mapping[str, str]
    ) -> None:
        self.vocabulary, self.between = vocabulary, between
        self.lasting = dict(visible)  # what the next step sees
        self.let_lengths: dict[str, int] = {}  # 0 for a single value

    def repeated(self, node: Node, loops: list[tuple[Text, Node]]) -> Iterator[Step]:
        """The step once for each value of the loops' indices. Its faults name those values."""
        vocabulary, outer = self.vocabulary, self.vocabulary.expander
        if not loops:
            told = ", ".join(f"{name} = {index}" for name, index in outer.indices.items())
            origin = node.origin._replace(aside=f" (for {told})")
            yield self.step(with_origin(node, origin) if told else node)
            return
        (key, ends), *inner = loops
        check_new_name(key, vocabulary.context, {*self.lasting, *vocabulary.vectors})
        with ends.blamed():
            indices = outer.steps_of(key.text, *map(parsed, range_ends(ends)))
        for index in indices:
            with vocabulary.expanding(outer._replace(indices={**outer.indices, key.text: index})):
                yield from self.repeated(node, inner)

    def step(self, node: Node) -> Step:
        vocabulary, visible = self.vocabulary, dict(self.lasting)
        lasting_vectors = set(vocabulary.vectors)
        fields = node.as_mapping("a step").fields("a step", STEP_KEYS)
        when = self._condition(fields.get("when"), visible)
        draws: list[Draw] = []
        for key, value in pairs_of(fields.get("draw"), "draws, such as {demand: poisson(3)}"):
            draws += read_draws(key, value, vocabulary, visible)
        drawn_vectors = vocabulary.vectors.keys() - lasting_vectors
        lets: dict[str, Formula] = {}
        for key, value in pairs_of(fields.get("let"), "named expressions, such as {left: x - d}"):
            lets |= self._lets(key, value, visible, is_sure=when is None)
        sets: dict[str, Formula] = {}
        for key, value in pairs_of(fields.get("set"), "new values, such as {stock: stock + 1}"):
            sets |= new_values(key, value, sets, vocabulary, visible)
        reward = vocabulary.reward(fields["reward"], visible) if "reward" in fields else None
        measures = {}
        for key, value in pairs_of(fields.get("measures"), "amounts, such as {sales: sold}"):
            if key.as_text("a name").lower() == "reward":
                raise key.error("`reward` is a measure already", "use another name")
            measures[key.text] = vocabulary.number(value, visible)
        end = self._condition(fields.get("end"), visible)
        for name in [name for name in sets if name in self.between]:
            draw = between_points(
                name, self.between[name], sets[name], lets, end, vocabulary, visible
            )
            draws.append(draw)
            sets[name] = vocabulary.formula(draw.node, {draw.name: NUMERIC}, Name(draw.name))
        for name in drawn_vectors:
            del vocabulary.vectors[name]  # a draw lives for its own step only
        return Step(node, when, draws, lets, sets, reward, measures, end)

    def _condition(self, node: Node | None, visible: Visible) -> Formula | None:
        if node is None:
            return None
        text = node.as_text("a condition")
        if text.lower() in TRUTHS and not self.vocabulary.checker(visible).knows(text):
            return self.vocabulary.number(node, visible, parse(TRUTHS[text.lower()]))
        return self.vocabulary.number(node, visible)

    def _lets(
        self, key: Text, node: Node, visible: dict[str, Labels], is_sure: bool
    ) -> dict[str, Formula]:
        """One let, or one for each entry of a vector."""
        vocabulary, lets = self.vocabulary, dict[str, Formula]()
        if "[" in key.text:
            advice = "keep a whole vector, as in `let: {old: x}`, and read old[j] in later steps"
            raise key.error("a `let` cannot name one entry of a vector", advice)
        length = vocabulary.length_of(node)
        if length and self.let_lengths.get(key.text) != length:
            self.let_lengths[vocabulary.new_name(key, visible)] = length
        for entry, expander in vocabulary.entries(key, length):
            with vocabulary.expanding(expander):
                formula = self._let(entry, node, visible, is_sure)
            if not formula.variables.isdisjoint(lets):  # which have their new values by then
                raise key.error(
                    f"the entries of {quote(key.text)} read each other", "use another name"
                )
            lets[entry.text] = formula
        if length:
            vocabulary.vectors[key.text] = length
        return lets

    def _let(self, key: Text, node: Node, visible: dict[str, Labels], is_sure: bool) -> Formula:
        """A later step may give a new value to the let of an earlier one."""
        name, is_new = key.text, self.let_lengths.get(key.text) != 0
        if is_new:
            self.let_lengths[self.vocabulary.new_name(key, visible)] = 0
            with key.blamed():
                limits.require(len(self.let_lengths), limits.LETS, "lets")
        formula = self.vocabulary.let(name, node, visible, may_stay=not (is_sure or is_new))
        if not is_new and bool(formula.labels) != bool(visible[name]):
            raise node.error(f"{quote(name)} is a name in one step, and a number in another")
        visible[name] = formula.labels
        visible.pop(has_value(name), None)
        if is_sure:
            self.lasting[name] = formula.labels
            self.lasting.pop(has_value(name), None)
        else:
            self.lasting[name] = formula.labels | self.lasting.get(name, NUMERIC)
            if is_new:
                self.lasting[has_value(name)] = NUMERIC
        return formula
