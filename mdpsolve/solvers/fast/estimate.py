"""What a fast method hands to the certificate."""

from typing import NamedTuple

from mdpsolve.arrays import Numbers
from mdpsolve.solvers.bellman import Ranking


class Estimate(NamedTuple):
    values: Numbers
    ranking: Ranking | None  # their backup, if the method had to work it out anyway
    rounds: int
    at_rounding: bool  # whether floats can bring the values no closer
