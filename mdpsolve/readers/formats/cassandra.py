"""Cassandra's .mdp and .pomdp files. Entries not given are 0, and the last statement wins."""

from fractions import Fraction
from typing import Any

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Ints, Numbers, filled, offsets_of, owners, sum_by
from mdpsolve.errors import InputError, quote
from mdpsolve.model.model import Model, Observations
from mdpsolve.model.names import Names
from mdpsolve.model.validation import check_size, first_bad_sum, sum_error
from mdpsolve.readers.expressions.context import Context, number
from mdpsolve.readers.formats.cassandra_tokens import EVERY, HEADS, NUMBER, Tokens
from mdpsolve.readers.syntax.text import Origin, blame, many_objects


def read(origin: Origin, context: Context) -> Model:
    with many_objects():
        reader = _Reader(Tokens(origin, context.exact))
        context.file_gamma = reader.gamma
        return reader.model()


def _chosen(index: int) -> slice:
    return slice(None) if index == EVERY else slice(index, index + 1)


class _Reader:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens, self.exact = tokens, tokens.exact
        self.gamma: Fraction | None = None
        self.minimise = False
        self.sets: dict[str, Names] = {}
        self.work = 0
        self.read_preamble()
        self.states, self.actions = self.sets["states"], self.sets["actions"]
        self.signals = self.sets.get("observations")
        self.size = len(self.states)
        shape = (len(self.actions), self.size, len(self.signals or ()))
        self.spend(shape[0] * shape[1])
        with blame(tokens.origin.place(0)):
            limits.require(
                shape[0] * shape[1] * shape[2],
                limits.OBSERVATION_ENTRIES,
                "chances of observations",
            )
        self.seen = filled(shape[0] * shape[1] * shape[2], 0, self.exact).reshape(shape)
        self.start = self.read_start()
        # By pair, numbered state * actions + action: its row, and the token that last wrote to it.
        self.rows: dict[int, dict[int, Any]] = {}
        self.written_at: dict[int, int] = {}
        self.rewards: list[tuple[list[int], Numbers]] = []
        while tokens.peek():
            at, head = tokens.at, tokens.peek().lower()
            if head not in ("t", "o", "r") or (head == "o" and self.signals is None):
                raise tokens.unexpected("T:, O: or R:" if self.signals else "T: or R:")
            tokens.take()
            tokens.colon()
            {"t": self.read_transitions, "o": self.read_observations, "r": self.read_rewards}[head](
                at
            )

    def spend(self, entries: int) -> None:
        """Wildcards let a short file ask for much. Each entry here is a Python object."""
        self.work += entries
        if self.work > limits.CASSANDRA_ENTRIES:
            raise self.tokens.error(
                f"the statements write more than the limit of {limits.CASSANDRA_ENTRIES:,} entries"
            )

    def read_preamble(self) -> None:
        tokens, given = self.tokens, set()
        if not tokens.words:
            raise InputError("the file is empty")
        while (head := tokens.peek().lower()) in HEADS[:5]:
            if head in given:
                raise tokens.error(f"{quote(head)} is given twice")
            given.add(head)
            tokens.take()
            tokens.colon()
            if head == "discount":
                if not 0 <= tokens.number() <= 1:
                    raise tokens.error("the discount must be between 0 and 1", at=tokens.at - 1)
                self.gamma = number(tokens.peek(-1))
            elif head == "values":
                if tokens.peek().lower() not in ("reward", "rewards", "cost", "costs"):
                    raise tokens.unexpected("reward or cost")
                self.minimise = tokens.take().lower().startswith("cost")
            else:
                self.sets[head] = self.read_names(head)
        for head in ("states", "actions", "values"):
            if head not in given:
                raise tokens.unexpected(f"`{head}:` before the statements")

    def read_names(self, what: str) -> Names:
        tokens, start, names = self.tokens, self.tokens.at, []
        while not tokens.at_head():
            names.append(tokens.take())
        if len(names) == 1 and names[0].isascii() and names[0].isdigit():
            if len(names[0]) > 9 or not 0 < int(names[0]) <= limits.STATES:
                raise tokens.error(
                    f"the number of {what} must be from 1 to the limit of {limits.STATES:,}",
                    at=start,
                )
            return Names.numbered(int(names[0]))
        if names == [str(index) for index in range(len(names))] and names:
            return Names.numbered(len(names))
        if (
            not names
            or len(set(names)) < len(names)
            or not all(name[0].isalpha() for name in names)
        ):
            raise tokens.error(
                f"expected a number of {what}, or different names that start with letters", at=start
            )
        return Names.listed(names)

    def even(self, count: int) -> Numbers:
        return filled(count, Fraction(1, count), self.exact)

    def read_start(self) -> Numbers | None:
        tokens = self.tokens
        if not tokens.take_if("start"):
            return self.even(self.size) if self.signals else None
        excluding = tokens.take_if("exclude")
        listed, at = excluding or tokens.take_if("include"), tokens.at
        tokens.colon()
        if not listed and tokens.take_if("uniform"):
            return self.even(self.size)
        lone_index = tokens.peek().isdigit() and not NUMBER.fullmatch(tokens.peek(1)[:100])
        if (
            not listed
            and NUMBER.fullmatch(tokens.peek()[:100])
            and (self.signals or not lone_index)
        ):
            start = tokens.table((self.size,), chance=True)
            self.require_sums(start[None], "the start", at)
            start /= start.sum()
            return start
        chosen = np.zeros(self.size, dtype=bool)
        while not tokens.at_head():
            chosen[_chosen(tokens.index(self.states, "state"))] = True
        if not (chosen := chosen ^ excluding).any():
            raise tokens.error("this leaves no state to start in", at=at)
        start = filled(self.size, 0, self.exact)
        start[chosen] = self.even(int(chosen.sum()))
        return start

    def require_sums(self, rows: Numbers, whose: str, at: int) -> None:
        if (bad := first_bad_sum(rows.sum(axis=1))) is not None:
            error = sum_error(whose, rows[bad].tolist())
            raise self.tokens.error(error.cause, error.advice, at)

    def read_fields(self, *sets: tuple[Names, str]) -> list[int]:
        fields = [self.tokens.index(*sets[0])]
        while len(fields) < len(sets) and self.tokens.take_if(":"):
            fields.append(self.tokens.index(*sets[len(fields)]))
        return fields

    def read_transitions(self, at: int) -> None:
        tokens, state_set = self.tokens, (self.states, "state")
        fields = self.read_fields((self.actions, "action"), state_set, state_set)
        states = range(self.size)[_chosen(fields[1] if len(fields) > 1 else EVERY)]
        actions = range(len(self.actions))[_chosen(fields[0])]
        one_entry = len(fields) == 3 and fields[2] != EVERY
        rows: list[dict[int, Any]]
        if one_entry:
            rows = [{fields[2]: tokens.number(chance=True)}]
        elif len(fields) == 3:
            chance = tokens.number(chance=True)
            rows = [dict.fromkeys(range(self.size), chance) if chance else {}]
        elif len(fields) == 1 and tokens.take_if("identity"):
            rows = [{state: 1} for state in states]
        else:
            if tokens.take_if("uniform"):
                table = self.even(self.size)
            elif len(fields) == 2 and tokens.take_if("reset"):
                if self.start is None:
                    raise tokens.error("`reset` needs a `start:`", at=at)
                table = self.start
            else:
                table = tokens.table((self.size,) * (3 - len(fields)), chance=True)
            rows = [{i: x for i, x in enumerate(row) if x} for row in np.atleast_2d(table).tolist()]
        self.spend(len(actions) * len(states) * (1 + sum(map(len, rows)) // len(rows)))
        for position, state in enumerate(states):
            row = rows[position % len(rows)]
            for action in actions:
                pair = state * len(self.actions) + action
                self.written_at[pair] = at
                if one_entry:
                    self.rows.setdefault(pair, {}).update(row)
                else:
                    self.rows[pair] = row.copy()

    def read_observations(self, at: int) -> None:
        assert self.signals is not None
        fields = self.read_fields(
            (self.actions, "action"), (self.states, "state"), (self.signals, "observation")
        )
        target = self.seen[tuple(map(_chosen, fields))]
        self.spend(1 + target.size // 50)
        if len(fields) < 3 and self.tokens.take_if("uniform"):
            target[...] = self.even(len(self.signals))
        else:
            target[...] = self.tokens.table(self.seen.shape[len(fields) :], chance=True)

    def read_rewards(self, at: int) -> None:
        state_set, signals = (self.states, "state"), self.signals or Names.numbered(1)
        fields = self.read_fields(
            (self.actions, "action"), state_set, state_set, (signals, "observation")
        )
        if self.signals and len(fields) == 1:
            raise self.tokens.error(
                "with observations, a reward needs an action and a state", at=at
            )
        self.rewards.append(
            (fields, self.tokens.table((self.size, self.size, len(signals))[len(fields) - 1 :]))
        )

    def model(self) -> Model:
        actions, count = len(self.actions), self.size * len(self.actions)
        rows = [
            sorted((to, x) for to, x in self.rows.get(pair, {}).items() if x)
            for pair in range(count)
        ]
        first_outcome = offsets_of(np.array([len(row) for row in rows]))
        check_size(self.size, int(first_outcome[-1]))
        successor = np.array([to for row in rows for to, _ in row], dtype=np.int32)
        probability = filled(len(successor), 1, self.exact) * [x for row in rows for _, x in row]
        if (bad := first_bad_sum(sum_by(owners(first_outcome), probability, count))) is not None:
            whose = (
                f"state {quote(self.states[bad // actions])}, action "
                f"{quote(self.actions[bad % actions])}"
            )
            error = sum_error(whose, [x for _, x in rows[bad]])
            raise self.tokens.error(
                error.cause, error.advice, self.written_at.get(bad, len(self.tokens.words))
            )
        observations = None
        if self.signals:
            totals = self.seen.sum(axis=2)
            if (bad := first_bad_sum(totals.ravel())) is not None:
                action, state = divmod(bad, self.size)
                whose = (
                    f"the observations in {quote(self.states[state])} after "
                    f"{quote(self.actions[action])}"
                )
                self.require_sums(self.seen[action, state][None], whose, len(self.tokens.words))
            observations = Observations(self.signals, self.seen / totals[:, :, None])
        return Model.build(
            self.states,
            self.actions,
            *np.divmod(np.arange(count), actions),
            first_outcome,
            successor,
            probability,
            outcome_reward=self.outcome_rewards(first_outcome, successor, observations),
            minimise=self.minimise,
            start=self.start,
            observations=observations,
        )

    def outcome_rewards(
        self, first_outcome: Ints, successor: Ints, seen: Observations | None
    ) -> Numbers:
        """Each outcome's reward, averaged over the observations where it depends on them."""
        actions = len(self.actions)
        state, action = np.divmod(owners(first_outcome), actions)
        depends = seen and any(len(fields) < 4 or fields[3] != EVERY for fields, _ in self.rewards)
        width = len(seen.names) if seen and depends else 1
        self.spend(len(successor) * width // 10)
        rewards = filled(len(successor) * width, 0, self.exact).reshape(-1, width)
        for fields, values in self.rewards:
            wanted = [*fields, EVERY, EVERY, EVERY]
            pairs = (
                (0, len(first_outcome) - 1)
                if wanted[1] == EVERY
                else (wanted[1] * actions, (wanted[1] + 1) * actions)
            )
            outcomes = np.arange(first_outcome[pairs[0]], first_outcome[pairs[1]])
            self.spend(len(outcomes) // 100)
            for index, column in ((wanted[0], action), (wanted[2], successor)):
                outcomes = outcomes if index == EVERY else outcomes[column[outcomes] == index]
            where = (state[outcomes], successor[outcomes])[len(fields) - 1 :]
            rewards[outcomes, _chosen(wanted[3])] = values[where]
        if seen and depends:
            rewards *= seen.chances[action, successor]
        averaged: Numbers = rewards.sum(axis=1)
        return averaged
