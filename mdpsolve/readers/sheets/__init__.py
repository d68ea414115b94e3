"""Every table, whether it is a CSV file, a workbook or a frame, is read as one `Sheet`.

sheet      Its header, its rows, where each cell stands, and what was passed over.
delimited  The sheet of a text with commas, semicolons, tabs or bars.
workbook   The sheet of an .xlsx file.
frames     The sheet of a pandas frame, or of a program's own columns.
cells      A cell as a name, a number or a flag.
headings   Which column is which, and which of the others may not be ignored.
"""

import os

from mdpsolve.errors import InputError, Place
from mdpsolve.readers.sheets.delimited import TextSheet
from mdpsolve.readers.sheets.sheet import Sheet
from mdpsolve.readers.syntax import text
from mdpsolve.readers.syntax.nodes import Node

OTHER_SPREADSHEETS = (".xls", ".ods", ".numbers")


def open_sheet(path: str, limit: int) -> Sheet:
    """A file of at most `limit` bytes. Any but a spreadsheet is text."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix in OTHER_SPREADSHEETS:
        cause = f"a spreadsheet cannot be read as {suffix}"
        raise InputError(cause, "save it as .xlsx or as CSV", Place(path))
    if suffix == ".xlsx":
        from mdpsolve.readers.sheets.workbook import first_sheet

        return first_sheet(path, text.read_bytes(path, limit))
    return TextSheet(text.read(path, limit))


def sheet_named(node: Node, folder: str, limit: int) -> Sheet:
    """A file that a problem names. A failure to open it is told at the line that names it."""
    path = os.path.join(folder, node.as_text("the name of a file"))
    try:
        return open_sheet("./-" if path == text.STANDARD_INPUT else path, limit)
    except InputError as error:
        raise node.error(f"{error.place or path}: {error.cause}", error.advice) from None
