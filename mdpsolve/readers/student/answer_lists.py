"""Answers as a line for each state, with or without a header."""

import csv
import re
from contextlib import suppress

from mdpsolve.errors import InputError, quote
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answer import Answer, Sheet
from mdpsolve.readers.student.answer_cells import HEADING, SUBSCRIPTS, CellReader
from mdpsolve.readers.syntax.cell_text import Row
from mdpsolve.readers.syntax.text import blame

UTILITY_OF = re.compile(r"[UV]_?\{?([0-9]{0,6})\}?\*?\s*(\(.*\))", re.I)
COLUMNS = ("value", "utility", "u", "v", "action", "policy")
NUMBERED_TITLE = re.compile(
    r"(homework|exercise|problem|question|assignment|sheet|task|hw|ex)\W*\d", re.I
)


def is_title(model: Model, typed: str) -> bool:
    """Never true of a line that might be an answer with a misspelt state."""
    words = re.split(r"[\s=:;|]+|,(?![0-9])", typed.strip(' "|'))
    with suppress(InputError):
        return model.find_state(words[0].strip('"')) is None
    if NUMBERED_TITLE.search(typed):
        return True
    ends_in_action = len(words) == 2 and model.actions.find(words[1]) is not None
    return not (ends_in_action or re.search(r"[0-9][.,][0-9]|=|[0-9?<>↑↓←→]\W*$", typed))


def under_header(reader: CellReader, label: int | None, rows: list[Row]) -> list[Sheet]:
    """A sheet for each column of values, iterates or actions; none if no header names them."""
    for index, row in enumerate(rows[:5]):
        for separator in ",;\t| ":
            names = [name.strip('"').lower() for name in _fields(row, separator)]
            headings = [HEADING.fullmatch(name.translate(SUBSCRIPTS)) for name in names]
            columns = [c for c, name in enumerate(names) if name in COLUMNS or headings[c]]
            if "state" not in names or not columns:
                continue
            sheets = [
                Sheet(int(found[1]) if (found := headings[c]) else label, {}) for c in columns
            ]
            for each in rows[index + 1 :]:
                with blame(each.place()):
                    _read_row(
                        reader,
                        _fields(each, separator),
                        names,
                        dict(zip(columns, sheets, strict=True)),
                    )
            return sheets
    return []


def _fields(row: Row, separator: str) -> list[str]:
    if separator == " ":
        return row.text.split()
    return [cell.strip() for cell in next(csv.reader([row.text[:9000]], delimiter=separator))]


def _read_row(
    reader: CellReader, cells: list[str], names: list[str], sheets: dict[int, Sheet]
) -> None:
    model, at = reader.model, names.index("state")
    if len(cells) > len(names) and cells[at].startswith("(") and not cells[at].endswith(")"):
        cells[at : at + 2] = [",".join(cells[at : at + 2])]  # a cell's name, without its quotes
    if any(cells[len(names) :]) or len(cells) <= max(at, *sheets):
        raise InputError(f"this row has {len(cells)} cells, but the header has {len(names)}")
    state = model.find_state(cells[at])
    for column, sheet in sheets.items():
        if (typed := cells[column]) in ("", "?", "-"):
            continue
        if names[column] in COLUMNS[-2:] and model.actions.find(typed) is not None:
            answer: Answer | None = Answer(typed, actions=(model.find_action(typed),))
        elif (answer := reader.answer(typed, state)) is None or bool(answer.actions) != (
            names[column] in COLUMNS[-2:]
        ):
            raise InputError(
                f"{quote(typed)} cannot stand in the column {quote(names[column])}",
                "write ? to leave it out",
            )
        if state in sheet.answers:
            raise InputError(f"{model.states[state]} is given twice")
        assert answer
        sheet.answers[state] = answer


def lines(reader: CellReader, label: int | None, rows: list[Row]) -> list[Sheet]:
    by_k: dict[int | None, dict[int, Answer]] = {}
    for index, row in enumerate(rows):
        try:
            with blame(row.place()):
                k, state, answer = _line(reader, row.text)
        except InputError:
            if (
                not by_k and index < min(3, len(rows) - 1) and is_title(reader.model, row.text)
            ) or row.text.lstrip().startswith("#"):
                continue
            raise
        answers = by_k.setdefault(label if k is None else k, {})
        if state in answers:
            raise row.error(
                f"{reader.model.states[state]} is given twice",
                "head each iteration U_1, U_2 and so on",
            )
        if answer:
            answers[state] = answer
    if not by_k:
        raise InputError("there are no answers here")
    return [Sheet(k, answers) for k, answers in by_k.items()]


def _line(reader: CellReader, typed: str) -> tuple[int | None, int, Answer | None]:
    """Try each place where the state might end, since names and numbers may hold commas."""
    typed, fault = typed.translate(SUBSCRIPTS).strip(" \t|;,")[:500], None
    for gap in re.finditer(r"\s*[=:;|,\t]\s*|\s+", typed):
        name, value, k = typed[: gap.start()].strip('"'), typed[gap.end() :].strip(), None
        if not value or re.search(r"[\s=;|]", value):
            continue
        if (utility := UTILITY_OF.fullmatch(name)) and reader.model.states.find(name) is None:
            k, name = int(utility[1]) if utility[1] else None, utility[2][1:-1]
        try:
            state = reader.model.find_state(name)
            answer = reader.answer(value, state)
        except InputError as error:
            fault = fault or error
            continue
        if answer or value == "?":
            return k, state, answer
    raise fault or InputError("expected a state and its value", "for example, A 0.5")
