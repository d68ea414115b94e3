"""The first sheet of an .xlsx file, through openpyxl. Formulas are never computed."""

import io
import warnings
import zipfile
from datetime import date, time, timedelta
from typing import Any

from mdpsolve import limits, progress
from mdpsolve.errors import InputError, MdpError, Place, blame, listing, missing_extra, quote
from mdpsolve.model.names import composed, without_apostrophe
from mdpsolve.readers.sheets.cells import Cell, Spoilt
from mdpsolve.readers.sheets.sheet import Row, Sheet
from mdpsolve.readers.syntax.text import Origin

try:
    from openpyxl import load_workbook
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
except ImportError:
    raise missing_extra("an .xlsx file", "excel") from None

SAVE_AGAIN = "open the file in a spreadsheet program, and save it again as .xlsx"


def first_sheet(path: str, packed: bytes) -> Sheet:
    """The first one that is not hidden."""

    def locate(line: int, position: int) -> Place:
        return Place(f"{path}:{get_column_letter(position + 1)}{line + 1}")

    try:
        with blame(Place(path)), warnings.catch_warnings(action="ignore"):
            _refuse_a_bomb(packed)
            book = load_workbook(io.BytesIO(packed), read_only=True, keep_links=False)
            first = [each for each in book.worksheets if each.sheet_state == "visible"][0]
            origin = Origin(path, locate=locate)
            rows = _Parser(first).rows()
    except MdpError:
        raise
    except Exception as error:  # openpyxl may raise anything at a damaged file
        cause = f"this is not a usable .xlsx file: {error}"
        raise InputError(cause, f"{SAVE_AGAIN}, with no password", Place(path)) from None
    if others := [quote(each.title) for each in book.worksheets if each is not first]:
        note = f"Only the sheet {quote(first.title)} was read, and not {listing(others)}."
        origin = origin._replace(notes=(note,))
    return Sheet(origin, rows)


def _refuse_a_bomb(packed: bytes) -> None:
    """zipfile never unpacks more than the sizes that the archive declares."""
    size = sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(packed)).infolist())
    limits.require(size, limits.WORKBOOK_BYTES, "bytes in the unpacked workbook", "save it as CSV")
    limits.require(size // len(packed), limits.WORKBOOK_PACKING, "bytes packed into each byte")


class _Parser(WorkSheetParser):  # type: ignore[misc]
    """openpyxl's own parser gives only the cells that exist, whatever range the file declares.

    Its public worksheets either fill such ranges in, or tell nothing of formulas and merged cells.
    """

    def __init__(self, sheet: Any) -> None:
        book, self.cell_count = sheet.parent, 0
        formats = (book.epoch, book._date_formats, book._timedelta_formats)
        super().__init__(sheet._get_source(), sheet._shared_strings, True, *formats)
        # A program that cannot compute its formulas may store 0 for each, and set this flag.
        self.is_stale = b'fullCalcOnLoad="1"' in book._archive.read("xl/workbook.xml")

    def parse_cell(self, element: Any) -> tuple[int, Cell]:
        found = super().parse_cell(element)
        value, position = found["value"], found["column"] - 1
        is_missing = value is None and element.get("t") != "str"
        if (is_missing or (self.is_stale and not value)) and element.find(FORMULA_TAG) is not None:
            value = Spoilt("the file does not hold this formula's value", SAVE_AGAIN)
        elif found["data_type"] == "e":
            value = Spoilt(f"this cell holds the error {value}", "mend its formula")
        elif isinstance(value, date | time | timedelta):
            value = Spoilt(
                f"this cell holds a date or a time, {str(value).removesuffix(' 00:00:00')}",
                "1/3 or 1-2 becomes a date: format the cell as text, and type it again",
            )
        elif isinstance(value, str):
            value = without_apostrophe(composed(value).strip())
        return position, "" if value is None else value

    def rows(self) -> list[Row]:
        filled: dict[int, dict[int, Cell]] = {}
        for number, cells in self.parse():
            progress.report("reading the workbook", len(filled))
            if own := {position: cell for position, cell in cells if cell != ""}:
                filled[number - 1] = own
            self._count(len(own))
        for merged in self.merged_cells.mergeCell if self.merged_cells else ():
            left, top, right, bottom = (edge - 1 for edge in merged.bounds)
            # A merged cell that is alone in its row is a title. Any other stands for all its cells.
            if len(filled.get(top, ())) > 1 and left in filled[top]:
                self._count((right + 1) * (bottom - top + 1))
                for line in filter(filled.__contains__, range(top, bottom + 1)):
                    filled[line] |= dict.fromkeys(range(left, right + 1), filled[top][left])
        width = max(map(max, filled.values()), default=0) + 1
        size = max(len(filled) * width, max(filled, default=0))
        limits.require(size, limits.TABLE_CELLS, "cells in the range that is used")
        return [
            Row(line, [filled[line].get(at, "") for at in range(width)]) for line in sorted(filled)
        ]

    def _count(self, cells: int) -> None:
        self.cell_count += cells
        limits.require(self.cell_count, limits.TABLE_CELLS, "or more cells", "save it as CSV")
