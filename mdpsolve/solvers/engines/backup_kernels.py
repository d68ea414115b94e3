"""Bellman backups as plain loops, for numba to compile. `values` has a last 0 for the end."""

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers

# fmt: off


def expect(
    low: int, high: int, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, values: Numbers, expected: Numbers,
) -> None:
    for pair in range(first_pair[low], first_pair[high]):
        total = 0.0
        for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
            total += probability[outcome] * values[successor[outcome]]
        expected[pair] = total


def greedy(
    low: int, high: int, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, gamma: float, values: Numbers, best: Numbers,
    choice: Ints,
) -> None:
    for state in range(low, high):
        top, winner = -np.inf, np.int64(-1)
        for pair in range(first_pair[state], first_pair[state + 1]):
            total = 0.0
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                total += probability[outcome] * values[successor[outcome]]
            q = reward[pair] + gamma * total
            if q > top:
                top, winner = q, np.int64(pair)
        best[state] = top if winner >= 0 else 0.0
        choice[state] = winner


def advantages(
    low: int, high: int, first_pair: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, reward: Numbers, reward_magnitude: Numbers, gamma: float, leak: float,
    values: Numbers, gain: Numbers, rounding: Numbers,
) -> None:
    for state in range(low, high):
        here = values[state]
        for pair in range(first_pair[state], first_pair[state + 1]):
            total = size = 0.0
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                term = probability[outcome] * (values[successor[outcome]] - here)
                total += term
                size += abs(term)
            gain[pair] = reward[pair] + gamma * total - leak * here
            terms = first_outcome[pair + 1] - first_outcome[pair]
            size = reward_magnitude[pair] + gamma * size + leak * abs(here)
            rounding[pair] = (8.0 + terms) * EPSILON * size


def first_best(
    low: int, high: int, first_pair: Ints, score: Numbers, slack: Numbers, choice: Ints
) -> None:
    for state in range(low, high):
        top = -np.inf
        for pair in range(first_pair[state], first_pair[state + 1]):
            top = max(top, score[pair])
        choice[state] = -1
        for pair in range(first_pair[state], first_pair[state + 1]):
            if score[pair] >= top - slack[state]:
                choice[state] = pair
                break


def sweep_in_place(
    order: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, gamma: float, values: Numbers,
) -> None:
    """Also runs interpreted, on floats or fractions."""
    for state in order:
        top = -np.inf
        for pair in range(first_pair[state], first_pair[state + 1]):
            total = gamma * 0
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                total += probability[outcome] * values[successor[outcome]]
            q = reward[pair] + gamma * total
            if q > top:
                top = q
        if first_pair[state] < first_pair[state + 1]:
            values[state] = top


def raise_in_place(
    order: Ints, first_pair: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    reward: Numbers, gamma: float, leak: float, margin: float, values: Numbers, choice: Ints,
) -> None:
    """Take each action that raises its state's value, with loops to itself solved.

    Also runs interpreted.
    """
    for state in order:
        for pair in range(first_pair[state], first_pair[state + 1]):
            total, leaving = reward[pair], leak
            for outcome in range(first_outcome[pair], first_outcome[pair + 1]):
                if successor[outcome] != state:
                    total += gamma * probability[outcome] * values[successor[outcome]]
                    leaving += gamma * probability[outcome]
            if leaving > 0 and total / leaving > values[state] + margin:
                values[state], choice[state] = total / leaving, pair
