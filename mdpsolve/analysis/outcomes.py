"""The outcomes of any model's pairs, with the rewards that can really be paid."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import Ints, gather
from mdpsolve.model.layout import Landings
from mdpsolve.model.model import Model
from mdpsolve.model.outcomes import OutcomeSource, OutcomeTable
from mdpsolve.model.process import converted


class Listing(NamedTuple):
    table: OutcomeTable  # a row for each pair that was asked for
    has_means: bool  # whether there were too many, so that each next state has its mean reward

    def notes(self) -> list[str]:
        if not self.has_means:
            return []
        return [
            "These actions have too many different rewards to list, so each outcome shows its "
            "action's mean reward. Ask for fewer states or actions to see the real ones."
        ]


def outcome_source(model: Model) -> OutcomeSource:
    """What to draw steps from. It builds tables at its first use, so keep it."""
    if model.unmerged is not None:
        return model.unmerged
    rewards = model.rewards_by_outcome()
    return OutcomeTable(
        model.first_outcome, model.successor, model.landing, model.probability, rewards
    )


def list_outcomes(model: Model, pairs: Ints) -> Listing:
    """In the model's own kind of number."""
    if model.unmerged is None or not len(pairs):
        return Listing(stored_outcomes(model, pairs), has_means=False)
    progress.report("listing the outcomes")
    stored = model.transitions.take(pairs).rows.size
    table = model.unmerged.listed(pairs, 2 * stored + limits.EXTRA_OUTCOMES)
    if table is None:
        return Listing(stored_outcomes(model, pairs), has_means=True)
    if table.probability.dtype != model.reward.dtype:
        probability = converted(table.probability, model.exact)
        table = replace(table, probability=probability, reward=converted(table.reward, model.exact))
    return Listing(table, has_means=False)


def stored_outcomes(model: Model, pairs: Ints) -> OutcomeTable:
    """As the solvers have them, which may be with mean rewards."""
    if model.outcome_reward is None and not isinstance(model.layout, Landings):
        rows = model.transitions.take(pairs).rows
        reward = np.repeat(model.reward[pairs], rows.lengths)
        return OutcomeTable(
            rows.first_outcome, rows.successor, rows.successor, rows.probability, reward
        )
    chosen, first_outcome = gather(model.first_outcome, pairs)
    successor, landing = model.successor[chosen], model.landing[chosen]
    reward = model.rewards_by_outcome()[chosen]
    return OutcomeTable(first_outcome, successor, landing, model.probability[chosen], reward)
