"""Compile rules to a Model."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mdpsolve import limits, progress
from mdpsolve.arrays import (
    EPSILON,
    Ints,
    Numbers,
    examples,
    filled,
    mask_of,
    offsets_of,
    spread_sample,
)
from mdpsolve.errors import InputError, listing, quote
from mdpsolve.model.layout import Variables
from mdpsolve.model.model import CutTail, Model
from mdpsolve.model.names import CHAIN_ACTION, Names, pair_name
from mdpsolve.model.process import normalised
from mdpsolve.model.rescaled import RescaledRows, rescaled_rows, rescaling_notes
from mdpsolve.model.transitions.rows import Rows, certain
from mdpsolve.model.transitions.steps import Steps
from mdpsolve.model.variables.domains import Domain, WholeNumbers
from mdpsolve.model.variables.space import Combinations, Space
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.kinds.rules.columns import numbered
from mdpsolve.readers.kinds.rules.factoring import Factored, factored
from mdpsolve.readers.kinds.rules.pairs import Pairs, allowed_pairs
from mdpsolve.readers.kinds.rules.reachable import reachable_states
from mdpsolve.readers.kinds.rules.syntax.rules import LEAST_CHANCE, Rules
from mdpsolve.readers.kinds.rules.tables.steps import EXCESS, Amount
from mdpsolve.readers.kinds.rules.unmerged import RuleOutcomes
from mdpsolve.readers.starts import start_keys
from mdpsolve.readers.syntax.nodes import Entries, Node

# Rules need not make sense for a value of a draw that is less likely than this.
NEGLIGIBLE = 1e-17
# A tail that has to be cut is also cut halfway there, to compare, but not at a chance above this.
SOONEST = 1e-13
# The steps are multiplied out if that gives no more transitions than this,
FEW_TRANSITIONS = 20_000
# or no more than this many times the work of going through the steps. Rows allow more methods.
WORTH_KEEPING_STEPS = 3
# Even so, the rows may not be more than this many times the size of the steps.
MOST_GROWTH = 5
SAMPLED_PAIRS = 5


def read(fields: dict[str, Node], context: Context) -> Model:
    rules = Rules(fields["rules"], context)
    with rules.node.blamed():
        starts = _starts(rules, fields.get("start"))
        try:
            return _compiled(rules, _states(rules, starts))
        except InputError as error:
            if not rules.endless_draws:
                raise
            obstacle = error.with_traceback(None)
        return _with_cut_tails(rules, starts, obstacle)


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


def _states(rules: Rules, starts: Ints | None) -> Combinations:
    return Combinations(rules.space, None if starts is None else reachable_states(rules, starts))


def _with_cut_tails(rules: Rules, starts: Ints | None, obstacle: InputError) -> Model:
    """Stop short of where the rules fail far out in a tail, as when a stock leaves its range."""

    def cut_at(decades: float) -> Model:
        cut = rules.cut_at(10**-decades)
        return _compiled(cut, _states(cut, starts))

    valid, failing = -math.log10(NEGLIGIBLE), -math.log10(LEAST_CHANCE)
    model = cut_at(valid)  # a fault that is likelier than that is the user's to mend
    while failing - valid > max(1, valid / 20):
        middle = math.floor(math.sqrt(valid * failing) + 0.5)
        try:
            model, valid = cut_at(middle), middle
        except InputError as error:
            failing, obstacle = middle, error.with_traceback(None)
    assert isinstance(model.states, Combinations)
    sooner = _compiled(rules.cut_at(min(SOONEST, 10 ** (-valid / 2))), model.states)
    draws = listing([quote(draw.name) for draw in rules.endless_draws])
    told = f"values of {draws} with a chance below 1e-{valid:.0f} are left out"
    rules.note(rules.endless_draws[0].node, "cut", f"{told}, since further out {obstacle.cause}")
    cut_tail = CutTail(sooner, obstacle.cause, obstacle.place)
    return replace(
        model, notes=tuple(dict.fromkeys((*model.notes, *rules.notes))), cut_tail=cut_tail
    )


def _compiled(rules: Rules, states: Combinations) -> Model:
    progress.report("compiling the rules")
    pairs = allowed_pairs(rules, states.keys_at(np.arange(len(states))))
    if pairs is None:
        raise rules.node.error(
            "the start is terminal" if rules.reachable else "every state is terminal"
        )
    steps = factored(rules, pairs.batch)
    pair_action, action_codes = _numbered_actions(pairs)
    actions = _actions(rules, action_codes)
    action_names = actions or Names.listed([CHAIN_ACTION])
    _note_what_never_happens(rules, len(states), pairs.state, action_codes, steps.next_states)
    reward, magnitude = _expected(steps, "reward", rules.context.exact)
    rescaled = _rescaled(rules, steps)
    hidden = rules.changing_after_the_cut - rules.changing_before_the_cut

    def whose(pair: int) -> str:
        return pair_name(states[pairs.state[pair]], action_names[pair_action[pair]])

    return Model(
        states=states,
        actions=action_names,
        gamma=Fraction(1),
        first_pair=offsets_of(np.bincount(pairs.state, minlength=len(states))),
        action=pair_action,
        transitions=_transitions(steps, states, pairs.state, rules.context.exact),
        reward=reward,
        reward_magnitude=magnitude,
        measures={
            name: _expected(steps, name, rules.context.exact)[0] for name in rules.measure_names
        },
        unmerged=RuleOutcomes(rules, states, pairs.state, pair_action, action_codes),
        layout=Variables(states, actions),
        is_chain=actions is None,
        rescaled=rescaled,
        hidden_threshold=min((each.place for each in hidden), default=None, key=lambda at: at.line),
        notes=(*rules.notes, *rescaling_notes(rescaled, whose)),
    )


def _transitions(
    factors: Factored, states: Combinations, pair_state: Ints, exact: bool
) -> Rows | Steps:
    first_row, steps = factors.steps_to(states.indices_of(factors.next_states))
    if not steps:
        return certain(first_row.astype(np.int32), filled(1, 1, exact))
    product = Steps(first_row, tuple(steps), len(states) + 1)
    is_small = product.row_count * product.column_count <= FEW_TRANSITIONS
    most = min(WORTH_KEEPING_STEPS * product.work, MOST_GROWTH * product.size)
    if not (exact or is_small) and product.likely_transitions > max(most, FEW_TRANSITIONS):
        return replace(product, clock=_clock(product, states, pair_state))
    return product.rows.with_chances(
        normalised(product.rows.probability, product.rows.first_outcome)
    )


def _clock(steps: Steps, states: Combinations, pair_state: Ints) -> Ints | None:
    """A variable that all the transitions of some sampled pairs move by 1, counted upward."""
    pairs = spread_sample(steps.row_count, SAMPLED_PAIRS)
    rows = steps.take(pairs).rows
    going_on = rows.successor < len(states)
    before = states.keys_at(np.repeat(pair_state.take(pairs), rows.lengths)[going_on])
    after, space = states.keys_at(rows.successor[going_on]), states.space
    for name in space.domains:
        moves = set((space.positions(after, name) - space.positions(before, name)).tolist())
        if moves in ({1}, {-1}):
            return states.positions(name) if moves == {1} else -states.positions(name)
    return None


def _expected(steps: Factored, name: str, exact: bool) -> tuple[Numbers, Numbers]:
    """For each pair, the expected total of `reward` or a measure, and that of its parts' sizes."""
    mean, size = steps.total(Amount(name)), steps.total(Amount(name, is_size=True))
    if mean is None or size is None:
        mean = size = filled(steps.pair_count, 0, exact)
    if not exact:
        # In floats 0.1*3 - 0.3 would make a free loop look like one that pays.
        mean[np.abs(mean) <= 4 * EPSILON * size] = 0
    return mean, size


def _numbered_actions(pairs: Pairs) -> tuple[Ints, list[Ints]]:
    """Each pair's action among the different ones that are allowed, and the codes of those."""
    if not pairs.codes:
        return np.zeros(len(pairs.state), dtype=np.int32), []
    used = mask_of(pairs.action, len(pairs.codes[0]))
    codes = [column[used] for column in pairs.codes]
    number = np.zeros(len(used), dtype=np.int32)
    number[used] = numbered(codes, len(codes[0]))
    return number.take(pairs.action), [column[examples(number[used])] for column in codes]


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


def _rescaled(rules: Rules, steps: Factored) -> RescaledRows | None:
    excess = steps.total(EXCESS)
    if excess is None or rules.rescaled_draw is None:
        return None
    place = rules.rescaled_draw.node.place
    return rescaled_rows(1 + excess, np.arange(len(excess) + 1), lambda _: place)


def _note_what_never_happens(
    rules: Rules, state_count: int, pair_state: Ints, action_codes: list[Ints], next_states: Ints
) -> None:
    if rules.terminal and np.bincount(pair_state, minlength=state_count).all():
        text = "this condition holds in no state, so none is terminal"
        rules.note(rules.terminal.node, "never", text)
    ends = [step.end for step in rules.steps if step.end]
    if ends and next_states.max() < rules.space.count:
        rules.note(ends[0].node, "never", "this condition never holds, so it ends no episode")
    for (name, options), codes in zip(rules.actions.items(), action_codes, strict=True):
        # Of evenly spaced points, some are often beyond everyone's means.
        if options.listed and not isinstance(options.ends[0].node, Entries):
            unused = options.listed.labels(np.flatnonzero(~mask_of(codes, len(options.listed))))
            if unused:
                text = f"no state allows {name} to be {listing(unused)}"
                rules.note(options.ends[0].node, "never", text)
