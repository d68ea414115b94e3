"""The exact values of a reward parameter r at which the optimal policy changes.

Under a fixed policy the values are a + r b, from two linear solves, and so is every advantage.
The policy stays optimal until one of those lines crosses 0. Solving at one point in each range
that is still uncovered gives all the pieces, however narrow.
"""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.analysis.sensitivity.intervals import require_few
from mdpsolve.analysis.sensitivity.results import Interval
from mdpsolve.arrays import Bools, Ints, Number, Numbers, is_finite
from mdpsolve.model.model import Model
from mdpsolve.model.process import Process, expected_rewards
from mdpsolve.solvers import graph
from mdpsolve.solvers.average.best import best_average
from mdpsolve.solvers.bellman import advantages
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.linear import LinearSystem
from mdpsolve.solvers.chains.long_run import LongRun
from mdpsolve.solvers.optimum.cycles import with_stops
from mdpsolve.solvers.optimum.optimum import optimum

# Up to this many transitions, pieces are found in fractions even without --exact.
EXACT_TRANSITIONS = 600
# In floats: advantages this small beside the values are 0, and ranges this narrow are points.
NOISE = 1e-13
NARROWEST = 1e-11
# Where in a range to solve. An unround share is unlikely to be a threshold itself.
SHARE = Fraction(53, 127)


class Family(NamedTuple):
    """Maximising models whose rewards are base + r * slope."""

    base: Process
    slope: Process

    @classmethod
    def between(cls, at_zero: Model, at_one: Model) -> "Family":
        base = at_zero.sign * at_zero.rewards_by_outcome()
        rise = at_one.sign * at_one.rewards_by_outcome() - base
        return cls(_paying_outcomes(at_zero, base), _paying_outcomes(at_zero, rise))

    def at(self, r: Number) -> Process:
        reward = self.base.reward + r * self.slope.reward
        magnitude = self.base.reward_magnitude + abs(r) * self.slope.reward_magnitude
        return self.base.rebuilt(Process, reward=reward, reward_magnitude=magnitude)


def _paying_outcomes(model: Model, rewards: Numbers) -> Model:
    reward, magnitude = expected_rewards(model.probability, rewards, model.first_outcome)
    plain = model.changed(minimise=False)
    return replace(plain, reward=reward, reward_magnitude=magnitude, outcome_reward=rewards)


class Piece(NamedTuple):
    """From low to high the choice is optimal, and the values are constant + r * slope."""

    low: Number
    high: Number
    choice: Ints
    constant: Numbers
    slope: Numbers

    @property
    def unbounded(self) -> bool:
        """Some value is +inf. The finite values beside it are then known at one point only."""
        return bool((self.constant == np.inf).any())


class Range(NamedTuple):
    low: Number
    high: Number


class Lines(NamedTuple):
    """Some quantities, each of them constant + r * slope."""

    constant: Numbers
    slope: Numbers

    def where_negative(self) -> Range:
        """The range of r in which none that has a slope is positive."""
        constant, slope = self
        falling, rising = slope < 0, slope > 0
        low = (-constant[falling] / slope[falling]).max(initial=-np.inf)
        return Range(low, (-constant[rising] / slope[rising]).min(initial=np.inf))


def piece_at(family: Family, r: Number) -> Piece:
    model = family.at(r)
    best = optimum(model)
    paying, finite = best.values == np.inf, is_finite(best.values)
    if paying.any():
        low, high = _still_paying(family, best.choice[paying])
        return Piece(min(low, r), max(high, r), best.choice, best.values, model.zeros())
    piece = _finite_piece(family, r, np.where(finite, best.choice, -1), best.ties(), finite)
    if piece is None:
        return Piece(r, r, best.choice, best.values, model.zeros())
    if not finite.all():
        low, high = _still_losing(family, r, ~finite)
        piece = piece._replace(low=max(low, piece.low), high=min(high, piece.high))
    return piece._replace(choice=best.choice, constant=np.where(finite, piece.constant, -np.inf))


def _noise(part: Process, values: Numbers) -> Number:
    if part.exact:
        return 0
    return NOISE * (np.abs(values).max() + part.reward_magnitude.max(initial=0))


def _range_around(r: Number, gains: Lines, constant_noise: Number, slope_noise: Number) -> Range:
    """Where none of the gains, which are at most 0 at r, is positive."""
    steep = np.abs(gains.slope) > slope_noise
    constant, slope = gains.constant[steep], gains.slope[steep]
    constant[np.abs(constant) <= constant_noise] = 0
    low, high = Lines(constant, slope).where_negative()
    if not low < r < high:  # in floats, an action that ties but for rounding must not end the piece
        low, high = Lines(constant - constant_noise - abs(r) * slope_noise, slope).where_negative()
    return Range(min(low, r), max(high, r))


def _finite_piece(
    family: Family, r: Number, choice: Ints, tied: Bools, finite: Bools
) -> Piece | None:
    """None if the choice loops for ever on rewards that are 0 only at this r."""
    base, slope = family
    allowed = finite[base.pair_state] & ~graph.may_enter(base, ~finite)
    lingering, moving = np.zeros(base.state_count, dtype=bool), choice[choice >= 0]
    if base.gamma == 1:
        lingering = graph.end_components(base, tied & allowed).label >= 0
        chain = base.only(moving)
        resting = graph.end_components(chain, graph.all_pairs(chain)).inside
        if (slope.reward[moving[resting]] != 0).any():
            return None
        moving = moving[~resting]
    system = LinearSystem(base.only(moving), Budget() if base.exact else None)
    values, gains, noises = [], [], []
    for part in family:
        part_values = system.solve(part.reward[moving]) if len(moving) else base.zeros()
        advantage, _ = advantages(part, part_values)
        values.append(part_values)
        # Where one can linger at no loss, staying for 0 is one more action.
        gains.append(np.append(advantage[allowed], -part_values[lingering]))
        noises.append(_noise(part, part_values))
    low, high = _range_around(r, Lines(*gains), *noises)
    return Piece(low, high, choice, *values)


def _still_paying(family: Family, pairs: Ints) -> Range:
    """The range in which every cycle of these pairs has a positive mean reward."""
    long_run = LongRun(family.base.only(pairs))
    losses = (-long_run.gain(part.reward[pairs])[long_run.hubs] for part in family)
    return Lines(*losses).where_negative()


def _still_losing(family: Family, r: Number, doomed: Bools) -> Range:
    """A range in which every cycle among the doomed states loses, so that stopping is best."""
    pairs = np.flatnonzero(graph.end_components(family.base, doomed[family.base.pair_state]).inside)
    parts = [part.only(pairs) for part in family]
    stopping = Family(*(with_stops(part, ~part.terminal)[0] for part in parts))
    piece = piece_at(stopping, r)
    return Range(piece.low, piece.high)


def average_piece_at(family: Family, r: Number) -> Piece:
    """Gain and bias are lines too. No action may lead to more gain or, at equal gain, more bias."""
    choice = best_average(family.at(r)).choice
    pairs = choice[choice >= 0]
    long_run = LongRun(family.base.following(choice), Budget() if family.base.exact else None)
    gains, drifts, surpluses, noises = [], [], [], []
    level = np.ones(family.base.pair_count, dtype=bool)
    for part in family:
        part = part.rebuilt(Process, gamma=Fraction(1))
        gain, bias = long_run.gain_and_bias(part.reward[pairs])
        drift, _ = advantages(part.paying(part.reward * 0), gain)
        advantage, _ = advantages(part, bias)
        level &= np.abs(drift) <= _noise(part, gain)
        gains.append(gain)
        drifts.append(drift)
        surpluses.append(advantage - gain[part.pair_state])
        noises.append(_noise(part, bias))
    tests = (np.where(level, *each) for each in zip(surpluses, drifts, strict=True))
    low, high = _range_around(r, Lines(*tests), *noises)
    return Piece(low, high, choice, *gains)


def _inside(gap: Range, number: Callable[[Number], Number]) -> Number:
    start, stop = gap
    if start > -np.inf and stop < np.inf:
        return start + (stop - start) * number(SHARE)
    if stop < np.inf:
        return stop - (1 + abs(stop)) * number(1 + SHARE)
    if start > -np.inf:
        return start + (1 + abs(start)) * number(1 + SHARE)
    return number(-SHARE)


def cover(family: Family, low: Number, high: Number, average: bool = False) -> list[Piece]:
    """Pieces that join up from low to high. Either end may be infinite."""
    base, gaps = family.base, [Range(low, high)]
    pieces: list[Piece] = []
    while gaps:
        gap = gaps.pop()
        progress.report("finding thresholds", len(pieces))
        require_few(len(pieces), base.state_count)
        r = _inside(gap, base.number)
        piece = average_piece_at(family, r) if average else piece_at(family, r)
        piece = piece._replace(low=max(piece.low, gap.low), high=min(piece.high, gap.high))
        pieces.append(piece)
        narrowest = 0 if base.exact else NARROWEST * max(base.reward_scale, abs(r), 1e-3)
        for rest in (Range(gap.low, piece.low), Range(piece.high, gap.high)):
            if rest.low < rest.high and rest.high - rest.low > narrowest:
                gaps.append(rest)
    wide = [piece for piece in pieces if piece.low < piece.high] or pieces[:1]
    wide.sort(key=lambda piece: piece.low)
    ends = [low, *(piece.low for piece in wide[1:]), high]
    return [piece._replace(low=ends[i], high=ends[i + 1]) for i, piece in enumerate(wide)]


def intervals_of(pieces: list[Piece]) -> list[Interval]:
    """With neighbours that have the same policy joined."""
    intervals: list[Interval] = []
    for piece in pieces:
        interval = Interval(piece.low, piece.high, None)
        if not piece.unbounded:
            interval = interval._replace(
                stages=piece.choice[None], doomed=piece.constant == -np.inf
            )
        if intervals and _alike(intervals[-1], interval):
            interval = interval._replace(low=intervals.pop().low)
        intervals.append(interval)
    return intervals


def _alike(first: Interval, second: Interval) -> bool:
    if first.stages is None or second.stages is None:
        return first.stages is second.stages
    return bool((first.stages == second.stages).all() and np.all(first.doomed == second.doomed))
