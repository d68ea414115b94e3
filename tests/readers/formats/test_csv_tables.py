"""Tables as spreadsheets and programs save them."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import mdpsolve

TABLE = "state,action,next_state,probability,reward\nA,go,A,0.5,2.5\nA,go,B,0.5,1.5\n"
READ_TABLE = "vi t.csv --gamma 1 --terminal B"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t"),
        f"```csv\n{TABLE}```\n",
        TABLE.replace(",", " , ").replace("\n", "\r\n"),
        "\ufeffsep=;\nA title;;;;\n\nReward;P;Next "
        "State;ACTION;State;Note\n5/2;50%;A;go;A;x\n;;;;;\n1,5;0,500;B;go;A\n",
        TABLE.replace("0.5", '"0,5"').replace(
            "\nA,go,B", "\n# a note\n" + TABLE.splitlines()[0] + "\nA,go,B"
        ),
        "\n".join(f"{index or ''},{line}" for index, line in enumerate(TABLE.splitlines())),
    ],
)
def test_tables_as_spreadsheets_save_them(run, text):
    Path("t.csv").write_bytes(text.encode())
    assert run.json(READ_TABLE)["values"] == approx({"A": 4, "B": 0})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("2.5", "2,5"), "t.csv:2:1: error: this row has 6 cells"),
        (TABLE.replace("1.5", "(1.5)"), "negative"),
        (TABLE + "Total,,,1,4\n", "totals"),
        (TABLE.replace("1.5", "x"), "t.csv:3:12:"),
        (TABLE.replace(",1.5", ","), "t.csv:3:"),
        (TABLE.replace("reward", "prize"), "no column for reward"),
        (TABLE.partition("\n")[2], "no header"),
        (TABLE.replace("\n", ",1\n").replace("reward,1", "reward,done"), "'done'"),
        (TABLE.replace(",", ";").replace("0.5", "0,5").replace("1.5", "1.500"), "thousands"),
        (TABLE.replace("B", "C"), "there is no state 'B'"),
    ],
)
def test_faults_in_tables(run, text, message):
    Path("t.csv").write_text(text)
    assert message in run.error(READ_TABLE)


@pytest.mark.parametrize("odd", ["1,250", "nan", "1_0", "1e-400", "1e400"])
def test_the_fast_path_for_many_numbers_refuses_alike(run, odd):
    rows = "".join(f"A;a{i};B;1;{i},5\n" for i in range(300))
    Path("t.csv").write_text(f"state;action;next;p;r\n{rows}")
    assert run.json(READ_TABLE)["values"]["A"] == 299.5
    Path("t.csv").write_text(f"state;action;next;p;r\n{rows}A;odd;B;1;{odd}\n")
    assert "t.csv:302:11:" in run.error(READ_TABLE)


def test_a_table_beside_the_problem(run):
    Path("problems/t.csv").write_text(TABLE.replace("2.5", "2*c"))
    Path("problems/p.yaml").write_text(
        "gamma: 1\nparameters: {c: 3}\nterminals: [B]\ntransitions: t.csv"
    )
    assert run.json("vi problems/p.yaml")["values"]["A"] == approx(7.5)
    Path("t.csv").write_text(TABLE)
    assert "--gamma" in run.error("vi t.csv --terminal B")


@pytest.mark.parametrize(
    "header",
    [
        "idstatefrom,idaction,idstateto,probability,reward",
        '"state","action","next.state","transition_probability","reward"',
        "s,a,s_next,p,r",
        "s1,a,s2,P(s'|s;a),R",
        "Source,Decision,Target,Chance,Payoff",
    ],
)
def test_the_headers_of_real_tables(run, header):
    Path("t.csv").write_text(header + TABLE[TABLE.index("\n") :])
    assert run.json(READ_TABLE)["values"]["A"] == approx(4)


def with_column(name, first, second):
    lines = zip(TABLE.splitlines(), (name, first, second), strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_column("note", '"old belt', "new"), "t.csv:2:16: error: a quote"),
        (with_column("note", '"', '"'), "a quote"),
        ('note,s,a,next,p,r\n",A,go,B,1,1\n",A,run,B,1,9\n', "a quote"),
        ('s,a,note,next,p,r\nA,go,",B,1,1\nA,run,",B,1,9\n', "a quote"),
        (with_column("isDone", "False", "True"), "'isDone'"),
        (with_column("reward 2", "0", "-1"), "'reward 2'"),
        ("A,go,B,1,9\n" + TABLE, "above the header"),
        ("x,y,z,u,v" + TABLE[TABLE.index("\n") :], "no column for state"),
    ],
)
def test_what_could_change_the_answer_is_refused(run, text, message):
    Path("t.csv").write_text(text)
    assert message in run.error(READ_TABLE)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (with_column("source", '"two, three,\nfour, five, six, lines"', ""), "'source'"),
        ('note,s,a,next,p,r\n"two\nlines",A,go,B,1,4\n', "'note'"),
        (with_column("done", "False", "0"), "'done'"),
        (with_column("cost centre", "sales", "sales"), "'cost centre'"),
        (with_column("", "x", "y"), "column 6"),
        ("gamma = 0.5\n" + TABLE, "gamma = 0.5"),
        (TABLE + "# as of May\n", "as of May"),
    ],
)
def test_what_is_harmless_is_noted(run, text, note):
    Path("t.csv").write_text(text)
    result = run.json(READ_TABLE)
    assert result["values"]["A"] == approx(4) and note in " ".join(result["notes"])


@pytest.mark.parametrize("options", ["", "--exact"])
def test_a_computed_tail_may_be_as_small_as_a_float(run, options):
    Path("t.csv").write_text(TABLE + "A,go,B,3.3e-101,1\nA,go,B,5e-324,1\n")
    assert float(Fraction(run.json(f"{READ_TABLE} {options}")["values"]["A"])) == approx(4)


def test_terminals_by_name_position_and_value(run):
    Path("t.csv").write_text("s,a,next,p,r\n1,go,2,1,1\n2,go,3,1,10\n3,go,1,1,100\n")
    for terminals, expected in (["2"], [0, 1, 0]), ([2], [0, 0, 1]), (np.array([0]), [1, 0, 0]):
        assert list(mdpsolve.load("t.csv", gamma=1, terminals=terminals).terminal) == expected
    assert mdpsolve.load("t.csv", gamma=1, start=2).start[2] == 1
    values = run.json("solve t.csv --gamma 0.5 --terminal 2=8")["values"]
    assert values == approx({"1": 5, "2": 8, "3": 102.5})
