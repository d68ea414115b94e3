"""analyse along parameters, against closed forms."""

import csv
import io
import pickle
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from conftest import model_of
from pytest import approx

import mdpsolve
from mdpsolve import limits
from mdpsolve.analysis.markov_chain import analyse as chains
from mdpsolve.analysis.sensitivity.values import read_values
from mdpsolve.errors import InputError
from mdpsolve.readers.problem import Problem

# A day's work earns the wage and spoils a part with the chance `risk`. A day's rest earns 1.
JOB = """
gamma: 0.5
parameters: {wage: 2, risk: 0.25}
start: 0
rules:
  state: {spoilt: 0..1}
  action: {work: 0..1}
  steps:
    - draw: {bad: bernoulli(risk*work)}
      set: {spoilt: bad}
      reward: wage if work else 1
      measures: {waste: bad}
policies:
  busy: {work: 1}
  idle: {work: 0}
"""
# A fair walk from 1 reaches n with the chance 1/n, after n - 1 steps on average.
WALK = """
gamma: 1
parameters: {n: 4}
start: 1
rules:
  state: {x: 0..n}
  terminal: x == 0 or x == n
  steps:
    - {draw: {up: bernoulli(1/2)}, set: {x: x + 2*up - 1}, reward: -1}
"""


@pytest.fixture
def job(run):
    for name, text in (("job.yaml", JOB), ("walk.yaml", WALK)):
        with open(name, "w") as file:
            file.write(text)
    return lambda options, **more: run(f"analyse job.yaml {options}", **more).stdout


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("4,6,12", "4 6 12"),
        ("4,4,6", "4 6"),
        ("0..1:0.25", "0 1/4 1/2 3/4 1"),
        ("0,5..1,5:0,5", "1/2 1 3/2"),
        ("0..1:0,3", "0 3/10 3/5 9/10"),
        ("3 .. 1", "3 2 1"),
        ("-1..0:1/2", "-1 -1/2 0"),
        ("0,5; 1,5; 3..4", "1/2 3/2 3 4"),
        ("2%, 1/3", "1/50 1/3"),
        (np.linspace(0, 0.3, 4), "0 1/10 1/5 3/10"),
    ],
)
def test_lists_and_ranges(text, values):
    assert read_values("x", text) == approx(list(map(Fraction, values.split())), abs=1e-16)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--vary wage=0,5", "decimal comma"),
        ("--vary wage=0,5..20:5", "may be a decimal comma"),
        ("--vary wage=1,2,5..8", "semicolons"),
        ("--vary wage=0..0.5", "needs a step"),
        ("--vary wage=0..1:0", "above 0"),
        ("--vary wage=1:5:1", "is no range"),
        ("--vary wage=", "no value"),
        ("--vary wage", "NAME=VALUES"),
        ("--vary wave=1", "did you mean 'wage'"),
        ("--vary wage=1..1000 --vary risk=0..1:0.001", "1,001,000 points"),
        ("--vary wage=1 --vary wage=2", "twice"),
        ("--vary gamma=0.5 --gamma 0.9", "fixed by --gamma"),
        ("--vary risk=0.5,2", "with risk = 2"),
        ("--vary wage=1,2 --axes wage", "add --plot"),
    ],
)
def test_bad_options(run, job, options, cause):
    assert cause in run.error(f"analyse job.yaml {options}")


def test_every_combination_solves_again_and_has_differences(run, job):
    found = run.json(
        "analyse job.yaml --vary gamma=0.5,0.75 --vary wage=0.5,3 --policy idle --policy optimal"
    )
    combinations = [{"gamma": g, "wage": w} for g in (0.5, 0.75) for w in (0.5, 3)]
    assert [point["parameters"] for point in found["points"]] == combinations
    for point, at in zip(found["points"], combinations, strict=True):
        idle, best = (each["measures"] for each in point["policies"])
        days, extra, waste = 1 / (1 - at["gamma"]), max(at["wage"] - 1, 0), (at["wage"] > 1) / 4
        assert idle["reward"] == approx({"total": days, "per_step": 1})
        assert best["reward"]["difference"] == approx(extra * days)
        assert best["reward"]["per_step_difference"] == approx(extra)
        assert best["waste"]["difference"] == approx(waste * days)


def test_differences_without_vary(run, job):
    both = "--policy idle --policy busy"
    waste = run.json(f"analyse job.yaml {both} --exact")["policies"][1]["measures"]["waste"]
    assert (waste["difference"], waste["per_step_difference"]) == ("1/2", "1/4")
    assert "busy,difference,,waste,0.5" in job(f"{both} --format csv")
    assert "Difference in total waste" in job(both)


def test_infinite_totals_have_a_difference_only_per_step():
    study = mdpsolve.analyse(model_of(JOB, gamma=1), policies=["idle", "busy"], average=True)
    busy = study.points[0].analyses["busy"].measures
    assert busy["reward"] == (np.inf, approx(2), None, approx(1))
    assert busy["waste"].difference == np.inf


@pytest.mark.parametrize("exact", ["", "--exact"])
def test_a_table_has_no_difference_between_infinite_totals(job, exact):
    text = job(f"--vary wage=3 --gamma 1 --average --policy idle --policy busy {exact}")
    rows = [line.split() for line in text.splitlines()]
    assert ["3", "inf", "inf", "-"] in rows and ["3", "1", "3", "2"] in rows


def test_costs_with_a_horizon_in_fractions():
    model = model_of(JOB, objective="min").as_fractions()
    study = mdpsolve.analyse(model, vary={"wage": [1 / 3, 3], "horizon": [1, 2]})
    third = Fraction(1, 3)
    assert [point.analysis.value for point in study.points] == [third, third * 1.5, 1, 1.5]


def test_a_parameter_that_changes_the_states(run, job):
    rows = list(
        csv.DictReader(io.StringIO(run("analyse walk.yaml --vary n=2,5 --format csv").stdout))
    )
    assert [(row["n"], float(row["expected_steps"])) for row in rows] == [
        ("2", 1),
        ("5", approx(4)),
    ]
    assert [float(row["ending_0"]) for row in rows] == approx([1 / 2, 4 / 5])
    assert rows[0]["ending_5"] == "" and float(rows[1]["ending_5"]) == approx(1 / 5)
    traced = run("analyse walk.yaml --vary n=2,5 --steps 1 --format csv").stdout
    assert "5,optimal,distribution,1,2,0.5" in traced
    assert "With n = 5" in run("analyse walk.yaml --vary n=2,5 --start each").stdout


def test_starts_are_names(run):
    found = run.json("analyse problems/grid4x3.yaml --vary start=(1,1),(3,3)")
    assert [point["value"] for point in found["points"]] == approx([0.7453, 0.9578], abs=1e-4)


def test_a_solved_policy_stays_fixed_and_needs_its_own_states():
    model = model_of(JOB)
    study = mdpsolve.analyse(model, mdpsolve.solve(model), vary={"wage": [0, 4]})
    assert [point.analysis.value for point in study.points] == approx([0, 8])
    walk = model_of(WALK)
    with pytest.raises(InputError, match="with n = 5, the states or actions are not those"):
        mdpsolve.analyse(walk, mdpsolve.solve(walk), vary={"n": [4, 5]})


def test_a_policy_on_standard_input_serves_every_point(run, job):
    found = run.json("analyse job.yaml --policy - --vary wage=0;4", stdin="work: 1")
    assert [point["value"] for point in found["points"]] == approx([0, 8])


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html"])
def test_documents(job, format):
    alone = job(f"--vary wage=0.5,3.3 --format {format}")
    assert "6.6000" in alone and "total waste" in alone
    both = job(f"--vary wage=0.5,3.3 --policy idle --policy busy --format {format}")
    assert "4.6000" in both and "difference" in both


def test_the_title_has_only_what_the_points_share(job):
    assert job("--vary gamma=0.5,0.9").splitlines()[0] == "job: 2 states, 2 actions"


def test_frame_notebook_and_pickle():
    pytest.importorskip("pandas")
    policies = {"rest": "idle", "work": lambda spoilt: 1}
    study = mdpsolve.analyse(model_of(JOB), policies=policies, vary={"wage": "2..3"})
    frame = pickle.loads(pickle.dumps(study)).to_frame()
    assert frame[["wage", "policy", "value"]].values.tolist() == [
        [2, "rest", approx(2)],
        [2, "work", approx(4)],
        [3, "rest", approx(2)],
        [3, "work", approx(6)],
    ]
    assert frame["difference_reward"].dropna().tolist() == approx([2, 4])
    assert isinstance(study, mdpsolve.Study) and "total_waste" in study._repr_html_()
    one = study.points[1].analyses["work"]
    assert one.to_frame()["long_run"].tolist() == approx([0.75, 0.25]) and one._repr_html_()
    with pytest.raises(mdpsolve.MdpError, match="only the names"):
        mdpsolve.solve(one.model)


def test_a_model_from_arrays_varies_in_gamma_only():
    model = mdpsolve.Model.from_arrays([np.eye(1)], [1], gamma=0.5)
    study = mdpsolve.analyse(model, vary={"gamma": [0, 0.9]})
    assert [point.analysis.value for point in study.points] == approx([1, 10])
    with pytest.raises(InputError, match="from a file"):
        mdpsolve.analyse(model, vary={"r": [1]})


def test_points_share_models_and_chains(monkeypatch):
    model, calls = model_of(JOB), []

    def counting(usual):
        return lambda *arguments: calls.append(usual.__name__) or usual(*arguments)

    monkeypatch.setattr(Problem, "compile", counting(Problem.compile))
    monkeypatch.setattr(chains, "fate", counting(chains.fate))
    study = mdpsolve.analyse(model, "busy", vary={"gamma": [0, 0.5, 0.9], "risk": [0.1, 0.2]})
    assert (calls.count("compile"), calls.count("fate")) == (2, 2)
    assert [each.analysis.long_run[1] for each in study.points] == approx([0.1, 0.2] * 3)


def test_too_many_values_are_refused_at_the_first_point(monkeypatch):
    monkeypatch.setattr(limits, "KEPT_VALUES", 100)
    with pytest.raises(InputError, match="102 values over all the points"):
        mdpsolve.analyse(model_of(JOB), vary={"wage": range(51)})


@pytest.fixture
def drawn(monkeypatch):
    """The slides that are saved."""
    pytest.importorskip("matplotlib")
    from mdpsolve.output.plots.slide import Slide

    slides = []
    monkeypatch.setattr(Slide, "savefig", lambda slide, *_, **__: slides.append(slide))
    return slides


def test_the_plot_has_a_line_for_each_policy(job, drawn):
    job(
        "--vary wage=3,0 --vary risk=0.1,0.5 --where risk=0,5 "
        "--policy idle --policy busy --plot a.png"
    )
    value, waste = (
        {line.get_label(): line.get_xydata().tolist() for line in axes.lines}
        for axes in drawn[0].axes[:2]
    )
    assert value == {"idle": [[0, 2], [3, 2]], "busy": [[0, 0], [3, 6]]}
    assert waste["busy"] == [[0, 1], [3, 1]]


# The machine lasts 1/risk steps on average, and never fails if the risk is 0.
RARE = """
gamma: 0.5
parameters: {risk: 0.5, wage: 1}
start: 0
rules:
  state: {failed: 0..1}
  steps:
    - draw: {bad: bernoulli(risk)}
      set: {failed: "max(failed, bad)"}
      reward: wage*(1 - failed)
"""


def test_the_value_comes_before_a_long_wait(run):
    text = run("analyse - --vary risk=0;3e-14;0.5", RARE).stdout
    assert text.index("value") < text.index("In the long run") < text.index("Before the long run")
    assert "3.3333e+13" in text and "A dash or a missing row" in text
    assert "3.3333e+13" in run("analyse - --set risk=3e-14", RARE).stdout


def test_a_long_wait_is_drawn_late_and_on_a_log_scale(run, drawn):
    run("analyse - --vary risk=0.2;1e-14;0 --plot a.png", RARE)
    value, _, _, wait, *_ = drawn[0].axes
    assert value.get_title().startswith("Value")
    assert (value.get_yscale(), wait.get_yscale()) == ("linear", "log")
    for axes in drawn[0].axes:
        low, high = axes.get_xlim()
        assert sum(low <= tick <= high for tick in axes.get_xticks()) >= 2


def test_each_part_of_a_wide_table_names_its_points(job):
    policies = "--policy idle --policy busy --policy optimal --policy uniform"
    lines = job(f"--vary wage=2,3 --vary risk=0.1,0.2 {policies} --digits 9").splitlines()
    headings = [line for line, below in pairwise(lines) if below.startswith("─")]
    assert any("uniform" in line and "idle" not in line for line in headings)
    assert all(line.split()[:2] == ["wage", "risk"] for line in headings)


def test_sweeps_read_the_same_ranges(run, job):
    points = run.json("sweep-r job.yaml --param wage --at 0..3:1,5")["points"]
    assert [(each["r"], each["values"]["0"]) for each in points] == [
        (0, approx(2, abs=1e-3)),
        (1.5, approx(3, abs=1e-3)),
        (3, approx(6, abs=1e-3)),
    ]


def test_the_plot_of_two_names_is_a_map(run, job, drawn):
    job("--vary wage=2,3,4 --vary gamma=0.9,0.5 --plot a.png")
    axes = drawn[0].axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("wage", "gamma")
    assert [float(each.get_text()) for each in axes.texts] == [4, 6, 8, 20, 30, 40]
    assert "'spoilt' is not" in run.error(
        "analyse job.yaml --vary wage=1 --plot a.png --axes spoilt"
    )
