"""A result as JSON, as records and as arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mdpsolve.arrays import Bools, Ints, Numbers
from mdpsolve.errors import InputError
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.output.numerals import data, datum
from mdpsolve.output.reports.pictures import describe_policy
from mdpsolve.output.writers import records
from mdpsolve.results import Iterate, Result, action_numbers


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
        pairs = np.flatnonzero(tied)
        return {
            state: list(actions)
            for state, actions in self.by_pair(pairs, range(len(pairs))).items()
        }

    def mixed_policy(self, policy: Policy) -> dict[str, Any]:
        exact = self.model.exact
        nested = self.by_pair(policy.pairs, data(policy.weights(exact), exact))
        return {state: mix if len(mix) > 1 else next(iter(mix)) for state, mix in nested.items()}

    def table(self, each: Iterate) -> dict[str, Any]:
        entry: dict[str, Any] = {"values": self.values(each.values)}
        if each.evaluated:
            entry["policy"] = self.mixed_policy(each.evaluated)
        elif each.choice is not None and each.tied is not None:
            entry |= {"policy": self.policy(each.choice), "optimal_actions": self.ties(each.tied)}
        return entry


def as_data(result: Result, with_q: bool) -> dict[str, Any]:
    model, namer = result.model, Namer(result.model)
    tied = result.ties() if result.ties else None
    found = {"method": result.method, "gamma": datum(model.gamma, model.exact)}
    found |= namer.table(Iterate(0, result.values, None, result.choice, tied, result.evaluated))
    if result.bias is not None:
        found |= {"gain": found.pop("values"), "bias": namer.values(result.bias)}
    if result.iterations is not None:
        found["iterations"] = result.iterations
    if result.stop:
        found["stop"] = result.stop
    if result.k is not None:
        found["k"] = result.k
    found["error_bound"] = datum(result.error_bound, False)
    if with_q:
        found["q"] = namer.by_pair(np.arange(model.pair_count), data(result.q, model.exact))
    if result.trace:
        found["trace"] = [
            {"k": each.k, "delta": datum(each.delta, model.exact), **namer.table(each)}
            for each in result.trace
        ]
    if result.stages:
        found["stages"] = [{"steps_left": each.k, **namer.table(each)} for each in result.stages]
    if result.cycles:
        found["cycles"] = [
            {
                "value": datum(cycle.value, False),
                "mean_reward": datum(cycle.mean_reward, model.exact),
                "actions": {
                    s: list(a)
                    for s, a in namer.by_pair(cycle.pairs, range(len(cycle.pairs))).items()
                },
            }
            for cycle in result.cycles
        ]
    return found | {"notes": list(result.notes)}


def as_records(result: Result, with_q: bool) -> Iterator[Sequence[Any]]:
    model, exact = result.model, result.model.exact
    states, actions = list(map(records.cell, model.states)), [*map(records.cell, model.actions), ""]

    def action_column(each: Iterate) -> list[str]:
        if each.evaluated:
            return list(
                map(
                    records.cell,
                    map(describe_policy(model, each.evaluated, False), range(model.state_count)),
                )
            )
        if each.choice is None:
            return [""] * model.state_count
        return [actions[action] for action in action_numbers(model, each.choice).tolist()]

    extra: dict[str, list[Any]] = {}
    if result.bias is not None:
        extra["bias"] = data(result.bias, exact)
    for each in () if result.stages else result.trace:
        extra[f"U_{each.k}"] = data(each.values, exact)
    if with_q:
        table = np.full((len(model.actions), model.state_count), None)
        table[model.action, model.pair_state] = data(result.q, exact)
        extra |= {
            f"q_{name}": column for name, column in zip(actions, table.tolist(), strict=False)
        }
    yield ["state", "value", "action", *["steps_left"] * bool(result.stages), *extra]
    for each in result.stages or [
        Iterate(0, result.values, choice=result.choice, evaluated=result.evaluated)
    ]:
        left = [[each.k] * model.state_count] * bool(result.stages)
        yield from zip(
            states,
            data(each.values, exact),
            action_column(each),
            *left,
            *extra.values(),
            strict=True,
        )
        extra = {name: [None] * model.state_count for name in extra}


def as_arrays(result: Result, with_q: bool) -> dict[str, Any]:
    model = result.model
    if model.exact:
        raise InputError("an .npz file cannot hold fractions", "leave out --exact, or write .json")
    arrays: dict[str, Any] = {"values": result.values, "actions": list(model.actions)}
    optional = {"policy": result.policy, "bias": result.bias, "error_bound": result.error_bound}
    arrays |= {name: value for name, value in optional.items() if value is not None}
    if model.grid:
        arrays["grid"] = model.grid.state_at
    elif isinstance(model.layout, Variables):
        arrays["shape"] = [len(each) for each in model.layout.ranges.values()]
    else:
        arrays["states"] = list(model.states)
    if with_q:
        arrays |= {"q": result.q, "s_indices": model.pair_state, "a_indices": model.action}
    if result.stages:
        arrays["stage_values"] = [stage.values for stage in result.stages]
        if choices := [stage.choice for stage in result.stages if stage.choice is not None]:
            arrays["stage_policies"] = [action_numbers(model, choice) for choice in choices]
    return arrays
