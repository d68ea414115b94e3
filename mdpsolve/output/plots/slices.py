"""Which states a plot shows, and where: one or two variables are drawn, and the rest are fixed."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.display.view import PlotOptions
from mdpsolve.errors import InputError, Place, quote, suggest
from mdpsolve.model import columns
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.model.variables.domains import Column, WholeNumbers

MOST_CELLS_ALONG = 2_000  # more than a map has pixels for
FEW_VALUES = 12


class Axis(NamedTuple):
    """Amounts stand at their own positions, and names at 0, 1, 2 and so on."""

    name: str
    positions: Numbers
    names: Sequence[str] = ()
    edges: Sequence[float] = ()  # of a map's cells, unless they lie halfway between the positions

    @classmethod
    def named(cls, name: str, names: Sequence[str]) -> "Axis":
        return cls(name, np.arange(len(names), dtype=float), names)

    @property
    def labels(self) -> Sequence[str]:
        return self.names or [f"{x:.0f}" if x % 1 == 0 else f"{x:.4g}" for x in self.positions]


def _column_of(names: Sequence[str]) -> Column:
    numbers = columns.whole_numbers(names)
    return np.array(list(names), dtype=object) if numbers is None else numbers


def _axis_of(name: str, column: Column, most: float = np.inf) -> tuple[Axis, Ints]:
    """The axis of a column's values, and each entry's place on it. Past `most`, they share."""
    values, first, places = np.unique(column, return_index=True, return_inverse=True)
    stride = int(len(values) / most) + 1
    if columns.is_numeric(column):
        axis, gaps = Axis(name, values[::stride].astype(float)), np.diff(values)
        is_uneven = 2 < len(values) <= FEW_VALUES and gaps.max() > 3 * gaps.min()  # as 1, 10, 100
        return Axis.named(name, axis.labels) if is_uneven else axis, places // stride
    order = np.argsort(first)  # names keep the file's order
    return Axis.named(name, values[order][::stride].tolist()), np.argsort(order)[places] // stride


def action_axis(model: Model) -> tuple[Axis, Numbers]:
    """The actions' axis, and each pair's place on it, with a last NaN for the -1 of a terminal."""
    variables, used = columns.action_columns(model), ~model.finished[model.pair_state]
    column = next(iter(variables.values())) if len(variables) == 1 else _column_of(model.actions)
    shown = np.flatnonzero(np.bincount(model.action[used], minlength=1) | ~used.any())
    axis, places = _axis_of(", ".join(variables) or "action", column[shown])
    return axis, np.append(np.where(used, np.interp(model.action, shown, places), np.nan), np.nan)


class Slice:
    """The variables that --axes and --where name, checked. `staged` allows the horizon's stage."""

    def __init__(self, model: Model, options: PlotOptions, staged: bool = False) -> None:
        self.model, self.names, self.fixed = model, list(options.axes), dict[str, Any]()
        own = model.layout.states.space.domains if isinstance(model.layout, Variables) else {}
        # With a horizon, the stage is drawn or fixed like one more variable.
        self.horizon = model.horizon if staged else None
        self.stage = columns.unused_heading("steps_left", own)
        domains = own | ({self.stage: WholeNumbers(1, self.horizon)} if self.horizon else {})
        for name in [*options.axes, *dict(options.where)]:
            if name not in domains:
                advice = suggest(name, list(domains)) or "only a problem in `rules` has variables"
                place = Place("--axes" if name in options.axes else "--where")
                raise InputError(f"there is no state variable {quote(name)}", advice, place)
        for name, text in options.where:
            if (position := domains[name].find(text)) is None:
                advice = f"{name} can be {domains[name].describe()}{domains[name].hint(text)}"
                raise InputError(f"{name} has no value {quote(text)}", advice, Place("--where"))
            self.fixed[name] = domains[name].column(np.array([position])).item()
        is_table = not own and not model.grid
        self.columns = (
            {"state": _column_of(model.states)} if is_table else columns.state_columns(model)
        )
        free = [name for name in self.columns if name not in self.fixed]
        self.free = sorted(free, key=lambda name: -len(own.get(name, "")))  # the longest first
        if own and len(self.fixed) == len(domains):
            raise InputError("every variable is fixed", "leave one to draw", Place("--where"))
        if not self._kept().any():
            raise InputError("no such state can be reached from the start", "", Place("--where"))

    def _kept(self) -> Any:
        tests = [self.columns[name] == x for name, x in self.fixed.items() if name != self.stage]
        return np.array([np.ones(self.model.state_count, bool), *tests]).all(axis=0)

    @property
    def caption(self) -> str:
        settings = ", ".join(f"{name} = {columns.value_name(x)}" for name, x in self.fixed.items())
        return settings and f"Drawn for {settings}."

    def default_axes(self) -> list[str]:
        """The first in the file goes upward, as on the screen, unless it is much the longer."""
        names = self.free[:2]
        sizes = [len(np.unique(self.columns[name])) for name in names]
        is_square = len(names) == 2 and sizes[0] < 2 * sizes[1]
        return [name for name in reversed(self.columns) if name in names] if is_square else names

    def fixing_the_rest(self, by_stage: bool = True) -> "Slice":
        """Each gets the start's value or the middle one, of those that leave enough to draw."""
        names = self.names or self.default_axes()
        if self.horizon and self.stage not in self.fixed:
            if self.names in ([], [self.stage]) and by_stage and not self.model.grid:
                names = [self.stage, *self.free[:1]]
            elif self.stage not in names:
                self.fixed[self.stage] = self.horizon
        for name in (each for each in self.free if each not in names):
            column, start = self.columns[name], self.model.start
            places = _axis_of(name, column)[1]
            acting = np.bincount(places, self._kept() * (1e-9 + ~self.model.terminal))
            choices = np.flatnonzero(acting >= acting.max() / 2)
            wanted = np.median(choices) if start is None else start.astype(float) @ places
            self.fixed[name] = column[places == choices[np.abs(choices - wanted).argmin()]][0]
        return self.along(names)

    def along(self, names: Sequence[str]) -> "Slice":
        """Lay the states out: `x` and `y` are their places on the axes `across` and `up`."""
        horizon, self.states = self.horizon or 1, np.flatnonzero(self._kept())
        self.steps = np.array([horizon - self.fixed.get(self.stage, horizon)])  # from 0
        laid: list[Any] = [(Axis.named("", [""]), 0)] * 2
        for side, name in enumerate(names):
            if name != self.stage:
                most = MOST_CELLS_ALONG if len(names) > 1 else np.inf
                laid[side] = _axis_of(name, self.columns[name][self.states], most)
            elif not self.model.grid:
                self.steps = np.arange(0, horizon, horizon // MOST_CELLS_ALONG + 1)
                laid[side] = Axis(name, horizon - 1.0 * self.steps), np.c_[: len(self.steps)]
        (self.across, self.x), (self.up, self.y) = laid
        return self

    def take(self, by_state: Numbers | Callable[[int], Numbers], summed: bool = False) -> Numbers:
        """A number for each row and column, or NaN. A function gives each step's numbers."""
        rows = map(by_state, self.steps.tolist()) if callable(by_state) else [by_state]
        numbers = np.array([row[self.states] for row in rows], dtype=float)
        x, y, numbers = np.broadcast_arrays(self.x, self.y, numbers)
        cells = np.full((len(self.up.positions), len(self.across.positions)), np.nan)
        cells[y, x] = 0 if summed else numbers
        np.add.at(cells, (y, x), numbers if summed else 0)
        return cells
