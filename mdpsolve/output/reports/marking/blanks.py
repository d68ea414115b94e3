"""A question's blanks as boards, and the arithmetic behind each."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.explain import work_out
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


def working(question: Question, key: Key, blank: Blank, view: View) -> list[Block]:
    """The arithmetic that gives the true value."""
    if isinstance(question, Sweeps):
        if not isinstance(key, Exercise) or key.k == 0:
            return []
        if key.policy and blank.kind is not Kind.VALUE:
            key = key.comparison  # a policy's own sum would leave out the other actions
        writer, worked = Writer(key, view.digits), work_out(key, blank.state)
        sums = writer.working(worked)
        if key is not question.key and key.given_before is not None:
            return [Sums(f"Each action's Q in {key.model.states[blank.state]}", sums.sums[:-1])]
        return [sums]

    from mdpsolve.analysis.marking.learning import Learning
    from mdpsolve.output.reports.learning.working import Working, update_rows

    assert isinstance(question, Learning)
    learnt, model = question.learnt, question.model
    if learnt.estimates.estimated and blank.next_state is None:
        solved = Exercise(learnt.model, None)
        return [Writer(solved, view.digits).working(work_out(solved, blank.state))]
    if learnt.estimates.estimated:
        return [Sums("", [_counted(question, blank, true_text(key, blank, view.digits))])]
    rows = [
        row
        for row in update_rows(learnt)
        if row.state == blank.state and blank.action in (None, learnt.watched.action[row.pair])
    ]
    if not rows:
        return [Paragraph(f"No step updates {blank.name(model)}, so it stays as it began.")]
    shown = Working(learnt, view)
    episodes = shown.episodes(rows if view.in_full else islice(rows, MOST_UPDATES))
    return [Paragraph(shown.rule()), *episodes, *shown.means(rows, None)]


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
