"""Sweeps in place over a window that moves outward from where episodes end.

With the states in order of their distance from an end, a value depends mostly on those before it,
and on later ones with an influence that fades fast. So each state settles in a few dozen updates
while the window passes, however deep the process is.
"""

import numpy as np

from mdpsolve.arrays import Ints, Numbers, gather, mask_of, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import chance_of_ending
from mdpsolve.solvers.engines.numpy_engine import Wavefront
from mdpsolve.solvers.engines.rows import Layers, remembered
from mdpsolve.solvers.engines.selection import engine_for

# About how often numpy updates each state.
PASSES = 150


@remembered
def layers(process: Process) -> Layers:
    """The order is only a guess at a good one, so it may serve other rewards too."""
    targets, sources = graph.neighbours(process)
    terminals = np.flatnonzero(process.terminal)
    entering = gather(sources.offsets, np.append(terminals, process.episode_end))[0]
    last = np.flatnonzero(mask_of(sources.items[entering], process.state_count))
    order, depth = graph.search(process, sources, *_head_starts(process, last))
    depths = depth.take(order)
    ends = np.flatnonzero(depths[1:] != depths[:-1]) + (1 + len(terminals))
    cut_off = np.flatnonzero((depth < 0) & ~process.terminal)
    order = np.concatenate((terminals, order, cut_off), dtype=np.int32)
    return Layers(order, np.append(ends, process.state_count), len(cut_off), targets, sources)


def _head_starts(process: Process, last: Ints) -> tuple[Ints, Ints]:
    """The states next to an end, each delayed by the steps that a better end would be worth."""
    pairs = gather(process.first_pair, last)[0]
    chance = chance_of_ending(process, pairs)
    pairs, chance = pairs[chance > 0], chance[chance > 0]
    sample = np.sort(process.reward[:: 1 + process.pair_count // 100])
    usual_reward = sample[len(sample) // 2]
    prize = (process.reward[pairs] - usual_reward) / chance
    lost_in_a_step = max(-usual_reward, 0) + process.one_minus_gamma * np.abs(prize).max(initial=0)
    behind = prize.max(initial=-np.inf) - prize
    with np.errstate(all="ignore"):
        delays = np.fmin(np.where(behind > 0, behind / lost_in_a_step, 0), process.state_count)
    first = delays.argsort(kind="stable")
    states = process.first_pair.searchsorted(pairs[first], side="right") - 1
    return states.astype(np.int64), delays[first].astype(np.int64)


def window(process: Process, start: Numbers | None) -> Wavefront:
    found = layers(process)
    if start is None:
        start = _from_below(process, found)
    return engine_for(process, PASSES).wavefront(process, found, start)


def _from_below(process: Process, found: Layers) -> Numbers:
    """From above, a loop would look better than a way out until its costs had piled up."""
    steps = 1 / max(process.one_minus_gamma, 1 / (3 * len(found.ends)))
    values = np.where(process.terminal, 0, process.reward.min(initial=0) * steps)
    if found.cut_off:
        cut_off = found.order[-found.cut_off :]
        values[cut_off] = (
            pick(process.reward, process.first_pair[cut_off]) / process.one_minus_gamma
        )
    return values
