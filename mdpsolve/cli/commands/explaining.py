"""The command that shows the arithmetic: explain."""

from typing import TYPE_CHECKING

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.display.view import View
from mdpsolve.errors import InputError, Place, blame

if TYPE_CHECKING:
    from mdpsolve.arrays import Ints
    from mdpsolve.model.model import Model
    from mdpsolve.model.policy import Policy
    from mdpsolve.output.reports.report import Report


def method(
    model: "Model", policy: str | None, in_place: bool, order: str | None
) -> tuple["Policy | None", "Ints | None"]:
    from mdpsolve import api
    from mdpsolve.analysis.policies import as_policy

    followed = as_policy(model, policy) if policy else None
    return followed, api.sweep_order(model, in_place, order)


def refuse_sweeps_in_a_round(
    round_number: int | None, iterations: int | None, in_place: bool, order: str | None
) -> None:
    if round_number and (iterations is not None or in_place or order):
        raise InputError("a round solves its equations, so --round takes no -k and no sweeps")


@click.command()
@click.option("--state", metavar="STATE", help="One state, such as 3,3 (default: all of them).")
@shared.iterations("How U_K came from the table before (default: the final values).")
@shared.round_number(
    help="Round N of policy iteration, which begins with --policy.",
)
@shared.policy("Follow this policy instead of the best actions")
@shared.in_place
@shared.common
@delivery.reporting
def explain(
    model: "Model",
    view: View,
    state: str | None,
    iterations: int | None,
    round_number: int | None,
    policy: str | None,
    in_place: bool,
    order: str | None,
) -> "Report":
    """The arithmetic, term by term.

    \b
    Example:
      mdpsolve explain problems/grid4x3.yaml --state 3,3 -k 2
      mdpsolve explain problems/recycling-robot.yaml --round 1
    """
    from mdpsolve.analysis import explain
    from mdpsolve.analysis.exercise import Exercise
    from mdpsolve.output.reports.explaining import ExplanationReport, RoundReport

    refuse_sweeps_in_a_round(round_number, iterations, in_place, order)
    with blame(Place("--state")):
        chosen = None if state is None else model.find_state(state)
    followed, sweep_order = method(model, policy, in_place, order)
    notes = followed.notes if followed else ()
    if round_number:
        worked = explain.explain_round(model, followed, round_number, chosen)
        return RoundReport(worked, view).with_notes(notes)
    exercise = Exercise.posed(model, iterations, followed, sweep_order)
    return ExplanationReport(explain.explain(exercise, chosen), view).with_notes(notes)
