"""Read a file of episodes, whether it is a table or lines."""

from itertools import pairwise

from mdpsolve.errors import InputError, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.readers.student.episodes.lines import FORM, Helper, read_lines
from mdpsolve.readers.student.episodes.table import find_header, read_table
from mdpsolve.readers.student.episodes.transcript import Transcript
from mdpsolve.readers.syntax.text import Origin, many_objects


def read_episodes(origin: Origin, helper: Helper | None = None) -> Transcript:
    header = find_header(origin)
    with many_objects():
        transcript = read_table(origin, header) if header else read_lines(origin, helper)
    if not transcript.episodes:
        advice = "add a row for each step" if header else FORM
        raise InputError("there are no episodes here", advice, origin.place(-1))
    for episode in transcript.episodes:
        for before, step in pairwise(episode):
            if step.state != before.next_state:
                led = "ended it" if before.next_state == END_NAME else None
                raise InputError(
                    f"this step of the episode starts in {quote(step.state)}, but the one before "
                    f"{led or 'led to ' + quote(before.next_state)}",
                    "correct the state, or begin a new episode here",
                    origin.place(step.line),
                )
    return transcript._replace(notes=[*origin.notes, *transcript.notes])
