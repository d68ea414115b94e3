"""Set a textbook run beside the sound optimum, and say or repair what went wrong.

A small change between sweeps does not show that the values are close: convergence may be slow, and
at gamma = 1 Bellman's equation has other solutions. There, too, a policy that no change of one
action improves may still not be the best.
"""

from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import EPSILON, Bools, Ints, Numbers, is_finite
from mdpsolve.model.model import Model
from mdpsolve.solvers import graph
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.optimum import Optimum
from mdpsolve.solvers.textbook.value_iteration import Update

INSTEAD = "so the final values shown here were found by another, reliable method."


def distance(values: Numbers, truth: Optimum) -> float:
    """A bound on how far the values are from the true ones."""
    gap = np.abs(truth.values - values.astype(float)).max()
    return float((gap + truth.error_bound) * (1 + 4 * EPSILON))


def wrong_states(model: Model, values: Numbers, truth: Numbers) -> Bools:
    """Where the values miss the truth by more than is promised; in fractions, by anything."""
    wrong: Bools = values != truth
    if values.dtype != object:
        finite = is_finite(values) & is_finite(truth)
        near = truth[finite].astype(float)
        wrong[finite] = np.abs(values[finite] - near) > Accuracy(model.reward_scale).allowed(near)
    return wrong


def notes_on_sweeps(model: Model, last: Update, truth: Numbers) -> list[str]:
    """What to say of the sweep, in floats, at which the default rule stopped."""
    wrong = wrong_states(model, last.values, truth)
    if not wrong.any():
        return []
    values, truth = last.values, truth.astype(float)
    state = int(np.argmax(np.where(wrong, np.abs(values - truth), 0)))
    where = f"{model.states[state]} at {values[state]:.7g}, though it is worth {truth[state]:.7g}"
    if model.gamma == 1 and last.delta <= EPSILON * np.abs(values).max():
        fault = "With gamma 1, Bellman's equation can have wrong solutions. The sweeps found one"
    else:
        fault = "The changes became tiny while the values were still far off. The sweeps stopped"
    return [f"{fault} with {where}, {INSTEAD}"]


class Repair(NamedTuple):
    choice: Ints
    reason: str


def repair(model: Model, choice: Ints, values: Numbers, truth: Optimum) -> Repair:
    """A better policy than one at which policy iteration has stalled, short of the optimum."""
    short = wrong_states(model, values, truth.values)
    losing = values * model.sign == -np.inf
    if not (short & losing).any():
        names = model.name_states(short, 3)
        reason = f"{names} can do better, but only if several actions change at once"
        return Repair(np.where(short, truth.choice, choice), reason)
    # It is enough to head for the states that do not lose without end. The rounds do the rest.
    safe = ~graph.may_enter(model, truth.values * model.sign == -np.inf)
    heading = graph.approach(model, ~losing, safe)
    escape = np.where(heading >= 0, heading, truth.choice)
    names = model.name_states(short & losing, 3)
    reason = f"the episode may never end from {names}, and no single new action cures that"
    return Repair(np.where(short & losing, escape, choice), reason)
