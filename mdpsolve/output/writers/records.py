"""JSON, CSV and TSV, at full precision."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mdpsolve.output.document import printable

FORMULA = re.compile(r"['\s]*[=+\-@]")
NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def cell(name: str) -> str:
    """A user's name, in a form that neither a spreadsheet nor a terminal will act on."""
    name = printable(name)
    return "'" + name if FORMULA.match(name) and not NUMBER.fullmatch(name) else name


def as_json(data: Mapping[str, Any]) -> str:
    """A line for each key, and for each item of a list of objects."""
    dump = json.JSONEncoder(allow_nan=False, check_circular=False).encode

    def laid_out(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n    " + ",\n    ".join(map(dump, value)) + "\n  ]"
        return dump(value)

    entries = ",\n".join(f"  {dump(key)}: {laid_out(value)}" for key, value in data.items())
    return f"{{\n{entries}\n}}\n"


def as_table(rows: Iterable[Sequence[Any]], separator: str) -> str:
    """Names in the rows must have been through `cell`."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()
