"""--title, --axes and --where, and the slice that is drawn without them."""

from pathlib import Path

import pytest
from conftest import WORLD
from pytest import approx
from slides import beside_bars, cells, curves, drawn, panels, ticks

from mdpsolve.model.process import Process

# Nothing moves and gamma is 0, so a state's value is its reward, whose digits name the state.
DIGITS = """
gamma: 0
parameters: {r: 1}
rules:
  state: {a: 0..4, b: 0..5, z: [0, 0.5, 1], mood: [calm, wild]}
  action: {job: [idle, toil]}
  steps: [{reward: r*(1000*(mood == wild) + 100*a + 10*b + z) if job == toil else 0}]
"""


def test_the_default_is_the_two_longest_variables_with_the_others_stated(run):
    figure = drawn(run, "solve -", DIGITS)
    axes = panels(figure)["policy"]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("b", "a")
    assert figure.get_supxlabel() == "Drawn for z = 0.5, mood = calm."
    assert cells(panels(figure)["utility"])[3, 2] == "230.5"


def test_the_default_slice_holds_the_start(run):
    figure = drawn(run, "solve -", DIGITS + "start: {a: 0, b: 0, z: 1, mood: wild}")
    assert figure.get_supxlabel() == "Drawn for z = 1, mood = wild."


@pytest.mark.parametrize("where", ["--where z=0,5 --where mood=wild", "--where 'z=0,5, mood=wild'"])
def test_the_first_axis_goes_across(run, where):
    axes = panels(drawn(run, f"solve - --axes a,b {where}", DIGITS))["utility"]
    assert cells(axes)[2, 3] == "1230.5"


def test_one_axis(run):
    (axes,) = drawn(run, "solve - --axes mood --where a=1,b=2,z=0", DIGITS).axes
    assert ticks(axes.yaxis) == ["calm", "wild"]
    assert beside_bars(axes) == ["120  toil", "1120  toil"]


def test_states_that_cannot_be_reached_are_blank(run):
    problem = """
    gamma: 0
    start: (0,0)
    rules:
      reachable: true
      state: {x: 0..2, y: 0..2}
      steps: [{set: {x: "min(x + 1, 2)", y: "min(y + 1, 2)"}, reward: x}]
    """
    assert cells(drawn(run, "solve -", problem).axes[0]) == {(0, 0): "0", (1, 1): "1", (2, 2): "2"}


def test_real_values_get_round_ticks_and_uneven_ones_a_cell_each(run):
    problem = """
    gamma: 0
    rules:
      state: {x: {from: 0, to: 200, points: 12}, y: [0.01, 0.1, 1, 10, 100]}
      steps: [{reward: x}]
    """
    (axes,) = drawn(run, "solve - --axes x,y", problem).axes
    assert all(int(each) % 10 == 0 for each in ticks(axes.xaxis)) and "200" in ticks(axes.xaxis)
    assert ticks(axes.yaxis) == ["0.01", "0.1", "1", "10", "100"]


def test_analyse_sums_over_what_is_neither_drawn_nor_fixed(run):
    figure = drawn(run, "analyse - --axes a --where mood=calm", DIGITS)
    # The start is even and nothing moves: a fifth for each a, and half of that is calm.
    assert [bar.get_width() for bar in figure.axes[0].patches] == approx([0.1] * 5)
    assert figure.get_supxlabel() == "Drawn for mood = calm. Summed over b, z."
    (axes,) = drawn(run, "analyse - --axes a --steps 1", DIGITS).axes
    assert cells(axes) == {(step, a): "0.2" for step in range(2) for a in range(5)}


def test_a_sweep_draws_the_states_of_its_slice(run):
    figure = drawn(run, "sweep-r - --at 1,2 --axes mood --where a=1,b=2,z=0", DIGITS)
    lines = curves(figure.axes[0])
    assert lines == {"(1,2,0,calm)": {1: 120, 2: 240}, "(1,2,0,wild)": {1: 1120, 2: 2240}}


def test_learn_draws_the_learnt_values_of_a_slice(run):
    line = "learn - --method td --alpha 1 --episodes 1 --max-steps 1 --policy toil --axes a,b"
    figure = drawn(run, line, DIGITS + "start: {a: 2, b: 3, z: 1, mood: calm}")
    assert cells(figure.axes[1]) == {(2, 3): "231"}


def test_a_model_in_steps_is_not_multiplied_out(run, monkeypatch):
    saver = Path(__file__).parents[3] / "benchmarks" / "problems" / "saver.yaml"
    only_if_listed = property(lambda model: None if model.in_steps else model.transitions.rows)
    monkeypatch.setattr(Process, "rows", only_if_listed)
    assert list(panels(drawn(run, f"solve {saver.as_posix()}"))) == ["policy", "utility"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            "--axes mod",
            "--axes: error: there is no state variable 'mod'\nhelp: did you mean",
        ),
        ("--where q=1", "--where: error: there is no state variable 'q'\nhelp: choose from a, b"),
        ("--where a=7", "--where: error: a has no value '7'\nhelp: a can be 0..4"),
        ("--where z=0.4", "did you mean 0.5?"),
        ("--where a", "expected NAME=VALUE"),
        ("--axes a,b,z", "one or two axes"),
        ("--axes a --where a=1", "'a' is given twice"),
        ("--where a=1,b=1,z=1,mood=calm", "every variable is fixed"),
    ],
)
def test_a_wrong_name_or_value_is_refused(run, options, message):
    assert message in run.error(f"solve - --plot p.png {options}", DIGITS)
    assert not Path("p.png").exists()


def test_the_options_need_a_plot_and_variables(run):
    assert "add --plot" in run.error("solve - --title T", WORLD)
    assert "`rules`" in run.error("solve - --plot p.png --axes x", WORLD)


@pytest.mark.parametrize(
    "command",
    ["vi", "pi", "evaluate", "solve", "sweep-r", "analyse", "learn --method mc --episodes 2"],
)
def test_every_command_takes_a_title_which_stays_text(run, command):
    title = r"$5 or $\bad{ a_b 100%"
    assert drawn(run, f"{command} - --title '{title}'", WORLD).get_suptitle() == title


def test_an_empty_title_leaves_none(run):
    assert not drawn(run, "solve - --title ''", WORLD).texts
