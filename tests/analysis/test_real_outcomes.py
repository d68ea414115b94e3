"""`show` and `explain` list the rewards that can be paid, and draws follow their chances."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from conftest import model_of
from pytest import approx

from mdpsolve.analysis.outcomes import list_outcomes
from mdpsolve.model.sampling import Sampler

QUEUE = "problems/queue.yaml"


def coins(count):
    """Each of 2**count totals is equally likely, and all reach the one state."""
    steps = "".join(
        f"    - {{draw: {{x: bernoulli(0.5)}}, reward: x*{2**n}}}\n" for n in range(count)
    )
    return f"gamma: 0.5\nrules:\n  state: {{s: 0..0}}\n  action: [go]\n  steps:\n{steps}"


def test_show(run):
    rows = run.json(f"show {QUEUE} --state 15 --action slow --exact")["transitions"]
    assert [(row["next_state"], row["reward"], row["probability"]) for row in rows] == [
        ("14", "15", "21/100"),
        ("15", "15", "53/100"),
        ("15", "35", "13/50"),
    ]
    assert "15 slow 15 0.26 35" in " ".join(run(f"show {QUEUE}").stdout.split())


def test_explain_sums_the_real_terms(run):
    result = run.json(f"explain {QUEUE} --state 15 -k 2")
    terms = result["terms"]["slow"]
    assert [term["reward"] for term in terms] == [15, 15, 35]
    assert [term["utility"] for term in terms] == approx([14, 20.2, 20.2])
    assert result["q"]["slow"] == approx(20.2 + 0.99 * (0.21 * 14 + 0.79 * 20.2))


@pytest.mark.parametrize("command", ["show", "explain"])
def test_too_many_rewards_give_their_mean_and_say_so(run, command):
    printed = run(f"{command} - --format csv", coins(21))
    assert "its action's mean reward" in printed.stderr and f",{(2**21 - 1) / 2}" in printed.stdout


def test_too_many_rewards_can_still_be_drawn(run):
    result = run.json("simulate - --episodes 5000 --max-steps 1 --seed 1", coins(40))
    assert result["standard_error"] == approx(2**40 / (12 * 5000) ** 0.5, rel=0.05)
    assert "too many" in run.error("simulate - --episode '0 go 7 0'", coins(21))


def test_outcomes_outlive_the_file_and_follow_the_kind_of_number():
    model = pickle.loads(pickle.dumps(model_of(coins(2)))).as_fractions()
    table = list_outcomes(model, np.array([0])).table
    assert table.reward.tolist() == [0, 1, 2, 3]
    assert all(type(chance) is Fraction and chance * 4 == 1 for chance in table.probability)


@pytest.mark.parametrize("at_once", [100, 60_000])
def test_draws_follow_their_chances(at_once):
    chances = np.array([0.01, 0.02, 0.03, 0.04, 0.9, 1, 0.7, 0, 0.3])
    sampler, rng = Sampler(chances, np.array([0, 5, 5, 6, 9])), np.random.default_rng(1)
    segments = np.tile([0, 2, 3], 20_000).reshape(-1, at_once)
    drawn = np.concatenate([sampler.draw(some, rng) for some in segments])
    shares = np.bincount(drawn) / 20_000
    assert (np.abs(shares - chances) <= 4 * np.sqrt(chances * (1 - chances) / 20_000)).all()
