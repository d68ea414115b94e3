"""A model's numbers at a few values of the parameter, in one layout that fits them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Numbers, offsets_of, owners, sum_by
from mdpsolve.model.model import Model
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.rows import Rows


class Samples(NamedTuple):
    """A row for each value of the parameter. Rewards are to be maximised."""

    # Which transitions and rewards there are: its chances and its |rewards| are the largest seen.
    shape: Process
    gamma: Numbers
    probability: Numbers  # one row only, if the parameter does not touch it
    reward: Numbers
    initial_values: Numbers


def aligned(models: Sequence[Model]) -> Samples:
    first = models[0]
    first_outcome, successor, probability = _merged_outcomes(models)
    reward = np.array([model.sign * model.reward for model in models])
    shape = first.rebuilt(
        Process,
        minimise=False,
        transitions=Rows(first_outcome, successor, probability.max(axis=0).astype(float)),
        reward=np.abs(reward).max(axis=0).astype(float),
        reward_magnitude=np.max([each.reward_magnitude for each in models], axis=0).astype(float),
    )
    return Samples(
        shape,
        np.array([model.discount for model in models]),
        probability,
        reward,
        np.array([model.sign * model.first_values() for model in models]),
    )


def _merged_outcomes(models: Sequence[Model]) -> tuple[Ints, Ints, Numbers]:
    """One outcome for each pair and successor, since a model leaves out those with no chance."""
    width = models[0].state_count + 1
    keys = [owners(each.first_outcome).astype(np.int64) * width + each.successor for each in models]
    distinct = np.unique(np.concatenate(keys))
    probability = np.array(
        [
            sum_by(np.searchsorted(distinct, each), model.probability, len(distinct))
            for each, model in zip(keys, models, strict=True)
        ]
    )
    if (probability == probability[0]).all():
        probability = probability[:1]
    pair, successor = np.divmod(distinct, width)
    return offsets_of(np.bincount(pair)), successor.astype(np.int32), probability
