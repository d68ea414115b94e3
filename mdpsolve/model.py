"""The one form that every problem takes.

There is a row for each legal state-action pair. `first_pair` marks where each state's pairs begin,
and `first_outcome` where each pair's outcomes begin in the flat arrays of successor, probability
and reward. A terminal state has no pairs. The successor `model.end`, one past the last state, ends
the episode. Numbers are floats, or fractions in object arrays.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Protocol, SupportsIndex

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import (
    EPSILON,
    Bools,
    Ints,
    Number,
    Numbers,
    filled,
    gather,
    mask_of,
    offsets_of,
    owners,
    to_fractions,
)
from mdpsolve.errors import InputError, listing, quote, suggest
from mdpsolve.layout import GridLayout, Landings, Variables
from mdpsolve.names import Names
from mdpsolve.policy import Policy

END_NAME = "(end)"
# What a reader leaves where gamma comes from the keys that all kinds share.
NO_GAMMA = Fraction(-1)


class Source(Protocol):
    """The problem that a model was compiled from."""

    def compile(self, changes: Mapping[str, Any], exact: bool) -> "Model": ...

    def reward_parameter(self) -> str:
        """What `-r` sets."""

    def is_reward(self, name: str) -> bool:
        """Whether the name enters rewards alone, and linearly."""

    def value(self, name: str) -> Fraction | None: ...


class Observations(NamedTuple):
    names: Names
    chances: Numbers  # by action, state arrived in, and observation


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    states: Names
    actions: Names
    gamma: Fraction
    first_pair: Ints
    action: Ints
    first_outcome: Ints
    successor: Ints
    probability: Numbers
    reward: Numbers  # expected, for each pair
    reward_size: Numbers  # expected |reward|, which sets the rounding error of `reward`
    outcome_reward: Numbers | None = None  # None where the pair alone decides the reward
    minimise: bool = False
    horizon: int | None = None
    start: Numbers | None = None
    initial_values: Numbers | None = None
    policies: Mapping[str, Policy] = field(default_factory=dict)
    observations: Observations | None = None
    layout: GridLayout | Variables | Landings | None = None
    name: str = ""
    description: str = ""
    source: Source | None = None
    in_fractions: Callable[[], "Model"] | None = None

    @classmethod
    def build(
        cls,
        states: Names,
        actions: Names,
        pair_state: Ints,
        pair_action: Ints,
        first_outcome: Ints,
        successor: Ints,
        probability: Numbers,
        *,
        outcome_reward: Numbers | None = None,
        pair_reward: Numbers | None = None,
        pair_reward_size: Numbers | None = None,
        **rest: Any,
    ) -> "Model":
        """From pairs sorted by state and action, with valid probabilities that sum to about 1."""
        if not (possible := probability != 0).all():
            first_outcome = offsets_of(
                np.add.reduceat(possible, first_outcome[:-1], dtype=np.int32)
            )
            successor, probability = successor[possible], probability[possible]
            outcome_reward = None if outcome_reward is None else outcome_reward[possible]
        probability = _normalised(probability, first_outcome)
        if pair_reward is not None:
            reward = pair_reward
            size = np.abs(reward) if pair_reward_size is None else pair_reward_size
        else:
            assert outcome_reward is not None
            reward, size = expected_rewards(probability, outcome_reward, first_outcome)
        return cls(
            states,
            actions,
            rest.pop("gamma", NO_GAMMA),
            offsets_of(np.bincount(pair_state, minlength=len(states))),
            pair_action.astype(np.int32, copy=False),
            first_outcome.astype(np.int32, copy=False),
            successor.astype(np.int32, copy=False),
            probability,
            reward,
            size,
            outcome_reward,
            **rest,
        )

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        gamma: float | Fraction,
        *,
        terminals: Any = (),
        s_indices: Any = None,
        a_indices: Any = None,
    ) -> "Model":
        """A model from pymdptoolbox's or QuantEcon's arrays, which are copied and never changed.

        P has the shape (A,S,S), or is a list of A sparse matrices, and R the shape (S,), (S,A) or
        (A,S,S), tried in that order. With `s_indices` and `a_indices`, P has a row and R a number
        for each state-action pair.
        """
        from mdpsolve.matrices import model_parts

        return cls.build(**model_parts(P, R, gamma, terminals, s_indices, a_indices))

    def __getstate__(self) -> dict[str, Any]:
        """A pickled model keeps its arrays, but not the file behind them."""
        return self.__dict__ | {"source": None, "in_fractions": None}

    def __repr__(self) -> str:
        return f"<Model: {self.end} states, {self.pair_count} pairs, gamma {float(self.gamma)}>"

    @property
    def end(self) -> int:
        """The number of states, which is also the successor that ends an episode."""
        return len(self.states)

    @property
    def pair_count(self) -> int:
        return len(self.action)

    @property
    def size(self) -> int:
        return len(self.successor)

    @property
    def exact(self) -> bool:
        return bool(self.probability.dtype == object)

    @property
    def discount(self) -> Any:
        return self.number(self.gamma)

    @property
    def leak(self) -> Any:
        """1 - gamma, subtracted before rounding."""
        return self.number(1 - self.gamma)

    @property
    def sign(self) -> int:
        return -1 if self.minimise else 1

    @property
    def grid(self) -> GridLayout | None:
        return self.layout if isinstance(self.layout, GridLayout) else None

    @property
    def landing(self) -> Ints:
        """The successors as an onlooker names them."""
        return self.layout.states if isinstance(self.layout, Landings) else self.successor

    @cached_property
    def pair_state(self) -> Ints:
        return owners(self.first_pair)

    @cached_property
    def terminal(self) -> Bools:
        terminal: Bools = self.first_pair[1:] == self.first_pair[:-1]
        return terminal

    @cached_property
    def reward_scale(self) -> float:
        """The largest |reward|, capped at 1."""
        rewards = self.reward if self.outcome_reward is None else self.outcome_reward
        return min(1.0, float(max(rewards.max(initial=0), -rewards.min(initial=0))))

    def number(self, value: Number) -> Any:
        return Fraction(value) if self.exact else float(value)

    def zeros(self) -> Numbers:
        return filled(self.end, 0, self.exact)

    def first_values(self) -> Numbers:
        return self.zeros() if self.initial_values is None else self.initial_values.copy()

    def first_choice(self) -> Ints:
        """Each state's first pair. A choice is one pair for each state, with -1 at terminals."""
        return np.where(self.terminal, -1, self.first_pair[:-1]).astype(np.int64)

    def pairs(self, state: SupportsIndex) -> range:
        return range(*self.first_pair[int(state) : int(state) + 2])

    def outcomes(self, pair: SupportsIndex) -> range:
        return range(*self.first_outcome[int(pair) : int(pair) + 2])

    def rewards_by_outcome(self) -> Numbers:
        if self.outcome_reward is None:
            return np.repeat(self.reward, np.diff(self.first_outcome))
        return self.outcome_reward

    def reward_of(self, pair: int, outcome: int) -> Number:
        """One entry of `rewards_by_outcome`, without building them all."""
        return self.reward[pair] if self.outcome_reward is None else self.outcome_reward[outcome]

    def action_name(self, pair: SupportsIndex) -> str:
        return self.actions[int(self.action[pair])]

    def successor_name(self, state: SupportsIndex) -> str:
        return END_NAME if state == self.end else self.states[state]

    def name_states(self, chosen: Bools, most: int = 8) -> str:
        states = np.flatnonzero(chosen)
        return listing([self.states[state] for state in states[:most]], most, len(states))

    def find_state(self, name: object) -> int:
        text = str(name)
        if self.grid:
            return self.grid.state(text)
        if (state := self.states.find(text)) is None:
            raise InputError(f"there is no state {quote(text)}", suggest(text, self.states))
        return state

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

    def derive(self, **changes: Any) -> "Model":
        """A changed copy, cut loose from the source that it no longer matches."""
        changes = {"source": None, "in_fractions": None, **changes}
        return replace(self, **changes)

    def paying(self, reward: Numbers) -> "Model":
        """The same dynamics with another reward for each pair."""
        return self.derive(reward=reward, reward_size=np.abs(reward), outcome_reward=None)

    def only(self, pairs: Ints) -> "Model":
        """The same states with only these pairs, which rise. A state left with none is terminal."""
        if 2 * len(pairs) > self.pair_count:  # a mask is then the faster, and far the smaller
            counts = np.diff(self.first_outcome)
            outcomes = np.repeat(mask_of(pairs, self.pair_count), counts)
            first_outcome = offsets_of(counts[pairs])
        else:
            outcomes, first_outcome = gather(self.first_outcome, pairs)
        return self.derive(
            first_pair=np.searchsorted(pairs, self.first_pair).astype(np.int32),
            action=self.action[pairs],
            first_outcome=first_outcome,
            successor=self.successor[outcomes],
            probability=self.probability[outcomes],
            reward=self.reward[pairs],
            reward_size=self.reward_size[pairs],
            outcome_reward=None,
        )

    def following(self, choice: Ints) -> "Model":
        return self.only(choice[choice >= 0])

    def under(self, policy: Policy) -> "Model":
        """The Markov chain that a policy induces, as a model with one action."""
        used = self.only(policy.pairs)
        weights = policy.weights(self.exact)
        acting = np.flatnonzero(~used.terminal)
        outcomes, _ = gather(self.first_outcome, policy.pairs)
        return Model.build(
            self.states,
            Names.listed([policy.name]),
            acting,
            np.zeros(len(acting), dtype=np.int32),
            used.first_outcome[np.append(used.first_pair[acting], used.pair_count)],
            used.successor,
            used.probability * np.repeat(weights, np.diff(used.first_outcome)),
            outcome_reward=self.rewards_by_outcome()[outcomes],
            gamma=self.gamma,
            minimise=self.minimise,
            initial_values=self.initial_values,
            in_fractions=lambda: self.as_fractions().under(policy),
        )

    def maximising(self) -> "Model":
        """The same problem with costs turned into rewards. Multiply its values by `sign`."""
        if not self.minimise:
            return self
        return self.derive(
            minimise=False,
            reward=-self.reward,
            outcome_reward=None if self.outcome_reward is None else -self.outcome_reward,
            initial_values=None if self.initial_values is None else -self.initial_values,
            in_fractions=lambda: self.as_fractions().maximising(),
        )

    def as_fractions(self) -> "Model":
        if self.exact:
            return self
        limits.require(self.size, limits.EXACT_TRANSITIONS, "transitions in exact arithmetic")
        if self.in_fractions:
            return self.in_fractions()
        return self._converted(to_fractions)

    def as_floats(self) -> "Model":
        if not self.exact:
            return self
        return replace(self._converted(lambda x: x.astype(float)), in_fractions=lambda: self)

    def _converted(self, convert: Callable[[Numbers], Numbers]) -> "Model":
        def optional(values: Numbers | None) -> Numbers | None:
            return None if values is None else convert(values)

        probability = _normalised(convert(self.probability), self.first_outcome)
        outcome_reward, reward = optional(self.outcome_reward), convert(self.reward)
        if outcome_reward is not None and not self.exact:
            reward = np.add.reduceat(probability * outcome_reward, self.first_outcome[:-1])
        seen = self.observations
        return replace(
            self,
            probability=probability,
            reward=reward,
            reward_size=convert(self.reward_size),
            outcome_reward=outcome_reward,
            start=optional(self.start),
            initial_values=optional(self.initial_values),
            observations=seen and Observations(seen.names, convert(seen.chances)),
        )


def expected_rewards(
    probability: Numbers, outcome_reward: Numbers, first_outcome: Ints
) -> tuple[Numbers, Numbers]:
    """Each pair's expected reward and expected |reward|. Outcomes lie along the last axis."""
    terms = probability * outcome_reward
    reward = np.add.reduceat(terms, first_outcome[:-1], axis=-1)
    size = np.add.reduceat(np.abs(terms, out=terms), first_outcome[:-1], axis=-1)
    if reward.dtype != object:
        # In floats 0.1*3 - 0.3 would make a free loop look like one that pays.
        reward[np.abs(reward) <= 2 * EPSILON * size] = 0
    return reward, size


def _normalised(probability: Numbers, first_outcome: Ints) -> Numbers:
    totals = np.add.reduceat(probability, first_outcome[:-1])
    # Rescaling a sum that misses 1 by rounding alone would turn 0.7 into 0.7000000000000001.
    off = np.abs(totals - 1) > (0 if probability.dtype == object else 4 * EPSILON)
    if off.any():
        probability = probability / np.repeat(np.where(off, totals, 1), np.diff(first_outcome))
    return probability
