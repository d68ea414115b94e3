"""A question about learning from given episodes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mdpsolve.analysis.learning.given import Given
from mdpsolve.analysis.learning.learner import Method
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.analysis.marking.comparing import Key, expected_number
from mdpsolve.analysis.marking.diagnosis import Evidence, Mistake, diagnose
from mdpsolve.analysis.marking.learning_mistakes import key_from, learnt_from, mistakes
from mdpsolve.analysis.marking.question import MarkedTable, Numbering, Question
from mdpsolve.errors import InputError, counted
from mdpsolve.readers.student.answers.blanks import Blank, Entry, Kind


class Learning(Question):
    """A table's number is the number of steps that it has learnt from."""

    is_learning = True

    def __init__(self, learnt: Learnt, **asked: Any) -> None:
        if not isinstance(learnt, Learnt) or learnt.given is None:
            raise InputError("only a model, or what was learnt from given episodes, can be marked")
        self.learnt, self.given, self.settings = learnt, learnt.given, learnt.settings
        # An estimated model has no layout of its own.
        self.model, self.notes = replace(learnt.model, layout=learnt.watched.layout), learnt.notes
        self._ends: list[int] = np.cumsum([0, *map(len, self.given.episodes)]).tolist()
        self._keys: dict[int | None, Key] = {None: key_from(learnt.estimates)}
        super().__init__(**asked)

    def _part(self, steps: int | None) -> Given:
        if steps is None:
            return self.given
        starts = zip(self.given.episodes, self._ends, strict=False)
        return self.given._replace(episodes=[e[: steps - at] for e, at in starts if at < steps])

    def key_of(self, number: int | None, before: MarkedTable | None = None) -> Key:
        if number is not None and (number > self._ends[-1] or self.settings.method is Method.MODEL):
            episodes = counted(self.learnt.episodes, "episode")
            raise InputError(f"there is no table with this number in learning from {episodes}")
        if number not in self._keys:
            self._keys[number] = key_from(learnt_from(self._part(number), self.settings))
        return self._keys[number]

    def name_of(self, number: int | None) -> str:
        if number is None:
            return self.settings.title
        if number in self._ends:
            return f"the table after episode {self._ends.index(number)}"
        return f"the table after step {number}"

    def label_of(self, number: int | None) -> int | None:
        return self._ends.index(number) if number in self._ends else number

    def kinds_in(self, number: int | None) -> list[Kind]:
        method = self.settings.method
        kinds = [Kind.VALUE] if method.evaluates else super().kinds_in(number)
        return [*kinds, Kind.PROBABILITY, Kind.REWARD] if method is Method.MODEL else kinds

    def last_counts(self, kind: Kind) -> bool:
        return not self.settings.only_counts

    def numberings(self, entries: list[Entry]) -> Iterator[Numbering]:
        """Tables are numbered by episodes, or else by steps."""
        total, settings = self._ends[-1], self.settings
        ways = [dict(enumerate(self._ends))]
        if settings.alpha is not None and settings.method is not Method.MONTE_CARLO:
            ways.append({steps: steps for steps in range(total + 1)})
        for way in ways:
            numbers = (each.table and each.table.number for each in entries)
            steps = [total if number is None else way.get(number, total + 1) for number in numbers]
            yield [(None if n == total else n, e) for n, e in zip(steps, entries, strict=True)]

    def settles(self, table: MarkedTable, blank: Blank, last: int | None) -> bool:
        """An estimate need not be copied out again if it does not change."""
        if table.number is None or blank.kind is Kind.ACTION:
            return table.number is None
        return bool(expected_number(table.key, blank) == expected_number(self.key, blank))

    def goes_without_saying(self, blank: Blank) -> bool:
        """No episode changes it."""
        if blank.kind is not Kind.Q or blank.action is None:
            return not self.learnt.visited[blank.state]
        return not self.learnt.tried[self.given.model.find_pair(blank.state, blank.action)]

    @cached_property
    def asked_states(self) -> list[int]:
        """A form on a large problem asks only for the states that the episodes act in."""
        return self.states or np.flatnonzero(self.learnt.visited).tolist()

    def find_mistakes(self, table: MarkedTable) -> Iterable[Mistake]:
        return filter(None, mistakes(self._part(table.number), self.settings))

    def explain(self, table: MarkedTable, before: MarkedTable | None) -> None:
        if table.wrong:
            evidence = Evidence(table.answers, table.wrong, self.strictness)
            table.diagnoses = diagnose(table.key, evidence, self.mistakes(table))
