"""What `learn` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mdpsolve.analysis.learning.algorithms import Update
from mdpsolve.analysis.learning.learner import Estimates, Settings
from mdpsolve.arrays import Bools, Ints, Number, Numbers, first_marked, mask_of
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
    epsilon: float | None
    totals: Numbers  # each episode's sum of rewards
    cut_off: int  # episodes that reached the step limit
    step_limit: int
    curve: dict[int, float]  # the error after so many episodes, if it was asked for


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Learnt:
    """`values` follow `model.states`, and `q` its pairs."""

    settings: Settings
    estimates: Estimates
    episodes: int
    steps: int
    watched: Model  # whose states and pairs the steps name; `model` too, unless that is estimated
    updates: Sequence[Sequence[Update]]  # for each episode; a long simulation keeps none
    tried: Bools  # the pairs of `watched` that some step took
    has_actions: bool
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
        """None for Monte Carlo and TD(0), which learn no Q."""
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

    def columns(self) -> dict[str, list[Any]]:
        """A row for each pair where Q is what was learnt, and else for each state."""
        model, truth = self.model, self.truth
        states = list(model.states)
        if self.settings.method.learns_q and self.q is not None:
            actions = list(model.actions)
            found: dict[str, list[Any]] = {
                "state": [states[state] for state in model.pair_state.tolist()],
                "action": [actions[action] for action in model.action.tolist()],
                "q": self.q.tolist(),
            }
            if truth and truth.q is not None:
                found["exact"] = truth.q.tolist()
            return found
        found = {"state": states, "value": self.values.tolist()}
        if self.choice is not None:
            found["action"] = ["" if pair < 0 else model.action_name(pair) for pair in self.choice]
        if truth:
            found["exact"] = truth.values.tolist()
        return found

    def to_frame(self) -> "DataFrame":
        from mdpsolve.output.frames import frame

        return frame(self.columns())

    def __repr__(self) -> str:
        return f"<Learnt by {self.settings.title} from {self.episodes} episodes: {self.values!r}>"

    def _repr_html_(self) -> str:
        from mdpsolve.output.notebook import learnt_table

        return learnt_table(self)


def greedy_pairs(estimates: Estimates) -> Bools:
    """The pairs whose Q is the best in their states. None is, where no Q was learnt."""
    if estimates.q is None:
        return np.zeros(estimates.model.pair_count, dtype=bool)
    return best_pairs(estimates.model, estimates.q, estimates.values)
