"""The types that the engines share."""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple, TypeVar

import numpy as np

from mdpsolve.arrays import EPSILON, Ints, Numbers
from mdpsolve.model.process import Process

Derived = TypeVar("Derived")

NONE_SHARED = np.zeros(0, dtype=np.int32)


class Rows(NamedTuple):
    row_of_pair: Ints  # empty where each pair has a row of its own
    first_outcome: Ints
    successor: Ints
    probability: Numbers

    @property
    def shared(self) -> bool:
        return len(self.row_of_pair) > 0


class Links(NamedTuple):
    """Lists of states or pairs, end to end."""

    offsets: Ints
    items: Ints


class Standings(NamedTuple):
    """The arrays that an engine fills in when it ranks each state's pairs."""

    best: Numbers  # with a last 0, so that it can take the place of the values
    choice: Ints
    lead: Numbers

    @classmethod
    def blank(cls, count: int) -> "Standings":
        choice = np.empty(count, np.int64)
        choice.fill(-1)
        return cls(np.zeros(count + 1), choice, np.zeros(count))


class Summary(NamedTuple):
    """What a ranking found, over the states that act."""

    moved: int  # how many took another pair, for more than a negligible gain
    least_change: float
    greatest_change: float
    largest: float  # of the new values, in size
    smallest: float  # likewise, of those that are not 0
    least_lead: float

    @property
    def residual(self) -> float:
        return max(self.greatest_change, -self.least_change, 0.0)


class Ranking(NamedTuple):
    """One backup, with what it shows about each state's actions."""

    best: Numbers  # the largest Q
    choice: Ints  # the first pair that has it
    lead: Numbers  # at least how far ahead that one is of every other, or all but its copies
    summary: Summary


class Shortcuts(NamedTuple):
    """What a ranking may take for granted."""

    negligible: float = 0.0  # a gain that does not count as a move
    drift: float = np.inf  # how much each lead may have shrunk since it was measured
    doubt: float = 0.0  # a lead that is left with no more than this is measured again
    # In place, a state that moves counts on its gain in so many states: itself, and those to come.
    reach: int = 1


class Slacks(NamedTuple):
    """How far each Q may be off by rounding."""

    of_the_reward: float
    of_the_next_value: float


class Change(NamedTuple):
    """What a sweep under one choice would do to the values."""

    least: float
    greatest: float
    unrest: float  # the largest change, as a multiple of its state's own rounding

    @property
    def residual(self) -> float:
        return max(self.greatest, -self.least)


class Advantages(NamedTuple):
    value: Numbers  # Q(s,a) - U(s)
    rounding: Numbers  # how far floats may have put it from its true value


class Glance(NamedTuple):
    """What a sample of the pairs shows."""

    upward: bool  # whether more links lead up the numbering than down
    one_way: bool  # whether they all do the one or all the other
    steered: float  # the share of the pairs with one move that outweighs the others
    ending: float  # the share of the pairs that may end the episode
    alike: float  # the share of the states that lead to much the same place as the next state does

    @property
    def shuffled(self) -> bool:
        """Whether the numbering says nothing about which states are near each other."""
        return self.alike < 0.25


class SteadySteps(NamedTuple):
    """Every step costs, or every step pays, but for some others that may end the episode."""

    sign: int  # -1 where they cost
    least: float  # that such a step costs or pays
    least_ending: float  # the least chance that one of the others ends the episode
    exception: float  # the most that one of those goes against the sign, for each unit of chance


class Components(NamedTuple):
    """The strongly connected components, each after all those that it leads to."""

    order: Ints
    ends: Ints  # where each component ends in `order`
    height: Ints  # for each state, a number that falls with every step to another component
    looping: bool  # whether some state may lead straight back to itself
    numbered: bool = False  # whether the order is the numbering, or its reverse

    @property
    def acyclic(self) -> bool:
        return len(self.ends) == len(self.order) and not self.looping


class Layers(NamedTuple):
    """The states outward from where episodes end: terminals first, and last those cut off."""

    order: Ints
    ends: Ints  # where each layer ends in `order`
    cut_off: int  # how many states can reach no end
    targets: Links  # for each state, the others that it may lead to
    sources: Links  # and those that may lead to it


class Margin(NamedTuple):
    """A small amount, and a share of a value's size on top. By default it is rounding alone."""

    amount: float = 0.0
    share: float = 2 * EPSILON

    def of(self, values: Numbers) -> Numbers:
        return self.amount + self.share * np.abs(values)


class IllConditioned(Exception):
    """A chain that an approximate inverse cannot solve."""


def remembered(derive: Callable[[Process], Derived]) -> Callable[[Process], Derived]:
    """Work it out once for all the processes that have these very transitions."""

    @wraps(derive)
    def lookup(process: Process) -> Derived:
        memo = process.memo
        if derive not in memo:
            memo[derive] = derive(process)
        found: Derived = memo[derive]
        return found

    return lookup


def padded(values: Numbers) -> Numbers:
    """With a last 0, the value of the end of the episode."""
    longer = np.empty(len(values) + 1, dtype=values.dtype)
    longer[:-1], longer[-1] = values, 0
    return longer


def dynamics(process: Process) -> tuple[Ints, Ints, Ints, Numbers]:
    """The arrays that most kernels take."""
    return process.first_pair, process.first_outcome, process.successor, process.probability


def own_rows(process: Process) -> Rows:
    return Rows(NONE_SHARED, process.first_outcome, process.successor, process.probability)
