"""--terminal on any problem gives what the problem gives with that terminal written into it."""

from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, WORLD
from pytest import approx

import mdpsolve

SHOP = {
    "state": {"stock": "0..150"},
    "action": {"order": "0..150 - stock"},
    "steps": [
        {"set": {"stock": "stock + order"}, "reward": "-order"},
        {
            "draw": {"sold": "binomial(stock, 0.3)"},
            "set": {"stock": "stock - sold"},
            "reward": "2*sold",
            "measures": {"sales": "sold"},
        },
    ],
}


def test_rules_keep_their_steps():
    ended = mdpsolve.load({"gamma": 0.9, "rules": SHOP}, terminals=["100", "104"])
    written = mdpsolve.load({"gamma": 0.9, "rules": SHOP | {"terminal": "stock in [100, 104]"}})
    assert mdpsolve.solve(ended).values == approx(mdpsolve.solve(written).values)
    assert ended.in_steps and "rows" not in vars(ended.transitions)
    own, other = (mdpsolve.analyse(each, start="0") for each in (ended, written))
    assert own.measures["sales"].total == approx(other.measures["sales"].total)
    own, other = (
        mdpsolve.learn(each, method="mc", episodes=5, start="0", seed=1)
        for each in (ended, written)
    )
    assert own.values == approx(other.values)


@pytest.mark.parametrize("options", ["", "--exact", "--set reward_on=leaving"])
def test_a_grid(run, options):
    written = WORLD.replace("S . . .", "S . T .")
    for command in ("solve", "vi -k 3"):
        ended = run.json(f"{command} - --terminal 3,1 {options}", WORLD)["values"]
        assert ended == approx(run.json(f"{command} - {options}", written)["values"])
    assert "[T]" in run(f"vi - -k 2 --terminal 3,1 {options}", WORLD).stdout
    run(f"explain - -k 2 --terminal 3,1 {options}", WORLD)
    run(f"check - -k 2 --value 1,1=5 --terminal 3,1 {options}", WORLD, status=1)


@pytest.mark.parametrize("path", sorted((ROOT / "problems").glob("*.yaml")), ids=lambda p: p.stem)
def test_every_example(path):
    whole = mdpsolve.load(path, fully_observed=True)
    state = int(np.flatnonzero(~whole.finished)[0])
    model = mdpsolve.load(path, terminals=[state], fully_observed=True, initial_values=None)
    assert np.flatnonzero(model.terminal != whole.terminal).tolist() == [state]
    assert mdpsolve.solve(model).values[state] == 0


def test_a_table_in_a_problem_file(run):
    line = "gamma: 1\nterminals: {d: 5}\nchain: {a: b, b: c, c: d}\nrewards: 1"
    assert run.json("solve - --terminal c", line)["values"] == {"a": 2, "b": 1, "c": 0, "d": 5}
    assert run.json("solve - --terminal c=7 --terminal d", line)["values"]["a"] == 9


def test_cassandras_format(run):
    Path("m.mdp").write_text("values: reward states: 2 actions: 1 T: 0 uniform R: 0 : * : * 1")
    assert run.json("solve m.mdp --gamma 1 --terminal 1")["values"] == approx({"0": 2, "1": 0})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("inventory.yaml --terminal 0=5", "give the state alone"),
        ("inventory.yaml --terminal full", "no state 'full'"),
        ("cliff.yaml --terminal 2,1", "sends the agent on"),
        ("tiger.yaml --fully-observed --terminal left --terminal right", "terminal"),
    ],
)
def test_faults(run, arguments, message):
    assert message in run.error(f"solve problems/{arguments}")


def test_a_statement_tells_of_it(run):
    assert "also ends in 50" in run("show problems/gambler.yaml --statement --terminal 50").stdout
