"""Points on several cores: the same answers and faults as on one, and no process left behind."""

import os
import pickle
import time
from functools import partial

import pytest
from conftest import WORLD, model_of
from pytest import approx

import mdpsolve
from mdpsolve.analysis.sensitivity import workers
from mdpsolve.analysis.sensitivity.workers import Workers


@pytest.fixture
def started(monkeypatch):
    """The workers' processes. The caller takes no point until one of them is ready."""
    processes, usual = [], Workers.__enter__

    def enter(self):
        usual(self)
        processes.append(self._processes)
        for _ in range(3000):
            if self._ready or self._taken or self._closed.wait(0.02):
                return self
        raise AssertionError("no worker became ready")

    monkeypatch.setenv("MDPSOLVE_CORES", "2")
    monkeypatch.setattr(workers, "WARMING_UP", 0.01)
    monkeypatch.setattr(workers, "WORTH_A_WORKER", 1e-9)
    monkeypatch.setattr(Workers, "__enter__", enter)
    yield processes
    assert all(each.poll() is not None for group in processes for each in group)


def answers(question, settings):
    with Workers(question, settings, 2) as team:
        for index in range(len(settings)):
            while not team.is_settled(index):
                pass
            yield team.answer(index)


def square_here_only(caller, x):
    if os.getpid() != caller:
        os._exit(1)
    return x * x


def test_a_worker_that_dies_leaves_its_points_to_the_caller(started):
    assert list(answers(partial(square_here_only, os.getpid()), range(5))) == [0, 1, 4, 9, 16]


def test_a_study_and_a_sweep_on_workers(started, monkeypatch):
    model = model_of(WORLD)
    monkeypatch.setattr(type(model.problem), "compile", None)  # so this process can do no point
    study = mdpsolve.analyse(model, vary={"slip": [0, 0.2], "step_reward": [-0.04]})
    assert [each.analysis.value for each in study.points] == approx([0.84, 0.7453], abs=1e-4)
    sweep, start = mdpsolve.sweep(model, parameter="slip", at=[0, 0.2]), model.find_state("1,1")
    assert [each.values[start] for each in sweep.points] == approx([0.84, 0.7453], abs=1e-4)


def test_a_table_of_transitions_is_swept_in_gamma_on_workers(started, tmp_path):
    path = tmp_path / "stay.csv"
    path.write_text("state,action,next_state,probability,reward\na,stay,a,1,1\n")
    sweep = mdpsolve.sweep(mdpsolve.load(path), parameter="gamma", at=[0.5, 0.75])
    assert [each.values[0] for each in sweep.points] == approx([2, 4])


def test_the_first_fault_is_the_one_reported(started):
    with pytest.raises(mdpsolve.InputError, match="gamma = 2"):
        mdpsolve.analyse(model_of(WORLD), vary={"gamma": [0.5, 2, 3, 4]})


def test_a_question_that_cannot_be_sent_is_answered_here(monkeypatch):
    monkeypatch.setattr(workers, "WARMING_UP", 0.001)
    monkeypatch.setattr(workers, "WORTH_A_WORKER", 1e-9)
    assert set(answers(lambda _: os.getpid(), range(5000))) == {os.getpid()}


def test_a_busy_worker_ends_when_its_caller_does():

    with workers._started() as process:
        workers._send(pickle.dumps(time.sleep), process.stdin)
        assert pickle.load(process.stdout) == "ready"
        workers._send([600], process.stdin)
        process.stdin.close()
        assert process.wait(60) == 0
