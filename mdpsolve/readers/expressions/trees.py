"""An expression as a tree, with a class for each kind of node. Walkers `match` on those."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Generic, Literal, Self, TypeAlias, TypeVar, cast

Operator: TypeAlias = Literal["+", "-", "*", "/", "//", "%", "**"]
Test: TypeAlias = Literal["<", "<=", ">", ">=", "==", "!="]

NoParts: TypeAlias = tuple[()]
OnePart: TypeAlias = "tuple[Expression]"
TwoParts: TypeAlias = "tuple[Expression, Expression]"
AnyParts: TypeAlias = "tuple[Expression, ...]"

Head = TypeVar("Head")
Parts = TypeVar("Parts", bound=AnyParts)


@dataclass(frozen=True)
class Tree(Generic[Head, Parts]):
    head: Head
    parts: Parts = cast(Any, ())  # noqa: RUF009

    # What is known of its value before any variable has one. `analysed` fills these in.
    is_whole: bool = field(default=False, compare=False, kw_only=True)
    cannot_fail: bool = field(default=False, compare=False, kw_only=True)  # in any row
    constant: Fraction | None = field(default=None, compare=False, kw_only=True)
    # For messages, the round of a loop that it was written out for, such as "i = 0, j = 2".
    round: str = field(default="", compare=False, kw_only=True)

    def walk(self) -> Iterator["Expression"]:
        """The expression, and all that are inside it."""
        waiting = [cast("Expression", self)]
        while waiting:
            tree = waiting.pop()
            yield tree
            waiting += tree.parts

    def names(self) -> set[str]:
        """Of parameters, variables and tables."""
        return {each.head for each in self.walk() if isinstance(each, Name | Entry)}

    def depth(self) -> int:
        depth, level = 0, list(self.parts)
        while level:
            depth, level = depth + 1, [part for each in level for part in each.parts]
        return depth

    def with_each_part(self, changed: Callable[["Expression"], "Expression"]) -> Self:
        return replace(self, parts=cast(Parts, tuple(map(changed, self.parts))))


class Numeral(Tree[Fraction, NoParts]):
    """0.8, or 80%."""


class Label(Tree[str, NoParts]):
    """'fast', which is a value of a variable, and not a number."""


class Name(Tree[str, NoParts]):
    """Of a parameter, a variable or a whole table."""


class Entry(Tree[str, AnyParts]):
    """pay[i][j]: a table's name, and the keys."""


class Call(Tree[str, AnyParts]):
    """min(a, b): a function's name, and the arguments."""


class Unary(Tree[Literal["-", "not"], OnePart]):
    """-a, or not a."""


class Arithmetic(Tree[Operator, TwoParts]):
    """a + b."""


class Logic(Tree[Literal["and", "or"], TwoParts]):
    """a and b. The second part is evaluated only where the first does not settle it."""


class Conditional(Tree[Literal["if"], "tuple[Expression, Expression, Expression]"]):
    """a if c else b. The condition is the first part."""


class Comparison(Tree[tuple[Test, ...], AnyParts]):
    """a < b <= c: the tests, and the parts that they stand between."""


class Membership(Tree[Literal["in"], TwoParts]):
    """a in [1, 2], or a in a table."""


class Listing(Tree[Literal["list"], AnyParts]):
    """[a, b]."""


class Loop(Tree[str, "tuple[Expression, Expression, Expression, Expression]"]):
    """term for j in low..high if condition. `vectors.py` writes every loop out."""


class Index(Tree[tuple[str, int], OnePart]):
    """An index, which must fit the vector that has this name and count of entries."""


Expression: TypeAlias = (
    Numeral
    | Label
    | Name
    | Entry
    | Call
    | Unary
    | Arithmetic
    | Logic
    | Conditional
    | Comparison
    | Membership
    | Listing
    | Loop
    | Index
)


def numeral(value: int) -> Numeral:
    return Numeral(Fraction(value))
