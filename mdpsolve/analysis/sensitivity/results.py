"""What a sweep returns: intervals of one policy, or a solution at each of some points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, Number, Numbers
from mdpsolve.model.model import Model

if TYPE_CHECKING:
    from pandas import DataFrame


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
class Sweep:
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

    def to_frame(self) -> "DataFrame":
        """A row for each state, at each point or in each interval. Needs pandas."""
        from mdpsolve.output.frames import sweep_frame

        return sweep_frame(self)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IntervalSweep(Sweep):
    sampled: bool = False  # if so, a narrow interval may be missing
    open_below: bool = False  # whether the first interval goes on for ever
    open_above: bool = False  # and the last

    @property
    def complete(self) -> bool:
        return self.open_below and self.open_above

    def with_changes(self) -> Iterator[tuple[Interval, list[Change]]]:
        before = None
        for interval in self.intervals:
            changes: list[Change] = []
            if before is not None and interval.stages is not None:
                differs = before != interval.stages
                for step in np.flatnonzero(differs.any(axis=1)).tolist():
                    changes.append(Change(step, np.flatnonzero(differs[step])))
            yield interval, changes
            before = interval.stages

    def __repr__(self) -> str:
        return f"<Sweep of {self.parameter}: thresholds {self.thresholds}>"

    def _repr_html_(self) -> str:
        from mdpsolve.output.notebook import intervals_table

        return intervals_table(self)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PointSweep(Sweep):
    def __repr__(self) -> str:
        return f"<Sweep of {self.parameter}: {len(self.points)} points>"

    def _repr_html_(self) -> str:
        from mdpsolve.output.notebook import points_table

        return points_table(self)
