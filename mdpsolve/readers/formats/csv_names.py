"""Numbered states and actions. pandas writes 1 as 1.0 as soon as a column has a gap."""

import re
from collections.abc import Collection
from decimal import Decimal

from mdpsolve.readers.syntax.numbers import has_three_decimals

DECIMAL = re.compile(r"-?[0-9]{1,20}[.,][0-9]{1,20}(?:e[-+][0-9]{2})?")


def respellings(names: Collection[str]) -> dict[str, str]:
    """From each name such as 1.0 to the whole number that it stands for.

    Beside names such as 0.5, the names are amounts, and 1.0 stays unless 1 is there as well.
    """
    decimals = [name for name in names if ("." in name or "," in name) and DECIMAL.fullmatch(name)]
    whole = {}
    for name in decimals:
        amount = Decimal(name.replace(",", "."))
        if amount == int(amount) and not has_three_decimals(name):  # 1,000 may be a thousand
            whole[name] = str(int(amount))
    if len(whole) == len(decimals):
        return whole
    return {name: number for name, number in whole.items() if number in names}
