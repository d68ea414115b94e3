"""An unknown or misspelt column, array or key is always named, in a note or in an error."""

import copy
import json
import random
import string
from pathlib import Path

import numpy as np
import pytest
import yaml
from conftest import ROOT

import mdpsolve
from mdpsolve.readers.examples import example_text

WORDS = ["comment", "is_done", "terminated", "weight", "discount", "seed", "V", "notes", "cost"]
COLUMNS = ["state", "action", "next_state", "probability", "reward"]


def stranger(rng, known):
    """A name that is not among the known ones: a slip in one of them, a word, or noise."""
    while True:
        name = rng.choice([rng.choice(known), rng.choice(WORDS), "zq"])
        if name not in WORDS:
            at = rng.randrange(len(name) + 1)
            name = name[:at] + rng.choice(string.ascii_lowercase) + name[at + rng.randrange(2) :]
        if name.lower() not in [each.lower() for each in known]:
            return name


def said(path, **settings):
    try:
        return " ".join(mdpsolve.load(path, **settings).notes)
    except mdpsolve.InputError as error:
        return str(error)


def mappings(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from mappings(each)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "problems").glob("*.yaml")), ids=lambda path: path.stem
)
def test_keys(run, path):
    rng = random.Random(path.stem)
    problem = json.loads(json.dumps(yaml.safe_load(example_text(path.stem).replace("20", "3"))))
    # Elsewhere the keys are the author's own names, and a new one is a new state or variable.
    fixed = [problem.get(key) for key in ("grid", "gambler", "rules", "gymnasium", "parameters")]
    fixed += [problem, problem.get("rewards"), problem.get("grid", {}).get("slip")]
    fixed += problem.get("rules", {}).get("steps", [])
    fixed += list(mappings(problem.get("grid", {}).get("cells")))
    for mapping in fixed:
        for _ in range(3 if isinstance(mapping, dict) else 0):
            before = copy.copy(mapping)
            name = stranger(rng, list(mapping))
            mapping[name] = mapping[rng.choice(list(mapping))]
            Path("p.json").write_text(json.dumps(problem))
            message = said("p.json")
            assert name.lower() in message.lower(), (name, message)
            mapping.clear()
            mapping.update(before)


@pytest.mark.parametrize("seed", range(60))
def test_columns(run, seed):
    rng = random.Random(seed)
    rows = [list(COLUMNS), ["a", "go", "b", "1", "2"], ["b", "go", "a", "1", "0"]]
    name, at = stranger(rng, COLUMNS), rng.randrange(6)
    for row, cell in zip(rows, [name, *rng.choices(["", "0", "1", "True", "x"], k=2)], strict=True):
        row.insert(at, cell)
    separator = rng.choice(",;\t")
    Path("t.csv").write_text("\n".join(map(separator.join, rows)))
    Path("p.yaml").write_text("gamma: 0.5\ntransitions: t.csv")
    assert name in said("t.csv", gamma=0.5) and name in said("p.yaml")


@pytest.mark.parametrize("seed", range(60))
def test_arrays(run, seed):
    rng = random.Random(seed)
    arrays = {"P": [np.eye(3)], "R": [1, 2, 0], "gamma": 0.5}
    if seed % 2:
        run("export problems/recycling-robot.yaml -o m.npz")
        arrays = dict(np.load("m.npz"))
    name = stranger(rng, [*arrays, "terminals", "horizon", "start", "discount"])
    np.savez("m.npz", **arrays, **{name: [1]})
    assert f"'{name}'" in said("m.npz")


@pytest.mark.parametrize("seed", range(30))
def test_cassandra_statements(run, seed):
    rng = random.Random(seed)
    lines = ["discount: 0.5", "values: reward", "states: a b", "actions: x", "T: x identity"]
    name = stranger(rng, ["discount", "values", "states", "actions", "start", "observations"])
    lines.insert(rng.randrange(6), f"{name}: 1")
    Path("m.mdp").write_text("\n".join(lines))
    assert f"'{name}'" in said("m.mdp")


@pytest.mark.parametrize(
    "path", sorted((ROOT / "problems").glob("*.yaml")), ids=lambda path: path.stem
)
def test_a_clean_file_has_no_notes(path):
    assert [note for note in mdpsolve.load(path).notes if "limit of 100 steps" not in note] == []
