"""What `analyse` returns for several policies, or for several values of some parameters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.markov_chain.results import REWARD, Analysis, Figure, difference
from mdpsolve.analysis.sensitivity.variants import in_words
from mdpsolve.arrays import Bools, Ints, Number, Numbers
from mdpsolve.display.columns import Chances, Column, Computed, Settings, Words
from mdpsolve.display.document import Block
from mdpsolve.display.tables import Table
from mdpsolve.display.tabulated import Tabulated, for_a_notebook
from mdpsolve.errors import counted
from mdpsolve.model.columns import unused_heading
from mdpsolve.model.model import Model

# The chance of each ending is a figure of a study, if there are no more endings than this.
MOST_ENDINGS = 20


class StudyPoint(NamedTuple):
    parameters: Mapping[str, Number | str]
    analyses: Mapping[str, Analysis]  # by policy

    @property
    def analysis(self) -> Analysis:
        """That of the first policy, or of the only one."""
        return next(iter(self.analyses.values()))


class Curve(NamedTuple):
    """One figure of an analysis, all through a study."""

    quantity: str
    name: str
    label: str  # empty for a figure that only programs get
    cells: Numbers  # by point and policy; not a number where there is no such figure

    @property
    def heading(self) -> str:
        return f"{self.quantity}_{self.name}" if self.name else self.quantity

    @property
    def known(self) -> Bools:
        return np.asarray(self.cells == self.cells)

    def differences(self) -> "Curve | None":
        """Each policy's figure minus the first policy's, for a total or an amount per step."""
        if self.quantity not in ("value", "total", "per_step") or self.cells.shape[1] == 1:
            return None
        rises = np.array([[difference(x, row[0]) for x in row] for row in self.cells.tolist()])
        cells = np.where(np.equal(rises, np.array(None)), np.nan, rises).astype(self.cells.dtype)
        label = f"Difference in {self.label[0].lower()}{self.label[1:]}"
        return self._replace(label=label, cells=cells)

    def column(self, cells: Numbers, heading: str = "") -> Column:
        kind = Chances if self.quantity == "ending" else Computed
        known = cells == cells
        rows = np.where(known, np.cumsum(known) - 1, -1)
        return kind(self.heading, cells[known], rows, heading=heading)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Tabulated):
    """`points` has every combination of the values, with the last name changing fastest."""

    model: Model
    varied: Mapping[str, Sequence[Number | str]]
    points: Sequence[StudyPoint]

    @property
    def policies(self) -> list[str]:
        return list(self.points[0].analyses)

    @cached_property
    def notes(self) -> list[str]:
        """A note that does not hold at every point says where it does."""
        places: dict[str, list[StudyPoint]] = {}
        for point in self.points:
            notes = [note for each in point.analyses.values() for note in each.model.notes]
            for policy, each in point.analyses.items():
                under = f"Under {policy}: " if len(point.analyses) > 1 else ""
                notes += [under + remark for remark in each.remarks]
            for note in dict.fromkeys(notes):
                places.setdefault(note, []).append(point)

        def where(points: list[StudyPoint]) -> str:
            if len(points) == len(self.points):
                return ""
            others = f" and at {counted(len(points) - 1, 'other point')}" if points[1:] else ""
            return f"With {in_words(points[0].parameters)}{others}: "

        return [where(points) + note for note, points in places.items()]

    @cached_property
    def curves(self) -> list[Curve]:
        """Each figure that any point has, under the longest of its labels."""
        shape, kind = (len(self.points), len(self.policies)), object if self.model.exact else float
        endings = self._endings()
        found: dict[tuple[str, str], Curve] = {}
        for row, point in enumerate(self.points):
            for place, analysis in enumerate(point.analyses.values()):
                for quantity, name, label, value in _figures(analysis, endings):
                    if (curve := found.get((quantity, name))) is None:
                        curve = Curve(quantity, name, label, np.full(shape, np.nan, kind))
                    curve.cells[row, place] = np.nan if value is None else value
                    found[quantity, name] = curve._replace(label=max(curve.label, label, key=len))
        del found["total", REWARD]  # which is the value
        return list(found.values())

    def _endings(self) -> list[str]:
        names: dict[str, None] = {}
        for each in (each for point in self.points for each in point.analyses.values()):
            states = np.flatnonzero(each.endings)[: MOST_ENDINGS + 1].tolist()
            names |= dict.fromkeys(each.model.states[state] for state in states)
            if len(names) > MOST_ENDINGS:
                return []
        return list(names)

    def parameter_columns(self, points: Ints, taken: Sequence[str] = ()) -> list[Column]:
        """The values at these points, under names that are not yet taken."""
        shape = [len(values) for values in self.varied.values()]
        places = np.unravel_index(points, shape) if shape else ()
        columns: list[Column] = []
        for (name, values), rows in zip(self.varied.items(), places, strict=True):
            kind = {str: Words, int: Column}.get(type(values[0]), Settings)
            cells = np.array(values, dtype=object if kind is Words else None)
            columns.append(kind(unused_heading(name, taken), cells, rows, heading=name))
        return columns

    def table(self) -> Table:
        """A row for each point and policy, and a column for each parameter and figure."""
        rows = np.arange(len(self.points) * len(self.policies))
        points, policies = np.divmod(rows, len(self.policies))
        columns: list[Column] = [Words("policy", self.policies, policies)]
        columns += [each.column(each.cells.ravel()) for each in self.curves]
        return Table([*self.parameter_columns(points, [each.name for each in columns]), *columns])

    def frame_tables(self) -> Iterator[Table]:
        yield self.table()

    def overview(self) -> list[Block]:
        unlabelled = [each.heading for each in self.curves if not each.label]
        return for_a_notebook(self.model, self.table().without(*unlabelled), self.notes)

    def __repr__(self) -> str:
        along = f" along {', '.join(self.varied)}" if self.varied else ""
        points = counted(len(self.points), "point")
        return f"<Study of {', '.join(self.policies)}{along}: {points}>"


def _figures(analysis: Analysis, endings: Sequence[str]) -> Iterator[Figure]:
    yield from map(Figure, *(column.cells for column in analysis.figure_table().columns))
    for name in endings:
        state = analysis.model.states.find(name)
        chance = None if state is None else analysis.endings[state]
        yield Figure("ending", name, f"Chance of ending in {name}", chance)
