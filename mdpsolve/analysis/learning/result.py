"""What `learn` returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mdpsolve.analysis.learning.algorithms import Update
from mdpsolve.analysis.learning.given import Given
from mdpsolve.analysis.learning.learner import Estimates, Settings
from mdpsolve.arrays import Bools, Ints, Number, Numbers, first_marked, mask_of
from mdpsolve.display.columns import Amounts, Column
from mdpsolve.display.document import Block
from mdpsolve.display.states import action_column, pair_table, state_table
from mdpsolve.display.tables import Table
from mdpsolve.display.tabulated import Tabulated, for_a_notebook
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.results import action_numbers
from mdpsolve.solvers.bellman import best_pairs

if TYPE_CHECKING:
    from pandas import DataFrame


class Truth(NamedTuple):
    """The exact answer, for the same states and pairs as the estimates."""

    values: Numbers
    q: Numbers | None
    error: float  # root mean square, over the states that acted or the pairs that were tried
    best_from_start: Number | None = None
    greedy_from_start: Number | None = None  # what the learnt policy really earns


class Simulated(NamedTuple):
    seed: int
    start: Numbers
    policy: Policy | None  # None where the actions were epsilon-greedy
    totals: Numbers  # each episode's sum of rewards
    cut_off: int  # episodes that reached the step limit
    step_limit: int
    curve: dict[int, float]  # the error after so many episodes, if it was asked for


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Learnt(Tabulated):
    """`values` follow `model.states`, and `q` its pairs."""

    settings: Settings
    estimates: Estimates
    episodes: int
    steps: int
    watched: Model  # whose states and pairs the steps name; `model` too, unless that is estimated
    updates: Sequence[Sequence[Update]]  # for each episode; a very long run keeps none
    tried: Bools  # the pairs of `watched` that some step took
    has_actions: bool
    given: Given | None = None  # the episodes, unless they were simulated
    simulated: Simulated | None = None
    truth: Truth | None = None
    notes: Sequence[str] = ()

    @property
    def model(self) -> Model:
        """The problem or the estimated model. Failing both, just the episodes' names."""
        return self.estimates.model

    @property
    def values(self) -> Numbers:
        return self.estimates.values

    @property
    def q(self) -> Numbers | None:
        """None for Monte Carlo and TD, which learn no Q."""
        return self.estimates.q

    @cached_property
    def visited(self) -> Bools:
        """The states in which some episode acted."""
        return mask_of(self.watched.pair_state[self.tried], self.watched.state_count)

    @cached_property
    def tied(self) -> Bools:
        return greedy_pairs(self.estimates)

    @cached_property
    def choice(self) -> Ints | None:
        """The first greedy pair in each state, or -1 at a terminal."""
        if self.q is None or self.model.is_chain:
            return None
        return first_marked(self.tied, self.model.first_pair)

    @property
    def policy(self) -> Ints | None:
        """For each state an index into `model.actions`, or -1 at a terminal."""
        return None if self.choice is None else action_numbers(self.model, self.choice)

    def by_state(self) -> Table:
        """Every format takes its columns from here, and from `by_pair`."""
        model, title = self.model, "Best Q" if self.settings.method.learns_q else "Values"
        columns: list[Column] = [
            Amounts(
                "value", self.values, key="values", heading=model.notation, title=f"{title} learnt"
            )
        ]
        if self.choice is not None:
            columns.append(action_column(model, self.choice, lambda: self.tied))
        if self.truth:
            columns.append(
                Amounts("exact", self.truth.values, key="exact_values", title="Exact values")
            )
        return state_table(model, *columns)

    def by_pair(self) -> Table:
        """Where Q was learnt. An estimated model has other pairs than the exact Q has."""
        columns = [Amounts("q", self.q, heading="Q")]
        if self.truth and self.truth.q is not None and self.model is self.watched:
            columns.append(Amounts("exact", self.truth.q, key="exact_q"))
        return pair_table(self.model, np.arange(self.model.pair_count), *columns)

    def table(self) -> Table:
        return self.by_pair() if self.settings.method.learns_q else self.by_state()

    def frame_tables(self) -> Iterator[Table]:
        yield self.table()

    def to_frame(self) -> "DataFrame":
        return super().to_frame().fillna({"action": ""})

    def overview(self) -> list[Block]:
        return for_a_notebook(self.model, self.table(), self.notes)

    def __repr__(self) -> str:
        return f"<Learnt by {self.settings.title} from {self.episodes} episodes: {self.values!r}>"


def greedy_pairs(estimates: Estimates) -> Bools:
    """The pairs whose Q is the best in their states. None is, where no Q was learnt."""
    if estimates.q is None:
        return np.zeros(estimates.model.pair_count, dtype=bool)
    return best_pairs(estimates.model, estimates.q, estimates.values)
