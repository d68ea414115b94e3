"""Take the pairs through the steps, and keep what each step does as a small table.

A *situation* is a state, with those actions and lets that a later step still reads. A step with
draws is worked out once for each *case*: each combination of the variables that it reads. The other
variables pass through unchanged, so one table serves for all their combinations.
"""

from collections.abc import Collection
from functools import reduce
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import (
    Bools,
    Ints,
    Numbers,
    distinct,
    examples,
    mask_of,
    offsets_of,
    owners,
)
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.model.transitions.steps import RepeatedRows, Step, rows_of_copies
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.syntax.rules import Rules
from mdpsolve.readers.kinds.rules.syntax.splitting import Apart, Block, draws_apart
from mdpsolve.readers.kinds.rules.syntax.steps import Step as RuleStep
from mdpsolve.readers.kinds.rules.tables.effects import certainly
from mdpsolve.readers.kinds.rules.tables.steps import Amount, Amounts, in_one_way, step_tables

# A table is kept once for all the combinations of the other variables if there are at least this
# many, and if at least one in this many of the copies of its rows is used. Otherwise the rows in
# use are written out.
FEWEST_COPIES = 4
MOST_UNUSED = 4
# Draws are made apart from their effects if that gives this many times fewer cases. It must be far
# fewer, since a tail is then followed without knowing where it stops changing anything.
WORTH_DRAWING_APART = 8
FEWEST_CASES_APART = 10_000


class Stage(NamedTuple):
    """What one block of steps does to each situation before it."""

    row: Ints | None  # its row of the `step` or, without one, the next situation; None if the same
    step: Step | None  # whose successors are the next situations
    amounts: Amounts

    def expected(self, later: Numbers) -> Numbers:
        """The mean, from each situation, of a number for each next situation."""
        by_row = self.step.times(later) if self.step else later
        return by_row if self.row is None else by_row.take(self.row)


class Factored(NamedTuple):
    pair_count: int
    stages: list[Stage]
    next_states: Ints  # the key of each situation after the last stage

    @property
    def size(self) -> int:
        return sum(stage.step.size for stage in self.stages if stage.step)

    def steps_to(self, successors: Ints) -> tuple[Ints, list[Step]]:
        """Each pair's first row, and the steps, where `successors` stand for the next states."""
        onward, steps = successors, list[Step]()
        for row, step, _ in reversed(self.stages):
            if step is None:
                onward = onward if row is None else onward.take(row)
                continue
            steps.insert(0, step.renumbered(onward))
            assert row is not None
            onward = row
        return onward, steps

    def total(self, name: Amount) -> Numbers | None:
        """For each pair, the expected sum of an amount over the steps. None if no step has it."""
        total = None
        for stage in reversed(self.stages):
            own = stage.amounts.get(name)
            if total is None:
                total = own
            else:
                total = stage.expected(total) if own is None else own + stage.expected(total)
        return total


def factored(rules: Rules, pairs: Batch) -> Factored:
    return _through(rules, rules.blocks, pairs)[0]


def _through(rules: Rules, blocks: list[Block], before: Batch) -> tuple[Factored, Batch]:
    situations, stages = before, list[Stage]()
    for block in blocks:
        if apart := _draws_apart(block, situations):
            stages += _paid_apart(rules, apart.paying, situations)
            moving, situations = _through(rules, [[step] for step in apart.moving], situations)
            stages += moving.stages
            continue
        work = _drawing if any(step.draws for step in block) else _certain
        stage, situations = work(rules, block, situations)
        stages.append(stage)
    return Factored(before.count, stages, situations.state), situations


def _draws_apart(block: Block, before: Batch) -> Apart | None:
    """The step with its draws made on their own, if far fewer cases are then worked out.

    That is so where the chances read some variables, such as a day and a price, and the effects
    read others, such as a stock. Together they would have a case for each combination of them all.
    """
    if before.count < FEWEST_CASES_APART or not (apart := draws_apart(block)):
        return None

    def cases(names: Collection[str]) -> int:
        return int(before.numbered(names).max()) + 1

    together = cases(block[0].reads)
    if together < FEWEST_CASES_APART:
        return None
    each = (apart.moving[0].reads, apart.moving[0].live, apart.paying[0].live)
    return apart if WORTH_DRAWING_APART * sum(map(cases, each)) < together else None


def _paid_apart(rules: Rules, steps: list[RuleStep], before: Batch) -> list[Stage]:
    """A stage that only pays what these steps do, if they pay anything."""
    keys = Amounts.of(steps[-1], 0, before.exact)
    if not keys:
        return []
    paying, _ = _through(rules, [[step] for step in steps], before)
    totals = {key: total for key in keys if (total := paying.total(key)) is not None}
    return [Stage(None, None, Amounts(totals))]


def _certain(rules: Rules, block: Block, before: Batch) -> tuple[Stage, Batch]:
    """A step with no draw is quickest worked out in every situation."""
    (step,) = block
    after, amounts = in_one_way(rules, step, before, certainly)
    if not (step.sets or step.reads - step.keeps - rules.space.domains.keys()):
        return Stage(None, None, amounts), after
    # Something was overwritten or forgotten, so many situations may have become the same.
    number = after.numbered(step.live)
    return Stage(number, None, amounts), after.take(examples(number))


def _drawing(rules: Rules, block: Block, before: Batch) -> tuple[Stage, Batch]:
    space = rules.space
    reads = set[str]().union(*(step.reads for step in block)) & before.variables.keys()
    passing = block[-1].live - reads - set[str]().union(*(step.writes for step in block))
    case, copy = before.numbered(reads), before.numbered(passing)
    copies = before.take(examples(copy)).reduced_to(passing)

    def tabulated(situations: Ints) -> tuple[Rows, Amounts, Batch]:
        tables, outcomes = step_tables(rules, block, before.take(situations).reduced_to(reads))
        amounts = reduce(lambda later, table: table.with_later(later), reversed(tables), None)
        assert amounts is not None
        return reduce(Rows.followed_by, (table.rows for table in tables)), amounts, outcomes

    table, amounts, outcomes = tabulated(examples(case))
    row, step, outcome, copy_of = _repeated(
        table, outcomes.count, copies.count, case * copies.count + copy
    )

    def story(situation: int) -> str:
        """Only a fault needs one, so a way to this situation is worked out afresh."""
        its_outcome = int(outcome[situation])
        cases = mask_of(owners(table.first_outcome)[table.successor == its_outcome], len(case))
        earlier = np.flatnonzero(cases[case] & (copy == copy_of[situation]))[:1]
        own = tabulated(earlier)[2]
        return own.story(own.find(outcomes, its_outcome, block[-1].live - passing))

    state = outcomes.state[outcome]
    state += np.where(copies.state == space.count, 0, copies.state)[copy_of]
    np.minimum(state, space.count, out=state)  # which is the key of the end
    carried = outcomes.variables.only(block[-1].keeps).worked_out().take(outcome)
    carried = carried.joined(copies.variables.only(block[-1].keeps).worked_out().take(copy_of))
    return Stage(row, step, amounts.take(case)), Batch.of_states(rules, state, carried, story)


def _repeated(table: Rows, outcomes: int, copies: int, row: Ints) -> tuple[Ints, Step, Ints, Ints]:
    """The step for these rows of the table's copies.

    Returns each situation's row of it, the step, and each next situation's outcome and copy.
    """
    if copies == 1:
        return row, table, np.arange(outcomes), np.zeros(outcomes, np.int32)
    if copies >= FEWEST_COPIES and table.row_count * copies <= MOST_UNUSED * len(row):
        limits.require(outcomes * copies, limits.TRANSITIONS, "outcomes of one step")
        used = mask_of(row, table.row_count * copies).reshape(-1, copies)
        occurs = np.ones(outcomes * copies, dtype=bool) if used.all() else _reached(table, used)
        # A cell that never occurs may lead anywhere, since no row in use gives it any chance.
        onward = np.cumsum(occurs, dtype=np.int32)
        onward -= onward > 0
        outcome, copy = (each.ravel()[occurs] for each in np.indices((outcomes, copies), np.int32))
        return row, RepeatedRows(table, copies, onward), outcome, copy
    in_use, row = distinct(row)
    written = rows_of_copies(table, copies, in_use)
    cells, written = written.compacted()
    outcome, copy = np.divmod(cells, copies)
    return row, written, outcome, copy


def _reached(table: Rows, used: Bools) -> Bools:
    """For each outcome and copy, whether a row that is used there leads to it."""
    sources = owners(table.first_outcome).take(np.argsort(table.successor, kind="stable"))
    transposed = Rows(offsets_of(np.bincount(table.successor)), sources, np.ones(table.size))
    return transposed.times(used.astype(float)).ravel() > 0
