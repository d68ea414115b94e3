"""What the figures draw."""

from pathlib import Path

import matplotlib
import numpy as np
import pytest
from conftest import ROOT, WORLD, model_of
from matplotlib import font_manager
from matplotlib.collections import PolyCollection
from matplotlib.quiver import Quiver
from pytest import approx

import mdpsolve
from mdpsolve.output.plots.figures import draw_result, render
from mdpsolve.output.plots.slide import image_of, new_slide


def panels(result, with_q=False):
    with new_slide(result.model) as figure:
        draw_result(figure, result, 3, with_q)
    return {axes.get_label(): axes for axes in figure.axes}


def curves(axes):
    return {line.get_label(): dict(line.get_xydata().tolist()) for line in axes.lines}


def test_the_4x3_world_has_the_books_numbers_and_arrows_in_their_cells():
    axes = panels(mdpsolve.value_iteration(model_of(WORLD)))["values"]
    written = {tuple(map(round, text.get_position())): text.get_text() for text in axes.texts}
    assert [written[column, 0] for column in range(4)] == ["0.852", "0.908", "0.958", "+1"]
    assert [written[column, 2] for column in range(4)] == ["0.745", "0.695", "0.651", "0.428"]
    colours = axes.images[0].get_array()
    assert colours.mask[1, 1] and (colours[1, 3], colours[2, 0]) == approx((-1, 0.7453), abs=1e-4)
    (arrows,) = (each for each in axes.collections if isinstance(each, Quiver))
    assert axes.yaxis_inverted()
    ways = {(1, 0): "→", (-1, 0): "←", (0, -1): "↑", (0, 1): "↓"}
    drawn = {
        (round(y), round(x)): ways[np.sign(u), np.sign(v)]
        for x, y, u, v in zip(arrows.X, arrows.Y, arrows.U, arrows.V, strict=True)
    }
    assert "".join(drawn[cell] for cell in sorted(drawn)) == "→→→↑↑↑←←←"


def test_the_largest_change_of_each_sweep_but_not_beside_a_table_that_was_asked_for():
    model = model_of("gamma: 0.5\ntransitions: [[A, go, A, 1, 1]]")
    (line,) = panels(mdpsolve.value_iteration(model, tol=0.2))["change"].lines
    assert line.get_xydata().tolist() == [[1, 1], [2, 0.5], [3, 0.25], [4, 0.125]]
    (line,) = panels(mdpsolve.solve(model.changed(horizon=3)))["change"].lines
    assert line.get_ydata().tolist() == [1, 0.5, 0.25]
    assert "change" not in panels(mdpsolve.value_iteration(model, iterations=4))


def test_the_gamblers_curves_and_stakes():
    model = mdpsolve.load(ROOT / "problems" / "gambler.yaml")
    axes = panels(mdpsolve.value_iteration(model, show=[1]))
    values = curves(axes["values"])
    assert [values["sweep 1"][capital] for capital in (49, 50)] == [0, 0.4]
    assert [values["final"][capital] for capital in (25, 50, 75)] == approx([0.16, 0.4, 0.64])
    stakes = curves(axes["policy"])
    assert [stakes["policy"][capital] for capital in (25, 50, 51)] == [25, 50, 1]
    assert stakes["as good"][51] == 49


def test_a_policy_over_two_variables():
    model = mdpsolve.load(ROOT / "problems" / "car-rental.yaml")
    axes = panels(mdpsolve.solve(model))["policy"]
    actions = axes.images[0].get_array()
    # Sutton and Barto, figure 4.2: five cars leave a full first lot, and four a full second one.
    assert [model.actions[int(actions[cell])] for cell in [(20, 0), (0, 20)]] == ["5", "-4"]


@pytest.mark.parametrize("minimise", [False, True])
def test_what_is_good_is_blue(minimise):
    result = mdpsolve.value_iteration(model_of(WORLD).changed(minimise=minimise), iterations=1)
    red, _, blue, _ = panels(result)["values"].images[0].to_rgba(-1 if minimise else 1)
    assert blue > red


def test_q_lies_in_the_triangle_that_its_action_points_to():
    axes = panels(mdpsolve.value_iteration(model_of(WORLD), iterations=1), with_q=True)["q"]
    # Left of the +1: right earns 0.8 - 0.2*0.04, up and down 0.1 - 0.9*0.04, and left the step.
    offsets = {
        tuple(np.sign(np.subtract(text.get_position(), (2, 0)))): text
        for text in axes.texts
        if tuple(map(round, text.get_position())) == (2, 0)
    }
    written = {offset: text.get_text() for offset, text in offsets.items()}
    assert written == {(1, 0): "0.792", (0, -1): "0.064", (0, 1): "0.064", (-1, 0): "-0.040"}
    assert [offset for offset, text in offsets.items() if text.get_weight() == "bold"] == [(1, 0)]
    (triangles,) = (each for each in axes.collections if isinstance(each, PolyCollection))
    bluest = np.argmin(triangles.get_facecolor()[:, 0])
    corners = set(map(tuple, triangles.get_paths()[bluest].vertices.tolist()))
    assert corners == {(2, 0), (2.5, 0.5), (2.5, -0.5)} and axes.get_title() == "Q_0"


def test_panels_share_their_states_and_q_has_a_mark_for_each_action():
    model = model_of("gamma: 0\nterminals: [T]\ntransitions: [[A, x, T, 1, 1], [A, y, T, 1, 3]]")
    axes = panels(mdpsolve.solve(model), with_q=True)
    assert axes["values"].get_xlim() == axes["q"].get_xlim() == axes["policy"].get_xlim()
    assert [line.get_ydata().tolist() for line in axes["q"].lines] == [[1], [3]]


def test_q_that_cannot_be_drawn_gets_a_note():
    result = mdpsolve.solve(model_of(WORLD + "  actions: [up, right, stay]\n"))
    assert "leaves Q out" in render(result, "p.svg", 2, with_q=True).notes[0]


def test_a_name_is_drawn_in_a_font_that_has_it_or_else_gets_a_note(monkeypatch):
    # Of the fonts that come with matplotlib, only STIX has this letter.
    model = model_of("gamma: 0\nname: \u210a\U0001d49c\ntransitions: [[A, x, A, 1, 1]]")
    stix = Path(matplotlib.get_data_path(), "fonts", "ttf", "STIXGeneralItalic.ttf")
    for installed in ([], [str(stix)]):
        monkeypatch.setattr(font_manager, "findSystemFonts", installed.copy)
        with new_slide(model) as figure:
            image = image_of(figure, "p.svg")
        assert (b"STIXGeneral" in image) == bool(installed)
        assert any("\U0001d49c" in note for note in image.notes) != bool(installed)
