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
    notes, start = [], model.start
    if start is None:
        first = int(np.argmin(model.terminal))
        start = model.zeros()
        start[first] = model.number(1)
        notes.append(
            f"The problem has no start, so episodes begin in {model.states[first]}; --start "
            "names another."
        )
    step_limit = _step_limit(model, max_steps)
    _require_few_enough_steps(model, policy, start, count, step_limit)
    try:
        expected = _value_from(start, model, policy)
    except NoAnswer as error:
        expected = None
        notes.append(f"There is no value to compare with: {error.cause}.")

    if seed is None:
        seed = int(np.random.SeedSequence().generate_state(1)[0])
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


def _step_limit(model: Model, max_steps: int | None) -> int:
    if model.horizon:
        return min(max_steps or model.horizon, model.horizon)
    if max_steps:
        return max_steps
    if model.gamma == 1:
        return UNDISCOUNTED_STEPS
    fading = math.log(NEGLIGIBLE) / math.log1p(-min(float(model.one_minus_gamma), 0.5))
    return min(math.ceil(fading), MOST_DISCOUNTED_STEPS)


def _value_from(start: Numbers, model: Model, policy: Policy) -> Number:
    if model.horizon:
        values = model.first_values()
        for stage in backward_evaluation(model, policy, values, model.horizon):
            progress.report("evaluating the policy", stage.steps_left, model.horizon)
            values = stage.values
    else:
        values = policy_values(model, policy).values
    with np.errstate(invalid="ignore"):
        return (start[start > 0] * values[start > 0]).sum()


def _require_few_enough_steps(
    model: Model, policy: Policy, start: Numbers, count: int, step_limit: int
) -> None:
    """Most episodes may end long before the step limit, so it is their mean length that counts."""
    if count * step_limit <= limits.SIMULATED_STEPS:
        return
    ones = np.ones(model.pair_count)
    paying_one = replace(
        model.as_floats(), reward=ones, reward_magnitude=ones, outcome_reward=None, unmerged=None
    ).changed(initial_values=None)
    if model.horizon:
        paying_one = paying_one.changed(gamma=Fraction(1), horizon=step_limit)
    else:
        # This discount counts endless episodes as `step_limit` steps, and overstates no others.
        paying_one = paying_one.changed(gamma=1 - Fraction(1, step_limit))
    try:
        mean_length = _value_from(start.astype(float), paying_one, policy)
    except NoAnswer:
        return  # the run itself counts its steps
    steps = round(count * mean_length)
    limits.require(steps, limits.SIMULATED_STEPS, "simulated steps to expect", FEWER_STEPS)


def _endings(runs: Runs) -> dict[int, int]:
    states, counts = np.unique(np.delete(runs.last_state, runs.unfinished), return_counts=True)
    return dict(zip(states.tolist(), counts.tolist(), strict=True))
