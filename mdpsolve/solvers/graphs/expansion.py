"""A process in steps, as an ordinary process in which each situation between two steps is a state.

Whatever needs the graph can then work on the sum of the steps' rows, rather than on their product.
The old states and pairs keep their numbers, and come first.
"""

from fractions import Fraction

import numpy as np

from mdpsolve.model.names import Names
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.rows import Rows, certain, stacked
from mdpsolve.model.transitions.steps import Steps


def expanded_size(steps: Steps) -> int:
    """At most how many transitions the expanded process has."""
    sizes = (
        step.size if isinstance(step, Rows) else step.table.size * step.copies
        for step in steps.steps
    )
    return steps.row_count + sum(sizes)


def expanded(process: Process) -> Process:
    """With gamma = 1 the values are the same.

    Any other gamma is shared among the steps, and rounded.
    """
    if not isinstance(process.transitions, Steps):
        return process
    if expanded not in process.memo:
        process.memo[expanded] = _expanded(process, process.transitions)
    found: Process = process.memo[expanded]
    return found


def _expanded(process: Process, steps: Steps) -> Process:
    first_row, (*earlier, last) = steps.in_use
    count = process.state_count
    added = sum(table.row_count for table in (*earlier, last))
    parts, first = [certain((count + first_row).astype(np.int32), np.ones(1))], count
    for table in earlier:
        first += table.row_count
        parts.append(table.leading_to(table.successor + np.int32(first)))
    ending = last.successor == process.episode_end
    parts.append(last.leading_to(np.where(ending, count + added, last.successor).astype(np.int32)))

    def name(state: int) -> str:
        return process.states[state] if state < count else "a moment between two steps"

    return process.rebuilt(
        Process,
        states=Names(count + added, name),
        gamma=Fraction(float(process.gamma) ** (1 / len(parts))),
        first_pair=np.append(
            process.first_pair, process.pair_count + np.arange(1, added + 1, dtype=np.int32)
        ),
        transitions=stacked(parts),
        reward=np.append(process.reward, np.zeros(added)),
        reward_magnitude=np.append(process.reward_magnitude, np.zeros(added)),
    )
