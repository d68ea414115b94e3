"""Answers as tables in the shape of the grid."""

import re

from mdpsolve.errors import InputError, quote
from mdpsolve.model.layout import GridLayout
from mdpsolve.readers.expressions.parser import TYPOGRAPHY
from mdpsolve.readers.student.answer import Answer, Sheet
from mdpsolve.readers.student.answer_cells import NUMERIC, CellReader
from mdpsolve.readers.student.policies import moves_in
from mdpsolve.readers.syntax import cell_text
from mdpsolve.readers.syntax.cell_text import Row


def tables(reader: CellReader, label: int | None, rows: list[Row], grid: GridLayout) -> list[Sheet]:
    frame = grid.frame
    # Drop the bold of Markdown, and the brackets of a printed array.
    noise = r"\*\*|\\|array\(|[\[\]]+[,)]?" if any("[[" in row.text for row in rows) else r"\*\*|\\"
    rows = [row._replace(text=re.sub(noise, "", row.text)) for row in rows]
    axis = [str(frame.column_label(column)) for column in range(frame.columns)]

    def is_data(row: Row) -> bool:
        cells = re.split(r"[\s|;,]+", row.text.translate(TYPOGRAPHY).strip(" \t|;,"))
        filled = sum(
            bool(NUMERIC.fullmatch(c) or moves_in(c) or set(c) <= set("?#T^v<>↑↓←→")) for c in cells
        )
        return 2 * filled >= len(cells) + (len(cells) != frame.columns)

    if len(rows) % frame.rows:
        rows = [
            row for row in rows if re.findall(r"[^\s|;,]+", row.text) != axis and is_data(row)
        ] or rows
    arrows = not any(re.search("[0-9]", row.text) for row in rows)
    rows = cell_text.split(rows, empty="?", compact=arrows and frame.columns > 1)
    labelled = (
        row.cells[:1] == [str(frame.row_label(i % frame.rows))] for i, row in enumerate(rows)
    )
    if all(labelled) and all(len(row.cells) == frame.columns + 1 for row in rows):
        rows = [row._replace(cells=row.cells[1:]) for row in rows]
    count = max(len(rows) // frame.rows, 1) if len(rows) % frame.rows == 0 else 1
    sheets = []
    for part in (
        [rows]
        if count == 1
        else (rows[i : i + frame.rows] for i in range(0, len(rows), frame.rows))
    ):
        cell_text.require_shape(part, frame.rows, frame.columns, "the table")
        sheets.append(Sheet(label, _table(reader, part, grid)))
    return sheets


def _table(reader: CellReader, rows: list[Row], grid: GridLayout) -> dict[int, Answer]:
    answers = {}
    for row, states in zip(rows, grid.state_at.tolist(), strict=True):
        for column, (typed, state) in enumerate(zip(row.cells, states, strict=True)):
            if state < 0:
                continue
            try:
                answer = reader.answer(typed, state)
            except InputError as error:
                raise row.error(error.cause, error.advice, column) from None
            kind = grid.kind(state)
            # Figures label a terminal with its reward, as in +1, where its value is 0.
            is_label = answer and re.fullmatch("[-+−][0-9]+", typed) and answer.value == kind.reward
            if answer and not (is_label and kind.terminal and grid.reward_on == "entering"):
                answers[state] = answer
            elif not (answer or kind.terminal or kind.jump or kind.send) and re.search(
                "[0-9]", typed
            ):
                raise row.error(
                    f"{quote(typed)} is not a number", "write ? to leave a cell out", column
                )
    return answers
