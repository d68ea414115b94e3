"""Advantages with their rounding, which the proofs are made of."""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers
from mdpsolve.solvers.kernels.structures import Links, Table


def advantage(table: Table, pair: int, here: float, values: Numbers) -> tuple[float, float]:
    """Q - U summed over differences, and its rounding. Also runs in Python."""
    first, stop = table.first_outcome[pair], table.first_outcome[pair + 1]
    successor, probability = table.successor, table.probability
    total = size = 0.0
    for outcome in range(first, stop):
        term = probability[outcome] * (values[successor[outcome]] - here)
        total += term
        size += abs(term)
    size = table.reward_magnitude[pair] + table.gamma * size + table.one_minus_gamma * abs(here)
    rounding = (8.0 + (stop - first)) * EPSILON * size
    return table.reward[pair] + table.gamma * total - table.one_minus_gamma * here, rounding


def advantages(
    low: int, high: int, table: Table, values: Numbers, found: Numbers, rounding: Numbers
) -> None:
    for state in range(np.uint32(low), np.uint32(high)):
        for pair in range(table.first_pair[state], table.first_pair[state + 1]):
            found[pair], rounding[pair] = advantage(table, pair, values[state], values)


class Raising(NamedTuple):
    values: Numbers
    suspect: Bools  # the states that a pair may gain on
    extra: float  # a state rises by this much more than it must, which saves many small steps later
    ceiling: float  # no total is higher


def raise_until_above(table: Table, order: Ints, sources: Links, raising: Raising) -> int:
    """Raise each suspect state that a pair gains on. Returns how many rose. Also runs in Python.

    The extra never takes a state above all its successors, or a plateau would creep up for ever.
    """
    values, suspect, extra, ceiling = raising
    raised = 0
    for state in order:
        if not suspect[state]:
            continue
        suspect[state] = False
        here = needed = values[state]
        for pair in range(table.first_pair[state], table.first_pair[state + 1]):
            found, rounding = advantage(table, pair, here, values)
            if found + rounding <= 0:
                continue
            leaving, highest = table.one_minus_gamma, ceiling if table.reward[pair] > 0 else -np.inf
            for outcome in range(table.first_outcome[pair], table.first_outcome[pair + 1]):
                if table.successor[outcome] != state:
                    leaving += table.gamma * table.probability[outcome]
                    highest = max(highest, values[table.successor[outcome]])
            enough = here + (found + rounding) / leaving if leaving > 0 else np.inf
            if enough == here:
                enough = np.nextafter(here, np.inf)
            needed = max(needed, enough, min(enough + extra, highest))
        if needed > here:
            values[state], suspect[state], raised = needed, True, raised + 1
            for entry in range(sources.offsets[state], sources.offsets[state + 1]):
                suspect[sources.items[entry]] = True
    return raised


HELPERS = (advantage,)
