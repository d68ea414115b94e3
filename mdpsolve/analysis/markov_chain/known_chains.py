"""Where a chain goes depends on neither its rewards nor gamma, so like chains share that work."""

import hashlib
import pickle
from collections.abc import Callable
from typing import Any, TypeVar

from mdpsolve.analysis.markov_chain.cohort import Followed
from mdpsolve.arrays import Numbers

Found = TypeVar("Found")

# Enough for each of several policies to meet its chain again at the next point.
MOST_CHAINS = 16


class Findings(dict[object, Any]):
    """What has been found out about one chain, from one start."""

    def remembered(self, what: object, find: Callable[..., Found], *arguments: Any) -> Found:
        """Call `find` only the first time that `what` is asked for."""
        if what not in self:
            self[what] = find(*arguments)
        found: Found = self[what]
        return found


class KnownChains(dict[bytes, Findings]):
    """The chains that were met most recently, by a digest of their transitions and their start."""

    def __reduce__(self) -> tuple[Any, ...]:
        return KnownChains, ()  # another process begins with none

    def about(self, followed: Followed, start: Numbers) -> Findings:
        chain = followed.walk
        parts = (chain.first_pair, chain.rows, followed.place, followed.model.finished, start)
        digest = hashlib.sha256(pickle.dumps(parts)).digest()
        self[digest] = self.pop(digest, Findings())
        if len(self) > MOST_CHAINS:
            del self[next(iter(self))]
        return self[digest]
