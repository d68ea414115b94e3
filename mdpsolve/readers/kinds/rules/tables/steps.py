"""The table of a step: where each situation before it may lead, and what it is paid on the way.

Steps that follow each other are each worked out once for each different situation between them. So
the cost follows the size of the tables, and not the product of all the draws.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import Ints, Numbers, distinct, examples, filled, slices
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.readers.expressions.rounding import is_scale
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.columns import numbered
from mdpsolve.readers.kinds.rules.syntax.rules import Rules
from mdpsolve.readers.kinds.rules.syntax.steps import Step
from mdpsolve.readers.kinds.rules.tables import draws, sparse
from mdpsolve.readers.kinds.rules.tables.effects import Effects, all_effects
from mdpsolve.readers.kinds.rules.tables.sparse import Entries


class Amount(NamedTuple):
    """Something that adds up over the steps."""

    name: str  # `reward`, or a measure
    is_size: bool = (
        False  # whether it is added without its sign, which sets the rounding of the sum
    )


# By how much the probabilities, as they were typed, sum to over 1. No measure can have this name.
EXCESS = Amount("")


class Amounts(dict[Amount, Numbers]):
    """The expected amounts from each situation."""

    @classmethod
    def of(cls, step: Step, count: int, exact: bool) -> "Amounts":
        keys = (Amount(name, is_size) for name in step.amounts for is_size in (False, True))
        return cls({key: filled(count, 0, exact) for key in keys})

    def set(self, rows: Ints | slice, paid: dict[str, Numbers]) -> None:
        for name, values in paid.items():
            self[Amount(name)][rows], self[Amount(name, True)][rows] = values, np.abs(values)

    def take(self, rows: Ints) -> "Amounts":
        return Amounts({key: values.take(rows) for key, values in self.items()})


class StepTable(NamedTuple):
    """A row for each situation. A target is a situation after the step."""

    entries: Entries
    amounts: Amounts

    @property
    def rows(self) -> Rows:
        return self.entries.as_rows()

    def with_later(self, later: Amounts | None) -> Amounts:
        """Its own amounts, and the mean of those that come from the situations after it."""
        totals = Amounts(self.amounts)
        for key, values in (later or {}).items():
            totals[key] = self.rows.times(values) + totals.get(key, 0)
        return totals


def in_one_way(
    rules: Rules, step: Step, before: Batch, way_of: Callable[[Batch], Iterator[draws.Ways]]
) -> tuple[Batch, Amounts]:
    """Take each row through a step whose draws fall in one way only, a slice at a time."""
    state = before.state.copy() if step.sets or step.end else before.state
    kept = {name: filled(before.count, 0, before.exact) for name in step.kept_lets}
    amounts = Amounts.of(step, before.count, before.exact)
    for some in slices(before.count):
        for part in all_effects(step, before.part(some), way_of):
            is_whole = len(part.state) == some.stop - some.start
            rows = some if is_whole else some.start + part.ways.origin
            if state is not before.state:
                state[rows] = part.state
            for name, values in part.kept.items():
                kept[name][rows] = values
            amounts.set(rows, part.amounts)
    carried = before.variables.only(step.keeps).joined(kept)
    return Batch.of_states(rules, state, carried, before.story), amounts


def step_tables(
    rules: Rules,
    steps: Sequence[Step],
    situations: Batch,
    most: int = limits.TRANSITIONS,
    with_rewards: bool = False,
) -> tuple[list[StepTable], Batch]:
    """A table for each step, none with over `most` entries, and the situations after the last.

    `with_rewards` keeps the outcomes apart that reach the same situation with different rewards.
    """
    tables = []
    for step in steps:
        worker = _StepWorker(rules, step, situations, with_rewards)
        with step.node.blamed():
            entries = worker.entries(most)
        target, situations = worker.following(entries.target)
        entries = entries._replace(target=target)
        # A row's draws may straddle two parts.
        if worker.part_count > 1 and len(step.draws) > 1:
            entries = sparse.merged(entries)
        tables.append(StepTable(entries, worker.amounts))
    return tables, situations


class _StepWorker:
    """One step from some situations, worked out a part at a time."""

    def __init__(self, rules: Rules, step: Step, before: Batch, with_rewards: bool) -> None:
        self.rules, self.step, self.before, self.with_rewards = rules, step, before, with_rewards
        self.amounts = Amounts.of(step, before.count, before.exact)
        self.carried = before.variables.only(step.keeps.difference(step.kept_lets))
        # A row's carried variables, as one number.
        self.memory = before.numbered(self.carried.keys())
        self.kept = sorted(step.kept_lets, key=is_scale)
        # Where the step keeps something, the different situations that each part leads to.
        self.reached: list[list[Ints | Numbers]] = []
        self.part_count = 0

    def _parts(self) -> Iterator[Effects]:
        def ways(batch: Batch) -> Iterator[draws.Ways]:
            return draws.all_ways(self.rules, self.step, batch)

        return all_effects(self.step, self.before, ways)

    def _situations(self, part: Effects) -> list[Ints | Numbers]:
        """The columns of the situations which follow: the state, the memory and the kept lets."""
        state = self.rules.space.without(part.state, self.step.forgets)
        if not (self.carried or self.kept):
            return [state]
        return [state, self.memory.take(part.ways.origin), *(part.kept[name] for name in self.kept)]

    def _distinct(self, columns: list[Ints | Numbers]) -> tuple[Ints, list[Ints | Numbers]]:
        """Each row's number among the different situations, and the columns of those."""
        telling = len(columns) - sum(map(is_scale, self.kept))
        number = numbered(columns[:telling], len(columns[0]))
        rows = examples(number)
        return number, [column.take(rows) for column in columns]

    def _targets(self, part: Effects) -> Ints:
        """States, or where something is kept, positions in all that `reached` holds."""
        columns = self._situations(part)
        if len(columns) == 1:
            return cast(Ints, columns[0])
        earlier = sum(len(states) for states, *_ in self.reached)
        number, columns = self._distinct(columns)
        self.reached.append(columns)
        return earlier + number

    def _add_up(self, part: Effects) -> None:
        _, row, chance, excess = part.ways
        terms = {Amount(name): chance * values for name, values in part.amounts.items()}
        terms |= {Amount(name, True): np.abs(values) for (name, _), values in terms.items()}
        if excess is not None:
            terms[EXCESS] = chance * excess
            self.amounts.setdefault(EXCESS, np.zeros(self.before.count, dtype=chance.dtype))
        if terms:
            starts = np.flatnonzero(np.append(True, row[1:] != row[:-1]))
            for key, values in terms.items():
                self.amounts[key][row.take(starts)] += np.add.reduceat(values, starts)

    def entries(self, most: int) -> Entries:
        def merged_parts() -> Iterator[Entries]:
            for part in self._parts():
                progress.report("compiling the rules", int(part.ways.origin[0]), self.before.count)
                self.part_count += 1
                self._add_up(part)
                reward = part.reward if self.with_rewards else None
                entries = Entries(part.ways.origin, self._targets(part), part.ways.chance, reward)
                yield sparse.merged(entries) if self.step.draws else entries

        return sparse.in_row_order(sparse.concatenated(merged_parts(), self.before.count, most))

    def following(self, targets: Ints) -> tuple[Ints, Batch]:
        """The targets as positions among the situations that follow, and those situations."""
        columns: list[Ints | Numbers]
        if self.reached:
            every_part = list(map(np.concatenate, zip(*self.reached, strict=True)))
            number, columns = self._distinct(every_part)
            targets, self.reached = number.take(targets), []
        else:
            states, targets = distinct(targets)
            columns = [states]

        def story(row: int) -> str:
            # Stories are needed only for a fault, so the step is worked out again to find one.
            for part in self._parts():
                pairs = zip(self._situations(part), columns, strict=True)
                hits = np.logical_and.reduce([theirs == ours[row] for theirs, ours in pairs])
                if hits.any():
                    return part.ways.batch.story(int(np.argmax(hits)))
            raise AssertionError("every situation is reached")

        carried = None
        if len(columns) > 1:
            source = examples(self.memory).take(cast(Ints, columns[1]))
            lets = zip(self.kept, cast(list[Numbers], columns[2:]), strict=True)
            carried = self.carried.take(source).worked_out().joined(dict(lets))
        return targets, Batch.of_states(self.rules, cast(Ints, columns[0]), carried, story)
