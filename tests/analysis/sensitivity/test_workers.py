"""Points on several cores: the same answers and faults as on one, and no process left behind."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from functools import partial

import pytest
from conftest import ROOT, WORLD, model_of
from pytest import approx

import mdpsolve
from mdpsolve import progress
from mdpsolve.analysis.sensitivity import workers
from mdpsolve.errors import Place
from mdpsolve.solvers.engine.threads import core_count

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def shared(monkeypatch):
    """The answers that workers gave. Two workers take all that follows the first setting."""
    given, usual = [], workers._share_out

    def share_out(question, settings, count, keep):
        usual(question, settings, count, lambda answer: (keep(answer), given.append(answer)))

    monkeypatch.setattr(workers, "core_count", lambda: 2)
    monkeypatch.setattr(workers, "WORKING_ALONE", 0)
    monkeypatch.setattr(workers, "STARTING_WORKERS", 0)
    monkeypatch.setattr(workers, "_share_out", share_out)
    yield given
    assert not multiprocessing.active_children()


def answers(question, settings, for_keeping=lambda answer: answer):
    return workers.answer_all(question, settings, 2, for_keeping)


def square_here_only(caller, x):
    if os.getpid() != caller:
        os._exit(1)
    return x * x


class Witness:
    """Tells how many cores it may use, and how many copies of it this process has unpacked."""

    copies = 0

    def __setstate__(self, state):
        Witness.copies += 1

    def __call__(self, _):
        return core_count(), Witness.copies


def test_a_worker_that_dies_leaves_its_points_to_the_caller(shared):
    assert answers(partial(square_here_only, os.getpid()), range(5)) == [0, 1, 4, 9, 16]


def test_a_worker_has_its_share_of_the_cores_and_one_copy_of_the_question(shared, tmp_path):
    (tmp_path / "joblib.py").write_text("raise SystemExit")  # the user's files are not imported
    witness = Witness()
    witness.model = bytes(1_000_000)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        answers(witness, range(40))
    assert shared == [(1, 1)] * 39


def test_a_study_and_a_sweep_on_workers(shared):
    model, slips, values = model_of(WORLD), [0, 0.1, 0.2], [0.84, 0.7453]
    study = mdpsolve.analyse(model, vary={"slip": slips, "step_reward": [-0.04]})
    assert [each.analysis.value for each in study.points[::2]] == approx(values, abs=1e-4)
    sweep, start = mdpsolve.sweep(model, parameter="slip", at=slips), model.find_state("1,1")
    assert [each.values[start] for each in sweep.points[::2]] == approx(values, abs=1e-4)
    assert len(shared) == 4


def test_a_table_of_transitions_is_swept_in_gamma_on_workers(shared, tmp_path):
    path = tmp_path / "stay.csv"
    path.write_text("state,action,next_state,probability,reward\na,stay,a,1,1\n")
    sweep = mdpsolve.sweep(mdpsolve.load(path), parameter="gamma", at=[0, 0.5, 0.75])
    assert [each.values[0] for each in sweep.points] == approx([1, 2, 4]) and len(shared) == 2


def test_the_first_fault_is_the_one_reported(shared):
    with pytest.raises(mdpsolve.InputError, match="gamma = 2"):
        mdpsolve.analyse(model_of(WORLD), vary={"gamma": [0.5, 2, 3, 4]})


def test_a_fault_in_keeping_an_answer_stops_the_workers(shared):
    with pytest.raises(ZeroDivisionError):
        answers(abs, range(-3, 500), lambda answer: 1 / answer)


def test_a_fault_survives_pickling():
    fault = mdpsolve.NoAnswer("no total", "discount it", Place("a.yaml", 3, 4))
    copy = pickle.loads(pickle.dumps(fault))
    assert (type(copy), str(copy)) == (mdpsolve.NoAnswer, "a.yaml:3:4: no total\ndiscount it")


def test_a_question_that_cannot_be_sent_is_answered_here(shared):
    assert set(answers(lambda _: os.getpid(), range(50))) == {os.getpid()}


def test_the_count_of_points_stays_in_sight():
    def question(_):
        progress.report("compiling the rules")
        with progress.during("loading numba"):
            return progress.current

    assert answers(question, range(3)) == [("solving at 3 points", done, 3) for done in range(3)]
    progress.report("writing")
    assert progress.current.task == "writing"


SCRIPT = """
import time
from mdpsolve.analysis.sensitivity import workers
from mdpsolve.cli import interrupts
interrupts.stop_at_once()
workers.WORKING_ALONE = workers.STARTING_WORKERS = 0
workers.core_count = lambda: 2
workers.answer_all(time.sleep, [0, 0, 600, 600], 2, lambda _: print("done", flush=True))
"""


@pytest.mark.skipif(os.name != "posix", reason="it signals a group of processes")
def test_ctrl_c_ends_busy_workers_quietly_in_a_script_with_no_guard(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, script], env=environment, process_group=0, **pipes) as p:
        assert [p.stdout.readline() for _ in range(2)] == ["done\n"] * 2
        os.killpg(p.pid, signal.SIGINT)
        # The output ends only once every worker has ended, since they all hold it open.
        assert p.communicate(timeout=60) == ("", "\nInterrupted.\n")
