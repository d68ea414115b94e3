"""Time `mdpsolve solve MODEL.yaml` beside the numpy script that an expert would write for it.

    python benchmarks/against_scripts.py [MODEL...]

The models are in problems/ and the scripts in rivals/. A script prints the value of the first
state, which ours must match. Both are whole processes, and each time is the least of a few turns.
Needs Linux.
"""

import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
TURNS = 3
TUNED = ["career", "harvest", "perishable", "ponds", "saver", "seats", "tank", "trial"]
# These were written after the compiler and the solvers, and nothing was changed for their sake.
HELD_OUT = ["dam", "fleet", "outbreak", "wages"]
FIRST_VALUE = """
import sys, mdpsolve
model = mdpsolve.load(sys.argv[1])
print(mdpsolve.solve(model, average="--average" in sys.argv).values[0], model.state_count)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(*arguments: str | Path) -> Run:
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True)
    assert child.stdout is not None
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return Run(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6, output)


def compare(name: str) -> float:
    """Prints a row of the table, and returns our time over the script's."""
    problem = HERE / "problems" / f"{name}.yaml"
    options = [] if "gamma:" in problem.read_text() else ["--average"]
    our_runs, their_runs = [], []
    for _ in range(TURNS):
        our_runs.append(run("-m", "mdpsolve", "solve", problem, *options))
        their_runs.append(run(HERE / "rivals" / f"{name}.py"))
    ours, theirs = min(our_runs), min(their_runs)
    value, states = run("-c", FIRST_VALUE, problem, *options).output.split()
    if not math.isclose(float(value), float(theirs.output), rel_tol=1e-5):
        sys.exit(f"{name}: we find {value}, and the script {theirs.output}")
    ratio = ours.seconds / theirs.seconds
    costs = [f"{each.seconds:.2f} s, {each.megabytes:.0f} MB" for each in (ours, theirs)]
    print(f"| {name} | {int(states):,} | {' | '.join(costs)} | {ratio:.1f} |", flush=True)
    return ratio


if __name__ == "__main__":
    print("| Model | States | `solve` | The script | Ratio |\n" + "| --- " * 5 + "|")
    ratios = {name: compare(name) for name in sys.argv[1:] or [*TUNED, *HELD_OUT]}
    for title, names in (("tuned", TUNED), ("held out", HELD_OUT)):
        if chosen := [ratios[name] for name in names if name in ratios]:
            print(f"Geometric mean, {title}: {statistics.geometric_mean(chosen):.1f}")
