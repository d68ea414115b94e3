"""Numbers and expressions as people type them."""

from fractions import Fraction

import pytest

from mdpsolve import InputError
from mdpsolve.readers.expressions.context import number


@pytest.mark.parametrize(
    "text",
    [
        "0.8",
        ".8",
        "+0.80",
        "8e-1",
        "4/5",
        "80%",
        "80 %",
        "0,8",
        "1 − 0,2",
        "2**2/5",
        "(1 + p)/2",
        "min(1, 4/5)",
        "0.8 if p < 1 else 1/0",
    ],
)
def test_spellings_of_a_number(text):
    assert number(text, {"p": Fraction(3, 5)}) == Fraction(4, 5)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2**2", -4),
        ("2**-1", 0.5),
        ("7 % 3", 1),
        ("-7 // 2", -4),
        ("2**3**2", 512),
        ("1 < 2 < 2", 0),
        ("4**0.5", 2),
        ("0,792", Fraction(99, 125)),
    ],
)
def test_arithmetic(text, value):
    assert number(text) == value


@pytest.mark.parametrize(
    "text",
    [
        "1,000",
        "inf",
        ".nan",
        "1e999999999",
        "9**9**9",
        "1/0",
        "1_000",
        "2^3",
        "len('a')",
        "__import__('os')",
        "(" * 99 + "1" + ")" * 99,
        "1+" * 600 + "1",
        "min(1, 0,5)",
        "max(1/4,0,5)",
        "min(0,5,3/4)",
        "",
    ],
)
def test_refused_numbers(text):
    with pytest.raises(InputError):
        number(text)
