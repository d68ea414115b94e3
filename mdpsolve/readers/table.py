"""Rows of state, action, next state, probability and reward, from any source, as a Model."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers, filled, mask_of
from mdpsolve.errors import InputError, Place, closest, listing, quote, suggest
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names, case_notes, pair_name
from mdpsolve.model.rescaled import rescaled_rows
from mdpsolve.model.terminals import (
    EXIT,
    exit_rewards,
    ignored_rows_notes,
    require_a_state_that_acts,
    vanishing_reward,
)
from mdpsolve.model.validation import first_bad_sum, sum_error
from mdpsolve.readers.columns import NameColumn, NumberColumn, Numbering
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.syntax.nodes import NOTHING, Node, WholeNumber
from mdpsolve.readers.terminals import Terminal, listed_terminals

COLUMNS = ("state", "action", "next_state", "probability", "reward")
STATE, ACTION, NEXT, PROBABILITY, REWARD = range(5)
Row = list[Node]


class Table(NamedTuple):
    # The five columns, a few rows at a time, so that a large file is never held as strings.
    batches: Callable[[], Iterable[Sequence[Sequence[str]]]]
    cell: Callable[[int, int], Node]  # by row and column, for messages
    tidy: Callable[[str], str] = str  # a cell as a name
    notes: Callable[[], list[str]] = list  # known once all the batches are read


def of_rows(rows: list[Row]) -> Table:
    """The table whose cells are these nodes."""
    columns = []
    for column, name in enumerate(COLUMNS):
        what = f"the {name}"
        columns.append([row[column].as_cell(what) for row in rows])
    return Table(lambda: [columns], lambda row, column: rows[row][column])


def build(table: Table, fields: dict[str, Node], context: Context, is_chain: bool = False) -> Model:
    """`fields` may hold `states`, `actions` and `terminals`."""
    return _Builder(table, fields, context).model(is_chain)


class _Builder:
    def __init__(self, table: Table, fields: dict[str, Node], context: Context) -> None:
        self.table, self.fields, self.context = table, fields, context
        self.states = Numbering("state", fields.get("states"), table.tidy)
        self.actions = Numbering("action", fields.get("actions"), table.tidy)
        cells = [partial(self.cell, column=column) for column in range(len(COLUMNS))]
        sources, actions, targets = NameColumn(), NameColumn(), NameColumn()
        chances = NumberColumn(cells[PROBABILITY], context, chances=True)
        rewards = NumberColumn(cells[REWARD], context, chances=False)
        for batch in table.batches():
            sources.add(batch[STATE])
            actions.add(batch[ACTION])
            targets.add(batch[NEXT])
            chances.add(batch[PROBABILITY])
            rewards.add(batch[REWARD])
        # States with rows of their own are numbered first.
        self.state = self.states.numbers(sources, cells[STATE])
        self.successor = self.states.numbers(targets, cells[NEXT])
        self.action = self.actions.numbers(actions, cells[ACTION])
        self.probability, self.reward = chances.numbers(), rewards.numbers()
        self.notes = list(table.notes())

    def cell(self, row: int, column: int) -> Node:
        return self.table.cell(int(row), column)

    def model(self, is_chain: bool) -> Model:
        worths = self.read_terminals()
        terminal = mask_of(np.array(list(worths), dtype=np.int64), len(self.states.index))
        states = Names.listed(list(self.states.index))
        with self.fields.get("terminals", NOTHING).blamed():
            require_a_state_that_acts(terminal)
        self.require_actions(states, terminal)
        self.judge_rows_of_terminals(states, terminal)
        exits = {state: worth for state, worth in worths.items() if worth is not None}
        rows = np.concatenate((np.flatnonzero(~terminal[self.state]), self.add_exits(exits)))
        actions = Names.listed(list(self.actions.index))

        pair_of_row = self.state[rows].astype(np.int64) * len(actions) + self.action[rows]
        order = np.argsort(pair_of_row, kind="stable")
        rows, starts = rows[order], np.flatnonzero(np.diff(pair_of_row[order], prepend=-1))
        first_outcome, first_rows = np.append(starts, len(rows)), rows[starts]
        probability = self.probability[rows]
        totals = np.add.reduceat(probability, starts)
        if (pair := first_bad_sum(probability, first_outcome)) is not None:
            chances = probability[first_outcome[pair] : first_outcome[pair + 1]]
            raise self.bad_sum(states, actions, first_rows[pair], chances)

        return Model.build(
            states,
            actions,
            self.state[first_rows],
            self.action[first_rows],
            first_outcome,
            self.successor[rows],
            probability,
            outcome_reward=self.reward[rows],
            rescaled=rescaled_rows(totals, first_outcome, partial(_place, self.table, first_rows)),
            is_chain=is_chain,
            notes=self.notes + case_notes(states, "states") + case_notes(actions, "actions"),
        )

    def read_terminals(self) -> dict[int, Fraction | None]:
        """Each terminal, with its own value if it has one."""
        known_before = len(self.states.index)
        worths: dict[int, Fraction | None] = {}
        is_state = self.states.index.__contains__
        for terminal in listed_terminals(self.fields.get("terminals"), is_state):
            state = self.state_of(terminal)
            worth = None if terminal.worth is None else self.context.reward(terminal.worth)
            if worths.setdefault(state, worth) != worth:
                raise terminal.node.error(f"the terminal {quote(terminal.name)} has two values")
        if unreached := list(self.states.index)[known_before:]:
            self.notes.append(f"No row leads to these terminals: {listing(unreached)}.")
        return worths

    def state_of(self, terminal: Terminal) -> int:
        index, name, node = self.states.index, terminal.name, terminal.node
        if isinstance(node, WholeNumber):
            with node.blamed():
                return Names.numbered(len(index)).checked_position(int(name))
        if name not in index and node.origin.is_option:
            name = self.table.tidy(name)
        if name not in index:
            if self.states.closed:
                raise self.states.unknown(name, node)
            match = closest(name, index)
            # A file may list a terminal that no row reaches, but an option that does is a slip.
            if node.origin.is_option or (match and match.lower() == name.lower()):
                raise node.error(f"no row has the state {quote(name)}", suggest(name, list(index)))
        return index.setdefault(name, len(index))

    def require_actions(self, states: Names, terminal: Bools) -> None:
        stuck = np.flatnonzero(~terminal & ~mask_of(self.state, len(terminal)))
        if not len(stuck):
            return
        name, arrivals = states[stuck[0]], np.flatnonzero(self.successor == stuck[0])
        advice = "list it under `terminals` (for a table by itself, --terminal), or give it a row"
        if match := closest(name, states):
            advice = f"did you mean {quote(match)}? If not, {advice}"
        node = self.cell(arrivals[0], NEXT) if len(arrivals) else self.fields["states"]
        raise node.error(f"the state {quote(name)} has no actions, and is not a terminal", advice)

    def judge_rows_of_terminals(self, states: Names, terminal: Bools) -> None:
        """They are ignored, with a note, unless they look like a reward for ending."""
        rows = np.flatnonzero(terminal[self.state])
        rows = rows[self.probability[rows] != 0]
        state, successor, pays = self.state[rows], self.successor[rows], self.reward[rows] != 0
        lost = rows[exit_rewards(terminal, state, successor, pays)]
        if len(lost):
            with self.cell(lost[0], REWARD).blamed():
                raise vanishing_reward(states[self.state[lost[0]]], self.reward[lost[0]])
        self.notes += ignored_rows_notes(states, state, successor, pays)

    def add_exits(self, worths: dict[int, Fraction]) -> Ints:
        """Add a row that pays its value to each of these terminals, and give the rows' numbers."""
        first, count = len(self.state), len(worths)
        if worths:
            leave = self.actions.index.setdefault(EXIT, len(self.actions.index))
            episode_end = len(self.states.index)
            self.state = np.append(self.state, list(worths))
            self.action = np.append(self.action, [leave] * count)
            self.successor = np.append(self.successor, [episode_end] * count)
            self.probability = np.append(self.probability, filled(count, 1, self.context.exact))
            self.reward = np.append(self.reward, self.context.array(worths.values()))
        return np.arange(first, first + count)

    def bad_sum(self, states: Names, actions: Names, row: int, chances: Numbers) -> InputError:
        state, action = self.state[row], actions[self.action[row]]
        own_actions = np.unique(self.action[self.state == state])
        advice = ""
        if twin := closest(action, (actions[each] for each in own_actions)):
            advice = f"are {quote(action)} and {quote(twin)} one action, spelt in two ways?"
        error = sum_error(pair_name(states[state], action), chances.tolist(), advice)
        return self.cell(row, PROBABILITY).error(error.cause, error.advice)


def _place(table: Table, first_rows: Ints, pair: int) -> Place:
    return table.cell(int(first_rows[pair]), PROBABILITY).place
