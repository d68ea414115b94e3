"""Tables that could be read in a wrong way, with no sign of it."""

from pathlib import Path

import pytest
from pytest import approx
from workbooks import book_of

HEADER = "state;action;next_state;probability;reward\n"


def saved(text):
    Path("t.csv").write_text(text, "utf-8")
    return "t.csv"


def test_among_semicolons_a_point_before_three_digits_is_refused_by_every_reader(run):
    rules = "gamma: 0\ntables: {t: t.csv}\nrules: {state: {x: 1..2}, steps: [reward: 't.pay[x]']}"
    for text, line, stdin in [
        (HEADER + "a;go;a;100%;1.500", "solve t.csv --gamma 0", None),
        ("x;pay\n1;1.500\n2;7", "solve -", rules),
        ("state;reward;next_state\na;1.500;b", "learn --from t.csv --gamma 1 --method mc", None),
    ]:
        saved(text)
        error = run.error(line, stdin)
        assert "t.csv:2:" in error and "write 1500 or 1,5000" in error


@pytest.mark.parametrize("row", ["b;go;b;1;0.25", "b;go;b;1.000;2", "b;go;b;1;1234.500"])
def test_another_cell_may_show_that_the_point_is_decimal(run, row):
    table = saved(f"{HEADER}a;go;a;1;1.500\n{row}")
    assert run.json(f"solve {table} --gamma 0")["values"]["a"] == 1.5


def test_such_a_cell_is_still_a_good_name(run):
    table = saved(f"{HEADER}1.500;go;1.500;1;2")
    assert run.json(f"solve {table} --gamma 0")["values"] == {"1.500": 2}


@pytest.mark.parametrize("amount", ["$5", "5 €", "EUR 1 200", "-£0.50", "12k"])
def test_amounts_with_units_are_not_dropped(run, amount):
    for text in (
        f"from,to,p,Profit\na,a,1,{amount}",
        f"Profit,from,to,p\n{amount},a,a,1",
        f",a,b,Profit\na,0,1,{amount}\nb,1,0,{amount}",
    ):
        assert "'Profit'" in run.error(f"solve {saved(text)} --gamma 0.9")


@pytest.mark.parametrize(
    ("corner", "second"), [("to\\from", "c"), ("Next / current", "c"), ("from\\to", "b")]
)
def test_the_corner_says_which_way_a_matrix_runs(run, corner, second):
    table = saved(f"{corner},a,b,c\na,0,1,0\nb,0,0,1\nc,1,0,0")
    assert run.json(f"analyse {table} --start a --steps 1")["distribution"][1][second] == 1


@pytest.mark.parametrize("names", [("#1", "#2", "#3"), ("S1", "S2", "PR"), ("from", "to", "p")])
def test_the_states_of_a_matrix_may_have_any_names(run, names):
    table = saved(",{0},{1},{2}\n{0},0.5,0.5,\n{1},,0,1\n{2},1,0,0".format(*names))
    shares = dict(zip(names, [0.5, 0.25, 0.25], strict=True))
    assert run.json(f"analyse {table}")["long_run"] == approx(shares)


def test_a_heading_may_be_wrapped(run):
    text = 'state,action,"next\nstate",probability,reward\na,go,a,1,'
    assert run.json(f"solve {saved(text + '2')} --gamma 0.5")["values"]["a"] == approx(4)
    assert "t.csv:3:" in run.error(f"solve {saved(text + 'x')} --gamma 0.5")


def test_a_note_below_a_workbook_and_rows_with_no_labels_get_help(run):
    book_of([["from", "to", "p"], ["a", "a", 1], ["Source: a book"]]).save("t.xlsx")
    assert "remove the row if it holds" in run.error("analyse t.xlsx")
    for text in ("a,b\n.5,.5\n1,0", "a,b,c\n0,1,0\n0,0,1\n1,0,0"):
        assert "its rows have no labels" in run.error(f"analyse {saved(text)}")


def test_a_chain_that_pays_nothing_is_simulated_with_no_gamma(run):
    line = "simulate t.csv --start a --terminal b --seed 1"
    saved("from,to,p\na,b,1")
    assert "ended in b" in run(line).stdout
    saved("from,to,p,r\na,b,1,2")
    assert "gamma" in run.error(line)
