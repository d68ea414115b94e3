"""Where states lie on the page. Readers fill this in and output consults it; solvers never do."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.errors import InputError, quote
from mdpsolve.model.variables.domains import Column, WholeNumbers
from mdpsolve.model.variables.space import Combinations, compound_name

COORDINATES = {
    "xy": "named (column,row), counting from 1 at the bottom left",
    "xy0": "named (column,row), counting from 0 at the bottom left",
    "rc": "named (row,column), counting from 0 at the top left",
    "index": "numbered from 0, row by row from the top left",
}


class Move(NamedTuple):
    down: int
    right: int
    arrow: str
    plain: str


MOVES = {
    "up": Move(-1, 0, "↑", "^"),
    "down": Move(1, 0, "↓", "v"),
    "left": Move(0, -1, "←", "<"),
    "right": Move(0, 1, "→", ">"),
    "up-left": Move(-1, -1, "↖", "7"),
    "up-right": Move(-1, 1, "↗", "9"),
    "down-left": Move(1, -1, "↙", "1"),
    "down-right": Move(1, 1, "↘", "3"),
    "stay": Move(0, 0, "○", "o"),
}


class Frame(NamedTuple):
    """A grid's size and the way its cells are named. Cells count row by row from the top left."""

    rows: int
    columns: int
    coordinates: str

    def row_label(self, row: int) -> int:
        from_bottom = self.rows - 1 - row
        labels = {"xy": from_bottom + 1, "xy0": from_bottom, "index": row * self.columns}
        return labels.get(self.coordinates, row)

    def column_label(self, column: int) -> int:
        return column + 1 if self.coordinates == "xy" else column

    def name(self, cell: int) -> str:
        if self.coordinates == "index":
            return str(cell)
        row, column = divmod(cell, self.columns)
        if self.coordinates == "rc":
            return f"({row},{column})"
        return f"({self.column_label(column)},{self.row_label(row)})"

    def cell(self, text: str) -> int:
        parts = "".join(text.split()).strip("()[]").split(",")
        count = 1 if self.coordinates == "index" else 2
        if len(parts) == count and all(re.fullmatch(r"[0-9]{1,9}", part) for part in parts):
            first, second = int(parts[0]), int(parts[-1])
            row, column = {
                "index": divmod(first, self.columns),
                "rc": (first, second),
                "xy0": (self.rows - 1 - second, first),
                "xy": (self.rows - second, first - 1),
            }[self.coordinates]
            if 0 <= row < self.rows and 0 <= column < self.columns:
                return row * self.columns + column
        raise InputError(
            f"{quote(text)} is not a cell of this grid",
            f"cells are {COORDINATES[self.coordinates]}: the top left one is {self.name(0)} "
            f"and the bottom right one {self.name(self.rows * self.columns - 1)}",
        )


class CellKind(NamedTuple):
    symbol: str
    wall: bool = False
    terminal: bool = False
    reward: Fraction | None = None
    jump: int | None = None
    send: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class GridLayout:
    frame: Frame
    kinds: list[CellKind]
    kind_of_cell: Ints
    cell_of_state: Ints
    bumped: Bools  # for each outcome of the model
    reward_on: str
    step_reward: Fraction
    slip: dict[str, Fraction]

    @cached_property
    def state_at(self) -> Ints:
        """The state in each row and column, or -1 for a wall."""
        states = np.full(len(self.kind_of_cell), -1)
        states[self.cell_of_state] = np.arange(len(self.cell_of_state))
        return states.reshape(self.frame.rows, self.frame.columns)

    def by_state(self, of_kind: Callable[[CellKind], object]) -> Numbers:
        """Something about each state's kind of cell."""
        by_kind = np.array([of_kind(kind) for kind in self.kinds])
        values: Numbers = by_kind[self.kind_of_cell[self.cell_of_state]]
        return values

    @cached_property
    def terminal(self) -> Bools:
        """The terminal cells. With rewards on leaving, their states still have an action."""
        return self.by_state(lambda kind: kind.terminal).astype(bool)

    def kind(self, state: int) -> CellKind:
        return self.kinds[int(self.kind_of_cell[self.cell_of_state[state]])]

    def state(self, text: str) -> int:
        cell = self.frame.cell(text)
        if self.state_at.flat[cell] < 0:
            raise InputError(f"{self.frame.name(cell)} is a wall, not a state")
        return int(self.state_at.flat[cell])


class Variables(NamedTuple):
    """States and actions that are combinations of some variables' values."""

    states: Combinations
    actions: Combinations | None  # None in a chain

    @property
    def action(self) -> str:
        """A heading for the actions."""
        return compound_name(list(self.actions.space.domains)) if self.actions else "action"

    @property
    def ranges(self) -> dict[str, Sequence[int] | Sequence[str]]:
        """For each state variable, its range of whole numbers, or else its values' labels."""
        ranges: dict[str, Sequence[int] | Sequence[str]] = {}
        for name, domain in self.states.space.domains.items():
            if isinstance(domain, WholeNumbers):
                ranges[name] = range(domain.low, domain.high + 1)
            else:
                ranges[name] = domain.labels(np.arange(len(domain)))
        return ranges

    def state_columns(self) -> dict[str, Column]:
        return self.states.columns()

    def action_columns(self) -> dict[str, Column]:
        """Each action variable's value, for each action."""
        return self.actions.columns() if self.actions else {}


class Landings(NamedTuple):
    """For each outcome, the state that it is seen to land in, even if it ends the episode."""

    states: Ints
