"""A policy's advantages as polynomials with whole coefficients, for small models.

With a common denominator D(t), the Bellman equations D U = b + W U have polynomial coefficients,
and Cramer's rule gives each advantage as a polynomial over a positive one. To compute it, t is set
to a power of 2 so large that the coefficients stay apart as the digits of one whole number
(Kronecker's substitution), and the equations are solved without fractions (Bareiss).
"""

import math
from fractions import Fraction

import numpy as np
from numpy.polynomial.polynomial import polyval

from mdpsolve.analysis.sensitivity.dependence.forms import Form
from mdpsolve.analysis.sensitivity.dependence.samples import aligned
from mdpsolve.analysis.sensitivity.parameter import Parameter
from mdpsolve.analysis.sensitivity.thresholds.advantages import Advantages, Unsuited
from mdpsolve.analysis.sensitivity.thresholds.roots import EXACT_BITS, first_positive, restricted
from mdpsolve.arrays import Ints, Numbers, gather, owners, pick
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model

# A walk is not worth beginning unless it can afford this many policies.
FEWEST_POLICIES = 6
# What it costs to compile one transition in fractions.
MICROSECONDS_TO_COMPILE = 30


class ExactPolynomials:
    """In powers of t, which runs from 0 to 1 over the range.

    `budget` is in microseconds. It is spent by estimate, so that every run does the same.
    """

    def __init__(
        self, parameter: Parameter, form: Form, low: Fraction, high: Fraction, budget: float
    ) -> None:
        model = parameter.model
        self._low, self._width, self._budget = low, high - low, budget
        self._horizon, self._average = model.horizon, parameter.average
        # Each equation, or each stage, multiplies the polynomials by one row of D and W.
        depth = model.horizon or int(np.count_nonzero(~model.terminal))
        compiling = (form.degree + 2) * model.transitions.likely_transitions
        least = _microseconds(model, form.degree + 1, 2 * depth)
        if not MICROSECONDS_TO_COMPILE * compiling + FEWEST_POLICIES * least < budget:
            raise Unsuited

        # Enough places to fix the polynomials, and one more to confirm them.
        form = _without_sign_changes(form, low, high)
        count = int(form.degree) + 2
        nodes = [Fraction(5 * index + 2, 5 * count + 1) for index in range(count)]
        places = [low + t * self._width for t in nodes]
        try:
            self.models = [parameter.comparable_at(place, exact=True) for place in places]
        except InputError:  # the model has numbers that are not fractions
            raise Unsuited from None
        samples = aligned(self.models)
        self.shape = shape = samples.shape
        scale = np.array([[Fraction(1)]] * count)
        for factor, power in form.factors.items():
            scale[:, 0] *= np.abs(polyval(np.array(places), factor)) ** power
        moves = samples.gamma[:, None] * samples.probability
        # The two tables are made whole by different factors, which only changes the values' unit.
        left = _interpolated(nodes, np.hstack((scale, scale * moves)))
        right = _interpolated(nodes, scale * np.hstack((samples.reward, samples.initial_values)))
        d, w = np.hsplit(left, [1])
        b, initial = np.hsplit(right, [shape.pair_count])
        table = np.hstack((left, right))
        chances = np.hstack((w, d - np.add.reduceat(w, shape.first_outcome[:-1], axis=1))).T
        if (invalid := _where_negative(chances)) is not None:
            parameter.comparable_at(low + invalid * self._width)  # raises the file's own error

        # No coefficient outgrows this many bytes, so that the digits of t's power stay apart.
        row_sums = np.add.reduceat(np.abs(w).sum(axis=0), shape.first_outcome[:-1])
        growth = int((1 + self._average) * np.abs(d).sum() + row_sums.max())
        largest = int(np.abs(table).sum(axis=0).max())
        bits = depth * growth.bit_length() + (4 * (depth + 2) * largest).bit_length()
        self._bytes, self._terms = bits // 8 + 1, depth * _degree(left) + _degree(table) + 1
        self._cost = _microseconds(model, self._terms, bits)
        if FEWEST_POLICIES * self._cost > budget:
            raise Unsuited
        powers = np.array([256 ** (self._bytes * k) for k in range(len(table))], dtype=object)
        self._d, self._w, self._b = (powers @ d)[0], powers @ w, powers @ b
        self._initial = powers @ initial

    def __call__(self, stages: Ints, at: Fraction, far: bool) -> Advantages:
        self._budget -= self._cost
        if self._budget < 0:
            raise Unsuited
        packed = self._by_stages(stages) if self._horizon else self._stationary(stages[0])
        no_noise, rows = np.zeros(len(packed), dtype=object), np.arange(len(packed))
        resolution = 4 * self._width / 2**EXACT_BITS
        return Advantages(
            self._unpacked(packed), no_noise, rows, self._low, self._width, resolution
        )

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
        if self._average:  # in h = r + P h - h(0), the relative value h(0) comes out as the gain
            matrix[:, 0] += self._d
        values = np.zeros(shape.state_count, dtype=object)
        values[acting], determinant = _by_cramers_rule(matrix, self._b[choice[acting]])
        q = self._b * determinant + self._onward(values)
        return np.append(q - pick(q, choice)[shape.pair_state], -values)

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


def _microseconds(model: Model, terms: float, bits: float) -> float:
    """Roughly what one policy costs, from its polynomials' length and their coefficients' bits."""
    words, horizon = terms * bits / 30, model.horizon
    if horizon:
        transitions = model.transitions.likely_transitions
        solving = horizon * (50 + transitions * (0.2 + words**2 / 1000 / horizon))
    else:
        solving = model.state_count**3 * (0.1 + words**2 / 4000)
    rows = (horizon or 1) * model.pair_count + 2 * EXACT_BITS
    searching = rows * terms**2 * (0.2 + terms * (bits + EXACT_BITS) / 20_000)
    return 2000 + solving + searching + 2 * rows


def _without_sign_changes(form: Form, low: Fraction, high: Fraction) -> Form:
    """The same form, with an even power of each factor that changes sign in the range."""
    factors = form.factors.copy()
    for factor, power in form.factors.items():
        scale = math.lcm(*(each.denominator for each in factor))
        row = restricted(
            np.array([[int(each * scale) for each in factor]], dtype=object), low, high
        )
        if power % 2 and first_positive(row) and first_positive(-row):
            factors[factor] += 1
    return Form(form.excess, factors)


def _where_negative(rows: Numbers) -> Fraction | None:
    """A place at which one of the polynomials is well below 0, so that floats can see it too."""
    if (negative := first_positive(-rows)) is None:
        return None
    start = negative.just_past
    ends = first_positive(restricted(rows[[negative.row]], start, Fraction(1)))
    return start + (1 - start) * (ends.just_past if ends else 1) / 2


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
