"""Draws that are written in terms of simpler ones: `quadrature` and `multinomial`."""

from fractions import Fraction
from functools import reduce

from mdpsolve import limits
from mdpsolve.errors import InputError
from mdpsolve.readers.expressions.trees import (
    Arithmetic,
    Call,
    Conditional,
    Entry,
    Expression,
    Listing,
    Name,
    Numeral,
    numeral,
)
from mdpsolve.readers.expressions.vectors import entry_name
from mdpsolve.readers.kinds.rules.syntax.formulas import Visible, Vocabulary

GAUSSIAN = ("normal", "lognormal")
# With one point or two, the points and their weights are fractions.
RATIONAL_POINTS = {1: [Fraction(0)], 2: [Fraction(-1), Fraction(1)]}


def quadrature(call: Expression, vocabulary: Vocabulary) -> tuple[list[Expression], Expression]:
    """Gauss-Hermite's points, each followed by its weight, and the sd that they are spread by."""
    match call.parts:
        case (Call(kind, (mean, sd)), size) if kind.lower() in GAUSSIAN:
            count = vocabulary.context.constant(vocabulary.expander.expanded(size))
        case _:
            forms = "quadrature(normal(mean, sd), n) or quadrature(lognormal(mu, sigma), n)"
            raise InputError(f"expected {forms}")
    if count is None or count.denominator != 1 or count < 1:
        raise InputError("the number of points must be a whole number that no variable changes")
    limits.require(int(count), limits.VECTOR_ENTRIES, "points")
    if points := RATIONAL_POINTS.get(int(count)):
        weights = [1 / count] * len(points)
    elif vocabulary.context.exact:
        raise InputError(f"the {count} points of this draw are not fractions", "leave out --exact")
    else:
        from numpy.polynomial.hermite_e import hermegauss

        roots, masses = hermegauss(int(count))
        points, weights = list(map(Fraction, roots)), list(map(Fraction, masses / masses.sum()))
    listed: list[Expression] = []
    for point, weight in zip(points, weights, strict=True):
        value = Arithmetic("+", (mean, Arithmetic("*", (sd, Numeral(point)))))
        listed += [value if kind.lower() == "normal" else Call("exp", (value,)), Numeral(weight)]
    return listed, sd


def chances_of(call: Expression, vocabulary: Vocabulary, visible: Visible) -> list[Expression]:
    """Those of `multinomial(n, chances)`, from a list that is written out or has a name."""
    if len(call.parts) != 2:
        raise InputError("expected multinomial(n, chances)", "write the chances as a list, in [ ]")
    if isinstance(call.parts[1], Listing):
        return list(call.parts[1].parts)
    row = vocabulary.prepared(call.parts[1], visible)
    level = vocabulary.checker(visible).row(row).levels[-1]
    assert isinstance(row, Name | Entry)
    if not level.is_list or len(level.key_of_entry) != len(level.keys) * (
        len(level.first_entry) - 1
    ):
        raise InputError("the chances must be a list, of the same length in every state")
    return [Entry(row.head, (*row.parts, numeral(each))) for each in range(len(level.keys))]


def trials_left(vector: str, trials: Expression, index: int) -> Expression:
    """A multinomial is drawn one entry after another, each from the trials that are left."""
    for earlier in range(index):
        trials = Arithmetic("-", (trials, Name(entry_name(vector, earlier))))
    return trials


def share_of_the_rest(chances: list[Expression]) -> Expression:
    """The chance of the first of these, given that a trial falls on one of them."""
    rest = reduce(lambda total, chance: Arithmetic("+", (total, chance)), chances)
    return Conditional("if", (rest, Arithmetic("/", (chances[0], rest)), numeral(0)))
