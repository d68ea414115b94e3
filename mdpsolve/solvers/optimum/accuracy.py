"""How close an answer must be proved to be."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple, TypeAlias

import numpy as np

from mdpsolve.arrays import Numbers
from mdpsolve.errors import NoAnswer, keyword

PROMISED = 1e-6
# On the error of each value, or one number for them all.
Bound: TypeAlias = Numbers | float


def widest(bound: Bound) -> float:
    return bound if isinstance(bound, float) else float(bound.max(initial=0))


class Accuracy(NamedTuple):
    scale: float  # of the rewards
    absolute: float | None = None
    share: float = PROMISED  # of a value or of the scale, unless the accuracy is absolute

    @property
    def aim(self) -> float:
        """An error that is small enough in every state."""
        return self.share * self.scale if self.absolute is None else self.absolute

    def less(self, error: float) -> "Accuracy":
        """What is left for the rest of a proof, once this much is spent."""
        if self.absolute is not None:
            return self._replace(absolute=self.absolute - error)
        return self._replace(share=self.share - error / self.scale)

    def allowed(self, values: Numbers) -> Numbers:
        if self.absolute is not None:
            return np.full(len(values), self.absolute)
        return self.share * np.maximum(np.abs(values), self.scale)

    def met(self, values: Numbers, bound: Bound | None) -> bool:
        return bound is not None and bool((bound <= self.allowed(values)).all())

    def refusal(
        self, what: str, states: Sequence[str], values: Numbers, lower: Numbers, upper: Numbers
    ) -> NoAnswer:
        """Names the state whose proved interval is the furthest from narrow enough."""
        state = int(np.argmax((upper - lower) / np.maximum(self.allowed(values), 1e-300)))
        narrow = upper[state] - lower[state] < 1e-4 * abs(values[state])
        # Rounded outward, so that the interval printed still holds.
        low, high = (
            Context(prec=17 if narrow else 7, rounding=way).create_decimal(float(end))
            for end, way in ((lower[state], ROUND_FLOOR), (upper[state], ROUND_CEILING))
        )
        return NoAnswer(
            f"the {what} of {states[state]} could be proved only to lie between {low:g} and "
            f"{high:g}, which is not accurate enough",
            "the computer keeps only 16 digits: use --exact, or `solve` with a larger "
            + keyword("accuracy"),
        )
