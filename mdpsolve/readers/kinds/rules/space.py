"""The states of a rules model, numbered with the last variable running fastest."""

import math
from collections.abc import Iterable, Sequence

from mdpsolve.arrays import Ints


def compound_name(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({','.join(parts)})"


class StateSpace:
    """A state's number is the sum, over its variables, of the value's position times a stride."""

    def __init__(self, ranges: dict[str, range]) -> None:
        self.ranges = ranges
        sizes = [len(values) for values in ranges.values()]
        self.count = math.prod(sizes)
        self._strides = {name: math.prod(sizes[index + 1 :]) for index, name in enumerate(ranges)}

    def values(self, states: Ints, variable: str) -> Ints:
        allowed = self.ranges[variable]
        return allowed.start + states // self._strides[variable] % len(allowed)

    def contribution(self, variable: str, values: Ints) -> Ints:
        """What a variable with these values adds to the number of a state."""
        return (values - self.ranges[variable].start) * self._strides[variable]

    def without(self, states: Ints, variables: Iterable[str]) -> Ints:
        """The numbers of these states, less the contribution of some variables."""
        for variable in variables:
            states = states - self.contribution(variable, self.values(states, variable))
        return states

    def labels(self, state: int) -> dict[str, str]:
        return {
            variable: str(allowed[state // self._strides[variable] % len(allowed)])
            for variable, allowed in self.ranges.items()
        }

    def name(self, state: int) -> str:
        return compound_name(list(self.labels(state).values()))
