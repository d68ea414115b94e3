"""Compile rules to a Model, a chunk of states at a time."""

from typing import NamedTuple

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import Array, Element, Ints, Numbers, gather, mask_of, offsets_of
from mdpsolve.errors import InputError, listing, quote
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import Model
from mdpsolve.model.names import CHAIN_ACTION, Names
from mdpsolve.model.process import normalised
from mdpsolve.model.rescaled import RescaledRows, rescaled_rows
from mdpsolve.model.validation import check_size
from mdpsolve.model.variables.domains import Domain, WholeNumbers
from mdpsolve.model.variables.space import Combinations, Space
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.kinds.rules import expectations, joining, sparse, steps
from mdpsolve.readers.kinds.rules.distributions.base import NEGLIGIBLE
from mdpsolve.readers.kinds.rules.joining import SharedRows
from mdpsolve.readers.kinds.rules.pairs import FIRST_CHUNK, UNEVENNESS, allowed_pairs, chunk_size
from mdpsolve.readers.kinds.rules.reachable import reachable_states
from mdpsolve.readers.kinds.rules.sparse import Rows
from mdpsolve.readers.kinds.rules.syntax.rules import Rules
from mdpsolve.readers.kinds.rules.syntax.tails import decisive_draws, moving_draws
from mdpsolve.readers.kinds.rules.unmerged import RuleOutcomes
from mdpsolve.readers.starts import start_keys
from mdpsolve.readers.syntax.nodes import Entries, Node

# How far to follow a tail that may decide the answer. The rules may fail far out, as where a stock
# leaves its range, and the next is then tried.
DEEP_CUTS = (1e-250, 1e-100, 1e-40)
# With gamma closer to 1 than this, a chance of 1e-17 a step may show in the values.
NEARLY_UNDISCOUNTED = 1e-6


class Chunk(NamedTuple):
    """The pairs of some states."""

    pair_state: Ints
    action_codes: list[Ints]  # a column for each action variable
    transitions: SharedRows
    reward: Numbers
    reward_magnitude: Numbers
    measures: dict[str, Numbers]
    typed_total: Numbers  # of the probabilities, before they were rescaled
    way_count: int  # the entries of the steps' tables, before merging

    @property
    def transition_counts(self) -> Ints:
        return self.transitions.rows.lengths.take(self.transitions.row_of)


def read(fields: dict[str, Node], context: Context) -> Model:
    rules = Rules(fields["rules"], context)
    gamma = context.number(fields["gamma"]) if "gamma" in fields else 1
    is_undiscounted = "horizon" not in fields and 1 - gamma < NEARLY_UNDISCOUNTED
    cut_tails: tuple[str, ...] = ()
    if any(draw.distribution.endless for step in rules.steps for draw in step.draws):
        moving = rules.dynamics().steps
        rules.decisive_draws = decisive_draws(moving, rules.terminal, rules.space, is_undiscounted)
        followed = [draw.node for draw in rules.decisive_draws]
        cut_tails = tuple(draw.name for draw in moving_draws(moving) if draw.node not in followed)
    with rules.node.blamed():
        starts = _starts(rules, fields.get("start"))
        states, chunks = _as_deep_as_possible(rules, starts)
    if not chunks:
        raise rules.node.error(
            "the start is terminal" if rules.reachable else "every state is terminal"
        )
    return _assembled(rules, states, chunks, cut_tails)


def _starts(rules: Rules, start: Node | None) -> Ints | None:
    """None if every state is wanted."""
    if not rules.reachable:
        advice = "if few of them can be reached, add `reachable: true` and a `start`"
        limits.require(rules.space.count, limits.STATES, "states", advice)
        return None
    if start is None:
        raise InputError(
            "`reachable` keeps the states that the start can reach, but there is no start",
            f"at the top of the file, add a line such as `start: {rules.space.name(0)}`",
        )
    return start_keys(start, rules.space, rules.context)


def _as_deep_as_possible(rules: Rules, starts: Ints | None) -> tuple[Combinations, list[Chunk]]:
    if not rules.decisive_draws:
        return _compiled(rules, starts)
    obstacle = None
    for cut in (*DEEP_CUTS, NEGLIGIBLE):
        rules.decisive_cut = cut
        try:
            compiled = _compiled(rules, starts)
            break
        except InputError as error:
            if cut == NEGLIGIBLE:
                raise
            obstacle = error
    if obstacle:
        for draw in rules.decisive_draws:
            cut_short = (
                f"the tail of {quote(draw.name)} is cut at a chance of {rules.cut_of(draw):.0e}"
            )
            rules.note(draw.node, "cut", f"{cut_short}. Further out, {obstacle.cause}")
    return compiled


def _compiled(rules: Rules, starts: Ints | None) -> tuple[Combinations, list[Chunk]]:
    states = Combinations(rules.space, None if starts is None else reachable_states(rules, starts))
    count = len(states)
    chunks, done, transition_count = [], 0, 0
    at_once = FIRST_CHUNK
    while done < count:
        progress.report("compiling the rules", done, count)
        # A small remainder would repeat the work that it shares with this chunk.
        stop = count if count - done < 1.5 * at_once else done + at_once
        chunk = compile_states(rules, states, np.arange(done, stop))
        if chunk:
            chunks.append(chunk)
            transition_count += int(chunk.transition_counts.sum())
            entries = len(chunk.pair_state) + len(chunk.transitions.rows.target)
            at_once = chunk_size(stop - done, entries)
        done = stop
        # At this rate the model would be far too large, so there is no need to wait for it.
        check_size(count, max(transition_count, transition_count * count // done // UNEVENNESS))
    return states, chunks


def compile_states(rules: Rules, states: Combinations, some: Ints) -> Chunk | None:
    """None if all of them are terminal."""
    share = len(some) / len(states)
    pairs = allowed_pairs(rules, states.keys_at(some), share)
    if pairs is None:
        return None
    tables = steps.step_tables(rules, pairs.batch, share, sparse.merged, limits.RULE_OUTCOMES)
    tables = steps.ending_in(states, tables)
    reward, magnitude = expectations.expected(tables, "reward")
    return Chunk(
        states.indices_of(pairs.batch.state),
        pairs.codes,
        joining.transitions(tables, share),
        reward,
        magnitude,
        {name: expectations.expected(tables, name)[0] for name in rules.measure_names},
        expectations.typed_totals(tables),
        sum(table.way_count for table in tables),
    )


def _assembled(
    rules: Rules, states: Combinations, chunks: list[Chunk], cut_tails: tuple[str, ...]
) -> Model:
    pair_state = _end_to_end([chunk.pair_state for chunk in chunks]).astype(np.int32)
    codes = [
        _end_to_end([chunk.action_codes[index] for chunk in chunks])
        for index in range(len(rules.actions))
    ]
    pair_action = sparse.numbered(codes, len(pair_state)).astype(np.int32)
    example_pairs = sparse.examples(pair_action)
    action_codes = [column[example_pairs] for column in codes]
    actions = _actions(rules, action_codes)
    rows = _written_out(chunks)
    _note_what_never_happens(rules, len(states), pair_state, action_codes, rows.target)
    way_count = sum(chunk.way_count for chunk in chunks)
    return Model.build(
        states,
        actions or Names.listed([CHAIN_ACTION]),
        pair_state,
        pair_action,
        rows.first_entry,
        rows.target,
        rows.chance,
        outcome_reward=rows.reward,
        pair_reward=_end_to_end([chunk.reward for chunk in chunks]),
        pair_reward_magnitude=_end_to_end([chunk.reward_magnitude for chunk in chunks]),
        measures={
            name: _end_to_end([chunk.measures[name] for chunk in chunks])
            for name in rules.measure_names
        },
        unmerged=RuleOutcomes(rules, states, pair_state, pair_action, action_codes, way_count),
        layout=Variables(states, actions),
        is_chain=actions is None,
        rescaled=_rescaled(rules, chunks, rows.first_entry),
        notes=rules.notes,
        cut_tails=cut_tails,
    )


def _actions(rules: Rules, action_codes: list[Ints]) -> Combinations | None:
    if not rules.actions:
        return None
    domains: dict[str, Domain] = {}
    positions = {}
    for (name, options), codes in zip(rules.actions.items(), action_codes, strict=True):
        domains[name] = options.listed or WholeNumbers(int(codes.min()), int(codes.max()))
        positions[name] = codes if options.listed else codes - codes.min()
    space = Space(domains)
    return Combinations(space, space.key_of(positions, len(action_codes[0])))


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


def _note_what_never_happens(
    rules: Rules, state_count: int, pair_state: Ints, action_codes: list[Ints], successors: Ints
) -> None:
    if rules.terminal and np.bincount(pair_state, minlength=state_count).all():
        text = "this condition holds in no state, so none is terminal"
        rules.note(rules.terminal.node, "never", text)
    ends = [step.end for step in rules.steps if step.end]
    if ends and successors.max() < state_count:
        rules.note(ends[0].node, "never", "this condition never holds, so it ends no episode")
    for (name, options), codes in zip(rules.actions.items(), action_codes, strict=True):
        # Of evenly spaced points, some are often beyond everyone's means.
        if options.listed and not isinstance(options.ends[0].node, Entries):
            unused = options.listed.labels(np.flatnonzero(~mask_of(codes, len(options.listed))))
            if unused:
                text = f"no state allows {name} to be {listing(unused)}"
                rules.note(options.ends[0].node, "never", text)
