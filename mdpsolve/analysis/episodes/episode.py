"""The probability and the return of one given episode, from its first state."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.outcomes import list_outcomes
from mdpsolve.arrays import Number
from mdpsolve.errors import InputError, TooLarge, listing, quote
from mdpsolve.model.decisions import END_NAME
from mdpsolve.model.model import Model
from mdpsolve.model.outcomes import OutcomeTable
from mdpsolve.model.policy import Policy
from mdpsolve.readers.sheets.cells import number_in
from mdpsolve.readers.student.episodes.words import STARTS_A_NUMBER, split_words

# `simulate` prints a long reward to four decimals, and its episodes may be given back.
PRINTED_ROUNDING = 5.1e-5


class Step(NamedTuple):
    pair: int
    next_state: int
    reward: Number
    policy_probability: Number  # of the action; 1 where the actions are taken as given
    transition_probability: Number  # of the next state and the reward


class Outcome(NamedTuple):
    reward: Number  # the one that is meant
    probability: Number
    successor: int  # the end of the episode, if it ended where it landed


class GivenEpisode(NamedTuple):
    model: Model
    policy: Policy | None
    steps: list[Step]

    @property
    def probability(self) -> Number:
        return math.prod(
            step.policy_probability * step.transition_probability for step in self.steps
        )

    @property
    def discounted_return(self) -> Number:
        return sum(self.model.discount**t * step.reward for t, step in enumerate(self.steps))


def follow(model: Model, policy: Policy | None, text: str) -> GivenEpisode:
    """`text` is state, action, reward, state and so on. Rewards may be left out."""
    steps = EpisodeReader(model, policy).read(split_words(text))
    return GivenEpisode(model, policy, steps)


class EpisodeReader:
    """Reads only what can happen in the model. A chain's episodes have no actions."""

    def __init__(self, model: Model, policy: Policy | None) -> None:
        self.model, self.policy = model, policy
        # A long file asks the same few questions again and again.
        self.read_number = cache(number_in)
        self.find_state = cache(model.find_state)
        self.find_pair = cache(self._find_pair)
        self.outcome = cache(self._outcome)
        self.outcomes = cache(self._outcomes)
        self._can_only_be_a_reward = cache(self._is_number_but_no_state)

    def read(self, words: list[str]) -> list[Step]:
        if len(words) < 2 and self.model.is_chain:
            raise InputError("an episode needs a state and the next", 'for example, "A 10 B"')
        if len(words) < 2:
            raise InputError(
                "an episode needs a state, an action and the next state", 'for example, "A go 10 B"'
            )

        # Where states are named by numbers, only the model can tell a reward from a state.
        guesses: dict[str, Callable[[str], bool]] = {
            "some rewards": self._can_only_be_a_reward,
            "every reward": lambda _: True,
            "no rewards": lambda _: False,
        }
        readings, faults = [], {}
        for guess, is_reward in guesses.items():
            try:
                steps = self._steps(words, is_reward)
            except InputError as error:
                faults[guess] = error
            else:
                if steps not in readings:
                    readings.append(steps)
        if not readings:
            needs_every_reward = len(words) % 6 == 4 and not self.model.is_chain
            raise faults["every reward" if needs_every_reward else "some rewards"]
        if len(readings) > 1:
            raise InputError(
                "this episode reads both with rewards and without",
                "give every reward, with its sign, as in +1",
            )
        return readings[0]

    def _is_number_but_no_state(self, word: str) -> bool:
        if not STARTS_A_NUMBER.match(word):
            return False
        try:
            self.model.find_state(word)
        except InputError:
            return True
        return False

    def _steps(self, words: list[str], is_reward: Callable[[str], bool]) -> list[Step]:
        model = self.model
        unread = words[::-1]
        state = self.find_state(unread.pop())
        steps: list[Step] = []
        while unread:
            if state == model.episode_end or len(steps) == model.horizon:
                raise InputError(
                    f"the episode is over after {len(steps)} steps, but {quote(unread[-1])} follows"
                )
            pair = self.find_pair(state, None if model.is_chain else unread.pop())
            typed = self.read_number(unread.pop()) if unread and is_reward(unread[-1]) else None
            name = unread.pop() if unread else END_NAME
            landing = model.episode_end if name == END_NAME else self.find_state(name)
            reward, chance, state = self.outcome(pair, landing, typed)
            steps.append(Step(pair, landing, reward, self._choosing(pair, len(steps)), chance))
        return steps

    def _find_pair(self, state: int, action: str | None) -> int:
        """With no action, the state's first."""
        model = self.model
        if action is not None:
            return model.find_pair(state, model.find_action(action))
        if model.terminal[state]:
            raise InputError(f"the episode goes on from the terminal {quote(model.states[state])}")
        return int(model.first_pair[state])

    def _choosing(self, pair: int, time: int) -> Number:
        if self.policy is None:
            return self.model.number(1)
        now = self.policy.at(time)
        return self.model.number(now.weights(self.model.exact)[now.pairs == pair].sum())

    def _move(self, pair: int) -> str:
        model = self.model
        move = "a step" if model.is_chain else model.action_name(pair)
        return f"{move} from {model.states[model.pair_state[pair]]}"

    def _outcomes(self, pair: int) -> OutcomeTable:
        table, has_means = list_outcomes(self.model, np.array([pair]))
        if has_means:
            raise TooLarge(f"{self._move(pair)} has too many different rewards to list")
        return table

    def _outcome(self, pair: int, state: int, typed: Fraction | None) -> Outcome:
        model, outcomes = self.model, self.outcomes(pair)
        chance_of: dict[Number, Number] = {}
        for outcome in np.flatnonzero((outcomes.successor == state) | (outcomes.landing == state)):
            paid = outcomes.reward[outcome]
            chance_of[paid] = chance_of.get(paid, 0) + outcomes.probability[outcome]
        if not chance_of:
            targets = [model.successor_name(each) for each in dict.fromkeys(outcomes.landing)]
            cause = f"never leads to {model.successor_name(state)}"
            if state == model.episode_end:
                cause = "needs a next state"
            raise InputError(
                f"this episode is impossible: {self._move(pair)} {cause}",
                f"it leads to {listing(targets)}",
            )
        fitting = list(chance_of) if typed is None else _rewards_meant(list(chance_of), typed)
        if len(fitting) != 1:
            possible = [f"{float(paid):.10g}" for paid in chance_of]
            pays = " or ".join(possible) if len(possible) <= 4 else f"one of {listing(possible)}"
            advice = "give the reward" if typed is None else f"it never pays {float(typed):g}"
            arrival = model.successor_name(state)
            raise InputError(f"{self._move(pair)} to {arrival} pays {pays}", advice)
        successor = state if state in outcomes.successor else model.episode_end
        return Outcome(fitting[0], chance_of[fitting[0]], successor)


def _rewards_meant(possible: list[Number], typed: Fraction) -> list[Number]:
    for allowance in (0, 1e-9 * abs(typed), min(PRINTED_ROUNDING, 1e-3 * abs(typed))):
        close = [paid for paid in possible if abs(paid - typed) <= allowance]
        if close:
            return close
    return []
