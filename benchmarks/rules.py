"""Time whole commands on `rules` models, each beside the script that it replaces.

    python benchmarks/rules.py [MODEL...]

The models are in problems/ and the scripts in rivals/. Times are CPU seconds, the least of a few
turns each. Needs the `bench` extra, and Linux.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
TURNS = 3
# For each model, the most that our time may be as a multiple of the script's.
TARGETS = {"trial": "2, or 3 s", "capital": "0.5", "saver": "0.5", "tank": "none"}


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(*arguments: str | Path) -> Run:
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True)
    assert child.stdout is not None
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, output)


def compare(name: str) -> None:
    our_runs, their_runs = [], []
    for _ in range(TURNS):
        our_runs.append(run("-m", "mdpsolve", "solve", HERE / "problems" / f"{name}.yaml"))
        their_runs.append(run(HERE / "rivals" / f"{name}.py"))
    ours, theirs = min(our_runs), min(their_runs)
    first_value = theirs.output.split()[0]
    if first_value not in ours.output:
        sys.exit(f"{name}: the script finds {first_value} for the first state, and we do not")
    print(
        f"{name}: {ours.seconds:.2f} s / {theirs.seconds:.2f} s = "
        f"{ours.seconds / theirs.seconds:.2f} (target: {TARGETS[name]}), "
        f"{ours.megabytes:.0f} MB / {theirs.megabytes:.0f} MB"
    )


if __name__ == "__main__":
    for model in sys.argv[1:] or TARGETS:
        compare(model)
