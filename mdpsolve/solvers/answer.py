"""The sound optimum as a Result in the user's terms, with the cycles behind any infinite values."""

import numpy as np

from mdpsolve.arrays import Ints, Numbers, mask_of
from mdpsolve.errors import InputError
from mdpsolve.model import Model
from mdpsolve.results import Cycle, Result
from mdpsolve.solvers import graph
from mdpsolve.solvers.optimum import Optimum, Solver
from mdpsolve.solvers.sweeps import q_of_sweep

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
    """`found` is the optimum of `model.maximising()`."""
    values = found.values * model.sign + 0
    return Result(
        model,
        values,
        found.error_bound,
        found.method,
        lambda: q_of_sweep(model, values, values),
        found.rounds,
        choice=found.choice,
        ties=found.ties,
        cycles=_cycles(model, values, found.choice),
    )


def best(model: Model, accuracy: float | None = None) -> Result:
    return in_user_terms(model, Solver(model.maximising(), accuracy).solve())


def _cycles(model: Model, values: Numbers, choice: Ints) -> list[Cycle]:
    """One closed class of the policy for each sign of infinity."""
    cycles = []
    for value in (np.inf, -np.inf):
        if not (infinite := values == value).any():
            continue
        from mdpsolve.solvers.long_run import LongRun

        label = graph.end_components(model, mask_of(choice[infinite], model.pair_count)).label
        pairs = choice[label == label[label >= 0][0]]
        mean = None
        if len(pairs) <= MEASURED_CYCLE:
            chain = model.only(pairs)
            mean = LongRun(chain).gain(chain.reward)[model.pair_state[pairs[0]]]
        cycles.append(Cycle(value, pairs, mean))
    return cycles
