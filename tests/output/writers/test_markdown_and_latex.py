"""Documents to paste into a sheet."""

import re

import pytest

from mdpsolve.output.document import Board, Boards, Cell, Sum, Sums, Table
from mdpsolve.output.writers import latex, markdown


@pytest.mark.parametrize(
    ("text", "in_latex", "in_markdown"),
    [
        ("-0.04", "$-$0.04", "-0.04"),
        ("step -0.04", "step $-$0.04", "step -0.04"),
        ("U_12", "$U_{12}$", "U_12"),
        ("1_a--b", r"1\_a-{}-b", r"1\_a--b"),
        ("[-1]", "{[}$-$1{]}", r"\[-1\]"),
    ],
)
def test_escapes(text, in_latex, in_markdown):
    assert (latex.escape(text), markdown.escape(text)) == (in_latex, in_markdown)


def test_markdown_tables_and_sums():
    table = Table("Q", ["state", "U"], [["a|b", "1"]], "lr")
    sums = Sums("", [Sum("up:", ["1", "+ 2"], "best", "why")])
    assert markdown.write([table, sums]).splitlines() == [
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
    text = latex.write([Boards([Board("U", cells, ["r"] * 50, ["c"] * 10)])])
    assert sorted(re.findall(r"\d+\.\d+", text)) == sorted(c.text for row in cells for c in row)
    assert text.count(r"\begin{tabular}") == 4


def test_latex_shares_columns_among_tables_by_their_width():
    def tables(heading):
        return latex.write([Table("", ["s", *[heading] * 7], [["1"] * 8], "r" * 8)])

    assert tables("up").count(r"\begin{tabular}") == 1
    assert tables("a long heading").count(r"\begin{tabular}") == 2
    assert tables("a long heading").count("a long heading") == 7
