"""BiCGSTAB (van der Vorst, 1992) on I - gamma P, preconditioned by an incomplete LU.

Each row is divided by its pivot, which gives (I - L) + (I - U) + excess, with L below the diagonal
and U above. One list of entries holds both: L from its start, and U from its end. So each is in the
order in which substitution reads it, and no loop has a length that the processor must guess.
"""

from typing import Any, NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.solvers.kernels.structures import Matrix, System

SUMS_IN_ANY_ORDER = True
# Long rows are padded to a multiple of this, and their entries added up that many at a time.
BUNDLE = 4
FETCHED_AT_ONCE = 32
VECTORS = 8  # that the solver needs room for

ONE, TWO, THREE = np.uint64(1), np.uint64(2), np.uint64(3)


class Entries(NamedTuple):
    rows: Ints
    columns: Ints
    values: Numbers


class Factors(NamedTuple):
    order: Ints  # of the states, in which the rows and columns are numbered
    entries: Entries
    bundled: bool
    inverse_pivots: Numbers
    excess: Numbers
    vectors: Numbers  # room to work in


class Shape(NamedTuple):
    """What factoring found."""

    lower_end: int
    upper_start: int
    # The sum that all the rows of the matrix have, or 0 if the chain may end. A constant is then
    # the slowest part of the answer, and is found apart from the rest (deflation).
    row_sum: float


class Aim(NamedTuple):
    reduction: float  # of the residual
    least_progress: float  # the solve is given up if the residual has not fallen by this
    judged_after: int  # so many products
    most_steps: int


def count_entries(system: System) -> int:
    entries = 0
    for row in system.row:
        if row >= 0:
            entries += system.rows.first_outcome[row + 1] - system.rows.first_outcome[row]
    return entries


def fetch(rows: Matrix, firsts: Any, stops: Any) -> float:
    """Bring some rows into the cache. These reads do not wait for each other, as later ones would.

    It returns their sum, which is never negative, since unused reads would be compiled away.
    """
    total = 0.0
    for row in range(len(firsts)):
        first, last = np.uint64(firsts[row]), np.uint64(max(stops[row], 1) - 1)
        total += rows.probability[first] + rows.probability[(first + last) >> ONE]
        total += rows.probability[last] + rows.successor[first] + rows.successor[last]
    return total


def factor(system: System, relaxation: float, factors: Factors) -> tuple[int, int, float]:
    """Fill in the factors, and return their `Shape`.

    `relaxation` is the share of the dropped fill that moves to the diagonal. That nearly keeps the
    row sums, and so deals with the smooth errors of chains that diffuse (Gustafsson, 1978).
    """
    order, (rows, columns, values), bundled, inverse_pivots, diagonals, vectors = factors
    first_outcome, successor, probability = system.rows
    count, may_end = len(order), False
    # Reading the states' rows in a pass of its own lets the processor fetch many at once.
    position, firsts, stops = (
        np.empty(count + 1, np.uint32),
        np.empty(count, np.uint32),
        np.empty(count, np.uint32),
    )
    for row in range(count):
        own = system.row[order[row]]
        position[order[row]] = row if own >= 0 else count
        firsts[row], stops[row] = first_outcome[max(own, 0)], first_outcome[own + 1]
    position[count] = count
    below, above = np.uint64(0), np.uint64(len(values) - 1)
    for row in range(np.uint32(count)):
        if row % FETCHED_AT_ONCE == 0:
            may_end |= fetch(system.rows, firsts[row:][:FETCHED_AT_ONCE], stops[row:]) < 0
        outcome, stop, leaving = np.uint64(firsts[row]), stops[row], 0.0
        if outcome == stop:
            diagonals[row], may_end = 1.0, True
            continue
        while outcome < stop:
            column, chance = position[successor[outcome]], system.gamma * probability[outcome]
            # An entry that belongs to neither triangle is written too, and then overwritten.
            free = below if column < row else above
            rows[free], columns[free], values[free] = row, column, chance
            below += np.uint64(column < row)
            above -= np.uint64((column > row) & (column < count))
            leaving += chance * (column != row)
            may_end |= column == count
            outcome += ONE
        diagonals[row] = system.row_sum + leaving
        if bundled:
            for spare in range(THREE):
                rows[below + spare], columns[below + spare], values[below + spare] = row, row, 0.0
                rows[above - spare], columns[above - spare], values[above - spare] = row, row, 0.0
            below, above = (below + THREE) & ~THREE, ((above + ONE) & ~THREE) - ONE

    if relaxation:
        upper_sums, to_next = vectors[0], vectors[1]
        upper_sums[:], to_next[:], entry = 0.0, 0.0, np.uint64(0)
        for slot in range(above + ONE, np.uint64(len(values))):
            upper_sums[rows[slot]] += values[slot]
            to_next[rows[slot]] += values[slot] * (columns[slot] == rows[slot] + 1)
        inverse_pivots[:] = 0.0
        for row in range(np.uint32(count)):
            pivot = diagonals[row]
            while entry < below and rows[entry] == row:
                column = columns[entry]
                # Between neighbours in the order, the fill that comes straight back is exact.
                returning = to_next[column] * (column + 1 == row)
                fill = returning + relaxation * (upper_sums[column] - returning)
                pivot -= values[entry] * fill * inverse_pivots[column]
                entry += ONE
            inverse_pivots[row] = 1.0 / pivot
    else:
        for row in range(np.uint32(count)):
            inverse_pivots[row] = 1.0 / diagonals[row]

    for row in range(np.uint32(count)):
        diagonals[row] = diagonals[row] * inverse_pivots[row] - 2.0  # now the excess
    for slot in range(below):
        values[slot] *= inverse_pivots[rows[slot]]
    for slot in range(above + ONE, np.uint64(len(values))):
        values[slot] *= inverse_pivots[rows[slot]]
    return int(np.int64(below)), int(np.int64(above + ONE)), 0.0 if may_end else system.row_sum


def substitute(triangle: Entries, bundled: bool, x: Numbers) -> None:
    """x = (I - triangle)^-1 x."""
    rows, columns, values = triangle
    at, stop = np.uint64(0), np.uint64(len(values))
    while bundled and at < stop:
        total = values[at] * x[columns[at]] + values[at + ONE] * x[columns[at + ONE]]
        total += (
            values[at + TWO] * x[columns[at + TWO]] + values[at + THREE] * x[columns[at + THREE]]
        )
        x[rows[at]] += total
        at += np.uint64(BUNDLE)
    for slot in range(at, stop):
        x[rows[slot]] += values[slot] * x[columns[slot]]


class Operator(NamedTuple):
    lower: Entries
    upper: Entries
    bundled: bool
    excess: Numbers
    behind: Numbers  # a copy of the vector to be multiplied, which the product spoils
    level: Numbers  # the direction that is deflated, or empty


def product(operator: Operator, x: Numbers, out: Numbers, other: Numbers) -> tuple[Any, Any, Any]:
    """out = (I - L)^-1 A (I - U)^-1 x, at the cost of the two substitutions alone (Eisenstat).

    The multiple of the level that makes `out` sum to 0 is taken out. Returns that multiple,
    out.other and out.out.
    """
    lower, upper, bundled, excess, behind, level = operator
    substitute(upper, bundled, behind)
    for row in range(len(x)):
        out[row] = x[row] + excess[row] * behind[row]
    substitute(lower, bundled, out)
    taken = overlap = length = 0.0
    for row in range(len(level)):
        taken += out[row] + behind[row]
    for row in range(len(x)):
        out[row] = value = out[row] + behind[row] - (taken * level[row] if len(level) else 0.0)
        overlap += value * other[row]
        length += value * value
    return taken, overlap, length


def solve(
    factors: Factors, shape: Shape, right_side: Numbers, aim: Aim, answer: Numbers
) -> tuple[float, int]:
    """Returns the factor by which the residual fell, and the number of products."""
    order, (rows, columns, values), bundled, inverse_pivots, excess, vectors = factors
    (lower_end, upper_start, row_sum), count = shape, len(order)
    lower = Entries(rows[:lower_end], columns[:lower_end], values[:lower_end])
    upper = Entries(rows[upper_start:], columns[upper_start:], values[upper_start:])
    residual, solution, shadow, direction = vectors[0], vectors[1], vectors[2], vectors[3]
    first, second, behind = vectors[4], vectors[5], vectors[6]
    level = vectors[7][: count if row_sum else 0]
    operator = Operator(lower, upper, bundled, excess, behind, level)

    scale = 0.0  # tiny right sides would underflow when squared
    for row in range(count):
        residual[row] = value = right_side[order[row]]
        scale += abs(value)
    scale = max(scale / count, 1e-300)
    for row in range(count):
        residual[row] *= inverse_pivots[row] * (1 / scale)
    substitute(lower, bundled, residual)
    constant = level_sum = 0.0
    if row_sum:
        for row in range(count):
            level[row] = inverse_pivots[row]
        substitute(lower, bundled, level)
        for row in range(count):
            level_sum, constant = level_sum + level[row], constant + residual[row]
        for row in range(count):
            level[row] *= 1 / level_sum
            residual[row] -= constant * level[row]
    first_length = 0.0
    for row in range(count):
        solution[row] = 0.0
        shadow[row] = direction[row] = behind[row] = residual[row]
        first_length += residual[row] * residual[row]

    alignment = length = shortest = first_length
    enough, steps = max(aim.reduction**2 * first_length, 1e-30 * count), 0
    while length > enough and steps < aim.most_steps:
        if steps >= aim.judged_after and shortest > aim.least_progress**2 * first_length:
            break
        taken, overlap, _ = product(operator, direction, first, shadow)
        step, length, steps = alignment / overlap, 0.0, steps + 1
        constant -= step * taken
        for row in range(count):
            solution[row] += step * direction[row]
            residual[row] = behind[row] = value = residual[row] - step * first[row]
            length += value * value
        if not length > enough:
            break
        taken, overlap, norm = product(operator, residual, second, residual)
        smoothing, alignment_before, steps = overlap / norm, alignment, steps + 1
        constant -= smoothing * taken
        length = alignment = 0.0
        for row in range(count):
            solution[row] += smoothing * residual[row]
            residual[row] = value = residual[row] - smoothing * second[row]
            length += value * value
            alignment += value * shadow[row]
        keep, shortest = step / smoothing * alignment / alignment_before, min(shortest, length)
        for row in range(count):
            value = residual[row] + keep * (direction[row] - smoothing * first[row])
            direction[row] = behind[row] = value
    substitute(upper, bundled, solution)
    constant = constant / (level_sum * row_sum) if row_sum else 0.0
    for row in range(count):
        answer[order[row]] = (solution[row] + constant) * scale
    return (0.0 if length <= 1e-30 * count else np.sqrt(length / first_length)), steps


HELPERS = (fetch,)
SUBROUTINES = (substitute, product)
