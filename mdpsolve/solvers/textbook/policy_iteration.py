"""Policy iteration (Russell and Norvig, chapter 17; Sutton and Barto, section 4.3).

Evaluate the policy, improve it by one step of look-ahead, and repeat. Where the evaluation is only
a few sweeps, this is modified policy iteration (Puterman, section 6.5). The books' last line,
"until the policy is stable", is the caller's: see iterations/rounds.py.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from mdpsolve.arrays import Numbers, first_marked
from mdpsolve.model.policy import Policy
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import best_pairs, look_ahead

# From a policy, and the utilities of the round before, to that policy's utilities.
Evaluation: TypeAlias = Callable[[Policy, Numbers], Numbers]


class Round(NamedTuple):
    policy: Policy
    values: Numbers
    q: Numbers
    improved: Policy

    @property
    def stable(self) -> bool:
        return self.improved is self.policy


def policy_iteration(
    mdp: Process, policy: Policy, utilities: Numbers, evaluate: Evaluation
) -> Iterator[Round]:
    """Round 1, round 2, ... from a first policy."""
    while True:
        utilities = evaluate(policy, utilities)
        q = look_ahead(mdp, utilities)
        improved = improve(mdp, policy, q, utilities)
        yield Round(policy, utilities, q, improved)
        policy = improved


def improve(mdp: Process, policy: Policy, q: Numbers, utilities: Numbers) -> Policy:
    """Each state keeps its action if that is among the best, and else takes the first that is.

    Changing between equally good actions could go on for ever (Sutton and Barto, exercise 4.4).
    """
    best = best_pairs(mdp, q, utilities)
    # A state that mixes actions has no single one to keep.
    states = mdp.pair_state[policy.pairs]
    unmixed = np.bincount(states)[states] == 1
    kept = policy.pairs[unmixed & best[policy.pairs]]
    if len(kept) == len(policy.pairs):
        return policy
    choice = first_marked(best, mdp.first_pair)
    choice[mdp.pair_state[kept]] = kept
    return Policy.choosing(choice)
