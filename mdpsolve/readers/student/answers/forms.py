"""A filled form. Only its blanks count: every other line is the student's own working."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mdpsolve import limits
from mdpsolve.errors import InputError, quote
from mdpsolve.readers.sheets.cells import text_in
from mdpsolve.readers.sheets.headings import headed
from mdpsolve.readers.sheets.sheet import Sheet
from mdpsolve.readers.student.answers.blanks import Blank, Entry, Kind, Submission
from mdpsolve.readers.student.answers.markup import plain
from mdpsolve.readers.student.answers.statements import word_outside_a_sum
from mdpsolve.readers.student.answers.vocabulary import HOLE, Label, Vocabulary, typed_number

COLUMNS = ("question", "blank", "answer")
NUMBERED_LINE = re.compile(r"[-*>\s]*\[ *([0-9]{1,6}) *\]\s*(.*)")
AFTER_A_REMARK = "the last equals sign may belong to a remark, and not to the answer"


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
    text, working = plain(text).strip(), ""
    if not words.actions(text):
        working, _, text = text.rpartition("=")
        text = text.strip(" \t$").removesuffix(".")
    if blank.kind is Kind.ACTION and not words.actions(text):
        text = re.split("->|=>| → ", text)[-1].strip()  # old and new
    found = words.entries(text, Label(blank.kind, None, *blank[1:]))
    if not found and HOLE.fullmatch(text):
        return None
    if not found or found[0].blank.kind is not blank.kind:
        raise InputError(f"{quote(text)} is not a number")
    terms = words.token.findall(working)
    is_remark = "#" in working or word_outside_a_sum(terms) or (terms and terms[-1].isalpha())
    return found[0]._replace(blank=blank, doubt=AFTER_A_REMARK if is_remark else found[0].doubt)


def read_form(sheet: Sheet, forms: Sequence[Form]) -> list[Submission]:
    """One for each question."""
    origin = sheet.as_text()
    found = [Submission([], {}, origin.notes) for _ in forms]
    strays: list[tuple[int, int, str]] = []
    has_blanks = False
    for line, number, text, below in _numbered_lines(sheet, origin.text.split("\n")):
        at = number - 1 if number <= len(forms) else -1
        ends = [sign.start() for sign in re.finditer("=", text[:500])] if at >= 0 else []
        named = ((forms[at].find(text[:end].strip()), text[end + 1 :]) for end in ends)
        blank, typed = next(((blank, rest) for blank, rest in named if blank), (None, ""))
        if blank is None:
            if at >= 0 and any(map(forms[at].find, forms[at].words.token.findall(text)[:1])):
                found[at].unread[line] = f"{quote(text)} has no equals sign after its blank"
            elif re.match(r"\S+ ?\(", text):
                strays.append((at, line, text))
            continue
        has_blanks = True
        try:
            if entry := read_answer(typed, blank, forms[at].words):
                found[at].entries.append(entry._replace(line=line))
            elif _is_an_answer(below, blank, forms[at].words):
                found[at].unread[line + 1] = "this line may be the answer to the blank above it"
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


def _is_an_answer(text: str, blank: Blank, words: Vocabulary) -> bool:
    with suppress(InputError):
        entry = read_answer(text, blank, words)
        return entry is not None and entry.doubt != AFTER_A_REMARK
    return False


def _numbered_lines(sheet: Sheet, lines: list[str]) -> Iterator[tuple[int, int, str, str]]:
    """Each line's number, its question's, its text as `blank = answer`, and any working below."""
    is_table = any("blank" in line.lower() and "answer" in line.lower() for line in lines)
    if not (is_table and sheet.find_header(headed(*COLUMNS))):
        for line, (text, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
            if numbered := NUMBERED_LINE.match(plain(text)):
                yield (
                    line,
                    int(numbered[1]),
                    numbered[2],
                    "" if NUMBERED_LINE.match(below) else below,
                )
        return
    header = [name.lower() for name in sheet.header]
    question, blank, answer = map(header.index, COLUMNS)
    sheet.needed = [question, blank]
    for line, row in sheet.rows_as_typed():
        cells = [*map(text_in, row), *[""] * (len(header) + 1)]
        typed, following = cells[answer : answer + 2]
        if sheet.separator == "," and answer == len(header) - 1:  # split by a decimal comma
            typed = ",".join(cells[answer:]).rstrip(",")
        elif sheet.separator == "," and following.isdigit() and re.search(r"(?<![.\d])\d+$", typed):
            typed += f" or {typed},{following}"  # the next column may hold its decimals
        number = typed_number(plain(cells[question]).strip("[] "))
        known = int(number.value) if number and number.value in range(limits.QUESTIONS + 1) else 0
        yield line + 1, known, plain(f"{cells[blank]} = {typed}"), ""
