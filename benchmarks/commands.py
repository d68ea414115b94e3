"""Time whole commands and readers, each beside its yardstick in the same run.

    python benchmarks/commands.py [startup sweep car-rental yaml csv grid rules]

It times the `mdpsolve` installed for this Python. Needs the `fast` extra, and Linux.
"""

import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

import mdpsolve

PROBLEMS = Path(__file__).resolve().parents[1] / "problems"
MDPSOLVE = str(Path(sys.executable).with_name("mdpsolve"))
WORLD = [MDPSOLVE, "vi", PROBLEMS / "grid4x3.yaml"]
TWO_QUEUES = """
gamma: 0.99
objective: min
rules:
  state: {a: 0..999, b: 0..999}
  action: {serve: [first, second]}
  steps:
    - draw: {done: bernoulli(0.7)}
      set:
        a: max(a - done, 0) if serve == 'first' else a
        b: max(b - done, 0) if serve == 'second' else b
      reward: a + 1.5*b
    - draw: {x: bernoulli(0.3), y: bernoulli(0.25)}
      set:
        a: min(a + x, 999)
        b: min(b + y, 999)
"""


def command(*arguments):
    return lambda: subprocess.run(arguments, stdout=subprocess.DEVNULL, check=True)


def compare(label, ours, yardstick, limit, repeats):
    """Take turns, so that a busy moment slows both alike."""
    times = [], []
    for _ in range(repeats + 1):
        for run, record in zip((ours, yardstick), times, strict=True):
            start = time.perf_counter()
            run()
            record.append(time.perf_counter() - start)
    mine, theirs = (statistics.median(each[1:]) for each in times)
    print(f"{label}: {mine:.3f} s / {theirs:.3f} s = {mine / theirs:.2f} (at most {limit})")


def footprint(label, path, environment=()):
    arguments = [MDPSOLVE, "solve", path, "-o", path.with_suffix(".npz")]
    start = time.perf_counter()
    child = subprocess.Popen(
        arguments, env=os.environ | dict(environment), stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    print(f"{label}: {time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 2**20:.2f} GiB")


def table_rows(count):
    rng, states = random.Random(0), count // 10
    for pair in range(count // 2):
        chance = rng.randint(1, 999_999)
        for share in (chance, 1_000_000 - chance):
            names = [f"s{pair // 5}", f"a{pair % 5}", f"s{rng.randrange(states)}"]
            yield [*names, f"0.{share:06}", f"{rng.uniform(-9, 9):.4f}"]


def startup(folder):
    imports = command(sys.executable, "-c", "import numpy, click, yaml, rich.console, rich.table")
    compare("vi on the 4x3 world / the imports", command(*WORLD), imports, 1.3, 40)
    coloured = command("env", "-u", "NO_COLOR", "FORCE_COLOR=1", *WORLD)
    compare("the same in colour", coloured, imports, 1.3, 40)


def sweep(folder):
    points = ["--from", "-2", "--to", "-0.002", "--step", "0.002", "--format", "csv"]
    compare(
        "1,000 points / one vi",
        command(MDPSOLVE, "sweep-r", WORLD[2], *points),
        command(*WORLD),
        4,
        15,
    )


def car_rental(folder):
    for name in ("vi", "pi"):
        rental = command(MDPSOLVE, name, PROBLEMS / "car-rental.yaml")
        compare(f"{name} on the car rental / vi on the 4x3 world", rental, command(*WORLD), 5, 15)


def yaml_table(folder):
    path = folder / "table.yaml"
    rows = "".join(f"  - [{', '.join(row)}]\n" for row in table_rows(100_000))
    path.write_text(f"gamma: 0.9\ntransitions:\n{rows}")

    def plain():
        return yaml.load(path.read_text(), yaml.CSafeLoader)

    compare("100,000 rows / PyYAML's C loader", lambda: mdpsolve.load(path), plain, 1.5, 3)


def csv_table(folder):
    path = folder / "table.csv"
    rows = "".join(",".join(row) + "\n" for row in table_rows(1_000_000))
    path.write_text(f"state,action,next_state,probability,reward\n{rows}")

    def read(keep):
        with open(path, newline="") as file:
            return list(csv.reader(file)) if keep else sum(1 for _ in csv.reader(file))

    for keep, label in ((True, "into a list"), (False, "dropping each row")):
        compare(
            f"a million rows / csv.reader, {label}",
            lambda: mdpsolve.load(path, gamma=0.9),
            lambda keep=keep: read(keep),
            3,
            3,
        )


def grid(folder):
    cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    for side in (316, 1000):
        rng, path = random.Random(0), folder / f"maze{side}.yaml"
        rows = [["#" if rng.random() < 0.1 else "." for _ in range(side)] for _ in range(side)]
        rows[-1][-3:] = [".", ".", "T"]
        drawn = "".join(f"    {''.join(row)}\n" for row in rows)
        path.write_text(f"gamma: 1\ngrid:\n  slip: 0.2\n  step_reward: -1\n  map: |\n{drawn}")
        if side == 316:
            footprint(f"{side}x{side} maze, first run with nothing compiled", path, cache)
        footprint(f"{side}x{side} maze", path, cache)
    footprint(f"{side}x{side} maze without numba", path, {"MDPSOLVE_NO_NUMBA": "1"})


def rules(folder):
    (folder / "queues.yaml").write_text(TWO_QUEUES)
    footprint("rules with a million states", folder / "queues.yaml")


# The memory figures come first: a child's peak starts at the size of this process.
MEASURES = {"grid": grid, "rules": rules, "startup": startup, "sweep": sweep}
MEASURES |= {"car-rental": car_rental, "yaml": yaml_table, "csv": csv_table}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or MEASURES:
            MEASURES[chosen](Path(scratch))
