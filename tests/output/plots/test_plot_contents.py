"""What the figure of a result draws."""

from pathlib import Path

import matplotlib
import numpy as np
import pytest
from conftest import WORLD
from matplotlib import font_manager
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex
from matplotlib.quiver import Quiver
from pytest import approx
from slides import beside_bars, cells, curves, drawn, legend, panels, ticks

from mdpsolve.output.plots import colours, text

HALVING = "gamma: 0.5\ntransitions: [[A, go, A, 1, 1]]"
# With one step left, selling earns 3. With more, waiting earns 1 and keeps that chance.
SELLER = """
gamma: 1
terminals: [sold]
transitions: [[held, wait, held, 1, 1], [held, sell, sold, 1, 3]]
"""


def arrows(axes):
    (quiver,) = (each for each in axes.collections if isinstance(each, Quiver))
    upward = -1 if axes.yaxis_inverted() else 1
    ways = {(1, 0): "→", (-1, 0): "←", (0, 1): "↑", (0, -1): "↓"}
    return {
        (round(x), round(y)): ways[np.sign(u), upward * np.sign(v)]
        for x, y, u, v in zip(quiver.X, quiver.Y, quiver.U, quiver.V, strict=True)
    }


def paint(axes, column, row):
    """The colour of a cell, counted from the bottom left."""
    return axes.images[0].get_array()[row, column] / 255


@pytest.mark.parametrize(
    ("coordinates", "columns", "rows"),
    [("xy", [1, 2, 3, 4], [3, 2, 1]), ("rc", range(4), [0, 1, 2]), ("index", range(4), [2, 1, 0])],
)
def test_the_4x3_world_has_the_books_numbers_and_arrows(run, coordinates, columns, rows):
    world = f"{WORLD}  coordinates: {coordinates}"
    axes = panels(drawn(run, "vi - --digits 3", world))["utility"]
    written, ways = cells(axes), arrows(axes)
    assert [written[x, rows[0]] for x in columns] == ["0.852", "0.908", "0.958", "+1"]
    assert [written[x, rows[2]] for x in columns] == ["0.745", "0.695", "0.651", "0.428"]
    assert "".join(ways.get((x, y), " ") for y in rows for x in columns) == "→→→ ↑ ↑ ↑←←←"
    assert abs(axes.get_ylim()[1] - rows[0]) == 0.5  # the first row is at the top
    assert to_hex(paint(axes, 1, 1)) == colours.WALL


def test_the_cliff_is_drawn_and_its_numbers_are_large(run):
    figure = drawn(run, "vi problems/cliff.yaml")
    (axes,) = figure.axes  # every sweep changes U by 1, so the changes get no panel
    assert [cells(axes)[x, 1] for x in range(1, 13)] == ["−13", *["−100"] * 10, "T"]
    assert to_hex(paint(axes, 5, 0)) == colours.SENDING and (6, 1) not in arrows(axes)
    assert min(each.get_fontsize() for each in axes.texts) >= 15
    assert "gives −100 and leads to (1,1)" in figure.get_supxlabel()


def test_digits_give_way_until_the_numbers_fit():
    wordings = list(text.numerals(np.array([1 / 3, -2 / 3, np.inf]), 4))
    assert wordings[0] == ["0.3333", "−0.6667", "∞"] and wordings[-1] == ["0.33", "−0.67", "∞"]
    assert text.fit(wordings, (200, 30), 20) == (wordings[0], 20)
    assert text.fit(wordings, (40, 30), 20)[0] == wordings[-1]
    assert list(text.numerals(np.array([2.0, 30.0]), 4)) == [["2", "30"]]


def test_the_largest_change_of_each_sweep_but_not_beside_a_table_that_was_asked_for(run):
    (line,) = panels(drawn(run, "vi - --tol 0.2", HALVING))["largest change"].lines
    assert line.get_xydata().tolist() == [[1, 1], [2, 0.5], [3, 0.25], [4, 0.125]]
    assert list(panels(drawn(run, "vi - -k 4", HALVING))) == ["U₄"]


def test_a_small_table_is_bars_with_their_actions(run):
    problem = """
    gamma: 0
    terminals: [T]
    transitions: [[A, x, T, 1, 1], [A, y, T, 1, 3], [B, x, T, 1, -2], [C, x, T, 1, 1],
      [C, y, T, 1, 1]]
    """
    (values,), (q,) = (drawn(run, line, problem).axes for line in ("solve -", "solve - --q"))
    assert {"1  x", "3  y  ← best", "−2  x  ← best"} < set(beside_bars(q))
    rows = dict(zip(ticks(values.yaxis), beside_bars(values), strict=True))
    assert rows == {"A": "3  y", "B": "−2  x", "C": "1  x, y", "T": "0  terminal"}
    bars = dict(zip(rows, values.patches, strict=True))
    assert [bars[state].get_width() for state in "ABC"] == [3, -2, 1]
    x, y = (dict(zip(rows, each, strict=True)) for each in q.containers)
    assert (x["A"].get_width(), y["A"].get_width()) == (1, 3)
    assert bars["A"].get_facecolor() == y["A"].get_facecolor() != bars["B"].get_facecolor()


def test_infinite_values_are_written_and_never_drawn_as_finite(run):
    problem = "gamma: 1\ntransitions: [[A, loop, A, 1, 1], [B, loop, B, 1, -1]]"
    assert beside_bars(drawn(run, "solve -", problem).axes[0]) == ["∞  loop", "−∞  loop"]
    (axes,) = drawn(run, "evaluate - --policy left", WORLD).axes
    assert cells(axes)[1, 1] == "−∞"
    assert sum(paint(axes, 0, 0)) < sum(paint(axes, 3, 1))  # darker than the -1


def test_a_horizon_shows_state_against_stage(run):
    found = panels(drawn(run, "solve - --horizon 3", SELLER))
    held = ticks(found["policy"].yaxis).index("held")
    assert [cells(found["policy"])[left, held] for left in (3, 2, 1)] == ["wait", "wait", "sell"]
    assert [cells(found["utility"])[left, held] for left in (3, 2, 1)] == ["5", "4", "3"]
    assert found["policy"].get_xlim() == (3.5, 0.5)
    (axes,) = drawn(run, "solve - --horizon 3 --where steps_left=1", SELLER).axes
    assert "3  sell" in beside_bars(axes)


def test_a_grid_with_a_horizon_has_a_board_for_each_stage(run):
    found = panels(drawn(run, "solve - --horizon 2 --digits 2", WORLD))
    assert list(found) == ["utility, 2 steps left", "utility, 1 step left"]
    assert [cells(axes)[1, 1] for axes in found.values()] == ["−0.08", "−0.04"]


def test_the_gamblers_curves_and_stakes(run):
    found = panels(drawn(run, "vi problems/gambler.yaml --show 1"))
    values, stakes = curves(found["utility"]), curves(found["policy"])
    assert [values["sweep 1"][capital] for capital in (49, 50)] == [0, 0.4]
    assert [values["final"][capital] for capital in (25, 50, 75)] == approx([0.16, 0.4, 0.64])
    assert [stakes["chosen"][capital] for capital in (25, 50, 51)] == [25, 50, 1]
    assert stakes["as good"][51] == 49


def test_a_policy_over_two_variables(run):
    axes = panels(drawn(run, "solve problems/car-rental.yaml"))["policy"]
    # Sutton and Barto, figure 4.2: five cars leave a full first lot, and four a full second one.
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("second", "first")
    assert [cells(axes)[place] for place in [(0, 20), (20, 0)]] == ["5", "-4"]


def test_two_actions_are_blue_and_orange(run):
    axes = panels(drawn(run, "solve problems/job-search.yaml"))["policy"]
    assert legend(axes) == ["accept", "decline"]
    assert [to_hex(paint(axes, offer, 0)) for offer in (-1, 0)] == ["#0072b2", "#e69f00"]


def test_a_policy_that_mixes_its_actions_gets_no_panel(run):
    assert list(panels(drawn(run, "evaluate problems/inventory.yaml"))) == ["utility"]
    given = panels(drawn(run, "evaluate problems/job-search.yaml --policy accept"))
    assert legend(given["policy"]) == ["accept"]


@pytest.mark.parametrize("minimise", [False, True])
def test_what_is_good_is_blue(minimise):
    values = np.array([-1.0, 1.0])
    red, _, blue, _ = colours.painted(colours.value_scale(values, minimise), values).T
    assert (blue > red).tolist() == [minimise, not minimise]


def test_q_lies_in_the_triangle_that_its_action_points_to(run):
    axes = panels(drawn(run, "vi - -k 1 --q --digits 2", WORLD))["Q₀"]
    # Left of the +1: right earns 0.8 - 0.2*0.04, up and down 0.1 - 0.9*0.04, and left the step.
    offsets = {
        tuple(np.sign(np.subtract(each.get_position(), (3, 3)))): each
        for each in axes.texts
        if tuple(map(round, each.get_position())) == (3, 3)
    }
    written = {offset: each.get_text() for offset, each in offsets.items()}
    assert written == {(1, 0): "0.79", (0, -1): "0.06", (0, 1): "0.06", (-1, 0): "−0.04"}
    assert [offset for offset, each in offsets.items() if each.get_weight() == "bold"] == [(1, 0)]
    (triangles,) = (each for each in axes.collections if isinstance(each, PolyCollection))
    bluest = np.argmin(triangles.get_facecolor()[:, 0])
    corners = set(map(tuple, triangles.get_paths()[bluest].vertices.tolist()))
    assert corners == {(3, 3), (3.5, 3.5), (3.5, 2.5)}


def test_q_along_a_variable_is_a_line_for_each_action(run):
    q = curves(panels(drawn(run, "solve problems/job-search.yaml --q"))["Q"])
    assert q["accept"][30] == approx(30 / (1 - 0.98)) and set(q) == {"accept", "decline"}


def test_q_that_cannot_be_drawn_gets_a_note(run):
    noted = run("solve - --q --plot p.svg", WORLD + "  actions: [up, right, stay]\n").stderr
    assert noted.count("leaves Q out") == 1


@pytest.mark.parametrize(
    ("gamma", "shown"), [("1/1.04", "0.96"), ("0.975", "0.975"), ("1/1.0003", "0.9997")]
)
def test_the_title_has_a_short_gamma(run, gamma, shown):
    figure = drawn(run, f"solve - --gamma {gamma}", HALVING)
    assert figure.get_suptitle().endswith(f", gamma {shown}")


def test_a_name_is_drawn_in_a_font_that_has_it_or_else_gets_a_note(run, monkeypatch):
    # Of the fonts that come with matplotlib, only STIX has this letter.
    problem = "gamma: 0\nname: \u210a\U0001d49c\ntransitions: [[A, x, A, 1, 1]]"
    stix = Path(matplotlib.get_data_path(), "fonts", "ttf", "STIXGeneralItalic.ttf")
    for installed in ([], [str(stix)]):
        monkeypatch.setattr(font_manager, "findSystemFonts", installed.copy)
        noted = run("solve - --plot p.svg", problem).stderr
        assert (b"STIXGeneral" in Path("p.svg").read_bytes()) == bool(installed)
        assert ("\U0001d49c" in noted) != bool(installed)
