"""What the statements of all kinds of problem share."""

from collections.abc import Sequence
from typing import NamedTuple

from mdpsolve.arrays import Number
from mdpsolve.display.numerals import Numerals
from mdpsolve.display.view import View
from mdpsolve.readers.problem import LoadedModel
from mdpsolve.readers.syntax.nodes import Node


class Wording(NamedTuple):
    model: LoadedModel
    view: View

    @property
    def reward(self) -> str:
        return "cost" if self.model.minimise else "reward"

    def number(self, value: Number) -> str:
        return Numerals(self.view.digits, self.model.exact).given(self.model.number(value))

    def own_keys(self, kind: str) -> dict[str, Node]:
        """What the file has under the kind's key, as the options have changed it."""
        problem = self.model.problem
        written = {
            key.text.lower(): node for key, node in problem.fields[kind].as_mapping("").pairs
        }
        parameters = problem.context.parameters
        changed = {key: node for key, node in problem.settings.items() if key not in parameters}
        return {key: node for key, node in (written | changed).items() if not node.is_null}


def series(items: Sequence[str], conjunction: str = "and") -> str:
    """Such as a, b and c."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"
