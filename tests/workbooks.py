"""Small .xlsx files for the tests, whose sheet may then be edited as XML."""

import io
import zipfile
from functools import cache

from openpyxl import Workbook

SHEET = "xl/worksheets/sheet1.xml"


def book_of(rows, *merged):
    book = Workbook()
    book.calculation.fullCalcOnLoad = None  # as a spreadsheet program leaves it
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return book


def packed(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def sheet_xml(rows, *merged):
    """With its texts written in the cells, so that it needs no other part of the workbook."""
    book = book_of(rows, *merged)
    xml = zipfile.ZipFile(io.BytesIO(packed(book))).read(SHEET).decode()
    texts = dict.fromkeys(
        c for row in book.active.values for c in row if isinstance(c, str) and c[0] != "="
    )
    for number, text in enumerate(texts):
        xml = xml.replace(f't="s"><v>{number}</v>', f't="inlineStr"><is><t>{text}</t></is>')
    return xml


@cache
def _parts(stale):
    book = book_of([[]])
    book.active["A1"].number_format = "yyyy-mm-dd"  # which makes style 1 a date
    book.calculation.fullCalcOnLoad = stale or None
    archive = zipfile.ZipFile(io.BytesIO(packed(book)))
    return {name: archive.read(name) for name in archive.namelist()}


def workbook_with(xml, stale=False):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in (_parts(stale) | {SHEET: xml}).items():
            archive.writestr(name, part)
    return file.getvalue()
