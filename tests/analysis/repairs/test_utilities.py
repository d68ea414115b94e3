"""Rescaling is refused where another repair would change a utility by more than 1%."""

import itertools
import random
from pathlib import Path

import numpy as np
import pytest
from conftest import WORLD, model_of
from pytest import approx

from mdpsolve import InputError, Model, solve
from mdpsolve.analysis.repairs import checked

MACHINE = "gamma: {}\nterminals: [failed]\ntransitions:\n  - [ok, run, ok, {}, 1]\n"
FAILURE = "  - [ok, run, failed, 0.000001, {}]\n"
SLIP = "{forward: 0.333333, left: 0.333333, right: 0.333333}"


@pytest.mark.parametrize(
    "text",
    [
        MACHINE.format(1, 0.99999) + FAILURE.format(0),  # 99,999 or 999,990
        MACHINE.format(1, 0.99999),  # 99,999 or infinite
        MACHINE.format(1, 1) + FAILURE.format(0),  # an excess
        MACHINE.format(0.9, 0.99999) + FAILURE.format(-1e5),  # 9 or 0
        MACHINE.format(0.9999, 0.99999),  # 10,000 or 9,091
        MACHINE.format(1, 0.99999).replace("1]", "0]") + FAILURE.format(1) + "horizon: 9",
        MACHINE.format(0.9, 0.99999).replace("[failed]", "{failed: -1e5}"),
        MACHINE.format(1, 0.99999) + FAILURE.format(0) + "objective: min",
    ],
)
@pytest.mark.parametrize("exact", [False, True])
def test_a_repair_that_matters_is_refused(text, exact):
    model = model_of(text)
    with pytest.raises(InputError, match=r":4:\d+: the probabilities of state 'ok', action 'run'"):
        checked(model.as_fractions() if exact else model)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (MACHINE.format(0.9, 0.99999) + FAILURE.format(0), 10),
        (MACHINE.format(0.99, 0.99999), 100),
        (MACHINE.format(1, 0.99999) + "horizon: 50", 50),
        (WORLD.replace("0.2", SLIP).replace("-0.04", "0"), 1),
        ("gamma: 1\nchain: [[0.333333, 0.666666], [0.5, 0.5]]\nrewards: 1", np.inf),
    ],
)
def test_a_harmless_one_is_noted(text, value):
    model = checked(model_of(text))
    assert solve(model).values[0] == approx(value, rel=1e-4)
    assert any("rescaled" in note for note in model.notes)


def test_a_utility_of_0_by_cancelling_is_no_obstacle():
    rows = "".join(
        f"  {s}: {{{s - 1}: 0.333333, {s}: 0.333333, {s + 1}: 0.333333}}\n" for s in range(1, 20)
    )
    model = checked(model_of("gamma: 1\nterminals: {0: -1, 20: 1}\nchain:\n" + rows))
    assert solve(model).values[model.find_state("10")] == approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "s,a,next,p,r\na,x,a,0.99999,1\na,x,b,0.000001,0\nb,x,b,1,0"),
        ("m.mdp", "values: reward states: a b actions: x T: x .99999 1e-6 0 1 R: x : a : a 1"),
        ("p.yaml", "matrices: {x: [[0.99999, 1e-6], [0, 1]]}\nrewards: [1, 0]"),
        ("p.yaml", "grid: {map: S T, step_reward: -1, slip: {forward: 1e-6, stay: 0.99999}}"),
        ("m.npz", ""),
    ],
)
def test_in_every_format(run, name, text):
    Path(name).write_text(text)
    np.savez("m.npz", P=[[[0.99999, 1e-6], [0, 1]]], R=[1, 0])
    assert "0.999991" in run.error(f"solve {name} --gamma 1")


def test_single_precision_is_only_rounding():
    P = np.array([[[1 - 1e-9, 1e-9], [0, 1]]], dtype=np.float32)
    assert "rescaled" in checked(Model.from_arrays(P, [1, 0], 1)).notes[0]


def test_against_trying_every_repair():
    verdicts = []
    for seed in range(150):
        rng = random.Random(seed)
        gamma = rng.choice([0.9, 0.999, 0.9999, 0.99999])
        R = np.array([rng.choice([0, 1, 1e4]) for _ in range(3)]) + 1
        P = np.array([[10 ** -rng.uniform(0, 7) for _ in range(3)] for _ in range(3)])
        P /= P.sum(axis=1, keepdims=True)
        missing = np.array([rng.choice([0, 1e-7, 9e-6]) for _ in range(3)])
        typed = P * (1 - missing[:, None])
        rescaled, change = np.linalg.solve(np.eye(3) - gamma * P, R), 0
        for targets in itertools.product(range(4), repeat=3):  # the fourth ends the episode
            repaired = typed + missing[:, None] * np.eye(4)[list(targets), :3]
            other = np.linalg.solve(np.eye(3) - gamma * repaired, R)
            change = max(change, np.abs(other / rescaled - 1).max())
        try:
            checked(Model.from_arrays([typed], R, gamma))
            refused = False
        except InputError:
            refused = True
        assert refused == (change > 0.01), (seed, change)
        verdicts.append(refused)
    assert 30 < sum(verdicts) < 120
