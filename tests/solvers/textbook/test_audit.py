"""Where the textbook's algorithms go wrong, the result says so and is still right."""

from fractions import Fraction

import pytest
from conftest import by_name, model_of
from pytest import approx

import mdpsolve
from mdpsolve.results import Stop
from mdpsolve.solvers.iterations import stopping


def undiscounted(rows, more=""):
    return model_of(f"gamma: 1\nterminals: [T]\ntransitions: {rows}\n{more}")


def test_sweeps_that_settle_on_another_solution():
    model = undiscounted("[[A, wait, A, 1, 0], [A, go, T, 1, 1]]", "initial_values: {A: 5}")
    result = mdpsolve.value_iteration(model)
    assert (by_name(result)["A"], result.iterations) == (1, 1)
    assert "wrong solution" in result.notes[0] and "A at 5, though it is worth 1" in result.notes[0]
    modified = mdpsolve.policy_iteration(model, eval_sweeps=2)
    assert by_name(modified)["A"] == 1 and "wrong values at A" in modified.notes[0]


def test_a_stop_rule_that_fires_too_early():
    model = undiscounted("[[A, go, A, 1 - 1e-12, 0], [A, go, T, 1e-12, 1]]")
    result = mdpsolve.value_iteration(model)
    assert by_name(result)["A"] == approx(1) and "still far off" in result.notes[0]


def test_the_cap_on_sweeps(monkeypatch):
    monkeypatch.setattr(stopping, "MOST_SWEEPS", 50)
    model = model_of("gamma: 0.999\ntransitions: [[A, go, A, 1, 1]]")
    for keywords, count in [({}, 50), ({"tol": 1e-9}, 500)]:
        result = mdpsolve.value_iteration(model, **keywords)
        assert (result.stop, result.iterations) == (Stop.SWEEP_CAP, count)
        assert result.values == approx([1000]) and "still changing" in result.notes[0]
    result = mdpsolve.policy_iteration(model, eval_sweeps=1)
    assert result.stop is Stop.ROUND_CAP and "had not settled" in result.notes[0]


def test_a_policy_that_no_single_change_improves():
    model = undiscounted("[[A, go, T, 1, -1], [A, wait, A, 1, 0]]")
    result = mdpsolve.policy_iteration(model, show="all")
    assert [each.values[0] for each in result.trace] == [-1, 0]
    assert "stuck after round 1" in result.notes[0] and "A can do better" in result.notes[0]


@pytest.mark.parametrize(("objective", "r"), [("max", -1), ("min", 1)])
def test_a_policy_that_never_ends(objective, r):
    rows = f"[[A, wait, A, 1, {r}], [A, go, A, 0.5, {r}], [A, go, T, 0.5, {r}]]"
    result = mdpsolve.policy_iteration(undiscounted(rows, f"objective: {objective}"), show="all")
    assert [each.values[0] for each in result.trace] == [r * float("inf"), 2 * r]
    assert "never end from A" in result.notes[0]


def test_a_first_policy_with_no_total():
    model = undiscounted("[[A, on, B, 1, 1], [B, on, A, 1, -1], [A, go, T, 1, 3]]")
    result = mdpsolve.policy_iteration(model)
    assert by_name(result) == {"A": 3, "B": 2, "T": 0}
    assert "Round 1 starts from the optimal policy" in result.notes[0]


@pytest.mark.parametrize("solver", [mdpsolve.value_iteration, mdpsolve.evaluate])
def test_infinite_values_are_not_swept_for(solver):
    result = solver(model_of("gamma: 1\ntransitions: [[A, go, A, 1, 2]]"), show=[3])
    assert (result.stop, result.iterations) == (Stop.SWEEPS_DIVERGE, 0)
    assert (result.trace[0].values[0], result.values[0]) == (6, float("inf"))
    assert result.cycles[0].mean_reward == 2


def test_an_iterate_past_the_stop_is_shown_but_not_counted():
    result = mdpsolve.value_iteration(undiscounted("[[A, go, T, 1, 1]]"), show=[0, 9])
    assert result.iterations == 2
    assert [(each.k, each.values[0]) for each in result.trace] == [(0, 0), (9, 1)]


def test_rounding_over_a_horizon_is_held_to_the_accuracy_asked():
    model = model_of("gamma: 1\nhorizon: 10\ntransitions: [[A, go, A, 1, 0.1]]")
    with pytest.raises(mdpsolve.NoAnswer, match="proved only"):
        mdpsolve.solve(model, accuracy=1e-20)


def test_a_choice_among_more_actions_than_a_byte_holds():
    rows = [["A", f"a{i}", "A", 1, i] for i in range(300)]
    result = mdpsolve.solve(model_of(f"gamma: 1\nhorizon: 2\ntransitions: {rows}"))
    assert [stage.choice[0] for stage in result.stages] == [299, 299]


def test_every_sweep_in_fractions_up_to_the_default_stop():
    model = model_of("gamma: 0.5\ntransitions: [[A, go, A, 1, 1]]").as_fractions()
    trace = mdpsolve.value_iteration(model, show="all").trace
    # The k-th change is 2^(1-k), which is first below 1e-10 at k = 35.
    assert [each.values[0] for each in trace] == [2 - Fraction(2, 2**k) for k in range(1, 36)]
