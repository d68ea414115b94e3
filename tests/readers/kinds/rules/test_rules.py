import pytest
from conftest import model_of
from pytest import approx

GAMBLER = """
gamma: 1
rules:
  state: {capital: 0..100}
  action:
    stake: 1..min(capital, 100 - capital)
  terminal: capital == 0 or capital == 100
  steps:
    - draw: {heads: bernoulli(0.4)}
      set: {capital: capital + stake if heads else capital - stake}
      reward: heads and capital + stake == 100
"""
# Puterman, Markov Decision Processes, sections 3.2.2 and 4.6.1.
SHOP = """
gamma: 1
rules:
  state: {stock: 0..3}
  action: {order: 0..3 - stock}
  steps:
    - set: {stock: stock + order}
      reward: -(4 + 2*order) if order > 0 else 0
    - draw: {demand: {0: 1/4, 1: 1/2, 2: 1/4}}
      set:
        stock: max(stock - demand, 0)
      reward: 8*min(stock, demand) - stock
"""


def one_step(draw, reward):
    steps = f"    - draw:\n        x: {draw}\n      reward: {reward}\n"
    return f"gamma: 0\nrules:\n  state: {{s: 4..4}}\n  action: [go]\n  steps:\n{steps}"


def test_the_gambler_as_rules_agrees_with_the_kind(run):
    as_rules, as_kind = run.json("vi -", GAMBLER), run.json("vi problems/gambler.yaml")
    assert as_rules["values"] == approx(as_kind["values"], abs=1e-14)
    assert as_rules["optimal_actions"] == as_kind["optimal_actions"]


@pytest.mark.parametrize(
    ("draw", "mean", "variance"),
    [
        ("poisson(s/2)", 2, 2),
        ("poisson(900)", 900, 900),
        ("poisson(0)", 0, 0),
        ("binomial(s, 0.25)", 1, 0.75),
        ("binomial(s, 1)", 4, 0),
        ("bernoulli(30%)", 0.3, 0.21),
        ("geometric(0.2)", 5, 20),
        ("geometric(1)", 1, 0),
        ("uniform(-1, s)", 1.5, 35 / 12),
        ("{s: 1/s, 0: 1 - 1/s}", 1, 3),
    ],
)
def test_moments_of_the_draws(draw, mean, variance):
    moments = [model_of(one_step(draw, reward)).reward[0] for reward in ("x", f"(x - {mean})**2")]
    assert moments == approx([mean, variance], rel=1e-10)


@pytest.mark.parametrize(
    ("draw", "reward", "mean"),
    [
        ("uniform(0, 1)", "1/x if x else 5", 3),
        ("uniform(0, 1)", "x > 0 and 1/x > 0", 0.5),
        ("{0: 0, 2: 1}", "1/x", 0.5),
        ("{3: 1}", "x*0.1 <= 0.3", 1),
        ("{3: 1}", "x*0.1 // 0.1 + 0.3 // 0.1", 6),
    ],
)
def test_branches_not_taken_and_decimals(draw, reward, mean):
    assert model_of(one_step(draw, reward)).reward[0] == mean


def test_a_rare_large_reward_does_not_swamp_the_mean():
    model = model_of(one_step("binomial(100, 0.1)", "1.5**x"))
    assert model.reward[0] == approx(1.05**100, rel=1e-10)


def test_what_floats_would_get_wrong_is_refused(run):
    assert "digits" in run.error("vi -", one_step("{3: 1}", "x**40 % 7"))


def test_the_exact_binomial_has_a_limit(run):
    assert "limit of 500" in run.error("vi - --exact", one_step("binomial(501, 0.5)", "x"))
    assert run.json("vi - --exact", one_step("binomial(500, 0.5)", "x"))["values"] == {"4": "250"}


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("2: 1/4}}", "2: 1/4}, rain: bernoulli(0.5)}", "Line 9: the draw 'rain' is not used"),
        ("3 - stock}", "3 - stock, mood: [good, bad]}", "no step uses 'mood'"),
        ("  steps:\n", "  steps:\n    - {}\n", "Line 7: this step is empty"),
        ("  steps:\n", "  terminal: 0\n  steps:\n", "holds in no state"),
        ("  steps:\n", "  allowed: 4 - order\n  steps:\n", "is the number 4"),
        ("0..3 - stock}", "[0, 1, 9]}\n  allowed: stock + order <= 3", "allows order to be 9"),
        ("{0: 1/4, 1: 1/2, 2: 1/4}", "{0: 0.333333, 1: 0.333333, 2: 0.333333}", "sum to 0.999999"),
    ],
)
def test_what_is_ignored_repaired_or_assumed_is_noted(run, old, new, note):
    assert model_of(SHOP).notes == ()
    (found,) = run.json("solve - --gamma 0.9", SHOP.replace(old, new))["notes"]
    assert note in found


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ("2*buy", "used as a number"),
        ("buy == 5", "used as a number"),
        ("1 if buy else 0", "used as a number"),
        ("s == 'all'", "used as a number"),
        ("buy < 'all'", "used as a number"),
        ("buy == 'rock'", "never equal"),
    ],
)
def test_a_name_is_not_a_number(run, reward, message):
    text = one_step("bernoulli(1)", f"x*({reward})")
    assert message in run.error("vi -", text.replace("[go]", "{buy: [0, 5, all], hand: [rock]}"))


def test_a_draw_may_be_a_name():
    text = one_step("""{"'rock'": 1/4, "'paper'": 3/4}""", "x == action")
    assert model_of(text.replace("[go]", "[rock, paper]")).reward.tolist() == [0.25, 0.75]


def test_a_rescaled_draw_that_decides_the_answer_is_refused(run):
    text = """
        gamma: 1
        rules:
          state: {failed: 0..1}
          action: [run]
          terminal: failed
          steps:
            - reward: 1
            - draw: {x: {0: 0.99999, 1: 0.000001}}
              set: {failed: x}
        """
    assert ":9:" in run.error("solve -", text)
