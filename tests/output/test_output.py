"""What people and programs see."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

import mdpsolve
from mdpsolve.output import numerals, saving

GRID = "problems/grid4x3.yaml"
NAMES = ["[red]x[/b]", "=1+1", "\x1b[31mz", "a_b & 50% $x$ \\y", "p|q <b>", "-1", "状態😀"]
HOSTILE = json.dumps({"gamma": 0.5, "transitions": [[name, name, name, 1, 1] for name in NAMES]})
REPORTS = [
    *(
        f"vi problems/{path.name} --q"
        for path in sorted((ROOT / "problems").iterdir())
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
]


def command(line, **options):
    arguments = [sys.executable, "-m", "mdpsolve", *line.split()]
    return subprocess.Popen(
        arguments, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
    )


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


def test_the_default_view(run):
    text = run(f"vi {GRID}").stdout
    lines = text.splitlines()
    assert any("0.7920" in line and "0.8672" in line for line in lines)
    assert any("0.7453" in line and "↑" in line for line in lines)
    assert "40 iterations" in text and "\x1b" not in text and len(lines) <= 24
    assert "^" in run(f"vi {GRID}", charset="cp1252").stdout
    assert "↓→" in run("vi problems/grid4x4.yaml").stdout
    assert len(run("vi problems/gambler.yaml").stdout.splitlines()) <= 72


def test_colour(run, monkeypatch):
    for no_color, coloured in [("", True), ("1", False)]:
        with command(
            f"vi {GRID}",
            env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm-256color", "NO_COLOR": no_color},
        ) as process:
            assert (b"48;5;" in process.communicate()[0]) == coloured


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


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (-1.75, 1, "-1.8"),
        (0.125, 2, "0.13"),
        (1.005, 2, "1.01"),
        (-1e-9, 4, "0.0000"),
        (123456789012.5, 1, "123456789012.5"),
        (1e20, 2, "1.00e+20"),
    ],
)
def test_rounding_is_as_on_paper(value, digits, text):
    assert numerals.fixed(value, digits) == text


def test_tiny_values_are_not_printed_as_zeros(run):
    assert "2.0000e-12" in run("vi -", "gamma: 0.5\ntransitions: [[A, go, A, 1, 1e-12]]").stdout


def test_no_decimals(run):
    assert "e-0" not in run(f"vi {GRID} --digits 0").stdout


def test_the_extension_sets_the_format(run):
    assert run(f"vi {GRID} -o out.csv").stdout == ""
    assert Path("out.csv").read_text().startswith("state,value,action\n")


def test_a_failed_run_leaves_the_old_file(run):
    Path("out.json").write_text("precious")
    run.error(f"vi {GRID} --gamma 2 -o out.json")

    def interrupted(file):
        file.write(b"half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        saving.save("out.json", interrupted)
    assert Path("out.json").read_text() == "precious"
    assert sorted(os.listdir()) == ["out.json", "problems"]
    assert "input" in run.error(f"export {GRID} -o {GRID}")
    assert "no folder" in run.error(f"vi {GRID} -o nowhere/out.json")


def test_a_closed_pipe_is_quiet():
    with command("show problems/gambler.yaml --format csv") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_and_ctrl_c_stops():
    ours, theirs = os.openpty()
    arguments = [sys.executable, "-m", "mdpsolve", "vi", "problems/gambler.yaml", "-k", "1000000"]
    with subprocess.Popen(
        arguments,
        cwd=ROOT,
        stderr=theirs,
        stdout=subprocess.PIPE,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(theirs)
        seen = b""
        while b"sweeping" not in seen:
            seen += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == (b"", 130)
    os.close(ours)
