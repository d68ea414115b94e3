"""What a process's graph decides, whatever its numbers: who can reach what, and who can stay."""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, gather, mask_of, reduce_segments
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import first_best, outcome_states
from mdpsolve.solvers.engines.kernels import searches
from mdpsolve.solvers.engines.rows import Components, Glance, Links, dynamics, remembered
from mdpsolve.solvers.engines.selection import INTERPRETED, engine_for

# A search for components is first tried on this many links, since it often gives up at once.
FIRST_LOOK = 20_000


class Neighbours(NamedTuple):
    """For each state, the others that it may lead to, and those that may lead to it."""

    targets: Links
    sources: Links


@remembered
def neighbours(process: Process) -> Neighbours:
    return _neighbours_under(process, None)


def _neighbours_under(process: Process, allowed: Bools | None) -> Neighbours:
    engine = engine_for(process, passes=INTERPRETED)  # a search comes next
    targets = engine.targets(process, allowed)
    return Neighbours(targets, engine.transposed(targets, process.state_count + 1))


def glance(process: Process) -> Glance:
    return engine_for(process, passes=0).glance(process)


@remembered
def may_end(process: Process) -> bool:
    if process.terminal.any():
        return True
    return bool(engine_for(process).rows(process).successor.max() == process.episode_end)


def all_pairs(process: Process) -> Bools:
    return np.ones(process.pair_count, dtype=bool)


def states_of(process: Process, pairs: Bools) -> Bools:
    return reduce_segments(np.logical_or, pairs, process.first_pair, False)


def may_enter(process: Process, states: Bools, end: bool = False) -> Bools:
    """The pairs with an outcome among the states, or at the end if `end`."""
    entering = np.append(states, end).take(process.successor)
    return reduce_segments(np.logical_or, entering, process.first_outcome, False)


# Reaching


def search(process: Process, sources: Links, seeds: Ints, delays: Ints) -> tuple[Ints, Ints]:
    """The states in the order that a search backward from the seeds meets them, and each depth."""
    queue = np.empty(process.state_count + 1, np.int32)
    depth = np.full(process.state_count + 1, -1)
    search_backward = engine_for(process).run(searches.search_backward)
    reached = search_backward(*sources, seeds, delays, queue, depth)
    return queue[:reached], depth[:-1]


def distances(
    process: Process, targets: Bools, allowed: Bools | None = None, end: bool = True
) -> Ints:
    """The fewest steps in which allowed pairs may reach a target (or the end), or -1."""
    seeds = np.flatnonzero(np.append(targets, end))
    links = neighbours(process) if allowed is None else _neighbours_under(process, allowed)
    return search(process, links.sources, seeds, np.zeros_like(seeds))[1]


def approach(
    process: Process, targets: Bools, allowed: Bools | None = None, end: bool = True
) -> Ints:
    """A choice that may reach a target from wherever that is possible; -1 there and at targets.

    Each state takes the allowed pair that is likeliest to bring it closer. One that merely can
    would get there too, but after exponentially many steps.
    """
    depth = distances(process, targets, allowed, end)
    there = np.append(depth, 0 if end else -1).take(process.successor)
    closer = (there >= 0) & (there < depth[outcome_states(process)])
    chance = reduce_segments(np.add, process.probability * closer, process.first_outcome)
    if allowed is not None:
        chance = np.where(allowed, chance, -1)
    return np.where(depth > 0, first_best(process, chance), -1)


def all_may_end(process: Process) -> bool:
    """Whether every state has a way to the end. Some policy then gets there for sure."""
    parts = process.memo.get(Components)
    engine, order = engine_for(process, passes=INTERPRETED), parts.order if parts else None
    if (parts or not glance(process).shuffled) and engine.all_may_end(process, order):
        return True
    return bool((distances(process, process.terminal) >= 0).all())


def trapped(chain: Process) -> Bools:
    """The states of a Markov chain from which it never ends."""
    return distances(chain, chain.terminal) < 0


def made_to_end(process: Process, choice: Ints) -> Ints:
    """The choice, steered toward the end in the states from which it would never get there."""
    if process.gamma < 1 or every_policy_ends(process):
        return choice
    stuck = trapped(process.following(choice))
    if not stuck.any():
        return choice
    return np.where(stuck, approach(process, ~stuck), choice)


def surely_reaching(process: Process, targets: Bools) -> tuple[Bools, Bools]:
    """The states from which a target or the end can be reached for sure, and the pairs to use."""
    allowed, hopeful = all_pairs(process), np.ones(process.state_count, dtype=bool)
    reaching = distances(process, targets) >= 0
    offsets, sources = neighbours(process).sources
    if not reaching[sources[gather(offsets, np.flatnonzero(~reaching))[0]]].any():
        return reaching, np.repeat(
            reaching, np.diff(process.first_pair)
        )  # sealed off, like pockets
    while (reaching != hopeful).any():
        allowed = avoiding(process, allowed & reaching[process.pair_state], False, targets)
        hopeful = targets | states_of(process, allowed)
        reaching = distances(process, targets, allowed) >= 0
    return reaching, allowed


# Staying


@remembered
def every_policy_ends(process: Process) -> bool:
    """A quick test. False proves nothing: `end_components` has the last word."""
    parts = process.memo.get(Components)
    if parts and parts.acyclic:
        return True
    engine = engine_for(process, passes=2)
    return engine.all_doomed(process, None, parts.order if parts else None)


def every_cycle_has(process: Process, pairs: Bools) -> bool:
    """A quick test that one cannot go on for ever without these pairs. False proves nothing."""
    parts = process.memo.get(Components)
    return engine_for(process, passes=2).all_doomed(process, ~pairs, parts.order if parts else None)


@remembered
def _arrivals(process: Process) -> Links:
    """For each state and for the end, the pairs that may lead there."""
    outcomes = Links(process.first_outcome, process.successor)
    return engine_for(process, passes=10).transposed(outcomes, process.state_count + 1)


def ending_pairs(process: Process) -> Bools:
    """Those that may reach a terminal or the end."""
    offsets, pairs = _arrivals(process)
    entries, _ = gather(offsets, np.flatnonzero(np.append(process.terminal, True)))
    return mask_of(pairs[entries], process.pair_count)


def avoiding(process: Process, allowed: Bools, end: bool, refuge: Bools | None = None) -> Bools:
    """The allowed pairs with which one never comes to a state that has none, refuges aside."""
    allowed = allowed.copy()
    remaining = reduce_segments(np.add, allowed.astype(np.int32), process.first_pair)
    if refuge is not None:
        remaining += refuge
    seeds = np.flatnonzero(np.append(remaining == 0, end))
    queue = np.empty(process.state_count + 1, np.int32)
    queue[: len(seeds)] = seeds
    drop_doomed = engine_for(process, passes=INTERPRETED).run(searches.drop_doomed)
    drop_doomed(*_arrivals(process), process.pair_state, allowed, remaining, queue, len(seeds))
    return allowed


class EndComponents(NamedTuple):
    """The largest sets of states that one can stay in, and move all around, for ever."""

    label: Ints  # for each state; -1 outside them
    inside: Bools  # the pairs that stay within their component

    @classmethod
    def none(cls, process: Process) -> "EndComponents":
        return cls(np.full(process.state_count, -1), np.zeros(process.pair_count, dtype=bool))

    def holding(self, process: Process, pairs: Bools) -> Bools:
        """The states of the components that have one of these pairs inside."""
        labels = self.label[process.pair_state[pairs & self.inside]]
        return mask_of(labels, process.state_count)[self.label] & (self.label >= 0)


def end_components(process: Process, allowed: Bools) -> EndComponents:
    """De Alfaro's algorithm: drop the pairs that leave their strong component, and repeat."""
    while allowed.any():
        allowed = avoiding(process, allowed, end=True)
        pairs = np.flatnonzero(allowed)
        if not len(pairs):
            break
        part = process if len(pairs) == process.pair_count else process.only(pairs)
        label = _labels(part)
        there, starts = label.take(part.successor), part.first_outcome[:-1]
        crossing = np.logical_or.reduceat(there != label.take(outcome_states(part)), starts)
        if not crossing.any():
            return EndComponents(np.where(part.terminal, -1, label), allowed)
        allowed[pairs[crossing]] = False
    return EndComponents.none(process)


# Strongly connected components


def _labels(process: Process) -> Ints:
    parts = components(process, process.state_count)
    assert parts is not None
    label = np.empty(process.state_count, dtype=np.int32)
    label[parts.order] = np.repeat(np.arange(len(parts.ends)), np.diff(parts.ends, prepend=0))
    return label


def components(process: Process, most_open: int, most_backward: float = 0.0) -> Components | None:
    """The strongly connected components, or None as soon as one has over `most_open` states."""
    count, sample = process.state_count, glance(process)
    if sample.one_way:
        height = engine_for(process, passes=2).numbered_in_order(process, sample.upward)
        if height is not None:
            order = np.arange(count, dtype=np.int32)
            ends = order + 1
            parts = Components(count - ends if sample.upward else order, ends, height, False, True)
            process.memo[Components] = parts
            return parts
    for most_seen, passes in ((FIRST_LOOK, 0), (count + process.transition_count, 4 * INTERPRETED)):
        marks, stacks = np.zeros((4, count + 1), np.int32), np.empty((6, count), np.int32)
        found, looping = engine_for(process, passes).run(searches.strong_components)(
            *dynamics(process)[:3],
            sample.upward,
            most_open,
            most_backward,
            most_seen,
            *marks,
            *stacks,
        )
        if found != searches.UNFINISHED:
            break
    if found == searches.TANGLED:
        return None
    parts = Components(stacks[-2], stacks[-1, :found], marks[-1, :-1], looping)
    process.memo[Components] = parts
    return parts
