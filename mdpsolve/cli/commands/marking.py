"""The command that marks work done by hand: check."""

from typing import TYPE_CHECKING

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.commands.explaining import method
from mdpsolve.cli.delivery import Output
from mdpsolve.cli.source import Source
from mdpsolve.errors import InputError, MdpError
from mdpsolve.output.reports.report import Report, View

if TYPE_CHECKING:
    from mdpsolve.model.model import Model


@click.command()
@shared.iterations("The answers are for U_K (default: for the solution).")
@click.option(
    "--value", "values", multiple=True, metavar="STATE=NUMBER", help="One answer. Repeatable."
)
@shared.policy("The answers are this policy's values")
@shared.in_place
@shared.common
@click.argument("answers", nargs=-1, type=shared.PATH)
def check(
    source: Source,
    output: Output,
    iterations: int | None,
    values: tuple[str, ...],
    policy: str | None,
    in_place: bool,
    order: str | None,
    answers: tuple[str, ...],
) -> None:
    """Mark values computed by hand, and name the likely mistake.

    ANSWERS is a file, or - for standard input. It holds a table in the shape of the grid, a map of
    arrows, or lines of state and value. Several files get a row each. The exit status is 1 if an
    answer is wrong.

    \b
    Example:
      mdpsolve check problems/grid4x3.yaml -k 2 --value 3,3=0.87 --value 3,2=0.49
    """

    def make(model: "Model", view: View) -> Report:
        from mdpsolve.analysis.marking.check import Marked, check
        from mdpsolve.output.reports.marking import ClassReport, MarkingReport
        from mdpsolve.readers.student import answer_sheets

        paths, k = answers, iterations
        if bool(paths) == bool(values):
            raise InputError(
                "give the answers either as files (- for standard input) or with --value"
            )
        how = method(model, policy, in_place, order)
        if len(paths) < 2:
            sheets = (
                answer_sheets.from_file(paths[0], model, k)
                if paths
                else answer_sheets.from_options(values, model, k)
            )
            return MarkingReport(check(model, sheets, *how), view)
        files: dict[str, list[Marked] | MdpError] = {}
        for path in paths:
            try:
                sheets = answer_sheets.from_file(path, model, k)
            except InputError as error:
                files[path] = error
            else:
                files[path] = check(model, sheets, *how)
        return ClassReport(model, files, view)

    delivery.run(source, output, make)


COMMANDS = [check]
