"""A result's tables, in the order that JSON, CSV and .npz have them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsolve.arrays import Numbers
from mdpsolve.display.columns import Amounts, Column
from mdpsolve.display.numerals import datum
from mdpsolve.display.states import pair_table, q_by_name, q_columns, with_variables
from mdpsolve.display.tables import Table
from mdpsolve.errors import InputError
from mdpsolve.model.layout import Variables
from mdpsolve.results import (
    Approximation,
    AverageReward,
    FiniteHorizon,
    Iterate,
    Result,
    Solution,
    Stop,
    action_numbers,
)

STOP_RULES = {
    Stop.TOLERANCE: "largest change below {threshold:.3g}",
    Stop.EPSILON: "largest change at most epsilon*(1 - gamma)/gamma = {threshold:.3g}",
    Stop.COUNT: "-k {count}",
    Stop.HORIZON: "the horizon of {count}",
    Stop.STABLE_POLICY: "the policy no longer changes",
    Stop.STABLE_POLICY_AND_VALUES: (
        "the policy no longer changes, and values by less than {threshold:.3g}"
    ),
    Stop.SWEEP_CAP: "the cap on sweeps",
    Stop.ROUND_CAP: "the cap on rounds",
    Stop.SWEEPS_DIVERGE: "some utilities are infinite, so the sweeps would never settle",
    Stop.ROUNDS_DIVERGE: "some utilities are infinite, so the rounds would never settle",
}


def as_data(result: Result, with_q: bool) -> dict[str, Any]:
    model, count = result.model, result.iterations
    found = {"method": result.method, "gamma": datum(model.gamma, model.exact)}
    found |= result.table().entries()
    if count is not None:
        found["iterations"] = count
    if history := result.history:
        found["stop"] = STOP_RULES[history.stop].format(threshold=history.threshold, count=count)
        if not isinstance(result, FiniteHorizon):
            found["is_limit"] = not isinstance(result, Approximation)
    if isinstance(result, Approximation):
        found["k"] = result.k
    found["error_bound"] = datum(result.error_bound, False)
    if isinstance(result, AverageReward):
        found["bias_error_bound"] = datum(result.bias_error_bound, False)
    if with_q:
        found["q"] = q_by_name(model, Amounts("q", result.q))
    if result.trace:
        found["trace"] = [_trace_entry(result, each, with_q) for each in result.trace]
    if result.stages:
        found["stages"] = [result.stage_table(each).entries() for each in result.stages]
    if isinstance(result, Solution) and result.cycles:
        found["cycles"] = [
            {
                "value": datum(cycle.value, False),
                "mean_reward": datum(cycle.mean_reward, model.exact),
                "actions": pair_table(model, cycle.pairs).grouped(),
            }
            for cycle in result.cycles
        ]
    return found


def _trace_entry(result: Result, each: Iterate, with_q: bool) -> dict[str, Any]:
    table = result.table(each).led_by("state", "value", "action")
    entry = {"k": each.k, "delta": datum(each.delta, result.model.exact), **table.entries()}
    if with_q and each.q is not None:
        entry["q"] = q_by_name(result.model, Amounts("q", each.q))
    return entry


def as_records(result: Result, with_q: bool) -> Iterator[Table]:
    """A row for each state or, with a horizon, for each state at each stage."""
    model = result.model

    def arranged(table: Table) -> Table:
        # A variable headed steps_left would be read back as the stages of a horizon.
        return with_variables(model, table.led_by("state", "value", "action", "bias"), "steps_left")

    def q(cells: Numbers | None, prefix: str = "") -> list[Column]:
        column = Amounts("q", np.zeros(0) if cells is None else cells)
        return q_columns(model, column, prefix)

    # Q is filled in for the first stage, and for those that were asked for.
    with_own_q = {len(result.stages), *(each.k for each in result.trace)}
    for stage in result.stages:
        table = arranged(result.stage_table(stage))
        yield table.plus(*q(stage.q if stage.k in with_own_q else None)) if with_q else table
    if result.stages:
        return
    table, letter = result.table(), model.notation
    if isinstance(result, AverageReward):
        table, letter = table.plus(Amounts("value", result.values)), "gain"
    columns = arranged(table).columns
    for each in result.trace:
        own = result.table(each).without("state", "action").columns
        columns += [replace(column, name=f"{column.label}_{each.k}") for column in own]
    if with_q:
        columns += q(result.q)
        for each in result.trace:
            columns += [] if each.q is None else q(each.q, f"{letter}_{each.k}_")
    yield Table(columns)


def as_arrays(result: Result, with_q: bool) -> dict[str, Any]:
    model = result.model
    if model.exact:
        raise InputError("an .npz file cannot hold fractions", "leave out --exact, or write .json")
    arrays: dict[str, Any] = {"values": result.values, "actions": list(model.actions)}
    optional = {"policy": result.policy, "bias": result.bias, "error_bound": result.error_bound}
    arrays |= {name: value for name, value in optional.items() if value is not None}
    for column in result.table().without("state", "action").columns:
        arrays[column.key or column.name] = column.series()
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
            # In the smallest integers that fit, since there may be many stages.
            small = np.min_scalar_type(-len(model.actions) - 1)
            choices = (stage.choice for stage in result.stages if stage.choice is not None)
            arrays["stage_policies"] = [action_numbers(model, c).astype(small) for c in choices]
    return arrays
