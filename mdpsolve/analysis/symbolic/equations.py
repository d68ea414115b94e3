"""A policy's Bellman equations, U = R + gamma P U, solved with a symbol in them."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from sympy import ZZ

from mdpsolve import limits, progress
from mdpsolve.analysis.symbolic.problem import (
    INSTEAD,
    RATIOS,
    Ratio,
    SymbolicProblem,
    degree_of,
    require_degree,
)

WHOLE_POLYNOMIALS = ZZ[RATIOS.symbols]


class Row(NamedTuple):
    """What one state does under the policy."""

    reward: Ratio
    chances: dict[int, Ratio]  # by successor; none is 0


def rows_under(problem: SymbolicProblem, weights: Sequence[Ratio]) -> dict[int, Row]:
    """A row for each state that is not a terminal."""
    shape, rows = problem.shape, {}
    for state in range(shape.state_count):
        used = [pair for pair in shape.pairs(state) if weights[pair]]
        chances: dict[int, Ratio] = {}
        for pair in used:
            for outcome in shape.outcomes(pair):
                successor = int(shape.successor[outcome])
                chance = weights[pair] * problem.probability[outcome]
                chances[successor] = chances.get(successor, 0) + chance
        if used:
            reward = sum(weights[pair] * problem.reward[pair] for pair in used)
            rows[state] = Row(reward, {each: p for each, p in chances.items() if p})
    return rows


def swept(rows: dict[int, Row], gamma: Ratio, values: dict[int, Ratio]) -> dict[int, Ratio]:
    """One sweep. A state that has no entry in `values` is worth 0."""
    after = {}
    for state, row in rows.items():
        onward = sum(chance * values.get(each, 0) for each, chance in row.chances.items())
        after[state] = row.reward + gamma * onward
        require_degree(degree_of(after[state]))
    return after


def reachable(rows: dict[int, Row]) -> dict[int, set[int]]:
    """All that can follow each state, itself included (Warshall's algorithm)."""
    reach = {state: {state, *row.chances} for state, row in rows.items()}
    for middle in rows:
        for state in rows:
            if middle in reach[state]:
                reach[state] |= reach[middle]
    return reach


def recurrent_states(reach: dict[int, set[int]]) -> set[int]:
    """Those that are always returned to: whatever follows them leads back."""
    return {
        state
        for state, following in reach.items()
        if all(state in reach.get(each, ()) for each in following)
    }


def solved(rows: dict[int, Row], gamma: Ratio) -> dict[int, Ratio]:
    """The one solution, where the states that have no row are worth 0."""
    states = list(rows)
    if not states:
        return {}
    equations = []
    for state, row in rows.items():
        left = [int(each == state) - gamma * row.chances.get(each, 0) for each in states]
        equations.append(_without_fractions([*left, row.reward]))
    _require_readable(equations)
    progress.report("solving the equations")
    numerators, determinant = _eliminated(equations)
    divisor = RATIOS(determinant.set_ring(RATIOS.ring))
    values = (RATIOS(each.set_ring(RATIOS.ring)) / divisor for each in numerators)
    return dict(zip(states, values, strict=True))


def _eliminated(equations: list[list[Ratio]]) -> tuple[list[Ratio], Ratio]:
    """Each unknown's numerator, and their common denominator, by Bareiss's elimination.

    Every division is exact. No pivot is 0, since the chain is discounted or sure to end.
    """
    rows, count = [list(row) for row in equations], len(equations)
    previous = WHOLE_POLYNOMIALS.one
    for k, pivot_row in enumerate(rows):
        pivot = pivot_row[k]
        for row in rows[k + 1 :]:
            for column in range(k + 1, count + 1):
                row[column] = (pivot * row[column] - row[k] * pivot_row[column]).exquo(previous)
        previous = pivot
    numerators: list[Ratio] = []
    for k, row in reversed(list(enumerate(rows))):
        known = sum(each * x for each, x in zip(row[k + 1 : count], numerators, strict=True))
        numerators.insert(0, (previous * row[count] - known).exquo(row[k]))
    return numerators, previous


def _require_readable(equations: list[list[Ratio]]) -> None:
    """By Cramer's rule, each equation adds its degree and its digits to those of every answer."""
    degree = sum(max(0, *(each.degree() for each in row[:-1])) for row in equations)
    require_degree(degree)
    digits = sum(math.log10(1 + max(each.max_norm() for each in row[:-1])) for row in equations)
    limits.require(
        len(equations) * degree * digits, limits.SYMBOLIC_DIGITS, "digits of closed forms", INSTEAD
    )


def _without_fractions(equation: list[Ratio]) -> list[Ratio]:
    """The same equation with polynomials of whole coefficients, which are far quicker."""
    common = reduce(lambda product, each: product.lcm(each.denom), equation, RATIOS.ring.one)
    polynomials = [each.numer * common.exquo(each.denom) for each in equation]
    scale = math.lcm(*(int(each.clear_denoms()[0]) for each in polynomials))
    return [(each * scale).set_ring(WHOLE_POLYNOMIALS.ring) for each in polynomials]
