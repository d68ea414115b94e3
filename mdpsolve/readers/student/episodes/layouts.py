"""A layout names the fields that repeat in an episode, such as s,a,r."""

import re
from collections.abc import Iterable, Sequence

from mdpsolve.errors import InputError, keyword, quote
from mdpsolve.readers.sheets.cells import Cell, flag_in, is_amount
from mdpsolve.readers.sheets.headings import TRANSITIONS, is_set_aside, known_columns
from mdpsolve.readers.student.episodes.words import NOT_SEEN, STARTS_A_NUMBER

UNUSED = "-"
LETTERS = {"state": "s", "action": "a", "reward": "r", "next_state": "s'", "next_action": "a'"}
HEADINGS = TRANSITIONS | {
    "next_action": ("a' nextaction",),
    "episode": ("episode ep episodes episodeid episodeno episodenumber trial run trajectory",),
    "done": ("done dones isdone",),
    "terminated": ("terminated terminal terminals isterminal terminations",),
    "truncated": ("truncated truncations timeout timeouts",),
}
FLAG_FIELDS = ("done", "terminated", "truncated")
LEGEND = "s is a state, a an action, r a reward and s' the next state"


def looks_like_a_number(cell: Cell) -> bool:
    """A mistyped one too, which is a fault to put right and no reason to try another layout."""
    return bool(STARTS_A_NUMBER.match(cell)) if isinstance(cell, str) else is_amount(cell)


class Layout:
    def __init__(self, fields: Iterable[str]) -> None:
        self.fields = tuple(fields)
        self.width = len(self.fields)
        self.at = {field: at for at, field in enumerate(self.fields) if field != UNUSED}
        # With no next state of its own, a step leads to the state that the following one is in.
        self.runs_on = "next_state" not in self.at
        self.flags = [field for field in FLAG_FIELDS if field in self.at]

    def __str__(self) -> str:
        return ",".join(LETTERS.get(field, field) for field in self.fields)

    def column(self, field: str, cells: Sequence[Cell]) -> Sequence[Cell]:
        return cells[self.at[field] :: self.width] if field in self.at else []

    def misfit(self, cells: Sequence[Cell]) -> int | None:
        """The first place that lacks the reward or the flag that is due, or else any cell."""
        count, width = len(cells), self.width
        for at in range(self.at.get("reward", count), count, width):
            if not (looks_like_a_number(cells[at]) or NOT_SEEN.fullmatch(str(cells[at]))):
                return at
        for field in self.flags:
            for at in range(self.at[field], count, width):
                if flag_in(cells[at]) is None:
                    return at
        rest = self.fields[: count % width]
        may_arrive = self.runs_on and count > width and "episode" not in self.at
        arrives = may_arrive and rest in (("state",), ("state", "action"))
        return count if not count or (rest and not arrives) else None


def read_layout(given: object) -> Layout:
    """From text such as "s,a,r", or a list of the fields. Any heading of a table names a field."""
    words = re.findall(r"[^,;\s()]+", given) if isinstance(given, str) else given
    advice = f"""write the fields that repeat, as in "s,a,r" or "s,a,r,s',done": {LEGEND}"""
    if not isinstance(words, list | tuple) or not all(isinstance(each, str) for each in words):
        raise InputError(f"{keyword('layout')} takes text", advice)
    fields = []
    for word in words:
        field = UNUSED if word in (UNUSED, "_") or is_set_aside(word) else None
        field = field or next(iter(known_columns([word], HEADINGS).keys() - {"probability"}), None)
        if field is None:
            others = f"; there are also a', {', '.join(FLAG_FIELDS)}, episode, and - to skip one"
            raise InputError(f"{keyword('layout')} has no field {quote(word)}", advice + others)
        if field in fields and field != UNUSED:
            raise InputError(f"{keyword('layout')} names {quote(word)} twice", advice)
        fields.append(field)
    if "state" not in fields:
        raise InputError(f"{keyword('layout')} needs the state, s", advice)
    if "next_action" in fields and not {"action", "next_state"} <= set(fields):
        raise InputError(f"{keyword('layout')} can have a' only with a and s'", advice)
    return Layout(fields)
