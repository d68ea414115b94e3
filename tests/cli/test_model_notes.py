"""What a reader noted reaches the user once, from every command in every format."""

import pytest
from shell_scripts import GRID

from mdpsolve.cli.source import Source

NOTE = "The column colour was ignored."
LINES = [
    f"vi {GRID}",
    f"pi {GRID}",
    f"evaluate {GRID}",
    f"solve {GRID}",
    f"sweep-r {GRID} --at -1",
    f"explain {GRID} --state 1,1",
    f"check {GRID} --value 1,1=0.7453",
    f"show {GRID}",
    f"simulate {GRID} --seed 1",
    f"belief {GRID} up",
]


@pytest.fixture(autouse=True)
def noted(monkeypatch):
    load = Source.load

    def load_with_a_note(source):
        model = load(source)
        object.__setattr__(model, "notes", (NOTE,))
        return model

    monkeypatch.setattr(Source, "load", load_with_a_note)


@pytest.mark.parametrize("line", LINES)
def test_the_note_is_given_once(run, line):
    assert run.json(line)["notes"].count(NOTE) == 1
    for format in ("table", "markdown", "latex", "json"):
        result = run(f"{line} --format {format}")
        assert (result.stdout.count(NOTE), result.stderr) == (1, "")
    for options in ("--format csv", "-o out.json"):
        result = run(f"{line} {options}")
        assert (result.stdout.count(NOTE), result.stderr.count(NOTE)) == (0, 1)


def test_export_gives_it_too(run):
    assert run(f"export {GRID} -o out.csv").stderr.count(NOTE) == 1
