"""The report of vi, pi, evaluate and solve."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import Numbers, is_finite, pick
from mdpsolve.errors import listing
from mdpsolve.model.layout import Variables
from mdpsolve.output.document import Bars, Block, Board, Boards, Paragraph, Table
from mdpsolve.output.numerals import Numerals, bound, plural
from mdpsolve.output.reports import pictures
from mdpsolve.output.reports.report import MOST_PRINTED, Report, View
from mdpsolve.results import Cycle, Iterate, Result, action_numbers, watched_states

MOST_Q_COLUMNS = 12
MOST_STAGES = 12


class Panel(NamedTuple):
    """Something known for each state: a board of its own, or a column of the one table."""

    title: str
    heading: str
    content: Numbers | Callable[[int], str]


class SolutionReport(Report):
    def __init__(self, result: Result, view: View) -> None:
        self.result, self.model, self.view = result, result.model, view
        self.numerals = Numerals(view.digits, self.model.exact)

    def data(self) -> dict[str, Any]:
        from mdpsolve.output.reports.solution_data import as_data

        return as_data(self.result, self.view.q)

    def records(self) -> Iterable[Sequence[Any]]:
        from mdpsolve.output.reports.solution_data import as_records

        return as_records(self.result, self.view.q)

    def arrays(self) -> dict[str, Any]:
        from mdpsolve.output.reports.solution_data import as_arrays

        return as_arrays(self.result, self.view.q)

    def plot(self, path: str) -> bytes:
        from mdpsolve.output.plots.figures import render

        return render(self.result, path, self.view.digits)

    def notes(self) -> list[str]:
        result = self.result
        notes = [*result.notes, *map(self._cycle, result.cycles)]
        if (
            result.cycles
            and result.model.terminal.sum() == 0
            or any(c.value * self.model.sign > 0 for c in result.cycles)
        ):
            notes.append(
                "For the long-run reward per step, use `mdpsolve solve --average`; or lower gamma."
            )
        return notes

    def document(self) -> list[Block]:
        result, model = self.result, self.model
        blocks: list[Block] = [pictures.summary(model)]
        if model.state_count > MOST_PRINTED and not self.view.in_full:
            blocks += self._digest()
        else:
            groups = self._stages() if result.stages else [*self._trace(), self._final()]
            blocks += self._arranged([group for group in groups if group])
            blocks += self._chart() + (self._q_table() if self.view.q else [])
        blocks += [Paragraph(text) for text in self._conclusion()]
        blocks += [Paragraph(note, "note") for note in self.notes()]
        return blocks + (pictures.legend(model) if model.state_count <= MOST_PRINTED else [])

    def _actions(self, each: Iterate) -> Callable[[int], str] | None:
        if each.evaluated:
            return pictures.describe_policy(self.model, each.evaluated, arrows=True)
        if (choice := each.choice) is None:
            return None
        return lambda state: pictures.best_actions(self.model, state, choice, each.tied)

    def _trace(self) -> list[list[Panel]]:
        trace = [each for each in self.result.trace if each.k != self.result.k]
        rounds = [
            [
                Panel(f"Round {each.k}: policy", f"policy {each.k}", actions),
                Panel("its values", f"U {each.k}", each.values),
            ]
            for each in trace
            if each.evaluated and (actions := self._actions(each))
        ]
        return rounds or [[Panel(f"U_{each.k}", f"U_{each.k}", each.values) for each in trace]]

    def _final(self) -> list[Panel]:
        result = self.result
        panels = [Panel("Values" if result.evaluated else "Utilities", "U", result.values)]
        if result.k is not None:
            panels = [Panel(f"U_{result.k}", f"U_{result.k}", result.values)]
        if result.bias is not None:
            panels = [Panel("Gain", "gain", result.values), Panel("Bias", "bias", result.bias)]
        tied = result.ties() if result.ties else None
        if actions := self._actions(
            Iterate(0, result.values, None, result.choice, tied, result.evaluated)
        ):
            title = (
                "Policy"
                if result.k is None or result.evaluated
                else f"Actions that gave U_{result.k}"
            )
            layout = self.model.layout
            panels.append(
                Panel(title, layout.action if isinstance(layout, Variables) else "action", actions)
            )
        return panels

    def _stages(self) -> list[list[Panel]]:
        """Every stage's policy. Of many stages, those that repeat the one before are merged."""
        stages = list(self.result.stages)

        def policy(stage: Iterate) -> object:
            if len(stages) <= MOST_STAGES:
                return stage.k
            return id(stage.evaluated) if stage.choice is None else stage.choice.tobytes()

        groups = []
        for _, same in groupby(stages, policy):
            first, *rest = same
            left = f"{first.k}-{rest[-1].k}" if rest else str(first.k)
            steps = f"{left} steps left" if rest else f"{plural(first.k, 'step')} left"
            group = [Panel(f"U_{first.k}", f"U_{first.k}", first.values)]
            if actions := self._actions(first):
                group.append(Panel(f"Policy, {steps}", f"{left} left", actions))
            groups.append(group)
        return groups

    def _arranged(self, groups: list[list[Panel]]) -> list[Block]:
        model = self.model
        if pictures.has_board(model):
            return [Boards([self._board(panel) for panel in group]) for group in groups]
        panels = [panel for group in groups for panel in group]
        columns = [self._column(panel, range(model.state_count)) for panel in panels]
        numbered = isinstance(model.layout, Variables)
        heading = ",".join(model.layout.ranges) if isinstance(model.layout, Variables) else "state"
        align = "lr"[numbered] + "".join(
            "l" if callable(panel.content) else "r" for panel in panels
        )
        rows = [list(row) for row in zip(model.states, *columns, strict=True)]
        return [Table("", [heading, *(panel.heading for panel in panels)], rows, align)]

    def _board(self, panel: Panel) -> Board:
        if callable(panel.content):
            return pictures.policy_board(self.model, panel.title, panel.content)
        return pictures.value_board(self.model, panel.title, panel.content, self.numerals)

    def _column(self, panel: Panel, states: Iterable[int]) -> list[str]:
        if callable(content := panel.content):
            return [content(state) or "-" for state in states]
        text = self.numerals.for_table(content)
        return [text(content[state]) for state in states]

    def _chart(self) -> list[Block]:
        model, layout, choice = self.model, self.model.layout, self.result.choice
        if (
            not isinstance(layout, Variables)
            or len(layout.ranges) > 1
            or choice is None
            or model.state_count < 10
        ):
            return []
        if not pictures.has_numeric_actions(model):
            return []
        heights = pick(
            np.array([int(name) for name in model.actions]), action_numbers(model, choice)
        )
        ((name, positions),) = layout.ranges.items()
        return [Bars(f"{layout.action} against {name}", positions, heights.tolist())]

    def _q_table(self) -> list[Block]:
        model, q, k = self.model, self.result.q, self.result.k
        text = self.numerals.for_table(q)
        title = f"Q_{k - 1}, from which U_{k} came" if k else "Q"
        if len(model.actions) > MOST_Q_COLUMNS:
            rows = [
                [model.states[model.pair_state[p]], model.action_name(p), text(q[p])]
                for p in range(len(q))
            ]
            return [Table(title, ["state", "action", "Q"], rows, "llr")]
        rows = []
        for state in np.flatnonzero(~model.terminal):
            known = {model.action[pair]: text(q[pair]) for pair in model.pairs(state)}
            rows.append(
                [model.states[state], *(known.get(a, "-") for a in range(len(model.actions)))]
            )
        return [Table(title, ["state", *model.actions], rows, "l" + "r" * len(model.actions))]

    def _digest(self) -> list[Block]:
        result, model = self.result, self.model
        states, text = watched_states(model).tolist(), self.numerals.for_table(result.values)
        actions = self._actions(
            Iterate(0, result.values, None, result.choice, None, result.evaluated)
        )
        rows = [
            [model.states[s], text(result.values[s]), actions(s) if actions else ""] for s in states
        ]
        finite = result.values[is_finite(result.values)]
        spread = (
            f" Finite values run from {text(finite.min())} to {text(finite.max())}."
            if len(finite)
            else ""
        )
        pointer = (
            f"{model.state_count:,} states are too many to print.{spread} To keep them all, "
            "add -o with a file such as result.csv, result.json or result.npz."
        )
        return [
            Table("A few of the states", ["state", "U", "action"], rows, "lrl"),
            Paragraph(pointer),
        ]

    def _conclusion(self) -> list[str]:
        result, model = self.result, self.model
        how = result.method[0].upper() + result.method[1:]
        if result.evaluated:
            how = (
                f"The policy {result.evaluated.name}, by "
                f"{result.method.replace('policy evaluation by ', '')}"
            )
        if result.stop and result.iterations:
            how += f": {plural(result.iterations, 'iteration')} (stop rule: {result.stop})"
        elif result.stop:
            how += f": {result.stop}"
        lines, error = [how + "."], result.error_bound
        if result.bias is not None:
            lines.append("Gain is the long-run mean per step, so gamma plays no part.")
        if result.k is not None and error is not None:
            distance = "infinitely far from" if error == np.inf else f"within {bound(error)} of"
            lines.append(f"This is U_{result.k}, not the limit: it is {distance} the true values.")
        elif error is not None:
            what = (
                "gain"
                if result.bias is not None
                else "finite values"
                if result.cycles
                else "values"
            )
            lines.append(
                f"Error in the {what}: " + (f"at most {bound(error)}." if error else "none.")
            )
        if (
            model.state_count <= MOST_PRINTED
            and result.ties
            and result.ties().sum() > np.count_nonzero(~model.terminal)
        ):
            lines.append("Where actions tie, all are shown, and the first is the policy's.")
        return lines

    def _cycle(self, cycle: Cycle) -> str:
        model = self.model
        infinite = self.result.values == cycle.value
        steps = [
            f"{model.states[model.pair_state[p]]} ({model.action_name(p)})" for p in cycle.pairs[:6]
        ]
        what = "cost" if model.minimise else "reward"
        mean = (
            ""
            if cycle.mean_reward is None
            else f", at a mean {what} of {self.numerals.short(cycle.mean_reward)} a step"
        )
        fate = (
            "can go on"
            if cycle.value * model.sign > 0 and not self.result.evaluated
            else "may have to go on"
        )
        return (
            f"U = {cycle.value:+} at {model.name_states(infinite, 6)}: the agent {fate} "
            "for ever in "
            f"the cycle {listing(steps, 6, len(cycle.pairs))}{mean}."
        )
