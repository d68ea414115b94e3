"""Episodes as they were given: steps by name, and where each stands."""

import re
from collections.abc import Callable, Container, Sequence, Set
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, TypeAlias

from mdpsolve.errors import InputError, Place, counted, listing, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.readers.columns import BRACKETED
from mdpsolve.readers.expressions.context import number
from mdpsolve.readers.formats.csv_names import respellings
from mdpsolve.readers.student.episodes.words import Numeral
from mdpsolve.readers.syntax.numbers import with_point

PlaceOf: TypeAlias = Callable[[int], Place]  # from a line; -1 stands for the whole input
UNSAID = ""  # a next state that only the following step can tell


class TypedStep(NamedTuple):
    state: str
    action: str | None  # None where the episodes have no actions
    reward: Fraction | None  # None where they have no rewards
    next_state: str  # END_NAME where the episode ends
    line: int
    next_action: str | None = None  # where the step itself names one
    is_cut: bool = False  # whether the episode breaks off here, as at a time limit


class Transcript(NamedTuple):
    place: PlaceOf
    episodes: list[list[TypedStep]]
    notes: list[str]


@lru_cache(maxsize=10_000, typed=True)  # a long file has few different rewards
def reward_in(text: str, decimal_commas: bool = False) -> Fraction:
    """`decimal_commas` says that the writer's 1,250 is 1.25."""
    if BRACKETED.fullmatch(text):
        raise InputError(
            f"{quote(text)} could be an accountant's negative number",
            "write it with no brackets, and with a minus sign if it is negative",
        )
    if not re.search("[0-9]", text):
        raise InputError(f"the reward {quote(text)} is not a finite number")
    if isinstance(text, Numeral):
        return text.as_fraction()
    return number(with_point(text, surely_decimal=True) if decimal_commas else text)


def transcript_of(
    runs: list[list[TypedStep]], place: PlaceOf, is_loose: bool, known: Container[str]
) -> Transcript:
    """Each run is an episode or, with `is_loose`, nothing says where episodes begin.

    The `known` names are a problem's own, and keep their spelling.
    """
    episodes: list[list[TypedStep]] = []
    for run in _respelt(list(map(_completed, runs)), known):
        for before, step in zip([None, *run], run, strict=False):
            if before is None or before.is_cut:
                episodes.append([])
            elif objection := _why_not_next(before, step):
                if not is_loose:
                    advice = "correct it, or begin a new episode here"
                    raise InputError(objection, advice, place(step.line))
                episodes.append([])
            if step.is_cut and step.next_state == END_NAME:
                raise InputError(
                    "this step was cut short, so its next state counts, but none is given",
                    "give the state that it reached, or remove the step",
                    place(step.line),
                )
            episodes[-1].append(step)
    steps, notes = sum(map(len, episodes)), []
    if is_loose and steps > len(episodes):
        notes.append(
            f"The {steps:,} steps were read as {counted(len(episodes), 'episode')}: a new one "
            "begins wherever a step does not start in the state that the one before led to."
        )
    return Transcript(place, episodes, notes)


def by_label(
    labels: Sequence[str], steps: list[TypedStep], place: PlaceOf
) -> list[list[TypedStep]]:
    """The steps of each episode. An empty label goes on with the one above, as if merged."""
    spelling = respellings(set(labels))
    episodes: dict[str, list[TypedStep]] = {}
    current = ""
    for label, step in zip(labels, steps, strict=True):
        label = spelling.get(label, label) or current
        if label != current and label in episodes:
            raise InputError(
                f"episode {quote(label)} goes on here, after another has begun",
                "keep each episode's rows together, in the order in which they happened",
                place(step.line),
            )
        current = label
        episodes.setdefault(label, []).append(step)
    return list(episodes.values())


def _completed(run: list[TypedStep]) -> list[TypedStep]:
    """With every next state filled in. A last state that stands alone is only arrived at."""
    for index, step in enumerate(run):
        if step.next_state == UNSAID:
            goes_on = index + 1 < len(run) and not step.is_cut
            if not goes_on and step.action is None and step.reward is None and not step.is_cut:
                return run[:-1]
            run[index] = step._replace(next_state=run[index + 1].state if goes_on else END_NAME)
    return run


def _respelt(runs: list[list[TypedStep]], known: Container[str]) -> list[list[TypedStep]]:
    """With 1 for 1.0, among the states and among the actions."""

    def spelling_of(names: Set[str | None]) -> dict[str | None, str]:
        found = respellings({name for name in names if name})
        return {name: whole for name, whole in found.items() if name not in known}

    steps = list(chain.from_iterable(runs))
    states = spelling_of({step.state for step in steps} | {step.next_state for step in steps})
    actions = spelling_of({step.action for step in steps} | {step.next_action for step in steps})
    if not states and not actions:
        return runs
    return [
        [
            TypedStep(
                states.get(state, state),
                actions.get(action, action),
                reward,
                states.get(reached, reached),
                line,
                actions.get(next_action, next_action),
                is_cut,
            )
            for state, action, reward, reached, line, next_action, is_cut in run
        ]
        for run in runs
    ]


def _why_not_next(before: TypedStep, step: TypedStep) -> str | None:
    if before.next_state == END_NAME:
        differs = f"starts in {quote(step.state)}, but the one before ended it"
    elif before.next_state != step.state:
        led = quote(before.next_state)
        differs = f"starts in {quote(step.state)}, but the one before led to {led}"
    elif before.next_action and before.next_action != step.action:
        named = quote(before.next_action)
        differs = f"takes {quote(step.action or '')}, but the one before named {named} as the next"
    else:
        return None
    return f"this step of the episode {differs}"


def ignored_notes(lines: list[str]) -> list[str]:
    if not lines:
        return []
    shown = listing(list(map(quote, lines[:3])), total=len(lines))
    return [f"Ignored {counted(len(lines), 'line')} of titles or comments: {shown}."]
