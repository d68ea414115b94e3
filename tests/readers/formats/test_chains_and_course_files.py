"""Chains as matrices, edges, frames and arrays; Gymnasium's P; and files with numStates."""

from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import mdpsolve
from mdpsolve import InputError

SKY = np.array([[0.75, 0.25], [0.5, 0.5]])  # whose long run is 2/3 and 1/3
FRAME = pd.DataFrame(SKY, ["sun", "fog"], ["sun", "fog"])


@pytest.mark.parametrize(
    "text",
    [
        ",fog,sun\nsun,0.25,0.75\nfog,1/2,50%\n",
        "Weather;;\n\nfrom\\to;sun;fog\nsun;0,75;0,25\n;;\nfog;0,5;0,5\n",
        ",state,sun,fog\n,sun,0.75,0.25\n,fog,0.5,0.5\n",
        "\tsun\tfog\nsun\t0.75\t0.25\nfog\t0.5\t0.5\n",
        "| | sun | fog |\n|---|---|---|\n| sun | 0.75 | 0.25 |\n| fog | 0.5 | 0.5 |\n",
        "STATE,SUN,FOG\nsun,0.75,0.25\nfog,0.5,0.5\n",
        "fog,sun,state\n0.25,0.75,sun\n0.5,0.5,fog\n",
        "state,sun,fog,remarks\nsun,0.75,0.25,a guess\nfog,0.5,0.5,measured\n",
        "from,to,p\nsun,sun,0.75\nsun,fog,0.25\nfog,sun,0.5\nfog,fog,0.5\n",
    ],
)
def test_a_chain_needs_no_rewards_and_no_gamma(run, text):
    Path("t.csv").write_text(text)
    result = run.json("analyse t.csv")
    assert result["long_run"] == approx({"sun": 2 / 3, "fog": 1 / 3})
    assert "every step pays 0" in result["notes"][-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FRAME.T.to_csv(), "transpose"),
        (FRAME.assign(total=1).to_csv(), "'total' labels 0 of the rows"),
        (FRAME.rename({"fog": "mist"}).to_csv(), "t.csv:3:1"),
        (FRAME.to_csv(header=False, index=False), "no header"),
        ("from,to,p,gain\na,b,1,5\nb,a,1,7", "no column for reward"),
        ("from,verb,to,p\na,go,a,1\na,run,a,1", "column `action`"),
    ],
)
def test_faults(run, text, message):
    Path("t.csv").write_text(text)
    assert message in run.error("analyse t.csv")


def test_edges_with_rewards(run):
    Path("t.csv").write_text("from,to,p,reward\na,b,1,3\nb,a,1,0")
    assert run.json("solve t.csv --gamma 0.5")["values"] == approx({"a": 4, "b": 2})


@pytest.mark.parametrize(
    "frame",
    [
        FRAME[["fog", "sun"]],
        pd.DataFrame(SKY),
        FRAME.set_axis([(0, 1), (0, 2)]).set_axis([(0, 1), (0, 2)], axis=1),
        FRAME.set_axis(["p", "s"]).set_axis(["p", "s"], axis=1),
        FRAME.stack().rename_axis(["from", "to"]).to_frame("p"),
        FRAME.stack().rename_axis(["from", "to"]).reset_index(name="p").astype({"p": "float32"}),
    ],
)
def test_frames(frame):
    model = mdpsolve.load(frame)
    assert model.is_chain and mdpsolve.analyse(model).long_run == approx([2 / 3, 1 / 3])


def test_arrays(run):
    np.savez("m.npz", P=SKY)
    assert run.json("analyse m.npz")["long_run"] == approx({"0": 2 / 3, "1": 1 / 3})
    model = mdpsolve.Model.from_arrays(SKY, [3, 0], 0.5)
    assert mdpsolve.solve(model).values == approx(np.linalg.solve(np.eye(2) - SKY / 2, [3, 0]))


def test_gymnasiums_table():
    cliff = mdpsolve.load(gymnasium.make("CliffWalking").unwrapped.P, gamma=1)
    assert mdpsolve.solve(cliff).values[36] == approx(-13)
    named = {"in": {"stay": [(2 / 3, "in", 4, False), (1 / 3, "out", 4, True)]}}
    assert mdpsolve.solve(mdpsolve.load(named, gamma=1)).values == approx([12, 0])
    backwards = {1: [[(1, 0, 5, 0)]], 0: [[(1, 0, 1, 1)]]}
    assert mdpsolve.solve(mdpsolve.load(backwards, gamma=1)).values.tolist() == [1, 6]


@pytest.mark.parametrize(
    "outcomes", [[], [(1, 0, 0)], [(0.5, 0, 0, False)], [(1, 0, 0, "no")], [(1, 7, 0, False)]]
)
def test_a_fault_in_gymnasiums_table_names_its_entry(outcomes):
    with pytest.raises(InputError, match=r"P\[0\]\[1\]"):
        mdpsolve.load({0: {0: [(1, 0, 0, False)], 1: outcomes}}, gamma=0.5)


COURSE = """numStates 3
numActions 2
end 1
transition 0 0 1 3 1.0
transition 0 1 2 -1 1.0
transition 2 1 1 8 0.25
transition 2 1 2 1 0.75
mdptype episodic
discount  1.0
"""


def test_a_course_file(run):
    result = run.json("solve -", COURSE)  # U(2) = 2 + 3/4 (1 + U(2))
    assert list(result["values"].items()) == [("0", approx(10)), ("1", 0), ("2", approx(11))]
    assert run.json("analyse -", COURSE + "start 2")["expected_steps"] == approx(4)
    endless = COURSE.replace("end 1", "end -1\ntransition 1 0 1 2 1")
    assert run.json("solve - --gamma 0.5", endless)["values"]["1"] == approx(4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0 0 1 3 1.0", "0 0 1 1.0", ":4:1: error: this line has 5 words"),
        ("0 0 1 3", "0 0 9 3", "'9' is not in the list of states"),
        ("8 0.25", "0.25 8", ":6:1: error: a probability"),
        ("mdptype", "mdptipe", "did you mean 'mdptype'"),
        ("numStates 3", "numStates 999999999", "cannot have"),
        ("end 1", "end 1\nend 2", "twice"),
    ],
)
def test_faults_in_a_course_file(run, old, new, message):
    assert message in run.error("solve -", COURSE.replace(old, new))
