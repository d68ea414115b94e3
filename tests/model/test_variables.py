"""Names that are combinations of variables' values."""

from fractions import Fraction

import numpy as np
import pytest

from mdpsolve.model.variables.domains import ListedValues, WholeNumbers
from mdpsolve.model.variables.space import Combinations, Space


def combinations(*names, keys=None):
    named = ListedValues([Fraction(code) for code in range(len(names))], names, is_named=True)
    return Combinations(Space({"x": WholeNumbers(-5, 994), "name": named}), keys)


@pytest.mark.parametrize("names", [("low", "very high"), ("a,b", "(c)")])
def test_every_name_is_found_however_many_were_sought_before(names):
    states = combinations(*names, keys=np.arange(0, 2000, 3))
    expected = [f"({key // 2 - 5},{names[key % 2]})" for key in range(0, 2000, 3)]
    assert list(states) == expected
    assert [states.find(name) for name in expected] == list(range(len(expected)))


@pytest.mark.parametrize(
    ("text", "index"),
    [("−5, high", 1), ("[0;low]", 10), ("(995,low)", None), ("(0.0,low)", None), ("0", None)],
)
def test_spellings(text, index):
    assert combinations("low", "high").find(text) == index


def test_a_float_may_miss_a_listed_value_by_rounding_and_no_more():
    values = ListedValues([Fraction(3, 10), Fraction(0), Fraction(1, 10**10)])
    found = values.positions(np.array([0.1 * 3, 0.3000001, 1e-10, 1e-11, 0]))
    assert found.tolist() == [0, -1, 2, -1, 1]
    assert WholeNumbers(1, 3).positions(np.array([0.1 * 3 * 10, 2.5, 4, 1])).tolist() == [
        2,
        -1,
        -1,
        0,
    ]
