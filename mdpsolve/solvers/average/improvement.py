"""Policy iteration for the gain, and then for the bias (Veinott, 1966; Puterman, section 10.3)."""

from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Bools, Ints, Numbers, filled, first_marked, pick
from mdpsolve.errors import NoAnswer
from mdpsolve.model.process import Process
from mdpsolve.solvers.average.evaluation import TIE, Comparison, Evaluated, compared, evaluated
from mdpsolve.solvers.bellman import advantages, first_best
from mdpsolve.solvers.chains.elimination import Budget
from mdpsolve.solvers.chains.library import IllConditioned
from mdpsolve.solvers.optimum.accuracy import PROMISED

# A difference in the bias of less than this share of it, or of the reward scale, is not pursued.
NEGLIGIBLE = PROMISED / 10
# Elimination is tried on a policy that floats cannot otherwise solve, up to this many transitions.
ELIMINATED_TRANSITIONS = 20_000


class Round(NamedTuple):
    choice: Ints
    found: Evaluated
    comparison: Comparison
    number: int = 1
    is_stable: bool = True  # false if the rounds went in a circle, or were cut short


def round_of(process: Process, choice: Ints, budget: Budget | None, start: Numbers | None) -> Round:
    chain = process.following(choice)
    try:
        found = evaluated(chain, budget, chain.size <= ELIMINATED_TRANSITIONS, start)
    except NoAnswer:  # not even elimination can follow it
        raise IllConditioned from None
    return Round(choice, found, compared(process, choice, found))


def howards_choice(process: Process, choice: Ints, comparison: Comparison) -> Ints:
    """The textbook's improvement: of the gain if any state's can be improved, and else of h."""
    if (comparison.drift > 0).any():
        return _where_any(process, comparison.drift > 0, comparison.drift, choice)
    return _where_any(process, comparison.better, comparison.advantage, choice)


def improved_choice(process: Process, latest: Round) -> Ints:
    """Each state improves the gain if it can, and else h, and else the level of h.

    All the policies of tied actions have the same gain and the same differences of h. They may
    still keep to different states in the long run, which sets the level. With w the bias of the
    reward -h, a tied action with a larger P w raises that level, and if none has, no policy does.
    """
    choice, found, comparison, *_ = latest
    improved = choice
    if np.count_nonzero(comparison.tied) > np.count_nonzero(choice >= 0):
        unpaid = process.paying(filled(process.pair_count, 0, process.exact))
        level, rounding = advantages(unpaid, -found.means.relative - found.means.correction)
        level = level - pick(level, choice)[process.pair_state]
        if not process.exact:
            rounding = TIE * (rounding + pick(rounding, choice)[process.pair_state])
            rounding += _negligible(process, found.bias)[process.pair_state]
        improved = _where_any(process, comparison.tied & (level > rounding), level, improved)
    improved = _where_any(process, comparison.better, comparison.advantage, improved)
    return _where_any(process, comparison.drift > 0, comparison.drift, improved)


def _negligible(process: Process, bias: Numbers) -> Numbers:
    return NEGLIGIBLE * np.maximum(np.abs(bias), process.reward_scale)


def _where_any(process: Process, marked: Bools, score: Numbers, otherwise: Ints) -> Ints:
    """Each state's marked pair with the highest score, if it has one."""
    if not marked.any():
        return otherwise
    score = np.where(marked, score, -np.inf)
    if not process.exact:  # so that rounding does not decide between equals
        highest = pick(score, first_best(process, score))
        is_highest = score >= (highest - 1e-9 * np.abs(highest))[process.pair_state]
        score = (marked & is_highest).astype(float)
    best = first_best(process, score)
    return np.where(pick(marked, best, False), best, otherwise)


def best_policy(
    process: Process,
    choice: Ints,
    budget: Budget | None,
    start: Numbers | None = None,
    most_rounds: int = 1_000,
) -> Round:
    """From any policy. `start` has its relative values, if they are known."""
    seen: set[int] = set()
    while True:
        seen.add(hash(choice.tobytes()))
        progress.report("multichain policy iteration", len(seen))
        latest = round_of(process, choice, budget, start)
        choice = improved_choice(process, latest)
        if hash(choice.tobytes()) in seen or len(seen) == most_rounds:
            return latest._replace(
                number=len(seen), is_stable=bool((choice == latest.choice).all())
            )
        start = None if process.exact else latest.found.bias


def first_that_is_best(process: Process, best: Round, budget: Budget | None) -> Round:
    """The first tied action of each state, changed only in the states whose bias it would lower.

    Which of the best policies the rounds end in depends on where they began. This one does not.
    """
    tied, target = best.comparison.tied, best.found
    choice, seen = first_marked(tied, process.first_pair), set[int]()
    doubt = 0 if process.exact else _negligible(process, target.bias)
    while (choice != best.choice).any() and hash(choice.tobytes()) not in seen:
        seen.add(hash(choice.tobytes()))
        latest = round_of(process, choice, budget, None if process.exact else target.bias)
        found = latest.found
        short = found.bias < target.bias - doubt - target.bias_error
        short |= found.gain < target.gain - TIE * (target.gain_error + found.gain_error)
        if not found.is_proved:
            break
        if not short.any():
            return latest._replace(number=best.number)
        improved = improved_choice(process, latest)
        choice = np.where(short & pick(tied, improved, False), improved, choice)
    return best
