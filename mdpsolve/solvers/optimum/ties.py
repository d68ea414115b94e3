"""Which actions are optimal, and which of them to name as the policy."""

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers, first_marked, mask_of, pick
from mdpsolve.model.process import Process
from mdpsolve.solvers import bellman, graph
from mdpsolve.solvers.bellman import outcome_states
from mdpsolve.solvers.estimates.tiny_values import swept_to_rounding
from mdpsolve.solvers.optimum.accuracy import Accuracy, Bound
from mdpsolve.solvers.optimum.certificate import Candidate, loss_bound, quick_bound
from mdpsolve.solvers.optimum.reduction import Reduction

# A value's rounding is that of the largest numbers within about this many steps of its state.
STEPS_OF_ROUNDING = 8
NEARLY_UNDERFLOWING = 1e-250
# A power of two, so that multiplying by it rounds nothing.
MAGNIFIED = 2.0**1000
HUGE = 1e300


def gross_values(process: Process, values: Numbers, choice: Ints) -> Numbers:
    """The size of each value before anything cancelled in it, which sets its rounding."""
    gross = np.abs(values)
    paid = process.reward[choice[choice >= 0]]
    if process.exact or not (paid > 0).any() or not (paid < 0).any():
        return gross
    chain = process.following(choice)
    unsigned = chain.paying(chain.reward_magnitude)
    for _ in range(STEPS_OF_ROUNDING):
        gross = bellman.backup(unsigned, gross)
    return gross


def tied_pairs(reduction: Reduction, values: Numbers, choice: Ints) -> Bools:
    """The pairs that are as good as an optimal choice. `values` has 0 for the infinite ones."""
    whole, infinite = reduction.whole, reduction.infinite
    q, gross = bellman.look_ahead(whole, values), gross_values(whole, values, choice)
    # The choice may itself fall a tie's width short. But Q leaves the infinite values out.
    best = bellman.first_best(whole, q) if infinite is None else choice
    tied = bellman.tied_with(whole, q, gross, best)
    if reduction.safe is not None and infinite is not None:
        here = infinite[whole.pair_state]
        tied = np.where(here > 0, graph.may_enter(whole, infinite > 0), tied)
        tied = (tied & reduction.safe) | (here < 0)
    tied[choice[choice >= 0]] = True
    return tied


def underflows(process: Process, values: Numbers) -> bool:
    """Whether the discount, not the rewards' own size, brings values near the smallest float."""
    if process.exact or process.gamma == 1:
        return False
    magnitudes = np.abs(values)
    faint = (magnitudes < NEARLY_UNDERFLOWING) & (magnitudes > 0)
    return bool(faint.any() and process.largest_reward > 1e-200)


def ties_beyond_underflow(process: Process, values: Numbers, tied: Bools) -> Bools:
    """The tied pairs, with the faintest values magnified and worked out again, band by band."""
    while underflows(process, values):
        faint = (np.abs(values) < NEARLY_UNDERFLOWING) & ~process.terminal
        with np.errstate(over="ignore"):
            process = process.paying(np.clip(process.reward * MAGNIFIED, -HUGE, HUGE))
            values = np.clip(np.where(faint, 0, values) * MAGNIFIED, -HUGE, HUGE)
        values = swept_to_rounding(process, values, faint)
        sharper = bellman.best_pairs(process, bellman.look_ahead(process, values), values)
        tied = np.where(faint[process.pair_state], sharper, tied)
    return tied


def first_that_earns(
    reduction: Reduction,
    values: Numbers,
    choice: Ints,
    tied: Bools,
    accuracy: Accuracy,
) -> tuple[Ints, Bound]:
    """The first tied action of each state, except where that would cost the policy its value.

    `choice` is known to earn the values. Also returns how much the new choice may lose.
    """
    whole, finite = reduction.whole, reduction.finite
    no_loss, pairs = 0.0, np.flatnonzero(tied)
    # Only the tied pairs of finite states matter, so the rest look like terminals here.
    pairs = pairs[finite[np.searchsorted(whole.first_pair, pairs, side="right") - 1]]
    optimal = whole.only(pairs)
    known = np.where(optimal.terminal, -1, np.searchsorted(pairs, choice))
    first = ending = optimal.first_choice()
    if whole.gamma == 1 and (first != known).any():
        first, ending = _without_idle_loops(optimal, values == 0, known)
    if (first == known).all():
        return choice, no_loss
    named = np.where(finite, pick(pairs, first, -1), choice)
    if whole.exact:
        return named, no_loss
    found = bellman.advantages(optimal, values)
    if whole.gamma < 1:
        shortfall = pick(found.rounding - found.value, first).max(initial=0)
        loss = quick_bound(optimal, values, shortfall, accuracy)
        if loss is not None:
            return named, loss
    lost = loss_bound(Candidate(optimal, values, ending, found, accuracy))
    return (named, lost) if lost is not None and accuracy.met(values, lost) else (choice, no_loss)


def _without_idle_loops(optimal: Process, worthless: Bools, known: Ints) -> tuple[Ints, Ints]:
    """The choice to name, and the same with -1 wherever nothing is left to earn."""
    staying = optimal.successor == outcome_states(optimal)
    idle = np.logical_and.reduceat(staying, optimal.first_outcome[:-1])
    useful = ~idle | worthless[optimal.pair_state]
    free = (optimal.reward == 0) & worthless[optimal.pair_state]

    def settled(choice: Ints) -> tuple[Bools, Bools]:
        used = mask_of(choice, optimal.pair_count)
        done = optimal.terminal | graph.states_of(
            optimal, graph.avoiding(optimal, used & free, True)
        )
        return done, graph.distances(optimal, done, used) >= 0

    first = first_marked(useful, optimal.first_pair)
    done, arriving = settled(first)
    if not arriving.all():
        steered = graph.approach(optimal, arriving, useful)
        first = np.where(arriving, first, np.where(steered >= 0, steered, known))
        done, arriving = settled(first)
    return first if arriving.all() else known, np.where(done, -1, first)
