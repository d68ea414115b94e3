"""Whatever students write around their answers, right is never wrong, and wrong never right."""

import csv
import json
import random

import pytest
from test_answer_layouts import LAYOUTS, Work

import mdpsolve

TITLES = ["Homework 3", "Ann Lee, 20240117", "Esercizio 1", "Aufgabe 2.1", "Value iteration", ""]
HARMLESS = ["", "---", "# checked twice", "Grazie mille!", "Hope this helps", ";;;"]


def noise(work, rng):
    state, action = rng.choice(work.states), rng.choice(work.actions)
    number = f"{rng.uniform(-9, 9):.2f}"
    return rng.choice(
        [
            f"Correction, my final answer is {number}",
            f"Quindi in {state} conviene {action}.",
            f"I first had {number} for {state}, which was a slip",
            f"gamma = {number}",
            f"Page {rng.randint(1, 3)}",
            f"{state} is better than I thought",
            f"{state}: {number} or {number}5",
            f"see the table on page {rng.randint(1, 3)}",
            *HARMLESS,
        ]
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_free_text(layout, seeds):
    rng = random.Random(layout)
    for _ in seeds[::20]:
        work = Work(rng)
        work.write(LAYOUTS[layout])
        count = work.typed
        for spoilt in (None, None, rng.randrange(count), rng.randrange(count)):
            lines = work.write(LAYOUTS[layout], spoilt).split("\n")
            titles = rng.sample(TITLES, rng.randint(0, 2))
            quiet = mdpsolve.check(work.model, [*titles, *lines, rng.choice(HARMLESS)], k=2)
            assert quiet.status == ("right" if spoilt is None else "wrong"), [*titles, *lines]
            for _ in range(rng.randint(1, 3)):
                at = rng.randint(0, len(lines))
                if not "".join(lines[at : at + 1]).startswith("  ="):  # not within one sum
                    lines.insert(at, noise(work, rng))
            status = mdpsolve.check(work.model, [*titles, *lines], k=2).status
            assert status in ("review", "right" if spoilt is None else "wrong"), lines


@pytest.mark.parametrize("ending", ["txt", "csv", "tsv", "xlsx"])
def test_forms(tmp_path, ending, seeds):
    rng, path = random.Random(ending), tmp_path / f"form.{ending}"
    for _ in seeds[::6]:
        work = Work(rng)
        (tmp_path / "p.json").write_text(work.problem)
        questions = [{"k": 1}, {"k": 2, "ask": ["values", "actions", "q"]}]
        (tmp_path / "s.json").write_text(json.dumps({"problem": "p.json", "questions": questions}))
        sheet = mdpsolve.load_sheet(tmp_path / "s.json")
        blanks = list(csv.reader(mdpsolve.form(sheet, "csv").decode("utf-8-sig").splitlines()))[
            1:-1
        ]
        for fate in ("right", "wrong", "incomplete", "review"):
            at = rng.randrange(15)
            answers = work.write(every_answer, at if fate == "wrong" else None)
            answers = [rng.choice(["", "1 + 0.9*2 = ", "max(1, 2) = "]) + each for each in answers]
            if fate in ("incomplete", "review"):
                answers[at] = "" if fate == "incomplete" else f"{answers[at]} or maybe 7"
            rows = [[*blank[:2], answer] for blank, answer in zip(blanks, answers, strict=True)]
            rng.shuffle(rows)
            for _ in range(3):
                rows.insert(rng.randint(0, len(rows)), [noise(work, rng)])
            write_form(path, rows, rng)
            marks = sheet.mark(path)
            assert (marks.status, marks.points) == (fate, 15 - (fate != "right")), rows


def every_answer(work):
    return [
        *work.vs(1),
        *work.vs(2),
        *map(work.pi, work.states),
        *(q for state in work.states for q in work.qs(state)),
    ]


def write_form(path, rows, rng):
    if path.suffix == ".txt":
        lines = (f"[{row[0]}] {row[1]} = {row[2]}" if row[1:] else row[0] for row in rows)
        path.write_text("\r\n".join(lines), rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
        return
    rows = [["question", "blank", "answer"], *rows]
    if path.suffix == ".xlsx":
        book = pytest.importorskip("openpyxl").Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        separator = "\t" if path.suffix == ".tsv" else rng.choice(",;")
        csv.writer(file, delimiter=separator).writerows(rows)
