"""Learning from given episodes, against the book's examples and against plain loops."""

import csv
import io
import random
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from statistics import mean

import pytest
from conftest import ROOT, by_name, model_of
from pytest import approx

import mdpsolve

# Sutton and Barto, example 6.4.
EIGHT = "A, 0, B, 0\n" + "B, 1\n" * 6 + "B, 0\n"
TRIPS = "home bus -2 town walk 8 work\nhome walk -4 town bus -1 town walk 6 work\n"
FROM_TRIPS = "learn --from - --gamma 0.5 --method"


def random_episodes(rng):
    """Lists of (state, action, reward, next state), each of which ends."""
    episodes = []
    for _ in range(rng.randint(1, 6)):
        states = [*rng.choices("ABCD", k=rng.randint(2, 7)), "end"]
        steps = zip(states, states[1:], strict=False)
        episodes.append([(s, rng.choice("xyz"), rng.randint(-5, 5), t) for s, t in steps])
    return episodes


def q_by_name(learnt):
    return {(state, action): q for state, action, q in learnt.to_frame().values}


def targets(method, episodes, table, gamma):
    """Each estimate that is updated and its target, from the table as it then stands."""
    actions = {action for episode in episodes for _, action, _, _ in episode}
    for episode in episodes:
        for t, (state, action, reward, reached) in enumerate(episode):
            if method == "td":
                yield state, reward + gamma * table[reached]
            elif method == "q-learning":
                yield (state, action), reward + gamma * max(table[reached, a] for a in actions)
            else:
                following = episode[t + 1][:2] if t + 1 < len(episode) else None
                yield (state, action), reward + gamma * table[following]


def table_of(learnt):
    return defaultdict(int, by_name(learnt) if learnt.q is None else q_by_name(learnt))


@pytest.mark.parametrize("method", ["td", "sarsa", "q-learning"])
def test_updates_agree_with_a_plain_loop(method):
    alpha, gamma = Fraction(3, 10), Fraction(9, 10)
    for seed in range(40):
        episodes, table = random_episodes(random.Random(seed)), defaultdict(int)
        for key, target in targets(method, episodes, table, gamma):
            table[key] = (1 - alpha) * table[key] + alpha * target
        learnt = mdpsolve.learn(method=method, episodes=episodes, alpha=0.3, gamma=0.9, exact=True)
        assert all(value == table[key] for key, value in table_of(learnt).items())


@pytest.mark.parametrize("method", ["td", "sarsa", "q-learning"])
def test_a_batch_leaves_each_estimate_at_the_mean_of_its_targets(method):
    for seed in range(25):
        episodes = random_episodes(random.Random(seed))
        learnt = mdpsolve.learn(method=method, episodes=episodes, batch=True, gamma=0.9, exact=True)
        table, aims = table_of(learnt), defaultdict(list)
        for key, target in targets(method, episodes, table, Fraction(9, 10)):
            aims[key].append(target)
        assert all(value == mean(aims[key] or [0]) for key, value in table.items())
        assert all(each.old == each.new for updates in learnt.updates for each in updates)


@pytest.mark.parametrize("every_visit", [False, True])
def test_monte_carlo_averages_returns(every_visit):
    for seed in range(30):
        episodes, returns = random_episodes(random.Random(seed)), defaultdict(list)
        for episode in episodes:
            states = [step[0] for step in episode]
            for t, state in enumerate(states):
                if every_visit or states.index(state) == t:
                    returns[state].append(sum(0.9**i * s[2] for i, s in enumerate(episode[t:])))
        learnt = mdpsolve.learn(method="mc", episodes=episodes, gamma=0.9, every_visit=every_visit)
        assert by_name(learnt) == approx({"end": 0} | {s: mean(G) for s, G in returns.items()})


def test_you_are_the_predictor(run):
    line = "learn --from - --gamma 1 --exact --method"
    assert run.json(f"{line} mc", EIGHT)["values"] == {"A": "0", "B": "3/4"}
    assert run.json(f"{line} mc --batch", EIGHT)["values"] == {"A": "0", "B": "3/4"}
    assert run.json(f"{line} td --batch", EIGHT)["values"] == {"A": "3/4", "B": "3/4"}


def test_constant_alpha_monte_carlo(run):
    # The returns from home are -2 + 8/2 = 2, and then -4 - 1/2 + 6/4 = -3.
    assert run.json(f"{FROM_TRIPS} mc --alpha 0,25", TRIPS)["values"]["home"] == 0.5 + 0.25 * -3.5


def test_the_estimated_model_is_a_problem_file(run):
    text = TRIPS + "town walk 1 home bus -2 town walk 7 work\n"
    result = run.json(f"{FROM_TRIPS} model", text)
    walks = [t for t in result["transitions"] if (t["state"], t["action"]) == ("town", "walk")]
    assert [(t["next"], t["probability"], t["reward"]) for t in walks] == [
        ("home", 0.25, 1),
        ("work", 0.75, 7),
    ]
    # town = 5.5 + home/8, and home = -2 + town/2.
    assert result["values"] == approx({"home": 0.8, "town": 5.6, "work": 0})
    run(f"{FROM_TRIPS} model -o learnt.yaml", text)
    assert run.json("solve learnt.yaml --exact")["values"]["town"] == "28/5"
    assert "estimated model" in run.error(f"{FROM_TRIPS} mc -o other.yaml", text)


def test_a_reward_that_never_varies_is_its_own_mean(run):
    assert run.json(f"{FROM_TRIPS} model", "a go 0.1 z\n" * 7)["transitions"][0]["reward"] == 0.1


def test_an_estimated_chain_keeps_its_endings(run):
    run("learn --from - --gamma 1 --method model -o chain.yaml", EIGHT)
    assert run.json("solve chain.yaml")["values"]["A"] == approx(0.75)


def test_the_arithmetic_is_in_every_format(run):
    line = f"{FROM_TRIPS} q-learning --alpha 0.5"
    assert "← 0 + 0.5·(−4 + 0.5·4 − 0) = −1" in run(line, TRIPS).stdout
    assert "← 0 + 1/2·(−1 + 1/2·4 − 0) = 1/2" in run(f"{line} --exact", TRIPS).stdout
    for format in ("markdown", "latex"):
        assert "Episode 2" in run(f"{line} --format {format}", TRIPS).stdout
    third = {"episode": 2, "state": "home", "action": "walk", "reward": -4, "next": "town"}
    third |= {"later": 4, "target": -2, "old": 0, "new": -1, "alpha": 0.5}
    assert run.json(line, TRIPS)["updates"][2] == third
    rows = list(csv.DictReader(io.StringIO(run(f"{line} --updates --format csv", TRIPS).stdout)))
    assert (len(rows), float(rows[2]["target"])) == (5, -2)
    assert "town,walk,5.0" in run(f"{line} --format csv", TRIPS).stdout
    assert "V(home) = (2 − 3)/2 = −0.5" in run(f"{FROM_TRIPS} mc --notation V", TRIPS).stdout


def test_long_output_is_cut_short_on_the_screen(run):
    text = "".join(f"s{i} go 1 s{i + 1} go 0 end\n" for i in range(2_000))
    for method in ("mc", "model", "q-learning --alpha 1"):
        assert len(run(f"{FROM_TRIPS} {method}", text).stdout.splitlines()) < 450
    assert "digits" in run.error(f"{FROM_TRIPS} td --alpha 0.1 --exact", text)


def test_a_problem_gives_actions_rewards_and_initial_values(run):
    Path("p.yaml").write_text(
        "gamma: 0.5\nterminals: [z]\ninitial_values: {b: 4}\n"
        "transitions: [[a, go, b, 1, -1], [b, quit, z, 1, -2], [b, wait, b, 1, 0]]"
    )
    line = "learn p.yaml --from - --alpha 0.5 --method"
    assert run.json(f"{line} td", "a go b quit z")["values"] == {"a": 0.5, "b": 1, "z": 0}
    result = run.json(f"{line} q-learning", "a go b quit z")
    assert result["q"] == {"a": {"go": 0.5}, "b": {"quit": 1, "wait": 4}}
    for method in ("td", "q-learning"):
        assert run.json(f"{line} {method} --batch", "a go b")["values"]["a"] == 1
    assert run.json(f"{line} sarsa --batch", "a go b wait")["values"]["a"] == 1
    result = run.json(f"{line} td", "a go 7 z")
    assert result["values"]["a"] == 3.5 and "never leads to z" in result["notes"][0]
    assert "no action 'quit'" in run.error(f"{line} td", "a quit 1 z")


def test_an_exit_may_lead_to_any_name(run):
    line = "learn problems/grid4x3.yaml --set reward_on=leaving --from - --method mc"
    assert run.json(line, "(3,3) right -0.04 (4,3) exit 1 x")["values"]["(3,3)"] == approx(0.96)


def test_costs_are_minimised():
    model = model_of(
        "gamma: 1\nobjective: min\nterminals: [z]\n"
        "transitions: [[a, go, b, 1, 1], [b, x, z, 1, 5], [b, y, z, 1, 2]]"
    )
    episodes = ["b x z", "b y z", "a go b x z"]
    for options in ({"alpha": 1}, {"batch": True}):
        learnt = mdpsolve.learn(model, method="q-learning", episodes=episodes, **options)
        assert by_name(learnt) == {"a": 3, "b": 2, "z": 0}
        assert model.actions[learnt.policy[1]] == "y"


def test_episodes_that_break_off(run):
    text = "a go 4 b go 2 end\nc go 1 a\n"
    result = run.json(f"{FROM_TRIPS} sarsa --alpha 1", text)
    assert result["q"]["c"]["go"] == 0 and "made no update" in result["notes"][-1]
    assert run.json(f"{FROM_TRIPS} sarsa --alpha 1", text[:-1] + " go")["q"]["c"]["go"] == 3
    assert (
        "before reaching a terminal state, in a" in run.json(f"{FROM_TRIPS} mc", text)["notes"][-1]
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--from - --gamma 1 --method td", "--alpha"),
        ("--from - --gamma 1 --method td --alpha 2", "at most 1"),
        ("--from - --method mc", "--gamma"),
        ("--from - --gamma 1 --method sarsa --alpha 1", "needs the actions"),
        ("--gamma 1 --method mc", "in one way"),
        ("--episodes 5 --method mc", "needs a problem"),
        ("--from - --gamma 1 --method mc --horizon 3", "none is given"),
        ("--from - --gamma 1 --method mc --plot a.png", "needs --episodes"),
        ("--from - --gamma 1 --method mc --check -", "only one file"),
    ],
)
def test_options_that_do_not_fit(run, line, message):
    assert message in run.error(f"learn {line}", EIGHT)


def test_options_with_no_effect_are_named(run):
    notes = run.json(f"{FROM_TRIPS} td --batch --alpha 1 --every-visit --seed 0", TRIPS)["notes"]
    assert all(word in " ".join(notes) for word in ("every visit", "Alpha", "seed"))


def test_in_a_notebook():
    pandas = pytest.importorskip("pandas")
    steps = pandas.DataFrame({"state": ["<a>"], "reward": [2.5], "next_state": ["z"]})
    learnt = mdpsolve.learn(method="mc", episodes=steps, gamma=1)
    assert isinstance(learnt, mdpsolve.Learnt) and "&lt;a&gt;" in learnt._repr_html_()
    assert learnt.to_frame().values.tolist() == [["<a>", 2.5], ["z", 0]]
    world = mdpsolve.load(ROOT / "problems" / "grid4x3.yaml")
    learnt = mdpsolve.learn(world, method="mc", episodes=[[(3, 3), "right", 1, (4, 3)]])
    assert by_name(learnt)["(3,3)"] == 1
