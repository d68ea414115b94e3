"""The command that learns from episodes: learn."""

from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import click

from mdpsolve.cli import delivery
from mdpsolve.cli import options as shared
from mdpsolve.cli.delivery import Parcel
from mdpsolve.cli.destination import Output, extension
from mdpsolve.cli.source import Source
from mdpsolve.display.view import View
from mdpsolve.errors import InputError, Place, blame

if TYPE_CHECKING:
    from mdpsolve.analysis.learning.given import Given
    from mdpsolve.analysis.learning.learner import Settings
    from mdpsolve.analysis.learning.result import Learnt
    from mdpsolve.output.reports.report import Report

METHODS = ("model", "mc", "td", "sarsa", "q-learning")
PROBLEM_FILES = (".yaml", ".yml")


@click.command()
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    required=True,
    metavar="METHOD",
    help="model, mc (Monte Carlo), td, sarsa or q-learning.",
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
@click.option(
    "--alpha", type=shared.NUMBER, metavar="A", help="The learning rate, above 0 and up to 1."
)
@click.option("--batch", is_flag=True, help="Replay the episodes until nothing changes.")
@click.option("--every-visit", is_flag=True, help="For mc: count every visit, not just the first.")
@click.option("--updates", is_flag=True, help="Print every update; in a CSV, a row for each.")
@click.option(
    "--check", "answers", type=shared.PATH, metavar="ANSWERS", help="Mark this hand work."
)
@shared.tolerance(help="For --check: accept answers within E.")
@click.option(
    "--epsilon",
    type=shared.NUMBER,
    metavar="E",
    help="The chance that sarsa or q-learning acts at random (default 0.1).",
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
    method: str,
    episodes_file: str | None,
    layout: str | None,
    episodes: int | None,
    alpha: Fraction | None,
    batch: bool,
    every_visit: bool,
    updates: bool,
    answers: str | None,
    tolerance: Fraction | None,
    epsilon: Fraction | None,
    policy: str | None,
    seed: int | None,
    max_steps: int | None,
) -> None:
    """From episodes: a model, Monte Carlo, TD(0), SARSA or Q-learning.

    The episodes are given with --from, or simulated in PROBLEM with --episodes. With --method
    model, -o FILE.yaml writes the estimate as a problem.

    \b
    Example:
      mdpsolve learn problems/random-walk.yaml --method mc --episodes 100
      mdpsolve learn problems/cliff.yaml --method sarsa --alpha .1 --episodes 500
    """
    _check_options(source, output, episodes_file, episodes, answers, tolerance)

    def learnt_from_file() -> tuple["Given", "Learnt"]:
        from mdpsolve.analysis.learning import learn as learning
        from mdpsolve.analysis.learning.replay import replay

        assert episodes_file is not None
        settings, notes = learning.settings_of(method, alpha, batch, every_visit)
        for_simulating = {"epsilon": epsilon, "policy": policy, "start": source.start}
        notes += learning.unused_notes(for_simulating | {"seed": seed, "max_steps": max_steps})
        given = _read_episodes(source, episodes_file, settings, layout)
        return given, learning.with_notes(replay(given, settings), notes)

    def learnt() -> "Learnt":
        from mdpsolve.analysis.learning import learn as learning

        if episodes is None:
            return learnt_from_file()[1]
        return learning.learn(
            source.load(),
            method=method,
            episodes=episodes,
            layout=layout,
            alpha=alpha,
            batch=batch,
            every_visit=every_visit,
            epsilon=epsilon,
            policy=policy,
            seed=seed,
            max_steps=max_steps,
            curve=output.plot is not None,
        )

    def make(view: View) -> "Report":
        from mdpsolve.output.reports.learning.report import LearningReport

        if answers is not None:
            return _marked(*learnt_from_file(), answers, tolerance, view)
        return LearningReport(learnt(), view, updates)

    def pack(parcel: Parcel) -> None:
        found = learnt()
        parcel.add_model(found.model, output.destination or "", found.notes)

    if extension(output.destination) not in PROBLEM_FILES:
        delivery.run_report(output, make)
    elif method != "model" or answers or output.format or output.plot:
        raise InputError(
            "a .yaml file holds the estimated model, and nothing else",
            "use --method model, with no --check, --format or --plot",
            Place(output.destination or ""),
        )
    else:
        delivery.deliver(output, pack)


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


def _read_episodes(source: Source, path: str, settings: "Settings", layout: str | None) -> "Given":
    from mdpsolve.analysis.learning.learn import read_given
    from mdpsolve.model.validation import checked_gamma
    from mdpsolve.readers.expressions.context import number
    from mdpsolve.readers.syntax.nodes import as_node

    if source.file:
        return read_given(path, settings, source.load(), None, source.exact, layout)
    with blame(Place("--gamma")):
        gamma = None if source.gamma is None else checked_gamma(number(source.gamma))
    given = read_given(path, settings, None, gamma, source.exact, layout)
    if source.notation is None:
        return given
    notation = as_node(source.notation, "--notation").as_word(("u", "v")).upper()
    return given._replace(model=replace(given.model, notation=notation))


def _marked(
    given: "Given", learnt: "Learnt", answers: str, tolerance: Fraction | None, view: View
) -> "Report":
    from mdpsolve import limits
    from mdpsolve.analysis.learning.hand_work.tables import check
    from mdpsolve.analysis.marking.comparing import Strictness
    from mdpsolve.output.reports.learning.marks import HandWorkReport
    from mdpsolve.readers.sheets import open_sheet

    origin = open_sheet(answers, limits.ANSWER_BYTES).as_text()
    return HandWorkReport(check(given, learnt, origin, Strictness(tolerance)), view)
