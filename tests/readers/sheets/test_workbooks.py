"""The first sheet of an .xlsx file, wherever a CSV is read."""

import sys
from datetime import date
from pathlib import Path

import pytest
from pytest import approx
from workbooks import book_of, sheet_xml, workbook_with

HEADER = ["state", "action", "next_state", "probability", "reward"]
ROWS = [HEADER, ["A", "go", "A", 0.5, 2.5], ["A", "go", "B", 0.5, 1.5]]
SOLVE = "solve t.xlsx --gamma 1 --terminal B"  # U(A) = 2 + U(A)/2


def changed(cell, value, rows=ROWS):
    book = book_of(rows)
    book.active[cell] = value
    return book


def test_a_title_a_margin_and_notes_at_the_side(run):
    rows = [["Week 3"], [], *([None, *row] for row in ROWS), [], [None, "# checked"]]
    book = book_of(rows, "A1:F1")
    book.active["J4"] = "see the slides"
    book.save("t.xlsx")
    result = run.json(SOLVE)
    assert result["values"]["A"] == approx(4)
    assert all(each in " ".join(result["notes"]) for each in ("Week 3", "# checked", "column 10"))


def test_numbers_are_never_read_as_text(run):
    """As text, 1.125 among decimal commas could be a thousand and more."""
    book_of([HEADER, [1, "go", 1.0, "0,7", 1.125], [1, "go", 2, 1 - 0.7, 1.125]]).save("t.xlsx")
    assert run.json("solve t.xlsx --gamma 1 --terminal 2 --exact")["values"]["1"] == "15/4"


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ("D2", date(2024, 1, 2), "a date"),
        ("C3", date(2024, 1, 2), "a date"),
        ("E3", True, "expected a number, found 'True'"),
        ("E2", "#DIV/0!", "#DIV/0!"),
        ("D3", "=1-D2", "formula's value"),
        ("D2", 0.4, "sum to 0.9"),
        ("B3", None, "action is missing"),
    ],
)
def test_a_fault_names_its_cell(run, cell, value, message):
    changed(cell, value).save("t.xlsx")
    error = run.error(SOLVE)
    assert f"t.xlsx:{cell}: " in error and message in error


def test_a_date_that_nothing_reads_is_harmless(run):
    changed("F2", date(2024, 1, 2)).save("t.xlsx")
    assert run.json(SOLVE)["values"]["A"] == approx(4)


def test_a_formula_gives_its_stored_value_unless_that_is_a_placeholder(run):
    xml = sheet_xml(ROWS)
    Path("t.xlsx").write_bytes(workbook_with(xml.replace("<v>1.5", "<f>E2-1</f><v>1.5")))
    assert run.json(SOLVE)["values"]["A"] == approx(4)
    Path("t.xlsx").write_bytes(workbook_with(xml.replace("<v>1.5", "<f>E2-1</f><v>0"), stale=True))
    assert "t.xlsx:E3: " in run.error(SOLVE)


def test_a_merged_cell_stands_for_all_its_cells(run):
    book_of(ROWS, "A2:A3", "B2:B3", "D2:D3").save("t.xlsx")
    assert run.json(SOLVE)["values"]["A"] == approx(4)


def test_a_hidden_sheet_is_passed_over(run):
    book = book_of([HEADER, ["A", "go", "B", 1, 99]])
    book.active.title, book.active.sheet_state = "old", "hidden"
    book.active = shown = book.create_sheet("new")
    for row in ROWS:
        shown.append(row)
    book.save("t.xlsx")
    result = run.json(SOLVE)
    assert result["values"]["A"] == approx(4) and "not 'old'" in result["notes"][0]


@pytest.mark.parametrize("declared", ["A1:XFD1048576", "A1:B2"])
def test_the_declared_range_is_not_believed(run, declared):
    Path("t.xlsx").write_bytes(workbook_with(sheet_xml(ROWS).replace("A1:E3", declared)))
    assert run.json(SOLVE)["values"]["A"] == approx(4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("A2:A3", "A2:XFD1048576", "the limit"),
        ("<sheetData>", "<sheetData>" + " " * 5_000_000, "packed"),
        ("<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]><worksheet', "not a usable"),
        ("</sheetData>", "", "not a usable"),
    ],
    ids=["merged", "bomb", "entities", "damaged"],
)
def test_what_is_huge_or_damaged_is_refused(run, old, new, message):
    Path("t.xlsx").write_bytes(workbook_with(sheet_xml(ROWS, "A2:A3").replace(old, new)))
    assert message in run.error(SOLVE)


def test_other_files_and_a_missing_extra(run, monkeypatch):
    Path("t.xlsx").write_text("state,action")
    assert "not a usable .xlsx" in run.error(SOLVE)
    assert "save it as .xlsx" in run.error("solve t.ods")
    monkeypatch.delitem(sys.modules, "mdpsolve.readers.sheets.workbook")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert 'pip install ".[excel]"' in run.error(SOLVE)


def test_beside_a_problem(run):
    book_of(ROWS).save("t.xlsx")
    assert run.json("solve -", "gamma: 1\nterminals: B\ntransitions: t.xlsx")["values"]["A"] == 4
    book_of([["Prices"], ["age", "price"], [1, "0,5"], [2, 1.125], [3, 1 / 3]]).save("t.xlsx")
    rules = "rules:\n  state: {age: 1..3}\n  steps:\n    - reward: t.price[age]"
    values = run.json("solve - --exact", "gamma: 0\ntables: {t: t.xlsx}\n" + rules)["values"]
    assert values == {"1": "1/2", "2": "9/8", "3": "1/3"}


@pytest.mark.parametrize(
    "rows",
    [
        [
            ["s", "a", "r", "next", "done"],
            ["A", "go", 1.125, "B", False],
            ["B", "go", "0,5", "A", True],
        ],
        [["Homework 3"], ["A", "go", 1.125, "B", "go", 0.5]],
        [["Episode 1"], ["A", "go", "B", 1.125], ["B", "go", "C", 0.5]],
        [["A go 1.125 B go 0.5 C"]],
    ],
)
def test_episodes(run, rows):
    book_of(rows).save("t.xlsx")
    assert run.json("learn --from t.xlsx --gamma 1 --method mc")["values"]["A"] == 1.625


def test_a_policy_answers_and_a_roster(run):
    robot = "problems/recycling-robot.yaml"
    book_of([["State", "Action"], ["high", "wait"], ["low", "recharge"]]).save("policy.xlsx")
    assert run.json(f"evaluate {robot} --policy policy.xlsx")["values"] == approx(
        {"high": 10, "low": 9}
    )
    book_of([["state", "value"], ["high", 2], ["low", 1]]).save("ann.xlsx")
    book_of([["file", "id", "gamma"], ["ann.xlsx", 7, 0.5]]).save("class.xlsx")
    (marked,) = run.json(f"check {robot} --policy policy.xlsx --roster class.xlsx")["files"]
    assert marked["correct"]
