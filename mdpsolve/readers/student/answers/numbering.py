"""Sort labelled entries into sheets: one for each iteration or round, or one for the solution."""

import re
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from mdpsolve.errors import InputError, blame, quote
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answers.labels import Entry, Index, Label
from mdpsolve.readers.student.answers.sheet import (
    Answer,
    Quantity,
    Question,
    Sheet,
    TypedActions,
    TypedNumber,
)


def sheets_of(
    model: Model, entries: list[Entry], k: int | None, rounds: bool, q_runs_ahead: bool = True
) -> list[Sheet]:
    """`k` is the last iteration asked for or, with `rounds`, the last round of policy iteration."""
    entries = _without_labels_among_arrows(model, _with_q_found(entries))
    numbers = _table_numbers(entries, k, rounds, q_runs_ahead)
    by_k: dict[int | None, dict[Question, Entry]] = defaultdict(dict)
    for entry in entries:
        question = _question(model, entry)
        if not _labels_terminal(model, question, entry.answer):
            table = by_k[numbers[entry.label.table, question.quantity is Quantity.ACTION]]
            table[question] = _agreed(model, table.get(question), entry)
    if not by_k:
        raise InputError(
            "there are no answers here",
            "type a table in the grid's shape, or lines of state and value",
        )
    if k is not None and k not in by_k:
        option, table_name = (
            ("--round", f"round {k}") if rounds else ("-k", f"{model.notation}_{k}")
        )
        raise InputError(
            f"{option} asks for {table_name}, but no table has that heading",
            f"change {option} or the headings",
        )
    return [
        Sheet(number, {question: entry.answer for question, entry in sorted(by_k[number].items())})
        for number in sorted(by_k, key=lambda each: float("inf") if each is None else each)
    ]


class _Beside(NamedTuple):
    position: int  # among the entries
    action: int


def _actions_beside(entries: list[Entry]) -> dict[int, _Beside]:
    """For the position of each number, the action that is given for its state on its line."""
    beside: dict[int, _Beside] = {}
    for _, group in groupby(enumerate(entries), lambda each: (each[1].line, each[1].label.state)):
        numbers, actions = [], []
        for position, entry in group:
            if isinstance(entry.answer, TypedNumber):
                if entry.label.action is None:
                    numbers.append(position)
            elif len(entry.answer.actions) == 1:
                actions.append(_Beside(position, entry.answer.actions[0]))
        if len(actions) == len(numbers):
            beside |= dict(zip(numbers, actions, strict=True))
        elif len(actions) == 1:
            beside |= dict.fromkeys(numbers, actions[0])
    return beside


def _with_q_found(entries: list[Entry]) -> list[Entry]:
    """In `cool fast 2.75` the action labels a Q, if Q is named or a state has several such."""
    actions_beside = _actions_beside(entries)
    actions_named: dict[Label, set[int]] = defaultdict(set)
    for number, beside in actions_beside.items():
        actions_named[entries[number].label].add(beside.action)
    of_q = {label.quantity for label, actions in actions_named.items() if len(actions) > 1}
    found = dict(enumerate(entries))
    for number, beside in actions_beside.items():
        entry = entries[number]
        if entry.label.quantity in (*of_q, Quantity.Q):
            found[number] = entry._replace(label=entry.label._replace(action=beside.action))
            found.pop(beside.position, None)
    return list(found.values())


def _without_labels_among_arrows(model: Model, entries: list[Entry]) -> list[Entry]:
    """The +1 on a board of arrows does not make it one more table of values."""
    with_actions = {each.label.table for each in entries if isinstance(each.answer, TypedActions)}
    return [
        each
        for each in entries
        if each.label.table not in with_actions
        or not _labels_terminal(model, _question(model, each), each.answer)
    ]


def _question(model: Model, entry: Entry) -> Question:
    quantity, table, state, action = entry.label
    assert state is not None
    if isinstance(entry.answer, TypedActions):
        return Question(Quantity.ACTION, state)
    if action is not None:
        with blame(entry.place):
            model.find_pair(state, action)
        return Question(Quantity.Q, state, action)
    if quantity is Quantity.Q and not (table and table.subscript_of is Quantity.Q):
        raise entry.error(
            f"{quote(entry.answer.text)} is a Q, but names no action",
            f"write it as Q({model.states[state]}, {model.actions[0]})",
        )
    return Question(Quantity.VALUE, state)


def _labels_terminal(model: Model, question: Question, answer: Answer) -> bool:
    """Figures show a terminal's reward, as in +1, where its value is 0. 1.0000 is a claim."""
    if not model.grid or not isinstance(answer, TypedNumber) or not answer.value:
        return False
    if re.search("[.,][0-9]+0$", answer.text):
        return False
    reward = model.grid.kind(question.state).reward
    return bool(model.terminal[question.state]) and answer.value == reward


def _agreed(model: Model, earlier: Entry | None, entry: Entry) -> Entry:
    """The one answer to a question. It may be repeated, and ties may be listed on one line."""
    if earlier is None:
        return entry
    old, new = earlier.answer, entry.answer
    if isinstance(old, TypedActions) and isinstance(new, TypedActions):
        if earlier.line == entry.line or set(old.actions) == set(new.actions):
            actions = tuple(dict.fromkeys(old.actions + new.actions))
            text = old.text if actions == old.actions else f"{old.text}, {new.text}"
            return entry._replace(answer=TypedActions(text, actions))
    elif isinstance(old, TypedNumber) and isinstance(new, TypedNumber) and old.value == new.value:
        return earlier if old.unit <= new.unit else entry
    assert entry.label.state is not None
    raise entry.error(
        f"{model.states[entry.label.state]} is given twice, as {quote(old.text)} and "
        f"{quote(new.text)}",
        f"head each iteration {model.notation}_1, {model.notation}_2 and so on",
    )


def _table_numbers(
    entries: list[Entry], k: int | None, rounds: bool, q_runs_ahead: bool
) -> dict[tuple[Index | None, bool], int | None]:
    """The k of each index, for numbers (False) and for actions (True)."""
    kinds = [(each.label.table, isinstance(each.answer, TypedActions)) for each in entries]
    indices = list(dict.fromkeys(index for index, _ in kinds if index and not index.by_order))
    if not any(entry.label.action is not None for entry in entries):
        # With no Q in sight, Q1 is short for "question 1".
        indices = [index for index in indices if index.subscript_of is not Quantity.Q]
    known: dict[Index | None, int | None] = {}
    for index in indices:
        if index.number is not None:
            known[index] = index.number
            if q_runs_ahead:
                known[index] = index.number + _shift(index, indices, k, rounds)
    if any(number is not None and number < 0 for number in known.values()):
        raise InputError("there are more tables here than rounds", "raise --round")
    if known and not rounds:
        known |= {index: None for index in indices if index.number is None}
    numbers: dict[tuple[Index | None, bool], int | None] = {}
    last = k
    for are_actions in (False, True):
        own = list(dict.fromkeys(index for index, kind in kinds if kind == are_actions))
        in_order = [index for index in own if index and index.by_order]
        if len(in_order) > 1:
            # They are the iterations that end at U_k, or else U_1, U_2 and so on.
            last = len(in_order) if last is None else last
            if last + 1 < len(in_order) + rounds:
                option = "--round" if rounds else "-k"
                raise InputError(
                    f"there are {len(in_order)} tables here, which is more than there can be up "
                    f"to {option} {last}",
                    f"raise {option}, or give only the tables that were asked for",
                )
            known |= {index: last - back for back, index in enumerate(reversed(in_order))}
        numbers |= {(index, are_actions): known.get(index, last) for index in own}
        # Actions with no label of their own belong to the last table of values.
        if k is None and numbers and None not in numbers.values():
            last = max(number or 0 for number in numbers.values())
    return numbers


def _shift(index: Index, indices: list[Index], k: int | None, rounds: bool) -> int:
    """What turns a subscript into our number of the table."""
    if index.subscript_of is None:
        return 0
    last = max(
        (each for each in indices if each.subscript_of is index.subscript_of),
        key=lambda each: each.number or 0,
    )
    if rounds:  # courses count them from 0 or from 1
        return (k or 0) - (last.number or 0)
    if index.subscript_of is not Quantity.Q:
        return 0
    # Our Q_1 comes from U_1 and produces U_2, which other courses call Q_2.
    if k is not None:
        return 0 if last.number == k else 1
    produces_its_namesake = Index(last.number, Quantity.VALUE) in indices[indices.index(last) :]
    return 0 if produces_its_namesake else 1
