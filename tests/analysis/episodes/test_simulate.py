import pytest
from pytest import approx

GRID = "problems/grid4x3.yaml"
COIN = """
gamma: 1
start: 0
rules:
  state: {t: 0..1}
  action: [bet]
  terminal: t == 1
  steps:
    - draw: {win: bernoulli(0.5)}
      set: {t: 1}
      reward: 100 if win else -90
"""


@pytest.mark.parametrize(
    "options", [GRID, f"{GRID} --set reward_on=leaving --policy uniform", "problems/queue.yaml"]
)
def test_the_mean_return_agrees_with_the_value(run, options):
    result = run.json(f"simulate {options} --episodes 3000 --seed 7")
    assert result["mean_return"] == approx(
        result["expected_return"], abs=4 * result["standard_error"]
    )
    assert result == run.json(f"simulate {options} --episodes 3000 --seed 7")


def test_how_often_each_terminal_is_reached(run):
    result = run.json("simulate problems/gambler.yaml --start 50 --episodes 20000 --seed 1")
    assert result["terminals"] == approx({"100": 0.4, "0": 0.6}, abs=0.015)
    assert result["standard_error"] == approx((0.24 / 20000) ** 0.5, rel=0.02)


def test_cut_off_episodes_are_reported(run):
    result = run.json(f"simulate {GRID} --policy left --max-steps 50 --episodes 4")
    assert (result["cut_off"], result["expected_return"], result["mean_return"]) == (
        4,
        "-inf",
        approx(-2),
    )
    assert "cut off" in result["notes"][0]


def test_a_bet_pays_what_it_can_and_never_its_mean(run):
    result = run.json("simulate - --episodes 10000 --seed 1", COIN)
    assert result["standard_error"] == approx(95 / 100, rel=0.01)
    rows = run("simulate - --episodes 100 --seed 1 --format csv", COIN).stdout.split()[1:]
    assert {float(row.split(",")[1]) for row in rows} == {100, -90}


@pytest.mark.parametrize("exact", ["", "--exact"])
def test_the_queue_pays_whole_costs_and_its_trace_adds_up(run, exact):
    result = run.json(f"simulate problems/queue.yaml --start 15 --max-steps 200 --seed 1 {exact}")
    for trace in result["traces"]:
        costs = [step["reward"] for step in trace["steps"]]
        assert len(costs) == 200 and all(cost == int(cost) for cost in costs)
        assert trace["return"] == approx(sum(0.99**t * cost for t, cost in enumerate(costs)))


def test_lengths_and_endings(run):
    text = "gamma: 1\nterminals: [b]\ntransitions: [[a, go, a, 3/4, 1], [a, go, b, 1/4, 1]]"
    result = run.json("simulate - --episodes 20000 --max-steps 2 --seed 1", text)
    assert result["mean_steps"] == result["mean_return"] == approx(1.75, abs=0.015)
    assert result["terminals"] == approx({"b": 7 / 16}, abs=0.015)
    assert result["cut_off"] == round(20000 * (1 - result["terminals"]["b"]))


def test_what_a_state_is_worth_at_the_horizon_is_paid(run):
    text = "gamma: 0.5\nhorizon: 2\ninitial_values: {a: 8}\ntransitions: [[a, go, a, 1, 1]]"
    result = run.json("simulate -", text)
    assert result["mean_return"] == result["expected_return"] == 1 + 0.5 + 0.25 * 8
    assert result["cut_off"] == 0


@pytest.mark.parametrize(
    ("options", "steps"),
    [("", "2,062,000,000"), ("--max-steps 5000", "5,000,000,000"), ("--horizon 2001", "2,001,000")],
)
def test_too_many_steps_are_refused_before_any_is_taken(run, options, steps):
    error = run.error(f"simulate problems/queue.yaml --episodes 1000000 {options}")
    assert steps in error and "to expect" in error


def test_a_high_step_limit_is_fine_where_episodes_are_short(run):
    assert run.json("simulate - --episodes 1000 --max-steps 10000000", COIN)["mean_steps"] == 1


def test_a_lake_pays_only_at_its_goal(run):
    pytest.importorskip("gymnasium")
    text = "gamma: 1\ngymnasium: {id: FrozenLake-v1}"
    result = run.json("simulate - --episodes 4000 --seed 1", text)
    assert result["mean_return"] == result["terminals"]["15"] == approx(14 / 17, abs=0.025)


def test_a_reward_that_depends_on_the_observation(run, tmp_path):
    (tmp_path / "bet.pomdp").write_text(
        "discount: 0.5\nvalues: reward\nstates: 1\nactions: bet\nobservations: win lose\n"
        "T: * identity\nO: * uniform\nR: * : * : * : win 100\nR: * : * : * : lose -90\n"
    )
    result = run.json("simulate bet.pomdp --fully-observed --seed 1")
    assert {step["reward"] for step in result["traces"][0]["steps"]} == {100, -90}


def test_the_expected_steps_are_not_understated(run):
    # Every episode takes 250 steps, which a discount of 1 - 1/260 would count as 161.
    rows = ", ".join(f"[{i}, {i + 1}, 1, 0]" for i in range(300))
    text = f"gamma: 1\nstates: {list(range(301))}\nterminals: [300]\nchain: [{rows}]"
    line = "simulate - --episodes 10000000 --start 50 --max-steps 260"
    assert "2,500,000,000 simulated steps to expect" in run.error(line, text)
