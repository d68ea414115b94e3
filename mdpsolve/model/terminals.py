"""What every source of a model says about the rows and rewards of terminal states."""

import numpy as np

from mdpsolve.arrays import Bools, Ints, Number
from mdpsolve.errors import InputError, listing, quote
from mdpsolve.model.names import Names

EXIT = "exit"  # the one action of a terminal that has a value of its own


def require_a_state_that_acts(terminal: Bools) -> None:
    if terminal.all():
        raise InputError(
            "every state is a terminal, so there is nothing to solve",
            "a terminal ends the episode: make terminals of only the states where it is over",
        )


def exit_rewards(terminal: Bools, state: Ints, successor: Ints, pays: Bools) -> Bools:
    """Among the rows that leave terminals, those that pay on the way to another terminal.

    A row that stays put is how other programs keep a state absorbing, whatever it pays.
    """
    lost: Bools = pays & terminal[successor] & (successor != state)
    return lost


def vanishing_reward(name: str, reward: Number) -> InputError:
    """The fault of a reward that is written on a terminal, where nothing is done."""
    worth = f"{float(reward):.12g}"
    return InputError(
        f"the reward of {worth} at {quote(name)} would never be paid, since it is a terminal",
        f"make it the terminal's own value: write terminals: {{{name}: {worth}}}, or for a table "
        f"or arrays, --terminal {name}={worth}",
    )


def ignored_rows_notes(states: Names, state: Ints, successor: Ints, pays: Bools) -> list[str]:
    """From the rows of terminals. Ignoring one that stays put for nothing loses nothing."""
    terminals = np.unique(state[pays | (successor != state)])
    if not len(terminals):
        return []
    names = listing([states[each] for each in terminals[:8]], total=len(terminals))
    note = f"Rows that leave a terminal were ignored: those of {names}."
    if pays.any():
        note += (
            " Their rewards are never paid. A terminal is worth 0 unless it has a value of its "
            "own, as in terminals: {win: 1}."
        )
    return [note]


def vanishing_initial_value(name: str) -> InputError:
    return InputError(
        f"the initial value of {quote(name)} would be lost, since a terminal is always worth 0",
        "remove it, or give the terminal a value of its own: with terminals: {win: 1}, with "
        "reward_on: leaving in a grid, or with a reward for ending in rules",
    )
