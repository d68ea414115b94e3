"""JSON, CSV and TSV, at full precision."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from typing import Any

from mdpsolve.display.columns import harmless
from mdpsolve.display.tables import Table


def as_json(data: Mapping[str, Any]) -> str:
    """A line for each key, and for each item of a list of objects."""
    dump = json.JSONEncoder(allow_nan=False, check_circular=False).encode

    def laid_out(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n    " + ",\n    ".join(map(dump, value)) + "\n  ]"
        return dump(value)

    entries = ",\n".join(f"  {dump(key)}: {laid_out(value)}" for key, value in data.items())
    return f"{{\n{entries}\n}}\n"


def as_csv(tables: Iterable[Table], separator: str) -> str:
    """One below the other, under the header of the first."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    for index, table in enumerate(tables):
        if index == 0:
            writer.writerow(harmless([column.name for column in table.columns]))
        writer.writerows(table.records())
    return text.getvalue()
