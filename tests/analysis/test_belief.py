import pytest
from conftest import model_of
from pytest import approx

from mdpsolve.analysis.belief import track

GRID = "problems/grid4x3.yaml"


@pytest.mark.parametrize("convention", ["entering", "leaving"])
def test_where_a_fixed_sequence_leads(run, convention):
    result = run.json(f"belief {GRID} up up right right right up --set reward_on={convention}")
    assert result["steps"][4]["belief"]["(4,3)"] == approx(0.8**5 + 0.1**4 * 0.8)
    assert sum(result["belief"].values()) == approx(1) and result["belief"]["(4,3)"] > 0.32776


def test_the_belief_update(run):
    result = run.json("belief problems/tiger.yaml listen:growl-left listen:growl-left --exact")
    assert result["belief"]["left"] == f"{17**2}/{17**2 + 3**2}"
    assert (
        run.json("belief problems/tiger.yaml open-left:growl-left --start left")["belief"]["left"]
        == 0.5
    )


def test_observations_on_a_grid(run):
    text = (
        run("new grid4x3").stdout
        + "observations: {(1,2): beep, default: {beep: 0.5, quiet: 0.5}}\n"
    )
    assert run.json("belief - up:beep", text)["belief"]["(1,2)"] == approx(0.8 / (0.8 + 0.2 * 0.5))
    assert "0.8889" in run("belief - up:beep", text).stdout
    assert "impossible" in run.error("belief - up:quiet --set slip=0", text)
    assert "did you mean 'beep'" in run.error("belief - up:bep", text)


def test_terminals_with_values_get_no_even_start_and_keep_their_probability():
    model = model_of(
        "gamma: 1\nterminals: {sold: 2}\ntransitions: {good: {drive: {good: 0.5, sold: 0.5}}}"
    )
    good, sold = model.find_state("good"), model.find_state("sold")
    beliefs = track(model, ["drive", "drive"])
    assert beliefs.start[good] == 1
    assert beliefs.updates[-1].belief[[good, sold]].tolist() == [0.25, 0.75]
