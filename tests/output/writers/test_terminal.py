"""Layout for the terminal."""

import io
import re

import pytest
from rich.cells import cell_len

from mdpsolve.display.document import Bars, Board, Boards, Cell, Paragraph, Sum, Sums
from mdpsolve.display.tables import Table
from mdpsolve.output.writers import terminal

BOARD = Board(
    "U",
    [[Cell("-1.5", shade=-1), Cell("#", "wall")], [Cell("2", shade=1), Cell("[T]", "terminal")]],
    ["9", "10"],
    ["1", "2"],
)


@pytest.fixture
def printed(monkeypatch):
    def printed(*blocks, width=80, encoding="utf-8", colour="", no_colour=""):
        settings = {"COLUMNS": str(width), "FORCE_COLOR": colour, "NO_COLOR": no_colour}
        for name, value in (settings | {"TERM": "xterm-256color"}).items():
            monkeypatch.setenv(name, value)
        stream = io.TextIOWrapper(io.BytesIO(), encoding)
        terminal.printer(blocks, 4, stream)()
        stream.seek(0)
        return stream.read().splitlines()

    return printed


def test_boards_stand_side_by_side_where_they_fit(printed):
    assert printed(Boards([BOARD, BOARD]), width=35) == [
        "U                  U",
        "        1    2             1    2",
        "   ┌───────────┐      ┌───────────┐",
        " 9 │ -1.5 #### │    9 │ -1.5 #### │",
        "10 │    2  [T] │   10 │    2  [T] │",
        "   └───────────┘      └───────────┘",
    ]
    one = printed(Boards([BOARD]))
    assert printed(Boards([BOARD, BOARD]), width=34) == [*one, "", *one]
    assert printed(Boards([BOARD] * 3), width=35)[6:] == ["", *one]


def test_a_wide_board_is_continued(printed):
    numbers = [f"{column}.0625" for column in range(10, 22)]
    board = Board("U", [[Cell(each, shade=0) for each in numbers]], ["1"], ["c"] * 12)
    lines = printed(Boards([board]), width=40)
    assert re.findall(r"\d+\.\d+", " ".join(lines)) == numbers
    assert lines.count("U (continued)") == 2 and max(map(len, lines)) <= 40


def test_columns_line_up_under_wide_letters(printed):
    table = Table.of_text(
        "Q", ["state", "U", "action"], [["状態", "1.5", "go"], ["b", "-10", "[b]"]], "lrl"
    )
    assert printed(table) == [
        "Q",
        "state    U  action",
        "──────────────────",
        "状態   1.5  go",
        "b      -10  [b]",
    ]
    assert printed(table, encoding="ascii")[2:] == [
        "-------------------------",
        "\\u72b6\\u614b  1.5  go",
        "b             -10  [b]",
    ]


def test_numbers_stay_whole_on_any_page(printed):
    number = "1234567890" * 6 + "/7"
    board = Board("U", [[Cell(number, shade=0)] * 2], ["1"], ["1", "2"])
    table = Table.of_text(
        "", ["s", "U", "Q", "why"], [["a", number, number, f"as {number} is"]], "lrrl"
    )
    sums = Sums("", [Sum("up:", [number, f"+ {number}"])])
    blocks = [Boards([board, BOARD, BOARD]), table, sums, Paragraph(f"It is {number} here.")]
    assert " ".join(printed(*blocks, width=40)).count(number) == 8


def test_columns_that_do_not_fit_go_to_a_further_table(printed):
    table = Table.of_text("", ["s", "one", "two", "three"], [["a", *["0.12345678"] * 3]], "lrrr")
    lines = printed(table, width=25)
    assert (lines[0].split(), lines[4].split()) == (["s", "one", "two"], ["s", "three"])


def test_a_long_table_is_folded_and_loses_no_row(printed):
    rows = [[str(row), f"{row}.5"] for row in range(100)]
    header, _, *body = printed(Table.of_text("", ["s", "U"], rows, "rr"), width=41)
    assert header.split() == ["s", "U"] * 4
    assert [line.split() for line in body] == [sum(rows[top::25], []) for top in range(25)]


def test_a_few_long_rows_do_not_stop_a_table_from_folding(printed):
    rows = [[str(row), "go " * 12 + "on" if row % 10 == 0 else "go"] for row in range(60)]
    header, _, *body = printed(Table.of_text("", ["s", "best"], rows, "rl"), width=43)
    assert header.split() == ["s", "best"] * 2
    assert " ".join(body).count("go") == 54 + 6 * 12 and max(map(len, body)) <= 43


def test_the_last_column_runs_on(printed):
    words = ["状態", "north", "south"] * 6
    lines = printed(Table.of_text("", ["s", "best"], [["a", " ".join(words)]], "ll"), width=30)
    assert " ".join(lines[2:]).split() == ["a", *words] and max(map(cell_len, lines)) <= 30


def test_colour_changes_no_text(printed):
    blocks = [Paragraph("title", "title"), Boards([BOARD, BOARD])]
    coloured = printed(*blocks, colour="1")
    assert [re.sub("\x1b.*?m", "", line) for line in coloured] == printed(*blocks)
    assert "48;5;209m -1.5" in coloured[5] and "48;5;75m    2" in coloured[6]
    assert printed(*blocks, colour="1", no_colour="1") == printed(*blocks)
    assert "+-----------+" in printed(*blocks, colour="1", encoding="cp1252")[4]


def test_bars(printed):
    assert printed(Bars("", [5, 6, 7], [1, 4, 12])) == [
        "12 │  █",
        *["   │  █"] * 3,
        "   │ ██",
        "   │▄██",
        " 0 └───",
        "    5 7",
    ]


def test_sums_break_between_terms(printed):
    terms = ["0.8 · 1", "+ 0.1 · 2", "+ 0.1 · 3", "= 1.3"]
    assert printed(Sums("", [Sum("up:", terms, "best")]), width=25) == [
        "  up: 0.8 · 1 + 0.1 · 2",
        "      + 0.1 · 3",
        "      = 1.3 ← best",
    ]


@pytest.mark.parametrize("width", ["", "wide", 0, -5])
def test_a_senseless_width_is_ignored(printed, width):
    words = Paragraph("word " * 40)
    assert printed(words, width=width) == printed(words, width=80)
