"""The numbers of a Markov decision process, which are all that a solver needs.

There is a row for each legal state-action pair. `first_pair` marks where each state's pairs begin,
and `first_outcome` where each pair's outcomes begin in the flat arrays of successor and
probability. A terminal state has no pairs. The successor `episode_end`, one past the last state,
ends the episode. Numbers are floats, or fractions in object arrays.

A large model may keep its transitions as a product of `Steps`. Reading those flat arrays then
multiplies the steps out, so code that needs only expected values asks `transitions` for them.

A *choice* is a deterministic policy: one pair for each state, with -1 at terminals.
"""

from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, Self, SupportsIndex, TypedDict, TypeVar, Unpack, cast

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import (
    EPSILON,
    Bools,
    Ints,
    Number,
    Numbers,
    filled,
    mask_of,
    offsets_of,
    owners,
    to_fractions,
)
from mdpsolve.errors import InputError, listing
from mdpsolve.model.names import Names
from mdpsolve.model.transitions.rows import Rows
from mdpsolve.model.transitions.steps import Steps

AnyProcess = TypeVar("AnyProcess", bound="Process")
Engine = Literal["auto", "numpy", "numba"]


class Parts(TypedDict, total=False):
    """The fields of a process, as keywords."""

    states: Names
    gamma: Fraction
    minimise: bool
    first_pair: Ints
    transitions: Rows | Steps
    reward: Numbers
    reward_magnitude: Numbers
    engine: Engine


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Process:
    states: Names
    gamma: Fraction
    minimise: bool = False  # whether the rewards are costs
    first_pair: Ints
    transitions: Rows | Steps
    reward: Numbers  # expected, for each pair
    reward_magnitude: Numbers  # expected |reward|, which sets the rounding error of `reward`
    engine: Engine = "auto"  # what runs the solvers' inner loops

    def __post_init__(self) -> None:
        assert len(self.first_pair) == len(self.states) + 1
        assert self.first_pair[-1] == self.transitions.row_count
        assert self.first_pair[-1] == len(self.reward) == len(self.reward_magnitude)

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        sizes = f"{self.state_count} states, {self.pair_count} pairs"
        return f"<{type(self).__name__}: {sizes}, gamma {float(self.gamma)}>"

    @cached_property
    def state_count(self) -> int:
        return len(self.first_pair) - 1

    @cached_property
    def pair_count(self) -> int:
        return len(self.reward)

    @cached_property
    def rows(self) -> Rows:
        return self.transitions.rows

    @property
    def first_outcome(self) -> Ints:
        return self.rows.first_outcome

    @property
    def successor(self) -> Ints:
        return self.rows.successor

    @property
    def probability(self) -> Numbers:
        return self.rows.probability

    @property
    def transition_count(self) -> int:
        return self.rows.size

    @property
    def size(self) -> int:
        """How many transitions are stored. A product of steps stands for many more."""
        return self.transitions.size

    @property
    def in_steps(self) -> bool:
        return isinstance(self.transitions, Steps)

    @property
    def episode_end(self) -> int:
        """The successor that ends an episode."""
        return self.state_count

    @cached_property
    def exact(self) -> bool:
        """Whether the numbers are fractions."""
        return self.reward.dtype.hasobject

    @cached_property
    def discount(self) -> Number:
        """gamma, in the process's own kind of number."""
        return Fraction(self.gamma) if self.exact else self.gamma.numerator / self.gamma.denominator

    @cached_property
    def undiscounted(self) -> bool:
        return self.gamma.numerator == self.gamma.denominator

    @cached_property
    def one_minus_gamma(self) -> Number:
        """Subtracted before rounding, so that it is accurate however close gamma is to 1."""
        top, bottom = self.gamma.numerator, self.gamma.denominator
        return Fraction(bottom - top, bottom) if self.exact else (bottom - top) / bottom

    @property
    def sign(self) -> int:
        """What turns the values into those of `maximising()`, and back."""
        return -1 if self.minimise else 1

    @cached_property
    def memo(self) -> dict[object, Any]:
        """What solvers have worked out from this process. It changes no result, only the time."""
        return {}

    @cached_property
    def pair_state(self) -> Ints:
        return owners(self.first_pair)

    @cached_property
    def terminal(self) -> Bools:
        terminal: Bools = self.first_pair[1:] == self.first_pair[:-1]
        return terminal

    @cached_property
    def has_no_choices(self) -> bool:
        if self.pair_count > self.state_count:
            return False
        return self.pair_count == self.state_count - np.count_nonzero(self.terminal)

    @cached_property
    def largest_reward(self) -> float:
        """The largest expected |reward| of a pair."""
        return float(np.maximum.reduce(self.reward_magnitude, initial=0))

    @cached_property
    def reward_scale(self) -> float:
        """The largest |reward|, capped at 1."""
        return min(1.0, self.largest_reward)

    def number(self, value: Number) -> Number:
        return Fraction(value) if self.exact else float(value)

    def zeros(self) -> Numbers:
        return filled(self.state_count, 0, True) if self.exact else np.zeros(self.state_count)

    def first_choice(self) -> Ints:
        """Each state's first pair."""
        return np.where(self.terminal, -1, self.first_pair[:-1]).astype(np.int64)

    def pairs(self, state: SupportsIndex) -> range:
        return range(*self.first_pair[int(state) : int(state) + 2])

    def outcomes(self, pair: SupportsIndex) -> range:
        return range(*self.first_outcome[int(pair) : int(pair) + 2])

    def name_states(self, chosen: Bools, most: int = 8) -> str:
        states = np.flatnonzero(chosen)
        return listing([self.states[state] for state in states[:most]], most, len(states))

    def parts(self) -> Parts:
        return cast(Parts, {name: getattr(self, name) for name in Parts.__annotations__})

    def rebuilt(self, kind: type[AnyProcess], **changes: Unpack[Parts]) -> AnyProcess:
        """A bare process or chain with these parts changed. They must fit the rest."""
        return kind(**(self.parts() | changes))

    def paying(self, reward: Numbers) -> "Process":
        """The same dynamics with another reward for each pair."""
        return self.rebuilt(Process, reward=reward, reward_magnitude=np.abs(reward))

    def written_out(self) -> "Process":
        """With a row for each pair in place of any steps."""
        return self._written_out if self.in_steps else self

    @cached_property
    def _written_out(self) -> "Process":
        return self.rebuilt(Process, transitions=self.rows)

    def maximising(self) -> "Process":
        """The same problem with costs turned into rewards."""
        return self._negated if self.minimise else self

    @cached_property
    def _negated(self) -> "Process":
        return self.rebuilt(Process, minimise=False, reward=-self.reward)

    def only(self, pairs: Ints) -> "Process":
        """The same states with only these pairs, which rise. A state left with none is terminal."""
        return self.rebuilt(Process, **self._rows(pairs))

    def following(self, choice: Ints) -> "MarkovChain":
        return self.rebuilt(MarkovChain, **self._rows(choice[choice >= 0]))

    def _rows(self, pairs: Ints) -> Parts:
        return Parts(
            first_pair=self._first_of(pairs),
            transitions=self.transitions.only(pairs),
            reward=self.reward[pairs],
            reward_magnitude=self.reward_magnitude[pairs],
        )

    def _first_of(self, pairs: Ints) -> Ints:
        """Where each state's pairs begin among these."""
        if self.pair_count < 16 * self.state_count:  # counting is then faster than searching
            return offsets_of(mask_of(pairs, self.pair_count)).take(self.first_pair)
        return np.searchsorted(pairs, self.first_pair).astype(np.int32)

    def as_fractions(self) -> Self:
        """The same, with each float read as the fraction that it most likely stands for."""
        if self.exact:
            return self
        what = "transitions in exact arithmetic"
        limits.require(self.size, limits.EXACT_TRANSITIONS, what)
        limits.require(self.transition_count, limits.EXACT_TRANSITIONS, what)
        return self._converted(exact=True)

    def as_nearest_fractions(self) -> "Process":
        """Also where there is no exact form, as with a Poisson draw: each float is a fraction."""
        try:
            return self.as_fractions()
        except InputError:
            return self.rebuilt(Process).as_fractions()

    def as_floats(self) -> Self:
        return self._converted(exact=False) if self.exact else self

    def _converted(self, exact: bool) -> Self:
        return self.rebuilt(type(self), **self._converted_parts(exact))

    def _converted_parts(self, exact: bool) -> Parts:
        probability = normalised(converted(self.probability, exact), self.first_outcome)
        return Parts(
            transitions=self.rows.with_chances(probability),
            reward=converted(self.reward, exact),
            reward_magnitude=converted(self.reward_magnitude, exact),
        )


class MarkovChain(Process):
    """A process with nothing to choose: each state has one row, or none if it is a terminal."""

    def paying(self, reward: Numbers) -> "MarkovChain":
        return self.rebuilt(MarkovChain, reward=reward, reward_magnitude=np.abs(reward))

    def only(self, pairs: Ints) -> "MarkovChain":
        return self.rebuilt(MarkovChain, **self._rows(pairs))

    def by_state(self, by_row: Numbers) -> Numbers:
        """A number for each row, such as its reward, as one for each state; 0 at terminals."""
        values = self.zeros()
        values[~self.terminal] = by_row
        return values


def converted(values: Numbers, exact: bool) -> Numbers:
    return to_fractions(values) if exact else values.astype(float)


def expected_rewards(
    probability: Numbers, outcome_reward: Numbers, first_outcome: Ints
) -> tuple[Numbers, Numbers]:
    """Each pair's expected reward and expected |reward|. Outcomes lie along the last axis."""
    terms = probability * outcome_reward
    reward = np.add.reduceat(terms, first_outcome[:-1], axis=-1)
    magnitude = np.add.reduceat(np.abs(terms, out=terms), first_outcome[:-1], axis=-1)
    if reward.dtype != object:
        # In floats 0.1*3 - 0.3 would make a free loop look like one that pays.
        reward[np.abs(reward) <= 2 * EPSILON * magnitude] = 0
    return reward, magnitude


def normalised(probability: Numbers, first_outcome: Ints) -> Numbers:
    """Each row rescaled to sum to 1."""
    totals = np.add.reduceat(probability, first_outcome[:-1])
    # Rescaling a sum that misses 1 by rounding alone would turn 0.7 into 0.7000000000000001.
    off = np.abs(totals - 1) > (0 if probability.dtype == object else 4 * EPSILON)
    if off.any():
        probability = probability / np.repeat(np.where(off, totals, 1), np.diff(first_outcome))
    return probability
