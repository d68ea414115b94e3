"""What can really happen after an action: p(s', r | s, a).

Solvers need only the mean reward, so a reader may merge the outcomes that reach the same state.
It then leaves an `OutcomeSource` on the model, from which the real outcomes of chosen pairs are
listed or drawn on demand.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from mdpsolve.arrays import Ints, Numbers, gather
from mdpsolve.model.sampling import Sampler


class Sample(NamedTuple):
    """One outcome for each of some pairs. The rewards are floats."""

    successor: Ints
    landing: Ints  # the state that an onlooker sees, even where the successor ends the episode
    reward: Numbers


class OutcomeSource(Protocol):
    def listed(self, pairs: Ints, most: int) -> "OutcomeTable | None":
        """A row for each of these pairs, or None if that would take over `most` outcomes."""

    def sampled(self, pairs: Ints, rng: "np.random.Generator") -> Sample:
        """One outcome for each of these pairs, which may repeat."""


@dataclass(frozen=True, eq=False, repr=False)
class OutcomeTable:
    """Outcomes written out in rows. A row may reach one state with several rewards."""

    first_outcome: Ints
    successor: Ints
    landing: Ints
    probability: Numbers
    reward: Numbers

    def outcomes(self, row: int) -> range:
        return range(self.first_outcome[row], self.first_outcome[row + 1])

    def rows(self, rows: Ints) -> "OutcomeTable":
        chosen, first_outcome = gather(self.first_outcome, rows)
        return OutcomeTable(
            first_outcome,
            self.successor[chosen],
            self.landing[chosen],
            self.probability[chosen],
            self.reward[chosen],
        )

    def listed(self, pairs: Ints, most: int) -> "OutcomeTable | None":
        if (self.first_outcome[pairs + 1] - self.first_outcome[pairs]).sum() > most:
            return None
        return self.rows(pairs)

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.probability, self.first_outcome)

    def sampled(self, pairs: Ints, rng: "np.random.Generator") -> Sample:
        chosen = self._sampler.draw(pairs, rng)
        reward = self.reward[chosen].astype(float, copy=False)
        return Sample(self.successor[chosen], self.landing[chosen], reward)
