"""The 1% rule judges what is reported: gains, shares, steps, sweeps, starts and mixes."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from conftest import model_of
from pytest import approx

import mdpsolve
from mdpsolve import InputError, Model

# The pump works half of the time if the row is rescaled, and 1/10 of it if 0.000001 lacks a digit.
PUMP = """gamma: 0.5
parameters: {r: 1}
transitions:
  - [works, wait, works, 0.99999, r]
  - [works, wait, broken, 0.000001, r]
  - [broken, wait, broken, 0.999999, 0]
  - [broken, wait, works, 0.000001, 0]
"""
LOTTERY = """gamma: 1
terminals: [done]
transitions:
  - [plain, play, plain, 1, 1]
  - [plain, quit, done, 1, 0]
  - [lucky, quit, done, 1, 1e8]
"""
MIX = "play=0.99999,quit=0.000001"


@pytest.mark.parametrize(
    "line",
    [
        "solve - --average",
        "solve - --average --exact",
        "pi - --average",
        "evaluate - --average",
        "analyse -",
        "analyse - -r 0",
        "sweep-r - --at 1,2 --average",
        "sweep-r - --from 1 --to 2 --average",
        "sweep-r - --param gamma --at 0.5,0.999999",
        "sweep-r - --param gamma",
        "sweep-r - --from 1 --to 30 --step 1 --gamma 0.99999",
        "explain - --gamma 0.99999",
    ],
)
def test_a_slip_that_shows_only_in_the_long_run(run, line):
    assert "<stdin>:4:26: " in (error := run.error(line, PUMP)) and "0.999991" in error


@pytest.mark.parametrize(
    "line", ["solve -", "vi - -k 30 --gamma 0.99999", "sweep-r - --param gamma --from 0 --to 0.9"]
)
def test_the_same_slip_where_it_does_not_show(run, line):
    assert "rescaled" in run.json(line, PUMP)["notes"][0]


@pytest.mark.parametrize("prepare", [lambda model: model, lambda m: pickle.loads(pickle.dumps(m))])
def test_from_python(prepare):
    model = prepare(model_of(PUMP).changed(horizon=None))
    assert mdpsolve.solve(model).values[0] == approx(2, rel=1e-5)
    with pytest.raises(InputError, match=r"the gain of .* is 0\.49999\d if .* but 0\.0909"):
        mdpsolve.solve(model, average=True)
    with pytest.raises(InputError, match="with gamma = 0.999999, the probabilities"):
        mdpsolve.sweep(model, parameter="gamma", at=[0.999999])


def test_the_gain_is_not_judged_by_a_total_that_is_not_reported(run):
    text = "gamma: 0.99999\nchain: [[0.5, 0.49999], [0.5, 0.5]]\nrewards: [2, 0]"
    assert "matters" in run.error("solve -", text)
    assert run.json("solve - --average", text)["gain"]["0"] == approx(1, rel=1e-4)


@pytest.mark.parametrize(
    ("rows", "figure"),
    [
        ("[[0.99999, 0.000001], [0, 1]]", "number of steps"),  # 999,991 or 100,000 until settled
        ("[[0.99999, 0.000001], [0.5, 0.5]]", "share of '1'"),  # 2e-6 or 2e-5
        ("[[0.99999, 0.000001], [0.000001, 0.99999]]", "share of"),  # rows that would cancel
        ("[[0, 0.99999, 0.000001], [0, 1, 0], [0, 0, 1]]\nstart: '0'", "share of '2'"),
    ],
)
def test_where_nothing_is_paid(run, rows, figure):
    assert figure in run.error("analyse -", f"gamma: 0.5\nchain: {rows}")


def test_a_bias_is_judged_where_the_gain_is_the_same(run):
    text = "chain: [[0.99999, 0.000001], [0, 1]]\nrewards: [1, 0]"
    assert "the bias of '0' is 999991 " in run.error("solve - --average", text)


def test_draws_that_lead_to_one_state_are_told_apart(run):
    text = """gamma: 0.5
rules:
  state: {x: 0..1}
  steps:
    - draw: {fire: {0: 0.99999, 1: 0.000001}}
      reward: -1e9 * fire
"""
    assert "the repair matters" in run.error("solve -", text)


def test_a_row_that_the_policy_never_uses(run):
    text = PUMP + "  - [works, swap, broken, 1, 1]\n"
    gain = run.json("evaluate - --policy swap --average", text)["gain"]["works"]
    assert gain == approx(1e-6, rel=1e-4)


@pytest.mark.parametrize("command", ["evaluate", "analyse", "pi", "explain", "simulate"])
def test_a_mix_that_matters(run, command):
    text = LOTTERY.replace("play, plain, 1, 1", "play, plain, 1, -1")
    error = run.error(f"{command} - --policy {MIX}", text + "start: plain")
    assert "mix of actions in state 'plain' sum to 0.999991" in error and "-999990 " in error


def test_a_mix_in_the_file_or_in_one_stage():
    model = model_of(LOTTERY + "policies:\n  keen: {play: 0.99999, quit: 0.000001}")
    with pytest.raises(InputError, match=r"problem.yaml:8:9: .* mix of actions"):
        mdpsolve.evaluate(model, "keen")
    pandas = pytest.importorskip("pandas")
    model = model_of(LOTTERY.replace("done, 1, 0", "done, 1, 1e6"), horizon=2)
    stages = pandas.DataFrame({"steps_left": [2, 1], "state": "plain", "action": ["play", MIX]})
    with pytest.raises(InputError, match=r"is 3\.0000\d if they are rescaled, but 12 "):
        mdpsolve.evaluate(model, stages)


@pytest.mark.parametrize("command", ["evaluate", "analyse", "pi", "explain", "simulate"])
def test_a_harmless_mix_is_noted(run, command):
    found = run.json(f"{command} - --gamma 0.5 --policy play=0.6666,quit=0.3333", LOTTERY)
    assert "mix of actions in state 'plain' sum to 0.9999, and were rescaled" in found["notes"][0]
    if command == "evaluate":
        assert found["values"]["plain"] == approx((2 / 3) / (1 - 0.5 * 2 / 3))


def test_a_start_that_matters(run):
    text = LOTTERY + "start: {plain: 0.99999, lucky: 0.000001}"
    for command in ("analyse", "simulate"):
        error = run.error(f"{command} - --policy quit", text)
        assert ":7:8: " in error and "is 100.001 if they are rescaled, but 1000 " in error
    assert run.json("analyse - --policy quit --start lucky", text)["value"] == 1e8
    assert run.json("evaluate - --policy quit", text)["values"]["lucky"] == 1e8


def test_a_start_from_any_source(run):
    start = [0.99999, 0.000001]
    np.savez("m.npz", P=[np.eye(2)], R=[0, 1], start=start, gamma=0.5)
    Path("m.mdp").write_text(
        "discount: 0.5 values: reward states: a b actions: x start: 0.99999 0.000001\n"
        "T: x identity R: x : b : b 1"
    )
    explored = Model.from_function(
        dict(enumerate(start)), lambda s: ["x"], lambda s, a: [(1, s, s)], 0.5
    )
    for model in (mdpsolve.load("m.npz"), mdpsolve.load("m.mdp"), explored):
        with pytest.raises(InputError, match="the start sum to 0.999991"):
            mdpsolve.analyse(model)
        found = mdpsolve.analyse(
            model,
            start={"0": 0.6666, "1": 0.3333}
            if model.states[0] == "0"
            else {"a": 0.6666, "b": 0.3333},
        )
        assert found.value == approx(2 / 3) and "start sum to 0.9999, and" in found.notes[-1]


def long_run(P):
    """The stationary distribution, from its linear equations."""
    count = len(P)
    return np.linalg.solve(
        np.vstack([(P.T - np.eye(count))[1:], np.ones(count)]), np.eye(count)[-1]
    )


def outlook(P, R, absorbing):
    """The figures of a chain that starts evenly. With `absorbing`, its last two states absorb."""
    count = len(P)
    value = np.linalg.solve(np.eye(count) - 0.5 * P, R).mean()
    if not absorbing:
        return np.array([value, long_run(P) @ R, *long_run(P)])
    visits = np.linalg.solve((np.eye(count) - P)[:-2, :-2].T, np.full(count - 2, 1 / count))
    shares = visits @ P[:-2, -2:] + 1 / count
    return np.array([value, shares @ R[-2:], visits.sum(), *shares])


@pytest.mark.parametrize("absorbing", [False, True])
def test_an_analysis_against_trying_every_repair(absorbing):
    verdicts = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        P, R = 10 ** -rng.uniform(0, 4.5, (4, 4)), rng.choice([1.0, 50.0], 4)
        P[np.arange(4), np.arange(4)] = 1
        missing = rng.choice([0, 1e-7, 9e-6, -9e-6], 4)
        if absorbing:
            P[2:], missing[2:] = np.eye(4)[2:], 0
            P[:2, 2:] = 10 ** -rng.uniform(2.8, 4.5, (2, 2))
        P /= P.sum(axis=1, keepdims=True)
        typed = P * (1 - missing[:, None])
        repairs = itertools.product(*(range(4) if gap else [0] for gap in missing))
        repaired = [typed + missing[:, None] * np.eye(4)[list(each)] for each in repairs]
        others = np.array([outlook(each, R, absorbing) for each in repaired])
        change = np.abs(others / outlook(P, R, absorbing) - 1).max()
        try:
            mdpsolve.analyse(Model.from_arrays([typed], R, 0.5))
            verdicts.append(False)
        except InputError:
            verdicts.append(True)
        if absorbing and verdicts[-1] and missing.max() > 0:
            continue  # a forgotten row may end the episode, which is not tried here
        assert verdicts[-1] == (change > 0.01), (seed, change)
    assert 4 < sum(verdicts) < 36
