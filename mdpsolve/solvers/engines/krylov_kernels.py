"""The loops of preconditioned BiCGSTAB, for numba to compile.

Each row of I - gamma P is divided by its pivot, which gives (I - L) + (I - U) + excess, with L
below the diagonal and U above. The entry next to the diagonal is kept apart as `near`, so that the
value just computed stays in a register.
"""

import numpy as np

from mdpsolve.arrays import Ints, Numbers

# The share of the dropped fill that is moved to the diagonal. All of it could make a pivot 0.
RELAXATION = 0.98

# fmt: off


def factor(
    choice: Ints, first_outcome: Ints, successor: Ints, probability: Numbers, gamma: float,
    leak: float, lower_near: Numbers, lower_offsets: Ints, lower_columns: Ints, lower: Numbers,
    upper_near: Numbers, upper_offsets: Ints, upper_columns: Ints, upper: Numbers,
    inverse_pivots: Numbers, excess: Numbers,
) -> None:
    count, below, above = len(choice), 0, 0
    upper_sums = np.zeros(count)
    for row in range(count):
        pair = choice[row]
        diagonal, fill = leak if pair >= 0 else 1.0, 0.0
        for outcome in range(first_outcome[pair], first_outcome[pair + 1] if pair >= 0 else 0):
            column, chance = successor[outcome], gamma * probability[outcome]
            diagonal += chance * (column != row)
            if column >= count or column == row or choice[column] < 0:
                continue
            if column < row:
                fill += chance * upper_sums[column]
            else:
                upper_sums[row] += chance
            if column == row - 1:
                lower_near[row] += chance
            elif column == row + 1:
                upper_near[row] += chance
            elif column < row:
                lower_columns[below], lower[below] = column, chance
                below += 1
            else:
                upper_columns[above], upper[above] = column, chance
                above += 1
        inverse_pivots[row] = scale = 1.0 / (diagonal - RELAXATION * fill)
        excess[row] = diagonal * scale - 2.0
        lower_offsets[row + 1], upper_offsets[row + 1] = below, above
        upper_sums[row] *= scale
        lower_near[row] *= scale
        upper_near[row] *= scale
        for entry in range(lower_offsets[row], below):
            lower[entry] *= scale
        for entry in range(upper_offsets[row], above):
            upper[entry] *= scale


def backward(
    near: Numbers, offsets: Ints, columns: Ints, upper: Numbers, vector: Numbers, out: Numbers
) -> None:
    """out = (I - U)^-1 vector."""
    last, row = 0.0, np.uint64(len(vector))
    while row:
        row -= np.uint64(1)
        total, entry = vector[row], np.uint64(offsets[row])
        while entry < offsets[row + np.uint64(1)]:
            total += upper[entry] * out[columns[entry]]
            entry += np.uint64(1)
        out[row] = last = total + near[row] * last


def forward(
    near: Numbers, offsets: Ints, columns: Ints, lower: Numbers, excess: Numbers, vector: Numbers,
    behind: Numbers, scratch: Numbers, out: Numbers, other: Numbers,
) -> tuple[float, float]:
    """out = behind + (I - L)^-1 (vector + excess behind). Returns out.other and out.out."""
    last = overlap = length = 0.0
    for row in range(len(vector)):
        total, entry = vector[row] + excess[row] * behind[row], np.uint64(offsets[row])
        while entry < offsets[row + 1]:
            total += lower[entry] * scratch[columns[entry]]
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
    size = alignment = 0.0
    for row in range(len(solution)):
        solution[row] += step * direction[row]
        residual[row] = value = residual[row] - step * product[row]
        size += value * value
        alignment += value * shadow[row]
    return size, alignment


def turn(
    keep: float, smoothing: float, residual: Numbers, product: Numbers, direction: Numbers
) -> None:
    for row in range(len(direction)):
        direction[row] = residual[row] + keep * (direction[row] - smoothing * product[row])
