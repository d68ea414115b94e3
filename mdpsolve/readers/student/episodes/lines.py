"""Episodes as lines of words, each a whole episode or, under a heading, a part of one."""

import re
from collections import Counter
from collections.abc import Iterable

from mdpsolve.errors import InputError
from mdpsolve.readers.expressions.context import is_number
from mdpsolve.readers.sheets.cells import holds_number
from mdpsolve.readers.sheets.sheet import Row, Sheet, ignored_notes
from mdpsolve.readers.student.episodes.layouts import Layout, looks_like_a_number
from mdpsolve.readers.student.episodes.pieces import USUAL, Piece, Pieces, Problem
from mdpsolve.readers.student.episodes.transcript import Transcript
from mdpsolve.readers.student.episodes.words import split_words
from mdpsolve.readers.syntax.cell_text import is_blank

# The numbers of a title, and the problem's own, which belong to no episode.
ASIDE = re.compile(
    r"(?:homework|exercise|problem|question|assignment|sheet|task|part|page|week|hw|ex|group|id|"
    r"date|gamma|γ|discount|noise|slip|alpha|epsilon)[ .:=#]*[0-9](?:[\w./-]|,[0-9])*\)?:?"
    r"|(?:exercise|problem|question|task|part) \(?[a-z]\b\)?:?",
    re.I,
)
HEADING = re.compile(
    r"(?i)[#*\s]*(?:episode|episodio|épisode|trial|trajectory|run|ep\.?)\s*#?[0-9]+"
    r"(?:\**\s*[:.)]\**|[*\s,;]*$)"
)
LIST_MARK = re.compile(r"^(?:[-*•]|[Ee]?[0-9]+[.):])\s+")
COMMENT = re.compile(r"(?:^|\s)(#(?:\s.*)?$)|^(#.*)")
# A bracket may hold others, such as the cells in ((1,1), up, -1, (1,2)).
TUPLE = re.compile(r"[(<⟨\[]((?:[^()<>⟨⟩\[\]]|\([^()]*\))*)[)>⟩\]]")
CELL_SEPARATOR = re.compile(r"[;\t|]|,(?![^()]*\))(?:(?![0-9])|(?<![0-9],))|\s(?:->|→)\s")


def read_lines(sheet: Sheet, layout: Layout | None, problem: Problem | None) -> Transcript:
    origin, rows = sheet.as_lines()
    found, comments, has_headings = split_lines(rows, layout)
    pieces = Pieces(found, origin, has_headings, problem)
    count = _title_count(pieces, layout or pieces.nearest(USUAL))
    titles = [" ".join(map(str, piece.cells)) for piece in found[:count]]
    pieces = pieces._replace(pieces=found[count:])
    if layout and "reward" not in layout.at and not (has_headings or problem):
        _refuse_a_likely_title(pieces)
    transcript = pieces.transcript(layout)
    notes = [*origin.notes, *ignored_notes(titles + comments), *transcript.notes]
    return transcript._replace(notes=notes)


def split_lines(rows: Iterable[Row], layout: Layout | None) -> tuple[list[Piece], list[str], bool]:
    """Also the comments, and whether episodes have headings.

    A row of one cell is a line of text. In a workbook's longer rows, each cell is one word.
    """
    pieces, comments = list[Piece](), list[str]()
    has_headings = goes_on = False
    for number, cells in rows:
        is_text = bool(cells) and isinstance(cells[0], str)
        line, rest = (cells[0].strip(), cells[1:]) if is_text else ("", cells)
        if heading := HEADING.match(line):
            line, has_headings, goes_on = line[heading.end() :].strip(), True, False
        if comment := COMMENT.search(line):
            comments.append(" ".join([comment[0].strip(), *map(str, rest)]))
            line, rest = line[: comment.start()], []
        if rest:
            pieces.append(Piece([line, *rest] if line else rest, number, goes_on))
        elif is_blank(line):
            continue
        else:
            line = _unwrapped(LIST_MARK.sub("", line))
            # Among states alone, what stands in brackets is a state.
            tuples = [] if layout and layout.width == 1 else _tuples_in(line)
            for part in tuples or [line]:
                if words := _words_in(part, layout):
                    pieces.append(Piece(words, number, goes_on, is_step=bool(tuples)))
                    goes_on = True
        goes_on = has_headings
    return pieces, comments, has_headings


def _unwrapped(line: str) -> str:
    if line.count('"') == 2 and line.rstrip(",;")[0] == line.rstrip(",;")[-1] == '"':
        line = line.rstrip(",;")[1:-1]  # a spreadsheet's one cell
    return line[1:-1] if line[:1] == "[" and line[-1] == "]" else line


def _tuples_in(line: str) -> list[str]:
    """The insides of (A, go, 1, B), (B, go, 0, C), if the line has nothing else."""
    if line[:1] not in "(<⟨[" or split_words(TUPLE.sub(" ", line).replace(",", " ")):
        return []
    return TUPLE.findall(line)


def _words_in(text: str, given: Layout | None) -> list[str]:
    """Names may hold spaces where something else separates, as in `big room, go, 1, hall`."""
    words, layouts = split_words(text), [given] if given else USUAL
    tells_by_rewards = "reward" in layouts[0].at
    if tells_by_rewards and any(each.misfit(words) is None for each in layouts):
        return words
    cells = [cell.strip(' "') for cell in CELL_SEPARATOR.split(text) if cell.strip()]
    spellings = [cells] if len(cells) > 1 else []
    if given and given.flags:  # a row that ends its episode may leave the next state empty
        spellings += [[cell.strip(' "') for cell in text.split(each)] for each in ";\t,"]
    for cells in spellings:
        for each in layouts:
            if each.misfit(cells) is None and all(map(is_number, each.column("reward", cells))):
                return cells
    return words


def _title_count(pieces: Pieces, layout: Layout) -> int:
    """Titles come first, are not written as episodes, and begin with none of their names."""
    found = pieces.pieces
    # "Homework 3" would do as a state and its reward.
    fitting = (
        index
        for index, piece in enumerate(found)
        if pieces.fits(layout, piece) and not ASIDE.fullmatch(" ".join(map(str, piece.cells)))
    )
    if not (first := next(fitting, 0)):
        return 0
    words = {word for piece in found[first:] for word in piece.cells}
    names = {word for word in words if not looks_like_a_number(word)}
    are_numbered = looks_like_a_number(found[first].cells[0])
    for count, piece in enumerate(found[:first]):
        is_state = piece.cells[0] in words or (are_numbered and holds_number(piece.cells[0]))
        if is_state or not names.isdisjoint(piece.cells[:2]):
            return count
    return first


def _refuse_a_likely_title(pieces: Pieces) -> None:
    """Where no reward is due, any words would do as states."""
    uses = Counter(word for piece in pieces.pieces for word in piece.cells)
    if max(uses.values(), default=0) > 1 and all(uses[w] == 1 for w in pieces.pieces[0].cells):
        raise InputError(
            "no other line has any of these words, so this may be a title",
            "put # before a title, or `Episode 1:` before an episode",
            pieces.origin.place(pieces.pieces[0].line),
        )
