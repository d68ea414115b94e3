"""The value of a policy: U = R + gamma P U on the Markov chain that it induces.

The chain is a model with one action, so it gets the optimum's guarantees, and its sweeps are
value iteration's (Sutton and Barto, section 4.1).
"""

from dataclasses import replace

import numpy as np

from mdpsolve.arrays import Ints
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.policy import Policy
from mdpsolve.results import Result
from mdpsolve.solvers.answer import in_user_terms
from mdpsolve.solvers.optimum.optimum import policy_values
from mdpsolve.solvers.textbook.sweeps import Shown, StopRule, q_of_sweep, run_sweeps
from mdpsolve.solvers.textbook.value_iteration import value_iteration


def _with_one_action(model: Model, policy: Policy) -> Model:
    chain = model.under(policy)
    return Model(
        **chain.parts(),
        actions=Names.listed([policy.name]),
        action=np.zeros(chain.pair_count, dtype=np.int32),
        initial_values=model.initial_values,
    )


def evaluate(
    model: Model, policy: Policy, rule: StopRule | None, order: Ints | None, shown: Shown
) -> Result:
    """By sweeps if there is a stop rule, even the default one, and else by the linear system."""
    chain = _with_one_action(model, policy)
    if rule is None:
        result = replace(
            in_user_terms(chain, policy_values(model, policy)),
            method="policy evaluation by the linear system",
            iterations=None,
        )
    else:
        method = "policy evaluation by sweeps" + ("" if order is None else " in place")
        result = replace(value_iteration(chain, rule, order, shown), method=method)

    def look_ahead() -> np.ndarray:
        if not result.k:
            return q_of_sweep(model, result.values, result.values)
        before = run_sweeps(chain, StopRule(iterations=result.k), order, Shown()).before
        return q_of_sweep(model, before, result.values, order)

    def pairs_behind(chain_pairs: Ints) -> Ints:
        used = np.isin(model.pair_state[policy.pairs], chain.pair_state[chain_pairs])
        pairs: Ints = policy.pairs[used]
        return pairs

    return replace(
        result,
        model=model,
        look_ahead=look_ahead,
        choice=None,
        ties=None,
        evaluated=policy,
        trace=[each._replace(choice=None, tied=None) for each in result.trace],
        cycles=[cycle._replace(pairs=pairs_behind(cycle.pairs)) for cycle in result.cycles],
    )
