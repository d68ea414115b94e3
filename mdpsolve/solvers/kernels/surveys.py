"""Quick looks at how a process is built. They guide the choice of method, and prove nothing."""

from typing import NamedTuple

from mdpsolve.arrays import GOLDEN, Ints, Numbers
from mdpsolve.solvers.kernels.structures import Matrix, Table

SAMPLED_PAIRS = 40
SAMPLED_STATES = 200
SAMPLED_OUTCOMES = 12


class Glance(NamedTuple):
    """What a sample of the pairs shows."""

    upward: bool  # whether more links lead up the numbering than down
    steered: float  # the share of the pairs with one move that outweighs the others
    ending: float  # the share of the pairs that may end the episode
    alike: float  # the share of the states that lead to much the same place as the next state does

    @property
    def shuffled(self) -> bool:
        """Whether the numbering says nothing about which states are near each other."""
        return self.alike < 0.25


def glance(table: Table) -> tuple[bool, float, float, float]:
    """The fields of a `Glance`. Also runs in Python."""
    first_pair, first_outcome, successor, probability = table[:4]
    count = len(first_pair) - 1
    upward = steered = alike = ending = sampled = 0
    for draw in range(min(SAMPLED_PAIRS, count - 1)):
        state = int(draw * GOLDEN % 1 * (count - 1))
        pairs = first_pair[state + 1] - first_pair[state]
        if not pairs:
            continue
        pair = int(first_pair[state] + draw * draw * GOLDEN % 1 * pairs)
        first, stop = int(first_outcome[pair]), int(first_outcome[pair + 1])
        ends, likeliest, moving_on = False, 0.0, 1.0
        for outcome in range(first, stop, 1 + (stop - first) // SAMPLED_OUTCOMES):
            target = successor[outcome]
            upward += int(state < target < count) - int(target < state)
            ends |= target == count or first_pair[target] == first_pair[target + 1]
            if target == state:
                moving_on -= probability[outcome]
            else:
                likeliest = max(likeliest, probability[outcome])
        steered += likeliest > (0.5 if stop - first <= 2 else 0.49) * moving_on or not likeliest
        sampled, ending = sampled + 1, ending + ends

        # Set the next state's first outcomes beside this state's.
        own, others = first_outcome[first_pair[state]], first_outcome[first_pair[state + 1]]
        compared = min(others - own, first_outcome[first_pair[state + 2]] - others)
        moving = near = 0
        for entry in range(min(compared, SAMPLED_OUTCOMES)):
            target, other = successor[own + entry], successor[others + entry]
            if target != state and target != other:
                apart = max(target, other) - min(target, other)
                moving, near = moving + 1, near + (apart <= 1 + count // 64)
        alike += 2 * near > moving
    sampled = max(sampled, 1)
    return upward > 0, steered / sampled, ending / sampled, alike / sampled


def links_against(rows: Matrix, row: Ints, values: Numbers) -> tuple[float, float]:
    """The share of a chain's links that go against the rest: by the states' numbers, and by value.

    `row` has each state's row, or -1.
    """
    count = len(row)
    links = up_the_numbers = up_the_values = 0
    for draw in range(min(SAMPLED_STATES, count)):
        state = int(draw * GOLDEN % 1 * count)
        if row[state] < 0:
            continue
        first, stop = int(rows.first_outcome[row[state]]), int(rows.first_outcome[row[state] + 1])
        for outcome in range(first, stop, 1 + (stop - first) // SAMPLED_OUTCOMES):
            target = rows.successor[outcome]
            if target != state and target < count:
                links += 1
                up_the_numbers += target > state
                up_the_values += values[target] > values[state]
    by_number = min(up_the_numbers, links - up_the_numbers)
    by_value = min(up_the_values, links - up_the_values)
    return by_number / max(links, 1), by_value / max(links, 1)
