"""The real outcomes of a rules model's pairs, worked out from its steps on demand."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mdpsolve.arrays import Ints, filled
from mdpsolve.errors import TooLarge
from mdpsolve.model.outcomes import OutcomeTable, Sample
from mdpsolve.model.variables.space import Combinations
from mdpsolve.readers.expressions.evaluator import add
from mdpsolve.readers.kinds.rules import draws, joining, sparse, steps
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.effects import all_effects
from mdpsolve.readers.kinds.rules.pairs import given_pairs
from mdpsolve.readers.kinds.rules.sparse import Rows
from mdpsolve.readers.kinds.rules.syntax.rules import Rules

# Drawing from tables is many times quicker than evaluating the steps, where the tables fit.
MOST_TABULATED = 5_000_000


@dataclass(frozen=True, eq=False)
class RuleOutcomes:
    rules: Rules
    states: Combinations
    pair_state: Ints
    pair_action: Ints
    action_codes: list[Ints]  # for each action variable, its code in each action
    way_count: int  # the entries of all the steps' tables, before merging

    def _batch(self, pairs: Ints) -> Batch:
        codes = [column[self.pair_action[pairs]] for column in self.action_codes]
        return given_pairs(self.rules, self.states.keys_at(self.pair_state[pairs]), codes)

    def _step_tables(self, pairs: Ints, merge: steps.Merge, most: int) -> list[steps.StepTable]:
        tables = steps.step_tables(self.rules, self._batch(pairs), 1, merge, most)
        return steps.ending_in(self.states, tables)

    def listed(self, pairs: Ints, most: int) -> OutcomeTable | None:
        try:
            first, *later = self._step_tables(pairs, sparse.merged_alike, most)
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
        every_pair = np.arange(len(self.pair_state))
        tables = self._step_tables(every_pair, lambda entries: entries, self.way_count)
        return [_as_outcomes(table.entries.as_rows()) for table in tables]

    def _evaluated(self, pairs: Ints, rng: "np.random.Generator") -> Sample:
        batch, total = self._batch(pairs), np.zeros(len(pairs))
        for step in self.rules.steps:
            state = np.empty_like(batch.state)
            kept = {name: filled(batch.count, 0, batch.exact) for name in step.kept_lets}
            for part in all_effects(step, batch, partial(draws.at_random, self.rules, step, rng)):
                rows = part.ways.origin
                state[rows] = part.state
                total[rows] = add(total[rows], part.reward.astype(float))
                for name, values in part.kept.items():
                    kept[name][rows] = values
            carried = batch.columns(step.keeps)
            batch = Batch.of_states(self.rules, state)
            batch.variables.update(carried | kept)
        successor = self.states.indices_of(batch.state)
        return Sample(successor, successor, total)


def _as_outcomes(rows: Rows) -> OutcomeTable:
    return OutcomeTable(rows.first_entry, rows.target, rows.target, rows.chance, rows.reward)
