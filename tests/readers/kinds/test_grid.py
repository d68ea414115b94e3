"""Grid worlds."""

import re
from fractions import Fraction

import pytest
from conftest import WORLD, model_of
from pytest import approx


@pytest.mark.parametrize(
    "text",
    [
        re.sub(r"(?<=[.#S]) ", "\t", WORLD).replace("+1", "1"),
        WORLD.replace(". . . +1", ".;.;.;1")
        .replace(". # . -1", ".;#;.;−1")
        .replace("S . . .", "S;.;.;."),
        WORLD.replace(". . . +1", "., ., ., 1")
        .replace(". # . -1", "., #, ., -1\n")
        .replace("S . . .", "s, ., ., ."),
        WORLD.replace("gamma", "Gamma").replace("-0.04", "−0,04").replace("0.2", "20%"),
        WORLD.replace("  ", "\xa0\xa0"),
        'gamma: 1\ngrid: {map: ["...G", ".#.P", "S..."], slip: 0.2, step_reward: -0.04,\n'
        "  cells: {G: &end {terminal: yes, reward: 1}, P: {<<: *end, reward: -1}}}",
        "gamma: 1\nparameters: {n: 4}\ngrid:\n  columns: n\n  rows: 3\n  walls: [(2,2)]\n  slip: "
        "0.2\n  step_reward: -0.04\n"
        "  terminals: [{at: (4,3), reward: 1}, {at: [n, 2], reward: -1}]",
    ],
)
def test_ways_to_write_the_4x3_world(run, text):
    assert run.json("vi -", text)["values"]["(1,1)"] == approx(0.7453, abs=1e-4)


@pytest.mark.parametrize(
    ("coordinates", "name"), [("xy", "(1,1)"), ("xy0", "(0,0)"), ("rc", "(2,0)"), ("index", "8")]
)
def test_coordinates(coordinates, name):
    model = model_of(WORLD, coordinates=coordinates)
    assert model.states[model.start.argmax()] == name and model.find_state(name.strip("()")) == 7


def outcomes(model, state, action):
    pair = model.find_pair(model.find_state(state), model.find_action(action))
    return [
        (model.successor_name(model.successor[o]), model.probability[o], model.outcome_reward[o])
        for o in model.outcomes(pair)
    ]


def test_slips_are_relative_to_the_move():
    model = model_of(
        "gamma: 1\ngrid: {columns: 3, rows: 3, slip: {forward: .4, left: .3, right: .15, back: "
        ".1, stay: .05}}"
    )
    assert [each[:2] for each in outcomes(model, "2,2", "right")] == [
        ("(3,2)", 0.4),
        ("(2,3)", 0.3),
        ("(2,1)", 0.15),
        ("(1,2)", 0.1),
        ("(2,2)", 0.05),
    ]


def test_settings_from_python():
    model = model_of(WORLD, slip={"forward": 2 / 3, "stay": 1 / 3}, start=(3, 1)).as_fractions()
    assert [each[1] for each in outcomes(model, "1,1", "up")] == [Fraction(2, 3), Fraction(1, 3)]
    assert model.states[model.start.argmax()] == "(3,1)"


def test_special_cells():
    text = (
        "gamma: 0.5\ngrid:\n  map: |\n    S M C J\n    . . # T\n  step_reward: -1\n  actions: "
        "[up, right, stay]\n"
    )
    text += "  cells: {M: {reward: -5}, C: {send: S, reward: -9}, J: {jump: [1, 1], reward: 7}}\n"
    entering, leaving = model_of(text), model_of(text, reward_on="leaving", bump_reward=-2)
    assert (
        outcomes(entering, "1,2", "right") == outcomes(entering, "2,2", "up") == [("(2,2)", 1, -5)]
    )
    assert (
        outcomes(entering, "2,2", "right")
        == outcomes(leaving, "2,2", "right")
        == [("(1,2)", 1, -9)]
    )
    assert outcomes(entering, "4,2", "up") == outcomes(leaving, "4,2", "stay") == [("(1,1)", 1, 7)]
    assert outcomes(leaving, "2,2", "stay") == [("(2,2)", 1, -5)]
    assert outcomes(leaving, "2,1", "right") == [("(2,1)", 1, -2)]
    assert outcomes(leaving, "4,1", "exit") == [("(end)", 1, 0)]


def test_wind_stops_at_a_wall():
    model = model_of("gamma: 1\ngrid: {columns: 2, rows: 4, walls: [[2, 3]], wind: [3, 1]}")
    landings = [
        outcomes(model, *each)[0][0]
        for each in [("1,1", "right"), ("1,1", "down"), ("2,1", "down"), ("1,3", "up")]
    ]
    assert landings == ["(2,2)", "(1,3)", "(2,1)", "(1,4)"]


@pytest.mark.parametrize(
    ("text", "repair"),
    [
        (WORLD.replace("slip", "noise"), "write 'slip'"),
        (WORLD.replace("  slip", "noise"), "write 'slip' for it, indented under `grid`"),
        (WORLD.replace("step_reward", "livingReward"), "write 'step_reward'"),
        (WORLD + "  discount: 0.9", "write 'gamma' for it, at the top"),
        (WORLD + "  actions: [North, south]", "write 'up'"),
    ],
)
def test_a_courses_own_word_gets_ours(run, text, repair):
    assert repair in run.error("vi -", text)


DOOR = "gamma: 0.5\ngrid: {map: D . H, step_reward: -1, cells: {D: {send: H, reward: 8}}, %s}"


@pytest.mark.parametrize("reward_on", ["entering", "leaving"])
@pytest.mark.parametrize(
    ("keys", "action", "reward"),
    [
        ("actions: [left, stay]", "stay", -1),
        ("actions: [left]", "left", -1),
        ("bump_reward: -3", "left", -3),
        ("slip: {stay: 1}", "right", -1),
        ("wind: [1, 0, 0]", "down", -1),
    ],
)
def test_staying_in_a_cell_that_sends_is_not_moving_in(keys, action, reward, reward_on):
    model = model_of(DOOR % keys, reward_on=reward_on)
    assert outcomes(model, "1,1", action) == [("(1,1)", 1, reward)]
    if "slip" not in keys:
        assert outcomes(model, "2,1", "left") == [("(3,1)", 1, 8)]


@pytest.mark.parametrize(
    ("grid", "advice"),
    [
        ('{map: ["-2 -2 +9", "-2 # -2"]}', "step_reward: -2"),
        ('{map: ["-2 -2 +9", "-2 # -2"], reward_on: leaving}', "step_reward: -2"),
        ('{map: ["-3 -3 -3 +9", "-3 -3 -3 -3", "S -3 -3 -3"]}', "step_reward: -3"),
        ('{map: ["-3 -3 +1", "-3 S -3", "-3 -3 -1"]}', "step_reward: -3"),
        ("{columns: 1, rows: 1, terminals: [[1, 1]]}", "step_reward"),
    ],
)
def test_the_step_reward_in_every_cell_is_refused(run, grid, advice):
    assert advice in run.error("vi -", f"gamma: 1\ngrid: {grid}")


def test_a_start_among_terminals_is_a_problem(run):
    text = 'gamma: 1\ngrid: {map: ["-1 -1 -1", "-1 S +5", "-1 -1 -1"], slip: 0.2, step_reward: 0}'
    assert run.json("vi -", text)["values"]["(2,2)"] == approx(0.8 * 5 - 0.2)
