"""Work each step out once for each different situation that can come before it.

A *situation* is a state, with those actions and lets that this step or a later one reads. So the
cost follows the size of the model, and not the product of all the draws.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

import numpy as np

from mdpsolve.arrays import Ints, Numbers, filled, sum_by
from mdpsolve.model.variables.space import Combinations
from mdpsolve.readers.kinds.rules import draws, sparse
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.effects import Effects, all_effects
from mdpsolve.readers.kinds.rules.sparse import Entries
from mdpsolve.readers.kinds.rules.syntax.rules import Rules
from mdpsolve.readers.kinds.rules.syntax.steps import Step

# A chance within this factor of where an endless tail is cut is near the cut.
NEAR_THE_CUT = 100

Merge = Callable[[Entries], Entries]


class Amounts(NamedTuple):
    """What a step adds to the reward or to a measure, in expectation, for each row."""

    mean: Numbers
    magnitude: Numbers  # the mean of its size
    in_tail: Numbers  # the part of that which comes near the cut of an endless tail


class StepTable(NamedTuple):
    """A row for each situation. A target is a row of the next table or, in the last, a state."""

    step: Step
    situations: Batch
    entries: Entries
    way_count: int  # how many entries there were before merging
    amounts: dict[str, Amounts]  # for those of `reward` and the measures that the step has
    near_cut: float  # chances below this are near the cut of a tail; 0 if there is none
    excess: Numbers  # for each row, by how much its probabilities as typed sum to over 1


def step_tables(
    rules: Rules, pairs: Batch, share: float, merge: Merge, most: int
) -> list[StepTable]:
    """The first table has a row for each pair, and none has over `most` entries.

    The pairs are `share` of the whole model.
    """
    tables, situations = [], pairs
    for step in rules.steps:
        worker = _StepWorker(rules, step, situations, share)
        table = worker.table(merge, most)
        if step is not rules.steps[-1]:
            target, situations = worker.following(table.entries.target)
            table = table._replace(entries=table.entries._replace(target=target))
        if worker.may_repeat_targets:
            table = table._replace(entries=merge(table.entries))
        tables.append(table)
    return tables


def ending_in(states: Combinations, tables: list[StepTable]) -> list[StepTable]:
    """With the last targets as positions among the states. An ending is one past the last."""
    last = tables[-1]
    entries = last.entries._replace(target=states.indices_of(last.entries.target))
    return [*tables[:-1], last._replace(entries=entries)]


class _StepWorker:
    """One step from some situations, worked out a part at a time."""

    def __init__(self, rules: Rules, step: Step, before: Batch, share: float) -> None:
        self.rules, self.step, self.before, self.share = rules, step, before, share
        self.carried = before.columns(step.keeps.difference(step.kept_lets))
        # A row's carried variables, as one number.
        self.memory = sparse.numbered(list(self.carried.values()), before.count)
        # Where the step keeps something, the different situations that each part leads to.
        self.reached: list[list[Ints | Numbers]] = []
        self.part_count = 0

    @property
    def may_repeat_targets(self) -> bool:
        """A row's draws may straddle two parts."""
        return self.part_count > 1 and len(self.step.draws) > 1

    def _parts(self) -> Iterator[Effects]:
        def ways(batch: Batch) -> Iterator[draws.Ways]:
            return draws.all_ways(self.rules, self.step, batch, self.share)

        return all_effects(self.step, self.before, ways)

    def _situations(self, part: Effects) -> list[Ints | Numbers]:
        """The columns that tell apart the situations which follow."""
        return [part.state, self.memory.take(part.ways.origin), *part.kept.values()]

    def _targets(self, part: Effects) -> Ints:
        """States, or where something is kept, positions in all that `reached` holds."""
        if not self.step.keeps:
            return part.state
        columns = self._situations(part)
        number = sparse.numbered(columns, len(part.state))
        earlier = sum(len(states) for states, *_ in self.reached)
        examples = sparse.examples(number)
        self.reached.append([column.take(examples) for column in columns])
        return earlier + number

    def table(self, merge: Merge, most: int) -> StepTable:
        step, count, exact = self.step, self.before.count, self.before.exact
        cuts = [self.rules.cut_of(draw) for draw in step.draws if draw.distribution.endless]
        near_cut = NEAR_THE_CUT * max(cuts, default=0)
        amounts = {
            name: Amounts(filled(count, 0, exact), filled(count, 0, exact), np.zeros(count))
            for name in step.amounts
        }
        excess = np.zeros(count)
        way_counts = []

        def merged_parts() -> Iterator[Entries]:
            for part in self._parts():
                _, row, chance, typed_excess = part.ways
                way_counts.append(len(row))
                for name, values in part.amounts.items():
                    weighted = chance * values
                    _add_by_row(amounts[name].mean, row, weighted)
                    _add_by_row(amounts[name].magnitude, row, np.abs(weighted))
                    if near_cut:
                        in_tail = np.abs(weighted) * (chance < near_cut)
                        _add_by_row(amounts[name].in_tail, row, in_tail)
                if typed_excess is not None:
                    _add_by_row(excess, row, chance.astype(float) * typed_excess)
                entries = Entries(row, self._targets(part), chance, part.reward)
                yield merge(entries) if step.draws else entries

        entries = sparse.in_row_order(sparse.concatenated(merged_parts(), most))
        self.part_count = len(way_counts)
        return StepTable(step, self.before, entries, sum(way_counts), amounts, near_cut, excess)

    def following(self, targets: Ints) -> tuple[Ints, Batch]:
        """The targets as rows of the next table, and those rows."""
        columns: list[Ints | Numbers]
        if not self.step.keeps:
            states, targets = sparse.distinct(targets)
            columns = [states]
        elif len(self.reached) == 1:
            columns = self.reached[0]
        else:
            columns = list(map(np.concatenate, zip(*self.reached, strict=True)))
            number = sparse.numbered(columns, len(columns[0]))
            examples = sparse.examples(number)
            targets, columns = number.take(targets), [each.take(examples) for each in columns]
        self.reached = []

        def story(row: int) -> str:
            # Stories are needed only for a fault, so the step is worked out again to find one.
            for part in self._parts():
                pairs = zip(self._situations(part), columns, strict=False)
                hits = np.logical_and.reduce([theirs == ours[row] for theirs, ours in pairs])
                if hits.any():
                    return part.ways.batch.story(int(np.argmax(hits)))
            raise AssertionError("every situation is reached")

        states = cast(Ints, columns[0])
        variables = Batch.of_states(self.rules, states).variables
        if self.step.keeps:
            source = sparse.examples(self.memory).take(cast(Ints, columns[1]))
            variables |= {name: values.take(source) for name, values in self.carried.items()}
            variables.update(
                zip(self.step.kept_lets, cast(list[Numbers], columns[2:]), strict=True)
            )
        return targets, Batch(self.rules, states, variables, story)


def _add_by_row(totals: Numbers, rows: Ints, values: Numbers) -> None:
    """The rows rise, and may be a small run of all those in `totals`."""
    first, last = rows[0], rows[-1]
    totals[first : last + 1] += sum_by(rows - first, values, last + 1 - first)
