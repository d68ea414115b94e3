"""The commands that solve: vi, pi, evaluate and solve."""

from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.destination import Output
from mdpsolve.cli.source import Source
from mdpsolve.display.view import MOST_PRINTED, View

if TYPE_CHECKING:
    from mdpsolve.model.model import Model
    from mdpsolve.output.reports.report import Report
    from mdpsolve.results import Result


def _report(
    source: Source,
    output: Output,
    show: str | None,
    solver: Callable[["Model"], "Result"],
    average: bool = False,
) -> None:
    def make(model: "Model", view: View) -> "Report":
        from mdpsolve.output.reports.solution.report import SolutionReport

        return SolutionReport(solver(model), view, asked=bool(show))

    delivery.run(source.for_solver(), output, make, has_arrays=True)


def _shown(show: str | None, output: Output, model: "Model", first: int) -> str | None:
    """What --show says. Unasked, people get the first few iterates of a printable model."""
    if show:
        return show
    if not output.for_people or model.state_count > MOST_PRINTED:
        return None
    from mdpsolve.output.reports.solution.report import fits_the_screen

    return f"1-{first}" if output.destination or output.plot or fits_the_screen(model) else None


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
def vi(
    source: Source,
    output: Output,
    tol: Fraction | None,
    epsilon: Fraction | None,
    iterations: int | None,
    in_place: bool,
    order: str | None,
    show: str | None,
) -> None:
    """Value iteration, as the textbook does it.

    It prints the first sweeps, and then the final values and policy. With -k, --tol or --epsilon
    it stops early, and prints the values that it has reached by then.

    \b
    Example:
      mdpsolve vi problems/grid4x3.yaml
      mdpsolve vi problems/grid4x3.yaml -r -2 -k 3 --q
    """

    def solver(model: "Model") -> "Result":
        from mdpsolve import api

        return api.value_iteration(
            model,
            tol=tol,
            epsilon=epsilon,
            iterations=iterations,
            in_place=in_place,
            order=order,
            show=_shown(show, output, model, first=3 if output.plot else 2),
        )

    _report(source, output, show, solver)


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
def pi(
    source: Source,
    output: Output,
    policy: str | None,
    eval_sweeps: int | None,
    show: str | None,
    average: bool,
) -> None:
    """Policy iteration, with each round shown.

    \b
    Example:
      mdpsolve pi problems/grid4x3.yaml --policy up
    """

    def solver(model: "Model") -> "Result":
        from mdpsolve import api
        from mdpsolve.output.reports.solution.report import room_for

        shown = _shown(show, output, model, first=2 if eval_sweeps else room_for(model))
        return api.policy_iteration(
            model, policy, eval_sweeps=eval_sweeps, show=shown, average=average
        )

    _report(source, output, show, solver, average)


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
def evaluate(
    source: Source,
    output: Output,
    policy: str,
    tol: Fraction | None,
    iterations: int | None,
    in_place: bool,
    order: str | None,
    show: str | None,
    average: bool,
    symbolic: str | None,
) -> None:
    """The values of a given policy.

    It solves one equation for each state. With --tol, -k, --in-place, --order or --show it does
    sweeps instead, as value iteration does.

    \b
    Example:
      mdpsolve evaluate problems/corners.yaml --q
      mdpsolve evaluate problems/corners.yaml --policy down=0.7,right=0.3 -k 2
    """
    if symbolic is not None:
        from mdpsolve.cli.commands.symbolic import evaluate_symbolically

        others = {"--tol": tol, "--in-place": in_place or None, "--order": order, "--show": show}
        others["--average"] = average or None
        evaluate_symbolically(source, output, symbolic, policy, iterations, others)
        return
    by_sweeps = tol is not None or iterations is not None or in_place or order

    def solver(model: "Model") -> "Result":
        from mdpsolve import api

        return api.evaluate(
            model,
            policy,
            tol=tol,
            iterations=iterations,
            in_place=in_place,
            order=order,
            show=_shown(show, output, model, first=2) if by_sweeps else show,
            average=average,
        )

    _report(source, output, show, solver, average)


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

    def solver(model: "Model") -> "Result":
        from mdpsolve import api

        return api.solve(model, None if accuracy is None else float(accuracy), average)

    _report(source, output, None, solver, average)
