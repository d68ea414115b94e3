"""Problems and policies that are given in Python, and results that go to pandas."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from conftest import WORLD, model_of

import mdpsolve
from mdpsolve import InputError, Model

SHOP = """
gamma: 0.5
rules:
  state: {value: 0..1, stock: 0..2}
  action: {order: 0..2 - stock, price: 1..2}
  steps: [{set: {stock: stock + order}, reward: price*stock - order}]
"""


def climb(**settings):
    """Each try gets one rung higher with chance 1/3, at a cost of 1."""
    return Model.from_function(
        [(0, "a")],
        lambda state: ["up"] if state[0] < 3 else [],
        lambda state, _: [
            (Fraction(1, 3), (state[0] + 1, "a"), -1),
            (Fraction(2, 3), state, -1),
            (0, "nowhere", 0),
        ],
        **settings,
    )


def test_from_function():
    model = climb(gamma=1)
    assert list(model.states) == ["(0,a)", "(1,a)", "(2,a)", "(3,a)"]
    assert mdpsolve.solve(model.as_fractions()).values.tolist() == [-9, -6, -3, 0]
    assert model.start.tolist() == [1, 0, 0, 0]
    assert mdpsolve.solve(climb(gamma=0.5, horizon=2)).values[0] == pytest.approx(-1.5)
    copy = pickle.loads(pickle.dumps(model))
    assert mdpsolve.evaluate(copy, lambda rung, _: "up" * (rung < 3)).values[1] == pytest.approx(-6)


def test_starts_with_chances_and_costs():
    model = Model.from_function(
        {1: 0.25, 2: 0.75},
        lambda state: range(1, state + 1),
        lambda state, taken: [(1, state - taken, taken**2)],
        gamma=1,
        objective="min",
    )
    assert mdpsolve.analyse(model).value == pytest.approx(0.25 * 1 + 0.75 * 2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"starts": "a"}, "list of states"),
        ({"starts": []}, "no state"),
        ({"starts": [[0]]}, "could be changed"),
        ({"starts": {0: 0.5}}, "sum to 0.5"),
        ({"starts": [1, "1"]}, "both be named '1'"),
        ({"actions": lambda s: None}, r"actions\(0\) gave None"),
        ({"actions": lambda s: "go"}, "not a list"),
        ({"actions": lambda s: ["go", "go"]}, "two rows"),
        ({"outcomes": lambda s, a: None}, r"outcomes\(0, 'go'\) gave None"),
        ({"outcomes": lambda s, a: [(1, 0)]}, "probability, next state, reward"),
        ({"outcomes": lambda s, a: [("x", 1, 0)]}, "probability, next state, reward"),
        ({"outcomes": lambda s, a: [(0.5, 0, 0)]}, "state '0', action 'go' sum to 0.5"),
        ({"outcomes": lambda s, a: []}, "sum to 0"),
        ({"outcomes": lambda s, a: [(-1, 0, 0), (2, 0, 0)]}, "between 0 and 1"),
        ({"outcomes": lambda s, a: [(1, [0], 0)]}, "could be changed"),
        ({"outcomes": lambda s, a: [(1, 0, np.nan)]}, "the reward nan"),
        ({"objective": "least"}, "'max' or 'min'"),
        ({"horizon": 0}, "from 1 up"),
    ],
)
def test_faulty_functions(changes, message):
    given = {"starts": [0], "actions": lambda s: ["go"], "outcomes": lambda s, a: [(1, s, 0)]}
    with pytest.raises(InputError, match=message):
        Model.from_function(**(given | changes), gamma=0.5)


def test_arrays_with_names_a_horizon_and_costs():
    P, R = [np.eye(2), np.eye(2)[::-1]], [[3, 4], [1, 2]]
    names = {"states": ["dear", "cheap"], "actions": ["stay", "move"]}
    result = mdpsolve.solve(Model.from_arrays(P, R, 1, horizon=2, objective="min", **names))
    assert result.values.tolist() == [5, 2] and result.optimal_actions("dear") == ["move"]
    with pytest.raises(InputError, match="has 1 names, but P has 2 states"):
        Model.from_arrays(P, R, 1, states=["one"])


def test_a_dict_shaped_like_a_file():
    problem = {"gamma": 0.5, "parameters": {"r": 1}, "transitions": [["a", "go", "a", 1, "r"]]}
    assert mdpsolve.solve(mdpsolve.load(problem, r=3)).values[0] == pytest.approx(6)
    with pytest.raises(InputError, match="gamma"):
        mdpsolve.load(problem | {"gama": 1})


def test_a_policy_as_a_function():
    shop = model_of(SHOP)
    for policy in (
        lambda s: (2 - s.stock, 2),
        lambda _, stock: {(2 - stock, 2.0): 1},
        lambda s: {"price": 2, "order": 2 - s.stock},
    ):
        assert mdpsolve.evaluate(shop, policy).values[:3] == pytest.approx([2, 5, 8])
    world = model_of(WORLD)
    homeward = mdpsolve.evaluate(world, lambda x, y: "up" if x == 1 and y < 3 else "right")
    taken = {
        world.states[world.pair_state[p]]: world.action_name(p) for p in homeward.evaluated.pairs
    }
    assert [state for state, action in taken.items() if action == "up"] == ["(1,2)", "(1,1)"]
    with pytest.raises(InputError, match="returned None"):
        mdpsolve.evaluate(world, lambda state: None)
    with pytest.raises(InputError, match="'jump' for the state"):
        mdpsolve.evaluate(world, lambda state: "jump")


def test_frames():
    pytest.importorskip("pandas")
    shop = model_of(SHOP)
    frame = mdpsolve.solve(shop).to_frame()
    assert list(frame) == ["state", "value", "action", "value_", "stock", "order", "price"]
    assert frame.iloc[1].tolist() == ["(0,1)", pytest.approx(5), "(1,2)", 0, 1, 1, 2]
    mixed = mdpsolve.evaluate(shop).to_frame()
    assert mixed.action[0] == "uniform" and mixed.order.isna().all()
    staged = mdpsolve.solve(shop.changed(horizon=2)).to_frame()
    assert staged.query("state == '(0,2)'")[["steps_left", "value"]].values.tolist() == [
        [2, 6],
        [1, 4],
    ]
    assert mdpsolve.solve(shop, average=True).to_frame().gain.tolist() == [4] * 6
    outlook = mdpsolve.analyse(shop, start="0,0", steps=1).to_frame()
    assert outlook.groupby("stock").long_run.sum().tolist() == [0, 0, 1]
    assert outlook.step_0.tolist() == [1, 0, 0, 0, 0, 0]


def test_a_sweep_as_a_frame():
    pytest.importorskip("pandas")
    rows = [["a", "safe", "T", 1, 2], ["a", "bet", "T", 1, "r"]]
    problem = {"gamma": 1, "parameters": {"r": 0}, "terminals": ["T"], "transitions": rows}
    model = mdpsolve.load(problem)
    intervals = mdpsolve.sweep(model, 0, 5).to_frame().query("state == 'a'")
    assert intervals[["from", "to", "action"]].values.tolist() == [[0, 2, "safe"], [2, 5, "bet"]]
    points = mdpsolve.sweep(model, at=[1, 3]).to_frame().query("state == 'a'")
    assert points[["r", "value"]].values.tolist() == [[1, 2], [3, 3]]


def test_whole_numbers_in_a_dict_are_names_as_in_a_file():
    rows = [[5, "go", 1, 1, 7], [1, "go", 0, 1, 2]]
    model = mdpsolve.load({"gamma": 1, "start": 1, "terminals": [0], "transitions": rows})
    assert mdpsolve.analyse(model).value == 2


def test_what_a_function_returns_is_never_taken_for_a_chance():
    model = Model.from_arrays([np.eye(2)] * 2, [0, 1], 0.5)
    with pytest.raises(InputError, match="not an action"):
        mdpsolve.evaluate(model, lambda state: 0.5)
