"""A model's numbers over a stretch of the range, as Chebyshev series through compiled samples."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Numbers
from mdpsolve.model.model import Model
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.model.transitions.steps import RepeatedRows, Steps
from mdpsolve.solvers.bellman import expect

# The last coefficients of a series are not used, but tell its error. It takes two, since every
# other coefficient of a symmetric function is 0.
SPARE = 2
# A fit is faithful if that error is no more than this share of the largest number.
LARGEST_ERROR = 1e-12


class Series(NamedTuple):
    coefficients: Numbers  # a row for each Chebyshev polynomial
    size: Numbers  # for each column, a number whose rounding is as large as the column's error
    error: float  # as a share of the largest number


class Fit:
    """`places` are Chebyshev's points, at which interpolation hardly magnifies an error.

    The transitions are not fitted entry by entry, since the samples may be laid out differently,
    or be products of steps. Instead `series` is applied to the samples' expected values.
    """

    def __init__(self, places: Sequence[Fraction], models: list[Model]) -> None:
        self.places, self.models = places, models
        self._middle, self._radius = (places[0] + places[-1]) / 2, (places[-1] - places[0]) / 2
        angles = np.arccos([float((x - self._middle) / self._radius) for x in places])
        self.to_series = np.linalg.inv(np.cos(np.outer(angles, np.arange(len(places)))))
        self.gamma = self.series([[each.discount] for each in models])
        self.reward = self.series(
            [each.sign * each.reward for each in models], [each.reward_magnitude for each in models]
        )
        self.initial_values = self.series([each.sign * each.first_values() for each in models])
        errors = [self.gamma.error, self.reward.error, self.initial_values.error]
        self.moves_transitions = not all(_alike(models[0], each) for each in models[1:])
        if self.moves_transitions:
            # If the expected value of numbers with no pattern fits, so do the chances behind it.
            probe = 2 + np.sin(np.arange(1, models[0].state_count + 1) ** 2.0)
            errors.append(self.series([expect(each, probe) for each in models]).error)
        self.is_faithful = max(errors) <= LARGEST_ERROR

    def series(self, samples: Sequence[object], sizes: Sequence[Numbers] = ()) -> Series:
        """Through a row of numbers for each place, without the terms that are mere rounding."""
        values = np.array(samples)
        size = np.abs(sizes or values).max(axis=0)
        coefficients = self.to_series @ (values - values[0])
        coefficients[0] += values[0]
        error = np.abs(coefficients[-SPARE:]).max(axis=0)
        matters = (np.abs(coefficients[:-SPARE]) > 8 * EPSILON * size).any(axis=1)
        degree = int(np.flatnonzero(matters).max(initial=0))
        widened = np.maximum(size, error / (8 * EPSILON))
        return Series(coefficients[: degree + 1].copy(), widened, error.max() / (size.max() or 1))

    def powers_around(self, centre: Fraction, unit: Fraction) -> Numbers:
        """A row for each Chebyshev polynomial: its change from the centre, in powers of the way
        from there, measured in `unit`."""
        count = len(self.places) - SPARE
        origin, scale = float((centre - self._middle) / self._radius), float(unit / self._radius)
        rows = np.zeros((count, count))
        rows[0, 0] = 1
        for j in range(count - 1):
            times_argument = origin * rows[j]
            times_argument[1:] += scale * rows[j, :-1]
            rows[j + 1] = 2 * times_argument - rows[j - 1] if j else times_argument
        rows[:, 0] = 0
        return rows


def fitted(
    model_at: Callable[[Fraction], Model], low: Fraction, high: Fraction, counts: Sequence[int]
) -> Fit:
    """With the first of these counts of samples that gives a faithful fit, or else the last.

    The places of 5 samples are among those of 9, and those among the 17, so none is compiled twice.
    """
    model_at = cache(model_at)
    for count in counts:
        shares = (1 - np.cos(np.pi * (np.arange(count) / (count - 1)))) / 2
        # Each place is a float, so that the compiler does not move it by rounding.
        places = [Fraction(float(low + Fraction(share) * (high - low))) for share in shares]
        if (fit := Fit(places, [model_at(place) for place in places])).is_faithful:
            break
    return fit


def _alike(first: Model, second: Model) -> bool:
    """Whether two models have the very same transitions."""
    one, other = (list(_arrays(each.transitions)) for each in (first, second))
    return len(one) == len(other) and all(map(np.array_equal, one, other))


def _arrays(transitions: Rows | RepeatedRows | Steps) -> Iterator[Numbers]:
    if isinstance(transitions, Rows):
        yield from (transitions.probability, transitions.successor, transitions.first_outcome)
    elif isinstance(transitions, RepeatedRows):
        yield from (*_arrays(transitions.table), transitions.onward)
    else:
        yield from (array for step in transitions.steps for array in _arrays(step))
        yield transitions.first_row
