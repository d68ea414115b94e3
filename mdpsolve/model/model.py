"""The one form that every problem takes: a process, and all else that its author said about it."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self, SupportsIndex, TypedDict, Unpack

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers, gather, offsets_of
from mdpsolve.errors import InputError, listing, quote, suggest
from mdpsolve.model.from_arrays import build_arguments, pair_rows, terminal_states
from mdpsolve.model.from_function import ActionsOf, OutcomesOf, Starts, explore
from mdpsolve.model.layout import GridLayout, Landings, Variables
from mdpsolve.model.names import Names, pair_name
from mdpsolve.model.objects import given_names
from mdpsolve.model.outcomes import OutcomeSource
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import MarkovChain, Process, converted, expected_rewards, normalised
from mdpsolve.model.rescaled import RescaledRows, rescaling_note
from mdpsolve.model.validation import checked_gamma

END_NAME = "(end)"


class Observations(NamedTuple):
    names: Names
    chances: Numbers  # by action, state arrived in, and observation


class Settings(TypedDict, total=False):
    """What may be changed in a model without touching its transitions."""

    gamma: Fraction
    minimise: bool
    horizon: int | None
    start: Numbers | None
    initial_values: Numbers | None
    observations: Observations | None


def _settings(gamma: float | Fraction, horizon: int | None, objective: str) -> Settings:
    """From the keywords of a Python caller."""
    if objective not in ("max", "min"):
        raise InputError(f"the objective is 'max' or 'min', not {objective!r}")
    if horizon is not None:
        if not isinstance(horizon, int | np.integer) or horizon < 1:
            raise InputError(f"the horizon is a whole number from 1 up, not {horizon!r}")
        limits.require(horizon, limits.SWEEPS, "steps")
        horizon = int(horizon)
    return Settings(gamma=checked_gamma(gamma), horizon=horizon, minimise=objective == "min")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(Process):
    actions: Names
    action: Ints  # for each pair
    outcome_reward: Numbers | None = None  # None where the pair alone decides the reward
    unmerged: OutcomeSource | None = None  # the real outcomes, where outcome_reward holds means
    measures: Mapping[str, Numbers] = field(default_factory=dict)  # expected, for each pair
    is_chain: bool = False  # written with no actions, so that there is no policy to show
    horizon: int | None = None
    start: Numbers | None = None
    initial_values: Numbers | None = None
    policies: Mapping[str, Policy] = field(default_factory=dict)
    observations: Observations | None = None
    layout: GridLayout | Variables | Landings | None = None
    name: str = ""
    description: str = ""
    notation: str = "U"  # the letter that people read for a state's value: U or V
    notes: tuple[str, ...] = ()  # what the reader ignored, repaired or assumed
    rescaled: RescaledRows | None = None  # until `analysis.repairs` has judged them

    def __post_init__(self) -> None:
        super().__post_init__()
        assert len(self.action) == self.pair_count
        assert self.outcome_reward is None or len(self.outcome_reward) == self.transition_count
        for by_state in (self.start, self.initial_values):
            assert by_state is None or len(by_state) == self.state_count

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
        pair_reward_magnitude: Numbers | None = None,
        unmerged: OutcomeSource | None = None,
        measures: Mapping[str, Numbers] | None = None,
        rescaled: RescaledRows | None = None,
        gamma: Fraction = Fraction(1),
        minimise: bool = False,
        start: Numbers | None = None,
        initial_values: Numbers | None = None,
        observations: Observations | None = None,
        layout: GridLayout | Variables | Landings | None = None,
        is_chain: bool = False,
        notes: Sequence[str] = (),
    ) -> "Model":
        """From pairs sorted by state and action, with valid probabilities that sum to about 1."""
        possible = probability != 0
        if not possible.all():
            first_outcome = offsets_of(
                np.add.reduceat(possible, first_outcome[:-1], dtype=np.int32)
            )
            successor, probability = successor[possible], probability[possible]
            outcome_reward = None if outcome_reward is None else outcome_reward[possible]
            if isinstance(layout, Landings):
                layout = Landings(layout.states[possible])
        probability = normalised(probability, first_outcome)
        if pair_reward is not None:
            reward = pair_reward
            magnitude = np.abs(reward) if pair_reward_magnitude is None else pair_reward_magnitude
        else:
            assert outcome_reward is not None
            reward, magnitude = expected_rewards(probability, outcome_reward, first_outcome)
        if rescaled is not None:
            worst = int(np.argmax(np.abs(rescaled.totals - 1)))
            pair = rescaled.pairs[worst]
            whose = pair_name(states[pair_state[pair]], actions[pair_action[pair]])
            notes = [*notes, rescaling_note(whose, rescaled.totals[worst], len(rescaled.pairs) - 1)]
        return Model(
            states=states,
            actions=actions,
            gamma=gamma,
            minimise=minimise,
            first_pair=offsets_of(np.bincount(pair_state, minlength=len(states))),
            action=pair_action.astype(np.int32, copy=False),
            first_outcome=first_outcome.astype(np.int32, copy=False),
            successor=successor.astype(np.int32, copy=False),
            probability=probability,
            reward=reward,
            reward_magnitude=magnitude,
            outcome_reward=outcome_reward,
            unmerged=unmerged,
            measures=measures or {},
            rescaled=rescaled,
            start=start,
            initial_values=initial_values,
            observations=observations,
            layout=layout,
            is_chain=is_chain,
            notes=tuple(notes),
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
        states: Iterable[Hashable] | None = None,
        actions: Iterable[Hashable] | None = None,
        horizon: int | None = None,
        objective: str = "max",
    ) -> "Model":
        """A model from pymdptoolbox's or QuantEcon's arrays, which are copied and never changed.

        P has the shape (A,S,S), or is a list of A sparse matrices, and R the shape (S,), (S,A) or
        (A,S,S), tried in that order. With `s_indices` and `a_indices`, P has a row and R a number
        for each state-action pair. `states` and `actions` are their names.
        """
        rows = pair_rows(P, R, s_indices, a_indices)
        names = given_names(states, rows.state_count, "states")
        action_names = given_names(actions, int(rows.action.max()) + 1, "actions")
        arguments = build_arguments(rows, terminal_states(terminals, names), names, action_names)
        return cls.build(**arguments).changed(**_settings(gamma, horizon, objective))

    @classmethod
    def from_function(
        cls,
        starts: Starts,
        actions: ActionsOf,
        outcomes: OutcomesOf,
        gamma: float | Fraction,
        *,
        horizon: int | None = None,
        objective: str = "max",
    ) -> "Model":
        """A model of the states that `starts` can reach: a list, or a mapping to their chances.

        `actions(state)` lists a state's actions, and none at a terminal. `outcomes(state, action)`
        lists (probability, next state, reward).
        """
        settings = _settings(gamma, horizon, objective)
        arguments, start = explore(starts, actions, outcomes)
        return cls.build(**arguments, start=start).changed(**settings)

    @property
    def grid(self) -> GridLayout | None:
        return self.layout if isinstance(self.layout, GridLayout) else None

    @property
    def landing(self) -> Ints:
        """The successors as an onlooker names them."""
        return self.layout.states if isinstance(self.layout, Landings) else self.successor

    @cached_property
    def reward_scale(self) -> float:
        """The largest |reward|, capped at 1."""
        rewards = self.reward if self.outcome_reward is None else self.outcome_reward
        return min(1.0, float(max(rewards.max(initial=0), -rewards.min(initial=0))))

    def first_values(self) -> Numbers:
        return self.zeros() if self.initial_values is None else self.initial_values.copy()

    def rewards_by_outcome(self) -> Numbers:
        if self.outcome_reward is None:
            return np.repeat(self.reward, np.diff(self.first_outcome))
        return self.outcome_reward

    def action_name(self, pair: SupportsIndex) -> str:
        return self.actions[int(self.action[pair])]

    def successor_name(self, state: SupportsIndex) -> str:
        return END_NAME if state == self.episode_end else self.states[state]

    def find_state(self, name: object) -> int:
        """The position of a state, from its name. A whole number is a position already."""
        if isinstance(name, int | np.integer):
            return self.states.checked_position(int(name))
        text = str(name)
        if self.grid:
            return self.grid.state(text)
        if (state := self.states.find(text)) is None:
            if isinstance(self.layout, Variables):
                raise self.layout.states.space.no_state(text)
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

    def contents(self) -> dict[str, Any]:
        """The fields of a plain model, by name."""
        return {each.name: getattr(self, each.name) for each in fields(Model)}

    def changed(self, **settings: Unpack[Settings]) -> "Model":
        contents = self.contents()
        contents.update(settings)
        return Model(**contents)

    def under(self, policy: Policy) -> MarkovChain:
        """The Markov chain that a policy induces."""
        used = self.only(policy.pairs)
        acting = np.flatnonzero(~used.terminal)
        first_outcome = used.first_outcome[np.append(used.first_pair[acting], used.pair_count)]
        weights = np.repeat(policy.weights(self.exact), np.diff(used.first_outcome))
        probability = normalised(used.probability * weights, first_outcome)
        outcomes, _ = gather(self.first_outcome, policy.pairs)
        rewards = self.rewards_by_outcome()[outcomes]
        reward, magnitude = expected_rewards(probability, rewards, first_outcome)
        return used.rebuilt(
            MarkovChain,
            first_pair=offsets_of(~used.terminal),
            first_outcome=first_outcome,
            probability=probability,
            reward=reward,
            reward_magnitude=magnitude,
        )

    def _converted(self, exact: bool) -> Self:
        def optional(values: Numbers | None) -> Numbers | None:
            return None if values is None else converted(values, exact)

        parts, outcome_reward = self._converted_parts(exact), optional(self.outcome_reward)
        if exact and outcome_reward is not None:
            parts["reward"], _ = expected_rewards(
                parts["probability"], outcome_reward, self.first_outcome
            )
        seen = self.observations
        return replace(
            self,
            **parts,
            outcome_reward=outcome_reward,
            measures={name: converted(each, exact) for name, each in self.measures.items()},
            start=optional(self.start),
            initial_values=optional(self.initial_values),
            observations=seen and Observations(seen.names, converted(seen.chances, exact)),
        )
