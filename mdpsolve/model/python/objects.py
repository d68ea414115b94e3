"""States and actions as Python programs see them, and the names that stand for them."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from mdpsolve.errors import InputError, keyword, quote
from mdpsolve.model.names import Names, composed


class ObjectNames(Names):
    """The names of a program's own objects, which are kept to be handed back to it."""

    def __init__(self, objects: Sequence[Hashable], what: str) -> None:
        names = [name_of(each) for each in objects]
        super().__init__(len(names), names.__getitem__)
        self.objects, self._what = objects, what
        if len(set(names)) < len(names):
            first_with: dict[str, int] = {}
            for index, name in enumerate(names):
                if first_with.setdefault(name, index) != index:
                    twins = f"{objects[first_with[name]]!r} and {objects[index]!r}"
                    raise InputError(f"the {what} {twins} would both be named {quote(name)}")

    def __reduce__(self) -> tuple[object, ...]:
        return ObjectNames, (self.objects, self._what)


def name_of(value: object) -> str:
    """As a problem file would have it: (1, 'a') is named (1,a), and 2.0 is named 2."""
    if isinstance(value, tuple):
        return f"({','.join(map(name_of, value))})"
    if isinstance(value, float | np.floating):
        return repr(float(value) + 0.0).removesuffix(".0")
    return composed(str(value))


def given_names(given: Iterable[Hashable], what: str) -> Names:
    """The names that a caller gave for the states or actions of some arrays."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{keyword(what)} takes a list of names")
    objects = given.tolist() if isinstance(given, np.ndarray) else list(given)
    return ObjectNames([tuple(each) if isinstance(each, list) else each for each in objects], what)
