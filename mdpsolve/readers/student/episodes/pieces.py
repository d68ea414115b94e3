"""Episodes with no header are pieces: runs of words, which a layout turns into steps."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple, Protocol

from mdpsolve import progress
from mdpsolve.errors import InputError, Place, blame, keyword, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.readers.student.episodes.layouts import Layout
from mdpsolve.readers.student.episodes.transcript import (
    PlaceOf,
    Transcript,
    TypedStep,
    by_label,
    transcript_of,
)
from mdpsolve.readers.syntax.numbers import shows_decimal_commas

# How well a reading agrees with a problem. One that leaves out the actions can be checked less.
POSSIBLE, LACKS_ACTIONS, IMPOSSIBLE = range(3)


class Piece(NamedTuple):
    words: list[str]
    line: int
    goes_on: bool  # whether it belongs to the episode of the piece before it
    is_step: bool = False  # whether it is a tuple, or stands in brackets as one


class Problem(Protocol):
    """What the problem that the episodes belong to can say about them."""

    layout: Layout  # the one in which `completed` reads

    def __contains__(self, name: object) -> bool:
        """Whether a state or an action has this very name."""

    def completed(self, words: list[str], line: int) -> list[TypedStep]:
        """The steps of a line that may leave out rewards. An impossible one is refused."""

    def doubt(self, transcript: Transcript) -> int:
        """One of the three grades. A reading with an unknown name is refused."""


class Pieces(NamedTuple):
    pieces: list[Piece]
    place: PlaceOf
    is_marked: bool  # whether headings or lists say where each episode begins
    problem: Problem | None

    @property
    def are_grouped(self) -> bool:
        return self.is_marked or any(piece.goes_on for piece in self.pieces)

    def fits(self, layout: Layout, piece: Piece) -> bool:
        if layout.misfit(piece.words) is None:
            return True
        with suppress(InputError):
            return bool(self._by_the_problem(layout, piece))
        return False

    def _by_the_problem(self, layout: Layout, piece: Piece) -> list[TypedStep] | None:
        if not self.problem or layout is not self.problem.layout:
            return None
        try:
            return self.problem.completed(piece.words, piece.line)
        except InputError:
            # Only a line with every reward and state can stand against the problem's objection.
            if layout.misfit(piece.words) is None and layout.is_whole(piece.words):
                return None
            raise

    def steps(self, layout: Layout) -> Iterator[list[TypedStep]]:
        """Those of each piece."""
        rewards = (" ".join(layout.column("reward", piece.words)) for piece in self.pieces)
        decimal_commas = shows_decimal_commas(" ".join(rewards))
        for done, piece in enumerate(self.pieces):
            progress.report("reading the episodes", done, len(self.pieces))
            try:
                yield self._by_the_problem(layout, piece) or self._steps_of(
                    piece, layout, decimal_commas
                )
            except InputError:
                with blame(partial(self.place, piece.line)):
                    raise

    def _steps_of(self, piece: Piece, layout: Layout, decimal_commas: bool) -> list[TypedStep]:
        if (at := layout.misfit(piece.words)) is None:
            return layout.steps(piece.words, piece.line, decimal_commas)
        advice = (
            f"the fields were taken to be {layout}. {keyword('layout')} names others, such as s "
            "for states alone"
        )
        if at == len(piece.words):
            raise InputError("this stops before its step is complete", advice)
        wanted = "a reward" if layout.fields[at % layout.width] == "reward" else "true or false"
        cause = f"expected {wanted}, found {quote(piece.words[at])}"
        raise InputError(cause, advice, self._place_of_word(piece, at))

    def _place_of_word(self, piece: Piece, at: int) -> Place:
        place, column = self.place(piece.line), 0
        for word in piece.words[:at]:
            column = place.text.find(word, column) + len(word)
        return place._replace(column=max(place.text.find(piece.words[at], column), 0) + 1)

    def joined(self, layout: Layout, steps: list[list[TypedStep]]) -> Transcript:
        """Single steps, with nothing to say where episodes begin, are joined where they meet."""
        known = self.problem or ()
        if "episode" in layout.at:
            labels = [cell for each in self.pieces for cell in layout.column("episode", each.words)]
            runs = by_label(labels, list(chain.from_iterable(steps)), self.place)
            return transcript_of(runs, self.place, False, known)
        if self.are_grouped or any(len(each) != 1 for each in steps):
            runs = []
            for piece, own in zip(self.pieces, steps, strict=True):
                if not (piece.goes_on and runs):
                    runs.append([])
                runs[-1] += own
            return transcript_of(runs, self.place, False, known)
        rows = [step for (step,) in steps]
        if "reward" in layout.at and not layout.flags:  # then a line such as "B 1" is an episode
            rows = [row if row.next_state else row._replace(next_state=END_NAME) for row in rows]
        return transcript_of([rows], self.place, True, known)
