"""A question is a list of blanks, each with its true value."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import numpy as np

from mdpsolve import limits
from mdpsolve.analysis.marking.comparing import Key, Strictness, best_pairs_of, expected_number
from mdpsolve.analysis.marking.diagnosis import Diagnosis, Mistake
from mdpsolve.arrays import Number
from mdpsolve.errors import InputError, Place, blame, keyword, listing, quote
from mdpsolve.model.model import Model
from mdpsolve.readers.expressions.context import number
from mdpsolve.readers.student.answers.blanks import Answer, Blank, Entry, Kind
from mdpsolve.readers.student.answers.vocabulary import Vocabulary
from mdpsolve.readers.student.order import read_states

ASKABLE = {
    "values": Kind.VALUE,
    "q": Kind.Q,
    "actions": Kind.ACTION,
    "probabilities": Kind.PROBABILITY,
    "rewards": Kind.REWARD,
}
# The table that each answer belongs to: an iteration, a round or an episode. None is the last.
Numbering: TypeAlias = list[tuple[int | None, Entry]]


@dataclass(eq=False)
class MarkedTable:
    number: int | None
    name: str  # such as U_2, or "the solution"
    key: Key
    answers: dict[Blank, Answer]
    wrong: list[Blank]
    diagnoses: list[Diagnosis] = field(default_factory=list)


class Question(ABC):
    """Besides the table that is asked for, a student may show those that lead to it."""

    model: Model
    last: int | None = None  # the number of the table that is asked for
    notes: Sequence[str] = ()
    is_learning = False
    usual_kinds: Sequence[Kind] = (Kind.VALUE,)

    def __init__(
        self,
        ask: str | Iterable[str] | None = None,
        states: str | Iterable[str] | None = None,
        tolerance: Number | str | None = None,
    ) -> None:
        self.ask = None if ask is None else self._read_kinds(ask)
        self.states = None
        if states is not None:
            with blame(Place(keyword("states"))):
                listed = states if isinstance(states, str) else ";".join(map(str, states))
                self.states = sorted(read_states(listed, self.model))
        within = number(tolerance) if isinstance(tolerance, str) else tolerance
        if within is not None and within < 0:
            raise InputError(f"{keyword('tolerance')} cannot be below 0")
        self.strictness = Strictness(within)
        self._mistakes: dict[Key, list[Mistake]] = {}  # a class shares the work of solving them

    @abstractmethod
    def key_of(self, number: int | None, before: MarkedTable | None = None) -> Key:
        """The true table. `before` is the student's table before it."""

    @abstractmethod
    def name_of(self, number: int | None) -> str: ...

    @abstractmethod
    def numberings(self, entries: list[Entry]) -> Iterator[Numbering]:
        """The ways in which the student may have counted the tables, the likeliest first."""

    @abstractmethod
    def find_mistakes(self, table: MarkedTable) -> Iterable[Mistake]: ...

    @abstractmethod
    def explain(self, table: MarkedTable, before: MarkedTable | None) -> None:
        """Fill in the table's diagnoses."""

    @abstractmethod
    def last_counts(self, kind: Kind) -> bool:
        """Whether a blank of this kind may be given as old and new."""

    def label_of(self, number: int | None) -> int | None:
        """A table's number as a student counts."""
        return number

    def require_few_blanks(self) -> None:
        """For a question whose blanks are all written out."""
        advice = f"ask for a few with {keyword('states')}"
        limits.require(len(self.blanks), limits.BLANKS, "blanks in one question", advice)

    def kinds_in(self, number: int | None) -> list[Kind]:
        return [Kind.VALUE] if self.model.is_chain else [Kind.VALUE, Kind.Q, Kind.ACTION]

    def settles(self, table: MarkedTable, blank: Blank, last: int | None) -> bool:
        """Whether an answer in this table fills the blank of the last one."""
        return table.number == last

    def goes_without_saying(self, blank: Blank) -> bool:
        """Whether free text may leave the blank out, unless it is asked for."""
        return False

    def mistakes(self, table: MarkedTable) -> list[Mistake]:
        if table.key not in self._mistakes:
            self._mistakes[table.key] = list(self.find_mistakes(table))
        return self._mistakes[table.key]

    @cached_property
    def key(self) -> Key:
        return self.key_of(self.last)

    @cached_property
    def words(self) -> Vocabulary:
        return Vocabulary(self.model)

    @cached_property
    def asked_states(self) -> list[int]:
        """A grid's terminal cells are not asked for, even where they have an exit."""
        terminal = self.model.grid.terminal if self.model.grid else self.model.terminal
        return np.flatnonzero(~terminal).tolist() if self.states is None else self.states

    @cached_property
    def blanks(self) -> list[Blank]:
        """Those of a form."""
        return self.blanks_of(self.ask or [Kind.VALUE])

    def blanks_of(self, kinds: Iterable[Kind], states: Sequence[int] = ()) -> list[Blank]:
        states = states or self.asked_states
        return [blank for kind in kinds for s in states for blank in self._blanks_in(s, kind)]

    def _blanks_in(self, state: int, kind: Kind) -> Iterator[Blank]:
        model = self.model
        if kind is Kind.VALUE or (kind is Kind.ACTION and not model.terminal[state]):
            yield Blank(kind, state)
        for pair in model.pairs(state) if kind not in (Kind.VALUE, Kind.ACTION) else ():
            reached = [None] if kind is Kind.Q else model.successor[model.outcomes(pair)].tolist()
            yield from (Blank(kind, state, int(model.action[pair]), each) for each in reached)

    def answers(self) -> dict[str, float | Fraction | list[str]]:
        """The true value of each blank, by its name. For an action, all that tie for the best."""
        return {
            blank.name(self.model): expected_number(self.key, blank)
            if blank.kind is not Kind.ACTION
            else list(map(self.model.action_name, best_pairs_of(self.key, blank.state)))
            for blank in self.blanks
        }

    def _read_kinds(self, ask: str | Iterable[str]) -> list[Kind]:
        names = re.findall(r"[^\s,;]+", ask if isinstance(ask, str) else " ".join(ask))
        known = [name for name, kind in ASKABLE.items() if kind in self.kinds_in(self.last)]
        for name in names or [""]:
            if name.lower() not in known:
                cause = f"{keyword('ask')} cannot take {quote(name)} for this question"
                raise InputError(cause, f"choose from {listing(known)}")
        return list(dict.fromkeys(ASKABLE[name.lower()] for name in names))
