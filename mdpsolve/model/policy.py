"""A policy: the state-action pairs that it uses, and the chance of each."""

from dataclasses import dataclass, replace

import numpy as np

from mdpsolve.arrays import Ints, Numbers, filled
from mdpsolve.errors import quote
from mdpsolve.model.rescaled import RescaledRows


@dataclass(frozen=True, eq=False)
class Policy:
    """`pairs` rise. A stochastic policy gives pair i the fraction `shares[share_of[i]]`."""

    name: str
    pairs: Ints
    shares: Numbers | None = None
    share_of: Ints | None = None
    # With a horizon: what to do at the second step, the third and so on.
    later: tuple["Policy", ...] = ()
    rescaled: RescaledRows | None = None  # the states whose mixes missed a sum of 1
    notes: tuple[str, ...] = ()

    @classmethod
    def choosing(cls, choice: Ints, name: str = "") -> "Policy":
        """From one pair for each state, with -1 at terminals."""
        return cls(name, choice[choice >= 0])

    @classmethod
    def staged(cls, stages: list["Policy"], name: str) -> "Policy":
        notes = next((stage.notes for stage in stages if stage.notes), ())
        return replace(stages[0], name=name, later=tuple(stages[1:]), notes=notes)

    @property
    def stages(self) -> tuple["Policy", ...]:
        return (self, *self.later)

    def weights(self, exact: bool) -> Numbers:
        if self.shares is None:
            return filled(len(self.pairs), 1, exact)
        weights: Numbers = (self.shares if exact else self.shares.astype(float))[self.share_of]
        return weights

    def at(self, step: int) -> "Policy":
        return self.later[step - 1] if self.later and step else self


def mix_name(state: str) -> str:
    return f"the mix of actions in state {quote(state)}"


# Stands for the best policy until a solver has found it.
OPTIMAL = Policy("optimal", np.zeros(0, dtype=np.int64))
