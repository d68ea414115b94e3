"""Closed forms as one would write them on paper: in factors, with the lowest power first."""

import keyword
import math
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from mdpsolve.analysis.symbolic.closed_forms import Value
from mdpsolve.analysis.symbolic.problem import Ratio, as_fraction
from mdpsolve.output.writers.latex import escaped

# Factoring a longer polynomial may take minutes, and would not make it readable.
MOST_FACTORED_DEGREE = 16
# A divisor with this many terms gets a name, if several formulas have it.
TERMS_WORTH_NAMING = 4
# A longer quotient is not stacked, since a stacked one cannot break across lines.
LONGEST_STACKED = 62
GREEK = frozenset(
    {"alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "kappa", "lambda"}
    | {"mu", "nu", "xi", "pi", "rho", "sigma", "tau", "phi", "chi", "psi", "omega"}
)

# Whole coefficients with no common factor, lowest power first. The first that is not 0 is above 0.
Factor: TypeAlias = tuple[int, ...]


class Factored(NamedTuple):
    constant: Fraction
    above: Counter[Factor]
    below: Counter[Factor]


def factored(value: Value) -> Factored | float:
    if isinstance(value, float):
        return value
    (top, above), (bottom, below) = _factors(value.numer), _factors(value.denom)
    return Factored(top / bottom, above, below)


def _factors(polynomial: Ratio) -> tuple[Fraction, Counter[Factor]]:
    if not polynomial:
        return Fraction(0), Counter()
    short = polynomial.degree() - polynomial.tail_degree() <= MOST_FACTORED_DEGREE
    leading, parts = polynomial.factor_list() if short else polynomial.sqf_list()
    constant, factors = as_fraction(leading), Counter[Factor]()
    for part, power in parts:
        coefficients = [as_fraction(each) for each in reversed(part.to_dense())]
        content = Fraction(
            math.gcd(*(each.numerator for each in coefficients)),
            math.lcm(*(each.denominator for each in coefficients)),
        )
        if next(filter(None, coefficients)) < 0:
            content = -content
        constant *= content**power
        factors[tuple(int(each / content) for each in coefficients)] = power
    return constant, factors


def shared_divisors(forms: Iterable[Factored | float], letter: str) -> dict[Factor, str]:
    """Names for the long divisors that would otherwise be written again and again."""
    finite = (form for form in forms if isinstance(form, Factored))
    uses = Counter(factor for form in finite for factor in form.below)
    shared = [
        each for each, count in uses.items() if count > 1 and _terms(each) >= TERMS_WORTH_NAMING
    ]
    if len(shared) == 1:
        return {shared[0]: letter}
    return {factor: f"{letter}_{number}" for number, factor in enumerate(shared, start=1)}


def _terms(factor: Factor) -> int:
    return sum(map(bool, factor))


class OnPaper:
    """Writes formulas in plain text. Its subclasses change the signs."""

    times, minus, infinity, undefined = "·", "−", "inf", "undefined"

    def __init__(self, symbol: str, named: dict[Factor, str] | None = None) -> None:
        self.symbol, self.named = symbol, named or {}

    def value(self, value: Factored | float) -> str:
        if not isinstance(value, float):
            return self._quotient(value)
        if math.isnan(value):
            return self.undefined
        return self.infinity if value > 0 else self.minus + self.infinity

    def polynomial(self, coefficients: Iterable[int]) -> str:
        text = ""
        for power, coefficient in enumerate(coefficients):
            if not coefficient:
                continue
            if text:
                text += f" {self.minus if coefficient < 0 else '+'} "
            elif coefficient < 0:
                text = self.minus
            powers = [self._power(self.symbol, power)] if power else []
            text += self._product(abs(coefficient), powers)
        return text

    def _quotient(self, form: Factored) -> str:
        constant = form.constant
        if not form.below and constant.denominator == 1 and list(form.above.values()) == [1]:
            (only,) = form.above
            return self.polynomial(constant.numerator * each for each in only)
        sign = self.minus if constant < 0 else ""
        top, bottom = abs(constant.numerator), constant.denominator
        if bottom == 1 and not form.below:
            return sign + self._product(top, self._written(form.above))
        return sign + self._fraction(top, form.above, bottom, form.below)

    def _fraction(
        self, top: int, above: Counter[Factor], bottom: int, below: Counter[Factor]
    ) -> str:
        divisor = self._product(bottom, self._written(below))
        if len(below) + (bottom != 1) > 1:
            divisor = f"({divisor})"
        return f"{self._product(top, self._written(above))}/{divisor}"

    def _written(self, factors: Counter[Factor]) -> list[str]:
        written = []
        for factor in sorted(factors, key=lambda each: (_terms(each), len(each), each)):
            text = self.named.get(factor) or self.polynomial(factor)
            if factor not in self.named and factor != (0, 1):
                text = f"({text})"
            written.append(self._power(text, factors[factor]))
        return written

    def _product(self, number: int, factors: list[str]) -> str:
        return self.times.join(factors if number == 1 and factors else [str(number), *factors])

    def _power(self, base: str, power: int) -> str:
        return base if power == 1 else f"{base}^{power}"


class ForSympy(OnPaper):
    times, minus, infinity, undefined = "*", "-", "oo", "nan"

    def __init__(self, symbol: str) -> None:
        super().__init__(f"{symbol}_" if keyword.iskeyword(symbol) else symbol)

    def _power(self, base: str, power: int) -> str:
        return base if power == 1 else f"{base}**{power}"


class InLatex(OnPaper):
    times, minus, infinity, undefined = r"\,", "-", r"\infty", r"\text{undefined}"

    def __init__(self, symbol: str, named: dict[Factor, str]) -> None:
        if symbol in GREEK:
            symbol = "\\" + symbol
        elif len(symbol) > 1 or not symbol.isascii():
            symbol = rf"\textit{{{escaped(symbol, [symbol])}}}"
        super().__init__(symbol, named)

    def _fraction(
        self, top: int, above: Counter[Factor], bottom: int, below: Counter[Factor]
    ) -> str:
        sides = [self._side(top, above), self._side(bottom, below)]
        printed = (side.replace(self.times, "").replace(self.symbol, "x") for side in sides)
        if max(map(len, printed)) > LONGEST_STACKED:
            return super()._fraction(top, above, bottom, below)
        return rf"\dfrac{{{sides[0]}}}{{{sides[1]}}}"

    def _side(self, number: int, factors: Counter[Factor]) -> str:
        """Above or below a bar, where a lone factor needs no brackets."""
        text = self._product(number, self._written(factors))
        if number == 1 and list(factors.values()) == [1]:
            return text.removeprefix("(").removesuffix(")")
        return text

    def _power(self, base: str, power: int) -> str:
        return base if power == 1 else f"{base}^{{{power}}}"
