"""Policies in options and files."""

from pathlib import Path

import pytest
from pytest import approx


def test_a_policy_mapping_on_the_command_line(run):
    result = run.json(
        "evaluate problems/recycling-robot.yaml --policy '{high: wait, default: recharge}'"
    )
    assert result["values"] == approx({"high": 10, "low": 9})


@pytest.mark.parametrize(
    "policy",
    [
        "> > > T\n^ # ^ T\n^ < < <\n",
        "My policy\n→→→+\n↑#↑-\n↑←←←\n",
        "R R R +1\nU # U -1\nU L L L\n",
        "default: left\n(1,3): right\n2,3: right\n[3, 3]: right\n(1,2): up\n(3,2): {up: "
        "100%}\n(1,1): up\n",
    ],
)
def test_policy_files(run, policy):
    Path("policy.txt").write_text(policy, "utf-8")
    result = run.json("evaluate problems/grid4x3.yaml --policy policy.txt")
    assert result["values"]["(4,1)"] == approx(0.4279, abs=1e-4)


@pytest.mark.parametrize("options", ["problems/gambler.yaml", "problems/grid4x3.yaml --horizon 6"])
def test_a_result_is_a_policy_file(run, options):
    run(f"vi {options} -o result.json")
    assert run.json(f"evaluate {options} --policy result.json")["values"] == approx(
        run.json(f"vi {options}")["values"]
    )


@pytest.mark.parametrize("options", ["", "--horizon 3"])
def test_a_csv_result_is_a_policy_file_whatever_its_names(run, options):
    Path("p.yaml").write_text(
        'gamma: 0.5\ntransitions:\n  - ["=a", "+x", "=a", 1, 1]\n  - ["=a", "-y", "b\\t", 1, 0]\n'
        '  - ["b\\t", "@z", "b\\t", 1, 4]\n  - ["b\\t", "+x", "=a", 1, 0]'
    )
    run(f"vi p.yaml {options} -o result.csv")
    assert "'=a" in Path("result.csv").read_text()
    values = run.json(f"evaluate p.yaml {options} --policy result.csv")["values"]
    assert list(values.values()) == approx([3, 7] if options else [4, 8])


def test_an_extra_row_of_initials_is_no_title(run):
    Path("policy.txt").write_text("L L L L\nR R R +1\nU # U -1\nU L L L\n")
    assert "4 rows" in run.error("evaluate problems/grid4x3.yaml --policy policy.txt")


@pytest.mark.parametrize(
    ("arguments", "repair"),
    [
        ("recycling-robot.yaml --policy high=wait,low=recharge", "{high: wait, low: recharge}"),
        ("grid4x3.yaml --policy north", "write 'up'"),
    ],
)
def test_a_policy_in_a_courses_own_form(run, arguments, repair):
    assert repair in run.error(f"evaluate problems/{arguments}")
