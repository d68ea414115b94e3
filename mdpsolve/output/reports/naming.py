"""A model's arrays as mappings by name, for JSON."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.output.numerals import data
from mdpsolve.results import Actions, Iterate, action_numbers


class Namer:
    """Turns a model's arrays into mappings by name. The names are made once."""

    def __init__(self, model: Model) -> None:
        self.model, self.states, self.actions = model, list(model.states), list(model.actions)

    def values(self, values: Numbers) -> dict[str, Any]:
        return dict(zip(self.states, data(values, self.model.exact), strict=True))

    def policy(self, choice: Ints) -> dict[str, str]:
        chosen = zip(self.states, action_numbers(self.model, choice).tolist(), strict=True)
        return {state: self.actions[action] for state, action in chosen if action >= 0}

    def by_pair(self, pairs: Ints, values: Sequence[Any]) -> dict[str, dict[str, Any]]:
        nested: dict[str, dict[str, Any]] = {}
        model = self.model
        for state, action, value in zip(
            model.pair_state[pairs].tolist(), model.action[pairs].tolist(), values, strict=True
        ):
            nested.setdefault(self.states[state], {})[self.actions[action]] = value
        return nested

    def ties(self, tied: Bools) -> dict[str, list[str]]:
        return self.actions_by_state(np.flatnonzero(tied))

    def mixed_policy(self, policy: Policy) -> dict[str, Any]:
        exact = self.model.exact
        nested = self.by_pair(policy.pairs, data(policy.weights(exact), exact))
        return {state: mix if len(mix) > 1 else next(iter(mix)) for state, mix in nested.items()}

    def q(self, q: Numbers) -> dict[str, dict[str, Any]]:
        return self.by_pair(np.arange(self.model.pair_count), data(q, self.model.exact))

    def actions_behind(self, actions: Actions) -> dict[str, Any]:
        if actions is None:
            return {}
        if isinstance(actions, Policy):
            return {"policy": self.mixed_policy(actions)}
        return {"policy": self.policy(actions.choice), "optimal_actions": self.ties(actions.ties())}

    def table(self, each: Iterate) -> dict[str, Any]:
        return {"values": self.values(each.values), **self.actions_behind(each.actions)}

    def actions_by_state(self, pairs: Ints) -> dict[str, list[str]]:
        nested = self.by_pair(pairs, range(len(pairs)))
        return {state: list(actions) for state, actions in nested.items()}
