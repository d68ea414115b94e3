"""The values of variables: a range, a list, or evenly spaced points."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers, as_numbers
from mdpsolve.errors import quote
from mdpsolve.model.variables.domains import Domain, ListedValues, WholeNumbers
from mdpsolve.model.variables.space import Space
from mdpsolve.readers.expressions.checking import NUMERIC, Labels
from mdpsolve.readers.expressions.context import Context, is_number
from mdpsolve.readers.expressions.trees import (
    Name,
    Numeral,
)
from mdpsolve.readers.kinds.rules.syntax.formulas import (
    Formula,
    Visible,
    Vocabulary,
    check_new_name,
    entry_keys,
    pairs_of,
    parsed,
)
from mdpsolve.readers.syntax import yaml_traps
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text

POINT_KEYS = ("from", "to", "points")
VARIABLE_KEYS = (*POINT_KEYS, "values", "count", "between")
BETWEEN = ("interpolate", "nearest")


class Variable(NamedTuple):
    """As it is declared under `state` or `action`."""

    key: Text
    values: Node
    size: int | None = None  # for a vector, its count of entries
    between: Node | None = None  # what becomes of a new value that falls between two of its own

    @property
    def entries(self) -> list[Text]:
        """The names of the single variables that it stands for."""
        return [self.key] if self.size is None else entry_keys(self.key, self.size)


class Options(NamedTuple):
    """What an action or a draw can be: a range that may depend on the state, or listed values.

    Each has a code, which is the value itself in a range, and its position in a list.
    """

    ends: tuple[Formula, Formula]  # the lowest and the highest code
    listed: ListedValues | None = None

    @property
    def names(self) -> Labels:
        return self.listed.names if self.listed else NUMERIC

    @property
    def is_whole(self) -> bool:
        return self.listed is None or self.listed.is_whole

    def values(self, codes: Ints, exact: bool) -> Numbers:
        return self.listed.at(codes, exact) if self.listed else as_numbers(codes, exact)


def read_variables(node: Node, what: str, context: Context) -> list[Variable]:
    pairs = pairs_of(node, what)
    if not pairs:
        raise node.error("there must be at least one variable here")
    return [_variable(key, value, context) for key, value in pairs]


def _variable(key: Text, node: Node, context: Context) -> Variable:
    if not isinstance(node, Entries):
        return Variable(key, node)
    fields, count = node.fields("a variable", VARIABLE_KEYS), None
    if "count" in fields:
        count = context.integer(fields["count"], "the count of entries", 1)
        with fields["count"].blamed():
            limits.require(count, limits.VECTOR_ENTRIES, "entries of a vector")
    points = [pair for pair in node.pairs if pair[0].text.lower() in POINT_KEYS]
    if bool(points) == ("values" in fields):
        raise node.error("a variable needs either `values`, or `from`, `to` and `points`")
    between = fields.get("between")
    if between and (way := between.as_text("a word")).lower() not in BETWEEN:
        advice = "write `interpolate` for linear interpolation, or `nearest`"
        raise between.error(f"{quote(way)} is not allowed here", advice)
    values = fields.get("values") or Entries(points, node.origin, node.line, node.column)
    return Variable(key, values, count, between)


def read_space(variables: list[Variable], context: Context) -> Space:
    domains: dict[str, Domain] = {}
    vectors = [each.key.text for each in variables if each.size]
    for variable in variables:
        check_new_name(variable.key, context, domains)
        domain = read_domain(variable.values, context)
        if variable.between and (domain.is_named or len(domain) < 2):
            raise variable.between.error("`between` needs a variable with two or more numbers")
        for key in variable.entries:
            check_new_name(key, context, [*domains, *vectors])
            domains[key.text] = domain
    return Space(domains)


def read_domain(node: Node, context: Context) -> Domain:
    return _listed(node, context, keep_text=False) or _range(node, context)


def read_options(node: Node, vocabulary: Vocabulary, visible: Visible) -> Options:
    for _, end in node.pairs if isinstance(node, Entries) else ():
        for name in sorted(parsed(end, "a number").names() & {*visible, *vocabulary.vectors}):
            raise end.error(
                f"evenly spaced points are fixed, so they cannot depend on {quote(name)}",
                f"choose a share of {name} from 0 to 1, or rule points out with `allowed`",
            )
    listed = _listed(node, vocabulary.context, keep_text=True)
    if listed is None:
        low, high = (vocabulary.number(end, visible) for end in range_ends(node))
        return Options((low, high))
    first, last = (Numeral(Fraction(code)) for code in (0, len(listed) - 1))
    return Options((vocabulary.number(node, {}, first), vocabulary.number(node, {}, last)), listed)


def _range(node: Node, context: Context) -> WholeNumbers:
    low, high = (context.integer(end, "the end of a range") for end in range_ends(node))
    if low > high:
        raise node.error(f"the range {low}..{high} is empty")
    if max(-low, high) > limits.WHOLE_NUMBER:
        raise node.error(f"the range {low}..{high} is past the limit of 1e12")
    return WholeNumbers(low, high)


def range_ends(node: Node) -> list[Text]:
    ends = node.as_text("a range such as 0..20").split("..")
    if len(ends) != 2 or not all(end.strip() for end in ends) or ends[1].startswith("."):
        raise node.error(
            "expected a range, such as 0..20 or 0..capacity - stock",
            "or write a list, such as [low, high], or {from: 0, to: 1, points: 11}",
        )
    return [Text(end, node.origin, node.line, node.column) for end in ends]


def _listed(node: Node, context: Context, keep_text: bool) -> ListedValues | None:
    """None for a range. With `keep_text`, numbers in a list are named as they were typed."""
    if isinstance(node, Entries):
        values = _points(node, context)
    elif isinstance(node, Items):
        values = _items(node, context, keep_text)
    elif (name := node.as_text("a range such as 0..20")) in context.tables:
        table = context.tables[name]
        if len(table.levels) > 1 or not table.levels[0].is_list:
            raise node.error(f"{quote(name)} is not a plain list, so it cannot give the values")
        context.note(Name(name), is_reward=False)
        values = table.values
    else:
        return None
    # Actions such as 1 and 1.0 can be told apart by their text, but nothing else can.
    if len(np.unique(values.floats)) < len(values):
        is_told_apart = keep_text and len(set(values.all_labels)) == len(values)
        if not is_told_apart:
            raise node.error("expected different values, but one of them stands twice")
    return values


def _items(node: Items, context: Context, keep_text: bool) -> ListedValues:
    texts = [item.as_text("a name or a number") for item in node.items]
    if not texts:
        raise node.error("expected a list of different names or numbers")
    if len(set(texts)) < len(texts):
        yaml_traps.refuse_split_items(node.items)
    if not keep_text:
        yaml_traps.refuse_mixed_commas(node.items)
    if all(map(is_number, texts)):
        return ListedValues(list(map(context.number, node.items)), texts if keep_text else ())
    if not keep_text and all(map(context.is_arithmetic, texts)):
        return ListedValues(list(map(context.number, node.items)))
    return context.named(texts)


def _points(node: Entries, context: Context) -> ListedValues:
    fields = node.fields("a set of evenly spaced points", POINT_KEYS, POINT_KEYS)
    low, high = context.number(fields["from"]), context.number(fields["to"])
    count = context.integer(fields["points"], "the number of points", 2)
    with fields["points"].blamed():
        limits.require(count, limits.VARIABLE_POINTS, "points")
    if low >= high:
        raise node.error(f"`from` must be below `to`, but is {float(low):g}")
    gap = (high - low) / (count - 1)
    bottom = math.lcm(low.denominator, gap.denominator)
    first, step = int(low * bottom), int(gap * bottom)
    return ListedValues([Fraction(first + index * step, bottom) for index in range(count)])
