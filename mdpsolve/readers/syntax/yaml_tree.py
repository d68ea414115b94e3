"""YAML as a tree of nodes. Scalars stay text, so `no` is a name and `0.1` is read exactly.

The tree is built from the parser's events, which lets nesting and aliases be limited as they come.
"""

import re
from typing import Any

import yaml

from mdpsolve import limits
from mdpsolve.errors import InputError, TooLarge, quote
from mdpsolve.model.names import composed
from mdpsolve.readers.syntax import yaml_traps
from mdpsolve.readers.syntax.nodes import Entries, Items, Node, Text
from mdpsolve.readers.syntax.text import Origin

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# JSON writes a character beyond the first 65,536 as two escapes, which YAML does not accept.
SURROGATES = re.compile(r"\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", re.IGNORECASE)
JSON_START = re.compile(r'\s*\{\s*"')


def parse(origin: Origin) -> Node:
    text = origin.text
    if "\\u" in text:
        text = SURROGATES.sub(_joined, text)
    if "\xa0" in text:  # indentation pasted from a web page or a slide
        text = text.replace("\xa0", " ")
    try:
        documents = _documents(LOADER(text), origin)
    except yaml.YAMLError as error:
        raise yaml_traps.explain(error, origin) from None
    documents = [document for document in documents if not document.is_empty]
    if not documents:
        raise InputError(
            "the file is empty", "`mdpsolve new grid` prints one to start from", origin.place(-1)
        )
    if len(documents) > 1:
        raise documents[1].error("a second document begins here", "remove the line with ---")
    is_json = bool(JSON_START.match(text))
    if "\\u" in text or (is_json and "null" in text):
        _mend_dump(documents[0], is_json)
    return documents[0]


def _mend_dump(node: Node, is_json: bool) -> None:
    """Compose the names that a program wrote with escapes, and take out JSON's nulls."""
    if isinstance(node, Text):
        node.text = "" if is_json and node.is_null else composed(node.text)
    elif isinstance(node, Items):
        for item in node.items:
            _mend_dump(item, is_json)
    elif isinstance(node, Entries):
        children: list[Node] = []
        for key, value in node.pairs:
            if not (is_json and value.is_null):
                key.text = composed(key.text)
                _mend_dump(value, is_json)
                children += [key, value]
        node.pairs = _pairs(children, flow=False)


def _joined(match: re.Match[str]) -> str:
    character = bytes.fromhex(match[1] + match[2]).decode("utf-16-be")
    return f"\\U{ord(character):08x}"


def _documents(loader: Any, origin: Origin) -> list[Node]:
    children: list[Node] = []
    open_collections: list[tuple[Any, list[Node], int]] = []
    anchors: dict[str, tuple[Node, int]] = {}
    count = aliased = 0
    bracket_seen = False
    next_event, scalar_event = loader.get_event, yaml.ScalarEvent
    while (event := next_event()) is not None:
        kind, mark, before = type(event), event.start_mark, count
        node: Node
        if kind is scalar_event:
            node = Text(event.value, origin, mark.line, mark.column, event.style)
            if not event.style and "(" in event.value:
                bracket_seen = True
        elif kind is yaml.SequenceStartEvent or kind is yaml.MappingStartEvent:
            open_collections.append((event, children, count))
            children = []
            if len(open_collections) > limits.NESTING:
                raise yaml_traps.too_deep(origin.place(mark.line, mark.column))
            continue
        elif kind is yaml.SequenceEndEvent or kind is yaml.MappingEndEvent:
            event, parent, before = open_collections.pop()
            mark, mapping = event.start_mark, kind is yaml.MappingEndEvent
            if event.flow_style and bracket_seen:
                children = yaml_traps.rejoined(children, mapping)
            if mapping:
                node = Entries(_pairs(children, event.flow_style), origin, mark.line, mark.column)
            else:
                node = Items(children, origin, mark.line, mark.column)
            children = parent
        elif kind is yaml.AliasEvent:
            place = Text("", origin, mark.line, mark.column)
            if event.anchor not in anchors:
                raise place.error(
                    f"YAML reads *{event.anchor} as an alias, but there is no &{event.anchor}",
                    "put text that starts with * in quotes",
                )
            node, size = anchors[event.anchor]
            count, aliased = count + size, aliased + size
            if aliased > limits.ALIASED_VALUES:
                cause = f"aliases repeat more than the limit of {limits.ALIASED_VALUES:,} values"
                raise TooLarge(cause, "", place.place)
            children.append(node)
            continue
        else:
            continue
        count += 1
        if event.anchor:
            long_text = len(node.text) // 100 if isinstance(node, Text) else 0
            count += long_text
            anchors[event.anchor] = node, count - before
        if event.tag and event.tag.rpartition(":")[2] not in ("str", "int", "float", "bool"):
            raise node.error(
                f"YAML reads {quote(event.tag)} as a tag, and tags are not allowed",
                "put text that starts with ! in quotes",
            )
        children.append(node)
    return children


def _pairs(children: list[Node], flow: bool) -> list[tuple[Text, Node]]:
    if flow:
        yaml_traps.refuse_stray_keys(children)
    pairs: dict[str, tuple[Text, Node]] = {}
    inherited: list[tuple[Text, Node]] = []
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key, Text):
            key = Text(key.as_name("a key"), key.origin, key.line, key.column)
        if key.text == "<<" and not key.style:
            for parent in value.items if isinstance(value, Items) else [value]:
                inherited += parent.as_mapping("a mapping to merge").pairs
        elif key.text in pairs:
            raise key.error(
                f"the key {quote(key.text)} is repeated; it first stands on line "
                f"{pairs[key.text][0].line + 1}",
                "remove one of the two, or join their entries",
            )
        else:
            pairs[key.text] = key, value
    for key, value in inherited:
        pairs.setdefault(key.text, (key, value))
    return list(pairs.values())
