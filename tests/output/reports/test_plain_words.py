"""What a student reads: nothing that does not apply, and nothing left unexplained."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mdpsolve
from mdpsolve.analysis.markov_chain.results import Analysis, Figure
from mdpsolve.display.columns import Amounts
from mdpsolve.output.writers import latex

GRID = "problems/grid4x3.yaml"


def words(run, line, stdin=None):
    return " ".join(run(line, stdin).stdout.split())


@pytest.mark.parametrize("form", ["markdown", "latex", "html"])
def test_names_are_escaped_and_only_our_own_symbols_are_typeset(run, form):
    problem = "gamma: 0.5\ntransitions: [[V_1, Q_2, b_10, 1, 1], [b_10, inf, V_1, 1, 0]]"
    for command in ("vi - -k 3 --q", "explain - -k 3"):
        text = run(f"{command} --format {form}", problem).stdout
        assert all(name in text.replace("\\_", "_") for name in ("V_1", "Q_2", "b_10"))
        assert not re.search(r"V_\{1\}|b_\{10\}|[Vb]</i>|infty", text)
        assert "U_{3}" in text or "<i>U</i><sub>3</sub>" in text


def test_a_chain_that_neither_pays_nor_ends(run):
    Path("t.csv").write_text(",a,D\na,0.75,0.25\nD,0,1")
    assert not re.search("gamma|Value|Gain|inf|episode|multiple", words(run, "analyse t.csv"))
    assert "add --terminal D." in words(run, "analyse t.csv --start each")
    text = words(run, "analyse t.csv --start each --terminal D")
    assert re.match(r"t: a chain of 2 states From each start .*? a 4 1 .*Expected visits", text)
    Path("t.csv").write_text(",a,b\na,0,1\nb,1,0")
    assert "multiple of its class's period" in words(run, "analyse t.csv")
    assert "period" in mdpsolve.analyse(mdpsolve.load("t.csv"))._repr_html_()


def test_a_new_column_or_figure_of_an_analysis_reaches_every_format(run, monkeypatch):
    table, figures = Analysis.table, Analysis.figures
    regret = replace(Amounts("regret", np.full(11, 12.3456)), title="Regret")
    monkeypatch.setattr(Analysis, "table", lambda self: table(self).plus(regret))
    risk = Figure("risk", "", "Risk", 65.4321)
    monkeypatch.setattr(Analysis, "figures", lambda self: [*figures(self), risk])
    texts = [run(f"analyse {GRID} --format {form}").stdout for form in ("table", "json", "csv")]
    for text in [*texts, mdpsolve.analyse(mdpsolve.load(GRID))._repr_html_()]:
        assert "12.3456" in text and "65.4321" in text
    run(f"analyse {GRID} --plot p.svg")
    assert "Regret" in Path("p.svg").read_text()


def test_special_cells_and_terminals_are_explained(run):
    text = words(run, "solve problems/cliff.yaml")
    assert "↑" + " X" * 10 + " [T]" in text and "Moving there pays -100" in text
    text = words(run, f"solve {GRID} --terminal 3,1")
    assert "ends at [T]" in text and "[+1] pays" in text
    Path("t.csv").write_text("s,a,next,p,r\na,go,b,1,1\nb,go,a,1,2")
    text = words(run, "solve t.csv --gamma 0.9 --terminal b=-100")
    assert "1 action," in text and "exit pays" in text and "worth 0" not in text


@pytest.mark.parametrize(
    "command", ["solve", "pi", "sweep-r --param worst --from 1 --to 9 --step 4"]
)
def test_an_average_has_no_gamma(run, command):
    assert "gamma" not in run(f"{command} problems/machine.yaml --average").stdout


def test_ties_and_stages_are_explained(run):
    assert re.search(r" 0\.\.4 .*Two dots", words(run, "solve problems/pumps.yaml"))
    assert "order_8 is the action" in words(run, "solve problems/inventory.yaml --horizon 8")


def test_latex_keeps_a_stage_whole_and_says_what_is_continued(run):
    text = run("solve problems/inventory.yaml --horizon 8 --format latex").stdout
    for header in re.findall(r"(?m)^stock & .*", text):
        assert re.findall(r"U_\{(\d)", header) == re.findall(r"order\\_(\d)", header) != []
    assert "Utilities (continued)" in run("solve problems/cliff.yaml --format latex").stdout


def test_latex_sets_signs_and_powers_as_mathematics():
    assert latex.escaped("-inf <= 1e-10 == x") == r"$-\infty$ $\leq$ $1 \times 10^{-10}$ $=$ x"


def test_an_average_that_is_lost_in_rounding_blames_no_ending(run):
    rows = [f"[{s}, go, 0, 1, 1], [{s}, go, {s + 1}, 1e-90, 0]" for s in range(4)]
    problem = f"transitions: [{', '.join(rows)}, [4, go, 4, 1, 2]]"
    error = run.error("pi - --average", problem, status=3)
    assert "left so seldom" in error and "ending" not in error
