"""A model with vectors is the model that one would spell out by hand."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from conftest import model_of
from pytest import approx

import mdpsolve


def paying(formula, more=""):
    return f"""
        gamma: 0
        parameters: {{n: 3, pay: [5, 7, 9], total: sum(pay), jump: {{0: 1, 2: 0}}}}
        rules:
          state:
            x: {{count: n, values: 0..2}}
          steps:
            - reward: {formula}
              {more}
        """


def then(*keys):
    return "\n              ".join(keys)


@pytest.mark.parametrize(
    ("formula", "in_python"),
    [
        ("sum(x)", sum),
        ("max(x) - min(x)", lambda x: max(x) - min(x)),
        ("sum(pay[j]*x[j] for j in 0..n - 1)/total", lambda x: Fraction(np.dot([5, 7, 9], x), 21)),
        ("x[x[0]] + x_1", lambda x: x[x[0]] + x[1]),
        ("x[n - 1]", lambda x: x[2]),
        ("any(x[j] for j in 1..2) + 2*all(x)", lambda x: any(x[1:]) + 2 * all(x)),
        ("sum(x[j + 1] if j < 2 else 9 for j in 0..2)", lambda x: x[1] + x[2] + 9),
        ("sum(j for j in 0..2 if x[j] > 0)", lambda x: sum(j for j in range(3) if x[j])),
        ("min(x[j] for j in 0..2 if j != 1)", lambda x: min(x[0], x[2])),
        ("max(x[j] for j in 1..1) + sum(1 for j in n..2)", lambda x: x[1]),
        (
            "sum(x[i] > x[j] for i in 0..2 for j in i + 1..2)",
            lambda x: (x[0] > x[1]) + (x[0] > x[2]) + (x[1] > x[2]),
        ),
        ("sum(x*x) + 10*sum(x == max(x))", lambda x: np.dot(x, x) + 10 * x.count(max(x))),
        ("sum(pay[x])", lambda x: sum(5 + 2 * each for each in x)),
        ("jump[x[0]] if x[0] in jump else 7", lambda x: [1, 7, 0][x[0]]),
    ],
)
def test_formulas(formula, in_python):
    model, expected = model_of(paying(formula)), list(map(in_python, product(range(3), repeat=3)))
    assert model.as_fractions().reward.tolist() == expected
    assert model.reward == approx(list(map(float, expected)))


@pytest.mark.parametrize(
    ("sets", "in_python"),
    [
        ('{"x[x[0]]": 2}', lambda x: [2 if j == x[0] else x[j] for j in range(3)]),
        ('{"x[0]": "x[1]", "x[1]": "x[0]"}', lambda x: [x[1], x[0], x[2]]),
        (
            '{"x[0]": 1, "x[x[2]]": 0}',
            lambda x: [0 if j == x[2] else [1, *x[1:]][j] for j in range(3)],
        ),
        ("{x: 1 if any(x == 1) else 0}", lambda x: [int(1 in x)] * 3),
        ("{x: 'max(x, min(2 - x))'}", lambda x: [max(each, 2 - max(x)) for each in x]),
        ("{x: 2 - x}", lambda x: [2 - each for each in x]),
    ],
)
def test_sets(sets, in_python):
    model = model_of(paying("0", f"set: {sets}"))
    expected = [np.dot(in_python(x), [9, 3, 1]) for x in product(range(3), repeat=3)]
    assert model.successor.tolist() == expected


def test_the_pumps_against_plain_numpy(run):
    model, values = mdpsolve.load("problems/pumps.yaml"), np.zeros((3,) * 5)
    pump = np.indices(values.shape)
    earned = np.tensordot(1 + np.arange(5) / 4, np.array([3, 2, 0])[pump], 1)
    for _ in range(700):
        for axis, p in enumerate([0.05, 0.08, 0.1, 0.15, 0.2]):
            wear = np.array([[1 - p, p, 0], [0, 1 - p, p], [0, 0, 1]])
            values = np.moveaxis(np.tensordot(wear, values, (1, axis)), 0, axis)
        later = earned + 0.97 * values
        values = np.max([later.take([0], j) - np.array([0, 4, 12])[pump[j]] for j in range(5)], 0)
    assert mdpsolve.solve(model).values == approx(values.ravel())
    assert "pump_0,pump_1" in run("solve problems/pumps.yaml --format csv").stdout
    start = {"pump": ["leaking", "sound", "sound", "sound", "broken"]}
    assert mdpsolve.analyse(model, start=start).value == approx(values[1, 0, 0, 0, 2])
    formula = "0 if pump[0] == broken else 1"
    assert model.action[mdpsolve.evaluate(model, formula).evaluated.pairs[[0, -1]]].tolist() == [
        1,
        0,
    ]


DICE = """
gamma: 1
parameters: {chances: [1/2, 1/3, 1/6]}
start: {throws: 2, dice: 0}
rules:
  reachable: true
  state:
    throws: 0..2
    dice: {count: 3, values: 0..3}
  action:
    kept: {count: 3, values: 0..dice}
  terminal: throws == 0
  steps:
    - draw:
        faces: multinomial(3 - sum(kept), chances)
      set: {dice: kept + faces, throws: throws - 1}
      reward: throws == 1 and kept[2] + faces[2] == 3
"""


def test_a_multinomial(run):
    # Each die has two tries at the last face.
    assert run.json("solve - --exact", DICE)["values"]["(2,0,0,0)"] == str(Fraction(11, 36) ** 3)
    model = model_of(DICE).as_fractions()
    for outcome in model.outcomes(model.first_pair[model.find_state("(2,0,0,0)")]):
        _, *counts = map(int, model.states[model.successor[outcome]].strip("()").split(","))
        ways = Fraction(6, math.prod(map(math.factorial, counts)))
        assert model.probability[outcome] == ways / math.prod(map(pow, (2, 3, 6), counts))


def test_a_multinomial_whose_last_chances_are_0():
    model = model_of(paying("f[0]", "draw: {f: 'multinomial(4, [1, 0, 0])'}"))
    assert model.reward == approx(4)


@pytest.mark.parametrize(
    ("formula", "more", "messages"),
    [
        ("x[j + 1]", "for: {j: 0..2}", [":8:", "no entry x[3]", "(for j = 2)", "from 0 to 2"]),
        ("1/(j - 1)", "for: {i: 0..0, j: 0..2}", ["division by zero", "(for i = 0, j = 1)"]),
        ("sum(x[j] for j in 0..3)", "", ["no entry x[3]"]),
        ("sum(1/(i - j) for i in 1..2 for j in 0..1)", "", ["by zero (for i = 1, j = 1), in"]),
        ("sum(pay[j + 1] for j in 0..2)", "", ["no entry pay[3] (for j = 2), in"]),
        ("0", "for: {j: 2..1}", ["2..1 of j is empty", "only upwards"]),
        ("sum(j for j in 2..1)", "", ["only upwards"]),
        ("0", then("for: {j: 1..3}", "when: x[j]", 'set: {"x[j]": 0}'), [":10:", "x[3]"]),
        (
            "0",
            then("draw: {f: 'multinomial(1, [1, 0, 0, 0])'}", "set: {x: f}"),
            ["4 entries, but 'x' has 3"],
        ),
        ("sum(x*f)", "draw: {f: 'multinomial(1, [1, 0])'}", ["2 entries, but 'x' has 3"]),
        ("1/f[1]", "draw: {f: 'multinomial(1, [1, 0])'}", ["after drawing f_0 = 1, f_1 = 0"]),
        ("1/(f + j)", then("for: {j: 0..0}", "draw: {f: bernoulli(0)}"), ["f = 0 (for j = 0)"]),
        ("0", 'let: {"y[0]": 1}', ["let: {old: x}"]),
        ("0", "let: {y: x}\n            - let: {y: y - sum(y)}", ["read each other"]),
        ("0", "let: {y: x}\n            - let: {y: 1}", ["already"]),
        ("0", "let: {y: 1}\n            - let: {y: x}", ["already"]),
        ("x[x[0] + 1]", "", ["no entry x[3]", "x_0 = 2"]),
        ("x[x[0]/2]", "", ["no entry x[0.5]"]),
        ("0", 'set: {"x[x[1] - 1]": 0}', ["no entry x[-1]"]),
        ("x + 1", "", ["'x' is a vector of 3 entries"]),
        ("x[0][1]", "", ["takes one index"]),
        ("sum(j for j in 0..x[0])", "", ["no variable changes"]),
        ("sum(j for j in pay)", "", ["needs a range"]),
        ("abs(j for j in 0..2)", "", ["only inside sum"]),
        ("min(j for j in n..2)", "", ["no terms"]),
        ("sum(1 for i in 0..999 for j in 0..999)", "", ["the limit is 20,000"]),
        ("j", "for: {j: 0..999}", ["the limit is 200"]),
        ("n", "for: {n: 0..2}", ["already a parameter"]),
        ("0", "let: {x: 1}", ["already a parameter or a variable"]),
        ("f[0]", "draw: {f: 'multinomial(2, [0.5, 0.2])'}", ["sum to 0.7"]),
        ("f[0]", "draw: {f: 'multinomial(2, jump)'}", ["must be a list"]),
    ],
)
def test_a_fault_names_the_users_own_line_and_index(run, formula, more, messages):
    refusal = run.error("solve -", paying(formula, more))
    assert all(message in refusal for message in messages), refusal


def test_as_many_steps_as_the_limit_allows(run):
    text = paying("x[0]", "for: {j: 1..100}\n              draw: {up: bernoulli(0.01)}")
    text += "      set: {x_0: 'max(x_0, up)', x_1: '3*(j == LAST)'}"
    assert model_of(text.replace("LAST", "0")).reward[0] == approx(100 - (1 - 0.99**100) / 0.01)
    assert "(for j = 100)" in run.error("solve -", text.replace("LAST", "100"))


@pytest.mark.parametrize(
    ("loops", "rounds", "is_noted"),
    [
        ("i: 0..2, j: i + 1..2", 3, False),
        ("i: 0..2, j: 0..i - 1", 3, False),
        ("j: n - 1..0", 0, True),
        ("i: 0..1, j: i..0", 1, True),
    ],
)
def test_a_range_that_never_rises_is_noted(loops, rounds, is_noted):
    model = model_of(paying("1", f"for: {{{loops}}}\n            - reward: 0"))
    assert model.reward == approx(rounds)
    assert any("only upwards" in note for note in model.notes) == is_noted


def test_an_entry_is_not_set_where_its_step_does_not_happen():
    model = model_of(paying("0", then("for: {j: 0..2}", "when: j < 2", 'set: {"x[j + 1]": 0}')))
    assert model.successor.tolist() == [9 * (state // 9) for state in range(27)]


@pytest.mark.parametrize(
    "keeping",
    ["let: {old: x}, steps: [", "let: {old: x + 0*a}, steps: [", "steps: [{let: {old: x}},"],
)
def test_a_let_keeps_a_whole_vector(keeping):
    model = model_of(
        "gamma: 0\nrules: {state: {x: {count: 3, values: 0..1}}, action: {a: 0..0}, "
        + keeping
        + """{for: {j: 0..2}, set: {"x[j]": "old[(j + 2) % 3]"}}]}"""
    )
    expected = [np.dot(np.roll(x, 1), [4, 2, 1]) for x in product(range(2), repeat=3)]
    assert model.successor.tolist() == expected


def test_a_draw_over_a_vector_is_a_vector_of_independent_draws():
    model = model_of(paying("s[0]*s[1] + s[2]", "draw: {s: 'binomial(x, 0.5)'}"))
    assert model.reward == approx([a * b / 4 + c / 2 for a, b, c in product(range(3), repeat=3)])


SELLING = """
gamma: 0
rules:
  state: {day: 0..1, x: {count: 2, values: 0..2}}
  action: {sell: {count: 2, values: 0..x}}
  steps:
    - reward: sell[0] + 10*sell[1]
policies: {all: {sell: x}}
"""


@pytest.mark.parametrize(
    ("policy", "sold"),
    [
        ("all", (1, 1)),
        ("x", (1, 1)),
        ("{sell: 0}", (0, 0)),
        ("{sell: [0, x_1]}", (0, 1)),
        ("{sell_0: x_0, sell_1: 0}", (1, 0)),
        (lambda x: {"sell": x}, (1, 1)),
        (lambda x, day: {"sell": np.array(x) * [1, 0]}, (1, 0)),
        (lambda x: {"sell": 0}, (0, 0)),
    ],
)
def test_a_policy_names_a_vector(policy, sold):
    expected = [sold[0] * a + 10 * sold[1] * b for a, b in product(range(3), repeat=2)]
    assert mdpsolve.evaluate(model_of(SELLING), policy).values == approx(2 * expected)


@pytest.mark.parametrize("policy", ["{sell: [0, 0, 0]}", lambda x: {"sell": [0, 0, 0]}])
def test_a_policys_vector_has_the_right_length(policy):
    with pytest.raises(mdpsolve.InputError, match="entries, and not"):
        mdpsolve.evaluate(model_of(SELLING), policy)


def test_a_story_says_once_that_the_action_follows(run):
    text = SELLING.replace("+ 10*", "/ ")
    assert "with the action sell_0 = 0, sell_1 = 0" in run.error("solve -", text)
