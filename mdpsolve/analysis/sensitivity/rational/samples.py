"""A model's numbers at a few values of the parameter, in one layout that fits them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdpsolve.arrays import Ints, Numbers, gather, offsets_of, owners, sum_by
from mdpsolve.model.model import Model
from mdpsolve.model.process import Process
from mdpsolve.model.transitions.rows import Rows


@dataclass(frozen=True)
class Samples:
    """A row for each value of the parameter. Rewards are to be maximised."""

    # Which transitions and rewards there are: its chances and its |rewards| are the largest seen.
    shape: Process
    horizon: int | None
    gamma: Numbers
    probability: Numbers  # one row only, if the parameter does not touch it
    reward: Numbers
    initial_values: Numbers

    def relative_to(self, state: int) -> "Samples":
        """For relative values h = r + P h - h(state), in which h(state) comes out as the gain.

        Each pair gets one more outcome, to that state with a weight of -1.
        """
        shape, ends = self.shape, self.shape.first_outcome[1:]
        wider = shape.rebuilt(
            Process,
            transitions=Rows(
                offsets_of(shape.rows.lengths + 1),
                np.insert(shape.successor, ends, state),
                np.insert(shape.probability, ends, 1),
            ),
        )
        probability = np.insert(self.probability, ends, -1, axis=1)
        return replace(self, shape=wider, gamma=self.gamma**0, probability=probability)

    def rearranged(self, shape: Process, pairs: Ints) -> "Samples":
        """For a shape made of these pairs. -1 is a pair with one outcome that earns nothing."""
        kept = pairs >= 0
        probability = np.zeros((len(self.probability), shape.transition_count), self.reward.dtype)
        old_outcomes, _ = gather(self.shape.first_outcome, pairs[kept])
        probability[:, kept[owners(shape.first_outcome)]] = self.probability[:, old_outcomes]
        reward = np.zeros((len(self.reward), shape.pair_count), self.reward.dtype)
        reward[:, kept] = self.reward[:, pairs[kept]]
        return replace(self, shape=shape, probability=probability, reward=reward)


def aligned(models: Sequence[Model]) -> Samples:
    first = models[0]
    if all(model.probability is first.probability for model in models):
        first_outcome, successor = first.first_outcome, first.successor
        probability = first.probability[None]
    else:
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
        first.horizon,
        np.array([model.discount for model in models]),
        probability,
        reward,
        np.array([model.sign * model.first_values() for model in models]),
    )


def _merged_outcomes(models: Sequence[Model]) -> tuple[Ints, Ints, Numbers]:
    """One outcome for each pair and successor, since a model leaves out those with no chance."""
    width = models[0].state_count + 1
    keys = [owners(each.first_outcome).astype(np.int64) * width + each.successor for each in models]
    layouts = [keys[0], *(each for each in keys if not np.array_equal(each, keys[0]))]
    distinct = np.unique(np.concatenate(layouts))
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
