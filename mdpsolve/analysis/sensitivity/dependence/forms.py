"""What kind of function of the swept parameter x an expression is."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from numpy.polynomial.polynomial import polyadd, polymul

from mdpsolve.arrays import numbers
from mdpsolve.errors import InputError
from mdpsolve.readers.expressions.evaluator import Scope
from mdpsolve.readers.expressions.trees import (
    Arithmetic,
    Comparison,
    Conditional,
    Entry,
    Expression,
    Name,
    Unary,
)

# A divisor is worked out for every combination of the variables in it, up to these sizes.
MOST_COMBINATIONS = 20_000
HIGHEST_DIVISOR = 32

Polynomial: TypeAlias = tuple[Any, ...]  # fractions, from the lowest power on
ONE, X = (Fraction(1),), (Fraction(0), Fraction(1))
INTRICATE = "a divisor or a power with too many forms to list"


class NotRational(Exception):
    """The parameter enters through something other than + - * /, which the message names."""


class Form(NamedTuple):
    """N(x) / D(x) in every state: D is the product of the factors, and N is some polynomial."""

    excess: float  # the most by which the degree of N exceeds that of D; infinite if unknown
    factors: Counter[Polynomial]

    @property
    def degree(self) -> float:
        """A bound on the degree of N."""
        return self.excess + sum((len(each) - 1) * n for each, n in self.factors.items())

    def either(self, other: "Form") -> "Form":
        """A form that holds both, and so their sum."""
        return Form(max(self.excess, other.excess), self.factors | other.factors)

    def times(self, other: "Form") -> "Form":
        return Form(self.excess + other.excess, self.factors + other.factors)

    def up_to_power(self, most: float) -> "Form":
        if self == CONSTANT or most <= 0:
            return CONSTANT
        if self.factors and most == math.inf:
            raise NotRational(INTRICATE)
        factors = Counter({each: n * int(most) for each, n in self.factors.items()})
        return Form(max(self.excess, 0) * most, factors)


CONSTANT = Form(0, Counter())
LINEAR = Form(1, Counter())


def covering(forms: Iterable[Form]) -> Form:
    return reduce(Form.either, forms, CONSTANT)


def times(first: Polynomial, second: Polynomial) -> Polynomial:
    return tuple(polymul(first, second))


class Ratio(NamedTuple):
    top: Polynomial
    bottom: Polynomial = ONE

    def plus(self, other: "Ratio") -> "Ratio":
        if self.bottom == other.bottom:
            return Ratio(tuple(polyadd(self.top, other.top)), self.bottom)
        top: Any = polyadd(times(self.top, other.bottom), times(other.top, self.bottom))
        return Ratio(tuple(top), times(self.bottom, other.bottom))

    def times(self, other: "Ratio") -> "Ratio":
        return Ratio(times(self.top, other.top), times(self.bottom, other.bottom))

    def inverse(self) -> "Ratio":
        return Ratio(self.bottom, self.top)

    def negated(self) -> "Ratio":
        return Ratio(tuple(-each for each in self.top), self.bottom)

    def power(self, exponent: Fraction) -> "Ratio":
        if exponent.denominator != 1:
            raise NotRational("a root")
        if abs(exponent) * (max(map(len, self)) - 1) > HIGHEST_DIVISOR:
            raise NotRational(INTRICATE)
        base = self if exponent >= 0 else self.inverse()
        return reduce(Ratio.times, [base] * abs(int(exponent)), Ratio(ONE))


class Forms:
    """The forms of expressions, given the parameters and what is known of the variables."""

    def __init__(self, swept: str, constants: Mapping[str, Fraction]) -> None:
        self.swept, self.constants = swept, constants
        # The parameters that follow from the swept one; None where that is not by a formula.
        self.derived: dict[str, Expression | None] = {}
        # For each variable, a way to list its values, which raises NotRational if it cannot.
        self.domains: dict[str, Callable[[], Sequence[Fraction | int]]] = {}
        self._forms = {swept: LINEAR}
        self._ratios = {swept: Ratio(X)}

    def varies(self, tree: Expression) -> bool:
        names = tree.names()
        return self.swept in names or not names.isdisjoint(self.derived)

    def _definition(self, name: str) -> Expression:
        if (tree := self.derived[name]) is None:
            raise NotRational(f"the entries of {name}")
        return tree

    def of(self, tree: Expression) -> Form:
        if not self.varies(tree):
            return CONSTANT
        match tree:
            case Name(name):
                if name not in self._forms:
                    self._forms[name] = self.of(self._definition(name))
                return self._forms[name]
            case Arithmetic("+" | "-") | Unary("-"):
                return reduce(Form.either, map(self.of, tree.parts))
            case Arithmetic("*", (left, right)):
                return self.of(left).times(self.of(right))
            case Arithmetic("/", (top, divisor)):
                return self.of(top).times(self._reciprocal(divisor))
            case Arithmetic("**", (base, exponent)) if not self.varies(exponent):
                return self._power(base, exponent)
            case Conditional(_, (condition, yes, no)) if not self.varies(condition):
                return self.of(yes).either(self.of(no))
        raise NotRational(_named(tree))

    def _power(self, base: Expression, exponent: Expression) -> Form:
        exponents = self.values(exponent)
        if any(each.denominator != 1 for each in exponents):
            raise NotRational("a root")
        form = self.of(base).up_to_power(int(max(exponents)))
        if min(exponents) < 0:
            return form.either(self._reciprocal(base).up_to_power(-int(min(exponents))))
        return form

    def _reciprocal(self, divisor: Expression) -> Form:
        if not self.varies(divisor):
            return CONSTANT
        self.of(divisor)  # names the cause, if it is not rational
        forms = []
        for top, bottom in set(self._ratio(divisor, self._combinations(divisor))):
            if any(top):  # a division by 0 is refused when the file is compiled, if it can happen
                factors = Counter([times(top, (1 / top[-1],))] if len(top) > 1 else [])
                forms.append(Form(len(bottom) - len(top), factors))
        factors = Counter[Polynomial]({each: 1 for form in forms for each in form.factors})
        return Form(max((form.excess for form in forms), default=0), factors)

    def values(self, tree: Expression) -> list[Fraction]:
        """All that an expression without the parameter can be, and perhaps more."""
        return self._constant(tree, self._combinations(tree))

    def _combinations(self, tree: Expression) -> list[dict[str, Fraction | int]]:
        names = sorted(tree.names() - {self.swept, *self.constants, *self.derived})
        if not self.domains.keys() >= set(names):
            raise NotRational(INTRICATE)
        domains = [self.domains[name]() for name in names]
        if not 0 < math.prod(map(len, domains)) <= MOST_COMBINATIONS:
            raise NotRational(INTRICATE)
        return [dict(zip(names, values, strict=True)) for values in product(*domains)]

    def _constant(self, tree: Expression, rows: list[dict[str, Fraction | int]]) -> list[Fraction]:
        if not tree.names() <= self.constants.keys() | rows[0].keys():
            raise NotRational(INTRICATE)  # an entry of a list, in a parameter's definition
        for exact in (True, False):  # a root has no fraction
            variables = {name: numbers((row[name] for row in rows), exact) for name in rows[0]}
            scope = Scope(len(rows), exact, self.constants, variables)
            try:
                return [Fraction(value) for value in scope.value(tree)]
            except InputError:
                continue
        raise NotRational(INTRICATE)

    def _ratio(self, tree: Expression, rows: list[dict[str, Fraction | int]]) -> list[Ratio]:
        """A rational expression as the very function of x, for each row of variables."""
        if not self.varies(tree):
            return [Ratio((value,)) for value in self._constant(tree, rows)]
        if isinstance(tree, Name):
            if tree.head not in self._ratios:
                self._ratios[tree.head] = self._ratio(self._definition(tree.head), [{}])[0]
            return [self._ratios[tree.head]] * len(rows)
        parts = [self._ratio(part, rows) for part in tree.parts]
        left, right = parts[0], parts[-1]
        match tree:
            case Unary():
                return [each.negated() for each in left]
            case Conditional():
                return [yes if any(test.top) else no for test, yes, no in zip(*parts, strict=True)]
            case Arithmetic("**", (_, exponent)):
                return list(map(Ratio.power, left, self._constant(exponent, rows)))
            case Arithmetic("-" | "/" as operator):
                right = list(map(Ratio.negated if operator == "-" else Ratio.inverse, right))
        ratios = list(map(Ratio.plus if tree.head in ("+", "-") else Ratio.times, left, right))
        if max(len(part) for each in ratios for part in each) > HIGHEST_DIVISOR + 1:
            raise NotRational(INTRICATE)
        return ratios


def _named(tree: Expression) -> str:
    match tree:
        case Comparison():
            return "a comparison"
        case Arithmetic("**"):
            return "an exponent"
        case Entry(table):
            return f"the entries of {table}"
    return f"`{tree.head}`"
