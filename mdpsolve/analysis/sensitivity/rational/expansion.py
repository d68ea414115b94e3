"""What the walk asks of its arithmetic. Places t run from 0 to 1 over a stretch of the range."""

from fractions import Fraction
from typing import NamedTuple, Protocol

from mdpsolve.arrays import Bools, Ints, Numbers


class Unsuited(Exception):
    """This arithmetic cannot do the job: it would take too long, or round too much."""


class SeveralClasses(Exception):
    """A policy has several closed classes, whose gains one set of relative values cannot hold."""


class Crossing(NamedTuple):
    just_past: Fraction
    blur: Fraction  # about how far before that the advantage is 0


class Expansion(Protocol):
    """One policy's advantages as polynomials around a centre: a row for each stage and pair."""

    @property
    def reach(self) -> Fraction:
        """How far from the centre they hold."""

    @property
    def is_sharp(self) -> bool:
        """Whether rounding is too small to hide a gain that matters."""

    def clear_gains(self, t: Fraction, caution: float = 1) -> Numbers:
        """Above 0 where the pair is better than the policy, by `caution` times the noise."""

    def first_gain(self, toward: Fraction) -> Crossing | None:
        """The first place from the centre at which some pair is better."""

    def tied(self, low: Fraction, high: Fraction) -> Bools:
        """The rows that are 0 all the way."""

    def near_miss(self, low: Fraction, high: Fraction) -> Fraction | None:
        """A place where a row rises so close to 0 that rounding hides whether it gets above."""

    def negated(self, row: int) -> "Expansion":
        """One row alone, with the other sign."""


class Arithmetic(Protocol):
    is_exact: bool

    @property
    def finest(self) -> Fraction:
        """Places closer together than this count as one."""

    def expand(self, stages: Ints, centre: Fraction, far: bool) -> Expansion:
        """For a policy that ends, or is discounted. `far` asks for a long reach."""

    def invalid_place(self) -> Fraction | None:
        """A place at which gamma or a chance is not between 0 and 1."""
