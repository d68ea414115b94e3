"""What analyse prints and draws."""

import csv
import re

import pytest

GRID = "problems/grid4x3.yaml"
# Staying pays 1 a step, and a tour 5 in two steps. There is no gamma.
MACHINES = "transitions: [[a, stay, a, 1, 1], [a, tour, b, 1, 0], [b, back, a, 1, 5]]\nstart: a"
RING = """
gamma: 0.9
start: 0
rules:
  state: {x: 0..1499}
  steps: [{set: {x: (x + 1) % 1500}, reward: x}]
"""


def test_the_textbook_world(run):
    found = run.json(f"analyse {GRID} --steps 1 --exact")
    assert found["endings"] == {"(4,3)": "72/73", "(4,2)": "1/73"}
    after_one = {
        state: chance for state, chance in found["distribution"][1].items() if chance != "0"
    }
    assert after_one == {"(1,2)": "4/5", "(1,1)": "1/10", "(2,1)": "1/10"}
    assert re.search(r"Value \(total reward\) +0\.7453", run(f"analyse {GRID}").stdout)


def test_policies_side_by_side_need_no_gamma(run):
    line = "analyse - --average --policy optimal --policy stay"
    policies = run.json(line, MACHINES)["policies"]
    gains = {each["policy"]: each["measures"]["reward"]["per_step"] for each in policies}
    assert gains == {"optimal": 2.5, "stay": 1}
    assert re.search(r"Gain .* 2\.5000 +1\n", run(line, MACHINES).stdout)
    rows = csv.DictReader(run(f"{line} --format csv", MACHINES).stdout.splitlines())
    shares = [(r["policy"], r["name"], r["value"]) for r in rows if r["quantity"] == "long_run"]
    assert shares[:3] == [("optimal", "a", "0.5"), ("optimal", "b", "0.5"), ("stay", "a", "1.0")]
    assert "gamma" in run.error("analyse -", MACHINES)


def test_many_states_and_steps_stay_short_and_add_up(run):
    text = run("analyse - --steps 1000", RING).stdout
    assert text.count("\n") < 100 and re.search(r"Mean x in the long run +749\.5000", text)
    ranges = re.findall(r"(?m)^(\d+)\.\.(\d+) +(\S+)", text)
    assert sum(int(last) - int(first) + 1 for first, last, _ in ranges) == 1498
    assert re.search(r"(?m)^0 +0\.0007", text) and re.search(r"(?m)^1499 +0\.0007", text)
    for first, last, share in ranges:
        assert float(share) == pytest.approx((int(last) - int(first) + 1) / 1500, abs=5e-5)
    assert re.search(r"(?m)^ *1000 +1000$", text)


def test_the_records_have_the_variables(run):
    rows = list(csv.DictReader(run("analyse - --steps 2 --format csv", RING).stdout.splitlines()))
    certain = [row for row in rows if row["quantity"] == "distribution" and row["value"] == "1.0"]
    assert [(row["step"], row["x"]) for row in certain] == [("0", "0"), ("1", "1"), ("2", "2")]


LINES = [
    f"analyse {GRID}",
    f"analyse {GRID} --policy optimal --policy uniform --steps 3",
    f"analyse {GRID} --start 4,3",
    "analyse problems/gambler.yaml --policy optimal --policy uniform",
    "analyse problems/queue.yaml --horizon 5 --steps 5 --exact",
    "analyse problems/car-rental.yaml --set spaces=8",
    "analyse problems/cliff.yaml --policy uniform --steps 4",
]


@pytest.mark.parametrize("line", LINES)
def test_every_format(run, line):
    assert max(map(len, run(line).stdout.splitlines())) <= 80
    assert run.json(line)["notes"] == []
    rows = list(csv.reader(run(f"{line} --format csv").stdout.splitlines()))
    assert len(set(map(len, rows))) == 1
    for form in ("markdown", "latex"):
        assert "Value" in run(f"{line} --format {form}").stdout


@pytest.mark.parametrize("line", LINES[:5])
def test_the_plot(run, tmp_path, line):
    pytest.importorskip("matplotlib")
    run(f"{line} --plot p.svg")
    assert re.search("(?i)chance|share", (tmp_path / "p.svg").read_text())


def test_an_infinite_total_is_decided_by_the_gain(run):
    found = run.json("analyse - --gamma 1", MACHINES)
    assert found["measures"]["reward"] == {"total": "inf", "per_step": 2.5}
    assert "best per step" in found["notes"][0]


def test_the_trace_of_a_cohort(run):
    """Half die at each step, before half of the well fall ill."""
    cohort = """
    gamma: 1
    start: (0,well)
    rules:
      state: {age: 0..20, health: [well, ill]}
      terminal: age == 20
      steps:
        - {draw: {dies: bernoulli(0.5)}, end: dies == 1}
        - draw: {falls: bernoulli(0.5)}
          set: {age: age + 1, health: "'ill' if falls == 1 else health"}
    """
    text = run("analyse - --steps 10 --exact", cohort).stdout
    assert re.search(r"step +health ill +health well +\(end\) +mean age", text)
    assert re.search(r"(?m)^ +2 +3/16 +1/16 +3/4 +2\b", text)
    assert run.json("analyse - --steps 2", cohort)["distribution"][2]["(end)"] == 0.75
