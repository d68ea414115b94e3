"""Sweeps in place over a window that moves outward from where episodes end.

With the states in order of their distance from an end, a value depends mostly on those before it,
and on later ones with an influence that fades fast. So each state settles in a few dozen updates
while the window passes, however deep the process is.
"""

import numpy as np

from mdpsolve.arrays import Ints, Numbers, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.engines.interfaces import Wavefront
from mdpsolve.solvers.engines.kernels import surveys
from mdpsolve.solvers.engines.rows import Layers, Links, dynamics, remembered
from mdpsolve.solvers.engines.selection import engine_for
from mdpsolve.solvers.fast.estimate import NARROW

# About how often numpy updates each state.
PASSES = 150


def may_be_deep(process: Process) -> bool:
    """Whether there are ends, and most pairs do not lead straight to one."""
    return graph.glance(process).ending < 0.7 and graph.may_end(process)


def needs_ordering(process: Process) -> bool:
    """Whether a sweep in the order of the numbering would carry a gain only a step or two."""
    narrow = process.transition_count < NARROW * process.state_count
    return narrow and graph.glance(process).shuffled and may_be_deep(process)


@remembered
def layers(process: Process) -> Layers:
    """The order is only a guess at a good one, so it may serve other rewards too."""
    targets, sources = graph.neighbours(process)
    order, depth = graph.search(process, sources, *_head_starts(process, sources))
    depths, terminals = depth.take(order), process.terminal.nonzero()[0]
    changes = (depths[1:] != depths[:-1]).nonzero()[0]
    ends = np.empty(len(changes) + 1, np.int64)
    ends[:-1], ends[-1] = changes + (1 + len(terminals)), process.state_count
    cut_off = terminals[:0]
    if len(terminals) + len(order) < process.state_count:
        cut_off = np.flatnonzero((depth < 0) & ~process.terminal)
    order = np.concatenate((terminals, order, cut_off), dtype=np.int32)
    return Layers(order, ends, len(cut_off), targets, sources)


def _head_starts(process: Process, sources: Links) -> tuple[Ints, Ints]:
    """The states next to an end, each delayed by the steps that a better end would be worth."""
    count, sample = process.state_count, process.reward[:: 1 + process.pair_count // 20].tolist()
    usual_reward = sorted(sample)[len(sample) // 2]
    seen, states, prizes = np.zeros(count, dtype=bool), np.empty(count, np.int64), np.empty(count)
    found = engine_for(process, passes=0).run(surveys.best_prizes)(
        *dynamics(process), process.reward, *sources, usual_reward, seen, states, prizes
    )
    if not found:
        return states[:0], states[:0]
    first = (-prizes[:found]).argsort(kind="stable")
    prizes = prizes.take(first)
    largest = max(prizes[0], -prizes[-1])
    lost_in_a_step = max(-usual_reward, 0) + process.one_minus_gamma * largest
    behind = prizes[0] - prizes
    with np.errstate(all="ignore"):
        delays = np.fmin(np.where(behind > 0, behind / lost_in_a_step, 0), count)
    return states.take(first), delays.astype(np.int64)


def window(process: Process, start: Numbers | None) -> Wavefront:
    found = layers(process)
    if start is None:
        start = from_below(process, found)
    return engine_for(process, PASSES).wavefront(process, found, start)


def from_below(process: Process, found: Layers) -> Numbers:
    """From above, a loop would look better than a way out until its costs had piled up."""
    steps = 1 / max(process.one_minus_gamma, 1 / (3 * len(found.ends)))
    values = np.where(process.terminal, 0, process.reward.min(initial=0) * steps)
    if found.cut_off:
        cut_off = found.order[-found.cut_off :]
        values[cut_off] = (
            pick(process.reward, process.first_pair[cut_off]) / process.one_minus_gamma
        )
    return values
