"""What `analyse` returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mdpsolve.arrays import Ints, Number, Numbers
from mdpsolve.display.columns import Amounts, Chances, Column, Figures, Words
from mdpsolve.display.document import Block
from mdpsolve.display.states import action_column, state_table
from mdpsolve.display.tables import Table
from mdpsolve.display.tabulated import Tabulated, for_a_frame, for_a_notebook
from mdpsolve.model.model import Model
from mdpsolve.model.policy import Policy

REWARD = "reward"
# Steps. After a longer wait than this, the long run says little about what one would see.
SLOW_TO_SETTLE = 1_000_000
# A difference below this share of the figures themselves is only their rounding.
ROUNDING = 1e-13
FROM_EACH_START = "From each start"  # how the titles of those columns begin


class Measure(NamedTuple):
    total: Number | None  # discounted; None where it does not exist, as with inf - inf
    per_step: Number | None  # in the long run, and 0 after the end; None with a horizon


class ComparedMeasure(NamedTuple):
    """With each figure minus that of another policy, or None where that does not exist."""

    total: Number | None
    per_step: Number | None
    difference: Number | None
    per_step_difference: Number | None


class UntilSettled(NamedTuple):
    """The time before the chain is in a closed class or a terminal, or its episode has ended."""

    steps: Number | None  # expected; None where there are too many to count, which a note says
    shares: Numbers  # of those steps, by the state that each is taken from
    means: Mapping[str, Number]  # of each numeric state variable, under those shares
    measures: Mapping[str, Measure]  # each has only its `per_step`
    error_bound: float  # on any sum of the shares


class ClosedClass(NamedTuple):
    """A set of states that can be entered and never left."""

    states: Ints
    period: int  # a return to any of its states takes a multiple of this many steps


class ByState(NamedTuple):
    """Each array has an entry for each state that the episode may start in."""

    expected_steps: Numbers
    endings: Mapping[int, Numbers]  # for each state where it may end, the chance of ending there


class Figure(NamedTuple):
    quantity: str  # this and the name of what is measured are for programs
    name: str
    label: str  # for people, who do not get a figure that has none
    value: Number | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis(Tabulated):
    """Arrays follow `model.states`. An episode that has ended counts where it ended."""

    model: Model
    policy: Policy
    start: Numbers
    endings: Numbers  # the chance of ending in each state
    expected_steps: Number
    visits: Numbers | None  # the expected steps taken from each state, unless some are infinite
    long_run: Numbers | None = None  # each state's share of time, where there is no horizon
    at_horizon: Numbers | None = None  # each state's chance when time runs out
    classes: Sequence[ClosedClass] = ()  # those that can be reached, where there is no horizon
    by_state: ByState | None = None  # if the start is `each`
    means: Mapping[str, Number]  # of each numeric state variable, under `shares`
    measures: Mapping[str, Measure | ComparedMeasure]  # the reward first
    until_settled: UntilSettled | None = None  # None with a horizon, or if it starts settled
    # A row for each step from 0 on, with a last column for the episodes that have left the states.
    distribution: Numbers | None = None
    error_bound: float  # on any sum of the chances in `endings` or `shares`
    remarks: Sequence[str] = ()

    @property
    def closed_classes(self) -> int:
        return len(self.classes)

    @property
    def value(self) -> Number | None:
        """The expected discounted total of the rewards, from the start."""
        return self.measures[REWARD].total

    @property
    def shares(self) -> Numbers:
        """`long_run` or `at_horizon`, whichever this problem has."""
        shares = self.at_horizon if self.long_run is None else self.long_run
        assert shares is not None
        return shares

    @property
    def notes(self) -> list[str]:
        return [*self.model.notes, *self.remarks]

    def compared_with(self, first: "Analysis") -> "Analysis":
        measures = {
            name: ComparedMeasure(
                own.total,
                own.per_step,
                _difference(own.total, first.measures[name].total),
                _difference(own.per_step, first.measures[name].per_step),
            )
            for name, own in self.measures.items()
        }
        return replace(self, measures=measures)

    @property
    def can_end(self) -> bool:
        """False where there are no episodes to speak of, as in a chain of the weather."""
        return not self.classes or bool(self.endings.any() or self.model.finished.any())

    def table(self) -> Table:
        """Every format takes its columns from here. People get each one that has a title."""
        model, until, ends = self.model, self.until_settled, self.endings.any()
        ending = "Chance that the episode ends in each state" if ends else ""
        ending += ", before time runs out" if ends and model.horizon else ""
        at_horizon = "Chance of being in each state when time runs out"
        long_run = "Share of time in each state, in the long run" if self.classes else ""
        settling = "Share of time in each state, before the long run" if self.classes else ""
        visits = "Expected visits to each state" if self.expected_steps else ""
        columns: list[Column] = [
            Chances("start", self.start),
            Chances("ending", self.endings, key="endings", heading="chance", title=ending),
            Chances("long_run", self.long_run, heading="share", title=long_run),
            Chances("at_horizon", self.at_horizon, heading="chance", title=at_horizon),
            Amounts("visits", self.visits, title=visits),
            Chances("until_settled", until and until.shares, heading="share", title=settling),
        ]
        if self.classes:  # counted from 1. Outside them, the class and the period are 0.
            numbers, periods = np.zeros((2, model.state_count), dtype=int)
            for number, (states, period) in enumerate(self.classes, 1):
                numbers[states], periods[states] = number, period
            columns += [Column("class", numbers), Column("period", periods)]
        if self.by_state:
            steps = self.by_state.expected_steps
            starts: list[Column] = [Amounts("steps_from_here", steps, heading="expected steps")]
            for state, chances in self.by_state.endings.items():
                name = model.states[state]
                starts.append(Chances(f"ends_in_{name}", chances, heading=f"ends in {name}"))
            columns += [
                replace(each, title=f"{FROM_EACH_START}: {each.label}" * self.can_end)
                for each in starts
            ]
        return state_table(model, *(each for each in columns if each.cells is not None))

    def figure_table(self) -> Table:
        """Every format takes its figures from here. People get each one that has a label."""

        def tells(figure: Figure) -> bool:
            if figure.quantity == "value" or (
                figure.name == REWARD and "mean" not in figure.quantity
            ):
                return self.model.pays
            return figure.quantity != "expected_steps" or self.can_end

        rows = [each._replace(label=each.label * tells(each)) for each in self.figures()]
        columns = [Column("quantity"), Words("name"), Words("label"), Figures("value")]
        return Table.of_rows(columns, rows, self.model.exact)

    def figures(self) -> Iterator[Figure]:
        """The single numbers, from the start."""
        model, endless = self.model, bool(self.closed_classes)
        paid = {name: name for name in self.measures}
        paid[REWARD] = "cost" if model.minimise else "reward"
        total = "total" if model.gamma == 1 else "discounted total"
        yield Figure("value", "", f"Value ({total} {paid[REWARD]})", self.value)
        yield Figure("expected_steps", "", "Expected steps until the end", self.expected_steps)
        for name, measure in self.measures.items():
            label = "" if name == REWARD else f"{total.capitalize()} {name}"
            yield Figure("total", name, label, measure.total)
            if measure.per_step is not None:
                rate = f"{paid[name]} per step"
                label = f"Gain (long-run {rate})" if name == REWARD else f"Long-run {rate}"
                yield Figure("per_step", name, label if endless else "", measure.per_step)
        when = "in the long run" if endless else "at the end"
        for name, mean in self.means.items():
            yield Figure("mean", name, f"Mean {name} {when}", mean)
        if until := self.until_settled:
            when = "before the long run" if endless else "until the end"
            label = "Expected steps until a closed class is entered" if endless else ""
            label += ", or the episode ends" if endless and self.endings.any() else ""
            yield Figure("until_settled_steps", "", label, until.steps)
            for name, measure in until.measures.items():
                label = f"Mean {paid[name]} per step {when}"
                yield Figure("until_settled_per_step", name, label, measure.per_step)
            for name, mean in until.means.items():
                yield Figure("until_settled_mean", name, f"Mean {name} {when}", mean)
        for name, measure in self.measures.items():
            if not isinstance(measure, ComparedMeasure):
                continue
            label = "Difference in " + ("value" if name == REWARD else f"total {name}")
            yield Figure("difference", name, label, measure.difference)
            if measure.per_step is not None:
                label = "Difference in " + ("gain" if name == REWARD else f"{name} per step")
                rise = measure.per_step_difference
                yield Figure("per_step_difference", name, label if endless else "", rise)

    def frame_tables(self) -> Iterator[Table]:
        rows = () if self.distribution is None else self.distribution
        steps: list[Column] = [Chances(f"step_{k}", row[:-1]) for k, row in enumerate(rows)]
        actions = action_column(self.model, self.policy)
        yield for_a_frame(self.model, self.table().plus(*steps, actions))

    def overview(self) -> list[Block]:
        figures = self.figure_table()
        told = np.flatnonzero(figures["label"].cells != "")
        columns = (
            replace(figures["label"], name="quantity"),
            replace(figures["value"], name="amount"),
        )
        blocks: list[Block] = [Table(columns).take(told)] if len(told) else []
        return blocks + for_a_notebook(self.model, self.table(), self.notes)

    def __repr__(self) -> str:
        return f"<Analysis of {self.policy.name}: value {self.value}, {self.expected_steps} steps>"


def _difference(own: Number | None, other: Number | None) -> Number | None:
    if own is None or other is None or own == other in (np.inf, -np.inf):
        return None
    is_rounding = isinstance(own, float) and abs(own - other) < ROUNDING * abs(own) < np.inf
    return 0.0 if is_rounding else own - other
