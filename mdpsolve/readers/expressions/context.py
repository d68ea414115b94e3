"""What every reader works with: the parameters, and numbers read exactly."""

import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from mdpsolve import limits
from mdpsolve.arrays import Number, Numbers, numbers
from mdpsolve.errors import InputError, quote
from mdpsolve.model.rescaled import rescaling_note
from mdpsolve.model.validation import first_bad_sum, sum_error
from mdpsolve.readers.expressions.evaluator import Scope, Undefined, check
from mdpsolve.readers.expressions.parser import KEYWORDS, NAME, Expression, out_of_range, parse
from mdpsolve.readers.syntax.nodes import Node, Text

LARGEST = 10**limits.DECIMAL_EXPONENT
SMALLEST = Fraction(math.ulp(0.0))  # any float that a program computed can be read back
FLOAT_NOISE = 1e-14


def number(
    text: str, parameters: Mapping[str, Fraction] | None = None, exact: bool = False
) -> Fraction:
    tree, parameters = parse(text), parameters or {}
    value: Fraction
    if tree.kind == "number":
        value = tree.value
    else:
        check(tree, parameters)
        try:
            value = Scope(1, True, parameters).value(tree)[0]
        except Undefined:
            if exact:
                raise
            # A root or a long power has no handy fraction, but may have a float.
            value = Fraction(Scope(1, False, parameters).value(tree)[0])
    if value and not SMALLEST <= abs(value) <= LARGEST:
        raise out_of_range()
    return value


def is_number(text: str) -> bool:
    with suppress(InputError):
        return bool(re.search("[0-9]", text)) and number(text) is not None
    return False


class Dependence(NamedTuple):
    """The parameters that a value is linear in, and those it depends on in any other way."""

    linear: frozenset[str] = frozenset()
    other: frozenset[str] = frozenset()

    @property
    def all(self) -> frozenset[str]:
        return self.linear | self.other


class Context:
    def __init__(self, exact: bool = False, folder: Path = Path()) -> None:
        self.exact, self.folder = exact, folder
        self.parameters: dict[str, Fraction] = {}
        self._dependence: dict[str, Dependence] = {}
        # The parameters met so far as linear terms of rewards, and those met anywhere else.
        self.in_rewards: set[str] = set()
        self.elsewhere: set[str] = set()
        self.expressions: set[Expression] = set()  # all those read that name a parameter
        self.notes: list[str] = []  # whole sentences on what was ignored, repaired or assumed
        self.file_gamma: Fraction | None = None  # from a format that holds its own discount
        self.step_limit: int | None = None  # one that the source has, but its transitions do not

    def define(self, key: Text, node: Node) -> None:
        check_name(key)
        value, tree = self._evaluate(node)
        depends = self._depends(tree)
        self._dependence[key.text] = Dependence(depends.linear | {key.text}, depends.other)
        self.parameters[key.text] = value

    def _depends(self, tree: Expression) -> Dependence:
        if tree.kind == "name":
            return self._dependence.get(tree.value, Dependence())
        parts = [self._depends(part) for part in tree.parts]
        everything = frozenset[str]().union(*(part.all for part in parts))
        other = frozenset[str]().union(*(part.other for part in parts))
        if tree.kind == "*":
            other |= parts[0].all & parts[1].all
        elif tree.kind in ("/", "if"):
            other |= parts[1 if tree.kind == "/" else 0].all
        elif tree.kind not in ("+", "-", "negate"):
            other = everything
        return Dependence(everything - other, other)

    def note(self, tree: Expression, is_reward: bool) -> None:
        """Record how an expression that was read depends on the parameters."""
        if not tree.names() & self.parameters.keys():
            return
        self.expressions.add(tree)
        depends = self._depends(tree)
        if is_reward:
            self.in_rewards |= depends.linear
            self.elsewhere |= depends.other
        else:
            self.elsewhere |= depends.all

    def _evaluate(self, node: Node) -> tuple[Fraction, Expression]:
        text = node.as_text("a number")
        with node.blamed():
            return number(text, self.parameters, self.exact), parse(text)

    def number(self, node: Node, is_reward: bool = False) -> Fraction:
        value, tree = self._evaluate(node)
        self.note(tree, is_reward)
        return value

    def reward(self, node: Node) -> Fraction:
        return self.number(node, is_reward=True)

    def integer(self, node: Node, what: str, least: int | None = None) -> int:
        value = self.number(node)
        if value.denominator != 1 or (least is not None and value < least):
            bound = "" if least is None else f", {least} or more"
            raise node.error(f"{what} must be a whole number{bound}, not {float(value):g}")
        return int(value)

    def probability(self, node: Node) -> Fraction:
        value = self.number(node)
        if not 0 <= value <= 1:
            raise node.error(
                f"a probability must be between 0 and 1, not {float(value):g}",
                f"for a percentage, write {float(value):g}%" if 2 < value <= 100 else "",
            )
        return value

    def typed_chances(self, nodes: Collection[Node], whose: str, whole: Node) -> list[Fraction]:
        """Probabilities as they were typed, whose sum is 1 or very near it."""
        chances = [self.probability(node) for node in nodes]
        if first_bad_sum(numbers([sum(chances)], False)) is not None:
            with whole.blamed():
                raise sum_error(whose, list(chances))
        return chances

    def distribution(self, nodes: Collection[Node], whose: str, whole: Node) -> list[Fraction]:
        """Probabilities that sum to exactly 1."""
        chances = self.typed_chances(nodes, whose, whole)
        total = sum(chances)
        self.note_rescaling(whose, total)
        return [chance / total for chance in chances]

    def note_rescaling(self, whose: str, total: Number) -> None:
        if abs(total - 1) > FLOAT_NOISE:
            self.notes.append(rescaling_note(whose, float(total)))

    def array(self, values: Collection[Fraction | int]) -> Numbers:
        return numbers(values, self.exact)


def check_name(key: Text) -> None:
    if (
        not NAME.fullmatch(key.text)
        or key.text in KEYWORDS
        or key.text.lower() in ("inf", "nan", "infinity")
    ):
        raise key.error(
            f"{quote(key.text)} cannot be a name in expressions",
            "use letters, digits and _, starting with a letter",
        )
