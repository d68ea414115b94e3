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
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.sensitivity.parameter import Parameter
from mdpsolve.analysis.sensitivity.thresholds.advantages import TIE, Advantages, Unsuited
from mdpsolve.analysis.sensitivity.thresholds.fits import Centre, Fit
from mdpsolve.analysis.sensitivity.thresholds.policies import policies_for
from mdpsolve.analysis.sensitivity.thresholds.walk import Walk
from mdpsolve.arrays import EPSILON, Ints, Numbers, pick
from mdpsolve.errors import keyword
from mdpsolve.model.process import Process
from mdpsolve.solvers.chains.library import DIRECT_STATES, IllConditioned
from mdpsolve.solvers.chains.linear import LinearSystem
from mdpsolve.solvers.chains.long_run import LongRun

# Where changes come thick and fast, a short series reaches the next one.
FEW_TERMS = 10
MANY_TERMS = 24
# The model compiled at a centre serves each policy that is sought within this share of its reach.
REUSED = 0.8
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
# Actions are eliminated where the states have more than this many on average, and in all.
MANY_ACTIONS = 10
MANY_PAIRS = 10_000
# Those are kept that may lose less than this many times the largest gain in sight.
WIDTH_OF_SHORTLIST = 8


class Evaluated(NamedTuple):
    advantage: Numbers  # a row for each power
    noise: Numbers
    reach: float  # in the centre's unit
    is_sharp: bool = True


class Shortlist(NamedTuple):
    """The pairs that may become the best near a centre (action elimination, after MacQueen).

    Under one policy, with the values V, all the others lose by more than `margin` within `reach`.
    Under any policy with the values U, an advantage differs from that by W (U - V) - (U - V), which
    is at most 2 max |U - V|; a change of the long-run gain adds as much as one more. So the others
    still lose while U is within a third of the margin of V.
    """

    pairs: Ints
    centre: Centre  # with these pairs alone
    stopping: Numbers  # the series of -V
    margin: float
    reach: float

    @classmethod
    def of(cls, centre: Centre, found: Evaluated) -> "Shortlist":
        series, stopping = np.hsplit(found.advantage, [centre.process.pair_count])
        powers = found.reach ** np.arange(1, len(series))
        highest = series[0] + powers @ np.abs(series[1:]) + TIE * found.noise[: series.shape[1]]
        margin = WIDTH_OF_SHORTLIST * highest.max()
        pairs = np.flatnonzero(highest >= -margin)
        return cls(
            pairs,
            Centre(centre.fit, centre.model, centre.place, centre.unit, pairs),
            stopping.copy(),
            margin,
            found.reach,
        )

    def reach_for(self, found: Evaluated) -> float:
        """How far the values of another policy stay within a third of the margin of V."""
        terms = zip_longest(found.advantage[:, len(self.pairs) :], self.stopping, fillvalue=0)
        drift = [np.abs(u - v).max() for u, v in terms]
        reaches = min(self.reach, found.reach) * np.linspace(0, 1, 21)
        return float(reaches[np.polyval(drift[::-1], reaches) < self.margin / 3].max(initial=0))


class TaylorSeries:
    def __init__(self, parameter: Parameter, fit: Fit) -> None:
        self.parameter, self.fit, model = parameter, fit, parameter.model
        limits.require(
            (model.horizon or 1) * model.pair_count * (MANY_TERMS + len(fit.places)),
            limits.SWEEP_COEFFICIENTS,
            "coefficients of the actions' values",
            f"ask for one solution a point, with {keyword('at')} or {keyword('step')}",
        )
        self._reach = self._width = fit.places[-1] - fit.places[0]
        self._centre: Centre | None = None
        self._shortlist: Shortlist | None = None
        is_wide = model.pair_count > max(MANY_ACTIONS * model.state_count, MANY_PAIRS)
        self._eliminates = is_wide and not model.horizon
        # An LU seldom needs refining. Its residuals show whether it does.
        self._roughly = model.state_count <= DIRECT_STATES and not parameter.average

    @np.errstate(all="ignore")
    def __call__(self, stages: Ints, at: Fraction, far: bool) -> Advantages:
        """With as much as can be kept from the policy before."""

        def covers(found: Advantages) -> bool:
            return abs(at - found.centre) < REUSED * found.reach

        if self._centre and abs(at - self._centre.place) < REUSED * self._reach:
            if not far and (found := self._on_the_shortlist(stages[0])) and covers(found):
                return found
            if covers(found := self._in_full(self._centre, stages, far)):
                return found
        # A unit near the last reach keeps the coefficients from overflowing.
        place, unit = Fraction(float(at)), max(self._reach, self._width / 10**6)
        self._centre = Centre(self.fit, self.parameter.comparable_at(place), place, unit)
        return self._in_full(self._centre, stages, far)

    def _in_full(self, centre: Centre, stages: Ints, far: bool) -> Advantages:
        found = self._evaluated(centre, stages, MANY_TERMS if far else FEW_TERMS)
        self._shortlist = Shortlist.of(centre, found) if self._eliminates else None
        advantages = self._scaled(centre, found, np.arange(len(found.noise)))
        self._reach = advantages.reach * (1 + RESOLUTION)  # not short of the width by rounding
        return advantages

    def _on_the_shortlist(self, choice: Ints) -> Advantages | None:
        short, model = self._shortlist, self.parameter.model
        if short is None or not np.isin(choice[choice >= 0], short.pairs).all():
            return None
        among_them = np.where(choice < 0, -1, np.searchsorted(short.pairs, choice))
        found = self._evaluated(short.centre, among_them[None], FEW_TERMS)
        found = found._replace(reach=short.reach_for(found))
        rows = np.append(short.pairs, model.pair_count + np.arange(model.state_count))
        return self._scaled(short.centre, found, rows)

    def _evaluated(self, centre: Centre, stages: Ints, terms: int) -> Evaluated:
        # Where only the rewards move, the values are polynomials like them.
        terms = max(terms * (centre.degree > 0), len(centre.reward), len(centre.initial_values))
        try:
            if self.parameter.model.horizon:
                found = _by_stages(centre, stages, terms)
            else:
                found = self._stationary(centre, stages[0], terms)
        except IllConditioned:
            raise Unsuited from None
        reach = min(found.reach, float(self._width / centre.unit))
        if max(centre.degree, len(centre.reward) - 1) > 1:
            # Large terms of a curve would cancel, and leave their rounding.
            sizes = MOST_GROWTH * found.noise / NOISE
            reach = min(reach, _reach(found.advantage, len(found.advantage), sizes))
        if not (
            reach > 0 and np.isfinite(found.advantage).all() and np.isfinite(found.noise).all()
        ):
            raise Unsuited
        return found._replace(reach=reach)

    def _scaled(self, centre: Centre, found: Evaluated, rows: Ints) -> Advantages:
        coefficients = found.advantage.T * found.reach ** np.arange(len(found.advantage))
        reach = Fraction(found.reach * centre.unit)
        resolution = max(RESOLUTION * self._width, abs(centre.place) / 2**50)
        return Advantages(
            coefficients, found.noise, rows, centre.place, reach, resolution, found.is_sharp
        )

    def _stationary(self, centre: Centre, choice: Ints, terms: int) -> Evaluated:
        """Solve for one term of the values after another, up to so many."""
        process, pairs, onward = centre.process, choice[choice >= 0], centre.no_look_ahead(terms)
        solve = _solver(process.following(choice), self.parameter.average)
        values = [solve(process.reward[pairs], False)]
        # A value near 0 may be the difference of large rewards, and has their rounding.
        gross = np.abs(values[0]) + np.abs(solve(centre.reward_size[pairs], True))
        sizes, width = centre.sizes(values[0], gross), float(self._width / centre.unit)
        for k in range(1, terms + 1):
            centre.look_ahead(onward[k - 1 :], values[-1][None])
            chosen = centre.q(onward, pairs)
            # A few terms may reach across the whole of a narrow stretch.
            if k == terms or self._reach >= self._width:
                reach = min(_reach(chosen, k, sizes[pairs]), width)
                if k == terms or reach == width:
                    break
            values.append(solve(chosen[k], self._roughly))
        q = centre.q(onward[: max(k + centre.degree, len(centre.reward))])
        if self._roughly:
            residuals = np.abs(chosen[:k] - np.array(values)[:, choice >= 0])
            if (reach ** np.arange(k) @ residuals > NOISE / 4 * sizes[pairs]).any():
                self._roughly = False
                return self._stationary(centre, choice, terms)
        # What do the equations make of rounding? Solve for errors of one sign, and of mixed signs.
        signs = np.sign(np.sin(np.outer([0, 1, 2], np.arange(1.0, len(pairs) + 1) ** 2) + 0.5))
        errors = np.array([solve(each * sizes[pairs], True) for each in signs])
        if not EPSILON * np.abs(errors).max() < MOST_ERROR * sizes.max():
            raise Unsuited
        carried = _less_the_chosen(process, centre.discounted(errors), choice)
        own = np.append(sizes + pick(sizes, choice)[process.pair_state], gross)
        noise = NOISE * (own + np.abs(carried).max(axis=0))
        is_sharp = noise.max() <= MOST_NOISE * sizes.max()
        return Evaluated(_less_the_chosen(process, q, choice), noise, reach, is_sharp)


def follow(walk: Walk, fit: Fit, stop: Fraction) -> None:
    """Walk on to `stop`, by series around places within a fit."""
    # A sample leaves out the transitions whose chance happens to be 0 there.
    fullest = max(fit.models, key=lambda model: model.size)
    policies = policies_for(fullest, fit.models, walk.parameter.average)
    walk.over(policies, TaylorSeries(walk.parameter, fit), policies.first(fit.models[0]), stop)


def _solver(chain: Process, average: bool) -> Callable[[Numbers, bool], Numbers]:
    """From a reward for each state that acts: the values or, on average, the relative values."""
    if not average:
        system = LinearSystem(chain, patient=False)
        return lambda reward, roughly: system.solve(reward, roughly=roughly)
    long_run = LongRun(chain, patient=False)

    def relative_values(reward: Numbers, roughly: bool) -> Numbers:
        solved = long_run.poisson(chain.paying(reward))
        values = solved.relative + solved.correction
        return values - values[:1]

    return relative_values


def _by_stages(centre: Centre, stages: Ints, terms: int) -> Evaluated:
    process, values = centre.process, centre.initial_values
    errors, advantages, noises, reach = centre.fit.initial_values.size, [], [], np.inf
    for choice in stages[::-1]:
        centre.look_ahead(onward := centre.no_look_ahead(terms), values)
        q = centre.q(onward)
        sizes = centre.sizes(values[0], np.abs(values[0]))
        sizes += centre.discounted(errors[None])[0]
        chosen, errors = q[:, choice] * (choice >= 0), pick(sizes, choice)
        values, reach = chosen[:terms], min(reach, _reach(chosen, terms, sizes[choice]))
        advantages.append(q - chosen[:, process.pair_state])
        noises.append(sizes + errors[process.pair_state])
    return Evaluated(np.hstack(advantages[::-1]), NOISE * np.concatenate(noises[::-1]), reach)


def _less_the_chosen(process: Process, q: Numbers, choice: Ints) -> Numbers:
    """For each row of Q: the advantage of each pair, and then that of stopping in each state."""
    chosen = q[:, choice] * (choice >= 0)
    q -= chosen.take(process.pair_state, axis=1)
    return np.hstack((q, -chosen))


def _reach(series: Numbers, terms: int, sizes: Numbers) -> float:
    """How far no term outgrows its column's size, and no term left over outgrows its rounding."""
    shares = (np.abs(series[1:]) / sizes).max(axis=1, initial=0)
    shares[terms - 1 :] /= EPSILON
    return float((shares ** (-1 / np.arange(1, len(series)))).min(initial=np.inf))
