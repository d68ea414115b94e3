"""Estimate a model by counting, and solve it.

Replaying a batch of episodes for ever, with a small enough step, ends at the solution of such a
model: the certainty-equivalence estimate (Sutton and Barto, section 6.3). So no replay is needed.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from mdpsolve.analysis.learning.algorithms import Episode
from mdpsolve.arrays import Ints, Number, Numbers, numbers
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.solvers.bellman import look_ahead
from mdpsolve.solvers.optimum.optimum import optimum


@dataclass(slots=True)
class Seen:
    """How often something happened, and its mean reward."""

    times: int = 0
    reward: Number = 0

    def add(self, reward: Number, times: int = 1) -> None:
        # A running mean stays exactly at a reward that never varies, where a sum would drift.
        self.times += times
        if self.times == times:
            self.reward = reward
        else:
            self.reward += (reward - self.reward) * times / self.times


Tally: TypeAlias = defaultdict[tuple[int, int, int], Seen]  # by state, action and next state


class Estimated(NamedTuple):
    model: Model  # a state that never acted is a terminal in it
    times: Ints  # how often each of its transitions was seen


class Experience:
    """The distinct steps of some episodes, counted."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._seen: dict[tuple[int, int, int, int | None], Seen] = defaultdict(Seen)

    def add(self, episodes: Iterable[Episode]) -> None:
        for episode in episodes:
            for state, action, reward, next_state, next_action in episode:
                self._seen[state, action, next_state, next_action].add(reward)

    def _steps(self) -> Iterable[tuple[int, int, int, int | None, Number, int]]:
        """State, pair, next state, next action, mean reward and count."""
        for (state, action, next_state, next_action), seen in self._seen.items():
            pair = int(self.model.first_pair[state]) + action
            yield state, pair, next_state, next_action, seen.reward, seen.times

    def estimated(self) -> Estimated:
        """P(s'|s,a) is the share of the tries of a in s that led to s'; R is their mean reward."""
        model, tally = self.model, Tally(Seen)
        for state, pair, next_state, _, reward, times in self._steps():
            tally[state, int(model.action[pair]), next_state].add(reward, times)
        estimated = _model_of(tally, model, model.states, model.actions)
        return estimated._replace(model=estimated.model.changed(start=model.start))

    def batch_td(self) -> Numbers:
        """The values of the estimated chain of states."""
        model, tally = self.model, Tally(Seen)
        for state, _, next_state, _, reward, times in self._steps():
            tally[state, 0, next_state].add(reward, times)
        return self._chain_values(tally, model.first_values())

    def batch_sarsa(self) -> Numbers:
        """The values of the estimated chain whose states are the pairs."""
        model, tally = self.model, Tally(Seen)
        for _, pair, next_state, next_action, reward, times in self._steps():
            if next_state == model.episode_end or model.terminal[next_state]:
                tally[pair, 0, model.pair_count].add(reward, times)
            elif next_action is not None:
                tally[pair, 0, int(model.first_pair[next_state]) + next_action].add(reward, times)
        return self._chain_values(tally, model.first_q())

    def batch_q_learning(self) -> Numbers:
        """The optimal Q of the estimated model, in which an untried action keeps its first Q."""
        model, tally, q = self.model, Tally(Seen), self.model.first_q()
        tried, reached = set(), set()
        for state, pair, next_state, _, reward, times in self._steps():
            tally[state, pair, next_state].add(reward, times)
            tried.add(pair)
            reached.add(next_state)
        for state in reached - {model.episode_end}:
            for pair in set(model.pairs(state)) - tried:
                tally[state, pair, model.episode_end].add(q[pair])
        estimate = _model_of(tally, model, model.states, Names.numbered(model.pair_count)).model
        q[estimate.action] = look_ahead(estimate, optimum(estimate).values)
        return q

    def _chain_values(self, tally: Tally, first: Numbers) -> Numbers:
        """What was never left keeps its `first` value, and passes that on to what leads to it."""
        if not tally:
            return first
        end = len(first)
        left = {state for state, _, _ in tally}
        for state in {next_state for _, _, next_state in tally} - left - {end}:
            tally[state, 0, end].add(first[state])
        chain = _model_of(tally, self.model, Names.numbered(end), Names.numbered(1)).model
        return np.where(chain.terminal, first, optimum(chain).values)


def _model_of(tally: Tally, like: Model, states: Names, actions: Names) -> Estimated:
    seen = sorted(tally)
    state, action, successor = np.array(seen, dtype=np.int64).reshape(-1, 3).T
    times = np.array([tally[each].times for each in seen], dtype=np.int64)
    starts = np.flatnonzero(np.diff(state * len(actions) + action, prepend=-1))
    first_outcome = np.append(starts, len(seen))
    tries = np.repeat(np.add.reduceat(times, starts), np.diff(first_outcome))
    counts = numbers(times.tolist(), like.exact)
    model = Model.build(
        states,
        actions,
        state[starts],
        action[starts],
        first_outcome,
        successor,
        counts / numbers(tries.tolist(), like.exact),
        outcome_reward=numbers((tally[each].reward for each in seen), like.exact),
        gamma=like.gamma,
        minimise=like.minimise,
        is_chain=like.is_chain,
    )
    return Estimated(replace(model, name=like.name, notation=like.notation), times)
