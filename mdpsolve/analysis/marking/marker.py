"""The one marker: it sets what was typed beside the blanks of any question."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from mdpsolve import progress
from mdpsolve.analysis.marking.comparing import Key, best_pairs_of, expected_number
from mdpsolve.analysis.marking.iterations import pose
from mdpsolve.analysis.marking.marks import MarkedQuestion, Marks
from mdpsolve.analysis.marking.question import MarkedTable, Numbering, Question
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.readers.student.answers.blanks import Blank, Entry, Kind, Submission
from mdpsolve.readers.student.answers.free_text import read_options, read_text
from mdpsolve.readers.student.answers.markup import open_answers
from mdpsolve.readers.syntax.text import Origin

if TYPE_CHECKING:
    from mdpsolve.analysis.learning.result import Learnt

# A file, a list of lines of text, or a mapping such as {"V(good)": 17.06}.
Answers: TypeAlias = str | os.PathLike[str] | Iterable[str] | Mapping[str, Any]
MISNUMBERED = "it is not clear which of the tables answers the question"
REORDERED = "this list would be right with the states in another order"


def check(problem: "Model | Learnt", answers: Answers, **options: Any) -> Marks:
    """Mark work done by hand on a model, or on what `learn` returned.

    The options are those of the command: k, round, policy, in_place, order, ask, states and
    tolerance. Learning takes the last three.
    """
    question: Question
    if isinstance(problem, Model):
        question = pose(problem, **options)
    else:
        from mdpsolve.analysis.marking.learning import Learning

        question = Learning(problem, **options)
    if isinstance(answers, Mapping):
        return mark_options(question, [f"{name}={each}" for name, each in answers.items()])
    if isinstance(answers, str | os.PathLike):
        return mark_file(question, os.fspath(answers))
    submission = _read(question, Origin("answers", "\n".join(answers)))
    return Marks([mark(question, submission)], submission.notes)


def mark_options(question: Question, options: Sequence[str]) -> Marks:
    return Marks([mark(question, read_options(options, question.words))])


def mark_file(question: Question, path: str) -> Marks:
    submission = _read(question, open_answers(path).as_text())
    return Marks([mark(question, submission)], submission.notes, path)


def _read(question: Question, origin: Origin) -> Submission:
    return read_text(origin, question.words, None, question.notes, question.is_learning)


def mark_class(files: Sequence[tuple[Question, str]]) -> list[Marks]:
    """Free text from several students. Where most give numbers, actions alone are no answer."""
    found: list[tuple[Submission, str]] = []
    for question, path in files:
        progress.report("reading the answers", len(found), len(files))
        try:
            found.append((_read(question, open_answers(path).as_text()), ""))
        except InputError as error:
            found.append((Submission([], {}), str(error)))
    pairs = list(zip((question for question, _ in files), found, strict=True))
    kinds = [_kinds_given(question, submission.entries) for question, (submission, _) in pairs]
    if 2 * kinds.count([Kind.ACTION]) < len(kinds):
        kinds = [[Kind.VALUE] if each == [Kind.ACTION] else each for each in kinds]
    return [
        Marks([mark(question, submission, own)], submission.notes, error=error)
        for (question, (submission, error)), own in zip(pairs, kinds, strict=True)
    ]


def _kinds_given(question: Question, entries: Iterable[Entry]) -> Sequence[Kind]:
    """Values if any are given, or else Q, or else actions. A round needs values and actions."""
    asked, possible = set(question.asked_states), question.kinds_in(question.last)
    given = {b.kind for b, *_ in entries if b.state in asked and b.kind in possible}
    return question.usual_kinds if len(question.usual_kinds) > 1 or not given else [min(given)]


def mark(
    question: Question, submission: Submission, kinds: Sequence[Kind] | None = None
) -> MarkedQuestion:
    """Free text. Someone who checks their own work may leave blanks open, unless they are asked."""
    is_set = question.ask is not None or question.states is not None
    blanks = question.blanks_of(question.ask or kinds or _kinds_given(question, submission.entries))
    needed = [b for b in blanks if question.ask or not question.goes_without_saying(b)]

    def attempt(numbering: Numbering, unread: dict[int, str]) -> MarkedQuestion:
        tables = _tables(question, numbering, unread, question.last_counts)
        last = question.last
        if last is None and tables and not is_set:
            last = tables[-1].number or None  # with no k, any iteration may be checked
        settled = {b for t in tables for b in t.answers if question.settles(t, b, last)}
        open = [blank for blank in needed if blank not in settled]
        is_blank = {blank.state for blank in settled}.isdisjoint(question.asked_states)
        is_strict = is_set or kinds is not None or (is_blank and submission.is_file)
        return MarkedQuestion(question, tables, blanks, open, unread, is_strict)

    ways = question.numberings(submission.entries)
    attempts = ((attempt(way, dict(submission.unread)), way) for way in ways)
    marked, numbering = min(attempts, key=lambda each: _faults(each[0]))
    if answer := _misnumbered_answer(marked, numbering):
        others = {e.line: MISNUMBERED for _, e in numbering if e.blank.kind is not Kind.ACTION}
        lines = others.keys() - {entry.line for entry in answer} or [answer[0].line]
        numbering = [(question.last, entry._replace(doubt=MISNUMBERED)) for entry in answer]
        marked = attempt(numbering, dict.fromkeys(lines, MISNUMBERED) | submission.unread)
    return _explained(marked)


def _misnumbered_answer(marked: MarkedQuestion, numbering: Numbering) -> list[Entry]:
    """A table that answers the question better than it fits its own number, with the actions."""
    question, is_right = marked.question, marked.question.strictness.is_right
    gains: Counter[int | None] = Counter()
    for number, each in numbering if _faults(marked)[0] else ():
        if each.blank.kind is not Kind.ACTION and (question.last or not each.table):
            gains[number] += is_right(question.key, each.blank, each.answer)
    own = {
        t.number: sum(b.kind is not Kind.ACTION for b in t.answers.keys() - t.wrong)
        for t in marked.tables
    }
    for best, count in gains.most_common(1):
        if count > max(gains[question.last], own.get(best, 0)):
            actions = [
                e for n, e in numbering if n == question.last and e.blank.kind is Kind.ACTION
            ]
            return [each for number, each in numbering if number == best] + actions
    return []


def mark_form(question: Question, submission: Submission) -> MarkedQuestion:
    """Each blank of a form is filled once."""
    unread = dict(submission.unread)
    numbering = [(question.last, entry) for entry in submission.entries]
    tables = _tables(question, numbering, unread, lambda kind: False)
    open = [blank for blank in question.blanks if not tables or blank not in tables[0].answers]
    return _explained(MarkedQuestion(question, tables, question.blanks, open, unread, True))


def _faults(marked: MarkedQuestion) -> tuple[int, int]:
    return len(marked.unread) + sum(len(each.wrong) for each in marked.tables), len(marked.open)


def _explained(marked: MarkedQuestion) -> MarkedQuestion:
    for table in marked.tables:
        marked.question.explain(table, _before(table.number, marked.tables))
    return marked


def _before(number: int | None, tables: list[MarkedTable]) -> MarkedTable | None:
    return next((each for each in tables if number and each.number == number - 1), None)


def _tables(
    question: Question,
    numbering: Numbering,
    unread: dict[int, str],
    last_counts: Callable[[Kind], bool],
) -> list[MarkedTable]:
    """An answer that may have been misread is not marked wrong. Its line is added to `unread`."""
    grouped: dict[int | None, dict[Blank, list[Entry]]] = {}
    for number, entry in numbering:
        grouped.setdefault(number, {}).setdefault(entry.blank, []).append(entry)
    tables: list[MarkedTable] = []
    for number in sorted(grouped, key=lambda number: (number is None, number)):
        try:
            if number is not None and number < 0:
                raise InputError("there are more tables than iterations")
            key = question.key_of(number, _before(number, tables))
        except InputError as error:
            unread |= {e.line: error.cause for each in grouped[number].values() for e in each}
            continue
        table = MarkedTable(number, question.name_of(number), key, {}, [])
        listed = [each[0] for each in grouped[number].values() if each[0].is_listed]
        reordered = {kind for kind in Kind if _fits_reordered(question, key, listed, kind)}
        for blank, entries in sorted(grouped[number].items()):
            if blank.kind in reordered:
                entries = [each._replace(doubt=REORDERED) for each in entries]
            entries = entries[-1:] if last_counts(blank.kind) else entries
            if doubt := _mark_blank(question, table, blank, entries):
                unread |= {entry.line: doubt for entry in entries}
        tables += [table] if table.answers else []
    return tables


def _fits_reordered(question: Question, key: Key, listed: list[Entry], kind: Kind) -> bool:
    def truth(blank: Blank) -> Any:
        if kind is Kind.ACTION:
            return key.model.action[best_pairs_of(key, blank.state)].tolist()
        return expected_number(key, blank)

    own = [each for each in listed if each.blank.kind is kind]
    blanks = sorted((each.blank for each in own), key=truth)
    answers = sorted((each.answer for each in own), key=lambda answer: answer[1])
    return bool(own) and all(map(partial(question.strictness.is_right, key), blanks, answers))


def _mark_blank(question: Question, table: MarkedTable, blank: Blank, entries: list[Entry]) -> str:
    """Gives the reason if a person must look."""
    if blank.kind not in question.kinds_in(table.number):
        return f"{table.name} has no {blank.name(question.model)}"
    verdicts = [question.strictness.is_right(table.key, blank, each.answer) for each in entries]
    if not all(verdicts):
        if len({each.answer[1] for each in entries}) > 1:
            return f"{blank.name(question.model)} is answered twice, and differently"
        if all(each.doubt for each in entries):
            return entries[0].doubt
        table.wrong.append(blank)
    table.answers[blank] = entries[-1].answer
    return ""
