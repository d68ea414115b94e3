"""Class lists that could be misread."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("roster", "cause"),
    [
        ("file,step_reward\na.txt,(0.04)", "a number below 0"),
        ("file,Matrikelnummer\na.txt,123", "head it id, name or notes"),
        ('file",name\na.txt,Ann', "needs a column `file`"),
    ],
)
def test_the_cause_is_named(run, roster, cause):
    Path("roster.csv").write_text(roster)
    error = run.error("check problems/grid4x3.yaml -k 2 --roster roster.csv")
    assert cause in " ".join(error.split())
