"""Prove that no policy has a better gain than the one that was found, nor a better bias."""

import numpy as np

from mdpsolve.arrays import EPSILON, Numbers, pick
from mdpsolve.errors import NoAnswer
from mdpsolve.model.process import Process
from mdpsolve.solvers import graph
from mdpsolve.solvers.average.improvement import Round, best_policy
from mdpsolve.solvers.graphs.expansion import expanded
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.optimum import optimum
from mdpsolve.solvers.optimum.reduction import merged

MOST_ROUNDS_ON_THE_ROUNDING = 5


def highest_gain(process: Process, latest: Round, accuracy: Accuracy) -> Numbers:
    """For each state, a gain that no policy beats.

    In the long run an episode has ended, or stays in one end component. There its reward per step
    is the long-run mean of r + P h - h, whatever h is, so it is no more than the largest of those
    (Odoni, 1969). Which component to head for is a problem of total reward.
    """
    gain, (_, advantage, rounding, _) = latest.found.gain, latest.comparison
    own_gain = gain[process.pair_state]
    excess = advantage + rounding
    if rounding.max() > accuracy.allowed(gain).min() / 4:
        # The rounding is large only where h is, and those states may be seldom visited. So let e be
        # the excess, and g', h' a gain and relative values for the reward e. The long-run mean of e
        # is that of e + P h' - h', which is close to g' in every state, however large e is there.
        spread = best_policy(
            process.paying(excess), latest.choice, None, None, MOST_ROUNDS_ON_THE_ROUNDING
        )
        excess = (
            spread.found.gain[process.pair_state]
            + spread.comparison.advantage
            + spread.comparison.rounding
        )
    per_step = own_gain + excess + 2 * EPSILON * (np.abs(own_gain) + np.abs(excess))
    highest = np.full(
        process.state_count, per_step.max(initial=0 if graph.may_end(process) else -np.inf)
    )
    if accuracy.met(gain, highest - gain):
        return highest
    try:
        whole = expanded(process)
        added = (0, whole.pair_count - process.pair_count)
        per_step = np.pad(per_step, added, constant_values=-np.inf)
        return _best_settling(whole, per_step)[: process.state_count]
    except NoAnswer:
        return highest


def _best_settling(process: Process, per_step: Numbers) -> Numbers:
    """A bound on the best that one can do, if each end component is worth its best step."""
    components = graph.end_components(process, graph.all_pairs(process))
    everything = np.ones(process.state_count, dtype=bool)
    quotient, state, old_pair = merged(process, components, everything, graph.all_pairs(process))
    worth = np.full(quotient.state_count, -np.inf)
    np.maximum.at(worth, state[process.pair_state[components.inside]], per_step[components.inside])
    found = optimum(quotient.paying(np.where(old_pair < 0, worth[quotient.pair_state], 0)))
    return pick(found.values, state) + np.where(process.terminal, 0, found.error_bound)


def bias_left_to_gain(process: Process, latest: Round, accuracy: Accuracy) -> Numbers:
    """How much more bias another policy with the best gain may have, on its way to a closed class.

    With g and h the gain and bias of the policy found, and A = r + P h - h - g, another policy's
    bias exceeds h by the expected total of its A. An A that is lost in rounding adds up, if tied
    actions can put off arriving for long enough. So this is the best total of A plus its error.

    On a cycle that total would be infinite. So one thing is assumed: an action on a cycle of tied
    actions is exactly tied. If that leaves it infinite, the same is assumed on cycles that have
    nearly tied actions too. A small process is solved in fractions instead: see `best.py`.
    """
    drift, advantage, _, width = latest.comparison
    allowed = accuracy.allowed(latest.found.bias)
    most = advantage + width
    most[latest.choice[latest.choice >= 0]] = 0  # which is exact, by the definition of the bias
    # A pair that loses more than all that is allowed cannot be part of a better way.
    pairs = np.flatnonzero((drift == 0) & (most > -allowed.max()))
    if not (most[pairs] > 0).any():
        return process.zeros()
    part = expanded(process.only(pairs))
    added = (0, part.pair_count - len(pairs))  # the pairs between two steps, which pay nothing
    most, tied = (
        np.pad(most[pairs], added),
        np.pad(latest.comparison.tied[pairs], added, constant_values=True),
    )
    for closing_a_cycle in (tied, graph.all_pairs(part)):
        most[graph.end_components(part, closing_a_cycle).inside & tied] = 0
        if not (most > 0).any():
            return process.zeros()
        found = optimum(part.paying(most), float(allowed.min()) / 10)
        if found.finite:
            break
    return np.maximum(found.values[: process.state_count], 0) + found.error_bound
