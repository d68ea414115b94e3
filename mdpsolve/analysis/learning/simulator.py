"""Episodes drawn from a problem a step at a time, so that each action follows the last update."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator
from random import Random
from typing import Any, TypeAlias

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.analysis.episodes.runs import FEWER_STEPS
from mdpsolve.analysis.learning.action_values import TIED, QTable
from mdpsolve.analysis.learning.algorithms import Episode, Step
from mdpsolve.analysis.outcomes import outcome_source
from mdpsolve.arrays import Array, Bools, Ints, Numbers
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy

# Outcomes drawn ahead: a few for each of a block of pairs at first, then more for the busy ones.
PAIRS_IN_A_BLOCK = 64
FIRST_DRAWS = 4
MOST_DRAWS = 2_048
LONGEST_LIST = 200_000

Choose: TypeAlias = Callable[[int], int]  # from a state to the position of an action
Move: TypeAlias = Callable[[int], tuple[int, float]]  # from a pair to a successor and a reward


def _view(array: Array[Any]) -> Any:
    """Single numbers come several times faster from either than from the array itself."""
    return array.tolist() if len(array) <= LONGEST_LIST else np.ascontiguousarray(array).data


def _drawing(chances: Numbers, offsets: Ints, rng: Random) -> Callable[[int], int]:
    """Draws an entry from one segment of probabilities: `Sampler`, for one draw at a time."""
    before = _view(np.append(0.0, np.cumsum(chances, dtype=float)))
    first_entry, random = _view(offsets), rng.random

    def draw(segment: int) -> int:
        first: int = first_entry[segment]
        last = first_entry[segment + 1]
        if last - first == 1:
            return first
        return bisect(before, before[first] + random(), first + 1, last) - 1

    return draw


def following(model: Model, policy: Policy, rng: Random) -> Choose:
    draw = _drawing(policy.weights(False), np.searchsorted(policy.pairs, model.first_pair), rng)
    action = _view(policy.pairs - model.first_pair[model.pair_state[policy.pairs]])
    return lambda state: action[draw(state)]


def epsilon_greedy(Q: QTable, epsilon: float, rng: Random) -> Choose:
    """Any action with chance epsilon, and else one of the best, with ties broken at random."""
    random = rng.random

    def choose(state: int) -> int:
        row = Q[state]
        if random() < epsilon:
            return int(random() * len(row.q))
        if row.leader != TIED:
            return row.leader
        return row.tied[int(random() * len(row.tied))]

    return choose


def _stored_moves(model: Model, rng: Random) -> Move:
    draw = _drawing(model.probability, model.first_outcome, rng)
    successor, reward = _view(model.successor), _view(model.rewards_by_outcome())

    def move(pair: int) -> tuple[int, float]:
        outcome = draw(pair)
        return successor[outcome], reward[outcome]

    return move


def _moves_drawn_ahead(model: Model, rng: Random) -> Move:
    """For a model that stores only mean rewards. Its real outcomes can be drawn only in bulk."""
    source, generator = outcome_source(model), np.random.default_rng(rng.getrandbits(64))
    ahead: dict[int, list[tuple[int, float]]] = defaultdict(list)
    last_draws: dict[int, int] = {}

    def draw_ahead(pairs: range, count: int) -> None:
        successor, _, reward = source.sampled(np.repeat(pairs, count), generator)
        drawn = list(zip(successor.tolist(), reward.tolist(), strict=True))
        for position, pair in enumerate(pairs):
            ahead[pair] = drawn[position * count : (position + 1) * count]
            last_draws[pair] = count

    def move(pair: int) -> tuple[int, float]:
        if not ahead[pair]:
            if pair in last_draws:
                draw_ahead(range(pair, pair + 1), min(8 * last_draws[pair], MOST_DRAWS))
            else:
                first = pair - pair % PAIRS_IN_A_BLOCK
                last = min(first + PAIRS_IN_A_BLOCK, model.pair_count)
                draw_ahead(range(first, last), FIRST_DRAWS)
        return ahead[pair].pop()

    return move


class Simulator:
    """With `chooses_ahead`, as SARSA needs, A' is chosen before the step is learnt from."""

    def __init__(
        self,
        model: Model,
        start: Numbers,
        choose: Choose,
        chooses_ahead: bool,
        step_limit: int,
        rng: Random,
    ) -> None:
        self.choose, self.chooses_ahead, self.step_limit = choose, chooses_ahead, step_limit
        self._move = (_stored_moves if model.unmerged is None else _moves_drawn_ahead)(model, rng)
        self._first_pair = _view(model.first_pair)
        self._is_over = np.append(model.terminal, True).tolist()
        self._starts = np.flatnonzero(start).tolist()
        self._draw_start = _drawing(start[start > 0], np.array([0, len(self._starts)]), rng)
        self._tried = bytearray(model.pair_count)
        self.steps = 0
        self.cut_off = 0
        self.totals: list[float] = []  # each episode's sum of rewards

    @property
    def tried(self) -> Bools:
        return np.array(self._tried, dtype=bool)

    def episodes(self, count: int, planned: int) -> Iterator[Episode]:
        """The next `count` of all the `planned` episodes."""
        next_report = 0
        for _ in range(count):
            if self.steps >= next_report:
                progress.report("learning", len(self.totals), planned)
                limits.require(self.steps, limits.LEARNING_STEPS, "steps of learning", FEWER_STEPS)
                next_report = self.steps + 20_000
            yield self._episode()

    def _episode(self) -> Iterator[Step]:
        choose, move, chooses_ahead = self.choose, self._move, self.chooses_ahead
        first_pair, is_over, tried = self._first_pair, self._is_over, self._tried
        state, total, length = self._starts[self._draw_start(0)], 0.0, 0
        if is_over[state]:
            self.totals.append(total)
            return
        action = choose(state)
        for length in range(1, self.step_limit + 1):  # noqa: B007
            pair = first_pair[state] + action
            next_state, reward = move(pair)
            tried[pair] = True
            total += reward
            if is_over[next_state]:
                yield state, action, reward, next_state, 0
                break
            if chooses_ahead:
                next_action = choose(next_state)
                yield state, action, reward, next_state, next_action
            else:
                yield state, action, reward, next_state, None
                next_action = choose(next_state)
            state, action = next_state, next_action
        else:
            self.cut_off += 1
        self.steps += length
        self.totals.append(total)
