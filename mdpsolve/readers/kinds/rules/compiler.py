"""Compile rules to a Model, for many states at once.

Each step is worked out once for each different situation that can come before it, and the steps
are then joined from the last to the first. So the cost follows the size of the model, and not the
product of all the draws.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import EPSILON, Ints, Numbers, filled, mask_of, offsets_of, sum_by
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.validation import check_size
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.kinds.rules import draws, outcomes
from mdpsolve.readers.kinds.rules.batch import Batch, fan_out, slices
from mdpsolve.readers.kinds.rules.outcomes import Entries, Outcomes
from mdpsolve.readers.kinds.rules.syntax import ActionVariable, Draw, Rules, Step
from mdpsolve.readers.syntax.nodes import Node

FIRST_CHUNK = 2_000
TRANSITIONS_IN_A_CHUNK = 1_500_000
# Hidden variables: the number of a row's state, and of its action within the chunk.
STATE, ACTION = "state number", "action number"


class Chunk(NamedTuple):
    pair_state: Ints
    action_codes: Ints  # a column for each action variable
    outcomes: Outcomes


def read(node: Node, context: Context) -> Model:
    rules = Rules(node, context)
    count = math.prod(len(each) for each in rules.ranges.values())
    chunks: list[Chunk] = []
    done, size, total = 0, FIRST_CHUNK, 0
    with node.blamed():
        check_size(count, 0)
        while done < count:
            progress.report("compiling the rules", done, count)
            states = np.arange(done, min(done + size, count))
            if chunk := _chunk(rules, states, len(states) / count):
                chunks.append(chunk)
                total += len(chunk.outcomes.target)
                size = int(
                    np.clip(
                        TRANSITIONS_IN_A_CHUNK * len(states) / len(chunk.outcomes.target),
                        1,
                        200_000,
                    )
                )
            done += len(states)
            # At this rate the model would be far too large, so there is no need to wait for it.
            check_size(count, max(total, total * count // done // 3))
    if not chunks:
        raise node.error("every state is terminal")
    return _assembled(rules, count, chunks)


def _assembled(rules: Rules, count: int, chunks: list[Chunk]) -> Model:
    def column(name: str) -> Numbers:
        parts = [getattr(chunk.outcomes, name) for chunk in chunks]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    codes = np.concatenate([chunk.action_codes for chunk in chunks])
    action = _numbered(codes)
    examples = np.empty((action.max() + 1, codes.shape[1]), dtype=np.int64)
    examples[action] = codes
    mean, size = column("mean"), column("size")
    if not rules.context.exact:
        mean[np.abs(mean) <= 4 * EPSILON * size] = 0

    def action_name(index: int) -> str:
        return _name(
            [_label(each, code) for each, code in zip(rules.actions, examples[index], strict=True)]
        )

    return Model.build(
        Names(count, lambda state: _name([str(value) for value in _values(rules, state).values()])),
        Names(len(examples), action_name),
        np.concatenate([chunk.pair_state for chunk in chunks]),
        action,
        offsets_of(np.concatenate([np.diff(chunk.outcomes.offsets) for chunk in chunks])),
        column("target"),
        column("chance"),
        outcome_reward=column("reward"),
        pair_reward=mean,
        pair_reward_magnitude=size,
        layout=Variables(rules.ranges, _name([each.name for each in rules.actions])),
    )


def _numbered(codes: Ints) -> Ints:
    """A number for each different row, in dictionary order."""
    number = np.zeros(len(codes), dtype=np.int64)
    for column in codes.T:
        values, position = outcomes.distinct(column)
        number = outcomes.distinct(number * len(values) + position)[1]
    return number


def _name(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({','.join(parts)})"


def _label(variable: ActionVariable, code: int) -> str:
    return variable.labels[code] if variable.labels else str(code)


def _strides(rules: Rules) -> dict[str, int]:
    sizes = [len(each) for each in rules.ranges.values()]
    return {name: math.prod(sizes[index + 1 :]) for index, name in enumerate(rules.ranges)}


def _values(rules: Rules, state: Ints | int) -> dict[str, Ints]:
    """Each variable's value in one state or in many."""
    return {
        name: rules.ranges[name].start + state // stride % len(rules.ranges[name])  # type: ignore[misc]
        for name, stride in _strides(rules).items()
    }


def _chunk(rules: Rules, states: Ints, share: float) -> Chunk | None:
    def story(row: int) -> str:
        return "in the state " + ", ".join(
            f"{n} = {v}" for n, v in _values(rules, states[row]).items()
        )

    batch = Batch(rules, len(states), {STATE: states}, story)
    batch.variables.update(
        {name: batch.as_numbers(v) for name, v in _values(rules, states).items()}
    )
    if rules.terminal:
        batch = batch.take(np.flatnonzero(batch.value(rules.terminal) == 0))
    if not batch.count:
        return None
    acting = batch
    for variable in rules.actions:
        batch = _with_action(batch, variable, share)
    if rules.allowed:
        batch = batch.take(np.flatnonzero(batch.value(rules.allowed) != 0))
    served = mask_of(batch.variables[STATE] - states[0], len(states))[
        acting.variables[STATE] - states[0]
    ]
    if not served.all():
        node = rules.allowed.node if rules.allowed else rules.actions[0].node
        raise acting.error(
            node,
            int(np.argmin(served)),
            "no action is possible",
            "allow one, or make it `terminal`",
        )
    codes = np.stack([batch.variables[f"{each.name} code"] for each in rules.actions], axis=1)
    batch.variables[ACTION] = _numbered(codes)
    return Chunk(batch.variables[STATE], codes, _onward(batch, rules.steps, share))


def _with_action(batch: Batch, variable: ActionVariable, share: float) -> Batch:
    low, counts = np.zeros(batch.count, dtype=np.int64), np.full(batch.count, len(variable.labels))
    if variable.ends:
        low, high = (batch.whole(end, "the end of a range") for end in variable.ends)
        counts = np.maximum(high - low + 1, 0)
    with variable.node.blamed():
        pairs = counts.sum(dtype=float)
        limits.require(max(pairs, pairs / share / 3), limits.TRANSITIONS, "state-action pairs")
    rows, k = fan_out(counts)
    codes = low[rows] + k
    values = (
        batch.rules.context.array(variable.values)[k]
        if variable.labels
        else batch.as_numbers(codes)
    )
    batch = batch.take(rows).adding(
        variable.name,
        values,
        lambda row: f", with the action {variable.name} = {_label(variable, codes[row])}",
    )
    batch.variables[f"{variable.name} code"] = codes
    return batch


def _drawn(
    batch: Batch, origin: Ints, chance: Numbers, left: list[Draw], share: float
) -> Iterator[tuple[Batch, Ints, Numbers]]:
    """Every way the draws can fall, a slice at a time, with the row it came from and its chance."""
    if not left:
        yield batch, origin, chance
        return
    draw = left[0]
    counts, at = draws.distribution(draw, batch)
    with draw.node.blamed():
        limit = limits.EXACT_RULE_OUTCOMES if batch.exact else limits.RULE_OUTCOMES
        limits.require(
            counts.sum() / share, limit, "outcomes of one step", "give each draw a step of its own"
        )
    for some in slices(counts):
        local, k = fan_out(counts[some])
        values, chances = at(some[local], k)
        chances = draws.normalised(local, chances) * chance[some[local]]
        keep = np.flatnonzero(chances != 0)  # what cannot happen raises no error
        rows, values = some[local[keep]], values[keep]

        def tell(row: int, values: Numbers = values) -> str:
            return f", after drawing {draw.name} = {float(values[row]):.10g}"

        part = share * counts[some].sum() / counts.sum()
        yield from _drawn(
            batch.take(rows).adding(draw.name, values, tell),
            origin[rows],
            chances[keep],
            left[1:],
            part,
        )


def _next_states(batch: Batch, step: Step) -> Ints:
    state, strides = batch.variables[STATE], _strides(batch.rules)
    for name, formula in step.sets.items():
        values, allowed = batch.whole(formula, name), batch.rules.ranges[name]
        batch.require(
            (values >= allowed[0]) & (values <= allowed[-1]),
            formula.node,
            f"{name} is set to {{}}, outside its range {allowed[0]}..{allowed[-1]}",
            values,
            "keep it inside with min and max, or rule the action out with `allowed`",
        )
        state = state + (values - batch.variables[name].astype(np.int64)) * strides[name]
    return state


def _onward(batch: Batch, steps: list[Step], share: float) -> Outcomes:
    """Where the remaining steps lead from each row."""
    rules, step, later = batch.rules, steps[0], steps[1:]
    still_needed = {each.name for each in rules.actions} & set[str]().union(
        *(each.names() for each in later)
    )
    # A situation is a state and, while a later step needs it, the action.
    actions = int(batch.variables[ACTION].max()) + 1 if still_needed else 1
    whole = (batch, np.arange(batch.count), filled(batch.count, 1, batch.exact), step.draws, share)

    def worked_out() -> Iterator[tuple[Batch, Entries]]:
        for drawn, origin, chance in _drawn(*whole):
            reward = (
                drawn.value(step.reward) if step.reward else filled(drawn.count, 0, batch.exact)
            )
            situation = _next_states(drawn, step) * actions + (
                drawn.variables[ACTION] if still_needed else 0
            )
            yield drawn, Entries(origin, situation, chance, reward)

    parts, size, in_tail = [], filled(batch.count, 0, batch.exact), np.zeros(batch.count)
    for _, part in worked_out():
        weight = part.chance * np.abs(part.reward)
        size += sum_by(part.row, weight, batch.count)
        if any(draw.kind in draws.ENDLESS for draw in step.draws):
            in_tail += sum_by(part.row, weight * (part.chance < draws.NEAR_THE_CUT), batch.count)
        parts.append(outcomes.merged(part) if step.draws else part)
    if step.reward and (heavy := in_tail > 1e-7 * np.maximum(size, 1)).any():
        cause = (
            "this reward is so large far out in a draw's endless tail that cutting the tail "
            "would matter"
        )
        raise batch.error(step.reward.node, int(np.argmax(heavy)), cause, "cap the draw with min")
    first = outcomes.concatenated(parts)
    if len(parts) > 1 and len(step.draws) > 1:  # a row's draws may straddle two slices
        first = outcomes.merged(first)
    mean = sum_by(first.row, first.chance * first.reward, batch.count)
    if not later:
        offsets = offsets_of(np.bincount(first.row, minlength=batch.count))
        return Outcomes(
            offsets, first.target.astype(np.int32), first.chance, np.array(first.reward), mean, size
        )

    situations, position = outcomes.distinct(first.target)
    source = np.empty(len(situations), dtype=np.int64)
    source[position] = first.row

    def story(row: int) -> str:
        hits = (
            (drawn, np.flatnonzero(part.target == situations[row])) for drawn, part in worked_out()
        )
        return next(drawn.story(int(rows[0])) for drawn, rows in hits if len(rows))

    variables = batch.take(source, {*still_needed, ACTION}).variables
    variables[STATE] = situations // actions
    variables |= {name: batch.as_numbers(v) for name, v in _values(rules, variables[STATE]).items()}
    then = _onward(Batch(rules, len(situations), variables, story), later, share)
    mean += sum_by(first.row, first.chance * then.mean[position], batch.count)
    size += sum_by(first.row, first.chance * then.size[position], batch.count)
    return Outcomes(
        *outcomes.joined(first._replace(target=position), batch.count, then, share), mean, size
    )
