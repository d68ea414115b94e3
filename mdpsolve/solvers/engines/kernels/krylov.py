"""BiCGSTAB (van der Vorst, 1992) on I - gamma P, preconditioned by an incomplete LU.

Each row is divided by its pivot, which gives (I - L) + (I - U) + excess, with L below the diagonal
and U above. The entry next to the diagonal is kept apart as `near`, so that the value just computed
stays in a register.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Array, Ints, Numbers

# Rows longer than this are not searched for the fill that falls on the diagonal.
SEARCHED_ENTRIES = 16

# fmt: off


class Triangle(NamedTuple):
    near: Numbers
    offsets: Array[np.uint32]
    columns: Array[np.uint32]
    entries: Numbers


def count_entries(choice: Ints, first_outcome: Ints) -> int:
    entries = 0
    for pair in choice:
        if pair >= 0:
            entries += first_outcome[pair + 1] - first_outcome[pair]
    return entries


def factor(
    order: Ints, position: Ints, choice: Ints, first_outcome: Ints, successor: Ints,
    probability: Numbers, gamma: float, one_minus_gamma: float, relaxation: float,
    lower: Triangle, upper: Triangle, inverse_pivots: Numbers, excess: Numbers,
) -> None:
    """`relaxation` is the share of the dropped fill that moves to the diagonal.

    That nearly keeps the row sums, and so deals with the smooth errors of chains that diffuse.
    """
    lower_near, lower_offsets, lower_columns, lower_entries = lower
    upper_near, upper_offsets, upper_columns, upper_entries = upper
    count, below, above = len(order), 0, 0
    upper_sums, furthest = np.empty(count), np.zeros(count, np.int64)
    lower_offsets[0] = upper_offsets[0] = 0
    for row in range(count):
        pair = choice[order[row]]
        diagonal = one_minus_gamma if pair >= 0 else 1.0
        fill = before = after = upper_sum = 0.0
        for outcome in range(first_outcome[pair], first_outcome[pair + 1] if pair >= 0 else 0):
            column, chance = position[successor[outcome]], gamma * probability[outcome]
            if column == row:
                continue
            diagonal += chance
            if column == count:
                continue
            if column > row:
                upper_sum += chance
                if column == row + 1:
                    after += chance
                else:
                    upper_columns[above], upper_entries[above] = column, chance
                    above, furthest[row] = above + 1, max(furthest[row], column)
                continue
            returning = 0.0
            if column == row - 1:
                before, returning = before + chance, upper_near[column]
            else:
                lower_columns[below], lower_entries[below] = column, chance
                below += 1
                short = upper_offsets[column + 1] - upper_offsets[column] <= SEARCHED_ENTRIES
                if short and furthest[column] >= row:
                    for entry in range(upper_offsets[column], upper_offsets[column + 1]):
                        returning += upper_entries[entry] * (upper_columns[entry] == row)
            fill += chance * (returning + relaxation * (upper_sums[column] - returning))
        inverse_pivots[row] = scale = 1.0 / (diagonal - fill)
        excess[row] = diagonal * scale - 2.0
        lower_offsets[row + 1], upper_offsets[row + 1] = below, above
        lower_near[row], upper_near[row] = before * scale, after * scale
        upper_sums[row] = upper_sum * scale
        for entry in range(lower_offsets[row], below):
            lower_entries[entry] *= scale
        for entry in range(upper_offsets[row], above):
            upper_entries[entry] *= scale


def backward(upper: Triangle, vector: Numbers, out: Numbers) -> None:
    """out = (I - U)^-1 vector."""
    near, offsets, columns, entries = upper
    last, row = 0.0, np.uint64(len(vector))
    while row:
        row -= np.uint64(1)
        total, entry = vector[row], np.uint64(offsets[row])
        while entry < offsets[row + np.uint64(1)]:
            total += entries[entry] * out[columns[entry]]
            entry += np.uint64(1)
        out[row] = last = total + near[row] * last


def forward(
    lower: Triangle, excess: Numbers, vector: Numbers, behind: Numbers, scratch: Numbers,
    out: Numbers, other: Numbers,
) -> tuple[float, float]:
    """out = behind + (I - L)^-1 (vector + excess behind). Returns out.other and out.out.

    After `backward`, that is Eisenstat's product, at the cost of the two substitutions alone.
    """
    near, offsets, columns, entries = lower
    last = overlap = length = 0.0
    for row in range(len(vector)):
        total, entry = vector[row] + excess[row] * behind[row], np.uint64(offsets[row])
        while entry < offsets[row + 1]:
            total += entries[entry] * scratch[columns[entry]]
            entry += np.uint64(1)
        scratch[row] = last = total + near[row] * last
        out[row] = value = last + behind[row]
        overlap += value * other[row]
        length += value * value
    return overlap, length


def advance(
    step: float, direction: Numbers, product: Numbers, solution: Numbers, residual: Numbers,
    shadow: Numbers,
) -> tuple[float, float]:
    """Take a step. Returns residual.residual and residual.shadow."""
    length = alignment = 0.0
    for row in range(len(solution)):
        solution[row] += step * direction[row]
        residual[row] = value = residual[row] - step * product[row]
        length += value * value
        alignment += value * shadow[row]
    return length, alignment


def solve(
    order: Ints, lower: Triangle, upper: Triangle, inverse_pivots: Numbers, excess: Numbers,
    right_side: Numbers, reduction: float, most_steps: int, work: Numbers, answer: Numbers,
) -> tuple[float, int]:
    """Returns the factor by which the residual fell, and the number of steps."""
    residual, solution, shadow, direction = work[0], work[1], work[2], work[3]
    product, second, behind, scratch = work[4], work[5], work[6], work[7]
    scale = 0.0  # tiny right sides would underflow when squared
    for value in right_side:
        scale = max(scale, abs(value))
    scale = scale if scale else 1.0
    for row in range(len(order)):
        product[row] = right_side[order[row]] * inverse_pivots[row] / scale
        solution[row] = 0.0
    first_length = forward(lower, excess, product, solution, scratch, residual, solution)[1]
    for row in range(len(order)):
        shadow[row] = direction[row] = residual[row]
    alignment = length = first_length
    enough, steps = reduction**2 * first_length, 0
    while length > enough and steps < most_steps:
        steps += 1
        backward(upper, direction, behind)
        step = alignment / forward(lower, excess, direction, behind, scratch, product, shadow)[0]
        length = advance(step, direction, product, solution, residual, shadow)[0]
        if not length > enough:
            break
        backward(upper, residual, behind)
        overlap, norm = forward(lower, excess, residual, behind, scratch, second, residual)
        smoothing, previous = overlap / norm, alignment
        length, alignment = advance(smoothing, residual, second, solution, residual, shadow)
        keep = step / smoothing * alignment / previous
        for row in range(len(order)):
            direction[row] = residual[row] + keep * (direction[row] - smoothing * product[row])
    backward(upper, solution, behind)
    for row in range(len(order)):
        answer[order[row]] = behind[row] * scale
    return (np.sqrt(length / first_length) if first_length else 0.0), steps


HELPERS = (backward, forward, advance)
