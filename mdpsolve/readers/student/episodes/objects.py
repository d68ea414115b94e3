"""Episodes as a program holds them. Each value stays one cell, and each tuple one step."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mdpsolve.errors import InputError, Place, keyword, listing
from mdpsolve.model.python.labels import is_pandas
from mdpsolve.model.python.objects import name_of
from mdpsolve.readers.sheets.cells import Cell, is_amount
from mdpsolve.readers.sheets.frames import as_cell, columns_of, sheet_of
from mdpsolve.readers.sheets.headings import known_columns
from mdpsolve.readers.sheets.sheet import Row, ignored_notes
from mdpsolve.readers.student.episodes.layouts import HEADINGS, Layout
from mdpsolve.readers.student.episodes.lines import split_lines
from mdpsolve.readers.student.episodes.pieces import Piece, Pieces, Problem
from mdpsolve.readers.student.episodes.table import read_table
from mdpsolve.readers.student.episodes.transcript import Transcript
from mdpsolve.readers.student.episodes.words import split_words
from mdpsolve.readers.syntax.text import Origin

NAME = "episodes"
SEQUENCES = (tuple, list, np.ndarray)
Position = tuple[int, ...]  # in the caller's lists


def read_objects(episodes: Any, layout: Layout | None, problem: Problem | None) -> Transcript:
    cause = f"{keyword(NAME)} takes a whole number, a file or a list of episodes"
    listed = _items(episodes, cause)
    if _is_table(listed):
        return _from_tables({(): listed}, layout, problem)
    if str(layout) == "s" and all(map(_is_one_state, listed)):
        listed = [listed]
    are_rows = isinstance(episodes, np.ndarray) or all(isinstance(each, tuple) for each in listed)
    cause = "is no episode: each is a list or a line of text"
    each_one = (_items(each, f"{NAME}[{at}] {cause}") for at, each in enumerate(listed))
    by_position: dict[Position, Any] = {
        (at,): each for at, each in enumerate(each_one) if len(each)
    }
    if by_position and all(map(_is_table, by_position.values())):
        return _from_tables(by_position, layout, problem)
    return _from_lists(by_position, are_rows, layout, problem)


def _items(given: Any, cause: str) -> Any:
    """A list, unless it is text or a table."""
    if isinstance(given, str) or _is_table(given):
        return given
    if not isinstance(given, Iterable) or isinstance(given, bytes | set | Mapping):
        raise InputError(cause)
    return list(given)


def _is_table(given: Any) -> bool:
    """A frame, a mapping from headings to columns, or a list of dicts or named tuples."""
    if isinstance(given, Mapping):
        return all(isinstance(each, SEQUENCES) or is_pandas(each) for each in given.values())
    if not (isinstance(given, list) and given):
        return is_pandas(given, "DataFrame")
    if isinstance(given[0], Mapping):
        return not _is_table(given[0]) and all(isinstance(each, Mapping) for each in given)
    has_names = all(hasattr(each, "_asdict") for each in given)
    return has_names and "state" in known_columns(given[0]._fields)


def _is_one_state(item: Any) -> bool:
    return len(split_words(item)) == 1 if isinstance(item, str) else not isinstance(item, Iterable)


def _origin(positions: Sequence[Position]) -> Origin:
    """A line is an index into the positions."""
    return Origin(
        NAME, locate=lambda line, _: Place(NAME + "".join(f"[{at}]" for at in positions[line]))
    )


def _from_lists(
    episodes: Mapping[Position, Any], are_rows: bool, layout: Layout | None, problem: Problem | None
) -> Transcript:
    pieces, positions, comments = list[Piece](), list[Position](), list[str]()
    for position, episode in episodes.items():
        if isinstance(episode, str):
            lines, ignored, _ = split_lines((Row(0, [x]) for x in episode.split("\n")), layout)
            comments += ignored
            own = [(piece.cells, piece.is_step, position) for piece in lines]
        elif all(isinstance(each, SEQUENCES) for each in episode) and str(layout) != "s":
            own = [(_cells(step, layout), True, (*position, at)) for at, step in enumerate(episode)]
        else:
            own = [(_cells(episode, layout), are_rows, position)]
        for index, (cells, is_step, where) in enumerate(own):
            pieces.append(Piece(cells, len(positions), index > 0, is_step))
            positions.append(where)
    steps = [piece for piece in pieces if len(positions[piece.line]) > 1]
    found = Pieces(pieces, _origin(positions), bool(steps) or not are_rows, problem)
    if steps:
        _require_one_step_each(found._replace(pieces=steps), layout)
    transcript = found.transcript(layout)
    return transcript._replace(notes=transcript.notes + ignored_notes(comments))


def _cells(values: Iterable[Any], layout: Layout | None) -> Sequence[Cell]:
    """As an empty cell, a NaN among numbers could pass for the end of an episode."""
    values = list(values)
    if layout or not (values and is_amount(values[0])):
        return list(map(as_cell, values))
    return ["nan" if is_amount(each) and each != each else as_cell(each) for each in values]


def _require_one_step_each(steps: Pieces, layout: Layout | None) -> None:
    width = layout.width if layout else len(steps.pieces[0].cells)
    odd = next((piece for piece in steps.pieces if len(piece.cells) != width), None)
    if odd or not (layout or steps.layouts_of_tuples()):
        cause = f"this step has {len(odd.cells) if odd else width} values"
        expected = f"{keyword('layout')} names" if layout else "the first has"
        raise InputError(
            f"{cause}, but {expected} {width}" if odd else cause,
            "give each step as (state, action, reward, next state), or name its values with "
            f"{keyword('layout')}, with - for one to set aside",
            steps.origin.place((odd or steps.pieces[0]).line),
        )


def _from_tables(
    tables: Mapping[Position, Any], layout: Layout | None, problem: Problem | None
) -> Transcript:
    """One table of all the steps, or one for each episode."""
    joined: list[tuple[Any, list[Any]]] = []
    positions: list[Position] = []
    for position, table in tables.items():
        has_labels = is_pandas(table) and table.index.names == [None]
        columns = columns_of(table, has_labels and table.index.dtype.kind not in "iu")
        joined = joined or [(heading, []) for heading, _ in columns]
        own, first = ([str(heading) for heading, _ in each] for each in (columns, joined))
        if sorted(own) != sorted(first):
            cause = f"this episode has {listing(own)}, but the first has {listing(first)}"
            raise InputError(cause, "give them the same fields", _origin([position]).place(0))
        if len({len(values) for _, values in columns}) != 1:
            raise InputError("the columns differ in length", "", _origin([position]).place(0))
        for at, (heading, values) in enumerate(joined):
            values.extend(columns[at if own == first else own.index(str(heading))][1])
        positions += [(*position, row) for row in range(len(columns[0][1]))]
    sheet = sheet_of(joined, _origin(positions))
    sheet.find_header(lambda *_: True)
    labels = [] if () in tables else [each[0] for each in positions]
    transcript = read_table(sheet, layout, problem or (), labels)
    if is_pandas(tables.get(())) and "episode" not in known_columns(sheet.header, HEADINGS):
        _require_index_to_agree(tables[()].index, transcript)
    return transcript


def _require_index_to_agree(index: Any, transcript: Transcript) -> None:
    """A level with no name may label the episodes, or count their steps, as pd.concat leaves it."""
    for level, name in enumerate(index.names):
        labels = index.get_level_values(level)
        if name is not None or labels.is_unique:
            continue
        values = labels.tolist()
        for episode in transcript.episodes:
            own = [values[step.line] for step in episode]
            is_states = list(map(name_of, own)) == [step.state for step in episode]
            rises = labels.dtype.kind in "iu" and all(a < b for a, b in pairwise(own))
            if not (len(set(own)) == 1 or is_states or (rises and level == index.nlevels - 1)):
                raise InputError(
                    "the frame's index has no name, but it seems to tell episodes apart",
                    "name it with rename_axis('episode'), or drop it with reset_index(drop=True)",
                    transcript.place(episode[0].line),
                )
