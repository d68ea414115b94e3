"""The named structures that kernels take and return."""

from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.rows import Rows

NO_ROWS = Rows(np.zeros(1, np.int32), np.zeros(0, np.int32), np.zeros(0))


def unsigned(indices: Ints) -> Any:
    return indices.astype(np.int32, copy=False).view(np.uint32)


class Matrix(NamedTuple):
    """`Rows`, as kernels read them."""

    first_outcome: Ints
    successor: Ints
    probability: Numbers

    @classmethod
    def of(cls, rows: Rows) -> "Matrix":
        if cls not in rows.memo:
            rows.memo[cls] = cls(
                unsigned(rows.first_outcome), unsigned(rows.successor), rows.probability
            )
        matrix: Matrix = rows.memo[cls]
        return matrix


class Table(NamedTuple):
    """A process, as kernels read it. One that is kept in steps has no rows here."""

    first_pair: Ints
    first_outcome: Ints
    successor: Ints
    probability: Numbers
    reward: Numbers
    reward_magnitude: Numbers
    gamma: float
    one_minus_gamma: float

    @classmethod
    def of(cls, process: Process) -> "Table":
        if cls not in process.memo:
            rows = Matrix.of(NO_ROWS if process.in_steps else process.rows)
            rewards = process.reward, process.reward_magnitude
            discounts = process.discount, process.one_minus_gamma
            process.memo[cls] = cls(unsigned(process.first_pair), *rows, *rewards, *discounts)
        table: Table = process.memo[cls]
        return table


class System(NamedTuple):
    """The matrix (row_sum + gamma) I - gamma P of one policy.

    `row_sum` is 1 - gamma if undamped.
    """

    rows: Matrix
    row: Ints  # for each state; -1 at a terminal
    gamma: float
    row_sum: float


class Ahead(NamedTuple):
    """For a process in steps: each pair's row of the first step, and each row's expected value."""

    row: Ints
    value: Numbers


class Standings(NamedTuple):
    """What a backup finds in each state."""

    best: Numbers  # the largest Q, with a last 0 so that it can take the place of the values
    choice: Ints  # the first pair that has it, or -1 at a terminal
    gap: Numbers  # the action gap: how far that pair is ahead of the next best

    @classmethod
    def blank(cls, count: int) -> "Standings":
        choice = np.empty(count, np.int64)
        choice.fill(-1)
        return cls(np.zeros(count + 1), choice, np.zeros(count))


class Summary(NamedTuple):
    """What a backup finds over all the states that act."""

    moved: int  # how many took another pair, for more than a negligible gain
    least_change: float
    greatest_change: float
    largest: float  # of the new values, in size
    smallest: float  # likewise, of those that are not 0
    least_gap: float

    @property
    def residual(self) -> float:
        return max(self.greatest_change, -self.least_change, 0.0)


class Sweep(NamedTuple):
    """How to go about a backup."""

    gain: float = 0.0  # taken off every Q, where the long-run average is sought
    negligible: float = 0.0  # a state that gains no more by another pair has not moved
    downward: bool = False
    # In a sweep in place, a state that takes another pair counts on that pair's gain again each
    # time that it stays put or, with `extrapolating`, moves to a state that the sweep has yet to
    # reach.
    in_place: bool = False
    extrapolating: bool = False
    # A state whose last action gap, less the `drift`, is above the `doubt` reads only its best row.
    drift: float = np.inf
    doubt: float = 0.0


class Slack(NamedTuple):
    """Two Q tie if they differ by no more than these shares of their rewards and next values."""

    of_the_reward: float
    of_the_next_value: float
    widest: float  # no tie is wider than this


class Change(NamedTuple):
    """What a sweep under one policy would do to the values."""

    least: float
    greatest: float
    unrest: float  # the largest change, as a multiple of its state's own rounding

    @property
    def residual(self) -> float:
        return max(self.greatest, -self.least)


class Links(NamedTuple):
    """Lists of states or pairs, end to end."""

    offsets: Ints
    items: Ints

    def unsigned(self) -> "Links":
        """As kernels read them."""
        return Links(unsigned(self.offsets), unsigned(self.items))


class Margin(NamedTuple):
    """A small amount, and a share of a value's size on top. By default it is rounding alone."""

    amount: float = 0.0
    share: float = 2 * EPSILON

    def of(self, values: Numbers) -> Numbers:
        return self.amount + self.share * np.abs(values)
