from fractions import Fraction

import pytest
from conftest import WORLD, model_of
from pytest import approx

import mdpsolve

GRID = "problems/grid4x3.yaml"
FORK = (
    "gamma: 0.9\nparameters: {r: 2, c: 1}\nterminals: [end]\ntransitions:\n"
    "  - [fork, now, end, 1, c*c]\n  - [fork, later, a, 1, 0]\n  - [a, on, b, 1, 0]\n  - [b, on, "
    "end, 1, r]\n"
)


def test_the_4x3_world_has_nine_policies(run):
    *bounded, last = run.json(f"sweep-r {GRID}")["intervals"]
    assert len(bounded) == 9 and (last["from"], last["unbounded"]) == (0, True)
    # Russell and Norvig, 4th edition, figure 17.2.
    published = [-1.6497, -0.7311, -0.4526, -0.0850, -0.0273]
    assert [bounded[i]["to"] for i in (0, 2, 3, 4, 6)] == approx(published, abs=1e-4)
    assert bounded[1]["changed"] == ["(3,2)"]


def test_at_an_exact_threshold_the_two_actions_tie(run):
    intervals = run.json(f"sweep-r {GRID} --from -3 --to -0.005 --exact")["intervals"]
    for before, after in zip(intervals, intervals[1:], strict=False):
        (state,) = after["changed"]
        q = run.json(f"pi {GRID} --exact --q -r {after['from']}")["q"][state]
        assert q[before["policy"][state]] == q[after["policy"][state]]


def test_linear_and_numerical_thresholds(run):
    linear = run.json("sweep-r - --exact", FORK)
    assert (
        Fraction(linear["intervals"][0]["to"]) == 1 / Fraction(9, 10) ** 2
        and not linear["numerical"]
    )
    for options, root in [("--param gamma", 0.5**0.5), ("--param c --from 0 --to 3", 1.62**0.5)]:
        found = run.json(f"sweep-r - {options}", FORK)
        assert not found["numerical"] and len(found["intervals"]) == 2
        assert found["intervals"][0]["to"] == approx(root, abs=1e-9)


def test_a_range_may_be_unbounded_on_both_sides():
    text = "gamma: 1\nparameters: {r: 0}\nterminals: [T]\ntransitions:\n"
    text += "  - [A, x, A, 1, r - 2]\n  - [A, y, A, 1, -r - 1]\n  - [A, stop, T, 1, 5]\n"
    found = mdpsolve.sweep(model_of(text))
    assert found.thresholds == [-1, 2]
    assert [each.choice is None for each in found.intervals] == [True, False, True]


def test_a_threshold_at_zero_is_zero_in_floats():
    # With one terminal and only a step cost, every negative r has the same best policy.
    grid = "{columns: 12, rows: 12, slip: 0.2, terminals: [{at: [1, 1], reward: 1}]}"
    found = mdpsolve.sweep(model_of(f"gamma: 1\ngrid: {grid}"))
    assert [(each.low, each.high) for each in found.intervals] == [(-1, 0), (0, 1)]


def test_many_points_match_separate_runs():
    found = mdpsolve.sweep(model_of(WORLD), -1, 0.1, step=0.02)
    assert len(found.points) == 56
    for point in found.points:
        alone = mdpsolve.value_iteration(model_of(WORLD, step_reward=point.at))
        assert point.iterations == alone.iterations
        assert point.values == approx(alone.values, abs=1e-12)
        assert point.at > 0 or (point.choice == alone.choice).all()


def test_points_are_exact_decimals(run):
    points = run.json(f"sweep-r {GRID} --from -0.3 --to -0.1 --step 0.1")["points"]
    assert [point["r"] for point in points] == [-0.3, -0.2, -0.1]
    lines = run(f"sweep-r {GRID} --at '-2; -0,6' --format tsv").stdout.splitlines()
    assert lines[0] == "r\titerations\tstate\tvalue\taction" and lines[12].startswith("-0.6\t")


def test_a_parameter_may_change_the_states(run):
    points = run.json("sweep-r problems/gambler.yaml --param goal --at 2,4")["points"]
    assert [point["values"]["1"] for point in points] == approx([0.4, 0.16])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--at -0,04", "decimal comma"),
        ("--at -1,5", "decimal comma"),
        ("--step 0.1", "--from"),
        ("--from 1 --to 0", "below"),
        ("--from 0 --to 1 --step 1e-9", "limit"),
        ("--param slp", "slip"),
        ("--param gamma --exact", "not linear"),
    ],
)
def test_bad_options(run, options, message):
    assert message in run.error(f"sweep-r {GRID} {options}")


def test_a_problem_with_nothing_to_choose():
    model = model_of("gamma: 0.9\ngrid: {map: 'S +1', actions: [right]}")
    assert mdpsolve.sweep(model, parameter="gamma").thresholds == []


def undiscounted(*rows):
    listed = "".join(f"  - [{row}]\n" for row in rows)
    return model_of(f"gamma: 1\nparameters: {{r: 0}}\nterminals: [T]\ntransitions:\n{listed}")


def test_a_threshold_at_the_first_place_tried_is_inside_the_range(arithmetic):
    found = mdpsolve.sweep(undiscounted("A, stop, T, 1, 0", "A, loop, A, 1, r + 1"))
    assert found.thresholds == [-1]


def test_a_huge_reward_elsewhere_hides_no_threshold(arithmetic):
    found = mdpsolve.sweep(
        undiscounted("A, sure, T, 1, 1", "A, vary, T, 1, r", "B, on, T, 1, 1e12")
    )
    assert found.thresholds == approx([1])


def test_resting_and_ending_for_nothing_are_one_policy(arithmetic):
    model = undiscounted("A, vary, T, 1, r - 8", "A, rest, A, 1, 0", "A, end, T, 1, 0")
    assert mdpsolve.sweep(model).thresholds == [8]


def test_many_points_count_what_is_earned_before_coming_to_rest():
    model = undiscounted("A, go, B, 1, r", "A, end, T, 1, 1", "B, rest, B, 1, 0")
    for point in mdpsolve.sweep(model, 0, 3, step=0.1).points:
        assert point.values[0] == approx(max(point.at, 1))


@pytest.mark.parametrize("reward", ["1 - r", "1 - r*r", "1 - abs(r)"])
def test_a_free_wait_is_best_only_once_nothing_can_be_earned(arithmetic, reward):
    model = undiscounted("A, wait, A, 1, 0", f"A, sell, T, 1, {reward}")
    found = mdpsolve.sweep(model, 0, 2)
    assert found.thresholds == approx([1], abs=1e-9)
    assert [model.action_name(each.choice[0]) for each in found.intervals] == ["sell", "wait"]
