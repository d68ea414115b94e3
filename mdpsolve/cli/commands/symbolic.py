"""`evaluate --symbolic`."""

from importlib.util import find_spec
from typing import TYPE_CHECKING
from unicodedata import normalize

from mdpsolve.cli import delivery
from mdpsolve.cli.destination import Output
from mdpsolve.cli.source import Source
from mdpsolve.display.view import View
from mdpsolve.errors import InputError, Place, blame, missing_extra

if TYPE_CHECKING:
    from mdpsolve.output.reports.report import Report
    from mdpsolve.readers.problem import LoadedModel


def evaluate_symbolically(
    source: Source, output: Output, symbol: str, policy: str, iterations: int | None
) -> None:
    if not symbol:
        raise InputError("name gamma or a parameter", "", Place("--symbolic"))
    if find_spec("sympy") is None:
        raise missing_extra("--symbolic", "symbolic")

    def make(model: "LoadedModel", view: View) -> "Report":
        from mdpsolve.analysis.policies import as_policy
        from mdpsolve.analysis.symbolic.closed_forms import closed_forms
        from mdpsolve.output.reports.symbolic.report import SymbolicReport

        followed = as_policy(model, policy)
        with blame(Place("--symbolic")):
            found = closed_forms(model, followed, normalize("NFC", symbol), iterations, view.q)
        return SymbolicReport(found, view).with_notes(followed.notes)

    delivery.run(source, output, make)
