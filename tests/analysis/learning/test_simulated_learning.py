"""Learning from simulated episodes, against Sutton and Barto's figures and closed forms."""

import random

import numpy as np
import pytest
from conftest import ROOT, by_name, model_of
from pytest import approx

import mdpsolve
from mdpsolve.analysis.learning.action_values import TIED, ActionValues

WALK = mdpsolve.load(ROOT / "problems" / "random-walk.yaml", initial_values={"default": 0.5})
CLIFF = mdpsolve.load(ROOT / "problems" / "cliff.yaml")
ROBOT = mdpsolve.load(ROOT / "problems" / "recycling-robot.yaml")
LOOP = "gamma: 0.9\nstart: a\ntransitions: [[a, go, b, 1, 1], [b, go, a, 1, 1]]"


def mean_error(**options):
    runs = (mdpsolve.learn(WALK, episodes=100, seed=seed, **options) for seed in range(60))
    return np.mean([run.truth.error for run in runs])


def test_the_random_walk():
    """Example 6.2: from an error of 0.236, TD(0) ends below 0.05 and Monte Carlo above 0.07."""
    learnt = mdpsolve.learn(WALK, method="td", alpha=0.05, episodes=100, seed=0, curve=True)
    assert learnt.truth.values[:5] == approx(np.arange(1, 6) / 6)
    assert learnt.simulated.curve[0] == approx((2 * (1 / 9 + 1 / 36) / 5) ** 0.5)
    assert 0.025 < mean_error(method="td", alpha=0.05) < 0.05
    assert 0.07 < mean_error(method="mc", alpha=0.02, every_visit=True) < 0.11


def greedy_path(learnt):
    model, path = learnt.model, [learnt.model.find_state("1,1")]
    while not model.terminal[path[-1]] and len(path) < 50:
        path.append(model.successor[model.first_outcome[learnt.choice[path[-1]]]])
    return [model.states[state] for state in path]


@pytest.mark.parametrize("seed", range(3))
def test_the_cliff(seed):
    """Example 6.6: Q-learning walks the edge, and while it learns it earns less than SARSA."""
    bold, safe = (
        mdpsolve.learn(CLIFF, method=method, alpha=0.1, episodes=2_000, seed=seed)
        for method in ("q-learning", "sarsa")
    )
    assert greedy_path(bold)[1:-1] == [f"({x},2)" for x in range(1, 13)]
    assert greedy_path(safe)[-1] == "(12,1)" and "(6,2)" not in greedy_path(safe)
    assert (bold.truth.greedy_from_start, bold.truth.best_from_start) == approx((-13, -13))
    assert round(safe.truth.greedy_from_start) in (-15, -17)
    assert -60 < bold.simulated.totals[1_000:].mean() < -40
    assert -30 < safe.simulated.totals[1_000:].mean() < -17


def test_q_learning_and_an_estimated_model_reach_the_optimum():
    optimum = mdpsolve.solve(ROBOT)
    learnt = mdpsolve.learn(ROBOT, method="q-learning", alpha=0.01, epsilon=1, episodes=400, seed=1)
    assert learnt.q == approx(optimum.q, rel=0.05)
    learnt = mdpsolve.learn(ROBOT, method="model", episodes=200, seed=1, curve=True)
    assert learnt.values == approx(optimum.values, rel=0.02)
    assert learnt.truth.greedy_from_start == approx(learnt.truth.best_from_start)


def test_sarsa_with_random_actions_learns_the_uniform_policys_q():
    learnt = mdpsolve.learn(ROBOT, method="sarsa", alpha=0.005, epsilon=1, episodes=600, seed=1)
    assert learnt.q == approx(mdpsolve.evaluate(ROBOT, "uniform").q, abs=0.5)


def test_only_sarsa_chooses_the_next_action_before_its_update():
    # Once the first action has cost something, the other is the greedy one.
    model = model_of("gamma: 0.5\ntransitions: [[a, x, a, 1, -1], [a, y, a, 1, -1]]")

    def tries_both(method, seed):
        options = {"alpha": 1, "epsilon": 0, "episodes": 1, "max_steps": 2}
        return mdpsolve.learn(model, method=method, seed=seed, **options).tried.all()

    assert all(tries_both("q-learning", seed) for seed in range(20))
    assert not all(tries_both("sarsa", seed) for seed in range(20))


def test_a_mixed_policy_and_a_mixed_start_are_drawn_by_their_chances():
    model = model_of(
        "gamma: 1\nterminals: [z]\nstart: {a: 0.2, b: 0.7, z: 0.1}\n"
        "transitions: [[a, x, z, 1, 0], [a, y, z, 1, 1], [b, x, z, 1, 0], [b, y, z, 1, 2]]"
    )
    learnt = mdpsolve.learn(model, method="mc", policy="x=0.25,y=0.75", episodes=20_000, seed=1)
    assert by_name(learnt) == approx({"a": 0.75, "b": 1.5, "z": 0}, abs=0.03)
    assert learnt.simulated.totals.mean() == approx(0.2 * 0.75 + 0.7 * 1.5, abs=0.03)


def test_the_cut_off_does_not_bias_monte_carlo():
    learnt = mdpsolve.learn(model_of(LOOP), method="mc", every_visit=True, episodes=2)
    assert learnt.values == approx([10, 10]) and not learnt.notes
    learnt = mdpsolve.learn(model_of(LOOP), method="mc", episodes=2, max_steps=2)
    assert learnt.values == approx([1.9, 1]) and "cut off" in learnt.notes[0]
    assert learnt.steps == 4


def test_rewards_are_the_real_ones(run):
    # A full queue pays 15 or 35, and never their mean.
    line = "learn problems/queue.yaml --method td --alpha 1 --policy slow --start 15 --seed 1"
    updates = run.json(f"{line} --episodes 1 --max-steps 300")["updates"]
    assert {u["reward"] for u in updates if u["state"] == u["next"] == "15"} == {15, 35}


def test_a_seed_repeats_a_run_with_or_without_a_plot(run):
    pytest.importorskip("matplotlib")
    line = "learn problems/grid4x3.yaml --method sarsa --alpha 0.1 --episodes 50"
    first = run.json(line)
    assert run.json(f"{line} --seed {first['seed']} --plot error.png") == first
    assert run.json(f"{line} --seed {first['seed'] + 1}")["q"] != first["q"]


@pytest.mark.parametrize("method", ["model", "mc", "td --batch", "q-learning --alpha 1 --q"])
@pytest.mark.parametrize("problem", ["grid4x3 --exact", "gambler", "random-walk", "inventory"])
def test_every_format_of_a_run(run, method, problem):
    name, *options = problem.split()
    line = f"learn problems/{name}.yaml {' '.join(options)} --method {method} --episodes 2 --seed 1"
    assert "simulated episodes" in run(line).stdout and len(run(line).stdout.splitlines()) < 500
    assert run(f"{line} --format csv").stdout.startswith("state,")
    assert "tabular" in run(f"{line} --format latex").stdout
    assert run.json(line)["rms_error"] >= 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method td --episodes 10000000", "steps to expect"),
        ("--method sarsa --episodes 10000000", "steps to expect"),
        ("--method td --episodes 1 --horizon 5", "horizon"),
        ("--method sarsa --episodes 1 --policy go", "--policy"),
        ("--method sarsa --episodes 1 --batch", "--batch"),
        ("--method sarsa --episodes 1 --epsilon 2", "from 0 to 1"),
    ],
)
def test_refusals(run, options, message):
    assert message in run.error(f"learn - --alpha 0.5 {options}", LOOP)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_row_always_knows_its_best_actions(sign):
    rng = random.Random(0)
    for width in (1, 2, 5):
        row = ActionValues([0] * width, sign)
        for _ in range(2_000):
            row.set(rng.randrange(width), rng.randint(-4, 4))
            assert row.best == (max if sign > 0 else min)(row.q)
            best = [action for action, value in enumerate(row.q) if value == row.best]
            assert best == (row.tied if row.leader == TIED else [row.leader])
