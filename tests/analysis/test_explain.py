import pytest
from pytest import approx

GRID = "problems/grid4x3.yaml"


def test_explain_writes_the_sum_as_on_paper(run):
    text = run(f"explain {GRID} --state 3,3 -k 2").stdout
    assert "right: 0.8·(1 + 0) + 0.1·(−0.04 + 0.792) + 0.1·(−0.04 − 0.04) = 0.8672 ← best" in text
    assert "lands in (4,3), (3,3) (bump), (3,2)" in text


@pytest.mark.parametrize(
    "options", ["", "-k 3", "-k 3 --in-place", "--policy uniform", "--gamma 0.9 --horizon 4"]
)
def test_the_terms_add_up(run, options):
    result = run.json(f"explain {GRID} --state 3,2 {options}")
    gamma = 0.9 if "gamma" in options else 1
    for action, terms in result["terms"].items():
        assert sum(
            t["probability"] * (t["reward"] + gamma * t["utility"]) for t in terms
        ) == approx(result["q"][action])
    combined = sum(result["q"].values()) / 4 if "policy" in options else max(result["q"].values())
    assert result["value"] == approx(combined)


def test_a_whole_iteration_is_grouped(run):
    groups = run.json(f"explain {GRID} -k 1")["groups"]
    assert [each["states"] for each in groups][1:] == [["(3,3)"], ["(3,2)"], ["(4,1)"]]


def test_the_linear_system(run):
    system = run.json("explain problems/recycling-robot.yaml --policy search --exact")["system"]
    assert system[1] == {
        "state": "low",
        "constant": "-3/5",
        "coefficients": {"high": "27/50", "low": "9/25"},
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("exact", ["", "--exact"])
def test_infinite_values_are_explained_with_no_warning_from_numpy(run, exact):
    corridor = "gamma: 1\ngrid: {map: '. . +1', step_reward: -1}"
    result = run.json(f"explain - --round 1 --policy left {exact}", corridor)
    assert result["values"]["(1,1)"] == "-inf" and result["improved"]["(2,1)"] == "right"
