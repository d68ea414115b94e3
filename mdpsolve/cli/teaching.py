"""The commands for work done by hand: explain and check."""

from typing import TYPE_CHECKING, Any

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.errors import InputError, MdpError
from mdpsolve.output.reports.report import Report, View

if TYPE_CHECKING:
    from mdpsolve.arrays import Ints
    from mdpsolve.model import Model
    from mdpsolve.policy import Policy


def _method(model: "Model", options: shared.Options) -> tuple["Policy | None", "Ints | None"]:
    from mdpsolve import api

    policy = api.as_policy(model, options["policy"]) if options["policy"] else None
    return policy, api.sweep_order(model, options["in_place"], options["order"])


@click.command()
@click.option("--state", metavar="STATE", help="One state, such as 3,3 (default: all of them).")
@shared.iterations("How U_K came from the table before (default: at the solution).")
@shared.policy("Under this policy")
@shared.in_place
@shared.common
def explain(**options: Any) -> None:
    """The arithmetic, term by term.

    \b
    Example:
      mdpsolve explain problems/grid4x3.yaml --state 3,3 -k 2
    """

    def make(model: "Model", view: View) -> Report:
        from mdpsolve.analysis import explain
        from mdpsolve.analysis.exercise import Exercise
        from mdpsolve.output.reports.explanation import ExplanationReport

        state = None if options["state"] is None else model.find_state(options["state"])
        exercise = Exercise.posed(model, options["iterations"], *_method(model, options))
        return ExplanationReport(explain.explain(exercise, state), view)

    delivery.run(options, make)


@click.command()
@shared.iterations("The answers are for U_K (default: for the solution).")
@click.option(
    "--value", "values", multiple=True, metavar="STATE=NUMBER", help="One answer. Repeatable."
)
@shared.policy("The answers are this policy's values")
@shared.in_place
@shared.common
@click.argument("answers", nargs=-1, type=shared.PATH)
def check(**options: Any) -> None:
    """Mark values computed by hand, and name the likely mistake.

    ANSWERS is a file, or - for standard input. It holds a table in the shape of the grid, a map of
    arrows, or lines of state and value. Several files get a row each. The exit status is 1 if an
    answer is wrong.

    \b
    Example:
      mdpsolve check problems/grid4x3.yaml -k 2 --value 3,3=0.87 --value 3,2=0.49
    """

    def make(model: "Model", view: View) -> Report:
        from mdpsolve.analysis.check import Marked, check
        from mdpsolve.output.reports.marking import ClassReport, MarkingReport
        from mdpsolve.readers import answer_sheets

        paths, values, k = options["answers"], options["values"], options["iterations"]
        if bool(paths) == bool(values):
            raise InputError(
                "give the answers either as files (- for standard input) or with --value"
            )
        method = _method(model, options)
        if len(paths) < 2:
            sheets = (
                answer_sheets.from_file(paths[0], model, k)
                if paths
                else answer_sheets.from_options(values, model, k)
            )
            return MarkingReport(check(model, sheets, *method), view)
        files: dict[str, list[Marked] | MdpError] = {}
        for path in paths:
            try:
                sheets = answer_sheets.from_file(path, model, k)
            except InputError as error:
                files[path] = error
            else:
                files[path] = check(model, sheets, *method)
        return ClassReport(model, files, view)

    delivery.run(options, make)


COMMANDS = [explain, check]
