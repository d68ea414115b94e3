"""One problem at other values of its parameters."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias

from mdpsolve.errors import InputError, MdpError
from mdpsolve.model.model import Model
from mdpsolve.model.validation import checked_gamma
from mdpsolve.readers.problem import LoadedModel

# A value for each of some names: a number, or else a word as --set would take it.
Setting: TypeAlias = Mapping[str, Fraction | str]


class Variants:
    """The file is read only once, and settings that differ only in gamma share one model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.problem = model.problem if isinstance(model, LoadedModel) else None
        self._latest: tuple[Setting, Model] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Variants, (self.model,), {"problem": self.problem}

    def require_name(self, name: str) -> None:
        if self.problem is not None:
            self.problem.require_settable(name)
        elif name != "gamma":
            raise InputError(
                "only a model loaded from a file or a dict has parameters to vary",
                "gamma can be varied in any model",
            )

    def is_discount(self, name: str) -> bool:
        """Whether the name is gamma, and no formula can use it."""
        return name == "gamma" and (self.problem is None or self.problem.value(name) is None)

    def at(self, setting: Setting, exact: bool | None = None) -> Model:
        """On the same engine and, by default, in the same kind of number."""
        exact = self.model.exact if exact is None else exact
        gamma = setting.get("gamma") if self.is_discount("gamma") else None
        if self.problem is None:
            if not isinstance(gamma, Fraction):
                raise InputError("gamma is a number from 0 to 1")
            model = self.model.as_fractions() if exact else self.model.as_floats()
            return model.changed(gamma=checked_gamma(gamma))
        if not (isinstance(gamma, Fraction) and 0 <= gamma <= 1 and exact == self.model.exact):
            return replace(self.problem.compile(setting, exact), engine=self.model.engine)
        others = {name: value for name, value in setting.items() if name != "gamma"}
        if self._latest is None or self._latest[0] != others:
            self._latest = others, self.at(others) if others else self.model
        return self._latest[1].changed(gamma=gamma)


def in_words(setting: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name} = {value if isinstance(value, str) else format(float(value), '.12g')}"
        for name, value in setting.items()
    )


@contextmanager
def blaming(setting: Setting) -> Iterator[None]:
    """Say at which point a fault arose, unless its place is that very value."""
    try:
        yield
    except MdpError as error:
        places = [f"{name} = {value}" for name, value in setting.items()]
        if setting and str(error.place) not in places:
            error.cause = f"with {in_words(setting)}, {error.cause}"
        raise
