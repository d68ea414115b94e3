"""Parse numbers and expressions into trees. Nothing is ever run as Python."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import Literal, cast, get_args

from mdpsolve import limits
from mdpsolve.errors import InputError, TooLarge, quote
from mdpsolve.readers.expressions.trees import (
    Arithmetic,
    Call,
    Comparison,
    Conditional,
    Entry,
    Expression,
    Label,
    Listing,
    Logic,
    Loop,
    Membership,
    Name,
    Numeral,
    Operator,
    Test,
    Unary,
    numeral,
)
from mdpsolve.readers.syntax.numbers import (
    UNSIGNED,
    UNSIGNED_WITH_POINT,
    has_two_numbers_side_by_side,
    mixes_commas,
    with_point,
)

TYPOGRAPHY = str.maketrans(
    {"−": "-", "–": "-", "—": "-", "‐": "-", "×": "*", "·": "*", "÷": "/", "≤": "<=", "≥": ">="}
    | dict(zip("０１２３４５６７８９．－＋", "0123456789.-+", strict=True))
    | {"≠": "!=", "‘": "'", "’": "'"}
)
OTHER_TOKENS = r"""|[^\W\d]\w*|'[^']*'|"[^"]*"|\*\*|//|[<>=!]=|\S"""
RANGE_TOKENS = r"[0-9]+(?=\.\.)|\.\.|"  # so that 0..3 is not 0. and .3
TOKEN = re.compile(RANGE_TOKENS + UNSIGNED + OTHER_TOKENS)
# Between a function's brackets a comma separates arguments.
TOKEN_IN_CALL = re.compile(RANGE_TOKENS + UNSIGNED_WITH_POINT + OTHER_TOKENS)
NAME = re.compile(r"[^\W\d]\w*")

KEYWORDS = ("and", "or", "not", "if", "else")
COMPARISONS = get_args(Test)
STRENGTH = {"if": 1, "or": 2, "and": 3, "+": 6, "-": 6, "*": 7, "/": 7, "//": 7, "%": 7, "**": 9}
# `in` is an operator only after an operand, so a variable may still have that name.
STRENGTH |= dict.fromkeys((*COMPARISONS, "in", "not"), 5)
NOT_STRENGTH, SIGN_STRENGTH = 4, 8
REPAIRS = {
    "^": "write ** for a power",
    "=": "write == to compare",
    "&": "write `and`",
    "|": "write `or`",
}


def literal(text: str) -> Fraction:
    """One unsigned number, with a point or a decimal comma."""
    exponent = text.lower().partition("e")[2]
    if abs(int(exponent or 0)) > 10 * limits.DECIMAL_EXPONENT:
        raise out_of_range()
    return Fraction(with_point(text))


def out_of_range() -> TooLarge:
    size = limits.DECIMAL_EXPONENT
    return TooLarge(
        f"this number is past the limit: its size must be 0, or from 5e-324 to 1e{size}"
    )


@lru_cache(maxsize=4096)
def parse(text: str) -> Expression:
    limits.require(len(text), limits.EXPRESSION_CHARACTERS, "characters in an expression")
    if re.fullmatch(r"\s*[-+−]?\.?(inf|infinity|nan|∞)\s*", text, re.IGNORECASE):
        raise InputError(
            f"{quote(text)} is not a finite number",
            "to forbid an action, leave it out of that state",
        )
    parser = _Parser(text.translate(TYPOGRAPHY))
    tree = parser.expression(0)
    if parser.token:
        raise parser.unexpected()
    limits.require(tree.depth(), limits.OPERATIONS_IN_A_ROW, "operations in a row")
    return tree


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.offset, self.token = text, 0, ""
        self.calls = self.nesting = 0
        self.advance()

    def advance(self) -> str:
        taken = self.token
        match = (TOKEN_IN_CALL if self.calls else TOKEN).search(self.text, self.offset)
        self.token, self.offset = (match[0], match.end()) if match else ("", len(self.text))
        return taken

    def unexpected(self) -> InputError:
        problem = f"{quote(self.token)} is out of place" if self.token else "it ends too soon"
        advice = REPAIRS.get(
            self.token, "write a number such as 0.8, 4/5 or 80%, or arithmetic such as (1 - p)/2"
        )
        return InputError(f"{quote(self.text)} is not a number or an expression: {problem}", advice)

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.unexpected()
        self.advance()

    def expression(self, stronger_than: int) -> Expression:
        self.nesting += 1
        limits.require(self.nesting, limits.NESTING, "levels in an expression")
        left = self.operand()
        while (strength := STRENGTH.get(self.token, 0)) > stronger_than:
            if self.token in COMPARISONS:
                operators, operands = [], [left]
                while self.token in COMPARISONS:
                    operators.append(cast(Test, self.advance()))
                    operands.append(self.expression(strength))
                left = Comparison(tuple(operators), tuple(operands))
            elif self.token == "in":
                self.advance()
                left = self.membership(left)
            elif self.token == "not":
                self.advance()
                self.expect("in")
                left = Unary("not", (self.membership(left),))
            elif self.token == "if":
                self.advance()
                condition = self.expression(strength)
                self.expect("else")
                left = Conditional("if", (condition, left, self.expression(0)))
            elif self.token in ("and", "or"):
                word = cast(Literal["and", "or"], self.advance())
                left = Logic(word, (left, self.expression(strength)))
            else:
                operator = cast(Operator, self.advance())
                if operator == "**":  # powers group from the right
                    strength -= 1
                left = Arithmetic(operator, (left, self.expression(strength)))
        self.nesting -= 1
        return left

    def looped(self, term: Expression) -> Expression:
        """The term with any `for` that follows it. The first `for` is the outermost."""
        if self.token != "for":
            return term
        self.advance()
        if not NAME.fullmatch(self.token) or self.token in KEYWORDS:
            raise self.unexpected()
        name, condition = self.advance(), cast(Expression, numeral(1))
        self.expect("in")
        low = self.expression(STRENGTH["in"])
        if self.token != "..":
            raise InputError(
                f"in {quote(self.text)}, `for` needs a range", f"write for {name} in 0..5"
            )
        self.advance()
        high = self.expression(STRENGTH["in"])
        if self.token == "if":
            self.advance()
            condition = self.expression(STRENGTH["if"])
        return Loop(name, (self.looped(term), low, high, condition))

    def membership(self, item: Expression) -> Expression:
        if self.token == "(":
            return Membership("in", (item, Listing("list", self.arguments(")"))))
        return Membership("in", (item, self.expression(STRENGTH["in"])))

    def operand(self) -> Expression:
        token = self.token
        if token == "not":
            self.advance()
            return Unary("not", (self.expression(NOT_STRENGTH),))
        if token in ("-", "+"):
            self.advance()
            operand = self.expression(SIGN_STRENGTH)
            return operand if token == "+" else Unary("-", (operand,))
        if token == "(":
            self.advance()
            inner = self.expression(0)
            self.expect(")")
            return inner
        if token == "[":
            return Listing("list", self.arguments("]"))
        if re.fullmatch(UNSIGNED, token):
            return self.number()
        if len(token) > 1 and token[0] in "'\"":
            return Label(self.advance()[1:-1])
        if not NAME.fullmatch(token) or token in KEYWORDS:
            raise self.unexpected()
        return self.named()

    def named(self) -> Expression:
        """A name, a call, or an entry such as `pay[i]` or `car.price[age]`."""
        name = self.advance()
        if self.token == "(":
            return Call(name, self.arguments(")", name))
        if self.token == "." and NAME.match(self.text, self.offset):
            name += self.advance() + self.advance()
        keys: list[Expression] = []
        while self.token == "[":
            keys += self.arguments("]")
        return Entry(name, tuple(keys)) if keys else Name(name)

    def number(self) -> Expression:
        value = literal(self.advance())
        # % is a percent sign unless an operand follows, as in 7 % 3.
        following = TOKEN.search(self.text, self.offset)
        after = following[0] if following else ""
        if self.token == "%" and (after in KEYWORDS or not re.match(r"[\w(.]", after)):
            self.advance()
            value /= 100
        return Numeral(value)

    def arguments(self, closing: str, function: str = "") -> tuple[Expression, ...]:
        start = self.offset
        arguments: list[Expression] = []
        self.calls += 1
        while not arguments or self.token == ",":
            self.advance()
            arguments.append(self.looped(self.expression(0)))
        self.calls -= 1
        inside = self.text[start : self.offset]
        has_idle_number = function in ("min", "max") and has_two_numbers_side_by_side(inside)
        if len(arguments) > 2 and (has_idle_number or mixes_commas(inside)):
            raise InputError(
                f"in {quote(self.text)}, a comma between digits could be a decimal comma",
                "in a function's arguments or a list, write decimals with a point, and a space "
                "after each comma",
            )
        self.expect(closing)
        return tuple(arguments)
