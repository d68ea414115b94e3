"""Draw from many small distributions at once."""

import numpy as np

from mdpsolve.arrays import Ints, Numbers, owners


class Sampler:
    """Draws one entry from each of many segments of probabilities."""

    def __init__(self, chances: Numbers, offsets: Ints) -> None:
        self.offsets, segment = offsets, owners(offsets)
        running = np.cumsum(chances.astype(float))
        before = np.append(0, running)[offsets[:-1]]
        self.edges = segment + np.minimum(running - before[segment], 1)

    def draw(self, segments: Ints, rng: np.random.Generator) -> Ints:
        entries = np.searchsorted(self.edges, segments + rng.random(len(segments)), side="right")
        drawn: Ints = np.clip(entries, self.offsets[segments], self.offsets[segments + 1] - 1)
        return drawn
