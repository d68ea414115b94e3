"""The probability and the return of one given episode, from its first state."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from mdpsolve.arrays import Number
from mdpsolve.errors import InputError, listing, quote
from mdpsolve.model.model import END_NAME, Model
from mdpsolve.model.policy import Policy


class Step(NamedTuple):
    pair: int
    next: int
    reward: Number
    choosing: Number  # the policy's chance of the action
    happening: Number  # the model's chance of the next state and the reward


class Told(NamedTuple):
    model: Model
    policy: Policy
    steps: list[Step]

    @property
    def probability(self) -> Number:
        return math.prod(step.choosing * step.happening for step in self.steps)

    @property
    def total(self) -> Number:
        total: Number = sum(
            self.model.discount**t * step.reward for t, step in enumerate(self.steps)
        )
        return total


def follow(model: Model, policy: Policy, text: str, read_number: Callable[[str], Fraction]) -> Told:
    """`text` is state, action, reward, state and so on. Rewards may be left out."""
    typed = re.findall(r'"[^"]*"|\([^()]*\)|[^\s;]+', text)
    words = [bare for word in typed if (bare := word.rstrip(",").strip('"')) not in ("", "->", "→")]
    if len(words) < 2:
        raise InputError(
            "an episode needs a state, an action and the next state", 'for example, "A go 10 B"'
        )

    def is_reward(word: str) -> bool:
        try:
            model.find_state(word)
        except InputError:
            return bool(re.match(r"[-+−]?[.,]?[0-9]", word))
        return False

    # Where states are named by numbers, only the model can tell a reward from a state.
    readings, faults = [], []
    for has_reward in (is_reward, lambda _: True, lambda _: False):
        try:
            steps = _read(model, policy, words, has_reward, read_number)
        except InputError as error:
            faults.append(error)
        else:
            readings += [steps] * (steps not in readings)
    if not readings:
        raise faults[1] if len(words) % 3 == 1 and len(words) % 2 == 0 else faults[0]
    if len(readings) > 1:
        raise InputError(
            "this episode reads both with rewards and without",
            "give every reward, with its sign, as in +1",
        )
    return Told(model, policy, readings[0])


def _read(
    model: Model,
    policy: Policy,
    words: list[str],
    has_reward: Callable[[str], bool],
    read_number: Callable[[str], Fraction],
) -> list[Step]:
    state, rest = model.find_state(words[0]), words[:0:-1]
    steps: list[Step] = []
    while rest:
        if state == model.state_count or len(steps) == model.horizon:
            raise InputError(
                f"the episode is over after {len(steps)} steps, but {quote(rest[-1])} follows"
            )
        pair = model.find_pair(state, model.find_action(rest.pop()))
        reward = read_number(rest.pop()) if rest and has_reward(rest[-1]) else None
        name = rest.pop() if rest else END_NAME
        state = model.state_count if name == END_NAME else model.find_state(name)
        steps.append(_step(model, policy.at(len(steps)), pair, state, reward))
        if all(model.successor[outcome] != state for outcome in model.outcomes(pair)):
            state = model.state_count
    return steps


def _step(model: Model, policy: Policy, pair: int, state: int, reward: Fraction | None) -> Step:
    move = f"{model.action_name(pair)} from {model.states[model.pair_state[pair]]}"
    chances: dict[Number, Number] = {}
    for outcome in model.outcomes(pair):
        if state in (model.successor[outcome], model.landing[outcome]):
            paid = model.reward_of(pair, outcome)
            chances[paid] = chances.get(paid, 0) + model.probability[outcome]
    if not chances:
        targets = listing(
            list(
                dict.fromkeys(model.successor_name(model.landing[o]) for o in model.outcomes(pair))
            )
        )
        cause = (
            "needs a next state"
            if state == model.state_count
            else f"never leads to {model.states[state]}"
        )
        raise InputError(f"this episode is impossible: {move} {cause}", f"it leads to {targets}")
    fitting = [
        paid for paid in chances if reward is None or math.isclose(paid, reward, rel_tol=1e-9)
    ]
    if len(fitting) != 1:
        possible = " or ".join(f"{float(paid):.10g}" for paid in chances)
        advice = "give the reward" if reward is None else f"it never pays {float(reward):g}"
        raise InputError(f"{move} to {model.successor_name(state)} pays {possible}", advice)
    choosing = policy.weights(model.exact)[policy.pairs == pair].sum()
    return Step(pair, state, fitting[0], model.number(choosing), chances[fitting[0]])
