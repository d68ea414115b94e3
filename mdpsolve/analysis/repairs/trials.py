"""Ask a question again with other repairs of the rescaled rows, and refuse if the answer changes.

Only the repairs that raise a figure the most, or lower it the most, are tried. So a refusal always
has a witness, and nothing is solved where the size of the gaps settles the matter.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mdpsolve import progress
from mdpsolve.analysis.outcomes import list_outcomes
from mdpsolve.arrays import Ints, Numbers, mask_of, offsets_of, owners, sum_by
from mdpsolve.errors import InputError, quote
from mdpsolve.model.model import Model
from mdpsolve.model.names import pair_name
from mdpsolve.model.outcomes import OutcomeTable
from mdpsolve.model.policy import Policy, mix_name
from mdpsolve.model.rescaled import LARGEST_CHANGE, Gaps

# After this many times 1/(1 - gamma) steps, less than a millionth of any reward is left.
DISCOUNT_LIFETIMES = 14
HUGE = 1e200  # stands for infinity, which a chance of 0 could not multiply


class Figure(NamedTuple):
    name: str  # with {} for the state, where there is a value for each
    values: Numbers
    sizes: Numbers  # what a change is measured against


class Guide(NamedTuple):
    """Which outcomes raise a figure: those with a high reward + discount * value."""

    values: Numbers
    discount: float = 1
    counts_rewards: bool = True


class Answer(NamedTuple):
    figures: Sequence[Figure]
    guides: Sequence[Guide] = ()


class Repair(NamedTuple):
    model: Model
    policy: Policy | None
    shifts: Numbers  # for each rescaled row, how far the repair moves the worth of one step


class RescaledTable(NamedTuple):
    """One table with rescaled rows: the transitions, the mixes of actions or the start."""

    gaps: Gaps
    states: Ints  # that the rows belong to
    whose: Callable[[int], str]
    # The repair that moves a figure furthest up (+1) or down (-1).
    extreme: Callable[[Guide, int], Repair]


class Trials:
    """`long_run` says that the figures count every step alike, however late it comes."""

    def __init__(
        self, model: Model, policy: Policy | None, long_run: bool, from_start: bool
    ) -> None:
        self.policy, self.long_run, self.may_end = policy, long_run, True
        floats = model.as_floats()
        table = list_outcomes(floats, np.arange(model.pair_count)).table
        leaving = model.pair_state[owners(table.first_outcome)]
        reached = mask_of(table.successor[table.successor != leaving], model.state_count + 1)
        self.unreached = np.flatnonzero(~reached[:-1])
        self.model = replace(floats.changed(observations=None), layout=None)
        self.table = _with_spare_outcomes(table, model.episode_end)
        self.tables = list(self._rescaled_tables(from_start))

    def _rescaled_tables(self, from_start: bool) -> Iterator[RescaledTable]:
        model, table = self.model, self.table
        if model.rescaled and not model.rescaled.single_precision:
            gaps = Gaps(model.rescaled, table.probability, table.first_outcome)
            if not self._is_negligible(gaps, leads_elsewhere=len(self.unreached) > 0):
                states = model.pair_state[model.rescaled.rows]
                yield RescaledTable(
                    gaps, states, self._pair_name, partial(self._of_transitions, gaps)
                )
        mixes = list(filter(None, map(self._mix_gaps, self.policy.stages if self.policy else ())))
        if not all(self._is_negligible(gaps, leads_elsewhere=True) for gaps in mixes):
            states = mixes[0].rescaled.rows
            yield RescaledTable(
                mixes[0], states, lambda state: mix_name(model.states[state]), self._of_mixes
            )
        if from_start and model.rescaled_start and model.start is not None:
            gaps = Gaps(model.rescaled_start, model.start, np.array([0, model.state_count]))
            if gaps.may_lack_an_outcome.any() or gaps.largest_share() > LARGEST_CHANGE / 2:
                yield RescaledTable(
                    gaps, gaps.rescaled.rows, lambda _: "the start", partial(self._of_start, gaps)
                )

    def _is_negligible(self, gaps: Gaps, leads_elsewhere: bool) -> bool:
        """Whether no repair changes the chance of any path, while the path counts, by 1%."""
        model, steps = self.model, float(self.model.horizon or np.inf)
        if model.gamma < 1 and not self.long_run:
            steps = min(steps, DISCOUNT_LIFETIMES / model.one_minus_gamma)
        if gaps.may_lack_an_outcome.any():
            steps = np.inf if leads_elsewhere else steps
        elif not model.horizon:
            # By the Markov chain tree theorem, an expected count of visits is a ratio of two sums
            # of products, and each product has at most one chance from each state.
            steps = min(steps, 2 * min(len(gaps.missing), model.state_count))
        return gaps.largest_share() * steps <= LARGEST_CHANGE / 2

    def require_agreement(self, ask: Callable[[Model, Policy | None], Answer], own: Answer) -> None:
        """`own` is the answer to `ask` with the rows rescaled."""
        progress.report("checking the rescaled rows")
        for typed in self.tables:
            for index, guide in enumerate(own.guides):
                for direction in (1, -1):
                    repair, change = typed.extreme(guide, direction), 0.0
                    while not self._is_surely_within(repair, guide, own):
                        other = ask(repair.model, repair.policy)
                        before, change = change, self._change(typed, repair, own, other)
                        # The worst repair depends on the values, which depend on the repair.
                        if change < before + LARGEST_CHANGE / 4 or index >= len(other.guides):
                            break
                        repair = typed.extreme(other.guides[index], direction)

    def _is_surely_within(self, repair: Repair, guide: Guide, own: Answer) -> bool:
        """With a discount, a gain in each step adds up to at most gain / (1 - gamma)."""
        room = (1 - guide.discount) * LARGEST_CHANGE * own.figures[0].sizes.min() / 2
        return bool(not self.model.horizon and np.abs(repair.shifts).max() < room)

    def _change(self, typed: RescaledTable, repair: Repair, own: Answer, other: Answer) -> float:
        """The largest relative change of any figure. One above 1% is refused."""
        largest = 0.0
        for figure, changed in zip(own.figures, other.figures, strict=False):
            with np.errstate(invalid="ignore", divide="ignore"):
                change = np.nan_to_num(np.abs(changed.values - figure.values) / figure.sizes)
            change[np.isnan(figure.values) & np.isfinite(changed.values)] = np.inf
            largest = max(largest, change.max())
            if largest > LARGEST_CHANGE:
                raise self._refusal(typed, repair.shifts, figure, changed.values, change)
        return largest

    def _refusal(
        self,
        typed: RescaledTable,
        shifts: Numbers,
        figure: Figure,
        repaired: Numbers,
        change: Numbers,
    ) -> InputError:
        # Blame the row that shifts most, among those of the states that changed if there are any.
        differs = np.broadcast_to(change > LARGEST_CHANGE, self.model.state_count)
        blamed = np.lexsort((shifts, differs[typed.states] & (shifts > 0)))[-1]
        rescaled, at = typed.gaps.rescaled, int(np.argmax(change))
        row, name = int(rescaled.rows[blamed]), figure.name.format(quote(self.model.states[at]))
        return InputError(
            f"the probabilities of {typed.whose(row)} sum to {rescaled.totals[blamed]:.12g}, and "
            f"the repair matters: {name} is {_numeral(figure.values[at])} if they are rescaled, "
            f"but {_numeral(repaired[at])} if one of them takes the difference",
            "make them sum to exactly 1, with more digits or with fractions such as 1/3",
            rescaled.place(row) if rescaled.place else None,
        )

    def _worth(self, guide: Guide, direction: int) -> tuple[Numbers, Numbers]:
        """Of each state, with the end of the episode last, and of each outcome."""
        values = direction * np.append(np.nan_to_num(guide.values).clip(-HUGE, HUGE), 0)
        rewards = direction * guide.counts_rewards * self.table.reward
        return values, rewards + guide.discount * values[self.table.successor]

    def _of_transitions(self, gaps: Gaps, guide: Guide, direction: int) -> Repair:
        model, table = self.model, self.table
        values, worth = self._worth(guide, direction)
        # A forgotten outcome ends the episode, or leads to a state that nothing else leads to.
        targets = np.append(self.unreached, model.episode_end) if self.may_end else self.unreached
        successor, spare = table.successor.copy(), table.first_outcome[1:] - 1
        worth[spare] = -2 * HUGE
        if len(targets):
            successor[spare] = target = targets[np.argmax(values[targets])]
            worth[spare] = guide.discount * values[target]
        probability, shifts = gaps.repaired(worth)
        if self.policy and not self.policy.later:
            shifts *= mask_of(self.policy.pairs, model.pair_count)[gaps.rescaled.rows]
        repaired = Model.build(
            model.states,
            model.actions,
            model.pair_state,
            model.action,
            table.first_outcome,
            successor,
            probability,
            outcome_reward=table.reward,
            gamma=model.gamma,
            minimise=model.minimise,
            start=model.start,
            initial_values=model.initial_values,
        )
        return Repair(repaired.changed(horizon=model.horizon), self.policy, shifts)

    def _mix_gaps(self, stage: Policy) -> Gaps | None:
        if stage.rescaled is None:
            return None
        weights = sum_by(stage.pairs, stage.weights(exact=False), self.model.pair_count)
        return Gaps(stage.rescaled, weights, self.model.first_pair)

    def _of_mixes(self, guide: Guide, direction: int) -> Repair:
        assert self.policy
        _, worth = self._worth(guide, direction)
        q = np.add.reduceat(self.table.probability * worth, self.table.first_outcome[:-1])
        stages, shifts = [], []
        for stage in self.policy.stages:
            if gaps := self._mix_gaps(stage):
                weights, shift = gaps.repaired(q)
                pairs = np.flatnonzero(weights)
                stage = Policy(stage.name, pairs, weights, pairs)
                shifts.append(shift)
            stages.append(stage)
        return Repair(self.model, Policy.staged(stages, self.policy.name), shifts[0])

    def _of_start(self, gaps: Gaps, guide: Guide, direction: int) -> Repair:
        start, shifts = gaps.repaired(self._worth(guide, direction)[0])
        return Repair(self.model.changed(start=start), self.policy, shifts)

    def _pair_name(self, pair: int) -> str:
        model = self.model
        return pair_name(model.states[model.pair_state[pair]], model.action_name(pair))


def _with_spare_outcomes(table: OutcomeTable, episode_end: int) -> OutcomeTable:
    """With one more outcome for each pair, which has no chance yet and pays nothing."""
    ends = table.first_outcome[1:]
    return replace(
        table,
        first_outcome=offsets_of(np.diff(table.first_outcome) + 1),
        successor=np.insert(table.successor, ends, episode_end),
        probability=np.insert(table.probability, ends, 0),
        reward=np.insert(table.reward, ends, 0),
    )


def _numeral(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:.6g}"
