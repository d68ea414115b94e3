import pickle

import pytest
from conftest import WORLD, model_of
from pytest import approx

import mdpsolve

# Only with one step left is selling, for 1, ever better than waiting for r.
LAST_STEP = (
    "gamma: 1\nhorizon: 2\nparameters: {r: 0.7}\nterminals: [sold]\ntransitions:\n"
    "  - [held, wait, held, 1, r]\n  - [held, sell, sold, 1, 1]\n"
)
# Staying earns r a step, and the tour 5 in two steps.
TOUR = (
    "gamma: 0.1\nparameters: {r: 1}\ntransitions:\n"
    "  - [a, stay, a, 1, r]\n  - [a, tour, b, 1, 0]\n  - [b, back, a, 1, 5]\n"
)


def test_a_change_at_a_later_stage_is_named(run):
    line = "sweep-r - --from 0.5 --to 2"
    first, second = run.json(line, LAST_STEP)["intervals"]
    assert [stage["policy"]["held"] for stage in first["stages"]] == ["wait", "sell"]
    assert (second["from"], second["changed"]) == (1, [])
    assert second["stages"] == [{"steps_left": 1, "policy": {"held": "wait"}, "changed": ["held"]}]
    assert "with 1 step left, wait instead of sell in held" in run(line, LAST_STEP).stdout
    assert run(f"{line} --format csv", LAST_STEP).stdout.splitlines() == [
        "from,to,state,action,steps_left",
        "0.5,1.0,held,wait,2",
        "0.5,1.0,held,sell,1",
        "1.0,2.0,held,wait,2",
        "1.0,2.0,held,wait,1",
    ]


def test_sampling_sees_later_stages_too():
    model = model_of(LAST_STEP.replace("1, r]", "1, abs(r)]"))
    found = mdpsolve.sweep(model, 0.5, 2)
    assert found.sampled and found.thresholds == approx([1], abs=1e-9)


def test_the_average_is_labelled_as_the_gain(run):
    found = run.json("sweep-r - --average --exact", TOUR.removeprefix("gamma: 0.1\n"))
    assert found["average"] and found["intervals"][0]["to"] == "5/2"
    points = run.json("sweep-r - --average --at '1; 3'", TOUR)["points"]
    assert [point["gain"]["b"] for point in points] == approx([2.5, 3])
    assert "gain" in run("sweep-r - --average --at 1", TOUR).stdout
    assert "no part" in run.error("sweep-r - --average --param gamma", TOUR)
    assert "horizon" in run.error("sweep-r - --average", LAST_STEP)


def test_an_average_with_several_closed_classes_is_sampled(run):
    text = TOUR.replace("1, r]", "1, r*r]") + "  - [b, stay, b, 1, 1]\n  - [c, stay, c, 1, 0]\n"
    found = run.json("sweep-r - --average --from 0 --to 2", text)
    assert found["numerical"] and "closed classes" in found["notes"][0]
    assert found["intervals"][-1]["from"] == approx(2.5**0.5, abs=1e-9)


@pytest.mark.parametrize("options", [{"parameter": "slip"}, {"at": [-2]}])
def test_a_sweep_is_pickled_and_displayed(options):
    found = pickle.loads(pickle.dumps(mdpsolve.sweep(model_of(WORLD), **options)))
    assert isinstance(found, mdpsolve.Sweep)
    assert "right in (1,3), (2,3), (3,3)" in found._repr_html_()


def test_a_sweep_as_a_frame():
    pytest.importorskip("pandas")
    frame = mdpsolve.sweep(model_of(TOUR), 0, 4, average=True).to_frame()
    assert frame[frame.state == "a"][["to", "action"]].values.tolist() == [
        [2.5, "tour"],
        [4, "stay"],
    ]


def test_python_callers_are_told_keywords():
    with pytest.raises(mdpsolve.InputError, match="`step=` needs `low=` and `high=`"):
        mdpsolve.sweep(model_of(WORLD), step=0.1)


def test_a_frame_counts_the_steps_left_down():
    frame = mdpsolve.sweep(model_of(LAST_STEP), 0.25, 0.75).to_frame().query("state == 'held'")
    assert frame[["steps_left", "action"]].values.tolist() == [[2, "wait"], [1, "sell"]]
