"""What a process's graph decides, whatever its numbers: who can reach what, and who can stay."""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Bools, Ints, gather, mask_of, reduce_segments
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.solvers.bellman import first_best, outcome_states
from mdpsolve.solvers.engine.choice import runnable
from mdpsolve.solvers.graphs.components import component_labels
from mdpsolve.solvers.graphs.expansion import expanded
from mdpsolve.solvers.graphs.links import neighbours, remembered, search, state_links, transposed
from mdpsolve.solvers.kernels import searches
from mdpsolve.solvers.kernels.structures import Links


@remembered
def may_end(process: Process) -> bool:
    """For a process in steps, a row that none of its pairs uses counts too."""
    if process.terminal.any():
        return True
    last = (
        process.transitions
        if isinstance(process.transitions, Rows)
        else process.transitions.steps[-1]
    )
    return bool(
        (last.successor if isinstance(last, Rows) else last.onward).max() == process.episode_end
    )


def all_pairs(process: Process) -> Bools:
    return np.ones(process.pair_count, dtype=bool)


def states_of(process: Process, pairs: Bools) -> Bools:
    return reduce_segments(np.logical_or, pairs, process.first_pair, False)


def may_enter(process: Process, states: Bools, end: bool = False) -> Bools:
    """The pairs with an outcome among the states, or at the end if `end`."""
    entering = np.append(states, end).take(process.successor)
    return reduce_segments(np.logical_or, entering, process.first_outcome, False)


# Reaching


def distances(
    process: Process, targets: Bools, allowed: Bools | None = None, end: bool = True
) -> Ints:
    """The fewest steps in which allowed pairs may reach a target (or the end), or -1."""
    seeds = np.flatnonzero(np.append(targets, end))
    return search(process, neighbours(process, allowed).sources, seeds)[1]


def steps_to_reach(chain: Process, seeds: Ints) -> Ints:
    """For each state, the fewest steps in which the chain may get there from a seed, or -1."""
    offsets, targets = state_links(chain)
    return search(chain, Links(np.append(offsets, offsets[-1]), targets), seeds)[1]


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


def trapped(chain: Process) -> Bools:
    """The states of a Markov chain from which it never ends."""
    whole = expanded(chain)
    return distances(whole, whole.terminal)[: chain.state_count] < 0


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
    return not avoiding(process, all_pairs(process), end=True).any()


@remembered
def _arrivals(process: Process) -> Links:
    """For each state and for the end, the pairs that may lead there."""
    return transposed(process, Links(process.first_outcome, process.successor))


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
    drop_doomed = runnable(searches.drop_doomed, process)
    drop_doomed(
        _arrivals(process).unsigned(), process.pair_state, allowed, remaining, queue, len(seeds)
    )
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
        label = component_labels(part)
        there, starts = label.take(part.successor), part.first_outcome[:-1]
        crossing = np.logical_or.reduceat(there != label.take(outcome_states(part)), starts)
        if not crossing.any():
            return EndComponents(np.where(part.terminal, -1, label), allowed)
        allowed[pairs[crossing]] = False
    return EndComponents.none(process)


def closed_classes(chain: Process) -> Ints:
    """For each state of a chain, the number of its closed class, or -1 if it is transient."""
    whole = expanded(chain)
    label = end_components(whole, all_pairs(whole)).label[: chain.state_count]
    label[label >= 0] = np.unique(label[label >= 0], return_inverse=True)[1]
    return label
