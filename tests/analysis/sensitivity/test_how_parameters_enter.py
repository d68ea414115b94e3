"""Which parameters are computed and which are sampled, with thresholds known in closed form."""

import pytest
from conftest import model_of
from pytest import approx

import mdpsolve


def bet(step, safe, parameters="p: 0.5", state="0..0"):
    """One decision: a sure reward, or the step's own."""
    return (
        f"gamma: 0\nparameters: {{{parameters}}}\nrules:\n  state: {{n: {state}}}\n"
        f"  action: {{go: 0..1}}\n  steps:\n    - {{reward: (1 - go)*({safe})}}\n    - {step}\n"
    )


def thresholds(text):
    sweep = mdpsolve.sweep(model_of(text), 0, 1, parameter="p")
    assert not sweep.sampled
    return sweep.thresholds


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # 2 p (1 - p) is above 1/2 - 2e-8 within 1e-4 of 1/2.
        (
            bet('{draw: {k: "binomial(2, p)"}, reward: go*(k == 1)}', "0.5 - 2e-8"),
            [0.4999, 0.5001],
        ),
        (
            bet("{draw: {a: bernoulli(p), b: {0: p, 1: 1 - p}}, reward: go*a*b}", "0.25 - 1e-8"),
            [0.4999, 0.5001],
        ),
        # A divisor, a power and a count that differ by state.
        (
            bet("{draw: {a: bernoulli(p/(p + n))}, reward: go*a}", "0.2", state="1..3"),
            [0.25, 0.5, 0.75],
        ),
        (bet("{reward: go*p**n}", "1/64", state="2..3"), [0.125, 0.25]),
        (bet("{reward: go*(1 + p)**-n}", "1/2", state="2..3"), [2 ** (1 / 3) - 1, 2**0.5 - 1]),
        (
            bet('{draw: {k: "binomial(n, p)"}, reward: go*(k == n)}', "1/64", state="2..3"),
            [0.125, 0.25],
        ),
        (bet("{reward: go*(p if n == 1 else p*p)}", "1/4", state="1..2"), [0.25, 0.5]),
        (bet("{reward: go*w}", "1/9", "p: 0.5, q: 1 - p, w: q*q"), [2 / 3]),
        # A peak beside two poles.
        (bet("{reward: go*1e-10/((p - 0.3)**2 + 1e-10)}", "0.5"), [0.29999, 0.30001]),
        # The two actions touch at 0.3, and never cross.
        (bet("{reward: -go*(p - 0.3)**2}", "0"), []),
    ],
)
def test_thresholds_in_rules(text, expected, arithmetic):
    assert thresholds(text) == approx(expected, abs=1e-10)


def test_a_pole_inside_the_range(arithmetic):
    text = "gamma: 1\nparameters: {p: 1}\nterminals: [T]\n"
    text += "transitions: [[A, sure, T, 1, 5], [A, vary, T, 1, 1/(p - 0.3)]]"
    assert thresholds(text) == approx([0.3, 0.5], abs=1e-9)


def test_a_triple_root_is_one_change():
    assert thresholds(bet("{reward: go*(p - 0.3)**3}", "0")) == [0.3]


def test_a_polynomial_of_high_degree():
    text = bet('{draw: {k: "binomial(200, p)"}, reward: go*(k == 0)}', "0.5")
    assert thresholds(text) == approx([1 - 0.5 ** (1 / 200)], abs=1e-11)


@pytest.mark.parametrize(
    ("step", "cause", "root"),
    [
        ('{reward: "go*min(p, 0.9)"}', "`min`", 0.25),
        ("{reward: go*(p > 0.7)}", "a comparison", 0.7),
        ("{reward: go*(1 if p > 0.7 else 0)}", "`if`", 0.7),
        ("{reward: go*p**0.5}", "a root", 1 / 16),
        ("{reward: go*(1/16)**p}", "an exponent", 0.5),
        ("{draw: {k: poisson(p)}, reward: go*k}", "a poisson draw", 0.25),
        ("{draw: {k: {p: 0.5, 0: 0.5}}, reward: go*k}", "the values of a draw", 0.5),
    ],
)
def test_anything_else_is_sampled_and_says_so(run, step, cause, root):
    found = run.json("sweep-r - --param p --from 0 --to 1", bet(step, "1/4"))
    assert found["numerical"] and cause in found["notes"][0] and "missed" in found["notes"][0]
    assert [each["from"] for each in found["intervals"]] == approx([0, root], abs=1e-9)


def test_a_parameter_that_moves_the_state_is_sampled():
    text = bet("{set: {n: go*(p > 0.7)}}\n    - {reward: n}", "1/4", state="0..1")
    found = mdpsolve.sweep(model_of(text), 0, 1, parameter="p")
    assert found.sampled and found.thresholds == approx([0.7], abs=1e-9)


def test_a_parameter_in_a_table_beside_the_file(tmp_path):
    rows = ["state,action,next_state,probability,reward", "A,sure,T,1,0.25 - 1e-12"]
    rows += ["A,bet,T,p,1 - p", "A,bet,T,1 - p,0"]
    (tmp_path / "rows.csv").write_text("\n".join(rows))
    problem = tmp_path / "problem.yaml"
    problem.write_text("gamma: 1\nparameters: {p: 0.1}\nterminals: [T]\ntransitions: rows.csv\n")
    found = mdpsolve.sweep(mdpsolve.load(problem), parameter="p")
    assert found.thresholds == [0.499999, 0.500001]


def test_a_row_that_the_reader_rescales():
    text = "gamma: 1\nparameters: {p: 0.5}\nterminals: [T, U]\ntransitions:\n"
    text += "  - [A, sure, T, 1, 0.5]\n  - [A, bet, T, p*0.999999, 1]\n  - [A, bet, U, 1 - p, 0]\n"
    assert thresholds(text) == approx([1 / 1.999999], abs=1e-11)


@pytest.mark.parametrize(
    ("chance", "options", "message"),
    [
        ("2*p", "--from 0 --to 1", "p = 1:"),
        ("(p - 0.77)**2 - 1e-10", "--from 0 --to 1", "p = 0.77"),
    ],
)
def test_a_range_in_which_the_file_is_invalid(run, chance, options, message):
    text = bet(f"{{draw: {{a: bernoulli({chance})}}, set: {{n: a}}}}", "0.1", "p: 0.1", "0..1")
    error = run.error(f"sweep-r - --gamma 0.5 --param p {options}", text)
    assert "between 0 and 1" in error and message in error and "--from" in error
