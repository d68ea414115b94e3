"""What the solvers return."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, Number, Numbers, pick
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy

NOTEBOOK_ROWS = 60


class Iterate(NamedTuple):
    """U_k, a round of policy iteration, or a stage with k steps left."""

    k: int
    values: Numbers
    delta: Number | None = None
    choice: Ints | None = None
    tied: Bools | None = None
    evaluated: Policy | None = None


class Cycle(NamedTuple):
    """Pairs that repeat for ever, and so make values infinite."""

    value: float
    pairs: Ints
    mean_reward: Number | None


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`values` follow `model.states`, and lie within `error_bound` of the true ones."""

    model: Model
    values: Numbers
    error_bound: float | None
    method: str
    look_ahead: Callable[[], Numbers]
    iterations: int | None = None
    stop: str = ""  # why the iterations ended
    k: int | None = None  # set where the values are the iterate U_k rather than the limit
    choice: Ints | None = None  # the policy's pair in each state, or -1
    ties: Callable[[], Bools] | None = None
    evaluated: Policy | None = None
    notes: Sequence[str] = ()
    trace: Sequence[Iterate] = ()
    deltas: Sequence[float] = ()  # the largest change in each iteration
    stages: Sequence[Iterate] = ()
    cycles: Sequence[Cycle] = ()
    bias: Numbers | None = None  # for average reward, where `values` is the gain

    @cached_property
    def q(self) -> Numbers:
        """Q for each pair; `model.pair_state` and `model.action` say which."""
        return self.look_ahead()

    @property
    def policy(self) -> Ints | None:
        """For each state an index into `model.actions`, or -1 at a terminal."""
        return None if self.choice is None else action_numbers(self.model, self.choice)

    def optimal_actions(self, state: str) -> list[str]:
        if self.ties is None:
            return []
        pairs, tied = self.model.pairs(self.model.find_state(state)), self.ties()
        return [self.model.action_name(pair) for pair in pairs if tied[pair]]

    def __getstate__(self) -> dict[str, object]:
        """Work out what is otherwise left until asked for, so that a result can be pickled."""
        ties = self.ties and partial(np.asarray, self.ties())
        return self.__dict__ | {"look_ahead": partial(np.asarray, self.q), "ties": ties}

    def __repr__(self) -> str:
        return f"<Result of {self.method}: {self.values!r}, error_bound={self.error_bound}>"

    def _repr_html_(self) -> str:
        model, choice = self.model, self.choice
        rows = (
            [name, _cell(self.values[state])]
            + (
                []
                if choice is None
                else [model.action_name(choice[state]) if choice[state] >= 0 else ""]
            )
            for state, name in enumerate(model.states)
        )
        header = ["state", "value" if self.bias is None else "gain", "action"]
        return _html_table(
            self.method, header[: 2 if choice is None else 3], rows, model.state_count
        )


def action_numbers(model: Model, choice: Ints) -> Ints:
    return pick(model.action, choice, -1)


class Interval(NamedTuple):
    """A range of the parameter with one optimal policy; `choice` is None where it is unbounded."""

    low: Number
    high: Number
    choice: Ints | None
    doomed: Bools | None = None  # states that lose without end whatever is done


class Point(NamedTuple):
    at: Number
    iterations: int
    model: Model
    values: Numbers
    choice: Ints
    error_bound: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    model: Model
    parameter: str
    intervals: Sequence[Interval] = ()
    points: Sequence[Point] = ()
    numerical: bool = False
    # Whether the first and last intervals go on for ever beyond the ends shown.
    complete: bool = False
    # Some values of the parameter, each with the utilities of `watched_states(model)` there.
    curve: Sequence[tuple[float, Numbers]] = ()

    @property
    def thresholds(self) -> list[Number]:
        """Where the optimal policy changes."""
        return [interval.low for interval in self.intervals[1:]]

    def __repr__(self) -> str:
        size = f"{len(self.points)} points" if self.points else f"thresholds {self.thresholds}"
        return f"<Sweep of {self.parameter}: {size}>"

    def _repr_html_(self) -> str:
        def policy(model: Model, choice: Ints | None) -> str:
            if choice is None:
                return "unbounded"
            pairs = choice[choice >= 0]
            named = (
                f"{model.states[model.pair_state[p]]}: {model.action_name(p)}" for p in pairs[:20]
            )
            return ", ".join(named) + (", …" if len(pairs) > 20 else "")

        if self.points:
            header, count = [self.parameter, "iterations", "policy"], len(self.points)
            rows = (
                [_cell(p.at), str(p.iterations), policy(p.model, p.choice)] for p in self.points
            )
        else:
            header, count = ["from", "to", "policy"], len(self.intervals)
            rows = (
                [_cell(i.low), _cell(i.high), policy(self.model, i.choice)] for i in self.intervals
            )
        return _html_table(f"sweep of {self.parameter}", header, rows, count)


def watched_states(model: Model) -> Ints:
    """The few states whose utilities are worth drawing: the start, then a spread of others."""
    acting = np.flatnonzero(~model.terminal).tolist() or [0]
    spread = [acting[third * (len(acting) - 1) // 3] for third in range(4)]
    if model.start is not None:
        spread[0] = int(np.argmax(model.start))
    return np.array(list(dict.fromkeys(spread)))


def _cell(value: Number) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _html_table(caption: str, header: list[str], rows: Iterable[list[str]], count: int) -> str:
    from html import escape

    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    if count > NOTEBOOK_ROWS:
        caption += f" (the first {NOTEBOOK_ROWS} of {count:,} rows)"
    body = "".join(row(cells, "td") for cells in islice(rows, NOTEBOOK_ROWS))
    return f"<table><caption>{escape(caption)}</caption>{row(header, 'th')}{body}</table>"
