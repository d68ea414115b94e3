"""A policy's advantages as lines, where the rewards are base + r * slope and nothing else moves.

A policy's values are linear in its rewards. So they are a + r b, where a and b are its values for
the rewards `base` and `slope` alone, and every advantage is a line too. That holds for every r,
in fractions as in floats.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.sensitivity.parameter import Parameter
from mdpsolve.analysis.sensitivity.thresholds.advantages import Advantages
from mdpsolve.analysis.sensitivity.thresholds.policies import Policies
from mdpsolve.analysis.sensitivity.thresholds.walk import settle
from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.linear import LinearSystem
from mdpsolve.solvers.chains.long_run import LongRun

# In floats the noise of an advantage is this share of its own terms, and this of the largest value.
NOISE = 16 * EPSILON
SHARED_NOISE = 8 * EPSILON
# In floats, thresholds that are closer together than this share of their size count as one.
RESOLUTION = Fraction(1, 2**40)


class Part(NamedTuple):
    """Either the constants or the slopes of the lines."""

    advantage: Numbers
    noise: Numbers


class Lines:
    def __init__(self, parameter: Parameter, exact: bool) -> None:
        self.average, self.exact = parameter.average, exact
        at_zero = parameter.comparable_at(Fraction(0), exact)
        # The slopes are differences, which keep their digits if r outweighs the other rewards.
        far = 2 ** int(at_zero.largest_reward).bit_length()
        self.samples = [at_zero, parameter.comparable_at(Fraction(far), exact)]
        base, later = (each.maximising().rebuilt(Process) for each in self.samples)
        rise, size = later.reward - base.reward, later.reward_magnitude + base.reward_magnitude
        if not exact:
            rise[np.abs(rise) <= 4 * EPSILON * size] = 0
        self.base = base
        self.slope = base.rebuilt(
            Process, reward=rise / far, reward_magnitude=size * (rise != 0) / far
        )
        # The r at which the two parts of the rewards are of one size.
        self._scale = Fraction((base.largest_reward or 1) / (self.slope.largest_reward or 1))
        self._latest: tuple[Ints, list[Part]] | None = None

    def __call__(self, stages: Ints, at: Fraction, far: bool) -> Advantages:
        if self._latest is None or (self._latest[0] != stages[0]).any():
            solved = self._average_parts if self.average else self._total_parts
            self._latest = stages[0], solved(stages[0])
        constant, slope = self._latest[1]
        # The lines hold everywhere, but their noise grows with r, and is that of this reach.
        reach = (abs(at) + self._scale) / 2
        r, unit = self.base.number(at), self.base.number(reach)
        return Advantages(
            np.column_stack((constant.advantage + r * slope.advantage, unit * slope.advantage)),
            constant.noise if self.exact else constant.noise + abs(r) * slope.noise,
            np.arange(len(slope.noise)),
            at,
            reach,
            Fraction(0) if self.exact else RESOLUTION * (abs(at) + min(self._scale, Fraction(1))),
        )

    def values(self, choice: Ints) -> list[Numbers]:
        """a and b, for a choice that is discounted or sure to end."""
        system = LinearSystem(self.base.following(choice), Budget() if self.exact else None)
        return [system.solve(part.reward[choice[choice >= 0]]) for part in (self.base, self.slope)]

    def _total_parts(self, choice: Ints) -> list[Part]:
        parts = zip((self.base, self.slope), self.values(choice), strict=True)
        return [_part(process, choice, values, 0) for process, values in parts]

    def _average_parts(self, choice: Ints) -> list[Part]:
        """No action may lead to a higher gain or, at the same gain, to a higher bias (Howard)."""
        long_run = LongRun(self.base.following(choice), Budget() if self.exact else None)
        in_gain, in_bias = [], []
        for process in (self.base, self.slope):
            gain, bias = long_run.gain_and_bias(process.reward[choice[choice >= 0]])
            unpaid = process.rebuilt(Process, reward=0 * process.reward)
            in_gain.append(_part(unpaid, choice, gain, 0))
            in_bias.append(_part(process, choice, bias, gain[process.pair_state]))
        same_gain = np.all([np.abs(part.advantage) <= part.noise for part in in_gain], axis=0)
        return [Part(*np.where(same_gain, *each)) for each in zip(in_bias, in_gain, strict=True)]


def _part(process: Process, choice: Ints, values: Numbers, gain: Numbers | int) -> Part:
    advantage = np.append(bellman.advantages(process, values).value - gain, -values)
    if process.exact:
        return Part(advantage, np.zeros(len(advantage), dtype=object))
    size, paid = np.abs(values), process.reward_magnitude
    terms = np.append(paid + bellman.expect(process, size) + size[process.pair_state], size)
    noise = NOISE * terms + SHARED_NOISE * (size.max() + paid[choice[choice >= 0]].max(initial=0))
    return Part(advantage, noise)


def past_every_change(
    policies: Policies, lines: Lines, stages: Ints, r: Fraction, direction: int
) -> Fraction:
    """A place beyond r from which on, in this direction, no advantage rises any more."""
    while True:
        r += direction * (1 + abs(r))
        stages, advantages, _ = settle(policies, lines, stages, r)
        constant, slope = advantages.coefficients.T
        # A slope that is mere rounding would put a threshold somewhere far out.
        if not (rising := direction * slope > advantages.noise).any():
            return r + direction * (1 + abs(r))  # since r itself may be a threshold
        nearest_root = Fraction(np.abs(constant[rising] / slope[rising]).min())
        r += direction * int(nearest_root * advantages.reach)
