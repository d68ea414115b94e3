"""Refuse a model whose rescaled rows could be repaired in another way, with other utilities.

A row that misses a sum of 1 is rescaled. The difference might instead belong to any one of its
outcomes or, unless rounding explains it, to a row that was forgotten. The model is solved with the
repairs that raise the utilities most, and with those that lower them most. So a refusal always has
a witness, and nothing is solved where the size of the differences settles the matter.
"""

from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from mdpsolve import progress
from mdpsolve.arrays import Bools, Ints, Numbers, first_marked, gather, mask_of, owners
from mdpsolve.errors import InputError, NoAnswer, quote
from mdpsolve.model.model import Model
from mdpsolve.model.names import pair_name
from mdpsolve.model.rescaled import RescaledRows

AnyModel = TypeVar("AnyModel", bound=Model)

LARGEST_CHANGE = 0.01
# After this many times 1/(1 - gamma) steps, less than a millionth of any reward is left.
DISCOUNT_LIFETIMES = 14
# The worst repair depends on the utilities, which depend on the repair. They settle at once.
ROUNDS = 4
FEWEST_ROUNDED_DECIMALS = 5
SMALLEST_SIZE = 1e-7  # of a utility, relative to the rewards


def checked(model: AnyModel) -> AnyModel:
    """The model, once its rescaled rows are known to be harmless."""
    if model.rescaled is None:
        return model
    if not model.rescaled.single_precision:
        repairs = Repairs(model.as_floats().changed(observations=None), model.rescaled)
        if not repairs.are_negligible():
            progress.report("checking the rescaled rows")
            repairs.require_agreement()
    return replace(model, rescaled=None)


class Repairs:
    def __init__(self, model: Model, rescaled: RescaledRows) -> None:
        self.model, self.rescaled = replace(model, rescaled=None), rescaled
        self.outcomes, self.offsets = gather(model.first_outcome, rescaled.pairs)
        self.row = owners(self.offsets)
        self.missing = 1 - rescaled.totals
        self.typed = model.probability[self.outcomes] * rescaled.totals[self.row]
        self.forgetful = (self.missing > 0) & ~self._explained_by_rounding()
        # A forgotten row ends the episode, or leads to a state that no other row leads to.
        leaving = model.pair_state[owners(model.first_outcome)]
        reached = mask_of(model.successor[model.successor != leaving], model.state_count + 1)
        self.unreached = np.flatnonzero(~reached[:-1])

    def _explained_by_rounding(self) -> Bools:
        """The rows with several long decimals, whose last digits can make up the difference."""
        last_digit = np.zeros(len(self.typed))
        for decimals in range(12, FEWEST_ROUNDED_DECIMALS - 2, -1):
            fits = np.abs(self.typed - np.round(self.typed, decimals)) < 1e-14
            last_digit[fits] = 10.0**-decimals if decimals >= FEWEST_ROUNDED_DECIMALS else 0
        starts = self.offsets[:-1]
        several = np.add.reduceat(last_digit > 0, starts, dtype=np.int64) > 1
        explained: Bools = several & (self.missing <= np.add.reduceat(last_digit, starts))
        return explained

    def are_negligible(self) -> bool:
        """Whether no repair changes the chance of any path, while it counts, by 1%."""
        model = self.model
        if self.forgetful.any() and len(self.unreached):
            return False
        steps = float(model.horizon or np.inf)
        if model.gamma < 1:
            steps = min(steps, DISCOUNT_LIFETIMES / model.one_minus_gamma)
        relative = np.abs(self.missing[self.row]) / self.typed
        return bool(relative.max() * steps <= LARGEST_CHANGE / 2)

    def require_agreement(self) -> None:
        values = _utilities(self.model)
        if not np.isfinite(values).any() and not self.model.terminal.any():
            return  # it runs for ever, as it is meant to: there are no utilities to change
        allowed = LARGEST_CHANGE * self._sizes(values)
        for direction in (1, -1):
            latest = values
            tried: Numbers | None = None
            for _ in range(ROUNDS):
                repaired, gains = self._extreme(latest, direction)
                settled = tried is not None and np.array_equal(repaired.probability, tried)
                if settled or self._surely_within(gains, allowed):
                    break
                latest, tried = _utilities(repaired), repaired.probability
                with np.errstate(invalid="ignore"):
                    change = np.abs(latest - values)
                differs = (change > allowed) | (np.isfinite(latest) & np.isnan(values))
                if differs.any():
                    raise self._refusal(differs, values, latest, gains)
                if not (change > allowed / 4).any():
                    break  # utilities so alike would choose much the same repair again

    def _sizes(self, values: Numbers) -> Numbers:
        """What a change is measured against. A utility near 0 by cancelling counts as its parts."""
        model, finite = self.model, np.nan_to_num(values, nan=0, posinf=0, neginf=0)
        ahead = np.append(np.abs(finite), 0)[model.successor] * model.probability
        parts = model.reward_magnitude + model.discount * np.add.reduceat(
            ahead, model.first_outcome[:-1]
        )
        sizes = np.full(model.state_count, np.inf)
        np.minimum.at(sizes, model.pair_state, parts)
        both_signs = min(finite.max(initial=0), -finite.min(initial=0))
        floor = max(LARGEST_CHANGE * both_signs, SMALLEST_SIZE * model.reward_scale)
        return np.clip(np.abs(finite), sizes.clip(floor), None)

    def _surely_within(self, gains: Numbers, allowed: Numbers) -> bool:
        """With a discount, a gain in each step adds up to at most gain / (1 - gamma)."""
        room = self.model.one_minus_gamma * allowed.min() / 2
        return bool(not self.model.horizon and gains.max() < room)

    def _extreme(self, values: Numbers, direction: int) -> tuple[Model, Numbers]:
        """The repair that moves these utilities furthest one way, and each row's gain by it."""
        model, rows = self.model, len(self.missing)
        huge = 1e200  # stands for infinity, which a chance of 0 could not multiply
        ahead = model.discount * np.append(np.nan_to_num(values, nan=0).clip(-huge, huge), 0)
        reward = model.rewards_by_outcome()
        worth = direction * (reward[self.outcomes] + ahead[model.successor[self.outcomes]])
        # What is missing goes to the best outcome, and an excess comes from the worst.
        merit = np.sign(self.missing)[self.row] * worth
        best = np.maximum.reduceat(merit, self.offsets[:-1])
        chosen = first_marked(merit == best[self.row], self.offsets)
        candidates = np.append(self.unreached, model.episode_end)
        target = candidates[np.argmax(direction * ahead[candidates])]
        forgotten = self.forgetful & (direction * ahead[target] > best)

        probability = model.probability.copy()
        probability[self.outcomes] = self.typed
        probability[self.outcomes[chosen]] += np.where(forgotten, 0, self.missing)
        mean = np.bincount(self.row, model.probability[self.outcomes] * worth, rows)
        gains = self.missing * (
            np.where(forgotten, direction * ahead[target], worth[chosen]) - mean
        )
        return self._with_rows(probability.clip(0), forgotten, int(target)), gains

    def _with_rows(self, probability: Numbers, forgotten: Bools, target: int) -> Model:
        """The model with these chances, and an outcome that pays nothing for each forgotten row."""
        model, pairs = self.model, self.rescaled.pairs[forgotten]
        at = model.first_outcome[pairs + 1]
        first_outcome: Ints = model.first_outcome + np.searchsorted(
            pairs, np.arange(model.pair_count + 1)
        )
        return Model.build(
            model.states,
            model.actions,
            model.pair_state,
            model.action,
            first_outcome,
            np.insert(model.successor, at, target),
            np.insert(probability, at, self.missing[forgotten]),
            outcome_reward=np.insert(model.rewards_by_outcome(), at, 0),
            gamma=model.gamma,
            minimise=model.minimise,
            initial_values=model.initial_values,
        ).changed(horizon=model.horizon)

    def _refusal(
        self, differs: Bools, values: Numbers, repaired: Numbers, gains: Numbers
    ) -> InputError:
        model, rescaled = self.model, self.rescaled
        # The row that gains most, among those of the states that changed if there are any.
        row = int(np.lexsort((gains, differs[model.pair_state[rescaled.pairs]] & (gains > 0)))[-1])
        pair = int(rescaled.pairs[row])
        own = int(model.pair_state[pair])
        state = own if differs[own] else int(np.argmax(differs))
        whose = pair_name(model.states[own], model.action_name(pair))
        return InputError(
            f"the probabilities of {whose} sum to {rescaled.totals[row]:.12g}, and the repair "
            f"matters: the utility of {quote(model.states[state])} is {values[state]:.6g} if they "
            f"are rescaled, but {repaired[state]:.6g} if one outcome takes the difference",
            "make them sum to exactly 1, with more digits or with fractions such as 1/3",
            rescaled.place(pair) if rescaled.place else None,
        )


def _utilities(model: Model) -> Numbers:
    """Not a number where the model has no answer. The solver will say why, when it is asked."""
    from mdpsolve.solvers.solve import solve

    try:
        result = solve(model)
        # A small utility needs a smaller error than the default, or that would pass for a change.
        finite = np.abs(result.values[np.isfinite(result.values) & ~model.terminal])
        smallest = max(finite.min(initial=np.inf), SMALLEST_SIZE * model.reward_scale)
        needed = LARGEST_CHANGE / 10 * smallest
        if (result.error_bound or 0) > needed > 0 and smallest < 1e-3 * model.reward_scale:
            with suppress(NoAnswer):
                result = solve(model, needed)
        return result.values
    except NoAnswer:
        return np.full(model.state_count, np.nan)
