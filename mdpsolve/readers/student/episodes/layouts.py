"""A layout names the fields that repeat, such as s,a,r. It turns words or cells into steps."""

import re
from collections.abc import Iterable, Sequence
from operator import itemgetter

from mdpsolve.errors import InputError, keyword, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.readers.formats.csv_header import bare_heading, known_columns
from mdpsolve.readers.formats.unused import FLAGS, is_set_aside
from mdpsolve.readers.student.episodes.transcript import UNSAID, TypedStep, reward_in
from mdpsolve.readers.student.episodes.words import STARTS_A_NUMBER

UNUSED = "-"
LETTERS = {"state": "s", "action": "a", "reward": "r", "next_state": "s'", "next_action": "a'"}
# Beside those of a table of transitions.
HEADINGS = {
    "next_action": "a' nextaction",
    "episode": "episode ep episodes episodeid episodeno episodenumber trial run trajectory",
    "done": "done dones isdone",
    "terminated": "terminated terminal terminals isterminal terminations",
    "truncated": "truncated truncations timeout timeouts",
}
FLAG_FIELDS = ("done", "terminated", "truncated")
LEGEND = "s is a state, a an action, r a reward and s' the next state"


def fields_in(headings: Sequence[str]) -> dict[str, list[int]]:
    """The positions that each field is found at."""
    found, bare = known_columns(list(headings)), list(map(bare_heading, headings))
    for name, spellings in HEADINGS.items():
        if positions := [at for at, cell in enumerate(bare) if cell in spellings.split()]:
            found[name] = positions
    return found


class Layout:
    def __init__(self, fields: Iterable[str]) -> None:
        self.fields = tuple(fields)
        self.width = len(self.fields)
        self.at = {field: at for at, field in enumerate(self.fields) if field != UNUSED}
        # With no next state of its own, a step leads to the state that the following one is in.
        self.runs_on = "next_state" not in self.at
        self.flags = [field for field in FLAG_FIELDS if field in self.at]
        position = {"next_state": self.width + self.at["state"]} | self.at
        self._pick = itemgetter(*(position.get(field, -1) for field in LETTERS))

    def __str__(self) -> str:
        return ",".join(LETTERS.get(field, field) for field in self.fields)

    def column(self, field: str, words: Sequence[str]) -> Sequence[str]:
        return words[self.at[field] :: self.width] if field in self.at else []

    def misfit(self, words: Sequence[str]) -> int | None:
        """The first place that lacks the reward or the flag that is due, or else any word."""
        count, width = len(words), self.width
        for at in range(self.at.get("reward", count), count, width):
            if not STARTS_A_NUMBER.match(words[at]):
                return at
        for field in self.flags:
            for at in range(self.at[field], count, width):
                if words[at].lower() not in FLAGS:
                    return at
        rest = self.fields[: count % width]
        may_arrive = self.runs_on and count > width and "episode" not in self.at
        arrives = may_arrive and rest in (("state",), ("state", "action"))
        return count if not count or (rest and not arrives) else None

    def is_whole(self, words: Sequence[str]) -> bool:
        """Whether the words end with the state that they reached."""
        return not self.runs_on or len(words) % self.width == 1

    def steps(self, words: Sequence[str], line: int, decimal_commas: bool) -> list[TypedStep]:
        """Of words that have the right count."""
        width, steps = self.width, []
        has_action, has_reward = "action" in self.at, "reward" in self.at
        padded = [*words, *[UNSAID] * (width + 1)]
        for first in range(0, len(words) - width + 1, width):
            cells = [*padded[first : first + 2 * width], ""]
            state, action, reward, reached, next_action = self._pick(cells)
            if not state or (has_action and not action) or (has_reward and not reward):
                lacking = (
                    "state" if not state else "reward" if action or not has_action else "action"
                )
                raise InputError(f"this step has no {lacking}", "fill it in, or remove the step")
            ends, is_cut = self._ending(cells) if self.flags else (False, False)
            if ends or not (reached or self.runs_on):
                reached, next_action = END_NAME, ""
            paid = reward_in(reward, decimal_commas) if has_reward else None
            steps.append(
                TypedStep(state, action or None, paid, reached, line, next_action or None, is_cut)
            )
        if len(words) % width == 2:
            steps[-1] = steps[-1]._replace(next_action=words[-1])
        return steps

    def _ending(self, cells: Sequence[str]) -> tuple[bool, bool]:
        """Whether the step ended its episode, and whether it was only cut short.

        As in Gymnasium, `done` means that it was `terminated` or `truncated`.
        """
        raised = []
        for field in self.flags:
            flag = FLAGS.get(cells[self.at[field]].lower())
            if flag is None:
                raise InputError(
                    f"{field} must be true or false, not {quote(cells[self.at[field]])}"
                )
            if flag:
                raised.append(field)
        ends = "terminated" in raised if "terminated" in self.at else raised == ["done"]
        return ends, bool(raised) and not ends


def read_layout(given: object) -> Layout:
    """From text such as "s,a,r", or a list of the fields. Any heading of a table names a field."""
    words = re.findall(r"[^,;\s()]+", given) if isinstance(given, str) else given
    advice = f"""write the fields that repeat, as in "s,a,r" or "s,a,r,s',done": {LEGEND}"""
    if not isinstance(words, list | tuple) or not all(isinstance(each, str) for each in words):
        raise InputError(f"{keyword('layout')} takes text", advice)
    fields = []
    for word in words:
        field = UNUSED if word in (UNUSED, "_") or is_set_aside(word) else None
        field = field or next(iter(fields_in([word]).keys() - {"probability"}), None)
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
