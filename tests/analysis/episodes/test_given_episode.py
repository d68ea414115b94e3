from pytest import approx

GRID = "problems/grid4x3.yaml"
NUMBERED = (
    "gamma: 0.5\nterminals: [2]\ntransitions: [[0, 1, 1, 1, 5], [1, 1, 2, 1/4, 0], [1, "
    "1, 2, 3/4, 8]]"
)


def test_one_episode(run):
    result = run.json(
        f"simulate {GRID} --gamma 0.9 --policy uniform --episode '2,3 right 3,3 up 1 (4,3)'"
    )
    assert (result["probability"], result["return"]) == approx(
        (0.25 * 0.8 * 0.25 * 0.1, -0.04 + 0.9)
    )
    result = run.json("simulate - --episode '0 1 5 1 1 8 2' --exact", NUMBERED)
    assert (result["probability"], result["return"]) == ("3/4", "9")
    assert "give the reward" in run.error("simulate - --episode '0 1 1 1 2'", NUMBERED)
    assert "never leads to (3,3)" in run.error(f"simulate {GRID} --episode '1,1 up 3,3'")


def test_without_a_policy_the_actions_are_taken_as_given(run):
    line = f"simulate {GRID} --episode '1,1 down 2,1 up 2,1'"
    assert run.json(line)["probability"] == approx(0.1 * 0.8)
    assert "0.1 · 0.8 = 0.08" in run(line).stdout
    assert run.json(f"{line} --policy optimal")["probability"] == 0


def test_rewards_that_reach_one_state_are_told_apart(run):
    # A full queue stays full if one is served and one arrives, or if nobody is served.
    line = "simulate problems/queue.yaml --episode"
    assert run.json(f"{line} '15 slow 35 15'")["probability"] == approx(0.65 * 0.4)
    assert run.json(f"{line} '15 slow 15 15' --exact")["probability"] == "53/100"
    assert "pays 15 or 35" in run.error(f"{line} '15 slow 21.58 15'")


def test_a_reward_may_be_given_as_it_was_printed(run):
    text = "gamma: 0.5\ntransitions: [[a, go, a, 1, 2**0.5]]"
    assert run.json("simulate - --episode 'a go 1.4142 a'", text)["return"] == approx(2**0.5)
    assert "never pays 1.41" in run.error("simulate - --episode 'a go 1.41 a'", text)


def test_options_that_have_no_effect_are_named(run):
    assert "--seed" in run.json(f"simulate {GRID} --episode '1,1 up 1,2' --seed 0")["notes"][0]


def test_with_a_horizon_each_step_has_its_own_policy(run):
    text = "gamma: 1\nhorizon: 3\nterminals: [z]\n"
    text += "transitions: [[a, wait, a, 1, 1], [a, sell, z, 1, 5]]"
    line = "simulate - --policy optimal --episode"
    assert run.json(f"{line} 'a wait a wait a sell z'", text)["probability"] == 1
    assert run.json(f"{line} 'a wait a sell z'", text)["probability"] == 0


def test_a_chains_episodes_have_no_actions(run):
    line = "simulate problems/random-walk.yaml"
    result = run.json(f"{line} --episode 'C D 0 E right'")
    assert (result["probability"], result["return"]) == (0.125, 1)
    assert "a step from C never leads to E" in run.error(f"{line} --episode 'C E'")
    assert "terminal 'left'" in run.error(f"{line} --episode 'A left A'")
    printed = run(f"{line} --episodes 1 --seed 1").stdout
    episode = printed.split("Episode 1")[1].split("\n\n")[0].partition("\n")[2]
    assert "policy" not in printed
    assert run.json(f"{line} --episode '{episode}'")["probability"] == 0.5 ** (
        len(episode.split()) // 2
    )
