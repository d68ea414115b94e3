"""A table of steps as a spreadsheet or a program saves it: any separator, a title, empty rows."""

import csv
from typing import NamedTuple

from mdpsolve.errors import InputError
from mdpsolve.model.names import without_apostrophe
from mdpsolve.readers.expressions.context import is_number
from mdpsolve.readers.formats.csv_header import LINES_BEFORE_HEADER, SEPARATORS, split_line
from mdpsolve.readers.student.episodes.layouts import Layout, fields_in
from mdpsolve.readers.student.episodes.table import REQUIRED, StepTable
from mdpsolve.readers.syntax.cell_text import is_blank
from mdpsolve.readers.syntax.text import Origin


class Header(NamedTuple):
    separator: str
    line: int
    cells: list[str]


def find_header(origin: Origin, layout: Layout | None) -> Header | None:
    """None if the file is no table."""
    lines = origin.text.split("\n", LINES_BEFORE_HEADER)[:LINES_BEFORE_HEADER]
    for number, line in enumerate(lines):
        if line.lstrip().startswith("#"):
            continue
        for separator in SEPARATORS:
            cells = [cell.strip() for cell in split_line(line, separator)]
            if _is_header(cells, layout):
                return Header(separator, number, cells)
    return None


def _is_header(cells: list[str], layout: Layout | None) -> bool:
    found = fields_in(cells)
    # The episode `s, a, 1, r` has the names of columns in it, but a number too.
    if "state" not in found or any(map(is_number, cells)):
        return False
    if layout and "state" in cells[found["state"][0]].lower():
        return True
    # States alone may well be s, r and p.
    return len(found) >= len(REQUIRED) and (not layout or "reward" in layout.at)


def read_rows(origin: Origin, header: Header) -> tuple[StepTable, list[str]]:
    """Also the titles and comments, which are ignored."""
    lines, found = origin.text.split("\n"), fields_in(header.cells)
    needed = 1 + max(found[field][0] for field in REQUIRED if field in found)
    ignored, width = _titles(origin, header, needed), len(header.cells)
    below = (line + "\n" for line in lines[header.line + 1 :])
    reader = csv.reader(below, delimiter=header.separator, skipinitialspace=True)
    rows, numbers, line = [], [], header.line + 1
    try:
        for row in reader:
            cells = [without_apostrophe(cell.strip()) for cell in row]
            filled = [cell for cell in cells if cell]
            if len(filled) < len(REQUIRED) and filled and filled[0].startswith("#"):
                ignored.append(" ".join(filled))
            elif filled and cells != header.cells and not is_blank(lines[line]):
                if fault := _fault_in(cells, header, needed):
                    raise InputError(*fault, origin.place(line))
                rows.append((cells + [""] * width)[:width])
                numbers.append(line)
            line = header.line + 1 + reader.line_num
    except csv.Error as error:
        cause = f"this is not valid CSV: {error}"
        raise InputError(cause, "close any open quote", origin.place(line)) from None
    return StepTable(header.cells, rows, numbers, header.line, origin.place), ignored


def _titles(origin: Origin, header: Header, needed: int) -> list[str]:
    titles, rewards = [], fields_in(header.cells).get("reward", [])
    for number, line in enumerate(origin.text.split("\n", header.line)[:-1]):
        cells = split_line(line, header.separator)
        if len(cells) >= needed and any(is_number(cells[at]) for at in rewards[:1]):
            raise InputError(
                "this row stands above the header, so it would be ignored",
                "move the header above it",
                origin.place(number),
            )
        title = line.strip(f' "{header.separator}')
        if title and not title.lower().startswith("sep="):
            titles.append(title)
    return titles


def _fault_in(cells: list[str], header: Header, needed: int) -> tuple[str, str] | None:
    """The cause and the advice."""
    separator, width = header.separator, len(header.cells)
    if any("\n" in cell and separator in cell.partition("\n")[2] for cell in cells):
        return "a quote that opens on this line takes in the rows below it", "close the quote"
    spills = len(cells) > width and (separator == "," or any(cells[width:]))
    if not spills and len(cells) >= needed:
        return None
    advice = "give each row a cell for each column, and remove any notes below the table"
    if spills and separator == ",":
        advice = "a comma in a number or a name splits its cell: put the cell in quotes"
    return f"this row has {len(cells)} cells, but the header has {width}", advice
