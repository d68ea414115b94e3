"""A policy as a table with the columns `state` and `action`, which a CSV result has."""

from mdpsolve.readers.formats.csv_header import LINES_BEFORE_HEADER, SEPARATORS, split_line
from mdpsolve.readers.syntax.nodes import Entries, Text
from mdpsolve.readers.syntax.text import Origin


def as_mappings(origin: Origin) -> list[Entries]:
    """From states to actions, for each value of `steps_left`. Empty for any other text."""
    lines = origin.text.split("\n")
    for number, line in enumerate(lines[:LINES_BEFORE_HEADER]):
        for separator in SEPARATORS:
            header = [cell.strip().lower() for cell in split_line(line, separator)]
            if "state" in header and "action" in header:
                return _stages(origin, lines, number, header, separator)
    return []


def _stages(
    origin: Origin, lines: list[str], header_line: int, header: list[str], separator: str
) -> list[Entries]:
    by_steps_left: dict[str, Entries] = {}
    for number, line in enumerate(lines[header_line + 1 :], header_line + 1):
        row = dict(zip(header, map(str.strip, split_line(line, separator)), strict=False))
        if row.get("action"):  # a terminal has none
            stage = Entries([], origin, header_line)
            stage = by_steps_left.setdefault(row.get("steps_left", ""), stage)
            state, action = (Text(row.get(key, ""), origin, number) for key in ("state", "action"))
            stage.pairs.append((state, action))
    if all(map(str.isdecimal, by_steps_left)):
        return [by_steps_left[steps] for steps in sorted(by_steps_left, key=float, reverse=True)]
    return list(by_steps_left.values())
