"""Names of states and actions, made on demand so that a million states cost no strings."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import SupportsIndex, overload


class Names(Sequence[str]):
    def __init__(self, count: int, name_of: Callable[[int], str]) -> None:
        self._count = count
        self._name_of = name_of

    @classmethod
    def listed(cls, names: Sequence[str]) -> "Names":
        return cls(len(names), names.__getitem__)

    @classmethod
    def numbered(cls, count: int, first: int = 0) -> "Names":
        return cls(count, lambda index: str(first + index))

    def __reduce__(self) -> tuple[object, ...]:
        return Names.listed, (list(self),)

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: SupportsIndex) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> str | list[str]:
        everything = range(self._count)
        if isinstance(index, slice):
            return [self._name_of(each) for each in everything[index]]
        return self._name_of(everything[index])

    def __iter__(self) -> Iterator[str]:
        return map(self._name_of, range(self._count))

    def __repr__(self) -> str:
        return f"Names({self[:6]}{f' and {self._count - 6} more' if self._count > 6 else ''})"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self)}

    def find(self, text: str) -> int | None:
        """The position of a name. `1,1` and `(1, 1)` are ways to type `(1,1)`."""
        bare = "".join(text.split()).strip("()[]").replace("−", "-")
        spellings = (text, text.strip(), f"({bare})", bare)
        return next((self._positions[each] for each in spellings if each in self._positions), None)
