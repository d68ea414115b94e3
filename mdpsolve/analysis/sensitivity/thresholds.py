"""The exact values of a reward parameter r at which the optimal policy changes.

Under a fixed policy the values are a + r b, from two linear solves, and so is every advantage.
The policy stays optimal until one of those lines crosses 0. Solving at one point in each range
that is still uncovered gives all the pieces, however narrow.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import Bools, Ints, Numbers, is_finite
from mdpsolve.model.model import Model
from mdpsolve.model.process import Process, expected_rewards
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import advantages
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.linear import ChainSystem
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

    def at(self, r: Any) -> Process:
        reward = self.base.reward + r * self.slope.reward
        magnitude = self.base.reward_magnitude + abs(r) * self.slope.reward_magnitude
        return self.base.rebuilt(Process, reward=reward, reward_magnitude=magnitude)


def _paying_outcomes(model: Model, rewards: Numbers) -> Model:
    reward, size = expected_rewards(model.probability, rewards, model.first_outcome)
    changes = {"reward": reward, "reward_magnitude": size, "outcome_reward": rewards}
    return Model(**(model.contents() | changes | {"minimise": False}))


class Piece(NamedTuple):
    """From low to high the choice is optimal, and the values are constant + r * slope."""

    low: Any
    high: Any
    choice: Ints
    constant: Numbers
    slope: Numbers

    @property
    def unbounded(self) -> bool:
        """Some value is +inf. The finite values beside it are then known at one point only."""
        return bool((self.constant == np.inf).any())


def piece_at(family: Family, r: Any) -> Piece:
    model = family.at(r)
    best = optimum(model)
    if (paying := best.values == np.inf).any():
        low, high = _still_paying(family, best.choice[paying])
        return Piece(min(low, r), max(high, r), best.choice, best.values, model.zeros())
    finite = is_finite(best.values)
    piece = _finite_piece(family, r, np.where(finite, best.choice, -1), best.ties(), finite)
    if piece is None:
        return Piece(r, r, best.choice, best.values, model.zeros())
    if not finite.all():
        low, high = _still_losing(family, r, ~finite)
        piece = piece._replace(low=max(low, piece.low), high=min(high, piece.high))
    return piece._replace(choice=best.choice, constant=np.where(finite, piece.constant, -np.inf))


def _where_negative(constant: Numbers, slope: Numbers) -> tuple[Any, Any]:
    """The range of r in which no constant + r * slope with a slope is positive."""
    falling, rising = slope < 0, slope > 0
    low = (-constant[falling] / slope[falling]).max(initial=-np.inf)
    return low, (-constant[rising] / slope[rising]).min(initial=np.inf)


def _finite_piece(family: Family, r: Any, choice: Ints, tied: Bools, finite: Bools) -> Piece | None:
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
    system = ChainSystem(base.only(moving), Budget() if base.exact else None)
    lines, constraints, noises = [], [], []
    for part in family:
        values = system.solve(part.reward[moving]) if len(moving) else base.zeros()
        lines.append(values)
        # Where one can linger at no loss, staying for 0 is one more action.
        constraints.append(np.append(advantages(part, values).gain[allowed], -values[lingering]))
        size = np.abs(values).max() + part.reward_magnitude.max(initial=0)
        noises.append(0 if base.exact else NOISE * size)
    steep = np.abs(constraints[1]) > noises[1]
    constant, rise = constraints[0][steep], constraints[1][steep]
    constant[np.abs(constant) <= noises[0]] = 0
    low, high = _where_negative(constant, rise)
    if not low < r < high:  # in floats, an action that ties but for rounding must not end the piece
        low, high = _where_negative(constant - noises[0] - abs(r) * noises[1], rise)
    return Piece(min(low, r), max(high, r), choice, lines[0], lines[1])


def _still_paying(family: Family, pairs: Ints) -> tuple[Any, Any]:
    """The range in which every cycle of these pairs has a positive mean reward."""
    long_run = LongRun(family.base.only(pairs))
    constant, slope = (long_run.gain(part.reward[pairs])[long_run.hubs] for part in family)
    return _where_negative(-constant, -slope)


def _still_losing(family: Family, r: Any, doomed: Bools) -> tuple[Any, Any]:
    """A range in which every cycle among the doomed states loses, so that stopping is best."""
    pairs = np.flatnonzero(graph.end_components(family.base, doomed[family.base.pair_state]).inside)
    parts = [part.only(pairs) for part in family]
    stopping = Family(*(with_stops(part, ~part.terminal)[0] for part in parts))
    piece = piece_at(stopping, r)
    return piece.low, piece.high


def cover(family: Family, low: Any, high: Any) -> list[Piece]:
    """Pieces that join up from low to high. Either end may be infinite."""
    number, gaps = family.base.number, [(low, high)]
    pieces: list[Piece] = []
    while gaps:
        start, stop = gaps.pop()
        progress.report("finding thresholds", len(pieces))
        limits.require(len(pieces), limits.SWEEP_INTERVALS, "policies", "narrow the range")
        if start > -np.inf and stop < np.inf:
            r = start + (stop - start) * number(SHARE)
        elif stop < np.inf:
            r = stop - (1 + abs(stop)) * number(1 + SHARE)
        else:
            r = start + (1 + abs(start)) * number(1 + SHARE) if start > -np.inf else number(-SHARE)
        piece = piece_at(family, r)
        piece = piece._replace(low=max(piece.low, start), high=min(piece.high, stop))
        pieces.append(piece)
        narrowest = (
            0 if family.base.exact else NARROWEST * max(family.base.reward_scale, abs(r), 1e-3)
        )
        for left, right in ((start, piece.low), (piece.high, stop)):
            if left < right and right - left > narrowest:
                gaps.append((left, right))
    wide = [piece for piece in pieces if piece.low < piece.high] or pieces[:1]
    wide.sort(key=lambda piece: piece.low)
    ends = [low, *(piece.low for piece in wide[1:]), high]
    return [piece._replace(low=ends[i], high=ends[i + 1]) for i, piece in enumerate(wide)]
