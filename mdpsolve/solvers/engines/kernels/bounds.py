"""Advantages with their rounding, which the proofs are made of."""

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers

# fmt: off


def advantage(
    pair: int, here: float, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, reward_magnitude: Numbers, gamma: float, one_minus_gamma: float,
    values: Numbers,
) -> tuple[float, float]:
    """Q - U summed over differences, and its rounding. Also runs interpreted."""
    total = magnitude = 0.0
    for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
        term = probability[outcome] * (values[successor[outcome]] - here)
        total += term
        magnitude += abs(term)
    magnitude = reward_magnitude[pair] + gamma * magnitude + one_minus_gamma * abs(here)
    terms = first_outcome[pair + 1] - first_outcome[pair]
    rounding = (8.0 + terms) * EPSILON * magnitude
    return reward[pair] + gamma * total - one_minus_gamma * here, rounding


def advantages(
    low: int, high: int, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, reward_magnitude: Numbers, gamma: float,
    one_minus_gamma: float, values: Numbers, found: Numbers, rounding: Numbers,
) -> None:
    for state in range(np.uint32(low), np.uint32(high)):
        for pair in range(first_pair[state], first_pair[state + 1]):
            found[pair], rounding[pair] = advantage(
                pair, values[state], first_outcome, successor, probability, reward,
                reward_magnitude, gamma, one_minus_gamma, values,
            )


def raise_until_above(
    order: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, reward_magnitude: Numbers, gamma: float, one_minus_gamma: float,
    first_source: Ints, sources: Ints, extra: float, ceiling: float, values: Numbers,
    suspect: Bools,
) -> int:
    """Raise each suspect state that a pair gains on. Returns how many rose.

    It rises by `extra` more than it must, which saves many small steps later, but never by that
    above all its successors, or a plateau would creep up for ever. Also runs interpreted.
    """
    raised = 0
    for state in order:
        if not suspect[state]:
            continue
        suspect[state] = False
        here = needed = values[state]
        for pair in range(first_pair[state], first_pair[state + 1]):
            found, rounding = advantage(
                pair, here, first_outcome, successor, probability, reward, reward_magnitude,
                gamma, one_minus_gamma, values,
            )
            if found + rounding <= 0:
                continue
            leaving, highest = one_minus_gamma, ceiling if reward[pair] > 0 else -np.inf
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                if successor[outcome] != state:
                    leaving += gamma * probability[outcome]
                    highest = max(highest, values[successor[outcome]])
            enough = here + (found + rounding) / leaving if leaving > 0 else np.inf
            if enough == here:
                enough = np.nextafter(here, np.inf)
            needed = max(needed, enough, min(enough + extra, highest))
        if needed > here:
            values[state], suspect[state], raised = needed, True, raised + 1
            for entry in range(first_source[state], first_source[state + 1]):
                suspect[sources[entry]] = True
    return raised


HELPERS = (advantage,)
