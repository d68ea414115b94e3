"""Feed damaged input to the readers. Anything but a clear error, or a slow run, is a finding.

The tests run a short seeded round. For a long one:  python tests/fuzzing.py SECONDS [TARGET...]
"""

import random
import re
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import suppress
from datetime import date
from fractions import Fraction
from pathlib import Path
from unittest import mock

import numpy as np
import yaml
from workbooks import sheet_xml, workbook_with

from mdpsolve import MdpError, evaluate, limits, load
from mdpsolve.analysis.learning.given import by_their_own_names, in_problem
from mdpsolve.analysis.marking.marker import check
from mdpsolve.analysis.outcomes import list_outcomes, outcome_source
from mdpsolve.readers import table
from mdpsolve.readers.examples import example_text, examples
from mdpsolve.readers.expressions.context import Context, number
from mdpsolve.readers.files import yaml_problem
from mdpsolve.readers.formats import cassandra, num_states, transition_sheet
from mdpsolve.readers.formats.lookup import Lookup
from mdpsolve.readers.sheets.delimited import TextSheet
from mdpsolve.readers.sheets.workbook import first_sheet
from mdpsolve.readers.student import policies
from mdpsolve.readers.student.policy_tables import stages_in
from mdpsolve.readers.student.roster import read_roster
from mdpsolve.readers.syntax import text, yaml_tree
from mdpsolve.readers.syntax.nodes import Text
from mdpsolve.solvers.solve import solve

PROBLEMS = Path(__file__).resolve().parents[1] / "problems"
SLOW_SECONDS = 5
WORLD, ROBOT = load(PROBLEMS / "grid4x3.yaml"), load(PROBLEMS / "recycling-robot.yaml")
WORDS = """
0 1 -1 2 7 0.5 0,5 1,000 1e99 1e-99 1e999 99999999999 1/0 0/0 1/3 80% −0,04 .inf nan
[ ] { } ( ) , : ; | > # & * ! ' " - + ** // % .. = == < ? @ \\ ~ . S T é ↑ ² ٣ <<
&a *a r p stock if else not and or min( max( abs( poisson( binomial( uniform( geometric(
log( exp( sqrt( round( in choice( rounded( normal( gamma( weight over well t.x t[ pay[
uniform identity reset T: O: R: start: default optimal up stay true (1,1) U_1 [] {}
"""
SPACING = ["\n", "\n  ", "\n- ", "\t", " ", ": ", "\r", "\0", "\x1b", "\xa0", "\u2028", "---\n", ""]
PIECES = WORDS.split() + SPACING
EXTRA_PROBLEMS = [
    "gamma: 1\nparameters: {r: -1, p: 1 + r/5}\ngrid:\n  columns: 3\n  rows: 2\n  walls: [[2, 2]]\n"
    "  terminals: [{at: (3,2), reward: 1}]\n  step_reward: r\n  slip: {forward: p, stay: 1 - p}\n"
    "  reward_on: leaving\n  actions: [up, right, stay, up-left]\n  wind: [0, 1, -1]\n"
    "initial_values: {(3,2): 1}\nstart: uniform\nhorizon: 3\nobservations: {default: {a: "
    "1/3, b: 2/3}}\n"
    "policies:\n  a: {(1,1): up, default: {up: 0.5, right: 0.5}}\n  b: |\n    > # T\n    ^ > ^\n",
    "gamma: 1\nobjective: min\nstates: [A, B, C]\nactions: [go, rest]\nterminals: [C]\n"
    "transitions:\n  A: {go: {B: 0.8, C: 0.2}}\n  B: {rest: B, go: A}\n"
    "rewards:\n  A: {go: {B: 10, C: -1}}\n  B: 0\nstart: A=0.5,B=0.5\npolicies: {p: go, q: p}\n",
    "gamma: 1\nrules:\n  state: {a: 0..3, b: -1..1}\n  action: {x: [1, 2], y: 0..x}\n  "
    "terminal: a == 3\n"
    "  steps:\n    - draw:\n        d: binomial(a + x, 0.5)\n        e: uniform(0, d)\n"
    "        g: geometric(0.9)\n      set:\n        a: min(a + e // 2, 3)\n      "
    "reward: -g**2 % 3\n",
]
RULES = [
    """gamma: 1
horizon: 2
tables:
  t: |
    k,x,y
    0,0.5,0.5
    1,1,0
parameters: {pay: [1, 2.5], luck: {well: {well: 0.9, ill: 0.1}, ill: {ill: 1}}, n: 2}
start: {h: well, z: 0.5, k: 0}
initial_values: 3*z + half
policies:
  p: {a: 0, m: up if h == ill else down}
rules:
  reachable: true
  state: {h: [well, ill], z: {from: 0, to: 1, points: 3}, k: 0..n - 1}
  action: {a: 0..k, m: [up, down]}
  let: {half: k/2, c: z + a + 1}
  allowed: c > 0 and a in [0, 1]
  steps:
    - when: m == up
      draw:
        g: choice(luck[h])
        w: {over: pay, weight: w + c}
      let:
        u: log(c) + pay[k]*t.x[k]
      set: {h: g}
      measures: {v: u*w}
      end: g == ill and z == 1
    - draw:
        j: choice(t[k])
      set:
        z: min(z + 0.5, 1)
        k: j == y
      reward: round(u) if m == up else sqrt(c)
""",
    """gamma: 1
rules:
  state: {s: 0..3, f: [0.1, 2]}
  terminal: s == 3
  steps:
    - draw:
        a: rounded(normal(s, 0.5))
        b: beta_binomial(2, f, 1)
      let: {a2: a + b}
      end: a > 4
    - draw:
        c: rounded(gamma(f, 0.1))
      set:
        s: min(max(a2 + c, 0), 3)
    - draw:
        d: negative_binomial(f, 0.9)
      reward: exp(-d) + floor(f)
""",
]
MATRICES = [
    "gamma: 0.9\nstates: [a, b]\nmatrices:\n  go: [[0.5, 0.5], [0, 1]]\n  stay: |\n    1 0\n"
    "    1/3 2/3\nrewards: {go: [1, 2], stay: [0, 1]}\n",
    "gamma: 1\nterminals: {c: 2}\nchain:\n  a: {a: 0.5, b: 0.5}\n  b: c\nrewards: {a: -1}\n",
    "gamma: 0.5\nchain: [[0.9, 0.1], [0.5, 0.5]]\nrewards: [1, 0]\nstart: uniform\n",
    "gamma: 0.5\nchain:\n  - [a, b, 1, 2]\n  - [b, a, 0.5, 0]\n  - [b, b, 0.5, 1]\n",
]
SHOP = load(
    yaml.safe_load(
        "gamma: 0.9\nrules:\n  state: {x: 0..3, m: [low, high]}\n  action: {buy: 0..3 - x}\n"
        "  steps: [{set: {x: 'max(x + buy - 1, 0)'}, reward: x - buy}]"
    )
)


def sheet_of(data):
    return TextSheet(text.decoded("fuzz.csv", data))


def read_transitions(sheet):
    table.build(transition_sheet.read(sheet), {}, Context())


def read_course_file(data):
    fields, rows = num_states.read(text.decoded("fuzz.txt", data))
    table.build(rows, fields, Context(len(data) % 4 == 0))


def read_workbook(data):
    """The data is the XML of its sheet."""
    packed = workbook_with(data)
    readers = (read_transitions, lambda sheet: by_their_own_names(sheet, Fraction(1), False))
    for read in (*readers, lambda sheet: Lookup("t", sheet).part(None), lambda s: s.as_text()):
        with suppress(MdpError):
            read(first_sheet("fuzz.xlsx", packed))


def read_problem(data):
    origin = text.decoded("fuzz.yaml", data)
    if "gymnasium" not in origin.text.lower():
        model = yaml_problem(origin, fully_observed=True).compile({}, exact=False)
        if model.transition_count < 200 and (model.horizon or 0) < 100:
            solve(model)


def read_rules(data):
    model = yaml_problem(text.decoded("fuzz.yaml", data)).compile({}, exact=len(data) % 4 == 0)
    pairs = np.arange(min(model.pair_count, 9))
    list_outcomes(model, pairs)
    outcome_source(model).sampled(pairs, np.random.default_rng(0))


def read_sheet(data):
    origin, context = text.decoded("fuzz.csv", data), Context()
    context.sheets["t"] = Lookup("t", TextSheet(origin))
    for expression in ("t.x[1]", "t[2][y]"):
        context.number(Text(expression, origin))


def read_policy(data):
    model = ROBOT if b"high" in data else WORLD
    policies.read(yaml_tree.parse(text.decoded("policy", data)), model, Context(), "policy")


def read_answers(data):
    check(ROBOT if b"high" in data else WORLD, [text.decoded("answers", data).text], k=2)


def read_dict(data):
    try:
        problem = yaml.safe_load(data)
    except (yaml.YAMLError, ValueError):
        return
    if isinstance(problem, dict):
        load(problem)


def read_formula(data):
    node = yaml_tree.parse(text.decoded("policy", data))
    evaluate(SHOP, policies.read(node, SHOP, Context(), "policy"))


def read_policy_table(data):
    for stage in stages_in(sheet_of(data), ROBOT):
        policies.read(stage, ROBOT, Context(), "policy")


def read_class(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "roster.csv")
        path.write_bytes(data)
        for student in read_roster(str(path), [WORLD.problem])[0]:
            WORLD.problem.compile(student.settings, exact=False)


def read_episodes(data):
    origin = sheet_of(data)
    if b"high" in data:
        in_problem(origin, ROBOT)
    else:
        by_their_own_names(origin, Fraction(1), exact=len(data) % 4 == 0)


TARGETS = {
    "matrices": (read_problem, MATRICES),
    "dict": (read_dict, MATRICES + EXTRA_PROBLEMS[1:] + RULES),
    "formula": (read_formula, ["max(2 - x, 0)", "buy: 1 if m == low and x < 3 else 0"]),
    "policy table": (read_policy_table, ["state,value,action\nhigh,1.5,search\nlow,2,wait\n"]),
    "roster": (
        read_class,
        ['file,name,step_reward\na.txt,Ann,"-0,04"\n', "Class;;\nFile;gamma;slip\nb;0,9;0,1\n"],
    ),
    "episodes": (
        read_episodes,
        [
            "Episode 1: A, go, 1, B, go, -0.5, C\nEpisode 2: B go 2 C\n",
            "A 0 B 0\nB 1\n",
            "episode;state;action;reward;next_state\n1;A;go;0,5;B\n1;B;go;1;C\n2;B;go;0;C\n",
            "high search 2 low recharge 0 high\n",
        ],
    ),
    "problem": (
        read_problem,
        [
            example_text(name).replace("..20", "..3").replace(": 20", ": 3").replace(": 100", ": 9")
            for name in examples()
        ]
        + EXTRA_PROBLEMS,
    ),
    "rules": (read_rules, RULES),
    "sheet": (read_sheet, ['k,x,y\n1,"0,5",2\n2,,1/3\n', "Title;;\n\nK;X;y\n1;1,250;3\n2;0,5;4\n"]),
    "expression": (
        lambda data: number(data.decode(errors="replace"), {"p": number("0.8"), "r": number("-2")}),
        [
            "(1 - p)/2",
            "-r**2 // 3 % 2",
            "min(p, 1, abs(r)) if 0 < p <= 1 and not r else 80%",
            "1,5e-3",
        ],
    ),
    "cassandra": (
        lambda data: cassandra.read(text.decoded("fuzz.pomdp", data), Context(len(data) % 4 == 0)),
        [
            "discount: 0.9 values: cost states: a b actions: x y observations: 2\nstart "
            "include: a\n"
            "T: x identity T: y : a uniform T: y : b reset O: * uniform O: x : a 0.2 0.8 O: y "
            ": b : * 0.5\n"
            "R: * : * : * : * 1 R: x : a : b 1 2 R: y : b 1 2 3 4",
            "discount: 1 values: reward states: 2 actions: go start: 1 # note\n"
            "T: go 0.5 0.5 0 1 T: * : 0 : * 0.5 R: go 1 2 3 4 R: go : 0 5 6 R: go : 1 : 1 0",
        ],
    ),
    "csv": (
        lambda data: read_transitions(sheet_of(data)),
        [
            'state,action,next_state,probability,reward\nA,go,A,"0,5",1\nA,go,B,0.5,2\nB,go,B,1,0\n',
            "Title;;\n\nReward;P;Next "
            "state;Action;State;Note\n1;1/3;A;x;A;\n2,5;2/3;A;x;A;n\n;;;;;\n",
        ],
    ),
    "chain": (
        lambda data: read_transitions(sheet_of(data)),
        [
            ",b,a\na,0.1,0.9\nb,1/2,50%\n",
            "Sky;;\nfrom;1;2\n1;;1\n2;0,5;0,5\n",
            "from,to,p\na,b,1\nb,a,1\n",
        ],
    ),
    "course file": (
        read_course_file,
        [
            "numStates 3\nnumActions 2\nstart 0\nend 2\ntransition 0 0 1 -0.5 1\n"
            "transition 1 1 2 3 0.25\ntransition 1 1 0 0 0.75\nmdptype episodic\ndiscount  1.0\n"
        ],
    ),
    "workbook": (
        read_workbook,
        [
            sheet_xml(
                [
                    ["Shop"],
                    ["s", "a", "next", "p", "r"],
                    [1, "go", 1, 0.5, True],
                    [None, "go", 1, 0.5, 2],
                ],
                "A3:A4",
            ),
            sheet_xml([[None, "a", "b"], ["a", 0.5, 0.5], ["b", 1, date(2024, 1, 3)]]),
            sheet_xml([["A", "go", 1, "B"], ["B", "go", 2.5, "C"]]),
        ],
    ),
    "P[s][a]": (
        read_dict,
        [
            "0: {0: [[0.5, 0, 1, false], [0.5, 1, -1, true]], 1: [[1, 2, 0, true]]}\n"
            "1: [[[1, 0, 0, 0]]]"
        ],
    ),
    "policy": (
        read_policy,
        [
            "up=0,7,left=0,3",
            "|\n > > > T\n ^ # ^ T\n ^ < < <",
            "{high: search, default: {wait: 1}}",
            "(1,1): up\ndefault: left",
        ],
    ),
    "answers": (
        read_answers,
        [
            "U_1\n-0,04 -0,04 0,79 +1\n-0,04 # ? 0\n0 0 0 "
            "0\nU_2\n-0.08|0.58|0.86|0\n0|x|1/2|0\n1|1|1|1\n",
            "> > > T\n^ # ^ T\n^ < < <\n",
            "state,value,action,U_1\nhigh,17.5,wait,3\nlow,?,,1\n",
            "Homework 3\nhigh,17.5\nlow = recharge\n",
            "U_2(3,3) = 0.87\n1,1: -8%\n",
        ],
    ),
}


def damaged(rng, samples):
    tokens = re.findall(r"\w+(?:\.\d+)?|\s+|.", re.sub(r"(?m)^ *# .*\n", "", rng.choice(samples)))
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        at, span = rng.randrange(len(tokens) + 1), rng.choice([1, 1, 1, 2, 10])
        values = [i for i, token in enumerate(tokens) if token[:1].isalnum()] or [0]
        match rng.randrange(7):
            case 0:
                del tokens[at : at + span]
            case 1:
                tokens[at:at] = [rng.choice(PIECES)]
            case 2:
                tokens[at:at] = tokens[at : at + span] * rng.choice([1, 2, 60])
            case 3:
                tokens[at : at + span] = rng.choice(samples).splitlines(keepends=True)[
                    : rng.randrange(9)
                ][-1:]
            case 4:
                at = rng.choice(values)
                tokens[at : at + 1] = tokens[rng.choice(values) :][:1]
            case _:
                at = rng.choice(values)
                tokens[at : at + 1] = [rng.choice(PIECES[: rng.choice([18, None])])]
    return "".join(tokens).encode(rng.choice(["utf-8"] * 18 + ["utf-16", "cp1252"]), "replace")


def finding(target, data):
    # Lower limits keep legitimate large models from being taken for hangs.
    small = {
        "STATES": 20_000,
        "TRANSITIONS": 200_000,
        "RULE_OUTCOMES": 2_000_000,
        "CASSANDRA_ENTRIES": 200_000,
    }
    start = time.process_time()
    try:
        with mock.patch.multiple(limits, **small), warnings.catch_warnings(action="error"):
            TARGETS[target][0](data)
    except MdpError:
        pass
    except Exception:
        return traceback.format_exc(limit=-2)
    return "slow" if time.process_time() - start > SLOW_SECONDS else None


def main(seconds, *targets):
    rng, deadline, runs, seen = random.Random(), time.monotonic() + float(seconds), 0, set()
    while time.monotonic() < deadline:
        target = rng.choice(targets or list(TARGETS))
        data, runs = damaged(rng, TARGETS[target][1]), runs + 1
        if (found := finding(target, data)) and (key := found.rsplit("\n", 2)[0]) not in seen:
            seen.add(key)
            print(target, data[:1000], found, sep="\n", flush=True)
    print(f"{runs} runs, {len(seen)} findings")
    return bool(seen)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
