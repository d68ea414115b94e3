"""The report of explain --round: a round of policy iteration, as on paper."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mdpsolve.analysis.explain import Equation, RoundExplanation, Working
from mdpsolve.errors import listing
from mdpsolve.model.policy import Policy
from mdpsolve.output import pictures
from mdpsolve.output.document import Block, Board, Boards, Paragraph, Sum, Sums, Table
from mdpsolve.output.numerals import datum
from mdpsolve.output.reports.arithmetic import Writer, value_label
from mdpsolve.output.reports.explaining import excerpts
from mdpsolve.output.reports.explaining.explanation import equation_data, key_to_terms
from mdpsolve.output.reports.naming import Namer
from mdpsolve.output.reports.report import MOST_PRINTED, Report, View
from mdpsolve.output.writers import records

MOST_NAMED = 12


class RoundReport(Report):
    def __init__(self, explanation: RoundExplanation, view: View) -> None:
        self.explanation, self.view = explanation, view
        self.exercise, self.model = explanation.exercise, explanation.exercise.model
        assert self.exercise.policy and self.exercise.round
        self.policy, self.improved = self.exercise.policy, self.exercise.improved
        self.number = self.exercise.round
        self.compared = [each for each in explanation.comparison.by_state if each.sums]
        self.old_action = pictures.describe_policy(self.model, self.policy, arrows=False)
        self.new_action = pictures.describe_policy(self.model, self.improved, arrows=False)
        changed_pairs = np.setxor1d(self.policy.pairs, self.improved.pairs)
        self.changed = np.unique(self.model.pair_state[changed_pairs])
        self.writer = Writer(explanation.comparison.exercise, view.digits)

    def notes(self) -> list[str]:
        return self.explanation.notes

    def data(self) -> dict[str, Any]:
        model, namer = self.model, Namer(self.model)
        sums = [each for working in self.compared for each in working.sums]
        pairs = np.array([each.pair for each in sums], dtype=int)
        return {
            "round": self.number,
            "policy": namer.mixed_policy(self.policy),
            "system": [equation_data(model, each) for each in self.explanation.system],
            "values": namer.values(self.exercise.values),
            "q": namer.by_pair(pairs, [datum(each.q, model.exact) for each in sums]),
            "improved": namer.mixed_policy(self.improved),
            "changed": [model.states[state] for state in self.changed],
            "notes": self.notes(),
        }

    def records(self) -> Iterator[Sequence[Any]]:
        """A row for each action that is compared."""
        model = self.model
        yield ["state", "policy", "value", "action", "q", "best", "improved"]
        for working in self.compared:
            (state,) = working.states
            for each in working.sums:
                yield [
                    records.cell(model.states[state]),
                    records.cell(self.old_action(state)),
                    datum(self.exercise.values[state], model.exact),
                    records.cell(model.action_name(each.pair)),
                    datum(each.q, model.exact),
                    str(each.best).lower(),
                    records.cell(self.new_action(state)),
                ]

    def document(self) -> list[Block]:
        model, writer = self.model, self.writer
        count, on_equations = excerpts.equations_shown(len(self.explanation.system), self.view)
        system = self.explanation.system[:count]
        compared, on_comparisons = excerpts.first_workings(model, self.compared, self.view)
        solution = [
            Sum(value_label(model, each.state), [writer.result(self.exercise.values[each.state])])
            for each in system
        ]
        equations = f"Round {self.number}, evaluation: the policy's equations"
        if model.terminal.any():
            equations += ", with terminals worth 0"
        blocks: list[Block] = [pictures.summary(model), *self._first_policy(system)]
        if system:
            blocks.append(Sums(equations, list(map(writer.equation, system))))
            blocks.append(Sums("Their solution", solution))
        return [
            *blocks,
            *on_equations,
            Paragraph(f"Round {self.number}, improvement: each action's Q", "title"),
            Paragraph(key_to_terms(model, f"{model.notation}(next)")),
            *map(self._comparison, compared),
            *on_comparisons,
            *self._outcome(),
            *(Paragraph(note, "note") for note in self.notes()),
        ]

    def _is_drawn(self) -> bool:
        fits = self.view.in_full or self.model.state_count <= MOST_PRINTED
        return pictures.has_board(self.model) and self.explanation.comparison.whole and fits

    def _board(self, title: str, policy: Policy) -> Board:
        text = pictures.describe_policy(self.model, policy, arrows=True)
        changed = None if policy is self.policy else self.changed
        return pictures.policy_board(self.model, title, text, changed)

    def _first_policy(self, system: list[Equation]) -> list[Block]:
        title = f"Round {self.number}: policy"
        if self._is_drawn():
            return [Boards([self._board(title, self.policy)])]
        states = [each.state for each in system]
        rows = [[self.model.states[state], self.old_action(state)] for state in states]
        return [Table(title, ["state", "action"], rows, "ll")] if rows else []

    def _comparison(self, working: Working) -> Sums:
        (state,) = working.states
        old, new = self.old_action(state), self.new_action(state)
        if old != new:
            verdict = f"changes from {old} to {new}"
        elif sum(each.best for each in working.sums) > 1:
            verdict = f"keeps {old}, since nothing is better"
        else:
            verdict = f"keeps {old}"
        sums = [
            *map(self.writer.action, working.sums),
            Sum("so", ["the policy", *verdict.split(" ")]),
        ]
        return Sums(f"In {self.model.states[state]}", sums)

    def _outcome(self) -> list[Block]:
        if not len(self.changed):
            if self.explanation.is_optimal:
                return [Paragraph("No action changes, so the policy is optimal.")]
            return [Paragraph("No action changes, yet the policy is not optimal: it is stuck.")]
        title = f"Round {self.number + 1}: policy"
        changes = [
            f"{self.model.states[s]} to {self.new_action(s)}" for s in self.changed[:MOST_NAMED]
        ]
        said = listing(changes, len(changes), len(self.changed))
        if self._is_drawn():
            return [Boards([self._board(title, self.improved)]), Paragraph(f"Changed: {said}.")]
        return [Paragraph(f"Round {self.number + 1} begins with these changes: {said}.")]
