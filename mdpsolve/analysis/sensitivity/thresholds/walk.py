"""Walk along the parameter from one optimal policy to the next (parametric policy iteration).

Why no threshold is missed: a policy is optimal wherever none of its advantages is above 0, and
the advantages are known as functions of the parameter, not only at samples. So the first root at
which one of them turns positive ends the policy's interval. Policy iteration a little past that
root gives the next policy, whose own advantages must show that it is optimal all the way back to
the root. If they do not, another policy lies between the two, and the step is taken again, shorter.

Three arithmetics supply the advantages: `lines.py`, `exact.py` and `series.py`.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from mdpsolve import progress
from mdpsolve.analysis.sensitivity.parameter import Parameter
from mdpsolve.analysis.sensitivity.results import Interval
from mdpsolve.analysis.sensitivity.thresholds.advantages import Advantages, Arithmetic, Unsuited
from mdpsolve.analysis.sensitivity.thresholds.intervals import Best, Joiner
from mdpsolve.analysis.sensitivity.thresholds.policies import Policies, SeveralClasses
from mdpsolve.arrays import Ints, Number
from mdpsolve.solvers.optimum.optimum import optimum

# Past a root, where many actions tie, the next place lies this share of the last reach further.
STRIDE = Fraction(1, 2**13)
# On a large model thousands of tiny gains rise out of the noise one by one. They are taken early,
# and so together, once they are this share of it.
EAGER = 1 / 64
# At an end of the range, such as gamma = 1, values may grow past what floats can compare. Within
# this share of it, the policy beside it is then taken to hold; and within the wider share too, but
# with a note.
EDGE = Fraction(1, 10**6)
WIDE_EDGE = Fraction(1, 100)
# A threshold is moved to a round number by at most this share of its size, or of the range.
MOST_ROUNDING = Fraction(1, 10**12)


class Settled(NamedTuple):
    stages: Ints  # the last policy with finite values
    advantages: Advantages  # this outcome holds for as long as none of their rows gains
    unbounded: bool


def settle(
    policies: Policies, arithmetic: Arithmetic, stages: Ints, at: Fraction, far: bool = True
) -> Settled:
    """Policy iteration at one place."""
    seen = set()
    while (key := stages.tobytes()) not in seen:
        seen.add(key)
        advantages = arithmetic(stages, at, far)
        advantages = advantages.only(policies.usable[advantages.rows])
        if not len(gains := advantages.gains(at)):
            if not advantages.is_sharp or advantages.reach < advantages.resolution:
                break
            return Settled(stages, advantages, False)
        better = policies.taking(stages, advantages.gains(at, EAGER))
        if loop := policies.loop_of(better):  # perhaps by a gain that is only noise
            better = policies.taking(stages, gains)
            loop = policies.loop_of(better)
        if loop:
            # An improvement that never ends goes round a loop that pays (Bertsekas and Tsitsiklis,
            # 1991). The values are unbounded until the reward of a round trip falls below 0.
            trip = arithmetic(loop.choice[None], at, far)
            trip = trip.only(trip.rows == loop.pair)
            if not len(trip.gains(at)) or trip.reach < trip.resolution:
                break
            return Settled(stages, trip._replace(coefficients=-trip.coefficients), True)
        stages = better
    raise Unsuited  # only rounding can lead here


class Walk:
    """Gathers the intervals from low to high, over one stretch of that range after another."""

    def __init__(
        self, parameter: Parameter, low: Fraction, high: Fraction, may_skip_ends: bool = False
    ) -> None:
        self.parameter, self.low, self.high = parameter, low, high
        self._may_skip_ends = may_skip_ends
        self.joiner = Joiner(parameter.model)
        self.done = low
        self.near_misses: list[float] = []  # where an interval could hide below rounding
        self.skipped: list[float] = []  # where floats could tell nothing

    @cached_property
    def intervals(self) -> list[Interval]:
        """All of them, once the walk is over."""
        number = self.parameter.model.number
        return self.joiner.intervals(number(self.low), number(self.high))

    def over(
        self, policies: Policies, arithmetic: Arithmetic, stages: Ints, stop: Fraction
    ) -> None:
        """Go on to `stop`, from the policy `stages`. It raises Unsuited where it cannot."""
        waiting: tuple[Number, Best | None] | None = None
        try:
            for start, best in self._steps(policies, arithmetic, stages, stop):
                # A step that is too short for floats to tell its ends apart cannot be shown.
                if waiting and start > waiting[0]:
                    self.joiner.add(*waiting)
                waiting = max(start, waiting[0]) if waiting else start, best
        finally:
            if waiting and waiting[0] < self.parameter.model.number(stop):
                self.joiner.add(*waiting)
        self.done = stop

    def advance_to(self, place: Fraction) -> None:
        self.done = place
        share = (place - self.low) / (self.high - self.low)
        progress.report("following the optimal policy", int(1000 * share), 1000)

    def _steps(
        self, policies: Policies, arithmetic: Arithmetic, stages: Ints, stop: Fraction
    ) -> Iterator[tuple[Number, Best | None]]:
        """Where each step starts, and what is optimal from there. None is for unbounded values."""
        first, width = self.done, stop - self.done
        stride, blur, resolution, far = STRIDE * width, Fraction(0), Fraction(0), True
        while (start := self.done) < stop - resolution:
            at = _a_little_past(start, max(min(stride, (stop - start) / 2), resolution))
            try:
                found, advantages, unbounded = settle(policies, arithmetic, stages, at, far)
            except Unsuited as error:
                from_an_end = min(at - first, stop - at) / width
                if (
                    not self._may_skip_ends
                    or from_an_end > WIDE_EDGE
                    or isinstance(error, SeveralClasses)
                ):
                    raise
                if from_an_end > EDGE:
                    self.skipped.append(float(at))
                self.done, stride = 2 * at - first, at - first
                continue
            advantages = advantages.contested()
            centre, reach, resolution = advantages.centre, advantages.reach, advantages.resolution
            low, high = max(start, centre - reach), min(stop, centre + reach)
            if behind := advantages.first_gain(at, low):
                low = behind.just_past
            if low - start > resolution:
                stride = (low - start) / 4
                continue
            if ahead := advantages.first_gain(at, high):
                high = ahead.just_past
            best = None if unbounded else self._best(policies, found, advantages, low, high)
            yield self._threshold(start, blur), best
            self.advance_to(high)
            stages, far = found, ahead is None
            if ahead:
                blur, stride = ahead.blur, reach * STRIDE
                # What these advantages say of the next place saves a round of improvement there.
                better = policies.taking(stages, advantages.gains(high + stride, EAGER))
                if not unbounded and policies.loop_of(better) is None:
                    stages = better
            else:
                # The same policy goes on. A new series is costly, so it is centred further ahead.
                is_line = advantages.coefficients.shape[1] <= 2
                blur, stride = Fraction(0), reach * (STRIDE**2 if is_line else Fraction(1, 2))

    def _best(
        self, policies: Policies, stages: Ints, found: Advantages, low: Fraction, high: Fraction
    ) -> Best:
        best = policies.best(stages, found.tied(low, high))
        if policies.is_balanced(best):  # raises NoAnswer, if the total then swings for ever
            optimum(self.parameter.model_at((low + high) / 2))
        if (place := found.near_miss(low, high)) is not None:
            self.near_misses.append(float(place))
        return best

    def _threshold(self, just_past: Fraction, blur: Fraction) -> Number:
        """The shortest decimal that is as likely as any to be the root."""
        root = just_past - blur
        if slack := min(blur, MOST_ROUNDING * min(self.high - self.low, 1 + abs(root))):
            digits = math.floor(-math.log10(slack)) - 1
            while abs(round(root, digits) - root) > slack:
                digits += 1
            root = round(root, digits)
        return self.parameter.model.number(root)


def _a_little_past(start: Fraction, stride: Fraction) -> Fraction:
    """From half a stride to a whole one past the start, with few bits, and seldom a root itself."""
    grid = 2 ** (int(1 / stride).bit_length() + 3)
    return Fraction((math.floor((start + stride) * grid) - 1) | 1, grid)
