"""Which actions are optimal, and which of them to name as the policy."""

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers, first_marked, mask_of
from mdpsolve.model import Model
from mdpsolve.solvers import graph
from mdpsolve.solvers.backup import Advantages, Backup, outcome_states
from mdpsolve.solvers.certificate import Accuracy, loss_bound
from mdpsolve.solvers.reduction import Reduction


def tied_pairs(reduction: Reduction, choice: Ints, found: Advantages, doubt: Numbers) -> Bools:
    """The pairs whose advantage is 0, given the `doubt` in each state's value."""
    whole, infinite = reduction.whole, reduction.infinite
    slack = found.rounding
    if doubt.any():
        slack = slack + doubt[whole.pair_state] + Backup(whole).expect(doubt)
    tied: Bools = found.gain >= -slack
    if reduction.safe is not None and infinite.any():
        here = infinite[whole.pair_state]
        tied = np.where(here > 0, graph.may_enter(whole, infinite > 0), tied)
        tied = (tied & reduction.safe) | (here < 0)
    tied[choice[choice >= 0]] = True
    return tied


def first_that_earns(
    reduction: Reduction,
    values: Numbers,
    choice: Ints,
    tied: Bools,
    found: Advantages,
    accuracy: Accuracy,
) -> tuple[Ints, Numbers]:
    """The first tied action of each state, except where that would cost the policy its value.

    `choice` is known to earn the values. Also returns how much the new choice may lose.
    """
    whole, finite = reduction.whole, reduction.infinite == 0
    no_loss = np.zeros(whole.end)
    first = np.where(finite, first_marked(tied, whole.first_pair), choice)
    if (first == choice).all():
        return choice, no_loss
    ending = np.where(finite, first, -1)
    if whole.gamma == 1:
        first, ending = _without_idle_loops(whole, values, choice, tied, finite)
    if whole.exact or (first == choice).all():
        return first, no_loss
    if whole.leak > 0:
        shortfall = (found.rounding - found.gain)[first[first >= 0]].max(initial=0)
        if accuracy.met(values, quick := np.where(whole.terminal, 0, shortfall / whole.leak)):
            return first, quick
    loss = loss_bound(whole, values, ending, found, accuracy)
    return (first, loss) if loss is not None and accuracy.met(values, loss) else (choice, no_loss)


def _without_idle_loops(
    whole: Model, values: Numbers, choice: Ints, tied: Bools, finite: Bools
) -> tuple[Ints, Ints]:
    """The choice to name, and the same with -1 wherever nothing is left to earn."""
    worthless = values == 0
    tied = tied & finite[whole.pair_state]
    pairs = np.flatnonzero(tied)
    part = whole.only(pairs)
    staying = part.successor == outcome_states(part)
    idle = np.logical_and.reduceat(staying, part.first_outcome[:-1])
    tied[pairs[idle & ~worthless[part.pair_state]]] = False
    first = first_marked(tied, whole.first_pair)

    def settled(choice: Ints) -> tuple[Bools, Bools]:
        used = mask_of(choice, whole.pair_count)
        free = used & (whole.reward == 0) & worthless[whole.pair_state]
        done = whole.terminal | ~finite | graph.states_of(whole, graph.avoiding(whole, free, True))
        return done, graph.distances(whole, done, used) >= 0

    done, arriving = settled(first)
    if not arriving.all():
        steered = graph.approach(whole, arriving, tied)
        first = np.where(arriving, first, np.where(steered >= 0, steered, choice))
        done, arriving = settled(first)
    first = np.where(finite & arriving.all(), first, choice)
    return first, np.where(done, -1, first)
