"""A policy's advantages as polynomials with whole coefficients, for small models.

With a common denominator D(t), the Bellman equations D U = b + W U have polynomial coefficients,
and Cramer's rule gives each advantage as a polynomial over a positive one. To compute it, t is set
to a power of 2 so large that the coefficients stay apart as the digits of one whole number
(Kronecker's substitution), and the equations are solved without fractions (Bareiss).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from mdpsolve.analysis.sensitivity.rational.dependence.forms import Form
from mdpsolve.analysis.sensitivity.rational.expansion import Crossing, Unsuited
from mdpsolve.analysis.sensitivity.rational.polynomials import first_positive, restricted, value_of
from mdpsolve.analysis.sensitivity.rational.samples import Samples
from mdpsolve.arrays import Bools, Ints, Numbers, gather, owners, pick
from mdpsolve.model.process import Process

# Thresholds are found to this many bits of the range, which is more than a float can show.
BITS = 80
# A walk that is not worth beginning unless it can afford this many policies.
FEWEST_EXPANSIONS = 6


def nodes(form: Form) -> list[Fraction]:
    """Places that fix the polynomials, and one more to confirm them."""
    count = int(form.degree) + 2
    return [Fraction(5 * index + 2, 5 * count + 1) for index in range(count)]


def denominators(form: Form, low: Fraction, high: Fraction) -> list[Fraction]:
    """D at the nodes, for a form without sign changes."""
    values = [Fraction(1)] * len(nodes(form))
    for factor, power in form.factors.items():
        for index, t in enumerate(nodes(form)):
            values[index] *= abs(value_of(factor, low + t * (high - low))) ** power
    return values


def without_sign_changes(form: Form, low: Fraction, high: Fraction) -> Form:
    """The same form, with an even power of each factor that changes sign in the range."""
    factors = form.factors.copy()
    for factor, power in form.factors.items():
        scale = math.lcm(*(each.denominator for each in factor))
        row = restricted(
            np.array([[int(each * scale) for each in factor]], dtype=object), low, high
        )
        if power % 2 and first_positive(row, BITS) and first_positive(-row, BITS):
            factors[factor] += 1
    return Form(form.excess, factors)


def microseconds(shape: Process, horizon: int | None, terms: float, bits: float) -> float:
    """Roughly what one policy costs, from its polynomials' length and their coefficients' bits."""
    words = terms * bits / 30
    if horizon:
        solving = horizon * (50 + shape.transition_count * (0.2 + words**2 / 1000 / horizon))
    else:
        solving = shape.state_count**3 * (0.1 + words**2 / 4000)
    rows = (horizon or 1) * shape.pair_count + 2 * BITS
    return 2000 + solving + rows * terms**2 * (0.2 + terms * (bits + BITS) / 20_000) + 2 * rows


@dataclass(frozen=True)
class ExactExpansion:
    advantage: Numbers  # whole coefficients of the powers of t
    centre: Fraction
    reach: Fraction = Fraction(1)
    is_sharp: bool = True

    def clear_gains(self, t: Fraction, caution: float = 1) -> Numbers:
        degree = self.advantage.shape[1] - 1
        powers = [t.numerator**k * t.denominator ** (degree - k) for k in range(degree + 1)]
        gains: Numbers = self.advantage @ np.array(powers, dtype=object)
        return gains

    def first_gain(self, toward: Fraction) -> Crossing | None:
        untied = self.advantage[~self.tied(self.centre, toward)]
        root = first_positive(restricted(untied, self.centre, toward), BITS)
        if root is None:
            return None
        return Crossing(self.centre + root.just_past * (toward - self.centre), Fraction(1, 2**BITS))

    def tied(self, low: Fraction, high: Fraction) -> Bools:
        return np.asarray((self.advantage == 0).all(axis=1))

    def near_miss(self, low: Fraction, high: Fraction) -> None:
        return None

    def negated(self, row: int) -> "ExactExpansion":
        return replace(self, advantage=-self.advantage[[row]])


class ExactArithmetic:
    is_exact = True
    finest = Fraction(4, 2**BITS)

    def __init__(
        self, samples: Samples, form: Form, denominator: Sequence[Fraction], budget: float
    ):
        """`budget` is in microseconds. It is spent by estimate, so that every run does the same."""
        self.shape, self.horizon, self._budget = samples.shape, samples.horizon, budget
        shape, scale = self.shape, np.array(denominator, dtype=object)[:, None]
        moves = samples.gamma[:, None] * samples.probability
        # The two tables are made whole by different factors, which only changes the values' unit.
        left = _interpolated(nodes(form), np.hstack((scale, scale * moves)))
        right = _interpolated(
            nodes(form), scale * np.hstack((samples.reward, samples.initial_values))
        )
        d, w = np.hsplit(left, [1])
        b, initial = np.hsplit(right, [shape.pair_count])
        table = np.hstack((left, right))
        self._chances = np.hstack((w, d - np.add.reduceat(w, shape.first_outcome[:-1], axis=1))).T

        # Each equation, or each stage, multiplies the polynomials by one row of D and W.
        depth = samples.horizon or int(np.count_nonzero(~shape.terminal))
        row_sums = np.add.reduceat(np.abs(w).sum(axis=0), shape.first_outcome[:-1])
        growth = int(np.abs(d).sum() + row_sums.max())
        largest = int(np.abs(table).sum(axis=0).max())
        self._bytes = (
            depth * growth.bit_length() + (4 * (depth + 2) * largest).bit_length()
        ) // 8 + 1
        self._terms = depth * _degree(left) + _degree(table) + 1
        self._cost = microseconds(shape, samples.horizon, self._terms, 8 * self._bytes)
        if self._cost * FEWEST_EXPANSIONS > budget:
            raise Unsuited
        powers = np.array([256 ** (self._bytes * k) for k in range(len(table))], dtype=object)
        self._d, self._w, self._b = (powers @ d)[0], powers @ w, powers @ b
        self._initial = powers @ initial

    def invalid_place(self) -> Fraction | None:
        negative = first_positive(-self._chances, BITS)
        if negative is None:
            return None
        # Well inside the invalid part, where floats can see it too.
        start = negative.just_past
        ends = first_positive(restricted(self._chances[[negative.row]], start, Fraction(1)), BITS)
        return start + (1 - start) * (ends.just_past if ends else 1) / 2

    def expand(self, stages: Ints, centre: Fraction, far: bool) -> ExactExpansion:
        self._budget -= self._cost
        if self._budget < 0:
            raise Unsuited
        packed = self._by_stages(stages) if self.horizon else self._stationary(stages[0])
        return ExactExpansion(self._unpacked(packed), centre)

    def _onward(self, values: Numbers) -> Numbers:
        terms = self._w * np.append(values, 0)[self.shape.successor]
        onward: Numbers = np.add.reduceat(terms, self.shape.first_outcome[:-1])
        return onward

    def _by_stages(self, stages: Ints) -> Numbers:
        values, scale, rows = self._initial, self._d, []
        for choice in stages[::-1]:
            q = self._b * scale + self._onward(values)
            values, scale = pick(q, choice), scale * self._d
            rows.append(q - values[self.shape.pair_state])
        return np.concatenate(rows[::-1])

    def _stationary(self, choice: Ints) -> Numbers:
        shape, acting = self.shape, np.flatnonzero(choice >= 0)
        outcomes, offsets = gather(shape.first_outcome, choice[acting])
        moves = np.zeros((len(acting), shape.state_count + 1), dtype=object)
        np.add.at(moves, (owners(offsets), shape.successor[outcomes]), self._w[outcomes])
        matrix = np.identity(len(acting), dtype=object) * self._d - moves[:, acting]
        values = np.zeros(shape.state_count, dtype=object)
        values[acting], determinant = _by_cramers_rule(matrix, self._b[choice[acting]])
        advantage: Numbers = self._b * determinant + self._onward(values)
        advantage -= self._d * values[shape.pair_state]
        return advantage

    def _unpacked(self, packed: Numbers) -> Numbers:
        """Each number's digits, which may be negative: adding half the base makes them plain."""
        size, half = self._bytes, 256**self._bytes // 2
        offset = int.from_bytes(half.to_bytes(size, "little") * self._terms, "little")
        rows = np.zeros((len(packed), self._terms), dtype=object)
        for index in np.flatnonzero(packed != 0):
            digits = (packed[index] + offset).to_bytes(size * self._terms, "little")
            rows[index] = [
                int.from_bytes(digits[start : start + size], "little") - half
                for start in range(0, len(digits), size)
            ]
        return rows[:, : _degree(rows.T) + 1]


def _degree(table: Numbers) -> int:
    """Of polynomials that stand in columns."""
    return int(np.flatnonzero((table != 0).any(axis=1)).max(initial=0))


def _interpolated(places: list[Fraction], values: Numbers) -> Numbers:
    """A polynomial through each column (Newton), times one number that makes them all whole."""
    columns = list(map(tuple, values.T))
    distinct = {column: index for index, column in enumerate(dict.fromkeys(columns))}
    table, at = np.array(list(distinct), dtype=object).T, np.array(places, dtype=object)[:, None]
    for k in range(1, len(places)):
        table[k:] = (table[k:] - table[k - 1 : -1]) / (at[k:] - at[:-k])
    if (table[-1] != 0).any():  # the reader rescaled a row whose chances nearly sum to 1
        raise Unsuited
    for k in range(len(places) - 2, -1, -1):
        table[k:-1] -= places[k] * table[k + 1 :]
    scale = math.lcm(*(Fraction(each).denominator for each in table.flat))
    whole = np.array([[int(each * scale) for each in row] for row in table[:-1]], dtype=object)
    return whole[:, [distinct[column] for column in columns]]


def _by_cramers_rule(matrix: Numbers, right: Numbers) -> tuple[Numbers, int]:
    """The solution times the determinant, and the determinant, which is not 0."""
    rows, count = np.column_stack((matrix, right)), len(right)
    determinant, sign = 1, 1
    for k in range(count):
        pivot = k + int(np.argmax(rows[k:, k] != 0))
        if pivot != k:
            rows[[k, pivot]], sign = rows[[pivot, k]], -sign
        rest = rows[k + 1 :, k + 1 :] * rows[k, k] - np.outer(rows[k + 1 :, k], rows[k, k + 1 :])
        rows[k + 1 :, k + 1 :], determinant = rest // determinant, rows[k, k]
    solution = np.zeros(count, dtype=object)
    for k in range(count - 1, -1, -1):
        known = (rows[k, k + 1 : count] * solution[k + 1 :]).sum()
        solution[k] = (rows[k, count] * determinant - known) // rows[k, k]
    return sign * solution, sign * determinant
