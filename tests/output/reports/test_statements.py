"""`show --statement`."""

from pathlib import Path

import pytest
from conftest import ROOT

GRID = "problems/grid4x3.yaml"


def statement(run, line, stdin=None):
    return " ".join(run(f"show {line} --statement", stdin).stdout.split())


@pytest.mark.parametrize("path", sorted((ROOT / "problems").glob("*.yaml")), ids=lambda p: p.stem)
def test_every_example_is_stated_with_no_word_of_the_tool(run, path):
    if "gymnasium:" in path.read_text("utf-8"):
        pytest.importorskip("gymnasium")
    for format in ("markdown", "latex"):
        text = statement(run, f"problems/{path.name} --format {format}")
        assert r"$\gamma = " in text and "mdpsolve" not in text and "pair" not in text


@pytest.mark.parametrize(
    ("line", "phrases"),
    [
        (GRID, ["intended with probability 0.8", "left with probability 0.1", "reward of -0.04"]),
        (f"{GRID} -r -2 --gamma 0.9 --horizon 3", ["reward of -2", "gamma = 0.9", "after 3 steps"]),
        (f"{GRID} --set reward_on=leaving", ["just one action, exit"]),
        (f"{GRID} --set initial_values=(1,1)=2 --notation V", ["V_0 is 2 in (1,1), and 0 else"]),
        (f"{GRID} --set slip=0.1234567", ["intended with probability 0.8765433"]),
        ("problems/jumps.yaml", ["A, every action leads to (4,1) and gives 10", "place, gives -1"]),
        ("problems/cliff.yaml", ["marked C gives -100, and lands on (1,1)"]),
        ("problems/windy.yaml", ["wind 0 0 0 1 1 1 2 2 1 0"]),
        ("problems/gambler.yaml --set p_heads=1/3 --set goal=8", ["probability 1/3", "0 to 8"]),
        ("problems/inventory.yaml --set price=9", ["Draw demand from poisson(3)", "price 9"]),
        ("problems/queue.yaml", ["speed (slow or fast)", "minimise the expected discounted"]),
        ("problems/orchard.yaml", ["under harvest", "tired 0 0.4 0.6 4"]),
        ("problems/recycling-robot.yaml", ["low search high 0.6 -3", "only the actions"]),
        ("problems/tiger.yaml", ["listen right 0.15 0.85"]),
    ],
)
def test_what_is_stated(run, line, phrases):
    text = statement(run, line)
    assert [phrase for phrase in phrases if phrase not in text] == []


@pytest.mark.parametrize(("reward_on", "verb"), [("entering", "ends"), ("leaving", "starts")])
def test_when_a_cells_reward_is_paid(run, reward_on, verb):
    problem = "gamma: 1\ngrid: {map: '. M +1', cells: {M: {reward: -3}}}"
    text = statement(run, f"- --set reward_on={reward_on}", problem)
    assert f"A move that {verb} in a cell marked M gives -3." in text


def test_a_statement_is_whole_and_for_people(run):
    assert "for people" in run.error(f"show {GRID} --statement --format json")
    assert "no --state" in run.error(f"show {GRID} --statement --state 1,1")


def test_every_part_of_a_step_is_told(run):
    problem = """gamma: 0.9
parameters: {pay: [1, 2]}
rules:
  state: {size: {from: 0, to: 1, points: 3}}
  action: {do: [keep, sell]}
  let: {worth: 10*size}
  steps:
    - when: do == 'sell'
      draw: {luck: {over: 0..1, weight: luck + 1}}
      reward: worth*pay[luck]
      measures: {sales: 1}
      end: luck == 1
"""
    text = statement(run, "-", problem)
    for phrase in (
        "one of 3 evenly spaced values from 0 to 1",
        "Let worth = 10*size.",
        "happens only if do == 'sell'.",
        "from 0 to 1, with a probability in proportion to luck + 1.",
        "sales grows by 1.",
        "ends if luck == 1.",
        "pay [1, 2]",
    ):
        assert phrase in text


def test_a_statement_prints_the_columns_that_the_rules_use(run):
    Path("cars.csv").write_text("age;price;answer\n0;20,5;keep\n1;15;sell\n")
    problem = "gamma: 0.5\ntables: {car: cars.csv}\nrules:\n  state: {age: 0..1}\n  steps:\n"
    Path("p.yaml").write_text(problem + "    - reward: car.price[age]\n")
    rows = [line.split() for line in run("show p.yaml --statement").stdout.splitlines()]
    assert ["age", "price"] in rows and ["0", "20,5"] in rows and ["1", "15"] in rows


def test_a_formula_for_the_last_values_is_stated_as_one(run):
    problem = "gamma: 1\nhorizon: 2\ninitial_values: 3*x\nrules:\n  state: {x: 0..9}\n  steps:\n"
    problem += "    - reward: x\n"
    assert "U_0, is 3*x." in statement(run, "-", problem)
    assert "is 5 in 1, and 0 elsewhere" in statement(run, "- --set initial_values=1=5", problem)
