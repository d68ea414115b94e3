"""Results and errors as a Python caller meets them."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from conftest import WORLD, model_of

import mdpsolve
from mdpsolve.results import Approximation, AverageReward, FiniteHorizon, Solution

KINDS = [
    (Solution, mdpsolve.solve),
    (Solution, lambda model: mdpsolve.value_iteration(model, show=[0, 2])),
    (Solution, lambda model: mdpsolve.policy_iteration(model, show="all")),
    (Solution, mdpsolve.evaluate),
    (Approximation, lambda model: mdpsolve.value_iteration(model, iterations=0)),
    (Approximation, lambda model: mdpsolve.evaluate(model, tol=0.1, in_place=True, show=1)),
    (FiniteHorizon, lambda model: mdpsolve.value_iteration(model.changed(horizon=3), show="all")),
    (FiniteHorizon, lambda model: mdpsolve.policy_iteration(model.changed(horizon=3))),
    (AverageReward, lambda model: mdpsolve.solve(model, average=True)),
]


@pytest.mark.parametrize(("kind", "solver"), KINDS)
def test_each_kind_pickles_and_carries_the_readers_notes(kind, solver):
    result = solver(replace(model_of(WORLD), notes=("A column was ignored.",)))
    copy = pickle.loads(pickle.dumps(result))
    assert type(copy) is kind and isinstance(copy, mdpsolve.Result)
    assert copy.notes[0] == "A column was ignored." and copy.notes.count(copy.notes[0]) == 1
    assert np.array_equal(copy.q, result.q) and np.array_equal(copy.policy, result.policy)
    assert copy.optimal_actions("1,1") == result.optimal_actions("1,1")
    assert all(np.array_equal(a.q, b.q) for a, b in zip(copy.trace, result.trace, strict=True))
    assert (copy.bias is not None) == (kind is AverageReward)
    assert bool(copy.stages) == (kind is FiniteHorizon)


def test_a_whole_number_is_a_position_and_a_string_a_name():
    rows = "[[1, up, 1, 1, 0], [0, down, 0, 1, 0]]"
    result = mdpsolve.solve(model_of(f"gamma: 0.5\ntransitions: {rows}"))
    assert (result.optimal_actions(0), result.optimal_actions("0")) == (["up"], ["down"])


@pytest.mark.parametrize(
    ("keywords", "keyword", "options", "option"),
    [
        ({"tol": 0}, "tol=", "--tol 0", "--tol"),
        ({"tol": 1, "iterations": 2}, "iterations=", "--tol 1 -k 2", "-k"),
        ({"epsilon": 0.1}, "epsilon=", "--epsilon 0.1", "--epsilon"),
        ({"show": "3-1"}, "show=", "--show 3-1", "--show"),
    ],
)
def test_an_error_names_what_its_reader_typed(run, keywords, keyword, options, option):
    with pytest.raises(mdpsolve.InputError, match=keyword) as raised:
        mdpsolve.value_iteration(model_of(WORLD), **keywords)
    assert option not in str(raised.value)
    message = run.error(f"vi - {options}", WORLD)
    assert option in message and keyword not in message


@pytest.mark.parametrize("keywords", [{"show": [-1]}, {"show": 1.5}, {"eval_sweeps": 2.5}])
def test_counts_are_whole_numbers(keywords):
    with pytest.raises(mdpsolve.InputError, match="whole number"):
        mdpsolve.policy_iteration(model_of(WORLD), **keywords)


@pytest.mark.parametrize("name", ["solve", "value_iteration", "policy_iteration", "evaluate"])
def test_a_row_whose_repair_decides_the_answer_is_refused(name):
    # Rescaled, the wait is 250,000 steps; if the exit takes the missing chance, it is half that.
    chances = [[[0.999992, 0.000004], [0, 1]]]
    with pytest.raises(mdpsolve.InputError, match="the repair matters"):
        getattr(mdpsolve, name)(mdpsolve.Model.from_arrays(chances, [1, 0], 1, terminals=[1]))
