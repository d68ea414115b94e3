"""The sheet of a pandas frame, of a mapping from headings to columns, or of a list of records."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from mdpsolve.errors import Place
from mdpsolve.model.python.labels import is_pandas
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers.sheets.cells import Cell
from mdpsolve.readers.sheets.sheet import Row, Sheet
from mdpsolve.readers.syntax.text import Origin


def as_cell(value: Any) -> Cell:
    """A missing value is an empty cell. A tuple, list or array is one name, such as (1,2)."""
    if type(value) in (str, int):
        return value
    if isinstance(value, np.floating):
        value = float(str(value))  # by way of its digits, so that a float32 0.1 is 0.1
    elif isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return tuple(map(as_cell, value))
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    return value if isinstance(value, Hashable) else str(value)


def columns_of(table: Any) -> list[tuple[Any, Any]]:
    """Each heading and its values. The named levels of a frame's index come first."""
    if isinstance(table, Mapping):
        return list(table.items())
    if not is_pandas(table):
        records = [each if isinstance(each, Mapping) else each._asdict() for each in table]
        headings = dict.fromkeys(heading for each in records for heading in each)
        return [(heading, [each.get(heading) for each in records]) for heading in headings]
    levels = [
        (name, table.index.get_level_values(level))
        for level, name in enumerate(table.index.names)
        if name is not None and name not in table.columns
    ]
    return [
        (heading, values.to_numpy() if values.dtype == "float32" else values.tolist())
        for heading, values in (*levels, *table.items())
    ]


def with_index_as(heading: str, frame: Any) -> Any:
    """The frame with its whole index as one level, which then counts as a column."""
    return frame.set_axis(frame.index.to_flat_index()).rename_axis(heading)


def sheet_of(columns: list[tuple[Any, Any]], origin: Origin) -> Sheet:
    """Unless the origin says otherwise, a fault is placed by the position of its row."""
    cells = zip(*(map(as_cell, values) for _, values in columns), strict=True)
    rows = [Row(line, list(each)) for line, each in enumerate(cells)]
    locate = origin.locate or (lambda line, _: Place(f"{origin.name}.iloc[{line}]"))
    sheet = Sheet(
        origin._replace(locate=locate),
        [Row(-1, [as_cell(each) for each, _ in columns]), *rows],
        is_file=False,
    )
    sheet.header = [name_of(heading) for heading, _ in columns]
    return sheet
