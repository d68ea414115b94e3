"""Compile rules to a Model, a chunk of states at a time."""

from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import Array, Element, Ints, Numbers, gather, offsets_of
from mdpsolve.errors import listing
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.model.names import Names
from mdpsolve.model.process import normalised
from mdpsolve.model.rescaled import RescaledRows, rescaled_rows
from mdpsolve.model.validation import check_size
from mdpsolve.model.variables.domains import Domain, ListedValues, WholeNumbers
from mdpsolve.model.variables.space import Combinations, Space
from mdpsolve.readers.expressions.context import Context, is_number
from mdpsolve.readers.kinds.rules import expectations, joining, sparse, steps
from mdpsolve.readers.kinds.rules.joining import SharedRows
from mdpsolve.readers.kinds.rules.pairs import UNEVENNESS, allowed_pairs
from mdpsolve.readers.kinds.rules.space import compound_name
from mdpsolve.readers.kinds.rules.sparse import Rows
from mdpsolve.readers.kinds.rules.syntax import Rules
from mdpsolve.readers.kinds.rules.unmerged import RuleOutcomes
from mdpsolve.readers.syntax.nodes import Node

# The first chunk shows how much each state costs, and the later ones are sized by that.
FIRST_CHUNK = 2_000
LARGEST_CHUNK = 200_000
ENTRIES_IN_A_CHUNK = 1_500_000


class Chunk(NamedTuple):
    """The pairs of some states."""

    pair_state: Ints
    action_codes: list[Ints]  # a column for each action variable
    transitions: SharedRows
    reward: Numbers
    reward_magnitude: Numbers
    typed_total: Numbers  # of the probabilities, before they were rescaled
    way_count: int  # the entries of the steps' tables, before merging

    @property
    def transition_counts(self) -> Ints:
        return self.transitions.rows.lengths.take(self.transitions.row_of)


def read(node: Node, context: Context) -> Model:
    rules = Rules(node, context)
    with node.blamed():
        chunks = _all_chunks(rules)
    if not chunks:
        raise node.error("every state is terminal")
    return _assembled(rules, chunks)


def compile_states(rules: Rules, states: Ints, share: float) -> Chunk | None:
    """None if all are terminal. The states are any `share` of the whole model."""
    pairs = allowed_pairs(rules, states, share)
    if pairs is None:
        return None
    tables = steps.step_tables(pairs.batch, share, sparse.merged, limits.RULE_OUTCOMES)
    reward, magnitude = expectations.rewards(tables)
    transitions = joining.transitions(tables, share)
    way_count = sum(table.way_count for table in tables)
    totals = expectations.typed_totals(tables)
    return Chunk(pairs.batch.state, pairs.codes, transitions, reward, magnitude, totals, way_count)


def _all_chunks(rules: Rules) -> list[Chunk]:
    count = rules.space.count
    check_size(count, 0)
    chunks, done, transition_count = [], 0, 0
    chunk_size = FIRST_CHUNK
    while done < count:
        progress.report("compiling the rules", done, count)
        # A small remainder would repeat the work that it shares with this chunk.
        stop = count if count - done < 1.5 * chunk_size else done + chunk_size
        states = np.arange(done, stop)
        chunk = compile_states(rules, states, len(states) / count)
        if chunk:
            chunks.append(chunk)
            transition_count += int(chunk.transition_counts.sum())
            entries = len(chunk.pair_state) + len(chunk.transitions.rows.target)
            chunk_size = min(1 + ENTRIES_IN_A_CHUNK * len(states) // entries, LARGEST_CHUNK)
        done = stop
        # At this rate the model would be far too large, so there is no need to wait for it.
        check_size(count, max(transition_count, transition_count * count // done // UNEVENNESS))
    return chunks


def _assembled(rules: Rules, chunks: list[Chunk]) -> Model:
    pair_state = _end_to_end([chunk.pair_state for chunk in chunks]).astype(np.int32)
    codes = [
        _end_to_end([chunk.action_codes[index] for chunk in chunks])
        for index in range(len(rules.actions))
    ]
    pair_action = sparse.numbered(codes, len(pair_state)).astype(np.int32)
    example_pairs = sparse.examples(pair_action)
    action_codes = [column[example_pairs] for column in codes]
    _note_what_never_happens(rules, pair_state, action_codes)

    def action_name(action: int) -> str:
        columns = zip(rules.actions, action_codes, strict=True)
        return compound_name([variable.label(column[action]) for variable, column in columns])

    rows = _written_out(chunks)
    way_count = sum(chunk.way_count for chunk in chunks)
    return Model.build(
        Names(rules.space.count, rules.space.name),
        Names(len(example_pairs), action_name),
        pair_state,
        pair_action,
        rows.first_entry,
        rows.target,
        rows.chance,
        outcome_reward=rows.reward,
        pair_reward=_end_to_end([chunk.reward for chunk in chunks]),
        pair_reward_magnitude=_end_to_end([chunk.reward_magnitude for chunk in chunks]),
        unmerged=RuleOutcomes(rules, pair_state, pair_action, action_codes, way_count),
        layout=_layout(rules, action_codes),
        rescaled=_rescaled(rules, chunks, rows.first_entry),
        notes=rules.notes,
    )


def _layout(rules: Rules, action_codes: list[Ints]) -> Variables:
    ranges = rules.space.ranges
    states = Space({name: WholeNumbers(each[0], each[-1]) for name, each in ranges.items()})
    domains: dict[str, Domain] = {}
    positions = {}
    for variable, codes in zip(rules.actions, action_codes, strict=True):
        if variable.labels:
            is_named = not all(map(is_number, variable.labels))
            domains[variable.name] = ListedValues(variable.values, variable.labels, is_named)
            positions[variable.name] = codes
        else:
            domains[variable.name] = WholeNumbers(int(codes.min()), int(codes.max()))
            positions[variable.name] = codes - codes.min()
    actions = Space(domains)
    keys = actions.key_of(positions, len(action_codes[0]))
    return Variables(Combinations(states), Combinations(actions, keys))


def _rescaled(rules: Rules, chunks: list[Chunk], first_outcome: Ints) -> RescaledRows | None:
    if rules.rescaled_draw is None:
        return None
    place = rules.rescaled_draw.node.place
    totals = _end_to_end([chunk.typed_total for chunk in chunks])
    return rescaled_rows(totals, first_outcome, lambda _: place)


def _end_to_end(parts: list[Array[Element]]) -> Array[Element]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _written_out(chunks: list[Chunk]) -> Rows:
    """A row of its own for each pair."""
    counts = [chunk.transition_counts for chunk in chunks]
    first_entry = offsets_of(_end_to_end(counts))
    total, number_type = first_entry[-1], chunks[0].reward.dtype
    target = np.empty(total, dtype=np.int32)
    chance, reward = np.empty(total, dtype=number_type), np.empty(total, dtype=number_type)
    start = 0
    for chunk, lengths in zip(chunks, counts, strict=True):
        rows, row_of, extra_reward = chunk.transitions
        targets, chances = rows.target.astype(np.int32), normalised(rows.chance, rows.first_entry)
        for some in sparse.slices(lengths):
            entries = gather(rows.first_entry, row_of[some])[0].astype(np.intp)
            span = slice(start, start + len(entries))
            # Only with "clip" does numpy write straight into `out`. No index needs clipping.
            targets.take(entries, out=target[span], mode="clip")
            chances.take(entries, out=chance[span], mode="clip")
            rows.reward.take(entries, out=reward[span], mode="clip")
            if extra_reward[some].any():
                reward[span] += np.repeat(extra_reward[some], lengths[some])
            start = span.stop
    return Rows(first_entry, target, chance, reward)


def _note_what_never_happens(rules: Rules, pair_state: Ints, action_codes: list[Ints]) -> None:
    if rules.terminal and np.bincount(pair_state, minlength=rules.space.count).all():
        rules.note(
            rules.terminal.node, "never", "this condition holds in no state, so none is terminal"
        )
    for variable, codes in zip(rules.actions, action_codes, strict=True):
        used = set(codes.tolist()) if variable.labels else set()
        unused = [label for code, label in enumerate(variable.labels) if code not in used]
        if unused:
            text = f"no state allows {variable.name} to be {listing(unused)}"
            rules.note(variable.node, "never", text)
