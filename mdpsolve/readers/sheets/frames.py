"""The sheet of a pandas frame, of a mapping from headings to columns, or of a list of records."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from mdpsolve.errors import Place
from mdpsolve.model.python.labels import is_pandas
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers.sheets.cells import Cell
from mdpsolve.readers.sheets.headings import known_columns
from mdpsolve.readers.sheets.sheet import Row, Sheet
from mdpsolve.readers.syntax.text import Origin


def as_cell(value: Any) -> Cell:
    """A missing value is an empty cell. A tuple, list or array is one name, such as (1,2)."""
    if type(value) in (str, int, float):
        return value if value == value else ""
    if isinstance(value, np.floating):
        value = float(str(value))  # by way of its digits, so that a float32 0.1 is 0.1
    elif isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return tuple(map(as_cell, value))
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    return value if isinstance(value, Hashable) else str(value)


def columns_of(table: Any, may_index_states: bool = True) -> list[tuple[Any, Any]]:
    """Each heading and its values. The named levels of a frame's index come first.

    In a square matrix, or where no heading names the states, the whole index is taken for them.
    """
    if isinstance(table, Mapping):
        return list(table.items())
    if not is_pandas(table):
        records = [each if isinstance(each, Mapping) else each._asdict() for each in table]
        headings = dict.fromkeys(heading for each in records for heading in each)
        return [(heading, [each.get(heading) for each in records]) for heading in headings]
    index = table.index
    levels = [
        (name, index.get_level_values(level))
        for level, name in enumerate(index.names)
        if name is not None and name not in table.columns
    ]
    is_square = len(index) == table.shape[1] and set(index) == set(table.columns)
    lacks_states = "state" not in known_columns([*index.names, *table.columns])
    if may_index_states and (is_square or lacks_states):
        levels = [((is_square and index.name) or "state", index.to_flat_index())]
    return [
        (heading, values.to_numpy() if values.dtype == "float32" else values.tolist())
        for heading, values in (*levels, *table.items())
    ]


def sheet_of(columns: list[tuple[Any, Any]], origin: Origin) -> Sheet:
    """Unless the origin says otherwise, a fault is placed by the position of its row."""
    header = Row(-1, [name_of(as_cell(heading)) for heading, _ in columns])
    cells = zip(*(map(as_cell, values) for _, values in columns), strict=True)
    rows = [header, *(Row(line, list(each)) for line, each in enumerate(cells))]
    locate = origin.locate or (lambda line, _: Place(f"{origin.name}.iloc[{line}]"))
    return Sheet(origin._replace(locate=locate), rows, is_file=False)
