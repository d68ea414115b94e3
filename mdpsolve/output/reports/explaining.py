"""The reports of explain: the sums behind a table, or a round of policy iteration as on paper."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from typing import Any

import numpy as np

from mdpsolve.analysis.explain import Equation, Explanation, RoundExplanation, Working
from mdpsolve.display import pictures
from mdpsolve.display.columns import Amounts, Flags, Words
from mdpsolve.display.document import Block, Boards, Paragraph, Sum, Sums
from mdpsolve.display.states import action_column, column_board, state_table
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import counted, listing
from mdpsolve.output.reports.arithmetic import Writer, value_label
from mdpsolve.output.reports.report import Report

# On a screen. A file or an answer key gets them all.
MOST_TERMS = 400
MOST_EQUATIONS = 100
MOST_NAMED = 12


class SumsReport(Report):
    """What both reports do with an explanation."""

    def __init__(self, explanation: Explanation, system: list[Equation], view: View) -> None:
        self.explanation, self.exercise, self.system = explanation, explanation.exercise, system
        view = view._replace(in_full=view.in_full or view.is_typeset)
        super().__init__(self.exercise.model, view, explanation.notes)
        self.writer = Writer(self.exercise, view.digits)
        self.shown_system = system if view.in_full else system[:MOST_EQUATIONS]

    def _system_data(self) -> list[dict[str, Any]]:
        states = self.model.states
        return [
            {
                "state": states[state],
                "constant": self.number(constant),
                "coefficients": {states[other]: self.number(x) for other, x in weights.items()},
            }
            for state, constant, weights in self.system
        ]

    def _equations(self, title: str) -> list[Block]:
        if self.model.terminal.any():
            title += f" ({self.model.notation} = 0 once the episode has ended)"
        equations = Sums(title, list(map(self.writer.equation, self.shown_system)))
        return [
            equations,
            *self.view.and_more(len(self.system) - len(self.shown_system), "equation"),
        ]

    def _key(self, future: str) -> str:
        model = self.model
        discount = "" if model.gamma == 1 else f"{self.view.letter('gamma')}·"
        paid = "cost" if model.minimise else "reward"
        return f"Each term is probability·({paid} + {discount}{future}(next state))."

    def _sums(
        self, workings: Sequence[Working], write: Callable[[Working], Sums]
    ) -> Iterator[Block]:
        """As many states as a few screens hold, or else one state's best actions."""
        sizes = (sum(len(each.terms) for each in working.sums) for working in workings)
        count = sum(self.view.fits(total, MOST_TERMS) for total in accumulate(sizes))
        yield from map(write, workings[:count])
        if workings and not count:
            count, first = 1, self._best_actions(workings[0])
            yield write(first)
            if others := len(workings[0].sums) - len(first.sums):
                yield self.view.left_out(counted(others, "worse action"))
        if others := sum(len(each.states) for each in workings[count:]):
            remedy = "Choose one with --state, or add -o FILE to get everything."
            yield self.view.left_out(counted(others, "more state"), remedy)

    def _best_actions(self, working: Working) -> Working:
        """A policy's mean needs all its actions, but a max only the best."""
        if working.sums[0].weight is not None:
            return working
        ranked = sorted(working.sums, key=lambda each: -self.model.sign * each.q)
        totals = zip(ranked, accumulate(len(each.terms) for each in ranked), strict=True)
        kept = {each.pair for each, total in totals if each.best or total <= MOST_TERMS}
        return working._replace(sums=[each for each in working.sums if each.pair in kept])

    def _terms(self, workings: Sequence[Working]) -> Table:
        """A row for each term of each sum."""
        model = self.model
        of_sum = [Words("state"), Amounts("value"), Words("action"), Amounts("q"), Flags("best")]
        numbers = map(Amounts, ("probability", "reward", "utility"))
        columns = [*of_sum, Words("next_state", key="next"), *numbers, Flags("bump")]
        rows = []
        for (state, *_), sums, value in workings:
            for pair, terms, q, best, _ in sums:
                of_action = model.states[state], value, model.action_name(pair), q, best
                rows += [(*of_action, model.successor_name(to), *rest) for to, *rest in terms]
        return Table.of_rows(columns, rows, model.exact)


class ExplanationReport(SumsReport):
    def __init__(self, explanation: Explanation, view: View) -> None:
        super().__init__(explanation, explanation.system, view)

    def _working(self, working: Working) -> dict[str, Any]:
        sums = {self.model.action_name(each.pair): each for each in working.sums}
        table = self._terms([working]).without("state", "value", "action", "q", "best")
        terms = iter(table.objects())
        found = {
            "state": self.model.states[working.states[0]],
            "value": self.number(working.value),
            "q": {name: self.number(each.q) for name, each in sums.items()},
            "best": [name for name, each in sums.items() if each.best],
            "terms": {name: list(islice(terms, len(each.terms))) for name, each in sums.items()},
        }
        if self.exercise.policy:
            found["policy"] = {name: self.number(each.weight) for name, each in sums.items()}
        return found

    def data(self) -> dict[str, Any]:
        states, workings = self.model.states, self.explanation.workings
        found: dict[str, Any] = {"k": self.exercise.k}
        if self.explanation.whole:
            found |= state_table(self.model, Amounts("values", self.exercise.values)).entries()
            found["groups"] = [
                {"states": [states[s] for s in each.states], **self._working(each)}
                for each in workings
            ]
        else:
            found |= self._working(workings[0])
        return found | ({"system": self._system_data()} if self.system else {})

    def records(self) -> list[Table]:
        return [self._terms(self.explanation.by_state).without("bump")]

    def body(self) -> Iterator[Block]:
        exercise, letter, k = self.exercise, self.model.notation, self.exercise.k
        yield Paragraph(
            self._key(letter if k is None or exercise.order is not None else f"{letter}_{k - 1}")
        )
        if k is None:
            yield Paragraph(f"{letter} stands for the final values.")
        elif exercise.order is not None:
            yield Paragraph(
                f"{letter} is {letter}_{k} where that is already known, and else {letter}_{k - 1}."
            )
        if exercise.policy and not self.model.is_chain:
            yield Paragraph(
                f"The actions are those of {pictures.policy_name(exercise.policy.name)}."
            )
        yield from self._sums(self.explanation.workings, self.writer.working)
        if self.system:
            yield from self._equations("One equation for each state")


class RoundReport(SumsReport):
    def __init__(self, worked: RoundExplanation, view: View) -> None:
        super().__init__(worked.comparison, worked.system, view)
        self.notes, self.is_optimal = list(worked.notes), worked.is_optimal
        model, exercise = self.model, worked.exercise
        assert exercise.policy and exercise.round
        self.round, self.values = exercise.round, exercise.values
        self.compared = [each for each in worked.comparison.by_state if each.sums]
        old, new = exercise.policy, exercise.improved
        self.old_action = pictures.describe_policy(model, old, arrows=False)
        self.new_action = pictures.describe_policy(model, new, arrows=False)
        self.changed = np.unique(model.pair_state[np.setxor1d(old.pairs, new.pairs)]).tolist()
        self.table = state_table(
            model,
            replace(action_column(model, old), name="policy"),
            Amounts("value", self.values, key="values"),
            replace(action_column(model, new), name="improved", key="improved"),
        )

    def _comparisons(self) -> Table:
        """A row for each action that is compared."""
        sums = [each for working in self.compared for each in working.sums]
        rows = [(self.model.action_name(each.pair), each.q, each.best) for each in sums]
        own = Table.of_rows([Words("action"), Amounts("q"), Flags("best")], rows, self.model.exact)
        states = self.model.pair_state[[each.pair for each in sums]]
        return self.table.take(states).plus(*own.columns).led_by("state", "action")

    def data(self) -> dict[str, Any]:
        by_state, compared = self.table.entries(), self._comparisons()
        found = {
            "round": self.round,
            "policy": by_state["policy"],
            "system": self._system_data(),
            "values": by_state["values"],
            "q": compared.nested(compared["q"].data()),
        }
        return found | by_state | {"changed": [self.model.states[s] for s in self.changed]}

    def records(self) -> list[Table]:
        return [self._comparisons().led_by("state", "policy", "value", "action", "q", "best")]

    def body(self) -> Iterator[Block]:
        model, name = self.model, f"Round {self.round}"
        states = [each.state for each in self.shown_system]
        is_drawn = self.draws_boards() and self.explanation.whole

        def board(column: str, title: str, changed: Sequence[int] = ()) -> Boards:
            titled = replace(self.table[column], title=f"{title}: policy")
            return Boards([column_board(model, titled, self.view.digits, changed)])

        if is_drawn:
            yield board("policy", name)
        elif states:
            rows = [[model.states[state], self.old_action(state)] for state in states]
            yield Table.of_text(f"{name}: policy", ["state", "action"], rows, "ll")
        if states:
            yield from self._equations(f"{name}, evaluation: the policy's equations")
            values = [
                Sum(value_label(model, s), [self.writer.result(self.values[s])]) for s in states
            ]
            yield Sums("Their solution", values)
        yield Paragraph(f"{name}, improvement: each action's Q", "title")
        yield Paragraph(self._key(model.notation))
        yield from self._sums(self.compared, self._comparison)
        if self.changed:
            if is_drawn:
                yield board("improved", f"Round {self.round + 1}", self.changed)
            changes = [
                f"{self.new_action(s)} in {model.states[s]}" for s in self.changed[:MOST_NAMED]
            ]
            said = listing(changes, MOST_NAMED, len(self.changed))
            yield Paragraph(f"Round {self.round + 1} begins with these new actions: {said}.")
        elif self.is_optimal:
            yield Paragraph("No action changes, so the policy is optimal.")
        else:
            yield Paragraph(
                "No action changes, yet the policy is not optimal. Policy iteration is stuck, "
                "because several actions would have to change at once."
            )

    def _comparison(self, working: Working) -> Sums:
        (state,) = working.states
        old, new = self.old_action(state), self.new_action(state)
        verdict = f"keeps {old}" if old == new else f"changes from {old} to {new}"
        if old == new and sum(each.best for each in working.sums) > 1:
            verdict += ", since nothing is better"
        sums = [
            *map(self.writer.action, working.sums),
            Sum("so", ["the policy", *verdict.split(" ")]),
        ]
        return Sums(f"In {self.model.states[state]}", sums)
