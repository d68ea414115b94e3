"""States and actions as people picture them."""

import csv
import io

import numpy as np
import pytest
from conftest import WORLD, model_of

from mdpsolve.display import pictures
from mdpsolve.display.columns import Amounts
from mdpsolve.display.states import column_board

GRID = "problems/grid4x3.yaml"


def test_the_summary_names_what_changes_the_answer():
    assert pictures.summary(model_of(WORLD, horizon=3)).text.endswith(
        "4x3 grid, gamma 1, step reward -0.04, slip 0.2, a cell pays on arrival, horizon 3"
    )


@pytest.mark.parametrize(
    ("values", "shades"),
    [([-2, 0, 1, np.inf], [-1, 0, 0.5, 1]), ([100, 101, 102], [0, 0.5, 1]), ([-9, -7], [-1, 0])],
)
def test_shades(values, shades):
    assert pictures.shades(np.array(values)).tolist() == shades


def test_tied_amounts_are_given_as_runs():
    model = model_of("gamma: 1\ngambler: {goal: 20, p_heads: 0.5}")
    state = model.find_state("10")
    stake = {int(model.action_name(pair)): pair for pair in model.pairs(state)}
    tied = np.isin(np.arange(model.pair_count), [stake[each] for each in (1, 2, 3, 4, 6, 7, 10)])
    assert pictures.with_ties(model, stake[10], tied) == "10 1..4 6 7"


@pytest.mark.parametrize(
    ("policy", "in_words", "in_arrows"),
    [
        ("up", "up", "↑"),
        ("up=0.5,left=0.5", "up=0.5,left=0.5", "↑←"),
        ("up=0.7,left=0.3", "up=0.7,left=0.3", "↑0.7 ←0.3"),
        ("uniform", "uniform", "↑↓←→"),
    ],
)
def test_mixed_policies(run, policy, in_words, in_arrows):
    line = f"evaluate {GRID} --gamma 0.9 --policy {policy}"
    assert (
        next(csv.DictReader(io.StringIO(run(f"{line} --format csv").stdout)))["action"] == in_words
    )
    assert f" {in_arrows} " in run(line).stdout


@pytest.mark.parametrize(("minimise", "shade"), [(False, 1), (True, -1)])
def test_a_high_cost_is_shaded_as_bad(minimise, shade):
    model = model_of(WORLD).changed(minimise=minimise)
    values = model.zeros()
    values[model.find_state("1,3")] = 5
    assert column_board(model, Amounts("U", values), 1).cells[0][0].shade == shade
