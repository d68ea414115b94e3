"""Other programs' files and arrays, in and out."""

import pickle
import random
import sys
from pathlib import Path

import numpy as np
import oracle
import pytest
from conftest import ROOT
from mdptoolbox import example, mdp
from pytest import approx
from quantecon.markov import DiscreteDP, random_discrete_dp
from scipy import sparse

import mdpsolve
from mdpsolve import InputError, Model

TABLE = "state,action,next_state,probability,reward\nA,go,A,0.5,2.5\nA,go,B,0.5,1.5\n"
READ_TABLE = "vi t.csv --gamma 1 --terminal B"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t"),
        f"```csv\n{TABLE}```\n",
        TABLE.replace(",", " , ").replace("\n", "\r\n"),
        "\ufeffsep=;\nA title;;;;\n\nReward;P;Next "
        "State;ACTION;State;Note\n5/2;50%;A;go;A;x\n;;;;;\n1,5;0,500;B;go;A\n",
        TABLE.replace("0.5", '"0,5"').replace(
            "\nA,go,B", "\n# a note\n" + TABLE.splitlines()[0] + "\nA,go,B"
        ),
        "\n".join(f"{index or ''},{line}" for index, line in enumerate(TABLE.splitlines())),
    ],
)
def test_tables_as_spreadsheets_save_them(run, text):
    Path("t.csv").write_bytes(text.encode())
    assert run.json(READ_TABLE)["values"] == approx({"A": 4, "B": 0})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("2.5", "2,5"), "t.csv:2:1: error: this row has 6 cells"),
        (TABLE.replace("1.5", "(1.5)"), "negative"),
        (TABLE + "Total,,,1,4\n", "totals"),
        (TABLE.replace("1.5", "x"), "t.csv:3:12:"),
        (TABLE.replace(",1.5", ","), "t.csv:3:"),
        (TABLE.replace("reward", "prize"), "no column for reward"),
        (TABLE.partition("\n")[2], "no header"),
        (TABLE.replace("\n", ",1\n").replace("reward,1", "reward,done"), "'done'"),
        (TABLE.replace(",", ";").replace("0.5", "0,5").replace("1.5", "1.500"), "thousands"),
        (TABLE.replace("B", "C"), "no row has the state 'B'"),
    ],
)
def test_faults_in_tables(run, text, message):
    Path("t.csv").write_text(text)
    assert message in run.error(READ_TABLE)


@pytest.mark.parametrize("odd", ["1,250", "nan", "1_0", "1e-400", "1e400"])
def test_the_fast_path_for_many_numbers_refuses_alike(run, odd):
    rows = "".join(f"A;a{i};B;1;{i},5\n" for i in range(300))
    Path("t.csv").write_text(f"state;action;next;p;r\n{rows}")
    assert run.json(READ_TABLE)["values"]["A"] == 299.5
    Path("t.csv").write_text(f"state;action;next;p;r\n{rows}A;odd;B;1;{odd}\n")
    assert "t.csv:302:11:" in run.error(READ_TABLE)


def test_a_table_beside_the_problem(run):
    Path("problems/t.csv").write_text(TABLE.replace("2.5", "2*c"))
    Path("problems/p.yaml").write_text(
        "gamma: 1\nparameters: {c: 3}\nterminals: [B]\ntransitions: t.csv"
    )
    assert run.json("vi problems/p.yaml")["values"]["A"] == approx(7.5)
    Path("t.csv").write_text(TABLE)
    assert "--gamma" in run.error("vi t.csv --terminal B")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["forest", "sparse forest", "small", "random"])
def test_against_pymdptoolbox(name):
    np.random.seed(0)
    P, R = (
        example.forest(S=8)
        if "forest" in name
        else example.small()
        if name == "small"
        else example.rand(6, 3)
    )
    theirs = mdp.PolicyIteration(P, R, 0.9)
    theirs.run()
    ours = mdpsolve.solve(
        Model.from_arrays([sparse.csr_matrix(p) for p in P] if "sparse" in name else P, R, 0.9)
    )
    assert ours.values == approx(theirs.V) and tuple(ours.policy) == theirs.policy


def test_against_quantecon():
    # Puterman's two states, QuantEcon's own example, where -inf marks a missing action.
    R, Q = (
        np.array([[5, 10], [-1, -np.inf]]),
        np.array([[(0.5, 0.5), (0, 1)], [(0, 1), (0.5, 0.5)]]),
    )
    ours = mdpsolve.solve(Model.from_arrays(Q.transpose(1, 0, 2), R, 0.95))
    assert ours.values == approx(DiscreteDP(R, Q, 0.95).solve().v)
    theirs = random_discrete_dp(30, 4, 0.9, k=5, sparse=True, random_state=0)
    model = Model.from_arrays(
        theirs.Q, theirs.R, 0.9, s_indices=theirs.s_indices, a_indices=theirs.a_indices
    )
    assert mdpsolve.policy_iteration(model).values == approx(theirs.solve().v)


def test_reward_shapes_with_as_many_states_as_actions():
    P = np.array([np.eye(2), [[0, 1], [1, 0]]])
    square, cube = np.array([[1.0, 2], [3, 4]]), np.arange(8.0).reshape(2, 2, 2)
    assert list(Model.from_arrays(P, [1, 2], 0).reward) == [1, 1, 2, 2]
    assert list(Model.from_arrays(P, square, 0).reward) == [1, 2, 3, 4]
    for R in (cube, [sparse.csr_matrix(each) for each in cube]):
        assert list(Model.from_arrays(P, R, 0).reward) == [
            cube[0, 0, 0],
            cube[1, 0, 1],
            cube[0, 1, 1],
            cube[1, 1, 0],
        ]


@pytest.mark.parametrize(
    ("P", "R", "message"),
    [
        (np.ones((2, 3, 3)) / 3, np.zeros((2, 3)), "transpose"),
        (np.ones((3, 2, 3)) / 3, np.zeros(3), "QuantEcon"),
        (np.ones((1, 2, 2)), np.zeros(2), "sum to 2"),
        ([[[2, -1], [0, 1]]], np.zeros(2), "between 0 and 1"),
        ([np.eye(2)], [np.nan, 0], "finite"),
    ],
)
def test_bad_arrays(P, R, message):
    with pytest.raises(InputError, match=message):
        Model.from_arrays(P, R, 0.9)


def test_npz(run):
    np.savez("m.npz", P=[[[0.5, 0.5], [0, 1]]], R=[1, 0], terminals=[1])
    assert run.json("solve m.npz --gamma 1")["values"] == approx({"0": 2, "1": 0})
    assert "--gamma" in run.error("solve m.npz")
    np.savez("m.npz", P=np.array([{}]), R=[1])
    assert "pickle" in run.error("solve m.npz")
    Path("m.npz").write_text("not an archive")
    assert "not a usable" in run.error("solve m.npz")


@pytest.mark.parametrize(
    ("keys", "state", "value"),
    [
        ("id: FrozenLake-v1", "0", 14 / 17),
        ("id: CliffWalking-v1", "36", -13),
        ("id: FrozenLake-v1, desc: [SF, HG], is_slippery: no", "0", 1),
    ],
)
def test_gymnasium(run, keys, state, value):
    assert run.json("vi -", f"gamma: 1\ngymnasium: {{{keys}}}")["values"][state] == approx(value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("id: 'os:Thing-v0'", "import"),
        ("id: Blackjack-v1", "no table"),
        ("id: Nothing-v0", "could not make"),
        ("id: FrozenLake-v1, map_name: null", "random"),
    ],
)
def test_refused_environments(run, keys, message):
    assert message in run.error("vi -", f"gamma: 1\ngymnasium: {{{keys}}}")


def test_a_gymnasium_episode_ends_where_it_lands(run):
    lake = "simulate problems/frozen-lake.yaml"
    assert run.json(f"{lake} --policy 2 --episode '14 2 1 15'")["probability"] == approx(1 / 3)
    assert set(run.json(f"{lake} --episodes 200 --seed 1")["terminals"]) <= {
        "5",
        "7",
        "11",
        "12",
        "15",
    }


def test_a_result_can_cross_to_another_process():
    model = mdpsolve.load(ROOT / "problems" / "grid4x4.yaml")
    result = pickle.loads(pickle.dumps(mdpsolve.solve(model)))
    assert result.values[result.model.find_state((0, 0))] == approx(0.9**5)
    assert result.optimal_actions("0,0") == ["down", "right"] and result.q.max() == 1
    with pytest.raises(InputError, match="whole"):
        mdpsolve.value_iteration(model, iterations=2.5)


def test_a_missing_extra_names_its_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    assert 'pip install ".[gym]"' in run.error("vi problems/frozen-lake.yaml")


def test_cassandra_last_statement_wins(run):
    Path("m.mdp").write_text(
        "discount: 0.5 values: rewards states: a b actions: stay go start: b\n"
        "T: * : a : b 1  T: stay identity  T: go : * reset  T: go : b 1 0  # back\n"
        "R: * : * : * 9  R: go 0 4 .5 0  R: stay : * : * : * -1"
    )
    # Going round pays 4 and 0.5 in turn.
    assert run.json("vi m.mdp --exact")["values"] == {"a": "17/3", "b": "10/3"}


def test_cassandra_rewards_depend_on_observations(run):
    text = (
        "discount: 0.5 values: cost states: 1 actions: x observations: lo hi\nT: x uniform O: x "
        "0.25 0.75\nR: x : 0 : 0 4 8"
    )
    Path("m.POMDP").write_text(text)
    assert run.json("vi m.POMDP --fully-observed")["values"] == approx({"0": 14})
    for old, new, message in [
        ("0.75", "0.7", "sum to 0.95"),
        ("4 8", "4", ":3:14: error: expected 2"),
        ("T: x", "T: y", "no action 'y'"),
    ]:
        Path("m.POMDP").write_text(text.replace(old, new))
        assert message in run.error("vi m.POMDP --fully-observed")


@pytest.mark.parametrize("extension", ["yaml", "csv", "tsv", "npz", "mdp"])
def test_exports_read_back_to_the_same_utilities(run, extension):
    compared = 0
    for seed in range(60):
        rng = random.Random(seed)
        problem, gamma = oracle.random_problem(rng, extreme=False)
        if extension == "mdp":
            problem = {
                s: actions and {a: rng.choice(list(actions.values())) for a in "xy"}
                for s, actions in problem.items()
            }
        if (truth := oracle.optimum(problem, gamma)) is None:
            continue
        sign = 1 if extension in ("csv", "tsv") else (-1) ** seed
        run(f"export - -o out.{extension}", oracle.as_yaml(problem, gamma, sign))
        model = mdpsolve.load(
            f"out.{extension}", **({"gamma": gamma} if extension in ("csv", "tsv") else {})
        )
        names = list(problem) if extension == "mdp" else model.states
        assert dict(zip(names, sign * mdpsolve.solve(model).values, strict=True)) == approx(
            truth
        ), seed
        compared += 1
    assert compared > 40


@pytest.mark.parametrize(
    ("source", "target", "command"),
    [
        ("grid4x3.yaml --set reward_on=leaving --horizon 5", "yaml", "vi {}"),
        ("grid4x3.yaml --set reward_on=leaving --horizon 5", "npz", "vi {}"),
        ("corners.yaml", "yaml", "evaluate {} --policy drift"),
        ("tiger.yaml", "yaml", "belief {} listen:growl-left"),
        ("tiger.yaml", "pomdp", "belief {} listen:growl-left"),
        ("frozen-lake.yaml", "yaml", "vi {}"),
    ],
)
def test_exports_keep_what_the_format_holds(run, source, target, command):
    run(f"export problems/{source} -o out.{target}")
    before, after = (
        run.json(command.format(each)) for each in (f"problems/{source}", f"out.{target}")
    )
    key = "belief" if "belief" in command else "values"
    assert {state: after[key][state] for state in before[key]} == approx(before[key])


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("queue.yaml", "csv"),
        ("tiger.yaml", "npz"),
        ("gambler.yaml", "mdp"),
        ("grid4x3.yaml --horizon 3", "mdp"),
        ("grid4x3.yaml", "xyz"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(run, source, target):
    Path(f"out.{target}").write_text("precious")
    run.error(f"export problems/{source} -o out.{target}")
    assert Path(f"out.{target}").read_text() == "precious"
