"""A model's numbers over a stretch of the range, as Chebyshev series through compiled samples."""

import pickle
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, partial, reduce
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.model.model import Model
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import expect
from mdpsolve.solvers.chains.solvers import with_cheapest_sweeps

# The last coefficients of a series are not used, but tell its error. It takes two, since every
# other coefficient of a symmetric function is 0.
SPARE = 2
# A fit is faithful if that error is no more than this share of the largest number.
LARGEST_ERROR = 1e-12
# The samples of a fit are in memory together, with at most this many transitions: about 2.5 GB.
HELD_TRANSITIONS = 120_000_000
# Values this far below the largest are not followed: each would take ever shorter series.
SMALLEST_SHARE = 1e-30


class Series(NamedTuple):
    coefficients: Numbers  # a row for each Chebyshev polynomial
    size: Numbers  # for each column, a number whose rounding is as large as the column's error
    error: float  # as a share of the largest number

    @classmethod
    def through(cls, to_series: Numbers, values: Numbers, size: Numbers | None = None) -> "Series":
        """Through a row of values for each place, without the terms that are mere rounding."""
        size = np.abs(values).max(axis=0) if size is None else size
        values[1:] -= values[0]  # so that what does not change gets no rounding
        coefficients = to_series[:, 1:] @ values[1:]
        coefficients[0] += values[0]
        error = np.abs(coefficients[-SPARE:]).max() / (size.max() or 1)
        matters = np.abs(coefficients[:-SPARE]) > max(8 * EPSILON, 2 * error) * size
        kept = 1 + np.flatnonzero(matters.any(axis=1)).max(initial=0)
        errors = np.abs(coefficients[kept:]).max(axis=0)
        return cls(coefficients[:kept].copy(), np.maximum(size, errors / (8 * EPSILON)), error)


class Fit:
    """`places` are Chebyshev's points, at which interpolation hardly magnifies an error.

    The transitions are not fitted entry by entry, since the samples may be laid out differently,
    or be products of steps. A series goes through the samples' expected values instead.
    """

    def __init__(self, places: Sequence[Fraction], models: list[Model]) -> None:
        self.places, self.models = places, models
        self._middle, self._radius = (places[0] + places[-1]) / 2, (places[-1] - places[0]) / 2
        angles = np.arccos([float((x - self._middle) / self._radius) for x in places])
        series = partial(Series.through, _to_series(angles))
        self.gamma = series(np.array([[each.discount] for each in models]))
        self.initial_values = series(np.array([each.sign * each.first_values() for each in models]))
        magnitude = reduce(np.maximum, (each.reward_magnitude for each in models))
        self.reward = series(np.array([each.sign * each.reward for each in models]), magnitude)
        self.error = max(self.gamma.error, self.reward.error, self.initial_values.error)
        self.degree, used = 0, np.arange(0)  # for the transitions
        if not all(_have_same_transitions(models[0], each) for each in models):
            # If the expected value of numbers with no pattern fits, so do the chances behind it.
            probe = 2 + np.sin(np.arange(1, models[0].state_count + 1) ** 2.0)
            probed = series(np.array([expect(each, probe) for each in models]))
            self.error = max(self.error, probed.error)
            self.degree = max(len(probed.coefficients) - 1, 1)
            # Each sample costs a product in every look-ahead, so no more are used than needed.
            count = min(self.degree + 1 + SPARE, len(models))
            used = np.linspace(0, len(models) - 1, count).round().astype(int)
        self.samples, self.to_series = [models[i] for i in used], _to_series(angles[used])
        self.is_faithful = self.error <= LARGEST_ERROR

    def powers_around(self, place: Fraction, unit: Fraction) -> Numbers:
        """A row for each Chebyshev polynomial, in powers of (x - place) / unit."""
        origin, scale = float((place - self._middle) / self._radius), float(unit / self._radius)
        powers = np.identity(len(self.places) - SPARE)
        for j in range(len(powers) - 1):
            times_argument = origin * powers[j]
            times_argument[1:] += scale * powers[j, :-1]
            powers[j + 1] = 2 * times_argument - powers[j - 1] if j else times_argument
        return powers


class Centre:
    """The model as a power series around one place. Arrays have a row for each power.

    `model` is compiled at that place and gives each first term, so the fit gives only the changes.
    With `pairs`, only those pairs are kept.
    """

    def __init__(
        self, fit: Fit, model: Model, place: Fraction, unit: Fraction, pairs: Ints | None = None
    ) -> None:
        self.fit, self.model, self.place, self.unit = fit, model, place, unit
        processes, kept = (
            [model.maximising(), *fit.samples],
            slice(None) if pairs is None else pairs,
        )
        if pairs is not None:
            processes = [with_cheapest_sweeps(each.only(pairs)) for each in processes]
        self.process, *self._samples = processes
        powers = fit.powers_around(place, unit)
        powers[1:, 0] = 0

        def in_powers(value: Numbers, series: Numbers) -> Numbers:
            return np.vstack((value, powers[: len(series), 1 : len(series)].T @ series))

        self.reward = in_powers(self.process.reward, fit.reward.coefficients[:, kept])
        self.reward_size = fit.reward.size[kept]
        first_values = model.sign * model.first_values()
        self.initial_values = in_powers(first_values, fit.initial_values.coefficients)
        gamma = in_powers(np.array([model.discount]), fit.gamma.coefficients)[:, 0]
        # The transitions have parts: those of `model`, and each later Chebyshev coefficient of the
        # samples'. A column for each part has the series that multiplies it, with the discount.
        parts = powers[: fit.degree + 1, : fit.degree + 1]
        self._factors = np.array([np.convolve(gamma, part) for part in parts]).T
        self.degree = len(self._factors) - 1  # of the discounted transitions

    def no_look_ahead(self, terms: int) -> Numbers:
        """Zeros, with room for all that so many terms of the values add to the look-ahead."""
        return np.zeros((terms + self.degree, self.process.pair_count))

    def look_ahead(self, onward: Numbers, values: Numbers) -> None:
        """Add the discounted expectation of some terms of the values to the series `onward`."""
        parts = _expected(self.process, values).reshape(1, -1)
        if self._samples:
            changes = np.array([_expected(each, values).ravel() for each in self._samples]) - parts
            parts = np.vstack((parts, self.fit.to_series[1 : self.fit.degree + 1] @ changes))
        terms = (self._factors @ parts).reshape(self.degree + 1, len(values), -1)
        for k in range(len(values)):
            onward[k : k + self.degree + 1] += terms[:, k]

    def q(self, onward: Numbers, pairs: Ints | slice = slice(None)) -> Numbers:
        """The series of Q for these pairs."""
        q = onward[:, pairs].copy()
        q[: len(self.reward)] += self.reward[:, pairs]
        return q

    def discounted(self, values: Numbers) -> Numbers:
        """For each row of values, each pair's discounted expectation at the centre itself."""
        onward: Numbers = self.model.discount * _expected(self.process, values)
        return onward

    def sizes(self, values: Numbers, gross: Numbers) -> Numbers:
        """For each pair, the size of its advantage's terms, which sets its rounding.

        `gross` is the size of each value before anything cancelled in it.
        """
        onward = expect(self.process, gross)
        if self._samples:
            expectations = np.array([expect(each, values) for each in self._samples])
            onward = np.maximum(onward, Series.through(self.fit.to_series, expectations).size)
        sizes: Numbers = self.reward_size + onward + gross[self.process.pair_state]
        return sizes + (SMALLEST_SHARE * sizes.max() or 1)


def _expected(process: Process, values: Numbers) -> Numbers:
    """For each row of values, each pair's expected value of the next state."""
    if process.in_steps or len(values) == 1:
        return np.array([expect(process, row, repeated=True) for row in values])
    return process.rows.times(np.vstack((values.T, np.zeros(len(values))))).T


def fitted(
    model_at: Callable[[Fraction], Model], low: Fraction, high: Fraction, counts: Sequence[int]
) -> Fit:
    """With the first of these counts of samples that gives a faithful fit, or else the last.

    The places of 5 samples are among those of 9, and those among the 17, so none is compiled twice.
    """
    model_at = cache(model_at)
    for count in counts:
        shares = (1 - np.cos(np.pi * (np.arange(count) / (count - 1)))) / 2
        places = [low + Fraction(share) * (high - low) for share in shares]
        if high - low > abs(high) / 10**12:  # then floats can stand in, which no compiler rounds
            places = [Fraction(float(place)) for place in places]
        if (fit := Fit(places, [model_at(place) for place in places])).is_faithful:
            break
    return fit


def _to_series(angles: Numbers) -> Numbers:
    """The matrix that turns values at the cosines of these angles into Chebyshev coefficients."""
    matrix: Numbers = np.linalg.inv(np.cos(np.outer(angles, np.arange(len(angles)))))
    return matrix


def _have_same_transitions(first: Model, second: Model) -> bool:
    one, other = first.transitions, second.transitions
    return one is other or pickle.dumps(one) == pickle.dumps(other)
