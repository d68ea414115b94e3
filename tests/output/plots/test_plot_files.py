"""Plots from the command line, and results in a notebook."""

import json
from pathlib import Path

import pytest
from conftest import WORLD, model_of

import mdpsolve

GRID = "problems/grid4x3.yaml"
NAMES = ["[red]x[/b]", "=1+1", "\x1b[31mz", "a_b & 50% $x$ \\y", "p|q <b>", "-1", "状態😀"]
HOSTILE = json.dumps({"gamma": 0.5, "transitions": [[name, name, name, 1, 1] for name in NAMES]})


@pytest.mark.parametrize(
    "line",
    [
        f"vi {GRID} --plot p.png",
        f"evaluate {GRID} --policy left --plot p.png",
        "vi problems/gambler.yaml --plot p.svg",
        "pi problems/car-rental.yaml --set spaces=6 --plot p.pdf",
        f"sweep-r {GRID} --plot p.png",
        "sweep-r problems/recycling-robot.yaml --at 1,2,3 --plot p.png",
        "vi - --plot p.png",
    ],
)
def test_plots(run, line):
    run(line, HOSTILE.replace("$x$", "$\\\\bad{$"))
    (image,) = Path().glob("p.*")
    assert image.read_bytes().startswith(
        {".png": b"\x89PNG", ".svg": b"<?xml", ".pdf": b"%PDF"}[image.suffix]
    )


def test_results_display_in_a_notebook():
    model = model_of(WORLD)
    assert ">0.7453</td>" in mdpsolve.solve(model)._repr_html_()
    assert "unbounded" in mdpsolve.sweep(model)._repr_html_()
    assert "&lt;b&gt;" in mdpsolve.solve(model_of(HOSTILE))._repr_html_()


def test_a_gain_that_is_the_same_everywhere_gives_way_to_the_bias(run):
    # The chain alternates, so it earns (1 + 4)/2 a step from either state.
    swing = "transitions: [[A, go, B, 1, 1], [B, go, A, 1, 4]]"
    run("solve - --average --plot p.svg", swing)
    assert "bias (the gain is 2.5)" in Path("p.svg").read_text("utf-8")


def test_a_sweep_says_what_its_small_boards_show(run):
    problem = """
    gamma: 0.5
    parameters: {r: 1}
    rules:
      state: {x: 0..1, y: 0..1}
      action: {job: [idle, toil]}
      steps: [{reward: r + x + y if job == toil else 0}]
    """
    run("sweep-r - --plot p.svg", problem)
    picture = Path("p.svg").read_text("utf-8")
    assert all(text in picture for text in ("idle", "toil", "job", "<!-- x -->", "<!-- y -->"))
