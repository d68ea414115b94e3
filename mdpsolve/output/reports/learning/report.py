"""The report of learn: the arithmetic, what was learnt, and the exact answer beside it."""

from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import Any

import numpy as np

from mdpsolve.analysis.learning.learner import Method
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.arrays import owners
from mdpsolve.display import pictures
from mdpsolve.display.columns import Amounts, Column, Estimates, Words
from mdpsolve.display.document import Block, Image, Paragraph
from mdpsolve.display.numerals import Numerals, datum, fixed
from mdpsolve.display.states import pair_table, q_by_name, q_columns, state_table, successor_column
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import counted
from mdpsolve.model.decisions import END_NAME
from mdpsolve.model.names import Names
from mdpsolve.output.reports.learning.working import UpdateRow, Working, update_rows
from mdpsolve.output.reports.report import Report
from mdpsolve.output.reports.statement.words import series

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
        amounts = ["old", "new", "alpha"]
        amounts += [] if self.learnt.settings.lambda_ is None else ["error", "trace"]
        amounts_of = attrgetter(*amounts)

        def cells(row: UpdateRow) -> tuple[Any, ...]:
            episode, state, pair, target, update = row
            _, _, reward, reached, _ = update.step
            step = (states[state], actions[action_of[pair]], reward, states[reached])
            return (episode, *step, update.later, target, *amounts_of(update))

        rows = map(cells, update_rows(self.learnt))
        action = Words("action") if has_actions else Column("action")
        step = [Column("episode"), Words("state"), action, Amounts("reward"), Words("next")]
        numbers = map(Amounts, ("later", "target", *amounts))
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
        learnt, truth, settings = self.learnt, self.learnt.truth, self.learnt.settings
        found: dict[str, Any] = {
            "method": self.method.value,
            "gamma": datum(learnt.model.gamma, learnt.model.exact),
            "alpha": "1/n" if settings.alpha_falls else self.number(settings.alpha),
            "epsilon": datum(settings.epsilon, False),
            "n_step": settings.n_step,
            "lambda": self.number(settings.lambda_),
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
            found |= {"seed": run.seed, "cut_off": run.cut_off}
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
            title = "Values in the estimated model" if estimated else "Values learnt"
            yield from self._by_state(learnt.by_state().led_by("state", "value", "exact"), title)
        if (view.q and (learns_q or estimated)) or (
            learns_q and not (is_drawn and learnt.simulated)
        ):
            yield from self._q(learnt.by_pair(), "Q learnt", shows_best=True)
        yield from map(Paragraph, self._comparison())

    def _lead(self) -> str:
        learnt, run, given = self.learnt, self.learnt.simulated, self.numerals.given
        settings = learnt.settings
        named = {"alpha": settings.alpha, "epsilon": settings.epsilon, "lambda": settings.lambda_}
        shown = {name: given(value) for name, value in named.items() if value is not None}
        shown |= {"alpha": "1/n"} if settings.alpha_falls else {}
        rates = series([self.view.setting(*each) for each in shown.items()]) if shown else ""
        episodes = counted(learnt.episodes, "simulated episode" if run else "episode")
        text = f"{settings.title}{rates and ' with '}{rates}"
        text += f", from {episodes} ({counted(learnt.steps, 'step')})."
        if run is None:
            return text
        text += f" Each episode starts in {self.model.name_states(run.start > 0, 4)}"
        if run.policy is None:
            text += f". An action is random with probability {shown['epsilon']}, and otherwise "
            text += "the best so far"
        elif not self.model.is_chain:
            text += f" and follows {pictures.policy_name(run.policy.name)}"
        if run.cut_off:
            text += f". The limit of {counted(run.step_limit, 'step')} cut off "
            text += counted(run.cut_off, "episode")
        return f"{text}. To repeat this run, use --seed {run.seed}."

    def _arithmetic(self) -> Iterator[Block]:
        learnt, working = self.learnt, Working(self.learnt, self.view)
        count = sum(map(len, learnt.updates))
        if count or self.method is Method.MODEL:
            in_full = self.all_updates or self.view.in_full
            yield Paragraph(working.rule())
            if self.method.learns_q and self.model.initial_q is not None:
                first = Amounts("q", self.model.initial_q, heading="Q")
                yield from self._q(
                    pair_table(self.model, np.arange(len(first)), first), "Initial Q"
                )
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

    def _q(self, table: Table, title: str, shows_best: bool = False) -> list[Block]:
        learnt, model = self.learnt, self.learnt.model
        has_exact = len(table.columns) > len(("state", "action", "q"))
        if not has_exact and len(model.actions) <= MOST_Q_COLUMNS:
            best = [c for c in learnt.by_state().columns if shows_best and c.name == "action"]
            return self._by_state(state_table(model, *q_columns(model, table["q"]), *best), title)
        if shows_best:
            table = table.plus(Words("", np.where(learnt.tied, "best", "")))
            table = table.led_by("state", "action", "q", "")
        tried = learnt.tried if model is learnt.watched else None
        return self.view.shortened(table.titled(title), MOST_ROWS, "row", tried)

    def _comparison(self) -> Iterator[str]:
        learnt, truth = self.learnt, self.learnt.truth
        short = Numerals(self.view.digits, exact=False).short
        if learnt.simulated and self.method.learns_q:
            mean = fixed(learnt.simulated.totals.mean(), self.view.digits)
            paid = "cost" if self.model.minimise else "reward"
            yield f"During learning, the mean total {paid} of an episode was {mean}."
        if truth is None:
            return
        met, noun = (learnt.tried, "Q") if self.method.learns_q else (learnt.visited, "values")
        whole = len(met) if self.method.learns_q else np.count_nonzero(~self.model.terminal)
        among = counted(int(whole), "state-action pair" if self.method.learns_q else "state")
        if not np.isnan(truth.error):
            yield (
                f"The episodes reached {np.count_nonzero(met):,} of the {among}. For those, the "
                f"typical (root mean square) gap between the learnt and the exact {noun} is "
                f"{short(truth.error)}."
            )
        if truth.greedy_from_start is not None:
            ours, best = short(truth.greedy_from_start), short(truth.best_from_start)
            if np.isinf(truth.greedy_from_start):
                ours += ", since the episode may then never end"
            yield (
                f"From the start, always taking the best action learnt has an expected return of "
                f"{ours}. The optimal policy's is {best}."
            )
        if self.method in (Method.SARSA, Method.EXPECTED_SARSA) and not self.model.is_chain:
            yield (
                "SARSA learns the Q of the policy that it follows, random actions included, so "
                "its Q need not approach the exact Q of the optimal policy."
            )
