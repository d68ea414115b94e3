"""What a sweep returns: intervals of one policy, or a solution at each of some points."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.policy_rule.wording import FEW, in_words
from mdpsolve.arrays import Bools, Ints, Number, Numbers
from mdpsolve.display.columns import Amounts, Column, Settings, Thresholds, Words
from mdpsolve.display.document import Block
from mdpsolve.display.states import action_column, state_table
from mdpsolve.display.tables import Table
from mdpsolve.display.tabulated import NOTEBOOK, Tabulated, for_a_frame, for_a_notebook
from mdpsolve.display.view import View
from mdpsolve.errors import counted
from mdpsolve.model.columns import unused_heading
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.results import watched_states


class Interval(NamedTuple):
    """A range of the parameter with one optimal policy."""

    low: Number
    high: Number
    # A row of pairs for each step of the horizon, from the first step on, or one row if there is
    # no horizon. None where the values are unbounded.
    stages: Ints | None
    doomed: Bools | None = None  # states that lose without end whatever is done

    @property
    def choice(self) -> Ints | None:
        """The pair to take now in each state, or -1 at a terminal."""
        return None if self.stages is None else self.stages[0]


class Change(NamedTuple):
    """The states of one stage whose action differs from that of the interval before."""

    step: int  # from 0
    states: Ints


class Point(NamedTuple):
    at: Number
    iterations: int
    model: Model
    values: Numbers
    choice: Ints
    error_bound: float | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sweep(Tabulated):
    """What both kinds have. Either `intervals` or `points` is empty."""

    model: Model
    parameter: str
    average: bool = False  # whether the policies are the best for the long-run average
    intervals: Sequence[Interval] = ()
    points: Sequence[Point] = ()
    notes: Sequence[str] = ()

    @property
    def thresholds(self) -> list[Number]:
        """Where the optimal policy changes."""
        return [interval.low for interval in self.intervals[1:]]

    @property
    def symbol(self) -> str:
        return "r" if self.parameter == "step_reward" else self.parameter

    @abstractmethod
    def summary(self, view: View) -> Table:
        """A row for each interval or point. A policy is put into words only if its row is shown."""

    def overview(self) -> list[Block]:
        return for_a_notebook(self.model, self.summary(NOTEBOOK), self.notes)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IntervalSweep(Sweep):
    sampled: bool = False  # if so, a narrow interval may be missing
    open_below: bool = False  # whether the first interval goes on for ever
    open_above: bool = False  # and the last

    @property
    def complete(self) -> bool:
        return self.open_below and self.open_above

    def with_changes(self) -> Iterator[tuple[Interval, list[Change]]]:
        return ((each, self._changes(index)) for index, each in enumerate(self.intervals))

    def _changes(self, index: int) -> list[Change]:
        before, stages = self.intervals[index - 1].stages, self.intervals[index].stages
        if not index or before is None or stages is None:
            return []
        steps = np.flatnonzero((differs := before != stages).any(axis=1)).tolist()
        return [Change(step, np.flatnonzero(differs[step])) for step in steps]

    def table(self, interval: Interval, step: int = 0) -> Table:
        """The policy of an interval, at one step of any horizon."""
        model, stages = self.model, interval.stages
        columns: list[Column] = [
            Amounts.repeating("from", interval.low, model.exact),
            Amounts.repeating("to", interval.high, model.exact),
        ]
        if model.horizon:
            columns.append(Column.repeating("steps_left", model.horizon - step))
        actions = action_column(model, None if stages is None else stages[step])
        return state_table(model, *columns, actions)

    def frame_tables(self) -> Iterator[Table]:
        for interval in self.intervals:
            for step in range(self.model.horizon or 1):
                yield for_a_frame(self.model, self.table(interval, step))

    def summary(self, view: View) -> Table:
        ends = [self.intervals[0].low, *(each.high for each in self.intervals)]
        cells = np.array(ends, dtype=object if self.model.exact else float)
        rows = np.arange(len(self.intervals))
        policies = Words("policy", Names(len(rows), lambda row: self._in_words(row, view)))
        return Table([Thresholds("from", cells, rows), Thresholds("to", cells, rows + 1), policies])

    def _in_words(self, index: int, view: View) -> str:
        model, (_, _, stages, doomed) = self.model, self.intervals[index]
        if stages is None:
            verb = "saves" if model.minimise else "earns"
            return f"unbounded: going on for ever {verb} without limit"
        before = self.intervals[index - 1].stages if index else None
        steps = [0] if before is None else [each.step for each in self._changes(index)]
        parts = []
        for step in steps if view.in_full else steps[:FEW]:
            if before is None:
                text = in_words(model, stages[step])
            else:
                text = in_words(model, stages[step], before[step], view.in_full)
            left = counted(len(stages) - step, "step")
            parts.append(f"with {left} left, {text}" if model.horizon else text)
        if len(parts) < len(steps):
            parts.append(f"and changes at {counted(len(steps) - len(parts), 'later step')}")
        if doomed is not None and doomed.any():
            states = model.name_states(doomed, FEW)
            parts.append(f"{model.notation} = {-model.sign * np.inf:+} at {states}")
        return "; ".join(parts)

    def __repr__(self) -> str:
        return f"<Sweep of {self.parameter}: thresholds {self.thresholds}>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PointSweep(Sweep):
    def table(self, point: Point, name: str = "r") -> Table:
        """The solution at a point. `name` heads the column of the parameter."""
        model = point.model
        values = Amounts("value", point.values, key="values", heading=model.notation)
        return state_table(
            model,
            Amounts.repeating(name, point.at, model.exact),
            Column.repeating("iterations", point.iterations),
            Amounts("gain", point.values) if self.average else values,
            action_column(model, point.choice),
        )

    def frame_tables(self) -> Iterator[Table]:
        name = unused_heading(self.symbol, ("state", "action", "value", "gain", "iterations"))
        return (for_a_frame(each.model, self.table(each, name)) for each in self.points)

    def has_new_policy(self, index: int) -> bool:
        before = self._choice_before(index)
        return before is None or not np.array_equal(before, self.points[index].choice)

    def _choice_before(self, index: int) -> Ints | None:
        """None where the point before has other states or actions."""
        before, point = self.points[index - 1], self.points[index]
        is_alike = index and np.array_equal(before.model.first_pair, point.model.first_pair)
        return before.choice if is_alike else None

    def summary(self, view: View) -> Table:
        def policy(index: int) -> str:
            point, before = self.points[index], self._choice_before(index)
            in_full = view.in_full and before is not None
            is_new = self.has_new_policy(index)
            return in_words(point.model, point.choice, before, in_full) if is_new else ""

        watched = self.model.states[watched_states(self.model)[0]]
        rows = []
        for point in self.points:
            state = point.model.states.find(watched)
            rows.append(
                (point.at, point.iterations, None if state is None else point.values[state])
            )
        quantity = f"{'gain' if self.average else self.model.notation}({watched.strip('()')})"
        columns = [Settings(view.letter(self.symbol)), Column("iterations"), Amounts(quantity)]
        policies = Words("policy, where it changes", Names(len(rows), policy))
        return Table.of_rows(columns, rows, self.model.exact).plus(policies)

    def __repr__(self) -> str:
        return f"<Sweep of {self.parameter}: {len(self.points)} points>"
