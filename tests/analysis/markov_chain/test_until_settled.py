"""What happens before the long run, against closed forms and the fundamental matrix."""

import csv
import io
import random
from fractions import Fraction

import numpy as np
import pytest
from conftest import WORLD, model_of
from oracle import as_yaml, random_problem
from pytest import approx
from test_analyse import dense_uniform_chain

from mdpsolve import analyse
from mdpsolve.solvers.chains import fate
from mdpsolve.solvers.chains.linear import Bounded

# A fair walk from 1 between walls at 0 and 4 visits 1, 2 and 3 for 3/2, 1 and 1/2 steps.
WALK = """
gamma: 0.5
start: 1
rules:
  state: {x: 0..4}
  steps:
    - draw: {up: bernoulli(1/2)}
      set: {x: x if x == 0 or x == 4 else x + 2*up - 1}
      reward: 6*x
"""


def shoal(top):
    """It grows three times as often as it shrinks, so it stays near the top for about 3^top."""
    return f"""
gamma: 0.5
start: {top}
rules:
  state: {{fish: 0..{top}}}
  steps:
    - draw: {{grows: bernoulli(3/4 if fish > 0 else 0)}}
      set: {{fish: "min(fish + 1, {top}) if grows else max(fish - 1, 0)"}}
"""


def visits_in_a_shoal(top):
    """The flow down from each size exceeds the flow up to it by the one that dies out."""
    return np.array([0, *(2 * (3**size - 1) for size in range(1, top + 1))], dtype=object)


@pytest.mark.parametrize("exact", [False, True])
def test_random_chains_against_the_fundamental_matrix(seeds, exact):
    for seed in seeds:
        problem, _ = random_problem(random.Random(seed), extreme=False)
        problem = {state: dict(list(each.items())[:1]) for state, each in problem.items()}
        model = model_of(as_yaml(problem, Fraction(9, 10)))
        found = analyse(model.as_fractions() if exact else model, "uniform")
        matrix, reward = dense_uniform_chain(problem)
        reach = np.linalg.matrix_power(np.eye(len(matrix)) + (matrix > 0), len(matrix)) > 0
        passing = (reach & ~reach.T).any(axis=1)
        if not passing.any():
            assert found.until_settled is None
            continue
        within = matrix[np.ix_(passing, passing)]
        visits = np.linalg.solve(np.eye(len(within)) - within.T, found.start[passing].astype(float))
        until = found.until_settled
        assert float(until.steps) == approx(visits.sum())
        assert until.shares[passing].astype(float) == approx(visits / visits.sum())
        assert not until.shares[~passing].any()
        per_step = float(until.measures["reward"].per_step)
        assert per_step == approx(visits @ reward[passing] / visits.sum(), abs=1e-9)


def test_in_every_format(run):
    assert run.json("analyse - --exact", WALK)["until_settled"] == {
        "steps": "3",
        "shares": {"0": "0", "1": "1/2", "2": "1/3", "3": "1/6", "4": "0"},
        "means": {"x": "5/3"},
        "measures": {"reward": {"per_step": "10"}},
        "error_bound": 0,
    }
    rows = csv.DictReader(io.StringIO(run("analyse - --exact --format csv", WALK).stdout))
    values = {(row["quantity"], row["name"]): row["value"] for row in rows}
    assert values["until_settled_steps", ""] == "3" and values["until_settled", "2"] == "1/3"
    assert values["until_settled_mean", "x"] == "5/3"
    assert values["until_settled_per_step", "reward"] == "10"
    screen = " ".join(run("analyse -", WALK).stdout.split())
    assert screen.index("Mean x in the long run 1 ") < screen.index("class is entered 3 ")
    assert "per step before the long run 10 Mean x before the long run 1.6667" in screen
    found = analyse(model_of(WALK))
    assert found.to_frame()["until_settled"].tolist() == approx([0, 1 / 2, 1 / 3, 1 / 6, 0])
    assert "Mean x before the long run</td><td>1.6667</td>" in found._repr_html_()


def test_there_is_none_from_a_settled_start_or_with_a_horizon(run):
    for options in ("--start 4", "--horizon 3"):
        assert "until_settled" not in run.json(f"analyse - {options}", WALK)
    assert analyse(model_of(WALK), start={"1": 0.25, "4": 0.75}).until_settled.steps == approx(0.75)


def test_policies_side_by_side(run):
    problem = "gamma: 0.5\nstart: a\ntransitions:\n"
    problem += "  [[a, stay, a, 1, 0], [a, go, b, 1, 7], [b, stay, b, 1, 0]]"
    line = 'analyse - --policy stay --policy "{a: go, b: stay}"'
    assert "per step before the long run - 7 " in " ".join(run(line, problem).stdout.split())


def test_a_long_wait_comes_first(run):
    visits = visits_in_a_shoal(30)
    assert run.json("analyse -", shoal(30))["until_settled"]["steps"] == approx(visits.sum())
    screen = " ".join(run("analyse -", shoal(30)).stdout.split())
    assert screen.index("before the long run 29.5000") < screen.index("fish in the long run 0 ")


@pytest.mark.parametrize("top", [30, 500, 1_000])
def test_the_shares_are_proved_however_long_the_wait(top):
    found, visits = analyse(model_of(shoal(top))), visits_in_a_shoal(top)
    until, total = found.until_settled, visits.sum()
    errors = (
        abs(Fraction(each) - Fraction(n, total))
        for each, n in zip(until.shares, visits, strict=True)
    )
    assert sum(errors) <= until.error_bound < 1e-6
    assert until.means["fish"] == approx(top - 1 / 2)
    assert (until.steps is None) == (top > 30) == ("too many to count" in "".join(found.notes))


def test_the_bound_covers_visits_that_are_wrong_within_their_errors(seeds):
    model = model_of(WALK)
    chain, unsettled = model.following(model.first_choice()), np.array([0, 1, 1, 1, 0], dtype=bool)
    truth = np.array([0, 3 / 2, 1, 1 / 2, 0])
    for seed in seeds:
        rng = np.random.default_rng(seed)
        errors = truth * rng.uniform(0, 0.3, 5)
        visits = Bounded(truth + errors * rng.choice([-1, 1], 5), errors)
        wait = fate.wait_in(unsettled, chain, model.start, visits, careful=False)
        assert abs(wait.steps - 3) <= wait.steps_error
        assert (abs(wait.shares.values - truth / 3) <= wait.shares.errors).all()


def test_a_terminal_with_a_value_keeps_its_name_and_is_settled(run):
    problem = "gamma: 1\nstart: a\nterminals: {sold: 5}\nchain: {a: {a: 1/2, sold: 1/2}}"
    result = run.json("analyse - --steps 3", problem)
    assert result["distribution"][3] == {"a": 1 / 8, "sold": 7 / 8}
    assert result["until_settled"]["steps"] == 2
    leaving = run.json("analyse - --set reward_on=leaving --steps 200", WORLD)
    assert leaving["distribution"][-1]["(4,3)"] == approx(leaving["endings"]["(4,3)"])


def test_of_many_terminals_the_likeliest_keep_their_names(run):
    ends = ", ".join(f"t{i}: {i}/91" for i in range(1, 14))
    names = ", ".join(f"t{i}" for i in range(1, 14))
    problem = f"gamma: 1\nstart: a\nterminals: [{names}]\nchain: {{a: {{{ends}}}}}"
    screen = " ".join(run("analyse - --steps 1 --exact", problem).stdout.split())
    assert "t10 t11 t12 t13 (other ends)" in screen and "12/91 1/7 45/91" in screen
