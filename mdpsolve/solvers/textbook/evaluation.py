"""Policy evaluation (Sutton and Barto, section 4.1; Russell and Norvig, chapter 17).

    U(s) = the sum over a and s' of pi(a|s) P(s'|s,a) (R(s,a,s') + gamma U(s'))

A policy leaves nothing to choose, so it turns the MDP into a Markov chain. With no max left, the
equations are linear: they can be swept as in value iteration, or solved outright.
"""

from collections.abc import Iterator
from contextlib import suppress

from mdpsolve.arrays import Ints, Numbers, is_finite
from mdpsolve.errors import NoAnswer
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import MarkovChain
from mdpsolve.solvers import graph
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.linear import LinearSystem
from mdpsolve.solvers.optimum.optimum import policy_values
from mdpsolve.solvers.textbook.value_iteration import Update, value_iteration


def iterative_evaluation(
    mdp: Model, policy: Policy, utilities: Numbers, order: Ints | None = None
) -> Iterator[Update]:
    """U_1, U_2, ... of a policy from U_0. Given an order of the states, the sweeps are in place."""
    chain = induced_chain(mdp, policy)
    yield from value_iteration(chain, utilities, order)


def exact_evaluation(
    mdp: Model, policy: Policy, guess: Numbers, budget: Budget | None = None
) -> Numbers:
    """The solution of U = R + gamma P U. A close `guess` only makes it quicker to find."""
    chain = induced_chain(mdp, policy)
    if mdp.gamma < 1 or not graph.trapped(chain).any():
        with suppress(NoAnswer):
            start = guess if is_finite(guess).all() else None
            return LinearSystem(chain, budget, hint=start).solve(chain.reward, start)
    # Undiscounted, a policy that never ends makes the equations singular. Its totals may still
    # exist, or be infinite, and the sound solver tells which.
    return policy_values(mdp, policy).values


def induced_chain(mdp: Model, policy: Policy) -> MarkovChain:
    if policy.shares is None:
        return mdp.following(policy.pairs)  # with no actions to mix, the rows are only picked
    return mdp.under(policy)
