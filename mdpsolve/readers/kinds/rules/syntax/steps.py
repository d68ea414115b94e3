"""The steps, and what each must keep for those after it."""

from collections.abc import Sequence
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.errors import quote, suggest
from mdpsolve.readers.expressions.checking import NUMERIC, Labels
from mdpsolve.readers.expressions.evaluator import has_value
from mdpsolve.readers.expressions.parser import parse
from mdpsolve.readers.expressions.trees import Name
from mdpsolve.readers.kinds.rules.syntax.draws import Draw, read_draw
from mdpsolve.readers.kinds.rules.syntax.formulas import (
    Formula,
    Visible,
    Vocabulary,
    pairs_of,
    variables_of,
    with_companions,
)
from mdpsolve.readers.syntax.nodes import Node, Text

STEP_KEYS = ("when", "draw", "let", "set", "reward", "measures", "end")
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


def read_steps(node: Node, vocabulary: Vocabulary, visible: Visible) -> list[Step]:
    reader = _StepReader(vocabulary, visible)
    steps = [reader.step(item) for item in node.as_list("a list of steps, each starting with -")]
    if not steps:
        raise node.error("there must be at least one step")
    with node.blamed():
        count = sum(1 + len(step.draws) for step in steps)
        limits.require(count, limits.RULE_STEPS, "steps and draws")
        limits.require(sum(len(step.measures) for step in steps), limits.MEASURES, "measures")
    return linked(steps, frozenset(vocabulary.space.domains))


class _StepReader:
    def __init__(self, vocabulary: Vocabulary, visible: Visible) -> None:
        self.vocabulary = vocabulary
        self.lasting = dict(visible)  # what the next step sees
        self.let_names: set[str] = set()

    def step(self, node: Node) -> Step:
        vocabulary, visible = self.vocabulary, dict(self.lasting)
        fields = node.as_mapping("a step").fields("a step", STEP_KEYS)
        when = self._condition(fields.get("when"), visible)
        draws = []
        for key, value in pairs_of(fields.get("draw"), "draws, such as {demand: poisson(3)}"):
            draws.append(read_draw(vocabulary.new_name(key, visible), value, vocabulary, visible))
            visible[key.text] = draws[-1].labels
            vocabulary.declare(key.text, draws[-1].is_whole)
        lets = {}
        for key, value in pairs_of(fields.get("let"), "named expressions, such as {left: x - d}"):
            lets[key.text] = self._let(key, value, visible, is_sure=when is None)
        sets = {}
        for key, value in pairs_of(fields.get("set"), "new values, such as {stock: stock + 1}"):
            domains = vocabulary.space.domains
            if key.text not in domains:
                advice = suggest(key.text, list(domains))
                raise key.error(f"{quote(key.text)} is not a state variable", advice)
            sets[key.text] = vocabulary.value_for(key.text, domains[key.text], value, visible)
        reward = vocabulary.reward(fields["reward"], visible) if "reward" in fields else None
        measures = {}
        for key, value in pairs_of(fields.get("measures"), "amounts, such as {sales: sold}"):
            if key.as_text("a name").lower() == "reward":
                raise key.error("`reward` is a measure already", "use another name")
            measures[key.text] = vocabulary.number(value, visible)
        end = self._condition(fields.get("end"), visible)
        return Step(node, when, draws, lets, sets, reward, measures, end)

    def _condition(self, node: Node | None, visible: Visible) -> Formula | None:
        if node is None:
            return None
        text = node.as_text("a condition")
        if text.lower() in TRUTHS and not self.vocabulary.checker(visible).knows(text):
            return self.vocabulary.number(node, visible, parse(TRUTHS[text.lower()]))
        return self.vocabulary.number(node, visible)

    def _let(self, key: Text, node: Node, visible: dict[str, Labels], is_sure: bool) -> Formula:
        """A later step may give a new value to the let of an earlier one."""
        name, is_new = key.text, key.text not in self.let_names
        if is_new:
            self.vocabulary.new_name(key, visible)
            self.let_names.add(name)
            with key.blamed():
                limits.require(len(self.let_names), limits.LETS, "lets")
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
