"""The one kind of table, which every format reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from mdpsolve.arrays import Ints
from mdpsolve.display.columns import Amounts, Column, Words


class Table:
    """Typed columns of one length. The first names the rows."""

    def __init__(self, columns: Iterable[Column], title: str = "") -> None:
        self.columns, self.title = list(columns), title

    @classmethod
    def of_rows(
        cls, columns: Sequence[Column], rows: Iterable[Sequence[Any]], exact: bool, title: str = ""
    ) -> "Table":
        """Fill empty columns. `exact` says whether the amounts are fractions."""
        by_column = list(zip(*rows, strict=True)) or [()] * len(columns)
        filled = []
        for column, cells in zip(columns, by_column, strict=True):
            kind = float if isinstance(column, Amounts) and not exact else object
            filled.append(replace(column, cells=np.array(cells, dtype=kind)))
        return cls(filled, title)

    @classmethod
    def of_text(
        cls, title: str, header: Sequence[str], rows: Iterable[Sequence[str]], align: str
    ) -> "Table":
        """For people alone. `align` has l or r for each column."""
        types = [Words if side == "l" else Column for side in align]
        columns = [kind(name) for kind, name in zip(types, header, strict=True)]
        return cls.of_rows(columns, rows, False, title)

    def __len__(self) -> int:
        return next(len(column) for column in self.columns if not column.constant)

    def __getitem__(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def titled(self, title: str) -> "Table":
        return Table(self.columns, title)

    def plus(self, *columns: Column) -> "Table":
        return Table([*self.columns, *columns], self.title)

    def without(self, *names: str) -> "Table":
        return Table([each for each in self.columns if each.name not in names], self.title)

    def led_by(self, *names: str) -> "Table":
        """With these columns first, for the formats whose order programs rely on."""
        place = {name: index for index, name in enumerate(names)}
        ordered = sorted(self.columns, key=lambda column: place.get(column.name, len(names)))
        return Table(ordered, self.title)

    def take(self, rows: Ints) -> "Table":
        return Table([column.take(rows) for column in self.columns], self.title)

    def excerpt(self, most: int, importance: Any = None) -> "Table":
        """The first rows or else the most important ones, in their own order."""
        if importance is None:
            return self.take(np.arange(min(most, len(self))))
        return self.take(np.sort(np.argsort(-importance.astype(float), kind="stable")[:most]))

    def entries(self) -> dict[str, Any]:
        """For JSON: each column as a mapping from the rows' names."""
        names = self.columns[0].data()
        return {key: value for c in self.columns[1:] for key, value in c.entries(names).items()}

    def nested(self, cells: Iterable[Any]) -> dict[str, dict[str, Any]]:
        """For JSON: a cell for each row, under the names in the first two columns."""
        found: dict[str, dict[str, Any]] = {}
        for outer, inner, cell in zip(*(c.data() for c in self.columns[:2]), cells, strict=True):
            found.setdefault(outer, {})[inner] = cell
        return found

    def grouped(self) -> dict[str, list[str]]:
        """For JSON: the names in the second column, under those in the first."""
        return {outer: list(inner) for outer, inner in self.nested(range(len(self))).items()}

    def objects(self) -> list[dict[str, Any]]:
        """For JSON: a mapping for each row."""
        keys = [column.key or column.name for column in self.columns]
        rows = zip(*(column.data() for column in self.columns), strict=True)
        return [dict(zip(keys, row, strict=True)) for row in rows]

    def records(self) -> Iterator[Sequence[Any]]:
        """For CSV: the rows, without a header."""
        columns = [repeat(c.records()[0]) if c.constant else c.records() for c in self.columns]
        return zip(*columns, strict=False)

    @property
    def shown(self) -> list[Column]:
        return [column for column in self.columns if column.shown]

    def texts(self, digits: int) -> list[list[str]]:
        """For people: each column that is shown, with its heading first."""
        return [[column.label, *column.texts(digits)] for column in self.shown]

    def parts(self, widths: Sequence[int], room: int) -> list[list[int]]:
        """The shown columns' positions, in parts that fit. Each part begins with the first."""
        firsts = [at for at, each in enumerate(self.shown) if at == 1 or (at and not each.follows)]
        parts = [[0]]
        for first, after in pairwise([*firsts, len(widths)]):
            for at in range(first, after):
                needed = sum(widths[at:after]) if at == first else widths[at]
                if parts[-1][1:] and sum(widths[each] for each in parts[-1]) + needed > room:
                    parts.append([0])
                parts[-1].append(at)
        return parts
