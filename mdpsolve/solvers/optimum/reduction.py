"""Cut a problem down to a part with finite values, in which the best policy is sure to end.

At gamma = 1, states worth +inf or -inf are found from the cycles and set aside. Each set of states
that one can roam for free becomes one state, with one more action: stay for ever, for 0.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers, first_marked, gather, offsets_of, pick
from mdpsolve.errors import NoAnswer
from mdpsolve.model.names import Names
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.engine.choice import is_classroom
from mdpsolve.solvers.estimates.by_the_clock import time_left
from mdpsolve.solvers.graphs.components import small_components
from mdpsolve.solvers.optimum.cycles import Cycles, find_cycles, with_stops
from mdpsolve.solvers.steady_steps import every_step_costs


class Swinging(NoAnswer):
    """The best total has no limit, because of a cycle whose mean reward is zero."""

    def __init__(self, model: Process, states: Bools) -> None:
        super().__init__(
            f"the total reward from {model.name_states(states)} does not exist: the rewards of a "
            "cycle cancel, so the running total swings for ever, and no way out does better",
            "use a gamma below 1, a --horizon, or `solve --average`",
        )


class Reduction(NamedTuple):
    whole: Process
    core: Process
    infinite: Ints | None = None  # if any state of the whole is: +1 or -1, and 0 for the others
    cycles: Cycles | None = None
    safe: Bools | None = None  # the pairs that risk no endless loss
    # Where core and whole differ: the core state of each state, and the pair behind each core pair.
    core_state: Ints | None = None
    whole_pair: Ints | None = None

    @property
    def finite(self) -> Bools:
        if self.infinite is None:
            return np.ones(self.whole.state_count, dtype=bool)
        finite: Bools = self.infinite == 0
        return finite

    @property
    def keeps_pairs(self) -> bool:
        """Whether each state of the core is one of the whole, with its pairs in their order."""
        return self.cycles is None or not self.cycles.free.inside.any()

    @property
    def is_delicate(self) -> bool:
        """Whether it rests on a mean reward being exactly 0, which is more than floats can tell."""
        if self.cycles is None:
            return False
        cancelled = self.whole.reward_magnitude[self.cycles.free.inside].any()
        return bool(cancelled or self.cycles.balanced.any())

    def spread(self, values: Numbers) -> Numbers:
        """The core's values for the states of the whole, with 0 for the infinite ones."""
        return values if self.core_state is None else pick(values, self.core_state)

    def lift(self, core_choice: Ints) -> Ints:
        """A choice for the whole that earns what the core's does."""
        if self.whole_pair is None or self.cycles is None or self.safe is None:
            return core_choice
        whole, free, paying = self.whole, self.cycles.free.inside, self.cycles.paying
        chosen = pick(self.whole_pair, core_choice, -1)
        choice = np.full(whole.state_count, -1)
        chosen = chosen[chosen >= 0]
        choice[whole.pair_state[chosen]] = chosen
        # Within a free set, walk to the state whose exit was chosen. A fresh argmax could loop.
        fallbacks = [paying]
        if (paying >= 0).any():
            fallbacks.append(graph.approach(whole, paying >= 0, self.safe, end=False))
        if free.any():
            fallbacks.append(graph.approach(whole, choice >= 0, free, end=False))
        for fallback in [*fallbacks, first_marked(free, whole.first_pair), whole.first_choice()]:
            choice = np.where(choice < 0, fallback, choice)
        return choice


def reduce(model: Process, budget: Budget | None = None) -> Reduction:
    whole = sealed(model)
    if not whole.undiscounted or _is_plainly_finite(whole):
        return Reduction(whole, whole)
    cycles, infinite = find_cycles(whole, budget), np.zeros(model.state_count, dtype=np.int8)
    if not cycles.possible:
        return Reduction(whole, whole)
    paying, free = cycles.paying >= 0, cycles.free.label >= 0
    bounded_below, safe = graph.surely_reaching(whole, whole.terminal | free | paying)
    infinite[~bounded_below] = -1
    if (cycles.balanced & ~bounded_below).any():
        raise Swinging(whole, cycles.balanced & ~bounded_below)
    if paying.any():
        infinite[graph.distances(whole, paying, safe, end=False) >= 0] = 1
        tempted = graph.distances(whole, paying, end=False) >= 0
        if (undefined := tempted & (infinite <= 0)).any():
            raise NoAnswer(
                f"the total reward from {whole.name_states(undefined)} does not exist: chance "
                "decides between a cycle that gains for ever and one that loses for ever",
                "use a gamma below 1, a --horizon, or `solve --average`",
            )
    if not infinite.any() and not free.any():
        return Reduction(whole, whole, None, cycles, safe)
    core, core_state, whole_pair = merged(whole, cycles.free, infinite == 0, safe)
    return Reduction(
        whole, core, infinite if infinite.any() else None, cycles, safe, core_state, whole_pair
    )


def _is_plainly_finite(model: Process) -> bool:
    """Quick tests that there is nothing to reduce. False proves nothing."""
    if time_left(model) is not None:
        return True
    parts = None if is_classroom(model) else small_components(model)
    if parts and parts.acyclic:
        return True
    return every_step_costs(model) and bool((graph.distances(model, model.terminal) >= 0).all())


def sealed(model: Process) -> Process:
    """Let the episode end at a state that only ever stays put for nothing, as arrays say it."""
    if not model.pair_count or model.in_steps:
        return model
    first = model.first_pair[:-1]
    likely = np.flatnonzero((model.reward.take(first, mode="clip") == 0) & ~model.terminal)
    likely = likely[model.successor.take(model.first_outcome.take(first.take(likely))) == likely]
    if not len(likely):
        return model
    pairs, first_pair = gather(model.first_pair, likely)
    rows = model.rows.take(pairs)
    first_outcome = rows.first_outcome.take(first_pair)
    stays = rows.successor == np.repeat(likely, np.diff(first_outcome))
    absorbing = np.logical_and.reduceat(stays, first_outcome[:-1])
    absorbing &= np.logical_and.reduceat(model.reward.take(pairs) == 0, first_pair[:-1])
    return ending_at(model, likely[absorbing]) if absorbing.any() else model


def ending_at(model: Process, states: Ints) -> Process:
    """With the end of the episode in place of these successors."""
    if len(states) <= 2:  # comparing is then far quicker than looking each successor up
        successor = model.successor.copy()
        for state in states.tolist():
            successor[successor == state] = model.episode_end
    else:
        target = np.arange(model.state_count + 1, dtype=np.int32)
        target[states] = model.episode_end
        successor = target[model.successor]
    return model.rebuilt(Process, transitions=model.rows.leading_to(successor))


class Merged(NamedTuple):
    process: Process
    state: Ints  # for each old state; -1 if it was left out
    old_pair: Ints  # for each pair; -1 for the added ones, which stay for ever


def merged(whole: Process, sets: graph.EndComponents, kept: Bools, usable: Bools) -> Merged:
    """The kept states and usable pairs, with each set as one state that may also stop, for 0."""
    label = sets.label
    # A set takes the place of its first state, which keeps neighbours close in memory.
    first_member = np.full(whole.state_count, whole.state_count)
    members = np.flatnonzero(label >= 0)
    np.minimum.at(first_member, label[members], members)
    leader = np.where(label >= 0, first_member[label], np.arange(whole.state_count))
    leading = kept & (leader == np.arange(whole.state_count))
    count = int(leading.sum())
    core_state = np.where(kept, (np.cumsum(leading) - 1)[leader], -1)

    pairs = np.flatnonzero(usable & ~sets.inside & np.repeat(kept, np.diff(whole.first_pair)))
    core = whole.only(pairs)
    owner = np.repeat(core_state, np.diff(core.first_pair))
    if len(members):
        order = np.argsort(owner, kind="stable")
        core, pairs = _reordered(core, order), pairs[order]
    core = core.rebuilt(
        Process,
        states=Names.numbered(count),
        first_pair=offsets_of(np.bincount(owner, minlength=count)),
        transitions=core.rows.leading_to(
            np.append(core_state, count).astype(np.int32)[core.successor]
        ),
    )
    if (roaming := label[leading] >= 0).any():
        core, origin = with_stops(core, roaming)
        pairs = pick(pairs, origin, -1)
    return Merged(core, core_state, pairs)


def _reordered(model: Process, pairs: Ints) -> Process:
    """The pairs in this order. `first_pair` is left for the caller to set."""
    reward, magnitude = model.reward[pairs], model.reward_magnitude[pairs]
    rows = model.rows.take(pairs)
    return model.rebuilt(Process, transitions=rows, reward=reward, reward_magnitude=magnitude)
