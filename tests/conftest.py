import json
import math
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from mdpsolve.analysis.sensitivity.thresholds import computing
from mdpsolve.cli.group import cli
from mdpsolve.readers.files import yaml_problem
from mdpsolve.readers.syntax.text import Origin
from mdpsolve.solvers import plan
from mdpsolve.solvers.engine import choice
from mdpsolve.solvers.estimates.estimate import Method

ROOT = Path(__file__).resolve().parents[1]
WORLD = (
    "gamma: 1\ngrid:\n  map: |\n    . . . +1\n    . # . -1\n    S . . .\n  step_reward: -0.04\n "
    " slip: 0.2\n"
)


def pytest_addoption(parser):
    parser.addoption("--problems", type=int, default=120, help="random MDPs for each method")


@pytest.fixture
def seeds(request):
    return range(request.config.getoption("--problems"))


def model_of(text, **settings):
    return yaml_problem(Origin("problem.yaml", text)).compile(settings, exact=False)


def by_name(result):
    return dict(zip(result.model.states, result.values, strict=True))


class Shell:
    """Runs mdpsolve in a scratch folder that has a copy of problems/."""

    def __call__(self, line, stdin=None, status=0, **options):
        runner = CliRunner(env={"COLUMNS": "80", "FORCE_COLOR": None}, **options)
        result = runner.invoke(cli, shlex.split(line), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, line, stdin=None, status=0):
        return json.loads(self(f"{line} --format json", stdin, status).stdout)

    def error(self, line, stdin=None, status=2):
        result = self(line, stdin, status)
        assert not result.stdout
        return result.stderr


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "problems").mkdir()
    for path in (ROOT / "problems").iterdir():
        (tmp_path / "problems" / path.name).write_bytes(path.read_bytes())
    monkeypatch.chdir(tmp_path)
    return Shell()


def force_engine(monkeypatch, name):
    """With numba even on the smallest model, or without it on any."""
    monkeypatch.setattr(choice, "best_engine", lambda process, work: name)


def force_arithmetic(monkeypatch, name):
    """Find a sweep's thresholds in fractions or in floats, whatever the model's size."""
    for limit in ("FEW_TRANSITIONS", "QUICK_BUDGET", "PATIENT_BUDGET"):
        monkeypatch.setattr(computing, limit, math.inf if name == "fractions" else 0)


@pytest.fixture(params=["fractions", "floats"])
def arithmetic(request, monkeypatch):
    force_arithmetic(monkeypatch, request.param)
    return request.param


def force_method(monkeypatch, method):
    """Try this method first on any model, and prove it as a large model's would be."""
    usual = plan.attempts_for

    def attempts_for(core):
        if method is Method.INTERVAL_ITERATION and not plan.may_be_nearly_improper(core):
            return usual(core)
        first = [plan.Attempt(method, plan.UNDISCOUNTED_PATIENCE)]
        if method is not Method.POLICY_ITERATION:
            first.append(plan.Attempt(Method.MODIFIED))
        return [*first, *usual(core)]

    monkeypatch.setattr(plan, "attempts_for", attempts_for)
    if method is not Method.POLICY_ITERATION:
        monkeypatch.setattr(choice, "CLASSROOM_STATES", 0)


@pytest.fixture(params=["numba", "numpy"])
def engine(request, monkeypatch):
    force_engine(monkeypatch, request.param)
    return request.param


@pytest.fixture(
    params=[each for each in Method if each not in (Method.ELIMINATION, Method.CLOCK)],
    ids=lambda method: method.name.lower(),
)
def method(request, engine, monkeypatch):
    """Send any model down one of the paths that `solve` may take."""
    force_method(monkeypatch, request.param)
    return request.param
