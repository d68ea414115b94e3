"""The labels of pandas' Series and frames, which say which state or action is meant."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints
from mdpsolve.errors import InputError, keyword, listing, quote
from mdpsolve.model.names import Names
from mdpsolve.model.python.array_checks import integers, is_object_array
from mdpsolve.model.python.objects import ObjectNames, given_names, name_of


def is_pandas(value: object, *kinds: str) -> bool:
    """Whether it is a Series or a frame, or else of the kinds named. pandas is never imported."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(
        value, tuple(getattr(pandas, kind) for kind in kinds or ("Series", "DataFrame"))
    )


def is_default(labels: Any) -> bool:
    """Whether they are 0, 1, 2 and so on, as pandas numbers what was given no labels."""
    return labels.dtype.kind in "iu" and np.array_equal(labels, np.arange(len(labels)))


def list_or_mapping(given: Any, what: str) -> Any:
    """A Series as the states that it holds or marks, or as a mapping from its labels to numbers."""
    if is_pandas(given, "DataFrame"):
        raise InputError(f"{what} cannot be a frame", "give one of its columns")
    if not is_pandas(given):
        return given
    given = given.infer_objects()
    if given.dtype.kind == "b":
        return [name_of(label) for label in given.index[given.fillna(False)]]
    are_whole = given.dtype.kind in "iu" and given.index.dtype.kind in "iu"
    if given.dtype.kind not in "iuf" or (are_whole and is_default(given.index)):
        return given.tolist()
    if are_whole:
        raise InputError(
            f"in {what}, the states could be the labels of the Series or its numbers",
            "add .to_dict() for the labels, or .tolist() for the numbers",
        )
    return dict(zip(given.index, by_label(given, what).values(), strict=True))


def by_label(part: Any, whose: str) -> dict[str, Any]:
    """The entries of a Series, or the rows of a frame, under their labels as names."""
    labels = [list(map(name_of, axis.tolist())) for axis in part.axes]
    for names in labels:
        if len(set(names)) < len(names):
            twice, _ = Counter(names).most_common(1)[0]
            raise InputError(f"{whose} has the label {quote(twice)} twice")
    entries = part.to_numpy(dtype=object).tolist()
    if part.ndim == 2:
        entries = [dict(zip(labels[1], row, strict=True)) for row in entries]
    return dict(zip(labels[0], entries, strict=True))


def fit(labels: Any, names: Names) -> bool:
    return all(names.find(name_of(label)) is not None for label in labels)


def is_unlabelled(labels: Any, names: Names | None) -> bool:
    """Default labels count only where they are names. Otherwise they are positions."""
    return names is None or (is_default(labels) and not fit(labels, names))


def in_order(part: Any, whose: str, kinds: Sequence[str], names: Mapping[str, Names]) -> Any:
    """A Series or a frame as an array in the order of the names. Its axes run over `kinds`."""
    array = part.to_numpy()
    for axis, (kind, labels) in enumerate(zip(kinds, part.axes, strict=True)):
        if is_unlabelled(labels, names.get(kind)) and kinds[axis - 1] == kind:
            labels = part.axes[axis - 1]  # the two sides of a square frame go together
        if not is_unlabelled(labels, names.get(kind)) and len(labels) == array.shape[axis]:
            array = array.take(_positions(labels, whose, kind, names[kind]), axis)
    return array


def _positions(labels: Any, whose: str, kind: str, names: Names) -> Ints:
    """For each name, the position of its label."""
    texts = list(map(name_of, labels))
    if texts == list(names):
        return np.arange(len(texts))
    positions = np.full(len(names), -1)
    for position, label in enumerate(texts):
        if (index := names.find(label)) is None:
            raise InputError(
                f"{whose} has the label {quote(label)}, but there is no such {kind}",
                f"the {kind}s are {listing(names)}: use those labels, or none, with .to_numpy()",
            )
        if positions[index] >= 0:
            raise InputError(f"{whose} has the label {quote(label)} twice")
        positions[index] = position
    if (positions < 0).any():
        raise InputError(
            f"{whose} has no label for the {kind} {quote(names[positions.argmin()])}",
            "add it, as .reindex(..., fill_value=0) does",
        )
    return positions


class Labels:
    """Puts the arguments of `Model.from_arrays` in one order, from P on.

    States, actions and pairs that the caller did not name are named by their first labels.
    """

    def __init__(
        self, states: Iterable[Hashable] | None, actions: Iterable[Hashable] | None
    ) -> None:
        self.names: dict[str, Names] = {}
        self.notes: list[str] = []
        for kind, given in (("state", states), ("action", actions)):
            if given is not None:
                self.names[kind] = given_names(given, f"{kind}s")

    def arrays(self, P: Any, R: Any, s_indices: Any, a_indices: Any) -> tuple[Any, Any, Any, Any]:
        if s_indices is None or a_indices is None:
            P = self._plain(P, "P", ("action", "state", "state"))
            return P, self._rewards(R), s_indices, a_indices
        if is_pandas(P, "DataFrame"):
            self._name("state", P.columns, "P")
        if not is_pandas(s_indices) and any(is_pandas(x) and x.index.nlevels == 2 for x in (P, R)):
            self._name_pairs(s_indices, a_indices)
        return (
            self._plain(P, "P", ("pair", "state")),
            self._plain(R, "R", ("pair",)),
            self._plain(s_indices, "s_indices", ("pair",)),
            self._plain(a_indices, "a_indices", ("pair",)),
        )

    def counted(self, kind: str, count: int) -> Names:
        """The names, which must be as many as P has, or else numbers."""
        names = self.names.get(kind, Names.numbered(count))
        if len(names) != count:
            raise InputError(
                f"{keyword(kind + 's')} has {len(names)} names, but P has {count} {kind}s"
            )
        return names

    def _rewards(self, R: Any) -> Any:
        if is_pandas(R, "DataFrame"):
            states = self.names.get("state")
            has_states = states and not is_default(R.columns) and fit(R.columns, states)
            if has_states and not fit(R.index, self.names["state"]):
                R = R.T
            return self._plain(R, "R", ("state", "action"))
        if isinstance(R, list | tuple) and any(is_pandas(row, "Series") for row in R[:1]):
            return self._plain(R, "R", ("state", "action"))
        return self._plain(R, "R", ("action", "state", "state"))

    def _name_pairs(self, s_indices: Any, a_indices: Any) -> None:
        """Labels of the form (state, action) say which entry of the indices a row belongs to."""
        sides = []
        for kind, indices in (("state", s_indices), ("action", a_indices)):
            names = self.names.get(kind, Names.numbered(limits.TRANSITIONS))
            numbers = integers(indices, f"{kind[0]}_indices", len(names)).ravel()
            sides.append([names[number] for number in numbers.tolist()])
        self.names["pair"] = Names.listed(list(map(name_of, zip(*sides, strict=False))))

    def _plain(self, values: Any, whose: str, kinds: tuple[str, ...]) -> Any:
        """`kinds` says what each axis runs over. A list's items have the later axes."""
        if not is_pandas(values):
            is_list = type(values) in (list, tuple) or is_object_array(values)
            if is_list and len(kinds) > 1 and "pandas" in sys.modules:
                return [self._plain(each, whose, kinds[1:]) for each in values]
            return values
        if values.ndim > len(kinds):
            return values  # whose shape will be refused
        kinds = kinds[-values.ndim :]
        for kind, labels in zip(kinds, values.axes, strict=True):
            self._name(kind, labels, whose)
        return in_order(values, whose, kinds, self.names)

    def _name(self, kind: str, labels: Any, whose: str) -> None:
        """Name the states, actions or pairs by these labels, if nothing has named them yet."""
        if kind in self.names or is_default(labels):
            return
        numbered = Names.numbered(len(labels))
        if kind == "pair":
            self.names[kind] = Names.listed(list(map(name_of, labels)))
        elif fit(labels, numbered):
            self.names[kind] = numbered
        else:
            self.names[kind] = ObjectNames(labels.tolist(), f"{kind}s")
            if whose != "P":
                self.notes.append(
                    f"P does not name its {kind}s, so they were taken to be in the order of "
                    f"{whose}'s labels: {listing(self.names[kind])}."
                )
