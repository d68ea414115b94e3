"""The part of the compiled engine that finds out how a process is built."""

from typing import Any

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.model.names import Names
from mdpsolve.model.process import Process
from mdpsolve.solvers.engines import sharing
from mdpsolve.solvers.engines.kernels import searches, surveys
from mdpsolve.solvers.engines.numba_loader import Kernel, compiled
from mdpsolve.solvers.engines.rows import (
    Links,
    Rows,
    SteadySteps,
    dynamics,
)
from mdpsolve.solvers.engines.structure import NumpyStructure
from mdpsolve.solvers.engines.threads import in_parts

EVERY_PAIR = np.zeros(0, dtype=bool)
# Transitions that no longer fit a core's cache, so that many sweeps repay a copy in their order.
WORTH_RENUMBERING = 100_000


class CompiledStructure(NumpyStructure):
    def run(self, kernel: Kernel) -> Kernel:
        return compiled(kernel)

    def _equal_rows(self, process: Process) -> Rows:
        return sharing.shared_by_kernels(process)

    def longest_row(self, process: Process) -> int:
        return compiled(surveys.longest_row)(self.rows(process).first_outcome)

    def chance_of_ending(self, process: Process, pairs: Ints) -> Numbers:
        chances = np.empty(len(pairs))
        compiled(surveys.ending_chances)(pairs.astype(np.int32), *dynamics(process), chances)
        return chances

    def steady_steps(self, process: Process, sign: int) -> SteadySteps:
        rewards = (process.reward, process.discount, process.one_minus_gamma)
        return SteadySteps(
            sign, *compiled(surveys.steady_steps)(sign, *dynamics(process), *rewards)
        )

    def absorbing_states(self, process: Process) -> Ints:
        found = np.empty(process.state_count, np.int32)
        count = compiled(surveys.absorbing_states)(*dynamics(process)[:3], process.reward, found)
        return found[:count]

    def targets(self, process: Process, allowed: Bools | None) -> Links:
        offsets = np.zeros(process.state_count + 1, np.int32)
        items = np.empty(process.transition_count + 1, np.int32)
        usable = EVERY_PAIR if allowed is None else allowed
        last_seen = np.zeros_like(offsets)
        compiled(searches.list_targets)(*dynamics(process)[:3], usable, last_seen, offsets, items)
        return Links(offsets, items[: offsets[-1]])

    def transposed(self, links: Links, count: int) -> Links:
        offsets, items = np.zeros(count + 2, np.int32), np.empty(len(links.items), np.int32)
        compiled(searches.transpose)(*links, offsets, items)
        return Links(offsets[:-1], items)

    def redirected(self, successor: Ints, target: Ints) -> Ints:
        count, redirected = len(successor), np.empty_like(successor)
        in_parts(
            compiled(searches.redirect), count, None, count // 4, successor, target, redirected
        )
        return redirected

    def all_doomed(self, process: Process, allowed: Bools | None, order: Ints | None) -> bool:
        return _all_marked(process, allowed, order, by_every_pair=True)

    def all_may_end(self, process: Process, order: Ints | None) -> bool:
        return _all_marked(process, None, order, by_every_pair=False)

    def numbered_in_order(self, process: Process, upward: bool) -> Ints | None:
        height = np.empty(process.state_count, np.int32)
        fits = compiled(searches.heights_by_number)(*dynamics(process)[:3], upward, height)
        return height if fits else None

    def renumbered(self, process: Process, order: Ints) -> Process | None:
        if process.transition_count < WORTH_RENUMBERING:
            return None
        position = np.full(process.state_count + 1, process.episode_end, dtype=np.int32)
        position[order] = np.arange(process.state_count, dtype=np.int32)
        names = ("first_pair", "first_outcome", "successor", "probability", "reward")
        copies: Any = {name: np.empty_like(getattr(process, name)) for name in names}
        compiled(searches.renumber)(
            order, position, *dynamics(process), process.reward, *copies.values()
        )
        # Only proofs read the rewards' magnitudes, and this copy is for estimates.
        states = Names.numbered(process.state_count)
        return process.rebuilt(Process, states=states, **copies)


def _all_marked(
    process: Process, allowed: Bools | None, order: Ints | None, by_every_pair: bool
) -> bool:
    ending = np.empty(process.state_count + 1, dtype=bool)
    ending[:-1], ending[-1] = process.terminal, True
    left = np.arange(process.state_count, dtype=np.int32) if order is None else order.copy()
    usable = EVERY_PAIR if allowed is None else allowed
    return compiled(searches.mark_ending)(
        left, *dynamics(process)[:3], usable, by_every_pair, ending
    )
