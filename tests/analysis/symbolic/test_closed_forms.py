"""`evaluate --symbolic`, against forms derived by hand and against sympy's own solver."""

import csv
import json
import random

import pytest

sympy = pytest.importorskip("sympy")

X = sympy.Symbol("x")
RACING = """gamma: 0.5
terminals: [hot]
transitions:
  - [cool, slow, cool, 1, 1]
  - [cool, fast, cool, 0.5, 2]
  - [cool, fast, warm, 0.5, 2]
  - [warm, slow, cool, 0.5, 1]
  - [warm, slow, warm, 0.5, 1]
  - [warm, fast, hot, 1, -10]
"""


def chain(*rows, gamma=1, p=0.5, more=""):
    listed = "".join(f"  - [{row}]\n" for row in rows)
    return f"gamma: {gamma}\nparameters: {{p: {p}}}\nterminals: [T]\n{more}chain:\n{listed}"


def read(text, name):
    return sympy.sympify(text, {name: X})


def agree(found, name, expected):
    return all(sympy.simplify(read(found[key], name) - expected[key]) == 0 for key in expected)


def where(run, line, problem):
    printed = " ".join(run(f"evaluate - {line}", problem).stdout.split())
    return printed.split("hold for ")[1].split(". ")[0].rstrip(".")


def test_values_and_q_in_gamma(run):
    found = run.json("evaluate - --policy fast --symbolic gamma --q", RACING)
    cool = (2 - 5 * X) / (1 - X / 2)
    assert agree(found["values"], "gamma", {"cool": cool, "warm": -10, "hot": 0})
    assert agree(found["q"]["cool"], "gamma", {"slow": 1 + X * cool, "fast": cool})
    assert found["holds"] == [{"from": "0", "to": "1", "includes_from": True, "includes_to": True}]
    assert where(run, "--policy slow --symbolic gamma", RACING) == "0 ≤ gamma < 1"


def test_the_gamblers_ruin(run):
    found = run.json("evaluate problems/gambler.yaml --set goal=6 --policy 1 --symbolic p_heads")
    odds = (1 - X) / X
    assert agree(
        found["values"], "p_heads", {str(s): (1 - odds**s) / (1 - odds**6) for s in range(6)}
    )


@pytest.mark.parametrize("seed", range(8))
def test_random_problems_against_sympys_solver(run, seed):
    rng = random.Random(seed)
    splits = [("p", "1 - p"), ("p*p", "1 - p*p"), ("1/(1 + p)", "p/(1 + p)"), ("1/3", "2/3")]
    gamma, values, rows, equations = rng.choice(["0.9", "p/2"]), sympy.symbols("A:C"), [], []
    for value in values:
        total = 0
        for action, weight in (("x", X), ("y", 1 - X)):
            for chance, after in zip(rng.choice(splits), rng.sample(values, 2), strict=True):
                reward = rng.choice(["1", "-2", "3*p", "1/(2 - p)"])
                rows.append([str(value), action, str(after), chance, reward])
                exactly = [
                    sympy.sympify(each, {"p": X}, rational=True) for each in (chance, reward, gamma)
                ]
                total += weight * exactly[0] * (exactly[1] + exactly[2] * after)
        equations.append(total - value)
    problem = {"gamma": gamma, "parameters": {"p": 1}, "transitions": rows}
    problem["policies"] = {"mixed": {"default": {"x": "p", "y": "1 - p"}}}
    problem["objective"] = rng.choice(["min", "max"])
    found = run.json("evaluate - --policy mixed --symbolic p", json.dumps(problem))["values"]
    for x in (sympy.Rational(1, 7), sympy.Rational(5, 6)):
        truth = sympy.solve([each.subs(X, x) for each in equations], values)
        assert {each: read(found[str(each)], "p").subs(X, x) for each in values} == truth


@pytest.mark.parametrize(
    ("rows", "value", "holds"),
    [
        (["A, A, 1 - p, -1", "A, T, p, -1"], -1 / X, "0 < p ≤ 1"),
        # The formula has no pole at 0, but there the prize is never reached.
        (["A, A, 1 - p, 0", "A, T, p, 1"], 1, "0 < p ≤ 1"),
        (["A, A, 1 - 4*p, 0", "A, T, 4*p, p"], X, "0 ≤ p ≤ 1/4"),
        (
            ["A, A, 1 - 2*p*p, 0", "A, T, 2*p*p, 1"],
            1,
            "−0.707106781… < p < 0 and for 0 < p < 0.707106781…",
        ),
        (["A, T, 1, 1/p"], 1 / X, "p < 0 and for p > 0"),
        (["A, B, 1, p", "B, B, 1, 0"], X, "every p"),
    ],
)
def test_where_a_form_holds_with_no_discount(run, rows, value, holds):
    problem = chain(*rows, p=0.2)
    if "B" in rows[0]:
        problem = problem.replace("terminals: [T]\n", "")
    assert agree(run.json("evaluate - --symbolic p", problem)["values"], "p", {"A": value})
    assert where(run, "--symbolic p", problem) == holds


def test_cycles_that_pay_for_ever(run):
    rows = ["A, B, p, 0", "A, T, 1 - p, 0", "B, B, 1, -1", "C, T, 1, p"]
    found = run.json("evaluate - --symbolic p --q", chain(*rows))
    assert found["values"] == {"A": "-oo", "B": "-oo", "C": "p", "T": "0"}
    assert list(found["q"]["A"].values()) == ["-oo"]
    assert where(run, "--symbolic p", chain(*rows)) == "0 < p ≤ 1"
    either_sign = chain("A, A, 1, p", "B, T, 1, 0")
    assert "either sign" in run.error("evaluate - --symbolic p", either_sign, status=3)


def test_sweeps_and_horizons(run):
    found = run.json("evaluate - --policy slow --symbolic gamma -k 3", RACING)
    assert agree(found["values"], "gamma", {"cool": 1 + X + X**2})
    # With a sure prize waiting, it is best to earn 1 first and to stop at the last step.
    problem = "gamma: 1\nterminals: [T]\ntransitions: [[A, go, A, 1, 1], [A, stop, T, 1, 5]]"
    found = run.json("evaluate - --policy optimal --horizon 3 --symbolic gamma", problem)
    assert agree(found["values"], "gamma", {"A": 1 + X + 5 * X**2})
    assert "stays the same" in found["notes"][0]


def test_every_format(run):
    line = "evaluate - --policy fast --symbolic gamma --format"
    assert "U(cool) = 2·(2 − 5·gamma)/(2 − gamma)" in run(f"{line} table", RACING).stdout
    assert r"- $U$(cool) = $\dfrac{2\,(2 - 5\,\gamma)}" in run(f"{line} markdown", RACING).stdout
    assert r"\dfrac{2\,(2 - 5\,\gamma)}{2 - \gamma}" in run(f"{line} latex", RACING).stdout
    rows = list(csv.reader(run(f"{line} csv", RACING).stdout.splitlines()))
    assert rows[2] == ["warm", "(-10)", "fast"]


def test_a_long_divisor_is_written_once(run):
    ring = [f"{a}, {b}, 1, {int(a == 'A')}" for a, b in zip("ABCDE", "BCDEA", strict=True)]
    printed = run("evaluate - --symbolic gamma", chain(*ring, "F, T, 1, p")).stdout
    assert "U(E) = gamma/((1 − gamma)·D)" in printed
    assert "D = 1 + gamma + gamma^2 + gamma^3 + gamma^4" in printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("problems/gambler.yaml --symbolic p_heads", "the limit is 50"),
        ("problems/grid4x3.yaml --symbolic gamma -k 500", "the limit is 5,000"),
        ("problems/inventory.yaml --set capacity=3 --symbolic capacity", "no closed form"),
        ("problems/inventory.yaml --set capacity=3 --symbolic price", "in fractions"),
        ("problems/grid4x3.yaml --symbolic ''", "name gamma"),
        ("problems/grid4x3.yaml --symbolic gama", "did you mean 'gamma'"),
        ("problems/grid4x3.yaml --symbolic __import__('os')", "no parameter"),
        ("problems/grid4x3.yaml --symbolic gamma --tol 0", "takes no --tol"),
    ],
)
def test_refusals(run, line, message):
    assert message in run.error(f"evaluate {line}")


def test_a_parameter_in_a_function_has_no_closed_form(run):
    assert "`min`" in run.error("evaluate - --symbolic p", chain("A, T, 1, 'min(p, 1)'"))


def test_the_range_covers_q_too(run):
    rows = ["A, safe, T, 1, 0", "A, risky, B, p, 0", "A, risky, T, 1 - p, 0", "B, safe, B, 1, -1"]
    problem = chain(*rows).replace("chain:", "transitions:")
    assert where(run, "--symbolic p --policy safe", problem) == "0 ≤ p ≤ 1"
    assert where(run, "--symbolic p --policy safe --q", problem) == "0 < p ≤ 1"


@pytest.mark.parametrize("objective", ["max", "min"])
def test_initial_values_are_discounted_with_the_rest(run, objective):
    more = f"objective: {objective}\ninitial_values: {{A: 8*p}}\n"
    problem = chain("A, A, p, 1", "A, T, 1 - p, 1", gamma=0.5, more=more)
    found = run.json("evaluate - --symbolic p -k 2", problem)
    assert agree(found["values"], "p", {"A": 1 + X / 2 * (1 + X / 2 * 8 * X)})
