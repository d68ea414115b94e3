"""What holds for the options of every command."""

import re
from pathlib import Path

import click
import pytest
from shell_scripts import GRID, bash, needs_bash

from mdpsolve.cli.faults import with_options
from mdpsolve.cli.group import cli


@pytest.mark.parametrize("name", cli.commands)
def test_every_option_with_one_value_is_refused_twice(run, name):
    for option in cli.commands[name].params:
        if isinstance(option, click.Option) and not option.multiple and not option.is_flag:
            short, long = option.opts[0], option.opts[-1]
            message = run.error(f"{name} {GRID} {short} 1 {long} 2")
            assert "given twice" in message and long in message


def test_what_may_be_repeated(run):
    result = run.json(f"vi {GRID} --q --q --set gamma=0.5 --set step_reward=0 -k 1")
    assert result["gamma"] == 0.5 and result["values"]["(1,1)"] == 0


@pytest.mark.parametrize(
    "options",
    [
        "--set gamma=0.5 --set ' gamma =0.9'",
        "--set gamma=0.5 --gamma 0.9",
        "--set r=1 -r 2",
        "--set step_reward=-1 -r -2",
        "-k1 --iterations=2",
    ],
)
def test_one_thing_is_set_once(run, options):
    assert "twice" in run.error(f"vi {GRID} {options}")


def test_numbers_are_read_as_in_files(run):
    # U_k = 2 - 2^(1-k), so sweep k changes U by 2^(1-k), which is first below 0.2 at k = 4.
    halving = "gamma: 0.5\ntransitions: [[A, go, A, 1, 1]]"
    for typed in ("0,2", "1/5", "2e-1"):
        assert run.json(f"vi - --tol {typed}", halving)["iterations"] == 4
    assert run.error("vi - --tol tiny", halving).startswith("--tol: error:")
    assert run.error(f"sweep-r {GRID} --at 0,5").startswith("--at: error: '0,5' looks like")
    assert "no number" in run.error(f"sweep-r {GRID} --at ,")


def test_keywords_are_spelt_as_options():
    assert with_options("`in_place=`, `iterations=` or `x`") == "--in-place, -k or `x`"


def test_the_caret_allows_for_wide_letters(run):
    Path("p.yaml").write_text("gamma: 1\ntransitions: [[状態, go, B, oops, 1]]", "utf-8")
    _, line, caret, *_ = run.error("vi p.yaml").splitlines()
    assert caret.index("^") == line.index("oops") + 2


def test_the_help_lists_every_command_whole(run):
    text = run("--help").stdout
    listed = re.findall(r"(?m)^  ([a-z-]+)  ", text.partition("Solve:")[2])
    assert listed[:4] == ["vi", "pi", "evaluate", "sweep-r"]
    assert sorted(listed) == sorted(cli.commands)
    for command in cli.commands.values():
        assert command.help.splitlines()[0] in " ".join(text.split())
    assert "No such command" in run.error("vii")


@needs_bash
def test_a_run_imports_one_command_only(run):
    loaded = bash(f"PYTHONVERBOSE=1 mdpsolve vi {GRID} --format json").stderr
    assert re.findall(r"import 'mdpsolve.cli.commands.(\w+)", loaded) == ["solving"]
    assert "import 'rich" not in loaded


def test_counts_are_read_as_numbers(run):
    assert run.json(f"simulate {GRID} --episodes 1e2 --seed {2**100}")["episodes"] == 100
    for options in ("-k -1", "-k 2,5", "-k 1.000", "--digits 18"):
        message = run.error(f"vi {GRID} {options}")
        assert message.startswith(f"{options.split()[0]}: error: expected a whole number")


@pytest.mark.parametrize("line", ["show --state", "show --action", "explain --state"])
def test_an_unknown_name_is_blamed_on_its_option(run, line):
    assert run.error(f"{line} nowhere {GRID}").startswith(f"{line.split()[1]}: error:")


@pytest.mark.parametrize("line", ["analyse", "sweep-r", "simulate", "evaluate --symbolic gamma"])
def test_npz_is_refused_before_the_problem_is_read(run, line):
    assert run.error(f"{line} missing.yaml -o x.npz").startswith("x.npz: error: only")
