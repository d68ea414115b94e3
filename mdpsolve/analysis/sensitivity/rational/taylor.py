"""A policy's advantages as Taylor series in floats, for models of any size.

One factorisation of I - gamma P at the centre gives each coefficient of U from those before it.
What the cut series leaves over in the Bellman equations is known term by term, and its reach is
as far as that stays below the rounding of those equations.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.sensitivity.rational.chebyshev import Fit, powers_around
from mdpsolve.analysis.sensitivity.rational.expansion import Crossing, Unsuited
from mdpsolve.analysis.sensitivity.rational.polynomials import first_positive
from mdpsolve.analysis.sensitivity.rational.samples import Samples
from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, owners
from mdpsolve.errors import keyword
from mdpsolve.model.process import Process

# Where changes come thick and fast, a short series reaches the next one.
FEW_TERMS = 10
MANY_TERMS = 24
HALVINGS = 46
# An advantage counts once it is this many times its estimated rounding error.
NOISE = 16 * EPSILON
# A tie is judged more loosely than a gain, so that an action that just became best was tied before.
TIE = 8
# Rounding beyond this share of the values would hide changes that matter.
MOST_NOISE = 1e-7
# Values this far below the largest are not followed: each would take ever shorter series.
SMALLEST_SHARE = 1e-30
# Matrices up to this many entries are dense, and up to this many states numpy inverts them. Both
# spare small problems the import of scipy.
DENSE_ENTRIES = 1_000_000
INVERTED_STATES = 200


@dataclass(frozen=True)
class TaylorExpansion:
    advantage: Numbers  # coefficients of the powers of (t - centre) / reach
    noise: Numbers
    centre: Fraction
    reach: Fraction

    def _powers(self, t: Fraction) -> Numbers:
        return float((t - self.centre) / self.reach) ** np.arange(self.advantage.shape[1])

    def _rows_near_zero(self, t: Fraction) -> Ints:
        rise = np.abs(self.advantage[:, 1:]) @ np.abs(self._powers(t)[1:])
        return np.flatnonzero(self.advantage[:, 0] + rise >= -TIE * self.noise)

    def clear_gains(self, t: Fraction) -> Numbers:
        return self.advantage @ self._powers(t) - self.noise

    def first_gain(self, toward: Fraction) -> Crossing | None:
        rows = self.advantage * self._powers(toward)
        rows[:, 0] -= self.noise
        root = first_positive(rows, HALVINGS)
        if root is None:
            return None
        # A step of Newton's method leads from the level of the noise back to 0.
        share, exponents = float(root.just_past), np.arange(1, rows.shape[1])
        slope = (exponents * rows[root.row, 1:]) @ share ** (exponents - 1)
        back = min(self.noise[root.row] / slope, share) if slope > 0 else 0
        distance = toward - self.centre
        blur = Fraction(back + 2.0**-HALVINGS) * abs(distance)
        return Crossing(Fraction(float(self.centre + root.just_past * distance)), blur)

    def tied(self, low: Fraction, high: Fraction) -> Bools:
        farthest = np.maximum(np.abs(self._powers(low)), np.abs(self._powers(high)))
        least = self.advantage[:, 0] - np.abs(self.advantage[:, 1:]) @ farthest[1:]
        tied: Bools = least >= -TIE * self.noise
        return tied

    def near_miss(self, low: Fraction, high: Fraction) -> Fraction | None:
        for toward in (low, high):
            powers = self._powers(toward)
            worse = np.maximum(self.advantage[:, 0], self.advantage @ powers) < -TIE * self.noise
            rows = self.advantage[worse] * powers
            rows[:, 0] += self.noise[worse]
            if root := first_positive(rows, HALVINGS):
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


class TaylorArithmetic:
    is_exact = False
    finest = Fraction(1, 2**37)

    def __init__(self, samples: Samples) -> None:
        self.shape, self.horizon, self.fit = samples.shape, samples.horizon, Fit.of(samples)
        shape, chances = self.shape, self.fit.probability
        entries = shape.pair_count * shape.state_count
        self._dense = entries * len(chances.coefficients) <= DENSE_ENTRIES or (
            entries <= 5 * shape.transition_count
        )
        self._chances = _stacked(shape, chances.coefficients, self._dense)
        self._chance_sizes = _stacked(shape, chances.size[None], self._dense)
        self._degree = max(self.fit.gamma.degree + chances.degree, *(s.degree for s in self.fit))
        self._unit = 1.0  # near the last reach, which keeps the coefficients from overflowing
        # Errors of one sign, and of mixed signs, to see what the equations make of them.
        mixed = np.sign(np.sin(np.outer(np.arange(1, shape.state_count + 1) ** 2, [1.0, 2.0])))
        self._signs = np.column_stack((np.ones(shape.state_count), mixed))
        limits.require(
            (self.horizon or 1) * shape.pair_count * (MANY_TERMS + self._degree),
            4 * limits.KEPT_VALUES,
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
                advantage, noise, reach = self._by_stages(stages, local, terms)
            else:
                advantage, noise, reach = self._stationary(stages[0], local, terms)
            reach = min(reach, 1 / self._unit)
            advantage *= reach ** np.arange(advantage.shape[1])
        if not (reach > 0 and np.isfinite(advantage).all() and np.isfinite(noise).all()):
            raise Unsuited
        reach *= self._unit
        self._unit = max(reach, 1e-6)
        return TaylorExpansion(advantage, noise, centre, Fraction(reach))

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
        both = self._chances @ np.hstack((values, errors))
        both = both.reshape(len(local.weights), self.shape.pair_count, -1)
        q = local.reward.copy()
        for power, weights in enumerate(local.weights.T):
            if weights.any():
                weighted = np.tensordot(weights, both, 1)
                q[:, power : power + terms] += weighted[:, :terms]
        return q, np.tensordot(local.weights[:, 0], both[:, :, terms:], 1)

    def _sizes(self, values: Numbers) -> Numbers:
        """For each pair, the sum of the sizes of the terms of its advantage."""
        sizes: Numbers = self.fit.reward.size + self._chance_sizes @ np.abs(values)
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
            reach = min(reach, _reach(chosen, terms, sizes[choice]))
            advantages.append(q - chosen[shape.pair_state])
            noises.append(pair_errors + errors[shape.pair_state, 0])
        return Evaluated(np.vstack(advantages[::-1]), NOISE * np.concatenate(noises[::-1]), reach)

    def _stationary(self, choice: Ints, local: Local, terms: int) -> Evaluated:
        shape, acting, count = self.shape, choice >= 0, len(local.weights)
        pairs = np.maximum(choice, 0)
        chain = self._chances[(np.arange(count)[:, None] * shape.pair_count + pairs).ravel()]
        solve = _solver(chain, local.weights[:, 0], acting)
        # Each row begins as a term of the reward, gathers what the earlier terms of U add to it,
        # and is then solved for a term of U. The rows past the last term are what is left over.
        series = local.reward[pairs].T * acting
        for k in range(terms):
            series[k] = solve(series[k])
            onward = (chain @ series[k]).reshape(count, -1) * acting
            series[k + 1 : k + 1 + self._degree] += local.weights[:, 1:].T @ onward
        values, sizes = series[:terms].T, self._sizes(series[0])
        errors = solve(self._signs * (sizes[pairs] * acting)[:, None])
        advantage, carried = self._look_ahead(local, values, errors)
        advantage[:, :terms] -= values[shape.pair_state]
        noise = NOISE * (sizes + np.abs(carried - errors[shape.pair_state]).max(axis=1))
        if not noise.max() <= MOST_NOISE * sizes.max() or not _is_accurate(errors, sizes):
            raise Unsuited
        advantage[choice[acting]] = 0
        return Evaluated(advantage, noise, _reach(series.T, terms, sizes[pairs]))


def _is_accurate(errors: Numbers, sizes: Numbers) -> bool:
    """Whether the solved values have any correct digits."""
    return bool(EPSILON * np.abs(errors).max() < 1e-3 * sizes.max())


def _reach(series: Numbers, terms: int, sizes: Numbers) -> float:
    """How far no term outgrows its state's size, and no term left over outgrows its rounding."""
    shares = (np.abs(series[:, 1:]) / sizes[:, None]).max(axis=0)
    shares[terms - 1 :] /= EPSILON
    return float((shares ** (-1 / np.arange(1, series.shape[1]))).min(initial=np.inf))


def _stacked(shape: Process, coefficients: Numbers, dense: bool) -> Any:
    """For each row of coefficients a matrix of pairs by states, one below the other."""
    inside = shape.successor != shape.episode_end
    pairs, count = owners(shape.first_outcome)[inside], len(coefficients)
    rows = (np.arange(count)[:, None] * shape.pair_count + pairs).ravel()
    columns, entries = np.tile(shape.successor[inside], count), coefficients[:, inside].ravel()
    height, width = count * shape.pair_count, shape.state_count
    if dense:
        return np.bincount(rows * width + columns, entries, height * width).reshape(height, width)
    from scipy.sparse import csr_array

    return csr_array((entries, (rows, columns)), shape=(height, width))


def _solver(chain: Any, weights: Numbers, acting: Bools) -> Callable[[Numbers], Numbers]:
    """The inverse of I - gamma P. That of the transpose needs no pivoting, so tiny values last."""
    count = len(acting)
    moves = sum(weight * chain[j * count : (j + 1) * count] for j, weight in enumerate(weights))
    try:
        if isinstance(moves, np.ndarray):
            matrix = moves * -acting[:, None].astype(float)
            matrix.flat[:: count + 1] += 1
            if count <= INVERTED_STATES:
                return np.linalg.inv(matrix.T).T.dot
            from scipy.linalg.lapack import dgetrf, dgetrs

            factors, pivots, _ = dgetrf(matrix.T, overwrite_a=True)
            return lambda right: dgetrs(factors, pivots, right, trans=1)[0]
        from scipy.sparse import diags_array, eye_array
        from scipy.sparse.linalg import splu

        matrix = (eye_array(count) - diags_array(acting.astype(float)) @ moves).tocsc()
        options = {"SymmetricMode": True}
        solve: Callable[[Numbers], Numbers] = splu(
            matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.01, options=options
        ).solve
    except (np.linalg.LinAlgError, RuntimeError):
        raise Unsuited from None
    return solve
