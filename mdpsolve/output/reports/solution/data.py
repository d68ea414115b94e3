"""A result as JSON, as records and as arrays."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.errors import InputError
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.output.frames import variable_cells
from mdpsolve.output.numerals import data, datum
from mdpsolve.output.pictures import describe_policy
from mdpsolve.output.reports.naming import Namer
from mdpsolve.output.reports.solution import sentences
from mdpsolve.output.writers import records
from mdpsolve.results import (
    Actions,
    Approximation,
    AverageReward,
    FiniteHorizon,
    Iterate,
    Result,
    action_numbers,
)


def as_data(result: Result, with_q: bool) -> dict[str, Any]:
    model, namer = result.model, Namer(result.model)
    found = {"method": result.method, "gamma": datum(model.gamma, model.exact)}
    if isinstance(result, AverageReward):
        found |= {"gain": namer.values(result.values), "bias": namer.values(result.bias)}
    else:
        found["values"] = namer.values(result.values)
    found |= namer.actions_behind(result.actions)
    if result.iterations is not None:
        found["iterations"] = result.iterations
    if result.history:
        found["stop"] = sentences.stop_rule(result.history, result.iterations)
        if not isinstance(result, FiniteHorizon):
            found["is_limit"] = not isinstance(result, Approximation)
    if isinstance(result, Approximation):
        found["k"] = result.k
    found["error_bound"] = datum(result.error_bound, False)
    if isinstance(result, AverageReward):
        found["bias_error_bound"] = datum(result.bias_error_bound, False)
    if with_q:
        found["q"] = namer.q(result.q)
    if result.trace:
        found["trace"] = [_trace_entry(namer, each, with_q) for each in result.trace]
    if isinstance(result, FiniteHorizon):
        found["stages"] = [{"steps_left": each.k, **namer.table(each)} for each in result.stages]
    if sentences.cycles(result):
        found["cycles"] = [
            {
                "value": datum(cycle.value, False),
                "mean_reward": datum(cycle.mean_reward, model.exact),
                "actions": namer.actions_by_state(cycle.pairs),
            }
            for cycle in sentences.cycles(result)
        ]
    return found | {"notes": result.notes}


def _trace_entry(namer: Namer, each: Iterate, with_q: bool) -> dict[str, Any]:
    entry = {"k": each.k, "delta": datum(each.delta, namer.model.exact), **namer.table(each)}
    if each.bias is not None:
        entry |= {"gain": entry.pop("values"), "bias": namer.values(each.bias)}
    if with_q and each.q is not None:
        entry["q"] = namer.q(each.q)
    return entry


def as_records(result: Result, with_q: bool) -> Iterator[Sequence[Any]]:
    """A row for each state or, with a horizon, for each state at each stage."""
    if isinstance(result, FiniteHorizon):
        yield from _stage_records(result, with_q)
        return
    model = result.model
    columns = Columns(model)
    table = columns.leading(result.values, result.actions)
    if isinstance(result, AverageReward):
        table |= {"bias": data(result.bias, model.exact), "gain": table["value"]}
    table |= columns.variables(result.actions, taken=table)
    letter = "gain" if isinstance(result, AverageReward) else model.notation
    for each in result.trace:
        table[f"{letter}_{each.k}"] = data(each.values, model.exact)
        if each.bias is not None:
            table[f"bias_{each.k}"] = data(each.bias, model.exact)
    if with_q:
        table |= columns.q(result.q)
        for each in result.trace:
            if each.q is not None:
                table |= columns.q(each.q, prefix=f"{letter}_{each.k}_")
    yield [records.cell(heading) for heading in table]
    yield from zip(*table.values(), strict=True)


def _stage_records(result: FiniteHorizon, with_q: bool) -> Iterator[Sequence[Any]]:
    """Q is filled in for the first stage, and for those that were asked for."""
    columns, horizon = Columns(result.model), len(result.stages)
    with_own_q = {horizon, *(each.k for each in result.trace)}
    for stage in result.stages:
        table = columns.leading(stage.values, stage.actions)
        table["steps_left"] = [stage.k] * result.model.state_count
        table |= columns.variables(stage.actions, taken=table)
        if with_q:
            table |= columns.q(stage.q if stage.k in with_own_q else None)
        if stage.k == horizon:
            yield [records.cell(heading) for heading in table]
        yield from zip(*table.values(), strict=True)


class Columns:
    """Turns a model's arrays into columns with a cell for each state, under their headings."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.states = [records.cell(name) for name in model.states]
        self.actions = [records.cell(name) for name in model.actions]

    def leading(self, values: Numbers, actions: Actions) -> dict[str, list[Any]]:
        cells = data(values, self.model.exact)
        return {"state": self.states, "value": cells, "action": self._actions(actions)}

    def variables(self, actions: Actions, taken: Collection[str]) -> dict[str, list[Any]]:
        # A column headed steps_left would be read back as the stages of a horizon.
        return variable_cells(self.model, actions, [*taken, "steps_left"], records.cell)

    def _actions(self, actions: Actions) -> list[str]:
        model = self.model
        if actions is None:
            return [""] * model.state_count
        if isinstance(actions, Policy):
            describe = describe_policy(model, actions, False)
            return [records.cell(describe(state)) for state in range(model.state_count)]
        numbers = action_numbers(model, actions.choice).tolist()
        return [self.actions[number] if number >= 0 else "" for number in numbers]

    def q(self, q: Numbers | None, prefix: str = "") -> dict[str, list[Any]]:
        model = self.model
        cells = np.full((len(model.actions), model.state_count), None)
        if q is not None:
            cells[model.action, model.pair_state] = data(q, model.exact)
        headings = [f"{prefix}q_{name}" for name in model.actions]
        return dict(zip(headings, cells.tolist(), strict=True))


def as_arrays(result: Result, with_q: bool) -> dict[str, Any]:
    model = result.model
    if model.exact:
        raise InputError("an .npz file cannot hold fractions", "leave out --exact, or write .json")
    arrays: dict[str, Any] = {"values": result.values, "actions": list(model.actions)}
    optional = {"policy": result.policy, "bias": result.bias, "error_bound": result.error_bound}
    arrays |= {name: value for name, value in optional.items() if value is not None}
    if isinstance(result, AverageReward):
        arrays["gain"] = result.values
    if model.grid:
        arrays["grid"] = model.grid.state_at
    elif isinstance(model.layout, Variables) and model.layout.states.is_complete:
        arrays["shape"] = [len(each) for each in model.layout.ranges.values()]
    else:
        arrays["states"] = list(model.states)
    if with_q:
        arrays |= {"q": result.q, "s_indices": model.pair_state, "a_indices": model.action}
    if result.trace:
        arrays["trace_k"] = [each.k for each in result.trace]
        arrays["trace_values"] = [each.values for each in result.trace]
        if with_q:
            no_q = np.full(model.pair_count, np.nan)  # nothing produced U_0
            arrays["trace_q"] = [no_q if each.q is None else each.q for each in result.trace]
    if isinstance(result, FiniteHorizon):
        arrays["stage_values"] = result.stage_values
        if result.evaluated is None:
            arrays["stage_policies"] = _stage_policies(result)
    return arrays


def _stage_policies(result: FiniteHorizon) -> Ints:
    """In the smallest integers that fit, and a row at a time, since there may be many stages."""
    smallest = np.min_scalar_type(-len(result.model.actions) - 1)
    policies = np.empty(result.stage_values.shape, dtype=smallest)
    for step, stage in enumerate(result.stages):
        assert stage.choice is not None
        policies[step] = action_numbers(result.model, stage.choice)
    return policies
