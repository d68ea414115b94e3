"""Episodes as lines of words, each a whole episode or, under a heading, a part of one."""

import re
from collections import Counter

from mdpsolve.errors import InputError
from mdpsolve.readers.expressions.context import is_number
from mdpsolve.readers.student.answers.lines import ASIDE
from mdpsolve.readers.student.episodes.guessing import USUAL, likeliest
from mdpsolve.readers.student.episodes.layouts import Layout
from mdpsolve.readers.student.episodes.pieces import Piece, Pieces, Problem
from mdpsolve.readers.student.episodes.words import STARTS_A_NUMBER, split_words
from mdpsolve.readers.syntax.cell_text import is_blank
from mdpsolve.readers.syntax.text import Origin

HEADING = re.compile(
    r"(?i)[#*\s]*(?:episode|episodio|épisode|trial|trajectory|run|ep\.?)\s*#?[0-9]+"
    r"(?:\**\s*[:.)]\**|[*\s,;]*$)"
)
LIST_MARK = re.compile(r"(?:[-*•]|[Ee]?[0-9]+[.):])\s+")
COMMENT = re.compile(r"(?:^|\s)(#(?:\s.*)?$)|^(#.*)")
# A bracket may hold others, such as the cells in ((1,1), up, -1, (1,2)).
TUPLE = re.compile(r"[(<⟨\[]((?:[^()<>⟨⟩\[\]]|\([^()]*\))*)[)>⟩\]]")
CELL_SEPARATOR = re.compile(r"[;\t|]|,(?![^()]*\))(?:(?![0-9])|(?<![0-9],))|\s(?:->|→)\s")


def read_lines(
    origin: Origin, layout: Layout | None, problem: Problem | None
) -> tuple[Pieces, list[str]]:
    """Also the titles and comments, which are ignored."""
    found, comments, has_headings = split_lines(origin.text, layout)
    pieces = Pieces(found, origin.place, has_headings, problem)
    count = _title_count(pieces, layout or likeliest(pieces, USUAL))
    titles = [origin.line(piece.line).strip(" ,;") for piece in found[:count]]
    pieces = pieces._replace(pieces=found[count:])
    if layout and "reward" not in layout.at and not (has_headings or problem):
        _refuse_a_likely_title(pieces)
    return pieces, titles + comments


def split_lines(text: str, layout: Layout | None) -> tuple[list[Piece], list[str], bool]:
    """Also the comments, and whether episodes have headings."""
    pieces: list[Piece] = []
    comments = []
    has_headings = goes_on = False
    for number, line in enumerate(text.split("\n")):
        line = line.strip()
        if heading := HEADING.match(line):
            line, has_headings, goes_on = line[heading.end() :].strip(), True, False
        if comment := COMMENT.search(line):
            comments.append(comment[0].strip())
            line = line[: comment.start()]
        if is_blank(line):
            continue
        if mark := LIST_MARK.match(line):
            line = line[mark.end() :]
        line = _unwrapped(line)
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
        if pieces.fits(layout, piece) and not ASIDE.fullmatch(" ".join(piece.words))
    )
    if not (first := next(fitting, 0)):
        return 0
    words = {word for piece in found[first:] for word in piece.words}
    names = {word for word in words if not STARTS_A_NUMBER.match(word)}
    are_numbered = STARTS_A_NUMBER.match(found[first].words[0])
    for count, piece in enumerate(found[:first]):
        is_state = piece.words[0] in words or (are_numbered and is_number(piece.words[0]))
        if is_state or not names.isdisjoint(piece.words[:2]):
            return count
    return first


def _refuse_a_likely_title(pieces: Pieces) -> None:
    """Where no reward is due, any words would do as states."""
    uses = Counter(word for piece in pieces.pieces for word in piece.words)
    if max(uses.values(), default=0) > 1 and all(uses[w] == 1 for w in pieces.pieces[0].words):
        raise InputError(
            "no other line has any of these words, so this may be a title",
            "put # before a title, or `Episode 1:` before an episode",
            pieces.place(pieces.pieces[0].line),
        )
