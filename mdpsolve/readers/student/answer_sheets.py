"""Read a student's answers: tables in a grid's shape, arrows, or lines of state and value."""

import re
from collections.abc import Sequence

from mdpsolve import limits
from mdpsolve.errors import InputError, Place, quote
from mdpsolve.model.model import Model
from mdpsolve.readers.student import answer_lists, answer_tables
from mdpsolve.readers.student.answer import Sheet
from mdpsolve.readers.student.answer_cells import HEADING, SUBSCRIPTS, CellReader
from mdpsolve.readers.syntax import cell_text, text
from mdpsolve.readers.syntax.cell_text import Row
from mdpsolve.readers.syntax.text import blame


def from_options(values: Sequence[str], model: Model, k: int | None) -> list[Sheet]:
    reader, answers = CellReader(model, " ".join(each.rpartition("=")[2] for each in values)), {}
    with blame(Place("--value")):
        for each in values:
            state, equals, value = each.rpartition("=")
            if not equals:
                raise InputError(
                    f"expected STATE=NUMBER, found {quote(each)}", "for example, --value 3,3=0.79"
                )
            index = model.find_state(state)
            if index in answers:
                raise InputError(f"the state {model.states[index]} is given twice")
            if (answer := reader.answer(value.strip(), index)) is None:
                raise InputError(f"{quote(value)} is not a number or an action")
            answers[index] = answer
    return [Sheet(k, answers)]


def from_file(path: str, model: Model, k: int | None) -> list[Sheet]:
    origin = text.read(path, limits.ANSWER_BYTES)
    blocks: list[tuple[int | None, list[Row]]] = [(None, [])]
    for line, typed in enumerate(origin.text.split("\n")):
        if heading := HEADING.fullmatch(typed.translate(SUBSCRIPTS)):
            blocks.append((int(heading[1]), []))
        elif not cell_text.is_blank(typed):
            blocks[-1][1].append(Row(typed, origin, line))
    reader = CellReader(model, origin.text)
    if len(blocks) > 1 and all(answer_lists.is_title(model, row.text) for row in blocks[0][1]):
        blocks.pop(0)
    with blame(origin.place(-1)):
        sheets = [sheet for label, rows in blocks if rows for sheet in _sheets(reader, label, rows)]
        if not (sheets := [sheet for sheet in sheets if sheet.answers]):
            raise InputError(
                "there are no answers here",
                "type a table in the grid's shape, or lines of state and value",
            )
        policies = [
            sheet for sheet in sheets if all(each.actions for each in sheet.answers.values())
        ]
        if len(policies) == len(sheets):
            return _numbered(sheets, k)
        # Actions beside tables of values belong to the last of those, unless they have a heading.
        tables = _numbered([sheet for sheet in sheets if sheet not in policies], k)
        return tables + [
            each if each.k is not None else each._replace(k=tables[-1].k) for each in policies
        ]


def _sheets(reader: CellReader, label: int | None, rows: list[Row]) -> list[Sheet]:
    if sheets := answer_lists.under_header(reader, label, rows):
        return sheets
    grid = reader.model.grid
    if grid is None or _is_list(rows, grid.frame.coordinates, *grid.frame[:2]):
        return answer_lists.lines(reader, label, rows)
    return answer_tables.tables(reader, label, rows, grid)


def _is_list(rows: list[Row], coordinates: str, height: int, width: int) -> bool:
    """Whether most lines name a cell and give one value, rather than being rows of the grid."""
    cell = r"\d+" if coordinates == "index" else r"\d+\s*,\s*\d+"
    named = rf'[\s|"]*(?:[UV][^\s(]*)?\(\s*{cell}\s*\)'
    bare = rf'[\s|"]*{cell}"?\s*[\s=:;|,]\s*[^\s;|]+[\s;|]*$'
    # A grid two cells wide has rows such as `0,5 0,7`, and one in a CSV has rows with no spaces.
    shaped = len(rows) % height == 0 and (
        width == 2 or any(row.text.count(",") > 3 for row in rows)
    )
    pattern = (
        named
        if shaped or (coordinates == "index" and len(rows[-1].text.split(",")) > 3)
        else f"{named}|{bare}"
    )
    return 2 * sum(bool(re.match(pattern, row.text)) for row in rows) >= len(rows)


def _numbered(sheets: list[Sheet], k: int | None) -> list[Sheet]:
    """Tables without headings are the iterations that end at U_k, or else U_1, U_2 and so on."""
    labels = [sheet.k for sheet in sheets]
    if any(label is not None for label in labels):
        if len(set(labels)) < len(labels):
            raise InputError(
                "two tables have the same heading, or none", "head them U_1, U_2 and so on"
            )
        if k is not None and k not in labels:
            raise InputError(f"-k asks for U_{k}, but no table has that heading", "leave out -k")
        return sorted(sheets, key=lambda sheet: float("inf") if sheet.k is None else sheet.k)
    if len(sheets) == 1:
        return [sheets[0]._replace(k=k)]
    first = 1 if k is None else k - len(sheets) + 1
    if first < 0:
        raise InputError(f"there are {len(sheets)} tables, which is too many for -k {k}")
    return [sheet._replace(k=first + index) for index, sheet in enumerate(sheets)]
