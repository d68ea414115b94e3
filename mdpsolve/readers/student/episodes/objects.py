"""Episodes as a program holds them. Each value stays one cell, and each tuple one step."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from mdpsolve.errors import InputError, Place, keyword, listing
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers.student.episodes.guessing import layouts_of_tuples, read_pieces
from mdpsolve.readers.student.episodes.layouts import Layout, fields_in
from mdpsolve.readers.student.episodes.lines import split_lines
from mdpsolve.readers.student.episodes.pieces import Piece, Pieces, Problem
from mdpsolve.readers.student.episodes.table import StepTable, read_table
from mdpsolve.readers.student.episodes.transcript import Transcript, ignored_notes
from mdpsolve.readers.student.episodes.words import Numeral, split_words

NAME = "episodes"
SEQUENCES = (tuple, list, np.ndarray)
Position = tuple[int, ...]  # in the caller's lists


def read_objects(episodes: Any, layout: Layout | None, problem: Problem | None) -> Transcript:
    if _is_table(episodes):
        return _from_tables({(): episodes}, layout, problem)
    listed = _items(episodes, f"{keyword(NAME)} takes a whole number, a file or a list of episodes")
    if _are_records(listed):
        return _from_tables({(): listed}, layout, problem)
    if str(layout) == "s" and all(map(_is_one_state, listed)):
        listed = [listed]
    are_rows = isinstance(episodes, np.ndarray) or all(isinstance(each, tuple) for each in listed)
    by_position: dict[Position, Any] = {}
    for index, each in enumerate(listed):
        if not (isinstance(each, str) or _is_table(each)):
            each = _items(each, f"{NAME}[{index}] is no episode: each is a list or a line of text")
        if len(each):
            by_position[index,] = each
    if by_position and all(_is_table(each) or _are_records(each) for each in by_position.values()):
        return _from_tables(by_position, layout, problem)
    return _from_lists(by_position, are_rows, layout, problem)


def _items(given: Any, cause: str) -> list[Any]:
    if not isinstance(given, Iterable) or isinstance(given, bytes | set | Mapping):
        raise InputError(cause)
    return list(given)


def _is_table(given: Any) -> bool:
    """A frame, or a mapping from headings to columns."""
    if isinstance(given, Mapping):
        return all(isinstance(each, SEQUENCES) or hasattr(each, "iloc") for each in given.values())
    return hasattr(given, "columns") and hasattr(given, "iloc")


def _is_one_state(item: Any) -> bool:
    return len(split_words(item)) == 1 if isinstance(item, str) else not isinstance(item, Iterable)


def _are_records(steps: Sequence[Any]) -> bool:
    """Whether these are dicts or named tuples, which say what each of their values is."""
    first = steps[0] if steps else None
    if isinstance(first, Mapping):
        return not _is_table(first) and all(isinstance(each, Mapping) for each in steps)
    names_a_state = "state" in fields_in(getattr(first, "_fields", ()))
    return names_a_state and all(hasattr(each, "_asdict") for each in steps)


def _word(value: Any) -> str:
    """Empty for a missing value. A tuple, list or array is one name, such as (1,2)."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return name_of(tuple(value))
    return _single_word(value) if isinstance(value, Hashable) else name_of(value)


@lru_cache(maxsize=10_000, typed=True)
def _single_word(value: Any) -> str:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' own
        return ""
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        return name_of(value)
    return Numeral(value) if value == value else ""


def _place(positions: Sequence[Position], line: int) -> Place:
    return Place(NAME + "".join(f"[{each}]" for each in positions[line]) if line >= 0 else NAME)


def _from_lists(
    episodes: Mapping[Position, Any], are_rows: bool, layout: Layout | None, problem: Problem | None
) -> Transcript:
    pieces: list[Piece] = []
    positions: list[Position] = []
    comments: list[str] = []
    for position, episode in episodes.items():
        if isinstance(episode, str):
            lines, ignored, _ = split_lines(episode, layout)
            comments += ignored
            own = [(piece.words, piece.is_step, position) for piece in lines]
        elif all(isinstance(each, SEQUENCES) for each in episode) and str(layout) != "s":
            own = [([*map(_word, step)], True, (*position, at)) for at, step in enumerate(episode)]
        else:
            own = [([*map(_word, episode)], are_rows, position)]
        for index, (words, is_step, where) in enumerate(own):
            pieces.append(Piece(words, len(positions), index > 0, is_step))
            positions.append(where)
    is_nested = any(len(each) > 1 for each in positions)
    found = Pieces(pieces, partial(_place, positions), is_nested or not are_rows, problem)
    if is_nested:
        _require_one_step_each(found, positions, layout)
    transcript = read_pieces(found, layout)
    return transcript._replace(notes=transcript.notes + ignored_notes(comments))


def _require_one_step_each(found: Pieces, positions: list[Position], layout: Layout | None) -> None:
    steps = [piece for piece in found.pieces if len(positions[piece.line]) > 1]
    width = layout.width if layout else len(steps[0].words)
    odd = next((piece for piece in steps if len(piece.words) != width), None)
    if odd or not (layout or layouts_of_tuples(found._replace(pieces=steps))):
        odd = odd or steps[0]
        expected = f"{keyword('layout')} names {width}" if layout else f"the first has {width}"
        raise InputError(
            f"this step has {len(odd.words)} values"
            + (f", but {expected}" if len(odd.words) != width else ""),
            "give each step as (state, action, reward, next state), or name its values with "
            f"{keyword('layout')}, with - for one to set aside",
            found.place(odd.line),
        )


def _from_tables(
    tables: Mapping[Position, Any], layout: Layout | None, problem: Problem | None
) -> Transcript:
    """One table of all the steps, or one for each episode."""
    headings: list[str] = []
    rows: list[Sequence[str]] = []
    positions: list[Position] = []
    for position, table in tables.items():
        columns = _columns(table)
        own = [str(heading) for heading, _ in columns]
        if headings and own != headings:
            if sorted(own) != sorted(headings):
                cause = f"this episode has {listing(own)}, but the first has {listing(headings)}"
                raise InputError(cause, "give them the same fields", _place([position], 0))
            columns.sort(key=lambda column: headings.index(str(column[0])))  # noqa: B023
        headings = headings or own
        if len({len(values) for _, values in columns}) > 1:
            raise InputError("the columns differ in length", "", _place([position], 0))
        steps = list(zip(*(map(_word, values) for _, values in columns), strict=True))
        rows += steps
        positions += [(*position, row) for row in range(len(steps))]
    labels = [] if () in tables else [str(each[0]) for each in positions]
    table = StepTable(headings, rows, range(len(rows)), -1, partial(_place, positions), labels)
    transcript = read_table(table, layout, problem or ())
    if hasattr(tables.get(()), "iloc") and "episode" not in fields_in(headings):
        _require_index_to_agree(tables[()].index, transcript)
    return transcript


def _columns(table: Any) -> list[tuple[Any, Any]]:
    """Each heading and its values. The named levels of a frame's index come first."""
    if isinstance(table, Mapping):
        return list(table.items())
    if isinstance(table, list):
        records = [each if isinstance(each, Mapping) else each._asdict() for each in table]
        headings = dict.fromkeys(heading for each in records for heading in each)
        return [(heading, [each.get(heading) for each in records]) for heading in headings]
    index = table.index
    columns = [
        (name, index.get_level_values(level))
        for level, name in enumerate(index.names)
        if name is not None and name not in table.columns
    ]
    columns += table.items()
    has_states = "state" in fields_in([str(heading) for heading, _ in columns])
    if not has_states and index.names == [None] and index.dtype.kind not in "iu":
        columns.insert(0, ("state", index))
    return [(heading, values.to_numpy()) for heading, values in columns]


def _require_index_to_agree(index: Any, transcript: Transcript) -> None:
    """A level with no name may label the episodes, or count their steps, as pd.concat leaves it."""
    for level, name in enumerate(index.names):
        labels = index.get_level_values(level)
        if name is not None or labels.is_unique:
            continue
        values = labels.tolist()
        for episode in transcript.episodes:
            own = [values[step.line] for step in episode]
            is_states = list(map(_word, own)) == [step.state for step in episode]
            rises = labels.dtype.kind in "iu" and all(a < b for a, b in pairwise(own))
            if not (len(set(own)) == 1 or is_states or (rises and level == index.nlevels - 1)):
                raise InputError(
                    "the frame's index has no name, but it seems to tell episodes apart",
                    "name it with rename_axis('episode'), or drop it with reset_index(drop=True)",
                    transcript.place(episode[0].line),
                )
