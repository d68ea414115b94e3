"""The commands that learn from episodes, and act on what was learnt: learn and greedy."""

from fractions import Fraction
from typing import TYPE_CHECKING, Any

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.delivery import Parcel
from mdpsolve.cli.destination import Output, extension
from mdpsolve.cli.source import Source
from mdpsolve.display.view import View
from mdpsolve.errors import InputError, Place

if TYPE_CHECKING:
    from mdpsolve.analysis.learning.result import Learnt
    from mdpsolve.output.reports.report import Report

METHODS = ("model", "mc", "td", "sarsa", "expected-sarsa", "q-learning")
PROBLEM_FILES = (".yaml", ".yml")


@click.command()
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    required=True,
    metavar="METHOD",
    help="model, mc (Monte Carlo), td, sarsa, expected-sarsa or q-learning.",
)
@click.option(
    "--from",
    "episodes_file",
    type=shared.PATH,
    metavar="FILE",
    help="The episodes: a line for each, or a CSV of state, action, reward, next_state.",
)
@click.option(
    "--layout",
    metavar="FIELDS",
    help="""The fields that repeat in FILE, such as s or s,a,r or "s,a,r,s',done".""",
)
@shared.episodes(help="Simulate N episodes instead.")
@click.option("--alpha", metavar="A", help="The step size: above 0 and up to 1, or 1/n.")
@click.option(
    "--initial-q",
    metavar="TABLE",
    help='The Q to start from: a file, or a mapping such as "{A: {go: 2}}".',
)
@click.option(
    "--n-step", type=shared.Count(1), metavar="N", help="For td and sarsa: look N steps ahead."
)
@click.option(
    "--lambda",
    "lambda_",
    type=shared.NUMBER,
    metavar="L",
    help="For td and sarsa: use eligibility traces, with L from 0 to 1.",
)
@click.option("--batch", is_flag=True, help="Replay the episodes until nothing changes.")
@click.option("--every-visit", is_flag=True, help="For mc: count every visit, not just the first.")
@click.option("--updates", is_flag=True, help="Print every update; in a CSV, a row for each.")
@click.option(
    "--check", "answers", type=shared.PATH, metavar="ANSWERS", help="Mark this hand work."
)
@shared.ask
@shared.tolerance(help="For --check: accept answers within E.")
@click.option(
    "--epsilon",
    type=shared.NUMBER,
    metavar="E",
    help="The chance of a random action, for the methods that learn Q (default 0.1).",
)
@shared.policy("The policy that model, mc and td follow (default uniform)")
@shared.start
@shared.sampling
@shared.q
@shared.gathered("source", Source)
@click.argument("file", metavar="[PROBLEM]", type=shared.PATH, default="")
@shared.changes
@shared.output
@shared.plot
def learn(
    source: Source,
    output: Output,
    episodes_file: str | None,
    episodes: int | None,
    updates: bool,
    answers: str | None,
    ask: str | None,
    tolerance: Fraction | None,
    **keywords: Any,
) -> None:
    """From episodes: a model, Monte Carlo, TD, SARSA or Q-learning.

    The episodes are given with --from, or simulated in PROBLEM with --episodes. With --method
    model, -o FILE.yaml writes the estimate as a problem.

    \b
    Example:
      mdpsolve learn problems/random-walk.yaml --method mc --episodes 100
      mdpsolve learn problems/cliff.yaml --method sarsa --alpha .1 --episodes 500
    """
    _check_options(source, output, episodes_file, episodes, answers, tolerance)
    if ask is not None and answers is None:
        raise InputError("--ask says which answers are required, so it needs --check")

    def learnt() -> "Learnt":
        from mdpsolve.analysis.learning import learn as learning

        model = source.load() if source.file else None
        if model is None:
            keywords.update(gamma=source.gamma, exact=source.exact, notation=source.notation)
        if episodes_file is not None:
            return learning.learn(model, episodes=episodes_file, start=source.start, **keywords)
        return learning.learn(model, episodes=episodes or 0, curve=bool(output.plot), **keywords)

    def make(view: View) -> "Report":
        from mdpsolve.output.reports.learning.report import LearningReport

        found = learnt()
        if answers is None:
            return LearningReport(found, view, updates)

        from mdpsolve.analysis.marking.learning import Learning
        from mdpsolve.analysis.marking.marker import mark_file
        from mdpsolve.output.reports.marking.report import MarkingReport

        question = Learning(found, ask=ask, tolerance=tolerance)
        return MarkingReport(mark_file(question, answers), view)

    def pack(parcel: Parcel) -> None:
        found = learnt()
        parcel.add_model(found.model, output.destination or "", found.notes)

    if extension(output.destination) not in PROBLEM_FILES:
        delivery.run_report(output, make)
    elif keywords["method"] != "model" or answers or output.format or output.plot:
        raise InputError(
            "a .yaml file holds the estimated model, and nothing else",
            "use --method model, with no --check, --format or --plot",
            Place(output.destination or ""),
        )
    else:
        delivery.deliver(output, pack)


@click.command()
@click.option(
    "--values",
    required=True,
    metavar="TABLE",
    help="The value of each state: a file, or a list such as A=1,B=2.",
)
@shared.common
def greedy(source: Source, output: Output, values: str) -> None:
    """The greedy policy of a given table of values.

    \b
    Example:
      mdpsolve greedy problems/recycling-robot.yaml --values high=10,low=4
    """

    def report(view: View) -> "Report":
        from mdpsolve.analysis.exercise import Exercise
        from mdpsolve.analysis.explain import explain
        from mdpsolve.output.reports.learning.greedy import GreedyReport
        from mdpsolve.readers.student.given_tables import with_values

        model = with_values(source.load(), values)
        if model.is_chain:
            raise InputError("a chain has no actions, so it has no greedy policy")
        worked = explain(Exercise.posed(model, 1, None, None), None)
        return GreedyReport(worked, view).with_notes(model.notes)

    delivery.run_report(output, report)


def _check_options(
    source: Source,
    output: Output,
    episodes_file: str | None,
    episodes: int | None,
    answers: str | None,
    tolerance: Fraction | None,
) -> None:
    if (episodes_file is None) == (episodes is None):
        raise InputError(
            "give the episodes in one way",
            "--from FILE reads them, and --episodes N simulates them in a problem",
        )
    if episodes is not None and not source.file:
        raise InputError("--episodes needs a problem to simulate them in")
    if episodes is not None and answers is not None:
        raise InputError("--check marks work on given episodes, so it needs --from")
    if episodes is None and output.plot:
        raise InputError("--plot draws the error of a simulated run, so it needs --episodes")
    if tolerance is not None and (tolerance < 0 or answers is None):
        raise InputError("a tolerance is 0 or more, and needs --check", "", Place("--tolerance"))
    if [source.file, episodes_file, answers].count("-") > 1:
        raise InputError("only one file can come from standard input")
    for_problems = {
        "--set": source.settings,
        "-r": source.reward,
        "--horizon": source.horizon,
        "--terminal": source.terminals,
        "--fully-observed": source.fully_observed,
    }
    for option, value in for_problems.items():
        if value and not source.file:
            raise InputError("this option changes a problem, but none is given", "", Place(option))
