"""Functions, lists, named and real values, lets, conditions, endings and measures."""

import math
import pickle
from fractions import Fraction

import pytest
from conftest import by_name, model_of
from pytest import approx
from scipy import stats

import mdpsolve

PARAMETERS = """
parameters:
  pay: [5, 7, 11]
  nested: [[1], [2, 3]]
  cost: {well: 2, very ill: 9}
  after: {well: very ill, very ill: well}
  luck: {0.1: {4: 1/4, 0.5: 3/4}, 3: {7: 1}}
  square: [[1, 2], [3, 4]]
  odds: [1/2, 0, 1/2]
"""


def paying(reward, draw="{3: 1}"):
    """One state, s = 4, whose only reward is this."""
    steps = f"    - draw:\n        x: {draw}\n      reward: {reward}\n"
    return f"gamma: 0\nrules:\n  state: {{s: 4..4}}\n  steps:\n{steps}{PARAMETERS}"


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("reward", "value"),
    [
        ("floor(-x/2) + 10*ceil(x/2)", 18),
        ("floor(0.1*x/0.1) + ceil(0.1*x/0.1)", 6),
        ("round(x/6) + 10*round(-5*x/6) + 100*round(x/7)", -29),
        ("sqrt(x*x/s) + (x*9/8)**(2/3) + log(x - 2) + exp(x - 3)", 4.75),
        ("(x in [1, 3]) + 2*(x not in (s, 5)) + 4*(x + 4 in pay) + 8*(x in pay)", 7),
        ("pay[x - 1] + nested[1][x - 2] + nested[0, 0]", 15),
        ("cost['well'] + cost[after[well]]", 11),
        ("luck[x][7] + luck[x/30][s]", 1.25),
        ("pay[x] if x < 3 else 1", 1),
    ],
)
def test_expressions(reward, value, exact):
    model = model_of(paying(reward))
    assert (model.as_fractions() if exact else model).reward[0] == approx(value, rel=1e-14)


def test_what_is_irrational_is_a_float_and_cannot_be_exact(run):
    text = paying("log(x) + exp(-s) + sqrt(x)")
    assert model_of(text).reward[0] == approx(math.log(3) + math.exp(-4) + 3**0.5)
    assert "is not a fraction" in run.error("solve - --exact", text)


@pytest.mark.parametrize(
    ("reward", "messages"),
    [
        ("log(x - 3)", ["log needs a number above 0", "s = 4", "x = 3"]),
        ("sqrt(-x)", ["gets -3"]),
        ("exp(999*x)", ["limit"]),
        ("pay[x]", ["no entry pay[3]", "from 0 to 2", "s = 4"]),
        ("pay[x - s]", ["no entry pay[-1]"]),
        ("pay[x/2]", ["no entry pay[1.5]"]),
        ("nested[0][1]", ["no entry nested[0][1]"]),
        ("square[1][2]", ["no entry square[1][2]"]),
        ("luck[3][s]", ["no entry luck[3][4]", "it has 7"]),
        ("nested[0]", ["2 keys"]),
        ("pay", ["1 key"]),
        ("cost[x]", ["are names"]),
        ("2*after[well]", ["used as a number"]),
        ("s[0]", ["single value"]),
        ("sqrt(0,5)", ["one argument", "point"]),
        ("ln(x)", ["write log"]),
    ],
)
def test_faults_in_expressions(run, reward, messages):
    error = run.error("solve -", paying(reward))
    assert all(message in error for message in [":7:", *messages]), error


def rounded(distribution):
    return lambda k: distribution.cdf(k + 0.5) - distribution.cdf(k - 0.5)


@pytest.mark.parametrize(
    ("draw", "chance"),
    [
        ("beta_binomial(9, s/2, 0.5)", stats.betabinom(9, 2, 0.5).pmf),
        ("beta_binomial(9, 3e12, 1e12)", stats.binom(9, 0.75).pmf),
        ("negative_binomial(2.5, 0.6)", stats.nbinom(2.5, 0.6).pmf),
        ("negative_binomial(s, 1)", lambda k: k == 0),
        ("rounded(normal(0.3, s/2))", rounded(stats.norm(0.3, 2))),
        ("rounded(normal(s, 0))", lambda k: k == 4),
        ("rounded(gamma(s, 0.7))", rounded(stats.gamma(4, scale=0.7))),
        ("choice(odds)", lambda k: 0.5 * (k in (0, 2))),
        ("choice([1/s, 1 - 1/s])", lambda k: {0: 0.25, 1: 0.75}.get(k, 0)),
        ("choice(luck[3])", lambda k: k == 7),
        ("{over: -1..s, weight: x*x}", lambda k: k * k / 31 * (-1 <= k <= 4)),
        ("{over: pay, weight: x - 5}", lambda k: {7: 0.25, 11: 0.75}.get(k, 0)),
    ],
)
def test_the_chances_of_the_draws(draw, chance):
    text = paying(0, draw).replace("4..4}", "4..4, y: -99..99}").replace("reward: 0", "set: {y: x}")
    model = model_of(text)
    found = {model.successor[at] - 99: model.probability[at] for at in model.outcomes(0)}
    values = range(-99, 100)
    assert [found.get(k, 0) for k in values] == approx(
        [float(chance(k)) for k in values], abs=1e-11
    )


@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        ("beta_binomial(5, 1/2, 3)", "5/7"),
        ("choice(luck[0.1])", "11/8"),
        ("{over: 1..3, weight: 1/x}", "18/11"),
    ],
)
def test_exact_draws(run, draw, mean):
    assert run.json("solve - --exact", paying("x", draw))["values"] == {"4": mean}


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        ("choice(pay)", "sum to 23"),
        ("choice(luck)", "1 key"),
        ("beta_binomial(3, 0, 1)", "a must be above 0"),
        ("rounded(normal(0, -1))", "negative"),
        ("normal(0, 1)", "rounded(normal(mean, sd))"),
        ("{over: 0..2, weight: x - 1}", "for x = 0"),
        ("{over: 0..2, weight: 0}", "every weight"),
    ],
)
def test_faults_in_draws(run, draw, message):
    assert message in run.error("solve -", paying("x", draw))


def test_a_draw_or_a_let_may_bring_names_of_its_own():
    text = paying("8*(x == sun) + (size == 'big')", "{sun: 1/4, rain: 3/4}")
    let = """  let:\n    size: "'big' if s > 3 else 'small'"\n  steps:"""
    assert model_of(text.replace("  steps:", let)).reward[0] == 3


def test_a_state_may_list_parameters():
    text = paying("s").replace("4..4", "[low, 2*low]") + "  low: 0.5\n  tight: [1,2,3, 4]\n"
    assert model_of(text).reward.tolist() == [0.5, 1]


def test_a_weight_may_depend_on_the_state():
    text = paying("x", "{over: 0..9, weight: x <= s}").replace("4..4", "0..9")
    assert model_of(text).reward == approx([s / 2 for s in range(10)])


def test_words_that_were_free_are_still_names():
    text = paying("x + in + round", "{over: 0.5, weight: 0.5}")
    assert model_of(text + "  over: 2\n  weight: 4\n  in: 10\n  round: 20\n").reward[0] == 33


CLINIC = f"""
gamma: 1/2
rules:
  state:
    health: [well, very ill]
    dose: {{from: 0, to: 1, points: 4}}
  steps:
    - set:
        health: after[health]
        dose: min(dose + 1/3, 1)
      reward: cost[health]*dose
{PARAMETERS}"""


def test_named_and_real_values(run):
    model = model_of(CLINIC)
    assert model.is_chain
    assert model.states[:3] == ["(well,0)", "(well,0.333333)", "(well,0.666667)"]
    assert list(model.states) == model.states[:]
    assert model.find_state("very ill; 0,333333") == 5
    assert model.layout.state_columns()["dose"][:4] == approx([0, 1 / 3, 2 / 3, 1])
    # At full dose, U(well) = 2 + U(ill)/2 and U(ill) = 9 + U(well)/2.
    values = run.json("solve - --exact", CLINIC)["values"]
    assert (values["(well,1)"], values["(very ill,0.666667)"]) == ("26/3", "31/3")
    assert by_name(mdpsolve.solve(pickle.loads(pickle.dumps(model))))["(well,1)"] == approx(26 / 3)


def test_labels_have_more_digits_only_where_they_would_clash():
    text = paying("x").replace("4..4", "[1/3, 1.0000001, 1.0000002, 2000000]")
    assert list(model_of(text).states) == ["0.333333", "1.0000001", "1.0000002", "2000000"]


@pytest.mark.parametrize(
    ("old", "new", "messages"),
    [
        ("1/3, 1)", "0.3333, 1)", [":10:", "0.3333", "nearest is 0.333333", "health = well"]),
        ("after[health]", "2", ["health is one of"]),
        ("after[health]", "wel", ["did you mean 'well'"]),
        ("after[health]", "'well' if dose else health", ["without its quotes"]),
        ("reward: cost[health]*dose", "let: {c: cost[health]}", ["double quotes"]),
        ("[well, very ill]\n", "[well]\n", ["set to very ill"]),
        ("{from: 0, to: 1, points: 4}", "[0,5, 0,7]", ["decimal comma"]),
        ("points: 4", "points: 1e9", ["limit"]),
        ("{from: 0, to: 1, points: 4}", "[0,5, 1]", ["decimal comma"]),
        ("[5, 7, 11]", "[1,5, 2,5]", ["decimal comma"]),
        ("[5, 7, 11]", "[5, 7x]", ["7x"]),
        ("[[1], [2, 3]]", "[1, [2, 3]]", ["equally deep"]),
        ("{7: 1}", "{7: 1, 7.0: 0}", ["twice"]),
        ("rules:", "start: (well,0.3)\nrules:", ["did you mean 0.333333"]),
    ],
)
def test_faults_in_values(run, old, new, messages):
    error = run.error("solve -", CLINIC.replace(old, new))
    assert all(message in error for message in messages), error


def test_a_list_can_be_set(run):
    assert run.json("solve - --set 'pay=[0, 0, 4]'", paying("pay[x - 1]"))["values"] == {"4": 4}
    assert model_of(paying("pay[x - 1]"), pay=[0, 0, 6]).reward[0] == 6


SHOP = """
gamma: 1
horizon: 1
parameters: {top: 3}
rules:
  state: {stock: 0..top}
  action: {order: 0..room}
  let:
    room: top - stock
    after: stock + order
    ease: 1/after
  allowed: after > 0
  steps:
    - set: {stock: after}
    - when: order > 1
      let: {fee: 5}
      measures: {lorries: 1}
    - reward: 6*ease + room - (fee if order > 1 else 0)
      measures: {lorries: 1/4}
"""


def test_lets_of_the_decision_keep_their_values():
    model = model_of(SHOP)
    assert model.notes == ()
    assert model.reward[:3].tolist() == [9, 1, 0]
    assert model.as_fractions().measures["lorries"][:2].tolist() == [0.25, Fraction(5, 4)]


@pytest.mark.parametrize(
    ("old", "new", "messages"),
    [
        ("fee if order > 1", "fee if order > 0", ["fee has no value", "order = 1"]),
        ("room: top - stock", "room: top - after", ["'room' has no value here"]),
        ("{fee: 5}", "{ease: 5}", ["already"]),
        ("{lorries: 1}", "{reward: 1}", ["already"]),
    ],
)
def test_faults_in_lets(run, old, new, messages):
    error = run.error("solve -", SHOP.replace(old, new))
    assert all(message in error for message in messages), error


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("6*ease", "6", "nothing uses 'ease'"),
        ("{fee: 5}", "{fee: 5, tip: 1}", "nothing uses 'tip'"),
        ("{fee: 5}", "{fee: 5}\n      end: stock > 9", "never holds"),
        ("{top: 3}", "{top: 3, spare: [1]}", "spare"),
    ],
)
def test_what_has_no_effect_is_noted(old, new, note):
    (found,) = model_of(SHOP.replace(old, new)).notes
    assert note in found


def test_an_export_says_that_it_leaves_the_measures_out(run):
    assert "lorries" in run("export - -o shop.yaml", SHOP).stderr


def test_initial_values_as_a_formula(run):
    text = SHOP + "initial_values: 10*room if stock >= 1 else 7\n"
    assert model_of(text).initial_values.tolist() == [7, 20, 10, 0]
    assert "would be lost" in run.error(
        "solve -", text.replace("  all", "  terminal: room == 1\n  all")
    )


@pytest.mark.parametrize(
    "policy",
    ["{order: room if stock < 2 else 0}", "room*(stock < 2)", "order: 3 - stock - (stock == 2)"],
)
def test_a_policy_as_a_formula(run, policy):
    values = {"0": 0, "1": -1, "2": 4, "3": 2}
    assert run.json(f"evaluate - --policy '{policy}'", SHOP)["values"] == approx(values)


def test_a_formula_in_the_file_or_in_a_file_of_its_own(run, tmp_path):
    text = SHOP + "policies:\n  fill: {order: top - stock}\n"
    (tmp_path / "fill.yaml").write_text("order: max(room, 0)\n")
    for policy in ("fill", "fill.yaml"):
        assert run.json(f"evaluate - --policy {policy}", text)["values"]["2"] == approx(3)


def test_bold_play_as_a_formula(run):
    line = "evaluate problems/gambler.yaml --policy 'min(capital, 100 - capital)'"
    assert run.json(line)["values"]["25"] == approx(0.4**2)


@pytest.mark.parametrize(
    ("policy", "messages"),
    [
        ("{order: 1}", ["order = 1", "stock = 3", "that state has 0"]),
        ("{order: room + 1/2}", ["order = 3.5", "stock = 0"]),
        ("{order: 1, stock: 2}", ["not an action variable"]),
        ("{order: after}", ["no value here"]),
    ],
)
def test_faults_in_a_formula_for_a_policy(run, policy, messages):
    error = run.error(f"evaluate - --policy '{policy}'", SHOP)
    assert all(message in error for message in messages), error


@pytest.mark.parametrize("start", ["top - 1", "{stock: 2}", "stock=2"])
def test_ways_to_write_the_start(start):
    assert model_of(f"{SHOP}start: {start}\n").start.tolist() == [0, 0, 1, 0]


RARE_ENDING = """
gamma: 1
rules:
  state: {over: 0..1}
  action: [wait]
  terminal: over
  steps:
    - draw:
        x: DRAW
      EFFECT
"""


@pytest.mark.parametrize(
    "effect", ["end: x > 30", "set: {over: x > 30}", "set: {over: 'min(max(x - 30, 0), 1)'}"]
)
@pytest.mark.parametrize(
    ("draw", "chance"),
    [
        ("poisson(1)", stats.poisson(1).sf(30)),
        ("geometric(0.9)", 0.1**30),
        ("negative_binomial(2, 0.9)", stats.nbinom(2, 0.9).sf(30)),
        ("rounded(normal(0, 2))", stats.norm(0, 2).sf(30.5)),
        ("rounded(gamma(2, 0.5))", stats.gamma(2, scale=0.5).sf(30.5)),
    ],
)
def test_an_ending_far_out_in_a_tail_is_kept(draw, chance, effect):
    text = RARE_ENDING.replace("DRAW", draw).replace("EFFECT", effect)
    model = model_of(text + "      reward: -1\n")
    assert model.probability[-1] / chance == approx(1)
    assert mdpsolve.solve(model).values[0] == approx(-1 / chance)


def test_a_tail_that_leaves_the_range_far_out_is_cut_with_a_note():
    text = RARE_ENDING.replace("DRAW", "poisson(1)").replace("EFFECT", "set: {over: x}")
    model = model_of(text.replace("0..1", "0..50").replace("l: over", "l: over > 40"))
    assert "with a chance below 1e-6" in model.notes[0] and "set to 51" in model.notes[0]
