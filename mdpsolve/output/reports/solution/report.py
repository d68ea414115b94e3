"""The report of vi, pi, evaluate and solve."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers, is_finite, pick
from mdpsolve.display import pictures
from mdpsolve.display.columns import Amounts, Column
from mdpsolve.display.document import Bars, Block, Image, Paragraph
from mdpsolve.display.states import (
    MOST_Q_COLUMNS,
    Chosen,
    action_column,
    pair_table,
    q_columns,
    state_table,
)
from mdpsolve.display.tables import Table
from mdpsolve.display.view import MOST_PRINTED, MOST_ROWS, View
from mdpsolve.errors import counted
from mdpsolve.model.columns import action_columns, is_numeric, state_columns
from mdpsolve.model.model import Model
from mdpsolve.model.terminals import EXIT
from mdpsolve.output.reports.report import Report
from mdpsolve.output.reports.solution import data, sentences
from mdpsolve.results import Approximation, Iterate, Result, Stop, action_numbers

FEWEST_BARS = 10
MOST_ROWS_BESIDE_A_RULE = 150
LONGEST_BOARD_SIDE = 100
MOST_Q_ROWS = 500
SAMPLED_STATES = 11
SAMPLED_ACTIONS = 5
# The rules of later stages stop once there are this many lines.
MOST_RULE_LINES = 30
# Of more stages than this, those that repeat a policy are merged.
SEPARATE_STAGES = 12
# Rounds and stages that nobody asked for stop at this many, or at this many values in all.
MOST_UNASKED = 20
MOST_UNASKED_VALUES = 2_300


def room_for(model: Model) -> int:
    """How many rounds or stages are shown unasked."""
    return min(max(MOST_UNASKED_VALUES // model.state_count, 1), MOST_UNASKED)


def fits_the_screen(model: Model, most_rows: int = MOST_ROWS) -> bool:
    """Whether every state is printed unasked."""
    if model.state_count > MOST_PRINTED:
        return False
    if pictures.has_board(model) and max(pictures.state_grid(model)[0].shape) <= LONGEST_BOARD_SIDE:
        return True
    return model.state_count <= most_rows


class SolutionReport(Report):
    """`asked` says that the user chose the trace: then just that is shown, each with its Q."""

    def __init__(self, result: Result, view: View, asked: bool = False) -> None:
        super().__init__(result.model, view, result.notes)
        self.result, self.asked, self.is_average = result, asked, result.bias is not None
        self.by_rounds = bool(result.history and result.history.by_rounds)

    def data(self) -> dict[str, Any]:
        return data.as_data(self.result, self.view.q)

    def records(self) -> Iterable[Table]:
        return data.as_records(self.result, self.view.q)

    def arrays(self) -> dict[str, Any]:
        return data.as_arrays(self.result, self.view.q)

    def plot(self, path: str) -> Image:
        from mdpsolve.output.plots.solution import plot

        return plot(self.result, path, self.view.plot, self.view.digits, self.view.q)

    def cautions(self) -> list[str]:
        return list(sentences.on_infinite_values(self.result, self.view))

    def body(self) -> Iterator[Block]:
        result, model, view = self.result, self.model, self.view
        rule = self._rule()
        whole = fits_the_screen(model, MOST_ROWS_BESIDE_A_RULE if rule else MOST_ROWS)
        whole = whole or view.in_full or (self.asked and model.state_count <= MOST_PRINTED)
        if whole:
            yield from self._stages() if result.stages else self._iterates()
        else:
            yield from self._digest()
        if view.fits(model.state_count, MOST_PRINTED):
            yield from self._chart()
        if rule:
            yield rule
        if view.q:
            yield from self._q_tables()
        yield from map(Paragraph, sentences.how_it_was_found(result, view))
        yield from map(Paragraph, sentences.accuracy(result, self.numerals))
        if whole and self._has_ties():
            yield Paragraph("Where several actions are shown, they are equally good.")
            if action_columns(model) and any(
                ".." in each for each in result.table()["action"].texts(0)
            ):
                yield Paragraph("Two dots stand for all the whole numbers in between.")
        if whole and not (model.grid or model.is_chain) and pictures.has_exits(model):
            yield Paragraph(
                f"At a terminal, {EXIT} pays the terminal's value and ends the episode."
            )
        yield from (Paragraph(each, "note") for each in self.cautions())

    def _has_ties(self) -> bool:
        if self.view.is_typeset and self._ends_with_last_round():
            return False  # the key of a round has that round's own actions
        return bool(self.result.ties().sum() > np.count_nonzero(~self.model.terminal))

    def _ends_with_last_round(self) -> bool:
        """Whether the last round shown already has the final values."""
        result, last = self.result, self.result.trace[-1] if self.result.trace else None
        if result.stop is not Stop.STABLE_POLICY or not last or last.k != result.iterations:
            return False
        if last.bias is None or result.bias is None:
            return True
        return np.allclose(last.bias.astype(float), result.bias.astype(float))

    def _iterates(self) -> Iterator[Block]:
        result = self.result
        final = result.table().shown[1:]
        if self.by_rounds:
            groups = [self._round(each) for each in result.trace]
        else:
            groups = [[c for each in result.earlier_iterates for c in self._numbered(each)]]
        if isinstance(result, Approximation):
            iterate = Iterate(result.k, result.values, actions=result.actions)
            gave = f"Actions that gave {self.model.notation}_{result.k}"
            final = self._numbered(iterate, "Policy" if result.evaluated else gave)
        elif self._ends_with_last_round():
            final, policy = [], groups[-1][0]
            if isinstance(policy, Chosen) and not self.view.is_typeset:
                groups[-1][0] = replace(policy, ties=result.ties)
        yield from self._arranged([*groups, final])
        if self.by_rounds and not all(is_finite(each.values).all() for each in result.trace):
            yield Paragraph("An infinite value means that the episode may never end from there.")
        if self._ends_with_last_round():
            yield Paragraph(f"The policy of round {result.iterations} is optimal.")
        elif self.by_rounds and not self.asked and 0 < len(groups) < (result.iterations or 0):
            later = f"the rounds after round {len(groups)}"
            yield self.view.left_out(later, "Choose rounds with --show.")

    def _numbered(self, each: Iterate, title: str = "", suffix: str = "") -> list[Column]:
        """Such as U_2. The actions come too, if they are given a title."""
        columns = []
        for column in self.result.table(each).shown[1:]:
            if column.name != "action":
                name = f"{column.label}_{each.k}"
                columns.append(replace(column, heading=name, title=name))
            elif title:
                heading = column.label + suffix
                columns.append(replace(column, heading=heading, title=title, follows=True))
        return columns

    def _round(self, each: Iterate) -> list[Column]:
        columns: list[Column] = []
        for column in self.result.table(each).led_by("state", "action").shown[1:]:
            word = "policy" if column.name == "action" else column.label
            # Short on a terminal, so that more rounds fit across it.
            heading = f"Round {each.k} {word}" if self.view.is_typeset else f"{word} {each.k}"
            title = f"Round {each.k}: {column.key or column.name}"
            columns.append(replace(column, heading=heading, title=title, follows=bool(columns)))
        return columns

    def _stages(self) -> Iterator[Block]:
        """The stages that were asked for, or else each stage at which the policy changes."""
        stages = self.result.stages
        if self.asked:
            later = [each for each in self.result.trace[::-1] if each.k != stages[0].k]
            spans = [(each, str(each.k)) for each in (stages[0], *later)]
        else:
            spans = _spans(stages, merged=len(stages) > SEPARATE_STAGES)
        shown = spans if self.asked or self.view.in_full else spans[: room_for(self.model)]
        yield from self._arranged(
            self._numbered(stage, f"Policy, {left} step{'s' * (left != '1')} left", f"_{left}")
            for stage, left in shown
        )
        if len(shown) < len(spans):
            yield self.view.left_out(f"the last {counted(spans[len(shown)][0].k, 'step')}")

    def _arranged(self, groups: Iterable[list[Column]]) -> Iterator[Block]:
        """A row of boards for each group, or one table where the states have no shape."""
        if not pictures.has_board(self.model):
            yield state_table(self.model, *(column for group in groups for column in group))
            return
        for group in filter(None, groups):
            # A gain is most often the same everywhere, and then takes a sentence.
            for gain in [column for column in group if column.name == "gain"]:
                if len(texts := set(gain.texts(self.view.digits))) == 1:
                    yield Paragraph(f"{gain.title} {texts.pop()} in every state.")
                    group.remove(gain)
            yield self.boards(state_table(self.model, *group))

    def _digest(self) -> Iterator[Block]:
        """In place of a model too large to print."""
        result, table = self.result, self.result.table()
        actions = result.choice if result.evaluated is None else result.evaluated
        table = table.without("action").plus(action_column(self.model, actions))  # with no ties
        yield table.take(self._sampled_states()).titled("A few of the states")
        if len(finite := result.values[is_finite(result.values)]):
            low, high = map(self.numerals.for_table(finite), (finite.min(), finite.max()))
            what = "finite " * (len(finite) < len(table)) + (
                "values" if result.bias is None else "gains"
            )
            extent = f"are all {low}" if low == high else f"run from {low} to {high}"
            yield Paragraph(f"The {what} {extent}.")
        remedy = "Add -o with a file such as result.csv to get them all."
        yield self.view.left_out(f"the rest of the {len(table):,} states", remedy)

    def _sampled_states(self) -> Ints:
        """The likeliest start, and an even spread of the states that act."""
        model = self.model
        acting = np.flatnonzero(~model.terminal if model.pair_count else model.terminal)
        spread = acting[np.linspace(0, len(acting) - 1, SAMPLED_STATES).astype(int)]
        start = spread[0] if model.start is None else np.argmax(model.start)
        return np.array(sorted({*spread.tolist(), int(start)}))

    def _chart(self) -> Iterator[Bars]:
        """Where the state and the action are both amounts, the policy as bars."""
        model, choice = self.model, self.result.choice
        variables = [*state_columns(model).items(), *action_columns(model).items()]
        if choice is None or model.is_chain or model.state_count < FEWEST_BARS:
            return
        if len(variables) == 2 and all(is_numeric(column) for _, column in variables):
            (across, positions), (up, amounts) = variables
            heights = pick(amounts.astype(float), action_numbers(model, choice))
            yield Bars(f"The policy: {up} against {across}", positions.tolist(), heights.tolist())

    def _rule(self) -> Table | None:
        """With a horizon, the first stages' rules, for as long as each has one."""
        result, model = self.result, self.model
        if result.choice is None or model.grid or isinstance(result, Approximation):
            return None
        if not is_finite(result.values).all():  # every action is as good as any other there
            return None
        from mdpsolve.analysis.policy_rule.finding import rule_of

        rows: list[list[str]] = []
        spans = [(stage.choice, left) for stage, left in _spans(result.stages, merged=True)]
        for choice, left in spans or [(result.choice, "")]:
            assert choice is not None
            if len(rows) >= MOST_RULE_LINES or not (rule := rule_of(model, choice)):
                break
            rows += [["" if index else left, str(clause)] for index, clause in enumerate(rule)]
        table = Table.of_text("", ["steps left", "The policy, as a rule"], rows, "rl")
        return table if result.stages else table.without("steps left")

    def _q_tables(self) -> Iterator[Block]:
        result, model, letter = self.result, self.model, self.model.notation
        tables: dict[str, Numbers] = {}

        def title(k: int) -> str:
            return f"Round {k}: Q" if self.by_rounds else f"Q_{k - 1}, from which {letter}_{k} came"

        repeats_a_round = self._ends_with_last_round() and (self.asked or self.view.is_typeset)
        if self.asked or repeats_a_round:
            tables = {title(each.k): each.q for each in result.trace if each.q is not None}
        if k := result.k if isinstance(result, Approximation) else len(result.stages):
            tables[title(k)] = result.q
        elif not repeats_a_round:
            tables["Q"] = result.q
        by_pair = len(model.actions) > MOST_Q_COLUMNS
        whole = self.view.fits(model.pair_count if by_pair else model.state_count, MOST_Q_ROWS)
        states = np.arange(model.state_count) if whole else self._sampled_states()
        for name, q in tables.items():
            if by_pair:
                pairs = np.arange(len(q)) if whole else _best_pairs(model, q, states)
                yield pair_table(model, pairs, Amounts("Q", q, pairs)).titled(name)
            else:
                table = state_table(model, *q_columns(model, Amounts("q", q)))
                yield table.take(states[~model.terminal[states]]).titled(name)
        if not whole:
            yield self.view.left_out("the rest of Q")


def _spans(stages: Sequence[Iterate], merged: bool) -> list[tuple[Iterate, str]]:
    """The first of each run of stages that share a policy, and the steps left during the run."""

    def policy(stage: Iterate) -> object:
        return stage.actions if stage.choice is None else stage.choice.tobytes()

    runs = (list(same) for _, same in groupby(stages, policy if merged else id))
    return [(run[0], f"{run[0].k}-{run[-1].k}" if run[1:] else str(run[0].k)) for run in runs]


def _best_pairs(model: Model, q: Numbers, states: Ints) -> Ints:
    def shortfall(pair: int) -> float:
        return float(f"{-model.sign * float(q[pair]):.12g}")  # rounded, so ties keep their order

    best = (sorted(model.pairs(state), key=shortfall)[:SAMPLED_ACTIONS] for state in states)
    return np.array([pair for pairs in best for pair in pairs], dtype=int)
