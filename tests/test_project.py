"""The docs, the schema and the layering stay in step with the code."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from conftest import ROOT, WORLD, model_of

import mdpsolve
from mdpsolve import limits
from mdpsolve.cli.group import cli
from mdpsolve.model.layout import COORDINATES, MOVES
from mdpsolve.readers import keys as top_keys
from mdpsolve.readers.kinds import gambler, grid
from mdpsolve.readers.kinds.registry import KINDS
from mdpsolve.readers.kinds.rules.syntax import draws, rules, steps, variables

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCHEMA = json.loads((ROOT / "mdpsolve" / "problem.schema.json").read_text())
LAYERS = {"readers": 1, "solvers": 1, "analysis": 2, "api": 3, "output": 4, "cli": 5}


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text("utf-8"))


def in_a_shell(line):
    if not shutil.which("bash") or sys.platform == "win32":
        pytest.skip("needs bash")
    script = f'mdpsolve() {{ "{sys.executable}" -m mdpsolve "$@"; }}; {line}'
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(
        ["bash", "-c", script], capture_output=True, text=True, env=environment
    ).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_in_the_docs(run, page):
    for language, text in blocks(page):
        if language == "yaml":
            assert mdpsolve.solve(model_of(text).changed(observations=None)).error_bound < 1e-6
            jsonschema.validate(_typed(text), SCHEMA)
            if named := re.match(r"# (\S+\.yaml)", text):
                Path(named[1]).write_text(text)
        elif language == "python":
            exec(text, {})
        for line, shown in (
            re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text) if language == "console" else ()
        ):
            if line.startswith("cat "):
                Path(line[4:]).write_text(shown)
                continue
            status = int(line.startswith("mdpsolve check"))
            printed = (
                run(line[9:], status=status).stdout
                if line.startswith("mdpsolve ")
                else in_a_shell(line)
            )
            # The last digits of a float, and so an error bound, differ between machines.
            shown, printed = (
                re.sub(r"(?<=\.\d{9})\d+|(?<=at most )\S+", "", each) for each in (shown, printed)
            )
            assert re.fullmatch("(?:.*\n)*".join(map(re.escape, shown.split("...\n"))), printed), (
                printed
            )
    for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists()


def _typed(text):
    """As an editor sees it, with every key as text."""
    return json.loads(json.dumps(yaml.safe_load(text)))


@pytest.mark.parametrize("command", [cli, *cli.commands.values()], ids=lambda command: command.name)
def test_each_help_has_examples_that_work(run, command):
    examples = re.findall(
        r"(?m)^ +mdpsolve (.*)", run(f"{command.name} --help".removeprefix("cli")).stdout
    )
    assert examples
    for example in examples:
        run(example)


def test_every_option_is_documented():
    page = "".join(each.read_text("utf-8") for each in PAGES)
    for name, command in cli.commands.items():
        assert f"`{name}`" in page or f"## {name}" in page
        for option in command.params:
            assert option.param_type_name == "argument" or any(
                re.search(rf"[` ]{each}\b", page) for each in option.opts
            )


def test_every_limit_is_documented():
    stated = re.findall(r"(?m)\| ([\d,]+) \|$", (ROOT / "docs" / "limits.md").read_text())
    assert sorted(int(each.replace(",", "")) for each in stated) == sorted(
        value for name, value in vars(limits).items() if name.isupper()
    )


def test_the_schema_has_the_readers_keys():
    top = SCHEMA["properties"]
    assert set(top) == set(top_keys.KEYS)
    assert [each["required"][0] for each in SCHEMA["oneOf"]] == list(KINDS)
    for kind, module in {"grid": grid, "gambler": gambler, "rules": rules}.items():
        assert set(top[kind]["properties"]) == set(module.KEYS)
    keys = top["grid"]["properties"]
    assert keys["coordinates"]["enum"] == list(COORDINATES) and keys["actions"]["items"][
        "enum"
    ] == list(MOVES)
    assert tuple(keys["slip"]["anyOf"][1]["properties"]) == grid.SLIPS
    step = top["rules"]["properties"]["steps"]["items"]["properties"]
    assert tuple(step) == steps.STEP_KEYS
    variable = SCHEMA["definitions"]["variable"]["anyOf"][-1]["properties"]
    assert tuple(variable) == variables.VARIABLE_KEYS
    assert tuple(variable["between"]["enum"]) == variables.BETWEEN
    weighted = step["draw"]["additionalProperties"]["anyOf"][-1]
    assert tuple(weighted["properties"]) == draws.WEIGHTED_KEYS
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(_typed(WORLD.replace("slip", "slop")), SCHEMA)


def test_new_prints_each_example_and_the_schema_takes_it(run):
    for name in [line.split()[0] for line in run("new").stdout.splitlines()]:
        jsonschema.validate(_typed(run(f"new {name}").stdout), SCHEMA)
    assert run("new grid").stdout == (ROOT / "problems" / "grid4x3.yaml").read_text()


def test_imports_run_one_way():
    for path in (ROOT / "mdpsolve").rglob("*.py"):
        layer = path.relative_to(ROOT / "mdpsolve").parts[0].removesuffix(".py")
        for node in (
            ast.walk(ast.parse(path.read_text("utf-8"))) if not layer.startswith("__") else ()
        ):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for parts in ((prefix + alias.name).split(".") for alias in node.names):
                    if parts[0] == "mdpsolve" and parts[1] in LAYERS and parts[1] != layer:
                        assert LAYERS[parts[1]] < LAYERS.get(layer, 0), f"{path} imports {parts[1]}"


@pytest.mark.parametrize("name", ["grid4x3", "gambler", "car-rental"])
def test_small_problems_load_no_heavy_library(name):
    arguments = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "mdpsolve",
        "vi",
        f"problems/{name}.yaml",
    ]
    imported = subprocess.run(arguments, cwd=ROOT, capture_output=True, check=True).stderr.decode()
    assert "numpy" in imported and not re.search(
        r"\| +(scipy|numba|matplotlib|gymnasium)\b", imported
    )


def test_version_and_completion(run):
    assert f"## {mdpsolve.__version__}" in (ROOT / "CHANGELOG.md").read_text()
    assert mdpsolve.__version__ in run("--version").stdout
    completing = (
        "_MDPSOLVE_COMPLETE=bash_complete COMP_WORDS='mdpsolve new ga' COMP_CWORD=2 mdpsolve"
    )
    assert in_a_shell(completing).split() == ["plain,gambler"]
