"""Episodes with no header are pieces: runs of cells, which a layout turns into steps.

Where no layout is given, every usual one is tried. Exactly one must parse, agree with the problem
and link up.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle, islice
from typing import NamedTuple, Protocol

from mdpsolve.errors import InputError, blame, keyword, quote
from mdpsolve.readers.sheets.cells import Cell, is_amount, name_in
from mdpsolve.readers.student.episodes.layouts import (
    LEGEND,
    Layout,
    looks_like_a_number,
    read_layout,
)
from mdpsolve.readers.student.episodes.transcript import Steps, Transcript
from mdpsolve.readers.student.episodes.words import NOT_FINITE
from mdpsolve.readers.syntax.text import Origin

WITH_ACTIONS, WITHOUT_ACTIONS, STATES_ALONE = map(read_layout, ("s,a,r", "s,r", "s"))
WHOLE_STEPS = (
    *("s,a,r,s'", "s,a,s',r", "s,r,s'"),
    *("s,a,r,s',done", "s,a,s',r,done", "s,a,r,s',a'", "s,a,r,s',done,truncated"),
)
USUAL = [WITH_ACTIONS, WITHOUT_ACTIONS, *map(read_layout, WHOLE_STEPS)]
# A problem can tell the rewards of tuples that have none.
REWARDS_LEFT_OUT = [read_layout(each) for each in ("s,a,s'", "s,a", "s,s'")]
SAMPLE = 1_000  # this many pieces show what kind of cell stands in each field


class UnclearEpisodes(InputError):
    """The layout fits, so this fault is no reason to take another layout instead."""


class Piece(NamedTuple):
    cells: Sequence[Cell]
    line: int
    goes_on: bool  # whether it belongs to the episode of the piece before it
    is_step: bool = False  # whether it is a tuple, or stands in brackets as one


class Problem(Protocol):
    """What the problem that the episodes belong to can say about them."""

    layout: Layout  # the one in which `completed` writes

    def __contains__(self, name: object) -> bool:
        """Whether a state or an action has this very name."""

    def completed(self, words: list[str]) -> list[Cell]:
        """A line with any rewards that it leaves out. An impossible one is refused."""

    def allows(self, transcript: Transcript) -> bool:
        """Whether it can take every step. A reading that it cannot even follow is refused."""


class Pieces(NamedTuple):
    pieces: list[Piece]
    origin: Origin
    is_marked: bool  # whether headings or lists say where each episode begins
    problem: Problem | None

    def transcript(self, layout: Layout | None) -> Transcript:
        if not self.pieces:
            return Transcript(self.origin.place, [], [])
        return self._read(layout) if layout else self._only_reading()

    def layouts_of_tuples(self) -> list[Layout]:
        """Those that make one step of each piece, if all are tuples or stand in brackets."""
        widths = {len(piece.cells) if piece.is_step else 0 for piece in self.pieces}
        layouts = [*USUAL, *(REWARDS_LEFT_OUT if self.problem else [])]
        # A copy is not the problem's own layout, in which a piece is read as a whole line.
        return [Layout(each.fields) for each in layouts if {each.width} == widths]

    def nearest(self, layouts: list[Layout]) -> Layout:
        """The one that most pieces fit. It tells titles from episodes, and the fault to report."""

        def fitting(layout: Layout) -> tuple[int, bool]:
            count = sum(self.fits(layout, piece) for piece in self.pieces[:SAMPLE])
            return count, bool(self.problem and layout is self.problem.layout)

        return max(layouts, key=fitting)

    def fits(self, layout: Layout, piece: Piece) -> bool:
        with suppress(InputError):
            return layout.misfit(piece.cells) is None or bool(self._cells(layout, piece))
        return False

    def _cells(self, layout: Layout, piece: Piece) -> Sequence[Cell]:
        cells, at = piece.cells, layout.misfit(piece.cells)
        if self.problem and layout is self.problem.layout:
            try:
                return self.problem.completed(list(map(name_in, cells)))
            except InputError:
                # Only a line with every reward and state can stand against the problem's objection.
                if at is not None or len(cells) % layout.width != 1:
                    raise
        if at is None:
            return cells
        advice = (
            f"the fields were taken to be {layout}. {keyword('layout')} names others, such as s "
            "for states alone"
        )
        if at == len(cells):
            raise InputError("this stops before its step is complete", advice)
        wanted = "a reward" if layout.fields[at % layout.width] == "reward" else "true or false"
        found = quote(name_in(cells[at])) if cells[at] != "" else "an empty or missing value"
        raise InputError(f"expected {wanted}, found {found}", advice)

    def _read(self, layout: Layout) -> Transcript:
        width, place = layout.width, self.origin.place
        rows: list[Sequence[Cell]] = []
        arrivals, lines, labels, episode = list[Sequence[Cell]](), list[int](), list[int](), 0
        with blame(lambda: place(piece.line)):
            for piece in self.pieces:
                cells, episode = self._cells(layout, piece), episode + (not piece.goes_on)
                for end in range(width, len(cells) + 1, width):
                    rows.append(cells[end - width : end])
                    arrivals.append(cells[end:] if len(cells) - end < width else ())
                    lines.append(piece.line)
                    labels.append(episode)
        columns = {field: [row[at] for row in rows] for field, at in layout.at.items()}
        # Single steps, with nothing to say where episodes begin, are joined where they meet.
        is_loose = not self.is_marked and episode == len(rows) and "episode" not in columns
        if not is_loose:
            columns.setdefault("episode", labels)
        if layout.runs_on:
            stands_alone = is_loose and "reward" in columns and not layout.flags  # as "B 1" does
            if stands_alone and self.pieces[0].is_step and len(rows) > 1 and not arrivals[0]:
                raise UnclearEpisodes(
                    "these could be the steps of one episode, or episodes of one step each",
                    "put the steps of each episode in a list, or on a line, of their own",
                    place(self.pieces[0].line),
                )
            unsaid = "" if stands_alone else None
            columns["next_state"] = [each[0] if each else unsaid for each in arrivals]
            columns["next_action"] = [each[1] if each[1:] else None for each in arrivals]
        return Steps(columns, lines, place).transcript(self.problem or ())

    def _only_reading(self) -> Transcript:
        self._refuse_what_is_not_finite()
        layouts = self.layouts_of_tuples() or USUAL
        longest = max(len(piece.cells) for piece in self.pieces)
        readings, allowed, faults, said = {}, set(), {}, set()
        for layout in layouts:
            # On lines of four words, s,a,r and s,a,r,s' say the same.
            roles = tuple(f.removeprefix("next_") for f in islice(cycle(layout.fields), longest))
            if roles not in said:
                try:
                    self._require_plain_cells(layout)
                    reading = self._read(layout)
                    if not self.problem or self.problem.allows(reading):
                        allowed.add(layout)
                    readings[layout] = reading
                    said.add(roles)
                except InputError as error:
                    faults[layout] = error
        if not readings:
            raise faults[self.nearest(layouts)]
        rivals = [each for each in readings if each in allowed] or list(readings)
        # Loose tuples are often samples in no order, so they may link up by mere chance.
        may_link = self.is_marked or not self.pieces[0].is_step
        if may_link and any(readings[r].has_links and not readings[r].breaks for r in rivals):
            rivals = [each for each in rivals if readings[each].has_links]
        if rivals[1:] and len({_steps_in(readings[each]) for each in rivals}) == 1:
            del rivals[1:]
        if not self.problem:
            rivals += [each for each, fault in faults.items() if isinstance(fault, UnclearEpisodes)]
        if self._may_be_states_alone():
            rivals.append(STATES_ALONE)
        if len(rivals) > 1:
            raise InputError(
                f"these episodes can be read in several ways: as {' or '.join(map(str, rivals))}",
                f'say which with {keyword("layout")}, such as "{rivals[0]}": {LEGEND}',
                self.origin.place(self.pieces[0].line),
            )
        reading = readings[rivals[0]]
        if len({_steps_in(readings[each]) for each in allowed}) > 1 and not rivals[0].runs_on:
            reading.notes.append(f"The steps were read as {rivals[0]}, so that they link up.")
        return reading

    def _refuse_what_is_not_finite(self) -> None:
        """Among numbered states, a reward of nan or inf would pass as a name in another layout."""
        for piece in self.pieces:
            for cell in piece.cells if looks_like_a_number(piece.cells[0]) else ():
                if NOT_FINITE.fullmatch(str(cell)) and str(cell) not in (self.problem or ()):
                    raise InputError(
                        f"a reward must be a finite number, not {cell}",
                        f"if this is no reward, say which field it is with {keyword('layout')}",
                        self.origin.place(piece.line),
                    )

    def _require_plain_cells(self, layout: Layout) -> None:
        """Unless a layout is given, T is no flag, a last True no name, and a program's text no
        reward if it has numbers to give."""
        sample = [piece.cells for piece in self.pieces[:SAMPLE]]
        flags = [
            str(cell) for f in layout.flags for each in sample for cell in layout.column(f, each)
        ]
        rewards = [cell for each in sample for cell in layout.column("reward", each)]
        truths = {
            at == len(each) and layout.fields[(at - 1) % layout.width] not in layout.flags
            for each in sample
            for at, cell in enumerate(each, 1)
            if str(cell).lower() in ("true", "false")
        }
        is_typed = any(is_amount(cell) for each in sample for cell in each)
        if truths == {True} or any(len(flag) == 1 and flag.isalpha() for flag in flags):
            cause = "it is not clear whether the last word of a step is a flag or a name"
        elif is_typed and rewards and all(isinstance(cell, str) for cell in rewards):
            cause = "among these numbers, the rewards would be text"
        else:
            return
        advice = f"""say which is which with {keyword("layout")}, such as "s,a,r,done": {LEGEND}"""
        raise InputError(cause, advice, self.origin.place(self.pieces[0].line))

    def _may_be_states_alone(self) -> bool:
        """Any line of numbers could be. Its last state may have a name, such as `end`."""
        cells = (cell for piece in self.pieces for cell in piece.cells[:-1])
        return not (self.problem or self.pieces[0].is_step) and all(map(looks_like_a_number, cells))


def _steps_in(reading: Transcript) -> tuple[object, ...]:
    return tuple(tuple(step[:4] for step in episode) for episode in reading.episodes)
