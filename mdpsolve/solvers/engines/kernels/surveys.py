"""Single passes that collect facts about a process. Most have a twin in the numpy engine."""

from typing import Any

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers

# fmt: off


def longest_row(first_outcome: Ints) -> int:
    longest = np.uint32(0)
    for row in range(len(first_outcome) - 1):
        longest = max(longest, np.uint32(first_outcome[row + 1] - first_outcome[row]))
    return int(longest)


def ending_chance(
    pair: Any, first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers
) -> float:
    chance = 0.0
    for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
        target = successor[outcome]
        if target == len(first_pair) - 1 or first_pair[target] == first_pair[target + 1]:
            chance += probability[outcome]
    return chance


def ending_chances(
    pairs: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    chances: Numbers,
) -> None:
    for place in range(len(pairs)):
        chances[place] = ending_chance(
            pairs[place], first_pair, first_outcome, successor, probability
        )


def best_prizes(
    first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers, reward: Numbers,
    first_source: Ints, sources: Ints, usual_reward: float, seen: Bools, states: Ints,
    prizes: Numbers,
) -> int:
    """List the states next to an end, and the most that each is paid for ending, beyond the usual.

    Returns their number. Also runs interpreted.
    """
    count, found = len(first_pair) - 1, 0
    for end in range(count + 1):
        if end < count and first_pair[end] < first_pair[end + 1]:
            continue
        for entry in range(first_source[end], first_source[end + 1]):
            state, prize = sources[entry], -np.inf
            if seen[state]:
                continue
            for pair in range(first_pair[state], first_pair[state + 1]):
                chance = ending_chance(pair, first_pair, first_outcome, successor, probability)
                if chance:
                    prize = max(prize, (reward[pair] - usual_reward) / chance)
            seen[state], states[found], prizes[found] = True, state, prize
            found += 1
    return found


def steady_steps(
    sign: int, first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, gamma: float, one_minus_gamma: float,
) -> tuple[float, float, float]:
    """The fields of `SteadySteps` after its sign. It stops at the first chance of 0."""
    least, least_ending, exception = np.inf, 1.0, 0.0
    for pair in range(len(reward)):
        amount = sign * reward[pair]
        if amount > 0:
            least = amount if amount < least else least
            continue
        chance = ending_chance(pair, first_pair, first_outcome, successor, probability)
        ending = one_minus_gamma + gamma * chance
        if not ending:
            return least, 0.0, exception
        least_ending, exception = min(least_ending, ending), max(exception, -amount / ending)
    return least, least_ending, exception


def absorbing_states(
    first_pair: Ints, first_outcome: Ints, successor: Ints, reward: Numbers, found: Ints
) -> int:
    """List the states that only ever stay put, for nothing. Returns their number."""
    count = 0
    for state in range(len(first_pair) - 1):
        first, stop = first_pair[state], first_pair[state + 1]
        if first == stop or reward[first] or successor[first_outcome[first]] != state:
            continue
        absorbing = True
        for pair in range(first, stop):
            absorbing &= not reward[pair]
        for outcome in range(first_outcome[first], first_outcome[stop]):
            absorbing &= successor[outcome] == state
        found[count] = state
        count += absorbing
    return count


HELPERS = (ending_chance,)
