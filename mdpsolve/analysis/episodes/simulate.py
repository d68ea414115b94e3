"""Run many episodes side by side, and set their mean return beside the computed value."""

import math
from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import Ints, Number, Numbers, offsets_of, owners
from mdpsolve.errors import NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.solvers.answer import require_observed
from mdpsolve.solvers.bellman import padded
from mdpsolve.solvers.optimum.optimum import policy_values
from mdpsolve.solvers.textbook.backward_induction import backward_induction
from mdpsolve.solvers.textbook.sweeps import Shown

MOST_STEPS = 10_000
# With a discount, stop once this share of a reward is all that is left of it.
NEGLIGIBLE = 1e-9
MOST_RECORDED = 10


class Move(NamedTuple):
    pair: int
    reward: Number
    next: int


class Episode(NamedTuple):
    start: int
    moves: list[Move]
    total: float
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
    episodes: list[Episode]
    notes: list[str]

    @property
    def standard_error(self) -> float | None:
        count = len(self.returns)
        return float(self.returns.std(ddof=1) / math.sqrt(count)) if count > 1 else None


class Sampler:
    """Draws one entry from each of many segments of probabilities."""

    def __init__(self, chances: Numbers, offsets: Ints) -> None:
        self.offsets, segment = offsets, owners(offsets)
        running = np.cumsum(chances)
        before = np.append(0, running)[offsets[:-1]]
        self.edges = segment + np.minimum(running - before[segment], 1)

    def draw(self, segments: Ints, rng: np.random.Generator) -> Ints:
        entries = np.searchsorted(self.edges, segments + rng.random(len(segments)), side="right")
        drawn: Ints = np.clip(entries, self.offsets[segments], self.offsets[segments + 1] - 1)
        return drawn


def simulate(
    model: Model, policy: Policy, count: int, seed: int | None, step_limit: int | None
) -> Simulation:
    require_observed(model)
    limits.require(count, limits.EPISODES, "episodes")
    notes, start = [], model.start
    if start is None:
        start = model.zeros()
        start[first := int(np.argmin(model.terminal))] = model.number(1)
        notes.append(
            f"The problem has no start, so episodes begin in {model.states[first]}; --start "
            "names another."
        )
    try:
        solved = (
            backward_induction(model, policy, Shown())
            if model.horizon
            else policy_values(model, policy)
        )
        with np.errstate(invalid="ignore"):
            expected = (start[start > 0] * solved.values[start > 0]).sum()
    except NoAnswer as error:
        expected = None
        notes.append(f"There is no value to compare with: {error.cause}.")
    seed = int(np.random.SeedSequence().generate_state(1)[0]) if seed is None else seed
    run = _Run(model.as_floats(), policy, start.astype(float), count, np.random.default_rng(seed))
    limit = step_limit or model.horizon or _default_limit(model)
    limit = min(limit, model.horizon or limit)
    run.advance(limit)
    unfinished = np.zeros(count, dtype=bool)
    unfinished[run.alive] = limit != model.horizon
    finished = np.ones(count, dtype=bool)
    finished[run.alive] = False
    states, counts = np.unique(run.last[finished], return_counts=True)
    episodes = [
        Episode(int(run.first[i]), moves, float(run.returns[i]), bool(unfinished[i]))
        for i, moves in enumerate(run.moves)
    ]
    endings = dict(zip(states.tolist(), counts.tolist(), strict=True))
    cut_off = int(unfinished.sum())
    return Simulation(
        model,
        policy,
        start,
        seed,
        run.returns,
        run.lengths,
        endings,
        cut_off,
        limit,
        expected,
        episodes,
        notes,
    )


def _default_limit(model: Model) -> int:
    if not model.one_minus_gamma:
        return MOST_STEPS
    fading = math.log(NEGLIGIBLE) / math.log1p(-min(float(model.one_minus_gamma), 0.5))
    return min(math.ceil(fading), 10 * MOST_STEPS)


class _Run:
    def __init__(
        self, model: Model, policy: Policy, start: Numbers, count: int, rng: np.random.Generator
    ) -> None:
        self.model, self.policy, self.rng = model, policy, rng
        self.first = rng.choice(model.state_count, count, p=start / start.sum())
        self.state, self.last = self.first.copy(), self.first.copy()
        self.returns, self.lengths = np.zeros(count), np.zeros(count, dtype=np.int64)
        self.alive = np.flatnonzero(~model.terminal[self.state])
        self.moves: list[list[Move]] = [[] for _ in range(count if count <= MOST_RECORDED else 0)]

    def advance(self, steps: int) -> None:
        model, rng, work = self.model, self.rng, 0
        outcomes, rewards = (
            Sampler(model.probability, model.first_outcome),
            model.rewards_by_outcome(),
        )
        over, now, actions = np.append(model.terminal, True), None, None
        for step in range(steps):
            if not len(alive := self.alive):
                return
            progress.report("simulating", step, steps)
            work += len(alive)
            limits.require(
                work, limits.SIMULATED_STEPS, "simulated steps", "lower --episodes or --max-steps"
            )
            if actions is None or now is not self.policy.at(step):
                now = self.policy.at(step)
                first_of_state = offsets_of(
                    np.bincount(model.pair_state[now.pairs], minlength=model.state_count)
                )
                actions = Sampler(now.weights(False), first_of_state)
            here = self.state[alive]
            assert now is not None
            pairs = now.pairs[
                actions.offsets[here] if now.shares is None else actions.draw(here, rng)
            ]
            drawn = outcomes.draw(pairs, rng)
            self.state[alive] = there = model.successor[drawn]
            seen = model.landing[drawn]
            self.last[alive] = np.where(seen == model.state_count, here, seen)
            self.returns[alive] += model.discount**step * rewards[drawn]
            self.lengths[alive] += 1
            for index, episode in enumerate(alive if self.moves else ()):
                self.moves[episode].append(
                    Move(int(pairs[index]), rewards[drawn[index]], int(seen[index]))
                )
            self.alive = alive[~over[there]]
        if model.horizon == steps and model.initial_values is not None:
            self.returns += model.discount**steps * padded(model.initial_values)[self.state]
