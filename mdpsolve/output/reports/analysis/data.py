"""An analysis as JSON and as records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mdpsolve.analysis.markov_chain.results import Analysis
from mdpsolve.arrays import Ints, Numbers
from mdpsolve.model.decisions import END_NAME
from mdpsolve.output.frames import state_variable_cells
from mdpsolve.output.numerals import data, datum
from mdpsolve.output.writers import records

RECORD_COLUMNS = ("policy", "quantity", "step", "name", "value")


def ending_states(analysis: Analysis) -> Ints:
    """Every terminal, and the other states in which an episode may end."""
    return np.flatnonzero(analysis.model.terminal | (analysis.endings > 0))


def shares_key(analysis: Analysis) -> str:
    return "at_horizon" if analysis.long_run is None else "long_run"


def as_data(name: str, analysis: Analysis) -> dict[str, Any]:
    exact, states = analysis.model.exact, list(analysis.model.states)

    def by_name(values: Numbers, chosen: Ints | None = None) -> dict[str, Any]:
        if chosen is None:
            return dict(zip(states, data(values, exact), strict=True))
        return dict(zip([states[s] for s in chosen], data(values[chosen], exact), strict=True))

    found = {
        "policy": name,
        "start": by_name(analysis.start, np.flatnonzero(analysis.start)),
        "value": datum(analysis.value, exact),
        "endings": by_name(analysis.endings, ending_states(analysis)),
        "expected_steps": datum(analysis.expected_steps, exact),
        shares_key(analysis): by_name(analysis.shares),
        "means": {variable: datum(mean, exact) for variable, mean in analysis.means.items()},
        "measures": {
            measure: {"total": datum(total, exact), "per_step": datum(per_step, exact)}
            for measure, (total, per_step) in analysis.measures.items()
        },
        "error_bound": analysis.error_bound,
    }
    if analysis.long_run is not None:
        found["classes"] = [
            {"states": [states[state] for state in members], "period": period}
            for members, period in analysis.classes
        ]
    if each := analysis.by_state:
        endings = {states[place]: by_name(chances) for place, chances in each.endings.items()}
        found["by_state"] = {
            state: {
                "expected_steps": steps,
                "endings": {to: of[state] for to, of in endings.items()},
            }
            for state, steps in by_name(each.expected_steps).items()
        }
    if until := analysis.until_settled:
        found["until_settled"] = {
            "steps": datum(until.steps, exact),
            "shares": by_name(until.shares),
            "means": {variable: datum(mean, exact) for variable, mean in until.means.items()},
            "measures": {
                measure: {"per_step": datum(per_step, exact)}
                for measure, (_, per_step) in until.measures.items()
            },
            "error_bound": until.error_bound,
        }
    if analysis.visits is not None:
        found["visits"] = by_name(analysis.visits)
    if analysis.distribution is not None:
        found["distribution"] = [by_name(row[:-1]) for row in analysis.distribution]
        exits = analysis.distribution[:, -1]
        if exits.any():
            for chances, gone in zip(found["distribution"], data(exits, exact), strict=True):
                chances[END_NAME] = gone
    return found


def as_records(analyses: Mapping[str, Analysis]) -> Iterator[Sequence[Any]]:
    """A row for each number. One about a state also has the state's variables."""
    model = next(iter(analyses.values())).model
    variables = state_variable_cells(model, RECORD_COLUMNS, records.cell)
    yield [*RECORD_COLUMNS, *map(records.cell, variables)]
    blank = [None] * len(variables)
    names = [records.cell(name) for name in model.states]
    about = [row[1:] for row in zip(names, *variables.values(), strict=True)]
    for name, analysis in analyses.items():
        policy = records.cell(name)
        for quantity, of, value in _figures(analysis):
            yield [policy, quantity, None, records.cell(of), datum(value, model.exact), *blank]
        for quantity, step, values, states in _by_state(analysis):
            for state, value in zip(
                states.tolist(), data(values[states], model.exact), strict=True
            ):
                if state == model.episode_end:
                    yield [policy, quantity, step, END_NAME, value, *blank]
                else:
                    yield [policy, quantity, step, names[state], value, *about[state]]


def _figures(analysis: Analysis) -> Iterator[tuple[str, str, Any]]:
    yield "value", "", analysis.value
    yield "expected_steps", "", analysis.expected_steps
    for name, measure in analysis.measures.items():
        yield "total", name, measure.total
        if measure.per_step is not None:
            yield "per_step", name, measure.per_step
    for name, mean in analysis.means.items():
        yield "mean", name, mean
    if until := analysis.until_settled:
        yield "until_settled_steps", "", until.steps
        for name, measure in until.measures.items():
            yield "until_settled_per_step", name, measure.per_step
        for name, mean in until.means.items():
            yield "until_settled_mean", name, mean


def _by_state(analysis: Analysis) -> Iterator[tuple[str, int | None, Numbers, Ints]]:
    """Each quantity's name, its step, its values, and the states that get a row."""
    count = analysis.model.state_count
    yield "ending", None, analysis.endings, ending_states(analysis)
    yield shares_key(analysis), None, analysis.shares, np.arange(count)
    for quantity, values in analysis.state_columns().items():
        states = np.flatnonzero(values) if quantity in ("class", "period") else np.arange(count)
        yield records.cell(quantity), None, values, states
    if analysis.until_settled:
        yield "until_settled", None, analysis.until_settled.shares, np.arange(count)
    if analysis.visits is not None:
        yield "visits", None, analysis.visits, np.arange(count)
    if analysis.distribution is not None:
        with_exits = analysis.distribution[:, -1].any()
        for step, row in enumerate(analysis.distribution):
            yield "distribution", step, row, np.arange(count + 1 if with_exits else count)
