"""A policy's Bellman equations, U = R + gamma P U, solved with a symbol in them."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from sympy import ZZ
from sympy.polys.matrices import DomainMatrix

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
    whole = DomainMatrix(equations, (len(states), len(states) + 1), WHOLE_POLYNOMIALS).to_sparse()
    numerators, determinant = whole[:, :-1].solve_den(whole[:, -1:])
    values = [RATIOS(each.set_ring(RATIOS.ring)) for each in numerators.to_list_flat()]
    divisor = RATIOS(determinant.set_ring(RATIOS.ring))
    return {state: value / divisor for state, value in zip(states, values, strict=True)}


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
