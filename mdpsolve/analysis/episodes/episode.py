"""The probability and the return of one given episode, from its first state."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.outcomes import list_outcomes
from mdpsolve.arrays import Number
from mdpsolve.errors import InputError, TooLarge, listing, quote
from mdpsolve.model.model import END_NAME, Model
from mdpsolve.model.outcomes import OutcomeTable
from mdpsolve.model.policy import Policy

WORD = re.compile(r'"[^"]*"|\([^()]*\)|[^\s;]+')
ARROWS = ("->", "→")
STARTS_A_NUMBER = re.compile(r"[-+−]?[.,]?[0-9]")
# `simulate` prints a long reward to four decimals, and its episodes may be given back.
PRINTED_ROUNDING = 5.1e-5


class Step(NamedTuple):
    pair: int
    next_state: int
    reward: Number
    policy_probability: Number  # of the action; 1 where the actions are taken as given
    transition_probability: Number  # of the next state and the reward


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


def follow(
    model: Model, policy: Policy | None, text: str, read_number: Callable[[str], Fraction]
) -> GivenEpisode:
    """`text` is state, action, reward, state and so on. Rewards may be left out."""
    words = [word.rstrip(",").strip('"') for word in WORD.findall(text)]
    words = [word for word in words if word and word not in ARROWS]
    if len(words) < 2:
        raise InputError(
            "an episode needs a state, an action and the next state", 'for example, "A go 10 B"'
        )

    # Where states are named by numbers, only the model can tell a reward from a state.
    reader = _Reader(model, policy, read_number)
    guesses: dict[str, Callable[[str], bool]] = {
        "some rewards": reader.can_only_be_a_reward,
        "every reward": lambda _: True,
        "no rewards": lambda _: False,
    }
    readings, faults = [], {}
    for guess, is_reward in guesses.items():
        try:
            steps = reader.read(words, is_reward)
        except InputError as error:
            faults[guess] = error
        else:
            if steps not in readings:
                readings.append(steps)
    if not readings:
        needs_every_reward = len(words) % 3 == 1 and len(words) % 2 == 0
        raise faults["every reward" if needs_every_reward else "some rewards"]
    if len(readings) > 1:
        raise InputError(
            "this episode reads both with rewards and without",
            "give every reward, with its sign, as in +1",
        )
    return GivenEpisode(model, policy, readings[0])


class _Reader:
    def __init__(
        self, model: Model, policy: Policy | None, read_number: Callable[[str], Fraction]
    ) -> None:
        self.model, self.policy, self.read_number = model, policy, read_number
        self._listed: dict[int, OutcomeTable] = {}

    def can_only_be_a_reward(self, word: str) -> bool:
        try:
            self.model.find_state(word)
        except InputError:
            return bool(STARTS_A_NUMBER.match(word))
        return False

    def read(self, words: list[str], is_reward: Callable[[str], bool]) -> list[Step]:
        model = self.model
        unread = words[::-1]
        state = model.find_state(unread.pop())
        steps: list[Step] = []
        while unread:
            if state == model.episode_end or len(steps) == model.horizon:
                raise InputError(
                    f"the episode is over after {len(steps)} steps, but {quote(unread[-1])} follows"
                )
            pair = model.find_pair(state, model.find_action(unread.pop()))
            reward = self.read_number(unread.pop()) if unread and is_reward(unread[-1]) else None
            name = unread.pop() if unread else END_NAME
            state = model.episode_end if name == END_NAME else model.find_state(name)
            reward, chance = self._outcome(pair, state, reward)
            steps.append(Step(pair, state, reward, self._choosing(pair, len(steps)), chance))
            if state not in self._outcomes(pair).successor:  # it landed there, and ended
                state = model.episode_end
        return steps

    def _choosing(self, pair: int, time: int) -> Number:
        if self.policy is None:
            return self.model.number(1)
        now = self.policy.at(time)
        return self.model.number(now.weights(self.model.exact)[now.pairs == pair].sum())

    def _move(self, pair: int) -> str:
        model = self.model
        return f"{model.action_name(pair)} from {model.states[model.pair_state[pair]]}"

    def _outcomes(self, pair: int) -> OutcomeTable:
        if pair not in self._listed:
            table, has_means = list_outcomes(self.model, np.array([pair]))
            if has_means:
                raise TooLarge(f"{self._move(pair)} has too many different rewards to list")
            self._listed[pair] = table
        return self._listed[pair]

    def _outcome(self, pair: int, state: int, typed: Fraction | None) -> tuple[Number, Number]:
        """The reward that is meant, and the chance of it together with this next state."""
        model, outcomes = self.model, self._outcomes(pair)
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
        return fitting[0], chance_of[fitting[0]]


def _rewards_meant(possible: list[Number], typed: Fraction) -> list[Number]:
    for allowance in (0, 1e-9 * abs(typed), min(PRINTED_ROUNDING, 1e-3 * abs(typed))):
        close = [paid for paid in possible if abs(paid - typed) <= allowance]
        if close:
            return close
    return []
