"""What every reader works with: the parameters, and numbers read exactly."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import NamedTuple, Protocol

from mdpsolve import limits
from mdpsolve.arrays import Numbers, numbers
from mdpsolve.errors import InputError, quote
from mdpsolve.model.rescaled import observation_gaps, rescaled_start, rescaling_notes
from mdpsolve.model.validation import first_bad_sum, sum_error
from mdpsolve.model.variables.domains import ListedValues
from mdpsolve.readers.expressions.checking import Checker, require_number
from mdpsolve.readers.expressions.evaluator import Scope, Undefined
from mdpsolve.readers.expressions.parser import KEYWORDS, NAME, out_of_range, parse
from mdpsolve.readers.expressions.tables import Table, read_table
from mdpsolve.readers.expressions.trees import (
    Arithmetic,
    Conditional,
    Entry,
    Expression,
    Name,
    Numeral,
    Unary,
)
from mdpsolve.readers.expressions.vectors import Expander, LoopRange
from mdpsolve.readers.syntax.nodes import Node, Text

LARGEST = 10**limits.DECIMAL_EXPONENT
SMALLEST = Fraction(math.ulp(0.0))  # any float that a program computed can be read back
PLAIN = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")  # most numbers, which need no parser
AMOUNT = re.compile(r"\W*\d[\d.,'\s]*\W*")  # such as $1,560.25, which is no number but is no name


def number(
    text: str, parameters: Mapping[str, Fraction] | None = None, exact: bool = False
) -> Fraction:
    if PLAIN.fullmatch(text):
        whole, _, decimals = text.partition(".")
        return Fraction(int(whole + decimals), 10 ** len(decimals))
    return _value(parse(text), parameters or {}, exact, {}, ())


def _value(
    tree: Expression,
    parameters: Mapping[str, Fraction],
    exact: bool,
    tables: Mapping[str, Table],
    labels: Sequence[str],
) -> Fraction:
    value: Fraction
    if isinstance(tree, Numeral):
        value = tree.head
    else:
        checker = Checker(parameters, {}, tables, labels)
        tree = checker.resolved(tree)
        require_number(checker.labels_of(tree))
        try:
            value = Scope(1, True, parameters, {}, labels, tables).value(tree)[0]
        except Undefined:
            if exact:
                raise
            # A root or a long power has no handy fraction, but may have a float.
            value = Fraction(Scope(1, False, parameters, {}, labels, tables).value(tree)[0])
    if value and not SMALLEST <= abs(value) <= LARGEST:
        raise out_of_range()
    return value


def is_number(text: str) -> bool:
    if PLAIN.fullmatch(text):
        return True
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

    def either(self, other: "Dependence") -> "Dependence":
        nonlinear = self.other | other.other
        return Dependence((self.linear | other.linear) - nonlinear, nonlinear)


NO_PARAMETER = Dependence()


class Sheet(Protocol):
    """A file under `tables`."""

    @property
    def key_heading(self) -> str: ...

    def part(self, column: str | None) -> Node:
        """A mapping from the first column to another, or with None to whole rows."""


class Context:
    def __init__(self, exact: bool = False, folder: str = "") -> None:
        self.exact, self.folder = exact, folder
        self.parameters: dict[str, Fraction] = {}
        self.sheets: dict[str, Sheet] = {}
        # The parameters that are lists or mappings, and the parts of sheets that have been read.
        self.tables: dict[str, Table] = {}
        # In an expression, a name such as 'fast' stands as its position here: its code.
        self.labels: list[str] = []
        self._codes: dict[str, Fraction] = {}
        self._dependence: dict[str, Dependence] = {}
        # The parameters met so far as linear terms of rewards, and those met anywhere else.
        self.in_rewards: set[str] = set()
        self.elsewhere: set[str] = set()
        self.expressions: set[Expression] = set()  # all those read that name a parameter
        self._range_notes: dict[LoopRange, str] = {}  # "" for one that has counted upwards
        self.notes: list[str] = []  # whole sentences on what was ignored, repaired or assumed
        self.file_gamma: Fraction | None = None  # from a format that holds its own discount
        self.step_limit: int | None = None  # one that the source has, but its transitions do not

    def is_defined(self, name: str) -> bool:
        return name in self.parameters or name in self.tables or name in self.sheets

    def define(self, key: Text, node: Node) -> None:
        check_name(key)
        name = key.text
        if name in self.sheets:
            raise key.error(f"{quote(name)} is already the name of a table", "use another name")
        self._dependence[name] = Dependence(frozenset([name]))
        if isinstance(node, Text):
            value, tree = self._evaluate(node)
            self.let(name, tree)
            self.parameters[name] = value
        else:
            self.tables[name] = read_table(name, node, self._keys, partial(self._entries, name))

    def let(self, name: str, tree: Expression) -> None:
        """Record that a name stands for this expression, besides any others."""
        self._dependence[name] = self._depends(tree).either(
            self._dependence.get(name, NO_PARAMETER)
        )

    def named(self, names: Sequence[str]) -> ListedValues:
        for name in names:
            if name not in self._codes:
                self._codes[name] = Fraction(len(self.labels))
                self.labels.append(name)
        return ListedValues([self._codes[name] for name in names], names, is_named=True)

    def _keys(self, keys: Sequence[Text]) -> ListedValues:
        if all(is_number(key.text) for key in keys):
            return ListedValues([number(key.text) for key in keys])
        return self.named([key.text for key in keys])

    def _entries(self, table: str, entries: Sequence[Text]) -> ListedValues:
        """Names if none is a number, so that a mistyped number is never taken for a name."""
        if not any(self.is_arithmetic(entry.as_text("a number")) for entry in entries):
            return self.named([entry.text for entry in entries])
        values = []
        for entry in entries:
            value, tree = self._evaluate(entry)
            if not isinstance(tree, Numeral):
                self.let(table, tree)
            values.append(value)
        return ListedValues(values)

    def _cells(self, cells: Sequence[Text]) -> ListedValues:
        """The same for a sheet, which knows nothing of parameters."""
        if not any(is_number(cell.text) or AMOUNT.fullmatch(cell.text) for cell in cells):
            return self.named([cell.text for cell in cells])
        values = []
        for cell in cells:
            try:
                values.append(number(cell.text, exact=self.exact))
            except InputError as error:
                advice = "write a plain number with no unit or thousands separator, or nothing"
                raise cell.error(error.cause, advice) from None
        return ListedValues(values)

    def is_arithmetic(self, text: str) -> bool:
        """Whether a text is made of numbers and parameters."""
        try:
            names = parse(text).names()
        except InputError:
            return False
        return all(self.is_defined(name.partition(".")[0]) for name in names)

    def read_sheets(self, tree: Expression) -> None:
        """Read those parts of the sheets that an expression names."""
        if not self.sheets:
            return
        for name in sorted(tree.names() - self.tables.keys()):
            sheet, _, column = name.partition(".")
            if sheet in self.sheets:
                part = self.sheets[sheet].part(column or None)
                table = read_table(name, part, self._keys, self._cells)
                self.tables[name] = table._replace(key_heading=self.sheets[sheet].key_heading)

    def _depends(self, tree: Expression) -> Dependence:
        parts = [self._depends(part) for part in tree.parts]
        everything = frozenset[str]().union(*(part.all for part in parts))
        other = frozenset[str]().union(*(part.other for part in parts))
        match tree:
            case Name(name) | Entry(name):
                return self._dependence.get(name, NO_PARAMETER).either(Dependence(other=everything))
            case Arithmetic("+" | "-") | Unary("-"):
                pass
            case Arithmetic("*"):
                other |= parts[0].all & parts[1].all
            case Arithmetic("/"):
                other |= parts[1].all
            case Conditional():
                other |= parts[0].all
            case _:
                other = everything
        return Dependence(everything - other, other)

    def note(self, tree: Expression, is_reward: bool) -> None:
        """Record how an expression that was read depends on the parameters."""
        if tree.names().isdisjoint(self._dependence):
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
            tree = parse(text)
            self.read_sheets(tree)
            tree = Expander(self.constant, self.tables, self.check_range).expanded(tree)
            return _value(tree, self.parameters, self.exact, self.tables, self.labels), tree

    def constant(self, tree: Expression) -> Fraction | None:
        """The value of an expression that reads no variable. It is taken to shape the model."""
        if not all(name in self.parameters or name in self.tables for name in tree.names()):
            return None
        self.note(tree, is_reward=False)
        return _value(tree, self.parameters, self.exact, self.tables, self.labels)

    def check_range(self, loop: LoopRange, first: int, last: int) -> None:
        """Parameters and outer indices may empty a range. One that never rises may be a slip."""
        name, low, high = loop
        if first < last:
            if note := self._range_notes.get(loop):
                self.notes.remove(note)
            self._range_notes[loop] = ""
        elif first > last and loop not in self._range_notes:
            cause = f"the range {first}..{last} of {name} is empty, since `for` counts only upwards"
            advice = f"to go down, write an index such as n - {name}"
            if not (low.names() or high.names()):
                raise InputError(cause, advice)
            self._range_notes[loop] = f"A loop was skipped: {cause}; {advice}."
            self.notes.append(self._range_notes[loop])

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
            shown = str(float(value)).removesuffix(".0")  # in full, or 1.0000001 would read as 1
            raise node.error(
                f"a probability must be between 0 and 1, not {shown}",
                f"for a percentage, write {float(value):g}%" if 2 < value <= 100 else "",
            )
        return value

    def typed_chances(self, nodes: Collection[Node], whose: str, whole: Node) -> list[Fraction]:
        """Probabilities as they were typed, whose sum is 1 or very near it."""
        chances = [self.probability(node) for node in nodes]
        if sum(chances) != 1 and first_bad_sum(numbers(chances or [0], False)) is not None:
            with whole.blamed():
                raise sum_error(whose, list(chances))
        return chances

    def observation_chances(self, typed: Numbers, whose: str) -> Numbers:
        """Rescaled to sum to 1, with a note."""
        if observation_gaps(typed) > 1:
            raise sum_error(whose, typed.tolist())
        chances, rescaled = rescaled_start(typed)
        self.notes += rescaling_notes(rescaled, lambda _: whose)
        return chances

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
