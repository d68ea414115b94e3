"""Results as pandas data frames. pandas is imported only when one is asked for."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpsolve.arrays import Ints
from mdpsolve.errors import missing_extra
from mdpsolve.model.columns import action_columns, is_numeric, state_columns, unused_heading
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy
from mdpsolve.model.variables.domains import Column
from mdpsolve.output.pictures import describe_policy
from mdpsolve.results import Actions, AverageReward, BestActions, Result, action_numbers

if TYPE_CHECKING:
    from pandas import DataFrame

    from mdpsolve.analysis.markov_chain.results import Analysis
    from mdpsolve.analysis.sensitivity.results import Sweep


def frame(columns: Mapping[str, Any]) -> "DataFrame":
    """From a list or an array for each column. A single value fills its column."""
    return _pandas().DataFrame(columns)


def _pandas() -> Any:
    try:
        import pandas
    except ImportError:
        raise missing_extra("to_frame()", "pandas") from None
    return pandas


def _stacked(tables: list[dict[str, Any]]) -> "DataFrame":
    return _pandas().concat(map(frame, tables), ignore_index=True)


def result_frame(result: Result) -> "DataFrame":
    model = result.model
    if isinstance(result, AverageReward):
        numbers = {"gain": result.values, "bias": result.bias}
        return frame(by_state(model, numbers, result.actions))
    if not result.stages:
        return frame(by_state(model, {"value": result.values}, result.actions))
    return _stacked(
        [
            by_state(model, {"steps_left": stage.k, "value": stage.values}, stage.actions)
            for stage in result.stages
        ]
    )


def analysis_frame(analysis: "Analysis") -> "DataFrame":
    numbers = {
        "start": analysis.start,
        "ending": analysis.endings,
        "long_run": analysis.long_run,
        "at_horizon": analysis.at_horizon,
        "visits": analysis.visits,
        "until_settled": analysis.until_settled.shares if analysis.until_settled else None,
    }
    numbers |= analysis.state_columns()
    if analysis.distribution is not None:
        numbers |= {f"step_{step}": row[:-1] for step, row in enumerate(analysis.distribution)}
    given = {name: values for name, values in numbers.items() if values is not None}
    return frame(by_state(analysis.model, given, analysis.policy))


def sweep_frame(sweep: "Sweep") -> "DataFrame":
    tables = []
    for point in sweep.points:
        heading = unused_heading(sweep.symbol, ("state", "action", "value", "gain", "iterations"))
        numbers = {
            heading: point.at,
            "iterations": point.iterations,
            "gain" if sweep.average else "value": point.values,
        }
        tables.append(by_state(point.model, numbers, Policy.choosing(point.choice)))
    for interval in sweep.intervals:
        ends: dict[str, Any] = {"from": interval.low, "to": interval.high}
        if interval.stages is None:
            tables.append(by_state(sweep.model, ends, None))
            continue
        for step, choice in enumerate(interval.stages):
            if sweep.model.horizon:
                ends["steps_left"] = len(interval.stages) - step
            tables.append(by_state(sweep.model, ends, Policy.choosing(choice)))
    return _stacked(tables)


def by_state(model: Model, numbers: Mapping[str, Any], actions: Actions) -> dict[str, Any]:
    """The states' names, these numbers, the actions, and then the variables of both."""
    table = {"state": list(model.states), **numbers}
    if not model.is_chain:
        table["action"] = _action_names(model, actions)
    return table | variable_cells(model, actions, taken=table)


def _action_names(model: Model, actions: Actions) -> list[str | None]:
    if isinstance(actions, Policy) and actions.shares is not None:
        describe = describe_policy(model, actions, False)
        return [describe(state) or None for state in range(model.state_count)]
    names = [*model.actions, None]
    return [names[number] for number in _sure_actions(model, actions).tolist()]


def variable_cells(
    model: Model, actions: Actions, taken: Collection[str], escape: Callable[[str], str] = str
) -> dict[str, list[Any]]:
    """A column for each variable. An action's are None where no one action is taken."""
    table = state_variable_cells(model, taken, escape)
    for name, column in action_columns(model).items():
        cells = np.array([*_cells(column, escape), None], dtype=object)
        heading = unused_heading(name, [*taken, *table])
        table[heading] = cells[_sure_actions(model, actions)].tolist()
    return table


def state_variable_cells(
    model: Model, taken: Collection[str], escape: Callable[[str], str]
) -> dict[str, list[Any]]:
    table: dict[str, list[Any]] = {}
    for name, column in state_columns(model).items():
        table[unused_heading(name, [*taken, *table])] = _cells(column, escape)
    return table


def _cells(column: Column, escape: Callable[[str], str]) -> list[Any]:
    cells: list[Any] = column.tolist()
    return cells if is_numeric(column) else list(map(cache(escape), cells))


def _sure_actions(model: Model, actions: Actions) -> Ints:
    """Each state's action number, or -1 at a terminal and where the policy mixes."""
    if isinstance(actions, BestActions):
        return action_numbers(model, actions.choice)
    numbers = np.full(model.state_count, -1)
    if actions is not None:
        states = model.pair_state[actions.pairs]
        numbers[states] = model.action[actions.pairs]
        numbers[np.bincount(states, minlength=model.state_count) > 1] = -1
    return numbers
