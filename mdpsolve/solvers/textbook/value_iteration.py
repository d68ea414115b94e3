"""Value iteration (Russell and Norvig, chapter 17; Sutton and Barto, section 4.4).

    U_{k+1}(s) = max over a of the sum over s' of P(s'|s,a) (R(s,a,s') + gamma U_k(s'))

Russell and Norvig fill a new table from the old one. Sutton and Barto's pseudocode keeps one table,
so that each new value is used at once. The books' last line, "until delta is small", is the
caller's: see iterations/stopping.py.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Number, Numbers
from mdpsolve.model.process import Process
from mdpsolve.solvers.bellman import backup, backup_in_place


class Update(NamedTuple):
    """One sweep over the states."""

    before: Numbers
    values: Numbers
    delta: Number  # the largest change


def value_iteration(
    mdp: Process, utilities: Numbers, order: Ints | None = None
) -> Iterator[Update]:
    """U_1, U_2, ... from U_0. Given an order of the states, the sweeps are in place."""
    while True:
        if order is None:
            updated = backup(mdp, utilities)
        else:
            updated = backup_in_place(mdp, utilities, order)
        delta = np.abs(updated - utilities).max()
        yield Update(utilities, updated, delta)
        utilities = updated
