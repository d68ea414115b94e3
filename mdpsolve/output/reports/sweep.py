"""The report of sweep-r."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Number
from mdpsolve.errors import listing
from mdpsolve.model.model import Model
from mdpsolve.output.document import Block, Boards, Paragraph, Table
from mdpsolve.output.numerals import Numerals, data, datum, fixed, plural
from mdpsolve.output.reports import pictures
from mdpsolve.output.reports.report import MOST_PRINTED, Report, View
from mdpsolve.output.reports.solution_data import Namer
from mdpsolve.output.writers import records
from mdpsolve.results import Interval, Point, Sweep, action_numbers, watched_states

MOST_BOARDS = 24
MOST_CHANGES = 12
# Up to this many points, each is shown with all its values.
FEW_POINTS = 6


def changed_states(before: Ints | None, after: Ints | None) -> Ints:
    if before is None or after is None or len(before) != len(after):
        return np.zeros(0, dtype=np.int64)
    return np.flatnonzero(before != after)


def symbol(sweep: Sweep) -> str:
    return "r" if sweep.parameter == "step_reward" else sweep.parameter


class SweepReport(Report):
    def __init__(self, sweep: Sweep, view: View) -> None:
        self.sweep, self.model, self.view = sweep, sweep.model, view
        self.numerals = Numerals(view.digits, self.model.exact)

    def number(self, value: Number) -> Any:
        return datum(value, self.model.exact)

    def plot(self, path: str) -> bytes:
        from mdpsolve.output.plots.figures import render

        return render(self.sweep, path, self.view.digits)

    def notes(self) -> list[str]:
        if not self.sweep.numerical:
            return []
        return [
            f"Values are not linear in {self.sweep.parameter}, so the search was numerical: "
            "200 samples, "
            "with each change refined to 1e-9. A policy that holds only between two samples "
            "may be missed."
        ]

    def data(self) -> dict[str, Any]:
        sweep, namer = self.sweep, cache(Namer)
        found: dict[str, Any] = {"parameter": sweep.parameter}
        if sweep.points:
            found["points"] = [
                {
                    "r": self.number(point.at),
                    "iterations": point.iterations,
                    "values": namer(point.model).values(point.values),
                    "policy": namer(point.model).policy(point.choice),
                    "error_bound": point.error_bound,
                }
                for point in sweep.points
            ]
            return found
        intervals, states = [], self.model.states
        for before, each in zip([None, *sweep.intervals], sweep.intervals, strict=False):
            entry = {"from": self.number(each.low), "to": self.number(each.high)}
            if each.choice is None:
                entry["unbounded"] = True
            else:
                entry["policy"] = namer(self.model).policy(each.choice)
                entry["changed"] = [
                    states[s] for s in changed_states(before and before.choice, each.choice)
                ]
                if each.doomed is not None and each.doomed.any():
                    entry["infinite_loss"] = [states[s] for s in np.flatnonzero(each.doomed)]
            intervals.append(entry)
        return found | {"intervals": intervals, "numerical": sweep.numerical, "notes": self.notes()}

    def records(self) -> Iterator[Sequence[Any]]:
        @cache
        def names(model: Model) -> tuple[list[str], list[str]]:
            return list(map(records.cell, model.states)), [*map(records.cell, model.actions), ""]

        if self.sweep.points:
            yield ["r", "iterations", "state", "value", "action"]
        else:
            yield ["from", "to", "state", "action"]
        for point in self.sweep.points:
            (states, actions), at = names(point.model), str(self.number(point.at))
            chosen = action_numbers(point.model, point.choice).tolist()
            for state, value, action in zip(
                states, data(point.values, self.model.exact), chosen, strict=True
            ):
                yield at, point.iterations, state, value, actions[action]
        for each in self.sweep.intervals:
            ends, (states, actions) = (
                (self.number(each.low), self.number(each.high)),
                names(self.model),
            )
            if each.choice is None:
                yield *ends, "", "unbounded"
                continue
            for state, action in zip(
                states, action_numbers(self.model, each.choice).tolist(), strict=True
            ):
                if action >= 0:
                    yield *ends, state, actions[action]

    def document(self) -> list[Block]:
        body = self._points() if self.sweep.points else self._intervals()
        notes = [Paragraph(note, "note") for note in self.notes()]
        return [pictures.summary(self.model), *body, *notes, *pictures.legend(self.model)]

    def _changes(self, model: Model, before: Ints | None, after: Ints) -> str:
        if before is None:
            return ""
        states = changed_states(before, after)
        most = len(states) if self.view.in_full else MOST_CHANGES
        told = [
            f"{model.states[s]}: {model.action_name(before[s])} to {model.action_name(after[s])}"
            for s in states[:most]
        ]
        return listing(told, most, len(states))

    def _policy_table(self, title: str, choice: Ints) -> list[Block]:
        model = self.model
        if model.state_count > MOST_PRINTED and not self.view.in_full:
            return [
                Paragraph(
                    "There are too many states to print the policies; -o FILE keeps them all."
                )
            ]
        rows = [
            [model.states[s], model.action_name(choice[s])] for s in np.flatnonzero(choice >= 0)
        ]
        return [Table(title, ["state", "action"], rows, "ll")]

    def _intervals(self) -> list[Block]:
        sweep, model, name = self.sweep, self.model, symbol(self.sweep)
        ends = [*(each.low for each in sweep.intervals), sweep.intervals[-1].high]
        digits = next(
            (
                d
                for d in range(self.view.digits, 13)
                if len({fixed(end, d) for end in ends}) == len(ends)
            ),
            13,
        )
        texts = [
            str(end) if model.exact else fixed(end, max(digits, self.view.digits)) for end in ends
        ]
        rows: list[list[str]] = []
        boards, previous = [], None
        for each, low, high in zip(sweep.intervals, texts, texts[1:], strict=False):
            rows.append([low, high, self._describe(each, previous, not rows)])
            if (
                (choice := each.choice) is not None
                and pictures.has_board(model)
                and model.state_count <= MOST_PRINTED
            ):
                signs = [
                    pictures.best_actions(model, state, choice)
                    for state in range(model.state_count)
                ]
                changed = changed_states(previous, choice)
                boards.append(
                    pictures.policy_board(model, f"{low} to {high}", signs.__getitem__, changed)
                )
            previous = each.choice
        title = f"The optimal policy as {name} rises" + (
            " (r is the step reward)" if name != sweep.parameter else ""
        )
        blocks: list[Block] = [
            Table(title, ["from", "to", "what changes at the start of the interval"], rows, "rrl")
        ]
        first = next((each.choice for each in sweep.intervals if each.choice is not None), None)
        if boards:
            blocks.append(
                Boards(boards if self.view.in_full or len(boards) <= MOST_BOARDS else boards[:1])
            )
        elif first is not None:
            blocks += self._policy_table("The first policy", first)
        text = f"{plural(len(rows) - 1, 'change')}." + (
            "" if sweep.numerical else " The thresholds are computed, not sampled."
        )
        return [*blocks, Paragraph(text + " There is none outside this range." * sweep.complete)]

    def _describe(self, interval: Interval, previous: Ints | None, is_first: bool) -> str:
        model = self.model
        if interval.choice is None:
            return (
                f"unbounded: going on for ever {'saves' if model.minimise else 'earns'} "
                "without limit"
            )
        text = "(the first policy)" if is_first else self._changes(model, previous, interval.choice)
        if interval.doomed is not None and interval.doomed.any():
            text += (
                f"{'; ' * bool(text)}U = {-model.sign * np.inf:+} at "
                f"{model.name_states(interval.doomed, 3)}"
            )
        return text or "the values are finite from here"

    def _points(self) -> list[Block]:
        points, name = self.sweep.points, symbol(self.sweep)
        if len(points) <= FEW_POINTS and all(
            point.model.state_count <= MOST_PRINTED for point in points
        ):
            return [self._point(point) for point in points]
        watched = self.model.states[watched_states(self.model)[0]]
        rows, previous = [], None
        for point in points:
            state = point.model.states.find(watched)
            same_shape = previous is not None and np.array_equal(
                previous.model.first_pair, point.model.first_pair
            )
            changes = (
                self._changes(point.model, previous.choice, point.choice)
                if previous and same_shape
                else ""
            )
            value = (
                "-"
                if state is None
                else self.numerals.for_table(point.values[state : state + 1])(point.values[state])
            )
            rows.append([self._label(point), str(point.iterations), value, changes])
            previous = point
        header = [name, "iterations", f"U({watched.strip('()')})", "changes of policy"]
        return [
            Table("", header, rows, "rrrl"),
            Paragraph("For every state's value and action, add --format csv or json."),
        ]

    def _label(self, point: Point) -> str:
        return str(point.at) if self.model.exact else f"{point.at:.12g}"

    def _point(self, point: Point) -> Block:
        model = point.model
        title = (
            f"{symbol(self.sweep)} = {self._label(point)}: {plural(point.iterations, 'iteration')}"
        )
        signs = [
            pictures.best_actions(model, state, point.choice) for state in range(model.state_count)
        ]
        if pictures.has_board(model):
            values = pictures.value_board(model, title, point.values, self.numerals)
            return Boards([values, pictures.policy_board(model, "Policy", signs.__getitem__)])
        text = self.numerals.for_table(point.values)
        rows = [
            [state, text(value), sign or "-"]
            for state, value, sign in zip(model.states, point.values, signs, strict=True)
        ]
        return Table(title, ["state", "U", "action"], rows, "lrl")
