"""The report of the intervals that sweep-r finds."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mdpsolve.analysis.sensitivity.results import Change, Interval, IntervalSweep
from mdpsolve.arrays import Ints
from mdpsolve.errors import counted, listing
from mdpsolve.model.model import Model
from mdpsolve.output import pictures
from mdpsolve.output.document import Block, Board, Boards, Image, Paragraph, Table
from mdpsolve.output.numerals import datum, fixed
from mdpsolve.output.reports.naming import Namer
from mdpsolve.output.reports.report import MOST_PRINTED, Report, View
from mdpsolve.output.writers import records
from mdpsolve.results import action_numbers

# What a screen shows. A file has room for everything.
MOST_BOARDS = 24
MOST_INTERVALS = 200
MOST_CHANGES = 12
MOST_STAGES = 3
MOST_DIGITS = 17


def changed_actions(model: Model, before: Ints, after: Ints, view: View) -> str:
    states = np.flatnonzero(before != after)
    most = len(states) if view.in_full else MOST_CHANGES
    named = [
        f"{model.states[s]}: {model.action_name(before[s])} to {model.action_name(after[s])}"
        for s in states[:most]
    ]
    return listing(named, most, len(states))


def policy_board(model: Model, title: str, choice: Ints, changed: Sequence[int] = ()) -> Board:
    def sign(state: int) -> str:
        return pictures.best_actions(model, state, choice)

    return pictures.policy_board(model, title, sign, np.array(changed, dtype=np.int64))


class IntervalsReport(Report):
    def __init__(self, sweep: IntervalSweep, view: View) -> None:
        self.sweep, self.model, self.view = sweep, sweep.model, view

    def notes(self) -> Sequence[str]:
        return self.sweep.notes

    def plot(self, path: str) -> Image:
        from mdpsolve.analysis.sensitivity.parameter_sweep import curve_of
        from mdpsolve.output.plots.sweep import plot

        return plot(self.sweep, curve_of(self.sweep), path, self.view.plot)

    def _steps_left(self, step: int) -> int:
        return (self.model.horizon or 0) - step

    def data(self) -> dict[str, Any]:
        sweep, namer = self.sweep, Namer(self.model)
        intervals = [self._entry(each, changes, namer) for each, changes in sweep.with_changes()]
        return {
            "parameter": sweep.parameter,
            "average": sweep.average,
            "intervals": intervals,
            "numerical": sweep.sampled,
            "notes": list(sweep.notes),
        }

    def _entry(self, interval: Interval, changes: list[Change], namer: Namer) -> dict[str, Any]:
        model = self.model
        entry: dict[str, Any] = {
            "from": datum(interval.low, model.exact),
            "to": datum(interval.high, model.exact),
        }
        if interval.stages is None:
            return entry | {"unbounded": True}
        changed = {step: [model.states[s] for s in states] for step, states in changes}
        entry["policy"] = namer.policy(interval.stages[0])
        entry["changed"] = changed.get(0, [])
        if model.horizon:
            # The first interval has every stage, and each later one those that differ.
            entry["stages"] = [
                {
                    "steps_left": self._steps_left(step),
                    "policy": namer.policy(interval.stages[step]),
                    "changed": changed.get(step, []),
                }
                for step in changed or range(model.horizon)
            ]
        if interval.doomed is not None and interval.doomed.any():
            entry["infinite_loss"] = [model.states[s] for s in np.flatnonzero(interval.doomed)]
        return entry

    def records(self) -> Iterator[Sequence[Any]]:
        model = self.model
        states = [records.cell(name) for name in model.states]
        actions = [records.cell(name) for name in model.actions]
        acting = np.flatnonzero(~model.terminal).tolist()
        header = ["from", "to", "state", "action"]
        yield [*header, "steps_left"] if model.horizon else header
        for each, changes in self.sweep.with_changes():
            ends = datum(each.low, model.exact), datum(each.high, model.exact)
            if each.stages is None:
                yield *ends, "", "unbounded"
                continue
            steps = (
                {0, *(change.step for change in changes)} if changes else range(len(each.stages))
            )
            for step in sorted(steps):
                chosen = action_numbers(model, each.stages[step]).tolist()
                for state in acting:
                    row = [*ends, states[state], actions[chosen[state]]]
                    yield [*row, self._steps_left(step)] if model.horizon else row

    def document(self) -> list[Block]:
        sweep, ends = self.sweep, self._ends()
        closing = f"{counted(len(sweep.thresholds), 'change')}."
        if not sweep.sampled:
            closing += " The thresholds are computed, not sampled."
        if sweep.complete:
            closing += " There is none outside this range."
        elif sweep.open_below or sweep.open_above:
            closing += f" There is none {'below' if sweep.open_below else 'above'} this range."
        return [
            pictures.summary(self.model),
            *self._table(ends),
            *self._policies(ends),
            Paragraph(closing),
            *(Paragraph(note, "note") for note in sweep.notes),
            *pictures.legend(self.model),
        ]

    def _ends(self) -> list[str]:
        """The intervals' ends, with enough digits to tell them apart."""
        ends = [each.low for each in self.sweep.intervals] + [self.sweep.intervals[-1].high]
        if self.model.exact:
            return [str(end) for end in ends]
        for digits in range(self.view.digits, max(self.view.digits, MOST_DIGITS) + 1):
            texts = [fixed(end, digits) for end in ends]
            if len(set(texts)) == len(texts):
                break
        return texts

    def _table(self, ends: list[str]) -> list[Block]:
        sweep = self.sweep
        rows: list[list[str]] = []
        before = None
        for index, (each, changes) in enumerate(sweep.with_changes()):
            if index == MOST_INTERVALS and not self.view.in_full:
                break
            rows.append([ends[index], ends[index + 1], self._describe(before, each, changes)])
            before = each
        best = "policy with the best gain" if sweep.average else "optimal policy"
        title = f"The {best} as {sweep.symbol} rises"
        if sweep.symbol != sweep.parameter:
            title += " (r is the step reward)"
        header = ["from", "to", "what changes at the start of the interval"]
        blocks: list[Block] = [Table(title, header, rows, "rrl")]
        if rest := len(sweep.intervals) - len(rows):
            blocks.append(
                Paragraph(f"And {rest:,} more, up to {ends[-1]}; -o FILE keeps them all.")
            )
        return blocks

    def _describe(self, before: Interval | None, interval: Interval, changes: list[Change]) -> str:
        model = self.model
        if interval.stages is None:
            verb = "saves" if model.minimise else "earns"
            return f"unbounded: going on for ever {verb} without limit"
        parts = []
        if before is None:
            parts.append("(the first policy)")
        elif before.stages is None:
            parts.append("the values are bounded from here")
        else:
            most = len(changes) if self.view.in_full else MOST_STAGES
            for step, _ in changes[:most]:
                text = changed_actions(model, before.stages[step], interval.stages[step], self.view)
                if model.horizon:
                    text = f"with {counted(self._steps_left(step), 'step')} left, {text}"
                parts.append(text)
            if len(changes) > most:
                parts.append(f"and at {counted(len(changes) - most, 'more stage')}")
        if interval.doomed is not None and interval.doomed.any():
            states = model.name_states(interval.doomed, 3)
            parts.append(f"{model.notation} = {-model.sign * np.inf:+} at {states}")
        return "; ".join(parts)

    def _policies(self, ends: list[str]) -> list[Block]:
        """A board for each interval where that fits, or else the first policy."""
        model, in_full = self.model, self.view.in_full
        bounded = [each.choice for each in self.sweep.intervals if each.choice is not None]
        if not bounded:
            return []
        if pictures.has_board(model) and model.state_count <= MOST_PRINTED:
            boards = self._boards(ends, most=len(bounded) if in_full else MOST_BOARDS)
            return [Paragraph("At the first step:"), boards] if model.horizon else [boards]
        if model.state_count > MOST_PRINTED and not in_full:
            text = "There are too many states to print the policies; -o FILE keeps them all."
            return [Paragraph(text)]
        rows = [
            [model.states[state], model.action_name(bounded[0][state])]
            for state in np.flatnonzero(~model.terminal)
        ]
        title = "The first policy, at the first step" if model.horizon else "The first policy"
        return [Table(title, ["state", "action"], rows, "ll")]

    def _boards(self, ends: list[str], most: int) -> Boards:
        """One for each run of intervals in which the first step stays the same."""
        runs = []
        for index, (each, changes) in enumerate(self.sweep.with_changes()):
            if not changes or changes[0].step == 0:
                runs.append((index, each.choice, changes[0].states.tolist() if changes else []))
        stops = [index for index, _, _ in runs[1:]] + [len(ends) - 1]
        drawn = [
            (f"{ends[start]} to {ends[stop]}", choice, changed)
            for (start, choice, changed), stop in zip(runs, stops, strict=True)
            if choice is not None
        ]
        if len(drawn) > most:
            drawn = drawn[:1]
        return Boards([policy_board(self.model, *each) for each in drawn])
