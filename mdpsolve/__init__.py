"""Solve finite Markov decision processes. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mdpsolve.api import evaluate, policy_iteration, solve, sweep, value_iteration
    from mdpsolve.errors import InputError, MdpError, NoAnswer
    from mdpsolve.model.model import Model
    from mdpsolve.readers.files import load
    from mdpsolve.results import Result, Sweep

__version__ = "0.1.0"

__all__ = [
    "InputError",
    "MdpError",
    "Model",
    "NoAnswer",
    "Result",
    "Sweep",
    "evaluate",
    "load",
    "policy_iteration",
    "solve",
    "sweep",
    "value_iteration",
]


def __getattr__(name: str) -> Any:
    # The command line imports this package on every run, and should load only what it uses.
    if name in __all__:
        for home in ("errors", "model.model", "results", "readers.files", "api"):
            if found := getattr(import_module(f"mdpsolve.{home}"), name, None):
                return found
    raise AttributeError(f"module 'mdpsolve' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
