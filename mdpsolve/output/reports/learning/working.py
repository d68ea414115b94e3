"""The arithmetic of learning, as one would write it on paper."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mdpsolve.analysis.learning.estimation import Estimated
from mdpsolve.analysis.learning.learner import Method
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.arrays import Number, owners
from mdpsolve.output.document import Block, Paragraph, Sum, Sums
from mdpsolve.output.numerals import Numerals
from mdpsolve.output.reports.arithmetic import (
    MOST_TERMS,
    factor,
    plus,
    q_label,
    signed,
    value_label,
)


class UpdateRow(NamedTuple):
    episode: int
    state: int
    pair: int
    reward: Number
    next_state: int
    later: Number
    target: Number
    old: Number
    new: Number


class TransitionRow(NamedTuple):
    pair: int
    next_state: int
    times: int
    tries: int
    probability: Number
    reward: Number


def update_rows(learnt: Learnt) -> Iterator[UpdateRow]:
    first_pair, gamma = learnt.watched.first_pair.tolist(), learnt.watched.discount
    for number, updates in enumerate(learnt.updates, 1):
        for (state, action, reward, next_state, _), later, old, new in updates:
            pair, target = first_pair[state] + action, reward + gamma * later
            yield UpdateRow(number, state, pair, reward, next_state, later, target, old, new)


def transition_rows(estimated: Estimated) -> Iterator[TransitionRow]:
    model, times = estimated
    pairs = owners(model.first_outcome)
    tries = np.add.reduceat(times, model.first_outcome[:-1])[pairs]
    columns = (pairs, model.successor, times, tries, model.probability, model.rewards_by_outcome())
    return map(TransitionRow, *(column.tolist() for column in columns))


class Working:
    def __init__(self, learnt: Learnt, digits: int) -> None:
        self.settings, self.model = learnt.settings, learnt.watched
        self.numerals = Numerals(digits, self.model.exact)

    def rule(self) -> str:
        """The update in symbols."""
        method, letter = self.settings.method, self.model.notation
        best = "min" if self.model.minimise else "max"
        estimate = "Q(s,a)" if method.learns_q else f"{letter}(s)"
        target = {
            Method.TD: f"r + gamma·{letter}(s')",
            Method.SARSA: "r + gamma·Q(s',a')",
            Method.Q_LEARNING: f"r + gamma·{best} Q(s',a')",
        }.get(method, "G")
        if method is Method.MODEL:
            return "P(s'|s,a) is the share of the tries of a in s that led to s'."
        if self.settings.alpha is not None:
            rule = f"Each update is {estimate} ← {estimate} + alpha·({target} − {estimate})"
        elif method is Method.MONTE_CARLO:
            rule = f"{estimate} is the mean of G"
        else:
            rule = f"At the fixed point, {estimate} is the mean of its targets {target}"
        if method is Method.MONTE_CARLO:
            rule += ", where the return G is r + gamma·(the next step's G)"
        return rule + "."

    def label(self, row: UpdateRow) -> str:
        if self.settings.method.learns_q:
            return q_label(self.model, row.pair)
        return value_label(self.model, row.state)

    def _target(self, row: UpdateRow) -> str:
        given, later = self.numerals.given, self.numerals.short(row.later)
        if self.model.gamma == 1:
            return f"{signed(given(row.reward))} {plus(later)}"
        return f"{signed(given(row.reward))} + {given(self.model.gamma)}·{factor(later)}"

    def _result(self, value: Number) -> str:
        return f"= {signed(self.numerals.short(value))}"

    def _update(self, row: UpdateRow) -> Sum:
        if self.settings.alpha is None:
            name = "G" if self.settings.method is Method.MONTE_CARLO else "target"
            label = name + self.label(row)[1:]
            return Sum(label, [f"= {self._target(row)}", self._result(row.target)])
        old, alpha = self.numerals.short(row.old), self.numerals.given(self.settings.alpha)
        step = f"+ {alpha}·({self._target(row)} − {factor(old)})"
        return Sum(self.label(row), ["←", signed(old), step, self._result(row.new)])

    def episodes(self, rows: Iterable[UpdateRow]) -> list[Sums]:
        return [
            Sums(f"Episode {number}", list(map(self._update, own)))
            for number, own in groupby(rows, lambda row: row.episode)
        ]

    def means(self, rows: Iterable[UpdateRow], most: int | None) -> list[Block]:
        """Where there is no alpha: each estimate as the mean of its targets."""
        if self.settings.alpha is not None:
            return []
        grouped: dict[int, list[UpdateRow]] = {}
        for row in rows:
            estimate = row.pair if self.settings.method.learns_q else row.state
            grouped.setdefault(estimate, []).append(row)
        sums = [self._mean(grouped[estimate]) for estimate in sorted(grouped)[:most]]
        blocks: list[Block] = [Sums("Means", sums)] if sums else []
        if len(sums) < len(grouped):
            blocks.append(Paragraph(f"… and {len(grouped) - len(sums):,} more.", "aside"))
        return blocks

    def _mean(self, rows: list[UpdateRow]) -> Sum:
        label, result = self.label(rows[0]), self._result(rows[-1].new)
        if len(rows) == 1:
            return Sum(label, [result])
        first, *others = (self.numerals.short(row.target) for row in rows[:MOST_TERMS])
        terms = [f"= ({signed(first)}", *map(plus, others)]
        if len(rows) > MOST_TERMS:
            terms.append(f"+ … {len(rows) - MOST_TERMS:,} more")
        terms[-1] += f")/{len(rows)}"
        return Sum(label, [*terms, result])
