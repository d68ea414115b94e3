"""Follow the chances of all the states forward, a step at a time."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import Bools, Ints, Numbers, filled, gather, sum_by
from mdpsolve.model.layout import Landings
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import MarkovChain
from mdpsolve.model.transitions.steps import Steps
from mdpsolve.solvers.bellman import outcome_states
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.engine.choice import ready_for
from mdpsolve.solvers.graphs.expansion import expanded

# A chain in steps is followed through them if its rows would have more transitions than this, and
# several times as many as the steps have.
MANY_TRANSITIONS = 1_000_000
WORTH_THE_STEPS = 4
# About how many passes over the walk numpy's solver makes, for each move in a step.
PASSES_FOR_A_MOVE = 80


class Followed:
    """The chain of one step of a policy, and what the model says about its outcomes.

    The outcomes are those of `walk`. That is the chain itself or, where its rows would be many, the
    chain with a state for each moment between two of the rules' steps. One step of the chain is
    then `moves` steps of the walk.
    """

    def __init__(self, model: Model, policy: Policy, may_expand: bool = True) -> None:
        self.model, self.policy = model, policy
        self.chain = self.walk = model.under(policy)
        self.moves, steps = 1, self.chain.transitions
        if not (may_expand and isinstance(steps, Steps)) or isinstance(model.layout, Landings):
            return
        if steps.likely_transitions < MANY_TRANSITIONS:
            return
        whole = expanded(self.chain)
        # An exit is counted in the state that it left, which a moment does not remember.
        has_exits = (whole.successor == whole.episode_end).any()
        if WORTH_THE_STEPS * whole.size < steps.likely_transitions and not has_exits:
            self.moves = len(steps.steps) + 1
            self.walk = ready_for(whole.rebuilt(MarkovChain), PASSES_FOR_A_MOVE * self.moves)

    def on_the_walk(self, by_state: Any) -> Any:
        """With 0 for each moment between two steps."""
        moments = self.walk.state_count - self.model.state_count
        return np.pad(by_state, (0, moments)) if moments else by_state

    @cached_property
    def source(self) -> Ints:
        return outcome_states(self.walk)

    @cached_property
    def ends(self) -> Bools:
        """The outcomes that end the episode."""
        return np.append(self.walk.terminal, True).take(self.walk.successor)

    @cached_property
    def landing(self) -> Ints:
        """For each outcome, the state that it is seen to land in, or `episode_end` for none.

        A terminal with a value of its own pays that by an exit, and is seen to stay where it is.
        """
        model, landing = self.model, self.walk.successor
        if isinstance(model.layout, Landings):
            landing = model.landing[gather(model.first_outcome, self.policy.pairs)[0]]
        return np.where(self.on_the_walk(model.finished)[self.source], self.source, landing)

    @cached_property
    def place(self) -> Ints:
        """The same, but an exit, which lands nowhere, is counted in the state that it left."""
        return np.where(self.landing == self.walk.episode_end, self.source, self.landing)

    @property
    def most_arrivals(self) -> int:
        """At most how many roundings one step adds to the chance of a state."""
        return self.moves * int(np.bincount(self.place).max(initial=0))

    def expected(self, by_pair: Numbers) -> Numbers:
        """A measure's expected amount in each state, and 0 at terminals."""
        model, pairs = self.model, self.policy.pairs
        amounts = by_pair[pairs] * self.policy.weights(model.exact)
        return sum_by(model.pair_state[pairs], amounts, model.state_count)


class Step(NamedTuple):
    followed: Followed
    before: Numbers  # the chance of taking this step from each state
    after: Numbers  # the same for the next step
    ending: Numbers  # the chance of each of the outcomes that end the episode


def steps_from(model: Model, policy: Policy, start: Numbers, count: int) -> Iterator[Step]:
    budget = Budget() if model.exact else None
    going = np.where(model.terminal, model.zeros(), start)
    followed = Followed(model, policy)
    for step in range(count):
        progress.report("following the chances forward", step, count)
        if not _same_actions(policy.at(step), followed.policy):
            followed = Followed(model, policy.at(step))
        walk, ends, after = followed.walk, followed.ends, followed.on_the_walk(going)
        if budget:
            budget.spend(2 * walk.transition_count, going)
        for _ in range(followed.moves):
            flow = after.take(followed.source) * walk.probability
            after = sum_by(walk.successor, flow, walk.state_count + 1)
        after = after[: model.state_count]
        after[model.terminal] = model.number(0)
        yield Step(followed, going, after, flow[ends])
        going = after


def _same_actions(policy: Policy, other: Policy) -> bool:
    if policy is other:
        return True
    no_mixes = policy.shares is None and other.shares is None
    return no_mixes and np.array_equal(policy.pairs, other.pairs)


def distribution(model: Model, policy: Policy, start: Numbers, count: int) -> Numbers:
    """A row after each of 0 to `count` steps. The last column has those that left by an exit."""
    width = model.state_count + 1
    limits.require((count + 1) * width, limits.KEPT_VALUES, "chances over all the steps")
    table = filled((count + 1) * width, 0, model.exact).reshape(count + 1, width)
    table[0, :-1] = start
    ended = np.where(np.append(model.terminal, True), table[0], model.number(0))
    for row, step in enumerate(steps_from(model, policy, start, count), start=1):
        ended = ended + sum_by(step.followed.landing[step.followed.ends], step.ending, width)
        table[row] = ended
        table[row, :-1] += step.after
    return table
