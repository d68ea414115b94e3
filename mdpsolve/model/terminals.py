"""What every source of a model says about the rows and rewards of terminal states."""

from mdpsolve.arrays import Number
from mdpsolve.errors import InputError, quote

EXIT = "exit"  # the one action of a terminal that has a value of its own


def vanishing_reward(name: str, reward: Number) -> InputError:
    """The fault of a reward that is written on a terminal, where nothing is done."""
    worth = f"{float(reward):.12g}"
    return InputError(
        f"the reward of {worth} at {quote(name)} would never be paid, since it is a terminal",
        f"make it the terminal's own value: write terminals: {{{name}: {worth}}}, or for a table "
        f"or arrays, --terminal {name}={worth}",
    )


def vanishing_initial_value(name: str) -> InputError:
    return InputError(
        f"the initial value of {quote(name)} would be lost, since a terminal is always worth 0",
        "remove it, or give the terminal a value of its own: with terminals: {win: 1}, with "
        "reward_on: leaving in a grid, or with a reward for ending in rules",
    )
