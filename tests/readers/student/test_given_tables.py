"""What an exercise gives: a Q to start from, values to be greedy for, and timed steps."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import model_of

import mdpsolve

SHOP = """
gamma: 0.5
terminals: [shut]
transitions:
  - [calm, wait, busy, 1, 2]
  - [calm, call, calm, 1, 1]
  - [busy, wait, busy, 1, 3]
  - [busy, call, shut, 1, 5]
"""
START = {"calm": {"wait": 4, "call": 1.5}, "busy": {"wait": 6, "call": 8}}
# After one step, Q(calm, wait) is 4 + (2 + 8/2 - 4)/2.
AFTER = {"calm": {"wait": 5, "call": 1.5}, "busy": {"wait": 6, "call": 8}}
LEARN = "--from - --method q-learning --alpha 0.5"
STEP = "calm wait 2 busy\n"


@pytest.fixture(autouse=True)
def shop(run):
    Path("shop.yaml").write_text(SHOP)


@pytest.mark.parametrize("problem", ["shop.yaml", "--gamma 0.5"])
@pytest.mark.parametrize(
    "text",
    [
        "state wait call\ncalm 4 1.5\nbusy 6 8\n",
        "Initial table\n\nwait call\ncalm 4 1.5\nbusy 6 8\n",
        "state , WAIT , call\ncalm , 4 , 1.5\nbusy , 6 , 8\n",
        "state,wait,call,remarks\ncalm,4,1.5,low\nbusy,6,8,high\n",
        "Q;wait;call\r\ncalm;4;1,5\r\nbusy;6;8\r\n",
        ",wait,call\ncalm,4,1.5\nbusy,6,8\n",
        "Q calm busy\nwait 4 6\ncall 1.5 8\n",
        "| s | wait | call |\n|---|---|---|\n| calm | 4 | 3/2 |\n| busy | 6 | 8 |\n",
        "state,action,q\ncalm,wait,4\ncalm,call,1.5\nbusy,wait,6\nbusy,call,8\n",
        "Q(calm,wait) = 4\nQ(calm, call) = 1.5\nQ(busy,wait) = 6, Q(busy,call) = 8\n",
    ],
)
def test_a_file_of_q(run, problem, text):
    Path("q.txt").write_text(text)
    assert run.json(f"learn {problem} {LEARN} --initial-q q.txt", STEP)["q"] == AFTER


def test_a_mapping_of_q(run):
    Path("q.yaml").write_text(str(START))
    Path("given.yaml").write_text(f"{SHOP}initial_q: {START}")
    run("export given.yaml -o again.yaml")
    for options in (
        "given.yaml",
        "again.yaml",
        "shop.yaml --initial-q q.yaml",
        f'shop.yaml --set "initial_q={START}"',
        f'--gamma 0.5 --initial-q "{START}"',
    ):
        assert run.json(f"learn {options} {LEARN}", STEP)["q"] == AFTER
    assert "initial Q" in run("export given.yaml -o table.csv").stderr


@pytest.mark.parametrize(
    "start",
    [
        START,
        {(state, action): q for state, row in START.items() for action, q in row.items()},
        pd.DataFrame(START).T,
        [4, 1.5, 6, 8],
        np.array([[4, 1.5], [6, 8], [0, 0]]),
    ],
)
def test_q_from_python(start):
    options = {"method": "q-learning", "alpha": 0.5, "episodes": [STEP], "initial_q": start}
    assert mdpsolve.learn(model_of(SHOP), **options).q.tolist() == [5, 1.5, 6, 8]


def test_pairs_left_out_start_from_the_initial_values():
    model = model_of(SHOP + "initial_values: 7\ninitial_q: {calm: {call: 1}, shut: 0}")
    assert model.first_q().tolist() == [7, 1, 7, 7]


def test_a_row_of_zeros_leaves_a_state_terminal():
    start = {"A": {"go": 2}, "B": {"go": 0}}
    options = {"gamma": 1, "alpha": 0.5, "episodes": ["A go 4 B"], "initial_q": start}
    assert mdpsolve.learn(method="sarsa", **options).q.tolist() == [3]


def test_a_simulation_acts_on_the_initial_q():
    options = {"method": "sarsa", "alpha": 0.5, "epsilon": 0, "episodes": 1, "start": "calm"}
    assert mdpsolve.learn(model_of(SHOP), initial_q=START, **options).q.tolist() == [5, 1.5, 6, 6.5]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("{calm: {run: 1}}", "no action 'run'"),
        ("{shut: 1}", "terminal is always worth 0"),
        ("V(calm)=1", "gives no Q"),
        ("lost.txt", "lost.txt"),
    ],
)
def test_a_bad_q(run, table, message):
    assert message in run(f'learn shop.yaml {LEARN} --initial-q "{table}"', STEP, status=2).stderr


def test_the_greedy_policy(run):
    Path("v.txt").write_text("V(calm) = 10\nV(busy) = 2\n")
    q = {"calm": {"wait": 3, "call": 6}, "busy": {"wait": 4, "call": 5}}
    for values in ("v.txt", "calm=10,busy=2", "'{calm: 10, default: 2}'"):
        found = run.json(f"greedy shop.yaml --values {values}")
        assert (found["policy"], found["q"]) == ({"calm": "call", "busy": "call"}, q)
    shown = run("greedy shop.yaml --values calm=10").stdout
    assert "1·(1 + 0.5·10) = 6 ← best" in shown and "No value is given for busy" in shown


def test_the_greedy_policy_of_the_optimum_is_optimal():
    world = mdpsolve.load("problems/grid4x3.yaml")
    best = mdpsolve.solve(world)
    assert mdpsolve.greedy(world, best.values).policy.tolist() == best.policy.tolist()


@pytest.mark.parametrize(
    "header", ["t st at st+1 rt", "t s_t a_t s_{t+1} r_{t+1}", "t Sₜ Aₜ Sₜ₊₁ Rₜ₊₁"]
)
@pytest.mark.parametrize("separator", ["  ", "\t", ","])
def test_timed_steps(run, header, separator):
    """The time starts again, though the steps link up, and the last row is only an arrival."""
    rows = [header, "0 1 0 2 4", "1 2 0 1 6", "0 1 0 3 2", "1 3 n/a n/a n/a"]
    text = "\n".join(rows).replace(" ", separator)
    found = run.json("learn --from - --gamma 1 --method mc", text)
    assert (found["episodes"], found["values"]) == (2, {"1": 6, "2": 6, "3": 0})


def test_a_reward_that_was_never_seen_is_the_problems(run):
    for text in (
        "calm wait n/a busy call 5 shut",
        "s a s' r\ncalm wait busy N/A\nbusy call shut 5",
    ):
        assert run.json("learn shop.yaml --from - --method mc", text)["values"]["calm"] == 4.5
        assert "never seen" in run("learn --from - --gamma 1 --method mc", text, status=2).stderr


def test_an_estimate_of_what_was_never_seen(run):
    line = "learn --from - --gamma 1 --method model --check mine.txt"
    for answer, status in {
        "R(A,go,A) = n/a": 0,
        "R(B,go,A) = n/a\nT(B,go,A) = n/a": 0,
        "R(A,go,B) = n/a": 1,
        "T(A,go,A) = n/a": 1,
    }.items():
        Path("mine.txt").write_text(f"T(A,go,B) = 1\n{answer}\n")
        assert run.json(line, "A go 0 B rest 1 C", status)["correct"] == (status == 0)
