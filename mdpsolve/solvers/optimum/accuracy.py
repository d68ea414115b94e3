"""How close an answer must be proved to be."""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Numbers

PROMISED = 1e-6


class Accuracy(NamedTuple):
    scale: float  # of the rewards
    absolute: float | None = None

    @property
    def aim(self) -> float:
        """An error that is small enough in every state."""
        return PROMISED * self.scale if self.absolute is None else self.absolute

    def allowed(self, values: Numbers) -> Numbers:
        if self.absolute is not None:
            return np.full(len(values), self.absolute)
        return PROMISED * np.maximum(np.abs(values), self.scale)

    def met(self, values: Numbers, bound: Numbers | None) -> bool:
        return bound is not None and bool((bound <= self.allowed(values)).all())
