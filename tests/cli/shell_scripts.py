"""Run the real program from bash, for what depends on streams, links and signals."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

GRID = "problems/grid4x3.yaml"
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm-256color"}
MOST_SECONDS = 60

needs_bash = pytest.mark.skipif(
    sys.platform == "win32" or not shutil.which("bash"), reason="needs bash"
)


def bash(script):
    program = f'mdpsolve() {{ "{sys.executable}" -m mdpsolve "$@"; }}; '
    return subprocess.run(
        ["bash", "-c", program + script],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=ENVIRONMENT,
        timeout=MOST_SECONDS,
    )
