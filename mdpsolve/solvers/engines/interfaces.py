"""What an engine hands out for work that goes on over many calls."""

from typing import Protocol

from mdpsolve.arrays import Ints, Numbers
from mdpsolve.solvers.engines.factoring import Inverse
from mdpsolve.solvers.engines.rows import Change, Margin


class Inverter(Protocol):
    def invert(self, choice: Ints, damping: float = 0.0, values: Numbers | None = None) -> Inverse:
        """An approximate inverse of (1 + damping) I - gamma P, good until the next is asked for.

        Undamped, the choice must be discounted or sure to end. `values` are only a hint.
        """


class PolicySweeps(Protocol):
    changes: Numbers  # those of the latest `change`, for each state

    def adopt(self, choice: Ints) -> None: ...

    def change(
        self, values: Numbers, gain: float, floor: float | None, ignored: float = 0.0
    ) -> Change:
        """What one synchronous sweep under the choice would do. `values` has a last 0 for the end.

        With a `floor`, the least rounding that any value has, it measures the unrest, and a change
        within the share `ignored` of its rounding counts as 0.
        """


class StageRunner(Protocol):
    def run(
        self, last: Numbers, places: Ints, sizes: Numbers, table: Numbers | None
    ) -> tuple[Numbers, Numbers]:
        """Backward induction from finite `last` values. Returns those of the first two stages.

        For each stage it fills in each choice, as its place among the state's pairs, the size of
        the largest value that was read, and the values, if there is a `table` for them. The rows of
        `places` need some entries to spare.
        """


class Wavefront(Protocol):
    def slide(self, still: Margin, toll: Margin | None, updates_per_state: int) -> bool:
        """Pass over the states once. Returns whether all came to rest within so many updates.

        A value is at rest once it changes by no more than `still`. With a `toll`, values only
        rise, and each update gives that up.
        """

    def values(self) -> Numbers: ...
