"""What a Cassandra file says. Entries not given are 0, and the last statement wins."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Numbers, filled
from mdpsolve.errors import InputError, blame, quote
from mdpsolve.model.names import Names, case_notes
from mdpsolve.model.rescaled import Start, checked_start
from mdpsolve.readers.expressions.context import Context, number
from mdpsolve.readers.formats.cassandra_tokens import EVERY, HEADS, NUMBER, Tokens


class Reward(NamedTuple):
    fields: list[int]  # action, state, next state and observation, as far as they are given
    values: Numbers
    at: int  # its first token


def selected(index: int) -> slice:
    return slice(None) if index == EVERY else slice(index, index + 1)


class Statements:
    def __init__(self, tokens: Tokens, context: Context) -> None:
        self.tokens, self.context, self.exact = tokens, context, tokens.exact
        self.minimise = False
        self.sets: dict[str, Names] = {}
        self.declared_at: dict[str, int] = {}
        self.work = 0
        self.read_preamble()
        self.states, self.actions = self.sets["states"], self.sets["actions"]
        self.signals = self.sets.get("observations")
        self.state_count = len(self.states)
        shape = (len(self.actions), self.state_count, len(self.signals or ()))
        self.spend(shape[0] * shape[1])
        with blame(tokens.origin.place(0)):
            limits.require(
                shape[0] * shape[1] * shape[2],
                limits.OBSERVATION_ENTRIES,
                "chances of observations",
            )
        self.seen = filled(shape[0] * shape[1] * shape[2], 0, self.exact).reshape(shape)
        self.seen_at = np.full(shape[:2], -1)  # the token that last wrote to each row of `seen`
        self.start = self.read_start()
        # By pair, numbered state * actions + action: its row, and the token that last wrote to it.
        self.rows: dict[int, dict[int, Any]] = {}
        self.written_at: dict[int, int] = {}
        self.rewards: list[Reward] = []
        while tokens.peek():
            at, head = tokens.at, tokens.peek().lower()
            if head not in ("t", "o", "r") or (head == "o" and self.signals is None):
                raise tokens.unexpected("T:, O: or R:" if self.signals else "T: or R:")
            tokens.take()
            tokens.colon()
            if head == "t":
                self.read_transitions(at)
            elif head == "o":
                self.read_observations(at)
            else:
                self.read_rewards(at)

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
                self.context.file_gamma = number(tokens.peek(-1))
            elif head == "values":
                if tokens.peek().lower() not in ("reward", "rewards", "cost", "costs"):
                    raise tokens.unexpected("reward or cost")
                self.minimise = tokens.take().lower().startswith("cost")
            else:
                self.declared_at[head] = tokens.at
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
        tokens.declared.update(names)
        self.context.notes += case_notes(names, what)
        return Names.listed(names)

    def even(self, count: int) -> Numbers:
        return filled(count, Fraction(1, count), self.exact)

    def read_start(self) -> Start | None:
        tokens = self.tokens
        if not tokens.take_if("start"):
            return Start(self.even(self.state_count)) if self.signals else None
        excluding = tokens.take_if("exclude")
        listed, at = excluding or tokens.take_if("include"), tokens.at
        tokens.colon()
        if not listed and tokens.take_if("uniform"):
            return Start(self.even(self.state_count))
        lone_index = tokens.peek().isdigit() and not NUMBER.fullmatch(tokens.peek(1)[:100])
        if (
            not listed
            and NUMBER.fullmatch(tokens.peek()[:100])
            and (self.signals or not lone_index)
        ):
            return checked_start(tokens.table((self.state_count,), chance=True), tokens.place(at))
        chosen = np.zeros(self.state_count, dtype=bool)
        while not tokens.at_head():
            chosen[selected(tokens.index(self.states, "state"))] = True
        if excluding:
            chosen = ~chosen
        if not chosen.any():
            raise tokens.error("this leaves no state to start in", at=at)
        start = filled(self.state_count, 0, self.exact)
        start[chosen] = self.even(int(chosen.sum()))
        return Start(start)

    def read_fields(self, *sets: tuple[Names, str]) -> list[int]:
        fields = [self.tokens.index(*sets[0])]
        while len(fields) < len(sets) and self.tokens.take_if(":"):
            fields.append(self.tokens.index(*sets[len(fields)]))
        return fields

    def read_transitions(self, at: int) -> None:
        tokens, state_set = self.tokens, (self.states, "state")
        fields = self.read_fields((self.actions, "action"), state_set, state_set)
        states = range(self.state_count)[selected(fields[1] if len(fields) > 1 else EVERY)]
        actions = range(len(self.actions))[selected(fields[0])]
        one_entry = len(fields) == 3 and fields[2] != EVERY
        rows: list[dict[int, Any]]
        first_number = tokens.at
        if one_entry:
            rows = [{fields[2]: tokens.number(chance=True)}]
        elif len(fields) == 3:
            chance = tokens.number(chance=True)
            rows = [dict.fromkeys(range(self.state_count), chance) if chance else {}]
        elif len(fields) == 1 and tokens.take_if("identity"):
            rows = [{state: 1} for state in states]
        else:
            if tokens.take_if("uniform"):
                table = self.even(self.state_count)
            elif len(fields) == 2 and tokens.take_if("reset"):
                if self.start is None:
                    raise tokens.error("`reset` needs a `start:`", at=at)
                table = self.start.chances
            else:
                table = tokens.table((self.state_count,) * (3 - len(fields)), chance=True)
            rows = [{i: x for i, x in enumerate(row) if x} for row in np.atleast_2d(table).tolist()]
        is_matrix = len(fields) == 1 and tokens.at > first_number + 1
        self.spend(len(actions) * len(states) * (1 + sum(map(len, rows)) // len(rows)))
        for position, state in enumerate(states):
            row = rows[position % len(rows)]
            row_at = first_number + state * self.state_count if is_matrix else at
            for action in actions:
                pair = state * len(self.actions) + action
                self.written_at[pair] = row_at
                if one_entry:
                    self.rows.setdefault(pair, {}).update(row)
                else:
                    self.rows[pair] = row.copy()

    def read_observations(self, at: int) -> None:
        assert self.signals is not None
        fields = self.read_fields(
            (self.actions, "action"), (self.states, "state"), (self.signals, "observation")
        )
        target = self.seen[tuple(map(selected, fields))]
        self.spend(1 + target.size // 50)
        self.seen_at[tuple(map(selected, fields[:2]))] = at
        if len(fields) < 3 and self.tokens.take_if("uniform"):
            target[...] = self.even(len(self.signals))
        else:
            if len(fields) == 1:
                row_starts = len(self.signals) * np.arange(self.state_count)
                self.seen_at[selected(fields[0])] = self.tokens.at + row_starts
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
        shape = (self.state_count, self.state_count, len(signals))[len(fields) - 1 :]
        self.rewards.append(Reward(fields, self.tokens.table(shape), at))
