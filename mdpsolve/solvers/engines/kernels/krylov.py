"""BiCGSTAB (van der Vorst, 1992) on I - gamma P, preconditioned by an incomplete LU.

Each row is divided by its pivot, which gives (I - L) + (I - U) + excess, with L below the diagonal
and U above. One list of entries holds both: L from its start, and U from its end. So each is in the
order in which substitution reads it, and no loop has a length that the processor must guess.
"""

from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.solvers.engines.kernels.lanes import prefetch
from mdpsolve.solvers.engines.kernels.sums import LONG_ROW

SUMS_IN_ANY_ORDER = True
# Long rows are padded to a multiple of this, and their entries added up that many at a time.
BUNDLE = 4
# The rows of `work` that hold the factors' diagonal parts. The rest are for the solver's vectors.
INVERSE_PIVOTS, EXCESS, FIRST_VECTOR, WORK_ROWS = 0, 1, 2, 10

# fmt: off


def count_entries(choice: Ints, first_outcome: Ints) -> int:
    entries = 0
    for pair in choice:
        if pair >= 0:
            entries += first_outcome[pair + 1] - first_outcome[pair]
    return entries


def tag(bits: Ints, last_bits: int, tagged: Ints) -> None:
    """Integers that fall as the floats with these bits rise, and end in their own index."""
    for index in range(len(bits)):
        # The bits of floats rise with them, but for the negative ones.
        rising = bits[index] ^ ((bits[index] >> 63) & 0x7FFFFFFFFFFFFFFF)
        tagged[index] = ~rising & ~last_bits | index


def factor(
    order: Ints, choice: Ints, first_outcome: Ints, successor: Ints, probability: Numbers,
    gamma: float, one_minus_gamma: float, relaxation: float, bundled: bool, position: Ints,
    rows: Ints, columns: Ints, entries: Numbers, work: Numbers,
) -> tuple[int, int, bool]:
    """Returns where L ends and where U begins, and whether the chain may end.

    `relaxation` is the share of the dropped fill that moves to the diagonal. That nearly keeps the
    row sums, and so deals with the smooth errors of chains that diffuse.
    """
    count, one, may_end = len(order), np.uint64(1), False
    inverse_pivots, diagonals = work[INVERSE_PIVOTS], work[EXCESS]
    for row in range(count):
        position[order[row]] = row if choice[order[row]] >= 0 else count
    position[count] = count
    below, above = np.uint64(0), np.uint64(len(entries) - 1)
    for row in range(np.uint32(count)):
        if row + 16 < count:
            prefetch(choice, order[row + 16])
            prefetch(first_outcome, choice[order[row + 10]])
            soon = first_outcome[choice[order[row + 5]]]
            prefetch(successor, soon)
            prefetch(probability, soon)
            prefetch(probability, soon + 7)
        pair = choice[order[row]]
        if pair < 0:
            diagonals[row], may_end = 1.0, True
            continue
        outcome, stop = np.uint64(first_outcome[pair]), first_outcome[pair + 1]
        leaving = 0.0
        while outcome < stop:
            column, chance = position[successor[outcome]], gamma * probability[outcome]
            # An entry that belongs to neither triangle is written too, and then overwritten.
            free = below if column < row else above
            rows[free], columns[free], entries[free] = row, column, chance
            below += np.uint64(column < row)
            above -= np.uint64((column > row) & (column < count))
            leaving += chance * (column != row)
            may_end |= column == count
            outcome += one
        diagonals[row] = one_minus_gamma + leaving
        if bundled:
            for spare in range(np.uint64(BUNDLE - 1)):
                rows[below + spare], columns[below + spare], entries[below + spare] = row, row, 0.0
                rows[above - spare], columns[above - spare], entries[above - spare] = row, row, 0.0
            below = (below + np.uint64(BUNDLE - 1)) & ~np.uint64(BUNDLE - 1)
            above = ((above + one) & ~np.uint64(BUNDLE - 1)) - one
    lower_end, upper_start = np.int64(below), np.int64(above + one)

    if relaxation:
        upper_sums, to_next = work[FIRST_VECTOR], work[FIRST_VECTOR + 1]
        upper_sums[:], to_next[:], entry = 0.0, 0.0, np.uint64(0)
        for slot in range(above + one, np.uint64(len(entries))):
            upper_sums[rows[slot]] += entries[slot]
            to_next[rows[slot]] += entries[slot] * (columns[slot] == rows[slot] + 1)
        inverse_pivots[:] = 0.0
        for row in range(np.uint32(count)):
            pivot = diagonals[row]
            while entry < below and rows[entry] == row:
                column = columns[entry]
                # Between neighbours in the order, the fill that comes straight back is exact.
                returning = to_next[column] * (column + 1 == row)
                fill = returning + relaxation * (upper_sums[column] - returning)
                pivot -= entries[entry] * fill * inverse_pivots[column]
                entry += one
            inverse_pivots[row] = 1.0 / pivot
    else:
        for row in range(np.uint32(count)):
            inverse_pivots[row] = 1.0 / diagonals[row]
    for row in range(np.uint32(count)):
        diagonals[row] = diagonals[row] * inverse_pivots[row] - 2.0  # now the excess
    for slot in range(below):
        entries[slot] *= inverse_pivots[rows[slot]]
    for slot in range(above + one, np.uint64(len(entries))):
        entries[slot] *= inverse_pivots[rows[slot]]
    return int(lower_end), int(upper_start), may_end


def bundle_sum(at: Any, columns: Ints, entries: Numbers, x: Numbers) -> Any:
    second, third, fourth = at + np.uint64(1), at + np.uint64(2), at + np.uint64(3)
    first_half = entries[at] * x[columns[at]] + entries[second] * x[columns[second]]
    return first_half + (entries[third] * x[columns[third]] + entries[fourth] * x[columns[fourth]])


def substitute(triangle: Any, bundled: bool, x: Numbers) -> None:
    """x = (I - triangle)^-1 x."""
    rows, columns, entries = triangle
    at, stop = np.uint64(0), np.uint64(len(entries))
    while bundled and stop >= LONG_ROW * len(x) and at < stop:
        row, total = rows[at], 0.0
        while at < stop and rows[at] == row:
            total, at = total + bundle_sum(at, columns, entries, x), at + np.uint64(BUNDLE)
        x[row] += total
    while bundled and at < stop:
        x[rows[at]] += bundle_sum(at, columns, entries, x)
        at += np.uint64(BUNDLE)
    for slot in range(at, stop):
        x[rows[slot]] += entries[slot] * x[columns[slot]]


def product(
    lower: Any, upper: Any, bundled: bool, excess: Numbers, x: Numbers, behind: Numbers,
    level: Numbers, out: Numbers, other: Numbers,
) -> tuple[float, float, float]:
    """out = (I - L)^-1 A (I - U)^-1 x, at the cost of the two substitutions alone (Eisenstat).

    `behind` comes as a copy of x. If there is a `level`, the multiple of it that makes out sum to 0
    is taken out. Returns that multiple, out.other and out.out.
    """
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
    order: Ints, rows: Ints, columns: Ints, entries: Numbers, lower_end: int, upper_start: int,
    bundled: bool, work: Numbers, row_sum: float, right_side: Numbers, reduction: float,
    judged_after: int, least_progress: float, most_steps: int, answer: Numbers,
) -> tuple[float, int]:
    """Returns the factor by which the residual fell, and the number of products.

    It gives up if that factor is above `least_progress` after `judged_after` of them. Where every
    row of A has the same `row_sum`, a constant is the slowest part of the answer, and is found
    apart from the rest (deflation). Elsewhere `row_sum` is 0.
    """
    lower = (rows[:lower_end], columns[:lower_end], entries[:lower_end])
    upper = (rows[upper_start:], columns[upper_start:], entries[upper_start:])
    inverse_pivots, excess, count = work[INVERSE_PIVOTS], work[EXCESS], len(order)
    vectors = work[FIRST_VECTOR:]
    residual, solution, shadow, direction = vectors[0], vectors[1], vectors[2], vectors[3]
    first, second, behind = vectors[4], vectors[5], vectors[6]
    level = vectors[7][: count if row_sum else 0]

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
    enough, steps = max(reduction**2 * first_length, 1e-30 * count), 0
    while length > enough and steps < most_steps:
        if steps >= judged_after and shortest > least_progress**2 * first_length:
            break
        taken, overlap, _ = product(
            lower, upper, bundled, excess, direction, behind, level, first, shadow
        )
        step, length, steps = alignment / overlap, 0.0, steps + 1
        constant -= step * taken
        for row in range(count):
            solution[row] += step * direction[row]
            residual[row] = behind[row] = value = residual[row] - step * first[row]
            length += value * value
        if not length > enough:
            break
        taken, overlap, norm = product(
            lower, upper, bundled, excess, residual, behind, level, second, residual
        )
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


HELPERS = (bundle_sum,)
SUBROUTINES = (substitute, product)
