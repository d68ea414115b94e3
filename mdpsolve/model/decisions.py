"""A process whose pairs are named actions, and whose outcomes have rewards of their own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, SupportsIndex

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers, gather, offsets_of
from mdpsolve.errors import InputError, listing, quote, suggest
from mdpsolve.model.names import Names
from mdpsolve.model.outcomes import OutcomeSource
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import MarkovChain, Process, converted, expected_rewards, normalised
from mdpsolve.model.terminals import EXIT
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.model.transitions.steps import Steps

END_NAME = "(end)"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DecisionProcess(Process):
    actions: Names
    action: Ints  # for each pair
    outcome_reward: Numbers | None = None  # None where the pair alone decides the reward
    unmerged: OutcomeSource | None = None  # the real outcomes, where `reward` holds their mean
    measures: Mapping[str, Numbers] = field(default_factory=dict)  # expected, for each pair

    def __post_init__(self) -> None:
        super().__post_init__()
        assert len(self.action) == self.pair_count
        assert self.outcome_reward is None or len(self.outcome_reward) == self.transition_count

    @cached_property
    def reward_scale(self) -> float:
        """The largest |reward|, capped at 1."""
        rewards = self.reward_magnitude if self.outcome_reward is None else self.outcome_reward
        if len(rewards) and max(abs(rewards[0]), abs(rewards[len(rewards) // 2])) >= 1:
            return 1.0  # which spares two passes over them all
        return min(1.0, float(max(rewards.max(initial=0), -rewards.min(initial=0))))

    @cached_property
    def finished(self) -> Bools:
        """The terminals, with those that have a value of their own and so one action, to exit."""
        finished = self.terminal.copy()
        if (leave := self.actions.find(EXIT)) is not None:
            states = np.flatnonzero(np.diff(self.first_pair) == 1)
            states = states[self.action[self.first_pair[states]] == leave]
            rows = self.transitions.take(self.first_pair[states]).rows
            ends = rows.successor[rows.first_outcome[:-1]] == self.episode_end
            finished[states] = (rows.lengths == 1) & ends
        return finished

    def rewards_by_outcome(self) -> Numbers:
        if self.outcome_reward is None:
            return np.repeat(self.reward, np.diff(self.first_outcome))
        return self.outcome_reward

    def action_name(self, pair: SupportsIndex) -> str:
        return self.actions[int(self.action[pair])]

    def successor_name(self, state: SupportsIndex) -> str:
        return END_NAME if state == self.episode_end else self.states[state]

    def find_action(self, text: str) -> int:
        if (action := self.actions.find(text)) is None:
            raise InputError(f"there is no action {quote(text)}", suggest(text, self.actions))
        return action

    def find_pair(self, state: SupportsIndex, action: int) -> int:
        for pair in self.pairs(state):
            if self.action[pair] == action:
                return pair
        legal = listing([self.action_name(pair) for pair in self.pairs(state)])
        raise InputError(
            f"state {quote(self.states[state])} has no action {quote(self.actions[action])}",
            f"it has {legal}" if legal else "it is a terminal",
        )

    def under(self, policy: Policy) -> MarkovChain:
        """The Markov chain that a policy induces."""
        if policy.shares is None and self.outcome_reward is None:
            return self.following(policy.pairs)
        used = self.only(policy.pairs)
        first_used = np.append(used.first_pair[:-1][~used.terminal], used.pair_count)
        weights, transitions = policy.weights(self.exact), used.transitions
        if isinstance(transitions, Steps):
            # The choice among the actions is one more step, before the others.
            mixing = Rows(first_used.astype(np.int32), transitions.first_row, weights)
            steps = (mixing, *transitions.steps)
            transitions = replace(transitions, first_row=np.arange(mixing.row_count), steps=steps)
        else:
            first_outcome = used.first_outcome[first_used]
            chances = used.probability * np.repeat(weights, transitions.lengths)
            transitions = Rows(first_outcome, used.successor, normalised(chances, first_outcome))
        if self.outcome_reward is None:
            reward, _ = expected_rewards(weights, used.reward, first_used)
            magnitude, _ = expected_rewards(weights, used.reward_magnitude, first_used)
        else:
            paid = self.outcome_reward[gather(self.first_outcome, policy.pairs)[0]]
            rows = transitions.rows
            reward, magnitude = expected_rewards(rows.probability, paid, rows.first_outcome)
        return used.rebuilt(
            MarkovChain,
            first_pair=offsets_of(~used.terminal),
            transitions=transitions,
            reward=reward,
            reward_magnitude=magnitude,
        )

    def _converted(self, exact: bool) -> Self:
        parts, outcome_reward = self._converted_parts(exact), self.outcome_reward
        if outcome_reward is not None:
            outcome_reward = converted(outcome_reward, exact)
            if exact:
                parts["reward"], _ = expected_rewards(
                    parts["transitions"].rows.probability, outcome_reward, self.first_outcome
                )
        measures = {name: converted(each, exact) for name, each in self.measures.items()}
        return replace(self, **parts, outcome_reward=outcome_reward, measures=measures)
