"""Episodes as they were written: steps by name, and where each stands."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from mdpsolve.errors import InputError, counted, listing, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.readers.columns import BRACKETED
from mdpsolve.readers.expressions.context import number
from mdpsolve.readers.syntax.numbers import with_point
from mdpsolve.readers.syntax.text import Origin


class TypedStep(NamedTuple):
    state: str
    action: str | None  # None where the episodes have no actions
    reward: Fraction
    next_state: str  # END_NAME where none was given
    line: int
    next_action: str | None = None  # only where an episode stops after naming its next action


class Transcript(NamedTuple):
    origin: Origin
    episodes: list[list[TypedStep]]
    notes: list[str]


@lru_cache(maxsize=10_000)  # a long file has few different rewards
def reward_in(text: str, decimal_commas: bool = False) -> Fraction:
    """`decimal_commas` says that the writer's 1,250 is 1.25."""
    if BRACKETED.fullmatch(text):
        raise InputError(
            f"{quote(text)} could be an accountant's negative number",
            "write it with no brackets, and with a minus sign if it is negative",
        )
    if not re.search("[0-9]", text):
        raise InputError(f"the reward {quote(text)} is not a finite number")
    return number(with_point(text, surely_decimal=True) if decimal_commas else text)


def chained(steps: list[TypedStep]) -> list[list[TypedStep]]:
    """Steps as episodes: one goes on for as long as each step starts where the last one led."""
    episodes: list[list[TypedStep]] = []
    reached = END_NAME
    for step in steps:
        if step.state != reached or reached == END_NAME:
            episodes.append([])
        episodes[-1].append(step)
        reached = step.next_state
    return episodes


def chaining_notes(steps: int, episodes: int) -> list[str]:
    if steps == episodes:
        return []
    return [
        f"The {steps:,} steps were read as {counted(episodes, 'episode')}: a new one begins "
        "wherever a step does not start in the state that the one before led to."
    ]


def ignored_notes(lines: list[str]) -> list[str]:
    if not lines:
        return []
    shown = listing(list(map(quote, lines[:3])), total=len(lines))
    return [f"Ignored {counted(len(lines), 'line')} of titles or comments: {shown}."]
