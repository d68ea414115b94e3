"""Learn from simulated episodes, and set the result beside the exact answer."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from random import Random
from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.analysis.episodes import simulate
from mdpsolve.analysis.learning.algorithms import Episode, Step, Update
from mdpsolve.analysis.learning.learner import Estimates, Learner, Method, Settings
from mdpsolve.analysis.learning.replay import most_digits
from mdpsolve.analysis.learning.result import Learnt, Simulated, Truth, greedy_pairs
from mdpsolve.analysis.learning.simulator import Simulator, epsilon_greedy, following
from mdpsolve.analysis.policies import as_policy
from mdpsolve.arrays import Numbers, first_marked, is_finite, mask_of, simplest_fraction
from mdpsolve.errors import InputError, NoAnswer, counted, keyword
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.solvers.answer import require_observed, true_values
from mdpsolve.solvers.bellman import look_ahead

# Updates are kept only in a run of at most this many episodes, and of this many steps in all.
MOST_LOGGED_EPISODES = 10
MOST_LOGGED_STEPS = 1_000
CURVE_POINTS = 200
# Each point reads the whole table or solves a model, so there are fewer where that is slow.
FEWEST_CURVE_POINTS = 25
CURVE_PAIRS = 2_000_000


class Plan(NamedTuple):
    episodes: int
    policy: Policy | None  # None for epsilon-greedy actions
    seed: int | None
    max_steps: int | None
    curve: bool


class _Exact(NamedTuple):
    values: Numbers
    q: Numbers
    best: Policy


class _Run(NamedTuple):
    seed: int
    simulator: Simulator
    episodes: list[list[Step]]  # of a short run
    estimates_after: dict[int, Estimates]  # by the number of episodes; the last is the result


def run_experiment(problem: Model, settings: Settings, plan: Plan, notes: list[str]) -> Learnt:
    require_observed(problem)
    if problem.horizon:
        raise InputError(
            "with a horizon the values depend on the time left, but what is learnt does not",
            f"remove the horizon; {keyword('max_steps')} cuts episodes off without changing values",
        )
    limits.require(plan.episodes, limits.EPISODES, "episodes")
    model = problem.as_floats()
    start, start_notes = simulate.start_of(model)
    notes = [*problem.notes, *start_notes, *notes]
    exact = None
    try:
        progress.report("finding the exact answer")
        exact = _exact(problem, plan.policy if settings.method.evaluates else None)
    except NoAnswer as error:
        notes.append(f"There is no exact answer to compare with: {error.cause}.")
    step_limit, counted_steps = _step_limits(model, settings, plan)
    _require_few_enough_steps(model, start, plan, step_limit, exact)

    run = _run(Learner(model, settings, counted_steps), start, plan, step_limit)
    simulator, estimates = run.simulator, run.estimates_after[plan.episodes]
    updates: list[list[Update]] = []
    if run.episodes:  # a short run is worked again, for its arithmetic
        if problem.exact and most_digits(run.episodes, problem, settings) <= limits.EXACT_DIGITS:
            model = problem
        again = Learner(model, settings, counted_steps)
        updates = again.learn_and_log(_in_numbers_of(model, each) for each in run.episodes)
        estimates = again.estimates()
    if problem.exact and not model.exact:
        notes.append("This run is too long for fractions, so what it learnt is given in decimals.")
    truth, errors = None, {}
    if exact:
        errors = _errors(run, model, settings.method.learns_q, exact)
        truth = _truth(model, estimates, exact, errors[plan.episodes], start)
    if settings.method is Method.MONTE_CARLO and simulator.cut_off and counted_steps is None:
        notes.append(
            f"{simulator.cut_off:,} of {counted(plan.episodes, 'episode')} were cut off at "
            f"{counted(step_limit, 'step')}. Their returns lack any later rewards."
        )
    simulated = Simulated(
        seed=run.seed,
        start=start,
        policy=plan.policy,
        totals=np.array(simulator.totals),
        cut_off=simulator.cut_off,
        step_limit=step_limit,
        curve=errors if plan.curve else {},
    )
    return Learnt(
        settings=settings,
        estimates=estimates,
        episodes=plan.episodes,
        steps=simulator.steps,
        watched=model,
        tried=simulator.tried,
        has_actions=not model.is_chain,
        updates=updates,
        simulated=simulated,
        truth=truth,
        notes=notes,
    )


def _run(learner: Learner, start: Numbers, plan: Plan, step_limit: int) -> _Run:
    model, settings = learner.model, learner.settings
    seed = simulate.given_or_new(plan.seed)
    rng = Random(seed)
    if plan.policy is None:
        choose = epsilon_greedy(learner.Q, float(settings.epsilon or 0), rng)
    else:
        choose = following(model, plan.policy, rng)
    simulator = Simulator(model, start, choose, settings.method is Method.SARSA, step_limit, rng)

    kept: list[list[Step]] = []

    def keeping(episode: Episode) -> Iterator[Step]:
        kept.append([])
        for step in episode:
            kept[-1].append(step)
            yield step

    is_short = plan.episodes <= MOST_LOGGED_EPISODES and step_limit <= simulate.UNDISCOUNTED_STEPS
    estimates_after = {0: learner.estimates()} if plan.curve else {}
    for done, until in pairwise(_stops(model, settings, plan)):
        episodes = simulator.episodes(until - done, plan.episodes)
        learner.learn_from(map(keeping, episodes) if is_short else episodes)
        estimates_after[until] = learner.estimates()
    return _Run(
        seed, simulator, kept if simulator.steps <= MOST_LOGGED_STEPS else [], estimates_after
    )


def _in_numbers_of(model: Model, episode: Episode) -> Episode:
    if not model.exact:
        return episode
    return [(*step[:2], simplest_fraction(step[2]), *step[3:]) for step in episode]


def _require_few_enough_steps(
    model: Model, start: Numbers, plan: Plan, step_limit: int, exact: _Exact | None
) -> None:
    """Epsilon-greedy actions begin as random ones, and end close to the best."""
    if plan.episodes * step_limit <= limits.LEARNING_STEPS:
        return
    likely = [plan.policy or as_policy(model, "uniform")]
    if plan.policy is None and exact:
        likely.append(exact.best)
    simulate.require_few_enough_steps(
        model, likely, start, plan.episodes, step_limit, limits.LEARNING_STEPS
    )


def _step_limits(model: Model, settings: Settings, plan: Plan) -> tuple[int, int | None]:
    """Where episodes are cut off, and how many of their steps count as visits for Monte Carlo.

    A visit just before the cut would have next to no return. So under a discount an episode runs
    twice as long, and its second half only completes the returns of the first.
    """
    limit = simulate.step_limit_of(model, plan.max_steps)
    fades = float(model.gamma) ** limit <= simulate.NEGLIGIBLE
    if settings.method is Method.MONTE_CARLO and plan.max_steps is None and fades:
        return 2 * limit, limit
    return limit, None


def _stops(model: Model, settings: Settings, plan: Plan) -> list[int]:
    """The numbers of episodes at which to take stock."""
    if not plan.curve:
        return [0, plan.episodes]
    points = min(CURVE_POINTS, CURVE_PAIRS // max(model.pair_count, 1))
    if settings.only_counts or points < FEWEST_CURVE_POINTS:
        points = FEWEST_CURVE_POINTS
    stops: list[int] = np.unique(np.linspace(0, plan.episodes, points + 1).astype(int)).tolist()
    return stops


def _exact(problem: Model, policy: Policy | None) -> _Exact:
    found = true_values(problem, policy)
    with np.errstate(invalid="ignore"):
        q = look_ahead(problem, found.values)
    return _Exact(found.values, q, policy or Policy.choosing(found.choice))


def _errors(run: _Run, model: Model, by_q: bool, exact: _Exact) -> dict[int, float]:
    """The root mean square errors, over what the whole run met and has a finite true value."""
    truth, tried = (exact.q if by_q else exact.values).astype(float), run.simulator.tried
    met = tried if by_q else mask_of(model.pair_state[tried], model.state_count)
    scored, errors = met & is_finite(truth), {}
    for done, (_, values, q, _) in run.estimates_after.items():
        gaps = (q if by_q and q is not None else values)[scored] - truth[scored]
        errors[done] = float(np.sqrt(np.mean(gaps**2))) if len(gaps) else float("nan")
    return errors


def _truth(
    model: Model, estimates: Estimates, exact: _Exact, error: float, start: Numbers
) -> Truth:
    if estimates.q is None or model.is_chain:
        return Truth(exact.values, None if estimates.q is None else exact.q, error)
    earned = None
    with suppress(NoAnswer):
        progress.report("evaluating the learnt policy")
        earned = simulate.value_from(start, model, _greedy_policy(model, estimates))
    with np.errstate(invalid="ignore"):
        best = float(start[start > 0] @ exact.values[start > 0].astype(float))
    return Truth(exact.values, exact.q, error, best, earned)


def _greedy_policy(model: Model, estimates: Estimates) -> Policy:
    """In the problem's own pairs. Where an estimated model has no action, it takes the first."""
    learnt = estimates.model
    greedy = first_marked(greedy_pairs(estimates), learnt.first_pair)
    if learnt is model:
        return Policy.choosing(greedy)
    choice = model.first_choice()
    for state in np.flatnonzero(greedy >= 0):
        choice[state] = model.find_pair(state, learnt.action[greedy[state]])
    return Policy.choosing(choice)
