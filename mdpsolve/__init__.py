"""Solve finite Markov decision processes. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mdpsolve.analysis.learning.learn import learn
    from mdpsolve.analysis.learning.result import Learnt
    from mdpsolve.analysis.markov_chain.results import Analysis
    from mdpsolve.analysis.sensitivity.results import Sweep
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
    from mdpsolve.results import Result

__version__ = "0.3.0"

__all__ = [
    "Analysis",
    "InputError",
    "Learnt",
    "MdpError",
    "Model",
    "NoAnswer",
    "Result",
    "Sweep",
    "analyse",
    "evaluate",
    "greedy",
    "learn",
    "load",
    "policy_iteration",
    "policy_rule",
    "solve",
    "sweep",
    "value_iteration",
]

_HOMES = {
    "Analysis": "analysis.markov_chain.results",
    "InputError": "errors",
    "Learnt": "analysis.learning.result",
    "MdpError": "errors",
    "Model": "model.model",
    "NoAnswer": "errors",
    "Result": "results",
    "Sweep": "analysis.sensitivity.results",
    "analyse": "api",
    "evaluate": "api",
    "greedy": "api",
    "learn": "analysis.learning.learn",
    "load": "api",
    "policy_iteration": "api",
    "policy_rule": "api",
    "solve": "api",
    "sweep": "api",
    "value_iteration": "api",
}


def __getattr__(name: str) -> Any:
    # The command line imports this package on every run, and should load only what it uses.
    if name not in _HOMES:
        raise AttributeError(f"module 'mdpsolve' has no attribute {name!r}")
    return getattr(import_module(f"mdpsolve.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
