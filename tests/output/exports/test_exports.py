"""Models written in other formats, and read back."""

import random
from pathlib import Path

import numpy as np
import oracle
import pytest
from pytest import approx

import mdpsolve


@pytest.mark.parametrize("extension", ["yaml", "csv", "tsv", "npz", "mdp"])
def test_exports_read_back_to_the_same_utilities(run, extension):
    compared = 0
    for seed in range(60):
        rng = random.Random(seed)
        problem, gamma = oracle.random_problem(rng, extreme=False)
        if extension == "mdp":
            problem = {
                s: actions and {a: rng.choice(list(actions.values())) for a in "xy"}
                for s, actions in problem.items()
            }
        if (truth := oracle.optimum(problem, gamma)) is None:
            continue
        sign = 1 if extension in ("csv", "tsv") else (-1) ** seed
        run(f"export - -o out.{extension}", oracle.as_yaml(problem, gamma, sign))
        model = mdpsolve.load(
            f"out.{extension}", **({"gamma": gamma} if extension in ("csv", "tsv") else {})
        )
        names = list(problem) if extension == "mdp" else model.states
        assert dict(zip(names, sign * mdpsolve.solve(model).values, strict=True)) == approx(
            truth
        ), seed
        compared += 1
    assert compared > 40


@pytest.mark.parametrize(
    ("source", "target", "command"),
    [
        ("grid4x3.yaml --set reward_on=leaving --horizon 5", "yaml", "vi {}"),
        ("grid4x3.yaml --set reward_on=leaving --horizon 5", "npz", "vi {}"),
        ("corners.yaml", "yaml", "evaluate {} --policy drift"),
        ("tiger.yaml", "yaml", "belief {} listen:growl-left"),
        ("tiger.yaml", "pomdp", "belief {} listen:growl-left"),
        ("frozen-lake.yaml", "yaml", "vi {}"),
    ],
)
def test_exports_keep_what_the_format_holds(run, source, target, command):
    run(f"export problems/{source} -o out.{target}")
    before, after = (
        run.json(command.format(each)) for each in (f"problems/{source}", f"out.{target}")
    )
    key = "belief" if "belief" in command else "values"
    assert {state: after[key][state] for state in before[key]} == approx(before[key])


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("queue.yaml", "csv"),
        ("tiger.yaml", "npz"),
        ("gambler.yaml", "mdp"),
        ("grid4x3.yaml --horizon 3", "mdp"),
        ("grid4x3.yaml", "xyz"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(run, source, target):
    Path(f"out.{target}").write_text("precious")
    run.error(f"export problems/{source} -o out.{target}")
    assert Path(f"out.{target}").read_text() == "precious"


COIN = """gamma: 1
rules:
  state: {x: 0..1}
  terminal: x == 1
  action: {a: [bet]}
  steps:
    - {draw: {won: "uniform(0, 1)"}, set: {x: 1}, reward: 100 if won else -90}
"""


@pytest.mark.parametrize("extension", ["yaml", "csv"])
def test_real_rewards_are_exported(run, extension):
    run(f"export - -o out.{extension}", COIN)
    assert {100, -90} <= set(mdpsolve.load(f"out.{extension}", gamma=1).outcome_reward)


@pytest.mark.parametrize("extension", ["npz", "mdp"])
def test_mean_rewards_are_noted(run, extension):
    assert "means" in run(f"export - -o out.{extension}", COIN).output


def test_a_chain_is_exported_as_one(run):
    run("export problems/random-walk.yaml -o out.yaml")
    model = mdpsolve.load("out.yaml")
    assert model.is_chain and mdpsolve.solve(model).values[:5] == approx(np.arange(1, 6) / 6)
