"""What the figures of analyse, sweep-r and learn draw."""

from conftest import WORLD
from pytest import approx
from slides import cells, curves, drawn, panels

CORRIDOR = "gamma: 1\ngrid: {map: 'S . +1', actions: [right]}"
# From a, the tour is worth 5 gamma / (1 - gamma**2), which passes 1 / (1 - gamma) at 1/4.
TOUR = "gamma: 0.5\ntransitions: [[a, stay, a, 1, 1], [a, tour, b, 1, 0], [b, tour, a, 1, 5]]"


def test_the_cells_of_analyse_have_numbers_and_one_ending_gets_no_panel(run):
    (axes,) = drawn(run, "analyse -", CORRIDOR).axes
    assert cells(axes) == {(1, 1): "1", (2, 1): "1", (3, 1): "+1"}


def test_the_random_walks_visits_endings_and_trace(run):
    visits, endings = drawn(run, "analyse problems/random-walk.yaml").axes
    assert [bar.get_width() for bar in visits.patches] == approx([1, 2, 3, 2, 1])
    assert [bar.get_width() for bar in endings.patches] == approx([0.5, 0.5])
    (axes,) = drawn(run, "analyse problems/random-walk.yaml --steps 2").axes
    assert curves(axes)["C"] == {0: 1, 1: 0, 2: 0.5}


def test_policies_are_compared_side_by_side(run):
    figure = drawn(run, "analyse - --start a --policy optimal --policy uniform", TOUR)
    optimal, uniform = panels(figure)["Share of time in each state, in the long run"].containers
    assert [bar.get_width() for bar in (*optimal, *uniform)] == approx([1 / 2, 1 / 2, 2 / 3, 1 / 3])
    assert [each.get_text() for each in figure.legends[0].get_texts()] == ["optimal", "uniform"]


def test_a_sweep_ends_where_the_values_become_unbounded(run):
    figure = drawn(run, "sweep-r -", WORLD)
    values, *boards = figure.axes
    assert values.get_xlim()[1] == 0 and len(boards) == 9
    assert "unbounded from 0" in figure.get_supxlabel() and "per step" not in figure.get_suptitle()
    assert "unbounded" in run.error("sweep-r - --from 1 --to 2 --plot p.png", WORLD, status=3)


def test_a_sweep_of_gamma_names_each_action_and_keeps_to_the_values_that_show(run):
    figure = drawn(run, "sweep-r - --param gamma", TOUR)
    values, policies = figure.axes
    line = curves(values)["a"]
    assert [*line.values()] == approx([max(1 / (1 - g), 5 * g / (1 - g * g)) for g in line])
    assert 25 < values.get_ylim()[1] < 100 and "gamma" not in figure.get_suptitle()
    assert policies.get_xlim() == values.get_xlim() == (0, 1)
    named = [(each.get_position()[0], each.get_text()) for each in policies.texts[:2]]
    assert named == [(0.125, "stay"), (0.625, "tour")]  # the middles of 0 to 1/4, and 1/4 to 1


def test_the_plot_from_each_start_has_the_expected_steps(run):
    steps, *_ = drawn(run, "analyse problems/random-walk.yaml --start each").axes
    widths = sorted(bar.get_width() for bar in steps.patches)
    assert widths == approx(sorted(k * (6 - k) for k in range(7)))


def test_two_actions_get_a_legend_and_a_colour_bar_is_named_above(run):
    policy, _ = drawn(run, "solve problems/pumps.yaml").axes
    assert policy.get_legend() and not policy.child_axes
    (bar,) = drawn(run, "solve problems/inventory.yaml --horizon 8").axes[0].child_axes
    assert (bar.get_title("left"), bar.get_ylabel()) == ("order", "")


def test_a_narrow_sweep_keeps_its_parameter_out_of_the_title(run):
    figure = drawn(run, "sweep-r - --param gamma --from 0.899 --to 0.9", TOUR)
    assert "gamma" not in figure.get_suptitle()


def test_the_error_of_learning_falls(run):
    line = "learn problems/random-walk.yaml --method td --batch --episodes 2000 --seed 0"
    episodes, errors = drawn(run, line).axes[0].lines[0].get_data()
    assert (episodes[0], episodes[-1]) == (0, 2_000) and errors[-1] < errors[0] / 10
