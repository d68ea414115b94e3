"""The process that the walk improves policies in, and how its policies read in the model.

With gamma below 1, or a horizon, that is the model itself. With gamma = 1 its graph, which the
parameter does not change, sorts the states. From some, one can be sure to end, or to come to
rest in a loop with no rewards; resting becomes an action that stops. The others are doomed unless
a loop among them pays, which shows if they may stop too. So while the values are bounded, some
policy that is sure to end is optimal in the core.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.sensitivity.intervals import Best, Loops
from mdpsolve.analysis.sensitivity.rational.expansion import SeveralClasses
from mdpsolve.analysis.sensitivity.rational.samples import Samples
from mdpsolve.arrays import Bools, Ints, first_marked, mask_of, pick
from mdpsolve.solvers import graph
from mdpsolve.solvers.optimum.cycles import with_stops


class Loop(NamedTuple):
    """A policy's closed class, cut open at a pair whose advantage is a round trip's reward."""

    choice: Ints
    pair: int


class Core:
    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self.doomed = np.zeros(samples.shape.state_count, dtype=bool)

    def first_stages(self) -> Ints:
        shape = self.samples.shape
        choice = shape.first_choice()
        if shape.terminal.any() or (shape.successor == shape.episode_end).any():
            heading = graph.approach(shape, shape.terminal)
            choice = np.where(heading < 0, choice, heading)
        return np.tile(choice, (self.samples.horizon or 1, 1))

    def loop_of(self, stages: Ints) -> Loop | None:
        """A loop that keeps the policy's values from being finite sums."""
        return None

    def is_balanced(self, tied: Bools) -> bool:
        """Whether tied pairs can circle for ever on rewards that cancel."""
        return False

    def in_model(self, stages: Ints, tied: Bools) -> Best:
        return Best(stages, tied, self.doomed)


class UndiscountedCore(Core):
    def __init__(self, samples: Samples) -> None:
        whole = self._whole = samples.shape
        self._free = graph.end_components(whole, whole.reward == 0)
        resting = self._free.label >= 0
        doomed = ~graph.surely_reaching(whole, whole.terminal | resting)[0]
        kept = ~doomed[whole.pair_state] & ~graph.may_enter(whole, doomed)
        kept |= graph.end_components(whole, doomed[whole.pair_state]).inside
        pairs = np.flatnonzero(kept)
        shape, origin = with_stops(whole.only(pairs), resting | doomed)
        self._origin = pick(pairs, origin, -1)
        super().__init__(samples.rearranged(shape, self._origin))
        self.doomed = doomed
        self._in_loops = graph.end_components(shape, graph.all_pairs(shape)).inside
        # Where every step of every loop has a fixed cost, no loop is ever an improvement.
        rewards = self.samples.reward[:, self._in_loops].astype(float)
        fixed_costs = (rewards < 0) & (np.abs(rewards - rewards[0]) <= -1e-12 * rewards)
        self._may_loop = not fixed_costs.all()

    def loop_of(self, stages: Ints) -> Loop | None:
        if not self._may_loop:
            return None
        shape, choice = self.samples.shape, stages[0]
        label = graph.end_components(
            shape, mask_of(choice, shape.pair_count) & self._in_loops
        ).label
        if (label < 0).all():
            return None
        members = np.flatnonzero(label == label.max())
        opened = np.full(shape.state_count, -1)
        opened[members[1:]] = choice[members[1:]]
        return Loop(opened, int(choice[members[0]]))

    def is_balanced(self, tied: Bools) -> bool:
        shape, looping = self.samples.shape, tied[0] & self._in_loops
        if not self._may_loop or not shape.reward[looping].any():
            return False
        return bool(shape.reward[graph.end_components(shape, looping).inside].any())

    def in_model(self, stages: Ints, tied: Bools) -> Best:
        whole, free = self._whole, self._free
        choice = pick(self._origin, stages[0], -1)
        stopping = (choice < 0) & (free.label >= 0)
        resting = np.isin(free.label, free.label[stopping])
        choice = np.where(resting, first_marked(free.inside, whole.first_pair), choice)
        choice = np.where(self.doomed, whole.first_choice(), choice)
        tied = mask_of(self._origin[tied[0]], whole.pair_count)
        loops = Loops(whole, resting | self.doomed) if self._may_loop else None
        if loops is None:
            tied &= ~self.doomed[whole.pair_state]
        return Best(choice[None], tied[None], self.doomed, loops)


class AverageCore(Core):
    """For the long-run average, as long as each policy met has one closed class."""

    def __init__(self, samples: Samples) -> None:
        whole = self._whole = samples.shape
        if whole.terminal.any() or (whole.successor == whole.episode_end).any():
            raise SeveralClasses
        super().__init__(samples.relative_to(0))

    def first_stages(self) -> Ints:
        whole = self._whole
        label = graph.end_components(whole, graph.all_pairs(whole)).label
        hub = np.arange(whole.state_count) == label.argmax()
        stages = np.where(hub, whole.first_choice(), graph.approach(whole, hub))[None]
        if (stages < 0).any():
            raise SeveralClasses
        return stages

    def loop_of(self, stages: Ints) -> None:
        chain = self._whole.following(stages[0])
        label = graph.end_components(chain, graph.all_pairs(chain)).label
        if (label[label >= 0] != label.max()).any():
            raise SeveralClasses


def core_of(samples: Samples, average: bool) -> Core:
    if average:
        return AverageCore(samples)
    if not samples.horizon and (samples.gamma == 1).all():
        return UndiscountedCore(samples)
    return Core(samples)
