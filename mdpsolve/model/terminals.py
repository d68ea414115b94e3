"""What every source of a model says about the rows and rewards of terminal states."""

import numpy as np

from mdpsolve.arrays import Bools, Ints, Number, mask_of
from mdpsolve.errors import InputError, listing, quote
from mdpsolve.model.names import Names

EXIT = "exit"  # the one action of a terminal that has a value of its own


def exit_rewards(terminal: Bools, state: Ints, successor: Ints, pays: Bools) -> Bools:
    """Among the rows that leave terminals, those that were meant as a reward for ending.

    Such a row pays on the way to another terminal, or stays put in a state that has no way out.
    A state with ordinary moves, which its user has cut off by making it a terminal, has none.
    """
    has_way_out = mask_of(state[~terminal[successor]], len(terminal))
    lost: Bools = pays & terminal[successor] & ((successor != state) | ~has_way_out[state])
    return lost


def vanishing_reward(name: str, reward: Number) -> InputError:
    """The fault of a reward that is written on a terminal, where nothing is done."""
    worth = f"{float(reward):.12g}"
    return InputError(
        f"the reward of {worth} at {quote(name)} would never be paid, since it is a terminal",
        f"make it the terminal's own value: write terminals: {{{name}: {worth}}}, or for a table "
        f"or arrays, --terminal {name}={worth}",
    )


def ignored_rows_notes(states: Names, leaving: Ints) -> list[str]:
    """`leaving` holds the state of each row that leaves a terminal."""
    terminals = np.unique(leaving)
    if not len(terminals):
        return []
    names = listing([states[state] for state in terminals[:8]], total=len(terminals))
    return [f"Rows that leave a terminal were ignored: those of {names}."]


def vanishing_initial_value(name: str) -> InputError:
    return InputError(
        f"the initial value of {quote(name)} would be lost, since a terminal is always worth 0",
        "remove it, or give the terminal a value of its own: with terminals: {win: 1}, with "
        "reward_on: leaving in a grid, or with a reward for ending in rules",
    )
