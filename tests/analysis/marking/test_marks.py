import csv
from pathlib import Path

import pytest

GRID = "problems/grid4x3.yaml"
U_1 = "-0.04 -0.04 0.792 0\n-0.04 # -0.04 0\n-0.04 -0.04 -0.04 -0.04\n"
U_2 = "-0.08 0.5856 0.8672 0\n-0.08 # 0.4936 0\n-0.08 -0.08 -0.08 -0.08\n"
# Berkeley CS188's racing car. Always going slow is worth 2 in both states, and the best policy,
# fast when cool, is worth 3.5 and 2.5.
RACING = """gamma: 0.5
terminals: [overheated]
transitions:
  - [cool, slow, cool, 1, 1]
  - [cool, fast, cool, 0.5, 2]
  - [cool, fast, warm, 0.5, 2]
  - [warm, slow, cool, 0.5, 1]
  - [warm, slow, warm, 0.5, 1]
  - [warm, fast, overheated, 1, -10]
"""


@pytest.fixture(autouse=True)
def racing(run):
    Path("racing.yaml").write_text(RACING)


def causes(found):
    return [each["cause"] for each in found["diagnosis"]]


def write(**files):
    for name, text in files.items():
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("truth", "right", "wrong"),
    [
        ("-1.75", "-1.7 -1.8 -1.75 -7/4 -175%", "-1.6 -1.76 -2 -1 1.75 -1.9"),
        ("-0.08", "-0.1 -0.08 -0.080", "0.0 0 -0.0 0e0 -0.07"),
        ("0.7453", "0.7 0.74 0.75 0.745", "1 1e0 1. 100% 0.8 0.73 0.746 3/4"),
        ("0.79", "0.8", "0.7"),
        ("0.009", "0 0.00 0.01", "0.02"),
        ("99.4", "99.4", "99"),
        ("6782.78", "6782 6783 6782.7 6.78e3", "6780 6781 7e3"),
    ],
)
@pytest.mark.parametrize("exact", ["", "--exact"])
def test_rounded_or_cut(run, truth, right, wrong, exact):
    Path("p.yaml").write_text(f"gamma: 0\ntransitions: [[a, go, a, 1, {truth}]]")
    for status, answers in enumerate((right, wrong)):
        for typed in answers.split():
            found = run.json(f"check p.yaml --value a={typed} {exact}", status=status)
            assert found["correct"] == (status == 0)


def test_a_tolerance_replaces_the_decimals(run):
    assert run.json("check racing.yaml --value cool=3.4 --tolerance 0,1")["correct"]
    assert run.json("check racing.yaml --value cool=3.39 --tolerance 0.1", status=1)["wrong"]
    run(f"check {GRID} --value 1,1=0.75 --tolerance 0.001", status=1)
    assert "below 0" in run.error("check racing.yaml --value cool=3.5 --tolerance -1")


def test_arrows_accept_any_tied_action(run):
    arrows = "T < < v\n^ ^ v v\n^ > >v v\n> > > T\n"
    assert run.json("check problems/corners.yaml -", arrows)["checked"] == 14
    found = run.json(f"check {GRID} -", "> > > T\n^ # ^ T\n^ < ^ <\n", status=1)
    assert found["wrong"] == {"(3,1)": {"given": "up", "expected": "left"}}
    assert run.json(f"check {GRID} --value 1,1=↑→", status=1)["wrong_actions"]


def test_a_policy_is_marked_as_a_whole(run):
    # With no step reward and no discount, every arrow ties.
    Path("p.yaml").write_text("gamma: 1\ngrid: {map: [S . . +1]}\n")
    for arrows in ("> > > T", "<> <> > T", "> ? ? T"):
        assert run.json("check p.yaml -", arrows)["correct"]
    found = run.json("check p.yaml -", "> < > T", status=1)
    assert found["wrong"] == {"(2,1)": {"given": "left", "expected": "right"}}
    assert causes(found) == ["never_ends"]
    assert list(run.json("check p.yaml -", "? ? ^ T", status=1)["wrong"]) == ["(3,1)"]


def test_missing_answers(run):
    found = run.json("check racing.yaml - -k 2", "cool 2.75")
    assert (found["correct"], found["missing"]) == (True, ["warm"])
    assert run.json("check racing.yaml - -k 2", "overheated 0", status=1)["right"] == 0
    assert run.json("check racing.yaml -", "V0 = [0, 0, 0]", status=1)["right"] == 0
    assert run.json("check racing.yaml - -k 2 --states cool", "cool 2.75")["missing"] == []
    found = run.json("check racing.yaml - -k 2 --states warm,cool", "cool 2.75", status=1)
    assert found["missing"] == ["warm"]
    assert run.json("check racing.yaml - -k 2", "cool 2.75\nwarm slow")["missing"] == ["warm"]
    assert "--states" in run.error("check racing.yaml - --states hot", "cool 2.75")


def test_q(run):
    # With no discount, Q(cool,slow) = 1 + 2, and so on.
    text = "Q(cool,slow) = 3\nQ(cool,fast) = 3.5\nQ(warm,slow) = 2.5\nQ(warm,fast) = -10"
    found = run.json("check racing.yaml - -k 2", text, status=1)
    assert found["wrong_q"] == {
        "cool": {"slow": {"given": 3, "expected": 2}, "fast": {"given": 3.5, "expected": 2.75}},
        "warm": {"slow": {"given": 2.5, "expected": 1.75}},
    }
    assert (found["wrong"], causes(found)[0]) == ({}, "no_discount")
    found = run.json("check racing.yaml --value 'Q(cool,slow)=2.75' --value 'Q(cool,fast)=3.5'")
    assert found["missing"] == ["warm"]
    assert run.json("check racing.yaml --value 'Q(cool,fast)=3.5'")["missing"] == ["cool", "warm"]
    rows = run("check racing.yaml - -k 2 --format csv", text, status=1).stdout.splitlines()
    assert rows[1] == "cool,3.0,2.0,false,2,no_discount,q,slow"
    assert "Your Q for U_2" in run("check racing.yaml - -k 2", text, status=1).stdout


def test_a_round_of_policy_iteration(run):
    first, check = "cool 2 (fast)\nwarm 2 (slow)\n", "check racing.yaml - --policy slow --round"
    assert run.json(f"{check} 1", first + "Q(cool,fast) = 3")["checked"] == 5
    assert causes(run.json(f"{check} 2", first, status=1))[0] == "wrong_k"
    assert run.json(f"{check} 1", "cool 2\nwarm 2")["missing"] == ["cool", "warm"]
    found = run.json(f"{check} 1", "cool 2 (slow)\nwarm 2 (slow)", status=1)
    assert found["wrong"] == {"cool": {"given": "slow", "expected": "fast"}}
    assert "fast: 0.5·(2 + 0.5·2)" in run(f"{check} 1", "cool 2 (slow)", status=1).stdout
    from_zero = (
        "π0 = [slow, slow]\nV0 = [2, 2]\nπ1 = [fast, slow]\nV1 = [3.5, 2.5]\nπ2 = [fast, slow]"
    )
    assert [each["k"] for each in run.json(f"{check} 2", from_zero)["tables"]] == [0, 1, 2]
    assert "ends with round 2" in run.error(f"{check} 3", first)
    assert "--round" in run.error(f"{check} 1 -k 2", first)


def test_errors_are_carried_through_rounds(run):
    check = "check racing.yaml - --policy slow --round"
    stuck = "Round 1\ncool 2 (slow)\nwarm 2 (slow)\nRound 2\ncool 2 (fast)\nwarm 2 (slow)"
    assert causes(run.json(f"{check} 2", stuck, status=1)) == ["not_best_action", "carried_error"]
    # From U(cool) = 9 and U(warm) = 2, slow gives 5.5 and fast 4.75.
    found = run.json(f"{check} 1", "cool 9 (slow)\nwarm 2 (slow)", status=1)
    assert causes(found) == ["carried_error"]


def test_the_next_round_follows_the_students_choice_among_ties(run):
    # Under `wait` all is worth 0, so left and right tie in a. Only right reaches b, where go pays.
    Path("p.yaml").write_text(
        "gamma: 0.5\nterminals: [end]\ntransitions:\n  - [a, wait, a, 1, 0]\n"
        "  - [a, left, end, 1, 1]\n  - [a, right, b, 1, 1]\n"
        "  - [b, wait, b, 1, 0]\n  - [b, go, end, 1, 8]\n"
    )
    for action, value in (("left", 1), ("right", 5)):
        text = f"Round 1\na 0 ({action})\nb 0 (go)\nRound 2\na {value} (right)\nb 8 (go)"
        assert run.json("check p.yaml - --policy wait --round 2", text)["correct"]


def test_an_error_is_carried_from_the_table_just_before(run):
    # From 2.449 and 1, which were typed as 2.4 and 1: 2 + 3.449/4 and 1 + 3.449/4.
    text = "V1 = [2.4, 1]\nV2 = [2.862, 1.862]"
    assert causes(run.json("check racing.yaml -", text, status=1)) == ["carried_error"]
    assert not causes(run.json("check racing.yaml -", text.replace("V2", "V3"), status=1))


def test_a_class_is_scored_out_of_one_total(run):
    bumped = U_1.replace("0.792", "0.796")
    follows = U_2.replace("0.5856", "0.5888").replace("0.8672", "0.8676").replace("36", "68")
    write(a=U_2, b=U_1, c="1 2 3\n4 5 6\n", d="3,3 0.87", e=bumped + follows)
    line = f"check {GRID} a b c d e -k 2"
    rows = csv.DictReader(run(f"{line} --format csv", status=2).stdout.splitlines())
    columns = ("correct", "right", "checked", "cause", "carried", "missing")
    assert [" ".join(row[name] for name in columns) for row in rows] == [
        "true 9 9  0 0",
        "false 0 9 wrong_k 0 0",
        "false 0 9 unreadable 0 9",
        "false 1 9 missing 0 8",
        "false 6 9 bump_dropped 2 0",
    ]
    assert "bump_dropped, carried_error" in run(line, status=2).stdout
    assert [each["total"] for each in run.json(line, status=2)["files"]] == [9] * 5


def test_actions_alone_earn_nothing_where_the_class_gives_values(run):
    write(a="2.75 1.75", b="2.75 1.75", c="cool fast\nwarm slow", d="cool fast\nwarm slow")
    files = run.json("check racing.yaml a b c -k 2", status=1)["files"]
    assert [each["right"] for each in files] == [2, 2, 0]
    assert run.json("check racing.yaml a c d -k 2")["correct"]


def test_files_that_answer_other_questions_are_pointed_out(run):
    write(a="V1 = [2, 1]", b="V2 = [2.75, 1.75]")
    assert "U_1, U_2" in run.json("check racing.yaml a b")["notes"][0]


@pytest.mark.parametrize(
    "roster",
    [
        "file,name,gamma\na,Ann,0.9\nb,Bo,\nc,Cy,0.1\n",
        "Class of spring\n\nName;File;Gamma;\nAnn;a;0,9;\nBo;b;;\n;;;\nCy;c;0,1;\n",
    ],
)
def test_a_roster_gives_each_student_their_own_problem(run, roster):
    # U_2 is 2 + 1.5 gamma when cool, and 1 + 1.5 gamma when warm.
    Path("class").mkdir()
    usual = "cool 2.75\nwarm 1.75"
    write(**{"class/a": "cool 3.35\nwarm 2.35", "class/b": usual, "class/c": usual})
    Path("class/list.csv").write_text(roster)
    files = run.json("check racing.yaml --roster class/list.csv -k 2", status=1)["files"]
    assert [(each["file"], each["correct"]) for each in files] == [
        ("a", True),
        ("b", True),
        ("c", False),
    ]
    assert files[2]["wrong"]["cool"]["expected"] == pytest.approx(2.15)
    assert "Ann" in run("check racing.yaml --roster class/list.csv -k 2", status=1).stdout


@pytest.mark.parametrize(
    ("roster", "said"),
    [
        ("name,gamma\nAnn,0.9", "needs a column `file`"),
        ("file,gama\na,0.9", "did you mean 'gamma'"),
        ("file,gamma\na,0,9", ":2:1: error: this row has 3 cells"),
        ("file,gamma\na,7", ":2:3:"),
        ("file,gamma\na,0.9\na,0.8", "listed twice"),
        ("file,gamma\n,0.9", "names no file"),
        ("file,gamma\n", "no student"),
    ],
)
def test_a_bad_roster_is_refused(run, roster, said):
    write(a="cool 2.75", roster=roster)
    assert said in run.error("check racing.yaml --roster roster -k 2")


def test_answers_in_windows_1252_get_a_note(run, tmp_path):
    answers = tmp_path / "answers.txt"
    answers.write_bytes("Übung 3\nU_2(3,3) = 0.87\n".encode("cp1252"))
    printed = run(f"check problems/grid4x3.yaml -k 2 --states 3,3 {answers.name}").stdout
    assert "Windows-1252" in printed
