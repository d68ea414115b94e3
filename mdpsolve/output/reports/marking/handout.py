"""What a sheet gives out: the handout, its key, and the form to fill in."""

import io
import re
from collections.abc import Iterator, Mapping
from functools import partial
from importlib import import_module
from itertools import groupby

from mdpsolve.analysis.marking.question import Question
from mdpsolve.analysis.marking.sheet import Item, QuestionSheet
from mdpsolve.display.columns import Column, Words
from mdpsolve.display.document import Block, Cell, Paragraph, printable
from mdpsolve.display.states import users_words
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import InputError, listing, missing_extra
from mdpsolve.output.reports.marking.blanks import EMPTY, boards, true_text, working
from mdpsolve.output.reports.marking.posing import in_words
from mdpsolve.output.reports.statement.report import StatementReport
from mdpsolve.output.reports.statement.rules import written
from mdpsolve.output.reports.statement.words import series
from mdpsolve.output.writers import WRITERS, records
from mdpsolve.readers.problem import SWEPT_REWARD
from mdpsolve.readers.student.answers.blanks import Blank
from mdpsolve.readers.student.answers.forms import COLUMNS

# A handout is a whole document, where other results are parts of one.
PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[T1]{fontenc}
\usepackage{amsmath}
\usepackage[a4paper,margin=25mm]{geometry}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\begin{document}
"""
CLOSELY = "\\small\\abovedisplayskip=0pt\\belowdisplayskip=2pt\\jot=0pt\n"  # for a key
PRIVATE = ("note", "comment", "remark")
ROUNDING = "Give each number as a fraction, or rounded to two decimals or more."
HOW_TO_FILL_IN = (
    "Only the blanks count. Write each answer after the last equals sign of its line.",
    "You may add your working on lines of your own.",
)


def handout(
    sheet: QuestionSheet,
    format: str = "table",
    *,
    key: bool = False,
    digits: int = 4,
    student: Mapping[str, str] | None = None,
) -> str:
    """The problem and its questions as table (plain text), markdown, latex or html.

    With `key`, the blanks are filled in, and the arithmetic follows them.
    """
    if format not in WRITERS:
        raise InputError(
            f"a handout is text for people, and cannot be written as {format}",
            f"choose from {listing(list(WRITERS))}, or ask for the form",
        )
    view = View(digits, in_full=True, is_typeset=format != "table")
    names = frozenset[str]().union(*(users_words(each.model) for each in sheet.questions))
    blocks, write = [*_blocks(sheet, view, key, student)], import_module(WRITERS[format]).write
    text: str = write(blocks, digits, *([names] if view.is_typeset else []))
    if format == "latex":
        body = text.partition("\n")[2]
        if not key:  # a question moves to the next page, rather than be parted from its blanks
            body = re.sub(r"(?m)^(?=.*textbf\{Question \d)", r"\\filbreak\\medskip", body)
        return PREAMBLE + (CLOSELY if key else "") + body + "\\end{document}\n"
    return text


def _blocks(
    sheet: QuestionSheet, view: View, key: bool, student: Mapping[str, str] | None
) -> Iterator[Block]:
    yield Paragraph(sheet.title + (": answers" if key else ""), "headline")
    if student or not key:
        yield Paragraph(_whose(student) or f"Name: {'_' * 30}")
    yield Paragraph(" ".join([*sheet.text.split(), ROUNDING]))
    for number, item in enumerate(sheet.items, 1):
        question = item.question
        yield from introduced(sheet, number, view)
        if key:
            yield boards(question, question.blanks, partial(_filled, question, view))
            # With `states`, the problem may be far too large to write out.
            yield from working(question, question.key, question.blanks, view, not question.states)
        else:
            yield boards(question, question.blanks, lambda blank: EMPTY)


def _filled(question: Question, view: View, blank: Blank) -> Cell:
    return Cell(true_text(question.key, blank, view.digits))


def introduced(sheet: QuestionSheet, number: int, view: View) -> Iterator[Block]:
    """A question in words, after its problem unless the question before has stated that."""
    item = sheet.items[number - 1]
    earlier = [each.problem for each in sheet.items[: number - 1] if each.problem]
    is_stated = any(each is item.problem for each in earlier)
    if item.problem and not is_stated:
        is_named = "name" in item.problem.problem.fields or len(sheet.problems) > 1
        yield Paragraph(item.problem.name if is_named else "The problem", "title")
        yield from StatementReport(item.problem, view).body()
    worth = float(len(item.question.blanks) if item.points is None else item.points)
    yield Paragraph(f"Question {number} ({worth:g} point{'' if worth == 1 else 's'})", "title")
    if item.problem and is_stated and earlier[-1] is not item.problem:
        yield Paragraph(f"Back to the problem: {item.problem.name}.")
    if item.changes:
        yield Paragraph(f"In this question alone, {series(_changes(item, view))}.")
    yield from in_words(item.question, item.text, view, sheet.questions[: number - 1])


def _changes(item: Item, view: View) -> list[str]:
    names = {SWEPT_REWARD: "the step reward r", "horizon": "the number of steps"}
    return [
        f"{view.letter(name)} = {written(value)}"
        if name not in names and "_" not in name
        else f"{names.get(name, 'the ' + name.replace('_', ' '))} is {written(value)}"
        for name, value in item.changes.items()
    ]


def _whose(student: Mapping[str, str] | None) -> str:
    """Remarks in a roster are the teacher's own."""
    shown = {k: v for k, v in (student or {}).items() if not k.lower().startswith(PRIVATE)}
    return ", ".join(f"{name[:1].upper()}{name[1:]}: {value}" for name, value in shown.items())


def form(
    sheet: QuestionSheet, format: str = "table", *, student: Mapping[str, str] | None = None
) -> bytes:
    """The blanks to fill in, as table (plain text), csv, tsv or xlsx."""
    rows = [
        (number, printable(blank.name(question.model)), "")
        for number, question in enumerate(sheet.questions, 1)
        for blank in question.blanks
    ]
    if format in ("csv", "tsv"):
        table = Table.of_rows([Column(COLUMNS[0]), *map(Words, COLUMNS[1:])], rows, exact=False)
        separator = "," if format == "csv" else "\t"
        text = records.as_csv([table], separator) + f"# Only the blanks count.{separator * 2}\n"
        # Without its mark, Excel would not take the file for Unicode.
        return text.encode("utf-8" if text.isascii() else "utf-8-sig")
    if format == "xlsx":
        return _workbook(rows)
    if format != "table":
        advice = "write it as plain text, .csv or .xlsx"
        raise InputError(f"a form cannot be written as {format}", advice)
    lines = [sheet.title, _whose(student) or "Name:", "", *HOW_TO_FILL_IN, ROUNDING]
    for number, own in groupby(rows, lambda row: row[0]):
        lines += ["", f"Question {number}", *(f"[{number}] {name} = " for _, name, _ in own)]
    return "".join(printable(line) + "\n" for line in lines).encode()


def _workbook(rows: list[tuple[int, str, str]]) -> bytes:
    try:
        from openpyxl import Workbook
        from openpyxl.comments import Comment
    except ImportError:
        raise missing_extra("an .xlsx file", "excel") from None
    book, content = Workbook(), io.BytesIO()
    page = book.active
    for row in [COLUMNS, *rows]:
        page.append(row)
    for (cell,) in page.iter_rows(min_col=3, max_col=3):
        cell.number_format = "@"  # as text, so that 1/3 does not become a date
    page.column_dimensions["B"].width = page.column_dimensions["C"].width = 28
    page["C1"].comment = Comment(f"Only this column counts. {ROUNDING}", "mdpsolve")
    page.freeze_panes = "A2"
    book.save(content)
    return content.getvalue()
