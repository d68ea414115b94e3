"""The problem that a command works on: its file, and the options that change it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mdpsolve.errors import InputError, Place, quote

if TYPE_CHECKING:
    from mdpsolve.readers.problem import LoadedModel


@dataclass(frozen=True)
class Source:
    file: str
    settings: tuple[str, ...] = ()
    gamma: str | None = None
    reward: str | None = None
    horizon: str | None = None
    start: str | None = None
    terminals: tuple[str, ...] = ()
    fully_observed: bool = False
    exact: bool = False

    def load(self) -> "LoadedModel":
        from mdpsolve.readers.files import open_problem
        from mdpsolve.readers.problem import SWEPT_REWARD
        from mdpsolve.readers.syntax.nodes import as_node

        changes = {}
        for each in self.settings:
            name, equals, value = each.partition("=")
            if not equals or not name.strip():
                raise InputError(
                    f"expected NAME=VALUE, found {quote(each)}",
                    "for example, --set gamma=0.9",
                    Place("--set"),
                )
            changes[name.strip()] = as_node(value.strip(), f"--set {name}")
        shortcuts = {
            "gamma": self.gamma,
            "horizon": self.horizon,
            "start": self.start,
            SWEPT_REWARD: self.reward,
        }
        for name, typed in shortcuts.items():
            if typed is not None:
                if (name or "r") in changes:
                    raise InputError(f"{name or 'r'} is given twice, once with --set")
                changes[name] = as_node(typed, f"--{name}" if name else "-r")
        problem = open_problem(self.file, self.terminals, self.fully_observed)
        return problem.compile(changes, self.exact)
