"""Closed forms as data, as records and as a document."""

import math
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

from mdpsolve import progress
from mdpsolve.analysis.symbolic.closed_forms import ClosedForms
from mdpsolve.analysis.symbolic.validity import End, Span
from mdpsolve.display import pictures
from mdpsolve.display.columns import Column
from mdpsolve.display.document import Block, Paragraph, Sum, Sums
from mdpsolve.display.numerals import datum
from mdpsolve.display.states import action_column, q_by_name, q_columns, state_table
from mdpsolve.display.tables import Table
from mdpsolve.display.view import View
from mdpsolve.errors import InputError
from mdpsolve.output.reports.arithmetic import q_label, signed, value_label
from mdpsolve.output.reports.report import Report
from mdpsolve.output.reports.symbolic import formulas


class Expressions(Column):
    def _records(self, cells: list[str]) -> list[str]:
        # A spreadsheet would run one that begins with a minus.
        return [f"({text})" if text.startswith("-") else text for text in cells]


class SymbolicReport(Report):
    def __init__(self, forms: ClosedForms, view: View) -> None:
        super().__init__(forms.exercise.model, view)
        assert forms.exercise.policy
        self.forms, self.k, self.policy = forms, forms.exercise.k, forms.exercise.policy
        self.symbol = view.letter(forms.symbol)
        progress.report("factoring")
        self.values = list(map(formulas.factored, forms.values))
        self.q = list(map(formulas.factored, forms.q))
        self.for_sympy = formulas.ForSympy(forms.symbol)
        if self.policy.name.lower() == "optimal" and not self.model.is_chain:
            self.notes.append(
                "The policy is the one that is optimal for the problem as given. It stays the same "
                f"as {self.symbol} varies, although another may then be better."
            )

    def cautions(self) -> list[str]:
        return [f"The formulas hold for {' and for '.join(map(self._span, self.forms.holds))}."]

    def _table(self) -> Table:
        values = Expressions("value", list(map(self.for_sympy.value, self.values)), key="values")
        return state_table(self.model, values, action_column(self.model, self.policy))

    def _q(self) -> Column:
        return Expressions("q", list(map(self.for_sympy.value, self.q)))

    def data(self) -> dict[str, Any]:
        by_state = self._table().entries()
        holds = [
            {
                "from": datum(low.at, low.is_exact),
                "to": datum(high.at, high.is_exact),
                "includes_from": low.included,
                "includes_to": high.included,
            }
            for low, high in self.forms.holds
        ]
        found = {"symbol": self.for_sympy.symbol, "values": by_state["values"], "holds": holds}
        found |= by_state | ({} if self.k is None else {"k": self.k})
        return found | ({"q": q_by_name(self.model, self._q())} if self.q else {})

    def records(self) -> list[Table]:
        return [self._table().plus(*(q_columns(self.model, self._q()) if self.q else ()))]

    def arrays(self) -> dict[str, Any]:
        raise InputError("an .npz file cannot hold formulas", "use .json or .csv")

    def title(self) -> Paragraph:
        return pictures.summary(self.model, with_numbers=False)

    def body(self) -> Iterator[Block]:
        model, symbol = self.model, self.forms.symbol
        letter = "E" if symbol.startswith("D") else "D"
        named = formulas.shared_divisors([*self.values, *self.q], letter)
        plain, latex = formulas.OnPaper(self.symbol, named), formulas.InLatex(symbol, named)

        def written(title: str, sides: Iterable[tuple[str, str, str]]) -> Sums:
            return Sums(
                title, [Sum(a, re.split(" (?=[+−] )", f"= {b}"), latex=c) for a, b, c in sides]
            )

        values = [
            (value_label(model, state, self.k), plain.value(form), latex.value(form))
            for state, form in enumerate(self.values)
            if not model.terminal[state]
        ]
        whose = "the chain" if model.is_chain else pictures.policy_name(self.policy.name)
        yield written(f"The values of {whose}, in terms of {self.symbol}", values)
        if self.q:
            k = self.k and self.k - 1
            q = [
                (q_label(model, p, k), plain.value(f), latex.value(f)) for p, f in enumerate(self.q)
            ]
            yield written("Q", q)
        if named:
            divisors = [(n, plain.polynomial(f), latex.polynomial(f)) for f, n in named.items()]
            yield written("where", divisors)
        closing = self.cautions()
        if self.forms.gamma is not None:
            closing.append(
                f"They use {self.view.letter('gamma')} = {pictures.as_typed(self.forms.gamma)}."
            )
        if model.terminal.any():
            closing.append(f"{model.notation} = 0 once the episode has ended.")
        yield Paragraph(" ".join(closing))

    def _span(self, span: Span) -> str:
        symbol, (low, high) = self.symbol, span
        if low.at == -math.inf and high.at == math.inf:
            return f"every {symbol}"
        if high.at == math.inf:
            return f"{symbol} {'≥' if low.included else '>'} {_end(low)}"
        text = f"{symbol} {'≤' if high.included else '<'} {_end(high)}"
        if low.at == -math.inf:
            return text
        return f"{_end(low)} {'≤' if low.included else '<'} {text}"


def _end(end: End) -> str:
    return signed(str(Fraction(end.at)) if end.is_exact else f"{float(end.at):.9g}…")
