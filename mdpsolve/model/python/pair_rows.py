"""A row of outcomes for each state-action pair: the form in which tables, arrays and functions are
checked, and given their terminals."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, Number, Numbers, gather, mask_of, numbers, owners, sum_by
from mdpsolve.errors import InputError, Place, closest, listing, quote
from mdpsolve.model.layout import Landings
from mdpsolve.model.names import Names, pair_name
from mdpsolve.model.rescaled import rescaled_rows
from mdpsolve.model.terminals import EXIT, vanishing_reward
from mdpsolve.model.validation import check_size, first_bad_sum, sum_error

# The columns of a table of transitions.
STATE, ACTION, NEXT, PROBABILITY, REWARD = range(5)


@dataclass(frozen=True, kw_only=True)
class PairRows:
    """The rows may stand in any order. Their numbers are floats, or fractions."""

    states: Names
    actions: Names
    state: Ints  # for each row
    action: Ints
    first_outcome: Ints
    successor: Ints  # for each outcome
    probability: Numbers
    reward: Numbers
    by_outcome: bool = True  # whether there is a reward for each outcome, or for each row
    ends: Bools | None = None  # the outcomes that end the episode, wherever they land
    place: Callable[[int, int], Place | None] = lambda outcome, column: None
    how_to_transpose: str = "transpose it: a row holds the chances of leaving one state"
    single_precision: bool = False
    is_chain: bool = False
    notes: Sequence[str] = ()

    def checked(
        self, worths: Mapping[int, Number], cut_off: Collection[int] = ()
    ) -> dict[str, Any]:
        """The arguments of `Model.build`. `worths` has each terminal, with its own value or None.

        The terminals in `cut_off` were written as ordinary states, so their rows are no mistake.
        """
        check_size(len(self.states), len(self.successor))
        terminal = mask_of(np.array(list(worths), dtype=np.int64), len(self.states))
        if terminal.all():
            raise InputError(
                "every state is a terminal, so there is nothing to solve",
                "a terminal ends the episode: make terminals of only the states where it is over",
            )
        legal = ~terminal[self.state]
        if not self.by_outcome:
            legal &= self.reward != -np.inf  # QuantEcon's mark for an action that a state lacks
        self._require_actions(terminal | mask_of(self.state[legal], len(terminal)))
        exits = {state: worth for state, worth in worths.items() if worth is not None}
        notes = [*self.notes, *self._judge_terminals(terminal, cut_off, exits)]
        rows = self._with_exits(exits) if exits else self
        rows = rows._in_order(np.flatnonzero(np.append(legal, np.ones(len(exits), bool))))
        rows._require_valid_numbers()
        first_outcome, successor, place = rows.first_outcome, rows.successor, rows.place
        return {
            "states": rows.states,
            "actions": rows.actions,
            "pair_state": rows.state,
            "pair_action": rows.action,
            "first_outcome": first_outcome,
            "successor": successor
            if rows.ends is None
            else np.where(rows.ends, len(terminal), successor),
            "layout": None if rows.ends is None else Landings(successor),
            "probability": rows.probability,
            "outcome_reward" if rows.by_outcome else "pair_reward": rows.reward,
            "rescaled": rescaled_rows(
                np.add.reduceat(rows.probability, first_outcome[:-1]),
                first_outcome,
                lambda pair: place(first_outcome[pair], PROBABILITY),
                rows.single_precision,
            ),
            "is_chain": rows.is_chain,
            "notes": notes,
        }

    def _whose(self, row: int) -> str:
        state = self.states[self.state[row]]
        if self.is_chain:
            return f"state {quote(state)}"
        return pair_name(state, self.actions[self.action[row]])

    def _require_actions(self, is_provided_for: Bools) -> None:
        if is_provided_for.all():
            return
        state = int(is_provided_for.argmin())
        name, arrivals = self.states[state], np.flatnonzero(self.successor == state)
        advice = "list it under `terminals` (for a table by itself, --terminal), or give it a row"
        if match := closest(name, self.states):
            advice = f"did you mean {quote(match)}? If not, {advice}"
        cause = f"the state {quote(name)} has no actions, and is not a terminal"
        raise InputError(cause, advice, self.place(arrivals[0], NEXT) if len(arrivals) else None)

    def _judge_terminals(
        self, terminal: Bools, cut_off: Collection[int], valued: Collection[int]
    ) -> list[str]:
        """Their rows are ignored, with a note, unless they look like a reward for ending.

        A row that stays put is how other programs keep a state absorbing, whatever it pays.
        """
        ignored = np.flatnonzero(terminal[self.state])
        outcomes, offsets = gather(self.first_outcome, ignored)
        possible = self.probability[outcomes] != 0
        outcomes, row = outcomes[possible], ignored[owners(offsets)][possible]
        state, successor = self.state[row], self.successor[outcomes]
        reward = self.reward[outcomes if self.by_outcome else row]
        if not self.by_outcome:  # a row of zeros leads nowhere, but may have a reward
            empty = np.setdiff1d(ignored, row)
            state, successor = (np.append(each, self.state[empty]) for each in (state, successor))
            reward = np.append(reward, self.reward[empty])
        pays, leaves = np.isfinite(reward.astype(float)) & (reward != 0), successor != state
        lost = np.flatnonzero(pays & leaves & terminal[successor] & ~np.isin(state, list(cut_off)))
        if len(lost):
            error = vanishing_reward(self.states[state[lost[0]]], reward[lost[0]])
            raise InputError(error.cause, error.advice, self.place(outcomes[lost[0]], REWARD))
        if not len(terminals := np.unique(state[pays | leaves])):
            return []
        names = listing([self.states[each] for each in terminals[:8]], total=len(terminals))
        note = f"Rows that leave a terminal were ignored: those of {names}."
        note += " Their rewards are never paid." if pays.any() else ""
        if unvalued := sorted({*state[pays].tolist()}.difference(valued)):
            name = self.states[unvalued[0]]
            note += (
                " A terminal is worth 0 unless it has a value of its own, as in "
                f"terminals: {{{name}: 1}} or, for a table, --terminal {name}=1."
            )
        return [note]

    def _with_exits(self, worths: Mapping[int, Number]) -> Self:
        """With a row for each of these terminals, which pays its value and ends the episode."""
        count, exact = len(worths), self.probability.dtype == object
        actions = Names.listed(list(dict.fromkeys((*self.actions, EXIT))))
        return replace(
            self,
            actions=actions,
            state=np.append(self.state, list(worths)),
            action=np.append(self.action, np.full(count, actions.index(EXIT))),
            first_outcome=np.append(self.first_outcome, len(self.successor) + 1 + np.arange(count)),
            successor=np.append(self.successor, np.full(count, len(self.states))),
            probability=np.append(self.probability, numbers([1] * count, exact)),
            reward=np.append(self.reward, numbers(worths.values(), exact)),
            ends=None if self.ends is None else np.append(self.ends, np.ones(count, bool)),
        )

    def _in_order(self, rows: Ints) -> Self:
        """Only these rows, sorted by state and action. Nothing of the others is shared."""
        keys = self.state[rows].astype(np.int64) * len(self.actions) + self.action[rows]
        order = np.argsort(keys, kind="stable")
        rows, place = rows[order], self.place
        if len(twice := rows[1:][np.diff(keys[order]) == 0]):
            raise InputError(f"{self._whose(twice[0])} has two rows")
        outcomes, first_outcome = gather(self.first_outcome, rows)
        return replace(
            self,
            state=self.state[rows],
            action=self.action[rows],
            first_outcome=first_outcome,
            successor=self.successor[outcomes],
            probability=self.probability[outcomes],
            reward=self.reward[outcomes if self.by_outcome else rows],
            ends=None if self.ends is None else self.ends[outcomes],
            place=lambda outcome, column: place(outcomes[outcome], column),
        )

    def _require_valid_numbers(self) -> None:
        if not (np.abs(self.reward) <= 10.0**limits.DECIMAL_EXPONENT).all():
            limit = f"1e{limits.DECIMAL_EXPONENT}"
            raise InputError(f"R must hold finite numbers, within the limit {limit}")
        if len(negative := np.flatnonzero(~(self.probability >= 0))):
            raise InputError(
                f"{self._whose(owners(self.first_outcome)[negative[0]])} has the probability "
                f"{self.probability[negative[0]]:g}, which is not between 0 and 1"
            )
        if (row := first_bad_sum(self.probability, self.first_outcome)) is not None:
            first, after = self.first_outcome[row : row + 2]
            chances = self.probability[first:after].tolist()
            error = sum_error(self._whose(row), chances)
            advice = self._cause_of_bad_sum(row, float(sum(chances))) or error.advice
            place = self.place(first, PROBABILITY) if after > first else None
            raise InputError(error.cause, advice, place)

    def _cause_of_bad_sum(self, row: int, total: float) -> str:
        """Advice, if the matrix seems to be transposed, or an action missing or misspelt."""
        own = (self.action == self.action[row])[owners(self.first_outcome)]
        arriving = sum_by(self.successor[own], self.probability[own], len(self.states) + 1)
        if np.allclose(arriving[:-1].astype(float), 1, atol=1e-3):
            return f"the columns of this matrix sum to 1, so {self.how_to_transpose}"
        if self.is_chain and np.isclose(total, max(round(total), 2)):
            return "if there are actions to choose from, give them a column `action`"
        action, others = self.actions[self.action[row]], self.action[self.state == self.state[row]]
        twin = closest(action, (self.actions[each] for each in others))
        if twin and not action.isdecimal():
            return f"are {quote(action)} and {quote(twin)} one action, spelt in two ways?"
        return ""
