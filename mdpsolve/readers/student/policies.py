"""Policies as people write them: an action, a mix, a mapping from states, a formula or arrows."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from mdpsolve import limits
from mdpsolve.arrays import Bools, first_marked, numbers, pick
from mdpsolve.errors import InputError, listing, quote, suggest
from mdpsolve.model.layout import MOVES
from mdpsolve.model.model import Model
from mdpsolve.model.policy import OPTIMAL, Policy, mix_name
from mdpsolve.model.python.labels import is_pandas
from mdpsolve.model.rescaled import rescaled_rows, rescaling_notes
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.sheets import open_sheet
from mdpsolve.readers.state_maps import by_state, state_formulas
from mdpsolve.readers.student.policy_tables import is_plain_array, labelled_stages, stages_in
from mdpsolve.readers.syntax import cell_text, yaml_tree
from mdpsolve.readers.syntax.nodes import NOTHING, Entries, Items, Node, Text, as_node, assignments
from mdpsolve.readers.syntax.text import Origin
from mdpsolve.readers.syntax.words import course_repair

ARROWS = {
    sign: name
    for name, move in MOVES.items()
    for sign in (move.arrow, move.plain)
    if not sign.isdigit()
}
ARROWS |= {"V": "down", "⬆": "up", "⬇": "down", "⬅": "left", "➡": "right"}
INITIALS = {"u": "up", "d": "down", "l": "left", "r": "right"}
# A mix of actions, as typed (action, chance) pairs; None stands for all the legal ones, equally.
Mix = tuple[tuple[int, Fraction], ...] | None


def moves_in(cell: str) -> list[str]:
    """The moves that a cell of arrows names; none if it is anything else."""
    word, signs = cell.lower(), cell.replace("\ufe0f", "").replace("/", "")
    if word in MOVES or word in INITIALS:
        return [INITIALS.get(word, word)]
    return (
        list(dict.fromkeys(ARROWS[sign] for sign in signs)) if set(signs) <= ARROWS.keys() else []
    )


def from_python(policy: Any, model: Model) -> Policy:
    """From what `--policy` takes, a mapping, pandas, or an action number for each state."""
    if isinstance(policy, str | os.PathLike):
        return _from_option(os.fspath(policy), model)
    if isinstance(policy, Mapping):
        return read(as_node(policy, "policy"), model, Context(), "given")
    if is_pandas(policy) and not is_plain_array(policy, model):
        return _staged(labelled_stages(policy, model), model, "given")
    if np.ma.is_masked(policy):
        raise InputError("the policy is a masked array, and the mask would be ignored")
    actions = np.asarray(policy)
    if actions.shape != (model.state_count,) or actions.dtype.kind not in "iu":
        raise InputError(
            f"a policy needs one action number for each of the {model.state_count} states"
        )
    choice = first_marked(model.action == actions[model.pair_state], model.first_pair)
    if (lacking := (choice < 0) & ~model.terminal).any():
        raise InputError(f"the policy's action is not among those of {model.name_states(lacking)}")
    return Policy.choosing(choice, "given")


def _from_option(spec: str, model: Model) -> Policy:
    """What `--policy` takes: an inline form, or else a file."""
    node = Text(spec, Origin("--policy"))
    if re.match(r"\s*\{|\w+: ", spec) and model.actions.find(spec) is None:
        return read(yaml_tree.parse(Origin("--policy", spec)), model, Context(), "given")
    inline = spec in model.policies or spec.lower() in ("uniform", "optimal")
    if inline or model.actions.find(spec) is not None or not (spec == "-" or _is_file(spec)):
        return read(node, model, Context(), spec)
    sheet = open_sheet(spec, limits.YAML_BYTES)
    if spec.lower().endswith((".csv", ".tsv", ".xlsx")) and (stages := stages_in(sheet, model)):
        policy = _staged(stages, model, spec)
        return replace(policy, notes=(*policy.notes, *sheet.notes()))
    origin = sheet.as_text()
    if model.grid and not re.search(r"[{=]|:\s*\S", origin.text) and len(origin.text.split()) > 1:
        return read(Text(origin.text, origin, 0), model, Context(), spec)
    root = yaml_tree.parse(origin)
    fields = root.by_name() if isinstance(root, Entries) else {}
    if "policy" in fields and ("values" in fields or model.states.find("policy") is None):
        listed = fields.get("stages", NOTHING).as_list("stages")
        stages = [stage.as_mapping("a stage").by_name().get("policy", root) for stage in listed]
        return _staged(stages or [fields["policy"]], model, spec)
    return read(root, model, Context(), spec)


def _staged(stages: Sequence[Node], model: Model, name: str) -> Policy:
    """From one policy, or one for each step of the horizon."""
    if len(stages) not in (1, model.horizon):
        raise stages[0].error(
            f"this policy is for a horizon of {len(stages)}", f"add --horizon {len(stages)}"
        )
    return Policy.staged([read(stage, model, Context(), name) for stage in stages], name)


def _is_file(spec: str) -> bool:
    try:
        return Path(spec).exists() or bool(
            re.search(r"\.(txt|ya?ml|json|[ct]sv|xlsx)$", spec, re.IGNORECASE)
        )
    except (OSError, ValueError):
        return False


def read(node: Node, model: Model, context: Context, name: str) -> Policy:
    word = node.text if isinstance(node, Text) else ""
    if word in model.policies:
        return model.policies[word]
    if word.lower() == "optimal" and model.actions.find(word) is None:
        return OPTIMAL
    of_state = state_formulas(model, context)
    if of_state and (formulas := of_state.policy_formulas(node)):
        return of_state.policy(formulas, name)
    builder = _Builder(model, context)
    if isinstance(node, Entries) and not builder.is_mix(node):
        builder.read_mapping(node)
    elif model.grid and (isinstance(node, Items) or _looks_like_map(word)):
        builder.read_arrows(node)
    else:
        builder.assign(slice(None), builder.mix(node), node)
    return builder.finish(name, node)


def _looks_like_map(text: str) -> bool:
    return "=" not in text and (len(text.split()) > 1 or (len(text) > 1 and text[0] in "^<>↑↓←→"))


def _is_title(line: str) -> bool:
    cells = re.findall(r"[^\s|;,]+", line)
    has_arrows = any(sign in line for sign in "^<>↑↓←→")
    return not has_arrows and 2 * sum(bool(moves_in(cell)) for cell in cells) <= len(cells) - 1


class _Builder:
    def __init__(self, model: Model, context: Context) -> None:
        self.model, self.context = model, context
        self.mixes: dict[Mix, int] = {}
        self.mix_of_state = np.full(model.state_count, -1)
        self.nodes: dict[int, Node] = {}

    def assign(self, states: int | slice | Bools, mix: Mix, node: Node) -> None:
        number = self.mixes.setdefault(mix, len(self.mixes))
        self.mix_of_state[states] = number
        self.nodes[states if isinstance(states, int) else -1] = node

    def action(self, name: str, node: Node) -> int:
        model = self.model
        moves = moves_in(name) if model.grid else []
        if (action := model.actions.find(moves[0] if len(moves) == 1 else name)) is not None:
            return action
        others = ["uniform", "optimal", *model.policies]
        raise node.error(
            f"{quote(name)} is not an action or a policy",
            course_repair(name, model.actions[:1000])
            or suggest(name, [*others, *model.actions[:1000]]),
        )

    def is_mix(self, node: Entries) -> bool:
        """Where states and actions share names, a mapping that can be read by state is."""
        states, actions = self.model.states, self.model.actions
        if not node.pairs or any(actions.find(key.text) is None for key, _ in node.pairs):
            return False
        return not all(
            states.find(key.text) is not None
            and (not isinstance(value, Text) or actions.find(value.text) is not None)
            for key, value in node.pairs
        )

    def mix(self, node: Node) -> Mix:
        if not isinstance(node, Entries):
            name = node.as_name("an action or a mix of actions")
            is_action = self.model.actions.find(name) is not None
            if name.lower() == "uniform" and not is_action:
                return None
            if is_action or "=" not in name:
                return ((self.action(name, node), Fraction(1)),)
            self.refuse_states_as_mix(node := assignments(node))
        entries = [(key.text, value) for key, value in node.pairs]
        actions = [self.action(key, node) for key, _ in entries]
        if len(set(actions)) < len(actions):
            raise node.error("an action stands twice in this mix")
        chances = self.context.typed_chances(
            [value for _, value in entries], "this mix of actions", node
        )
        return tuple(
            (action, chance) for action, chance in zip(actions, chances, strict=True) if chance
        )

    def refuse_states_as_mix(self, node: Entries) -> None:
        """`a=x,b=y` is how some courses give an action for each state."""
        model = self.model
        pairs = [(key.text, value.as_cell("an action").strip()) for key, value in node.pairs]
        if all(model.actions.find(key) is not None for key, _ in pairs):
            return
        if any(model.states.find(key) is not None for key, _ in pairs):
            mapping = ", ".join(f"{key}: {action}" for key, action in pairs)
            raise node.error(
                "NAME=VALUE gives the chance of an action, but these names are states",
                f'write "{{{mapping}}}"',
            )

    def read_mapping(self, node: Entries) -> None:
        named, default = by_state(node, self.model)
        for state, value in named.items():
            if not self.model.terminal[state]:
                self.assign(state, self.mix(value), value)
        if default is not None:
            self.assign(self.mix_of_state < 0, self.mix(default), default)

    def read_arrows(self, node: Node) -> None:
        grid = self.model.grid
        assert grid is not None
        rows = cell_text.rows_of(node)
        while len(rows) > grid.frame.rows and _is_title(rows[0].text):
            rows.pop(0)
        if not rows:
            raise node.error("the map of arrows is empty")
        rows = cell_text.split(rows, empty="#", compact=grid.frame.columns > 1)
        cell_text.require_shape(rows, *grid.frame[:2], "the map of arrows")
        for row, states in zip(rows, grid.state_at.tolist(), strict=True):
            for column, (cell, state) in enumerate(zip(row.cells, states, strict=True)):
                if state < 0 or grid.kind(state).terminal:
                    continue
                here, kind = Text(cell, row.origin, row.line), grid.kind(state)
                if moves := moves_in(cell):
                    share = Fraction(1, len(moves))
                    self.assign(
                        state, tuple((self.action(move, here), share) for move in moves), here
                    )
                elif kind.jump is not None or kind.send is not None:
                    self.assign(state, None, here)
                else:
                    cause = f"{self.model.states[state]} needs an arrow, not {quote(cell)}"
                    raise row.error(cause, "write ^ v < > or ↑ ↓ ← →", column)

    def finish(self, name: str, node: Node) -> Policy:
        model = self.model
        counts, mix_of_pair = np.diff(model.first_pair), self.mix_of_state[model.pair_state]
        if (missing := (self.mix_of_state < 0) & (counts > 1)).any():
            raise node.error(
                f"the policy gives no action for {model.name_states(missing)}",
                "add each of them, or a `default`",
            )
        totals = [sum(chance for _, chance in mix) if mix else 1 for mix in self.mixes]
        entries = {
            number * len(model.actions) + action: chance / totals[number]
            for mix, number in self.mixes.items()
            for action, chance in mix or ()
        }
        keys = np.array([*sorted(entries), np.iinfo(np.int64).max])
        pair_keys = mix_of_pair * len(model.actions) + model.action
        share_of = np.searchsorted(keys, pair_keys)
        used = keys[share_of] == pair_keys
        # A state with one action takes it, unless the policy names another for that very state.
        forced = counts == 1
        forced[[state for state in self.nodes if state >= 0]] = False
        even = forced[model.pair_state] | (mix_of_pair == self.mixes.get(None, -2))
        sizes, size_of = np.unique(counts[model.pair_state[even]], return_inverse=True)
        share_of[even] = len(entries) + size_of
        wanted = np.array([len(mix or ()) for mix in self.mixes] + [0])[self.mix_of_state]
        short = np.bincount(model.pair_state[used], minlength=model.state_count) < wanted
        if len(lacking := np.flatnonzero(short & ~forced & ~model.terminal)):
            raise self._lacking(int(lacking[0]))
        shares = [
            *(entries[key] for key in sorted(entries)),
            *(Fraction(1, int(size)) for size in sizes),
        ]
        pairs = np.flatnonzero(used | even)
        typed_totals = np.where(
            forced | model.terminal, 1, pick(numbers(totals, False), self.mix_of_state, 1)
        )
        nodes = self.nodes
        rescaled = rescaled_rows(
            typed_totals,
            model.first_pair,
            lambda state: nodes.get(state, nodes.get(-1, node)).place,
        )
        notes = rescaling_notes(rescaled, lambda state: mix_name(model.states[state]))
        policy = Policy(name, pairs, rescaled=rescaled, notes=tuple(notes))
        if len(pairs) == np.count_nonzero(counts):
            return policy
        return replace(policy, shares=numbers(shares, True), share_of=share_of[pairs])

    def _lacking(self, state: int) -> InputError:
        model, mix = self.model, list(self.mixes)[self.mix_of_state[state]]
        legal = [model.action_name(pair) for pair in model.pairs(state)]
        action = next(
            model.actions[each] for each, _ in mix or () if model.actions[each] not in legal
        )
        return self.nodes[state if state in self.nodes else -1].error(
            f"the state {quote(model.states[state])} has no action {quote(action)}",
            f"it has {listing(legal)}; a policy can be a mapping from states, with a `default`",
        )
