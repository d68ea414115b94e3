"""What the solvers return: a type for each kind of result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from mdpsolve.arrays import Bools, Ints, Number, Numbers, pick
from mdpsolve.display.columns import Amounts, Column
from mdpsolve.display.document import Block
from mdpsolve.display.states import action_column, state_table
from mdpsolve.display.tables import Table
from mdpsolve.display.tabulated import Tabulated, for_a_frame, for_a_notebook
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy

Value = TypeVar("Value")


class Deferred(Generic[Value]):
    """Work that is done once, when it is first called for or pickled."""

    def __init__(self, work: Callable[[], Value]) -> None:
        self._work = work

    @cached_property
    def _value(self) -> Value:
        return self._work()

    def __call__(self) -> Value:
        return self._value

    def __getstate__(self) -> dict[str, Value]:
        return {"_value": self._value}


class BestActions(NamedTuple):
    choice: Ints  # the policy's pair in each state, or -1 at a terminal
    ties: Deferred[Bools]  # the pairs that are as good as the chosen ones


# What lies behind a table of values: the best actions, or a given policy. U_0 has neither.
Actions: TypeAlias = BestActions | Policy | None


class Stop(Enum):
    """Why the iterations ended."""

    TOLERANCE = auto()  # the largest change fell below the threshold
    EPSILON = auto()  # it was at most epsilon (1 - gamma) / gamma
    COUNT = auto()  # the sweeps that were asked for were done
    HORIZON = auto()
    STABLE_POLICY = auto()
    STABLE_POLICY_AND_VALUES = auto()
    SWEEP_CAP = auto()
    ROUND_CAP = auto()
    SWEEPS_DIVERGE = auto()  # some values are infinite, so no sweeps were counted
    ROUNDS_DIVERGE = auto()


@dataclass(frozen=True, eq=False)
class Iterate:
    """U_k, round k of policy iteration, or the stage with k steps left."""

    k: int
    values: Numbers
    delta: Number | None = None  # the largest change from the one before
    actions: Actions = None
    look_ahead: Deferred[Numbers] | None = None
    bias: Numbers | None = None  # in a round for the long-run average, whose `values` are the gain

    @property
    def q(self) -> Numbers | None:
        """The Q that produced a sweep or a stage, or by which a round's policy was improved."""
        return None if self.look_ahead is None else self.look_ahead()

    @property
    def choice(self) -> Ints | None:
        return self.actions.choice if isinstance(self.actions, BestActions) else None


@dataclass(frozen=True, kw_only=True)
class History:
    """How a textbook algorithm ran."""

    stop: Stop
    threshold: float | None = None  # for the stops that compare the largest change with one
    in_place: bool = False
    by_rounds: bool = False  # of policy iteration, rather than by sweeps
    trace: Sequence[Iterate] = ()  # the iterates that were asked for
    deltas: Sequence[float] = ()  # the largest change in each sweep or round


class Cycle(NamedTuple):
    """Pairs that repeat for ever, and so make values infinite."""

    value: float
    pairs: Ints
    mean_reward: Number | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Tabulated):
    """What every kind has. `values` follow `model.states`, within `error_bound` of the truth."""

    model: Model
    values: Numbers
    error_bound: float | None
    method: str
    actions: Actions
    look_ahead: Deferred[Numbers]
    iterations: int | None = None
    history: History | None = None
    remarks: Sequence[str] = ()  # the solver's own notes
    # Any result may be asked for these, but only one kind can be given each.
    stages: Sequence[Iterate] = field(default=(), init=False)
    bias: Numbers | None = field(default=None, init=False)

    @property
    def notes(self) -> list[str]:
        return [*self.model.notes, *self.remarks]

    @property
    def stop(self) -> Stop | None:
        return self.history.stop if self.history else None

    @property
    def trace(self) -> Sequence[Iterate]:
        return self.history.trace if self.history else ()

    @property
    def earlier_iterates(self) -> Sequence[Iterate]:
        """The trace, without any iterate that is this result itself."""
        return self.trace

    @property
    def q(self) -> Numbers:
        """Q for each pair; `model.pair_state` and `model.action` say which."""
        return self.look_ahead()

    @property
    def evaluated(self) -> Policy | None:
        """The policy whose values these are, if one was given."""
        return self.actions if isinstance(self.actions, Policy) else None

    @property
    def choice(self) -> Ints | None:
        """The best pair in each state, or -1 at a terminal."""
        return self.actions.choice if isinstance(self.actions, BestActions) else None

    @property
    def policy(self) -> Ints | None:
        """For each state an index into `model.actions`, or -1 at a terminal."""
        return None if self.choice is None else action_numbers(self.model, self.choice)

    def ties(self) -> Bools:
        """Which pairs are among their state's best."""
        if isinstance(self.actions, BestActions):
            return self.actions.ties()
        return np.zeros(self.model.pair_count, dtype=bool)

    def optimal_actions(self, state: str | int) -> list[str]:
        """The names of the best actions in a state, which is given by name or by position."""
        pairs, tied = self.model.pairs(self.model.find_state(state)), self.ties()
        return [self.model.action_name(pair) for pair in pairs if tied[pair]]

    def table(self, iterate: Iterate | None = None) -> Table:
        """The answer, or one of its iterates. Every format takes its columns from here."""
        model = self.model
        each = iterate or Iterate(0, self.values, actions=self.actions, bias=self.bias)
        if each.bias is None:
            title = "Values" if self.evaluated or model.notation == "V" else "Utilities"
            numbers = [
                Amounts("value", each.values, key="values", heading=model.notation, title=title)
            ]
        else:
            numbers = [
                Amounts("gain", each.values, title="Gain"),
                Amounts("bias", each.bias, title="Bias"),
            ]
        if isinstance(each.actions, BestActions):
            return state_table(model, *numbers, action_column(model, *each.actions))
        return state_table(model, *numbers, action_column(model, each.actions))

    def stage_table(self, stage: Iterate) -> Table:
        steps_left = Column.repeating("steps_left", stage.k)
        return self.table(stage).plus(steps_left).led_by("state", "steps_left")

    def frame_tables(self) -> Iterator[Table]:
        tables = map(self.stage_table, self.stages) if self.stages else [self.table()]
        return (for_a_frame(self.model, table) for table in tables)

    def overview(self) -> list[Block]:
        return for_a_notebook(self.model, self.table(), self.notes)

    def __repr__(self) -> str:
        return f"<Result of {self.method}: {self.values!r}, error_bound={self.error_bound}>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Result):
    """The true values, of the optimum or of a policy: the limit that any sweeps approach."""

    cycles: Sequence[Cycle] = ()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Approximation(Result):
    """U_k itself, where the caller's rule stopped the sweeps, with the actions that gave it."""

    k: int

    @property
    def earlier_iterates(self) -> Sequence[Iterate]:
        return [each for each in self.trace if each.k != self.k]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FiniteHorizon(Result):
    """Every stage, from the first step to the last. `values` are the first stage's."""

    stages: Sequence[Iterate] = field()
    stage_array: Deferred[Numbers]

    @property
    def stage_values(self) -> Numbers:
        """A row for each stage."""
        return self.stage_array()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AverageReward(Result):
    """`values` are the gain, the long-run reward per step. The bias is what is earned beyond it."""

    bias: Numbers = field()
    bias_error_bound: float


def action_numbers(model: Model, choice: Ints) -> Ints:
    return pick(model.action, choice, -1)


def watched_states(model: Model) -> Ints:
    """The few states whose utilities are worth drawing: the start, then a spread of others."""
    acting = np.flatnonzero(~model.terminal).tolist() or [0]
    spread = [acting[third * (len(acting) - 1) // 3] for third in range(4)]
    if model.start is not None:
        spread[0] = int(np.argmax(model.start))
    return np.array(list(dict.fromkeys(spread)))
