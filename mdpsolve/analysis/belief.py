"""Track where the agent may be: b'(s') = alpha P(e|s') sum over s of P(s'|s,a) b(s)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Number, Numbers, first_marked, padded, sum_by
from mdpsolve.errors import InputError, quote, suggest
from mdpsolve.model.model import Model
from mdpsolve.solvers.bellman import outcome_states
from mdpsolve.solvers.chains.elimination import Budget


class Update(NamedTuple):
    """Beliefs have one more entry than there are states, for an episode that has ended."""

    action: int
    observation: int | None
    predicted: Numbers
    likelihood: Numbers | None
    evidence: Number  # P(e), which is 1/alpha
    belief: Numbers


class Beliefs(NamedTuple):
    model: Model
    start: Numbers
    updates: list[Update]


def track(model: Model, steps: Sequence[str]) -> Beliefs:
    belief = start = padded(model.even_start() if model.start is None else model.start)
    budget = Budget() if model.exact else None
    updates = []
    for number, step in enumerate(steps, 1):
        action, observation = _read_step(model, step)
        if budget:
            budget.spend(2 * model.transition_count, belief)
        belief = predicted = _predicted(model, belief, action, number)
        likelihood, evidence = None, model.number(1)
        if model.observations and observation is not None:
            likelihood = padded(model.observations.chances[action, :, observation])
            evidence = (likelihood * predicted).sum()
            if not evidence:
                raise InputError(
                    f"step {number}: the observation "
                    f"{quote(model.observations.names[observation])} is impossible here",
                    f"after {model.actions[action]} the agent can only be in "
                    f"{model.name_states(predicted[:-1] > 0)}, where it has probability 0",
                )
            belief = likelihood * predicted / evidence
        updates.append(Update(action, observation, predicted, likelihood, evidence, belief))
    return Beliefs(model, start, updates)


def _read_step(model: Model, step: str) -> tuple[int, int | None]:
    if ":" not in step or model.actions.find(step) is not None:
        return model.find_action(step), None
    cuts = [index for index, sign in enumerate(step) if sign == ":"]
    cut = next((each for each in cuts if model.actions.find(step[:each]) is not None), cuts[0])
    action, name = model.find_action(step[:cut]), step[cut + 1 :]
    if model.observations is None:
        raise InputError(
            "this problem has no observations",
            "give bare actions, or add `observations` to the file",
        )
    observation = model.observations.names.find(name)
    if observation is None:
        raise InputError(
            f"there is no observation {quote(name)}", suggest(name, model.observations.names)
        )
    return action, observation


def _predicted(model: Model, belief: Numbers, action: int, number: int) -> Numbers:
    resting = model.grid.terminal if model.grid else model.finished
    choice = first_marked(model.action == action, model.first_pair)
    stranded = (choice < 0) & ~resting & (belief[:-1] > 0)
    if stranded.any():
        raise InputError(
            f"step {number}: the agent may be in {model.name_states(stranded)}, where there is no "
            f"action {quote(model.actions[action])}"
        )
    moving = model.following(choice)
    flow = belief[outcome_states(moving)] * moving.probability
    predicted = sum_by(moving.successor, flow, len(belief))
    staying = np.append(choice < 0, True)
    predicted[staying] += belief[staying]
    return predicted
