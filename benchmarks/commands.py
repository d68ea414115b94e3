"""Time whole commands and readers, each beside its yardstick in the same run.

    python benchmarks/commands.py [MEASURE...]

The measures are listed at the end of this file, and all are run by default.
It times the `mdpsolve` installed for this Python. Needs the `bench` extra, and Linux.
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

HERE = Path(__file__).resolve().parent
PROBLEMS = HERE.parent / "problems"
MDPSOLVE = str(Path(sys.executable).with_name("mdpsolve"))
WORLD = [MDPSOLVE, "vi", PROBLEMS / "grid4x3.yaml"]
GRID_SIDES = (10, 100, 300)
LONGEST_SECONDS = 60


def command(*arguments):
    return lambda: subprocess.run(
        arguments,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=True,
        timeout=LONGEST_SECONDS,
    )


def compare(label, ours, yardstick, limit, repeats):
    """Take turns, so that a busy moment slows both alike."""
    times = [], []
    for _ in range(repeats + 1):
        for run, record in zip((ours, yardstick), times, strict=True):
            start = time.perf_counter()
            try:
                run()
            except subprocess.TimeoutExpired:
                print(f"{label}: stopped after {LONGEST_SECONDS} s (at most {limit})")
                return
            record.append(time.perf_counter() - start)
    mine, theirs = (statistics.median(each[1:]) for each in times)
    print(f"{label}: {mine:.3f} s / {theirs:.3f} s = {mine / theirs:.2f} (at most {limit})")


def footprint(label, *options, environment=()):
    arguments = [MDPSOLVE, "solve", *options]
    if not environment:
        command(*arguments)()  # which compiles whatever this model needs
    start = time.perf_counter()
    child = subprocess.Popen(
        arguments,
        env=os.environ | dict(environment),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    print(f"{label}: {time.perf_counter() - start:.1f} s, {usage.ru_maxrss * 1024 / 1e6:.0f} MB")


def table_rows(count):
    rng, states = random.Random(0), count // 10
    for pair in range(count // 2):
        chance = rng.randint(1, 999_999)
        for share in (chance, 1_000_000 - chance):
            names = [f"s{pair // 5}", f"a{pair % 5}", f"s{rng.randrange(states)}"]
            yield [*names, f"0.{share:06}", f"{rng.uniform(-9, 9):.4f}"]


def write_grid(folder, side, gamma=0.99, walls=0.0):
    """A slippery grid where a step costs 1, from the top left corner to the bottom right."""
    rng, path = random.Random(0), folder / f"grid-{side}-{gamma}-{walls}.yaml"
    rows = [["#" if rng.random() < walls else "." for _ in range(side)] for _ in range(side)]
    rows[0][0] = "S"
    rows[-1][-3:] = [".", ".", "T"]
    drawn = "".join(f"    {''.join(row)}\n" for row in rows)
    path.write_text(f"gamma: {gamma}\ngrid:\n  slip: 0.2\n  step_reward: -1\n  map: |\n{drawn}")
    return path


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
    cache, output = {"NUMBA_CACHE_DIR": str(folder / "cache")}, ["-o", folder / "result.npz"]
    for side in (316, 1000):
        label, path = f"{side}x{side} maze", write_grid(folder, side, gamma=1, walls=0.1)
        if side == 316:
            footprint(f"{label}, first run with nothing compiled", path, *output, environment=cache)
        footprint(label, path, *output)
    footprint(f"{label} without numba", path, *output, environment={"MDPSOLVE_NO_NUMBA": "1"})


def rules(folder):
    path = HERE / "problems" / "queues.yaml"
    footprint("rules with a million states", path, "-o", folder / "result.npz")


def horizon(folder):
    path = write_grid(folder, 300)
    footprint("solve --horizon 200 on 300x300 (at most 450 MB)", path, "--horizon", "200")


def methods(folder):
    for words, side, limit in [
        ("solve", 100, 1),
        ("vi --in-place", 100, 3),
        ("evaluate --in-place", 100, 3),
        ("pi", 300, 4),
    ]:
        path = write_grid(folder, side)
        ours, vi = command(MDPSOLVE, *words.split(), path), command(MDPSOLVE, "vi", path)
        compare(f"{words} / vi, on {side}x{side}", ours, vi, limit, 3)


def parameters(folder):
    def sweep_of(path, parameter):
        return command(MDPSOLVE, "sweep-r", path, "--param", parameter)

    for path, parameter, limit in [
        (PROBLEMS / "grid4x3.yaml", "slip", 4),
        (HERE / "problems" / "reservoir.yaml", "gamma", 4),
        (PROBLEMS / "gambler.yaml", "p_heads", 6),
    ]:
        label = f"sweep of {parameter} in {path.name} / vi on the 4x3 world"
        compare(label, sweep_of(path, parameter), command(*WORLD), limit, 5)
    rental = PROBLEMS / "car-rental.yaml"
    solve = command(MDPSOLVE, "solve", rental)
    compare("sweep of gamma / solve, on the car rental", sweep_of(rental, "gamma"), solve, 10, 3)


def cold_gambler(folder):
    """Loading numba must repay its cost, so having it installed should never slow a command."""
    solve = [MDPSOLVE, "solve", PROBLEMS / "gambler.yaml", "--set", "goal=2000"]
    plain = command("env", "MDPSOLVE_NO_NUMBA=1", *solve)
    compare("solve on the gambler at goal 2,000 / without numba", command(*solve), plain, 1, 5)


def every_command(folder):
    """A table of seconds, to find the commands that grow faster than their grid."""
    paths = [write_grid(folder, side) for side in GRID_SIDES]
    print(f"| Command | {' | '.join(f'{side}x{side}' for side in GRID_SIDES)} |")
    print("| --- " * (len(GRID_SIDES) + 1) + "|")
    for line in [
        "solve",
        "solve --horizon 200",
        "solve --average",
        "solve --format json",
        "solve --plot grid.png",
        "vi",
        "vi --in-place",
        "pi",
        "evaluate",
        "evaluate --in-place",
        "sweep-r --at -2,-1,-0.5",
        "sweep-r --from -2 --to -1",
        "explain --state 2,2",
        "check -k 1 --value 2,2=-1",
        "simulate --episodes 1000 --seed 1",
        "belief down right down",
        "show",
        "export -o grid.csv",
        "export -o grid.npz",
    ]:
        name, *options = line.split()
        options = [folder / each if each.startswith("grid.") else each for each in options]
        cells = []
        for path in paths:
            start = time.perf_counter()
            try:
                command(MDPSOLVE, name, path, *options)()
            except subprocess.TimeoutExpired:
                cells.append(f"over {LONGEST_SECONDS} s")
                break
            except subprocess.CalledProcessError as error:
                cells.append(f"exit status {error.returncode}")
            else:
                cells.append(f"{time.perf_counter() - start:.2f} s")
        print(f"| `{line}` | {' | '.join(cells)} |", flush=True)


# The memory figures come first: a child's peak starts at the size of this process.
MEASURES = {
    "grid": grid,
    "rules": rules,
    "horizon": horizon,
    "startup": startup,
    "sweep": sweep,
    "parameters": parameters,
    "methods": methods,
    "car-rental": car_rental,
    "cold-gambler": cold_gambler,
    "every-command": every_command,
    "yaml": yaml_table,
    "csv": csv_table,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(MEASURES):
        sys.exit(f"the measures are {', '.join(MEASURES)}")
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or MEASURES:
            MEASURES[chosen](Path(scratch))
