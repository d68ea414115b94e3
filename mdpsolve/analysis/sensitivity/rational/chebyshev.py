"""A model's numbers in floats, as Chebyshev series over stretches that keep clear of any pole."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.sensitivity.rational.dependence.forms import Form
from mdpsolve.analysis.sensitivity.rational.expansion import Unsuited
from mdpsolve.analysis.sensitivity.rational.samples import Samples, aligned
from mdpsolve.arrays import EPSILON, Numbers
from mdpsolve.model.model import Model

# Where every pole is a stretch's own width away, each coefficient is under a fifth of the one
# before, so that this many reach rounding. A polynomial of a higher degree is cut up until they do.
MOST_NODES = 26
# The largest last coefficient that is put down to rounding, relative to the largest number.
LAST_COEFFICIENT = 1e-12
# Stretches close in on a pole until they are this share of the range.
NARROWEST = Fraction(1, 2**34)
MOST_STRETCHES = 300


class Series(NamedTuple):
    coefficients: Numbers  # a row for each Chebyshev polynomial
    size: Numbers  # for each column, the number whose rounding error it has
    error: float  # of the fit, relative to the largest number

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1


def _angles(count: int) -> Numbers:
    return np.pi * (np.arange(count) + 0.5) / count


def fitted(values: Numbers, size: Numbers) -> Series:
    """The series through values at Chebyshev's nodes, without the terms that are mere rounding."""
    count = len(values)
    if (values == values[0]).all():
        return Series(values[:1], size, 0)
    coefficients = 2 / count * np.cos(np.outer(np.arange(count), _angles(count))) @ values
    coefficients[0] /= 2
    # Half the coefficients of a symmetric function are 0, so a cut series shows in the last two.
    spare = 2 if count == MOST_NODES else 1
    error = np.abs(coefficients[-spare:]).max(axis=0)
    matters = (np.abs(coefficients[:-spare]) > 8 * EPSILON * size).any(axis=1)
    degree = int(np.flatnonzero(matters).max(initial=0))
    widened = np.maximum(size, error / (8 * EPSILON))
    return Series(coefficients[: degree + 1], widened, error.max() / size.max())


class Fit(NamedTuple):
    gamma: Series
    probability: Series
    reward: Series
    initial_values: Series

    @classmethod
    def of(cls, samples: Samples) -> "Fit":
        return cls(
            fitted(samples.gamma[:, None], np.ones(1)),
            fitted(samples.probability, np.abs(samples.probability).max(axis=0)),
            fitted(samples.reward, samples.shape.reward_magnitude),
            fitted(samples.initial_values, np.abs(samples.initial_values).max(axis=0)),
        )

    def invalid_place(self) -> Fraction | None:
        """Lines are valid between valid ends. Curves are tried on a fine grid."""
        angles = _angles(16 * MOST_NODES)
        above_one = -self.gamma.coefficients
        above_one[0] += 1
        for series in (self.probability.coefficients, self.gamma.coefficients, above_one):
            suspects = series[:, series[0] < np.abs(series[1:]).sum(axis=0)]
            if len(series) <= 2 or not suspects.size:
                continue
            basis = np.cos(np.outer(angles, np.arange(len(series))))
            least = np.array([(row @ suspects).min() for row in basis])
            if least.min() < -LAST_COEFFICIENT:
                return Fraction((1 + math.cos(angles[least.argmin()])) / 2)
        return None


def powers_around(degree: int, centre: float, unit: float) -> Numbers:
    """A row for each Chebyshev polynomial: its coefficients in powers of (t - centre) / unit."""
    rows = np.zeros((degree + 1, degree + 1))
    rows[0, 0] = 1
    for j in range(degree):
        times_argument = (2 * centre - 1) * rows[j]
        times_argument[1:] += 2 * unit * rows[j, :-1]
        rows[j + 1] = 2 * times_argument - rows[j - 1] if j else times_argument
    return rows


def stretches(
    model: Model, model_at: Callable[[Fraction], Model], form: Form, low: Fraction, high: Fraction
) -> Iterator[tuple[Fraction, Fraction, Samples]]:
    """Parts of the range, in order, with samples that a series fits to rounding."""
    poles = np.array(
        [root for factor in form.factors for root in np.roots(np.array(factor[::-1], dtype=float))]
    )
    count = MOST_NODES if form.factors else int(min(form.degree + 2, MOST_NODES))
    pending, tried = [(low, high)], 0
    while pending:
        start, stop = pending.pop()
        middle, width = (start + stop) / 2, stop - start
        if not (np.abs(poles - float(middle)) < 1.5 * float(width)).any():
            tried += 1
            if tried > MOST_STRETCHES or count * model.transition_count > limits.KEPT_VALUES:
                raise Unsuited
            places = [Fraction(t) for t in (1 + np.cos(_angles(count))) / 2]
            samples = aligned([model_at(start + t * width) for t in places])
            # The parameter is rounded too, which shows in a stretch that is narrow for its place.
            allowed = LAST_COEFFICIENT + 8 * EPSILON * float(abs(middle) / width)
            if all(series.error <= allowed for series in Fit.of(samples)):
                yield start, stop, samples
                continue
            if count < MOST_NODES:  # the reader rescaled a row whose chances nearly sum to 1
                count = MOST_NODES
                pending.append((start, stop))
                continue
        if width > NARROWEST * (high - low):
            pending += [(middle, stop), (start, middle)]
