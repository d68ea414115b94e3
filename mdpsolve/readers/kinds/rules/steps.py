"""Work each step out once for each different situation that can come before it.

A *situation* is a state, with those variables of the action that this step or a later one reads.
So the cost follows the size of the model, and not the product of all the draws.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers, filled, sum_by
from mdpsolve.readers.kinds.rules import draws, sparse
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.sparse import Entries
from mdpsolve.readers.kinds.rules.syntax import Step

# A chance this small is close to where an endless tail is cut.
NEAR_THE_CUT = 1e-15

Merge = Callable[[Entries], Entries]


class StepTable(NamedTuple):
    """A row for each situation. A target is a row of the next table or, in the last, a state."""

    step: Step
    situations: Batch
    entries: Entries
    way_count: int  # how many entries there were before merging
    # For each row: the expected |reward|, and the part of it that is paid near the cut of a tail.
    magnitude: Numbers
    in_tail: Numbers
    excess: Numbers  # for each row, by how much its probabilities as typed sum to over 1


def effect(step: Step, drawn: Batch, unchanged: Ints) -> tuple[Ints, Numbers]:
    """Each row's next state and reward, once the draws are made.

    `unchanged` is each row's state without the variables that the step sets.
    """
    reward = drawn.value(step.reward) if step.reward else filled(drawn.count, 0, drawn.exact)
    space, state = drawn.rules.space, unchanged
    for name, formula in step.sets.items():
        values, allowed = drawn.whole(formula, name), space.ranges[name]
        drawn.require(
            (values >= allowed[0]) & (values <= allowed[-1]),
            formula.node,
            f"{name} is set to {{}}, outside its range {allowed[0]}..{allowed[-1]}",
            values,
            "keep it inside with min and max, or rule the action out with `allowed`",
        )
        state = state + space.contribution(name, values)
    return state, reward


def carried(batch: Batch, later: Sequence[Step]) -> dict[str, Numbers]:
    """The variables besides the state that these steps still read."""
    needed = set[str]().union(*(step.variables() for step in later))
    needed -= batch.rules.space.ranges.keys()
    return {name: values for name, values in batch.variables.items() if name in needed}


def step_tables(pairs: Batch, share: float, merge: Merge, most: int) -> list[StepTable]:
    """The first table has a row for each pair, and none has over `most` entries.

    The pairs are `share` of the whole model.
    """
    tables, situations, steps = [], pairs, pairs.rules.steps
    for index, step in enumerate(steps):
        later = steps[index + 1 :]
        worker = _StepWorker(step, situations, carried(situations, later), share)
        table = worker.table(merge, most)
        if later:
            keys, target = sparse.distinct(table.entries.target)
            table = table._replace(entries=table.entries._replace(target=target))
            situations = worker.situations_after(keys)
        tables.append(table)
    return tables


class _StepWorker:
    """One step from some situations. Those that follow are told apart by a whole-number key."""

    def __init__(self, step: Step, before: Batch, kept: dict[str, Numbers], share: float) -> None:
        self.step, self.before, self.kept, self.share = step, before, kept, share
        # A row's kept variables, as one number.
        self.memory = sparse.numbered(list(kept.values()), before.count)
        self.memories = int(self.memory.max()) + 1

    def _worked_out(self) -> Iterator[tuple[draws.Ways, Entries]]:
        unchanged = self.before.rules.space.without(self.before.state, self.step.sets)
        for ways in draws.all_ways(self.step, self.before, self.share):
            key, reward = effect(self.step, ways.batch, unchanged.take(ways.origin))
            if self.kept:
                key = key * self.memories + self.memory.take(ways.origin)
            yield ways, Entries(ways.origin, key, ways.chance, reward)

    def table(self, merge: Merge, most: int) -> StepTable:
        step, before = self.step, self.before
        magnitude = filled(before.count, 0, before.exact)
        in_tail, excess = np.zeros(before.count), np.zeros(before.count)
        way_counts = []

        def parts() -> Iterator[Entries]:
            for ways, part in self._worked_out():
                way_counts.append(len(part.row))
                if step.reward:
                    weight = part.chance * np.abs(part.reward)
                    _add_by_row(magnitude, part.row, weight)
                    if step.has_endless_tail():
                        _add_by_row(in_tail, part.row, weight * (part.chance < NEAR_THE_CUT))
                if ways.excess is not None:
                    _add_by_row(excess, part.row, part.chance.astype(float) * ways.excess)
                yield merge(part) if step.draws else part

        entries = sparse.concatenated(parts(), most)
        if len(way_counts) > 1 and len(step.draws) > 1:  # a row's draws may straddle two slices
            entries = merge(entries)
        return StepTable(step, before, entries, sum(way_counts), magnitude, in_tail, excess)

    def situations_after(self, keys: Ints) -> Batch:
        def story(row: int) -> str:
            # Stories are needed only for a fault, so the step is worked out again to find one.
            for ways, part in self._worked_out():
                hits = np.flatnonzero(part.target == keys[row])
                if len(hits):
                    return ways.batch.story(int(hits[0]))
            raise AssertionError("every situation is reached")

        states, memory = np.divmod(keys, self.memories)
        variables = Batch.of_states(self.before.rules, states).variables
        if self.kept:
            source = sparse.examples(self.memory)[memory]
            variables |= {name: values[source] for name, values in self.kept.items()}
        return Batch(self.before.rules, states, variables, story)


def _add_by_row(totals: Numbers, rows: Ints, values: Numbers) -> None:
    """The rows rise, and may be a small run of all those in `totals`."""
    first, last = rows[0], rows[-1]
    totals[first : last + 1] += sum_by(rows - first, values, last + 1 - first)
