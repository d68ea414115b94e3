"""Cassandra's .mdp and .pomdp files."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import mdpsolve


def test_cassandra_last_statement_wins(run):
    Path("m.mdp").write_text(
        "discount: 0.5 values: rewards states: a b actions: stay go start: b\n"
        "T: * : a : b 1  T: stay identity  T: go : * reset  T: go : b 1 0  # back\n"
        "R: * : * : * 9  R: go 0 4 .5 0  R: stay : * : * : * -1"
    )
    # Going round pays 4 and 0.5 in turn.
    assert run.json("vi m.mdp --exact")["values"] == {"a": "17/3", "b": "10/3"}


def test_cassandra_rewards_depend_on_observations(run):
    text = (
        "discount: 0.5 values: cost states: 1 actions: x observations: lo hi\nT: x uniform O: x "
        "0.25 0.75\nR: x : 0 : 0 4 8"
    )
    Path("m.POMDP").write_text(text)
    assert run.json("vi m.POMDP --fully-observed")["values"] == approx({"0": 14})
    for old, new, message in [
        ("0.75", "0.7", "sum to 0.95"),
        ("4 8", "4", ":3:14: error: expected 2"),
        ("T: x", "T: y", "no action 'y'"),
    ]:
        Path("m.POMDP").write_text(text.replace(old, new))
        assert message in run.error("vi m.POMDP --fully-observed")


POMDP = """discount: 0.5
values: reward
states: Uniform b
actions: x
observations: lo hi
start: Uniform
T: x
1 0
0.5 0.5
O: x
0.25 0.75
0.4 0.6
R: x : * : * : lo - 4
R: x : * : * : hi 8
"""


def test_a_name_like_a_keyword_and_a_spaced_sign(run):
    Path("m.pomdp").write_text(POMDP)
    model = mdpsolve.load("m.pomdp")
    assert list(model.start) == [1, 0] and model.reward[0] == approx(5)
    real = model.unmerged.listed(np.array([0]), 10)
    assert list(real.reward) == [-4, 8] and list(real.probability) == [0.25, 0.75]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [("0.5 0.5", "0.5 0.4", 9), ("0.4 0.6", "0.4 0.5", 12), ("T: x\n1 0", "T: x : b\n", 3)],
)
def test_a_wrong_sum_is_blamed_on_its_row(run, old, new, line):
    Path("m.pomdp").write_text(POMDP.replace(old, new))
    assert run.error("show m.pomdp").startswith(f"m.pomdp:{line}:")


def test_a_reward_that_is_never_paid_is_noted(run):
    Path("m.pomdp").write_text(POMDP + "R: x : Uniform : b : * 7")
    assert "line 15" in mdpsolve.load("m.pomdp").notes[0]
