import json
import random
from pathlib import Path

import pytest

GRID = "problems/grid4x3.yaml"
STEPS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
CAUSES = [
    "in_place",
    "synchronous",
    "wrong_k",
    "no_discount",
    "discounted_reward",
    "reward_convention",
]
CAUSES += ["step_reward_at_terminal", "no_slip", "bump_dropped", "not_best_action"]
U_1 = "-0.04 -0.04 0.792 0\n-0.04 # -0.04 0\n-0.04 -0.04 -0.04 -0.04\n"
U_2 = "-0.08 0.5856 0.8672 0\n-0.08 # 0.4936 0\n-0.08 -0.08 -0.08 -0.08\n"


class Student:
    """Value iteration on a random grid, written out cell by cell, with room for one mistake."""

    def __init__(self, rng):
        self.rows, self.columns = rng.randint(2, 4), rng.randint(3, 5)
        self.cells = [(r, c) for r in range(self.rows) for c in range(self.columns)]
        goal, pit, self.wall = rng.sample(self.cells, 3)
        self.prizes = {goal: rng.choice([1, 5]), pit: -1}
        self.gamma, self.step, self.slip = (
            rng.choice([0.8, 0.9]),
            rng.choice([-0.04, -0.3]),
            rng.choice([0.2, 0.4]),
        )

    def drawn(self, text):
        lines = (
            " ".join("#" if (r, c) == self.wall else text((r, c)) for c in range(self.columns))
            for r in range(self.rows)
        )
        return "\n".join(lines) + "\n"

    def problem(self):
        grid = {"map": self.drawn(lambda cell: str(self.prizes.get(cell, "."))).splitlines()}
        return json.dumps(
            {"gamma": self.gamma, "grid": grid | {"slip": self.slip, "step_reward": self.step}}
        )

    def q(self, cell, move, values, mistake):
        down, right = move
        slip, total = 0 if mistake == "no_slip" else self.slip, 0
        for (dr, dc), chance in [
            (move, 1 - slip),
            ((right, down), slip / 2),
            ((-right, -down), slip / 2),
        ]:
            there = (cell[0] + dr, cell[1] + dc)
            if there not in values:
                there, chance = cell, 0 if mistake == "bump_dropped" else chance
            reward = (
                self.step if mistake == "reward_convention" else self.prizes.get(there, self.step)
            )
            reward += self.step * (mistake == "step_reward_at_terminal" and there in self.prizes)
            reward *= self.gamma if mistake == "discounted_reward" else 1
            total += chance * (
                reward + (1 if mistake == "no_discount" else self.gamma) * values[there]
            )
        return total

    def table(self, k, mistake):
        values, k = (
            {cell: 0 for cell in self.cells if cell != self.wall},
            k + (mistake == "wrong_k"),
        )
        for sweep in range(k):
            seen = values if mistake == "in_place" else dict(values)
            for cell in values:
                if cell in self.prizes:
                    values[cell] = self.prizes[cell] * (mistake == "reward_convention")
                else:
                    ranked = sorted(self.q(cell, move, seen, mistake) for move in STEPS.values())
                    values[cell] = ranked[
                        -2 if mistake == "not_best_action" and sweep == k - 1 else -1
                    ]
        return self.drawn(lambda cell: f"{values[cell]:.4f}")


@pytest.mark.parametrize("cause", CAUSES)
def test_a_planted_mistake_is_named(run, cause):
    rng, named = random.Random(cause), 0
    for _ in range(12):
        student, k = Student(rng), rng.randint(2, 4)
        Path("p.json").write_text(student.problem())
        option, right = (" --in-place", "in_place") if cause == "synchronous" else ("", None)
        assert run.json(f"check p.json - -k {k}{option}", student.table(k, right))["correct"]
        if student.table(k, cause) != student.table(k, right):
            result = run.json(f"check p.json - -k {k}{option}", student.table(k, cause), status=1)
            assert result["diagnosis"][0]["cause"] == cause
            named += 1
    assert named >= 8


def test_no_diagnosis_is_invented(run):
    rng = random.Random(0)
    for _ in range(20):
        wrong = U_2.replace("0.5856", f"{rng.random():.4f}").replace(
            "0.4936", f"{rng.random():.4f}"
        )
        assert run.json(f"check {GRID} - -k 2", wrong, status=1)["diagnosis"] == []
    assert "None of the common mistakes" in run(f"check {GRID} - -k 2", wrong, status=1).stdout


def test_a_carried_error_is_told_from_a_new_one(run):
    # U_1(3,3) drops the bump. U_2 follows from it, but for a new slip at (1,1).
    first = U_1.replace("0.792", "0.796")
    second = U_2.replace("0.5856", "0.5888").replace("0.8672", "0.8676").replace("0.4936", "0.4968")
    for text in (f"U_1\n{first}\nU_2:\n{second}", f"{first}\n{second}"):
        found = run.json(f"check {GRID} -", text, status=1)["diagnosis"]
        assert [(each["k"], each["cause"]) for each in found] == [
            (1, "bump_dropped"),
            (2, "carried_error"),
        ]
    slipped = (
        f"Ann Lee\nk = 1\n{first}k = "
        f"2\n{second.replace('-0.08 -0.08 -0.08 -0.08', '-0.008 -0.08 -0.08 -0.08')}"
    )
    found = run.json(f"check {GRID} -", slipped, status=1)["tables"][1]["diagnosis"]
    assert {each["cause"]: each["states"] for each in found}["carried_error"] == [
        "(2,3)",
        "(3,3)",
        "(3,2)",
    ]


@pytest.mark.parametrize(
    "text",
    [
        U_2,
        U_2.replace(".", ",").replace(" ", ";").replace("#", ""),
        U_2.replace(" ", ",").replace("#", "wall"),
        "Exercise one\n\n" + U_2.replace("-", "−").replace(" 0\n", " +1\n", 1),
        "| -0.08 | 0.59 | 0.86 | T |\n|---|---|---|---|\n| ? | # | 617/1250 | T |\n| ? | "
        "? | ? | ? |\n",
        "3 -0.08 0.5856 0.8672 0\n2 -0.08 # 0.4936 0\n1 -0.08 -0.08 -0.08 -0.08\n  1 2 3 4\n",
        'state,value\n"(3,3)",0.8672\n',
        "Note;Value;State;\nsure;0,8672;(3,3);\n",
        "Ann Lee, homework 3\n" + U_2,
        "[[-0.08 0.5856 0.8672 0. ]\n [-0.08 0. 0.4936 0. ]\n [-0.08 -0.08 -0.08 -0.08]]",
        "[[-0.08, 0.5856, 0.8672, 0],\n [-0.08, None, 0.4936, 0],\n [-0.08, -0.08, -0.08, -0.08]]",
        "| | 1 | 2 | 3 | 4 |\n"
        + "".join(
            f"| **{3 - i}** | {' | '.join(row.split())} |\n"
            for i, row in enumerate(U_2.splitlines())
        ),
        "state,U_1,U_2\n(3,3),0.792,0.8672\n",
        "3,3 0,87\nU(2,3) = 0.5856\n(3, 2): 49%\n",
    ],
)
def test_ways_to_type_answers(run, text):
    assert run.json(f"check {GRID} - -k 2", text)["checked"] >= 1


@pytest.mark.parametrize("first", ["high n/a", "High 99", "hihg: 3", "hihg wait"])
def test_an_unreadable_first_answer_is_not_taken_for_a_title(run, first):
    assert ":1:1:" in run.error("check problems/recycling-robot.yaml -", f"{first}\nlow 1\n")


def test_a_bad_line_of_a_list_is_blamed(run):
    assert ":3:1: error: '5,3' is not a cell" in run.error(
        f"check {GRID} - -k 1", "3,3 0.792\n1,1 -0.04\n5,3 0.5\n"
    )


def test_actions_are_marked_beside_values(run):
    sheet = "state,value,action\n50,0.4,50\n25,0.16,24\n"
    assert run.json("check problems/gambler.yaml -", sheet, status=1)["wrong"] == {
        "25": {"given": "24", "expected": "25"}
    }
    both = run.json(f"check {GRID} - -k 2", U_2 + "\n^ > > T\n^ # ^ T\n^ ^ ^ v\n")
    assert (both["checked"], [table["k"] for table in both["tables"]]) == (20, [2, 2])


def test_a_forgotten_k_and_labelled_terminals(run):
    assert "-k 2" in run.json(f"check {GRID} -", U_2, status=1)["diagnosis"][0]["message"]
    labelled = U_1.replace(" 0\n", " +1\n", 1).replace(" 0\n", " -1\n")
    found = run.json(f"check {GRID} - -k 1 --set reward_on=leaving", labelled, status=1)
    assert found["diagnosis"][0]["cause"] == "reward_convention"


def test_our_own_table_is_an_answer(run):
    board = run(f"vi {GRID} -k 2 --show none").stdout.splitlines()[3:9]
    assert run.json(f"check {GRID} - -k 2", "\n".join(line[:37] for line in board))["checked"] == 9


@pytest.mark.parametrize(
    ("typed", "status"),
    [
        ("-1.7", 0),
        ("-1.8", 0),
        ("-1.75", 0),
        ("-7/4", 0),
        ("-1.6", 1),
        ("-1.76", 1),
        ("-2", 1),
        ("-1", 1),
    ],
)
def test_rounded_or_cut(run, typed, status):
    result = run.json(
        f"check problems/corners.yaml --policy uniform -k 2 --value 1={typed}", status=status
    )
    assert result["correct"] == (status == 0)


def test_arrows_accept_any_tied_action(run):
    assert run.json("check problems/corners.yaml -", "T < < v\n^ ^ v v\n^ > >v v\n> > > T\n")[
        "correct"
    ]
    result = run.json(f"check {GRID} -", "> > > T\n^ # ^ T\n^ < ^ <\n", status=1)
    assert result["wrong"] == {"(3,1)": {"given": "up", "expected": "left"}}


def test_a_class_gets_a_row_each(run):
    for name, text in {"a.txt": U_2, "b.txt": U_1, "c.txt": "1 2 3\n4 5 6\n"}.items():
        Path(name).write_text(text)
    lines = run(f"check {GRID} a.txt b.txt c.txt -k 2 --format csv", status=2).stdout.splitlines()
    expected = ["a.txt,true,11,11,", "b.txt,false,2,11,wrong_k", "c.txt,false,0,0,unreadable"]
    assert [",".join(line.split(",")[:5]) for line in lines[1:]] == expected
