"""A problem: the keys that every kind shares, the settings that override them, and compiling."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from mdpsolve import limits
from mdpsolve.errors import InputError, closest, listing, quote, suggest
from mdpsolve.model.model import Model
from mdpsolve.model.validation import checked_gamma
from mdpsolve.readers import state_maps
from mdpsolve.readers.expressions.context import Context
from mdpsolve.readers.kinds import gambler, grid
from mdpsolve.readers.syntax.nodes import Entries, Node, Text, as_node
from mdpsolve.readers.syntax.text import Origin

KINDS = ("grid", "gambler", "transitions", "rules", "gymnasium")
SETTABLE = ("gamma", "objective", "horizon", "start", "initial_values", "name", "description")
TABLE_KEYS = ("terminals", "states", "actions", "rewards")
KEYS = (*SETTABLE, "parameters", "policies", "observations", *KINDS, *TABLE_KEYS)
KIND_SETTABLE = {"grid": grid.SETTABLE, "gambler": gambler.SETTABLE}
STATE_MAPS = {
    "start": state_maps.read_start,
    "initial_values": state_maps.read_initial_values,
    "observations": state_maps.read_observations,
}
REWARD_KEYS = ("step_reward", "bump_reward")
# The setting that `-r` makes, before it is known which name that stands for.
SWEPT_REWARD = ""

Reader = Callable[[dict[str, Node], Context], Model]


def top_fields(root: Node) -> dict[str, Node]:
    entries = root.as_mapping("a problem: keys such as `gamma` and `grid`")
    for key, _ in entries.pairs:
        for kind, module in (("grid", grid), ("gambler", gambler)):
            if key.text in module.KEYS and key.text not in KEYS:
                raise key.error(
                    f"{quote(key.text)} belongs under `{kind}`", "indent it like the keys there"
                )
        if key.text.lower() in ("discount", "discount_factor", "γ"):
            raise key.error(f"a problem has no key {quote(key.text)}", "did you mean 'gamma'?")
    fields = entries.fields("a problem", KEYS)
    kinds = [kind for kind in KINDS if kind in fields]
    if len(kinds) != 1:
        found = f"this one has {' and '.join(kinds)}" if kinds else "`mdpsolve new` lists examples"
        raise (fields[kinds[1]] if kinds else root).error(
            f"a problem has exactly one of {listing(KINDS)}", found
        )
    for name in TABLE_KEYS:
        if name in fields and kinds != ["transitions"]:
            advice = "indent it under `grid`" if kinds == ["grid"] and name in grid.KEYS else ""
            raise fields[name].error(
                f"at the top of a file, {quote(name)} goes with `transitions` only", advice
            )
    for kind in KIND_SETTABLE:
        for key, _ in (
            fields[kind].as_mapping(f"the keys of the {kind}").pairs if kind in fields else []
        ):
            if key.text in (*SETTABLE, "parameters", "policies", "observations"):
                raise key.error(
                    f"{quote(key.text)} belongs at the top of the file", "remove its indentation"
                )
    return fields


def read_kind(fields: dict[str, Node], context: Context) -> Model:
    kind = next(kind for kind in KINDS if kind in fields)
    module = import_module(
        "mdpsolve.readers.kinds." + {"rules": "rules.compiler", "gymnasium": "gym"}.get(kind, kind)
    )
    model: Model = module.read(fields if kind == "transitions" else fields[kind], context)
    return model


@dataclass(frozen=True)
class Problem:
    origin: Origin
    fields: dict[str, Node]
    settings: Mapping[str, Node] = field(default_factory=dict)
    fully_observed: bool = False
    reader: Reader = read_kind
    # What compiling these very settings found out about the parameters.
    context: Context = field(default_factory=Context)

    def compile(self, changes: Mapping[str, Any], exact: bool) -> "LoadedModel":
        settings = dict(self.settings)
        for name, value in changes.items():
            if name == SWEPT_REWARD:
                name = self.reward_parameter()
            settings[name] = as_node(value, f"{name} = {value}")
        model = self._compiled(settings, exact=False)
        return model.as_fractions() if exact else model

    def _compiled(self, settings: Mapping[str, Node], exact: bool) -> "LoadedModel":
        context, fields = Context(exact, Path(self.origin.name).parent), self._overridden(settings)
        for key, value in self._parameters().pairs:
            context.define(key, settings.get(key.text, value))
        try:
            model = self.reader(fields, context)
        except InputError as error:
            error.place = error.place or self.origin.place(-1)
            raise
        model = self._with_shared_keys(model.as_fractions() if exact else model, fields, context)
        for name in settings.keys() & context.parameters.keys() - {"gamma", "horizon"}:
            if name not in context.in_rewards | context.elsewhere:
                raise settings[name].error(
                    f"the parameter {quote(name)} is not used, so setting it would change nothing"
                )
        model = replace(model, notes=tuple(dict.fromkeys((*context.notes, *model.notes))))
        problem = replace(self, settings=settings, context=context)
        return LoadedModel(**model.contents(), problem=problem)

    def _parameters(self) -> Entries:
        node = self.fields.get("parameters", Text("", self.origin))
        return node.as_mapping("named numbers, such as {r: -0.04}")

    def _kind_keys(self) -> tuple[str, tuple[str, ...]]:
        if "gymnasium" in self.fields:
            return "gymnasium", tuple(
                self.fields["gymnasium"].as_mapping("an environment's keys").by_name()
            )
        return next(
            ((kind, keys) for kind, keys in KIND_SETTABLE.items() if kind in self.fields), ("", ())
        )

    def _require_settable(self, name: str) -> None:
        known = [*self._parameters().by_name(), *self._kind_keys()[1], *SETTABLE]
        if name not in known and ("gymnasium" not in self.fields or closest(name, known)):
            raise InputError(
                f"this problem has no parameter or key {quote(name)} to set", suggest(name, known)
            )

    def _overridden(self, settings: Mapping[str, Node]) -> dict[str, Node]:
        fields, parameters = dict(self.fields), self._parameters().by_name()
        kind, _ = self._kind_keys()
        for name, value in settings.items():
            with value.blamed():
                self._require_settable(name)
            if name in parameters and name not in ("gamma", "horizon"):
                continue
            if name in SETTABLE:
                fields[name] = value
            else:
                old = fields[kind].as_mapping("keys")
                pairs = [pair for pair in old.pairs if pair[0].text.lower() != name.lower()]
                fields[kind] = Entries(
                    [*pairs, (Text(name, value.origin), value)], old.origin, old.line, old.column
                )
        return fields

    def _with_shared_keys(self, model: Model, fields: dict[str, Node], context: Context) -> Model:
        changes: dict[str, Any] = {"name": Path(self.origin.name).stem.strip("<>")}
        if "gamma" in fields:
            with fields["gamma"].blamed():
                changes["gamma"] = checked_gamma(context.number(fields["gamma"]))
        elif context.file_gamma is not None:
            changes["gamma"] = context.file_gamma
        else:
            raise InputError(
                "gamma, the discount, is missing",
                "add a line such as `gamma: 0.9`, or give --gamma"
                if self.reader is read_kind
                else "give it with --gamma",
                self.origin.place(0),
            )
        for key in ("name", "description"):
            if key in fields and not fields[key].is_empty:
                changes[key] = fields[key].as_text("text").strip()
        if "objective" in fields:
            changes["minimise"] = fields["objective"].as_word(("max", "min")) == "min"
        if "horizon" in fields:
            changes["horizon"] = context.integer(fields["horizon"], "the horizon", 1)
            with fields["horizon"].blamed():
                limits.require(changes["horizon"], limits.SWEEPS, "steps")
        for key in STATE_MAPS.keys() & fields.keys():
            changes[key] = STATE_MAPS[key](fields[key], model, context)
        if self.fully_observed:
            changes["observations"] = None
        model = replace(model, **changes, policies=(named := {}))
        for key_node, value in (
            fields["policies"].as_mapping("named policies").pairs if "policies" in fields else []
        ):
            from mdpsolve.readers.student import policies

            named[key_node.text] = policies.read(value, model, context, key_node.text)
        return model

    def reward_parameter(self) -> str:
        parameters = list(self._parameters().by_name())
        if "r" in parameters:
            return "r"
        if "grid" in self.fields:
            return "step_reward"
        raise InputError(
            "this problem has no parameter `r` and no grid's step_reward",
            f"name one of {listing([*parameters, *self._kind_keys()[1], 'gamma'])}, with "
            "--param for sweep-r or with --set",
        )

    def is_reward(self, name: str) -> bool:
        self._require_settable(name)
        if name in self.context.parameters:
            return name in self.context.in_rewards - self.context.elsewhere
        return name in REWARD_KEYS

    def value(self, name: str) -> Fraction | None:
        return self.context.parameters.get(name)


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
        return partial(Model, **self.contents()), ()
