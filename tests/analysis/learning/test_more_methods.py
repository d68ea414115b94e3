"""1/n, expected SARSA, n steps and traces, against the book's boxes and known equivalences."""

import random
from collections import Counter, defaultdict
from fractions import Fraction

import pytest
from conftest import ROOT, by_name
from pytest import approx

import mdpsolve

ALPHA, GAMMA = Fraction(3, 10), Fraction(9, 10)
TRIP = "home bus -2 town walk 8 home walk 1 work\n"


def random_episodes(seed, revisits=True):
    rng, episodes = random.Random(seed), []
    for _ in range(rng.randint(1, 4)):
        states = rng.choices("ABCD", k=rng.randint(2, 7)) if revisits else rng.sample("ABCD", 3)
        steps = zip(states, [*states[1:], "end"], strict=True)
        episodes.append([(s, rng.choice("xyz"), rng.randint(-5, 5), t) for s, t in steps])
    return episodes


def learnt(episodes, method, alpha=ALPHA, **options):
    """The estimates that are not 0."""
    found = mdpsolve.learn(
        method=method, episodes=episodes, gamma=GAMMA, alpha=alpha, exact=True, **options
    )
    if found.q is None:
        return nonzero(by_name(found))
    return nonzero({(state, action): q for state, action, q in found.to_frame().values})


def nonzero(table):
    return {key: value for key, value in table.items() if value}


def keys_and_rewards(episode, method):
    keys = [step[0] if method == "td" else step[:2] for step in episode]
    return [*keys, "end"], [None, *(step[2] for step in episode)]


@pytest.mark.parametrize("method", ["td", "sarsa"])
@pytest.mark.parametrize("n", [1, 2, 3, 9])
@pytest.mark.parametrize("alpha", [ALPHA, "1/n"])
def test_n_steps_agree_with_the_books_indices(method, n, alpha):
    for seed in range(10):
        V, counts = defaultdict(int), Counter()
        for episode in random_episodes(seed):
            (S, R), T = keys_and_rewards(episode, method), len(episode)
            for tau in range(T):
                G = sum(GAMMA ** (i - tau - 1) * R[i] for i in range(tau + 1, min(tau + n, T) + 1))
                G += GAMMA**n * V[S[tau + n]] if tau + n < T else 0
                counts[S[tau]] += 1
                size = Fraction(1, counts[S[tau]]) if alpha == "1/n" else alpha
                V[S[tau]] += size * (G - V[S[tau]])
        assert learnt(random_episodes(seed), method, alpha, n_step=n) == nonzero(V)


@pytest.mark.parametrize("method", ["td", "sarsa"])
@pytest.mark.parametrize("lambda_", [0, Fraction(3, 5), 1])
def test_traces_agree_with_crediting_each_earlier_step(method, lambda_):
    for seed in range(15):
        V = defaultdict(int)
        for episode in random_episodes(seed):
            S, R = keys_and_rewards(episode, method)
            for t in range(len(episode)):
                delta = R[t + 1] + GAMMA * V[S[t + 1]] - V[S[t]]
                for k in range(t + 1):
                    V[S[k]] += ALPHA * delta * (GAMMA * lambda_) ** (t - k)
        assert learnt(random_episodes(seed), method, lambda_=lambda_) == nonzero(V)


def test_expected_sarsa_agrees_with_the_policys_chances():
    epsilon = Fraction(1, 4)
    for seed in range(15):
        Q, episodes = defaultdict(int), random_episodes(seed)
        actions = {step[1] for episode in episodes for step in episode}
        for s, a, r, t in (step for episode in episodes for step in episode):
            best = [b for b in actions if Q[t, b] == max(Q[t, c] for c in actions)]
            chance = {
                b: epsilon / len(actions) + (b in best) * (1 - epsilon) / len(best) for b in actions
            }
            Q[s, a] += ALPHA * (r + GAMMA * sum(chance[b] * Q[t, b] for b in actions) - Q[s, a])
        assert learnt(episodes, "expected-sarsa", epsilon=epsilon) == nonzero(Q)


@pytest.mark.parametrize("seed", range(8))
def test_known_equivalences(seed):
    episodes = random_episodes(seed)
    for method in ("td", "sarsa"):
        for alpha in (ALPHA, "1/n"):
            one_step = learnt(episodes, method, alpha)
            assert learnt(episodes, method, alpha, lambda_=0) == one_step
            assert learnt(episodes, method, alpha, n_step=1) == one_step
    assert learnt(episodes, "td", n_step=99) == learnt(episodes, "mc", every_visit=True)
    assert learnt(episodes, "td", "1/n", n_step=99) == learnt(
        episodes, "mc", None, every_visit=True
    )
    assert learnt(episodes, "expected-sarsa", epsilon=0) == learnt(episodes, "q-learning")
    once_each = random_episodes(seed, revisits=False)
    assert learnt(once_each, "td", lambda_=1) == learnt(once_each, "mc")


def test_an_episode_that_breaks_off_ends_on_an_estimate():
    start = {"B": {"y": 10}}
    assert learnt(["A x 1 A y 2 B y"], "sarsa", 1, n_step=5, initial_q=start)["A", "x"] == (
        1 + GAMMA * 2 + GAMMA**2 * 10
    )


@pytest.mark.parametrize(
    "options",
    [
        {"method": "td", "alpha": 0.01, "n_step": 3},
        {"method": "td", "alpha": 0.01, "lambda_": 0.7},
    ],
)
def test_simulated_values_approach_the_random_walks(options):
    walk = mdpsolve.load(ROOT / "problems" / "random-walk.yaml")
    values = by_name(mdpsolve.learn(walk, episodes=3000, seed=1, **options))
    assert [values[state] for state in "ABCDE"] == approx([k / 6 for k in range(1, 6)], abs=0.1)


def test_simulated_runs_keep_the_equivalences():
    cliff = mdpsolve.load(ROOT / "problems" / "cliff.yaml")

    def q(**options):
        return mdpsolve.learn(cliff, method="sarsa", alpha=0.5, episodes=30, seed=2, **options).q

    assert q(n_step=1) == approx(q()) and q(lambda_=0) == approx(q())
    assert q(n_step=4) != approx(q())


def test_a_short_simulation_is_worked_in_fractions():
    walk = mdpsolve.load(ROOT / "problems" / "random-walk.yaml", initial_values="1/2")
    options = {"method": "td", "alpha": "1/3", "lambda_": "1/2", "episodes": 2, "seed": 4}
    exact, decimal = (mdpsolve.learn(walk, exact=each, **options) for each in (True, False))
    assert all(isinstance(value, Fraction) for value in exact.values)
    assert exact.values.astype(float) == approx(decimal.values)


def test_traces_that_diverge_are_refused():
    with pytest.raises(mdpsolve.NoAnswer, match="without limit"):
        mdpsolve.learn(method="td", alpha=1, lambda_=1, gamma=1, episodes=["A 1 " * 9] * 400)


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("td --alpha 1/n", "U(home) ← −2 + 1/2·(1 + 0.5·0 − (−2)) = −0.5"),
        ("td --alpha 1 --n-step 2", "G(home) = −2 + 0.5·8 + 0.25·0 = 2"),
        ("td --alpha 1 --lambda 1/2 --exact", "U(home) ← −2 + 1·7·1/4 = −1/4"),
        ("expected-sarsa --alpha 1 --epsilon 0.2", "= 0.1·(−2) + 0.9·0 = −0.2"),
        ("sarsa --alpha 1", "alpha·(r + gamma·Q(s',a') − Q(s,a))"),
    ],
)
def test_the_arithmetic(run, options, shown):
    line = f"learn --from - --gamma 0.5 --method {options}"
    assert shown in run(line, TRIP).stdout
    for format in ("json", "latex", "markdown", "csv --updates"):
        assert "home" in run(f"{line} --format {format}", TRIP).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("q-learning --alpha 1 --n-step 2", "--n-step goes with"),
        ("td --alpha 1 --n-step 2 --lambda 1", "--n-step and --lambda do not"),
        ("expected-sarsa --batch", "do not go together"),
        ("td --alpha 1 --lambda 2", "--lambda must be from 0 to 1"),
        ("td --alpha 1 --initial-q 3", "learns no Q"),
    ],
)
def test_options_that_name_no_method(run, options, message):
    assert message in run(f"learn --from - --gamma 1 --method {options}", TRIP, status=2).stderr
