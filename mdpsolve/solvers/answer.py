"""The sound optimum as a result, with the cycles behind any infinite values."""

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.errors import InputError, keyword
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import MarkovChain, Process
from mdpsolve.results import BestActions, Cycle, Deferred, Solution
from mdpsolve.solvers import graph
from mdpsolve.solvers.bellman import look_ahead
from mdpsolve.solvers.optimum.optimum import Optimum, optimum, policy_values

# The mean reward of a larger cycle is not worth a linear solve.
MEASURED_CYCLE = 2_000


def require_observed(model: Model) -> None:
    if model.observations is not None:
        raise InputError(
            "this problem has observations, so the agent cannot see which state it is in, and "
            "mdpsolve solves only problems where it can",
            f"add {keyword('fully_observed')} to solve it as if the state were seen, or follow "
            "the hidden state with `mdpsolve belief`",
        )


def true_values(model: Model, policy: Policy | None) -> Optimum:
    """The optimum or, given a policy, what it earns."""
    return optimum(model) if policy is None else policy_values(model, policy)


def as_solution(model: Model, found: Optimum, policy: Policy | None = None) -> Solution:
    """What the sound solver found, for the optimum or for this policy."""
    values = found.values
    if found.finite:
        cycles = []
    elif policy is None:
        cycles = _cycles(model, values, found.choice)
    else:
        cycles = _cycles_under(model, policy, values)
    return Solution(
        model=model,
        values=values,
        error_bound=found.error_bound,
        method=found.method,
        actions=policy or BestActions(found.choice, found.ties),
        look_ahead=Deferred(lambda: look_ahead(model, values)),
        iterations=found.rounds,
        cycles=cycles,
    )


def _cycles_under(model: Model, policy: Policy, values: Numbers) -> list[Cycle]:
    """The cycles of the policy's chain, told in the model's own pairs."""
    chain, cycles = model.under(policy), []
    for cycle in _cycles(chain, values, chain.first_choice()):
        inside = np.isin(model.pair_state[policy.pairs], chain.pair_state[cycle.pairs])
        cycles.append(cycle._replace(pairs=policy.pairs[inside]))
    return cycles


def _cycles(model: Process, values: Numbers, choice: Ints) -> list[Cycle]:
    """One closed class of the policy for each sign of infinity."""
    from mdpsolve.solvers.chains.long_run import LongRun

    cycles = []
    for value in (np.inf, -np.inf):
        infinite = values == value
        if not infinite.any():
            continue
        chain = _among(model, choice[infinite])
        label = graph.closed_classes(chain)[:-1]
        pairs, mean = choice[infinite][label == label[label >= 0][0]], None
        if len(pairs) <= MEASURED_CYCLE:
            chain = _among(model, pairs)
            mean = LongRun(chain).gain(chain.reward)[0]
        cycles.append(Cycle(value, pairs, mean))
    return cycles


def _among(model: Process, pairs: Ints) -> MarkovChain:
    """The chain of one pair for each of some states, with one last terminal for all the others."""
    chain, count = model.only(pairs), len(pairs)
    number = np.full(model.state_count + 1, count, dtype=np.int32)
    number[chain.pair_state] = np.arange(count)
    return chain.rebuilt(
        MarkovChain,
        states=Names.numbered(count + 1),
        first_pair=np.append(np.arange(count + 1), count).astype(np.int32),
        transitions=chain.rows.leading_to(number[chain.successor]),
    )
