"""Gymnasium's environments."""

import inspect
import sys

import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from pytest import approx


@pytest.mark.parametrize(
    ("keys", "state", "value"),
    [
        ("id: FrozenLake-v1", "0", 14 / 17),
        ("id: CliffWalking", "36", -13),
        ("id: FrozenLake-v1, desc: [SF, HG], is_slippery: no", "0", 1),
    ],
)
def test_gymnasium(run, keys, state, value):
    assert run.json("vi -", f"gamma: 1\ngymnasium: {{{keys}}}")["values"][state] == approx(value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("id: 'os:Thing-v0'", "import"),
        ("id: Blackjack-v1", "no table"),
        ("id: Nothing-v0", "could not make"),
        ("id: FrozenLake-v1, map_name: null", "random"),
    ],
)
def test_refused_environments(run, keys, message):
    assert message in run.error("vi -", f"gamma: 1\ngymnasium: {{{keys}}}")


def test_a_gymnasium_episode_ends_where_it_lands(run):
    lake = "simulate problems/frozen-lake.yaml"
    assert run.json(f"{lake} --policy 2 --episode '14 2 1 15'")["probability"] == approx(1 / 3)
    assert set(run.json(f"{lake} --episodes 200 --seed 1")["terminals"]) <= {
        "5",
        "7",
        "11",
        "12",
        "15",
    }


def test_a_missing_extra_names_its_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    assert 'pip install ".[gym]"' in run.error("vi problems/frozen-lake.yaml")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("desc: null, map_name: null", "random"),
        ("max_episode_steps: 10", "horizon: 10"),
        ("desc: [S., HG]", "ice"),
        ("is_slippery: false, success_rate: 0.5", "no effect"),
        ("reward_schedule: abc", "three numbers"),
    ],
)
def test_keys_that_would_not_do_what_they_say(run, keys, message):
    assert message in run.error("vi -", f"gamma: 1\ngymnasium: {{id: FrozenLake-v1, {keys}}}")


def test_a_spaced_map_and_a_tuple(run):
    if "reward_schedule" not in inspect.signature(FrozenLakeEnv).parameters:
        pytest.skip("this Gymnasium has no reward_schedule")
    text = "gamma: 1\ngymnasium:\n  id: FrozenLake-v1\n  is_slippery: no\n  desc: [S F, H G]\n"
    values = run.json("vi -", text + "  reward_schedule: (1, -2, -0.25)")["values"]
    assert len(values) == 4 and values["0"] == approx(0.75)


def test_an_id_by_itself(run):
    result = run.json("vi -", "gamma: 1\ngymnasium: FrozenLake-v1")
    assert result["values"]["0"] == approx(14 / 17) and "100 steps" in " ".join(result["notes"])
    result = run.json("vi - --set is_slippery=no", "gamma: 1\ngymnasium: FrozenLake-v1")
    assert result["values"]["0"] == approx(1)
