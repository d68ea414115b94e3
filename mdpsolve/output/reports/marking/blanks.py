"""A question's blanks as boards, and the arithmetic behind each."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, cast

from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.explain import explain, explain_round, work_out
from mdpsolve.analysis.marking.comparing import Key, best_pairs_of, expected_number
from mdpsolve.analysis.marking.iterations import Round, Sweeps
from mdpsolve.analysis.marking.question import Question
from mdpsolve.display import pictures
from mdpsolve.display.document import Block, Board, Boards, Cell, Paragraph, Sum, Sums
from mdpsolve.display.numerals import Numerals
from mdpsolve.display.view import MOST_PRINTED, View
from mdpsolve.output.reports.arithmetic import Writer
from mdpsolve.readers.student.answers.blanks import Blank, Kind

if TYPE_CHECKING:
    from mdpsolve.analysis.marking.learning import Learning

MOST_UPDATES = 20
MOST_SWEEPS = 3  # whose arithmetic a key shows, counting back from the last
EMPTY = Cell("______", "blank")


def true_text(key: Key, blank: Blank, digits: int) -> str:
    """A number, or all the actions that tie for the best."""
    model = key.model
    if blank.kind is not Kind.ACTION:
        return Numerals(digits, model.exact).short(expected_number(key, blank))
    signs = [pictures.action_sign(model, pair) for pair in best_pairs_of(key, blank.state)]
    return ("" if model.grid else ", ").join(signs)


def heading(question: Question, kind: Kind) -> str:
    letter = question.model.notation
    if kind is Kind.ACTION:
        return "new action" if isinstance(question, Round) else "action"
    if kind is Kind.VALUE:
        is_sweep = question.last is not None and not isinstance(question, Round)
        return f"{letter}_{question.last}" if is_sweep else f"{letter}(s)"
    return "Q(s,a)" if kind is Kind.Q else kind.name.lower()


def boards(question: Question, blanks: Sequence[Blank], cell: Callable[[Blank], Cell]) -> Boards:
    """Values and actions in the shape of the grid, or else a row for each state."""
    model, asked = question.model, set(blanks)
    found: list[Board] = []

    def table(title: str, rows: dict[str, dict[str, Blank]]) -> Board:
        columns = list(dict.fromkeys(name for row in rows.values() for name in row))
        cells = [
            [cell(row[c]) if c in row else Cell("-") for c in columns] for row in rows.values()
        ]
        return Board(title, cells, list(rows), columns)

    def on_the_grid(kind: Kind) -> Board:
        def at(state: int) -> Cell:
            if Blank(kind, state) in asked:
                return cell(Blank(kind, state))
            return pictures.terminal_cell(model, state) or Cell("·")

        return pictures.board(model, heading(question, kind), at)

    tables: dict[str, dict[str, dict[str, Blank]]] = {}
    has_board = model.grid and model.state_count <= MOST_PRINTED
    for blank in blanks:
        title, row, column = "", model.states[blank.state], heading(question, blank.kind)
        if blank.action is not None and blank.next_state is None:
            title, column = "Q(s,a)", model.actions[blank.action]
        elif blank.next_state is not None:
            title, row = "Transitions", blank.name(model)[1:]
        elif has_board:
            continue
        tables.setdefault(title, {}).setdefault(row, {})[column] = blank
    if has_board:
        found += map(on_the_grid, dict.fromkeys(b.kind for b in blanks if b.action is None))
    return Boards([*found, *(table(title, rows) for title, rows in tables.items())])


def working(
    question: Question, key: Key, blanks: Sequence[Blank], view: View, from_the_start: bool = False
) -> Iterator[Block]:
    """The arithmetic that gives the true values, and perhaps the tables that lead up to them."""
    if not isinstance(question, Sweeps):
        yield from _updates(cast("Learning", question), blanks, view, from_the_start)
        return
    if not isinstance(key, Exercise) or key.k == 0:
        return
    # A policy's own sum would leave out the other actions.
    compares = {(b.state, bool(key.policy) and b.kind is not Kind.VALUE): None for b in blanks}
    if from_the_start:
        yield from _sweeps_or_rounds(question, view)
        compares = {each: None for each in compares if each[1] and not key.round}
    for state, is_compared in compares:
        own = key.comparison if is_compared else key
        sums = Writer(own, view.digits).working(work_out(own, state))
        if own is not question.key and own.given_before is not None:
            sums = Sums(f"Each action's Q in {key.model.states[state]}", sums.sums[:-1])
        yield sums


def _sweeps_or_rounds(question: Sweeps, view: View) -> Iterator[Block]:
    from mdpsolve.output.reports.explaining import ExplanationReport, RoundReport

    last = question.last
    if isinstance(question, Round):
        for number in range(1, (last or 1) + 1):
            worked = explain_round(question.model, question.policy, number, None)
            yield from RoundReport(worked, view).body()
        return
    for k in [None] if last is None else range(max(last - MOST_SWEEPS, 0) + 1, last + 1):
        yield from ExplanationReport(explain(question.exercise_of(k), None), view).body()


def _updates(
    question: "Learning", blanks: Sequence[Blank], view: View, from_the_start: bool
) -> Iterator[Block]:
    from mdpsolve.output.reports.learning.working import Working, update_rows

    learnt, shown = question.learnt, Working(question.learnt, view)
    if learnt.estimates.estimated:
        counts = question.blanks_of([Kind.PROBABILITY, Kind.REWARD]) if from_the_start else blanks
        sums = [
            _counted(question, blank, true_text(question.key, blank, view.digits))
            for blank in counts
            if blank.next_state is not None
        ]
        yield from [Sums("", sums)] if sums else ()
        solved = Exercise(learnt.model, None)
        for state in dict.fromkeys(blank.state for blank in blanks if blank.next_state is None):
            yield Writer(solved, view.digits).working(work_out(solved, state))
        return
    asked = {(blank.state, blank.action) for blank in blanks}
    rows = [
        row
        for row in update_rows(learnt)
        if asked & {(row.state, None), (row.state, learnt.watched.action[row.pair])}
    ]
    yield Paragraph(shown.rule() if rows else "No step changes the estimate that it began with.")
    yield from shown.episodes(rows if view.in_full else islice(rows, MOST_UPDATES))
    yield from shown.means(rows, None)


def _counted(question: "Learning", blank: Blank, result: str) -> Sum:
    model, first_pair = question.given.model, question.given.model.first_pair
    tries = [
        (reward, reached)
        for state, action, reward, reached, _ in question.given.steps
        if (state, model.action[first_pair[state] + action]) == (blank.state, blank.action)
    ]
    rewards = [reward for reward, reached in tries if reached == blank.next_state]
    share = f"= {len(rewards)}/{len(tries)}"
    if blank.kind is Kind.REWARD:
        share = f"= {float(sum(rewards)):g}/{len(rewards)}" if rewards else "was never seen, so"
    return Sum(blank.name(question.model), [share, f"= {result}"])
