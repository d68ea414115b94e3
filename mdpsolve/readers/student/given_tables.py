"""A table that an exercise gives: the Q to start learning from, or the values to be greedy for.

Whether it is a mapping, text such as "{A: 1}" or a file, it becomes what a problem file would hold.
"""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Number, Numbers, mask_of
from mdpsolve.errors import InputError, Place, blame, counted, keyword
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.python.labels import is_pandas
from mdpsolve.model.python.objects import name_of
from mdpsolve.model.terminals import vanishing_initial_value
from mdpsolve.readers.expressions.context import Context, is_number
from mdpsolve.readers.sheets import open_sheet
from mdpsolve.readers.state_maps import by_state, read_initial_q, read_initial_values
from mdpsolve.readers.student.answers.blanks import Kind, TypedNumber
from mdpsolve.readers.student.answers.markup import plain
from mdpsolve.readers.student.episodes.words import split_words
from mdpsolve.readers.syntax import text, yaml_tree
from mdpsolve.readers.syntax.nodes import Entries, Node, as_node, assignments
from mdpsolve.readers.syntax.numbers import shows_decimal_commas, with_point
from mdpsolve.readers.syntax.text import Origin

Table: TypeAlias = Any  # a number, a mapping, a Series or a frame, the same as text, or a file
Q_LABEL = re.compile(r"(?i)\bQ\w*\s*[(\[]\s*(\([^()]*\)|[^,;()]+?)\s*[,;]\s*([^()\[\]]+?)\s*[)\]]")


def with_values(model: Model, given: Table) -> Model:
    """The problem with these values as its first ones, and with no horizon."""
    table, notes = read_given_table(given, keyword("values"), model, of_q=False)
    values = read_initial_values(table, model, Context(model.exact))
    if len(lost := np.flatnonzero(model.terminal & (values != 0))):
        with table.blamed():
            raise vanishing_initial_value(model.states[lost[0]])
    if isinstance(table, Entries):
        named, default = by_state(table, model)
        missing = ~model.terminal & ~mask_of(np.array(list(named), dtype=int), model.state_count)
        if default is None and missing.any():
            notes.append(f"No value is given for {model.name_states(missing)}, so 0 was used.")
    model = model.changed(initial_values=values, horizon=None)
    return replace(model, notes=(*model.notes, *notes))


def with_initial_q(model: Model, given: Table) -> Model:
    table, notes = read_given_table(given, keyword("initial_q"), model, of_q=True)
    model = model.changed(initial_q=read_initial_q(table, model, Context(model.exact)))
    return replace(model, notes=(*model.notes, *notes))


def read_given_table(
    given: Table,
    name: str,
    model: Model,
    of_q: bool,
    widened: Callable[[list[tuple[str, str]]], Model] | None = None,
) -> tuple[Node, list[str]]:
    """Also notes on a file. With no problem, `widened` adds a file's own pairs to the model."""
    if not isinstance(given, str | os.PathLike):
        if isinstance(given, list | np.ndarray) and not widened:
            given = _by_position(np.array(given, dtype=object), name, model, of_q)
        return as_node(_by_rows(given, model) if of_q else given, name), []
    path = os.fspath(given)
    if not os.path.exists(path) and (is_number(path) or re.search(r"^\s*\{|=|: ", path)):
        if "=" not in path:
            return yaml_tree.parse(Origin(name, path)), []
        if not of_q and "(" not in path[1:2]:  # such as A=1,B=2
            return assignments(as_node(path, name)), []
        origin = Origin(name, path)
    elif path.lower().endswith((".yaml", ".yml", ".json")):
        return yaml_tree.parse(text.read(path, limits.ANSWER_BYTES)), []
    else:
        origin = open_sheet(path, limits.ANSWER_BYTES).as_text()
    if widened:
        model = widened(_pairs_named_in(origin, model))
    numbers, notes = _typed_numbers(origin, model, of_q)
    table: dict[str, Any] = {}
    for (state, action), number in numbers.items():
        if of_q and action is not None:
            table.setdefault(model.states[state], {})[model.actions[action]] = number
        elif not of_q and action is None:
            table[model.states[state]] = number
    if not table:
        wanted = "Q(state, action)" if of_q else f"{model.notation}(state)"
        advice = f"write a table with a row for each state, or lines such as {wanted} = 2"
        raise InputError(f"this file gives no {wanted}", advice, Place(origin.name))
    return as_node(table, origin.name), notes


def _by_position(numbers: Numbers, name: str, model: Model, of_q: bool) -> dict[Any, Any]:
    """From an array such as a result's `values` or `q`, or from Q with a row for each state."""
    if of_q and numbers.shape == (model.state_count, len(model.actions)):
        numbers = numbers[model.pair_state, model.action]
    keys: list[Any] = list(model.states)
    if of_q:
        keys = [
            (keys[state], model.action_name(pair)) for pair, state in enumerate(model.pair_state)
        ]
    if numbers.shape != (len(keys),):
        wanted = counted(len(keys), "state-action pair" if of_q else "state")
        raise InputError(f"{name} has the shape {numbers.shape}, but there are {wanted}")
    return dict(zip(keys, numbers, strict=True))


def _by_rows(q: Any, model: Model) -> Any:
    """From a frame, or a mapping whose keys are (state, action), a row for each state."""
    if is_pandas(q, "DataFrame"):
        return {state: row.dropna() for state, row in q.iterrows()}
    if not (isinstance(q, Mapping) or is_pandas(q)):
        return q
    rows: dict[Any, Any] = {}
    for key, value in q.items():
        is_pair = isinstance(key, tuple) and len(key) == 2 and not isinstance(value, Mapping)
        if is_pair and model.states.find(name_of(key)) is None:
            rows.setdefault(key[0], {})[key[1]] = value
        else:
            rows[key] = value
    return rows


def _typed_numbers(
    origin: Origin, model: Model, of_q: bool
) -> tuple[dict[tuple[int, int | None], Number], list[str]]:
    """By state and action, which is None for a value, as `check` reads them. Also its notes."""
    from mdpsolve.readers.student.answers.free_text import read_text
    from mdpsolve.readers.student.answers.vocabulary import Vocabulary

    entries, unread, notes, _ = read_text(origin, Vocabulary(model), Kind.Q if of_q else None)
    for line, why in sorted(unread.items())[:1]:
        raise InputError(why, "", origin.place(line - 1))
    numbers: dict[tuple[int, int | None], Number] = {}
    for blank, answer, table, _, line, _ in entries:
        if isinstance(answer, TypedNumber) and table == entries[-1].table:
            with blame(origin.place(line - 1)):
                if answer.in_thousands not in (None, answer.value):
                    with_point(answer.text, shows_decimal_commas(origin.text))
                if numbers.setdefault((blank.state, blank.action), answer.value) != answer.value:
                    raise InputError(f"{blank.name(model)} is given twice, and differently")
    return numbers, list(notes)


def _pairs_named_in(origin: Origin, model: Model) -> list[tuple[str, str]]:
    """With no problem, a file of Q may have states and actions besides those of the episodes."""
    lines = [plain(line) for line in origin.text.split("\n")]
    pairs = Q_LABEL.findall("\n".join(lines)) or _pairs_of_a_table(lines, set(model.states))
    states, actions = _speller(model.states), _speller(model.actions)
    return [(states(state), actions(action)) for state, action in pairs]


def _speller(known: Names) -> Callable[[str], str]:
    """Gives a name as the episodes spell it, which may be in another letter case."""
    spellings = {name.lower(): name for name in known} | {name: name for name in known}
    return lambda name: spellings.get(name) or spellings.get(name.lower(), name)


def _pairs_of_a_table(lines: list[str], states: set[str]) -> list[tuple[str, str]]:
    """It has a row for each pair, or else a header that is matched to the rows from the right."""
    rows = [split_words(re.sub(r"\||\s,|,\s", " ", line)) for line in lines]
    body = {at: row for at, row in enumerate(rows) if any(map(is_number, row[1:]))}
    if all(len(row) == 3 and not is_number(row[1]) for row in body.values()):
        return [(state, action) for state, action, _ in body.values()]
    widest = max(reversed(body.values()), key=len)
    width = len(widest) - 1
    first = next(at for at, row in body.items() if len(row) > width)
    above = (at for at in range(first) if len(rows[at]) >= width and rows[at][-1].strip("-:─"))
    header = max(above, default=first)  # a header of numbered actions looks like a row
    named = zip(rows[header][-width:], widest[1:], strict=True)
    across = [name for name, cell in named if is_number(cell)]
    down = [row[0].rstrip(":") for at, row in body.items() if at > header]
    if states.isdisjoint(down) and not states.isdisjoint(across):
        down, across = across, down
    return [(state, action) for state in down for action in across]
