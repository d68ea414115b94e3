"""Documents to paste into a sheet."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from mdpsolve.display.document import Board, Boards, Cell, Paragraph, Sum, Sums
from mdpsolve.display.tables import Table
from mdpsolve.output.writers import latex, markdown, mathematics


@pytest.mark.parametrize(
    ("text", "in_latex", "in_markdown"),
    [
        ("-0.04", "$-$0.04", "-0.04"),
        ("step -0.04", "step $-$0.04", "step -0.04"),
        ("U_12", "$U_{12}$", "$U_{12}$"),
        ("1_a--b", r"1\_a-{}-b", r"1\_a--b"),
        ("γ = ½", r"$\gamma$ = $\tfrac{1}{2}$", r"$\gamma$ = ½"),
        ("V₁ + γ·U_2(a)", *[r"$V_{1}$ + $\gamma \cdot U_{2}$(a)"] * 2),
        ("και U_2b", r"$\kappa$$\alpha$$\iota$ U\_2b", r"και U\_2b"),
        ("π(sₜ₊₁)", *[r"$\pi$($s_{t + 1}$)"] * 2),
        ("Q̂ ≠ 𝛾²", r"$\hat{Q}$ $\neq$ ${\gamma}^{2}$", r"Q̂ ≠ ${\gamma}^{2}$"),
        ("καλή μέρα, café", "καλή μέρα, café", "καλή μέρα, café"),
        ("[-1]", "{[}$-$1{]}", r"\[-1\]"),
    ],
)
def test_escapes(text, in_latex, in_markdown):
    assert (latex.escaped(text), markdown.escaped(text)) == (in_latex, in_markdown)


def test_markdown_tables_and_sums():
    table = Table.of_text("Q", ["state", "U"], [["a|b", "1"]], "lr")
    sums = Sums("", [Sum("up:", ["1", "+ 2"], "best", "why")])
    assert markdown.write([table, sums], 4).splitlines() == [
        "**Q**",
        "",
        "| state | U |",
        "| :--- | ---: |",
        r"| a\|b | 1 |",
        "",
        "- up: 1 + 2 **← best**  ",
        "  *why*",
    ]


def test_latex_breaks_a_large_board_into_pages_and_keeps_every_cell():
    cells = [[Cell(f"{row}.{column}") for column in range(10, 20)] for row in range(50)]
    text = latex.write([Boards([Board("U", cells, ["r"] * 50, ["c"] * 10)])], 4)
    assert sorted(re.findall(r"\d+\.\d+", text)) == sorted(c.text for row in cells for c in row)
    assert text.count(r"\begin{tabular}") == 4


def test_latex_shares_columns_among_tables_by_their_width():
    def tables(heading):
        return latex.write([Table.of_text("", ["s", *[heading] * 7], [["1"] * 8], "r" * 8)], 4)

    assert tables("up").count(r"\begin{tabular}") == 1
    assert tables("a long heading").count(r"\begin{tabular}") == 2
    assert tables("a long heading").count("a long heading") == 7


def test_a_name_at_the_start_of_a_line_is_no_markdown():
    blocks = [Paragraph("---"), Sums("", [Sum("1. go:", ["2"])])]
    assert markdown.write(blocks, 4).split("\n\n") == ["\\---", "- 1\\. go: 2\n"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_sets_greek_letters_subscripts_and_signs(run):
    greek = "".join(map(chr, [*range(0x391, 0x3A2), *range(0x3A3, 0x3AA), *range(0x3B1, 0x3CA)]))
    signs = f"{greek} {' '.join(mathematics.COMMANDS)} x₀₉ⁿ⁻¹ ℝ π̂ 5\u202f000 é € °"
    Path("p.yaml").write_text(
        f"name: Π\ndescription: {signs}\ngamma: 0.5\nparameters: {{λ: 1}}\n"
        "transitions: [[s₁, α, s₂, 1, λ], [s₂, β, s₁, 1, 0], [s₂, α, s₂, 1, 0]]",
        "utf-8",
    )
    lines = ("show --statement", "vi --q", "explain -k 2", "evaluate --symbolic λ")
    parts = "".join(run(f"{line} p.yaml --format latex").stdout for line in lines)
    Path("p.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{amsmath}"
        f"\\begin{{document}}\n{parts}\\end{{document}}",
        "utf-8",
    )
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "p.tex"], capture_output=True)
    assert done.returncode == 0, done.stdout
