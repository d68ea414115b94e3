"""The commands that solve: vi, pi, evaluate and solve."""

from fractions import Fraction
from typing import TYPE_CHECKING, Any

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.destination import Output
from mdpsolve.cli.source import Source
from mdpsolve.display.view import MOST_PRINTED, View
from mdpsolve.errors import InputError, keyword

if TYPE_CHECKING:
    from mdpsolve.model.model import Model
    from mdpsolve.output.reports.report import Report


def _report(
    source: Source,
    output: Output,
    solver: str,
    options: dict[str, Any],
    unasked: int | None = 0,
) -> None:
    """`solver` names a function of `api`, which takes the options as its keywords.

    Without --show, people get `unasked` iterates of a printable model, or with None all that fit.
    """

    def make(model: "Model", view: View) -> "Report":
        from mdpsolve import api
        from mdpsolve.output.reports.solution import report

        asked = bool(options.get("show"))
        is_printed = output.for_people and model.state_count <= MOST_PRINTED
        has_room = output.destination or output.plot or report.fits_the_screen(model)
        if unasked != 0 and not asked:
            last = unasked or report.room_for(model)
            options["show"] = f"1-{last}" if is_printed and has_room else None
        return report.SolutionReport(getattr(api, solver)(model, **options), view, asked)

    delivery.run(source.for_solver(), output, make, has_arrays=True)


@click.command()
@shared.tol
@click.option(
    "--epsilon",
    type=shared.NUMBER,
    metavar="E",
    help="Stop when the largest change is at most E(1-gamma)/gamma.",
)
@shared.iterations("Do exactly K sweeps over the states.")
@shared.in_place
@shared.show("Which sweeps to print (default 1,2)")
@shared.q
@shared.common
@shared.plot
def vi(source: Source, output: Output, **options: Any) -> None:
    """Value iteration, as the textbook does it.

    It prints the first sweeps, and then the final values and policy. With -k, --tol or --epsilon
    it stops early, and prints the values that it has reached by then.

    \b
    Example:
      mdpsolve vi problems/grid4x3.yaml
      mdpsolve vi problems/grid4x3.yaml -r -2 -k 3 --q
    """
    _report(source, output, "value_iteration", options, unasked=3 if output.plot else 2)


@click.command()
@shared.policy("The first policy (default: each state's first action)")
@click.option(
    "--eval-sweeps",
    type=shared.Count(1),
    metavar="M",
    help="Evaluate each policy by only M sweeps (modified policy iteration).",
)
@shared.show("Which rounds to print (default as many as fit a few screens)")
@shared.average("Find the best reward per step in the long run")
@shared.q
@shared.common
@shared.plot
def pi(source: Source, output: Output, **options: Any) -> None:
    """Policy iteration, with each round shown.

    \b
    Example:
      mdpsolve pi problems/grid4x3.yaml --policy up
    """
    _report(source, output, "policy_iteration", options, 2 if options["eval_sweeps"] else None)


@click.command()
@shared.policy("The policy (default uniform)", "uniform")
@shared.tol
@shared.iterations("Do exactly K sweeps over the states.")
@shared.in_place
@shared.show("Which sweeps to print")
@shared.average("Find the reward per step in the long run")
@click.option(
    "--symbolic", metavar="NAME", help="Give formulas in gamma, or in a parameter of the file."
)
@shared.q
@shared.common
@shared.plot
def evaluate(source: Source, output: Output, symbolic: str | None, **options: Any) -> None:
    """The values of a given policy.

    It solves one equation for each state. With --tol, -k, --in-place, --order or --show it does
    sweeps instead, as value iteration does.

    \b
    Example:
      mdpsolve evaluate problems/corners.yaml --q
      mdpsolve evaluate problems/corners.yaml --policy down=0.7,right=0.3 -k 2
    """
    given = [name for name, value in options.items() if value is not None and value is not False]
    if symbolic is None:
        by_sweeps = not {"tol", "iterations", "in_place", "order"}.isdisjoint(given)
        _report(source, output, "evaluate", options, unasked=2 if by_sweeps else 0)
        return
    from mdpsolve.cli.commands.symbolic import evaluate_symbolically

    for name in [*given, *(["plot"] if output.plot is not None else [])]:
        if name not in ("policy", "iterations"):
            raise InputError(f"--symbolic gives formulas, so it takes no {keyword(name)}")
    evaluate_symbolically(source, output, symbolic, options["policy"], options["iterations"])


@click.command()
@click.option(
    "--accuracy", type=shared.NUMBER, metavar="E", help="Allow no value to be off by more than E."
)
@shared.average("Find the best reward per step in the long run")
@shared.q
@shared.common
@shared.plot
def solve(source: Source, output: Output, accuracy: Fraction | None, average: bool) -> None:
    """The optimal values and policy, as fast as possible.

    \b
    Example:
      mdpsolve solve problems/inventory.yaml -o result.npz
      mdpsolve solve problems/machine.yaml --average
    """
    allowed = None if accuracy is None else float(accuracy)
    _report(source, output, "solve", {"accuracy": allowed, "average": average})
