"""Episodes as they were given: steps by name, and where each stands."""

from collections.abc import Callable, Container, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from mdpsolve import progress
from mdpsolve.errors import InputError, Place, counted, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers.sheets import cells
from mdpsolve.readers.sheets.cells import Cell, name_in, read_each, respellings
from mdpsolve.readers.student.episodes.layouts import FLAG_FIELDS
from mdpsolve.readers.student.episodes.words import NOT_FINITE, NOT_SEEN


class TypedStep(NamedTuple):
    state: str
    action: str | None  # None where the episodes have no actions
    reward: Fraction | None  # None where they have no rewards
    next_state: str  # END_NAME where the episode ends
    line: int
    next_action: str | None  # where the step itself names one


class Transcript(NamedTuple):
    place: Callable[[int], Place]  # from a line; -1 stands for the whole input
    episodes: list[list[TypedStep]]
    notes: list[str]
    breaks: int = 0  # the episodes that begin only because a step does not follow the one before

    @property
    def has_links(self) -> bool:
        return any(len(episode) > 1 for episode in self.episodes)


class Steps(NamedTuple):
    """A column of cells for each field. With no `episode`, steps are joined where they meet."""

    columns: Mapping[str, Sequence[Cell]]  # a next state of None is the state of the next step
    lines: Sequence[int]
    place: Callable[..., Place]  # from a line, and perhaps the position of a cell
    positions: Mapping[str, int] = {}

    def transcript(self, known: Container[str]) -> Transcript:
        """The `known` names are a problem's own, and keep their spelling."""
        states, reached = self._names("state", "next_state", known)
        actions, next_actions = self._names("action", "next_action", known)
        commas = cells.has_decimal_commas(self.columns.get("reward", ()), self._place("reward"))
        rewards = self._read("reward", partial(_reward, commas), needed=True)
        labels, (ended, cut) = self._labels(), self._endings()
        is_loose, breaks = not labels[0], 0
        are_alone = "action" not in self.columns and "reward" not in self.columns
        episodes: list[list[TypedStep]] = []
        for row, line in enumerate(self.lines):
            next_state, next_action = reached[row], next_actions[row] or None
            if rewards[row] is None and "reward" in self.columns:
                before = episodes[-1][-1].next_state if episodes else None
                if NOT_SEEN.fullmatch(next_state or "") and states[row] == before:
                    continue  # this row only says where the episode stopped
                if not known:  # there is no problem
                    cause = "the reward of this step was never seen, so it cannot be learnt from"
                    advice = "give the problem, which knows the reward, or remove the step"
                    raise InputError(cause, advice, self.place(line))
            if next_state is None and not cut[row] and labels[row + 1] == labels[row]:
                next_state = states[row + 1]
            if next_state is None and are_alone and not (ended[row] or cut[row]):
                continue  # the last of some states alone is only arrived at
            if ended[row] or not next_state or NOT_SEEN.fullmatch(next_state):
                next_state, next_action = END_NAME, None
            if cut[row] and next_state == END_NAME:
                cause = "this step was cut short, so its next state counts, but none is given"
                advice = "give the state that it reached, or remove the step"
                raise InputError(cause, advice, self.place(line))
            step = TypedStep(states[row], actions[row], rewards[row], next_state, line, next_action)
            if labels[row] != labels[row - 1] or cut[row - 1]:
                progress.report("reading the episodes", row, len(states))
                episodes.append([])
            elif objection := _why_not_next(episodes[-1][-1], step):
                if not is_loose:
                    advice = "correct it, or begin a new episode here"
                    raise InputError(objection, advice, self.place(line))
                breaks += episodes[-1][-1].next_state != END_NAME
                episodes.append([])
            episodes[-1].append(step)
        count, notes = sum(map(len, episodes)), []
        if is_loose and count > len(episodes):
            notes.append(
                f"The {count:,} steps were read as {counted(len(episodes), 'episode')}. An episode "
                "goes on for as long as each step starts where the step before it ended."
            )
        return Transcript(self.place, episodes, notes, breaks)

    def _place(self, field: str) -> Callable[[int], Place]:
        return lambda row: self.place(self.lines[row], self.positions.get(field, 0))

    def _read(self, field: str, read: Callable[[Cell], Any], needed: bool = False) -> list[Any]:
        """All None if there is no such field."""
        column = self.columns.get(field)
        if column is None:
            return [None] * len(self.lines)
        if needed and "" in column:
            place = self._place(field)(column.index(""))
            raise InputError(f"this step has no {field}", "fill it in, or remove the step", place)
        return read_each(
            lambda cell: cell if cell is None else read(cell), column, self._place(field)
        )

    def _names(self, field: str, next_field: str, known: Container[str]) -> list[list[Any]]:
        """Both columns, with 1 for 1.0."""
        both = [self._read(field, name_in, needed=True), self._read(next_field, name_in)]
        names = {*both[0], *both[1]} - {None}
        whole = {name: digits for name, digits in respellings(names).items() if name not in known}
        whole |= {name: f"{name}.0" for name in names if f"{name}.0" in known and name not in known}
        return [list(map(whole.get, each, each)) for each in both] if whole else both

    def _endings(self) -> tuple[list[bool], list[bool]]:
        """Whether each step ended its episode, and whether it was only cut short.

        As in Gymnasium, `done` means that it was `terminated` or `truncated`.
        """
        done, ended, truncated = (self._read(field, partial(_flag, field)) for field in FLAG_FIELDS)
        if "terminated" not in self.columns:
            ended = [over and not early for over, early in zip(done, truncated, strict=True)]
        flags = zip(done, truncated, ended, strict=True)
        return ended, [(over or early) and not end for over, early, end in flags]

    def _labels(self) -> list[str | None]:
        """An empty one goes on with the one above. A last None stands before and after them all."""
        labels = [label or "" for label in self._read("episode", name_of)]
        whole, seen, current = respellings(set(labels)), set(), "?" if any(labels) else ""
        for row, label in enumerate(labels):
            label = labels[row] = whole.get(label, label) or current
            if label != current and label in seen:
                raise InputError(
                    f"episode {quote(label)} goes on here, after another has begun",
                    "keep each episode's rows together, in the order in which they happened",
                    self.place(self.lines[row]),
                )
            seen.add(current := label)
        return [*labels, None]


def _reward(decimal_commas: bool, cell: Cell) -> Fraction | None:
    if NOT_FINITE.fullmatch(str(cell)):
        raise InputError(f"a reward must be a finite number, not {cell}")
    return None if NOT_SEEN.fullmatch(str(cell)) else cells.number_in(cell, decimal_commas)


def _flag(field: str, cell: Cell) -> bool:
    if (flag := cells.flag_in(cell)) is None:
        raise InputError(f"{field} must be true or false, not {quote(name_in(cell))}")
    return flag


def _why_not_next(before: TypedStep, step: TypedStep) -> str | None:
    if before.next_state != step.state:
        led = "ended it" if before.next_state == END_NAME else f"led to {quote(before.next_state)}"
        differs = f"starts in {quote(step.state)}, but the one before {led}"
    elif before.next_action and before.next_action != step.action:
        named = quote(before.next_action)
        differs = f"takes {quote(step.action or '')}, but the one before named {named} as the next"
    else:
        return None
    return f"this step of the episode {differs}"
