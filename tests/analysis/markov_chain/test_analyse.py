"""analyse against closed forms, and against dense matrix powers that share no code with it."""

import random
from fractions import Fraction

import numpy as np
import pytest
from conftest import WORLD, model_of
from oracle import as_yaml, random_problem

import mdpsolve
from mdpsolve import Model, analyse


def named(analysis, values):
    return {name: value for name, value in zip(analysis.model.states, values, strict=True) if value}


def walk(length, up, ends=True, start=1):
    """Steps of one along 0..length, whose ends are terminals or else walls."""
    return Model.from_function(
        [start],
        lambda x: [] if ends and x in (0, length) else ["go"],
        lambda x, _: [(up, min(x + 1, length), x), (1 - up, max(x - 1, 0), x)],
        gamma=1,
    )


def dense_uniform_chain(problem):
    states = list(problem)
    matrix, reward = np.zeros((len(states), len(states))), np.zeros(len(states))
    for row, actions in enumerate(problem.values()):
        matrix[row, row] = not actions
        for outcomes in actions.values():
            for target, chance, paid in outcomes:
                matrix[row, states.index(target)] += chance / len(actions)
                reward[row] += chance * paid / len(actions)
    return matrix, reward


@pytest.mark.parametrize("exact", [False, True])
def test_random_chains_against_matrix_powers(seeds, exact):
    for seed in seeds:
        rng = random.Random(seed)
        problem, _ = random_problem(rng, extreme=False)
        if seed % 2:  # one action leaves more periodic chains, and more closed classes
            problem = {state: dict(list(each.items())[:1]) for state, each in problem.items()}
        model = model_of(as_yaml(problem, Fraction(9, 10)))
        found = analyse(model.as_fractions() if exact else model, "uniform", steps=3)
        matrix, reward = dense_uniform_chain(problem)
        count = len(matrix)
        start = np.append(np.full(count - 1, 1 / (count - 1)), 0)
        lazy = (np.eye(count) + matrix) / 2  # the same long run, with no period
        for _ in range(30):
            lazy = lazy @ lazy
            lazy /= lazy.sum(axis=1, keepdims=True)
        long_run = start @ lazy
        assert found.long_run.astype(float) == pytest.approx(long_run, abs=1e-12)
        assert float(found.endings[-1]) == pytest.approx(long_run[-1], abs=1e-12)
        assert float(found.measures["reward"].per_step) == pytest.approx(
            long_run @ reward, abs=1e-9
        )
        value = start @ np.linalg.solve(np.eye(count) - 0.9 * matrix, reward)
        assert float(found.value) == pytest.approx(value, abs=1e-6)
        after_three = start @ np.linalg.matrix_power(matrix, 3)
        assert found.distribution[3, :-1].astype(float) == pytest.approx(after_three, abs=1e-14)
        if long_run[-1] > 1 - 1e-9:
            visits = np.linalg.solve(np.eye(count - 1) - matrix[:-1, :-1].T, start[:-1])
            assert found.visits[:-1].astype(float) == pytest.approx(visits)
            assert float(found.expected_steps) == pytest.approx(visits.sum())
        else:
            assert found.expected_steps == np.inf and found.visits is None
        assert not exact or (found.long_run.sum() == 1 and found.error_bound == 0)


def test_a_period_two_classes_and_an_ending():
    chain = {
        "s": {"a": "1/2", "c": "1/3", "T": "1/6"},
        "a": {"b": 1},
        "b": {"a": 1},
        "c": {"c": "3/4", "d": "1/4"},
        "d": {"c": 1},
    }
    problem = {"gamma": 0.5, "start": "s", "terminals": ["T"], "chain": chain}
    found = analyse(mdpsolve.load(problem).as_fractions())
    shares = {"a": "1/4", "b": "1/4", "c": "4/15", "d": "1/15", "T": "1/6"}
    assert named(found, found.long_run) == {state: Fraction(x) for state, x in shares.items()}
    assert found.closed_classes == 2


@pytest.mark.parametrize("length", [10, 900, 4000])
def test_the_fair_gambler(length):
    found = analyse(walk(length, 0.5, start=3))
    ruin = {"0": 1 - 3 / length, str(length): 3 / length}
    errors = [abs(chance - ruin[name]) for name, chance in named(found, found.endings).items()]
    assert sum(errors) <= found.error_bound + 1e-16 < 1e-7
    assert found.expected_steps == pytest.approx(3 * (length - 3), rel=1e-9)


def test_a_tiny_chance_keeps_its_digits():
    found = analyse(walk(200, 1 / 3))
    assert named(found, found.endings)["200"] == pytest.approx(1 / (2**200 - 1), rel=1e-9, abs=0)


def test_an_end_that_takes_for_ever_and_a_day():
    """Pushed away from the only exit, it needs 3 (2^(n + 1) - 1) - 3n - 3 steps from the top."""
    top = 900
    model = Model.from_function(
        [top],
        lambda x: ["go"] if x else [],
        lambda x, _: [(2 / 3, min(x + 1, top), 0), (1 / 3, x - 1, 0)],
        gamma=0.5,
    )
    assert analyse(model).expected_steps == pytest.approx(6 * 2.0**top, rel=1e-8)


@pytest.mark.parametrize("length", [5, 3000])
def test_a_queue_is_geometric(length):
    found = analyse(walk(length, 0.45, ends=False, start=length))
    weights = (0.45 / 0.55) ** np.array(found.model.states.objects, dtype=float)
    assert np.abs(found.long_run - weights / weights.sum()).sum() <= found.error_bound < 1e-7


def test_a_rare_state_with_a_huge_cost():
    def outcomes(x, _):
        cost = 1e30 if x == 100 else 0
        return [(1 / 3, min(x + 1, 900), cost), (2 / 3, max(x - 1, 0), cost)]

    found = analyse(Model.from_function([0], lambda x: ["go"], outcomes, gamma=0.5))
    assert found.measures["reward"].per_step == pytest.approx(1e30 / 2**101, rel=1e-6)


TWO_QUEUES = """
gamma: 0.9
rules:
  state: {a: 0..59, b: 0..59}
  steps:
    - draw: {event: {0: 0.24, 1: 0.26, 2: 0.2, 3: 0.3}}
      set:
        a: min(a + 1, 59) if event == 0 else (max(a - 1, 0) if event == 1 else a)
        b: min(b + 1, 59) if event == 2 else (max(b - 1, 0) if event == 3 else b)
      measures:
        empty: 1 if a == 0 else 0
"""


def test_two_queues_have_a_product_form():
    found = analyse(model_of(TWO_QUEUES))
    first, second = (load ** np.arange(60) for load in (24 / 26, 2 / 3))
    first, second = first / first.sum(), second / second.sum()
    assert np.abs(found.long_run - np.outer(first, second).ravel()).sum() <= found.error_bound
    assert found.means == pytest.approx({"a": first @ np.arange(60), "b": second @ np.arange(60)})
    assert found.measures["empty"].per_step == pytest.approx(first[0])


def test_a_measure_under_a_mixed_policy():
    text = """
    gamma: 0.5
    rules:
      state: {x: 0..0}
      action: {buy: 0..2}
      steps: [{measures: {bought: buy}}]
    """
    assert analyse(model_of(text), {"0": {"0": 0.25, "2": 0.75}}).measures["bought"] == (3, 1.5)


def test_an_exit_ends_in_the_state_that_it_leaves():
    entering = analyse(model_of(WORLD), steps=300)
    leaving = analyse(model_of(WORLD + "  reward_on: leaving\n"), steps=300)
    assert named(leaving, leaving.endings) == pytest.approx({"(4,3)": 72 / 73, "(4,2)": 1 / 73})
    assert leaving.expected_steps == pytest.approx(entering.expected_steps + 1)
    assert leaving.distribution == pytest.approx(entering.distribution)


STAY_THEN_LEAVE = {
    "gamma": 0.5,
    "terminals": ["T"],
    "transitions": [
        ["A", "leave", "T", 0.5, 3],
        ["A", "leave", "A", 0.5, 0],
        ["A", "stay", "A", 1, 1.4],
    ],
}


def test_a_horizon_follows_each_stage():
    model = mdpsolve.load(STAY_THEN_LEAVE, horizon=3).as_fractions()
    found = analyse(model, steps=3)
    assert found.value == Fraction(7, 5) * Fraction(3, 2) + Fraction(3, 8)
    assert found.distribution[:, 0].tolist() == [1, 1, 1, 0.5] and found.expected_steps == 3
    assert found.endings.tolist() == [0, 0.5] and found.at_horizon.tolist() == [0.5, 0.5]
    assert found.long_run is None
    with pytest.raises(mdpsolve.InputError, match="past the horizon of 3"):
        analyse(model, steps=4)


def test_what_is_left_at_the_horizon_counts():
    model = mdpsolve.load(STAY_THEN_LEAVE, horizon=2, initial_values={"A": 8})
    assert analyse(model, "leave").value == pytest.approx(1.5 + 0.375 + 8 / 16)


def test_a_start_at_a_terminal():
    found = analyse(mdpsolve.load(STAY_THEN_LEAVE), start="T", steps=1)
    assert (found.value, found.expected_steps, found.endings.tolist()) == (0, 0, [0, 1])
    assert found.distribution.tolist() == [[0, 1, 0]] * 2


def test_a_total_that_does_not_exist_spoils_nothing_else():
    rows = [["a", "go", "b", 1, 1], ["b", "go", "a", 1, -1], ["c", "go", "T", 1, 5]]
    model = mdpsolve.load({"gamma": 1, "terminals": ["T"], "transitions": rows})
    swinging = analyse(model, "go", start="a")
    assert swinging.value is None and "does not exist" in swinging.notes[-1]
    assert named(swinging, swinging.long_run) == {"a": 0.5, "b": 0.5}
    assert analyse(model, "go", start="c").value == 5


def test_what_floats_cannot_hold_is_refused():
    model = Model.from_function(
        [0],
        lambda x: ["go"] if x < 1200 else [],
        lambda x, _: [(1 / 3, x + 1, 0), (2 / 3, max(x - 1, 0), 0)],
        gamma=0.5,
    )
    with pytest.raises(mdpsolve.NoAnswer, match="cannot be counted"):
        analyse(model)


def sparse_chain(successors, chances):
    from scipy.sparse import csr_array

    count, width = successors.shape
    arrays = (np.tile(chances, count), successors.ravel(), width * np.arange(count + 1))
    return Model.from_arrays([csr_array(arrays, shape=(count, count))], np.zeros(count), 0.5)


def test_a_tangled_chain_against_its_powers():
    count = 12_000
    successors = np.random.default_rng(0).integers(count, size=(count, 4))
    found = analyse(sparse_chain(successors, [0.25] * 4), start=0, steps=120)
    assert np.abs(found.long_run - found.distribution[-1, :-1]).sum() <= found.error_bound < 1e-8


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs long floats")
def test_two_halves_that_are_seldom_left():
    """Each move is a permutation, so every state has the same share."""
    half, rng = 6_000, np.random.default_rng(0)
    within = [np.append(rng.permutation(half), half + rng.permutation(half)) for _ in range(2)]
    successors = np.column_stack([*within, np.roll(np.arange(2 * half), half)])
    found = analyse(sparse_chain(successors, [0.5, 0.5 - 1e-9, 1e-9]), start=0)
    assert np.abs(found.long_run - 0.5 / half).sum() <= found.error_bound < 1e-6


def test_a_slow_drift_to_a_far_end():
    """It mostly stays put, so a walk of modest length never sees where the time is spent."""
    states = np.arange(3_000)
    successors = np.clip(np.column_stack([states - 1, states, states + 1]), 0, 2_999)
    found = analyse(sparse_chain(successors, [0.001, 0.996, 0.003]), start=0)
    assert found.long_run[-2:] == pytest.approx([2 / 9, 2 / 3])


def test_the_exact_mean_of_a_real_variable():
    text = """
    gamma: 0.5
    rules:
      state: {k: {from: 1e-7, to: 1, points: 8}, mood: [up, down]}
      steps: [{reward: 0}]
    """
    assert analyse(model_of(text).as_fractions()).means == {"k": (1 + Fraction(1, 10**7)) / 2}
