"""The sound optimum as a Result in the user's terms, with the cycles behind any infinite values."""

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.errors import InputError
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.process import MarkovChain, Process
from mdpsolve.results import Cycle, Result
from mdpsolve.solvers import graph
from mdpsolve.solvers.optimum.optimum import Optimum, optimum
from mdpsolve.solvers.textbook.sweeps import q_of_sweep

# The mean reward of a larger cycle is not worth a linear solve.
MEASURED_CYCLE = 2_000


def require_observed(model: Model) -> None:
    if model.observations is not None:
        raise InputError(
            "this problem has observations, so its state is hidden and its utilities are not "
            "those of the underlying MDP",
            "add --fully-observed to solve that MDP anyway, or track the state with `belief`",
        )


def in_user_terms(model: Model, found: Optimum) -> Result:
    values = found.values
    return Result(
        model,
        values,
        found.error_bound,
        found.method,
        lambda: q_of_sweep(model, values, values),
        found.rounds,
        choice=found.choice,
        ties=found.ties,
        cycles=cycles_of(model, values, found.choice),
    )


def best(model: Model, accuracy: float | None = None) -> Result:
    return in_user_terms(model, optimum(model, accuracy))


def cycles_of(model: Process, values: Numbers, choice: Ints) -> list[Cycle]:
    """One closed class of the policy for each sign of infinity."""
    cycles = []
    for value in (np.inf, -np.inf):
        if not (infinite := values == value).any():
            continue
        from mdpsolve.solvers.chains.long_run import LongRun

        chain = _among(model, choice[infinite])
        label = graph.end_components(chain, graph.all_pairs(chain)).label[:-1]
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
        successor=number[chain.successor],
    )
