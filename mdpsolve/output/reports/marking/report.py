"""The report of one student's marks."""

from collections.abc import Iterator, Sequence
from typing import Any

from mdpsolve.analysis.marking.comparing import best_pairs_of, expected_number
from mdpsolve.analysis.marking.diagnosis import CARRIED
from mdpsolve.analysis.marking.marks import STATUSES, MarkedQuestion, Marks, carried_in
from mdpsolve.analysis.marking.question import MarkedTable, Question
from mdpsolve.display import pictures
from mdpsolve.display.columns import Column, Flags, Words, harmless
from mdpsolve.display.document import Block, Boards, Cell, Paragraph
from mdpsolve.display.numerals import datum
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_PRINTED, MOST_ROWS, View
from mdpsolve.errors import listing
from mdpsolve.output.reports.marking.blanks import true_text, working
from mdpsolve.output.reports.report import Report
from mdpsolve.readers.student.answers.blanks import Blank, Kind, TypedActions

ROWS_OF_AN_EXCERPT = 40
MOST_LINES = 20
TITLES = ("answers", "Q", "actions", "probabilities", "rewards")  # of each kind of blank
RECORD_COLUMNS = [Words("state"), Column("given"), Column("expected"), Flags("correct")]
RECORD_COLUMNS += [Column("k"), Column("cause"), Words("quantity"), Words("action")]


def compared(table: MarkedTable, blank: Blank) -> dict[str, Any]:
    key, answer = table.key, table.answers[blank]
    model = key.model
    if isinstance(answer, TypedActions):
        return {
            "given": " ".join(model.actions[action] for action in answer.actions),
            "expected": " ".join(map(model.action_name, best_pairs_of(key, blank.state))),
        }
    return {
        "given": datum(answer.value, model.exact),
        "expected": datum(expected_number(key, blank), model.exact),
    }


def question_data(marked: MarkedQuestion) -> dict[str, Any]:
    """For JSON."""
    question, tables, score = marked.question, marked.tables, marked.score
    data = {"status": marked.status, "correct": marked.status == "right"}
    data |= {"points": float(marked.points), "out_of": float(marked.out_of)}
    if len(tables) < 2:
        data["k"] = question.label_of(tables[0].number if tables else question.last)
    data |= _tables_data(question, tables)
    if len(tables) > 1:
        data["tables"] = [
            {"k": question.label_of(each.number), "correct": not each.wrong}
            | _tables_data(question, [each])
            for each in tables
        ]
    return data | {
        "missing": list(dict.fromkeys(question.model.states[b.state] for b in marked.open)),
        "open": [blank.name(question.model) for blank in marked.open],
        "unread": sorted(marked.unread),
        "right": score.right,
        "total": score.total,
    }


def _tables_data(question: Question, tables: list[MarkedTable]) -> dict[str, Any]:
    """Where a blank is wrong in several tables, the first is given."""
    model = question.model
    wrong: dict[Kind, dict[str, Any]] = {kind: {} for kind in Kind}
    transitions = []
    for table in tables:
        for blank in table.wrong:
            state, both = model.states[blank.state], compared(table, blank)
            if blank.action is None:
                wrong[blank.kind].setdefault(state, both)
            elif blank.next_state is None:
                wrong[Kind.Q].setdefault(state, {}).setdefault(model.actions[blank.action], both)
            else:
                names = {"state": state, "action": model.actions[blank.action]}
                names["next"] = model.successor_name(blank.next_state)
                transitions.append(names | {"quantity": blank.kind.name.lower()} | both)
    data = {
        "checked": sum(len(table.answers) for table in tables),
        "wrong": wrong[Kind.ACTION] | wrong[Kind.VALUE],
        "wrong_q": wrong[Kind.Q],
        "wrong_actions": wrong[Kind.ACTION],
        "diagnosis": [
            {
                "cause": each.cause,
                "message": each.message,
                "k": question.label_of(table.number),
                "states": list(dict.fromkeys(model.states[b.state] for b in each.blanks)),
            }
            for table in tables
            for each in table.diagnoses
        ],
    }
    is_estimated = Kind.PROBABILITY in question.kinds_in(None)
    return data | ({"wrong_transitions": transitions} if is_estimated else {})


def reasons(marks: Marks) -> list[str]:
    """Why a person must look."""
    lines = [f"line {line}: {why}" for line, why in marks.unread.items()]
    more = [f"{len(lines) - MOST_LINES:,} more lines"] if len(lines) > MOST_LINES else []
    return [marks.error.replace("\n", "; ")] if marks.error else [*lines[:MOST_LINES], *more]


def review_data(marks: Marks) -> dict[str, Any]:
    return {"unread": list(marks.unread), "review": reasons(marks), "notes": list(marks.notes)}


def left_open(marked: MarkedQuestion) -> str:
    names = [blank.name(marked.question.model) for blank in marked.open[:8]]
    return f"Not answered: {listing(names, 8, len(marked.open))}."


class MarkingReport(Report):
    """One question, answered in free text."""

    def __init__(self, marks: Marks, view: View) -> None:
        self.marks, self.marked = marks, marks.questions[0]
        question = self.marked.question
        super().__init__(question.model, view, [*marks.notes, *question.notes])
        self.exit_status = STATUSES[marks.status]
        self.tells_cautions_apart = bool(marks.unread) and not (self.marked.tables or view.in_full)

    def cautions(self) -> list[str]:
        review = [f"For review, {each}." for each in reasons(self.marks)]
        return [*review, *([left_open(self.marked)] if self.marked.open else [])]

    def data(self) -> dict[str, Any]:
        return question_data(self.marked) | review_data(self.marks)

    def records(self) -> Iterator[Table]:
        yield Table.of_rows(RECORD_COLUMNS, self._rows(), self.model.exact)

    def _rows(self) -> Iterator[Sequence[Any]]:
        model = self.model
        for table in self.marked.tables:
            wrong = set(table.wrong)
            causes = {b: each.cause for each in reversed(table.diagnoses) for b in each.blanks}
            for blank in table.answers:
                both = list(compared(table, blank).values())
                yield [
                    model.states[blank.state],
                    *(harmless(both) if blank.kind is Kind.ACTION else both),
                    blank not in wrong,
                    self.marked.question.label_of(table.number),
                    causes.get(blank, ""),
                    blank.kind.name.lower() if blank.next_state is None else blank.name(model),
                    "" if blank.action is None else model.actions[blank.action],
                ]

    def body(self) -> list[Block]:
        if self.tells_cautions_apart:
            return [Paragraph("Nothing could be marked. A person must look at this file.", "bad")]
        return [*feedback(self.marked, self.view), *verdict(self.marks)]


def verdict(marks: Marks) -> list[Block]:
    if marks.status != "review":
        return []
    lead = Paragraph("A person must look at this file. What could be read is marked.", "bad")
    return [lead, *(Paragraph(f"{each[0].upper()}{each[1:]}.", "note") for each in reasons(marks))]


def feedback(marked: MarkedQuestion, view: View) -> Iterator[Block]:
    question = marked.question
    has_board = question.model.grid and question.model.state_count <= MOST_PRINTED
    for table in marked.tables:
        for kind in sorted({blank.kind for blank in table.answers}):
            draw = _boards if has_board and kind in (Kind.VALUE, Kind.ACTION) else _table
            yield draw(question, table, kind, f"Your {TITLES[kind]} for {table.name}", view)
        if table.wrong:
            yield from _causes(question, table, view)
        else:
            count, whole = len(table.answers), marked.status == "right"
            said = "Right." if count == 1 else f"All {count} are right."
            yield Paragraph(said if whole else "None of these is wrong.", "good" if whole else "")
    if marked.open:
        yield Paragraph(left_open(marked), "bad" if marked.must_be_complete else "note")


def _table(question: Question, table: MarkedTable, kind: Kind, title: str, view: View) -> Table:
    model, wrong = question.model, set(table.wrong)
    rows = [
        [
            model.states[blank.state] if blank.action is None else blank.name(model),
            answer.text,
            true_text(table.key, blank, view.digits),
            "✗" if blank in wrong else "✓",
        ]
        for blank, answer in table.answers.items()
        if blank.kind is kind
    ]
    if not view.fits(count := len(rows), MOST_ROWS):
        rows = sorted(rows, key=lambda row: row[-1] == "✓")[:ROWS_OF_AN_EXCERPT]
        title += f" ({len(rows)} of {count:,}, the wrong ones first)"
    first = "state" if kind in (Kind.VALUE, Kind.ACTION) else "blank"
    return Table.of_text(title, [first, "yours", "expected", ""], rows, "lrrl")


def _boards(question: Question, table: MarkedTable, kind: Kind, title: str, view: View) -> Boards:
    model = question.model
    wrong = {blank.state for blank in table.wrong if blank.kind is kind}

    def yours(state: int) -> Cell:
        if (answer := table.answers.get(Blank(kind, state))) is None:
            return pictures.terminal_cell(model, state) or Cell("?")
        if state in wrong:
            return Cell(answer.text + "✗", "bad", 0)
        return Cell(answer.text + "✓", "good", 0)

    def corrected(state: int) -> Cell:
        if state in wrong:
            return Cell(true_text(table.key, Blank(kind, state), view.digits), "terminal")
        return Cell("·")

    corrections = [pictures.board(model, "Corrections", corrected)] if wrong else []
    return Boards([pictures.board(model, title, yours), *corrections])


def _causes(question: Question, table: MarkedTable, view: View) -> Iterator[Block]:
    yield Paragraph(f"Wrong: {len(table.wrong)} of {len(table.answers)}.", "bad")
    explained: set[Blank] = set()
    for each in table.diagnoses:
        lead = "Another possible cause: " if explained >= set(each.blanks) else "Likely cause: "
        yield Paragraph(("" if each.cause == CARRIED else lead) + each.message, "note")
        explained |= set(each.blanks)
    if new := sorted(set(table.wrong) - carried_in(table)):
        if explained.isdisjoint(new):
            message = "None of the common mistakes gives these numbers; compare the arithmetic."
            yield Paragraph(message, "note")
        yield from working(question, table.key, new[:1], view)
