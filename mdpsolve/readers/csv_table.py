"""A table of transitions as a spreadsheet saves it: any separator, a title, empty rows."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from typing import Any

from mdpsolve.errors import InputError, listing, quote
from mdpsolve.readers.nodes import Node, Text
from mdpsolve.readers.table import COLUMNS, PROBABILITY, REWARD, Table
from mdpsolve.readers.text import Origin, many_objects

SEPARATORS = ",;\t|"
LINES_BEFORE_HEADER = 100
ROWS_AT_ONCE = 2_000
HEADINGS = {
    "state": ("state", "s", "from", "fromstate", "currentstate"),
    "action": ("action", "a"),
    "next_state": ("nextstate", "next", "s'", "to", "tostate", "sprime", "successor"),
    "probability": ("probability", "prob", "p"),
    "reward": ("reward", "r"),
}
COLUMN_OF = {spelling: name for name, spellings in HEADINGS.items() for spelling in spellings}
# Ignoring one of these would change the answer.
MEANINGFUL = ("done", "terminal", "terminated", "cost", "discount", "gamma")
ESCAPED_FORMULA = re.compile(r"'+[=+\-@]")


def parse(origin: Origin) -> Table:
    separator, header_line, header, positions = _header(origin)
    body = origin.text.split("\n", header_line + 1)[header_line + 1 :] or [""]

    def reader() -> Any:
        return csv.reader(io.StringIO(body[0]), delimiter=separator, skipinitialspace=True)

    def is_data(row: list[str]) -> bool:
        filled = [cell for cell in row if cell.strip()]
        return (
            bool(filled) and row != header and not (len(filled) < 5 and filled[0].startswith("#"))
        )

    def numbered_rows() -> Iterator[tuple[int, list[str]]]:
        rows = reader()
        return ((header_line + rows.line_num, row) for row in rows if is_data(row))

    def cell(index: int, column: int) -> Node:
        line, row = next(islice(numbered_rows(), index, None))
        before = sum(len(each) + 1 for each in row[: positions[column]])
        return Text(
            "", origin, line, max(origin.line(line).find(row[positions[column]], before), 0)
        )

    def refuse_ragged() -> None:
        for line, row in numbered_rows():
            if len(row) <= max(positions) or (
                len(row) > len(header) and any(row[len(header) :] if separator != "," else [1])
            ):
                advice = (
                    "give each row a cell for each column, and remove any notes below the table"
                )
                if len(row) > len(header) and separator == ",":
                    advice = (
                        "a decimal comma splits its cell here: write a point, or put the "
                        "cell in quotes"
                    )
                cause = f"this row has {len(row)} cells, but the header has {len(header)}"
                raise InputError(cause, advice, origin.place(line))

    columns: list[list[str]] = [[] for _ in COLUMNS]
    rows, checked = reader(), False
    try:
        with many_objects():
            while batch := list(islice(rows, ROWS_AT_ONCE)):
                regular = set(map(len, batch)) == {len(header)}
                states = set(map(itemgetter(positions[0]), batch)) if regular else {""}
                if header[positions[0]] in states or any(s.strip()[:1] in "#" for s in states):
                    batch = list(filter(is_data, batch))
                    if not checked and set(map(len, batch)) - {len(header)}:
                        refuse_ragged()
                        checked = True
                for column, position in zip(columns, positions, strict=True):
                    column.extend(map(itemgetter(position), batch))
    except csv.Error as error:
        place = origin.place(header_line + rows.line_num)
        raise InputError(f"this is not valid CSV: {error}", "close the open quote", place) from None
    if not columns[0]:
        raise InputError("the table has no rows below its header", "", origin.place(header_line))
    table = Table(columns, cell, _tidy)
    if separator != "," or '"' in body[0]:
        _settle_commas(table)
    return table


def _tidy(cell: str) -> str:
    """A name without the padding, or the apostrophe that keeps a spreadsheet from running it."""
    name = cell.strip()
    return name[1:] if ESCAPED_FORMULA.match(name) else name


def _settle_commas(table: Table) -> None:
    chances, rewards = (
        "\n" + "\n".join(table.columns[each]) + "\n" for each in (PROBABILITY, REWARD)
    )
    if "1,000" in chances:  # a probability cannot be a thousand
        table.columns[PROBABILITY] = [
            "1" if c.strip() == "1,000" else c for c in table.columns[PROBABILITY]
        ]
    decimal_commas = "," in chances or "," in rewards
    if decimal_commas and (doubtful := re.search(r"\n *-?[1-9][0-9]{0,2}\.[0-9]{3} *\n", rewards)):
        text = doubtful[0].strip()
        raise table.cell(rewards.count("\n", 0, doubtful.start()), REWARD).error(
            f"among decimal commas, the point in {text} could be a thousands separator",
            f"write {text.replace('.', '')} or {text.replace('.', ',')}0",
        )


def _header(origin: Origin) -> tuple[str, int, list[str], list[int]]:
    """The separator, the header's line, its cells, and where each of our columns stands."""
    nearest: tuple[int, int, list[str]] = (0, 0, list(COLUMNS))
    for number, line in enumerate(
        origin.text.split("\n", LINES_BEFORE_HEADER)[:LINES_BEFORE_HEADER]
    ):
        for separator in SEPARATORS:
            cells = next(
                csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), []
            )
            plain = [re.sub(r"[\s_\-#]", "", cell.lower()).replace("’", "'") for cell in cells]
            names = [COLUMN_OF.get(each) for each in plain]
            missing = [name for name in COLUMNS if name not in names]
            if missing:
                nearest = max(nearest, (5 - len(missing), -number, missing))
                continue
            for cell, bare, name in zip(cells, plain, names, strict=True):
                if bare in MEANINGFUL or (name and names.count(name) > 1):
                    cause = "stands twice" if name else "would be ignored, though it may matter"
                    advice = f"keep only {listing(COLUMNS)}; --terminal and --gamma give the rest"
                    raise InputError(
                        f"the column {quote(cell)} {cause}", advice, origin.place(number)
                    )
            return separator, number, cells, [names.index(name) for name in COLUMNS]
    if not origin.text.strip():
        raise InputError("the file is empty", "", origin.place(-1))
    found, line_number, missing = nearest
    raise InputError(
        f"the header has no column for {listing(missing)}"
        if found > 2
        else "the table has no header",
        f"name the columns {listing(COLUMNS)}, in any order, on a line above the rows",
        origin.place(-line_number if found > 2 else 0),
    )
