"""With no discount, actions that each tie for the best may together go round for ever."""

from dataclasses import replace

import numpy as np

from mdpsolve.analysis.exercise import Exercise
from mdpsolve.analysis.marking.comparing import FixedKey
from mdpsolve.analysis.marking.diagnosis import Diagnosis, name_states
from mdpsolve.analysis.marking.marks import MarkedSheet
from mdpsolve.arrays import Bools, is_finite
from mdpsolve.solvers.optimum.optimum import Optimum, optimum


def judged_as_a_whole(marked: MarkedSheet, solution: Exercise) -> MarkedSheet:
    """The typed actions must earn the optimum, given the best ones wherever none was typed."""
    model, wrong = solution.model, set(marked.wrong)
    typed = {each: pairs for each, pairs in marked.pairs_typed.items() if each not in wrong}
    if model.gamma < 1 or not typed:
        return marked
    allowed = np.ones(model.pair_count, dtype=bool)
    for question, pairs in typed.items():
        allowed[model.pairs(question.state)] = False
        allowed[pairs] = True
    earned = optimum(model.only(np.flatnonzero(allowed)))
    is_short, choice = _falls_short(earned, solution), solution.optimal_choice
    # A state that does as the solution does loses only through the others.
    astray = [q for q, pairs in typed.items() if is_short[q.state] and choice[q.state] not in pairs]
    if not astray:
        return marked
    corrected = solution.tied.copy()
    for question in astray:
        corrected[model.pairs(question.state)] = False
        corrected[choice[question.state]] = True
    state = astray[0].state
    message = (
        f"The actions at {name_states(model, astray)} each tie for the best, but together they "
        f"never collect the reward: from {model.states[state]} they earn "
        f"{float(earned.values[state]):.6g}, not {float(solution.values[state]):.6g}."
    )
    return replace(
        marked,
        key=FixedKey(model, solution.values, solution.q, corrected, solution.error_bound),
        wrong=sorted([*marked.wrong, *astray]),
        diagnoses=[*marked.diagnoses, Diagnosis("never_ends", message, astray)],
    )


def _falls_short(earned: Optimum, solution: Exercise) -> Bools:
    best = solution.values
    finite = is_finite(best) & is_finite(earned.values)
    loss = np.abs(np.where(finite, best, 0) - np.where(finite, earned.values, 0))
    doubt = earned.error_bound + solution.error_bound
    short: Bools = np.where(finite, loss > 2 * doubt, best != earned.values)
    return short
