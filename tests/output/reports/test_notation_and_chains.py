"""V for U wherever people read it, and chains without a word about actions."""

import re

import pytest

GRID = "problems/grid4x3.yaml"
WALK = "problems/random-walk.yaml"


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
@pytest.mark.parametrize(
    "line",
    [
        f"vi {GRID} -k 2 --q --set initial_values=0",
        f"vi {GRID} -r 1",
        "pi problems/orchard.yaml --eval-sweeps 2",
        "solve problems/orchard.yaml --horizon 2",
        f"explain {GRID} -k 2 --in-place",
        f"explain {GRID} --policy up",
        "explain problems/orchard.yaml --round 1",
    ],
)
def test_no_u_is_left(run, line, format):
    printed = run(f"{line} --notation V --format {format}").stdout
    assert re.search(r"\bV(\b|_)", printed) and not re.search(r"\bU(\b|_)|Utilities", printed)
    assert r"V\_" not in printed


def test_names_and_json_keys_stay(run):
    problem = "notation: V\ngamma: 0.5\ntransitions: [[U_1, U, U_1, 1, 1]]"
    assert "V_1(U_1) = 1, by U" in run("explain - -k 1", problem).stdout
    assert run("vi - --show 1 --format csv", problem).stdout.startswith(
        "state,value,action,V_1\nU_1,"
    )
    assert run.json("vi - --show 1", problem) == run.json("vi - --show 1 --notation U", problem)
    assert "V_0 is given" in run.error("explain - -k 0", problem)


@pytest.mark.parametrize(
    "command",
    ["vi --q", "solve", "evaluate", "explain", "explain -k 1", "show", "show --statement"],
)
def test_a_chain_has_no_actions(run, command):
    printed = run(f"{command} {WALK}").stdout
    assert "0.5" in printed and not re.search(r"(?i)action|\bstep\b|best", printed)
