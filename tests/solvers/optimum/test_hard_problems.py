"""Problems on which textbook value iteration is wrong or never ends, each with a closed form."""

import random
from fractions import Fraction
from math import inf

import numpy as np
import pytest
from conftest import by_name, model_of
from pytest import approx

import mdpsolve


def rows(text, gamma=1, extra=""):
    listed = "".join(f"  - [{', '.join(row.split())}]\n" for row in text.split(";"))
    return f"gamma: {gamma}\n{extra}terminals: [T]\ntransitions:\n{listed}"


def slow_chain(depth):
    """Haddad and Monmege's: the walk ends after about 2^depth steps, and wins with chance 0.7."""
    sides = [
        f"{side}{i} go {f'{side}{i + 1}' if i < depth else 'T'} 1/2 {prize * (i == depth)}; "
        f"{side}{i} go X 1/2 0"
        for side, prize in (("L", 1), ("R", 0))
        for i in range(1, depth + 1)
    ]
    return rows(";".join(["X quit T 1 0.5; X play L1 0.7 0; X play R1 0.3 0", *sides]))


def long_chain(length):
    steps = (
        f"s{i} quit T 1 0; s{i} walk s{i} 1/2 -1; s{i} walk s{i + 1} 1/2 -1" for i in range(length)
    )
    return rows(";".join([*steps, f"s{length} cash T 1 {3 * length}"]))


HARD = {
    "slow chain": (slow_chain(70), {"X": 0.7}),
    "long chain": (long_chain(150), {"s0": 150}),
    "rare exit": (
        rows("A quit T 1 0.5; A wait B 1-1e-12 0; A wait T 1e-12 1; B back A 1 0"),
        {"A": 1},
    ),
    "gain below rounding": (
        rows("A a A 1-1e-18 0; A a T 1e-18 0.9; A b A 1-1e-18 0; A b T 1e-18 1"),
        {"A": 1},
    ),
    "gamma near 1": (rows("A sell T 1 999000; A keep A 1 1", 0.999999), {"A": 10**6}),
    "gamma rounds to 1": (rows("A keep A 1 1", "1 - 1e-20"), {"A": 1e20}),
    "gamma 0": (rows("A snack A 1 2; A save B 1 0; B feast T 1 50", 0), {"A": 2, "B": 50}),
    "no rewards": (rows("A hold A 1 0; A go T 1 0"), {"A": 0}),
    "wrong fixed point": (rows("A wait A 1 0; A borrow B 1 2; B repay T 1 -1"), {"A": 1}),
    "free loop beats the exit": (
        rows("A sail T 1 5; A drift B 1 0; B drift A 1 0", 1, "objective: min\n"),
        {"A": 0},
    ),
    "free loop ties with the exit": (
        rows("A wait A 1 0; A swap B 1 0; B swap A 1 0; B exit T 1 1"),
        {"A": 1, "B": 1},
    ),
    "cycle that cancels": (
        rows("A x B 1 0.1; B x C 1 0.2; C x A 1 -0.3; C exit T 1 1"),
        {"A": 1.3},
    ),
    "outcomes that cancel": (rows("A bet A 0.1 9; A bet A 0.9 -1; A exit T 1 -1"), {"A": 0}),
    "cycle that barely pays": (rows("A x B 1 1e12+1e-12; B x A 1 -1e12; B exit T 1 1"), {"A": inf}),
    "mixed scales": (rows("A go T 1 1e12+1; C cash T 1 0.5; C invest A 1 -1e12"), {"C": 1}),
    "tiny rewards": (rows("A go A 1 1e-12", 0.9), {"A": 1e-11}),
    "partly infinite": (
        rows("A try B 1e-12 -1; A try T 1-1e-12 0; B farm B 1 1; D go T 1 2"),
        {"A": inf, "D": 2},
    ),
    "trap": (
        rows("A risk B 1e-12 9; A risk T 1-1e-12 9; A go T 1 1; B stuck B 1 -1"),
        {"A": 1, "B": -inf},
    ),
    "paying cycle with costs": (
        rows(
            "A x B 1 -1; B x A 1 2; A exit T 1 -1; B exit T 1 -1; C x A 1 -1; C y T 1 "
            "-1; D x A 1 "
            "-1; D y T 1 -1"
        ),
        {"A": inf},
    ),
}


def assert_solved(solve, name):
    text, truth = HARD[name]
    model = model_of(text)
    result = solve(model)
    values, earned = by_name(result), by_name(mdpsolve.evaluate(model, result))
    for state, true in truth.items():
        assert values[state] == approx(true, rel=1e-6, abs=0) == earned[state]
        assert (
            values[state] == true or abs(values[state] - true) <= result.error_bound + 2e-16 * true
        )


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("solve", [mdpsolve.value_iteration, mdpsolve.policy_iteration])
def test_classroom_solvers(solve, name, monkeypatch):
    monkeypatch.setattr("mdpsolve.solvers.iterations.stopping.MOST_SWEEPS", 2000)
    assert_solved(solve, name)


def test_each_method_of_solve(method):
    for name in HARD:
        assert_solved(mdpsolve.solve, name)


@pytest.mark.parametrize(
    "text",
    [
        "alpha x B 1 1; B x alpha 1 -1; alpha exit T 1 -5",
        "alpha flip W 1/2 0; alpha flip L 1/2 0; W x W 1 1; L x L 1 -1",
    ],
)
@pytest.mark.parametrize("command", ["vi", "pi", "solve"])
def test_a_total_that_does_not_exist_is_refused(run, command, text):
    assert "alpha" in run.error(f"{command} -", rows(text), status=3)


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("slow chain", "still far off"),
        ("wrong fixed point", "wrong solution"),
        ("gamma near 1", "still changing"),
    ],
)
def test_the_student_is_told_what_happened(run, name, told):
    (note,) = run.json("vi -", HARD[name][0])["notes"]
    assert told in note


def test_infinite_values_come_with_their_cycle(run):
    result = run.json("vi -", rows("A plant B 1 0; B harvest A 1 1; A quit T 1 10"))
    assert result["cycles"] == [
        {"value": "inf", "mean_reward": 0.5, "actions": {"A": ["plant"], "B": ["harvest"]}}
    ]
    assert "solve --average" in run("vi -", rows("A go A 1 1")).stdout.replace("\n", " ")


def test_policy_iteration_repairs_a_policy_that_never_ends(run):
    result = run.json("pi problems/grid4x3.yaml --policy left --show 1")
    assert result["trace"][0]["values"]["(1,1)"] == "-inf"
    assert "repaired" in result["notes"][0]
    assert result["values"]["(1,1)"] == approx(0.7453, abs=1e-4)


def test_near_ties_are_not_ties():
    result = mdpsolve.solve(
        model_of(
            rows("A plain T 1 2e7; A better T 1 2e7+1e-6; B x T 1 0.3; B y C 1 0.1; C z T 1 0.2")
        )
    )
    assert (result.optimal_actions("A"), result.optimal_actions("B")) == (["better"], ["x", "y"])


def test_a_chain_too_slow_for_floats():
    # A second chain, in which playing is worse, must not hide the gain in the first.
    worse = (
        slow_chain(200)
        .split("transitions:\n")[1]
        .replace("0.5", "0.9")
        .translate(str.maketrans("XLR", "YMS"))
    )
    result = mdpsolve.solve(model_of(slow_chain(300) + worse))
    assert by_name(result)["Y"] == 0.9
    assert abs(Fraction(result.values[0]) - Fraction(7, 10)) <= result.error_bound < 1e-9


def test_a_large_lake_is_not_refused():
    rng = random.Random(1)
    cells = [["T" if rng.random() < 0.2 else "." for _ in range(70)] for _ in range(70)]
    cells[-1][-2:] = [".", "+1"]
    drawn = "".join(f"    {' '.join(row)}\n" for row in cells)
    model = model_of(f"gamma: 1\ngrid:\n  slip: 0.2\n  map: |\n{drawn}")
    result = mdpsolve.solve(model)
    assert result.error_bound < 1e-6
    assert mdpsolve.evaluate(model, result).values == approx(result.values, abs=result.error_bound)
    # With no negative reward, plain sweeps from 0 rise to the truth and never pass it.
    below = mdpsolve.value_iteration(model, iterations=3000).values
    assert np.all(below <= result.values + result.error_bound) and below.max() > 0.5


def test_an_accuracy_beyond_floats_is_refused(run):
    assert "--exact" in run.error("solve problems/grid4x3.yaml --accuracy 1e-30", status=3)


def test_independent_sites_at_gamma_1_are_solved_through_their_steps(engine):
    """Each year is the last with the chance 2**-10, whatever the sites were before."""
    model = model_of("""
        gamma: 1
        rules:
          state: {site: {count: 10, values: 0..1}}
          action: {guarded: 0..1}
          terminal: sum(site) == 0
          steps:
            - reward: 1 - guarded/2
            - for: {j: 0..9}
              draw: {lives: "bernoulli(0.5 + 0*site[j]*guarded)"}
              set: {"site[j]": lives}
        """)
    result = mdpsolve.solve(model)
    assert model.in_steps and result.method == "modified policy iteration"
    assert result.values[1:] == approx(1024)
