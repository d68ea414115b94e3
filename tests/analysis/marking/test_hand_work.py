"""`learn --check`. Every table here was worked out on paper, with gamma 1/2 and alpha 1/4."""

from pathlib import Path

import pytest

TD = "td --alpha 0.25"


@pytest.fixture
def check(run):
    Path("e.txt").write_text("a x 8 b y -16 end\na x 8 b y -16 end\n")

    def marked(method, answers, status=1):
        return run.json(
            f"learn --from e.txt --gamma 0.5 --method {method} --check -", answers, status
        )

    return marked


@pytest.mark.parametrize(
    ("method", "answers"),
    [
        (TD, "V(a) = 3\nV(b) = -7"),
        (TD, "| | a | b |\n|---|---|---|\n| V0 | 0 | 0 |\n| V1 | 2 | -4 |\n| V2 | 3 | -7 |"),
        (TD, "Episode 1\na 2\nb -4\nEpisode 2\na 3\nb -7"),
        (TD, "V1(a) = 2\nV2(b) = -4\nV3(a) = 3\nV4(b) = -7"),
        ("q-learning --alpha 0.25", "Q(a,x) = 3,5\nQ(b,y) = -7\npi(a) = x"),
        ("sarsa --alpha 0.25", "Q1(a,x) = 2\nQ2(a,x) = 3\nQ2(b,y) = -7"),
        ("mc", "a 0\nb -16"),
        (
            "model",
            "Homework 3\nT(a, x, b) = 2/2 = 1, R(a,x,b) = 8\nP(end | b, y) = 1\nT(a,x,a) = 0",
        ),
        ("model", "T(a, x, b) = 1\nV(a) = 0\nV(b) = -16"),
    ],
)
def test_right_work(check, method, answers):
    result = check(method, answers, status=0)
    assert result["correct"] and result["right"] == result["total"] == 2


@pytest.mark.parametrize(
    ("method", "answers", "cause"),
    [
        (TD, "a 2.5\nb -7", "no_discount"),
        (TD, "a 1.5\nb -3.5", "discounted_reward"),
        (TD, "a 3.5\nb -7", "reward_only"),
        (TD, "a 0\nb -16", "monte_carlo"),
        (TD, "a 3\nb -15", "alpha_swapped"),
        (TD, "a 3.5\nb -8", "old_not_subtracted"),
        (TD, "a 1.5\nb -4", "old_dropped"),
        (TD, "a 2.25\nb -7", "backwards"),
        (TD, "a 2\nb -4", "stopped_early"),
        ("sarsa --alpha 0.25", "Q(a,x) = 3.5\nQ(b,y) = -7", "q_learning"),
        ("q-learning --alpha 0.25", "Q(a,x) = 3\nQ(b,y) = -7", "sarsa"),
        ("q-learning --alpha 0.25", "Q(a,x) = 3\nQ(b,y) = -7", "tried_actions_only"),
        ("q-learning --alpha 0.25", "Q(a,x) = 8\nQ(b,y) = -16", "no_alpha"),
        ("td --alpha 1/n", "a 0\nb -16", "no_alpha"),
        (f"{TD} --n-step 2", "a 3\nb -7", "one_step"),
        (f"{TD} --lambda 1", "a 3\nb -7", "one_step"),
        ("expected-sarsa --alpha 0.25", "Q(a,x) = 3.50\nQ(b,y) = -7", "q_learning"),
        ("q-learning --alpha 0.25 --initial-q 4", "Q(a,x) = 3.5\nQ(b,y) = -7", "started_from_zero"),
        ("mc", "a 0\nb -32", "not_averaged"),
        ("mc", "a 0\nb 0", "whole_episode"),
        ("model", "T(a,x,b) = 1/2\nT(b,y,end) = 0.5", "divided_by_steps"),
        ("model", "R(a,x,b) = 16", "not_averaged"),
    ],
)
def test_the_mistake_is_named(check, method, answers, cause):
    result = check(method, answers)
    assert not result["correct"] and cause in [each["cause"] for each in result["diagnosis"]]


def test_mistakes_that_need_a_second_visit(run):
    Path("e.txt").write_text("a x 8 a y 4 end\n")

    def cause(method, answers):
        line = f"learn --from e.txt --gamma 0.5 --method {method} --check -"
        return run.json(line, answers, 1)["diagnosis"][0]["cause"]

    assert cause("mc", "a 7") == "every_visit"
    assert cause("mc --every-visit", "a 10") == "first_visit"
    assert cause("model", "T(a,x,a) = 0.5") == "divided_by_visits"


def test_mistakes_about_which_table_to_start_from(run):
    Path("p.yaml").write_text(
        "gamma: 0.5\nterminals: [z]\ninitial_values: {a: 16}\nchain: {a: b, b: {a: 0.5, z: 0.5}}"
    )
    Path("e.txt").write_text("b z\na b a\n")

    def causes(answers):
        line = f"learn p.yaml --from e.txt --method {TD} --check -"
        return [each["cause"] for each in run.json(line, answers, 1)["diagnosis"]]

    # Rightly a falls to 12, and b then rises to 12/8.
    assert causes("a 12\nb 2") == ["old_values"]
    assert "started_from_zero" in causes("a 0\nb 0")


def test_answers_in_the_shape_of_the_problems_grid(run):
    Path("e.txt").write_text("2,3 right 3,3 right 4,3")
    for method in ("model", "mc"):
        line = f"learn problems/grid4x3.yaml --from e.txt --method {method} --check -"
        assert run.json(line, "0 0.96 1 +1\n0 # 0 -1\n0 0 0 0")["right"] == 2


def test_a_slip_is_not_given_a_cause(check, run):
    result = check(TD, "a 3.123\nb -7")
    assert result["wrong"] == {"a": {"given": 3.123, "expected": 3}} and not result["diagnosis"]
    assert check(f"{TD} --tolerance 0.2", "a 3.123", status=0)["missing"] == ["b"]
    line = "learn --from e.txt --gamma 0.5 --check - --method"
    assert "← 2 + 0.25·(8 + 0.5·(−4) − 2) = 3" in run(f"{line} {TD}", "a 3.123", 1).stdout
    assert "T(a,x,b) = 2/2 = 1" in run(f"{line} model", "T(a,x,b) = 0.9", 1).stdout
    assert "a,0.9,1.0,false" in run(f"{line} model --format csv", "T(a,x,b) = 0.9", 1).stdout


def test_what_cannot_be_marked_is_for_review(check):
    assert "has no Q(a,x)" in check("mc", "Q(a,x) = 1", 2)["review"][0]
    assert "2 episodes" in check("mc", "V3(a) = 1", 2)["review"][0]
    assert check("model", "T(a,x,c) = 1", 2)["unread"] == [1]
    assert not check("mc", "end 0")["correct"]
    assert check("model", "T(a,x,b) = 1\n[0, -3]")["wrong"]["b"]["given"] == -3
    assert check("model", "T(a,x,b) = 1\nb -3")["wrong"]["b"]["expected"] == -16
