"""A rule's text, run as Python, must give the policy's very action in every state."""

import random
import re
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from conftest import model_of

import mdpsolve
from mdpsolve.analysis.policies import as_policy
from mdpsolve.analysis.policy_rule.finding import rule_of

LINE = "gamma: 0.9\nrules: {state: {x: -20..40}, action: {order: -60..90}, steps: [{reward: 0}]}"
PLANE = "gamma: 0.9\nrules: {state: {a: 0..9, b: 0..7}, action: {n: -20..20}, steps: [{reward: 0}]}"


def told(model, function):
    rule = rule_of(model, as_policy(model, function).pairs)
    return rule and [str(clause) for clause in rule]


def run_rule(lines, **state):
    """The value of the one line that applies."""
    parts = [re.fullmatch(r"(.*): \w+ (.*)", line).groups() for line in lines]
    (value,) = [eval(do, {}, state) for where, do in parts if eval(where, {"always": True}, state)]
    return value


@pytest.mark.parametrize(
    ("text", "function", "lines"),
    [
        (LINE, lambda x: 65 - x if x <= 15 else 0, ["x <= 15: order 65 - x", "x >= 16: order 0"]),
        (LINE, lambda x: 7, ["always: order 7"]),
        (LINE, lambda x: 2 * x - 3, ["always: order 2*x - 3"]),
        (
            LINE,
            lambda x: -x if x < 0 else 5 * (x == 9),
            ["x <= 0: order -x", "1 <= x <= 8: order 0", "x == 9: order 5", "x >= 10: order 0"],
        ),
        (PLANE, lambda a, b: max(6 - a - b, 0), ["a + b <= 6: n 6 - a - b", "a + b >= 7: n 0"]),
        (PLANE, lambda a, b: int(a > b), ["a - b <= 0: n 0", "a - b >= 1: n 1"]),
        (
            PLANE,
            lambda a, b: int(a >= 4 and b >= 2),
            ["a <= 3: n 0", "a >= 4 and b <= 1: n 0", "a >= 4 and b >= 2: n 1"],
        ),
    ],
)
def test_rules_as_people_write_them(text, function, lines):
    assert told(model_of(text), function) == lines


def test_a_policy_that_is_no_short_rule_gets_none():
    assert told(model_of(LINE), lambda x: x * x % 7) is None
    assert told(model_of(PLANE), lambda a, b: a * b % 3) is None


def test_every_rule_found_is_exact(seeds):
    model, found = model_of(PLANE), 0
    states = list(product(range(10), range(8)))
    for seed in seeds:
        rng = random.Random(seed)
        quantity, other = rng.choices(["a", "b", "a + b", "a - b"], k=2)
        source = f"{rng.randint(-3, 3)} - ({other}) if {quantity} <= {rng.randint(0, 8)} else 1"
        table = {(a, b): eval(source, {"a": a, "b": b}) for a, b in states}
        if seed % 2:
            table[rng.choice(states)] = 9
        if lines := told(model, lambda a, b, table=table: table[a, b]):
            found += 1
            assert {(a, b): run_rule(lines, a=a, b=b) for a, b in states} == table
    assert found > len(seeds) / 2


def test_one_odd_state_among_many_is_not_missed():
    model = model_of(PLANE.replace("0..9", "0..199").replace("0..7", "0..199").replace("20", "1"))
    choice = model.first_choice()
    choice[model.find_state("77,131")] += 1
    lines = [str(clause) for clause in rule_of(model, choice)]
    assert "a == 77 and b == 131: n 0" in lines and len(lines) == 5


def test_numbered_states():
    """Waiting pays 12 - s and selling 5, and neither moves."""
    rewards = np.column_stack([12.5 - np.arange(20), np.full(20, 5)])
    model = mdpsolve.Model.from_arrays([np.eye(20)] * 2, rewards, 0.5, actions=["wait", "sell"])
    rule = rule_of(model, mdpsolve.solve(model).choice)
    assert list(map(str, rule)) == ["state <= 7: wait", "state >= 8: sell"]


def test_names_real_values_and_several_actions():
    model = model_of("""
    gamma: 0.5
    rules:
      state: {mood: [up, down], k: {from: 0, to: 2, points: 21}}
      action: {do: [rest, work], keep: {from: 0, to: 2, points: 21}}
      steps: [{reward: 0}]
    """)
    assert told(model, lambda mood, k: ("work", min(k, 1.5)) if mood == "up" else ("rest", 0)) == [
        "mood == 'down': do rest, keep 0",
        "mood == 'up' and k <= 1.5: do work, keep k",
        "mood == 'up' and k >= 1.6: do work, keep 1.5",
    ]


@pytest.mark.parametrize("denominator", [7, 13, 3_000_017])
def test_a_rule_holds_at_thresholds_that_have_no_short_decimal(denominator):
    values = [Fraction(top, denominator) for top in range(-6, 7)]
    model = model_of(
        f"gamma: 0.9\nrules: {{state: {{x: [{', '.join(map(str, values))}]}}, "
        "action: {n: 0..9}, steps: [{reward: 0}]}"
    )
    for low, high in combinations(values, 2):
        wanted = [5 * (low <= x < high) for x in values]
        lines = [str(each) for each in rule_of(model, as_policy(model, wanted).pairs)]
        assert [run_rule(lines, x=float(x)) for x in values] == wanted
