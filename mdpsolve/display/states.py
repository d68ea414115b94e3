"""The columns and tables that are about a model's states, actions and transitions."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mdpsolve.arrays import Bools, Ints, pick
from mdpsolve.display import pictures
from mdpsolve.display.columns import Amounts, Chances, Column, VariableValues, Words, harmless
from mdpsolve.display.document import WORD, Board, Boards, Cell
from mdpsolve.display.tables import Table
from mdpsolve.model.columns import action_columns, state_columns, unused_heading
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.policy import Policy

# With more actions than this, people get a row of Q for each pair.
MOST_Q_COLUMNS = 12


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Chosen(Words):
    """The pair that each state takes, or -1. People also get the actions that tie with it."""

    model: Model
    ties: Callable[[], Bools] | None = None
    is_given: bool = True  # U_0 and an unbounded interval have no policy

    def action_numbers(self) -> Ints:
        return pick(self.model.action, self.cells, -1)

    def entries(self, keys: list[str]) -> dict[str, Any]:
        chosen = zip(keys, self.data(), strict=True)
        found: dict[str, Any] = {self.key: {key: name for key, name in chosen if name is not None}}
        if self.ties:
            found["optimal_actions"] = pair_table(self.model, np.flatnonzero(self.ties())).grouped()
        return found if self.is_given else {}

    def _named(self, pairs: Ints) -> Words:
        return Words(self.name, self.model.actions, pick(self.model.action, pairs, -1))

    def _data(self, cells: Ints) -> list[Any]:
        return self._named(cells).data()

    def _records(self, cells: Ints) -> list[Any]:
        return self._named(cells).records()

    def _texts(self, cells: Ints, digits: int) -> list[str]:
        tied = self.ties() if self.ties else None
        return [pictures.with_ties(self.model, pair, tied) or "-" for pair in cells.tolist()]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Mixed(Words):
    """What a policy that mixes its actions does. The cells are the states."""

    model: Model
    policy: Policy

    def action_numbers(self) -> Ints:
        """-1 where more than one action is taken."""
        states = self.model.pair_state[self.policy.pairs]
        numbers = np.full(self.model.state_count, -1)
        numbers[states] = self.model.action[self.policy.pairs]
        return np.where(np.bincount(states, minlength=len(numbers)) > 1, -1, numbers)

    def entries(self, keys: list[str]) -> dict[str, Any]:
        chances = Chances("", self.policy.weights(self.model.exact)).data()
        mixes = pair_table(self.model, self.policy.pairs).nested(chances)
        return {self.key: {s: mix if len(mix) > 1 else next(iter(mix)) for s, mix in mixes.items()}}

    def _described(self, states: Ints, arrows: bool) -> Iterable[str]:
        return map(pictures.describe_policy(self.model, self.policy, arrows), states.tolist())

    def _data(self, cells: Ints) -> list[Any]:
        return [text or None for text in self._described(cells, arrows=False)]

    def _records(self, cells: Ints) -> list[Any]:
        return harmless(list(self._described(cells, arrows=False)))

    def _texts(self, cells: Ints, digits: int) -> list[str]:
        return [text or "-" for text in self._described(cells, arrows=True)]


def action_column(
    model: Model, actions: Policy | Ints | None, ties: Callable[[], Bools] | None = None
) -> Chosen | Mixed:
    """From a policy, or from a choice of pairs. A chain has no actions to show."""
    labels: dict[str, Any] = {
        "key": "policy",
        "heading": model.layout.action if isinstance(model.layout, Variables) else "",
        "title": "Policy",
        "shown": actions is not None and not model.is_chain,
    }
    if isinstance(actions, np.ndarray):
        return Chosen("action", actions, model=model, ties=ties, **labels)
    if actions and actions.shares is not None:
        return Mixed("action", np.arange(model.state_count), model=model, policy=actions, **labels)
    choice = np.full(model.state_count, -1)
    if actions:
        choice[model.pair_state[actions.pairs]] = actions.pairs
    return Chosen("action", choice, model=model, is_given=actions is not None, **labels)


def users_words(model: Model) -> frozenset[str]:
    """The words and signs in the user's names. A writer escapes them, and never typesets them."""
    names = [model.name, *model.actions, *model.policies, *model.measures]
    names += model.observations.names if model.observations else ()
    if isinstance(model.layout, Variables):
        for name, domain in model.layout.states.space.domains.items():
            names += [name, *(domain.labels(np.arange(len(domain))) if domain.is_named else ())]
        names.append(model.layout.action)
    elif not model.grid:
        names += model.states
    return frozenset(re.findall(WORD, "\n".join(names)))


def state_table(model: Model, *columns: Column) -> Table:
    """A row for each state."""
    if not isinstance(model.layout, Variables):
        return Table([Words("state", model.states), *columns])
    heading = ",".join(model.layout.states.space.domains)
    return Table([VariableValues("state", model.states, heading=heading), *columns])


def pair_table(model: Model, pairs: Ints, *columns: Column) -> Table:
    """A row for each of these state-action pairs."""
    actions = Words("action", model.actions, model.action[pairs], shown=not model.is_chain)
    return Table([Words("state", model.states, model.pair_state[pairs]), actions, *columns])


def successor_column(model: Model, successors: Ints, name: str = "next_state") -> Words:
    names = Names(model.state_count + 1, model.successor_name)
    return Words(name, names, successors, heading="" if name == "state" else "next state")


def with_variables(model: Model, table: Table, *reserved: str) -> Table:
    """A table of states, with a column for each variable of the states and of any actions."""
    variables = [VariableValues(name, cells) for name, cells in state_columns(model).items()]
    for actions in (each for each in table.columns if isinstance(each, Chosen | Mixed)):
        for name, cells in action_columns(model).items():
            variables.append(VariableValues(name, cells, actions.action_numbers()))
    for column in variables:
        taken = [*reserved, *(each.name for each in table.columns)]
        table = table.plus(replace(column, name=unused_heading(column.name, taken)))
    return table


def q_columns(model: Model, q: Column, prefix: str = "") -> list[Column]:
    """From a cell for each pair, a column for each action with a row for each state."""
    pairs = np.full((len(model.actions), model.state_count), -1)
    if len(q):
        pairs[model.action, model.pair_state] = np.arange(model.pair_count)
    return [
        replace(q, name=f"{prefix}q_{name}", rows=rows, heading="Q" if model.is_chain else name)
        for name, rows in zip(model.actions, pairs, strict=True)
    ]


def q_by_name(model: Model, q: Column) -> dict[str, dict[str, Any]]:
    """For JSON."""
    return pair_table(model, np.arange(model.pair_count)).nested(q.data())


def column_board(model: Model, column: Column, digits: int, changed: Iterable[int] = ()) -> Board:
    """A column in the shape of the world. Terminals are labelled, unless they hold an amount."""
    texts, marked = column.texts(digits), set(changed)
    is_policy = isinstance(column, Chosen | Mixed)
    shades: list[float | None] = [None] * len(texts)
    labelled = model.grid.terminal if model.grid else model.terminal
    if isinstance(column, Amounts):
        sign = 1 if isinstance(column, Chances) else model.sign
        shades = pictures.shades(column.cells * sign).tolist()
        labelled = model.terminal & (column.cells == 0)

    def cell(state: int) -> Cell:
        label = pictures.terminal_cell(model, state) if labelled[state] else None
        if is_policy and model.grid and model.grid.kind(state).send is not None:
            label = Cell("X", "terminal")  # nobody stays in a cliff, to act there
        return label or Cell(texts[state], "changed" if state in marked else "", shades[state])

    return pictures.board(model, column.title or column.label, cell)


def as_boards(model: Model, table: Table, digits: int) -> Boards:
    return Boards([column_board(model, column, digits) for column in table.shown[1:]])
