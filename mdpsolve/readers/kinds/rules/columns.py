"""Columns that are worked out only if they are read, and the rows that they tell apart."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from mdpsolve.arrays import Ints, Numbers, distinct
from mdpsolve.model.variables.space import MOST_MACHINE_KEYS

# A column's values in some rows.
Reader = Callable[[Ints | slice], Numbers]
EVERY_ROW = slice(None)


class Columns(Mapping[str, Numbers]):
    """Most formulas read a few variables, and often in a few of the rows."""

    def __init__(self, readers: dict[str, Reader]) -> None:
        self._readers = readers

    def __getitem__(self, name: str) -> Numbers:
        values = self.read(name)
        self._readers[name] = values.__getitem__
        return values

    def read(self, name: str) -> Numbers:
        """The whole column, without keeping it."""
        return self._readers[name](EVERY_ROW)

    def __contains__(self, name: object) -> bool:
        return name in self._readers

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)

    def only(self, names: Collection[str]) -> "Columns":
        return Columns({name: read for name, read in self._readers.items() if name in names})

    def joined(self, others: Mapping[str, Numbers]) -> "Columns":
        if isinstance(others, Columns):
            return Columns(self._readers | others._readers)
        return Columns(self._readers | {name: each.__getitem__ for name, each in others.items()})

    def worked_out(self) -> "Columns":
        return Columns({}).joined(dict(self))

    def take(self, rows: Ints) -> "Columns":
        def taken(read: Reader, some: Ints | slice) -> Numbers:
            return read(rows[some])

        return Columns({name: partial(taken, read) for name, read in self._readers.items()})

    def part(self, rows: slice) -> "Columns":
        def within(read: Reader, some: Ints | slice) -> Numbers:
            return read(rows) if some is EVERY_ROW else read(np.arange(rows.start, rows.stop)[some])

        return Columns({name: partial(within, read) for name, read in self._readers.items()})


def numbered(columns: Sequence[Ints | Numbers], count: int) -> Ints:
    """For each of `count` rows, its rank among the different rows, in dictionary order."""
    rank: Ints = np.zeros(count, dtype=np.int64)
    rank_count = 1
    for column in columns:
        digit, base = _as_digits(column)
        if rank_count * base > MOST_MACHINE_KEYS:
            rank, digit = distinct(rank)[1], distinct(digit)[1]
            rank_count, base = int(rank.max()) + 1, int(digit.max()) + 1
        rank, rank_count = rank * base + digit, rank_count * base
    return rank if rank_count == 1 else distinct(rank)[1]


def _as_digits(column: Ints | Numbers) -> tuple[Ints, int]:
    """Whole numbers from 0 in the same order as the column, and a bound above them."""
    if column.dtype.kind == "i" or (column.dtype.kind == "f" and np.abs(column).max() < 2**53):
        integers = column.astype(np.int64, copy=False)
        if column.dtype.kind == "i" or (integers == column).all():
            low = integers.min()
            return integers - low, int(integers.max() - low) + 1
    values, position = np.unique(column, return_inverse=True)
    return position, len(values)
