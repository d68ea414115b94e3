"""Rows of state, action, next state, probability and reward, from any source, as a Model."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools
from mdpsolve.errors import Place, closest, listing
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names, case_notes
from mdpsolve.model.python.pair_rows import ACTION, NEXT, PROBABILITY, REWARD, STATE, PairRows
from mdpsolve.readers.columns import NameColumn, NumberColumn, listed_names
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.sheets.cells import Cell, respellings
from mdpsolve.readers.syntax.nodes import Node
from mdpsolve.readers.terminals import OPTION, find_terminals, terminal_nodes

COLUMNS = ("state", "action", "next_state", "probability", "reward")
NO_REWARDS = "No rewards are given, so every step pays 0."
Row = list[Node]


class TransitionRows(NamedTuple):
    # The five columns, a few rows at a time, so that a large file is never held as strings.
    batches: Callable[[], Iterable[Sequence[Sequence[Cell]]]]
    place: Callable[[int, int], Place]  # by row and column
    notes: Callable[[], list[str]] = list  # known once all the batches are read
    is_chain: bool = False
    respells: bool = False  # whether it has a spreadsheet's spellings, such as 1.0 beside 1
    ends: Bools | None = None  # the rows that end the episode, wherever they lead


def of_rows(rows: list[Row], is_chain: bool = False) -> TransitionRows:
    """The table whose cells are these nodes."""
    columns = [[row[at].as_cell(what) for row in rows] for at, what in enumerate(COLUMNS)]
    return TransitionRows(lambda: [columns], lambda row, at: rows[row][at].place, is_chain=is_chain)


def build(table: TransitionRows, fields: dict[str, Node], context: Context) -> Model:
    """`fields` may hold `states`, `actions`, `terminals`, and the option --terminal."""
    rows = _pair_rows(table, fields, context)
    worths = find_terminals(fields.get("terminals"), rows.states, context)
    cut_off = find_terminals(fields.get(OPTION), rows.states, context)
    # The option gives a terminal a value, but takes none away.
    worths |= {at: worth for at, worth in cut_off.items() if worth is not None or at not in worths}
    return Model.build(**rows.checked(worths, cut_off))


def _pair_rows(table: TransitionRows, fields: dict[str, Node], context: Context) -> PairRows:
    places = [partial(lambda at, row: table.place(row, at), at) for at in range(len(COLUMNS))]
    sources, targets = NameColumn("state", places[STATE]), NameColumn("next state", places[NEXT])
    choices = NameColumn("action", places[ACTION])
    chances = NumberColumn(places[PROBABILITY], context, chances=True)
    rewards = NumberColumn(places[REWARD], context, chances=False)
    columns: list[NameColumn | NumberColumn] = [sources, choices, targets, chances, rewards]
    for batch in table.batches():
        for column, cells in zip(columns, batch, strict=True):
            column.add(cells)
    if table.respells:
        rewards.refuse_grouped(chances)

    states, actions = _listed(fields, "state"), _listed(fields, "action")
    spelling = _one_spelling(table, sources, targets)
    # States with rows of their own are numbered first.
    state = sources.numbers(states, "states" in fields, spelling)
    successor = targets.numbers(states, "states" in fields, spelling)
    action = choices.numbers(actions, "actions" in fields, _one_spelling(table, choices))
    notes = [*table.notes(), *_add_unreached_terminals(states, fields)]

    pair = state.astype(np.int64) * len(actions) + action
    order = np.argsort(pair, kind="stable").astype(np.int32)
    starts = np.flatnonzero(np.diff(pair[order], prepend=-1))
    return PairRows(
        states=Names.listed(list(states)),
        actions=Names.listed(list(actions)),
        state=state[order[starts]],
        action=action[order[starts]],
        first_outcome=np.append(starts, len(order)).astype(np.int32),
        successor=successor[order],
        probability=chances.numbers()[order],
        reward=rewards.numbers()[order],
        ends=None if table.ends is None else table.ends[order],
        place=lambda outcome, column: table.place(int(order[outcome]), column),
        is_chain=table.is_chain,
        notes=notes + case_notes(states, "states") + case_notes(actions, "actions"),
    )


def _listed(fields: dict[str, Node], what: str) -> dict[str, int]:
    names = listed_names(fields[f"{what}s"], what) if f"{what}s" in fields else []
    return {name: at for at, name in enumerate(names)}


def _one_spelling(table: TransitionRows, *columns: NameColumn) -> dict[str, str]:
    """A table that only ever has 1.0 keeps that name, since other files name it so."""
    names = {name for column in columns if table.respells for name in column.names()}
    whole = respellings(names)
    return whole if whole and len({whole.get(name, name) for name in names}) < len(names) else {}


def _add_unreached_terminals(states: dict[str, int], fields: dict[str, Node]) -> list[str]:
    """A file may list a terminal that no row reaches, but an option that does is a slip."""
    unreached = []
    for node, _ in terminal_nodes(None if "states" in fields else fields.get("terminals")):
        is_new = (name := node.as_name("a state")) not in states and not node.origin.is_option
        if is_new and (closest(name, states) or "").lower() != name.lower():
            states[name] = len(states)
            unreached.append(name)
    return [f"No row leads to these terminals: {listing(unreached)}."] if unreached else []
