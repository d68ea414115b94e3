"""Answers that were pasted from our own output, and lists that look like a narrow grid."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
@pytest.mark.parametrize(
    ("problem", "options", "checked"),
    [
        ("grid4x3", "", 36),
        ("cliff", "--gamma 0.9 --digits 6", 4 * 47 - 10),
        ("windy", "--gamma 0.9 --show none --digits 9", 138),
    ],
)
def test_boards_side_by_side_or_in_strips(run, format, problem, options, checked):
    text = run(f"vi problems/{problem}.yaml {options} --format {format}").stdout
    line = f"check problems/{problem}.yaml - {'--gamma 0.9' if 'gamma' in options else ''}"
    assert run.json(line, text)["checked"] == checked
    last = list(re.finditer(r"(?m)\d\.\d{4}(?=.*(?:[│|]|\\cline.*)$)", text))[-1]
    result = run.json(line, text[: last.start()] + "7.7777" + text[last.end() :], status=1)
    assert len(result["wrong"]) == 1 and not result["missing"]


def test_a_long_table_in_two_halves_with_ranges_of_ties(run):
    # In a fair game a state is worth capital/100, whatever is staked.
    problem = "problems/gambler.yaml --set p_heads=0.5"
    table = run(f"vi {problem} --show none").stdout.split("\n\n")[1]
    assert "1..4" in table and table.count("capital") > 1
    assert run.json(f"check {problem} -", table)["right"] == 99
    result = run.json("check problems/gambler.yaml -", "policy\n13: 12..13\n14: 11..14", status=1)
    assert result["wrong_actions"] == {"14": {"given": "11 12 13 14", "expected": "11 14"}}


def test_a_list_with_the_shape_of_a_narrow_grid(run):
    Path("p.yaml").write_text("gamma: 0.5\ngrid:\n  map: |\n    . +1\n    . .\n")
    assert run.json("check p.yaml -", "1,1 0.5\n1,2 1.0")["checked"] == 2
    assert run.json("check p.yaml -", "1,2 →\n2,1 ↑")["checked"] == 2
    assert "could also be a board" in run.json("check p.yaml -", "1,1 0,7\n1,2 1", 2)["review"][0]


@pytest.mark.parametrize("heading", ["V", "U"])
def test_a_heading_above_a_grid_of_one_column(run, heading):
    Path("p.yaml").write_text("gamma: 0.5\ngrid:\n  map: |\n    +1\n    .\n    .\n")
    assert run.json("check p.yaml -", f"{heading}\n0\n1\n0.5")["right"] == 2
    assert run.json("check p.yaml -", "T\nU\nU")["right"] == 2


def test_messages_follow_the_notation(run):
    line = "check problems/recycling-robot.yaml - -k 2 --notation V"
    printed = run(line, "high 3\nlow 1", status=1).stdout
    assert "belong to V_1" in printed and "U_" not in printed


def test_a_name_that_is_nothing_but_markup_does_not_stall_the_reader(run):
    Path("p.yaml").write_text('gamma: 0\ntransitions: [[a, go, a, 1, 2], ["\\u200b", go, a, 1, 0]]')
    assert run.json("check p.yaml -", "a = 2")["right"] == 1


def test_a_board_of_arrows_with_its_terminals_is_no_second_iteration(run):
    text = run("vi problems/grid4x3.yaml --show none").stdout
    result = run.json("check problems/grid4x3.yaml -", text)
    assert result["right"] == 9 and not result["wrong"]


@pytest.mark.parametrize("policy", ["up", "uniform"])
def test_an_evaluation_may_show_its_policy_unless_the_best_actions_are_asked_for(run, policy):
    problem = f"problems/grid4x3.yaml --policy {policy}"
    printed = run(f"evaluate {problem}").stdout
    assert run.json(f"check {problem} -", printed)["right"] == 9
    result = run.json(f"check {problem} - --ask values,actions", printed, status=1)
    assert result["wrong"] == result["wrong_actions"] != {}


WORLD, ROBOT = "problems/grid4x3.yaml", "problems/recycling-robot.yaml"


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "csv"])
@pytest.mark.parametrize(
    ("command", "question"),
    [
        (f"vi {WORLD} -k 2 --q", f"{WORLD} -k 2"),
        (f"vi {WORLD} -k 3 --in-place", f"{WORLD} -k 3 --in-place"),
        (f"vi {WORLD} --q --set reward_on=leaving", f"{WORLD} --set reward_on=leaving"),
        (f"vi {ROBOT} -k 2 --q", f"{ROBOT} -k 2"),
        (f"vi {ROBOT} --q --exact -k 3", f"{ROBOT} -k 3 --exact"),
        (f"vi {ROBOT}", ROBOT),
        (f"solve {WORLD}", WORLD),
        ("solve problems/machine.yaml --q", "problems/machine.yaml"),
        ("solve problems/inventory.yaml", "problems/inventory.yaml"),
        ("solve problems/random-walk.yaml", "problems/random-walk.yaml"),
        (f"evaluate {ROBOT} --policy search", f"{ROBOT} --policy search"),
        (f"evaluate {ROBOT} -k 2", f"{ROBOT} --policy uniform -k 2"),
        ("evaluate problems/corners.yaml -k 2", "problems/corners.yaml --policy uniform -k 2"),
        (f"pi {ROBOT}", f"{ROBOT} --round 2"),
        (f"pi {WORLD} --policy right", f"{WORLD} --policy right --round 4"),
    ],
)
def test_the_whole_output_of_a_command(run, command, question, format):
    printed = run(f"{command} --format {format}").stdout
    found = run.json(f"check {question} -", printed)
    # The output of pi ends with a policy's values, and does not improve that policy again.
    assert found["right"] == found["total"] or command.startswith("pi")
    corrected = run.json(f"check {question} -", printed + "\nNo, my answer is 5.39\n", status=2)
    assert corrected["unread"] == [printed.count("\n") + 2]


@pytest.mark.parametrize("format", ["table", "markdown", "csv"])
@pytest.mark.parametrize(
    "method",
    [
        "model",
        "mc",
        "td --batch",
        "td --alpha 1/n",
        "td --alpha 0.5 --lambda 0.8",
        "sarsa --alpha 0.5 --n-step 2",
        "expected-sarsa --alpha 0.3 --initial-q 2",
        "q-learning --alpha 0.5",
    ],
)
def test_the_whole_output_of_learning(run, method, format):
    Path("e.txt").write_text("A go 1 B go 2 A rest 0 B go 5 C\nB rest 1 A go 1 A go 3 C\n")
    line = f"learn --from e.txt --gamma 0.9 --method {method}"
    found = run.json(f"{line} --check -", run(f"{line} --format {format}").stdout)
    assert found["right"] == found["total"] == 2
