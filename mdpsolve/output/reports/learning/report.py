"""The report of learn: the arithmetic, what was learnt, and the exact answer beside it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from mdpsolve.analysis.learning.learner import Method
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.arrays import owners
from mdpsolve.display import pictures
from mdpsolve.display.columns import Amounts, Column, Estimates, Words
from mdpsolve.display.document import Block, Image, Paragraph
from mdpsolve.display.numerals import datum, fixed
from mdpsolve.display.states import pair_table, q_by_name, q_columns, state_table, successor_column
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import counted
from mdpsolve.model.decisions import END_NAME
from mdpsolve.model.names import Names
from mdpsolve.output.reports.learning.working import Working, update_rows
from mdpsolve.output.reports.report import Report

# On the screen. A file has room for everything.
MOST_UPDATES = 100
MOST_MEANS = 30
MOST_ROWS = 100
MOST_BOARD_STATES = 625
MOST_Q_COLUMNS = 8


class LearningReport(Report):
    """With `all_updates` none is left off the screen, and the records are the updates."""

    def __init__(self, learnt: Learnt, view: View, all_updates: bool = False) -> None:
        # The model that was watched has the layout, which an estimated one lacks.
        super().__init__(learnt.watched, view, learnt.notes)
        self.learnt, self.method, self.all_updates = learnt, learnt.settings.method, all_updates

    def plot(self, path: str) -> Image:
        from mdpsolve.output.plots import learning

        return learning.plot(self.learnt, path, self.view.plot, self.view.digits)

    def _updates(self) -> Table:
        model, has_actions = self.model, self.learnt.has_actions
        states, action_of = [*model.states, END_NAME], model.action.tolist()
        actions = [name if has_actions else None for name in model.actions]
        rows = (
            (episode, states[state], actions[action_of[pair]], reward, states[reached], *numbers)
            for episode, state, pair, reward, reached, *numbers in update_rows(self.learnt)
        )
        action = Words("action") if has_actions else Column("action")
        step = [Column("episode"), Words("state"), action, Amounts("reward"), Words("next")]
        numbers = map(Amounts, ("later", "target", "old", "new"))
        return Table.of_rows([*step, *numbers], rows, model.exact)

    def _transitions(self) -> Table:
        assert self.learnt.estimates.estimated
        model, times = self.learnt.estimates.estimated
        return pair_table(
            model,
            owners(model.first_outcome),
            successor_column(model, model.successor, "next"),
            Estimates("probability", model.probability),
            Estimates("reward", model.rewards_by_outcome(), heading="mean reward"),
            Column("count", times, shown=False),
        )

    def data(self) -> dict[str, Any]:
        learnt, truth = self.learnt, self.learnt.truth
        found: dict[str, Any] = {
            "method": self.method.value,
            "gamma": datum(learnt.model.gamma, learnt.model.exact),
            "alpha": datum(learnt.settings.alpha, learnt.model.exact),
            "episodes": learnt.episodes,
            "steps": learnt.steps,
        }
        if learnt.estimates.estimated:
            found["transitions"] = self._transitions().objects()
        by_state = learnt.by_state().entries()
        found["values"] = by_state["values"]
        if learnt.q is not None:
            pairs = learnt.by_pair().without("exact")
            found |= {c.key or c.name: pairs.nested(c.data()) for c in pairs.columns[2:]}
        found |= {key: each for key, each in by_state.items() if key != "exact_values"}
        if run := learnt.simulated:
            found |= {"seed": run.seed, "epsilon": run.epsilon, "cut_off": run.cut_off}
            found["mean_total_reward"] = datum(run.totals.mean(), False)
        if truth:
            found["exact_values"] = by_state["exact_values"]
            if truth.q is not None:
                found["exact_q"] = q_by_name(self.model, Amounts("q", truth.q))
            found["rms_error"] = datum(truth.error, False)
            if truth.best_from_start is not None:
                found["policy_value"] = datum(truth.greedy_from_start, False)
                found["optimal_value"] = datum(truth.best_from_start, False)
        return found | {"updates": self._updates().objects()}

    def records(self) -> list[Table]:
        if self.learnt.estimates.estimated:
            return [self._transitions()]
        return [self._updates() if self.all_updates else self.learnt.table()]

    def body(self) -> Iterator[Block]:
        learnt, view, learns_q = self.learnt, self.view, self.method.learns_q
        yield Paragraph(self._lead())
        yield from self._arithmetic()
        if estimated := learnt.estimates.estimated:
            first, times = estimated.model.first_outcome, estimated.times
            tries = np.add.reduceat(times, first[:-1])[owners(first)]
            seen = Column("seen", Names(len(times), lambda row: f"{times[row]} of {tries[row]}"))
            table = self._transitions().plus(seen).led_by("state", "action", "next", "seen")
            table = table.titled("The estimated model")
            yield from view.shortened(table, MOST_ROWS, "transition")
        is_drawn = self.draws_boards(MOST_BOARD_STATES)
        if is_drawn:
            yield from self._boards()
        elif not learns_q:
            title = "The estimated model, solved" if estimated else "Values learnt"
            yield from self._by_state(learnt.by_state().led_by("state", "value", "exact"), title)
        if (view.q and (learns_q or estimated)) or (
            learns_q and not (is_drawn and learnt.simulated)
        ):
            yield from self._q()
        yield from map(Paragraph, self._comparison())

    def _lead(self) -> str:
        learnt, run, given = self.learnt, self.learnt.simulated, self.numerals.given
        text = learnt.settings.title
        if learnt.settings.alpha is not None:
            text += " with " + self.view.setting("alpha", given(learnt.settings.alpha))
        episodes = counted(learnt.episodes, "simulated episode" if run else "episode")
        text += f", from {episodes} ({counted(learnt.steps, 'step')})."
        if run is None:
            return text
        text += f" They start in {self.model.name_states(run.start > 0, 4)}"
        if run.policy is None:
            text += f" and take a random action with probability {given(run.epsilon)}"
        elif not self.model.is_chain:
            text += f" and follow {pictures.policy_name(run.policy.name)}"
        text += f" (--seed {run.seed})."
        if run.cut_off:
            text += f" {run.cut_off:,} went on to the limit of {counted(run.step_limit, 'step')}."
        return text

    def _arithmetic(self) -> Iterator[Block]:
        learnt, working = self.learnt, Working(self.learnt, self.view)
        count = sum(map(len, learnt.updates))
        if count or self.method is Method.MODEL:
            in_full = self.all_updates or self.view.in_full
            yield Paragraph(working.rule())
            yield from working.episodes(
                islice(update_rows(learnt), None if in_full else MOST_UPDATES)
            )
            if not in_full and count > MOST_UPDATES:
                more = counted(count - MOST_UPDATES, "more update")
                yield self.view.left_out(more, "Add --updates to see them all.")
            yield from working.means(update_rows(learnt), None if in_full else MOST_MEANS)

    def _boards(self) -> Iterator[Block]:
        learnt, table = self.learnt, self.learnt.by_state().led_by("state", "value", "exact")
        unvisited = ~learnt.visited & ~self.model.terminal
        if learnt.choice is not None:
            arrows = np.where(unvisited, "?", table["action"].texts(self.view.digits))
            table = table.without("action").plus(Words("Best actions learnt", arrows))
        yield self.boards(table)
        if learnt.choice is not None and unvisited.any():
            yield Paragraph("? marks a state in which no action was ever tried.", "aside")

    def _by_state(self, table: Table, title: str) -> list[Block]:
        """Of too many states, those are kept where something was learnt."""
        acting = np.flatnonzero(~self.model.terminal)
        table = table.take(acting).titled(title)
        return self.view.shortened(table, MOST_ROWS, "state", self.learnt.visited[acting])

    def _q(self) -> list[Block]:
        learnt, model, table = self.learnt, self.learnt.model, self.learnt.by_pair()
        if (
            len(table.columns) == len(("state", "action", "q"))
            and len(model.actions) <= MOST_Q_COLUMNS
        ):
            best = [column for column in learnt.by_state().columns if column.name == "action"]
            return self._by_state(
                state_table(model, *q_columns(model, table["q"]), *best), "Q learnt"
            )
        table = table.plus(Words("", np.where(learnt.tied, "best", ""))).led_by(
            "state", "action", "q", ""
        )
        tried = learnt.tried if model is learnt.watched else None
        return self.view.shortened(table.titled("Q learnt"), MOST_ROWS, "row", tried)

    def _comparison(self) -> Iterator[str]:
        learnt, truth, short = self.learnt, self.learnt.truth, self.numerals.short
        if learnt.simulated and self.method.learns_q:
            mean = fixed(learnt.simulated.totals.mean(), self.view.digits)
            yield f"While learning, an episode's rewards came to {mean} on average."
        if truth is None:
            return
        if self.method.learns_q:
            pairs = counted(self.model.pair_count, "state-action pair")
            met = f"{np.count_nonzero(learnt.tried):,} of the {pairs} were tried"
        else:
            acting = counted(int(np.count_nonzero(~self.model.terminal)), "state")
            met = f"{np.count_nonzero(learnt.visited):,} of the {acting} were visited"
        if not np.isnan(truth.error):
            yield f"{met}. There, the typical (root mean square) error is {short(truth.error)}."
        if truth.greedy_from_start is not None:
            ours, best = short(truth.greedy_from_start), short(truth.best_from_start)
            yield f"From the start, the learnt policy is worth {ours}, and the optimal one {best}."
        if self.method is Method.SARSA and not self.model.is_chain:
            yield "SARSA's Q includes the cost of its random actions, so it may not become exact."
