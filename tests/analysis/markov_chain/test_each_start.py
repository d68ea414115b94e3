"""The figures from every start, and the closed classes with their periods."""

import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from pytest import approx

import mdpsolve


def walk(count):
    """A fair walk on 0 to `count`, which ends at both."""
    chain = {s: {s - 1: 0.5, s + 1: 0.5} for s in range(1, count)}
    states = list(range(count + 1))
    return mdpsolve.load({"chain": chain, "states": states, "terminals": [0, count]})


@pytest.mark.parametrize("count", [4, 3_000])
def test_the_gamblers_ruin(count):
    found, capital = mdpsolve.analyse(walk(count), start="each").by_state, np.arange(count + 1)
    assert found.expected_steps == approx(capital * (count - capital))
    assert found.endings[count] == approx(capital / count)
    assert found.endings[0] == approx(1 - capital / count)


def test_in_fractions():
    found = mdpsolve.analyse(walk(3).as_fractions(), start="each").by_state
    assert found.endings[3].tolist() == [0, Fraction(1, 3), Fraction(2, 3), 1]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("grid4x3", {}),
        ("grid4x3", {"horizon": 4}),
        ("grid4x3", {"reward_on": "leaving"}),
        ("frozen-lake", {}),
        ("frozen-lake", {"horizon": 9}),
        ("machine", {}),
    ],
)
@pytest.mark.parametrize("policy", ["optimal", "uniform"])
def test_it_agrees_with_following_one_start_forward(name, settings, policy):
    model = mdpsolve.load(ROOT / "problems" / f"{name}.yaml", **settings)
    each = mdpsolve.analyse(model, policy, start="each").by_state
    for state in range(model.state_count):
        one = mdpsolve.analyse(model, policy, start=state)
        assert each.expected_steps[state] == approx(one.expected_steps)
        assert [x[state] for x in each.endings.values()] == approx(one.endings[list(each.endings)])


def test_periods_against_powers_of_the_matrix(seeds):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        links = np.eye(7)[rng.integers(7, size=7)] + (rng.random((7, 7)) < 0.05)
        model = mdpsolve.Model.from_arrays(links / links.sum(1, keepdims=True), np.zeros(7), 1)
        powers = [np.linalg.matrix_power(links, n) > 0 for n in range(1, 22)]
        reaches = np.any(powers, axis=0)
        expected = {
            tuple(np.flatnonzero(reaches[s])): math.gcd(
                *(n for n, p in enumerate(powers, 1) if p[s, s])
            )
            for s in range(7)
            if reaches[reaches[s], s].all()
        }
        assert {
            tuple(states): period for states, period in mdpsolve.analyse(model).classes
        } == expected


FORK = "terminals: [out]\nchain: {in: {out: 0.25, x: 0.75}, x: y, y: x, alone: alone}"


def test_every_format_has_them(run):
    result = run.json("analyse - --start each", FORK)
    assert result["by_state"]["in"] == {"expected_steps": "inf", "endings": {"out": 0.25}}
    assert result["classes"] == [
        {"states": ["x", "y"], "period": 2},
        {"states": ["alone"], "period": 1},
    ]
    assert len(run.json("analyse - --start in", FORK)["classes"]) == 1
    for name in ("table", "markdown", "latex"):
        text = run(f"analyse - --start each --format {name}", FORK).stdout
        assert "ends in out" in text and "period" in text
    text = run("analyse - --start each --format csv", FORK).stdout
    assert "ends_in_out,,in,0.25" in text and "period,,y,2" in text
    Path("p.yaml").write_text(FORK)
    analysis = mdpsolve.analyse(mdpsolve.load("p.yaml"), start="each")
    assert analysis.to_frame().period.tolist() == [0, 2, 2, 1, 0]
    assert "ends in out" in analysis._repr_html_()


def test_a_state_may_be_named_each(run):
    assert run.json("analyse - --start each", FORK.replace("alone", "each"))["start"] == {"each": 1}


def test_a_rescaled_row_is_judged_from_every_start(run):
    """From `rare` the wait hangs on the gap. An even start hides that behind `slow`."""
    rows = "rare: {rare: 0.9999, out: 0.000095}, slow: {slow: 0.9999999, out: 0.0000001}"
    text = f"terminals: [out]\nchain: {{{rows}}}"
    assert "from 'rare'" in run.error("analyse - --start each", text)
