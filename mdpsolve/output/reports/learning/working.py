"""The arithmetic of learning, as one would write it on paper."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from mdpsolve.analysis.learning.algorithms import Update
from mdpsolve.analysis.learning.learner import Method
from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.arrays import Number
from mdpsolve.display.document import Block, Sum, Sums
from mdpsolve.display.view import View
from mdpsolve.errors import counted
from mdpsolve.output.reports.arithmetic import (
    MOST_TERMS,
    Arithmetic,
    chained,
    factor,
    plus,
    q_label,
    signed,
    value_label,
)


class UpdateRow(NamedTuple):
    episode: int
    state: int  # whose estimate moves
    pair: int  # whose Q moves or, where no Q is learnt, the pair that the step took
    target: Number
    update: Update


def update_rows(learnt: Learnt) -> Iterator[UpdateRow]:
    first_pair, gamma = learnt.watched.first_pair.tolist(), learnt.watched.discount
    for number, updates in enumerate(learnt.updates, 1):
        for update in updates:
            state, action, reward, _, _ = update.step
            if isinstance(update.key, tuple):
                state, pair = update.key[0], first_pair[update.key[0]] + update.key[1]
            else:
                state, pair = update.key, first_pair[state] + action
            yield UpdateRow(number, state, pair, reward + gamma * update.later, update)


class Working(Arithmetic):
    def __init__(self, learnt: Learnt, view: View) -> None:
        super().__init__(learnt.watched, view.digits)
        self.settings, self.view = learnt.settings, view

    def rule(self) -> str:
        """The update in symbols, and what the symbols mean."""
        settings, method, letter = self.settings, self.settings.method, self.model.notation
        gamma, alpha, delta = map(self.view.letter, ("gamma", "alpha", "delta"))
        if method is Method.MODEL:
            tried = "state was left" if self.model.is_chain else "action was tried"
            return (
                "Each probability is the number of times that a next state was seen, divided by "
                f"the number of times that the {tried}."
            )
        here, there = (
            ("Q(s,a)", "Q(s',a')") if method.learns_q else (f"{letter}(s)", f"{letter}(s')")
        )
        target, meaning = f"r + {gamma}·{there}", ""
        if method is Method.Q_LEARNING:
            target = f"r + {gamma}·{'min' if self.model.minimise else 'max'} {there}"
        elif method is Method.EXPECTED_SARSA:
            target = f"r + {gamma}·mean {there}"
            meaning = (
                " The mean weights each action by its chance of being taken: all the actions "
                f"share {self.view.letter('epsilon')} evenly, and the best ones share the rest."
            )
        elif method is Method.MONTE_CARLO:
            target, meaning = "G", f" A step's return G is r + {gamma}·(the next step's return)."
        elif settings.n_step:
            target = "G"
            meaning = (
                f" The return G adds up the next {counted(settings.n_step, 'reward')} (fewer near "
                f"the end) and then the {here[0]} that is reached, each discounted by {gamma} once "
                "more than the one before."
            )
        if settings.lambda_ is not None:
            rule = (
                f"Each step has the error {delta} = {target} − {here}, and adds 1 to the trace z "
                f"of {here}. Every {here[0]} that has a trace is updated by {here[0]} ← {here[0]} "
                f"+ {alpha}·{delta}·z. Then every z is multiplied by "
                f"{gamma}·{self.view.letter('lambda')} = "
                f"{self.numerals.given(self.model.gamma * settings.lambda_)}. The traces start "
                "from 0 in each episode."
            )
        elif settings.alpha is not None:
            rule = f"Each update is {here} ← {here} + {alpha}·({target} − {here})."
        elif method is Method.MONTE_CARLO:
            rule = f"{here} is the mean of the returns from s."
        else:
            rule = (
                f"The episodes were replayed until nothing changed. Each {here} is then the mean "
                f"of its targets, {target}."
            )
        if settings.alpha_falls:
            what = "state and action" if method.learns_q else "state"
            meaning += f" In 1/n, n is the number of updates of that {what}, this one included."
        return rule + meaning

    def label(self, row: UpdateRow) -> str:
        if self.settings.method.learns_q:
            return q_label(self.model, row.pair)
        return value_label(self.model, row.state)

    def _sums(self, row: UpdateRow) -> Iterator[Sum]:
        update, label, short = row.update, self.label(row), self.numerals.short
        state, action, reward, reached, _ = update.step
        target, old = self.target(reward, update.later), short(update.old)
        if self.settings.alpha is None:
            name = "G" if self.settings.method is Method.MONTE_CARLO else "target"
            yield Sum(name + label[1:], [f"= {target}", self.result(row.target)])
            return
        if self.settings.n_step:
            terms = self._discounted([reward, *update.parts])
            yield Sum("G" + label[1:], [*terms, self.result(row.target)])
            target = signed(short(row.target))
        elif len(update.parts) > 1:
            terms = self._weighted(update.parts)
            mean = f"mean Q({self.model.states[reached]}, a')"
            yield Sum(mean, [*terms, self.result(update.later)])
        change = f"({target} − {factor(old)})"
        if update.trace:
            if update.key in (state, (state, action)):  # which comes first in its step
                terms = [f"= {target} − {factor(old)}", self.result(update.error)]
                yield Sum(self.view.letter("delta"), terms)
            change = f"{factor(short(update.error))}·{short(update.trace)}"
        alpha = self.numerals.given(update.alpha)
        if self.settings.alpha_falls:
            alpha = f"1/{round(1 / update.alpha)}"
        yield Sum(label, ["←", signed(old), f"+ {alpha}·{change}", self.result(update.new)])

    def _discounted(self, amounts: list[Number]) -> list[str]:
        """Rewards and then an estimate, each discounted once more."""
        *rewards, last = amounts
        given, gamma = self.numerals.given, self.model.discount
        texts = [*map(given, rewards), self.numerals.short(last)]
        later = [
            plus(text) if gamma == 1 else f"+ {given(gamma**power)}·{factor(text)}"
            for power, text in enumerate(texts[1 : MOST_TERMS + 1], 1)
        ]
        return [f"= {signed(texts[0])}", *later, *_more(len(texts) - 1)]

    def _weighted(self, q: tuple[Number, ...]) -> list[str]:
        """Each Q times the chance that an epsilon-greedy policy takes its action."""
        epsilon, best = self.settings.epsilon or 0, min(q) if self.model.minimise else max(q)
        chances = (epsilon / len(q) + (1 - epsilon) * (each == best) / q.count(best) for each in q)
        first, *others = chained(
            [
                f"{self.numerals.given(chance)}·{factor(self.numerals.short(each))}"
                for chance, each in zip(chances, q[:MOST_TERMS], strict=False)
            ]
        )
        return [f"= {first}", *others, *_more(len(q))]

    def episodes(self, rows: Iterable[UpdateRow]) -> list[Sums]:
        return [
            Sums(f"Episode {number}", [each for row in own for each in self._sums(row)])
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
        label, result = self.label(rows[0]), self.result(rows[-1].update.new)
        if len(rows) == 1:
            return Sum(label, [result])
        first, *others = (self.numerals.short(row.target) for row in rows[:MOST_TERMS])
        terms = [f"= ({signed(first)}", *map(plus, others), *_more(len(rows))]
        terms[-1] += f")/{len(rows)}"
        return Sum(label, [*terms, result])


def _more(terms: int) -> list[str]:
    return [f"+ … {terms - MOST_TERMS:,} more"] if terms > MOST_TERMS else []
