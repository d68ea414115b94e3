"""Lists and mappings, which may nest, looked up for many rows at once."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, offsets_of, owners
from mdpsolve.errors import listing, quote
from mdpsolve.model.variables.domains import Domain, ListedValues, WholeNumbers
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text
from mdpsolve.readers.syntax.yaml_traps import refuse_mixed_commas


class Level:
    """All the lists or mappings at one depth: its rows. Their entries are the next level's rows."""

    def __init__(self, keys: Domain, first_entry: Ints, key_of_entry: Ints) -> None:
        self.keys, self.first_entry, self.key_of_entry = keys, first_entry, key_of_entry

    @property
    def is_list(self) -> bool:
        return isinstance(self.keys, WholeNumbers)

    @cached_property
    def _slots(self) -> tuple[Ints, Ints]:
        """A number for each row and key that has an entry, rising, and those entries."""
        slots = owners(self.first_entry).astype(np.int64) * len(self.keys) + self.key_of_entry
        order = np.argsort(slots, kind="stable")
        return slots[order], order

    def entries(self, rows: Ints, key_positions: Ints) -> Ints:
        """The entry of each row under each key, or -1."""
        slots, order = self._slots
        wanted = np.where(key_positions < 0, -1, rows * len(self.keys) + key_positions)
        is_full = len(slots) == (len(self.first_entry) - 1) * len(self.keys)
        found = wanted if is_full else np.searchsorted(slots, wanted)
        is_there = slots.take(found, mode="clip") == wanted
        return np.where(is_there, order.take(found, mode="clip"), -1)

    def describe(self, row: int) -> str:
        positions = self.key_of_entry[self.first_entry[row] : self.first_entry[row + 1]]
        labels = self.keys.labels(positions)
        if not self.keys.is_named and self.keys.is_whole and len(labels) > 1:
            values = self.keys.column(positions)
            if values.max() - values.min() + 1 == len(values):
                return f"its entries run from {values.min()} to {values.max()}"
        return f"it has {listing(labels)}"


class Table(NamedTuple):
    levels: list[Level]
    values: ListedValues  # one for each entry of the last level
    key_heading: str = ""  # of a file's first column


# Reads some texts as numbers, or as names.
ValueReader = Callable[[Sequence[Text]], ListedValues]


def read_table(name: str, node: Node, read_keys: ValueReader, read_values: ValueReader) -> Table:
    levels, rows = [], [node]
    while not isinstance(rows[0], Text):
        level, rows = _level(name, rows, read_keys)
        levels.append(level)
        for row in rows:
            if isinstance(row, Text) != isinstance(rows[0], Text):
                raise row.error(
                    f"the entries of {quote(name)} do not all nest equally deep",
                    "write all of them as numbers, or all as lists or mappings",
                )
    return Table(levels, read_values([row for row in rows if isinstance(row, Text)]))


def _level(name: str, rows: list[Node], read_keys: ValueReader) -> tuple[Level, list[Node]]:
    for row in rows:
        if not (row.items if isinstance(row, Items) else row.as_mapping("a mapping").pairs):
            raise row.error(f"this part of {quote(name)} is empty")
    lists = [row.items for row in rows if isinstance(row, Items)]
    for items in lists:
        refuse_mixed_commas(items)
    if len(lists) == len(rows):
        lengths = np.array([len(items) for items in lists])
        positions = np.concatenate([np.arange(length) for length in lengths])
        level = Level(WholeNumbers(0, int(lengths.max()) - 1), offsets_of(lengths), positions)
        return level, [item for items in lists for item in items]

    mappings = [_as_pairs(row) for row in rows]
    typed = read_keys([key for pairs in mappings for key, _ in pairs])
    position_of: dict[Fraction, int] = {}
    labels: list[str] = []
    key_of_entry: list[int] = []
    for pairs in mappings:
        in_row: set[int] = set()
        for key, _ in pairs:
            position = position_of.setdefault(typed.values[len(key_of_entry)], len(position_of))
            if position in in_row:
                raise key.error(f"the key {quote(key.text)} stands twice in {quote(name)}")
            if position == len(labels):
                labels.append(key.text)
            in_row.add(position)
            key_of_entry.append(position)
    keys = ListedValues(list(position_of), labels, typed.is_named)
    first_entry = offsets_of(np.array([len(pairs) for pairs in mappings]))
    entries = [value for pairs in mappings for _, value in pairs]
    return Level(keys, first_entry, np.array(key_of_entry)), entries


def _as_pairs(row: Node) -> list[tuple[Text, Node]]:
    if isinstance(row, Entries):
        return row.pairs
    items = enumerate(row.as_list("a list"))
    return [(Text(str(at), item.origin, item.line, item.column), item) for at, item in items]
