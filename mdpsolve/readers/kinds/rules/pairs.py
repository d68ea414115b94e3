"""The state-action pairs of some states."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, Ints, examples, gather, mask_of, offsets_of, slices
from mdpsolve.readers.kinds.rules.batch import Batch, continued
from mdpsolve.readers.kinds.rules.columns import Columns, Reader
from mdpsolve.readers.kinds.rules.syntax.formulas import variables_of
from mdpsolve.readers.kinds.rules.syntax.rules import Rules
from mdpsolve.readers.kinds.rules.tables.sparse import fan_out


class Pairs(NamedTuple):
    batch: Batch
    state: Ints  # for each pair, a position among the states that were given
    action: Ints  # for each pair, a row of `codes`
    codes: list[Ints]  # a column for each action variable; the same action may have several rows


def allowed_pairs(rules: Rules, states: Ints) -> Pairs | None:
    """None if all the states are terminal."""
    acting, position = Batch.of_states(rules, states), np.arange(len(states), dtype=np.int32)
    if rules.terminal:
        going_on = [~_is_terminal(rules, acting.part(some)) for some in slices(acting.count)]
        position = position[np.concatenate(going_on)]
        acting = acting.take(position)
    if not acting.count:
        return None
    case, first_action, codes = _actions_by_case(rules, acting)
    counts, owners, actions = np.diff(first_action).take(case), [], []
    for some in slices(counts):
        owner = np.repeat(np.arange(some.start, some.stop, dtype=np.int32), counts[some])
        action, _ = gather(first_action, case[some])
        if rules.allowed and len(owner):
            needed = _state_read(rules, rules.allowed.variables)
            candidates = acting.part(some).having(needed).take(owner - some.start)
            candidates = _choosing(rules, candidates, codes, action)
            allowed = candidates.knowing(rules.allowed.variables).holds(rules.allowed)
            owner, action = owner[allowed], action[allowed]
        owners.append(owner)
        actions.append(action)
    owner, action = np.concatenate(owners), np.concatenate(actions)
    has_action = mask_of(owner, acting.count)
    if not has_action.all():
        node = (rules.allowed or next(iter(rules.actions.values())).ends[0]).node
        advice = "allow one, or make it `terminal`"
        raise acting.error(node, int(np.argmin(has_action)), "no action is possible", advice)
    needed = {name for block in rules.blocks[:1] for step in block for name in step.needs}
    batch = _choosing(rules, acting.having(_state_read(rules, needed)).take(owner), codes, action)
    return Pairs(batch, position.take(owner), action, codes)


def given_pairs(rules: Rules, states: Ints, codes: list[Ints], actions: Ints) -> Batch:
    """With the lets of the decision. Each pair has a state's key and a row of `codes`."""
    return _choosing(rules, Batch.of_states(rules, states), codes, actions).knowing(
        rules.steps[0].needs
    )


def _is_terminal(rules: Rules, states: Batch) -> Bools:
    assert rules.terminal
    return states.knowing(rules.terminal.variables).holds(rules.terminal)


def _state_read(rules: Rules, variables: set[str] | frozenset[str]) -> set[str]:
    """The state variables that these are, or that are behind the lets among them."""
    return rules.space.domains.keys() & (
        variables | variables_of(rules.lets_for(variables).values())
    )


def _actions_by_case(rules: Rules, states: Batch) -> tuple[Ints, Ints, list[Ints]]:
    """List the actions once for each combination of the variables that their ranges read.

    Returns each state's case, where each case's actions begin, and the codes of those actions.
    """
    ends = [end for options in rules.actions.values() for end in options.ends]
    case = states.numbered(_state_read(rules, variables_of(ends)))
    batch, states_in_case = states.take(examples(case)), np.bincount(case)
    owner, codes = np.arange(batch.count), list[Ints]()
    for name, options in rules.actions.items():
        batch = batch.knowing(variables_of(options.ends))
        low, high = (batch.whole(end, "the end of a range") for end in options.ends)
        counts = np.maximum(high - low + 1, 0)
        with options.ends[0].node.blamed():
            pairs = counts.astype(float) @ states_in_case.take(owner)
            limits.require(pairs, limits.TRANSITIONS, "state-action pairs")
        rows, k = fan_out(counts)
        owner, codes = owner[rows], [*(column[rows] for column in codes), low[rows] + k]
        batch = _choosing(rules, batch.take(rows), codes[-1:], np.arange(len(rows)), [name])
    return case, offsets_of(np.bincount(owner, minlength=len(states_in_case))), codes


def _choosing(
    rules: Rules, batch: Batch, codes: list[Ints], actions: Ints, names: list[str] | None = None
) -> Batch:
    """With the action variables, or those that are named. Each row takes that row of `codes`."""
    columns = dict(zip(names or rules.actions, codes, strict=True))

    def values(name: str) -> Reader:
        by_action = cache(lambda: rules.actions[name].values(columns[name], batch.exact))
        return lambda rows: by_action().take(actions[rows])

    def story(row: int) -> str:
        told = batch.story(row)
        for name, column in columns.items():
            listed, code = rules.actions[name].listed, column[actions[row]]
            value = listed.label(code) if listed else code
            told = continued(told, "with the action", f"{name} = {value}")
        return told

    variables = batch.variables.joined(Columns({name: values(name) for name in columns}))
    return Batch(rules, batch.state, variables, story)
