"""Read answers from a file, or from options."""

from collections.abc import Sequence

from mdpsolve import limits
from mdpsolve.errors import InputError, Place, blame, quote
from mdpsolve.model.model import Model
from mdpsolve.readers.sheets import open_sheet
from mdpsolve.readers.student.answers.labels import Entry, Label
from mdpsolve.readers.student.answers.lines import Cell, Line, read_lines
from mdpsolve.readers.student.answers.markup import plain
from mdpsolve.readers.student.answers.numbering import sheets_of
from mdpsolve.readers.student.answers.placing import Placer
from mdpsolve.readers.student.answers.sheet import (
    Quantity,
    Sheet,
    Submission,
    TypedActions,
    TypedNumber,
)
from mdpsolve.readers.student.answers.vocabulary import Vocabulary
from mdpsolve.readers.syntax.numbers import shows_decimal_commas
from mdpsolve.readers.syntax.text import Origin


class AnswerReader:
    """`k` is the table that is asked for: an iteration or, with `rounds`, a round.

    `q_runs_ahead` says that Q_1 may belong with U_2, as it does in value iteration.
    """

    def __init__(
        self, model: Model, k: int | None = None, rounds: bool = False, q_runs_ahead: bool = True
    ) -> None:
        self.model, self.k, self.rounds, self.q_runs_ahead = model, k, rounds, q_runs_ahead
        self.vocabulary = Vocabulary(model)

    def from_file(self, path: str) -> Submission:
        return self.from_text(open_sheet(path, limits.ANSWER_BYTES).as_text())

    def from_text(self, origin: Origin, may_be_blank: bool = False) -> Submission:
        placer = Placer(self.vocabulary)
        with blame(Place(origin.name)):
            placer.read(read_lines(origin, self.vocabulary))
            if may_be_blank and not placer.entries:
                return Submission([Sheet(None, {})], [*origin.notes, *placer.notes()])
            placer.require_no_misspelt_state()
            entries, ambiguity = self._told_from_actions(placer.entries)
            sheets = sheets_of(self.model, entries, self.k, self.rounds, self.q_runs_ahead)
        return Submission(sheets, [*origin.notes, *placer.notes()], ambiguity or placer.ambiguity)

    def from_options(self, options: Sequence[str]) -> Submission:
        placer, origin = Placer(self.vocabulary), Origin("--value")
        decimal_commas = any(shows_decimal_commas(each.rpartition("=")[2]) for each in options)
        with blame(Place(origin.name)):
            for option in options:
                name, equals, typed = (plain(part).strip() for part in option.rpartition("="))
                if not equals:
                    raise InputError(
                        f"expected STATE=NUMBER, found {quote(option)}",
                        "for example, --value 3,3=0.79",
                    )
                asked = self.vocabulary.word(name, decimal_commas)._replace(before_equals=True)
                answer = self.vocabulary.word(typed, decimal_commas)
                if asked.fault and asked.is_spoilt_label:
                    raise asked.fault
                if not asked.names_state:
                    asked = asked._replace(state=self.vocabulary.state(name))
                if not answer.is_answer:
                    raise answer.fault or InputError(f"{quote(typed)} is not a number or an action")
                line = Line(option, [Cell(option, [asked, answer])], origin, 0, option)
                placer.read_words(line, line.words, Label())
            sheets = sheets_of(self.model, placer.entries, self.k, self.rounds, self.q_runs_ahead)
        return Submission(sheets, placer.notes(), is_file=False)

    def _told_from_actions(self, entries: list[Entry]) -> tuple[list[Entry], InputError | None]:
        """Where actions are named by numbers, a list with no heading may be a policy."""
        as_actions = []
        for entry in entries:
            label, answer = entry.label, entry.answer
            assert label.state is not None
            if label.quantity is not None or not isinstance(answer, TypedNumber):
                return entries, None
            if self.model.terminal[label.state]:
                continue
            if (action := self.model.actions.find(answer.text)) is None:
                return entries, None
            label = label._replace(quantity=Quantity.ACTION)
            as_actions.append(Entry(label, TypedActions(answer.text, (action,)), entry.place))
        if not as_actions:
            return entries, None
        if any(entry.answer.text.startswith("+") for entry in as_actions):
            return as_actions, None  # nobody writes a plus before a value
        return entries, entries[0].error(
            "these numbers could be values or actions",
            "put a line `values` or `policy` above them",
        )
