"""Read episodes, whether they are a file's table or lines, or a program's own objects."""

from typing import Any

from mdpsolve.errors import InputError
from mdpsolve.readers.sheets.sheet import Sheet
from mdpsolve.readers.student.episodes.layouts import Layout
from mdpsolve.readers.student.episodes.lines import read_lines
from mdpsolve.readers.student.episodes.objects import read_objects
from mdpsolve.readers.student.episodes.pieces import Problem
from mdpsolve.readers.student.episodes.table import is_header, read_table, table_between_spaces
from mdpsolve.readers.student.episodes.transcript import Transcript


def read_episodes(
    source: Sheet | Any, layout: Layout | None = None, problem: Problem | None = None
) -> Transcript:
    if not isinstance(source, Sheet):
        transcript = read_objects(source, layout, problem)
    elif source.find_header(lambda cells, _: is_header(cells, layout)):
        transcript = read_table(source, layout, problem or ())
    elif spaced := table_between_spaces(source):
        transcript = read_table(spaced, layout, problem or ())
    else:
        transcript = read_lines(source, layout, problem)
    if not transcript.episodes:
        raise InputError(
            "there are no episodes here",
            'give a row for each step, or a line such as "A go 10 B rest 0 C" for each episode',
            transcript.place(-1),
        )
    return transcript
