"""Combinations of some variables' values, each told by one whole number: its key."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from mdpsolve.arrays import Ints
from mdpsolve.errors import InputError, quote
from mdpsolve.model.names import Names, composed, without_apostrophe
from mdpsolve.model.variables.domains import Column, Domain

# With more combinations than this, keys are Python's integers, which are slow but never overflow.
MOST_MACHINE_KEYS = 2**62
NAMES_AT_ONCE = 10_000
# Listing this many names takes as long as finding one by its parts.
NAMES_FOR_A_SEARCH = 20


def compound_name(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({','.join(parts)})"


def _digit(keys: Ints, stride: int, size: int) -> Ints:
    higher = keys // stride if stride > 1 else keys
    # numpy divides by a constant several times faster than it takes a remainder.
    digit: Ints = higher - higher // size * size
    return digit


class Space:
    """A key is the sum of each value's position times a stride, so the last runs fastest."""

    def __init__(self, domains: Mapping[str, Domain]) -> None:
        self.domains = dict(domains)
        sizes = [len(domain) for domain in domains.values()]
        self.count = math.prod(sizes)
        self.key_type: type = np.int64 if self.count <= MOST_MACHINE_KEYS else object
        self._strides = {name: math.prod(sizes[index + 1 :]) for index, name in enumerate(domains)}

    def keys(self, keys: Iterable[int]) -> Ints:
        return np.array(list(keys), dtype=self.key_type)

    def positions(self, keys: Ints, variable: str) -> Ints:
        digit = _digit(keys, self._strides[variable], len(self.domains[variable]))
        return digit.astype(np.int64, copy=False)

    def contribution(self, variable: str, positions: Ints) -> Ints:
        """What a variable at these positions adds to a key."""
        keys: Ints = positions.astype(self.key_type, copy=False) * self._strides[variable]
        return keys

    def key_of(self, positions: Mapping[str, Ints], count: int) -> Ints:
        keys: Ints = np.zeros(count, dtype=self.key_type)
        for variable, column in positions.items():
            keys += self.contribution(variable, column)
        return keys

    def _runs(self, variables: Collection[str]) -> Iterator[tuple[int, int]]:
        """The stride and size of each run of neighbours among these, which is like one variable."""
        for is_among, run in groupby(self.domains, lambda name: name in variables):
            if is_among:
                names = list(run)
                yield self._strides[names[-1]], math.prod(len(self.domains[name]) for name in names)

    def digits(self, keys: Ints, variables: Collection[str]) -> list[Ints]:
        """A few columns that tell apart the keys which differ in these variables."""
        return [_digit(keys, stride, size) for stride, size in self._runs(variables)]

    def without(self, keys: Ints, variables: Collection[str]) -> Ints:
        """These keys, less the contribution of some variables."""
        for stride, size in self._runs(variables):
            keys = keys - _digit(keys, stride, size) * stride
        return keys

    def labels(self, key: int) -> dict[str, str]:
        return {
            variable: domain.label(key // self._strides[variable] % len(domain))
            for variable, domain in self.domains.items()
        }

    def name(self, key: int) -> str:
        return compound_name(list(self.labels(key).values()))

    def parts_of(self, name: str) -> list[str]:
        """The text for each variable in a name such as (40, well). There may be too few or many."""
        text = composed(name).strip().replace("−", "-")
        if text[:1] + text[-1:] in ("()", "[]"):
            text = text[1:-1]
        if len(self.domains) == 1:
            return [text.strip()]
        return [part.strip() for part in text.split(";" if ";" in text else ",")]

    def find(self, name: str) -> int | None:
        """The key of a name."""
        parts = self.parts_of(name)
        if len(parts) != len(self.domains):
            return None
        key = 0
        for (variable, domain), part in zip(self.domains.items(), parts, strict=True):
            position = domain.find(part)
            if position is None:
                return None
            key += position * self._strides[variable]
        return key

    def no_state(self, name: str) -> InputError:
        """The fault of a name that is not among a model's states."""
        advice = f"a state is {compound_name(list(self.domains))}, such as {self.name(0)}"
        parts = self.parts_of(name)
        if self.find(name) is not None:
            advice = "it cannot be reached from the start"
        elif len(parts) == len(self.domains):
            for (variable, domain), part in zip(self.domains.items(), parts, strict=True):
                if domain.find(part) is None:
                    advice = f"{variable} can be {domain.describe()}{domain.hint(part)}"
                    break
        return InputError(f"there is no state {quote(name)}", advice)


class Combinations(Names):
    """The names of all the combinations in a space, or of those with some keys, which rise."""

    def __init__(self, space: Space, keys: Ints | None = None) -> None:
        self.space = space
        self.is_complete = keys is None or len(keys) == space.count
        self._keys = None if self.is_complete else keys
        self._searches = 0
        super().__init__(space.count if keys is None else len(keys), self._name)

    def __reduce__(self) -> tuple[object, ...]:
        return Combinations, (self.space, self._keys)

    def keys_at(self, indices: Ints) -> Ints:
        return indices.astype(np.int64) if self._keys is None else self._keys.take(indices)

    def indices_of(self, keys: Ints) -> Ints:
        """Where each key stands. One that is not here gives the place where it would."""
        return keys if self._keys is None else np.searchsorted(self._keys, keys)

    def indices_or_none(self, keys: Ints) -> Ints:
        """The same, with -1 for a key that is not here."""
        indices = np.clip(self.indices_of(keys), 0, len(self) - 1)
        return np.where(self.keys_at(indices) == keys, indices, -1)

    def positions(self, variable: str) -> Ints:
        """For each combination, the position of a variable's value."""
        return self.space.positions(self.keys_at(np.arange(len(self))), variable)

    def columns(self) -> dict[str, Column]:
        domains = self.space.domains
        return {name: domain.column(self.positions(name)) for name, domain in domains.items()}

    def _name(self, index: int) -> str:
        return self.space.name(index if self._keys is None else int(self._keys[index]))

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), NAMES_AT_ONCE):
            keys = self.keys_at(np.arange(start, min(start + NAMES_AT_ONCE, len(self))))
            columns = [
                domain.labels(self.space.positions(keys, name))
                for name, domain in self.space.domains.items()
            ]
            yield from map(compound_name, zip(*columns, strict=True))

    def find(self, text: str) -> int | None:
        # A few names are found sooner by their parts, and many in a dictionary of them all.
        self._searches += 1
        is_worth_listing = len(self) <= NAMES_FOR_A_SEARCH * self._searches
        if is_worth_listing or self._has_odd_labels:
            index = super().find(text)
            if index is not None:
                return index
        key = self.space.find(without_apostrophe(text))
        if key is None:
            return None
        index = int(self.indices_or_none(self.space.keys([key]))[0])
        return index if index >= 0 else None

    @cached_property
    def _has_odd_labels(self) -> bool:
        """Such as those with commas or brackets, which cannot be told from a name's own."""
        names = [name for domain in self.space.domains.values() for name in domain.names]
        return not all(re.fullmatch(r"\w[\w .-]*(?<! )", name) for name in names)
