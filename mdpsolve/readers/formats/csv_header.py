"""Find the header of a table of transitions, and tell which column is which."""

import csv
import re
from typing import NamedTuple

from mdpsolve.errors import InputError, listing, quote
from mdpsolve.readers.expressions.context import is_number
from mdpsolve.readers.syntax.text import Origin
from mdpsolve.readers.table import COLUMNS

SEPARATORS = ",;\t|"
LINES_BEFORE_HEADER = 100
# Headings, without spaces and punctuation. Those in the second group count only where none of
# the first is found, since a column such as `source` may as well hold notes.
HEADINGS = {
    "state": (
        "state s from fromstate currentstate",
        "idstatefrom statefrom source src sourcestate current st s0 sfrom stateid idstate obs "
        "observation origin startstate oldstate",
    ),
    "action": ("action a", "idaction actionid act at decision choice control move"),
    "next_state": (
        "nextstate next s' to tostate sprime successor",
        "idstateto stateto snext statenext nexts sp s1 s2 st1 sto state' state2 newstate target "
        "targetstate dst dest destination nextobs nextobservation nextstateid successorstate",
    ),
    "probability": (
        "probability prob p",
        "transitionprobability transitionprob transprob probabilities probs proba pr chance "
        "ps'sa ts'sa tsas' psas'",
    ),
    "reward": (
        "reward r",
        "rewards rew payoff immediatereward expectedreward rt rt1 rs rsa rsas'",
    ),
}


class Header(NamedTuple):
    separator: str
    line: int
    cells: list[str]
    positions: list[int]  # of our five columns


def split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), [])


def find_header(origin: Origin) -> Header:
    if not origin.text.strip():
        raise InputError("the file is empty", "", origin.place(-1))
    nearest = Header(",", 0, [], [])
    lines = origin.text.split("\n", LINES_BEFORE_HEADER)[:LINES_BEFORE_HEADER]
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = split_line(line, separator)
            found = known_columns(cells)
            if len(found) == len(COLUMNS):
                for positions in found.values():
                    if len(positions) > 1:
                        twins = " and ".join(quote(cells[at]) for at in positions[:2])
                        cause = f"a column stands twice, as {twins}"
                        raise InputError(cause, "remove or rename one", origin.place(number))
                return Header(separator, number, cells, [found[name][0] for name in COLUMNS])
            is_nearer = len(found) > len(nearest.positions) or not nearest.cells
            if is_nearer and (len(found) > 2 or _could_be_header(cells)):
                nearest = Header(separator, number, cells, [at[0] for at in found.values()])
    raise _incomplete(nearest, origin)


def bare_heading(cell: str) -> str:
    return re.sub(r"[\W_](?<!')", "", re.sub("[’′]", "'", cell.lower()))


def known_columns(cells: list[str]) -> dict[str, list[int]]:
    """The positions that each of our columns is found at."""
    bare = list(map(bare_heading, cells))
    found = {}
    for name, groups in HEADINGS.items():
        for group in groups:
            spellings = group.split()
            if positions := [at for at, cell in enumerate(bare) if cell in spellings]:
                found[name] = positions
                break
    if "state" not in found and "s1" in bare and "s2" in bare:
        found |= {"state": [bare.index("s1")], "next_state": [bare.index("s2")]}
    return found


def _could_be_header(cells: list[str]) -> bool:
    return sum(map(bool, cells)) >= len(COLUMNS) - 1 and not any(map(is_number, cells[:20]))


def _incomplete(nearest: Header, origin: Origin) -> InputError:
    advice = f"name the columns {listing(COLUMNS)}, in any order, on a line above the rows"
    if not nearest.cells:
        return InputError("the table has no header", advice, origin.place(0))
    missing = [name for name in COLUMNS if name not in known_columns(nearest.cells)]
    others = [
        quote(cell) for at, cell in enumerate(nearest.cells) if cell and at not in nearest.positions
    ]
    if others:
        advice = f"if it is among {listing(others)}, rename it; else {advice}"
    if missing == ["reward"] and "cost" in "".join(others).lower():
        advice = "name the column of costs `reward`, and add --set objective=min"
    if missing == ["action"] and not others:
        advice = "add one, with any one name throughout if there is nothing to choose"
    return InputError(
        f"the header has no column for {listing(missing)}", advice, origin.place(nearest.line)
    )
