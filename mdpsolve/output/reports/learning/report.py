"""The report of learn: the arithmetic, what was learnt, and the exact answer beside it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from mdpsolve.analysis.learning.learner import Method
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.arrays import Number, Numbers
from mdpsolve.errors import counted
from mdpsolve.output import pictures
from mdpsolve.output.document import Block, Boards, Image, Paragraph, Table
from mdpsolve.output.numerals import Numerals
from mdpsolve.output.reports.learning import data
from mdpsolve.output.reports.learning.working import Working, transition_rows, update_rows
from mdpsolve.output.reports.report import Report, View

# On the screen. A file has room for everything.
MOST_UPDATES = 100
MOST_MEANS = 30
MOST_ROWS = 100
MOST_BOARD_STATES = 625
MOST_Q_COLUMNS = 8


class LearningReport(Report):
    """With `all_updates` none is left off the screen, and the records are the updates."""

    def __init__(self, learnt: Learnt, view: View, all_updates: bool = False) -> None:
        self.learnt, self.model, self.view = learnt, learnt.model, view
        self.all_updates = all_updates
        self.numerals = Numerals(view.digits, self.model.exact)
        self.most_rows = None if view.in_full else MOST_ROWS

    def notes(self) -> Sequence[str]:
        return self.learnt.notes

    def data(self) -> dict[str, Any]:
        return data.as_data(self.learnt)

    def records(self) -> Iterator[Sequence[Any]]:
        return data.as_records(self.learnt, self.all_updates)

    def plot(self, path: str) -> Image:
        from mdpsolve.output.plots import learning

        return learning.plot(self.learnt, path, self.view.plot, self.view.digits)

    def document(self) -> list[Block]:
        learnt = self.learnt
        blocks: list[Block] = [pictures.summary(learnt.watched), Paragraph(self._lead())]
        blocks += self._arithmetic()
        if learnt.estimates.estimated:
            blocks += self._transitions()
        fits_board = self.view.in_full or self.model.state_count <= MOST_BOARD_STATES
        if pictures.has_board(learnt.watched) and fits_board:
            blocks += self._boards()
            if learnt.settings.method.learns_q and (self.view.q or not learnt.simulated):
                blocks += self._q_table()
        elif learnt.settings.method.learns_q:
            blocks += self._q_table()
        else:
            blocks += self._value_table()
        if learnt.estimates.estimated and self.view.q:
            blocks += self._q_table()
        blocks += map(Paragraph, self._comparison())
        return blocks + [Paragraph(note, "note") for note in self.notes()]

    def _lead(self) -> str:
        learnt, run, given = self.learnt, self.learnt.simulated, self.numerals.given
        text = learnt.settings.title
        if learnt.settings.alpha is not None:
            text += f" with alpha {given(learnt.settings.alpha)}"
        episodes = counted(learnt.episodes, "simulated episode" if run else "episode")
        text += f", from {episodes} ({counted(learnt.steps, 'step')})"
        if run is None:
            return text + "."
        text += f" that start in {self.model.name_states(run.start > 0, 4)}"
        if run.policy is None:
            text += f", with epsilon {given(run.epsilon)}"
        elif not self.model.is_chain:
            text += f", under the policy {run.policy.name}"
        text += f" (--seed {run.seed})."
        if run.cut_off:
            text += f" {run.cut_off:,} went on to the limit of {counted(run.step_limit, 'step')}."
        return text

    def _arithmetic(self) -> list[Block]:
        learnt, working = self.learnt, Working(self.learnt, self.view.digits)
        count = sum(map(len, learnt.updates))
        if not count and learnt.settings.method is not Method.MODEL:
            return []
        most = None if self.all_updates or self.view.in_full else MOST_UPDATES
        blocks: list[Block] = [Paragraph(working.rule())]
        blocks += working.episodes(islice(update_rows(learnt), most))
        blocks += self._left_off(count, most, "update", "--updates prints them all")
        return blocks + working.means(update_rows(learnt), None if most is None else MOST_MEANS)

    def _left_off(
        self, count: int, most: int | None, what: str, remedy: str = "-o keeps them all"
    ) -> list[Block]:
        if most is None or count <= most:
            return []
        text = f"… and {counted(count - most, 'more ' + what)}"
        return [Paragraph(f"{text}." if self.view.answer_key else f"{text}; {remedy}.", "aside")]

    def _transitions(self) -> list[Block]:
        model, estimated = self.model, self.learnt.estimates.estimated
        assert estimated
        header = ["s", "a", "s'", "seen", "P(s'|s,a)", "mean reward"]
        rows = [
            [
                model.states[model.pair_state[row.pair]],
                model.action_name(row.pair),
                model.successor_name(row.next_state),
                f"{row.times} of {row.tries}",
                self.numerals.short(row.probability),
                self.numerals.short(row.reward),
            ]
            for row in islice(transition_rows(estimated), self.most_rows)
        ]
        align = "lllrrr"
        if model.is_chain:
            header, align = ["s", "s'", "seen", "P(s'|s)", "mean reward"], align[1:]
            rows = [[state, *rest] for state, _, *rest in rows]
        table = Table("The estimated model", header, rows, align)
        return [table, *self._left_off(model.transition_count, self.most_rows, "transition")]

    def _text(self, numbers: Numbers) -> Callable[[Number], str]:
        return Numerals(self.view.digits, numbers.dtype == object).for_table(numbers)

    def _best_actions(self, state: int) -> str:
        learnt = self.learnt
        assert learnt.choice is not None
        return pictures.best_actions(self.model, state, learnt.choice, learnt.tied)

    def _boards(self) -> list[Block]:
        learnt, model, digits = self.learnt, self.learnt.watched, self.view.digits
        name = "Best Q" if learnt.settings.method.learns_q else "Values"
        boards = [pictures.value_board(model, f"{name} learnt", learnt.values, self.numerals)]
        if truth := learnt.truth:
            numerals = Numerals(digits, truth.values.dtype == object)
            boards.append(pictures.value_board(model, "Exact", truth.values, numerals))
        if learnt.choice is None:
            return [Boards(boards), *pictures.legend(model)]

        def arrows(state: int) -> str:
            return self._best_actions(state) if learnt.visited[state] else "?"

        boards.append(pictures.policy_board(model, "Greedy policy", arrows))
        blocks: list[Block] = [Boards(boards), *pictures.legend(model)]
        if not learnt.visited[~model.terminal].all():
            blocks.append(Paragraph("? marks a state in which no episode acted.", "aside"))
        return blocks

    def _acting(self) -> list[int]:
        """The states to list. Of too many, those come first where something was learnt."""
        model, learnt = self.learnt.watched, self.learnt
        acting = np.flatnonzero(~model.terminal)
        if self.most_rows is not None and len(acting) > self.most_rows:
            acted = learnt.visited[acting]
            acting = np.sort(acting[np.argsort(~acted, kind="stable")[: self.most_rows]])
        states: list[int] = acting.tolist()
        return states

    def _table_of_states(self, title: str, columns: dict[str, Callable[[int], str]]) -> list[Block]:
        model = self.learnt.watched
        rows = [
            [model.states[state], *(cell(state) for cell in columns.values())]
            for state in self._acting()
        ]
        header = ["state", *(heading.strip() for heading in columns)]
        align = "l" + "".join("l" if heading == "action" else "r" for heading in columns)
        count = int(np.count_nonzero(~model.terminal))
        return [Table(title, header, rows, align), *self._left_off(count, self.most_rows, "state")]

    def _value_table(self) -> list[Block]:
        learnt, text = self.learnt, self._text(self.learnt.values)
        columns = {self.model.notation: lambda state: text(learnt.values[state])}
        if truth := learnt.truth:
            exact = self._text(truth.values)
            columns["exact"] = lambda state: exact(truth.values[state])
        if learnt.choice is not None:
            columns["action"] = self._best_actions
        title = "Its solution" if learnt.estimates.estimated else "Values learnt"
        return self._table_of_states(title, columns)

    def _q_table(self) -> list[Block]:
        learnt, model, q = self.learnt, self.model, self.learnt.q
        assert q is not None
        text = self._text(q)
        exact_q = learnt.truth.q if learnt.truth and model is learnt.watched else None
        if exact_q is None and len(model.actions) <= MOST_Q_COLUMNS:
            return self._q_by_action(q)
        pairs = [pair for state in self._acting() for pair in model.pairs(state)]
        if self.most_rows is not None and len(pairs) > self.most_rows:
            pairs = [pair for pair in pairs if learnt.tried[pair] or model is not learnt.watched]
        header, align = ["state", "action", "Q", ""], "llrl"
        rows = [
            [
                model.states[model.pair_state[pair]],
                model.action_name(pair),
                text(q[pair]),
                "best" if learnt.tied[pair] else "",
            ]
            for pair in pairs[: self.most_rows]
        ]
        if exact_q is not None:
            header, align, exact = [*header, "exact"], align + "r", self._text(exact_q)
            rows = [[*row, exact(exact_q[pair])] for row, pair in zip(rows, pairs, strict=False)]
        table = Table("Q learnt", header, rows, align)
        return [table, *self._left_off(model.pair_count, len(rows), "pair")]

    def _q_by_action(self, q: Numbers) -> list[Block]:
        model, text = self.model, self._text(q)

        def cell(action: int, state: int) -> str:
            pairs = (pair for pair in model.pairs(state) if model.action[pair] == action)
            return next((text(q[pair]) for pair in pairs), "-")

        # The space keeps an action's name apart from our own headings.
        columns: dict[str, Callable[[int], str]] = {
            f"{name} ": partial(cell, action) for action, name in enumerate(model.actions)
        }
        if self.learnt.choice is not None:
            columns["action"] = self._best_actions
        return self._table_of_states("Q learnt", columns)

    def _comparison(self) -> Iterator[str]:
        learnt, truth, short = self.learnt, self.learnt.truth, self.numerals.short
        if learnt.simulated and learnt.settings.method.learns_q:
            mean = short(float(learnt.simulated.totals.mean()))
            yield f"While learning, an episode's rewards came to {mean} on average."
        if truth is None:
            return
        model, error = learnt.watched, short(truth.error)
        if learnt.settings.method.learns_q:
            met = f"{np.count_nonzero(learnt.tried):,} of {counted(model.pair_count, 'pair')} tried"
        else:
            visited = np.count_nonzero(learnt.visited)
            acting = counted(int(np.count_nonzero(~model.terminal)), "state")
            met = f"{visited:,} of {acting} visited"
        if not np.isnan(truth.error):
            yield f"The root mean square error is {error}, over the {met}."
        if truth.greedy_from_start is not None:
            yield (
                f"From the start, the greedy policy is worth {short(truth.greedy_from_start)}, and "
                f"the optimal one {short(truth.best_from_start)}."
            )
        if learnt.settings.method is Method.SARSA and not model.is_chain:
            yield "SARSA counts the cost of its own exploring, so its Q may stay off the optimum."
