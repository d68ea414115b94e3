"""Read episodes, whether they are a file's table or lines, or a program's own objects."""

from typing import Any

from mdpsolve.errors import InputError
from mdpsolve.readers.student.episodes.csv_steps import find_header, read_rows
from mdpsolve.readers.student.episodes.guessing import read_pieces
from mdpsolve.readers.student.episodes.layouts import Layout
from mdpsolve.readers.student.episodes.lines import read_lines
from mdpsolve.readers.student.episodes.objects import read_objects
from mdpsolve.readers.student.episodes.pieces import Problem
from mdpsolve.readers.student.episodes.table import read_table
from mdpsolve.readers.student.episodes.transcript import Transcript, ignored_notes
from mdpsolve.readers.syntax.text import Origin


def read_episodes(
    source: Origin | Any, layout: Layout | None = None, problem: Problem | None = None
) -> Transcript:
    read = _read_text if isinstance(source, Origin) else read_objects
    transcript = read(source, layout, problem)
    if not transcript.episodes:
        raise InputError(
            "there are no episodes here",
            'give a row for each step, or a line such as "A go 10 B rest 0 C" for each episode',
            transcript.place(-1),
        )
    return transcript


def _read_text(origin: Origin, layout: Layout | None, problem: Problem | None) -> Transcript:
    if header := find_header(origin, layout):
        table, ignored = read_rows(origin, header)
        transcript = read_table(table, layout, problem or ())
    else:
        pieces, ignored = read_lines(origin, layout, problem)
        transcript = read_pieces(pieces, layout)
    return transcript._replace(notes=[*origin.notes, *ignored_notes(ignored), *transcript.notes])
