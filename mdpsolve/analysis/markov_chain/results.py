"""What `analyse` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Number, Numbers
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy

if TYPE_CHECKING:
    from pandas import DataFrame

REWARD = "reward"
# Steps. After a longer wait than this, the long run says little about what one would see.
SLOW_TO_SETTLE = 1_000_000


class Measure(NamedTuple):
    total: Number | None  # discounted; None where it does not exist, as with inf - inf
    per_step: Number | None  # in the long run, and 0 after the end; None with a horizon


class UntilSettled(NamedTuple):
    """The time before the chain is in a closed class or a terminal, or its episode has ended."""

    steps: Number | None  # expected; None where there are too many to count, which a note says
    shares: Numbers  # of those steps, by the state that each is taken from
    means: Mapping[str, Number]  # of each numeric state variable, under those shares
    measures: Mapping[str, Measure]  # each has only its `per_step`
    error_bound: float  # on any sum of the shares


class ClosedClass(NamedTuple):
    """A set of states that can be entered and never left."""

    states: Ints
    period: int  # a return to any of its states takes a multiple of this many steps


class ByState(NamedTuple):
    """Each array has an entry for each state that the episode may start in."""

    expected_steps: Numbers
    endings: Mapping[int, Numbers]  # for each state where it may end, the chance of ending there


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis:
    """Arrays follow `model.states`. An episode that has ended counts where it ended."""

    model: Model
    policy: Policy
    start: Numbers
    endings: Numbers  # the chance of ending in each state
    expected_steps: Number
    visits: Numbers | None  # the expected steps taken from each state, unless some are infinite
    long_run: Numbers | None = None  # each state's share of time, where there is no horizon
    at_horizon: Numbers | None = None  # each state's chance when time runs out
    classes: Sequence[ClosedClass] = ()  # those that can be reached, where there is no horizon
    by_state: ByState | None = None  # if the start is `each`
    means: Mapping[str, Number]  # of each numeric state variable, under `shares`
    measures: Mapping[str, Measure]  # the reward first
    until_settled: UntilSettled | None = None  # None with a horizon, or if it starts settled
    # A row for each step from 0 on, with a last column for the episodes that have left the states.
    distribution: Numbers | None = None
    error_bound: float  # on any sum of the chances in `endings` or `shares`
    remarks: Sequence[str] = ()

    @property
    def closed_classes(self) -> int:
        return len(self.classes)

    @property
    def value(self) -> Number | None:
        """The expected discounted total of the rewards, from the start."""
        return self.measures[REWARD].total

    @property
    def shares(self) -> Numbers:
        """`long_run` or `at_horizon`, whichever this problem has."""
        shares = self.at_horizon if self.long_run is None else self.long_run
        assert shares is not None
        return shares

    @property
    def notes(self) -> list[str]:
        return [*self.model.notes, *self.remarks]

    def state_columns(self) -> dict[str, Any]:
        """`classes` and `by_state`, as columns. Classes count from 1, and 0 is outside them all."""
        columns = {
            name: np.zeros(len(self.start), int) for name in ("class", "period") if self.classes
        }
        for number, (states, period) in enumerate(self.classes, 1):
            columns["class"][states], columns["period"][states] = number, period
        if self.by_state is None:
            return columns
        endings = {f"ends_in_{self.model.states[at]}": x for at, x in self.by_state.endings.items()}
        return {**columns, "steps_from_here": self.by_state.expected_steps, **endings}

    def to_frame(self) -> "DataFrame":
        """A row for each state. Needs pandas."""
        from mdpsolve.output.frames import analysis_frame

        return analysis_frame(self)

    def __repr__(self) -> str:
        return f"<Analysis of {self.policy.name}: value {self.value}, {self.expected_steps} steps>"

    def _repr_html_(self) -> str:
        from mdpsolve.output.notebook import analysis_table

        return analysis_table(self)
