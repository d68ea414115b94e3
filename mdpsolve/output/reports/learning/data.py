"""What was learnt, for JSON and CSV."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mdpsolve.analysis.learning.result import Learnt
from mdpsolve.arrays import Numbers
from mdpsolve.model.decisions import END_NAME
from mdpsolve.output import numerals
from mdpsolve.output.reports.learning.working import transition_rows, update_rows
from mdpsolve.output.reports.naming import Namer
from mdpsolve.output.writers import records

UPDATE_COLUMNS = ["episode", "state", "action", "reward", "next", "later", "target", "old", "new"]
TRANSITION_COLUMNS = ["state", "action", "next", "probability", "reward", "count"]


def as_data(learnt: Learnt) -> dict[str, Any]:
    model, settings, namer = learnt.model, learnt.settings, Namer(learnt.model)
    found: dict[str, Any] = {
        "method": settings.method.value,
        "gamma": numerals.datum(model.gamma, model.exact),
        "alpha": numerals.datum(settings.alpha, model.exact),
        "episodes": learnt.episodes,
        "steps": learnt.steps,
    }
    if learnt.estimates.estimated:
        found["transitions"] = _named(TRANSITION_COLUMNS, _transitions(learnt, str))
    found["values"] = namer.values(learnt.values)
    if learnt.q is not None:
        found["q"] = namer.q(learnt.q)
    if learnt.choice is not None:
        found["policy"] = namer.policy(learnt.choice)
        found["optimal_actions"] = namer.ties(learnt.tied)
    if run := learnt.simulated:
        found |= {
            "seed": run.seed,
            "epsilon": run.epsilon,
            "cut_off": run.cut_off,
            "mean_total_reward": numerals.datum(run.totals.mean(), False),
        }
    if learnt.truth:
        found |= _comparison(learnt)
    found["updates"] = _named(UPDATE_COLUMNS, _updates(learnt, str))
    return found | {"notes": list(learnt.notes)}


def _comparison(learnt: Learnt) -> dict[str, Any]:
    truth, model = learnt.truth, learnt.watched
    assert truth

    def data(numbers: Numbers) -> list[Any]:
        return numerals.data(numbers, numbers.dtype == object)

    found: dict[str, Any] = {
        "exact_values": dict(zip(model.states, data(truth.values), strict=True))
    }
    if truth.q is not None:
        found["exact_q"] = Namer(model).by_pair(np.arange(model.pair_count), data(truth.q))
    found["rms_error"] = numerals.datum(truth.error, False)
    if truth.best_from_start is not None:
        found["policy_value"] = numerals.datum(truth.greedy_from_start, False)
        found["optimal_value"] = numerals.datum(truth.best_from_start, False)
    return found


def _named(columns: list[str], rows: Iterator[list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _updates(learnt: Learnt, name: Callable[[str], str]) -> Iterator[list[Any]]:
    model, exact = learnt.watched, learnt.watched.exact
    states = [*map(name, model.states), END_NAME]
    actions = [name(action) if learnt.has_actions else None for action in model.actions]
    action_of = model.action.tolist()
    for row in update_rows(learnt):
        yield [
            row.episode,
            states[row.state],
            actions[action_of[row.pair]],
            numerals.datum(row.reward, exact),
            states[row.next_state],
            *(numerals.datum(each, exact) for each in (row.later, row.target, row.old, row.new)),
        ]


def _transitions(learnt: Learnt, name: Callable[[str], str]) -> Iterator[list[Any]]:
    model = learnt.model
    assert learnt.estimates.estimated
    for row in transition_rows(learnt.estimates.estimated):
        yield [
            name(model.states[model.pair_state[row.pair]]),
            name(model.action_name(row.pair)),
            name(model.successor_name(row.next_state)),
            numerals.datum(row.probability, model.exact),
            numerals.datum(row.reward, model.exact),
            row.times,
        ]


def as_records(learnt: Learnt, of_updates: bool) -> Iterator[Sequence[Any]]:
    if learnt.estimates.estimated:
        yield TRANSITION_COLUMNS
        yield from _transitions(learnt, records.cell)
    elif of_updates:
        yield UPDATE_COLUMNS
        yield from _updates(learnt, records.cell)
    else:
        columns = learnt.columns()
        yield list(columns)
        for row in zip(*columns.values(), strict=True):
            yield list(map(_cell, row))


def _cell(content: Any) -> Any:
    if isinstance(content, str):
        return records.cell(content)
    return numerals.datum(content, exact=not isinstance(content, float))
