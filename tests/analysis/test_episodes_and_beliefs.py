import pytest
from pytest import approx

GRID = "problems/grid4x3.yaml"
NUMBERED = (
    "gamma: 0.5\nterminals: [2]\ntransitions: [[0, 1, 1, 1, 5], [1, 1, 2, 1/4, 0], [1, "
    "1, 2, 3/4, 8]]"
)


@pytest.mark.parametrize(
    "options", [GRID, f"{GRID} --set reward_on=leaving --policy uniform", "problems/queue.yaml"]
)
def test_the_mean_return_agrees_with_the_value(run, options):
    result = run.json(f"simulate {options} --episodes 3000 --seed 7")
    assert result["mean_return"] == approx(
        result["expected_return"], abs=4 * result["standard_error"]
    )
    assert result == run.json(f"simulate {options} --episodes 3000 --seed 7")


def test_how_often_each_terminal_is_reached(run):
    result = run.json("simulate problems/gambler.yaml --start 50 --episodes 20000 --seed 1")
    assert result["terminals"] == approx({"100": 0.4, "0": 0.6}, abs=0.015)
    assert result["standard_error"] == approx((0.24 / 20000) ** 0.5, rel=0.02)


def test_cut_off_episodes_are_reported(run):
    result = run.json(f"simulate {GRID} --policy left --max-steps 50 --episodes 4")
    assert (result["cut_off"], result["expected_return"], result["mean_return"]) == (
        4,
        "-inf",
        approx(-2),
    )
    assert "cut off" in result["notes"][0]


def test_one_episode(run):
    result = run.json(
        f"simulate {GRID} --gamma 0.9 --policy uniform --episode '2,3 right 3,3 up 1 (4,3)'"
    )
    assert (result["probability"], result["return"]) == approx(
        (0.25 * 0.8 * 0.25 * 0.1, -0.04 + 0.9)
    )
    result = run.json("simulate - --episode '0 1 5 1 1 8 2' --exact", NUMBERED)
    assert (result["probability"], result["return"]) == ("3/4", "9")
    assert "give the reward" in run.error("simulate - --episode '0 1 1 1 2'", NUMBERED)
    assert "never leads to (3,3)" in run.error(f"simulate {GRID} --episode '1,1 up 3,3'")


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
