"""A problem: the keys that every kind shares, the settings that override them, and compiling."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpsolve import limits
from mdpsolve.errors import InputError, Place, blame, closest, listing, quote, suggest
from mdpsolve.model.model import MissingGamma, Model, fields_of
from mdpsolve.model.terminals import vanishing_initial_value
from mdpsolve.model.validation import checked_gamma
from mdpsolve.readers import state_maps
from mdpsolve.readers.expressions.context import Context, check_name
from mdpsolve.readers.keys import SETTABLE
from mdpsolve.readers.kinds.registry import Kind, kinds_in
from mdpsolve.readers.syntax import yaml_tree
from mdpsolve.readers.syntax.nodes import NOTHING, Entries, Node, Text, as_node
from mdpsolve.readers.syntax.text import Origin
from mdpsolve.readers.syntax.words import course_repair

if TYPE_CHECKING:
    from mdpsolve.readers.formats.lookup import Lookup

STATE_MAPS = {
    "initial_values": state_maps.read_initial_values,
    "observations": state_maps.read_observations,
}
REWARD_KEYS = ("step_reward", "bump_reward")
# The setting that `-r` makes, before it is known which name that stands for.
SWEPT_REWARD = ""

Reader = Callable[[dict[str, Node], Context], Model]


def read_kind(fields: dict[str, Node], context: Context) -> Model:
    return kinds_in(fields)[0].read(fields, context)


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    origin: Origin
    fields: dict[str, Node]
    settings: Mapping[str, Node] = field(default_factory=dict)
    fully_observed: bool = False
    reader: Reader = read_kind
    # What compiling these very settings found out about the parameters.
    context: Context = field(default_factory=Context)

    def compile(self, changes: Mapping[str, object], exact: bool) -> "LoadedModel":
        settings = dict(self.settings)
        for name, value in changes.items():
            if name == SWEPT_REWARD:
                name = self.reward_parameter()
                if name in changes:
                    raise InputError(f"{name} is given twice, once with --set", "", Place("-r"))
            settings[name] = as_node(value, f"{name} = {value}")
        model = self._compiled(settings, exact=False)
        return model.as_fractions() if exact else model

    def _compiled(self, settings: Mapping[str, Node], exact: bool) -> "LoadedModel":
        context = Context(exact, os.path.dirname(self.origin.name))
        fields = self._overridden(settings)
        sheets = [
            _sheet(key, settings.get(key.text), value, context)
            for key, value in self._tables().pairs
        ]
        for key, value in self.parameter_nodes(settings):
            context.define(key, value)
        with blame(self.origin.place(-1)):
            model = self.reader(fields, context)
        model = self._with_shared_keys(model.as_fractions() if exact else model, fields, context)
        notes = (*self.origin.notes, *context.notes, *model.notes, *_unused(settings, context))
        notes += tuple(note for sheet in sheets for note in sheet.notes())
        model = replace(model, notes=tuple(dict.fromkeys(notes)))
        problem = replace(self, settings=settings, context=context)
        return LoadedModel(**fields_of(model), problem=problem)

    def _parameters(self) -> Entries:
        node = self.fields.get("parameters", NOTHING)
        return node.as_mapping("named numbers, such as {r: -0.04}")

    def parameter_nodes(self, settings: Mapping[str, Node]) -> list[tuple[Text, Node]]:
        """Each parameter, with its setting or else what the file says."""
        return [
            (key, _as_written(settings.get(key.text, written), written))
            for key, written in self._parameters().pairs
        ]

    def _tables(self) -> Entries:
        node = self.fields.get("tables", NOTHING)
        return node.as_mapping("named files, such as {life: life.csv}")

    @property
    def _kind(self) -> Kind | None:
        """None for a file in another format."""
        return next(iter(kinds_in(self.fields)), None)

    def _own_keys(self) -> Entries:
        """What stands under the kind's key."""
        assert self._kind is not None
        node = self.fields[self._kind.name]
        if self._kind.any_keys and isinstance(node, Text):  # an environment's id by itself
            return Entries([(Text("id", node.origin), node)], node.origin, node.line, node.column)
        return node.as_mapping(f"the keys of the {self._kind.name}")

    def _settable_own_keys(self) -> tuple[str, ...]:
        if self._kind is None:
            return ()
        return tuple(self._own_keys().by_name()) if self._kind.any_keys else self._kind.settable

    def require_settable(self, name: str) -> None:
        known = [*self._parameters().by_name(), *self._settable_own_keys(), *SETTABLE]
        known += self._tables().by_name()
        if name in known:
            return
        advice = course_repair(name, known)
        if self._kind and self._kind.any_keys and not advice and not closest(name, known):
            return
        raise InputError(
            f"this problem has no parameter or key {quote(name)} to set",
            advice or suggest(name, known),
        )

    def _overridden(self, settings: Mapping[str, Node]) -> dict[str, Node]:
        fields, parameters = dict(self.fields), self._parameters().by_name()
        parameters |= self._tables().by_name()
        own: dict[str, tuple[Text, Node]] = {}
        for name, value in settings.items():
            with value.blamed():
                self.require_settable(name)
            if name in parameters and name not in ("gamma", "horizon"):
                continue
            if name not in SETTABLE:
                own[name.lower()] = Text(name, value.origin), value
            elif value.is_null:
                fields.pop(name, None)
            else:
                fields[name] = value
        if own and self._kind:
            old = self._own_keys()
            kept = [pair for pair in old.pairs if pair[0].text.lower() not in own]
            fields[self._kind.name] = Entries(
                [*kept, *own.values()], old.origin, old.line, old.column
            )
        return fields

    def _with_shared_keys(self, model: Model, fields: dict[str, Node], context: Context) -> Model:
        stem, _ = os.path.splitext(os.path.basename(self.origin.name))
        changes: dict[str, Any] = {"name": stem.strip("<>")}
        if "gamma" in fields:
            with fields["gamma"].blamed():
                changes["gamma"] = checked_gamma(context.number(fields["gamma"]))
        elif context.file_gamma is not None:
            changes["gamma"] = context.file_gamma
        else:
            advice = "give it with --gamma"
            if self.reader is read_kind:
                advice = "add a line such as `gamma: 0.9`, or give --gamma"
            changes["missing_gamma"] = MissingGamma(advice, self.origin.place(0))
        for key in ("name", "description"):
            if key in fields and not fields[key].is_empty:
                changes[key] = fields[key].as_text("text").strip()
        if "objective" in fields:
            changes["minimise"] = fields["objective"].as_word(("max", "min")) == "min"
        if "notation" in fields:
            changes["notation"] = fields["notation"].as_word(("u", "v")).upper()
        if "horizon" in fields:
            changes["horizon"] = context.integer(fields["horizon"], "the horizon", 1)
            with fields["horizon"].blamed():
                limits.require(changes["horizon"], limits.SWEEPS, "steps")
        elif context.step_limit:
            context.notes.append(
                f"The environment's limit of {context.step_limit} steps is not applied, since the "
                "problem has no horizon."
            )
        if "start" in fields:
            model = model.starting(state_maps.read_start(fields["start"], model, context))
        for key, read in STATE_MAPS.items():
            if key in fields:
                changes[key] = read(fields[key], model, context)
        if self.fully_observed:
            changes["observations"] = None
        model = replace(model, **changes)
        if model.initial_values is not None:
            for state in np.flatnonzero(model.terminal & (model.initial_values != 0)):
                with blame(fields.get("initial_values", Text("", self.origin)).place):
                    raise vanishing_initial_value(model.states[state])
        if "initial_q" in fields:
            first_q = state_maps.read_initial_q(fields["initial_q"], model, context)
            model = replace(model, initial_q=first_q)
        if "policies" in fields:
            from mdpsolve.readers.student import policies

            for name, value in fields["policies"].as_mapping("named policies").pairs:
                policy = policies.read(value, model, context, name.text)
                model = replace(model, policies={**model.policies, name.text: policy})
                context.notes += policy.notes
        return model

    def reward_parameter(self) -> str:
        parameters = list(self._parameters().by_name())
        if "r" in parameters:
            return "r"
        if "grid" in self.fields:
            return "step_reward"
        raise InputError(
            "this problem has no parameter `r` and no grid's step_reward",
            f"it has {listing([*parameters, *self._settable_own_keys(), 'gamma'])}: sweep-r "
            "varies the one that --param names, and --set NAME=VALUE changes one",
        )

    def is_reward(self, name: str) -> bool:
        self.require_settable(name)
        if name in self.context.tables or name in self.context.sheets:
            raise InputError(
                f"{quote(name)} is a list or a table, and only a single number can be swept",
                "give the entry a parameter of its own, as in {x: 2, pay: [1, x]}",
            )
        if name in self.context.parameters:
            return name in self.context.in_rewards - self.context.elsewhere
        return name in REWARD_KEYS

    def value(self, name: str) -> Fraction | None:
        return self.context.parameters.get(name)


def _sheet(key: Text, setting: Node | None, written: Node, context: Context) -> "Lookup":
    """A file beside the problem, one that --set names, or the table itself as a block of text."""
    from mdpsolve.readers.formats.lookup import Lookup
    from mdpsolve.readers.sheets import sheet_named
    from mdpsolve.readers.sheets.delimited import TextSheet

    check_name(key)
    node = setting or written
    if "\n" in (block := node.as_text("the name of a CSV or .xlsx file")):
        lookup = Lookup(key.text, TextSheet(node.origin, block, node.line + 1))
    else:
        folder = "" if setting else context.folder
        lookup = Lookup(key.text, sheet_named(node, folder, limits.YAML_BYTES))
    context.sheets[key.text] = lookup
    return lookup


def _as_written(setting: Node, written: Node) -> Node:
    """`--set pay=[1, 2]` is read as it would be in the file."""
    if not isinstance(written, Text) and isinstance(setting, Text):
        return yaml_tree.parse(Origin(setting.origin.name, setting.as_text("a list or a mapping")))
    return setting


def _unused(settings: Mapping[str, Node], context: Context) -> list[str]:
    """A note on the parameters that nothing uses. Setting one of them is refused."""
    used = context.in_rewards | context.elsewhere
    tables = [name for name in context.tables if name.partition(".")[0] not in context.sheets]
    unused = [name for name in (*context.parameters, *tables) if name not in used]
    for name in unused:
        if name in settings and name not in ("gamma", "horizon"):
            raise settings[name].error(
                f"the parameter {quote(name)} is not used, so setting it would change nothing"
            )
    unused = [name for name in unused if name not in settings]
    return [f"Nothing uses these parameters: {listing(unused, 100)}."] if unused else []


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LoadedModel(Model):
    """A model beside the problem that it was compiled from, which can be compiled again."""

    problem: Problem

    def _converted(self, exact: bool) -> "LoadedModel":
        if exact:  # the file has the very fractions, which floats can only hint at
            return self.problem._compiled(self.problem.settings, exact=True)
        return super()._converted(exact)

    def __reduce__(self) -> tuple[object, ...]:
        """A pickled model keeps its arrays, but not the file behind them."""
        return partial(Model, **fields_of(self)), ()
