"""What vi, pi, evaluate and solve print."""

import csv
import re

import numpy as np
import pytest

GRID = "problems/grid4x3.yaml"
# Staying pays 1 a step, so at gamma 1/2 it has Q = 1, 1.5 + 0.25, ...; leaving pays 1.5 once.
CHOICE = "gamma: 0.5\nterminals: [T]\ntransitions: [[A, leave, T, 1, 1.5], [A, stay, A, 1, 1]]"
STAYING = [1, 1.75, 1.875]
FIELD = "gamma: 0.99\ngrid:\n  step_reward: -0.04\n  slip: 0.2\n  map: |\n" + "".join(
    f"    {'. ' * 39}{'.' if row else '+1'}\n" for row in range(30)
)


@pytest.mark.parametrize("stop", ["-k 3", "--horizon 3"])
def test_each_shown_sweep_has_its_q_in_every_format(run, stop):
    line = f"vi - {stop} --show all --q"
    assert [each["q"]["A"]["stay"] for each in run.json(line, CHOICE)["trace"]] == STAYING
    for form in ("table", "markdown", "latex"):
        text = run(f"{line} --format {form}", CHOICE).stdout
        assert re.findall(r"from which.*?A\b.*?1\.5000.*?(\d\.\d+)", text, re.DOTALL) == [
            f"{q:.4f}" for q in STAYING
        ]
    rows = csv.DictReader(run(f"{line} --format csv", CHOICE).stdout.splitlines())
    rows = [row for row in rows if row["state"] == "A"]
    if stop == "-k 3":
        assert [float(rows[0][f"U_{k}_q_stay"]) for k in (1, 2, 3)] == STAYING
    else:
        assert [float(row["q_stay"]) for row in rows] == STAYING[::-1]
    run(f"{line} -o r.npz", CHOICE)
    with np.load("r.npz") as saved:
        assert saved["trace_q"][:, 1].tolist() == STAYING


def test_the_stages_in_an_npz_file(run):
    run("solve - --horizon 3 -o r.npz", CHOICE)
    with np.load("r.npz") as saved:
        assert saved["stage_values"].tolist() == [[1.875, 0], [1.75, 0], [1.5, 0]]
        assert saved["stage_policies"].tolist() == [[1, -1], [1, -1], [0, -1]]


def test_the_limit_is_told_from_an_iterate(run):
    assert "estimate" not in run(f"vi {GRID}").stdout + run(f"pi {GRID} --eval-sweeps 3").stdout
    assert "U_3 is only an estimate" in run(f"vi {GRID} -k 3").stdout
    assert run.json(f"vi {GRID}")["is_limit"] and not run.json(f"vi {GRID} --tol 1")["is_limit"]


@pytest.mark.parametrize("form", ["markdown", "latex"])
@pytest.mark.parametrize("line", ["solve problems/gambler.yaml --set goal=500", f"vi {GRID} -r 1"])
def test_an_answer_key_names_no_option(run, line, form):
    option = r" -o |-(\{\})?-average"
    assert re.search(option, run(line).stdout)
    assert not re.search(option, run(f"{line} --format {form}").stdout)


def test_an_answer_key_gives_each_round_once(run):
    text = run("pi - --format markdown", CHOICE).stdout
    header, _, row = [
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if "|" in line
    ][:3]
    assert header == ["state", "Round 1 policy", "Round 1 U", "Round 2 policy", "Round 2 U"]
    assert row == ["A", "leave", "1.5000", "stay", "2"]
    assert "The policy of round 2 is optimal" in text


@pytest.mark.parametrize("line", ["pi -", "solve - --horizon 100", "vi - --horizon 100"])
def test_default_output_stays_short(run, line):
    text = run(line, FIELD).stdout
    assert text.count("\n") < 600 and "Not shown: the " in text


def test_stages_that_were_asked_for(run):
    text = run(f"vi {GRID} --horizon 50 --show 2,30").stdout
    assert re.findall(r"Policy, (\d+) steps left", text) == ["50", "30", "2"]


def test_stages_with_one_policy_are_merged(run):
    header = run("solve - --horizon 50", CHOICE).stdout.splitlines()[2]
    assert re.split(r"\s{2,}", header.strip()) == [
        "state",
        "U_50",
        "action_50-2",
        "U_1",
        "action_1",
    ]


@pytest.mark.parametrize("command", ["vi", "pi", "evaluate", "solve --horizon 2"])
def test_a_chain_shows_no_actions(run, command):
    text = run(f"{command} -", "gamma: 0.5\nchain: {A: {A: 1}}\nrewards: {A: {A: 1}}").stdout
    row = next(line for line in text.splitlines() if line.startswith("A "))
    assert re.fullmatch(r"A( +[12](\.\d+)?)+", row) and "uniform" not in text


# It is best to order 7 up to k = 1,000, and nothing above.
SHELF = """
gamma: 0.5
rules:
  state: {k: 0..1499}
  action: {order: 0..19}
  steps: [{reward: "-abs(order - (7 if k <= 1000 else 0))"}]
"""


@pytest.mark.parametrize(
    "line", ["vi - --q", "pi - --q", "solve - --horizon 500", "evaluate - --q"]
)
def test_many_states_get_a_rule_and_a_sample(run, line):
    text = run(line, SHELF).stdout
    assert text.count("\n") < 120 and "Not shown: the rest of the 1,500 states" in text
    assert ("k <= 1000: order 7" in text) == ("evaluate" not in line)


def test_a_sampled_q_table_has_the_best_actions_first(run):
    rows = re.findall(r"(?m)^0 +(\d+) +(\S+)", run("solve - --q", SHELF).stdout)
    assert rows[:3] == [("7", "0"), ("6", "-1"), ("8", "-1")]
    as_costs = run("solve - --q --set objective=min", SHELF).stdout
    assert re.findall(r"(?m)^0 +(\d+) +-", as_costs) == ["19", "18", "17", "16", "15"]


def test_a_file_gets_every_state(run, tmp_path):
    run("solve - -o all.md", SHELF)
    text = (tmp_path / "all.md").read_text()
    assert text.count("\n") > 1500 and "order 7" in text


def test_each_stage_has_its_own_rule(run):
    text = run("solve - --horizon 3", SHELF.replace("k <= 1000", "k <= 1")).stdout
    assert re.search(r"3-1 +k <= 1: order 7\n +k >= 2: order 0", text)


@pytest.mark.parametrize("options", ["", "--horizon 2"])
def test_the_records_have_a_column_for_each_variable_and_read_back(run, tmp_path, options):
    small = SHELF.replace("0..1499", "999..1002")
    (tmp_path / "shelf.yaml").write_text(small)
    run(f"solve shelf.yaml {options} -o r.csv")
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert [(row["k"], row["order"]) for row in rows[1:3]] == [("1000", "7"), ("1001", "0")]
    assert set(run.json(f"evaluate shelf.yaml {options} --policy r.csv")["values"].values()) == {0}
    if not options:
        assert run.json("check shelf.yaml r.csv")["correct"]
