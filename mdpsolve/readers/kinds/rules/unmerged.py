"""The real outcomes of a rules model's pairs, worked out from its steps on demand."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpsolve.arrays import Ints
from mdpsolve.errors import TooLarge
from mdpsolve.model.outcomes import OutcomeTable, Sample
from mdpsolve.readers.expressions.evaluator import add
from mdpsolve.readers.kinds.rules import draws, joining, sparse, steps
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.pairs import given_pairs
from mdpsolve.readers.kinds.rules.sparse import Rows
from mdpsolve.readers.kinds.rules.syntax import Rules

# Drawing from tables is many times quicker than evaluating the steps, where the tables fit.
MOST_TABULATED = 5_000_000


@dataclass(frozen=True, eq=False)
class RuleOutcomes:
    rules: Rules
    pair_state: Ints
    pair_action: Ints
    action_codes: list[Ints]  # for each action variable, its code in each action
    way_count: int  # the entries of all the steps' tables, before merging

    def _batch(self, pairs: Ints) -> Batch:
        codes = [column[self.pair_action[pairs]] for column in self.action_codes]
        return given_pairs(self.rules, self.pair_state[pairs].astype(np.int64), codes)

    def listed(self, pairs: Ints, most: int) -> OutcomeTable | None:
        try:
            first, *later = steps.step_tables(self._batch(pairs), 1, sparse.merged_alike, most)
            entries = first.entries
            for table in later:
                then = table.entries.as_rows()
                runs = sparse.slices(then.lengths.take(entries.target))
                parts = (joining.followed(entries.take(run), then) for run in runs)
                merged = (sparse.merged_alike(part) for part in parts if len(part.row))
                entries = sparse.concatenated(merged, most)
                if len(runs) > 1:  # a row may straddle two of them
                    entries = sparse.merged_alike(entries)
        except TooLarge:
            return None
        return _as_outcomes(entries.as_rows())

    def sampled(self, pairs: Ints, rng: "np.random.Generator") -> Sample:
        if self.way_count > MOST_TABULATED:
            return self._evaluated(pairs, rng)
        situation, total = pairs, np.zeros(len(pairs))
        for table in self._tables:
            situation, _, reward = table.sampled(situation, rng)
            total = add(total, reward)
        return Sample(situation, situation, total)

    @cached_property
    def _tables(self) -> list[OutcomeTable]:
        """For each step, from a situation to the next."""
        every_pair = self._batch(np.arange(len(self.pair_state)))
        tables = steps.step_tables(every_pair, 1, lambda entries: entries, self.way_count)
        return [_as_outcomes(table.entries.as_rows()) for table in tables]

    def _evaluated(self, pairs: Ints, rng: "np.random.Generator") -> Sample:
        batch, total = self._batch(pairs), np.zeros(len(pairs))
        action = steps.carried(batch, self.rules.steps)
        for step in self.rules.steps:
            unchanged = self.rules.space.without(batch.state, step.sets)
            state, reward = steps.effect(step, draws.at_random(step, batch, rng), unchanged)
            total = add(total, reward.astype(float))
            batch = Batch.of_states(self.rules, state)
            batch.variables.update(action)
        return Sample(batch.state, batch.state, total)


def _as_outcomes(rows: Rows) -> OutcomeTable:
    return OutcomeTable(rows.first_entry, rows.target, rows.target, rows.chance, rows.reward)
