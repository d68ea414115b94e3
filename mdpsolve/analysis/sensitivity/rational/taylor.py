"""A policy's advantages as Taylor series in floats, for models of any size.

One factorisation of I - gamma P at the centre gives each coefficient of U from those before it.
What the cut series leaves over in the Bellman equations is known term by term, and its reach is
as far as that stays below the rounding of those equations.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.sensitivity.rational.chebyshev import Fit, powers_around
from mdpsolve.analysis.sensitivity.rational.expansion import Crossing, Unsuited
from mdpsolve.analysis.sensitivity.rational.matrices import Matrices, inverse_of
from mdpsolve.analysis.sensitivity.rational.polynomials import first_positive
from mdpsolve.analysis.sensitivity.rational.samples import Samples
from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers
from mdpsolve.errors import keyword

# Where changes come thick and fast, a short series reaches the next one.
FEW_TERMS = 10
MANY_TERMS = 24
HALVINGS = 46
NEWTON_STEPS = 3
# No term of an advantage may be more than this many times the terms of its Bellman equation.
MOST_GROWTH = 4
# An advantage counts once it is this many times its estimated rounding error.
NOISE = 16 * EPSILON
# A tie is judged more loosely than a gain, so that an action that just became best was tied before.
TIE = 8
# Rounding beyond this share of the values would hide changes that matter.
MOST_NOISE = 1e-6
# With an error beyond this share, not even the estimate of the error can be trusted.
MOST_ERROR = 1e-3
# Values this far below the largest are not followed: each would take ever shorter series.
SMALLEST_SHARE = 1e-30


@dataclass(frozen=True)
class TaylorExpansion:
    advantage: Numbers  # coefficients of the powers of (t - centre) / reach
    noise: Numbers
    centre: Fraction
    reach: Fraction
    is_sharp: bool

    def _powers(self, t: Fraction) -> Numbers:
        return float((t - self.centre) / self.reach) ** np.arange(self.advantage.shape[1])

    def _largest_change(self, low: Fraction, high: Fraction) -> Numbers:
        """A bound on how far each row moves from its value at the centre."""
        farthest = max(low, high, key=lambda t: abs(t - self.centre))
        change: Numbers = np.abs(self.advantage[:, 1:]) @ np.abs(self._powers(farthest)[1:])
        return change

    def clear_gains(self, t: Fraction, caution: float = 1) -> Numbers:
        return self.advantage @ self._powers(t) - caution * self.noise

    def first_gain(self, toward: Fraction) -> Crossing | None:
        rows = self.advantage * self._powers(toward)
        rows[:, 0] -= self.noise
        root = first_positive(rows, HALVINGS)
        if root is None:
            return None
        row = self.advantage[root.row] * self._powers(toward)
        back = float(root.just_past) - _zero_before(row, float(root.just_past))
        distance = toward - self.centre
        blur = Fraction(back + 2.0**-HALVINGS) * abs(distance)
        return Crossing(Fraction(float(self.centre + root.just_past * distance)), blur)

    def tied(self, low: Fraction, high: Fraction) -> Bools:
        # Between this many of Chebyshev's nodes, a polynomial grows by less than a half.
        terms = self.advantage.shape[1]
        first, last = (float((t - self.centre) / self.reach) for t in (low, high))
        places = first + (last - first) * (1 + np.cos(np.linspace(0, np.pi, 2 * terms))) / 2
        tied: Bools = self.advantage[:, 0] >= -TIE * self.noise
        least = (self.advantage[tied] @ np.vander(places, terms, increasing=True).T).min(axis=1)
        tied[tied] = least >= -TIE * self.noise[tied]
        return tied

    def near_miss(self, low: Fraction, high: Fraction) -> Fraction | None:
        worse = self.advantage[:, 0] < -TIE * self.noise
        worse &= self.advantage[:, 0] + self._largest_change(low, high) > -self.noise
        noise = self.noise[worse]
        for toward in (low, high):
            rows = self.advantage[worse] * self._powers(toward)
            worse_again = rows.sum(axis=1) < -TIE * noise
            rows[:, 0] += noise
            if root := first_positive(rows[worse_again], HALVINGS):
                return self.centre + root.just_past * (toward - self.centre)
        return None

    def negated(self, row: int) -> "TaylorExpansion":
        return replace(self, advantage=-self.advantage[[row]], noise=self.noise[[row]])


class Local(NamedTuple):
    """The model around a centre, in powers of (t - centre) / unit."""

    weights: Numbers  # gamma times each Chebyshev polynomial of the chances
    reward: Numbers  # by pair and power
    initial_values: Numbers  # by state and power


class Evaluated(NamedTuple):
    advantage: Numbers
    noise: Numbers
    reach: float
    is_sharp: bool = True


class TaylorArithmetic:
    is_exact = False
    finest = Fraction(1, 2**37)

    def __init__(self, samples: Samples) -> None:
        self.shape, self.horizon, self.fit = samples.shape, samples.horizon, Fit.of(samples)
        shape, chances = self.shape, self.fit.probability
        self._chances = Matrices(shape, chances.coefficients)
        self._chance_sizes = Matrices(shape, chances.size[None])
        self._degree = max(self.fit.gamma.degree + chances.degree, *(s.degree for s in self.fit))
        self._unit = 1.0  # near the last reach, which keeps the coefficients from overflowing
        # Errors of one sign, and of mixed signs, to see what the equations make of them.
        mixed = np.sign(np.sin(np.outer(np.arange(1, shape.state_count + 1) ** 2, [1.0, 2.0])))
        self._signs = np.column_stack((np.ones(shape.state_count), mixed))
        limits.require(
            (self.horizon or 1) * shape.pair_count * (MANY_TERMS + self._degree),
            limits.SWEEP_COEFFICIENTS,
            "coefficients of the actions' values",
            f"ask for one solution a point, with {keyword('at')} or {keyword('step')}",
        )

    def invalid_place(self) -> Fraction | None:
        return self.fit.invalid_place()

    def expand(self, stages: Ints, centre: Fraction, far: bool) -> TaylorExpansion:
        terms = max(MANY_TERMS if far else FEW_TERMS, self._degree + 1)
        if not (self.fit.gamma.degree or self.fit.probability.degree):
            terms = self._degree + 1  # the values are polynomials like the rewards
        local = self._around(float(centre), terms)
        with np.errstate(all="ignore"):
            if self.horizon:
                advantage, noise, reach, is_sharp = self._by_stages(stages, local, terms)
            else:
                advantage, noise, reach, is_sharp = self._stationary(stages[0], local, terms)
            reach = min(reach, 1 / self._unit)
            if self._degree > 1:  # large terms of a curve would cancel, and leave their rounding
                reach = min(
                    reach, _reach(advantage, advantage.shape[1], MOST_GROWTH * noise / NOISE)
                )
            advantage *= reach ** np.arange(advantage.shape[1])
        if not (reach > 0 and np.isfinite(advantage).all() and np.isfinite(noise).all()):
            raise Unsuited
        reach *= self._unit
        self._unit = max(reach, 1e-6)
        return TaylorExpansion(advantage, noise, centre, Fraction(reach), is_sharp)

    def _around(self, centre: float, terms: int) -> Local:
        fit, degree = self.fit, self._degree
        powers = powers_around(degree, centre, self._unit)
        gamma = fit.gamma.coefficients[:, 0] @ powers[: fit.gamma.degree + 1]
        weights = [np.convolve(gamma, row)[: degree + 1] for row in powers]
        wide = np.zeros((degree + 1, terms + degree))
        wide[:, : degree + 1] = powers
        return Local(
            np.array(weights[: fit.probability.degree + 1]),
            fit.reward.coefficients.T @ wide[: fit.reward.degree + 1],
            fit.initial_values.coefficients.T @ wide[: fit.initial_values.degree + 1, :terms],
        )

    def _look_ahead(
        self, local: Local, values: Numbers, errors: Numbers
    ) -> tuple[Numbers, Numbers]:
        """Q for a series of values, with no term cut off; and gamma P errors, at the centre."""
        terms = values.shape[1]
        both = self._chances.times(np.hstack((values, errors)))
        q = local.reward.copy()
        for weights, product in zip(local.weights, both, strict=True):
            # Multiplying by a polynomial is multiplying by a matrix with its coefficients in bands.
            bands = np.zeros((terms, terms + self._degree + 1))
            bands[:, : self._degree + 1] = weights
            q += product[:, :terms] @ bands.ravel()[:-terms].reshape(terms, -1)
        carried = (local.weights[:, 0, None, None] * both[:, :, terms:]).sum(axis=0)
        return q, carried

    def _sizes(self, values: Numbers) -> Numbers:
        """For each pair, the sum of the sizes of the terms of its advantage."""
        sizes: Numbers = self.fit.reward.size + self._chance_sizes.times(np.abs(values))[0]
        sizes += np.abs(values)[self.shape.pair_state]
        return sizes + (SMALLEST_SHARE * sizes.max() or 1)

    def _by_stages(self, stages: Ints, local: Local, terms: int) -> Evaluated:
        shape, acting = self.shape, ~self.shape.terminal
        values, errors = local.initial_values, self.fit.initial_values.size[:, None]
        advantages, noises, reach = [], [], np.inf
        for choice in stages[::-1]:
            q, carried = self._look_ahead(local, values, errors)
            sizes = self._sizes(values[:, 0])
            chosen, pair_errors = q[choice] * acting[:, None], carried[:, 0] + sizes
            values, errors = chosen[:, :terms], (pair_errors[choice] * acting)[:, None]
            reach = min(reach, _reach(chosen, terms, pair_errors[choice]))
            advantages.append(q - chosen[shape.pair_state])
            noises.append(pair_errors + errors[shape.pair_state, 0])
        return Evaluated(np.vstack(advantages[::-1]), NOISE * np.concatenate(noises[::-1]), reach)

    def _stationary(self, choice: Ints, local: Local, terms: int) -> Evaluated:
        shape, acting, count = self.shape, choice >= 0, len(local.weights)
        pairs = np.maximum(choice, 0)
        chain = self._chances.rows(pairs)
        solve = inverse_of(chain, local.weights[:, 0], acting)
        # Each row begins as a term of the reward, gathers what the earlier terms of U add to it,
        # and is then solved for a term of U. The rows past the last term are what is left over.
        series = local.reward[pairs].T * acting
        for k in range(terms):
            series[k] = solve(series[k])
            onward = (chain @ series[k]).reshape(count, -1) * acting
            series[k + 1 : k + 1 + self._degree] += local.weights[:, 1:].T @ onward
        values = series[:terms].T
        # A value near 0 may be the difference of large rewards, and has their rounding.
        sizes = self._sizes(np.abs(series[0]) + np.abs(solve(self.fit.reward.size[pairs] * acting)))
        errors = solve(self._signs * (sizes[pairs] * acting)[:, None])
        advantage, carried = self._look_ahead(local, values, errors)
        advantage[:, :terms] -= values[shape.pair_state]
        noise = NOISE * (sizes + np.abs(carried - errors[shape.pair_state]).max(axis=1))
        if not EPSILON * np.abs(errors).max() < MOST_ERROR * sizes.max():
            raise Unsuited
        advantage[choice[acting]] = 0
        is_sharp = noise.max() <= MOST_NOISE * sizes.max()
        return Evaluated(advantage, noise, _reach(series.T, terms, sizes[pairs]), is_sharp)


def _zero_before(polynomial: Numbers, place: float) -> float:
    """Newton's method, from where it rose past the noise back to where it rose past 0."""
    exponents, zero = np.arange(len(polynomial)), place
    for _ in range(NEWTON_STEPS):
        powers = zero**exponents
        slope = (exponents * polynomial)[1:] @ powers[:-1]
        if slope > 0:
            zero = min(max(float(zero - polynomial @ powers / slope), 0), place)
    return zero


def _reach(series: Numbers, terms: int, sizes: Numbers) -> float:
    """How far no term outgrows its state's size, and no term left over outgrows its rounding."""
    shares = (np.abs(series[:, 1:]) / sizes[:, None]).max(axis=0)
    shares[terms - 1 :] /= EPSILON
    return float((shares ** (-1 / np.arange(1, series.shape[1]))).min(initial=np.inf))
