"""The real outcomes of a rules model's pairs, worked out from its steps on demand."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mdpsolve.arrays import Ints, slices
from mdpsolve.errors import TooLarge
from mdpsolve.model.outcomes import OutcomeTable, Sample
from mdpsolve.model.transitions.rows import Rows, paths_through
from mdpsolve.model.variables.space import Combinations
from mdpsolve.readers.expressions.rounding import add
from mdpsolve.readers.kinds.rules.batch import Batch
from mdpsolve.readers.kinds.rules.pairs import given_pairs
from mdpsolve.readers.kinds.rules.syntax.rules import Rules
from mdpsolve.readers.kinds.rules.tables import draws, sparse
from mdpsolve.readers.kinds.rules.tables.sparse import Entries
from mdpsolve.readers.kinds.rules.tables.steps import Amount, in_one_way, step_tables

# Drawing from tables is many times quicker than evaluating the steps, where the tables fit.
MOST_TABULATED = 3_000_000
# A random float cannot pick a value that is less likely than this.
LEAST_SAMPLED_CHANCE = 1e-20


@dataclass(frozen=True, eq=False)
class RuleOutcomes:
    rules: Rules
    states: Combinations
    pair_state: Ints
    pair_action: Ints
    action_codes: list[Ints]  # for each action variable, its code in each action

    def _batch(self, pairs: Ints) -> Batch:
        states = self.states.keys_at(self.pair_state[pairs])
        return given_pairs(self.rules, states, self.action_codes, self.pair_action[pairs])

    def _step_tables(self, rules: Rules, pairs: Ints, most: int) -> list[Entries]:
        """The targets of the last are states."""
        tables, after = step_tables(rules, rules.steps, self._batch(pairs), most, with_rewards=True)
        *earlier, last = (table.entries for table in tables)
        return [
            *earlier,
            last._replace(target=self.states.indices_of(after.state).take(last.target)),
        ]

    def listed(self, pairs: Ints, most: int) -> OutcomeTable | None:
        try:
            entries, *later = self._step_tables(self.rules, pairs, most)
            for table in later:
                rows = table.as_rows()
                runs = slices(rows.lengths.take(entries.target))
                parts = (_followed(entries.take(run), table, rows) for run in runs)
                merged = (sparse.merged(part) for part in parts if len(part.row))
                entries = sparse.concatenated(merged, len(pairs), most)
                if len(runs) > 1:  # a row may straddle two of them
                    entries = sparse.merged(entries)
        except TooLarge:
            return None
        return _as_outcomes(entries)

    def sampled(self, pairs: Ints, rng: "np.random.Generator") -> Sample:
        if self._tables is None:
            return self._evaluated(pairs, rng)
        situation, total = pairs, np.zeros(len(pairs))
        for table in self._tables:
            situation, _, reward = table.sampled(situation, rng)
            total = add(total, reward)
        return Sample(situation, situation, total)

    @cached_property
    def _for_sampling(self) -> Rules:
        return self.rules.cut_at(max(self.rules.least_chance, LEAST_SAMPLED_CHANCE))

    @cached_property
    def _tables(self) -> list[OutcomeTable] | None:
        """For each step, from a situation to the next. None if they would be too large."""
        if len(self.pair_state) > MOST_TABULATED:
            return None
        try:
            every_pair = np.arange(len(self.pair_state))
            return list(
                map(_as_outcomes, self._step_tables(self._for_sampling, every_pair, MOST_TABULATED))
            )
        except TooLarge:
            return None

    def _evaluated(self, pairs: Ints, rng: "np.random.Generator") -> Sample:
        rules, batch, total = self._for_sampling, self._batch(pairs), np.zeros(len(pairs))
        for step in rules.steps:
            ways = partial(draws.at_random, rules, step, rng)
            batch, amounts = in_one_way(rules, step, batch, ways)
            if step.reward:
                total = add(total, amounts[Amount("reward")].astype(float))
        successor = self.states.indices_of(batch.state)
        return Sample(successor, successor, total)


def _followed(first: Entries, then: Entries, its_rows: Rows) -> Entries:
    """Each entry, followed by each entry of its target's row."""
    assert first.reward is not None and then.reward is not None
    one, other, chance = paths_through(first.target, first.chance, its_rows)
    reward = add(first.reward.take(one), then.reward.take(other))
    return Entries(first.row.take(one), then.target.take(other), chance, reward)


def _as_outcomes(entries: Entries) -> OutcomeTable:
    assert entries.reward is not None
    offsets = entries.as_rows().first_outcome
    return OutcomeTable(offsets, entries.target, entries.target, entries.chance, entries.reward)
