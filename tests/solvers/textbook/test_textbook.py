"""The figures that the books print."""

from fractions import Fraction

import pytest
from pytest import approx

GRID = "problems/grid4x3.yaml"
# Russell and Norvig, 4th edition, figure 17.3.
UTILITIES = {"(1,3)": 0.8516, "(2,3)": 0.9078, "(3,3)": 0.9578, "(1,2)": 0.8016, "(3,2)": 0.7003}
UTILITIES |= {
    "(1,1)": 0.7453,
    "(2,1)": 0.6953,
    "(3,1)": 0.6514,
    "(4,1)": 0.4279,
    "(4,3)": 0,
    "(4,2)": 0,
}


def top_row(result, count):
    return list(result["values"].values())[:count]


@pytest.mark.parametrize("command", ["vi", "vi --in-place", "pi", "pi --eval-sweeps 3", "solve"])
def test_4x3_utilities_and_policy(run, command):
    result = run.json(f"{command} {GRID}")
    assert result["values"] == approx(UTILITIES, abs=5e-5)
    assert "".join(action[0] for action in result["policy"].values()) == "rrruuulll"


def test_4x3_first_iterates(run):
    first, second = (each["values"] for each in run.json(f"vi {GRID} --show 1,2")["trace"])
    assert first["(3,3)"] == approx(0.8 * 1 + 0.2 * -0.04)
    assert [second[s] for s in ("(2,3)", "(3,3)", "(3,2)")] == approx([0.5856, 0.8672, 0.4936])
    assert run.json(f"vi {GRID} -k 1 --exact")["values"]["(3,3)"] == "99/125"


@pytest.mark.parametrize(("reward", "count"), [("-0.04", 40), ("-2", 33), ("-0,01", 200)])
def test_4x3_iteration_counts(run, reward, count):
    assert run.json(f"vi {GRID} -r {reward}")["iterations"] == count


def test_an_iterate_comes_with_its_true_distance(run):
    result = run.json(f"vi {GRID} -k 2")
    assert result["k"] == 2
    assert result["error_bound"] == approx(0.8516 + 0.08, abs=1e-4)


def test_epsilon_rule(run):
    model = "gamma: 0.5\ntransitions: [[A, go, A, 1, 1]]"
    # The k-th change is 2^(1-k), and the threshold is epsilon itself.
    assert run.json("vi - --epsilon 1/8", model)["iterations"] == 4
    assert run.json("vi - --tol 1/8", model)["iterations"] == 5
    assert "--tol" in run.error(f"vi {GRID} --epsilon 0.01")
    assert "only one" in run.error(f"vi {GRID} --tol 0.1 -k 3")


def test_conventions(run):
    leaving = f"vi {GRID} --set reward_on=leaving"
    assert run.json(f"{leaving} -k 1")["values"]["(3,3)"] == approx(-0.04)
    # Russell and Norvig, 3rd edition, figure 17.3.
    assert top_row(run.json(leaving), 4) == approx([0.812, 0.868, 0.918, 1], abs=5e-4)
    preset = f"{leaving} --set 'initial_values=(4,3)=1,(4,2)=-1' -k 1"
    assert run.json(preset)["values"]["(3,3)"] == approx(-0.04 + 0.8)
    berkeley = f"{leaving} -r 0 --gamma 0.9"
    assert run.json(f"{berkeley} -k 2")["values"]["(3,3)"] == approx(0.8 * 0.9)
    assert top_row(run.json(berkeley), 4) == approx([0.64, 0.74, 0.85, 1], abs=5e-3)


def test_deterministic_grid(run):
    result = run.json("vi problems/grid4x4.yaml")
    assert top_row(result, 4) == approx([0.9**n for n in (5, 4, 3, 2)])
    assert result["optimal_actions"]["(0,0)"] == ["down", "right"]


def test_corners(run):
    assert top_row(run.json("evaluate problems/corners.yaml --exact"), 4) == [
        "0",
        "-14",
        "-20",
        "-22",
    ]
    assert top_row(run.json("evaluate problems/corners.yaml -k 10"), 4) == approx(
        [0, -6.1, -8.4, -9], abs=0.05
    )
    # From the bottom row only `right` moves, with the chance 0.3.
    assert run.json("evaluate problems/corners.yaml --policy drift")["values"]["12"] == approx(-10)
    assert run.json("evaluate problems/corners.yaml --q")["q"]["7"]["down"] == approx(-15)


def test_jumps(run):
    assert top_row(run.json("evaluate problems/jumps.yaml"), 5) == approx(
        [3.3, 8.8, 4.4, 5.3, 1.5], abs=0.05
    )
    assert run.json("vi problems/jumps.yaml")["values"]["(0,1)"] == approx(10 / (1 - 0.9**5))


def test_cliff_and_wind(run):
    cliff = run.json("pi problems/cliff.yaml --q")
    assert (cliff["values"]["(1,1)"], cliff["q"]["(1,1)"]["right"]) == approx((-13, -113))
    assert run.json("vi problems/windy.yaml")["values"]["(1,4)"] == approx(-15)
    kings = run("new windy").stdout.replace("# actions", "actions")
    assert run.json("vi -", kings)["values"]["(1,4)"] == approx(-7)


def test_gambler(run):
    result = run.json("vi problems/gambler.yaml --set allow_zero_stake=true")
    assert [result["values"][s] for s in ("25", "50", "75")] == approx([0.16, 0.4, 0.64])
    assert result["optimal_actions"]["50"] == ["0", "50"]
    assert (result["policy"]["50"], result["policy"]["51"]) == ("50", "1")
    timid = run.json("pi problems/gambler.yaml --set p_heads=0.6 --set goal=10 --exact")["values"]
    odds = Fraction(2, 3)
    assert Fraction(timid["3"]) == (1 - odds**3) / (1 - odds**10)


def test_car_rental(run):
    result = run.json("pi problems/car-rental.yaml --policy 0")
    assert (result["iterations"], result["policy"]["(20,0)"]) == (5, "5")
    assert result["values"]["(0,0)"] == approx(421.41, abs=5e-3)


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("rows", 0.8 * 0.752 - 0.1 * 1.04),
        ("bottom-up", -0.04 + 0.1 * -0.04),
        ("'3,3 3,2'", 0.8 * 0.752 - 0.1 * 1.04),
    ],
)
def test_order_of_a_sweep_in_place(run, order, expected):
    result = run.json(f"vi {GRID} -k 1 --order {order}")
    assert result["values"]["(3,2)"] == approx(expected)
