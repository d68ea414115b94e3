"""The commands for work done by hand: check, sheet and practice."""

import os
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import click

from mdpsolve import progress
from mdpsolve.cli import delivery, faults
from mdpsolve.cli import options as shared
from mdpsolve.cli.delivery import Parcel
from mdpsolve.cli.destination import FORMAT_OF_EXTENSION, Output, extension
from mdpsolve.cli.source import Source
from mdpsolve.display.document import Paragraph
from mdpsolve.display.view import View
from mdpsolve.errors import InputError, Place, keyword

if TYPE_CHECKING:
    from mdpsolve.analysis.marking.marks import Marks
    from mdpsolve.analysis.marking.sheet import QuestionSheet
    from mdpsolve.output.reports.report import Report
    from mdpsolve.readers.problem import Problem
    from mdpsolve.readers.student.roster import Student

question = shared.group(
    click.option(
        "-k",
        "--iterations",
        "k",
        type=shared.Count(0),
        metavar="K",
        help="The answers are for U_K (default: the final values).",
    ),
    click.option(
        "--round",
        type=shared.Count(1),
        metavar="N",
        help="The answers are round N of policy iteration from --policy.",
    ),
    shared.policy("The answers are this policy's values"),
    shared.in_place,
    shared.ask,
    click.option(
        "--states", metavar="LIST", help="Ask for these states (default: all but the terminals)."
    ),
    shared.tolerance(help="Accept answers within E (default: those right to the decimals typed)."),
)
roster = click.option(
    "--roster",
    type=shared.PATH,
    metavar="FILE",
    help="A table of the students' files, and of the settings that differ between them.",
)


@click.command()
@question
@click.option(
    "--value", "values", multiple=True, metavar="STATE=NUMBER", help="One answer. Repeatable."
)
@roster
@shared.common
@click.argument("answers", nargs=-1, type=shared.PATH)
def check(
    source: Source,
    output: Output,
    values: tuple[str, ...],
    roster: str | None,
    answers: tuple[str, ...],
    **options: Any,
) -> None:
    """Mark values computed by hand, and name the likely mistake.

    FILE is a problem, and ANSWERS is a file or - for standard input. It holds values, Q or actions,
    as a table, a grid, a vector or lines such as V(cool) = 2.75. If FILE is a sheet, ANSWERS are
    its filled forms. Several files get a row each.

    The exit status is 1 if an answer is wrong or missing, and 2 if a person must look.

    \b
    Example:
      mdpsolve check problems/grid4x3.yaml -k 2 --value 3,3=0.87 --value 3,2=0.49
    """
    if sum(map(bool, (answers, values, roster))) != 1:
        raise InputError(
            "give the answers in one way: as files (- for standard input), with --value or "
            "with --roster"
        )

    def make(view: View) -> "Report":
        from mdpsolve.analysis.marking import marker
        from mdpsolve.analysis.marking.iterations import pose
        from mdpsolve.analysis.marking.sheet import is_sheet
        from mdpsolve.analysis.repairs import checked
        from mdpsolve.output.reports.marking.grade_book import GradeBook
        from mdpsolve.output.reports.marking.report import MarkingReport
        from mdpsolve.readers.student.roster import Student, read_roster

        def class_of(problems: list["Problem"]) -> tuple[list[Student], list[str]]:
            students = [Student(path, path, {}, {}) for path in dict.fromkeys(answers)]
            return read_roster(roster, problems) if roster else (students, [])

        if is_sheet(source.file):
            sheet = _sheet(source, options | {"value": values or None})
            (students, notes), marks = class_of(list(sheet.problems.values())), list["Marks"]()
            for student in students:
                progress.report("marking", len(marks), len(students))
                marks.append(sheet.version(student.settings).mark(student.path))
            title, notes = sheet.title, [*sheet.notes, *notes]
        else:
            model = source.load()
            asked = pose(model, **options)
            if len(answers) == 1 or values:
                single = marker.mark_options(asked, values) if values else None
                report = MarkingReport(single or marker.mark_file(asked, answers[0]), view)
                return report.with_notes(model.notes)
            students, notes = class_of([model.problem])
            versions = (
                pose(checked(model.problem.compile(each.settings, model.exact)), **options)
                if each.settings
                else asked
                for each in students
            )
            marks = marker.mark_class(list(zip(versions, (s.path for s in students), strict=True)))
            title, notes = None, [*model.notes, *asked.notes, *notes]
        named = zip(marks, students, strict=True)
        marks = [replace(each, file=who.file, student=who.personal) for each, who in named]
        return GradeBook(marks, view, title).with_notes(notes)

    delivery.run_report(output, make)


def _sheet(source: Source, options: dict[str, Any]) -> "QuestionSheet":
    from mdpsolve.analysis.marking.sheet import load_sheet

    options |= {"terminal": source.terminals or None, "fully_observed": source.fully_observed}
    for name, given in options.items():
        if given is not None and given is not False:
            option = keyword("iterations" if name == "k" else name)
            raise InputError(
                f"a sheet sets its own questions, so it takes no {option}",
                "write the option as a key of a question in the sheet",
                Place(source.file),
            )
    return load_sheet(source.file, exact=source.exact, **source.changes())


@click.command()
@click.option("--key", is_flag=True, help="Fill in the answers, and show their arithmetic.")
@click.option("--form", is_flag=True, help="Write the blanks alone, as text, .csv or .xlsx.")
@roster
@shared.common
def sheet(source: Source, output: Output, key: bool, form: bool, roster: str | None) -> None:
    """A sheet of questions as a handout, a key or a form.

    With --roster, -o names a folder, which gets a version for each student.

    \b
    Example:
      mdpsolve sheet problems/homework.yml -o homework.tex
      mdpsolve sheet problems/homework.yml --form -o form.txt
    """
    if key and form:
        raise InputError("a form holds no answers, so give either --key or --form")
    if roster and not output.destination:
        raise InputError("--roster writes a file for each student", "name a folder with -o")

    def content(version: "QuestionSheet", to: Output, student: dict[str, str]) -> bytes:
        from mdpsolve.output.reports.marking import handout

        if form and extension(to.destination) == ".xlsx" and not to.format:
            return handout.form(version, "xlsx")
        to.check_report_extension(has_arrays=False)
        if form:
            return handout.form(version, to.chosen_format, student=student)
        text = handout.handout(
            version, to.chosen_format, key=key, digits=to.digits, student=student
        )
        return text.encode()

    def pack(parcel: Parcel) -> None:
        from mdpsolve.output.saving import require_writable
        from mdpsolve.readers.student.roster import read_roster

        whole = _sheet(source, {})
        parcel.notes = whole.notes
        if not roster:
            parcel.add(content(whole, output, {}), output.destination)
            return
        students, ignored = read_roster(roster, list(whole.problems.values()))
        parcel.notes = [*whole.notes, *ignored]
        files = {}
        for student in students:
            path = _path_for(student, output, "-key" if key else "" if form else "-sheet", form)
            if path in files:
                raise InputError("two students would share this file", "", Place(path))
            version = whole.version(student.settings)
            files[path] = content(version, output._replace(path=path), student.personal)
            if form and os.path.exists(path) and not _holds(path, files[path]):
                advice = "choose another folder, or remove the file"
                raise InputError(
                    "this form may hold a student's answers already", advice, Place(path)
                )
        os.makedirs(output.destination or "", exist_ok=True)
        for path, each in files.items():
            require_writable(path)
            parcel.add(each, path)

    delivery.deliver(Output() if roster else output, pack)


def _path_for(student: "Student", output: Output, suffix: str, is_form: bool) -> str:
    """A form has the name under which the roster expects it back."""
    name = PureWindowsPath(student.file)  # which knows both kinds of slash
    extensions = {format: each for each, format in reversed(FORMAT_OF_EXTENSION.items())}
    ending = (
        name.suffix
        if is_form and not output.format
        else extensions.get(output.format or "", ".txt")
    )
    return os.path.join(output.destination or "", name.stem + suffix + ending)


def _holds(path: str, form: bytes) -> bool:
    old = Path(path).read_bytes()
    if extension(path) != ".xlsx":
        return old == form
    from mdpsolve.readers.sheets.workbook import first_sheet

    return first_sheet(path, old).all_rows == first_sheet(path, form).all_rows  # without its date


@click.command()
@question
@shared.source
@shared.digits
def practice(source: Source, digits: int, **options: Any) -> None:
    """Work through a sweep or a sheet, one cell at a time.

    FILE is a sheet, or a problem with the options of check. A wrong answer gets its likely cause
    and another try, and ? shows the arithmetic.

    \b
    Example:
      mdpsolve practice problems/grid4x3.yaml -k 2
      mdpsolve practice problems/homework.yml
    """
    from mdpsolve.analysis.marking.iterations import pose
    from mdpsolve.analysis.marking.sheet import is_sheet
    from mdpsolve.cli.practice import Practice
    from mdpsolve.output.reports.marking.handout import introduced
    from mdpsolve.output.reports.marking.posing import in_words
    from mdpsolve.output.reports.statement.report import StatementReport

    if source.file == "-":
        raise InputError("practice reads your answers from standard input, so name the file")
    session = Practice(view := View(digits))
    if is_sheet(source.file):
        sheet = _sheet(source, options)
        for number, each in enumerate(sheet.questions, 1):
            session.ask(each, introduced(sheet, number, view))
    else:
        model = source.load()
        only = pose(model, **options)
        only.require_few_blanks()
        faults.tell(*model.notes)
        task = [Paragraph("Your task", "title"), *in_words(only, "", view)]
        session.ask(only, [*StatementReport(model, view).document(), *task])
    session.finish()
