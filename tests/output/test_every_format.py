"""What people and programs see, from every command in every format."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from rich.cells import cell_len

import mdpsolve
from mdpsolve.display.columns import Amounts
from mdpsolve.results import Result

GRID = "problems/grid4x3.yaml"
NAMES = ["[red]x[/b]", "=1+1", "\x1b[31mz", "a_b & 50% $x$ \\y", "p|q <b>", "-1", "状態😀"]
HOSTILE = json.dumps({"gamma": 0.5, "transitions": [[name, name, name, 1, 1] for name in NAMES]})
REPORTS = [
    *(
        f"vi problems/{path.name} --q"
        for path in sorted((ROOT / "problems").glob("*.yaml"))
        if path.stem not in ("tiger", "car-rental")
    ),
    "pi problems/car-rental.yaml --set spaces=12",
    f"vi {GRID} --exact --show 0-3",
    f"vi {GRID} -r 0.1 --q",
    f"vi {GRID} -k 0",
    f"vi {GRID} --horizon 30",
    f"pi {GRID} --policy uniform",
    f"evaluate {GRID} -k 2 --q",
    "evaluate problems/queue.yaml --horizon 14",
    "solve problems/machine.yaml --average --q",
    f"sweep-r {GRID}",
    f"sweep-r {GRID} --at -1,-0.5",
    "sweep-r problems/machine.yaml --param worst --from 1 --to 9 --step 1",
    "sweep-r problems/recycling-robot.yaml --exact",
    f"show {GRID}",
    "show problems/tiger.yaml --state left",
    f"explain {GRID} --policy uniform",
    f"explain {GRID} --state 4,3 -k 1",
    "explain problems/inventory.yaml --state 18",
    f"check {GRID} --value 1,1=0.75 --value 2,1=left",
    f"simulate {GRID} --seed 1",
    f"simulate {GRID} --episode '1,1 up 1,2'",
    f"belief {GRID} up right",
    "belief problems/tiger.yaml listen:growl-left",
    "analyse problems/pumps.yaml",
]


@pytest.mark.parametrize("line", REPORTS)
def test_every_report_in_every_format(run, line):
    assert max(map(len, run(line).stdout.splitlines())) <= 80
    assert "\\u" not in run(line, charset="ascii").stdout
    assert isinstance(
        json.loads(run(f"{line} --format json").stdout, parse_constant=pytest.fail), dict
    )
    rows = list(csv.reader(io.StringIO(run(f"{line} --format csv").stdout)))
    assert len({len(row) for row in rows}) == 1
    assert run(f"{line} --format markdown").stdout.startswith("**")
    latex = run(f"{line} --format latex").stdout
    assert latex.isascii() and latex.count("\\begin{") == latex.count("\\end{") > 0


@pytest.mark.parametrize("problem", [GRID, "problems/machine.yaml"])
@pytest.mark.parametrize("command", ["solve", "vi", "pi", "evaluate -k 1", "solve --horizon 2"])
def test_a_new_column_reaches_every_format_after_one_edit(run, monkeypatch, command, problem):
    table = Result.table

    def with_regret(result, iterate=None):
        cells = np.full(result.model.state_count, 12.3456)
        return table(result, iterate).plus(Amounts("regret", cells))

    monkeypatch.setattr(Result, "table", with_regret)
    for name in ("table", "json", "csv", "tsv", "markdown", "latex", "html"):
        text = run(f"{command} {problem} --format {name}").stdout
        assert "regret" in text and "12.3456" in text, name
    run(f"{command} {problem} -o result.npz")
    assert set(np.load("result.npz")["regret"]) == {12.3456}
    result = mdpsolve.solve(mdpsolve.load(problem))
    assert set(result.to_frame().regret) == {12.3456} and "12.3456" in result._repr_html_()


def test_a_page_needs_no_other_file_and_keeps_names_as_text(run):
    run("vi - -o page.html", HOSTILE)
    page = Path("page.html").read_text("utf-8")
    assert page.startswith("<!DOCTYPE html>") and "p|q &lt;b&gt;" in page
    assert not re.search(r"<(b|script|link|img)\b|\x1b|http", page)


def test_the_default_view(run):
    text = run(f"vi {GRID}").stdout
    lines = text.splitlines()
    assert any("0.7920" in line and "0.8672" in line for line in lines)
    assert any("0.7453" in line and "↑" in line for line in lines)
    assert "40 iterations" in text and "\x1b" not in text and len(lines) <= 24
    assert "^" in run(f"vi {GRID}", charset="cp1252").stdout
    assert "↓→" in run("vi problems/grid4x4.yaml").stdout
    assert len(run("vi problems/gambler.yaml").stdout.splitlines()) <= 86


def test_names_stay_text(run):
    text = run("vi -", HOSTILE).stdout
    assert "[red]x[/b]" in text and "\\x1b[31mz" in text and "\x1b" not in text
    states = [row[0] for row in csv.reader(io.StringIO(run("vi - --format csv", HOSTILE).stdout))]
    assert (states[2], states[6]) == ("'=1+1", "-1")
    assert "p\\|q \\<b\\>" in run("vi - --format markdown", HOSTILE).stdout
    assert (
        "a\\_b \\& 50\\% \\$x\\$ \\textbackslash{}y" in run("vi - --format latex", HOSTILE).stdout
    )
    assert list(run.json("vi -", HOSTILE)["values"]) == NAMES
    assert "\x1b" not in run.error("explain - --state z", HOSTILE)
    run("export - -o back.yaml", HOSTILE)
    assert list(mdpsolve.load("back.yaml").states) == NAMES


ODD_VALUES = ["<b>γ₁|</b>", "\x1b[31m状態"]
ODD_BOARD = json.dumps(
    {
        "gamma": 0.5,
        "rules": {
            "state": {"x": ODD_VALUES, "y": ODD_VALUES},
            "action": {"a": ODD_VALUES},
            "steps": [{"reward": 1}],
        },
    }
)


@pytest.mark.parametrize("command", ["vi", "pi", "learn --method mc --episodes 1 --seed 1"])
def test_the_labels_of_a_board_stay_text(run, command):
    lines = run(f"{command} - --plot p.svg", ODD_BOARD).stdout.splitlines()
    assert "\x1b" not in "".join(lines) + Path("p.svg").read_text("utf-8")
    rows = [line for line in lines if re.match(r" *(<b>|\\x1b).*? │", line)]
    assert {cell_len(row.partition("│")[0]) for row in rows} == {len(r"\x1b[31m") + 4 + 1}
    markdown = run(f"{command} - --format markdown", ODD_BOARD).stdout
    assert r"| **\<b\>γ₁\|\</b\>** |" in markdown and not re.search(r"(?<!\\)<|\x1b", markdown)
