"""Find the one layout that fits some pieces.

Every usual layout is tried. If several fit, and nothing rules out all but one, that is refused.
"""

from collections.abc import Callable, Sequence
from itertools import chain, cycle, islice
from typing import TypeAlias

from mdpsolve.errors import InputError, keyword
from mdpsolve.model.decisions import END_NAME
from mdpsolve.readers.formats.unused import FLAGS
from mdpsolve.readers.student.episodes.layouts import LEGEND, Layout, read_layout
from mdpsolve.readers.student.episodes.pieces import IMPOSSIBLE, Pieces, Problem
from mdpsolve.readers.student.episodes.transcript import Transcript
from mdpsolve.readers.student.episodes.words import STARTS_A_NUMBER, Numeral

WITH_ACTIONS, WITHOUT_ACTIONS, STATES_ALONE = map(read_layout, ("s,a,r", "s,r", "s"))
WHOLE_STEPS = (
    *("s,a,r,s'", "s,a,s',r", "s,r,s'"),
    *("s,a,r,s',done", "s,a,s',r,done", "s,a,r,s',a'", "s,a,r,s',done,truncated"),
)
# The likeliest is first.
USUAL = [WITH_ACTIONS, WITHOUT_ACTIONS, *map(read_layout, WHOLE_STEPS)]
# A problem can tell the rewards of steps that have none.
REWARDS_LEFT_OUT = [read_layout(each) for each in ("s,a,s'", "s,a", "s,s'")]
# Unless a layout says otherwise, a letter such as T or x is a name and no flag.
PLAIN_FLAGS = {word for word in FLAGS if len(word) > 1 or word in ("0", "1", "")}
SAMPLE = 1_000  # this many pieces are enough to tell what was most likely meant

Readings: TypeAlias = dict[Layout, Transcript]
Faults: TypeAlias = dict[Layout, InputError]


def layouts_of_tuples(pieces: Pieces) -> list[Layout]:
    """Those that make one step of each piece, if all are tuples or stand in brackets."""
    widths = {len(piece.words) if piece.is_step else 0 for piece in pieces.pieces}
    layouts = [*USUAL, *(REWARDS_LEFT_OUT if pieces.problem else [])]
    # A copy is not the problem's own layout, in which a piece is read as a whole line.
    return [Layout(each.fields) for each in layouts if {each.width} == widths]


def likeliest(pieces: Pieces, layouts: list[Layout]) -> Layout:
    """The one that most pieces fit, or else that gets furthest. Its faults are the ones to tell."""
    sample = pieces.pieces[:SAMPLE]

    def merit(layout: Layout) -> tuple[int, int, int]:
        fitting = [piece.words for piece in sample if pieces.fits(layout, piece)]
        if pieces.problem and layout is pieces.problem.layout:
            return len(fitting), len(fitting) + 1, 0
        read = (piece.words[: layout.misfit(piece.words)] for piece in sample if not fitting)
        rewards = sum(len(layout.column("reward", words)) for words in read)
        return len(fitting), sum(map(layout.is_whole, fitting)), rewards

    return max(layouts, key=merit)


def read_pieces(pieces: Pieces, layout: Layout | None) -> Transcript:
    if not pieces.pieces:
        return Transcript(pieces.place, [], [])
    if layout:
        transcript = pieces.joined(layout, list(pieces.steps(layout)))
    else:
        layout, transcript = _guess(pieces)
    first = pieces.pieces[0]
    lacks_next_states = layout.runs_on and first.is_step and len(first.words) == layout.width
    ends_are_said = pieces.are_grouped or layout.flags or "episode" in layout.at
    if lacks_next_states and not ends_are_said and len(transcript.episodes) > 1:
        raise InputError(
            "these could be the steps of one episode, or episodes of one step each",
            "put the steps of each episode in a list, or on a line, of their own",
            pieces.place(first.line),
        )
    return transcript


def _guess(pieces: Pieces) -> tuple[Layout, Transcript]:
    layouts = layouts_of_tuples(pieces) or USUAL
    first = likeliest(pieces, layouts)
    readings, faults = _readings(pieces, [first, *(each for each in layouts if each is not first)])
    if pieces.problem and list(readings) != [pieces.problem.layout]:
        readings = _least_doubted(readings, pieces.problem, faults)
    if not readings:
        raise faults.get(first) or next(iter(faults.values()))
    rivals = list(_narrowed(pieces, readings))
    if len(rivals) > 1 and len({_steps_in(readings[each]) for each in rivals}) == 1:
        del rivals[1:]
    if _may_be_states_alone(pieces):
        rivals.append(STATES_ALONE)
    if len(rivals) > 1:
        raise InputError(
            f"these episodes can be read in several ways: as {' or '.join(map(str, rivals))}",
            f'say which with {keyword("layout")}, such as "{rivals[0]}": {LEGEND}',
            pieces.place(pieces.pieces[0].line),
        )
    return rivals[0], readings[rivals[0]]


def _readings(pieces: Pieces, layouts: list[Layout]) -> tuple[Readings, Faults]:
    """Those that succeed, and the faults of the others."""
    longest = max(len(piece.words) for piece in pieces.pieces)
    readings: Readings = {}
    faults: Faults = {}
    done = set()
    for layout in layouts:
        # On lines of four words, s,a,r and s,a,r,s' say the same.
        roles = tuple(each.removeprefix("next_") for each in islice(cycle(layout.fields), longest))
        if roles in done:
            continue
        steps = None
        try:
            steps = list(pieces.steps(layout))
            reading = pieces.joined(layout, steps)
            _require_plain_flags(pieces, layout, reading)
        except InputError as error:
            # A mistyped reward is a fault to put right, and no reason to try another layout.
            is_mistyped = layout is layouts[0] and steps is None and not pieces.problem
            if is_mistyped and all(pieces.fits(layout, piece) for piece in pieces.pieces):
                raise
            faults[layout] = error
        else:
            readings[layout] = reading
            done.add(roles)
    return readings, faults


def _require_plain_flags(pieces: Pieces, layout: Layout, reading: Transcript) -> None:
    """A word such as True is a flag, unless it also acts as a state or is taken as an action."""
    steps = list(chain.from_iterable(reading.episodes))
    never_taken = {step.next_action for step in steps} - {step.action for step in steps}
    never_left = {step.next_state for step in steps} - {step.state for step in steps}
    flags = {
        word.lower()
        for field in layout.flags
        for piece in pieces.pieces
        for word in layout.column(field, piece.words)
    }
    hides_flags = any(each and each.lower() in PLAIN_FLAGS for each in never_taken)
    hides_flags |= not {"True", "False", "true", "false"}.isdisjoint(never_left)
    if flags - PLAIN_FLAGS or hides_flags:
        raise InputError(
            "it is not clear whether the last word of a step is a flag, an action or a state",
            f"""say which with {keyword("layout")}, such as "s,a,r,s',done" or "s": {LEGEND}""",
            pieces.place(pieces.pieces[0].line),
        )


def _least_doubted(readings: Readings, problem: Problem, faults: Faults) -> Readings:
    doubts = {}
    for layout, reading in readings.items():
        try:
            doubts[layout] = problem.doubt(reading)
        except InputError as error:
            faults[layout] = error
    if problem.layout in faults:
        # In "50 25 76", the problem's objection counts for more than an impossible reward of 25.
        doubts = {k: each for k, each in doubts.items() if each < IMPOSSIBLE or "action" in k.at}
    return {each: readings[each] for each, doubt in doubts.items() if doubt == min(doubts.values())}


def _narrowed(pieces: Pieces, readings: Readings) -> Readings:
    """By what the episodes' own structure says."""

    def preferring(test: Callable[[Layout], bool]) -> Readings:
        return {layout: each for layout, each in readings.items() if test(layout)} or readings

    first = pieces.pieces[0]
    is_from_python = any(isinstance(word, Numeral) for word in first.words)
    if is_from_python:  # among a program's numbers, text is a name whatever it looks like
        readings = preferring(lambda layout: _are_numerals(layout.column("reward", first.words)))
    if not all(layout.is_whole(piece.words) for layout in readings for piece in pieces.pieces):
        return readings
    if is_from_python and first.is_step and pieces.is_marked:
        return dict([next(iter(readings.items()))])  # the usual order of a tuple is the rule
    return readings if pieces.is_marked else preferring(lambda each: _is_unbroken(readings[each]))


def _are_numerals(words: Sequence[str]) -> bool:
    return all(isinstance(word, Numeral) for word in words)


def _is_unbroken(reading: Transcript) -> bool:
    """Whether each step leads to the next, unless it is flagged as the last of its episode."""
    last_steps = [episode[-1] for episode in reading.episodes[:-1]]
    has_links = any(len(episode) > 1 for episode in reading.episodes)
    return has_links and all(step.is_cut or step.next_state == END_NAME for step in last_steps)


def _steps_in(reading: Transcript) -> tuple[object, ...]:
    return tuple(tuple(step[:4] for step in episode) for episode in reading.episodes)


def _may_be_states_alone(pieces: Pieces) -> bool:
    """Any line of numbers could be. Its last state may have a name, such as `end`."""
    first = pieces.pieces[0]
    if pieces.problem or first.is_step:
        return False
    if any(isinstance(word, Numeral) for word in first.words):
        return all(_are_numerals(piece.words[:-1]) for piece in pieces.pieces)
    return all(STARTS_A_NUMBER.match(word) for piece in pieces.pieces for word in piece.words[:-1])
