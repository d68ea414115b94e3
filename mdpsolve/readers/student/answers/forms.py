"""A filled form. Only its blanks count: every other line is the student's own working."""

import csv
import re
from collections.abc import Iterator, Sequence

from mdpsolve import limits
from mdpsolve.errors import InputError, quote
from mdpsolve.readers.sheets.headings import headed
from mdpsolve.readers.sheets.sheet import Sheet
from mdpsolve.readers.student.answers.blanks import Blank, Entry, Kind, Submission
from mdpsolve.readers.student.answers.markup import plain, text_of
from mdpsolve.readers.student.answers.vocabulary import HOLE, Label, Vocabulary, typed_number

COLUMNS = ("question", "blank", "answer")
NUMBERED_LINE = re.compile(r"[-*>\s]*\[ *([0-9]{1,6}) *\]\s*(.*)")


class Form:
    """The blanks of one question, by the names that the form gives them."""

    def __init__(self, blanks: Sequence[Blank], words: Vocabulary) -> None:
        self.words, self.blanks = words, set(blanks)
        self.by_name = {plain(blank.name(words.model)): blank for blank in blanks}

    def find(self, name: str) -> Blank | None:
        """Letter case, spaces, and U for V make no difference."""
        if name in self.by_name:
            return self.by_name[name]
        kind, table, state, *others = self.words.label(name) or Label()
        if kind is None or state is None or table is not None:
            return None
        blank = Blank(kind, state, *others)
        return blank if blank in self.blanks else None


def read_answer(text: str, blank: Blank, words: Vocabulary) -> Entry | None:
    """What follows the last equals sign, or None if the blank is left open."""
    text = plain(text).strip()
    if not words.actions(text):
        text = text.rpartition("=")[2].strip(" \t$").removesuffix(".")
    if blank.kind is Kind.ACTION and not words.actions(text):
        text = re.split("->|=>| → ", text)[-1].strip()  # old and new
    found = words.entries(text, Label(blank.kind, None, *blank[1:]))
    if not found and HOLE.fullmatch(text):
        return None
    if not found or found[0].blank.kind is not blank.kind:
        raise InputError(f"{quote(text)} is not a number")
    return found[0]._replace(blank=blank)


def read_form(sheet: Sheet, forms: Sequence[Form]) -> list[Submission]:
    """One for each question."""
    origin = text_of(sheet)
    found = [Submission([], {}, origin.notes) for _ in forms]
    strays: list[tuple[int, int, str]] = []
    has_blanks = False
    for line, number, text in _numbered_lines(sheet, origin.text.split("\n")):
        at = number - 1 if number <= len(forms) else -1
        ends = [sign.start() for sign in re.finditer("=", text[:500])] if at >= 0 else []
        named = ((forms[at].find(text[:end].strip()), text[end + 1 :]) for end in ends)
        blank, typed = next(((blank, rest) for blank, rest in named if blank), (None, ""))
        if blank is None:
            if re.match(r"\S+ ?\(", text):
                strays.append((at, line, text))
            continue
        has_blanks = True
        try:
            if entry := read_answer(typed, blank, forms[at].words):
                found[at].entries.append(entry._replace(line=line))
        except InputError as error:
            found[at].unread[line] = error.cause
    if not has_blanks:
        advice = "fill in the form that `mdpsolve sheet --form` writes"
        raise InputError("this file has none of the form's blanks", advice, origin.place(-1))
    filled = [len({entry.blank for entry in each.entries}) for each in found]
    unfinished = [at for at, form in enumerate(forms) if filled[at] < len(form.blanks)]
    for at, line, text in strays:  # working, unless it may be a blank that was tampered with
        if at in unfinished or (at < 0 and unfinished):
            unread = found[unfinished[0] if at < 0 else at].unread
            unread[line] = f"{quote(text)} is not one of the form's blanks"
    return found


def _numbered_lines(sheet: Sheet, lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """Each line's number, its question's, and its text as `blank = answer`."""
    is_table = any("blank" in line.lower() and "answer" in line.lower() for line in lines)
    if not (is_table and sheet.find_header(headed(*COLUMNS))):
        for line, text in enumerate(lines, 1):
            if numbered := NUMBERED_LINE.match(plain(text)):
                yield line, int(numbered[1]), numbered[2]
        return
    header, separator = [name.lower() for name in sheet.header], sheet.separator or "\t"
    question, blank, answer = map(header.index, COLUMNS)
    for line, text in enumerate(lines, 1):
        # Row by row, so that one student's stray quote or comma spoils one blank at most.
        cells = next(csv.reader([text[:10_000]], delimiter=separator, skipinitialspace=True), [])
        if answer == len(header) - 1:  # a decimal comma may have split the answer
            cells[answer:] = [separator.join(cells[answer:]).rstrip(separator)]
        cells += [""] * len(header)
        number = typed_number(plain(cells[question]).strip("[] "))
        known = int(number.value) if number and number.value in range(limits.QUESTIONS + 1) else 0
        yield line, known, plain(f"{cells[blank].strip()} = {cells[answer]}")
