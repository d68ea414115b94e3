"""The policies that the walk may choose from, which all have finite values.

With gamma below 1, or a horizon, those are all the policies. The other criteria need more care,
and each has a class here.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.sensitivity.thresholds.advantages import Unsuited
from mdpsolve.analysis.sensitivity.thresholds.intervals import Best, Loops
from mdpsolve.arrays import Bools, Ints, Numbers, first_marked, mask_of, pick
from mdpsolve.errors import NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.graphs.expansion import expanded
from mdpsolve.solvers.solve import solve


class SeveralClasses(Unsuited):
    """A policy has several closed classes, whose gains one set of relative values cannot hold."""


class Loop(NamedTuple):
    """A policy's closed class, cut open at a pair whose advantage is a round trip's reward."""

    choice: Ints
    pair: int


class Policies:
    """`shape` has the transitions that are possible inside the range, whatever their chances."""

    average = False

    def __init__(self, shape: Process, horizon: int | None = None) -> None:
        self.shape, self.stage_count = shape, horizon or 1
        self.doomed = np.zeros(shape.state_count, dtype=bool)
        # For each row of the advantages, whether it is an action to choose.
        self.usable = np.repeat(
            [True, False], [self.stage_count * shape.pair_count, len(self.doomed)]
        )

    def first(self, model: Model) -> Ints:
        """A policy to begin with: if possible, the optimum of a model near the start."""
        with suppress(NoAnswer):
            result = solve(model, average=self.average)
            return np.array([stage.choice for stage in result.stages] or [result.choice])
        return np.tile(model.first_choice(), (self.stage_count, 1))

    def taking(self, stages: Ints, rows: Ints) -> Ints:
        """The policy with the actions of these rows. Of several for one state, the last counts."""
        shape, better = self.shape, stages.copy()
        stops = rows >= self.stage_count * shape.pair_count
        better[0, rows[stops] - shape.pair_count] = -1
        stage, pair = np.divmod(rows[~stops], shape.pair_count)
        better[stage, shape.pair_state[pair]] = pair
        return better

    def loop_of(self, stages: Ints) -> Loop | None:
        """A loop that keeps the policy's values from being finite sums."""
        return None

    def best(self, stages: Ints, tied_rows: Ints) -> Best:
        """An optimal policy, as the user is to see it."""
        tied = mask_of(tied_rows, len(self.usable))[: -self.shape.state_count]
        return Best(stages, tied.reshape(self.stage_count, -1), self.doomed)

    def is_balanced(self, best: Best) -> bool:
        """Whether tied pairs can circle for ever on rewards that cancel."""
        return False


class ProperPolicies(Policies):
    """For gamma = 1: the policies that are sure to end. `rewards` has a row for each sample.

    The graph, which the parameter does not change, sorts the states. From some, one can be sure to
    end, or to come to rest in a loop with no rewards; resting counts as stopping, for 0. The others
    are doomed unless a loop among them pays, which shows if they may stop too. So while the values
    are bounded, some policy that is sure to end or stop is optimal.
    """

    def __init__(self, shape: Process, rewards: Numbers) -> None:
        super().__init__(shape)
        # The states and pairs of `shape` come first in `whole`. Any others stand between its steps.
        whole = self._whole = expanded(shape)
        states, pairs = shape.state_count, shape.pair_count
        self._is_paid = np.pad((rewards != 0).any(axis=0), (0, whole.pair_count - pairs))
        self._free = graph.end_components(whole, ~self._is_paid)
        resting = self._free.label >= 0
        doomed = ~graph.surely_reaching(whole, whole.terminal | resting)[0]
        safe = ~doomed[whole.pair_state] & ~graph.may_enter(whole, doomed)
        self._kept = safe | graph.end_components(whole, doomed[whole.pair_state]).inside
        self.doomed, self._may_stop = doomed[:states], (resting | doomed)[:states]
        self.usable = np.append(self._kept[:pairs], self._may_stop)
        # Where every step of every loop has a fixed cost, no loop is ever an improvement.
        in_loops = rewards[:, graph.end_components(whole, self._kept).inside[:pairs]].astype(float)
        is_fixed = np.abs(in_loops - in_loops[0]) <= -1e-12 * in_loops
        self._may_loop = not (is_fixed & (in_loops < 0)).all()

    def first(self, model: Model) -> Ints:
        choice = super().first(model)[0]
        choice[self.doomed | (self._may_stop & self._trapped(choice))] = -1
        if self._trapped(choice).any() or not pick(self._kept, choice, True).all():
            choice = Loops(self.shape, self._may_stop).heading(self.usable[: model.pair_count])
        return np.array([choice])

    def _trapped(self, choice: Ints) -> Bools:
        return graph.trapped(self.shape.following(choice))

    def loop_of(self, stages: Ints) -> Loop | None:
        if not self._may_loop or not self._trapped(stages[0]).any():
            return None
        hub, *others = np.flatnonzero(graph.closed_classes(self.shape.following(stages[0])) == 0)
        opened = np.full(self.shape.state_count, -1)
        opened[others] = stages[0, others]
        return Loop(opened, int(stages[0, hub]))

    def best(self, stages: Ints, tied_rows: Ints) -> Best:
        shape, free = self.shape, self._free
        label = free.label[: shape.state_count]
        resting = np.isin(label, label[(stages[0] < 0) & (label >= 0)])
        staying = first_marked(free.inside[: shape.pair_count], shape.first_pair)
        choice = np.where(resting, staying, np.where(self.doomed, shape.first_choice(), stages[0]))
        best = super().best(choice[None], tied_rows)
        if self._may_loop:
            return best._replace(loops=Loops(shape, resting | self.doomed))
        return best._replace(tied=best.tied & ~self.doomed[shape.pair_state])

    def is_balanced(self, best: Best) -> bool:
        if not self._may_loop:
            return False
        tied = np.append(best.tied[0], self._kept[self.shape.pair_count :])
        return bool(self._is_paid[graph.end_components(self._whole, tied).inside].any())


class AveragePolicies(Policies):
    """For the long-run average, where the advantages allow for any number of closed classes."""

    average = True

    def best(self, stages: Ints, tied_rows: Ints) -> Best:
        # An action that ties may close another class, with the same gain but a worse bias.
        return super().best(stages, tied_rows[:0])


class UnichainPolicies(Policies):
    """For the long-run average, as long as each policy met has one closed class."""

    average = True

    def first(self, model: Model) -> Ints:
        if graph.may_end(self.shape):
            raise SeveralClasses
        stages = super().first(model)
        self.loop_of(stages)
        return stages

    def loop_of(self, stages: Ints) -> None:
        if graph.closed_classes(self.shape.following(stages[0])).max() > 0:
            raise SeveralClasses


def policies_for(shape: Process, samples: list[Model], average: bool) -> Policies:
    """For a range that holds these samples."""
    if average:
        return UnichainPolicies(shape)
    if not samples[0].horizon and all(each.undiscounted for each in samples):
        return ProperPolicies(shape, np.array([each.sign * each.reward for each in samples]))
    return Policies(shape, samples[0].horizon)
