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
CAUSES += ["no_step_reward"]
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
            if mistake == "step_reward_at_terminal" and there in self.prizes:
                reward += self.step
            if mistake == "no_step_reward" and there not in self.prizes:
                reward = 0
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


def test_a_forgotten_k_and_labelled_terminals(run):
    assert "-k 2" in run.json(f"check {GRID} -", U_2, status=1)["diagnosis"][0]["message"]
    labelled = U_1.replace(" 0\n", " +1\n", 1).replace(" 0\n", " -1\n")
    found = run.json(f"check {GRID} - -k 1 --set reward_on=leaving", labelled, status=1)
    assert found["diagnosis"][0]["cause"] == "reward_convention"


def test_another_sweep_order_is_named(run):
    # From 0 with gamma 1/2, in the order c, b, a: c = 4, b = 0 + 4/2 and a = 0 + 2/2.
    Path("p.yaml").write_text(
        "gamma: 0.5\ntransitions:\n  - [a, go, b, 1, 0]\n  - [b, go, c, 1, 0]\n"
        "  - [c, go, c, 1, 4]\n"
    )
    answers = "a 1\nb 2\nc 4\n"
    assert run.json("check p.yaml - -k 1 --order reverse", answers)["correct"]
    found = run.json("check p.yaml - -k 1 --in-place", answers, status=1)["diagnosis"][0]
    assert (found["cause"], found["states"]) == ("sweep_order", ["a", "b"])
    assert "reverse" in found["message"]


def test_a_max_in_place_of_the_policy_is_named(run):
    found = run.json(f"check {GRID} - -k 2 --policy uniform", U_2, status=1)
    assert found["diagnosis"][0]["cause"] == "max_instead_of_policy"


@pytest.mark.parametrize("cause", ["in_place", "no_discount", "no_slip", "no_step_reward"])
def test_a_slip_of_the_pen_does_not_hide_the_mistake(run, cause):
    rng, named = random.Random(cause), 0
    for _ in range(8):
        student = Student(rng)
        Path("p.json").write_text(student.problem())
        cells, right = student.table(3, cause).split(" "), student.table(3, None).split(" ")
        differing = [i for i, cell in enumerate(cells) if cell != right[i] and "\n" not in cell]
        if len(differing) >= 3:
            cells[rng.choice(differing)] = "7.1234"
            found = run.json("check p.json - -k 3", " ".join(cells), status=1)["diagnosis"]
            assert found[0]["cause"] == cause and "slip" in found[0]["message"]
            named += 1
    assert named >= 3


def test_two_slips_are_too_many_to_name_a_mistake(run):
    no_step = "0 0.64 0.88 0\n0 # 0.54 0\n0 0 0 0\n"
    assert run.json(f"check {GRID} - -k 2", no_step, status=1)["diagnosis"]
    slipped = no_step.replace("0.64", "0.31").replace("0.54", "0.27")
    assert not run.json(f"check {GRID} - -k 2", slipped, status=1)["diagnosis"]


def test_one_rough_number_beside_a_slip_names_no_mistake(run):
    slip = "--value 2,3=0.31"
    assert not run.json(f"check {GRID} -k 2 --value 1,1=0 {slip}", status=1)["diagnosis"]
    found = run.json(f"check {GRID} -k 2 --value 3,3=0.8800 {slip}", status=1)
    assert found["diagnosis"][0]["cause"] == "no_step_reward"


def test_a_table_upside_down_is_named(run):
    rng = random.Random(3)
    for _ in range(10):
        student = Student(rng)
        Path("p.json").write_text(student.problem())
        flipped = "\n".join(reversed(student.table(3, None).splitlines()))
        found = run.json("check p.json - -k 3", flipped, status=1)["diagnosis"][0]
        assert found["cause"] == "flipped" and "upside down" in found["message"]
    arrows = run.json(f"check {GRID} -", "^ < < <\n^ # ^ T\n> > > T\n", status=1)
    assert arrows["diagnosis"][0]["cause"] == "flipped"


def test_a_forgotten_step_reward_outside_a_grid(run):
    Path("p.yaml").write_text(
        "gamma: 1\nterminals: [c]\ntransitions:\n  - [a, go, b, 1, -1]\n  - [b, go, c, 1, 10]\n"
    )
    found = run.json("check p.yaml -", "a 10\nb 10\n", status=1)
    assert found["wrong"] == {"a": {"given": 10, "expected": 9}}
    assert found["diagnosis"][0]["cause"] == "no_step_reward"
