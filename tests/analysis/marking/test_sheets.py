"""`sheet`, `check` on forms, and `practice`. The answers here were worked out on paper."""

import csv
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import mdpsolve

FERRY = """
name: The ferry
notation: V
gamma: 0.5
parameters: {fare: 6}
transitions:
  - [sound, sail, sound, 0.5, fare]
  - [sound, sail, worn, 0.5, fare]
  - [worn, sail, worn, 1, 1]
  - [worn, repair, sound, 1, 0]
"""
SHEET = """
title: Week 4
problem: ferry.yaml
questions:
  - {text: Sweep twice., k: 2, ask: [values, actions], points: 8}
  - {round: 1, policy: sail}
  - {from: log.txt, method: q-learning, alpha: 0.5, ask: q}
"""
RIGHT = ["7.75", "3", "sail", "repair", "26/3", "2", "3", "0", "0.75"]


@pytest.fixture(autouse=True)
def files(run):
    Path("course").mkdir()
    Path("course/ferry.yaml").write_text(FERRY)
    Path("course/week.yaml").write_text(SHEET)
    Path("course/log.txt").write_text("sound sail 6 worn repair 0 sound\n")


def filled(run, name, answers=RIGHT, extra=""):
    left = iter(answers)
    form = run("sheet course/week.yaml --form").stdout
    Path(name).write_text(re.sub(r"(?m)= $", lambda _: f"= {next(left)}", form) + extra)
    return name


def ask(question):
    Path("course/week.yaml").write_text(f"problem: ferry.yaml\nquestions:\n  - {question}\n")


def test_the_grade_book(run):
    filled(run, "a.txt")
    filled(run, "b.txt", ["9.5", "6", *RIGHT[2:]])
    filled(run, "c.txt", [*RIGHT[:-1], ""])
    filled(run, "d.txt", extra="[2] V(worn) = 3\n")
    Path("e.docx").write_bytes(b"PK")
    Path("f.txt").write_text("V(sound) = 7.75")
    line = "check course/week.yaml a.txt b.txt c.txt d.txt e.docx f.txt"
    rows = list(csv.DictReader(run(f"{line} --format csv", status=2).stdout.splitlines()))
    assert [(row["status"], float(row["points"])) for row in rows] == [
        ("right", 13),
        ("wrong", 9),
        ("incomplete", 12),
        ("review", 12),
        ("review", 0),
        ("review", 0),
    ]
    assert rows[1]["cause"] == "no_discount" and float(rows[1]["q1"]) == 4
    assert "twice" in rows[3]["review"] and "plain text" in rows[4]["review"]
    assert "none of the form's blanks" in rows[5]["review"]
    assert "must look at 3 files" in run(line, status=2).stdout
    assert "Question 1: 4 of 8" in run("check course/week.yaml b.txt", status=1).stdout


def test_a_blank_whose_name_was_changed_is_for_review_only_if_one_is_open(run):
    filled(run, "a.txt", extra="[1] V_1(sound) = 6\n[1] Q(worn,sail) = 1.5\n")
    assert run.json("check course/week.yaml a.txt")["correct"]
    filled(run, "a.txt", ["", *RIGHT[1:]], "[1] V(sond) = 7.75\n")
    assert run.json("check course/week.yaml a.txt", status=2)["files"][0]["points"] == 11


def test_a_csv_form_with_decimal_commas_and_no_quotes(run):
    ask("{k: 2}")
    assert run("sheet course/week.yaml --form --format csv").stdout.splitlines() == [
        "question,blank,answer",
        "1,V(sound),",
        "1,V(worn),",
        "# Only the blanks count.,,",
    ]
    Path("a.csv").write_text("Ann\n\nQuestion,Blank,Answer\n1,V(sound),7,75\n,,\n1,u( WORN ),3\n")
    assert run.json("check course/week.yaml a.csv")["correct"]


def test_a_date_in_a_workbook_spoils_one_blank(run):
    openpyxl = pytest.importorskip("openpyxl")
    ask("{k: 2}")
    run("sheet course/week.yaml --form -o a.xlsx")
    book = openpyxl.load_workbook("a.xlsx")
    book.active["C2"], book.active["C3"] = 7.75, 45000
    book.active["C3"].number_format = "yyyy-mm-dd"
    book.save("a.xlsx")
    (marked,) = run.json("check course/week.yaml a.xlsx", status=2)["files"]
    assert (marked["points"], marked["unread"]) == (1, [3])


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html"])
def test_only_the_key_holds_answers(run, format):
    handout = run(f"sheet course/week.yaml --format {format}").stdout
    assert handout.count("The states are") == 1 and "Sweep twice." in handout
    assert "chooses sail in every state" in " ".join(handout.split())
    key = run(f"sheet course/week.yaml --key --format {format}").stdout
    for answer in ("7.75", "8.6667", "0.75"):
        assert answer in key and answer not in handout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("option", ["", "--key"])
def test_the_shipped_sheet_compiles(run, option):
    run(f"sheet problems/homework.yml {option} -o h.tex")
    subprocess.run(["pdflatex", "-interaction=batchmode", "h.tex"], capture_output=True, check=True)
    assert "Overfull" not in Path("h.log").read_text("latin-1")


def test_each_student_has_their_own_version(run):
    ask("{k: 1}")
    Path("class.csv").write_text("file,name,fare,notes\nann.txt,Ann,,slow\nbo.csv,Bo,8,\n")
    run("sheet course/week.yaml --roster class.csv -o out --format markdown")
    assert "Name: Ann" in (text := Path("out/ann-sheet.md").read_text()) and "slow" not in text
    assert "| 8 |" in Path("out/bo-sheet.md").read_text()
    run("sheet course/week.yaml --roster class.csv --form -o .")
    assert Path("bo.csv").read_text().startswith("question,blank,answer")
    Path("ann.txt").write_text("[1] V(sound) = 6\n[1] V(worn) = 1")
    Path("bo.csv").write_text("question;blank;answer\n1;V(sound);8\n1;V(worn);1")
    assert run.json("check course/week.yaml --roster class.csv")["correct"]
    assert "answers already" in run.error("sheet course/week.yaml --roster class.csv --form -o .")


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("{k: 1, in-place: true, set: {fare: 4}}", [4, 2]),
        ("{k: 1, order: [worn, sound], gamma: 1}", [6.5, 1]),
        ("{policy: {sound: sail, worn: sail}, states: [worn]}", [2]),
        ("{ask: actions}", [["sail"], ["repair"]]),
        ("{method: td, from: log.txt, alpha: 1/n}", [6, 3]),
        ("{method: td, from: log.txt, alpha: 0.5, lambda: 1}", [3.375, 0.75]),
        ("{method: td, from: [sound sail 6 worn sail 1 worn], alpha: 1, n_step: 2}", [6.5, 1]),
        ("{method: q-learning, from: log.txt, alpha: 1, initial-q: q.txt, ask: q}", [8, 4, 4]),
        (
            "{method: expected-sarsa, from: log.txt, alpha: 1, epsilon: 1, initial_q: q.txt}",
            [7, 4],
        ),
        ("{method: model, from: log.txt, ask: [probabilities, rewards]}", [1, 1, 6, 0]),
    ],
)
def test_a_question_takes_the_options_of_its_command(run, question, answers):
    Path("course/q.txt").write_text("state sail\nworn 4\n")
    ask(question)
    (posed,) = mdpsolve.load_sheet("course/week.yaml").questions
    assert list(posed.answers().values()) == answers
    assert "Question 1" in run("sheet course/week.yaml --key").stdout
    run("practice course/week.yaml", "?\n" * 4)


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("{k: 2, polcy: sail}", "did you mean 'policy'"),
        ("{k: 2, alpha: 0.5}", "no key 'alpha'"),
        ("{k: 1.5}", "whole number"),
        ("{k: 2, round: 1}", "`round` takes no `k`"),
        ("{ask: value}", "choose from values, q, actions"),
        ("{method: td, alpha: 0.5, from: log.txt, ask: q}", "choose from values"),
        ("{method: td, from: log.txt}", "`alpha`"),
        ("{method: mc}", "under `from`"),
        ("{policy: swim}", "in question 1"),
        ("{points: -1}", "below 0"),
        ("k", "a question, such as"),
    ],
)
def test_a_bad_question_is_refused_with_its_place(run, question, said):
    ask(question)
    error = run.error("sheet course/week.yaml")
    assert "week.yaml:3:" in error and said in error


def test_learning_needs_no_problem(run):
    question = "questions: [{method: mc, from: log.txt, gamma: 0.5%s}]"
    Path("course/own.yaml").write_text(question % "")
    assert mdpsolve.load_sheet("course/own.yaml").questions[0].answers()["U(sound)"] == 6
    assert "gamma = 0.5" in " ".join(run("sheet course/own.yaml").stdout.split())
    Path("course/own.yaml").write_text(question % ", horizon: 2")
    assert "has no problem" in run.error("sheet course/own.yaml")


def test_what_a_sheet_does_not_take(run):
    assert "takes no -k" in run.error("check course/week.yaml a.txt -k 0")
    assert "not a sheet" in run.error("sheet course/ferry.yaml")
    assert "did you mean 'fare'" in run.error("sheet course/week.yaml --set far=3")
    assert "plain text" in run.error("check course/ferry.yaml mine.pdf")


def test_ask_makes_an_open_blank_incomplete(run):
    line, values = "check course/ferry.yaml - -k 2", "sound 7.75\nworn 3\n"
    assert run.json(f"{line} --ask values", values)["status"] == "right"
    found = run.json(f"{line} --ask values,actions", values + "worn repair", status=1)
    assert (found["status"], found["open"]) == ("incomplete", ["action(sound)"])
    assert not run.json("check course/ferry.yaml - --ask values", "V1 = [6, 1]", 1)["correct"]


def test_old_and_new_actions(run):
    line = "check course/ferry.yaml - --round 1 --policy sail --ask values,actions"
    table = "state old action V new action\nsound sail 8.67 sail\nworn sail 2 {}"
    arrows = "V(sound) = 8.67, V(worn) = 2\nsound: sail -> sail\nworn: sail -> {}"
    for text in (table, arrows):
        assert run.json(line, text.format("repair"))["correct"]
        assert list(run.json(line, text.format("sail"), status=1)["wrong"]) == ["worn"]


def test_practice(run):
    typed = "9.5\n6 + 0.5*3.5\nsail\nhm\n1.5\n?\nskip\n"
    shown = run("practice course/ferry.yaml -k 2 --ask values,actions", typed).stdout
    assert "The discount was left out" in shown and "Type a number or a sum" in shown
    assert "sail is worth 1.5" in " ".join(shown.split()) and "1·(0 + 0.5·6) = 3" in shown
    assert shown.endswith("Score: 1 of 4 right at the first try, and 1 more at a later try.\n")
    assert "7.75" not in run("practice course/ferry.yaml -k 2", "1\n").stdout
    assert (
        "9 of 9"
        in run("practice course/week.yaml", "7.75\nsail\n3\n" + "\n".join(RIGHT[3:])).stdout
    )


def test_from_python(run):
    model = mdpsolve.load("course/ferry.yaml")
    marks = mdpsolve.check(model, {"sound": 9.5, "V(worn)": 6}, k=2)
    assert (marks.status, marks.diagnoses[0].cause) == ("wrong", "no_discount")
    learnt = mdpsolve.learn(model, method="td", alpha=0.5, episodes="course/log.txt")
    assert mdpsolve.check(learnt, ["sound 3", "worn 0.75"], ask=["values"]).correct
    sheet = mdpsolve.load_sheet("course/week.yaml", fare=8)
    assert sheet.questions[0].answers()["V(sound)"] == 10.25
    assert sheet.mark(filled(run, "a.txt")).status == "wrong"
