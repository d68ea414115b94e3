"""A policy's advantages as Taylor series in floats, for models of any size.

Write the rewards r, the discounted transitions W and the values U in powers of the distance from
a centre. Equal powers in Bellman's equation, U = r + W U, give

    (I - W_0) U_k = r_k + W_1 U_(k-1) + ... + W_k U_0,

so one linear system gives each term from those before it. The series is cut, but what that leaves
over in the equation is known, term by term. The series is used only as far as those terms stay
below the equation's own rounding, so it is as good there as a solve in floats would be.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.sensitivity.parameter import Parameter
from mdpsolve.analysis.sensitivity.thresholds.advantages import Advantages, Unsuited
from mdpsolve.analysis.sensitivity.thresholds.fits import SPARE, Fit, Series
from mdpsolve.analysis.sensitivity.thresholds.policies import policies_for
from mdpsolve.analysis.sensitivity.thresholds.walk import STRIDE, Walk
from mdpsolve.arrays import EPSILON, Ints, Numbers, pick
from mdpsolve.errors import keyword
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import expect
from mdpsolve.solvers.chains.library import IllConditioned
from mdpsolve.solvers.chains.linear import LinearSystem
from mdpsolve.solvers.chains.long_run import LongRun

# Where changes come thick and fast, a short series reaches the next one.
FEW_TERMS = 10
MANY_TERMS = 24
# The model compiled at a centre serves each policy that is sought within this share of its reach.
REUSED = Fraction(4, 5)
# Thresholds that are closer together than this share of a stretch count as one.
RESOLUTION = Fraction(1, 2**37)
# No term of an advantage may be more than this many times the terms of its Bellman equation.
MOST_GROWTH = 4
# An advantage counts once it is this many times its estimated rounding error.
NOISE = 16 * EPSILON
# Rounding beyond this share of the values would hide changes that matter.
MOST_NOISE = 1e-6
# With an error beyond this share, not even the estimate of the error can be trusted.
MOST_ERROR = 1e-3
# Values this far below the largest are not followed: each would take ever shorter series.
SMALLEST_SHARE = 1e-30


class Centre:
    """The model as a power series around one place. Arrays have a row for each power."""

    def __init__(self, parameter: Parameter, fit: Fit, place: Fraction, unit: Fraction) -> None:
        self.fit, self.place, self.unit = fit, place, unit
        model = parameter.comparable_at(place)
        self.process = model.maximising()
        powers = fit.powers_around(place, unit)

        def series(value: Numbers, fitted: Series) -> Numbers:
            count = len(fitted.coefficients)
            return np.vstack((value, powers[:count, 1:count].T @ fitted.coefficients))

        self.reward = series(self.process.reward, fit.reward)
        self.initial_values = series(model.sign * model.first_values(), fit.initial_values)
        gamma = series(np.array([model.discount]), fit.gamma)[:, 0]
        if parameter.average:
            gamma = np.ones(1)
        self.discount = gamma[0]
        # The transitions are the centre's, plus each Chebyshev coefficient times the change of its
        # polynomial. A column for each of those parts has its factor, with the discount.
        powers[0, 0] = 1
        parts = powers if fit.moves_transitions else powers[:1, :1]
        self._factors = np.array([np.convolve(gamma, part) for part in parts]).T
        self.degree = len(self._factors) - 1

    def new_q(self, terms: int) -> Numbers:
        """The rewards, with room for all that the look-ahead adds from so many terms of U."""
        return np.pad(self.reward, ((0, terms + self.degree - len(self.reward)), (0, 0)))

    def look_ahead(self, q: Numbers, values: Numbers) -> None:
        """Add W U to the series q, for some terms of U."""
        parts = _expected(self.process, values)[None]
        if self.fit.moves_transitions:
            changes = np.array([_expected(each, values) for each in self.fit.models]) - parts
            parts = np.vstack((parts, np.tensordot(self.fit.to_series[1:-SPARE], changes, 1)))
        for power, term in enumerate(np.tensordot(self._factors, parts, 1)):
            q[power : power + len(values)] += term

    def sizes(self, values: Numbers, gross: Numbers) -> Numbers:
        """For each pair, the size of its advantage's terms, which sets its rounding.

        `gross` is the size of each value before anything cancelled in it.
        """
        fit, onward = self.fit, expect(self.process, gross)
        if fit.moves_transitions:
            fitted = fit.series([expect(each, values) for each in fit.models])
            onward = np.maximum(onward, fitted.size)
        sizes: Numbers = fit.reward.size + onward + gross[self.process.pair_state]
        return sizes + (SMALLEST_SHARE * sizes.max() or 1)


class Evaluated(NamedTuple):
    advantage: Numbers  # a row for each power
    noise: Numbers
    reach: float  # in the centre's unit
    is_sharp: bool = True


class TaylorSeries:
    def __init__(self, parameter: Parameter, fit: Fit) -> None:
        self.parameter, self.fit = parameter, fit
        self._reach = self._width = fit.places[-1] - fit.places[0]
        self._centre: Centre | None = None
        limits.require(
            (parameter.model.horizon or 1)
            * parameter.model.pair_count
            * (MANY_TERMS + len(fit.places)),
            limits.SWEEP_COEFFICIENTS,
            "coefficients of the actions' values",
            f"ask for one solution a point, with {keyword('at')} or {keyword('step')}",
        )

    def __call__(self, stages: Ints, at: Fraction, far: bool) -> Advantages:
        if self._centre and abs(at - self._centre.place) < REUSED * self._reach:
            found = self._around(self._centre, stages, far)
            if abs(at - found.centre) < REUSED * found.reach:
                return found
        # A unit near the last reach keeps the coefficients from overflowing.
        unit = max(self._reach, self._width / 10**6)
        self._centre = Centre(self.parameter, self.fit, Fraction(float(at)), unit)
        return self._around(self._centre, stages, far)

    @np.errstate(all="ignore")
    def _around(self, centre: Centre, stages: Ints, far: bool) -> Advantages:
        terms = max(len(centre.reward), len(centre.initial_values))
        if centre.degree:  # otherwise the values are polynomials like the rewards
            terms = max(terms, MANY_TERMS if far else FEW_TERMS)
        try:
            if self.parameter.model.horizon:
                advantage, noise, reach, is_sharp = _by_stages(centre, stages, terms)
            else:
                solve = _solver(centre.process.following(stages[0]), self.parameter.average)
                advantage, noise, reach, is_sharp = _stationary(centre, stages[0], terms, solve)
        except IllConditioned:
            raise Unsuited from None
        reach = min(reach, float(self._width / centre.unit))
        if max(centre.degree, len(centre.reward) - 1) > 1:
            # Large terms of a curve would cancel, and leave their rounding.
            reach = min(reach, _reach(advantage, len(advantage), MOST_GROWTH * noise / NOISE))
        advantage *= reach ** np.arange(len(advantage))[:, None]
        if not (reach > 0 and np.isfinite(advantage).all() and np.isfinite(noise).all()):
            raise Unsuited
        self._reach = Fraction(reach * centre.unit)
        resolution = max(RESOLUTION * self._width, abs(centre.place) / 2**50)
        rows = np.arange(len(noise))
        return Advantages(advantage.T, noise, rows, centre.place, self._reach, resolution, is_sharp)


def follow(walk: Walk, fit: Fit, stop: Fraction, may_skip_ends: bool = False) -> None:
    """Walk on to `stop`, by series around places within a fit."""
    # A sample leaves out the transitions whose chance happens to be 0 there.
    fullest = max(fit.models, key=lambda model: model.size)
    policies = policies_for(fullest, fit.models, walk.parameter.average)
    start = (
        walk.parameter.comparable_at(walk.done + STRIDE * (stop - walk.done))
        if may_skip_ends
        else fit.models[0]
    )
    walk.over(
        policies, TaylorSeries(walk.parameter, fit), policies.first(start), stop, may_skip_ends
    )


def _solver(chain: Process, average: bool) -> Callable[[Numbers], Numbers]:
    """From a reward for each state that acts: the values or, on average, the relative values."""
    if not average:
        return LinearSystem(chain, patient=False).solve
    long_run = LongRun(chain, patient=False)

    def relative_values(reward: Numbers) -> Numbers:
        solved = long_run.poisson(chain.paying(reward))
        return solved.relative + solved.correction

    return relative_values


def _stationary(
    centre: Centre, choice: Ints, terms: int, solve: Callable[[Numbers], Numbers]
) -> Evaluated:
    process, pairs, q = centre.process, choice[choice >= 0], centre.new_q(terms)
    values = np.zeros((terms, process.state_count))
    for k in range(terms):
        values[k] = solve(q[k, pairs])
        centre.look_ahead(q[k:], values[k : k + 1])
    # A value near 0 may be the difference of large rewards, and has their rounding.
    gross = np.abs(values[0]) + np.abs(solve(centre.fit.reward.size[pairs]))
    sizes = centre.sizes(values[0], gross)
    # To see what the equations make of rounding, solve for errors of one sign, and of mixed signs.
    signs = np.sign(np.sin(np.outer([0, 1, 2], np.arange(1.0, len(pairs) + 1) ** 2) + 0.5))
    errors = np.array([solve(each * sizes[pairs]) for each in signs])
    if not EPSILON * np.abs(errors).max() < MOST_ERROR * sizes.max():
        raise Unsuited
    carried = centre.discount * _expected(process, errors)
    spread = np.abs(_less_the_chosen(process, carried, choice)).max(axis=0)
    noise = NOISE * (np.append(sizes + pick(sizes, choice)[process.pair_state], gross) + spread)
    return Evaluated(
        _less_the_chosen(process, q, choice),
        noise,
        _reach(q[:, pairs], terms, sizes[pairs]),
        is_sharp=noise.max() <= MOST_NOISE * sizes.max(),
    )


def _by_stages(centre: Centre, stages: Ints, terms: int) -> Evaluated:
    process, values = centre.process, centre.initial_values
    errors, advantages, noises, reach = centre.fit.initial_values.size, [], [], np.inf
    for choice in stages[::-1]:
        centre.look_ahead(q := centre.new_q(terms), values)
        sizes = centre.sizes(values[0], np.abs(values[0]))
        sizes += centre.discount * expect(process, errors)
        chosen, errors = q[:, choice] * (choice >= 0), pick(sizes, choice)
        values, reach = chosen[:terms], min(reach, _reach(chosen, terms, sizes[choice]))
        advantages.append(q - chosen[:, process.pair_state])
        noises.append(sizes + errors[process.pair_state])
    return Evaluated(np.hstack(advantages[::-1]), NOISE * np.concatenate(noises[::-1]), reach)


def _less_the_chosen(process: Process, q: Numbers, choice: Ints) -> Numbers:
    """For each row of Q: the advantage of each pair, and then that of stopping in each state."""
    chosen = q[:, choice] * (choice >= 0)
    return np.hstack((q - chosen[:, process.pair_state], -chosen))


def _expected(process: Process, values: Numbers) -> Numbers:
    """For each row of values, each pair's expected value of the next state."""
    if process.in_steps or len(values) == 1:
        return np.array([expect(process, row, repeated=True) for row in values])
    return process.rows.times(np.pad(values.T, ((0, 1), (0, 0)))).T


def _reach(series: Numbers, terms: int, sizes: Numbers) -> float:
    """How far no term outgrows its column's size, and no term left over outgrows its rounding."""
    shares = (np.abs(series[1:]) / sizes).max(axis=1, initial=0)
    shares[terms - 1 :] /= EPSILON
    return float((shares ** (-1 / np.arange(1, len(series)))).min(initial=np.inf))
