"""Walk along the parameter from one optimal policy to the next.

Under a fixed policy each advantage is a rational function of the parameter, and the policy stays
optimal until one of them turns positive. Policy iteration a little past that root gives the next
policy. If its own advantages show that it is not optimal all the way back to the root, there is
another between them, and the step is taken again, shorter.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.sensitivity.intervals import Best, first_in_each_state
from mdpsolve.analysis.sensitivity.rational.core import Core
from mdpsolve.analysis.sensitivity.rational.expansion import Arithmetic, Expansion, Unsuited
from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.process import Process

# Past a root, where many actions tie, the next centre lies this share of the last reach further.
LEAD = Fraction(1, 2**13)
# On a large model thousands of tiny gains rise out of the noise one by one. They are taken early,
# and so together, once they are this share of it.
EAGER = 1 / 64
# At an end of the range, such as gamma = 1, values may grow past what floats can compare. Within
# this share of it, the policy beside it is then taken to hold; and within the wider share too, but
# with a note.
EDGE = Fraction(1, 10**6)
WIDE_EDGE = Fraction(1, 100)


class Step(NamedTuple):
    """From `start` to the next step's, `best` holds, or the values are unbounded."""

    start: Fraction
    blur: Fraction  # how far before `start` the change really lies
    centre: Fraction
    best: Best | None
    balanced: bool = False
    near_miss: Fraction | None = None
    skipped: bool = False  # floats could tell nothing here


class Settled(NamedTuple):
    stages: Ints  # the last policy that ends
    expansion: Expansion  # no row of it is positive for as long as this outcome holds
    unbounded: bool


def walk(core: Core, arithmetic: Arithmetic) -> Iterator[Step]:
    shape, finest = core.samples.shape, arithmetic.finest
    stages, start, blur = core.first_stages(), Fraction(0), Fraction(0)
    lead, far = LEAD, True
    while start < 1 - finest:
        centre = _a_little_past(start, max(min(lead, (1 - start) / 2), finest))
        try:
            stages, expansion, unbounded = _settle(core, arithmetic, stages, centre, far)
            if expansion.reach < finest or not (unbounded or expansion.is_sharp):
                raise Unsuited
        except Unsuited:
            if arithmetic.is_exact or WIDE_EDGE < centre < 1 - WIDE_EDGE:
                raise
            if EDGE < centre < 1 - EDGE:
                yield Step(start, blur, centre, None, skipped=True)
            start, lead = 2 * centre, centre
            continue
        reach = expansion.reach
        low, high = max(start, centre - reach), min(Fraction(1), centre + reach)
        if behind := expansion.first_gain(low):
            low = behind.just_past
        if low - start > finest:
            lead = (low - start) / 4
            continue
        if ahead := expansion.first_gain(high):
            high = ahead.just_past
        if unbounded:
            yield Step(start, blur, centre, None)
        else:
            tied = expansion.tied(low, high).reshape(len(stages), -1)
            best, near_miss = core.in_model(stages, tied), expansion.near_miss(low, high)
            yield Step(start, blur, centre, best, core.is_balanced(tied), near_miss)
        start, blur, lead, far = high, Fraction(0), reach / 2, ahead is None
        if ahead:
            blur, lead = ahead.blur, reach * LEAD
            if not unbounded:  # what these series say of the next centre saves a round there
                better = _improved(shape, stages, expansion.clear_gains(start + lead, EAGER))
                if core.loop_of(better) is None:
                    stages = better


def _a_little_past(start: Fraction, lead: Fraction) -> Fraction:
    """From half of `lead` to all of it past the start, with few bits, and seldom a root itself."""
    grid = 2 ** (int(1 / lead).bit_length() + 3)
    return Fraction((int((start + lead) * grid) - 1) | 1, grid)


def _settle(core: Core, arithmetic: Arithmetic, stages: Ints, at: Fraction, far: bool) -> Settled:
    """Policy iteration at one place."""
    seen = set()
    while (key := stages.tobytes()) not in seen:
        seen.add(key)
        expansion = arithmetic.expand(stages, at, far)
        better = _improved(core.samples.shape, stages, expansion.clear_gains(at))
        if (better == stages).all():
            return Settled(stages, expansion, False)
        if loop := core.loop_of(better):
            # An improvement that never ends goes round a loop that pays.
            round_trip = arithmetic.expand(loop.choice[None], at, far)
            if not round_trip.clear_gains(at)[loop.pair] > 0:
                break
            return Settled(stages, round_trip.negated(loop.pair), True)
        stages = better
    raise Unsuited  # only rounding can lead here


def _improved(shape: Process, stages: Ints, gains: Numbers) -> Ints:
    gains = gains.reshape(len(stages), -1)
    if not (gains > 0).any():
        return stages
    acting = ~shape.terminal
    most = np.maximum.reduceat(gains, shape.first_pair[:-1][acting], axis=1)
    most = np.repeat(most, np.diff(shape.first_pair)[acting], axis=1)
    best = first_in_each_state(shape, (gains > 0) & (gains == most))
    return np.where(best < 0, stages, best)
