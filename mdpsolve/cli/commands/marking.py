"""The command that marks work done by hand: check."""

from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING

import click

from mdpsolve import progress
from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.commands.explaining import method, refuse_sweeps_in_a_round
from mdpsolve.cli.destination import Output
from mdpsolve.cli.source import Source
from mdpsolve.display.view import View
from mdpsolve.errors import InputError, MdpError, Place, blame

if TYPE_CHECKING:
    from mdpsolve.analysis.marking.marker import Marker
    from mdpsolve.model.model import Model
    from mdpsolve.output.reports.marking.class_marks import MarkedFile
    from mdpsolve.output.reports.report import Report
    from mdpsolve.readers.problem import LoadedModel
    from mdpsolve.readers.student.roster import Student


@click.command()
@shared.iterations("The answers are for U_K (default: the final values).")
@shared.round_number(
    help="The answers are round N of policy iteration from --policy.",
)
@click.option(
    "--value", "values", multiple=True, metavar="STATE=NUMBER", help="One answer. Repeatable."
)
@click.option(
    "--roster",
    type=shared.PATH,
    metavar="FILE",
    help="A table of the students' files, and of the settings that differ between them.",
)
@click.option(
    "--states", metavar="LIST", help="Ask for these states (default: all but the terminals)."
)
@shared.tolerance(
    help="Accept answers within E (default: those right to the decimals typed).",
)
@shared.policy("The answers are this policy's values")
@shared.in_place
@shared.common
@click.argument("answers", nargs=-1, type=shared.PATH)
def check(
    source: Source,
    output: Output,
    iterations: int | None,
    round_number: int | None,
    values: tuple[str, ...],
    roster: str | None,
    states: str | None,
    tolerance: Fraction | None,
    policy: str | None,
    in_place: bool,
    order: str | None,
    answers: tuple[str, ...],
) -> None:
    """Mark values computed by hand, and name the likely mistake.

    ANSWERS is a file, or - for standard input. It holds values, Q or actions, as a table, a grid, a
    vector or lines such as V(cool) = 2.75. Several files get a row each. The exit status is 1 if
    an answer is wrong.

    \b
    Example:
      mdpsolve check problems/grid4x3.yaml -k 2 --value 3,3=0.87 --value 3,2=0.49
    """
    if sum(map(bool, (answers, values, roster))) != 1:
        raise InputError(
            "give the answers in one way: as files (- for standard input), with --value or "
            "with --roster"
        )
    refuse_sweeps_in_a_round(round_number, iterations, in_place, order)
    if tolerance is not None and tolerance < 0:
        raise InputError("a tolerance cannot be below 0", "", Place("--tolerance"))

    notes: list[str] = []

    def marker_for(model: "Model") -> "Marker":
        from mdpsolve.analysis.marking.comparing import Strictness
        from mdpsolve.analysis.marking.marker import Marker
        from mdpsolve.readers.student.order import read_states

        with blame(Place("--states")):
            asked = None if states is None else sorted(read_states(states, model))
        followed, sweep_order = method(model, policy, in_place, order)
        notes.extend(followed.notes if followed else ())
        k, rounds = round_number or iterations, round_number is not None
        return Marker(model, k, rounds, followed, sweep_order, Strictness(tolerance), asked)

    def make(model: "LoadedModel", view: View) -> "Report":
        from mdpsolve.output.reports.marking.class_marks import ClassReport
        from mdpsolve.output.reports.marking.report import MarkingReport
        from mdpsolve.readers.student.roster import Student, read_roster

        if roster or len(answers) > 1:
            if roster:
                students, ignored = read_roster(roster, model.problem)
                notes.extend(ignored)
            else:
                students = [Student(path, path, {}, {}) for path in dict.fromkeys(answers)]
            marked = _mark_class(model, students, marker_for)
            return ClassReport(model, marked, view).with_notes(notes)
        marker = marker_for(model)
        reader = marker.reader
        submission = reader.from_options(values) if values else reader.from_file(answers[0])
        return MarkingReport(marker.mark(submission), view).with_notes(notes)

    delivery.run(source, output, make)


def _mark_class(
    model: "LoadedModel", students: list["Student"], marker_for: Callable[["Model"], "Marker"]
) -> list["MarkedFile"]:
    """A fault in a student's file spoils its own row only. One in the roster stops the run."""
    from mdpsolve.analysis.marking.marks import Marks, against_class
    from mdpsolve.analysis.repairs import checked
    from mdpsolve.output.reports.marking.class_marks import MarkedFile

    shared_marker = marker_for(model)
    totals: dict[str, int] = {}
    marks: dict[str, Marks] = {}
    faults: dict[str, MdpError] = {}
    for done, student in enumerate(students):
        progress.report("marking", done, len(students))
        marker = shared_marker
        if student.settings:
            marker = marker_for(checked(model.problem.compile(student.settings, model.exact)))
        totals[student.file] = len(marker.asked)
        try:
            with blame(Place(student.path)):
                submission = marker.reader.from_file(student.path)
                marks[student.file] = marker.mark(submission, in_class=True)
        except InputError as error:
            faults[student.file] = error
    outcomes = dict(zip(marks, against_class(list(marks.values())), strict=True)) | faults
    return [
        MarkedFile(each.file, outcomes[each.file], totals[each.file], each.personal)
        for each in students
    ]
