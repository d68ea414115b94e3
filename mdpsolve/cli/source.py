"""The problem that a command works on: its file, and the options that change it."""

from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize

from mdpsolve import progress
from mdpsolve.errors import InputError, Place, quote

if TYPE_CHECKING:
    from mdpsolve.readers.problem import LoadedModel
    from mdpsolve.readers.syntax.nodes import Node


class Source(NamedTuple):
    file: str
    settings: tuple[str, ...] = ()
    gamma: str | None = None
    reward: str | None = None
    horizon: str | None = None
    start: str | None = None
    terminals: tuple[str, ...] = ()
    fully_observed: bool = False
    exact: bool = False
    notation: str | None = None
    engine: str = "auto"
    judges_utilities: bool = True  # whether loading applies the 1% rule to the optimal utilities

    def for_solver(self) -> "Source":
        """For a command whose solver applies the 1% rule itself, to the figures that it gives."""
        return self._replace(judges_utilities=False)

    def load(self) -> "LoadedModel":
        progress.report("reading the problem")
        from mdpsolve.analysis.repairs import checked
        from mdpsolve.readers.files import open_problem
        from mdpsolve.solvers.engine.choice import with_engine

        changes = self.changes()
        problem = open_problem(self.file, self.terminals, self.fully_observed)
        progress.report("building the model")
        model = with_engine(problem.compile(changes, self.exact), self.engine)
        if self.judges_utilities:
            checked(model)
        progress.report("working")
        return model

    def changes(self) -> dict[str, "Node"]:
        """What --set and its short forms change, by name."""
        from mdpsolve.readers.problem import SWEPT_REWARD
        from mdpsolve.readers.syntax.nodes import as_node

        changes = {}
        for setting in self.settings:
            name, equals, value = setting.partition("=")
            name = normalize("NFC", name.strip())
            if not equals or not name:
                raise InputError(
                    f"expected NAME=VALUE, found {quote(setting)}",
                    "for example, --set gamma=0.9",
                    Place("--set"),
                )
            if name in changes:
                raise InputError(f"{quote(name)} is given twice", "give it once", Place("--set"))
            changes[name] = as_node(value.strip(), f"--set {name}")
        short_forms = {
            "--gamma": self.gamma,
            "--horizon": self.horizon,
            "--start": self.start,
            "--notation": self.notation,
            "-r": self.reward,
        }
        for option, typed in short_forms.items():
            if typed is None:
                continue
            name = option.lstrip("-")
            if name in changes:
                raise InputError(f"{name} is given twice, once with --set", "", Place(option))
            changes[SWEPT_REWARD if option == "-r" else name] = as_node(typed, option)
        return changes
