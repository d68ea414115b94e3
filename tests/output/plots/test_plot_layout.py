"""No text is cut off, too small to read, or on top of another."""

import json

import pytest
from slides import drawn, faults_of_layout

WAITING = "waiting for the second opinion of a specialist"
WARDS = [f"the_{side}_wing_of_the_old_building" for side in ("north", "south", "east", "west")]
LONG_NAMES = {
    "name": "A title with $, _ and % that goes on " + "and on " * 20,
    "gamma": 0.9,
    "objective": "min",
    "transitions": [
        [f"{WAITING} {n}", f"_refer to hospital number {k} at once", f"{WAITING} {k}", 1, 1e6 * k]
        for n in range(4)
        for k in range(4)
    ],
}
VARIABLES = {
    "gamma": 0.9,
    "parameters": {"r": 1},
    "rules": {
        "state": {"the_ward_where_the_patient_lies": WARDS, "days": "0..2", "dose": [0.5, 1, 2]},
        "action": {"care": ["watchful_waiting_at_home", "aggressive_surgery_now"]},
        "steps": [
            {"set": {"days": "min(days + 1, 2)"}},
            {"reward": "r*dose if care == aggressive_surgery_now else days"},
        ],
    },
}


@pytest.mark.parametrize(
    "line",
    [
        "vi grid4x3",
        "vi grid4x3 --q",
        "solve grid4x3 --horizon 9",
        "vi cliff --q",
        "vi jumps",
        "vi gambler",
        "vi savings",
        "solve machine --q",
        "solve inventory --horizon 12",
        "sweep-r grid4x3",
        "sweep-r queue --param gamma",
        "analyse grid4x3 --policy optimal --policy uniform",
        "analyse cohort --steps 40",
        "learn cliff --method sarsa --alpha 0.5 --episodes 20 --seed 1",
    ],
)
def test_shipped_problems(run, line):
    command, name, *options = line.split()
    assert faults_of_layout(drawn(run, f"{command} problems/{name}.yaml {' '.join(options)}")) == []


@pytest.mark.parametrize("problem", [LONG_NAMES, VARIABLES], ids=["table", "variables"])
@pytest.mark.parametrize(
    "line",
    [
        "vi -",
        "solve - --q",
        "solve - --horizon 4",
        "sweep-r - --param gamma --at 0.1,0.5,0.9",
        "analyse - --policy optimal --policy uniform",
        "analyse - --steps 3",
    ],
)
def test_long_names(run, problem, line):
    assert faults_of_layout(drawn(run, line, json.dumps(problem))) == []
