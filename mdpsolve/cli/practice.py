"""A conversation at the terminal, which asks for a question's blanks one by one."""

import sys
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from mdpsolve.analysis.marking.iterations import Round, Sweeps
from mdpsolve.analysis.marking.marker import mark_form
from mdpsolve.analysis.marking.question import Question
from mdpsolve.cli import interrupts
from mdpsolve.display.document import Block, Board, Boards, Cell, Paragraph, printable
from mdpsolve.display.numerals import Numerals
from mdpsolve.display.view import MOST_PRINTED, View
from mdpsolve.errors import InputError, listing
from mdpsolve.output.reports.marking.blanks import boards, true_text, working
from mdpsolve.output.writers import terminal
from mdpsolve.readers.student.answers.blanks import Blank, Entry, Kind, Submission, TypedNumber
from mdpsolve.readers.student.answers.forms import read_answer

HELP = (
    "Type each answer as a number, a sum such as 0.8*(1 + 0.9*2), or an action. "
    "Type ? for the arithmetic and the answer, skip to move on, or quit."
)
MOST_SHOWN = 60  # blanks of a table, around the one that is asked for


class Practice:
    def __init__(self, view: View) -> None:
        self.view = view
        self.total = self.at_once = self.later = 0
        self.has_left = False
        self.is_typing = sys.stdin.isatty()
        if self.is_typing:
            with suppress(ImportError):  # Windows edits lines by itself
                import readline  # noqa: F401

    def show(self, blocks: Iterable[Block], gap: bool = True) -> None:
        if gap:
            print()
        terminal.printer(list(blocks), self.view.digits, sys.stdout)()

    def say(self, text: str, style: str = "") -> None:
        self.show([Paragraph(text, style)], gap=False)

    def ask(self, question: Question, introduction: Iterable[Block]) -> None:
        self.total += len(question.blanks)
        if self.has_left:
            return
        self.show(introduction, gap=self.total > len(question.blanks))
        if self.total == len(question.blanks):
            self.show([Paragraph(HELP, "aside")])
        blanks, done = _in_working_order(question), dict[Blank, Cell]()
        for at, blank in enumerate(blanks):
            near = (
                blanks if question.model.grid else blanks[max(at - MOST_SHOWN, 0) : at + MOST_SHOWN]
            )
            done[blank] = Cell("?", "changed")
            so_far = boards(question, near, lambda each: done.get(each, Cell("_")))
            self.show([Boards([*self._table_before(question), *so_far.boards])])
            style = self._converse(question, blank)
            if self.has_left:
                return
            done[blank] = Cell(true_text(question.key, blank, self.view.digits), style)
        self.show([boards(question, blanks, done.__getitem__)])

    def _table_before(self, question: Question) -> list[Board]:
        """A sweep is worked out from the table before it, so that is shown beside it."""
        if not isinstance(question, Sweeps) or isinstance(question, Round) or not question.last:
            return []
        model, before = question.model, question.exercise_of(question.last - 1)
        if model.state_count > (MOST_PRINTED if model.grid else MOST_SHOWN):
            return []
        blanks = question.blanks_of([Kind.VALUE], np.flatnonzero(~model.terminal).tolist())
        (board,) = boards(
            question, blanks, lambda each: Cell(true_text(before, each, max(self.view.digits, 4)))
        ).boards
        name = question.name_of(before.k)
        return [board._replace(title=name) if board.title else board._replace(column_labels=[name])]

    def _converse(self, question: Question, blank: Blank) -> str:
        """Until the blank is settled. Gives the style in which its answer is then shown."""
        name, tries = blank.name(question.model), 0
        while True:
            typed = self._read(f"{name} = ")
            command = "" if typed is None or question.words.actions(typed) else typed.lower()
            if typed is None or command in ("quit", "q", "exit"):
                self.has_left = True
                return ""
            if command in ("?", "skip"):
                if command == "?":
                    self.show(working(question, question.key, [blank], self.view))
                self.say(f"So {name} = {true_text(question.key, blank, self.view.digits)}.")
                return "bad"
            if (entry := self._entry(typed, question, blank)) is None:
                continue
            (table,) = mark_form(question, Submission([entry._replace(doubt="")], {})).tables
            if not table.wrong:
                self.at_once, self.later = self.at_once + (not tries), self.later + bool(tries)
                self.say("✓ Right.", "good")
                return "good"
            tries += 1
            self.say(f"✗ Not {entry.answer.text}. Try again, or type ? to see how.", "bad")
            for lead, cause in zip(("Likely cause", "Or else"), table.diagnoses, strict=False):
                self.say(f"{lead}: {cause.message}", "note")

    def _entry(self, typed: str, question: Question, blank: Blank) -> Entry | None:
        """What cannot be read is no try."""
        model = question.model
        with suppress(InputError):
            if entry := read_answer(typed, blank, question.words):
                if isinstance(entry.answer, TypedNumber) and entry.doubt and not entry.answer.unit:
                    # The terms of a sum may be rounded, so it counts as typed to two decimals.
                    value = entry.answer.value
                    text = Numerals(4, exact=False).short(value)
                    entry = entry._replace(answer=TypedNumber(text, value, 0.01))
                return entry
        actions = listing(list(map(model.action_name, model.pairs(blank.state))), 12)
        wanted = f"one of {actions}" if blank.kind is Kind.ACTION else "a number or a sum"
        self.say(f"Type {wanted}, or else ?, skip or quit.", "aside")
        return None

    def _read(self, prompt: str) -> str | None:
        encoding = sys.stdout.encoding or "ascii"
        with interrupts.tidying_first():  # so that Ctrl-C at the prompt ends with the score
            try:
                typed = input(printable(prompt).encode(encoding, "replace").decode(encoding))
            except (EOFError, KeyboardInterrupt):
                print()
                return None
        if not self.is_typing:  # a transcript should read as the screen would
            self.say(typed or " ")
        return typed.strip()

    def finish(self) -> None:
        score = f"Score: {self.at_once} of {self.total} right at the first try"
        later = f", and {self.later} more at a later try"
        self.show([Paragraph(f"{score}{later if self.later else ''}.", "title")])


def _in_working_order(question: Question) -> list[Blank]:
    """A sweep goes state by state, with each Q before the value and the action that it gives."""
    if not isinstance(question, Sweeps) or question.last is None or isinstance(question, Round):
        return question.blanks
    order = question.exercise.order
    place = {} if order is None else {state: at for at, state in enumerate(order.tolist())}
    return sorted(
        question.blanks, key=lambda b: (place.get(b.state, b.state), b.kind is not Kind.Q, b.kind)
    )
