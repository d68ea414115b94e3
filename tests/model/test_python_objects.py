"""What a Python program naturally hands over: functions, tuples, ranges and frames."""

import numpy as np
import pytest

import mdpsolve
from mdpsolve import InputError, Model

# With gamma = 0 a state is worth its reward, which is its age if the policy sells and else 0.
BUS = {
    "gamma": 0,
    "rules": {
        "state": {"age": range(1, 4), "market": ["cheap", "dear"]},
        "action": {"do": ["keep", "sell"]},
        "steps": [{"reward": "age if do == sell else 0"}],
    },
}


@pytest.mark.parametrize(
    "policy",
    [
        lambda market, age: "sell" if market == "dear" else "keep",
        lambda age, market: "sell" if market == "dear" else "keep",
        lambda market: "sell" if market == "dear" else "keep",
        lambda market, /, age, good="dear": "sell" if market == good else "keep",
        lambda a, m: "sell" if m == "dear" else "keep",
        lambda state: "sell" if state.market == "dear" else "keep",
    ],
)
def test_a_policy_gets_the_variables_that_it_names(policy):
    assert mdpsolve.evaluate(mdpsolve.load(BUS), policy).values.tolist() == [0, 1, 0, 2, 0, 3]


def test_a_variable_out_of_its_place_among_other_names_is_refused():
    with pytest.raises(InputError, match="'years' is not a variable"):
        mdpsolve.evaluate(mdpsolve.load(BUS), lambda market, years: "keep")


def test_a_tuple_names_a_state():
    assert mdpsolve.load(BUS).find_state((2, "dear")) == 3


def test_a_frame_is_a_policy():
    pytest.importorskip("pandas")
    model = mdpsolve.load(BUS)
    frame = mdpsolve.solve(model).to_frame()
    assert mdpsolve.evaluate(model, frame).values.tolist() == [1, 1, 2, 2, 3, 3]


def test_any_model_can_be_swept_in_gamma():
    # 1 now, or 4 a step later: they are equal at gamma = 1/4.
    P = np.array([[[0, 0, 1], [0, 0, 1], [0, 0, 1]], [[0, 1, 0], [0, 0, 1], [0, 0, 1]]])
    model = Model.from_arrays(P, np.array([[1, 0], [4, 4], [0, 0]]), 0.9)
    assert mdpsolve.sweep(model, parameter="gamma").thresholds == pytest.approx([0.25])
    with pytest.raises(InputError, match="gamma"):
        mdpsolve.sweep(model, parameter="gamma", at=[2])
