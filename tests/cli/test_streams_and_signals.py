"""Closed streams, closed pipes, progress and Ctrl-C."""

import json
import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from shell_scripts import ENVIRONMENT, GRID, MOST_SECONDS, bash, needs_bash

pytestmark = needs_bash


@pytest.mark.parametrize("closing", [">&- <&-", "2>&-", "<&- >&- 2>&-"])
def test_a_file_is_written_with_streams_closed(run, closing):
    assert bash(f"mdpsolve vi {GRID} -r 1 -o out.json {closing}").returncode == 0
    assert json.loads(Path("out.json").read_text())["values"]["(1,1)"] == "inf"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"vi {GRID} >&-", "cannot write the output"),
        ("--help >&-", "cannot write the output"),
        ("vi - <&-", "cannot read"),
        ("vi missing.yaml 2>&-", ""),
    ],
)
def test_a_closed_stream_that_is_needed_is_an_error(run, line, cause):
    finished = bash(f"mdpsolve {line}")
    assert (finished.returncode, finished.stdout) == (2, "")
    assert cause in finished.stderr and "Traceback" not in finished.stderr


@contextmanager
def started(*arguments, environment=ENVIRONMENT, **streams):
    """Python, taking Ctrl-C even if the tests were started with it ignored."""
    process = subprocess.Popen(
        [sys.executable, *arguments],
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **streams,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("colour", ["", "1"])
def test_a_closed_pipe_is_quiet_and_keeps_the_exit_status(run, colour):
    reading, writing = os.pipe()
    os.close(reading)
    line = f"-m mdpsolve check {GRID} --value 1,1=5".split()
    environment = ENVIRONMENT | {"FORCE_COLOR": colour}
    with started(*line, environment=environment, stdout=writing, stderr=subprocess.PIPE) as process:
        os.close(writing)
        assert process.communicate(timeout=MOST_SECONDS)[1] == b""
        assert process.returncode == 1


def read_until(terminal, word):
    seen = b""
    while word not in seen:
        assert select.select([terminal], [], [], MOST_SECONDS)[0] and len(seen) < 200_000, seen
        seen += os.read(terminal, 1000)
    return seen


SILENT_WORK = """
import threading
from mdpsolve.cli.delivery import deliver
from mdpsolve.cli.destination import Output
from mdpsolve.cli.interrupts import stop_at_once

def pack(parcel):
    parcel.add(b"half", "out.txt")
    threading.Event().wait()

stop_at_once()
deliver(Output("out.txt"), pack)
"""


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["-m", "mdpsolve", "vi", "problems/gambler.yaml", "-k", "1000000", "-o", "out.txt"], b"%"),
        (["-c", SILENT_WORK], b"working"),
    ],
    ids=["reported", "silent"],
)
def test_progress_shows_and_ctrl_c_stops(run, arguments, shown):
    Path("out.txt").write_text("precious")
    ours, theirs = os.openpty()
    with started(*arguments, stderr=theirs) as process:
        read_until(ours, shown)
        process.send_signal(signal.SIGINT)
        show_the_cursor = b"\x1b[?25h"
        assert show_the_cursor in read_until(ours, b"Interrupted.")
        assert process.wait(MOST_SECONDS) == 130
    os.close(ours)
    os.close(theirs)
    assert Path("out.txt").read_text() == "precious"
    assert sorted(os.listdir()) == ["out.txt", "problems"]


def test_no_bar_is_drawn_over_what_is_being_typed(run):
    ours, theirs = os.openpty()
    line = f"-m mdpsolve check {GRID} -".split()
    with started(*line, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL):
        drawn = b""
        while select.select([ours], [], [], 2)[0] and len(drawn) < 200_000:
            drawn += os.read(ours, 1000)  # a busy machine may show a bar while it loads
        assert b"waiting" not in drawn and len(drawn) < 200_000
    os.close(ours)
    os.close(theirs)


INTERRUPTED_IMPORT = """
import os, signal, sys

def interrupt(event, details):
    if event == "import" and details[0] == {module!r}:
        os.kill(os.getpid(), signal.SIGINT)

sys.addaudithook(interrupt)
from mdpsolve.cli import main
main()
"""


@pytest.mark.parametrize("module", ["click", "mdpsolve.cli.options", "numpy"])
def test_ctrl_c_during_the_imports(run, module):
    script = INTERRUPTED_IMPORT.format(module=module)
    with started("-c", script, "vi", GRID, stderr=subprocess.PIPE) as process:
        assert process.communicate(timeout=MOST_SECONDS)[1] == b"\nInterrupted.\n"
        assert process.returncode == 130
