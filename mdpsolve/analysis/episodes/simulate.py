"""Simulate a policy, and set the mean return beside the computed value."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.analysis.episodes.runs import FEWER_STEPS, Move, Runs, run_episodes
from mdpsolve.arrays import Ints, Number, Numbers
from mdpsolve.errors import NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.solvers.answer import require_observed
from mdpsolve.solvers.optimum.optimum import policy_values
from mdpsolve.solvers.textbook.backward_induction import backward_evaluation

UNDISCOUNTED_STEPS = 10_000
MOST_DISCOUNTED_STEPS = 100_000
# With a discount, stop once this share of a reward is all that is left of it.
NEGLIGIBLE = 1e-9
# About a second's work, in transitions backed up, and what a sweep costs however small it is.
QUICK_BACKUPS = 200_000_000
SWEEP_OVERHEAD = 4_000


class Episode(NamedTuple):
    start: int
    moves: list[Move]
    discounted_return: float
    cut_off: bool


class Simulation(NamedTuple):
    model: Model
    policy: Policy
    start: Numbers
    seed: int
    returns: Numbers
    lengths: Ints
    endings: dict[int, int]  # how many episodes ended in each state
    cut_off: int
    step_limit: int
    expected: Number | None
    episodes: list[Episode]  # in a short run only
    notes: list[str]

    @property
    def standard_error(self) -> float | None:
        count = len(self.returns)
        return float(self.returns.std(ddof=1) / math.sqrt(count)) if count > 1 else None


def simulate(
    model: Model, policy: Policy, count: int, seed: int | None, max_steps: int | None
) -> Simulation:
    require_observed(model)
    limits.require(count, limits.EPISODES, "episodes")
    start, notes = start_of(model)
    step_limit = step_limit_of(model, max_steps)
    require_few_enough_steps(model, [policy], start, count, step_limit, limits.SIMULATED_STEPS)
    try:
        expected = value_from(start, model, policy)
    except NoAnswer as error:
        expected = None
        notes.append(f"There is no value to compare with: {error.cause}.")

    seed = given_or_new(seed)
    rng = np.random.default_rng(seed)
    chances = start.astype(float)
    first_state = rng.choice(model.state_count, count, p=chances / chances.sum())
    runs = run_episodes(model, policy, first_state, step_limit, rng)

    # Reaching the horizon is an episode's proper end.
    cut_off = runs.unfinished[:0] if step_limit == model.horizon else runs.unfinished
    episodes = [
        Episode(int(first_state[index]), moves, float(runs.returns[index]), index in cut_off)
        for index, moves in enumerate(runs.moves)
    ]
    return Simulation(
        model=model,
        policy=policy,
        start=start,
        seed=seed,
        returns=runs.returns,
        lengths=runs.lengths,
        endings=_endings(runs),
        cut_off=len(cut_off),
        step_limit=step_limit,
        expected=expected,
        episodes=episodes,
        notes=notes,
    )


def given_or_new(seed: int | None) -> int:
    return int(np.random.SeedSequence().generate_state(1)[0]) if seed is None else seed


def start_of(model: Model) -> tuple[Numbers, list[str]]:
    """The chance of beginning in each state, and a note if the problem does not say."""
    if model.start is not None:
        return model.start, []
    first = int(np.argmax(model.even_start() > 0))
    start = model.zeros()
    start[first] = model.number(1)
    name = model.states[first]
    return start, [f"The problem has no start, so episodes begin in {name}; --start names another."]


def step_limit_of(model: Model, max_steps: int | None) -> int:
    if model.horizon:
        return min(max_steps or model.horizon, model.horizon)
    if max_steps:
        return max_steps
    if model.gamma == 1:
        return UNDISCOUNTED_STEPS
    fading = math.log(NEGLIGIBLE) / math.log1p(-min(float(model.one_minus_gamma), 0.5))
    return min(math.ceil(fading), MOST_DISCOUNTED_STEPS)


def value_from(start: Numbers, model: Model, policy: Policy) -> Number:
    if model.horizon:
        values = model.first_values()
        for stage in backward_evaluation(model, policy, values, model.horizon):
            progress.report("evaluating the policy", stage.steps_left, model.horizon)
            values = stage.values
    else:
        values = policy_values(model, policy).values
    with np.errstate(invalid="ignore"):
        return (start[start > 0] * values[start > 0]).sum()


def require_few_enough_steps(
    model: Model, policies: list[Policy], start: Numbers, count: int, step_limit: int, most: int
) -> None:
    """Most episodes may end long before the step limit, so it is their mean length that counts.

    Where the actions are not known beforehand, it is enough that one of the policies is quick.
    """
    if count * step_limit <= most:
        return
    try:
        length = min(mean_length(model, each, start, step_limit, most / count) for each in policies)
    except NoAnswer:
        return  # the run itself counts its steps
    limits.require(round(count * length), most, "simulated steps to expect", FEWER_STEPS)


def mean_length(
    model: Model, policy: Policy, start: Numbers, step_limit: int, enough: float = 0
) -> float:
    """The mean steps of an episode that is cut off at the limit, or a bound that is never more.

    A bound is given where it is clear on which side of `enough` the mean lies, or where the mean
    would take too long to find.
    """
    ones = np.ones(model.pair_count)
    paying_one = replace(
        model.as_floats(), reward=ones, reward_magnitude=ones, outcome_reward=None, unmerged=None
    ).changed(initial_values=None)

    def steps(gamma: Fraction, horizon: int | None) -> float:
        counting = paying_one.changed(gamma=gamma, horizon=horizon)
        return float(value_from(start.astype(float), counting, policy))

    if model.horizon:
        return steps(Fraction(1), step_limit)
    # Under this discount an episode counts for between 1 - 1/e and all of its steps to the limit.
    at_least = steps(1 - Fraction(1, step_limit), None)
    at_most = min(at_least / (1 - 1 / math.e), step_limit)
    is_quick = step_limit * (model.transitions.work + SWEEP_OVERHEAD) <= QUICK_BACKUPS
    if is_quick and at_least <= enough < at_most:
        return steps(Fraction(1), step_limit)
    return at_least


def _endings(runs: Runs) -> dict[int, int]:
    states, counts = np.unique(np.delete(runs.last_state, runs.unfinished), return_counts=True)
    return dict(zip(states.tolist(), counts.tolist(), strict=True))
