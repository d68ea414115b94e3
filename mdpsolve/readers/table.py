"""Rows of state, action, next state, probability and reward, from any source, as a Model."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Number, Numbers, mask_of
from mdpsolve.errors import InputError, closest, quote, suggest
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.validation import first_bad_sum, sum_error
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.syntax.nodes import Node, Text
from mdpsolve.readers.syntax.text import Origin, many_objects

COLUMNS = ("state", "action", "next_state", "probability", "reward")
STATE, ACTION, NEXT, PROBABILITY, REWARD = range(5)
BRACKETED = re.compile(r"\s*\([0-9.,\s]+\)\s*")
MAYBE_THOUSANDS = re.compile(r",[0-9]{3}(?![0-9])(?<![^0-9]0,...)")


class Table(NamedTuple):
    # The five columns, a few rows at a time, so that a large file is never held as strings.
    batches: Callable[[], Iterable[Sequence[Sequence[str]]]]
    cell: Callable[[int, int], Node]  # by row and column, for messages
    tidy: Callable[[str], str] = str  # a cell as a name


class Numbering:
    """Number names in their order of first appearance, or in that of a list given for them."""

    def __init__(self, what: str, listed: Node | None) -> None:
        self.what, self.closed = what, listed is not None
        self.index: dict[str, int] = {}
        for item in listed.as_list(f"a list of {what}s") if listed else []:
            if (name := item.as_name(f"the name of {what}")) in self.index:
                raise item.error(f"the {what} {quote(name)} is listed twice")
            self.index[name] = len(self.index)
        self._spellings: defaultdict[str, int] = defaultdict(count().__next__)
        self._codes: list[Ints] = []

    def unknown(self, name: str, node: Node) -> InputError:
        if not name:
            return node.error(f"the {self.what} is missing here")
        return node.error(
            f"{quote(name)} is not in the list of {self.what}s", suggest(name, list(self.index))
        )

    def add(self, cells: Sequence[str]) -> None:
        self._codes.append(
            np.fromiter(map(self._spellings.__getitem__, cells), np.int32, len(cells))
        )

    def numbers(self, tidy: Callable[[str], str], cell: Callable[[int], Node]) -> Ints:
        """The number of each name added."""
        codes, numbers = np.concatenate(self._codes), []
        for code, name in enumerate(map(tidy, self._spellings)):
            if not name or (self.closed and name not in self.index):
                raise self.unknown(name, cell(int(np.argmax(codes == code))))
            numbers.append(self.index.setdefault(name, len(self.index)))
        return np.array(numbers, dtype=np.int32).take(codes)


def build(table: Table, fields: dict[str, Node], context: Context) -> Model:
    """`fields` may hold `states`, `actions` and `terminals`."""
    states, actions = (Numbering(what, fields.get(what + "s")) for what in ("state", "action"))
    chances, rewards = (NumberColumn(table, column, context) for column in (PROBABILITY, REWARD))
    with many_objects():
        for columns in table.batches():
            mentions = [""] * (2 * len(columns[STATE]))
            mentions[0::2], mentions[1::2] = columns[STATE], columns[NEXT]
            states.add(mentions)
            actions.add(columns[ACTION])
            chances.add(columns[PROBABILITY])
            rewards.add(columns[REWARD])
    both = states.numbers(table.tidy, lambda at: table.cell(at // 2, NEXT if at % 2 else STATE))
    state, successor = both[0::2], both[1::2]
    action = actions.numbers(table.tidy, lambda row: table.cell(row, ACTION))
    probability, reward = np.concatenate(chances.parts), np.concatenate(rewards.parts)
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


class NumberColumn:
    def __init__(self, table: Table, column: int, context: Context) -> None:
        self.table, self.column, self.context = table, column, context
        self.parts: list[Numbers] = []
        self._known: dict[str, Number] = {}
        self._rows = 0

    def add(self, cells: Sequence[str]) -> None:
        values = None if self.context.exact else _plain_floats(cells)
        rest: Sequence[int]
        if values is None:
            values, rest = (
                np.empty(len(cells), dtype=object if self.context.exact else float),
                range(len(cells)),
            )
        else:
            # Zeros are read again too, since they may have underflowed.
            size, limit = np.abs(values), 10.0**limits.DECIMAL_EXPONENT
            usual = (size >= 1 / limit) & (size <= limit)
            if self.column == PROBABILITY:
                usual &= (values > 0) & (values <= 1)
            rest = np.flatnonzero(~usual).tolist()
        known = self._known
        values[list(rest)] = [
            known[cells[row]] if cells[row] in known else self._read(cells[row], row)
            for row in rest
        ]
        self.parts.append(values)
        self._rows += len(cells)

    def _read(self, text: str, row: int) -> Number:
        read = self.context.probability if self.column == PROBABILITY else self.context.reward
        try:
            if BRACKETED.fullmatch(text):
                raise InputError(
                    f"{quote(text)} could be an accountant's negative number",
                    "write it with no brackets, and with a minus sign if it is negative",
                )
            value = read(Text(text.strip(), Origin("")))
        except InputError as error:
            error.place = self.table.cell(self._rows + row, self.column).place
            raise
        self._known[text] = value if self.context.exact else float(value)
        return self._known[text]


def _plain_floats(cells: Sequence[str]) -> Numbers | None:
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
