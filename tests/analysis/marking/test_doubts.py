"""Where a reading rests on a guess, a person looks. The robot's U_2 is 5.34 and 2.7."""

from fractions import Fraction
from pathlib import Path

import pytest

import mdpsolve

ROBOT = "problems/recycling-robot.yaml"
RIGHT = "high 5.34\nlow 2.7\n"
TRIP = "high search 3 low wait 1 low"


@pytest.fixture(autouse=True)
def sheet(run):
    ask("{k: 2}")


def ask(*questions):
    Path("s.yaml").write_text(f"problem: {ROBOT}\nquestions: [{', '.join(questions)}]")


@pytest.mark.parametrize(
    ("text", "points"),
    [
        (f"Homework 3: 2 states\n{RIGHT}Correction: the first is 9", 2),
        (f"recycling-robot: 2 states, 3 actions\n{RIGHT}Correction: the first is 9", 2),
        (f"{RIGHT}target = 9 is my final answer for high", 2),
        (f"{RIGHT}z = 9", 2),
        (f"In the end high is 9\n{RIGHT}", 2),
        (f"{RIGHT}# correction: high 9", 2),
        ("high 5.34 # no, 9\nlow 2.7", 2),
        (f"first: 9 8 7\n{RIGHT}", 2),
        (f"{RIGHT}my probabilities\n0.8 0.2", 2),
        ("high 5.34\nlow 2\nmy probabilities\n0.8 0.2", 1),
        ("In reverse\nV2 = [2.7, 5.34]", 0),
        ("The order is low, then high\nV2 = [5.34, 2.7]", 2),
        (f"Exercise 3\n{RIGHT}Exercise 4\nhigh 25.42\nlow 22.88", 2),
        (f"Exercise 2\n{RIGHT}Exercise 3\nhigh 25.42\nlow 22.88", 2),
        ("V0 = [3, 1]\nV1 = [5.34, 2.7]", 2),
        ("high 5.34 any\nlow 2.7", 2),
    ],
)
def test_free_text_for_review(run, text, points):
    found = run.json(f"check {ROBOT} - -k 2", text, status=2)
    assert (found["status"], found["points"], found["wrong"]) == ("review", points, {})


@pytest.mark.parametrize(
    "text",
    [
        "1. V(high) = 5.34, best action: search\n2. V(low) = 2.7, best action: recharge",
        "State high:\nV = 5.34, action = search\nState low:\nV = 2.7\naction: recharge",
    ],
)
def test_a_label_takes_the_state_that_was_named_last(run, text):
    line = f"check {ROBOT} - -k 2 --ask values,actions"
    assert run.json(line, text)["points"] == 4
    assert run.json(line, text.replace("search", "wait"), status=1)["points"] == 3


def test_rows_that_make_no_board_are_no_titles(run):
    assert run.json("check problems/grid4x3.yaml -", "E E E T\nN W W W", 2)["unread"] == [1, 2]


def test_learning_with_ask_needs_every_blank(run):
    Path("e.txt").write_text(TRIP)
    line = f"learn {ROBOT} --from e.txt --method q-learning --alpha 0.5 --check -"
    text = "target = 3 + 0.9*0 = 3\nQ(high,search) = 1.5\nQ(low,wait) = 0.5\n"
    assert run.json(line, text)["correct"]
    assert run.json(f"{line} --ask q", text, status=1)["status"] == "incomplete"
    assert run.json(line, text + "target = 9 is my answer", status=2)["unread"] == [4]


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_digits_do_not_decide_a_mark(run, digits):
    said = run(f"practice {ROBOT} -k 2 --digits {digits}", "2+3\n3 + 0.9*2.6\n2.7\n").stdout
    assert "1 of 2 right at the first try, and 1 more" in said


@pytest.mark.parametrize(
    ("first", "status", "points"),
    [
        ("[1] U(high) = 5.34 with gamma = 0.9", "review", 1),
        ("[1] U(high) = 5.34 # checked k=2", "review", 1),
        ("[1] U(high) =\n  5.34", "review", 1),
        ("[1] U(high) = 5.34\n[1] U(high): 9", "review", 2),
        ("[1] U(high) = 3 + gamma*2.6 = 5.43", "wrong", 1),
        ("question,blank,answer,notes\n1,U(high),5,34", "review", 1),
        ("question,blank,answer\n\n1,U(high),5,34\n", "right", 2),
        ('question,blank,answer\n1,U(high),"3 + 2\n= 5.34"', "right", 2),
        ('question,blank,answer,notes\n1,U(high),"5.34', "right", 2),
    ],
)
def test_a_form(first, status, points):
    last = "1,U(low),2.7" if first.startswith("question") else "[1] U(low) = 2.7"
    Path("f.txt").write_text(f"{first}\n{last}\n")
    marks = mdpsolve.load_sheet("s.yaml").mark("f.txt")
    assert (marks.status, marks.points) == (status, points)


def test_a_formula_with_no_value_costs_one_blank(run):
    run("sheet s.yaml --form -o f.xlsx")
    book = pytest.importorskip("openpyxl").load_workbook("f.xlsx")
    book.active["C2"], book.active["C3"] = "=3+0.9*2.6", 2.7
    book.save("f.xlsx")
    marks = mdpsolve.load_sheet("s.yaml").mark("f.xlsx")
    assert (list(marks.unread), marks.points) == ([2], 1)


def test_a_csv_form_says_what_counts(run):
    assert "Only the blanks count" in run("sheet s.yaml --form --format csv").stdout


def test_with_traces_n_counts_the_updates(run):
    # A gets 4, and then half of the next error, 8, times its trace of 1/2.
    options = {"method": "td", "alpha": "1/n", "lambda_": "1/2", "gamma": 1, "exact": True}
    learnt = mdpsolve.learn(episodes=["A go 4 B go 8 C"], **options)
    assert learnt.values.tolist()[:2] == [Fraction(6), 8]
    ask(f"{{method: td, alpha: 1/n, lambda: 0.5, from: [{TRIP}]}}")
    assert "Traces accumulate" in " ".join(run("sheet s.yaml").stdout.split())


def test_the_key_works_out_every_blank_of_a_state(run):
    trip = "high search 3 high wait 1 high"
    ask(f"{{method: q-learning, alpha: 0.5, ask: q, states: [high], from: [{trip}]}}")
    key = " ".join(run("sheet s.yaml --key").stdout.split())
    assert "Q(high, search) ←" in key and "Q(high, wait) ←" in key


@pytest.mark.parametrize("ending", ["txt", "xlsx"])
def test_a_form_that_differs_is_never_overwritten(run, ending):
    Path("class.csv").write_text(f"file\nann.{ending}\n")
    line = "sheet s.yaml --roster class.csv --form -o out"
    run(line)
    run(line)
    before = Path(f"out/ann.{ending}").read_bytes()
    ask("{k: 2, ask: q}")
    assert "answers already" in run.error(line)
    assert Path(f"out/ann.{ending}").read_bytes() == before


def test_print(run):
    ask(
        "{k: 1, ask: q, text: Try 'search'.}",
        "{k: 1, problem: problems/grid4x3.yaml}",
        f"{{method: td, alpha: 0.5, from: [{TRIP}]}}",
    )
    text = run("sheet s.yaml --format latex").stdout
    assert "$Q(s,a)$" in text and r"$\alpha = 0.5$" in text and "`search'" in text
    assert text.index("Question 3") < text.index("Back to the problem")
    assert "filbreak" not in run("sheet s.yaml --key --format latex").stdout


def test_messages(run):
    Path("al.txt").write_text("V1 = [3, 1]")
    Path("bo.txt").write_text(RIGHT + "or 9")
    said = run(f"check {ROBOT} al.txt bo.txt cy.txt -k 2", status=2)
    assert "-k" not in said.stdout and "did you mean" not in said.stdout
    assert "bo.txt: line 3" in said.stdout and not said.stderr
    said = run(f"check {ROBOT} - -k 2", "1 2 3", status=2)
    assert "line 1" in said.stderr and "line 1" not in said.stdout
