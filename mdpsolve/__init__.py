"""Solve finite Markov decision processes. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mdpsolve.analysis.learning.learn import learn
    from mdpsolve.analysis.learning.result import Learnt
    from mdpsolve.analysis.marking.marker import check
    from mdpsolve.analysis.marking.marks import Marks
    from mdpsolve.analysis.marking.sheet import QuestionSheet, load_sheet
    from mdpsolve.analysis.markov_chain.results import Analysis
    from mdpsolve.analysis.sensitivity.results import Sweep
    from mdpsolve.analysis.sensitivity.study.results import Study
    from mdpsolve.api import (
        analyse,
        evaluate,
        greedy,
        load,
        policy_iteration,
        policy_rule,
        solve,
        sweep,
        value_iteration,
    )
    from mdpsolve.errors import InputError, MdpError, NoAnswer
    from mdpsolve.model.model import Model
    from mdpsolve.output.reports.marking.handout import form, handout
    from mdpsolve.results import Result

__version__ = "0.3.0"

__all__ = [
    "Analysis",
    "InputError",
    "Learnt",
    "Marks",
    "MdpError",
    "Model",
    "NoAnswer",
    "QuestionSheet",
    "Result",
    "Study",
    "Sweep",
    "analyse",
    "check",
    "evaluate",
    "form",
    "greedy",
    "handout",
    "learn",
    "load",
    "load_sheet",
    "policy_iteration",
    "policy_rule",
    "solve",
    "sweep",
    "value_iteration",
]

# The other public names are in `api`.
_HOMES = {
    "Analysis": "analysis.markov_chain.results",
    "Learnt": "analysis.learning.result",
    "Marks": "analysis.marking.marks",
    "Model": "model.model",
    "QuestionSheet": "analysis.marking.sheet",
    "Result": "results",
    "Study": "analysis.sensitivity.study.results",
    "Sweep": "analysis.sensitivity.results",
    "check": "analysis.marking.marker",
    "form": "output.reports.marking.handout",
    "handout": "output.reports.marking.handout",
    "learn": "analysis.learning.learn",
    "load_sheet": "analysis.marking.sheet",
} | dict.fromkeys(["InputError", "MdpError", "NoAnswer"], "errors")


def __getattr__(name: str) -> Any:
    # The command line imports this package on every run, and should load only what it uses.
    if name not in __all__:
        raise AttributeError(f"module 'mdpsolve' has no attribute {name!r}")
    return getattr(import_module(f"mdpsolve.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
