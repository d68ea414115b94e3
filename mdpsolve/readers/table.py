"""Rows of state, action, next state, probability and reward, from any source, as a Model."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Numbers, mask_of
from mdpsolve.checks import check_size, first_bad_sum, sum_error
from mdpsolve.errors import InputError, closest, quote, suggest
from mdpsolve.model import Model
from mdpsolve.names import Names
from mdpsolve.readers.context import Context
from mdpsolve.readers.nodes import Node, Text
from mdpsolve.readers.text import Origin

COLUMNS = ("state", "action", "next_state", "probability", "reward")
STATE, ACTION, NEXT, PROBABILITY, REWARD = range(5)
MAYBE_THOUSANDS = re.compile(r",[0-9]{3}(?![0-9])(?<![^0-9]0,...)")


class Table(NamedTuple):
    columns: list[list[str]]
    cell: Callable[[int, int], Node]  # by row and column, for messages
    tidy: Callable[[str], str] = str  # a cell as a name


class Numbering:
    """Number names in their order of first appearance, or in that of a list given for them."""

    def __init__(self, what: str, listed: Node | None, tidy: Callable[[str], str]) -> None:
        self.what, self.tidy, self.closed = what, tidy, listed is not None
        self.index: dict[str, int] = {}
        for item in listed.as_list(f"a list of {what}s") if listed else []:
            if (name := item.as_name(f"the name of {what}")) in self.index:
                raise item.error(f"the {what} {quote(name)} is listed twice")
            self.index[name] = len(self.index)

    def unknown(self, name: str, node: Node) -> InputError:
        if not name:
            return node.error(f"the {self.what} is missing here")
        return node.error(
            f"{quote(name)} is not in the list of {self.what}s", suggest(name, list(self.index))
        )

    def number(self, cells: list[str], cell: Callable[[int], Node]) -> Ints:
        spellings: defaultdict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(spellings.__getitem__, cells), np.int32, len(cells))
        numbers = []
        for spelling in spellings:
            name = self.tidy(spelling)
            if not name or (self.closed and name not in self.index):
                raise self.unknown(name, cell(cells.index(spelling)))
            numbers.append(self.index.setdefault(name, len(self.index)))
        return np.array(numbers, dtype=np.int32)[codes]


def build(table: Table, fields: dict[str, Node], context: Context) -> Model:
    """`fields` may hold `states`, `actions` and `terminals`."""
    columns = table.columns
    check_size(0, len(columns[STATE]))
    states = Numbering("state", fields.get("states"), table.tidy)
    actions = Numbering("action", fields.get("actions"), table.tidy)
    mentions = columns[STATE] * 2
    mentions[0::2], mentions[1::2] = columns[STATE], columns[NEXT]
    both = states.number(mentions, lambda at: table.cell(at // 2, NEXT if at % 2 else STATE))
    state, successor = both[0::2], both[1::2]
    action = actions.number(columns[ACTION], lambda row: table.cell(row, ACTION))
    probability, reward = (_numbers(table, column, context) for column in (PROBABILITY, REWARD))
    terminal = _terminals(fields.get("terminals"), states)
    state_names, action_names = list(states.index), list(actions.index)

    if len(stuck := np.flatnonzero(~terminal & ~mask_of(state, len(terminal)))):
        name, arrivals = state_names[stuck[0]], np.flatnonzero(successor == stuck[0])
        match = closest(name, state_names)
        raise (table.cell(int(arrivals[0]), NEXT) if len(arrivals) else fields["states"]).error(
            f"the state {quote(name)} has no actions, and is not a terminal",
            (f"did you mean {quote(match)}? If not, " if match else "")
            + "list it under `terminals` (for a table by itself, --terminal), or give it an action",
        )
    rows = np.flatnonzero(~terminal[state])
    keys = state[rows].astype(np.int64) * len(action_names) + action[rows]
    order = np.argsort(keys, kind="stable")
    rows, starts = rows[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
    first_outcome, first_rows = np.append(starts, len(rows)), rows[starts]
    probability = probability[rows]
    if (pair := first_bad_sum(np.add.reduceat(probability, starts))) is not None:
        row = int(first_rows[pair])
        name = action_names[action[row]]
        twin = closest(
            name, (action_names[each] for each in np.unique(action[state == state[row]]))
        )
        with table.cell(row, PROBABILITY).blamed():
            raise sum_error(
                f"state {quote(state_names[state[row]])}, action {quote(name)}",
                probability[first_outcome[pair] : first_outcome[pair + 1]].tolist(),
                f"are {quote(name)} and {quote(twin)} one action, spelt in two ways?"
                if twin
                else "",
            )
    return Model.build(
        Names.listed(state_names),
        Names.listed(action_names),
        state[first_rows],
        action[first_rows],
        first_outcome,
        successor[rows],
        probability,
        outcome_reward=reward[rows],
    )


def _terminals(node: Node | None, states: Numbering) -> Bools:
    indices = []
    items = (
        [node]
        if isinstance(node, Text) and node.text
        else node.as_list("a list of states")
        if node
        else []
    )
    for item in items:
        name = item.as_name("the name of a state")
        if name not in states.index:
            if states.closed:
                raise states.unknown(name, item)
            match = closest(name, states.index)
            # A file may list a terminal that no row reaches, but an option that does is a slip.
            if not item.origin.text or (match and match.lower() == name.lower()):
                raise item.error(
                    f"no row has the state {quote(name)}", suggest(name, list(states.index))
                )
        indices.append(states.index.setdefault(name, len(states.index)))
    return mask_of(np.array(indices, dtype=np.int64), len(states.index))


def _numbers(table: Table, column: int, context: Context) -> Numbers:
    cells = table.columns[column]
    read = context.probability if column == PROBABILITY else context.reward
    few = len(set(cells[:2_000])) < 200
    values = None if context.exact or few else _plain_floats(cells)
    if values is not None:
        size, limit = np.abs(values), 10.0**limits.DECIMAL_EXPONENT
        usual = (size >= 1 / limit) & (size <= limit)
        if column == PROBABILITY:
            usual &= (values > 0) & (values <= 1)
        rest = np.flatnonzero(~usual).tolist()  # zeros too, which may have underflowed
    else:
        values, rest = np.empty(len(cells), dtype=object if context.exact else float), None
    texts = cells if rest is None else [cells[row] for row in rest]
    known, nowhere = dict.fromkeys(texts, context.array([0])[0]), Origin("")
    for text in known:
        try:
            value = read(Text(text.strip(), nowhere))
        except InputError as error:
            error.place = table.cell(cells.index(text), column).place
            raise
        known[text] = value if context.exact else float(value)
    values[slice(None) if rest is None else rest] = np.fromiter(
        map(known.__getitem__, texts), values.dtype, len(texts)
    )
    return values


def _plain_floats(cells: list[str]) -> Numbers | None:
    """The fast way for many different numbers, if all are plain decimals."""
    joined = "\n" + "\n".join(cells)
    if "_" in joined or not joined.isascii() or joined.count("\n") != len(cells):
        return None
    if "," in joined:
        if MAYBE_THOUSANDS.search(joined):
            return None
        cells = joined.replace(",", ".").split("\n")[1:]
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return None
