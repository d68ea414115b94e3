"""Backward induction, for a finite horizon (Puterman, sections 4.2 and 4.5).

    U_n(s) = max over a of the sum over s' of P(s'|s,a) (R(s,a,s') + gamma U_{n-1}(s'))

U_0 is what each state is worth when time runs out. With n steps left the values are U_n, and the
best action is the one that gave them.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mdpsolve.arrays import Ints, Numbers, sum_by
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import greedy, look_ahead


class Stage(NamedTuple):
    steps_left: int
    values: Numbers
    choice: Ints | None  # the best pair in each state, unless a policy was given


def backward_induction(mdp: Process, utilities: Numbers, horizon: int) -> Iterator[Stage]:
    """The best values and actions with 1, 2, ... steps left."""
    for steps_left in range(1, horizon + 1):
        utilities, choice = greedy(mdp, utilities)
        yield Stage(steps_left, utilities, choice)


def backward_evaluation(
    mdp: Process, policy: Policy, utilities: Numbers, horizon: int
) -> Iterator[Stage]:
    """What a policy earns with 1, 2, ... steps left: the mean of Q in place of its max."""
    for steps_left in range(1, horizon + 1):
        now = policy.at(horizon - steps_left)
        q = look_ahead(mdp, utilities)
        weighted = now.weights(mdp.exact) * q[now.pairs]
        utilities = sum_by(mdp.pair_state[now.pairs], weighted, mdp.state_count)
        yield Stage(steps_left, utilities, None)
