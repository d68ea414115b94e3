"""The labels of a Series or a frame say which state or action is meant."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import mdpsolve
from mdpsolve import InputError, Model
from mdpsolve.model.python.objects import name_of

pd = pytest.importorskip("pandas")

STATES, ACTIONS = ["low", "mid", "top"], ["rest", "climb"]
P = np.array([[[1, 0, 0], [0.5, 0.5, 0], [0, 0.2, 0.8]], [[0.3, 0.7, 0], [0, 0.4, 0.6], [1, 0, 0]]])
R = np.array([[0.0, -1], [2, 1], [7, 0]])
CLIMB_THEN_REST = np.linalg.solve(np.eye(3) - 0.9 * P[[1, 1, 0], [0, 1, 2]], [-1, 1, 7])
RESTING = np.linalg.solve(np.eye(3) - 0.9 * P[0], R[:, 0])


def shuffled(part, seed=0):
    """Along each axis, in an order of its own."""
    part = part.iloc[np.roll(np.arange(len(part)), seed + 1)]
    return part if part.ndim == 1 else part.iloc[:, ::-1]


def frames(states=STATES):
    return [shuffled(pd.DataFrame(each, states, states), seed) for seed, each in enumerate(P)]


def values(result, states=STATES):
    return [result.values[result.model.find_state(name_of(state))] for state in states]


def hill(states=STATES, actions=ACTIONS):
    return Model.from_arrays(P, R, 0.9, states=states, actions=actions)


@pytest.mark.parametrize(
    "states", [STATES, [0, 1, 2], [2, 0, 1], [1, 2, 3], [(1, "a"), (0, "b"), (0, "a")]]
)
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("form", ["by state", "by action", "matrices"])
def test_frames_in_any_order(states, named, form):
    rewards = shuffled(pd.DataFrame(R, states, ACTIONS))
    if form == "by action":
        rewards = rewards.T
    elif form == "matrices":
        rewards = [shuffled(pd.DataFrame(np.outer(r, np.ones(3)), states, states)) for r in R.T]
    model = Model.from_arrays(
        frames(states), rewards, 0.9, states=states if named else None, actions=ACTIONS
    )
    assert values(mdpsolve.solve(model), states) == approx(CLIMB_THEN_REST)


@pytest.mark.parametrize(
    "matrix",
    [
        P[0],
        pd.DataFrame(P[0]),
        pd.DataFrame(P[0][::-1, ::-1], STATES[::-1]),
        [shuffled(pd.Series(row, STATES)) for row in P[0]],
    ],
)
def test_a_series_of_rewards(matrix):
    model = Model.from_arrays([matrix], shuffled(pd.Series(R[:, 0], STATES)), 0.9, states=STATES)
    assert values(mdpsolve.solve(model)) == approx(RESTING)


def test_labels_name_what_nothing_else_names():
    model = Model.from_arrays(P, pd.DataFrame(R, STATES, ACTIONS), 0.9)
    assert (list(model.states), list(model.actions)) == (STATES, ACTIONS)
    assert "order of R's labels: low, mid, top" in model.notes[0]
    numbered = Model.from_arrays(P[:1], shuffled(pd.Series(R[:, 0])), 0.9)
    assert mdpsolve.solve(numbered).values == approx(RESTING)


@pytest.mark.parametrize(
    "index", [list("uvwxyz"), pd.MultiIndex.from_product([ACTIONS, STATES]).swaplevel()]
)
def test_a_row_for_each_pair(index):
    rows = pd.DataFrame(P.reshape(6, 3), index, STATES).iloc[:, ::-1]
    if not isinstance(index, list):
        rows = rows.iloc[::-1]
    indices = {"s_indices": [0, 1, 2] * 2, "a_indices": [0] * 3 + [1] * 3}
    rewards = shuffled(pd.Series(R.T.ravel(), index))
    model = Model.from_arrays(rows, rewards, 0.9, states=STATES, actions=ACTIONS, **indices)
    assert values(mdpsolve.solve(model)) == approx(CLIMB_THEN_REST)


@pytest.mark.parametrize(
    ("terminals", "worth"),
    [
        (pd.Series({"top": False, "mid": False, "low": True}), 0),
        (pd.Series([True, False, False]), 0),
        (pd.Series({"low": 4}), 4),
        (pd.Series(["low"], index=[7]), 0),
        (pd.Index(["low"]), 0),
    ],
)
def test_terminals(terminals, worth):
    model = Model.from_arrays(P[:1], R[:, 0], 0.5, states=STATES, terminals=terminals)
    assert values(mdpsolve.solve(model))[:2] == approx([worth, (2 + worth / 4) / 0.75])


@pytest.mark.parametrize("terminals", [{1: 4.0}, pd.Series({1: 4.0})])
def test_a_numbered_terminal_is_named_and_not_counted(terminals):
    model = Model.from_arrays(P[:1], R[:, 0], 0.5, states=[1, 2, 3], terminals=terminals)
    assert mdpsolve.solve(model).values[:2] == approx([4, 4])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (
            {"R": pd.Series(0, ["low", "mid", "peak"])},
            "R has the label 'peak', but there is no such state",
        ),
        ({"R": pd.Series(0, ["low", "mid", "mid"])}, "R has the label 'mid' twice"),
        ({"R": pd.Series(0, ["low", "mid"])}, "R has no label for the state 'top'"),
        ({"R": pd.DataFrame(0, STATES, ["rest", "run"])}, "'run', but there is no such action"),
        (
            {"P": [frames()[0], frames()[1].drop(columns="top")]},
            "P has no label for the state 'top'",
        ),
        ({"states": ["a", "b", "c"]}, "P has the label"),
        ({"terminals": pd.Series({"peak": True})}, "no state 'peak'"),
        ({"terminals": pd.Series({2: 1})}, "could be the labels of the Series or its numbers"),
    ],
)
def test_labels_that_do_not_fit(keywords, message):
    with pytest.raises(InputError, match=message):
        Model.from_arrays(**{"P": frames(), "R": R, "gamma": 0.9, "actions": ACTIONS} | keywords)


CHOSEN = pd.Series(["climb", "climb", "rest"], STATES)
CHANCES = pd.DataFrame([[0, 1], [0, 1], [1, 0]], STATES, ACTIONS)


@pytest.mark.parametrize(
    "policy",
    [
        shuffled(CHOSEN),
        shuffled(CHOSEN).astype("category"),
        shuffled(pd.Series([1, 1, 0], STATES)),
        pd.Series([1, 1, 0]),
        shuffled(CHOSEN).to_frame("Action"),
        shuffled(CHOSEN).rename_axis("State").to_frame("action"),
        shuffled(CHOSEN).rename_axis("state").reset_index(name="action"),
        shuffled(CHANCES),
        lambda state: CHANCES.loc[state],
    ],
)
def test_policies(policy):
    assert mdpsolve.evaluate(hill(), policy).values == approx(CLIMB_THEN_REST)


def test_policies_where_the_names_are_numbers():
    model = hill([2, 0, 1], [1, 0])
    for policy in (
        pd.Series({1: 1, 2: 0, 0: 0}),
        pd.DataFrame({"state": [1.0, 2, 0], "action": [1.0, 0, 0]}),
    ):
        assert mdpsolve.evaluate(model, policy).values == approx(CLIMB_THEN_REST)
    with pytest.raises(InputError, match="names of actions or their positions"):
        mdpsolve.evaluate(model, pd.Series([0, 1, 0]))


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (CHOSEN.rename({"top": "peak"}), "no state 'peak'"),
        (CHOSEN.rename({"top": "mid"}), "'mid' twice"),
        (CHOSEN.drop("top"), "no action for top"),
        (CHOSEN.to_frame("move"), "needs a column `action`"),
    ],
)
def test_policies_that_do_not_fit(policy, message):
    with pytest.raises(InputError, match=message):
        mdpsolve.evaluate(hill(), policy)


def test_starts_and_initial_values(tmp_path):
    start = pd.Series({"top": 0.25, "low": 0.75})
    assert mdpsolve.analyse(hill(), "rest", start=start).value == approx(RESTING[2] / 4)
    explored = Model.from_function(start, lambda s: ["stay"], lambda s, a: [(1, s, s == "top")], 0)
    assert mdpsolve.analyse(explored).value == 0.25

    problem = {"gamma": 1, "horizon": 1, "chain": frames()[0]}
    model = mdpsolve.load(problem, start=start, initial_values=pd.Series({"top": 10, "mid": 5}))
    assert mdpsolve.analyse(model).value == approx((0.2 * 5 + 0.8 * 10) / 4)

    Path(table := tmp_path / "t.csv").write_text("s,a,next,p,r\nin,go,out,1,1")
    model = mdpsolve.load(table, gamma=1, terminals=pd.Series({"out": 2.5}))
    assert mdpsolve.solve(model).values[0] == 3.5
