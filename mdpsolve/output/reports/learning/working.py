"""The arithmetic of learning, as one would write it on paper."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from mdpsolve.analysis.learning.learner import Method
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.arrays import Number
from mdpsolve.display.document import Block, Sum, Sums
from mdpsolve.display.view import View
from mdpsolve.output.reports.arithmetic import (
    MOST_TERMS,
    Arithmetic,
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


def update_rows(learnt: Learnt) -> Iterator[UpdateRow]:
    first_pair, gamma = learnt.watched.first_pair.tolist(), learnt.watched.discount
    for number, updates in enumerate(learnt.updates, 1):
        for (state, action, reward, next_state, _), later, old, new in updates:
            pair, target = first_pair[state] + action, reward + gamma * later
            yield UpdateRow(number, state, pair, reward, next_state, later, target, old, new)


class Working(Arithmetic):
    def __init__(self, learnt: Learnt, view: View) -> None:
        super().__init__(learnt.watched, view.digits)
        self.settings, self.view = learnt.settings, view

    def rule(self) -> str:
        """The update in symbols."""
        method, letter = self.settings.method, self.model.notation
        gamma, alpha = map(self.view.letter, ("gamma", "alpha"))
        best = "min" if self.model.minimise else "max"
        estimate = "Q(s,a)" if method.learns_q else f"{letter}(s)"
        target = {
            Method.TD: f"r + {gamma}·{letter}(s')",
            Method.SARSA: "r + {gamma}·Q(s',a')",
            Method.Q_LEARNING: f"r + {gamma}·{best} Q(s',a')",
        }.get(method, "G")
        if method is Method.MODEL:
            return "Each probability is the share of an action's tries that led to that next state."
        if self.settings.alpha is not None:
            rule = f"Each update is {estimate} ← {estimate} + {alpha}·({target} − {estimate})"
        elif method is Method.MONTE_CARLO:
            rule = f"{estimate} is the mean of G"
        else:
            rule = f"Once replaying changes nothing, {estimate} is the mean of its targets {target}"
        if method is Method.MONTE_CARLO:
            rule += f", where the return G is r + {gamma}·(the next step's G)"
        return rule + "."

    def label(self, row: UpdateRow) -> str:
        if self.settings.method.learns_q:
            return q_label(self.model, row.pair)
        return value_label(self.model, row.state)

    def _update(self, row: UpdateRow) -> Sum:
        if self.settings.alpha is None:
            name = "G" if self.settings.method is Method.MONTE_CARLO else "target"
            label = name + self.label(row)[1:]
            return Sum(label, [f"= {self.target(row.reward, row.later)}", self.result(row.target)])
        old, alpha = self.numerals.short(row.old), self.numerals.given(self.settings.alpha)
        step = f"+ {alpha}·({self.target(row.reward, row.later)} − {factor(old)})"
        return Sum(self.label(row), ["←", signed(old), step, self.result(row.new)])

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
        return blocks + self.view.and_more(len(grouped) - len(sums), "mean")

    def _mean(self, rows: list[UpdateRow]) -> Sum:
        label, result = self.label(rows[0]), self.result(rows[-1].new)
        if len(rows) == 1:
            return Sum(label, [result])
        first, *others = (self.numerals.short(row.target) for row in rows[:MOST_TERMS])
        terms = [f"= ({signed(first)}", *map(plus, others)]
        if len(rows) > MOST_TERMS:
            terms.append(f"+ … {len(rows) - MOST_TERMS:,} more")
        terms[-1] += f")/{len(rows)}"
        return Sum(label, [*terms, result])
