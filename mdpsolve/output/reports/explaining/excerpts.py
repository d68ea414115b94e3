"""As much of the arithmetic as a few screens hold. A file or an answer key gets it all."""

from collections.abc import Sequence

from mdpsolve.analysis.explain import Working
from mdpsolve.errors import counted
from mdpsolve.model.model import Model
from mdpsolve.output.document import Paragraph
from mdpsolve.output.reports.report import View

MOST_TERMS = 400
MOST_EQUATIONS = 100


def first_workings(
    model: Model, workings: Sequence[Working], view: View
) -> tuple[Sequence[Working], list[Paragraph]]:
    """The workings to print, and a remark on what is left out."""
    if view.in_full or view.answer_key:
        return workings, []
    count, terms = 0, 0
    for working in workings:
        terms += sum(len(each.terms) for each in working.sums)
        if terms > MOST_TERMS:
            break
        count += 1
    shown, remarks = list(workings[: max(count, 1)]), []
    if workings and not count:
        shown[0] = _best_actions(model, workings[0])
        if others := len(workings[0].sums) - len(shown[0].sums):
            remarks.append(f"The sums of {counted(others, 'worse action')} are left out.")
    if others := sum(len(each.states) for each in workings[len(shown) :]):
        remarks.append(f"The sums of {counted(others, 'more state')} are left out.")
        remarks.append("Choose one with --state.")
    if remarks:
        return shown, [Paragraph(" ".join([*remarks, "-o FILE gets them all."]), "aside")]
    return shown, []


def _best_actions(model: Model, working: Working) -> Working:
    """A policy's mean needs all its actions, but a max only the best."""
    if working.sums[0].weight is not None:
        return working
    kept, terms = set(), 0
    for each in sorted(working.sums, key=lambda each: -model.sign * each.q):
        terms += len(each.terms)
        if each.best or terms <= MOST_TERMS:
            kept.add(each.pair)
    return working._replace(sums=[each for each in working.sums if each.pair in kept])


def equations_shown(count: int, view: View) -> tuple[int, list[Paragraph]]:
    """How many equations to print, and a remark on the rest."""
    if view.in_full or view.answer_key or count <= MOST_EQUATIONS:
        return count, []
    remark = f"These are the first {MOST_EQUATIONS} of {count:,} states. -o FILE gets them all."
    return MOST_EQUATIONS, [Paragraph(remark, "aside")]
