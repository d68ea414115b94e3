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


class Known:
    """What has been found out about one chain, from one start."""

    def __init__(self) -> None:
        self._found: dict[object, Any] = {}

    def once(self, what: object, find: Callable[..., Found], *arguments: Any) -> Found:
        if what not in self._found:
            self._found[what] = find(*arguments)
        found: Found = self._found[what]
        return found


class KnownChains:
    """The chains that were met most recently, by a digest of their transitions and their start."""

    def __init__(self) -> None:
        self._by_digest: dict[bytes, Known] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return KnownChains, ()  # another process begins with none

    def about(self, followed: Followed, start: Numbers) -> Known:
        chain = followed.walk
        parts = (chain.first_pair, chain.rows, followed.place, followed.model.finished, start)
        digest = hashlib.sha256(pickle.dumps(parts)).digest()
        self._by_digest[digest] = known = self._by_digest.pop(digest, Known())
        if len(self._by_digest) > MOST_CHAINS:
            del self._by_digest[next(iter(self._by_digest))]
        return known
