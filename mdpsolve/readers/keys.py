"""The keys at the top of a problem file, and where a misplaced one belongs."""

from mdpsolve.errors import listing, quote
from mdpsolve.readers.kinds.registry import KINDS, TABLE_KEYS, Kind, kinds_in
from mdpsolve.readers.syntax.nodes import Node, Text
from mdpsolve.readers.syntax.words import our_word

SETTABLE = (
    "gamma",
    "objective",
    "horizon",
    "start",
    "initial_values",
    "initial_q",
    "name",
    "description",
    "notation",
)
SHARED = (*SETTABLE, "parameters", "tables", "policies", "observations")
KEYS = (*SHARED, *KINDS, *TABLE_KEYS)


def top_fields(root: Node) -> dict[str, Node]:
    entries = root.as_mapping("a problem: keys such as `gamma` and `grid`")
    for key, _ in entries.pairs:
        if key.text.lower() not in KEYS and not our_word(key.text, KEYS):
            _refuse_key_of_a_kind(key)
    fields = entries.fields("a problem", KEYS)
    kinds = kinds_in(fields)
    rule = f"a problem has exactly one of {listing(list(KINDS))}"
    if not kinds:
        raise root.error(rule, "`mdpsolve new` lists examples")
    if len(kinds) > 1:
        found = " and ".join(kind.name for kind in kinds)
        raise fields[kinds[1].name].error(rule, f"this one has {found}")
    _refuse_misplaced_keys(kinds[0], fields)
    return fields


def _refuse_key_of_a_kind(key: Text) -> None:
    for kind in KINDS.values():
        if key.text in kind.keys:
            raise key.error(
                f"{quote(key.text)} belongs under `{kind.name}`", "indent it like the keys there"
            )
        if ours := our_word(key.text, kind.keys):
            raise key.error(
                f"a problem has no key {quote(key.text)}",
                f"write {quote(ours)} for it, indented under `{kind.name}`",
            )


def _refuse_misplaced_keys(kind: Kind, fields: dict[str, Node]) -> None:
    for name in TABLE_KEYS:
        if name in fields and name not in kind.beside:
            takers = [f"`{other.name}`" for other in KINDS.values() if name in other.beside]
            raise fields[name].error(
                f"at the top of a file, {quote(name)} goes with {' or '.join(takers)} only",
                f"indent it under `{kind.name}`" if name in kind.keys else "",
            )
    if not kind.keys:
        return
    for key, _ in fields[kind.name].as_mapping(f"the keys of the {kind.name}").pairs:
        if key.text in SHARED:
            raise key.error(
                f"{quote(key.text)} belongs at the top of the file", "remove its indentation"
            )
        ours = our_word(key.text, SHARED)
        if ours and key.text not in kind.keys and not our_word(key.text, kind.keys):
            raise key.error(
                f"a {kind.name} has no key {quote(key.text)}",
                f"write {quote(ours)} for it, at the top of the file",
            )
