"""Episodes as lines of words, each a whole episode or, under a heading, a part of one."""

import re
from collections.abc import Callable
from enum import Enum
from functools import partial
from typing import NamedTuple, TypeAlias

from mdpsolve import progress
from mdpsolve.errors import InputError, blame, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.readers.expressions.context import is_number
from mdpsolve.readers.student.answers.lines import ASIDE
from mdpsolve.readers.student.episodes.transcript import (
    Transcript,
    TypedStep,
    chained,
    chaining_notes,
    ignored_notes,
    reward_in,
)
from mdpsolve.readers.student.episodes.words import STARTS_A_NUMBER, split_words
from mdpsolve.readers.syntax.cell_text import is_blank
from mdpsolve.readers.syntax.numbers import shows_decimal_commas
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
FORM = 'write state, action, reward, state and so on, as in "A go 10 B rest 0 C"'

# Reads a line's words with a model's help, or raises that model's objection.
Helper: TypeAlias = Callable[[list[str], int], list[TypedStep]]


class Form(Enum):
    """How many words a step takes, and which of them is the reward. The likeliest is first."""

    STATE_ACTION_REWARD = 3, 2
    STATE_REWARD = 2, 1
    REWARD_LAST = 4, 3  # state, action, next state, reward
    FOUR_TO_A_STEP = 4, 2  # state, action, reward, next state

    def __init__(self, width: int, reward_at: int) -> None:
        self.width, self.reward_at = width, reward_at

    def misfit(self, words: list[str]) -> int | None:
        """The first place where a reward is due, and is not found."""
        for at in range(self.reward_at, len(words), self.width):
            if not STARTS_A_NUMBER.match(words[at]):
                return at
        too_short = len(words) <= self.reward_at or (self.width == 4 and len(words) % 4)
        return len(words) if too_short else None

    def is_whole(self, words: list[str]) -> bool:
        """Whether the line ends with the state that it reached."""
        return self.width == 4 or len(words) % self.width == 1


class Piece(NamedTuple):
    words: list[str]
    line: int
    goes_on: bool  # whether it belongs to the episode of the piece before it


def read_lines(origin: Origin, helper: Helper | None = None) -> Transcript:
    pieces, ignored, has_headings = _pieces(origin)
    steps_of: dict[int, list[TypedStep]] = {}
    objections: dict[int, InputError] = {}
    if helper:
        for index, piece in enumerate(pieces):
            progress.report("reading the episodes", index, len(pieces))
            try:
                steps_of[index] = helper(piece.words, piece.line)
            except InputError as error:
                objections[index] = error

    unread = {index: piece for index, piece in enumerate(pieces) if index not in steps_of}
    form, notes = _form_of(list(unread.values()))
    titles = _title_count(pieces, form, set(steps_of))
    ignored[:0] = [origin.line(piece.line).strip(" ,;") for piece in pieces[:titles]]
    unread = {index: piece for index, piece in unread.items() if index >= titles}
    decimal_commas = any(
        shows_decimal_commas(word) for piece in unread.values() for word in _rewards(piece, form)
    )
    for index, piece in unread.items():
        progress.report("reading the episodes", index, len(pieces))
        with blame(partial(origin.place, piece.line)):
            misfit = form.misfit(piece.words)
            # Only a line with every reward and state can stand against the model's objection.
            if index in objections and (misfit is not None or not form.is_whole(piece.words)):
                raise objections[index]
            if misfit is not None:
                raise _no_reward(origin, piece, misfit)
            steps_of[index] = _steps(piece, form, decimal_commas)

    episodes: list[list[TypedStep]] = []
    for index, piece in enumerate(pieces[titles:], titles):
        if not (piece.goes_on and episodes):
            episodes.append([])
        episodes[-1] += steps_of[index]
    if not has_headings and all(len(episode) == 1 for episode in episodes):
        steps = [step for (step,) in episodes]
        episodes = chained(steps)
        notes += chaining_notes(len(steps), len(episodes))
    return Transcript(origin, episodes, notes + ignored_notes(ignored))


def _pieces(origin: Origin) -> tuple[list[Piece], list[str], bool]:
    """Also the lines that were ignored, and whether episodes have headings."""
    pieces: list[Piece] = []
    ignored = []
    has_headings = goes_on = False
    for number, line in enumerate(origin.text.split("\n")):
        line = line.strip()
        if heading := HEADING.match(line):
            line, has_headings, goes_on = line[heading.end() :].strip(), True, False
        if comment := COMMENT.search(line):
            ignored.append(comment[0].strip())
            line = line[: comment.start()]
        if is_blank(line):
            continue
        if mark := LIST_MARK.match(line):
            line = line[mark.end() :]
        for words in filter(None, map(_words_in, _tuples_in(line))):
            pieces.append(Piece(words, number, goes_on))
            goes_on = True
        goes_on = has_headings
    return pieces, ignored, has_headings


def _tuples_in(line: str) -> list[str]:
    """The insides of (A, go, 1, B), (B, go, 0, C). Any other line is one part."""
    if line.count('"') == 2 and line.rstrip(",;")[0] == line.rstrip(",;")[-1] == '"':
        line = line.rstrip(",;")[1:-1]  # a spreadsheet's one cell
    if line[:1] == "[" and line[-1] == "]":
        line = line[1:-1]
    if line[:1] not in "(<⟨[" or split_words(TUPLE.sub(" ", line).replace(",", " ")):
        return [line]
    return TUPLE.findall(line)


def _words_in(text: str) -> list[str]:
    """Names may hold spaces where something else separates, as in `big room, go, 1, hall`."""
    words = split_words(text)
    cells = [cell.strip(' "') for cell in CELL_SEPARATOR.split(text) if cell.strip()]
    if cells == words or any(form.misfit(words) is None for form in Form):
        return words
    for form in Form:
        if form.misfit(cells) is None and all(map(is_number, cells[form.reward_at :: form.width])):
            return cells
    return words


def _title_count(pieces: list[Piece], form: Form, understood: set[int]) -> int:
    """Titles come first, are not written as episodes, and begin with none of their names."""
    fitting = [
        index
        for index, piece in enumerate(pieces)
        if index in understood or form.misfit(piece.words) is None
    ]
    # "Homework 3" would do as a state and its reward.
    if fitting and ASIDE.fullmatch(" ".join(pieces[fitting[0]].words)):
        del fitting[0]
    if not fitting or not fitting[0]:
        return 0
    words = {word for index in fitting for word in pieces[index].words}
    names = {word for word in words if not STARTS_A_NUMBER.match(word)}
    for count, piece in enumerate(pieces[: fitting[0]]):
        if piece.words[0] in words or not names.isdisjoint(piece.words[:2]):
            return count
    return fitting[0]


def _rewards(piece: Piece, form: Form) -> list[str]:
    return piece.words[form.reward_at :: form.width]


def _form_of(pieces: list[Piece]) -> tuple[Form, list[str]]:
    """The one that most lines have. Where names are numbers several may fit, which is noted."""

    def merit(form: Form) -> tuple[int, int]:
        fitting = [piece for piece in pieces if form.misfit(piece.words) is None]
        return len(fitting), sum(form.is_whole(piece.words) for piece in fitting)

    merits = {form: merit(form) for form in Form}
    best = max(Form, key=merits.__getitem__)
    if not merits[best][0]:  # then the one that gets furthest gives the best message
        return max(Form, key=lambda form: _rewards_found(form, pieces)), []
    rivals = (Form.STATE_REWARD, Form.REWARD_LAST)
    if best is Form.STATE_ACTION_REWARD and any(merits[each] == merits[best] for each in rivals):
        return best, [
            "Some names are numbers, so the lines could be read in several ways. They were read "
            "as state, action, reward, state; a CSV with a header leaves no doubt."
        ]
    return best, []


def _rewards_found(form: Form, pieces: list[Piece]) -> int:
    stops = (form.misfit(piece.words) or 0 for piece in pieces)
    return sum(len(range(form.reward_at, stop, form.width)) for stop in stops)


def _no_reward(origin: Origin, piece: Piece, at: int) -> InputError:
    if at == len(piece.words):
        return InputError("this line stops before its step is complete", FORM)
    line, column = origin.line(piece.line), 0
    for word in piece.words[:at]:
        column = line.find(word, column) + len(word)
    place = origin.place(piece.line, max(line.find(piece.words[at], column), 0))
    return InputError(f"expected a reward, found {quote(piece.words[at])}", FORM, place)


def _steps(piece: Piece, form: Form, decimal_commas: bool) -> list[TypedStep]:
    words, steps = [*piece.words, END_NAME], []
    next_at = 2 if form is Form.REWARD_LAST else form.reward_at + 1
    for index, reward in enumerate(_rewards(piece, form)):
        at = index * form.width
        action = None if form is Form.STATE_REWARD else words[at + 1]
        paid = reward_in(reward, decimal_commas)
        steps.append(TypedStep(words[at], action, paid, words[at + next_at], piece.line))
    if form is Form.STATE_ACTION_REWARD and len(piece.words) % 3 == 2:
        steps[-1] = steps[-1]._replace(next_action=piece.words[-1])
    return steps
