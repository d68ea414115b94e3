"""No output replaces an input or another output, and a failed run leaves old files whole."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from shell_scripts import GRID, bash, needs_bash

TABLE = "state,action,next_state,probability,reward\nA,go,A,1,1\n"
needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


@pytest.mark.parametrize(
    ("options", "name", "start"),
    [
        ("", "out.csv", "state,value,action\n"),
        ("", "OUT.TSV", "state\tvalue\taction\n"),
        ("", "out.json", "{"),
        ("", "out.md", "**grid4x3"),
        ("", "out.tex", "%"),
        ("", "out.txt", "grid4x3"),
        ("", "out", "grid4x3"),
        ("", "r-0.04", "grid4x3"),
        ("", "tmp.Xa3kd9fjE1", "grid4x3"),
        ("--format csv", "out.mine", "state,"),
    ],
)
def test_the_extension_sets_the_format(run, options, name, start):
    assert run(f"vi {GRID} {options} -o {name}").stdout == ""
    assert Path(name).read_text("utf-8").startswith(start)


@pytest.mark.parametrize(
    "line",
    [
        f"vi {GRID} -o key.pdf",
        f"vi {GRID} -o key.PNG --format csv",
        f"vi {GRID} -o key.png --plot key.png",
        f"vi {GRID} -o key.xlsx --format csv",
        f"vi {GRID} -o key.yaml",
        f"vi {GRID} -o key.npz --format json",
        f"show {GRID} -o key.npz",
        f"export {GRID} -o key.pdf",
        "new grid -o key.pdf",
        "new grid -o key.csv",
        "schema -o key.npz",
    ],
)
def test_an_extension_that_would_lie_is_refused(run, line):
    run.error(line)
    assert os.listdir() == ["problems"]


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("t.csv", TABLE, "solve t.csv --gamma 0.5 -o t.csv"),
        ("t.csv", TABLE, "export t.csv --gamma 0.5 -o problems/../t.csv"),
        ("t.csv", TABLE, "solve shop.yaml -o t.csv"),
        ("p.csv", "state,action\nA,go\n", "evaluate shop.yaml --policy p.csv -o p.csv"),
        ("a.txt", "A 2\n", "check shop.yaml a.txt -o a.txt"),
        ("a.txt", "A 2\n", "check shop.yaml t.csv a.txt -o a.txt"),
        ("a.svg", "state,action\nA,go\n", "evaluate shop.yaml --policy a.svg --plot a.svg"),
    ],
)
def test_no_input_is_replaced(run, name, content, line):
    Path("t.csv").write_text(TABLE)
    Path("shop.yaml").write_text("gamma: 0.5\ntransitions: t.csv\n")
    Path(name).write_text(content)
    assert "this file is an input" in run.error(line)
    assert Path(name).read_text() == content


def test_a_bad_extension_is_refused_before_the_problem_is_read(run):
    for command in ("vi", "export"):
        assert run.error(f"{command} missing.yaml -o key.pdf").startswith("key.pdf: error")


def test_an_input_is_protected_before_the_work(run):
    Path("t.csv").write_text(TABLE)
    assert "is an input" in run.error("explain t.csv --gamma 0.5 --state nowhere -o t.csv")


@needs_bash
@pytest.mark.parametrize(
    "script",
    [
        "ln -s w.txt out.txt; mdpsolve vi w.txt -o out.txt",
        "ln w.txt out.txt; mdpsolve vi w.txt -o out.txt",
        "mdpsolve vi - -o w.txt < w.txt",
        "mdpsolve vi w.txt -o /dev/fd/3 3<> w.txt",
    ],
)
def test_no_input_is_replaced_under_another_name(run, script):
    assert "is an input" in bash(f"cp {GRID} w.txt; {script}").stderr
    assert Path("w.txt").read_bytes() == Path(GRID).read_bytes()


@needs_bash
@pytest.mark.parametrize(
    "script",
    [
        f"ln -s p.svg out.txt; mdpsolve vi {GRID} -o out.txt --plot p.svg",
        f"mdpsolve vi {GRID} --plot p.svg > p.svg",
    ],
)
def test_the_plot_and_the_result_are_two_files(run, script):
    assert "both be written" in bash(script).stderr


@needs_bash
@pytest.mark.parametrize(
    "target", ["/dev/stdout", "/dev/stderr 2>&1", "/dev/fd/5 5>&1", "/proc/self/fd/1", "link"]
)
def test_open_files_are_written_through(run, target):
    if target.startswith("/proc") and not os.path.exists("/proc/self"):
        pytest.skip("needs /proc")
    os.symlink("/dev/stdout", "link")
    bash(f"{{ echo earlier; mdpsolve vi {GRID} --format json -o {target}; echo later; }} > log")
    first, *result, last = Path("log").read_text().splitlines()
    assert (first, last) == ("earlier", "later")
    assert json.loads("".join(result))["iterations"] == 40


@needs_bash
def test_a_link_is_followed_and_the_mode_kept(run):
    Path("real.npz").write_text("old")
    os.chmod("real.npz", 0o640)
    os.symlink("real.npz", "link.npz")
    run(f"vi {GRID} -o link.npz")
    assert os.path.islink("link.npz") and os.stat("real.npz").st_mode & 0o777 == 0o640
    assert len(np.load("real.npz")["values"]) == 11


@needs_bash
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("loop", "symbolic links"),
        ("loop/out.json", "symbolic links"),
        ("problems", "is a folder"),
        ("nowhere/out.json", "no folder nowhere"),
        ("nowhere/", "no folder nowhere"),
        ("dangling", "no folder"),
        ("/dev/fd/900", "no such stream"),
        ("x" * 300, "too long"),
        ("''", "empty"),
    ],
)
def test_a_bad_place_is_refused_before_the_problem_is_read(run, name, cause):
    os.symlink("loop", "loop")
    os.symlink("nowhere/out", "dangling")
    assert cause in run.error(f"vi missing.yaml -o {name}")


def test_a_failed_run_leaves_the_old_files(run):
    for name in ("out.npz", "p.svg"):
        Path(name).write_text("precious")
    run.error(f"vi {GRID} --gamma 2 -o out.npz")
    assert "fractions" in run.error(f"vi {GRID} --exact --plot p.svg -o out.npz")
    assert Path("out.npz").read_text() == Path("p.svg").read_text() == "precious"
    assert sorted(os.listdir()) == ["out.npz", "p.svg", "problems"]


@needs_bash
@needs_full_device
@pytest.mark.parametrize("target", ["-o /dev/full", "> /dev/full"])
def test_the_old_plot_stays_if_the_result_cannot_be_written(run, target):
    Path("p.svg").write_text("precious")
    finished = bash(f"mdpsolve vi {GRID} --plot p.svg {target}")
    assert finished.returncode == 2 and finished.stderr.endswith("No space left on device\n")
    assert Path("p.svg").read_text() == "precious"
    assert sorted(os.listdir()) == ["p.svg", "problems"]


def test_a_drive_that_gives_every_file_the_inode_0(run, monkeypatch):
    def without_inodes(stat):
        def status(*arguments, **options):
            mode, _, *others = stat(*arguments, **options)
            return os.stat_result((mode, 0, *others))

        return status

    Path("t.csv").write_text(TABLE)
    for name in ("out.json", "plot.svg"):
        Path(name).write_text("old")
    monkeypatch.setattr(os, "stat", without_inodes(os.stat))
    monkeypatch.setattr(os, "fstat", without_inodes(os.fstat))
    run("vi t.csv --gamma 0.5 -o out.json --plot plot.svg")
    assert json.loads(Path("out.json").read_text())["values"] == {"A": 2}
    assert "is an input" in run.error("vi t.csv --gamma 0.5 -o ./problems/../t.csv")
    assert Path("t.csv").read_text() == TABLE
