"""From what a caller gives to `analyse`, to the analysis of one model under each policy."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mdpsolve.analysis.markov_chain.analyse import analyse
from mdpsolve.analysis.markov_chain.known_chains import KnownChains
from mdpsolve.analysis.markov_chain.results import Analysis
from mdpsolve.analysis.policies import PolicyLike, read_policy
from mdpsolve.analysis.repairs import checked_analysis, with_notes_of
from mdpsolve.errors import InputError, keyword
from mdpsolve.model.model import Model
from mdpsolve.model.policy import OPTIMAL
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.state_maps import read_start
from mdpsolve.readers.syntax.nodes import as_node
from mdpsolve.solvers.solve import require_no_horizon

Start: TypeAlias = str | int | Mapping[Any, float | Fraction] | None


def named(policies: Sequence[PolicyLike] | Mapping[str, PolicyLike]) -> dict[str, PolicyLike]:
    """A policy in a list is named by its text, or else by its place in the list."""
    if isinstance(policies, str) or not len(policies):
        raise InputError(f"{keyword('policies')} is a list of policies, or a dict of them by name")
    if isinstance(policies, Mapping):
        return {str(name): each for name, each in policies.items()}
    return {
        os.fspath(each) if isinstance(each, str | os.PathLike) else f"policy {place}": each
        for place, each in enumerate(policies, 1)
    }


class AnalysisOptions(NamedTuple):
    """What `analyse` was asked for, whatever the model and the policy."""

    start: Start
    steps: int | None
    average: bool
    chains: KnownChains | None = None  # where many models are analysed

    def analysis(self, model: Model, policy: PolicyLike) -> Analysis:
        start, steps, average, chains = self
        if average:
            require_no_horizon(model)
        elif model.largest_reward or model.measures:
            model.require_gamma()
        else:
            model = model.changed(gamma=model.gamma)  # where nothing is paid, any discount will do
        each = isinstance(start, str) and start.lower() == "each"
        each = each and model.states.find(str(start)) is None
        if start is not None or model.start is None:
            given = as_node("uniform" if start is None or each else start, "start")
            model = model.starting(read_start(given, model, Context(model.exact)))
        followed, chances = read_policy(model, policy, average), model.start
        assert chances is not None
        found = analyse(with_notes_of(followed, model), followed, chances, steps, each, chains)
        solved = found.policy.name == OPTIMAL.name and not (average or model.is_chain)
        if solved and found.value in (np.inf, -np.inf):
            followed = read_policy(model, OPTIMAL, True)
            found = analyse(model, followed, chances, steps, each, chains)
            note = (
                "The best total is infinite, so here optimal means best per step in the long run."
            )
            found = replace(found, remarks=[*found.remarks, note])
        return checked_analysis(found)

    def compared(self, model: Model, policies: Mapping[str, PolicyLike]) -> dict[str, Analysis]:
        """Each policy after the first has its differences from the first."""
        (name, first), *later = (
            (key, self.analysis(model, each)) for key, each in policies.items()
        )
        return {name: first} | {key: each.compared_with(first) for key, each in later}
