"""Draw from many small distributions at once."""

from functools import cached_property

import numpy as np

from mdpsolve.arrays import Ints, Numbers, owners

# For fewer draws than this, one binary search is quicker than the several passes of a guided one.
WORTH_GUIDING = 500


class Sampler:
    """Draws one entry from each of many segments of probabilities.

    Segment i is laid along the line from i to i + 1, with a stretch for each entry as long as its
    probability. A draw is a random point on that part of the line.
    """

    def __init__(self, chances: Numbers, offsets: Ints) -> None:
        self._first, self._lengths = offsets[:-1], np.diff(offsets)
        segment = owners(offsets)
        running = np.cumsum(chances.astype(float, copy=False))
        before = np.append(0, running)[self._first]
        self._right_end = segment + np.minimum(running - before[segment], 1)
        occupied = np.flatnonzero(self._lengths)
        self._right_end[offsets[occupied + 1] - 1] = occupied + 1  # whatever the rounding
        self._certain = bool(self._lengths.max(initial=0) <= 1)

    @cached_property
    def _guide(self) -> Ints:
        """A guide table: with n entries, where to start looking in each n-th of a segment."""
        segment = np.repeat(np.arange(len(self._lengths)), self._lengths)
        part = np.arange(len(segment)) - self._first[segment]
        left_ends = segment + part / self._lengths[segment]
        guide: Ints = np.searchsorted(self._right_end, left_ends, "right")
        return guide

    def draw(self, segments: Ints, rng: "np.random.Generator") -> Ints:
        """No chosen segment may be empty."""
        if self._certain:
            return self._first.take(segments)
        # Far along the line, a point just short of its segment's end would round up to it.
        along = np.minimum(rng.random(len(segments)), 1 - len(self._first) * 2.0**-52)
        points = segments + along
        if len(segments) < WORTH_GUIDING:
            return np.searchsorted(self._right_end, points, "right")
        part = (along * self._lengths.take(segments)).astype(np.int64)
        entries = self._guide.take(self._first.take(segments) + part)
        short = np.flatnonzero(self._right_end.take(entries) <= points)
        while len(short):
            entries[short] += 1
            short = short[self._right_end.take(entries[short]) <= points[short]]
        return entries
