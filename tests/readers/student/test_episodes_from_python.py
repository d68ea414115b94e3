"""Tuples, records and frames keep their structure."""

import random
import tracemalloc
from collections import namedtuple
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, by_name

import mdpsolve
from mdpsolve import InputError

Transition = namedtuple("Transition", "state action next_state reward")
STEPS = [(0, 1, -1, 4), (4, 1, -2, 8), (8, 2, 10, 9)]
COLUMNS = ["state", "action", "reward", "next_state"]
FRAME = pd.DataFrame(STEPS, columns=COLUMNS)


def returns(episodes, **options):
    return by_name(mdpsolve.learn(method="mc", gamma=1, episodes=episodes, **options))


@pytest.mark.parametrize(
    "episodes",
    [
        [STEPS],
        [iter(STEPS)],
        [list(map(list, STEPS))],
        np.array([STEPS], dtype=np.float32),
        [[(*step, step[0] == 8) for step in STEPS]],
        [[(*step, np.bool_(step[0] == 8), False) for step in STEPS]],
        [[(s, a, t, r) for s, a, r, t in STEPS]],
        [[step[:3] for step in STEPS]],
        [[(s, r) for s, _, r, _ in STEPS]],
        [["0", "a", -1, "4", "a", Decimal(-2), "8", "b", Fraction(10)]],
        [[Transition(s, a, t, r) for s, a, r, t in STEPS]],
        [FRAME.to_dict("records")],
        FRAME.to_dict("records"),
        FRAME.to_dict("list"),
        FRAME.itertuples(),
        FRAME,
        [FRAME, FRAME[COLUMNS[::-1]]],
        FRAME.set_index("state"),
        FRAME.assign(next_state=[4, 8, None]),
        FRAME.assign(next_state=[4, 8, None]).convert_dtypes(),
        pd.concat([FRAME, FRAME]),
        pd.concat([FRAME, FRAME], keys=[1, 2]),
    ],
)
def test_the_same_steps_in_any_container(episodes):
    found = returns(episodes)
    assert (found["0"], found["4"], found["8"]) == (7, 8, 10)


def test_each_tuple_is_one_step_whatever_its_numbers(seeds):
    for seed in seeds:
        rng = random.Random(seed)
        states = rng.choices(range(3), k=rng.randint(2, 13))
        pairs = zip(states, states[1:], strict=False)
        steps = [(s, rng.randrange(2), rng.randrange(3), t) for s, t in pairs]
        flagged = [(*step, int(at == len(steps))) for at, step in enumerate(steps, 1)]
        for episode in (steps, flagged):
            total, layout = (
                sum(step[2] for step in steps),
                "s,a,r,s'" + ",done" * (episode is flagged),
            )
            assert returns([episode], layout=layout)[str(states[0])] == total
            try:
                assert returns([episode])[str(states[0])] == total
            except InputError as error:
                assert "several ways" in error.cause


@pytest.mark.parametrize(
    "name", ['say "hi"', "a b", "#1", "->", "Episode 2:", "a\nb", "nan", "'=x", (1, 2, 3, 4)]
)
def test_any_name_stays_one_name(name):
    frame = pd.DataFrame({"state": [name], "reward": [3], "next_state": ["z"]})
    for episodes in ([[name, "go", 3, "z"]], [[(name, "go", 3, "z")]], frame):
        learnt = mdpsolve.learn(method="mc", gamma=1, episodes=episodes)
        assert learnt.values[learnt.model.find_state(name)] == 3 and len(learnt.values) == 2


def test_a_float_is_the_fraction_that_it_stands_for():
    assert returns([[("A", 1 / 3), ("B", 0.1)]], exact=True)["A"] == Fraction(13, 30)


def test_the_index_of_a_frame():
    log = pd.DataFrame({"state": list("ABB"), "reward": [1, 2, 4], "next_state": list("BBT")})
    assert returns(log)["A"] == 7
    assert returns(log.set_axis(pd.Index([1, 1, 2], name="episode")))["A"] == 3
    assert returns(log.set_index("state").rename_axis(None))["A"] == 7
    for unnamed in (log.set_axis([1, 1, 2]), pd.concat([log[:2], log[2:]], keys=["x", "y"])):
        with pytest.raises(InputError, match="index has no name"):
            returns(unnamed)


def test_layouts_in_python():
    assert returns([[0, 1, -1, 4, 1, -2, 8]], layout="s,a,r")["0"] == -3
    assert returns(pd.DataFrame(STEPS), layout=["s", "a", "r", "s'"])["0"] == 7
    assert returns([[(*step, {"x": 1}) for step in STEPS]], layout="s,a,r,s',-")["0"] == 7
    cells = mdpsolve.learn(method="model", gamma=1, episodes=[[(1, 1), (1, 2)]], layout="s")
    assert list(cells.model.states) == ["(1,1)", "(1,2)"]


@pytest.mark.parametrize(
    ("episodes", "message"),
    [
        ([[0, 1, -1, 4, 1, -2, 8]], "several ways"),
        ([[(0, 1, 1, 1.0), (1, 1, 2, 10.5)]], "several ways"),
        ([[(0, 1, -1, 4), (5, 1, -1, 6)]], r"episodes\[0\]\[1\]: .* led to '4'"),
        ([[(0, 1, -1, 4), (4, 1, -1)]], r"episodes\[0\]\[1\]: this step has 3 values"),
        ([[tuple(range(8))]], "8 values"),
        ([[("A", "go", float("nan"), "B")]], "reward"),
        ([[("A", "go", float("inf"), "B")]], "must be a finite number"),
        ([[("A", "go", 10**400, "B")]], "past the limit"),
        ([["A", None, 1, "B"]], "no action"),
        (FRAME.assign(won=[False, False, True]), "may end episodes"),
        (FRAME.assign(reward=[1, None, 2]), r"episodes\[1\]: this step has no reward"),
        ([FRAME, FRAME[COLUMNS[:3]]], "same fields"),
        ([("A", "go", 1, False), ("B", "go", 2, True)], "is a flag"),
        ([1, 2], "is no episode"),
        ([[]], "no episodes"),
        (FRAME[:0], "no episodes"),
        (None, "a whole number, a file or a list"),
    ],
)
def test_faults(episodes, message):
    with pytest.raises(InputError, match=message):
        returns(episodes)


def test_numbers_may_be_text_as_on_the_command_line():
    for half in ("1/2", "0,5", " 50% ", Decimal("0.5"), np.float32(0.5), np.array(0.5)):
        learnt = mdpsolve.learn(method="td", alpha=half, gamma=half, episodes=["B 8 z", "A 1 B"])
        assert by_name(learnt)["A"] == (1 + 4 / 2) / 2
    world = mdpsolve.load(ROOT / "problems" / "grid4x3.yaml")
    typed = {"epsilon": "1/4", "seed": "3", "max_steps": 1e1, "episodes": 2e1, "gamma": "0,9"}
    plain = {"epsilon": 0.25, "seed": 3, "max_steps": 10, "episodes": 20, "gamma": 0.9}
    first, second = (mdpsolve.learn(world, method="sarsa", alpha=1, **k) for k in (typed, plain))
    assert first.q.any() and first.q.tolist() == second.q.tolist()


@pytest.mark.parametrize(
    "bad",
    ["half", [0.5], float("nan"), float("inf"), 1j, -1, 10**400, object()],
    ids=lambda bad: type(bad).__name__,
)
@pytest.mark.parametrize(
    "name", ["alpha", "gamma", "epsilon", "seed", "max_steps", "method", "start", "model"]
)
def test_a_bad_keyword_gets_a_clear_error(name, bad):
    world = mdpsolve.load(ROOT / "problems" / "grid4x3.yaml")
    with pytest.raises(InputError):
        mdpsolve.learn(**{"model": world, "method": "sarsa", "alpha": 1, "episodes": 1, name: bad})


def test_no_is_not_taken_for_true():
    with pytest.raises(InputError, match="True or False"):
        returns([STEPS], every_visit="no")


def test_memory_grows_with_the_steps_and_not_with_states_times_actions():
    episodes = [[(f"s{i}", f"a{i}", i, "z")] for i in range(4_000)]
    tracemalloc.start()
    learnt = mdpsolve.learn(method="model", gamma=1, episodes=episodes)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert learnt.values.tolist() == [*range(4_000), 0] and peak < 50_000_000
    with pytest.raises(InputError, match="16,000,000 entries"):
        mdpsolve.learn(method="sarsa", alpha=1, gamma=1, episodes=episodes)


def test_one_sequence_of_states_needs_no_outer_list():
    for states in (list("abba"), pd.Series([1, 2, 2, 1])):
        learnt = mdpsolve.learn(method="model", gamma=1, episodes=states, layout="s")
        assert learnt.model.probability.tolist() == [1, 0.5, 0.5]


def test_in_a_problem():
    world = mdpsolve.load(ROOT / "problems" / "grid4x3.yaml")
    for step in (((3, 3), "right", (4, 3)), ((3, 3), "right", 1, (4, 3), True)):
        learnt = mdpsolve.learn(world, method="mc", episodes=[[step]])
        assert by_name(learnt)["(3,3)"] == 1 and not learnt.notes
    gambler = mdpsolve.load(ROOT / "problems" / "gambler.yaml")
    assert by_name(mdpsolve.learn(gambler, method="mc", episodes=[[50.0, 50.0, 100.0]]))["50"] == 1
    with pytest.raises(InputError, match="never leads to 76"):
        mdpsolve.learn(gambler, method="mc", episodes=[[50, 25, 76]])


@pytest.mark.parametrize(
    ("samples", "layout", "rewards"),
    [
        ([(0, 1, 2, 1), (1, 1, 2, -1)], "s,a,s',r", [1, -1]),  # they link up as s,a,r,s'
        ([(0, "a", 2, 1.0), (1, "a", 2, 3.0)], "s,a,s',r", [1, 3]),
        ([[(0, 1, 2)], [(2, 0, 3)]], "s,a,r", [2, 3]),
    ],
)
def test_tuples_that_link_up_by_chance_need_a_layout(samples, layout, rewards):
    with pytest.raises(mdpsolve.InputError, match="several ways"):
        mdpsolve.learn(method="td", alpha=1, gamma=0, episodes=samples)
    learnt = mdpsolve.learn(method="td", alpha=1, gamma=0, episodes=samples, layout=layout)
    assert learnt.values.tolist()[:2] == rewards


def test_loose_triples_are_not_taken_for_steps_without_actions():
    with pytest.raises(mdpsolve.InputError, match="several ways"):
        mdpsolve.learn(method="mc", gamma=1, episodes=[(0, 1, 2), (2, 0, 3)])


@pytest.mark.parametrize("reward", [float("nan"), np.float32("inf"), -np.inf, "nan", "inf"])
@pytest.mark.parametrize("layout", [None, "s,a,r,s'"])
def test_a_reward_that_is_not_finite_is_refused(reward, layout):
    for episode in ([(0, 1, reward, 5)], [("A", "go", reward, "B")], f"0 go {reward} 5"):
        with pytest.raises(mdpsolve.InputError, match="reward"):
            mdpsolve.learn(method="mc", gamma=1, episodes=[episode], layout=layout)
