"""Each proof is given wrong values and bad policies. It must cover the error, or decline."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from conftest import model_of

from mdpsolve import Model
from mdpsolve.solvers import bellman
from mdpsolve.solvers.average import bounds
from mdpsolve.solvers.average.evaluation import evaluated
from mdpsolve.solvers.average.improvement import round_of
from mdpsolve.solvers.chains import linear
from mdpsolve.solvers.chains.fate import fate
from mdpsolve.solvers.chains.linear import LinearSystem
from mdpsolve.solvers.chains.long_run import LongRun
from mdpsolve.solvers.engine import choice as engines
from mdpsolve.solvers.estimates.estimate import Method
from mdpsolve.solvers.optimum import certificate, core, interval_iteration, methods
from mdpsolve.solvers.optimum.accuracy import Accuracy
from mdpsolve.solvers.optimum.certificate import Candidate
from mdpsolve.solvers.plan import Attempt

STATES = 7
ANYTHING = Accuracy(1.0, absolute=1e9)
KINDS = ["discounted", "acyclic", "costs", "pays", "mixed"]


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch, engine):
    monkeypatch.setattr(engines, "CLASSROOM_STATES", 0)


class Problem:
    """Two actions in each state, and a terminal that every policy reaches, though slowly."""

    def __init__(self, kind, seed):
        self.rng = rng = np.random.default_rng(seed)
        P = rng.random((2, STATES, STATES + 1)) ** 3
        if kind == "acyclic":
            P = np.triu(P, 1) * 0.05 + np.eye(STATES, STATES + 1, 1)
        else:
            P[:, :, -1] = 0.05 * (rng.random((2, STATES)) < 0.5)
            P[:, 0, -1] = 0.05
        self.P = P / P.sum(axis=2, keepdims=True)
        low, high = {"costs": (-2, -1), "pays": (1, 2)}.get(kind, (-1, 1))
        self.R, self.gamma = (
            rng.uniform(low, high, (STATES, 2)),
            0.95 if kind == "discounted" else 1,
        )
        padded = np.pad(self.P, ((0, 0), (0, 1), (0, 0))), np.pad(self.R, ((0, 1), (0, 0)))
        self.model = Model.from_arrays(*padded, self.gamma, terminals=[STATES])
        policies = map(np.array, itertools.product((0, 1), repeat=STATES))
        self.best = max(policies, key=lambda actions: self.worth(actions).sum())
        self.truth = self.worth(self.best)

    def worth(self, actions, extra=0):
        states = np.arange(STATES)
        matrix = np.identity(STATES) - self.gamma * self.P[actions, states, :-1]
        return np.append(np.linalg.solve(matrix, self.R[states, actions] + extra), 0)

    def choice(self, actions):
        return np.append(2 * np.arange(STATES) + actions, -1)

    def wrong_values(self):
        """Noise, and errors that add up along the way: those have the smallest residuals."""
        yield self.truth + np.append(self.rng.normal(0, 1e-3, STATES), 0)
        for extra in (1e-3, -1e-3):
            yield self.worth(self.best, extra)
        yield self.worth(self.rng.integers(2, size=STATES))

    def candidates(self):
        for values in self.wrong_values():
            for actions in (self.best, self.rng.integers(2, size=STATES)):
                found = bellman.advantages(self.model, values)
                yield Candidate(self.model, values, self.choice(actions), found, ANYTHING), actions


def by_structure(candidate):
    return certificate.quick_bound(
        candidate.process, candidate.values, candidate.residual, ANYTHING
    )


def by_bonus(candidate):
    def solve(process, tolerance):
        return methods.estimates_near(Attempt(Method.MODIFIED), values, process, tolerance)

    process, values = candidate[:2]
    return certificate.bound_by_bonus(process, values, candidate.residual, ANYTHING, solve)


@pytest.mark.parametrize(
    ("proof", "kind"),
    [
        *((by_structure, kind) for kind in KINDS[:-1]),
        *((certificate.tight_bound, kind) for kind in KINDS),
        (by_bonus, "mixed"),
        (by_bonus, "acyclic"),
    ],
)
def test_a_bound_covers_the_error_and_what_the_policy_loses(proof, kind):
    given = 0
    for seed in range(6):
        problem = Problem(kind, seed)
        for candidate, actions in problem.candidates():
            if (bound := proof(candidate)) is not None:
                given += 1
                assert (np.abs(candidate.values - problem.truth) <= bound + 1e-12).all()
                assert (candidate.values - problem.worth(actions) <= bound + 1e-12).all()
    assert given >= 12


@pytest.mark.parametrize("kind", KINDS)
def test_bounds_for_each_state_cover_the_error(kind):
    """Where one number for all the states would be too wide, each gets its own."""
    for seed in range(6):
        problem = Problem(kind, seed)
        for candidate, _ in problem.candidates():
            for proof in (certificate._by_the_longest_path, certificate._by_steady_steps):
                bound = proof(problem.model, candidate.values, candidate.residual)
                assert (
                    bound is None
                    or (np.abs(candidate.values - problem.truth) <= bound + 1e-12).all()
                )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", [Method.MODIFIED, Method.COMPONENTS])
def test_the_loop_accepts_no_wrong_estimate(kind, method, monkeypatch):
    problem = Problem(kind, 0)
    wrong = [methods.Estimate(values) for values in problem.wrong_values()][:3]
    right = methods.Estimate(problem.truth)
    monkeypatch.setattr(methods, "estimates", lambda *_: [*wrong, right])
    found = core.first_proved(problem.model, [Attempt(method, 50)], Accuracy(1.0))
    assert np.abs(found.values - problem.truth).max() < 1e-9


@pytest.mark.parametrize("kind", KINDS)
def test_an_upper_bound_is_above_the_truth(kind):
    for seed in range(6):
        problem = Problem(kind, seed)
        for values in problem.wrong_values():
            upper = interval_iteration.upper_bound(problem.model, values, Accuracy(1.0, 0.05))
            assert upper is None or (upper >= problem.truth - 1e-12).all()


LOOP = """
gamma: 1
terminals: [end]
transitions:
  - [here, wait, here, 1, 0]
  - [here, try, end, 0.5, 1]
  - [here, try, here, 0.5, 0]
  - [here, quit, end, 1, 0.2]
"""


@pytest.mark.parametrize(
    ("action", "value", "is_earned"),
    [("try", 0.9, True), ("try", 1.1, False), ("quit", 0.9, False), ("wait", 0.9, False)],
)
def test_a_lower_bound_must_be_earned(action, value, is_earned):
    model = model_of(LOOP)
    choice = np.array([list(model.actions).index(action), -1])
    assert interval_iteration.earns(model, choice, np.array([value, 0])) == is_earned


def test_interval_iteration_claims_nothing_for_a_policy_that_only_waits():
    """From values that are right already, waiting ties with trying, and comes first."""
    model, start = model_of(LOOP), np.array([1.0, 0])
    for estimate in interval_iteration.interval_iteration(model, Accuracy(1.0), start, 100):
        assert estimate.interval is None or model.action_name(estimate.choice[0]) == "try"


CLOCK = """
gamma: 1
rules:
  state: {day: 0..30, stock: 0..40}
  action: {order: 0..40 - stock}
  terminal: day == 30
  steps:
    - {set: {stock: stock + order}, reward: -order}
    - draw: {asked: "binomial(20, 0.4)"}
      set: {stock: "max(stock - asked, 0)", day: day + 1}
      reward: 3*min(stock, asked)
"""


def test_the_bounds_of_a_clock():
    model = model_of(CLOCK)
    truth = model.zeros()
    for _ in range(30):
        truth = bellman.backup(model.written_out(), truth)
    days_left = 30 - model.states.positions("day")
    for error in (1e-3 * days_left, -1e-3 * days_left):
        values = truth + error
        choice, found = bellman.rank(model, values).choice, bellman.advantages(model, values)
        candidate = Candidate(model, values, choice, found, ANYTHING)
        by_time = certificate._by_the_longest_path(model, values, candidate.residual)
        for bound in (by_time, certificate.bound_by_the_clock(candidate)):
            assert (np.abs(error) <= bound).all() and bound.max() < 0.1


def endless(seed):
    rng = np.random.default_rng(seed)
    P = rng.random((2, 5, 5)) ** 4
    P[:, 2:, :2] *= seed % 2  # which leaves some states transient
    P, R = P / P.sum(axis=2, keepdims=True), rng.normal(size=(5, 2))

    def gain_and_bias(actions):
        moves, reward = P[actions, range(5)], R[range(5), actions]
        limit = np.linalg.matrix_power(moves, 2**20)
        gain = limit @ reward
        return gain, np.linalg.solve(np.identity(5) - moves + limit, reward - gain)

    return Model.from_arrays(P, R, 1), gain_and_bias


@pytest.mark.parametrize("seed", range(6))
def test_no_policy_beats_the_highest_gain_found_from_any_policy(seed):
    model, gain_and_bias = endless(seed)
    policies = list(itertools.product((0, 1), repeat=5))
    best = np.max([gain_and_bias(actions)[0] for actions in policies], axis=0)
    for actions in policies[::5]:
        latest = round_of(model, 2 * np.arange(5) + actions, None, None)
        assert (bounds.highest_gain(model, latest, Accuracy(1.0)) >= best - 1e-9).all()


def test_the_bias_that_a_bad_policy_leaves_is_seen():
    text = (
        "terminals: []\ntransitions: [[a, poor, b, 1, 1], [a, rich, b, 1, 3], [b, stay, b, 1, 5]]"
    )
    model = model_of(text).changed(gamma=Fraction(1))
    latest = round_of(model, np.array([0, 2]), None, None)
    assert bounds.bias_left_to_gain(model, latest, Accuracy(1.0))[0] >= 2


@pytest.mark.parametrize("seed", range(6))
def test_the_errors_of_a_gain_and_a_bias_cover_a_sloppy_linear_solver(seed, monkeypatch):
    model, gain_and_bias = endless(seed)
    rng, exactly = np.random.default_rng(seed), LinearSystem.solve

    def sloppily(system, *arguments, **options):
        return exactly(system, *arguments, **options) * rng.normal(1, 1e-4, 5)

    monkeypatch.setattr(LinearSystem, "solve", sloppily)
    monkeypatch.setattr(f"{LongRun.__module__}.MOST_PASSES", 1)
    found, (gain, bias) = evaluated(model.following(model.first_choice())), gain_and_bias([0] * 5)
    assert found.is_proved and np.abs(found.bias - bias).max() > 1e-7
    assert (np.abs(found.gain - gain) <= found.gain_error + 1e-9).all()
    assert (np.abs(found.bias - bias) <= found.bias_error + 1e-9).all()


@pytest.mark.parametrize("seed", range(4))
def test_the_errors_of_visits_cover_a_sloppy_refinement(seed, monkeypatch):
    problem, refined = Problem("mixed", seed), linear._refined
    chain = problem.model.following(problem.choice(problem.best))
    start, noise = np.identity(STATES + 1)[0], problem.rng.normal(1, 1e-9, STATES + 1)
    monkeypatch.setattr(linear, "ELIMINATED_TRANSITIONS", 0)
    monkeypatch.setattr(linear, "_refined", lambda *arguments: refined(*arguments) * noise)
    moves = problem.P[problem.best, range(STATES), :-1]
    truth = np.linalg.solve(np.identity(STATES) - moves.T, start[:-1])
    found = fate(chain, start, chain.successor)
    error = np.abs(found.visits.values[:-1] - truth)
    assert error.max() > 1e-10 and (error <= found.visits.errors[:-1]).all()
    assert abs(found.endings.values[-1] - 1) <= found.endings.errors[-1]
