"""The keys under `rules`."""

from contextlib import suppress
from copy import copy
from functools import cached_property

from mdpsolve import limits
from mdpsolve.errors import InputError, quote
from mdpsolve.readers.expressions.checking import Labels
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.kinds.rules.syntax.draws import Draw
from mdpsolve.readers.kinds.rules.syntax.formulas import (
    Formula,
    Visible,
    Vocabulary,
    pairs_of,
    parsed,
    variables_of,
)
from mdpsolve.readers.kinds.rules.syntax.splitting import Block, blocks_of
from mdpsolve.readers.kinds.rules.syntax.steps import Step, linked, read_steps
from mdpsolve.readers.kinds.rules.syntax.variables import (
    BETWEEN,
    Options,
    Variable,
    read_options,
    read_space,
    read_variables,
)
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text

KEYS = ("state", "action", "let", "allowed", "terminal", "reachable", "steps")
# Below this, the product of a chance and a value would lose digits.
LEAST_CHANCE = 1e-300


class Rules(Vocabulary):
    def __init__(self, node: Node, context: Context) -> None:
        fields = node.as_mapping("the keys of the rules").fields(
            "`rules`", KEYS, ("state", "steps")
        )
        state = read_variables(
            fields["state"], "variables with ranges, such as {stock: 0..20}", context
        )
        vectors = {each.key.text: each.size for each in state if each.size}
        super().__init__(context, read_space(state, context), vectors)
        self.node = node
        self.reachable = "reachable" in fields and fields["reachable"].as_flag()
        # Where endless tails are cut at the latest.
        self.least_chance = LEAST_CHANCE
        # Set while compiling: a draw whose probabilities miss a sum of 1 by a little.
        self.rescaled_draw: Draw | None = None
        # And the formulas that an endless draw still changes just before its cut, and after it.
        self.changing_before_the_cut: set[Node] = set()
        self.changing_after_the_cut: set[Node] = set()

        actions = _action_variables(fields.get("action"), context)
        lets = pairs_of(fields.get("let"), "named expressions, such as {left: wealth - spent}")
        of_state = self._read_lets_of_state(lets, {each.key.text: Labels() for each in actions})
        visible = dict(self.of_state)
        self.actions: dict[str, Options] = {}
        for action in actions:
            self._read_action(action, visible)
        self._read_other_lets(lets, of_state, visible)
        self.terminal = self.optional(fields.get("terminal"), self.of_state)
        self.allowed = self.optional(fields.get("allowed"), visible)
        if self.allowed and not self.actions:
            raise self.allowed.node.error(
                "`allowed` chooses among actions, but there is no `action`",
                "to stop in some states, write `terminal`",
            )
        between = {
            key.text: each.between.as_word(BETWEEN)
            for each in state
            if each.between
            for key in each.entries
        }
        self.steps = read_steps(fields["steps"], self, visible, between)
        self._note_what_is_unused()

    def _read_action(self, action: Variable, visible: dict[str, Labels]) -> None:
        if action.between:
            raise action.between.error("`between` is for a state variable, which a step sets")
        self.new_name(action.key, visible)
        for key, expander in self.entries(action.key, action.size):
            name = self.new_name(key, visible)
            with self.expanding(expander):
                self.actions[name] = read_options(action.values, self, visible)
            visible[name] = self.actions[name].names
            if self.actions[name].is_whole:
                self.whole.add(name)
        if action.size:
            self.vectors[action.key.text] = action.size

    def _read_lets_of_state(
        self, lets: list[tuple[Text, Node]], actions: Visible
    ) -> dict[str, Visible]:
        """Those that need no action, which `terminal` and the actions' ranges may then use."""
        with self.node.blamed():
            limits.require(len(lets), limits.LETS, "lets")
        read = {}
        for key, value in lets:
            self.new_name(key, {**self.of_state, **actions})
            with suppress(InputError):  # it is read again once the actions are known
                if parsed(value).names().isdisjoint(actions):
                    read[key.text] = self._read_let(key, value, self.of_state)
                    self.of_state |= read[key.text]
        return read

    def _read_other_lets(
        self, lets: list[tuple[Text, Node]], read: dict[str, Visible], visible: dict[str, Labels]
    ) -> None:
        for name in self.lets:
            del visible[name]
        for key, value in lets:
            visible |= read.get(key.text) or self._read_let(key, value, visible)

    def _read_let(self, key: Text, node: Node, visible: Visible) -> Visible:
        """Returns the single variables that it stands for."""
        length, lets = self.length_of(node), {}
        for entry, expander in self.entries(key, length):
            name = self.new_name(entry, {**self.of_state, **visible})
            with self.expanding(expander):
                lets[name] = self.let(name, node, visible)
        self.lets |= lets
        if length:
            self.vectors[key.text] = length
        return {name: formula.labels for name, formula in lets.items()}

    @property
    def measure_names(self) -> list[str]:
        return list(dict.fromkeys(name for step in self.steps for name in step.measures))

    @property
    def endless_draws(self) -> list[Draw]:
        return [draw for step in self.steps for draw in step.draws if draw.is_endless]

    @cached_property
    def blocks(self) -> list[Block]:
        """The steps as the compiler takes them."""
        return blocks_of(self.steps, self)

    def cut_at(self, least_chance: float) -> "Rules":
        cut = copy(self)
        cut.least_chance = least_chance
        cut.changing_before_the_cut, cut.changing_after_the_cut = set(), set()
        return cut

    def dynamics(self) -> "Rules":
        """A copy with only what decides where the steps lead. Its notes are its own."""
        steps: list[Step] = []
        needed: set[str] = set()
        for step in reversed(self.steps):
            needed |= variables_of([step.when, *step.sets.values(), step.end])
            lets: dict[str, Formula] = {}
            for name, formula in reversed(step.lets.items()):
                if name in needed:
                    lets = {name: formula} | lets
                    needed |= formula.variables
            draws: list[Draw] = []
            for draw in reversed(step.draws):
                if draw.name in needed:
                    draws.insert(0, draw)
                    needed |= draw.variables
            steps.insert(0, step._replace(draws=draws, lets=lets, reward=None, measures={}))
        moving = [step for step in steps if step.lets or step.sets or step.end]
        dynamics = copy(self)
        dynamics.steps, dynamics._notes = (
            linked(moving or steps[:1], frozenset(self.space.domains)),
            {},
        )
        dynamics.blocks = blocks_of(dynamics.steps, self)
        return dynamics

    def _note_what_is_unused(self) -> None:
        for step in self.steps:
            if not (step.draws or step.lets or step.effects):
                self.note(step.node, "empty", "this step is empty, so it does nothing")
            used = step.variables
            for draw in step.draws:
                if draw.name not in used:
                    unused = f"the draw {quote(draw.name)} is not used in its step"
                    self.note(draw.node, "unused", f"{unused}, so it changes nothing")
            self._note_unused_lets(step.lets, used | step.keeps)
        ends = [end for options in self.actions.values() for end in options.ends]
        used = variables_of([self.allowed, self.terminal, *ends]) | self.steps[0].needs
        used |= variables_of(self.lets_for(used).values())
        for name, options in self.actions.items():
            if name not in used and not (options.listed and len(options.listed) == 1):
                unused = f"no step uses {quote(name)}, so choosing it changes nothing"
                self.note(options.ends[0].node, "unused", unused)
        # One of the state alone may serve a policy.
        self._note_unused_lets(self.lets, used | self.of_state.keys())

    def _note_unused_lets(self, lets: dict[str, Formula], used: set[str]) -> None:
        for name, formula in lets.items():
            if name not in used:
                self.note(formula.node, "unused", f"nothing uses {quote(name)}")


def _action_variables(node: Node | None, context: Context) -> list[Variable]:
    if node is None:
        return []
    if isinstance(node, Items):
        node = Entries([(Text("action", node.origin, node.line, node.column), node)], node.origin)
    return read_variables(node, "variables with ranges or lists of names", context)
