"""Models whose best policy gains less than rounding in each step: right, or refused."""

import random
import re
from fractions import Fraction

import numpy as np
import pytest
from conftest import by_name, model_of
from scipy import sparse

import mdpsolve
from mdpsolve.solvers.chains import library
from mdpsolve.solvers.engine import choice
from mdpsolve.solvers.optimum import optimum


def ladders(lengths, climb, prizes, quit_pays, rng=None):
    """From the foot, quit or try a ladder. A climber who slides back to the foot chooses again.

    So the best ladder is climbed for sure in the end, and the foot is worth the best prize.
    """
    rows = [(0, [(-1, 1.0)], quit_pays)]
    first = 1
    for length, prize in zip(lengths, prizes, strict=True):
        rows.append((0, [(first, 1.0)], 0.0))
        for rung in range(first, first + length):
            down = rung - 1 if rung > first else 0
            up, paid = (rung + 1, 0.0) if rung + 1 < first + length else (-1, climb * prize)
            rows.append((rung, [(up, climb), (down, 1 - climb)], paid))
        first += length
    number = (
        np.arange(first + 1) if rng is None else np.array(rng.sample(range(first + 1), first + 1))
    )
    rows.sort(key=lambda row: row[0])
    entries = [(i, number[to], p) for i, row in enumerate(rows) for to, p in row[1]]
    at, to, chance = zip(*entries, strict=True)
    states = np.array([row[0] for row in rows])
    model = mdpsolve.Model.from_arrays(
        sparse.csr_matrix((chance, (at, to)), shape=(len(rows), first + 1)),
        [row[2] for row in rows],
        1,
        s_indices=number[states],
        a_indices=np.arange(len(rows)) - np.searchsorted(states, states),
        terminals=[number[-1]],
    )
    return model, number[0]


def assert_right_or_refused(solve, model, foot, truth):
    """Returns whether it was answered."""
    try:
        result = solve(model)
    except mdpsolve.NoAnswer as refusal:
        assert "proved only to lie between" in refusal.cause
        return False
    assert abs(result.values[foot] - truth) <= result.error_bound + 1e-15 <= 1.1e-6
    assert mdpsolve.evaluate(model, result).values[foot] == pytest.approx(truth, abs=2e-6)
    return True


# Each ladder has two transitions for each rung.
THRESHOLDS = [
    choice.CLASSROOM_STATES,
    library.DENSE_STATES,
    choice.CLASSROOM_TRANSITIONS // 2,
    library.DIRECT_STATES,
    optimum.FALLBACK_TRANSITIONS // 2,
]


@pytest.mark.parametrize("states", [n + side for n in THRESHOLDS for side in (-10, 10)])
def test_on_both_sides_of_every_threshold(states):
    rng = random.Random(states)
    first = rng.randint(states // 3, 2 * states // 3)
    prizes = rng.sample([0.4, 1.0], 2)
    # The chance of reaching the top in one try is far below rounding.
    climb = round(0.5 - rng.uniform(30, 60) / states, 3)
    model, foot = ladders([first, states - first], climb, prizes, 0.5, rng)
    answered = assert_right_or_refused(mdpsolve.solve, model, foot, 1.0)
    assert answered or states > choice.CLASSROOM_STATES + 10


def test_by_every_method(method):
    for seed in range(4):
        rng = random.Random(seed)
        lengths = [rng.randint(25, 50) for _ in range(3)]
        prizes, quit_pays = rng.sample([0.2, 0.4, 0.9], 3), rng.choice([0.5, 0.95])
        model, foot = ladders(lengths, 0.125, prizes, quit_pays, rng)
        assert assert_right_or_refused(mdpsolve.solve, model, foot, max(0.9, quit_pays))


@pytest.mark.parametrize("command", ["solve", "vi", "pi"])
def test_a_draw_with_no_exact_form_is_redone_in_fractions(run, command):
    text = """
        gamma: 1
        rules:
          state: {height: 0..41}
          action: {move: [quit, climb]}
          allowed: move == 'climb' or height == 0
          terminal: height >= 40
          steps:
            - draw: {gusts: poisson(2)}
              set:
                height: 41 if move == 'quit' else height + 1 if gusts == 0 else max(height - 1, 0)
            - reward: 1 if height == 40 else 0.5 if height == 41 else 0
    """
    result = run.json(f"{command} -", text)
    assert (result["values"]["0"], result["policy"]["0"]) == (pytest.approx(1), "climb")


def test_a_refusal_gives_an_interval_that_holds(run, monkeypatch):
    monkeypatch.setattr(optimum, "FALLBACK_TRANSITIONS", 0)
    rungs = "".join(
        f"  - [{side}{i}, go, {f'{side}{i + 1}' if i < 80 else 'T'}, 1/2, {prize * (i == 80)}]\n"
        f"  - [{side}{i}, go, X, 1/2, 0]\n"
        for side, prize in (("L", 1), ("R", 0))
        for i in range(1, 81)
    )
    text = "gamma: 1\nterminals: [T]\ntransitions:\n  - [X, quit, T, 1, 0.5]\n"
    text += f"  - [X, play, L1, 0.7, 0]\n  - [X, play, R1, 0.3, 0]\n{rungs}"
    message = run.error("solve -", text, status=3)
    state, low, high = re.search(r"of (\w+) could .* between (\S+) and (\S+),", message).groups()
    assert (
        float(low) <= by_name(mdpsolve.solve(model_of(text).as_fractions()))[state] <= float(high)
    )


def test_a_policy_is_evaluated_however_long_it_takes():
    model, foot = ladders([12_000], 0.495, [0.75], 0.5)
    policy = np.zeros(model.state_count, dtype=int)
    policy[foot], policy[-1] = 1, -1
    result = mdpsolve.evaluate(model, policy)
    assert abs(result.values[foot] - 0.75) <= result.error_bound < 1e-6


def test_the_gain_of_a_ladder_is_right_or_refused():
    """At the top of the ladder one earns 1 for ever, and by quitting 1/2."""
    for rungs in (40, 400):
        steps = "".join(
            f"  - [{i}, climb, {i + 1}, 1/4, 0]\n  - [{i}, climb, {max(i - 1, 0)}, 3/4, 0]\n"
            for i in range(rungs)
        )
        text = f"gamma: 1\ntransitions:\n  - [0, quit, out, 1, 0]\n{steps}"
        text += f"  - [{rungs}, stay, {rungs}, 1, 1]\n  - [out, stay, out, 1, 1/2]\n"
        result = mdpsolve.solve(model_of(text), average=True)
        assert abs(Fraction(by_name(result)["0"]) - 1) <= result.error_bound < 1e-6
