"""Rows of four or more decimals are rescaled where their rounding explains the gap."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from mdpsolve import Model, analyse, solve
from mdpsolve.model.validation import may_rescale

P = np.array([[0.7143, 0.1429, 0.1429], [0.1111, 0.4444, 0.4444], [0.0500, 0.3166, 0.6333]])
R = [3, 1, 2]
VALUES = np.linalg.solve(np.eye(3) - 0.8 * P / P.sum(axis=1, keepdims=True), R)
ROWS = [(s, "go", t, float(P[s, t]), R[s]) for s in range(3) for t in range(3)]
FILES = {
    "matrix.yaml": f"matrices: {{go: {P.tolist()}}}\nrewards: {R}",
    "rows.yaml": f"transitions: {[list(row) for row in ROWS]}",
    "table.csv": "s,a,next,p,r\n" + "\n".join(",".join(map(str, row)) for row in ROWS),
    "model.mdp": f"values: reward states: 3 actions: go T: go {' '.join(map(str, P.flat))}"
    + "".join(f" R: go : {s} : * {R[s]}" for s in range(3)),
    "double.npz": P,
    "single.npz": P.astype(np.float32),
}


@pytest.mark.parametrize(
    ("row", "allowed"),
    [
        ("0.3333 0.3333 0.3333", True),
        ("0.3333 0.6666", True),
        ("0.1429 " * 7, True),
        ("0.95 0.03 0.0199 0", True),  # its zeros were dropped
        ("0.9081 0.08333 0.008532", True),  # four significant digits
        ("0.5 0.49999", True),
        ("0.333 0.333 0.333", False),
        ("0.3333 0.3333 0.3332", False),
        ("0.9999 0 0 0", False),
        ("0.33331 0.33331 0.33331", False),
        ("1/3 1/3 0.3332", False),
        ("", False),
    ],
)
@pytest.mark.parametrize("kind", [float, object])
def test_which_rows_may_be_rescaled(row, allowed, kind):
    chances = np.array([Fraction(each) for each in f"1 {row}".split()], dtype=kind)
    assert may_rescale(chances, np.array([0, 1, len(chances)])).tolist() == [True, allowed]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("option", ["", "--exact"])
def test_in_every_format(run, name, option):
    if name.endswith(".npz"):
        np.savez(name, P=[FILES[name]], R=R)
    else:
        Path(name).write_text(FILES[name])
    found = run.json(f"solve {name} --gamma 0.8 {option}")
    assert [float(Fraction(each)) for each in found["values"].values()] == approx(VALUES)
    assert "rescaled" in " ".join(found["notes"])


def test_from_python():
    explored = Model.from_function(
        [0], lambda s: ["go"], lambda s, a: [(P[s, t], t, R[s]) for t in range(3)], 0.8
    )
    for model in (explored, Model.from_arrays([P], R, 0.8)):
        assert solve(model).values == approx(VALUES)
        assert analyse(model, start=0).value == approx(VALUES[0])


def test_the_slips_of_a_grid(run):
    text = "gamma: 1\ngrid: {map: S T, step_reward: -1, slip: {forward: X, left: X, right: X}}"
    assert run.json("solve -", text.replace("X", "0.3333"))["values"]["(1,1)"] == approx(-3)
    assert "as the fraction 1/3" in run.error("solve -", text.replace("X", "0.333"))


def test_rounding_that_matters_is_refused(run):
    text = "gamma: 1\nterminals: [2]\nchain: [[0.5555, 0.4443, 0.0001], [1, 0, 0], [0, 0, 0]]"
    assert "sum to 0.9999, and the repair matters" in run.error("solve -", text + "\nrewards: 1")


@pytest.mark.parametrize("suffix", ["yaml", "pomdp"])
def test_observations(run, suffix):
    def write(x, y, z):
        Path("p.yaml").write_text(
            "gamma: 1\nchain: {a: a, b: b}\n"
            f"observations: {{a: {{x: {x}, y: {y}, z: {z}}}, b: {{y: 1}}}}"
        )
        Path("p.pomdp").write_text(
            "discount: 1 values: reward states: a b actions: step observations: x y z\n"
            f"T: step identity O: step {x} {y} {z} 0 1 0"
        )

    write(0.3333, 0.3333, 0.3333)
    assert run.json(f"belief p.{suffix} step:y")["belief"]["a"] == approx(1 / 4)
    write(0.5555, 0.0001, 0.4443)
    assert "sum to 0.9999, not 1" in run.error(f"belief p.{suffix} step:y")
