"""Right answers pass in every layout, wrong ones in none, and nothing is skipped unseen."""

import json
import random
from pathlib import Path

import pytest
from conftest import ROOT, model_of

from mdpsolve import check, load

GRID = load(ROOT / "problems" / "grid4x3.yaml")
U_2 = "-0.08 0.5856 0.8672 0\n-0.08 # 0.4936 0\n-0.08 -0.08 -0.08 -0.08\n"
RACING = model_of(
    "gamma: 0.5\nterminals: [overheated]\ntransitions:\n"
    "  - [cool, slow, cool, 1, 1]\n  - [cool, fast, cool, 0.5, 2]\n"
    "  - [cool, fast, warm, 0.5, 2]\n  - [warm, slow, cool, 0.5, 1]\n"
    "  - [warm, slow, warm, 0.5, 1]\n  - [warm, fast, overheated, 1, -10]\n"
)
STATE_NAMES = [
    ["cool", "warm", "hot"],
    ["A", "B", "C"],
    ["s0", "s1", "s2"],
    ["1", "2", "3"],
    ["very low", "half-full", "été"],
    ["(1,1)", "(1,2)", "(2,1)"],
    ["U", "V", "Q"],
]
ACTION_NAMES = [["stay", "move"], ["exercise", "relax"], ["a1", "a2"], ["go on", "turn-back"]]


def marks(model, text, k=2):
    return check(model, text.split("\n"), k=k)


def tables(model, text, k=2):
    result = marks(model, text, k)
    assert not result.unread, text
    return result.questions[0].tables


def is_whole(result):
    return result.correct and not result.questions[0].open


class Work:
    """Two sweeps on a random problem, by the definition, with room for one wrong answer."""

    def __init__(self, rng):
        self.states, self.actions = rng.choice(STATE_NAMES), rng.choice(ACTION_NAMES)
        rows = [
            [state, action, after, chance, rng.randint(-999, 999) / 100]
            for state in self.states
            for action in self.actions
            for after, chance in zip(rng.sample(self.states, 2), (0.3, 0.7), strict=True)
        ]
        self.problem = json.dumps({"gamma": 0.9, "states": self.states, "transitions": rows})
        self.model = model_of(self.problem)
        self.tables = [dict.fromkeys(self.states, 0)]
        for _ in range(2):
            self.q = {(state, action): 0 for state, action, *_ in rows}
            for state, action, after, chance, reward in rows:
                self.q[state, action] += chance * (reward + 0.9 * self.tables[-1][after])
            self.tables.append({s: max(self.q[s, a] for a in self.actions) for s in self.states})
        self.best = {s: max(self.actions, key=lambda a: self.q[s, a]) for s in self.states}
        self.rng, self.point = rng, rng.choice(".,")
        self.typed, self.spoilt = 0, None

    def write(self, layout, spoilt=None):
        """The answer number `spoilt`, in the order of typing, is wrong."""
        self.typed, self.spoilt = 0, spoilt
        return layout(self)

    def is_spoilt(self):
        self.typed += 1
        return self.typed - 1 == self.spoilt

    def number(self, value, point=None):
        if self.is_spoilt():
            value += self.rng.choice([-1, 1]) * self.rng.choice([0.0003, 0.1, 1, 50])
        return f"{value:.4f}".replace(".", point or self.point)

    def v(self, state, k=2, point=None):
        return self.number(self.tables[k][state], point)

    def vs(self, k=2, point=None):
        return [self.v(state, k, point) for state in self.states]

    def qs(self, state, point=None):
        return [self.number(self.q[state, action], point) for action in self.actions]

    def pi(self, state):
        other = next(action for action in self.actions if action != self.best[state])
        return other if self.is_spoilt() else self.best[state]

    def each(self, line, between="\n"):
        return between.join(map(line, self.states))

    def pairs(self, line):
        return "\n".join(
            line(s, a, self.number(self.q[s, a])) for s in self.states for a in self.actions
        )

    def across(self, point=None):
        return [["", *self.states], ["V1", *self.vs(1, point)], ["V2", *self.vs(2, point)]]

    def down(self, point=None):
        rows = ([s, self.v(s, 1, point), self.v(s, 2, point), self.pi(s)] for s in self.states)
        return [["state", "U_1", "U_2", "action"], *rows]

    def q_table(self, point=None):
        return [["state", *self.actions], *([s, *self.qs(s, point)] for s in self.states)]


def joined(rows, separator, before="", after=""):
    return "\n".join(before + separator.join(row) + after for row in rows)


def as_csv(rows):
    return joined([[f'"{c}"' if "," in c else c for c in row] for row in rows], ",")


def as_markdown(rows):
    return joined([rows[0], ["---"] * len(rows[0]), *rows[1:]], " | ", "| ", " |")


def as_latex(rows):
    body = joined(rows, " & ", after=r" \\ \hline").replace("V1", "$V_1$").replace("V2", "$V_{2}$")
    return "\\begin{tabular}{|l|r|r|r|}\n\\hline\n" + body + "\n\\end{tabular}"


TABLES = {
    "spaces": lambda rows: joined(rows, "   "),
    "tabs": lambda rows: joined(rows, "\t"),
    "semicolons": lambda rows: "My sheet;;\n\n" + joined(rows, ";", after=";"),
    "csv": as_csv,
    "markdown": as_markdown,
    "latex": as_latex,
}
LAYOUTS = {
    "lines": lambda w: w.each(lambda s: f"{s} {w.v(s)}"),
    "colons": lambda w: "Sheet 4, exercise 2\nID: 20000000\n" + w.each(lambda s: f"{s}: {w.v(s)}"),
    "bullets": lambda w: w.each(lambda s: f"- **{s}**: {w.v(s)}"),
    "functions": lambda w: w.each(lambda s: f"V({s}) = {w.v(s)}"),
    "one line": lambda w: w.each(lambda s: f"{s}={w.v(s)}", ", "),
    "one line of functions": lambda w: w.each(lambda s: f"U_2({s}) = {w.v(s)}", "  "),
    "working": lambda w: w.each(lambda s: f"V_2({s}) = max(1, 2 + 0.9*3) = {w.v(s)}"),
    "long working": lambda w: w.each(lambda s: f"V({s}) = 1 + 0.9 * V1({s})\n  = {w.v(s)}"),
    "formulas": lambda w: w.each(lambda s: rf"$V_{{2}}(\text{{{s}}}) \approx {w.v(s)}$ \\"),
    "brackets": lambda w: w.each(lambda s: f"{s} {w.v(s)} ({w.pi(s)})"),
    "vector": lambda w: f"V2 = [{', '.join(w.vs())}]",
    "vectors": lambda w: f"V1 = ({'; '.join(w.vs(1))})\nV2 = ({'; '.join(w.vs())})",
    "dict": lambda w: "{" + w.each(lambda s: f"'{s}': {w.v(s, point='.')}", ", ") + "}",
    "headings": lambda w: "\n".join(
        f"## Iteration {k}\n" + w.each(lambda s, k=k: f"{s} = {w.v(s, k)}") for k in (1, 2)
    ),
    "policy": lambda w: "Policy:\n" + w.each(lambda s: f"{s} -> {w.pi(s)}"),
    "pi": lambda w: w.each(lambda s: f"π({s}) = {w.pi(s)}"),
    "q functions": lambda w: w.pairs(lambda s, a, q: f"Q({s}, {a}) = {q}"),
    "q lines": lambda w: w.pairs(lambda s, a, q: f"{s} {a} {q}"),
    "q column": lambda w: "state;action;Q\n" + w.pairs(lambda s, a, q: f"{s};{a};{q}"),
    **{
        f"{shape.__name__} by {name}": lambda w, shape=shape, table=table: table(shape(w))
        for shape in (Work.across, Work.down, Work.q_table)
        for name, table in TABLES.items()
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_right_answers_pass_and_each_wrong_one_is_found(layout):
    rng = random.Random(layout)
    for _ in range(10):
        work = Work(rng)
        text = work.write(LAYOUTS[layout])
        count, result = work.typed, marks(work.model, text)
        assert is_whole(result), text
        assert sum(len(sheet.answers) for sheet in result.questions[0].tables) == count, text
        for spoilt in rng.sample(range(count), 2):
            text = work.write(LAYOUTS[layout], spoilt)
            result = marks(work.model, text)
            assert sum(len(sheet.wrong) for sheet in result.questions[0].tables) == 1, text


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_damaged_file_with_a_wrong_answer_never_passes_in_full(layout):
    """A lost or stray character may make it unreadable or incomplete, but not right."""
    rng = random.Random(layout)
    work = Work(rng)
    work.write(LAYOUTS[layout])
    count = work.typed
    for _ in range(25):
        text = work.write(LAYOUTS[layout], rng.randrange(count))
        at = rng.choice(
            [i for i, each in enumerate(text) if not each.isdigit() and each not in ".,-"]
        )
        text = text[:at] + rng.choice(["", " ", "z", ";", "\n", "("]) + text[at + 1 :]
        result = marks(work.model, text)
        assert not is_whole(result) or result.notes, text


def labelled_rows(text):
    return [[str(3 - index), *row.split()] for index, row in enumerate(text.splitlines())]


GRID_LAYOUTS = [
    lambda text: text,
    lambda text: text.replace(".", ",").replace(" ", ";").replace("#", ""),
    lambda text: text.replace(" ", ",").replace("#", "muro"),
    lambda text: "Ann Lee, homework 3\n\n# My answer\n" + text.replace("-", "−"),
    lambda text: joined(labelled_rows(text), " ") + "\n  1 2 3 4",
    lambda text: joined(labelled_rows(text)[::-1], "\t"),
    lambda text: joined([row.split() for row in text.splitlines()], ";", ";", ";"),
    lambda text: as_markdown([["", "1", "2", "3", "4"], *labelled_rows(text)]),
    lambda text: as_latex(labelled_rows(text.replace("#", r"\#"))),
    lambda text: "V2 = [" + text.strip().replace("\n", "; ") + "]",
    lambda text: "array([[" + text.strip().replace("#", "0.").replace("\n", "]\n [") + "]])",
    lambda text: (
        "[[" + text.strip().replace(" ", ", ").replace("#", "None").replace("\n", "], [") + "]]"
    ),
]


@pytest.mark.parametrize("layout", GRID_LAYOUTS)
def test_tables_in_the_shape_of_the_grid(layout):
    (sheet,) = tables(GRID, layout(U_2))
    assert (len(sheet.answers), sheet.wrong) == (11, [])
    (sheet,) = tables(GRID, layout(U_2.replace("0.4936", "0.4963")))
    assert [GRID.states[each.state] for each in sheet.wrong] == ["(3,2)"]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("| -0.08 | 0.59 | 0.86 | T |\n|-|-|--|-|\n| ? | # | 617/1250 | T |\n| ? | ? | ? | ? |", 4),
        (U_2.replace(" 0\n", " 1\n", 1).replace(" 0\n", " -1\n"), 9),
        (U_2.replace("0.5856", "0.5856→"), 12),
        (U_2 + ">>>T\n^#^T\n^^^v", 20),
        ("R R R T\nU # U T\nU U U D", 9),
        ("Note;Value;State;\nsure;0,8672;(3,3);\n", 1),
        ("state,U_1,U_2\n(3,3),0.792,0.8672\n", 2),
        ("3,3 0,87\nU(2,3) = 0.5856\n(3, 2): 49%\n1,1,-0.08", 4),
        ("state,value,action\n3,3,0.87,right", 2),
        ("(3,3) → right\nQ((3,3),→) = 0.8672\nQ(3,3,up) = 0.69", 3),
    ],
)
def test_other_ways_to_answer_for_a_grid(text, count):
    result = marks(GRID, text)
    assert (
        result.correct and sum(len(sheet.answers) for sheet in result.questions[0].tables) == count
    )


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("COOL: 2.75\nWarm: 1.75", {2: 2}),
        ("a) cool = 11/4, warm = 1 + 0.5 * 1.5", {2: 2}),
        ("V(cool) = max(slow: 2, fast: 2.75) = 2.75 (fast)", {2: 2}),
        (r"$V_2(cool) = \frac{11}{4}$", {2: 1}),
        (r"V_2 = \begin{pmatrix} 2.75 \\ 1.75 \\ 0 \end{pmatrix}", {2: 3}),
        ("V2 = [2.75, 1.75]^T", {2: 2}),
        ("k,cool,warm\n0,0,0\n1,2,1\n2,2.75,1.75", {0: 2, 1: 2, 2: 2}),
        ("cool warm\n2 1\n2.75 1.75", {1: 2, 2: 2}),
        ("state 1 2\ncool 2 2.75\nwarm 1 1.75", {1: 2, 2: 2}),
        (",state,value\n0,cool,2.75\n1,warm,1.75", {2: 2}),
        ("| Q | cool | warm |\n| slow | 2 | 1.75 |\n| fast | 2.75 | -10 |", {2: 4}),
        ("State cool:\n slow: 2\n fast: 2.75", {2: 2}),
        ("Q_1(cool,slow) = 2", {2: 1}),
        ("Q_1(cool,slow) = 1\nQ_2(cool,slow) = 2", {1: 1, 2: 1}),
        ("Iterazione 1\ncool 2\nIterazione 2\ncool 2,75", {1: 1, 2: 1}),
        ("Aufgabe 1\ncool 2.75\nAufgabe 3\nwarm 1.75", {2: 2}),
        ("action,V2,state,V1\nfast,2.75,cool,2\nslow,1.75,warm,1", {1: 2, 2: 4}),
        ("V1(cool)=2 V1(warm)=1\nV2(cool)=max{2, 2.75}=2.75 V2(warm)=1.75", {1: 2, 2: 2}),
        ("Stato V1 V2 azione\ncool 2 2,75 fast", {1: 1, 2: 2}),
        ("cool 2,750\nwarm 1,750", {2: 2}),
        ("U_2\nAll computed carefully\ncool 2.75\n# uses U_1\nwarm 1.75", {2: 2}),
        ("V0(cool) = V0(warm) = 0\nV2(cool) = 2.75", {0: 1, 2: 1}),
    ],
)
def test_other_ways_to_answer(text, counts):
    result = marks(RACING, text)
    assert (
        result.correct
        and {sheet.number: len(sheet.answers) for sheet in result.questions[0].tables} == counts
    )


def test_whose_numbering_of_q_is_meant_without_k():
    assert marks(RACING, "Q_1(cool,slow) = 2", None).questions[0].tables[0].number == 2
    (sheet,) = tables(RACING, "Q_1(cool,fast) = 2\nV_1(cool) = 2", None)
    assert (sheet.number, sheet.wrong) == (1, [])


@pytest.mark.parametrize(
    ("model", "text", "unread"),
    [
        (RACING, "colo: 3\nwarm 1.75", [1]),
        (RACING, "The value of cool is 3.\nwarm 1.75", [1]),
        (RACING, "cool 2.75\nwarm 1.75\nhot 3", [3]),
        (RACING, "cool 2.75\nwarm 1.75\nSo go fast.", [3]),
        (RACING, "cool=2.75 wram=1.75 overheated=0", [1]),
        (RACING, "cool 2.75 (walk)", [1]),
        (RACING, "cool 2.75\ncool 3", [1, 2]),
        (RACING, "cool 2.75 or 3", [1]),
        (RACING, "V(cool) >= 2.75", [1]),
        (RACING, "V(cool) = 2 + 0.5 V(warm) = 2.75", [1]),
        (RACING, "cool 3\nwarm 2\ncool 2.75\nwarm 1.75", [1, 2]),
        (RACING, "cool: slow = 2, fast = 2.75 -> 2.75", [1]),
        (RACING, "V(cool) = 2 + 0.5 V(warm) + 0.25", [1]),
        (RACING, "V(cool) = 2 + 0.33*2.25", [1]),
        (RACING, "state,value,mine\ncool,2.75,3", [2]),
        (RACING, "state,points\ncool,3", [2]),
        (RACING, "state,V1\nvery hot car,2\nwarm,1", [2]),
        (RACING, "state,value\n,2.75\n,1.75", [2, 3]),
        (RACING, "state;V2;Aktion\ncool;2,75;schnell", [2]),
        (RACING, "cool NaN\nwarm 1.75", [1]),
        (RACING, " cool warm\nV1 2 1\nV2 2.75", [3]),
        (RACING, " cool warm\nV1 2 1\nW2 2.75 9", [3]),
        (RACING, "V2 = [1, 2, 3, 4]", [1]),
        (RACING, "Q(cool) = 2.75", [1]),
        (RACING, "V999999(cool) = 3.5", [1]),
        (GRID, "3,3 0.8672\n5,3 0.5", [2]),
        (GRID, "1 2 3\n4 5 6", [1, 2]),
        (GRID, U_2 + "1 2 3 5", [4]),
        (GRID, U_2.replace("0.5856", "0.58x"), [1]),
    ],
)
def test_what_is_outside_the_grammar_is_for_review_and_never_wrong(model, text, unread):
    result = marks(model, text)
    assert (result.status, list(result.unread)) == ("review", unread)
    assert not any(table.wrong for table in result.questions[0].tables)


def test_a_line_that_is_not_understood_costs_no_other_marks():
    result = marks(RACING, "cool 2.75\nDann nehme ich fast.\nwarm 1.75")
    assert (result.status, result.points, result.out_of) == ("review", 2, 2)


@pytest.mark.parametrize("text", ["Ann Lee", "", "V1 = [2, 1]", "cool n/a"])
def test_no_answer_to_the_question_is_incomplete(text):
    assert marks(RACING, text).status == "incomplete"


def test_either_reading_of_a_comma_may_be_right():
    model = model_of("gamma: 0\ntransitions: [[a, go, b, 1, 17056], [b, go, a, 1, 17.056]]")
    assert is_whole(marks(model, "a 17,056\nb 17,056"))
    assert is_whole(marks(model, "a 17,056.0\nb 17.06"))
    assert marks(model, "a 17,057\nb 17,058").points == 0


def test_what_is_passed_over_is_named():
    notes = marks(RACING, "Ann Lee\nstate,Wert,note\ncool,2.75,sure\n# took 5 minutes").notes
    assert notes == ["Not read as answers: line 1 ('Ann Lee'), line 4 ('# took 5 minutes')."]


@pytest.mark.parametrize("typed", ["-1", "2", "1.0000"])
def test_only_its_own_reward_labels_a_terminal(typed):
    assert not marks(GRID, U_2.replace(" 0\n", f" {typed}\n", 1)).correct


def test_a_value_with_its_action_is_not_taken_for_a_q():
    assert not marks(RACING, "cool slow 2\ncool fast 2.75\nV(warm) = -10 (fast)").correct


def test_actions_that_are_named_after_states():
    rows = "[[A, B, B, 1, 1], [A, A, A, 1, 0], [B, A, A, 1, 3], [B, B, B, 1, 0]]"
    model = model_of(f"gamma: 0\ntransitions: {rows}")
    texts = {"A B\nB A": 2, "Part A\nA 1 B\nB 3 A": 4, "A B\n1 3": 2, "Q A B\nA 0 1\nB 3 0": 4}
    for text, count in texts.items():
        (sheet,) = tables(model, text)
        assert (len(sheet.answers), sheet.wrong) == (count, []), text


@pytest.mark.parametrize(
    "text",
    ["1,0 0\n-0,5 1,0", "1,2 1\n1,1 -0.5\n2,1 1", "2 1 0\n1 -0.5 1\n  1 2", "1,T\n-0.5,1"],
)
def test_a_narrow_grid_is_told_from_a_list(text):
    model = model_of("gamma: 0.9\ngrid: {map: ['. +1', '. .'], step_reward: -0.5}")
    result = marks(model, text, 1)
    assert is_whole(result)


def test_letter_case_counts_where_it_tells_states_apart():
    model = model_of("gamma: 0\ntransitions: [[ab, go, Ab, 1, 1], [Ab, go, ab, 1, 2]]")
    assert marks(model, "ab 1\nAb 2").correct
    assert list(marks(model, "ab 1\nAB 2").unread) == [2]


def test_actions_that_are_named_by_numbers(run):
    gambler = "check problems/gambler.yaml -"
    assert run.json(gambler, "policy\n50 50\n25 25\n")["checked"] == 2
    assert run.json(gambler, "50 0.4 (50)\n25 0.16 25\n")["checked"] == 4
    assert "a value or an action" in run.json(gambler, "50 50\n25 25\n", status=2)["review"][0]
    found = run.json(gambler, "state,value,action\n50,0.4,50\n25,0.16,24\n", status=1)
    assert found["wrong"] == {"25": {"given": "24", "expected": "25"}}
    line = model_of("gamma: 0\ntransitions: [[1, -1, 2, 1, 0], [1, +1, 2, 1, 5], [2, -1, 1, 1, 7]]")
    assert marks(line, "policy\n1 +1\n2 -1").correct and marks(line, "1 +1\n2 -1").unread


@pytest.mark.parametrize("name", ["grid4x3", "recycling-robot", "inventory", "queue", "odd"])
def test_our_own_csv_is_right(run, name):
    names = ["=1+1", "-x", "a, b", 'say "hi"', "@home"]
    rows = [[state, "+go", names[0], 1, reward] for reward, state in enumerate(names)]
    Path("problems/odd.yaml").write_text(json.dumps({"gamma": 0.5, "transitions": rows}))
    run(f"vi problems/{name}.yaml --q -o key.csv")
    found = run.json(f"check problems/{name}.yaml key.csv")
    assert found["correct"] and found["right"] == found["total"]


def test_our_own_board_is_an_answer(run):
    lines = run("vi problems/grid4x3.yaml -k 2 --show none").stdout.splitlines()
    board = [line[: line.index("│", 4) + 1] for line in lines if "│" in line]
    assert run.json("check problems/grid4x3.yaml - -k 2", "\n".join(board))["checked"] == 9


@pytest.mark.parametrize("name", ["q", "u", "V", "k", "policy", "State"])
def test_our_own_csv_whatever_a_variable_is_called(run, name):
    rules = f"state: {{{name}: 0..3}}, action: {{n: 0..2}}, steps: [{{reward: n*{name} - n}}]"
    problem = f"gamma: 0.5\nrules: {{{rules}}}"
    run("solve - -o own.csv", problem)
    assert run.json("check - own.csv", problem)["correct"]
