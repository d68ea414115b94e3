"""evaluate and pi for the long-run average."""

import csv
import random
import re
from fractions import Fraction

import pytest
from conftest import model_of
from oracle import as_yaml, random_problem

import mdpsolve

# Staying pays 1 a step, and a tour 5 in two steps. There is no gamma.
MACHINES = "transitions: [[a, stay, a, 1, 1], [a, tour, b, 1, 0], [b, back, a, 1, 5]]"


def test_a_mixed_policy(run):
    """It is at a for 2/3 of the time, so it gains 2/3 * 1/2 + 1/3 * 5, and h(b) - h(a) = 5 - 2."""
    found = run.json("evaluate - --average --exact --q", MACHINES)
    assert found["gain"] == {"a": "2", "b": "2"} and found["bias"] == {"a": "-1", "b": "2"}
    assert found["q"]["a"] == {"stay": "-2", "tour": "0"}
    assert run.json("evaluate - --average --policy optimal", MACHINES)["gain"]["a"] == 2.5


def test_the_rounds(run):
    found = run.json("pi - --average --show all", MACHINES)
    rounds = [
        (each["policy"]["a"], each["gain"]["a"], each["bias"]["b"]) for each in found["trace"]
    ]
    assert rounds == [("stay", 1, 4), ("tour", 2.5, 1.25)] and found["iterations"] == 2


@pytest.mark.parametrize("command", ["solve", "pi", "evaluate"])
def test_the_gain_is_called_the_gain(run, command):
    text = run(f"{command} - --average", MACHINES).stdout
    assert "gain" in text and not re.search(r"\bU\b|[Vv]alues", text)
    header = next(csv.reader(run(f"{command} - --average --format csv", MACHINES).stdout.split()))
    assert header[:3] == ["state", "value", "action"] and {"gain", "bias"} < set(header)


@pytest.mark.parametrize("options", ["evaluate -k 2", "evaluate --in-place", "pi --eval-sweeps 2"])
def test_it_takes_no_sweeps(run, options):
    assert "takes no -" in run.error(f"{options} - --average", MACHINES)


@pytest.mark.parametrize("command", ["solve", "pi", "evaluate", "analyse"])
def test_it_takes_no_horizon(run, command):
    assert "horizon" in run.error(f"{command} - --average --horizon 3", MACHINES)


def test_the_rounds_never_get_worse_and_end_at_the_best(seeds):
    for seed in seeds:
        problem, _ = random_problem(random.Random(seed), extreme=False)
        sign, first = (1, None) if seed % 2 else (-1, "uniform")
        model = model_of(as_yaml(problem, 1 - Fraction(1, 10**9), sign)).as_fractions()
        result = mdpsolve.policy_iteration(model, first, average=True, show="all")
        gains = [sign * each.values for each in result.trace]
        assert all((later >= gain).all() for gain, later in zip(gains, gains[1:], strict=False))
        # As gamma nears 1, (1 - gamma) U nears the gain.
        nearly = mdpsolve.solve(model).values.astype(float) * 1e-9
        assert result.trace[-1].values.astype(float) == pytest.approx(nearly, abs=1e-5)
